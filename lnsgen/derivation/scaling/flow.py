"""A bare spec in SymPy: its equations and conditions in the dimensional fields."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sympy import Dummy, Expr, Mul, S, Symbol

from lnsgen.derivation.algebra.chain_rule import Derivation, partial
from lnsgen.derivation.algebra.coefficients import merge_powers, split_power
from lnsgen.derivation.algebra.functions import apply_function
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.tabulated import tabulated
from lnsgen.derivation.scaling.cache import UNVALUED
from lnsgen.errors import SpecError
from lnsgen.spec.data.table import Table
from lnsgen.spec.loading.reading import read_statement
from lnsgen.spec.loading.tables import Tables, split_boundary, values_in, words_in
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax import tree as syntax
from lnsgen.spec.syntax.scope import Scope
from lnsgen.spec.syntax.to_sympy import TreeReader

THICKNESS = Dummy("thickness", positive=True)  # of the layer; it also stands for the dy of an integral across it


class FieldJet(Symbol):
    """One derivative of a dimensional field, such as u_xy."""

    __slots__ = ("by", "field")
    field: str
    by: tuple[str, ...]

    def __new__(cls, field: str, by: tuple[str, ...] = ()) -> "FieldJet":
        jet = Symbol.__xnew__(cls, f"{field}_{''.join(sorted(by))}" if by else field, real=True)
        jet.field, jet.by = field, tuple(sorted(by))
        return jet

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.field, self.by), {}


def constant(name: str) -> Symbol:
    """A constant or a variable. Only its size matters here, so it counts as positive."""
    return Symbol(name, positive=True)


def jets_in(expression: Expr) -> set[FieldJet]:
    return {symbol for symbol in symbols_in(expression) if isinstance(symbol, FieldJet)}


def differentiate(expression: Expr, by: tuple[str, ...]) -> Expr:
    for name in by:
        expression = _derivation(name)(expression)
    return expression


@cache
def _derivation(by: str) -> Derivation:
    return Derivation(lambda s: FieldJet(s.field, (*s.by, by)) if isinstance(s, FieldJet) else int(s == constant(by)))


@dataclass(frozen=True)
class Place:
    """A boundary, or the start of the layer."""

    key: str  # "y = 0"
    variable: Symbol
    position: Expr
    conditions: dict[str, Expr]  # each residual, by its text

    def value_of(self, field: str) -> Expr | None:
        """What a condition here sets the field itself to."""
        jet = FieldJet(field)
        for residual in self.conditions.values():
            if jets_in(residual) == {jet} and THICKNESS not in symbols_in(residual):
                slope = partial(jet)(residual)
                if slope != 0 and not jets_in(slope):
                    return -residual.xreplace({jet: S.Zero}) / slope
        return None


@dataclass(frozen=True)
class Flow:
    variables: tuple[Symbol, ...]
    fields: tuple[str, ...]
    equations: dict[str, Expr]
    wall: Place
    edge: Place
    starts: tuple[Place, ...]
    named: dict[str, Expr]  # the entries of `define`, `groups` and `coordinates`
    values: dict[Symbol, float]
    factors: tuple[Symbol, ...]  # pure numbers that the spec defines, such as a mixture's ratio of viscosities
    order: tuple[str, ...]  # the names as they first appear, so that a tie goes to what was written first

    @property
    def across(self) -> Symbol:
        return self.variables[-1]

    @property
    def along(self) -> tuple[Symbol, ...]:
        return self.variables[:-1]

    @property
    def bounded(self) -> bool:
        return not self.edge.position.is_infinite

    @property
    def places(self) -> tuple[Place, ...]:
        return self.edge, self.wall, *self.starts

    def expressions(self) -> Iterator[Expr]:
        yield from self.equations.values()
        for place in self.places:
            yield from (place.position, *place.conditions.values())

    def mapped(self, change: Callable[[Expr], Expr]) -> "Flow":
        """The flow with every expression changed."""

        def each(table: dict[str, Expr]) -> dict[str, Expr]:
            return {name: change(expression) for name, expression in table.items()}

        edge, wall, *starts = (
            replace(p, position=change(p.position), conditions=each(p.conditions)) for p in self.places
        )
        equations, named = each(self.equations), each(self.named)
        return replace(self, wall=wall, edge=edge, starts=tuple(starts), equations=equations, named=named)

    def replaced(self, parts: Mapping[Any, Expr]) -> "Flow":
        return self.mapped(lambda expression: expression.xreplace(parts))

    def number(self, expression: Expr) -> float:
        """A constant's value at the spec's values; NaN if that is not real."""
        if not expression.is_number:
            expression = expression.xreplace({s: S(self.values.get(s, UNVALUED)) for s in symbols_in(expression)})
        try:
            return float(expression)
        except TypeError:
            return math.inf if expression is S.ComplexInfinity else math.nan

    def rank(self, base: Expr) -> int:
        name = base.field if isinstance(base, FieldJet) else str(base)
        return self.order.index(name) if name in self.order else len(self.order)


def read_flow(tables: Tables, factors: Collection[str] = ()) -> Flow:
    """The `factors` are entries of `define` that are pure numbers, and that stay whole."""
    variables = tables["variables"]
    starts = [key for key in tables["conditions"] if split_boundary(key, "conditions")[0] in variables[:-1]]
    ends = [key for key in tables["conditions"] if key not in starts]
    if len(ends) != 2 or "free" in tables or "regions" in tables:
        raise SpecError(
            f"A bare spec has two boundaries in {variables[-1]}, and neither regions nor `free` constants."
            " For other problems give `unknowns`, `coordinates` and `substitution`."
        )
    named = tables.get("define", {}) | tables.get("groups", {}) | tables.get("coordinates", {})
    statement, scope = _read_as_ordinary(tables, named, ends)
    trees = {name: scope.expression(text, f"define.{name}") for name, text in named.items()}
    reader = _Reader(
        tables["fields"], {name: tree for name, tree in trees.items() if name not in factors}, statement.data
    )

    def place(key: str) -> Place:
        variable, position = split_boundary(key, "conditions")
        texts = [text for text in tables["conditions"][key] if text != "similar"]
        equations = scope.boundary(key if key in ends else ends[0], texts).conditions
        node = syntax.Literal("inf") if position == "inf" else scope.expression(position, f'conditions."{key}"')
        return Place(key, constant(variable), reader(node), {item.text: reader.residual(item) for item in equations})

    equations = {
        name: reader.residual(scope.equation(text, f"equations.{name}")) for name, text in tables["equations"].items()
    }
    wall, edge, *others = map(place, (*ends, *starts))
    meanings = {name: reader.name(name) for name in named}
    values = {constant(name): value for name, value in values_in(tables).items()}
    return Flow(
        variables=tuple(map(constant, variables)),
        fields=tuple(tables["fields"]),
        equations=equations,
        wall=wall,
        edge=edge,
        starts=tuple(others),
        named=meanings,
        values=values,
        factors=tuple(map(constant, factors)),
        order=reader.order,
    )


def _read_as_ordinary(tables: Tables, named: Tables, ends: list[str]) -> tuple[Statement, Scope]:
    """The meaning of the names, from reading the spec as an ordinary one whose unknowns are the fields."""
    declared = {*tables["variables"], *named}
    for name in tables["fields"]:
        if name in declared or name in tables.get("values", ()) or tables["fields"].count(name) > 1:
            raise SpecError(f"fields: {name} is also declared elsewhere, or has a value. A name has one meaning.")
    constants = [name for key in ("values", "constants", "positive") for name in tables.get(key, ())]
    constants += [name for names in tables.get("units", {}).values() for name in names]
    stand_in = {
        "variables": tables["variables"],
        "unknowns": tables["fields"],
        "constants": constants,
        "define": named,
        "equations": tables["equations"],
        "conditions": {key: tables["conditions"][key] for key in ends},
        "coordinates": {max(words_in(tables), key=len) + "0": tables["variables"][-1]},
    }
    return read_statement(stand_in | {"data": tables["data"]} if "data" in tables else stand_in)


class _Reader(TreeReader):
    """Turns syntax trees into expressions, with every definition written out."""

    def __init__(self, fields: list[str], named: dict[str, syntax.Node], data: Mapping[str, Table]) -> None:
        self._trees, self._data = named, data
        self._meanings: dict[str, Expr] = {field: FieldJet(field) for field in fields}

    @property
    def order(self) -> tuple[str, ...]:
        return tuple(self._meanings)

    def name(self, name: str) -> Expr:
        if name not in self._meanings:
            self._meanings[name] = self(self._trees[name]) if name in self._trees else constant(name)
        return self._meanings[name]

    def residual(self, equation: syntax.Equation) -> Expr:
        residual = super().residual(equation)
        if residual.has(S.NaN, S.ComplexInfinity):
            raise SpecError(f"{equation.text} divides by zero.")
        return residual

    def product(self, *factors: Expr) -> Expr:
        return merge_powers(Mul(*factors))

    def power(self, base: Expr, exponent: Expr) -> Expr:
        return split_power(base, exponent)

    def differentiate(self, node: syntax.Derivative) -> Expr:
        return differentiate(self(node.operand), node.by)

    def call(self, node: syntax.Call) -> Expr:
        function, operand = node.function, node.arguments[0]
        if function in ("integral", "at"):
            return self(operand) * (THICKNESS if function == "integral" else 1)
        if function in self._data:
            return tabulated(self._data[function])(self(operand))
        if function in ("mean", "peak", "re", "im", "conj", "arg"):
            raise SpecError(f"{function}(...) cannot stand in the equations or conditions of a bare spec.")
        return apply_function(function, *map(self, node.arguments))
