"""The best parameters in a box: a survey of it, then sequential quadratic programming from its best points."""

import itertools
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import qmc

from lnsgen import progress
from lnsgen.errors import LnsgenError, SolveError, SpecError
from lnsgen.numerics.options import checked_seed, whole_number
from lnsgen.spec.syntax.tree import Negative
from lnsgen.studies.inference.descent import ACTIVE, Descent
from lnsgen.studies.inference.finding import Finding
from lnsgen.studies.inference.formulas import Formulas
from lnsgen.studies.inference.landscape import Landscape, Place
from lnsgen.studies.inference.poles import find_pole, is_pole
from lnsgen.studies.inference.response import Reading, Response
from lnsgen.studies.setting import Setting, checked_box

MOST_STARTS = 1000
MOST_CONSTRAINTS = 100
SURVEY = 8  # points for each start
APART = 0.2  # the least distance between two starts, in sides of the box


@dataclass(frozen=True)
class Optimum(Finding):
    best: dict[str, float]  # the varied parameters
    objective: float
    active: tuple[str, ...]  # the constraints and ends of ranges that it lies on
    notes: tuple[str, ...]


def optimize(
    problem: Any,
    over: Mapping[str, tuple[float, float]],
    level: int | str | None = None,
    closure: str = "derivative",
    values: Mapping[str, Any] | None = None,
    tol: float | None = None,
    eta_max: float | None = None,
    *,
    maximize: str | None = None,
    minimize: str | None = None,
    subject_to: str | Iterable[str] = (),
    starts: int = 4,
    seed: int = 0,
) -> Optimum:
    """The parameters, in the ranges of `over`, that maximize or minimize a formula in the outputs and parameters.

    `subject_to` holds constraints such as "Cf <= 0.5". The search starts from `starts` points of a seeded survey.
    Raises SolveError if it finds no point that meets the constraints. The other arguments are those of `solve`.
    """
    setting = Setting.checked(problem, level, closure, values, "spectral", tol, eta_max)
    box = checked_box(setting, over)
    starts, seed = whole_number("starts", starts, 1, MOST_STARTS), checked_seed(seed)
    if (maximize is None) == (minimize is None):
        raise SpecError('Give one formula, to maximize or to minimize, as in --maximize "Nu/Cf".')
    middle = setting.with_defaults({name: sum(ends) / 2 for name, ends in box.items()})
    following = sorted(
        {other for name, ends in box.items() for other in middle.dependents(name, max(ends, key=abs))} - set(box)
    )
    fixed = {name: value for name, value in setting.known.items() if name not in (*box, *following)}
    formulas = Formulas(setting.problem, [*setting.kernel.outputs, *following, *box, *fixed])
    objective = formulas.read(minimize if maximize is None else maximize, "The objective")
    texts = [subject_to] if isinstance(subject_to, str) or not np.iterable(subject_to) else subject_to
    constraints = [constraint for text in texts for constraint in formulas.constraints(text)]
    if len(constraints) > MOST_CONSTRAINTS:
        raise SpecError(f"There are more constraints than the limit of {MOST_CONSTRAINTS}.")

    cost = objective if maximize is None else Negative(objective)
    response = Response(setting, list(box), [Reading({}, setting.kernel.outputs, {}, following)]).anchored(box)
    landscape = Landscape(response, box, formulas, list(fixed.values()), cost, constraints)
    _survey(landscape, starts, seed)
    descent = Descent(landscape, setting.marched)
    chosen = _choose_starts(descent, starts)
    for count, start in enumerate(chosen):
        progress.report("Searching", count / len(chosen))
        with suppress(LnsgenError):
            descent.descend(start)
    return _optimum(descent, 1 if maximize is None else -1)


def _survey(landscape: Landscape, starts: int, seed: int) -> None:
    """Measure the centre, quasi-random points and, if they are few, the corners."""
    size = len(landscape.low)
    corners = itertools.product((0.0, 1.0), repeat=size) if size <= 4 else ()
    power = math.ceil(math.log2(max(SURVEY * starts, 4 * size)))
    for share in (np.full(size, 0.5), *map(np.array, corners), *qmc.Sobol(size, rng=seed).random_base2(power)):
        progress.report("Surveying the box")
        landscape.measures(landscape.place(landscape.low * (1 - share) + landscape.high * share))
    if not landscape.seen:
        error = next(iter(landscape.failures.values()))
        raise type(error)(f"None of {len(landscape.failures)} points in the box gives a result. At its centre: {error}")


def _choose_starts(descent: Descent, starts: int) -> list[Place]:
    """The best places so far that lie some way apart.

    No surveyed place meets an equation, and those that come nearest may all be costly. So the cheapest count too.
    """
    landscape, chosen = descent.landscape, list[Place]()
    apart = APART / starts**0.5 * (landscape.high - landscape.low)
    orders = [descent.rank, lambda place: descent.rank(place)[::-1]][: 1 + landscape.equations.any()]
    for count, order in enumerate(orders, 1):
        for place in sorted(landscape.seen, key=order):
            is_apart = all((np.abs(np.subtract(place, other)) > apart).any() for other in chosen)
            chosen += [place] * (is_apart and len(chosen) < count * starts)
    return chosen


def _optimum(descent: Descent, sign: int) -> Optimum:
    landscape, pole, place = descent.landscape, find_pole(descent), descent.best()
    if descent.rank(place)[0]:
        worst = (landscape.slacks(place) / descent.spreads[1:]).argmin()
        raise SolveError(
            f"No point was found in the box that meets the constraints. The closest, {landscape.describe(place)}, "
            f"misses {landscape.constraints[worst].text} by {-landscape.slacks(place)[worst]:.3g}."
        )
    if (downhill := descent.downhill(place)) is not None:
        place = descent.search_line(place, downhill)
    if pole or is_pole(landscape, place):
        raise SolveError(
            f"The objective grows without bound near {landscape.describe(pole or place)}, as where it divides by "
            "zero or takes the logarithm of zero. Choose a box or a constraint that keeps away from there."
        )
    best, holding = landscape.named(place), landscape.slacks(place) <= 0
    with suppress(LnsgenError):
        holding = landscape.slacks(place) < ACTIVE * landscape.sizes(place)
    active = [constraint.text for constraint in itertools.compress(landscape.constraints, holding)]
    ends = zip(best.items(), landscape.low, landscape.high, strict=True)
    active += [f"{name} = {value:g}" for (name, value), low, high in ends if value in (low, high)]
    (solution,) = landscape.response.solutions(np.array(place))
    notes = list(solution.notes)
    if landscape.failures:
        failed, error = next(iter(landscape.failures.items()))
        count = len(landscape.failures)
        notes.append(f"{count} of the points tried gave no result, such as {landscape.describe(failed)}: {error}")
    if downhill is not None and place not in descent.ends:
        notes.append("No search settled here, so this is only the best point that was tried.")
    return Optimum(solution, best, sign * float(landscape.seen[place][0]), tuple(active), tuple(notes))
