"""The tree that the notation is read into. It keeps terms and factors in the order in which they were written."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from lnsgen.spec.syntax.functions import REGISTRY

FUNCTIONS = tuple(REGISTRY)
# These turn a profile into a number. They do not nest, except that an integral along the wall may hold the others.
FUNCTIONALS = ("integral", "mean", "at", "peak")


@dataclass(frozen=True)
class Number:
    value: Fraction  # never negative


@dataclass(frozen=True)
class Literal:
    name: str  # "pi" or "inf"


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Negative:
    operand: "Node"


@dataclass(frozen=True)
class Reciprocal:
    operand: "Node"


@dataclass(frozen=True)
class Sum:
    terms: tuple["Node", ...]  # a - b is Sum((a, Negative(b)))


@dataclass(frozen=True)
class Product:
    factors: tuple["Node", ...]  # a/b is Product((a, Reciprocal(b)))


@dataclass(frozen=True)
class Power:
    base: "Node"
    exponent: "Node"


@dataclass(frozen=True)
class Call:
    function: str  # one of FUNCTIONS or FUNCTIONALS; or, in a condition of piecewise, "<", "and" and the like
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Derivative:
    """A prime, a subscript or `diff`. By a variable it holds the other variables fixed; by a coordinate, those."""

    operand: "Node"
    by: tuple[str, ...]  # one entry a differentiation: u_yy has ("y", "y")


Node = Number | Literal | Name | Negative | Reciprocal | Sum | Product | Power | Call | Derivative
ZERO, ONE = Number(Fraction(0)), Number(Fraction(1))


@dataclass(frozen=True)
class Equation:
    left: Node
    right: Node
    text: str  # as written, for messages

    @property
    def sides(self) -> tuple[Node, Node]:
        return self.left, self.right


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Negative(operand) | Reciprocal(operand) | Derivative(operand):
            return (operand,)
        case Sum(parts) | Product(parts) | Call(_, parts):
            return parts
        case Power(base, exponent):
            return base, exponent
    return ()


def map_children(change: Callable[[Node], Node], node: Node) -> Node:
    """The same kind of node, with `change` applied to each of its children."""
    parts = tuple(map(change, children(node)))
    match node:
        case Negative() | Reciprocal() | Power():
            return type(node)(*parts)
        case Sum() | Product():
            return type(node)(parts)
        case Call(function):
            return Call(function, parts)
        case Derivative(_, by):
            return Derivative(parts[0], by)
    return node


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it."""
    yield node
    for child in children(node):
        yield from walk(child)


def names_in(node: Node) -> set[str]:
    return {part.name for part in walk(node) if isinstance(part, Name)}


def names_behind(names: Iterable[str], definitions: Mapping[str, Node]) -> set[str]:
    """These names, and all that their definitions use, directly or not."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += names_in(definitions[name]) if name in definitions else ()
    return found


def terms_in(node: Node) -> list[Node]:
    """The terms of a sum and of the sums among them, without their signs."""
    if isinstance(node, Sum | Negative):
        return [term for child in children(node) for term in terms_in(child)]
    return [node]


def is_integer(node: Node) -> bool:
    if isinstance(node, Negative):
        return is_integer(node.operand)
    return isinstance(node, Number) and node.value.denominator == 1
