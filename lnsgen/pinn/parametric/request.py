"""The caller's ranges and values, checked and made into a box."""

import math
from collections.abc import Mapping

from lnsgen.codegen.loading import bind, kernel_for
from lnsgen.derivation.values import check_group, merged_values, set_by
from lnsgen.errors import NotMarchable, SpecError
from lnsgen.numerics.case import Case
from lnsgen.numerics.options import check_domain
from lnsgen.pinn.parametric.box import Box
from lnsgen.spec.ends import read_ends
from lnsgen.spec.wording import listed

MOST_RANGES = 16
ORDINARY = 0.5309  # the share of a range at which nothing special happens, as it may at the very middle
SHORT_WAY = 0.01  # in ξ
Ranges = dict[str, tuple[float, float]]


def checked_ranges(case: Case, over: object) -> Ranges:
    """By the parameters' plain names, each with its lower end first."""
    if over is None:
        return {}
    if not isinstance(over, Mapping):
        raise SpecError('over maps parameters to the ends of their ranges, as in {"Pr": (0.7, 7)}.')
    if len(over) > MOST_RANGES:
        raise SpecError(f"One network can take at most {MOST_RANGES} ranges, not {len(over)}.")
    ranges: Ranges = {}
    parameters = kernel_for(case.problem, case.level, case.closure).parameters
    for key, ends in over.items():
        if (name := check_group(case.problem, parameters, key)) in ranges:
            raise SpecError(f"over names {name} twice.")
        low, high = sorted(read_ends(name, ends))
        ranges[name] = low, high
    return ranges


def checked_box(case: Case, over: Ranges) -> Box:
    """Its `values` are the point at which results are shown: the spec's and the caller's, or the nearest in the box."""
    problem, values, eta_max = case.problem, case.values, case.eta_max
    parameters = kernel_for(problem, case.level, case.closure).parameters
    merged = merged_values(problem, parameters, values)
    given = set_by(problem, parameters, values)
    ordinary = merged | {name: low + ORDINARY * (high - low) for name, (low, high) in over.items()}
    bound = bind(case.at(ordinary))
    check_domain(bound, eta_max)
    for name, (low, high) in over.items():
        if name in given and not low <= merged[name] <= high:
            raise SpecError(f"{name} is set to {merged[name]:g}, which is outside its range, {low:g} to {high:g}.")
        merged[name] = min(max(merged.get(name, ordinary[name]), low), high)
        for value in sorted({low, high, min(max(0.0, low), high)}):
            try:
                check_domain(bind(case.at(ordinary | {name: value})), eta_max)
            except SpecError as error:
                raise SpecError(f"The range of {name} holds {listed({name: value})}. {error}") from None
    if bound.kernel.level != "full":
        return Box(bound.kernel, merged, over, None, eta_max)

    xi = str(bound.kernel.xi)
    ranges = {name: ends for name, ends in over.items() if name != xi}
    edges = {bound.kernel.bind(ordinary | {name: ends[1]}).leading_edge for name, ends in ranges.items()}
    edge, (low, high) = float(bound.leading_edge), over.get(xi, (merged[xi],) * 2)
    if not math.isfinite(edge + low) or edges - {edge}:
        raise NotMarchable(f"The full PDE needs a station and a leading edge at a fixed, finite {xi}. Use a level.")
    if low < edge < high:
        raise SpecError(f"The range of {xi} must lie on one side of the leading edge, {xi} = {edge:g}.")
    end = low if low < edge else high
    if end == edge:  # a short way downstream still gives the ξ-derivatives there
        end += math.copysign(SHORT_WAY, problem.values.get(xi, edge) - edge)
    return Box(bound.kernel, merged, ranges, (edge, end), eta_max)
