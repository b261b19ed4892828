"""How a kernel's parameters follow a name that is varied, as Pr follows the conductivity."""

import math
from collections.abc import Sequence

from lnsgen.derivation.values import merged_values
from lnsgen.errors import SpecError
from lnsgen.numerics.case import Case

STEP = 1e-6  # of a central difference, relative: about the cube root of rounding
SMALL_GROUP = 0.1  # a group that is smaller may change by this much
MOST_DECADES = 40


def parameters_at(case: Case, parameters: Sequence[str], name: str, value: float) -> dict[str, float]:
    return merged_values(case.problem, parameters, case.at({name: value}).without_separation.values)


def at_trial_station(case: Case, parameters: Sequence[str]) -> Case:
    """Where a search for separation marches first: to the spec's own station, or else to ξ = 1.

    Dimensional values give the side, as opposing buoyancy makes ξ negative.
    """
    given, problem, xi = case.without_separation, case.problem, str(case.problem.statement.xi)
    own = merged_values(problem, parameters, given.values)
    downstream = problem.values | own | dict.fromkeys(problem.statement.variables, 1.0)
    is_negative = xi in problem.formulas.constants and problem.formulas.value(xi, downstream) < 0
    return given.at({xi: own.get(xi, -1.0 if is_negative else 1.0)})


def natural_scale(case: Case, parameters: Sequence[str], name: str, value: float) -> float:
    """How far a constant moves before a group changes by its own size, or bends. Its own value tells little of that.

    A slip length may be 0 or 1e-12 where 1e-3 matters; and a wall at 300.1 K is changed utterly by 0.1 K.
    """

    def is_short(way: float) -> bool:
        try:
            near, middle, far = (parameters_at(case, parameters, name, value + share * way) for share in (0.01, 0.5, 1))
        except SpecError:
            return False
        changes = {other: abs(far[other] - near[other]) for other in far if far[other] != near[other]}
        return all(
            (other not in case.problem.formulas.constants or change <= max(abs(near[other]), SMALL_GROUP))
            and (not value or abs(far[other] - 2 * middle[other] + near[other]) <= change / 4)
            for other, change in changes.items()
        )

    way = math.copysign(max(abs(value), STEP**2), value)
    short = is_short(way)
    for _ in range(MOST_DECADES):
        if is_short(way := way * 10 if short else way / 10) != short:
            return abs(way / 10 if short else way)
    return abs(value) or 1.0


def dependents(case: Case, parameters: Sequence[str], name: str, value: float) -> dict[str, float]:
    """The other parameters that change with this name, each with its derivative by it at this value."""
    if not math.isfinite(value) or not case.has_constants({**case.values, name: value}):
        return {}
    low, high = (value * (1 - STEP), value * (1 + STEP)) if value else (STEP**2, STEP)  # 0 may be special
    below, above = (parameters_at(case, parameters, name, end) for end in (low, high))
    changed = [other for other in above if other != name and above[other] != below[other]]
    return {other: (above[other] - below[other]) / (high - low) for other in changed}
