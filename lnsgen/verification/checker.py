"""Runs a check: by an exact proof where one is found, and always on samples too, as a second witness."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from random import Random

from lnsgen.derivation.system import System
from lnsgen.spec.problem import Problem
from lnsgen.spec.wording import listed
from lnsgen.verification.evaluation.assumptions import Assumptions
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import Undefined
from lnsgen.verification.evaluation.state import Unreadable
from lnsgen.verification.proof.claims import Identities
from lnsgen.verification.proof.counterexample import find_counterexample
from lnsgen.verification.proof.forms import Form, NoProof, bounded_effort, remainder
from lnsgen.verification.proof.pullback import Pullback
from lnsgen.verification.report import Check

SAMPLES = 4
ATTEMPTS = 300

Claim = Callable[[Pullback], Identities]


class Checker:
    def __init__(self, problem: Problem, system: System | None = None) -> None:
        self._system = system  # nothing is claimed where its requirements do not hold
        self.statement, self.assumptions = problem.statement, Assumptions(problem)
        self._samples = [Sample(self.assumptions, seed, {}) for seed in range(SAMPLES)]
        self._checked: set[Sample] = set()

    def check(
        self, name: str, detail: str, find_fault: Callable[[Sample], str | None], claim: Claim | None = None
    ) -> Check:
        """A check that passes, with this detail, if no sample shows a fault and the claim has no counterexample."""
        if fault := self._sampled(find_fault):
            return Check(name, False, fault)
        if claim is not None:
            with suppress(NoProof, ZeroDivisionError), bounded_effort():
                fault = self._refuted(claim)
                return Check(name, fault is None, fault or detail, "symbolic")
        return Check(name, True, detail)

    def _refuted(self, claim: Claim) -> str | None:
        """None if the claim is proved; else where it fails. Raises NoProof if neither can be shown."""
        for left, right in claim(self._pullback):
            if (rest := remainder(left - right)).terms:
                if (values := find_counterexample(left, right, rest, self._required())) is None:
                    raise NoProof
                return f"holds at most values, but not near {listed(values) or 'some profiles'}"
        return None

    @cached_property
    def _pullback(self) -> Pullback:
        return Pullback(self.assumptions)

    def _required(self) -> list[Form]:
        """What must not be negative, both pulled back and in the system's own symbols."""
        if (system := self._system) is None:
            return []
        needed = [each.expression for each in system.requirements if each.kind != "zero"]
        return [self._pullback.derived(each, system, pulled_back) for each in needed for pulled_back in (True, False)]

    def _sampled(self, find_fault: Callable[[Sample], str | None]) -> str | None:
        """The first fault in any sample. One that cannot be evaluated is a fault."""
        try:
            fault = next(filter(None, (self._attempt(find_fault, seed) for seed in range(SAMPLES))), None)
        except Undefined as error:
            fault = f"could not be evaluated at any of {ATTEMPTS} random points: {error}"
        except Unreadable as error:
            fault = f"could not be evaluated: {error}"
        return fault

    def _attempt(self, find: Callable[[Sample], str | None], seed: int) -> str | None:
        """The fault found in one sample, if any. Raises Undefined if no redrawing makes it evaluate."""
        sample, random = self._samples[seed], Random(seed)
        for _ in range(ATTEMPTS):
            try:
                if sample not in self._checked:
                    sample.check_assumptions()
                    self._checked.add(sample)
                found = find(sample)
            except ArithmeticError as error:
                reason = error if isinstance(error, Undefined) else Undefined("a number overflows")
                sample = sample.redrawn(self._to_redraw(sample, reason.names, random))
            else:
                self._samples[seed] = sample
                return found
        raise reason

    def _to_redraw(self, sample: Sample, names: frozenset[str], random: Random) -> list[str]:
        """Some of what the failure depends on. Keeping the rest lets many constraints be met one by one."""
        fields = [field for field in self.statement.unknowns if field in names or not names]
        functions = [f"{field} in trial {sample.latest_trial}" for field in fields]
        if functions and random.random() < 0.7:
            return functions
        return functions + [name for name in sorted(names or sample.drawn) if random.random() < 0.5]
