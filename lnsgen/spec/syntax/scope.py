"""What the names of a problem mean, and the reading of text against them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter

from lnsgen.errors import SpecError, nearest
from lnsgen.spec.loading.tables import listed, read_table, read_text, split_boundary, split_chain
from lnsgen.spec.statement import Boundary
from lnsgen.spec.syntax.extent import Extent, extent_of, is_functional, within_limits
from lnsgen.spec.syntax.notation import brief, read_name, written
from lnsgen.spec.syntax.parser import PRIME, parse
from lnsgen.spec.syntax.tree import (
    Call,
    Derivative,
    Equation,
    Literal,
    Name,
    Negative,
    Node,
    map_children,
    names_in,
    walk,
)


@dataclass(frozen=True)
class Scope:
    """`problem.scope`. Each `where` opens a message, as in "printed.toml: equations.momentum"."""

    variables: tuple[str, ...]
    axes: tuple[str, ...]  # the variables and the coordinates
    eta: str
    declared: frozenset[str]  # names that are themselves, whatever they look like
    fields: frozenset[str]  # the unknowns and the substituted fields
    defined: frozenset[str]
    extents: Mapping[str, Extent]  # of the variables, the unknowns and every definition
    data: frozenset[str] = frozenset()  # the tabulated functions
    define: dict[str, Node] = field(default_factory=dict)  # from `extended`, each after those that it uses

    def expression(self, text: object, where: str, *, functionals: bool = False) -> Node:
        return self.resolve(parse(read_text(text, where), where, data=self.data)[0], where, functionals=functionals)

    def equation(self, text: object, where: str, *, functionals: bool = False) -> Equation:
        text = read_text(text, where)
        left, right = (self.resolve(side, where, functionals=functionals) for side in parse(text, where, 2, self.data))
        return Equation(left, right, text)

    def boundary(self, key: str, conditions: object, where: str = "conditions") -> Boundary:
        """The boundary that an entry such as "y = 0" = ["u = 0", "v = 0"] states."""
        variable, position = split_boundary(key, where)
        text = f"{variable} = {position}"
        where = f'{where}."{text}"'
        across = dict.fromkeys((self.variables[-1], self.eta))
        if variable not in across:
            raise SpecError(f"{where}: a boundary lies at a value of {' or '.join(across)}, across the layer.")
        node = parse(position, where)[0]
        if position not in ("inf", "-inf"):
            node = self.resolve(node, where)
        if self.varies(node, self.eta):
            raise SpecError(f"{where}: the position must not depend on {variable} or on an unknown.")
        equations = [part for item in listed(conditions, where) for part in split_chain(read_text(item, where))]
        return Boundary(variable, node, tuple(self.equation(item, where, functionals=True) for item in equations), text)

    def extended(self, define: object = None, constants: Iterable[str] = ()) -> "Scope":
        """The scope with further abbreviations and plain names. They hide the problem's names of the same spelling."""
        trees = {}
        for key, text in read_table({} if define is None else define, "define").items():
            name = read_name(key, "define")
            if name in self.axes or name in self.reach(Name(name)):
                raise SpecError(f"define: {name} is a variable, a coordinate or an unknown, and cannot be defined.")
            trees[name] = parse(read_text(text, f"define.{name}"), f"define.{name}", data=self.data)[0]
        scope = replace(self, declared=self.declared.union(trees, constants), defined=self.defined.union(trees))
        scope, order = scope.measured(trees, {name: f"define.{name}" for name in trees})
        return replace(
            scope, define=self.define | {name: scope.resolve(trees[name], f"define.{name}") for name in order}
        )

    def measured(self, trees: Mapping[str, Node], wheres: Mapping[str, str]) -> tuple["Scope", list[str]]:
        """The scope that knows the extents of these unresolved definitions, and an order for them without cycles."""
        uses = {
            name: sorted({self.split(used)[0] for used in names_in(tree)} & trees.keys())
            for name, tree in trees.items()
        }
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise SpecError(f"{wheres[cycle[0]]} is defined by itself, in a cycle: {' -> '.join(cycle)}.") from None
        extents = dict(self.extents)
        scope = replace(self, extents=extents)
        for name in order:
            extent = extent_of(scope._resolved(trees[name], wheres[name], check=False), extents, wheres[name])
            extents[name] = within_limits(extent._replace(depth=extent.depth + 1), Name(name), wheres[name])
        return scope, order

    def split(self, name: str) -> tuple[str, tuple[str, ...]]:
        """The field and the differentiations that a name stands for: u_p_xy is ("u_p", ("x", "y"))."""
        stem = name
        while name not in self.declared and "_" in stem:
            stem = stem.rpartition("_")[0]
            if (stem in self.fields or stem in self.defined) and (by := self._spelt(name[len(stem) :])):
                return stem, by
        return name, ()

    def varies(self, node: Node, axis: str) -> bool:
        """Whether the resolved node can change along a variable or a coordinate."""
        reach = self.reach(node)
        axis = self.variables[-1] if axis == self.eta else axis
        return bool(reach - set(self.variables)) or (axis in reach if axis in self.variables else bool(reach))

    def reach(self, node: Node) -> frozenset[str]:
        """The variables and unknowns that the resolved node depends on."""
        return frozenset().union(*(self.extents[name].reach for name in names_in(node) if name in self.extents))

    def resolve(self, tree: Node, where: str, *, functionals: bool = False) -> Node:
        """The parser's tree with its primes and subscripts read, checked against the limits."""
        node = self._resolved(tree, where, check=True)
        self._check_places(node, where, functionals)
        extent_of(node, self.extents, where)
        return node

    def _resolved(self, node: Node, where: str, check: bool) -> Node:
        match node:
            case Name(name):
                stem, by = self.split(name)
                if (table := name.partition("_")[0]) in self.data and name not in self.declared and not by:
                    self._check_not_table(name, table, where)
                if check and stem in self.defined:
                    self._check_subscript(name, stem, by, where)
                return Derivative(Name(stem), by) if by else node
            case Derivative(operand, marks):
                operand = self._resolved(operand, where, check)
                by = tuple(axis for mark in marks for axis in self._axes_of(mark, where))
                if check:
                    self._check_derivative(operand, marks, where)
                if isinstance(operand, Derivative):
                    return Derivative(operand.operand, operand.by + by)
                return Derivative(operand, by)
        return map_children(partial(self._resolved, where=where, check=check), node)

    def _spelt(self, subscript: str) -> tuple[str, ...] | None:
        """The axes that a subscript spells, longer names first: _xixi is ("xi", "xi")."""
        endings: dict[int, tuple[str, ...]] = {len(subscript): ()}
        for start in reversed(range(len(subscript))):
            for axis in sorted(self.axes, key=len):
                for spelling in (axis, f"_{axis}"):
                    if subscript.startswith(spelling, start) and start + len(spelling) in endings:
                        endings[start] = (axis, *endings[start + len(spelling)])
        return endings.get(0)

    def _axes_of(self, mark: str, where: str) -> tuple[str, ...]:
        by = self._spelt(mark[:200]) if mark.startswith("_") else (self.eta if mark == PRIME else mark,)
        if not by or by[0] not in self.axes or len(mark) > 200:
            name = mark.lstrip("_")
            raise SpecError(
                f"{where}: cannot differentiate by {brief(name)}, which is none of the variables and coordinates "
                f"({', '.join(self.axes)}).{nearest(name[:200], self.axes)}"
            )
        return by

    def _check_not_table(self, name: str, table: str, where: str) -> None:
        if name == table or self._spelt(name.removeprefix(table)):
            x = self.variables[0]
            raise SpecError(
                f"{where}: {table} is a table, so it needs its argument: write {table}({x}) or diff({table}({x}), {x})."
                f" If {name} is a constant, list it in `constants`."
            )

    def _check_subscript(self, name: str, stem: str, by: tuple[str, ...], where: str) -> None:
        for axis in by:
            if not self.varies(Name(stem), axis):
                raise SpecError(
                    f"{where}: {name} reads as a derivative of {stem}, which does not depend on {axis}, so it would "
                    f"be 0. Define {name}, or list it in `constants`; if the derivative is meant, write "
                    f"diff({stem}, {', '.join(by)})."
                )

    def _check_derivative(self, operand: Node, marks: tuple[str, ...], where: str) -> None:
        """Refuse a derivative that is 0 because a name is misspelt or a prime misunderstood."""
        known = names_in(operand) & self.extents.keys()
        if known and (PRIME not in marks or self.varies(operand, self.eta)):
            return
        text = written(operand)
        if known:
            raise SpecError(
                f"{where}: a prime is the derivative by {self.eta}, on which {brief(text)} does not depend. "
                f"Write other derivatives with diff(e, {self.variables[0]})."
            )
        raise SpecError(
            f"{where}: {brief(text)} is differentiated, but it is a constant. Declare a field in `unknowns`, "
            f"`substitution` or `define`, and write products with *.{nearest(text[:200], self.fields | self.defined)}"
        )

    def runs_along(self, node: Node) -> bool:
        """Whether it is an integral or a mean along the wall."""
        match node:
            case Call("integral" | "mean", (_, Name(by))):
                return by not in (self.eta, self.variables[-1])
        return False

    def _is_known_integral(self, call: Call) -> bool:
        """Whether it integrates, along a variable, a function of that variable alone."""
        by = names_in(call.arguments[-1])
        alone = self.reach(call) == by and by <= set(self.variables) and sum(map(is_functional, walk(call))) == 1
        return call.function == "integral" and self.runs_along(call) and alone

    def _check_functional(self, call: Call, where: str) -> None:
        if call.function in ("integral", "mean") and not set(call.arguments[1:]) <= set(map(Name, self.axes)):
            raise SpecError(
                f"{where}: the second argument of {call.function} is the variable that it is taken over: one of "
                f"{', '.join(self.axes)}."
            )
        inside = [part for argument in call.arguments for part in walk(argument) if is_functional(part)]
        if inside and (not self.runs_along(call) or any(map(self.runs_along, inside))):
            raise SpecError(
                f"{where}: integral, mean, at and peak cannot stand inside one another, except that those across the "
                "layer may stand inside one along the wall."
            )

    def _check_places(self, node: Node, where: str, functionals: bool) -> None:
        """Functionals stand in outputs and conditions only, and infinity only as the place of `at`."""
        infinities = 0
        for part in walk(node):
            infinities += part == Literal("inf")
            if isinstance(part, Derivative) and functionals and any(map(is_functional, walk(part))):
                raise SpecError(f"{where}: take the derivative inside integral, at or peak, not of it.")
            if isinstance(part, Call) and is_functional(part) and (functionals or not self._is_known_integral(part)):
                only_output = part.function == "peak" or self.runs_along(part)
                if not functionals or (only_output and where.startswith("conditions")):
                    places = "`outputs`" if only_output else "`outputs` and `conditions`"
                    raise SpecError(f"{where}: {brief(written(part))} may stand in {places} only.")
                self._check_functional(part, where)
                if part.function == "at" and self.varies(part.arguments[1], self.eta):
                    raise SpecError(f"{where}: the second argument of at(e, ...) is a fixed value of {self.eta}.")
                infinities -= part.arguments[1:] in ((Literal("inf"),), (Negative(Literal("inf")),))
        if infinities:
            raise SpecError(f"{where}: inf cannot stand in a formula. Use a parameter, and give it inf in `values`.")
