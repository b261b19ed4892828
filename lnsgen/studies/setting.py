"""What stays the same throughout a study: the problem, how it is solved, and the values that do not vary."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lnsgen.codegen.loading import bind, kernel_for
from lnsgen.derivation.values import check_complete, check_parameter, merged_values
from lnsgen.derivation.variants import Variant, time_mode
from lnsgen.errors import SpecError
from lnsgen.numerics.case import Case
from lnsgen.numerics.kernel import Kernel
from lnsgen.numerics.options import check_choice, check_domain, checked_tol
from lnsgen.numerics.solution import Solution
from lnsgen.solvers import driver
from lnsgen.solvers.dependence import at_trial_station, dependents, natural_scale
from lnsgen.solvers.warm import Follower
from lnsgen.spec.ends import read_ends
from lnsgen.spec.limits import SEPARATION
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.notation import read_number


@dataclass(frozen=True)
class Setting:
    """A case, and how it is solved. It pickles, and a worker needs nothing else."""

    case: Case
    method: str
    tol: float | None

    @classmethod
    def checked(
        cls,
        problem: Any,
        level: int | str | None,
        closure: str,
        values: Mapping[str, Any] | None,
        method: str,
        tol: float | None,
        eta_max: float | None,
        separable: bool = False,
    ) -> "Setting":
        """From the arguments of `solve`, with the same defaults. Only if `separable` may the station be separation."""
        check_choice("method", method, driver.METHODS)
        case = Case.checked(problem, level, closure, values, eta_max, driver.default_level(method))
        if method == "scipy" and case.level == "full":
            raise SpecError("The method scipy solves a truncation. Give a level, such as 2, or leave the method out.")
        if case.at_separation and not (separable and case.level == "full"):
            raise SpecError(f"Only solve and sweep take {SEPARATION} as the station, and only at level full.")
        setting = cls(case, method, checked_tol(tol))
        _ = setting.values  # which checks them
        return setting

    @property
    def problem(self) -> Problem:
        return self.case.problem

    @cached_property
    def values(self) -> dict[str, float]:
        """The caller's over the spec's. To change some, use `case.at`."""
        values = merged_values(self.problem, self.kernel.parameters, self.case.without_separation.values)
        return {name: value for name, value in values.items() if name not in self._found}

    @property
    def known(self) -> dict[str, float]:
        """Those, and the dimensional constants that reach the equations only through a group."""
        constants = {**self.problem.values, **self.case.without_separation.values}
        return {
            name: read_number(constants[name], name) for name in self.problem.statement.dimensional if name in constants
        } | self.values

    @property
    def _found(self) -> tuple[str, ...]:
        """The parameters that the solution decides."""
        return (str(self.kernel.xi),) * self.case.at_separation

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.kernel.outputs, *[SEPARATION] * self.case.at_separation]))

    @property
    def kernel(self) -> Kernel:
        """The general one, which holds every parameter."""
        variant = Variant(time_mode(self.problem, self.case.values))
        return kernel_for(self.problem, self.case.level, self.case.closure, variant=variant)

    @property
    def marched(self) -> bool:
        return driver.is_marched(self.case)

    @property
    def along(self) -> str | None:
        """The coordinate in which a march runs."""
        return self.kernel.xi if self.case.level == "full" else self.kernel.time

    @property
    def settable(self) -> tuple[str, ...]:
        """The names that a value may be given for."""
        statement = self.problem.statement
        return tuple(dict.fromkeys(filter(None, [*self.kernel.parameters, *statement.dimensional, statement.time])))

    def dependents(self, name: str, value: float) -> list[str]:
        """The other parameters that change with this one, as groups do with a dimensional constant."""
        return list(dependents(self.case, self.kernel.parameters, name, value))

    def natural_scale(self, name: str, value: float) -> float | None:
        """Of a name that moves other parameters, or only those; None for any other."""
        if name in self.kernel.parameters and not self.dependents(name, value):
            return None
        return natural_scale(self.case, self.kernel.parameters, name, value)

    def parameters(self, names: str | Iterable[object]) -> list[str]:
        """The parameters that a study is to vary, in their plain spelling. All others must have a value."""
        found = self.spell(names)
        self.check_others(found)
        return found

    def spell(self, names: str | Iterable[object]) -> list[str]:
        if isinstance(names, str) or not isinstance(names, Iterable):
            names = str(names).replace(",", " ").split()
        known = self.kernel.parameters
        found = [check_parameter(self.problem, known, name, self.case.values) for name in names]
        if twice := [name for name in found if found.count(name) > 1]:
            raise SpecError(f"{twice[0]} is named twice.")
        return found

    def with_defaults(self, defaults: Mapping[str, float]) -> "Setting":
        """With these values for the parameters that have none."""
        lacking = {name: value for name, value in defaults.items() if name not in self.known}
        return replace(self, case=self.case.at(lacking))

    def check_others(self, varied: Collection[str] = ()) -> None:
        """Raise SpecError if a parameter that is not varied has no value."""
        formulas, known = self.problem.formulas, {*self.problem.values, *self.case.values, *varied}
        fixed = {name for name in formulas.constants if formulas.follows(name, known)}.union(varied, self._found)
        check_complete([name for name in self.kernel.parameters if name not in fixed], self.values, self.problem)

    def held(self, varied: Collection[str]) -> dict[str, float]:
        """The values that stay as these names vary: not those of the groups that follow from them."""
        given, constants = self.case.without_separation.values, self.problem.formulas.constants
        moving = {name for name in constants if name not in given and not constants[name].isdisjoint(varied)}
        kept = self.values | {name: read_number(value, name) for name, value in given.items() if name in self.known}
        return {name: value for name, value in kept.items() if name not in varied and name not in moving}

    def check(self, changes: Mapping[str, float]) -> None:
        """Raise SpecError if the problem has no meaning at these values."""
        case = self.case.at(changes)
        if self._found:
            case = at_trial_station(case, self.kernel.parameters)
        check_domain(bind(case.rescaled), self.case.eta_max)

    def solve(self, changes: Mapping[str, float]) -> Solution:
        return driver.solve_case(self.case.at(changes).rescaled, self.method, self.tol)

    def follower(self) -> Follower | None:
        """None for the methods that do not start from a neighbour."""
        case = self.case
        if self.marched or self.method != "spectral":
            return None
        return Follower(case.problem, int(case.level), case.closure, self.tol, case.eta_max)


def checked_box(setting: Setting, over: object) -> dict[str, tuple[float, float]]:
    """Each parameter's range, with the lower end first."""
    if not isinstance(over, Mapping) or not over:
        raise SpecError('Give each parameter a range: --over Pr=0.5:2, or in Python over={"Pr": (0.5, 2)}.')
    pairs = {name: read_ends(name, ends) for name, ends in zip(setting.parameters(over), over.values(), strict=True)}
    return {name: (min(ends), max(ends)) for name, ends in pairs.items()}
