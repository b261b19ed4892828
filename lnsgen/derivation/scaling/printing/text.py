"""Numbers and products as text, as a person would write them."""

from sympy import Expr, Rational

from lnsgen.derivation.printing.notation import written
from lnsgen.spec.wording import quotient, raised


def number_text(number: Rational) -> str:
    """As a decimal, if a short one is exact."""
    decimal = f"{float(number):.12g}"
    return decimal if Rational(decimal) == number else f"({number})"


def quotient_text(factors: dict[str, Expr]) -> str:
    above = [raised(text, written(power)) for text, power in factors.items() if not power.is_negative and power != 0]
    below = [raised(text, written(-power)) for text, power in factors.items() if power.is_negative]
    return quotient(above, below)
