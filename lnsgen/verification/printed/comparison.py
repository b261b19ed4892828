"""Printed equations and conditions against the derived ones."""

from collections.abc import Mapping, Sequence
from functools import partial

from sympy import Expr

from lnsgen.derivation.algebra.jets import jets_in
from lnsgen.derivation.system import Condition, System
from lnsgen.verification.checker import Checker
from lnsgen.verification.consequences import follows
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import agree
from lnsgen.verification.evaluation.state import State, domain_end, numbers
from lnsgen.verification.levels import equation_name
from lnsgen.verification.multiples import TRIALS, is_multiple
from lnsgen.verification.printed.reading import Printed, PrintedCondition
from lnsgen.verification.printed.terms import differences, text
from lnsgen.verification.proof.claims import Identities, multiples
from lnsgen.verification.proof.forms import NoProof
from lnsgen.verification.proof.pullback import Pullback
from lnsgen.verification.report import Check, Verification


class Comparison:
    def __init__(self, checker: Checker, system: System, printed: Printed, values: Mapping[str, float]) -> None:
        self.checker, self.system, self.printed = checker, system, printed
        self.values, self.state = values, partial(State, system, given=numbers(values))

    def verdict(self) -> Verification:
        system, printed = self.system, self.printed
        checks = [self._equation_check(name) for name in printed.residuals]
        conditions = {
            item: self.checker.check(item.text, f"holds at {self._place(item.position)}", partial(self._fault, item))
            for item in printed.conditions
        }
        unstated = self._unstated([item for item, check in conditions.items() if check.ok])
        for item, check in conditions.items():
            if not check.ok and (meant := self._meant(item, unstated)):
                unstated.remove(meant)
                conditions[item] = Check(check.name, False, f"{check.detail}; derived: {self._text(meant)}")
        left_out = [name for name in system.residuals if name not in printed.residuals]
        if printed.conditions:
            left_out += [f"{self._text(item)} at {self._place(system.domain[item.side])}" for item in unstated]
        else:
            left_out.append("the conditions")
        notes = [f"The file leaves out {', '.join(left_out)}."] if left_out else []
        return Verification((*checks, *conditions.values()), (*notes, *system.notes))

    def _equation_check(self, name: str) -> Check:
        """A printed equation may also hold multiples of the others, as when θ″ is eliminated from the species'."""
        claim = partial(self._equation_claim, name)
        alone = self.checker.check(name, "agrees with the derived equation", partial(self._equation_fault, name), claim)
        if alone.ok or alone.proof == "symbolic":
            return alone
        detail = "is the derived equation combined with others"
        combined = self.checker.check(name, detail, partial(self._combination_fault, name))
        return combined if combined.ok else alone

    def _equation_claim(self, name: str, pullback: Pullback) -> Identities:
        if self._lower(name) or self.values:  # then the printed one may differ by more than a factor
            raise NoProof
        pair = self.printed.residuals[name], self.system.residuals[name]
        yield multiples(*(pullback.derived(residual, self.system, pulled_back=False) for residual in pair))

    def _combination_fault(self, name: str, sample: Sample) -> str | None:
        residuals = self.system.residuals
        if any(jet.time for jet in jets_in(self.printed.residuals[name])):
            sample = sample.unsteady()
        expressions = [self.printed.residuals[name], residuals[name], *(r for n, r in residuals.items() if n != name)]
        states = (self.state(sample.inside(trial)) for trial in range(TRIALS + len(residuals)))
        written, own, *others = zip(*([state.value(e) for e in expressions] for state in states), strict=True)
        return None if is_multiple(written, own, others) else "is no combination"

    def _equation_fault(self, name: str, sample: Sample) -> str | None:
        residual, derived, lower = self.printed.residuals[name], self.system.residuals[name], self._lower(name)
        if self.system.time and any(jet.time for jet in jets_in(residual)):
            sample = sample.unsteady()
        rows = []
        for trial in range(TRIALS + len(lower)):
            state = self.state(sample.inside(trial))
            rows.append([state.value(expression) for expression in (residual, derived, *lower)])
        written, expected, *others = zip(*rows, strict=True)
        if is_multiple(written, expected, others):
            return None
        if not any(written) or any(is_multiple(written, other) for other in others):
            return "holds identically" if not any(written) else "only repeats a lower equation"
        if self.system.time and not any(jet.time for jet in jets_in(residual)):
            derived, *lower = (
                item.xreplace({jet: 0 for jet in jets_in(item) if jet.time}) for item in (derived, *lower)
            )
        lines = differences(residual, derived, lower, state, self.printed.aliases)
        return f"with every term on the left,\n{lines}" if lines else "differs from the derived one for some signs"

    def _lower(self, name: str) -> list[Expr]:
        """The equations that this one is a ξ-derivative of. Another scale for those adds multiples of them to it."""
        system = self.system
        for parent in self.checker.statement.equations:
            family = [equation_name(system, parent, order) for order in range(len(system.residuals))]
            if name in family:
                return [system.residuals[lower] for lower in family[: family.index(name)]]
        return []

    def _side(self, item: PrintedCondition, sample: Sample) -> int | None:
        state = self.state(sample.inside(0))
        position = domain_end(state, item.position)
        ends = [domain_end(state, end) for end in self.system.domain]
        same = [position == end or (position.is_finite() and agree(position, end)) for end in ends]
        return same.index(True) if any(same) else None

    def _fault(self, item: PrintedCondition, sample: Sample) -> str | None:
        system, side = self.system, self._side(item, sample)
        if side is None:
            return f"the boundaries are at {' and '.join(map(self._place, system.domain))}"
        state = self.state(sample.boundary(side, 0))
        if not state.value(item.residual):
            return "holds identically"
        premises = [condition.residual for condition in system.conditions_at(side)]
        holds = follows(state, item.residual, premises, side)
        return None if holds else f"does not follow from the derived conditions at {self._place(item.position)}"

    def _unstated(self, right: Sequence[PrintedCondition]) -> list[Condition]:
        """The derived conditions that the right ones among the printed do not imply."""

        def fault(condition: Condition, sample: Sample) -> str | None:
            premises = [item.residual for item in right if self._side(item, sample) == condition.side]
            if condition.integrated and self.system.level == "full":  # the ODE in ξ stands for its solution
                fields = {(jet.field, jet.order) for premise in premises for jet in jets_in(premise) if jet.along}
                if any((jet.field, jet.order) in fields for jet in jets_in(condition.residual)):
                    return None
            state = self.state(sample.boundary(condition.side, 0))
            return None if follows(state, condition.residual, premises, condition.side) else "open"

        return [item for item in self.system.conditions if not self.checker.check("", "", partial(fault, item)).ok]

    def _meant(self, item: PrintedCondition, unstated: Sequence[Condition]) -> Condition | None:
        """The derived condition that a wrong one most likely stands for."""

        def likeness(condition: Condition) -> int:
            own, other = jets_in(item.residual), jets_in(condition.residual)
            return len(own & other) + len({jet.unknown for jet in own} & {jet.unknown for jet in other})

        beside = [condition for condition in unstated if self.system.domain[condition.side] == item.position]
        return max(filter(likeness, beside), key=likeness, default=None)

    def _text(self, condition: Condition) -> str:
        known, unknown = condition.residual.as_independent(*jets_in(condition.residual), as_Add=True)
        return " = ".join(text(side, self.printed.aliases) for side in (unknown, -known))

    def _place(self, position: Expr) -> str:
        return f"{self.system.eta} = {text(position, {})}"
