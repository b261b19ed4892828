"""Solutions that are shown together, and what tells them apart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lnsgen.errors import SpecError, nearest
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.unfolding import COMPLEX_PARTS
from lnsgen.reports.labels import Label, level_name, numbered, tell_apart, varied_names
from lnsgen.reports.stations import stations_of
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.tree import Derivative, Name, names_in, walk
from lnsgen.studies.training import reference_solution


class Unsuited(SpecError):
    """The result does not hold what this kind of figure or table shows."""


@dataclass(frozen=True)
class Family:
    solutions: tuple[Solution, ...]
    given: tuple[str, ...] = ()  # the user's own labels

    @classmethod
    def of(cls, result: object) -> "Family | None":
        """From a solution, a list of them, or a dict of either by label."""
        groups = result.items() if isinstance(result, Mapping) else [("", result)]
        members = [(str(k), s) for k, group in groups for s in (group if isinstance(group, list | tuple) else [group])]
        if not members or not all(isinstance(solution, Solution) for _, solution in members):
            return None
        labels, solutions = zip(*members, strict=True)
        return cls(solutions, labels if isinstance(result, Mapping) else ())

    @property
    def statement(self) -> Statement:
        return self.solutions[0].problem.statement

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for solution in self.solutions for note in solution.notes))

    @cached_property
    def varied(self) -> list[str]:
        """The parameters whose values differ."""
        varied = varied_names([s.values for s in self.solutions])
        # Of a constant and the groups that follow it only the constant counts, and of x and ξ only ξ.
        statement, constants = self.statement, self.solutions[0].problem.formulas.constants
        if statement.coordinates and {statement.xi, statement.time}.intersection(varied):
            varied = [name for name in varied if name not in statement.variables]
        return [name for name in varied if constants.get(name, frozenset()).isdisjoint(varied)]

    @cached_property
    def labels(self) -> list[Label]:
        """For each solution, all that sets it apart but its method."""
        if self.given and len(set(self._with_methods(self.given))) == len(self.solutions):
            return [Label((text,)) for text in self.given]
        aspects = [
            [s.problem.name for s in self.solutions],
            [level_name(s.level) for s in self.solutions],
            ["" if s.level in (1, "full") else f"{s.closure} closure" for s in self.solutions],
            ["whole domain" if s.eta_max is None else f"cut at {s.eta_max:g}" for s in self.solutions],
        ]
        telling = [list(self.given)] if self.given else [aspect for aspect in aspects if len(set(aspect) - {""}) > 1]
        labels = tell_apart(telling, [s.values for s in self.solutions], self.varied)
        return labels if len(set(self._with_methods(labels))) == len(labels) else numbered(labels, "solution")

    def _with_methods(self, labels: Sequence[object]) -> list[tuple[object, str]]:
        return [(label, solution.method) for label, solution in zip(labels, self.solutions, strict=True)]

    @cached_property
    def methods(self) -> list[str]:
        """The methods, solvers first."""
        return sorted(dict.fromkeys(s.method for s in self.solutions), key=lambda method: method == "pinn")

    @property
    def networks(self) -> "Family":
        if not (kept := [k for k, solution in enumerate(self.solutions) if solution.history is not None]):
            raise Unsuited("This shows a network's training, and the result holds none. Give it one from `train`.")
        return self._picked(kept)

    def _picked(self, places: Sequence[int]) -> "Family":
        return Family(tuple(self.solutions[k] for k in places), tuple(self.given[k] for k in places if self.given))

    def beside_solver(self) -> "Family":
        """Networks alone are shown with the solver's solutions."""
        if self.methods != ["pinn"]:
            return self
        return Family((*map(reference, self.solutions), *self.solutions), self.given * 2)

    def along_one_parameter(self) -> tuple[str, "Family"]:
        """The one parameter that varies, and the solutions in its order. A march stands for its stations."""
        family = Family(stations_of(self.solutions[0])) if len(self.solutions) == 1 else self
        if len(family.varied) != 1:
            raise Unsuited("This needs a marched solution, or solutions that differ in one parameter, or a sweep.")
        name = family.varied[0]
        return name, family._picked(np.argsort([s.values[name] for s in family.solutions], kind="stable").tolist())

    def profile_names(self, names: Sequence[str] | None) -> list[str]:
        """The names asked for, or else the main profiles that all have."""
        if names is not None:
            return list(names)
        found = [main_profiles(s.problem.statement, s.profiles.names) for s in self.solutions]
        return [name for name in found[0] if all(name in others for others in found)]


def reference(network: Solution) -> Solution:
    """The solver's solution of the network's problem."""
    return reference_solution(network.case)


def main_profiles(statement: Statement, available: Sequence[str]) -> list[str]:
    """Each unknown, or its slope if it is a stream function or of third order; then the spec's `profiles`."""
    fields = statement.substitution
    derivatives = [part for node in fields.values() for part in walk(node) if isinstance(part, Derivative)]
    differentiated = {part.operand.name for part in derivatives if isinstance(part.operand, Name)}
    potentials = {name for field in differentiated & fields.keys() for name in names_in(fields[field])}
    potentials |= {name + part for name in potentials for part in COMPLEX_PARTS}
    unknowns, profiles = (_with_parts(names, available) for names in (statement.unknowns, statement.profiles))
    slopes = [f"{name}'" if name in potentials or f"{name}'''" in available else name for name in unknowns]
    return [name for name in (*slopes, *profiles) if name in available]


def _with_parts(names: Iterable[str], available: Sequence[str]) -> list[str]:
    """The names, with each complex one replaced by its real and imaginary parts."""
    return [name + part for name in names for part in (("",) if name in available else COMPLEX_PARTS)]


def chosen(names: Sequence[str] | None, known: Sequence[str], noun: str) -> list[str]:
    for name in names or ():
        if name not in known:
            raise SpecError(f"There is no {noun} {name}.{nearest(name, known)} The result has {', '.join(known)}.")
    return list(known if names is None else names)
