"""Physical dimensions as vectors of exponents, and the names of units."""

import re
from collections import Counter
from fractions import Fraction
from typing import Any

from lnsgen.errors import SpecError, nearest
from lnsgen.spec.wording import quotient, raised

Exponent = Any  # a Fraction; or, as in a power-law fluid, a SymPy expression
# By base unit. While a name's unit is still to be inferred, "?name" stands among them.
Dimension = dict[str, Exponent]

BASE_UNITS = ("kg", "m", "s", "A", "K", "mol")
UNITS = {
    "g": "kg",
    "N": "kg*m/s^2",
    "Pa": "N/m^2",
    "J": "N*m",
    "W": "J/s",
    "Hz": "1/s",
    "L": "m^3",
    "rad": "1",
    "C": "A*s",
    "V": "W/A",
    "ohm": "V/A",
    "S": "1/ohm",
    "F": "C/V",
    "Wb": "V*s",
    "T": "Wb/m^2",
    "H": "Wb/A",
    "Omega": "ohm",
    "degC": "K",
    "min": "s",
    "h": "s",
    "bar": "Pa",
    "atm": "Pa",
    "P": "Pa*s",
    "St": "m^2/s",
    "meter": "m",
    "metre": "m",
    "second": "s",
    "kilogram": "kg",
    "kelvin": "K",
    "ampere": "A",
    "mole": "mol",
    "newton": "N",
    "pascal": "Pa",
    "joule": "J",
    "watt": "W",
    "tesla": "T",
    "siemens": "S",
    "volt": "V",
}
_PREFIXES = ("", "k", "M", "G", "c", "m", "mu", "u", "n")
_SCALED = ("g", "L", "min", "h", "bar", "atm", "P", "St")  # no product of the base units alone
USUAL = ("Pa", "N", "N/m", "W", "W/m", "W/m^2", "W/m^3", "W/(m^2*K)", "W/(m*K)", "W/(m^3*K)")  # for outputs


def is_coherent(unit: str) -> bool:
    """Whether a number in this unit is one in SI units."""
    names = re.findall(r"(?<![\^\w])[A-Za-z]\w*", re.sub(r"\^\([^()]*\)", "", unit))
    return all(name in (*BASE_UNITS, *UNITS) and name not in _SCALED for name in names)


def with_products(unit: str) -> str:
    """A unit as papers print it, in the notation. A space multiplies before / divides: W/m K is W/(m*K)."""
    unit = re.sub(r"(?<=[\w)]) (?=[A-Za-z(])", "@", "1" if unit == "-" else unit)
    factor = r"\w++(?:\^-?\w++|\^\([^()]*+\))?"
    return re.sub(rf"/ ?({factor}(?:@{factor})+)", r"/(\1)", unit).replace("@", "*")


def without_prefix(unit: str, where: str) -> str:
    """The unit's name in BASE_UNITS or UNITS. Only dimensions are checked, so a prefix changes nothing."""
    known = (*BASE_UNITS, *UNITS)
    if unit in ("mK", "ms"):
        raise SpecError(f"{where}: {unit} is ambiguous. Write (m*{unit[1]}) for the product, or else just {unit[1]}.")
    for prefix in _PREFIXES:
        if unit.removeprefix(prefix) in known:
            return unit.removeprefix(prefix)
    hint = nearest(unit, known) or " Use SI symbols, with * between them, as in W/(m*K)."
    raise SpecError(f"{where}: {unit} is not a known unit.{hint}")


def combined(*powers: tuple[Dimension, Exponent]) -> Dimension:
    """The product of dimensions, each raised to its exponent."""
    total: Counter[str] = Counter()
    for dimension, power in powers:
        for unit, exponent in dimension.items():
            total[unit] += exponent * power
    return {unit: exponent for unit, raw in total.items() if (exponent := lowest_terms(raw)) != 0}


def lowest_terms(exponent: Exponent) -> Exponent:
    """The form in which equal exponents compare equal."""
    if isinstance(exponent, int | Fraction):
        return Fraction(exponent)
    exponent = exponent.cancel()
    return Fraction(exponent.p, exponent.q) if exponent.is_Rational else exponent


def open_names(dimension: Dimension) -> list[str]:
    return [unit for unit in dimension if unit.startswith("?")]


def spelt(dimension: Dimension) -> str:
    """As a user would write it: kg/(m*s^2)."""
    above: list[str] = []
    below: list[str] = []
    for unit in (*BASE_UNITS, *open_names(dimension)):
        if (exponent := dimension.get(unit, 0)) != 0:
            negative = isinstance(exponent, Fraction) and exponent < 0
            power = str(-exponent if negative else exponent).replace("**", "^")
            name = f"[{unit[1:]}]" if unit.startswith("?") else unit
            (below if negative else above).append(raised(name, power))
    return quotient(above, below)
