"""A file of printed equations and conditions, read into the symbols of a derived system."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import sympy
from sympy import Expr, Symbol

from lnsgen.derivation.algebra.functions import apply_function
from lnsgen.derivation.algebra.jets import Jet
from lnsgen.derivation.algebra.operators import COMPLEX_PARTS
from lnsgen.derivation.algebra.tabulated import tabulated
from lnsgen.derivation.system import System
from lnsgen.errors import SpecError, nearest
from lnsgen.spec.limits import CLOSURES
from lnsgen.spec.loading.tables import check_keys, read_table
from lnsgen.spec.problem import Problem
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax import tree as syntax
from lnsgen.spec.syntax.notation import brief, plain_name, read_level
from lnsgen.spec.syntax.to_sympy import TreeReader
from lnsgen.spec.syntax.tree import Node
from lnsgen.verification.consequences import total_derivative
from lnsgen.verification.levels import level_name

KEYS = ("title", "level", "closure", "define", "equations", "conditions")


@dataclass(frozen=True)
class PrintedCondition:
    text: str
    position: Expr  # η
    residual: Expr


@dataclass(frozen=True)
class Printed:
    residuals: dict[str, Expr]
    conditions: tuple[PrintedCondition, ...]
    aliases: dict[Jet, str]  # the author's names for unknowns: g for f_xi


def read_printed(tables: Mapping[str, Any], problem: Problem, system: System) -> Printed:
    scope = problem.scope.extended(tables.get("define"))
    reader = partial(_Reader, problem.statement, system, scope.define)
    defined = {name: reader(f"define.{name}")(tree) for name, tree in scope.define.items()}
    residuals = {}
    for key, text in read_table(tables.get("equations", {}), "equations").items():
        name = plain_name(key)
        where = f"equations.{name}"
        if name not in system.residuals:
            raise SpecError(
                f"{where}: {level_name(system.level)} has no such equation; it has "
                f"{', '.join(system.residuals)}.{nearest(name, system.residuals)}"
            )
        residuals[name] = reader(where).residual(scope.equation(text, where))
    conditions = []
    for key, texts in read_table(tables.get("conditions", {}), "conditions").items():
        boundary = scope.boundary(key, texts)
        where = f'conditions."{boundary.text}"'
        if boundary.variable != system.eta.name:
            raise SpecError(f"{where}: printed conditions stand at a value of {system.eta}.")
        read = reader(where)
        position = read(boundary.position)
        conditions += [PrintedCondition(item.text, position, read.residual(item)) for item in boundary.conditions]
    if not residuals and not conditions:
        raise SpecError("there is nothing to compare. Give [equations], [conditions] or both.")
    aliases = {jet: name for name, jet in defined.items() if isinstance(jet, Jet)}
    return Printed(residuals, tuple(conditions), aliases)


def read_settings(tables: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """The level and the closure that the file gives or the caller asks for; None where neither says."""
    check_keys(tables, KEYS)
    for table in ("define", "equations", "conditions"):
        for key in sorted(asked.keys() & read_table(tables.get(table, {}), table).keys()):
            raise SpecError(f"{table}: `{key}` belongs at the top of the file, before the first [table].")
    stated = {"level": read_level(tables["level"], "level")} if "level" in tables else {}
    if "closure" in tables:
        if tables["closure"] not in CLOSURES:
            raise SpecError(f"closure is {' or '.join(CLOSURES)}; not {brief(tables['closure'])}.")
        stated["closure"] = tables["closure"]
    for key, value in stated.items():
        if asked[key] not in (None, value):
            raise SpecError(f"its {key} is {value}, so it cannot be compared with {key} {asked[key]}.")
    return {**asked, **stated}


def _symbols(statement: Statement, system: System) -> dict[str, Expr]:
    """The names of the dimensionless problem."""
    # A group of one constant, such as beta = 2*m/(m + 1), shows that constant to be dimensionless too.
    lone = [names for names in map(syntax.names_in, statement.groups.values()) if len(names) == 1]
    parameters = set().union(*lone, statement.groups, statement.valued) - statement.define.keys()
    symbols = (*map(Symbol, sorted(parameters)), *system.abbreviations, *system.unknowns, *system.free)
    return {symbol.name: symbol for symbol in symbols} | _axes(system)


def _axes(system: System) -> dict[str, Symbol]:
    return {axis.name: axis for axis in (system.eta, system.xi, system.time) if axis is not None}


@dataclass(frozen=True)
class _Reader(TreeReader):
    """Reads one entry of the file, with the verifier's chain rule."""

    statement: Statement
    system: System
    define: Mapping[str, Node]  # the file's own names, which hide the spec's
    where: str
    in_spec: bool = False  # it is reading a definition of the spec's, in which nothing is hidden

    def name(self, name: str) -> Expr:
        if name in self.define and not self.in_spec:
            return replace(self, where=f"define.{name}")(self.define[name])
        if name in (symbols := _symbols(self.statement, self.system)):
            return symbols[name]
        if name in self.statement.define:
            return replace(self, where=f"{self.where}: {name}", in_spec=True)(self.statement.define[name])
        raise SpecError(
            f"{self.where}: {name} is no unknown, coordinate or parameter of the dimensionless problem."
            f"{nearest(name, [*symbols, *self.define]) or ' If it stands for one, say so in [define].'}"
        )

    def differentiate(self, node: syntax.Derivative) -> Expr:
        expression, axes = self(node.operand), _axes(self.system)
        for axis in node.by:
            if axis not in axes:
                raise SpecError(
                    f"{self.where}: printed equations have derivatives by {' and '.join(axes)}, not {axis}."
                )
            expression = total_derivative(expression, axes[axis], self.system)
        return expression

    def call(self, node: syntax.Call) -> Expr:
        function, parts = node.function, list(map(self, node.arguments))
        if function in syntax.FUNCTIONALS or function in COMPLEX_PARTS:
            raise SpecError(f"{self.where}: printed equations and conditions cannot hold {function}(...).")
        if function in self.statement.data:
            return tabulated(self.statement.data[function])(*parts)
        return sympy.Abs(*parts) if function == "abs" else apply_function(function, *parts)
