"""A spec's formulas as arrays of numbers, with stand-ins for the dimensional constants that it gives no value."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lnsgen.numerics.solution import Solution
from lnsgen.reports.family import Unsuited
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.arithmetic import value_from
from lnsgen.spec.syntax.notation import written
from lnsgen.spec.syntax.tree import Call, Derivative, Name, Node, children, names_behind, names_in

STEP = 1e-4  # of a central difference, relative; its error is far below what a figure shows
GAUSS_POINTS = 24


@dataclass(frozen=True)
class Evaluator:
    statement: Statement
    values: Mapping[str, Any]  # numbers or arrays; a name that is here is not looked up in the spec's formulas
    profile: Callable[[str], Any] = lambda name: 0.0

    def given(self, values: Mapping[str, Any]) -> "Evaluator":
        return replace(self, values={**self.values, **values})

    def __call__(self, node: Node) -> Any:
        """NaN where the formula has no finite value."""
        statement = self.statement
        match node:
            case Name(name) if name in statement.unknowns:
                return self.profile(name)
            case Name(name) if name in self.values:
                return self.values[name]
            case Name(name):
                return self(statement.definitions[name]) if name in statement.definitions else math.nan
            case Derivative(Name(name), by) if name in statement.unknowns and set(by) == {statement.eta}:
                return self.profile(name + "'" * len(by))
            case Derivative(operand, (variable, *others)) if self._is_known_function(operand, variable):
                inner, place = Derivative(operand, tuple(others)) if others else operand, self.values[variable]
                step = STEP * (np.abs(place) + STEP * np.max(np.abs(place)))
                ahead, behind = (self.given({variable: place + sign * step})(inner) for sign in (1, -1))
                return (ahead - behind) / (2 * step)
            case Call("integral", (operand, Name(variable))) if self._is_known_function(operand, variable):
                points, weights = np.polynomial.legendre.leggauss(GAUSS_POINTS)
                end = self.values[variable]
                terms = (self.given({variable: end * (point + 1) / 2})(operand) for point in points)
                return end / 2 * sum(weight * term for weight, term in zip(weights, terms, strict=True))
            case Call(name, (argument,)) if name in statement.data:
                return np.vectorize(lambda x: statement.data[name].value(x, 0, float), "d")(self(argument))
            case Derivative():
                raise Unsuited(f"{written(node)} cannot be drawn in the physical plane.")
        parts = [self(child) for child in children(node)]
        return np.vectorize(lambda *each: value_from(node, each), "d")(*parts) if parts else value_from(node, ())

    def _is_known_function(self, node: Node, variable: str) -> bool:
        return variable in self.values and leaves([node], self.statement).isdisjoint(self.statement.unknowns)


def leaves(nodes: Iterable[Node], statement: Statement) -> set[str]:
    """The names without a formula on which the nodes depend."""
    trees = statement.definitions
    return names_behind((name for node in nodes for name in names_in(node)), trees) - trees.keys()


def evaluator_for(solution: Solution, nodes: Iterable[Node], plane: Iterable[str]) -> tuple[Evaluator, bool]:
    """An evaluator with a value for every constant in the nodes, and whether all are the problem's own.

    Any constants that give the groups their values give the same picture, but for the scale of each axis.
    """
    from scipy.optimize import least_squares

    statement, plane = solution.problem.statement, set(plane)
    trees, needed = statement.definitions, leaves(nodes, statement) - plane - set(statement.unknowns)
    constant = {name for name in trees if plane.isdisjoint(leaves([trees[name]], statement))}
    known = {name: solution.outputs[name] for name in statement.free if name in solution.outputs} | solution.values
    known = {
        name: value for name, value in known.items() if name not in plane and (name in constant or name not in trees)
    }
    if unsolved := sorted(needed.intersection(statement.free) - known.keys()):
        raise Unsuited(f"The physical plane depends on {unsolved[0]}. Add an output of that name to the spec.")
    missing = sorted(needed - known.keys())
    if not missing:
        return Evaluator(statement, known), True
    groups = [name for name in trees if name in constant and (name in statement.groups or name in known)]
    targets = {name: known.get(name, 1.0) for name in groups if leaves([trees[name]], statement) <= needed}

    def trial(logarithms: Any) -> Evaluator:
        return Evaluator(statement, known | targets | dict(zip(missing, np.exp(logarithms), strict=True)))

    def misses(logarithms: Any) -> Any:
        sizes = np.abs([trial(logarithms)(trees[name]) for name in targets])
        wanted = np.clip(np.abs(list(targets.values())), STEP**2, STEP**-2)  # 0 and infinity are only approached
        return np.nan_to_num(np.log(sizes / wanted), posinf=0.0, neginf=0.0)

    start = np.linspace(0, 1, len(missing))  # all different, so that T_w - T_inf is not 0
    return trial(least_squares(misses, start).x if targets else start), False
