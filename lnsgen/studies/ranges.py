"""A network over ranges of parameters, or for the full PDE, checked against the solver at random points."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import TYPE_CHECKING

import numpy as np

from lnsgen import progress
from lnsgen.errors import SolveError
from lnsgen.numerics.case import Case
from lnsgen.numerics.solution import Solution
from lnsgen.spec.wording import listed
from lnsgen.studies.setting import Setting
from lnsgen.studies.training import compare

if TYPE_CHECKING:
    from lnsgen.pinn.parametric.box import Box
    from lnsgen.pinn.parametric.solution import ParametricSolution
    from lnsgen.pinn.request import Request

POINTS = 200
MARCHES = 20  # among which the points of a full PDE over ranges are shared
STATIONS = 40  # for a full PDE alone
MOST_CORNERS = 16
LOOSE = 1e-3  # the solver's tolerance where its default is out of reach
NETWORK_SLACK, SOLVER_SLACK = 3, 10  # their error estimates may be this much too small


def train_range(case: Case, request: "Request") -> Solution:
    """As `lnsgen.train`. The solver's answers judge the finished network, and take no part in training it."""
    from lnsgen.pinn import driver
    from lnsgen.pinn.interruption import Interrupted
    from lnsgen.pinn.parametric.request import checked_box, checked_ranges

    setting = Setting.checked(case.problem, case.level, case.closure, case.values, "spectral", None, case.eta_max)
    ranges = checked_ranges(case, request.over)
    box = checked_box(case, ranges)
    # The solver goes first: where the box holds no solution it says why, and no training is wasted.
    here = _solved(setting, {name: box.values[name] for name in ranges})
    for corner in islice(product(*ranges.values()), MOST_CORNERS):
        _solved(setting, dict(zip(ranges, corner, strict=True)))
    try:
        network = driver.train_case(case, request)
    except Interrupted as interruption:
        interruption.solution = compare(interruption.solution, here)
        raise
    network = compare(network, here)
    try:
        return _check(network, [*_references(setting, box, ranges, request.seed), here])  # type: ignore[arg-type]
    except KeyboardInterrupt:
        raise Interrupted(network) from None


def check_as_text(solution: Solution) -> str:
    """The ranges, and what the solver found of the network in them."""
    ranges = ", ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in solution.extras["over"].items())
    point = listed({name: solution.values[name] for name in solution.extras["over"]})
    text = f"The network holds {ranges}. The table is for {point}."
    if check := solution.extras.get("check"):
        errors = ", ".join(f"{name} {error:.0e}" for name, error in check["errors"].items())
        text += (
            f"\nWorst distance from the solver at {check['points']} random points, over the output's range: {errors}."
        )
    return text


def _solved(setting: Setting, point: Mapping[str, float]) -> Solution:
    try:
        return setting.solve(point)
    except SolveError as error:
        with suppress(SolveError):  # an output that is all but zero may not settle to the default tolerance
            return replace(setting, tol=LOOSE).solve(point)
        if not point:
            raise
        raise SolveError(f"The ranges hold {listed(point)}, where the solver fails. {error}") from None


def _references(
    setting: Setting, box: "Box", ranges: Mapping[str, tuple[float, float]], seed: int
) -> Iterator[Solution]:
    """The solver's solutions at random points. Each is solved afresh, so that it is the one that `solve` gives."""
    random = np.random.default_rng([seed, 1])
    count = POINTS
    if box.span:
        count = MARCHES if box.ranges else 1
    for done in range(count):
        progress.report("Checking the network against the solver", done / count)
        point = {name: _drawn(random, *ends) for name, ends in box.ranges.items()}
        if not box.span:
            yield _solved(setting, point)
            continue
        xi = str(box.kernel.xi)
        march = _solved(setting, point | {xi: box.span[1]})
        for _ in range(POINTS // MARCHES if box.ranges else STATIONS):
            with suppress(SolveError):  # an output may not settle close to the leading edge
                yield march.at(_drawn(random, *ranges.get(xi, sorted(box.span))))


def _drawn(random: np.random.Generator, low: float, high: float) -> float:
    """Uniformly; or, half the time where the range keeps one sign, uniformly in the logarithm."""
    share, logarithmic = random.random(), random.random() < 0.5 and low * high > 0
    return min(max(low * (high / low) ** share if logarithmic else low + share * (high - low), low), high)


def _check(network: "ParametricSolution", references: list[Solution]) -> Solution:
    """Refuse a network that is anywhere further from the solver than the two error estimates allow."""
    from lnsgen.pinn.parametric.range_scale import RangeScale

    scale, stated = RangeScale.from_data(network.extras["accuracy"])
    allowed = np.maximum(NETWORK_SLACK * stated, network.extras["tol"])
    expected, distances, profiles = [], [], 0.0
    for reference in references:
        point = {name: reference.values[name] for name in network.ranges}
        found = network.at(**point)
        profiles = max(profiles, *found.relative_l2(reference).values())
        values = np.array([reference.outputs[name] for name in found.outputs])
        distance = np.abs(values - list(found.outputs.values()))
        expected.append(values)
        distances.append(distance)
        doubts = SOLVER_SLACK * np.abs(values) * [reference.errors[name] for name in found.outputs]
        if not (close := distance <= allowed * scale.unit(values) + doubts).all():
            name = list(found.outputs)[close.argmin()]
            raise SolveError(
                f"At {listed(point)} the network gives {name} = {found.outputs[name]:.10g}, and the solver "
                f"{reference.outputs[name]:.10g}. They may have found different solutions: give the spec a `guess` "
                "to choose one, or choose a narrower range."
            )
    errors = np.max(distances, axis=0) / np.maximum(np.ptp(expected, axis=0), scale.size / 10)
    errors_by_name = dict(zip(network.outputs, errors.tolist(), strict=True))
    return network.with_training(
        check={"points": len(references) - 1, "errors": errors_by_name, "relative_l2": profiles}
    )
