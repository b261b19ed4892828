"""A limit system against the general one, evaluated very near the pinned values."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal, localcontext
from functools import partial
from itertools import combinations
from math import isinf

from sympy import Symbol

from lnsgen.derivation.system import System
from lnsgen.spec.wording import listed
from lnsgen.verification.checker import Checker
from lnsgen.verification.evaluation.point import Point
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import DIGITS, ONE, Undefined
from lnsgen.verification.evaluation.state import State, Unreadable, numbers
from lnsgen.verification.levels import condition_name, level_name
from lnsgen.verification.multiples import TRIALS, Vector
from lnsgen.verification.pde import dropped_fault
from lnsgen.verification.report import Check
from lnsgen.verification.results import output_value

NEAR = Decimal("1e-40")
TOLERANCE = Decimal("1e-6")  # loose, since a limit may be approached as slowly as a fifth root

Numbers = dict[Symbol, Decimal]
# One part of a system, for several test functions: given the system, and how to read it at a point.
Part = Callable[[System, Callable[[Point], State], Sample], Vector]


def check_limit(checker: Checker, general: System, limit: System, values: Mapping[str, float]) -> Iterator[Check]:
    title = f"{level_name(general.level)} at {listed(dict(limit.pinned))}"
    values = {name: value for name, value in values.items() if name != str(general.xi)} | dict(limit.pinned)
    first_level = [name for name in general.residuals if name in checker.statement.equations]
    parts: dict[str, tuple[Part, bool]] = {}
    for name in [*first_level, *limit.residuals, *map(condition_name, limit.conditions)]:
        parts[name] = partial(_residual, name), True
    parts |= {f"output {name}": (partial(_output, name), False) for name in general.outputs}
    parts |= {f"profile {name}": (partial(_profile, name), False) for name in general.profiles}
    for name, (part, scaled) in parts.items():
        fault = partial(_fault, general, limit, values, part, scaled)
        yield checker.check(f"{title}, {name}", "is what the general system tends to", fault)
    for condition in limit.dropped[len(general.dropped) :]:
        fault = partial(dropped_fault, limit, condition)
        yield checker.check(f"{title}, {condition_name(condition)}", "follows from the others, and is dropped", fault)


def _residual(name: str, system: System, read: Callable[[Point], State], sample: Sample) -> Vector:
    residuals = system.residuals | {condition_name(condition): condition.residual for condition in system.conditions}
    if name not in residuals:
        raise Unreadable("only one of the two systems has it")
    return [read(sample.inside(trial)).value(residuals[name]) for trial in range(TRIALS)]


def _profile(name: str, system: System, read: Callable[[Point], State], sample: Sample) -> Vector:
    return [read(sample.inside(trial)).value(system.profiles[name]) for trial in range(TRIALS)]


def _output(name: str, system: System, read: Callable[[Point], State], sample: Sample) -> Vector:
    return [output_value(system, system.outputs[name], sample, trial, read) for trial in range(TRIALS)]


def _fault(
    general: System, limit: System, values: Mapping[str, float], part: Part, scaled: bool, sample: Sample
) -> str | None:
    exact = numbers(values)
    derived = part(limit, partial(State, limit, given=exact), sample)
    depth = general.level if isinstance(general.level, int) else 1
    with localcontext(prec=DIGITS * (2 + depth)):  # each ξ-derivative of sin(ξ)/ξ cancels further digits
        for approaches in _approaches(exact, [Symbol(name) for name, _ in limit.pinned]):
            found = []
            for near in approaches:
                try:
                    found.append(part(general, partial(State, general, given=near), sample))
                except ArithmeticError:
                    continue
            if found := [vector for vector in found if any(vector) or not scaled]:
                close = any(_close(derived, vector, scaled) for vector in found)
                return None if close else "is not the general system's limit"
    raise Undefined("the general system has no value near the limit")


def _approaches(exact: Numbers, pinned: list[Symbol]) -> Iterator[list[Numbers]]:
    """Values with as few of the pinned ones moved as can be, from either side. So a ratio of two zeros is 0."""
    infinite = [symbol for symbol in exact if isinf(exact[symbol])]
    finite = [symbol for symbol in pinned if symbol not in infinite]
    start = exact | {symbol: (1 / NEAR).copy_sign(exact[symbol]) for symbol in infinite}
    for count in range(len(finite) + 1):
        yield [
            start | {symbol: exact[symbol] + side for symbol in moved}
            for moved in combinations(finite, count)
            for side in ((NEAR, -NEAR) if moved else (NEAR,))
        ]


def _close(derived: Vector, near: Vector, scaled: bool) -> bool:
    if scaled:
        pivot = max(range(len(near)), key=lambda index: abs(near[index]))
        if not derived[pivot]:
            return False
        derived, near = ([number / vector[pivot] for number in vector] for vector in (derived, near))
    return all(abs(one - other) <= TOLERANCE * max(ONE, abs(one)) for one, other in zip(derived, near, strict=True))
