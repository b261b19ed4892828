"""The one request that solvers, trainers and studies take."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lnsgen.errors import SpecError
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.options import check_choice, checked_eta_max
from lnsgen.spec.limits import CLOSURES, SEPARATION
from lnsgen.spec.loading.loader import load
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.notation import plain_name, read_number


@dataclass(frozen=True)
class Case:
    """A problem at one level, at one set of values, on one domain. It pickles."""

    problem: Problem
    level: int | str  # 1, 2, ... or "full"; 1 for a similar problem
    closure: str = "derivative"
    values: Mapping[str, Any] = field(default_factory=dict)  # over the spec's own
    eta_max: float | None = None  # where an infinite domain is cut

    @classmethod
    def checked(
        cls,
        problem: Any,
        level: int | str | None = None,
        closure: str = "derivative",
        values: Mapping[str, Any] | None = None,
        eta_max: float | None = None,
        default_level: int | str = "full",
    ) -> "Case":
        """From a user's arguments. The values themselves are checked when the case is bound to its kernel."""
        problem = load(problem)
        check_choice("closure", closure, CLOSURES)
        if values is not None and not isinstance(values, Mapping):
            raise SpecError('values maps names to numbers, as in {"Pr": 0.7}.')
        if (xi := problem.statement.xi) and (stations := problem.formulas.constants.get(xi)):
            stations &= set(problem.statement.variables)  # x = separation is xi = separation
            values = {xi if n in stations and str(v) == SEPARATION else n: v for n, v in (values or {}).items()}
        problem = problem.suited_to(_numbers(values)) if values and problem.scaling else problem
        chosen = problem.level_for(level, default_level)
        return cls(problem, chosen if problem.statement.xi else 1, closure, values or {}, checked_eta_max(eta_max))

    @property
    def truncated(self) -> bool:
        return self.problem.statement.xi is not None and self.level != "full"

    @property
    def at_separation(self) -> bool:
        xi = self.problem.statement.xi
        return any(plain_name(str(name)) == xi for name, value in self.values.items() if str(value) == SEPARATION)

    @property
    def without_separation(self) -> "Case":
        """The same case at the spec's own station."""
        return replace(self, values={name: value for name, value in self.values.items() if str(value) != SEPARATION})

    @property
    def rescaled(self) -> "Case":
        """The same case; a bare spec is scaled anew if the values call for other scales."""
        if not self.values or not self.problem.scaling:
            return self
        problem = self.problem.suited_to(_numbers(self.without_separation.values))
        return replace(self, problem=problem, level=self.level if problem.statement.xi else 1)

    def at(self, changes: Mapping[str, Any]) -> "Case":
        """The same case with these values over its own."""
        values = {**self.values, **changes}
        if self.has_constants(values):
            kept = self.problem.formulas.overlay(self.problem.values, _numbers(self.values), _numbers(changes))
            values = {name: SEPARATION if math.isnan(value) else value for name, value in kept.items()}
        return Case(self.problem, self.level, self.closure, values, self.eta_max)

    def as_solved(self, bound: BoundKernel) -> "Case":
        """The case as a result states it: with the value of every parameter, and the closure that took effect."""
        values = dict(bound.values)
        if self.has_constants(self.values):
            values = self._with_constants(values)
        return Case(self.problem, bound.kernel.level, bound.kernel.closure, values, self.eta_max)

    def _with_constants(self, parameters: dict[str, float]) -> dict[str, float]:
        """The parameters with the constants that fix them, and with the other groups that follow from those."""
        statement, formulas, spec = self.problem.statement, self.problem.formulas, self.problem.values
        given = _numbers(self.without_separation.values)
        known = formulas.settle(spec, given, parameters).values
        moved = {name: value for name, value in parameters.items() if value != known.get(name)}
        if moved.keys() - {statement.xi, statement.time}:
            return parameters
        if moved:
            given = formulas.overlay(spec, given, moved)
            known = formulas.settle(spec, given, parameters).values
        listed = (*formulas.constants, *statement.dimensional, *given)
        return {name: known[name] for name in listed if not math.isnan(known.get(name, math.nan))} | parameters

    def has_constants(self, values: Mapping[str, Any]) -> bool:
        """Whether dimensional constants stand for some groups."""
        statement, formulas = self.problem.statement, self.problem.formulas
        return bool(statement.dimensional) or any(n not in statement.valued and formulas.holders(n) for n in values)


def _numbers(values: Mapping[str, Any]) -> dict[str, float]:
    """With NaN for a station that is still to be found."""

    def number(name: str, value: Any) -> float:
        if type(value) is float and not math.isnan(value):
            return value
        return math.nan if str(value) == SEPARATION else read_number(value, f"The value of {name}")

    return {plain_name(str(name)): number(name, value) for name, value in values.items()}
