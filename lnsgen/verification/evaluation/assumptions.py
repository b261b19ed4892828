"""What a spec takes for granted about signs and sizes, and so what a random sample must respect."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from math import isfinite

from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.tree import (
    Call,
    Name,
    Negative,
    Node,
    Power,
    Product,
    Reciprocal,
    is_integer,
    names_behind,
    names_in,
    walk,
)


class Assumptions:
    def __init__(self, problem: Problem) -> None:
        self.statement = problem.statement
        self.usual = {name: value for name, value in problem.values.items() if isfinite(value)}
        self.definitions = problem.statement.definitions

    def names_behind(self, names: Iterable[str]) -> set[str]:
        return names_behind(names, self.definitions)

    @cached_property
    def positive_factors(self) -> list[Node]:
        """Those under a fractional or symbolic power in the scales, and in the positions of the boundaries."""
        bases = [node.base for node in self._scales if isinstance(node, Power) and not is_integer(node.exponent)]
        bases += [node.arguments[0] for node in self._scales if isinstance(node, Call) and node.function == "sqrt"]
        for boundary in self.statement.boundaries:
            position = boundary.position
            bases.append(position.operand if isinstance(position, Negative) else position)
        declared = [Name(name) for name in self.statement.positive]
        return list(dict.fromkeys([*declared, *(factor for base in bases for factor in self._factors(base))]))

    @cached_property
    def positive_names(self) -> set[str]:
        names = {factor.name for factor in self.positive_factors if isinstance(factor, Name)}
        return names.union(self.statement.variables)

    @cached_property
    def known_integrals(self) -> set[Node]:
        """Those in definitions, which are of known functions."""
        nodes = (node for tree in self.definitions.values() for node in walk(tree))
        return {node for node in nodes if isinstance(node, Call) and node.function == "integral"}

    @cached_property
    def exponents(self) -> list[Node]:
        """The symbolic exponents in the scales."""
        return [node.exponent for node in self._scales if isinstance(node, Power) and names_in(node.exponent)]

    @cached_property
    def _scales(self) -> list[Node]:
        statement = self.statement
        used = self.names_behind([*statement.coordinates, *statement.substitution, *statement.groups])
        return [node for name, tree in self.definitions.items() if name in used for node in walk(tree)]

    def _factors(self, node: Node) -> Iterator[Node]:
        match node:
            case Name(name) if name in self.definitions:
                yield from self._factors(self.definitions[name])
            case Product(parts) | Call("sqrt", parts):
                for part in parts:
                    yield from self._factors(part)
            case Negative(Product((first, *others))):  # -a*b is read as (-a)*b
                yield from self._factors(Product((Negative(first), *others)))
            case Reciprocal(base) | Power(base) | Call("integral", (base, _)):
                yield from self._factors(base)
            case _ if names_in(node):
                yield node
