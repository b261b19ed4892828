"""The derived PDE against the spec as it was written."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial

from sympy import Expr

from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.passes.fluxes import without_fluxes
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.standard_form.nonlocal_conditions import is_nonlocal
from lnsgen.derivation.system import REGULARITY, Condition, System
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.tree import Equation, Name
from lnsgen.verification.checker import Checker
from lnsgen.verification.consequences import follows, linearise
from lnsgen.verification.evaluation.point import Point
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import DIGITS, agree
from lnsgen.verification.evaluation.state import Claimed, State, domain_end
from lnsgen.verification.multiples import TRIALS, is_combination, is_multiple
from lnsgen.verification.particular import particular_fault
from lnsgen.verification.proof import claims
from lnsgen.verification.report import Check, count_check
from lnsgen.verification.results import check_results, nonlocal_fault
from lnsgen.verification.starts import start_fault

FAR = Decimal(1).scaleb(DIGITS)
SAME = "the spec's, up to a factor that holds no unknown"
DIFFERS = "differs from the spec's by more than a factor that holds no unknown"


def check_pde(checker: Checker, system: System) -> Iterator[Check]:
    statement, system = checker.statement, without_fluxes(system)
    yield count_check("parts", "nothing is missing or extra", _stated_parts(statement), _parts(system))
    yield checker.check(
        "constants",
        "only groups and values are left",
        partial(_constants_fault, system),
        partial(claims.constant_parameters, system),
    )
    for name, equation in statement.equations.items():
        if name in system.identities:
            yield checker.check(
                name,
                "holds identically, and is dropped",
                partial(_identity_fault, equation),
                partial(claims.vanishes, equation),
            )
        elif name in system.residuals:
            yield checker.check(
                name,
                SAME,
                partial(_fault, system, equation, system.residuals[name], Sample.inside),
                partial(claims.same_equation, system, equation, system.residuals[name]),
            )
    for side, boundary in enumerate(statement.boundaries):
        place = f"{system.eta} = {written(system.domain[side])}"
        yield checker.check(
            boundary.text, f"is {place}", partial(_end_fault, system, side), partial(claims.same_end, system, side)
        )
        yield from _check_conditions(checker, system, side)
    for stated_start in statement.starts:
        if start := system.start if stated_start.axis == statement.xi else system.initial:
            fault = partial(start_fault, system, stated_start, start)
            yield checker.check(f"start at {start.text}", "lies there, and its profiles meet the conditions", fault)
    yield from check_results(checker, system)


def _check_conditions(checker: Checker, system: System, side: int) -> Iterator[Check]:
    boundary = checker.statement.boundaries[side]
    stated = {equation.text: equation for equation in boundary.conditions}
    for condition in (each for each in (*system.conditions, *system.dropped) if each.side == side):
        name = f"{condition.source} at {boundary.text}"
        if condition.arbitrary:
            detail = "is added, and fixes a constant that the problem leaves open"
            yield checker.check(name, detail, partial(_arbitrary_fault, system, condition))
        elif is_nonlocal(condition):
            yield checker.check(name, SAME, partial(nonlocal_fault, system, stated[condition.source], condition))
        elif equation := stated.get(condition.source):
            dropped = not any(condition is kept for kept in system.conditions)
            detail = "is met by its particular solution" if condition.integrated else SAME
            yield checker.check(
                name,
                "follows from the others, and is dropped" if dropped else detail,
                partial(_condition_fault, system, equation, condition, dropped),
                partial(claims.implied_condition if dropped else claims.same_condition, system, equation, condition),
            )


def _stated_parts(statement: Statement) -> list[str]:
    parts = [*statement.unknowns, *statement.free, *statement.equations]
    parts += [f"{item.text} at side {side}" for side, end in enumerate(statement.boundaries) for item in end.conditions]
    return parts


def _parts(system: System) -> list[str]:
    parts = [*map(str, system.unknowns + system.free), *system.residuals, *system.identities]
    conditions = [item for item in (*system.conditions, *system.dropped) if not (item.arbitrary or item.implied)]
    conditions = [item for item in conditions if not item.source.startswith(REGULARITY)]
    return [*parts, *(f"{item.source} at side {item.side}" for item in conditions)]


def _constants_fault(system: System, sample: Sample) -> str | None:
    statement = sample.statement
    derived = [*system.all_residuals, *system.domain]
    expressions = [*derived, *system.abbreviations.values(), *system.outputs.values(), *system.all_profiles]
    symbols = set().union(*(expression.free_symbols for expression in expressions))
    symbols -= {system.eta, system.xi, system.time, *system.abbreviations, *system.probes, *system.along}
    # A dimensional output holds constants, and any variable that no coordinate measures, as in a similar problem.
    in_results = {symbol.name for symbol in symbols.difference(*(part.free_symbols for part in derived))}
    in_results = in_results if statement.dimensional else set()
    for name in sorted(symbol.name for symbol in symbols if not isinstance(symbol, Jet)):
        if name not in (*statement.groups, *statement.valued, *statement.dimensional, *in_results):
            return f"{name} is left over"
        if name not in (*statement.frozen, *in_results) and sample.inside(0).series(Name(name), 1).varies:
            return f"{name} varies from place to place, and is not frozen"
    return None


def _phases(sample: Sample) -> list[Sample]:
    """Steady test functions at any time, and unsteady ones."""
    return [sample, sample.unsteady()] if sample.statement.time else [sample]


def _identity_fault(equation: Equation, sample: Sample) -> str | None:
    holds = not any(phase.inside(trial).value(equation) for phase in _phases(sample) for trial in range(TRIALS))
    return None if holds else "is dropped, but does not hold identically"


def _fault(
    system: System, equation: Equation, residual: Expr, locate: Callable[[Sample, int], Point], sample: Sample
) -> str | None:
    only_free = all(jet.field in sample.statement.free for jet in jets_in(residual))
    for phase in _phases(sample):
        stated, derived = [], []
        for trial in range(TRIALS):
            point = locate(phase.redrawn([*sample.statement.free] * trial) if only_free else phase, trial)
            stated.append(point.value(equation) or point.beside_axis(equation))
            derived.append(Claimed(system, point).value(residual))
        if not (is_multiple(derived, stated) and jets_in(residual)):
            return DIFFERS
    return None


def _end_fault(system: System, side: int, sample: Sample) -> str | None:
    derived = domain_end(State(system, sample.inside(0)), system.domain[side])
    near, far = sample.eta_of(side, FAR), sample.eta_of(side, FAR * FAR)
    if derived.is_finite():
        right = far.is_finite() and (agree(far, derived) or abs(far - derived) < abs(near - derived) / 1000)
    else:  # the sign of a length that stands under no root is open, so the first sample alone can tell the direction
        right = (far.is_infinite() or abs(far) > abs(near) * 3 / 2) and (far * derived > 0 or not sample.positive)
    return None if right else f"is not {system.eta} = {written(system.domain[side])}"


def _condition_fault(
    system: System, stated: Equation, condition: Condition, dropped: bool, sample: Sample
) -> str | None:
    def locate(sample: Sample, trial: int) -> Point:
        return sample.boundary(condition.side, trial)

    if dropped and not any(locate(sample, trial).value(stated) for trial in range(TRIALS)):
        return None
    if condition.integrated:
        fault = particular_fault(system, stated, condition, sample)
    else:
        fault = _fault(system, stated, condition.residual, locate, sample)
    if fault or not dropped:
        return fault
    return dropped_fault(system, condition, sample)


def _arbitrary_fault(system: System, condition: Condition, sample: Sample) -> str | None:
    """A constant added to the unknown, perhaps with constants added to others, must change no other residual."""
    if condition.residual not in system.unknowns:
        return "does not set an unknown to 0"
    rows = []
    for trial in range(TRIALS + len(system.unknowns)):
        state = State(system, sample.inside(trial, trial % 2))
        rows += linearise(state, list(system.residuals.values()), system.unknowns)
        for other in system.conditions:
            state = State(system, sample.boundary(other.side, trial))
            rows += [] if other is condition else linearise(state, [other.residual], system.unknowns)
    effects = dict(zip(system.unknowns, zip(*(gradient for _, gradient in rows), strict=True), strict=True))
    is_open = is_combination(effects.pop(condition.residual), effects.values())
    return None if is_open else f"is added, but the problem already decides {condition.residual}"


def dropped_fault(system: System, condition: Condition, sample: Sample) -> str | None:
    others = [item.residual for item in system.conditions_at(condition.side)]
    if follows(State(system, sample.boundary(condition.side, 0)), condition.residual, others, condition.side):
        return None
    return "is dropped, but does not follow from the other conditions and the equations"
