"""The one printer from SymPy to the notation. It builds a tree, which `written` turns to text and `latex` to LaTeX."""

from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import Any

from sympy import Expr, Mul, S, default_sort_key

from lnsgen.spec.syntax.functions import CONDITIONS, REGISTRY
from lnsgen.spec.syntax.tree import (
    ONE,
    ZERO,
    Call,
    Literal,
    Name,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Reciprocal,
    Sum,
)

NAMES = {function.sympy or name: name for name, function in (REGISTRY | CONDITIONS).items()}  # by SymPy's class
_CONSTANTS: dict[Expr, Node] = {
    S.Pi: Literal("pi"),
    S.Infinity: Literal("inf"),
    S.NegativeInfinity: Negative(Literal("inf")),
    S.Exp1: Call("exp", (ONE,)),
    S.ImaginaryUnit: Call("sqrt", (Negative(ONE),)),
}
ROUNDED_FRACTION = 5e-16  # a float this near a simple fraction is that fraction, as Python rounded it
LARGEST_DENOMINATOR = 1000  # of such a fraction
SIMPLE = 32  # the largest part of a fraction that comes from the algebra, and not from a measured property


class TreeBuilder:
    """Sums, products, powers and numbers. A subclass says what its own symbols and functions stand for."""

    def __init__(self, decimals: Collection[Fraction] = ()) -> None:
        self.decimals = set(decimals)  # the numbers that were typed with a decimal point

    def node(self, expression: Expr) -> Node:
        if expression.is_Symbol:
            return self.symbol(expression)
        if expression.is_Add:
            return joined([self.node(term) for term in ordered_terms(expression)])
        if expression.is_Rational or expression.is_Float or expression.is_Mul:
            return self.product(*self.split(Mul.make_args(expression)))
        if expression.is_Pow:
            base, exponent = expression.args
            if exponent.is_Number and exponent < 0:
                return Reciprocal(self.node(base if exponent == -1 else base**-exponent))
            return (
                Call("sqrt", (self.node(base),)) if exponent == S.Half else Power(self.node(base), self.node(exponent))
            )
        return _CONSTANTS.get(expression) or self.call(expression)

    def symbol(self, symbol: Any) -> Node:
        return Name(symbol.name)

    def call(self, call: Any) -> Node:
        kind = type(call).__name__
        name = getattr(call, "notation", None) or NAMES.get(kind, kind)
        return Call(name, tuple(map(self.node, call.args))) if call.args else Name(str(call))

    def is_unknown(self, factor: Expr) -> bool:
        """Whether it stands after the constants of a product, and what they are divided by."""
        return False

    def place(self, factor: Expr) -> tuple[object, ...]:
        base = factor.as_base_exp()[0]
        return not base.is_Atom, str(base)

    def split(self, parts: Iterable[Expr]) -> tuple[Expr, tuple[Expr, ...]]:
        """A product's number, and its other factors in printing order."""
        parts = [self._exact(part) if part.is_Float else part for part in parts]
        others = sorted((part for part in parts if not part.is_Rational), key=self.place)
        return Mul(*(part for part in parts if part.is_Rational)), tuple(others)

    def product(self, number: Expr, factors: tuple[Expr, ...], bracket: Node | None = None) -> Node:
        """Constants, then what they are divided by, then the unknowns: Nt/Nb*theta''."""
        unknowns = [self.node(factor) for factor in factors if self.is_unknown(factor)] + ([bracket] if bracket else [])
        constants = [self.node(factor) for factor in factors if not self.is_unknown(factor)]
        top, bottom = self.as_typed(Fraction(abs(number.p), number.q))
        above = [Number(n) for n in top if n != 1] + [part for part in constants if not isinstance(part, Reciprocal)]
        below = [Number(n) for n in bottom if n != 1] + [
            part.operand for part in constants if isinstance(part, Reciprocal)
        ]
        divisor = [Reciprocal(below[0] if len(below) == 1 else Product(tuple(below)))] if below else []
        unknowns.sort(key=lambda part: isinstance(part, Reciprocal))
        parts = [*above, *divisor, *unknowns] if above else [*unknowns, *divisor]
        if not parts or isinstance(parts[0], Reciprocal):
            parts.insert(0, ONE)
        whole = parts[0] if len(parts) == 1 else Product(tuple(parts))
        return Negative(whole) if number < 0 else whole

    def as_typed(self, size: Fraction) -> tuple[list[Fraction], list[Fraction]]:
        """A number as what multiplies and what divides: 997.1, or 4 over 3, or 3 over 4*997.1."""
        if size in self.decimals:
            return [size], []
        if size.denominator > 1 and 1 / size in self.decimals:
            return [], [1 / size]
        for decimal in () if _is_simple(size) else sorted(self.decimals):
            for rest, above, below in ((size / decimal, [decimal], []), (size * decimal, [], [decimal])):
                if max(rest.numerator, rest.denominator) <= SIMPLE:
                    return [Fraction(rest.numerator), *above], [Fraction(rest.denominator), *below]
        return [Fraction(size.numerator)], [Fraction(size.denominator)]

    def _exact(self, number: Expr) -> Expr:
        """The decimal that was typed, or the fraction that Python rounded: x**(1/3) must cancel x**(2/3)."""
        value = float(number)
        decimal = Fraction(repr(value) if value and abs(value) < float("inf") else str(number))
        simple = decimal.limit_denominator(LARGEST_DENOMINATOR)
        if float(f"{value:.12g}") != value and abs(simple - decimal) < ROUNDED_FRACTION * abs(decimal):
            return S(simple)
        self.decimals.add(abs(decimal))
        return S(decimal)


def _is_simple(size: Fraction) -> bool:
    return size.denominator == 1 or max(size.numerator, size.denominator) <= SIMPLE


def ordered_terms(total: Expr) -> list[Expr]:
    """Added terms before subtracted ones, and simple ones first: 1 + a, T_w - T_inf."""
    return sorted(total.args, key=lambda t: (t.could_extract_minus_sign(), len(t.free_symbols), default_sort_key(t)))


def joined(terms: list[Node]) -> Node:
    if len(terms) == 2 and isinstance(terms[0], Negative) and not isinstance(terms[1], Negative):
        terms = terms[::-1]
    return Sum(tuple(terms)) if len(terms) > 1 else terms[0] if terms else ZERO
