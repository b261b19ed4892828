"""What is taken as positive: each factor under a fractional or symbolic power in the spec's scales."""

from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.tree import Call, Name, Node, Power, Product, Reciprocal, children, is_integer


def positive_factors(statement: Statement) -> set[Node]:
    """Names, and sums or other wholes such as (1 - c*t)."""
    symbols = statement.coordinates | statement.groups
    meanings = statement.definitions
    found: set[Node] = {Name(name) for name in statement.positive}
    searched: set[str] = set()

    def mark(node: Node) -> None:
        match node:
            case Name(name) if node not in found:
                found.add(node)
                # A coordinate or a group has a symbol of its own to carry the sign of a sum.
                if name in meanings and (name not in symbols or isinstance(meanings[name], Name | Product | Power)):
                    mark(meanings[name])
            case Product() | Reciprocal() | Call("sqrt"):
                for child in children(node):
                    mark(child)
            case Power(base):
                mark(base)
            case Call("integral", (integrand, _)):
                found.add(node)
                mark(integrand)
            case _:
                found.add(node)

    def search(node: Node) -> None:
        match node:
            case Name(name) if name in meanings and name not in searched:
                searched.add(name)
                search(meanings[name])
            case Call("sqrt", (base,)):
                mark(base)
            case Power(base, exponent) if not is_integer(exponent):
                mark(base)
        for child in children(node):
            search(child)

    for name in (*symbols, *statement.substitution):
        search(Name(name))
    return found
