"""How a kernel's parameters follow a name that is varied, as Pr follows the conductivity."""

import math
from collections.abc import Sequence

from lnsgen.derivation.values import merged_values
from lnsgen.numerics.case import Case

STEP = 1e-6  # of a central difference, relative: about the cube root of rounding


def parameters_at(case: Case, parameters: Sequence[str], name: str, value: float) -> dict[str, float]:
    return merged_values(case.problem, parameters, case.at({name: value}).without_separation.values)


def dependents(case: Case, parameters: Sequence[str], name: str, value: float) -> dict[str, float]:
    """The other parameters that change with this name, each with its derivative by it at this value."""
    if not math.isfinite(value) or not case.has_constants({**case.values, name: value}):
        return {}
    low, high = (value * (1 - STEP), value * (1 + STEP)) if value else (0.0, STEP)
    below, above = (parameters_at(case, parameters, name, end) for end in (low, high))
    changed = [other for other in above if other != name and above[other] != below[other]]
    return {other: (above[other] - below[other]) / (high - low) for other in changed}
