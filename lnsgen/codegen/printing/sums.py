"""A sum of products as a person would write it: shared constants outside a bracket, and fractions as divisions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sympy import Expr, Rational, sign


@dataclass(frozen=True)
class Product:
    number: Expr
    constants: tuple[str, ...]  # the text of each factor that is made of parameters
    functions: tuple[str, ...]  # and of each other factor


def sum_text(products: Sequence[Product]) -> str:
    terms = list(_bracketed(products))
    if first := next((place for place, term in enumerate(terms) if term.number > 0), 0):
        terms.insert(0, terms.pop(first))  # rather than start with a minus sign
    text = "".join((" - " if term.number < 0 else " + ") + _unsigned(term) for term in terms)
    return text.replace(" - ", "-", 1) if text.startswith(" - ") else text.removeprefix(" + ") or "0"


def is_fraction(number: Expr) -> bool:
    """Whether it is best written with whole numbers, as 1/2 and 1/5040 are, and not as a decimal, as 0.001 is."""
    if not isinstance(number, Rational) or max(abs(number.p), number.q) > 2**53:
        return False
    return bool(number.q < 100 or 10**30 % number.q)


def _bracketed(products: Sequence[Product]) -> Iterable[Product]:
    """Each product joins the others that have the most common of its constants."""
    uses = Counter(constant for product in products for constant in product.constants)
    groups: dict[str | int, list[Product]] = defaultdict(list)
    for place, product in enumerate(products):
        groups[max(product.constants, key=lambda constant: uses[constant], default=place)].append(product)
    return (group[0] if len(group) == 1 else _factored(group) for group in groups.values())


def _factored(group: list[Product]) -> Product:
    first = group[0]
    shared = tuple(constant for constant in first.constants if all(constant in each.constants for each in group))
    number = first.number if all(abs(each.number) == abs(first.number) for each in group) else sign(first.number)
    inner = [
        Product(each.number / number, tuple(c for c in each.constants if c not in shared), each.functions)
        for each in group
    ]
    return Product(number, shared, (f"({sum_text(inner)})",))


def _unsigned(product: Product) -> str:
    size, factors = abs(product.number), [*product.constants, *product.functions]
    above, below = (size.p, size.q) if is_fraction(size) else (float(size), 1)
    return "*".join(factors if above == 1 and factors else [repr(above), *factors]) + (f"/{below}" if below > 1 else "")
