"""Truncated Taylor series with decimal coefficients: the verifier's own means of differentiation."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal, getcontext
from functools import lru_cache
from itertools import pairwise
from math import factorial, inf
from typing import TypeVar

import mpmath

from lnsgen.spec.data.table import Table

DIGITS = 80
REMEMBERED = 4096  # values of functions; all points of one sample have the same constants
ZERO, ONE = Decimal(0), Decimal(1)
BY_ZERO = "division by zero"
# The change of variables holds for any number in place of sqrt(-1), and any linear maps in place of the complex parts.
IMAGINARY_UNIT = ContextVar("sqrt(-1)", default=Decimal("0.83"))
STAND_INS = {"re": ONE, "im": Decimal("0.37"), "conj": Decimal("-0.61"), "arg": Decimal(2)}

T = TypeVar("T")
Monomial = tuple[int, ...]  # the variables' numbers, sorted: (0, 0, 1) is d0² d1


class Undefined(ArithmeticError):
    """The expression has no real, finite value here. Drawing `names` anew may help; with none, any name may."""

    def __init__(self, reason: str, names: Iterable[str] = ()) -> None:
        super().__init__(reason)
        self.names = frozenset(names)


def total(numbers: Sequence[Decimal]) -> Decimal:
    """The sum, or exactly 0 if only rounding is left of it. So equality needs no other tolerance."""
    result = sum(numbers, ZERO)
    return ZERO if len(numbers) > 1 and _is_rounding(result, max(map(abs, numbers))) else result


def _is_rounding(number: Decimal, scale: Decimal) -> bool:
    """Whether it is smaller than the scale by five eighths of the digits."""
    return abs(number) < abs(scale).scaleb(-(getcontext().prec * 5 // 8))


def agree(first: Decimal, second: Decimal) -> bool:
    return not total([first, -second])


@dataclass(frozen=True, slots=True)
class Series:
    terms: dict[Monomial, Decimal]  # no coefficient is 0
    degree: float = inf  # the terms are right up to this degree

    @property
    def value(self) -> Decimal:
        return self.terms.get((), ZERO)

    def slope(self, *variables: int) -> Decimal:
        """The coefficient of the product of these variables."""
        return self.terms.get(variables, ZERO)

    def __add__(self, other: "Series") -> "Series":
        return add([self, other])

    def __neg__(self) -> "Series":
        return Series({monomial: -number for monomial, number in self.terms.items()}, self.degree)

    def __sub__(self, other: "Series") -> "Series":
        return add([self, -other])

    def __mul__(self, other: "Series") -> "Series":
        degree = min(self.degree, other.degree)
        return _gather(
            (
                (tuple(sorted(left + right)), first * second)
                for left, first in self.terms.items()
                for right, second in other.terms.items()
                if len(left) + len(right) <= degree
            ),
            degree,
        )

    def __truediv__(self, other: "Series") -> "Series":
        return self * other ** constant(-1)

    def __pow__(self, exponent: "Series") -> "Series":
        if exponent.varies:
            return apply("exp", exponent * apply("log", self))
        base, power = self.value, exponent.value
        coefficients, binomial = [], ONE
        for order in range(self._orders):
            coefficients.append(binomial and binomial * _power(base, power - order))
            binomial = binomial * (power - order) / (order + 1)
        return self._into(coefficients)

    @property
    def varies(self) -> bool:
        return any(self.terms)

    @property
    def change(self) -> "Series":
        """The series less its value."""
        return Series({monomial: number for monomial, number in self.terms.items() if monomial}, self.degree)

    def derivative(self, variable: int) -> "Series":
        terms = {}
        for monomial, number in self.terms.items():
            if variable in monomial:
                place = monomial.index(variable)
                terms[monomial[:place] + monomial[place + 1 :]] = number * monomial.count(variable)
        return Series(terms, self.degree - 1)

    @property
    def _orders(self) -> int:
        """How many Taylor coefficients a function of this series needs."""
        return int(self.degree) + 1 if self.varies else 1

    def _into(self, coefficients: Sequence[Decimal]) -> "Series":
        """The function with these Taylor coefficients at this series' value, applied to the series."""
        result = constant(coefficients[-1], self.degree)
        for coefficient in reversed(coefficients[:-1]):
            result = result * self.change + constant(coefficient)
        return result


def constant(number: Decimal | int, degree: float = inf) -> Series:
    return Series({(): Decimal(number)} if number else {}, degree)


def polynomial(derivatives: Sequence[Decimal], degree: int, variable: int = 0) -> Series:
    """The series in one variable that has this value and these derivatives, and no others."""
    terms = enumerate(derivatives[: degree + 1])
    return Series({(variable,) * order: number / factorial(order) for order, number in terms if number}, degree)


def add(parts: Sequence[Series]) -> Series:
    degree = min(part.degree for part in parts)
    return _gather((term for part in parts for term in part.terms.items() if len(term[0]) <= degree), degree)


def pi() -> Series:
    with mpmath.workdps(getcontext().prec):
        return constant(Decimal(str(mpmath.pi)))


def apply(function: str, argument: Series, *others: Series) -> Series:
    """A function or a comparison, by its name in the notation. One with breaks is that of the side it is on."""
    value = argument.value
    if function in ("min", "max", "and", "or"):
        return (min if function in ("min", "and") else max)(argument, *others, key=lambda series: series.value)
    if function in ("<", "<=", ">", ">=", "step", "above"):
        excess = (argument - others[0]).value if others else value
        holds = excess < 0 if function[0] == "<" else excess > 0
        return constant(holds or (not excess and function in ("<=", ">=", "step")))
    if function == "atan2":
        x, y, a, b = others[0], argument, constant(others[0].value), constant(value)
        with mpmath.workdps(getcontext().prec):
            angle = _decimal(mpmath.atan2(mpmath.mpf(str(y.value)), mpmath.mpf(str(x.value))))
        return constant(angle) + apply("atan", (a * y - b * x) / (a * x + b * y))
    if function == "sqrt" and value == -1 and not argument.varies:
        return constant(IMAGINARY_UNIT.get(), argument.degree)
    if function in STAND_INS:
        return constant(STAND_INS[function]) * (apply("sign", argument) if function == "arg" else argument)
    if function == "sqrt":
        return argument ** constant(Decimal("0.5"))
    if function in ("abs", "sign"):
        if not value and argument.varies:
            raise Undefined(f"{function} has no derivative at 0")
        sign = constant(value.compare(0), argument.degree)
        return sign * argument if function == "abs" else sign
    if value.adjusted() > 2 * DIGITS:
        raise Undefined(f"the argument of {function} is too large")
    coefficients = list(_taylor(function, value, argument._orders, getcontext().prec))
    if any(number and _is_rounding(number, ONE) for number in coefficients):  # sin(pi) and log(3*(1/3)) are 0
        pairs = pairwise(_taylor(function, value, argument._orders + 1, getcontext().prec))
        coefficients = [ZERO if _is_rounding(number, slope * (value or ONE)) else number for number, slope in pairs]
    return argument._into(coefficients)


def tabulated(table: Table, order: int, argument: Series) -> Series:
    """A derivative of a table's spline, whose coefficients count as part of the spec."""
    if not table.span[0] <= float(argument.value) <= table.span[1]:
        raise Undefined(f"the table {table.name} does not reach so far")
    return argument._into(
        [table.value(argument.value, order + k, Decimal) / factorial(k) for k in range(argument._orders)]
    )


def chosen_case(arguments: Sequence[T], evaluate: Callable[[T], Series]) -> Series:
    """`piecewise`. The other cases are not evaluated, since they need have no value here."""
    cases = zip(arguments[::2], arguments[1::2], strict=False)
    return evaluate(next((value for value, condition in cases if evaluate(condition).value), arguments[-1]))


@lru_cache(maxsize=REMEMBERED)
def _taylor(function: str, value: Decimal, count: int, digits: int) -> tuple[Decimal, ...]:
    with mpmath.workdps(digits):
        coefficients = mpmath.taylor(getattr(mpmath, function), mpmath.mpf(str(value)), count - 1, chop=False)
        if not all(isinstance(number, mpmath.mpf) and mpmath.isfinite(number) for number in coefficients):
            raise Undefined(f"{function} is not real at {value:.3g}")
        return tuple(map(_decimal, coefficients))


def _decimal(number: mpmath.mpf) -> Decimal:
    """Zero on underflow, and ArithmeticError on overflow."""
    return ZERO if mpmath.mag(number) < -(10**6) else getcontext().create_decimal(str(number))


def _power(base: Decimal, exponent: Decimal) -> Decimal:
    if not base and exponent < 0:
        raise Undefined(BY_ZERO)
    if not base or not exponent:
        return ZERO if exponent else ONE
    if agree(exponent, whole := exponent.to_integral_value()):
        return base**whole
    if base < 0:
        raise Undefined("a negative number stands under a fractional power")
    return _fractional_power(base, exponent, getcontext().prec)


@lru_cache(maxsize=REMEMBERED)
def _fractional_power(base: Decimal, exponent: Decimal, digits: int) -> Decimal:
    with mpmath.workdps(digits):  # several times quicker than Decimal's own
        return _decimal(mpmath.mpf(str(base)) ** mpmath.mpf(str(exponent)))


def _gather(terms: Iterable[tuple[Monomial, Decimal]], degree: float) -> Series:
    gathered: dict[Monomial, list[Decimal]] = {}
    for monomial, number in terms:
        gathered.setdefault(monomial, []).append(number)
    sums = ((monomial, total(numbers) if len(numbers) > 1 else numbers[0]) for monomial, numbers in gathered.items())
    return Series({monomial: number for monomial, number in sums if number}, degree)
