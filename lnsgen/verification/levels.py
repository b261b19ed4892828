"""A truncation against the PDE that it was made from.

The PDE is expanded in ξ along test functions whose own ξ-derivatives stop short of the level. Its Taylor coefficients
are then the truncated equations, with the `derivative` closure.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from math import factorial

from sympy import Expr

from lnsgen.derivation.algebra.jets import jets_in
from lnsgen.derivation.system import Condition, Level, System
from lnsgen.verification.checker import Checker
from lnsgen.verification.evaluation.point import Point
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import ONE, ZERO, agree, polynomial, total
from lnsgen.verification.evaluation.state import Claimed, State
from lnsgen.verification.multiples import TRIALS, is_multiple
from lnsgen.verification.pde import dropped_fault
from lnsgen.verification.proof import claims
from lnsgen.verification.proof.forms import NoProof
from lnsgen.verification.proof.pullback import Pullback
from lnsgen.verification.report import Check, count_check
from lnsgen.verification.results import output_value


def check_level(checker: Checker, pde: System, system: System, level: int, closure: str) -> Iterator[Check]:
    title = level_name(level)
    parts = count_check(
        f"{title}, parts", "nothing is missing or extra", _parts(pde, pde, level), _parts(system, pde, None)
    )
    yield parts
    if not parts.ok:
        return
    for order in range(level):
        bracket = closure == "bracket" and order == level - 1 and order > 0
        for name, residual in pde.residuals.items():
            label = equation_name(pde, name, order)
            derivative = f"derivative {order} of {name} by {pde.xi}" if order else "the PDE"
            claim = _Claim(pde, system, residual, system.residuals[label], order, level, bracket)
            detail = f"{derivative}, with the {'bracket' if bracket else 'derivative'} closure"
            fault = partial(claim.fault, f"is not {detail}")
            proof = partial(claims.same_truncation, pde, system, residual, claim.truncated, order, bracket)
            yield checker.check(
                f"{title}, {label}", detail if pde.xi else "the same, as the problem is similar", fault, proof
            )
    yield checker.check(
        f"{title}, conditions",
        "the PDE's, truncated",
        partial(_conditions_fault, pde, system, level),
        partial(_conditions_claim, pde, system),
    )
    yield checker.check(
        f"{title}, results",
        "the PDE's, truncated",
        partial(_results_fault, pde, system, level),
        partial(claims.same_results, pde, system),
    )


def level_name(level: Level) -> str:
    return "the PDE" if level == "full" else f"level {level}"


def equation_name(system: System, name: str, order: int) -> str:
    return f"{name}_{str(system.xi) * order}" if order else name


def condition_name(condition: Condition, order: int | None = None) -> str:
    order = condition.along if order is None else order
    return f"{f'derivative {order} of ' if order else ''}{condition.source} at the {('wall', 'edge')[condition.side]}"


def _conditions(system: System, pde: System) -> list[Condition]:
    """With those that the truncation dropped."""
    return [*system.conditions, *(item for item in system.dropped if item not in pde.dropped)]


def _parts(system: System, pde: System, level: int | None) -> list[str]:
    """What the system has; or, given a level, what its truncation must have."""
    local = [name for name, output in pde.outputs.items() if not output.has(*pde.along)]
    parts = [*(name for name in system.outputs if name in local), *system.profiles, f"the domain {system.domain}"]
    parts += [f"{symbol} = {definition}" for symbol, definition in system.abbreviations.items()]
    conditions = _conditions(system, pde)
    for order in range(level or 1):
        parts += [str(jet.shifted(along=order)) for jet in system.unknowns + system.free]
        parts += [equation_name(system, name, order) for name in system.residuals]
        parts += [condition_name(condition, order if level else None) for condition in conditions]
    return parts


@dataclass(frozen=True)
class _Claim:
    """That `truncated` is the ξ-derivative of `residual` of this order, closed."""

    pde: System
    system: System
    residual: Expr
    truncated: Expr
    order: int
    level: int
    bracket: bool

    def fault(self, message: str, sample: Sample) -> str | None:
        sample = sample.unsteady() if self.pde.time else sample
        if self.bracket and not self._normalised(sample):
            return "the PDE's leading coefficient depends on ξ, so its bracket is not the one defined"
        expected, derived = [], []
        for trial in range(TRIALS + self.order):
            point = sample.inside(trial)
            expected.append(self._derivatives(State(self.pde, point)))
            derived.append(Claimed(self.system, point).value(self.truncated))
        *lower, last = zip(*expected, strict=True)
        return None if is_multiple(derived, last, lower) else message

    def _derivatives(self, state: State) -> list[Decimal]:
        derivatives = state.xi_derivatives(self.residual, self.order + 1, self.level)
        if self.bracket:  # the residual is S - ξB, and the last derivative loses its term -ξ B⁽ᵏ⁾
            whole, similar = (state.along_xi(self.order, self.level, flag)(self.residual) for flag in (False, True))
            xi = polynomial([state[self.pde.xi], ONE], self.order)
            dropped = xi.value * ((similar - whole) / xi).slope(*[0] * self.order) * factorial(self.order)
            derivatives[-1] = total([derivatives[-1], dropped])
        return derivatives

    def _normalised(self, sample: Sample) -> bool:
        """Whether some unknown's highest derivative has a coefficient free of ξ, at the wall with the unknowns zero."""
        jets = {jet for jet in jets_in(self.residual) if jet.field not in sample.statement.free}
        state = State(self.pde, sample.boundary(0, 0), dict.fromkeys(jets, ZERO))
        steady = {}
        for jet in sorted((jet for jet in jets if not jet.along and not jet.time), key=lambda jet: jet.order):
            vary = {self.pde.xi: polynomial([state[self.pde.xi], ONE], 2), jet: polynomial([ZERO, ONE], 2, 1)}
            try:
                series = state.expansion(vary.get)(self.residual)
            except ArithmeticError:
                return True  # there is no such coefficient, as with a power law
            if series.slope(1):
                steady[jet.field] = jet.order, not series.slope(0, 1)
        highest = max(jet.order for jet in jets)
        return any(free for _, free in steady.values()) or all(order < highest for order, _ in steady.values())


def _conditions_fault(pde: System, system: System, level: int, sample: Sample) -> str | None:
    originals = {(condition.side, condition.source): condition.residual for condition in pde.conditions}
    for condition in _conditions(system, pde):
        original = originals[condition.side, condition.source]
        claim = _Claim(pde, system, original, condition.residual, condition.along, level, bracket=False)
        if fault := claim.fault(f"{condition_name(condition)} is wrong", sample):
            return fault
        if condition not in system.conditions and (fault := dropped_fault(system, condition, sample)):
            return f"{condition_name(condition)} {fault}"
    return None


def _conditions_claim(pde: System, system: System, pullback: Pullback) -> claims.Identities:
    if len(system.dropped) > len(pde.dropped):  # that one follows from the others is shown only on samples
        raise NoProof
    originals = {(condition.side, condition.source): condition.residual for condition in pde.conditions}
    for condition in system.conditions:
        original = originals[condition.side, condition.source]
        yield from claims.same_truncation(pde, system, original, condition.residual, condition.along, False, pullback)


def _results_fault(pde: System, system: System, level: int, sample: Sample) -> str | None:
    def closed(point: Point) -> State:
        def test_function(field: str, order: int, along: int, time: int) -> Decimal:
            return point.jet(field, order, along, time) if along < level else ZERO

        return State(pde, point.changed(test_function))

    for trial in range(TRIALS):
        for name, output in pde.outputs.items():
            if output.has(*pde.along):
                continue
            expected = output_value(pde, output, sample, trial, closed)
            if not agree(expected, output_value(system, system.outputs[name], sample, trial, partial(Claimed, system))):
                return f"the output {name} is wrong"
        for name, profile in pde.profiles.items():
            point = sample.inside(trial)
            if not agree(closed(point).value(profile), Claimed(system, point).value(system.profiles[name])):
                return f"the profile {name} is wrong"
    return None
