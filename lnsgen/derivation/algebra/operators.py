"""What stands only in a problem as it is stated: complex parts, and the integrals and distant values of conditions.

The passes in `standard_form` remove all of these, so no target has to spell them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sympy import Expr, Function, S, Symbol

from lnsgen.derivation.algebra.jets import Jet, symbols_in


class Operator(Function):
    """A function that SymPy leaves alone. By default it is linear over the real numbers, in its first argument."""

    notation: str

    @classmethod
    def eval(cls, operand: Expr, *others: Expr) -> Expr | None:
        return S.Zero if operand is S.Zero else None

    def derivative(self, rates: Sequence[Expr]) -> Expr:
        """Its derivative, given those of its arguments."""
        return self.func(rates[0], *self.args[1:])

    def sample(self, parts: Sequence[Any]) -> Any:
        """A value for `Sample` that scales as it does. Sampled unknowns are real, so no part of one may count as 0."""
        return parts[0] * (1 + len(self.notation)) / 11


class LayerIntegral(Operator):
    notation = "integral"


class At(Operator):
    """The value of a profile at a given η."""

    notation = "at"


class RealPart(Operator):
    notation = "re"


class ImaginaryPart(Operator):
    notation = "im"

    def sample(self, parts: Sequence[Any]) -> Any:
        return -super().sample(parts) / 3


class Conjugate(Operator):
    notation = "conj"


class Modulus(Operator):
    notation = "abs"

    def derivative(self, rates: Sequence[Expr]) -> Expr:
        return self * RealPart(rates[0] / self.args[0])

    def sample(self, parts: Sequence[Any]) -> Any:
        return super().sample([abs(parts[0])])


class Argument(Operator):
    notation = "arg"

    def derivative(self, rates: Sequence[Expr]) -> Expr:
        return ImaginaryPart(rates[0] / self.args[0])

    def sample(self, parts: Sequence[Any]) -> Any:
        return parts[0] / abs(parts[0])


class ImaginaryUnit(Operator):
    """sqrt(-1) as a user means it. SymPy's own I, wherever it turns up, marks a root that should have been real.

    Its powers are left as they are, so that the verifier may check a derivation with a real number in its place.
    """

    notation = "sqrt"

    def sample(self, parts: Sequence[Any]) -> Any:
        return parts[0] * -1j


IMAGINARY_UNIT = ImaginaryUnit(S.NegativeOne)
COMPLEX_PARTS = {function.notation: function for function in (RealPart, ImaginaryPart, Conjugate, Argument)}


def apply_complex(
    name: str, argument: Expr, unknowns: Sequence[str], abbreviations: Mapping[Symbol, Expr]
) -> Expr | None:
    """A function of the notation that complex numbers give a meaning of its own, or None. `unknowns` are complex."""
    if name == "sqrt" and argument is S.NegativeOne:
        return IMAGINARY_UNIT
    if name == "abs" and (unknowns or any(part.has(ImaginaryUnit) for part in (argument, *abbreviations.values()))):
        real = all(isinstance(symbol, Jet) and symbol.field not in unknowns for symbol in symbols_in(argument))
        return None if real and not argument.has(ImaginaryUnit) else Modulus(argument)
    return COMPLEX_PARTS[name](argument) if name in COMPLEX_PARTS else None
