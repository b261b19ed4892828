"""Formulas without their empty slots, so that the expanded spec reads as if it had been typed."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from lnsgen.errors import SpecError
from lnsgen.spec.syntax.notation import written
from lnsgen.spec.syntax.parser import parse
from lnsgen.spec.syntax.tree import (
    ONE,
    ZERO,
    Call,
    Derivative,
    Name,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Reciprocal,
    Sum,
    children,
    names_in,
)


class Slots:
    """A slot that is only a number or another name is written in place, unless it is `kept`."""

    def __init__(
        self,
        texts: Mapping[str, str],
        kept: Collection[str],
        variables: Collection[str],
        fields: Collection[str],
        data: Collection[str],
    ) -> None:
        self._variables, self._fields = variables, fields
        trees = {name: parse(text, f"define.{name}", data=data)[0] for name, text in texts.items()}
        self._inline: dict[str, Node] = {}
        self._reach: dict[str, set[str]] = {}
        self._trees: dict[str, Node] = {}
        self._opaque = set(kept)  # the spec gives their formulas, which may vary in any way
        try:
            uses = {name: sorted(self._stems(tree, trees)) for name, tree in trees.items()}
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            raise SpecError(f"a slot is defined by itself, in a cycle: {' -> '.join(error.args[1][::-1])}.") from None
        self._order = list(texts)
        for name in order:
            tree = self._simplify(trees[name])
            is_plain = isinstance(tree.operand if isinstance(tree, Negative) else tree, Name | Number)
            (self._inline if is_plain and name not in kept else self._trees)[name] = tree
            self._reach[name] = self._names(tree).union(*(self._reach.get(used, ()) for used in self._names(tree)))

    def fill(self, text: str, where: str) -> str:
        """An expression or an equation, with the plain slots put in and what they make 0 left out."""
        is_equation = re.search("(?<![<>])=", text) is not None
        return " = ".join(written(self._simplify(side)) for side in parse(text, where, 1 + is_equation))

    def definitions(self, names: Iterable[str]) -> tuple[dict[str, str], set[str]]:
        """The slots that these names need, in the order in which they were stated; and every name in them."""
        names = {stem for name in names for stem in self._stems(Name(name), self._reach)} | set(names)
        needed = names.union(*(self._reach.get(name, ()) for name in names))
        slots = self._trees | self._inline
        return {name: written(slots[name]) for name in self._order if name in needed}, needed

    def _names(self, tree: Node) -> set[str]:
        return names_in(tree) | self._stems(tree, self._reach)

    def _stems(self, tree: Node, known: Collection[str]) -> set[str]:
        """The known names in the tree, also those that stand in a derivative such as stress_y."""
        letters = "".join(self._variables)
        stems = (name if name in known else name.rstrip(letters).removesuffix("_") for name in names_in(tree))
        return {stem for stem in stems if stem in known}

    def _varies(self, tree: Node, axis: str) -> bool:
        names = self._names(tree).union(*(self._reach.get(name, ()) for name in self._names(tree)))
        has_field = any(self._stems(Name(name), self._fields) for name in names)
        return axis in self._variables and (has_field or not names.isdisjoint({axis, *self._opaque}))

    def _simplify(self, node: Node) -> Node:
        parts = [self._simplify(child) for child in children(node)]
        match node:
            case Name(name):
                return self._inline.get(name, node)
            case Negative():
                return _negative(parts[0])
            case Reciprocal():
                return ONE if parts[0] == ONE else Reciprocal(parts[0])
            case Sum():
                terms = [term for part in parts for term in (part.terms if isinstance(part, Sum) else [part])]
                terms = [term for term in terms if term != ZERO]
                return Sum(tuple(terms)) if len(terms) > 1 else terms[0] if terms else ZERO
            case Product():
                return _product(parts)
            case Power():
                return (
                    parts[0]
                    if parts[0] in (ZERO, ONE) and isinstance(parts[1], Number) and parts[1] != ZERO
                    else Power(*parts)
                )
            case Derivative(_, by):
                if not all(self._varies(parts[0], axis) for axis in by):
                    return ZERO
                return Derivative(parts[0], by)
            case Call():
                return replace(node, arguments=tuple(parts))
        return node


def _negative(node: Node) -> Node:
    return ZERO if node == ZERO else node.operand if isinstance(node, Negative) else Negative(node)


def _product(parts: list[Node]) -> Node:
    signs = sum(isinstance(part, Negative) for part in parts)
    parts = [part.operand if isinstance(part, Negative) else part for part in parts]
    factors = [factor for part in parts for factor in (part.factors if isinstance(part, Product) else [part])]
    if ZERO in factors:
        return ZERO
    factors = [factor for factor in factors if factor != ONE]
    product = Product(tuple(factors)) if len(factors) > 1 else factors[0] if factors else ONE
    return _negative(product) if signs % 2 else product
