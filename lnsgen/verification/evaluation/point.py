"""The spec as it was written, evaluated at one point with test functions in place of the unknowns."""

from collections.abc import Callable
from decimal import Decimal, localcontext
from functools import reduce
from operator import mul

from lnsgen.spec.syntax import tree as syntax
from lnsgen.spec.syntax.tree import Equation, Node
from lnsgen.verification.evaluation.assumptions import Assumptions
from lnsgen.verification.evaluation.primitives import primitive
from lnsgen.verification.evaluation.series import (
    BY_ZERO,
    DIGITS,
    ONE,
    ZERO,
    Series,
    Undefined,
    add,
    apply,
    chosen_case,
    constant,
    pi,
    polynomial,
    tabulated,
)

OFF_AXIS = ONE.scaleb(-3 * DIGITS // 2)

# A test function is the polynomial in the coordinates that has given derivatives at the point:
# (field, η-derivatives, ξ-derivatives, time derivatives) -> value.
TestFunction = Callable[[str, int, int, int], Decimal]
Functional = Callable[[syntax.Call], Decimal]  # the value of integral, mean, at or peak
Direction = list[Series]  # a first-order differential operator, by its coefficient for each variable


class Point:
    def __init__(
        self,
        assumptions: Assumptions,
        number: Callable[[str], Decimal],
        jet: TestFunction,
        functional: Functional | None = None,
    ) -> None:
        self.assumptions, self.statement = assumptions, assumptions.statement
        self.number = number  # of a variable or a constant
        self.jet = jet
        self.functional = functional
        self._names: dict[tuple[str, int], Series] = {}
        self._directions: dict[int, dict[str, Direction]] = {}
        self._monomials: dict[tuple[tuple[int, ...], int], Series] = {}

    def changed(self, jet: TestFunction | None = None, functional: Functional | None = None) -> "Point":
        """The same place, evaluated afresh: with another test function, or with values for the functionals."""
        return Point(self.assumptions, self.number, jet or self.jet, functional)

    def value(self, what: Node | Equation | str) -> Decimal:
        """Of an expression, a name, or an equation's residual. On an axis, where 1/r has none, the value beside it."""
        try:
            return self._value(what)
        except Undefined as error:
            if str(error) != BY_ZERO or self.number(self.statement.variables[-1]):
                raise
        return self.beside_axis(what)

    def beside_axis(self, what: Node | Equation | str) -> Decimal:
        """The value with the last variable, if that is 0, moved by less than any check can see."""
        last = self.statement.variables[-1]

        def number(name: str) -> Decimal:
            return self.number(name) or (OFF_AXIS if name == last else ZERO)

        with localcontext(prec=8 * DIGITS):  # room for powers of 1/r to cancel
            return Point(self.assumptions, number, self.jet, self.functional)._value(what)

    def _value(self, what: Node | Equation | str) -> Decimal:
        if isinstance(what, Equation):
            return (self.series(what.left, 0) - self.series(what.right, 0)).value
        return self.series(syntax.Name(what) if isinstance(what, str) else what, 0).value

    def series(self, node: Node, degree: int) -> Series:
        """The Taylor series in the spec's variables."""
        try:
            return self._series(node, degree)
        except ArithmeticError as error:
            if isinstance(error, Undefined) and error.names:
                raise
            reason = str(error) if isinstance(error, Undefined) else "a number overflows"
            raise Undefined(reason, self.assumptions.names_behind(syntax.names_in(node))) from None

    def _series(self, node: Node, degree: int) -> Series:
        match node:
            case syntax.Name(name):
                if (name, degree) not in self._names:
                    self._names[name, degree] = self._name(name, degree)
                return self._names[name, degree]
            case syntax.Product(factors):
                return reduce(mul, (self.series(factor, degree) for factor in factors))
            case syntax.Sum(terms):
                return add([self.series(term, degree) for term in terms])
            case syntax.Number(number):
                return constant(Decimal(number.numerator) / number.denominator)
            case syntax.Literal(name):
                return pi() if name == "pi" else constant(Decimal("Infinity"))
            case syntax.Negative(operand):
                return -self.series(operand, degree)
            case syntax.Reciprocal(operand):
                return self.series(operand, degree) ** constant(-1)
            case syntax.Power(base, exponent):
                return self.series(base, degree) ** self.series(exponent, degree)
            case syntax.Derivative(operand, by):
                return reduce(self._differentiate, by, self.series(operand, degree + len(by)))
        if node.function == "integral" and (not self.functional or node in self.assumptions.known_integrals):
            return self._known_integral(node, degree)
        if self.functional and node.function in syntax.FUNCTIONALS:
            return constant(self.functional(node))
        if node.function in self.statement.data:
            return tabulated(self.statement.data[node.function], 0, self.series(node.arguments[0], degree))
        if node.function == "piecewise":
            return chosen_case(node.arguments, lambda part: self.series(part, degree))
        return apply(node.function, *(self.series(argument, degree) for argument in node.arguments))

    def _known_integral(self, call: syntax.Call, degree: int) -> Series:
        (by,) = syntax.names_in(call.arguments[1])

        def integrand(place: Series) -> Series:
            there = Point(self.assumptions, lambda name: place.value if name == by else self.number(name), self.jet)
            rates, index = there.series(call.arguments[0], place._orders - 1), self.statement.variables.index(by)
            return place._into([rates.slope(*[index] * order) for order in range(place._orders)])

        return primitive(integrand, self.series(syntax.Name(by), degree))

    def _name(self, name: str, degree: int) -> Series:
        statement = self.statement
        if name in self.assumptions.definitions:
            return self.series(self.assumptions.definitions[name], degree)
        if name in statement.variables:
            return polynomial([self.number(name), ONE], degree, statement.variables.index(name))
        if name not in statement.unknowns and name not in statement.free:
            return constant(self.number(name))
        axes = (statement.eta if name in statement.unknowns else None, statement.xi, statement.time)
        across, along, time = (range(degree + 1 if axis else 1) for axis in axes)
        orders = [(i, j, k) for i in across for j in along for k in time if i + j + k <= degree]
        return add([constant(self.jet(name, *order)) * self._monomial(order, degree) for order in orders])

    def _monomial(self, order: tuple[int, ...], degree: int) -> Series:
        """The product of the coordinates' changes to these powers, over the powers' factorials."""
        if not any(order):
            return constant(1, degree)
        if (order, degree) not in self._monomials:
            axis = next(axis for axis, power in enumerate(order) if power)
            lower = tuple(power - (other == axis) for other, power in enumerate(order))
            coordinate = str((self.statement.eta, self.statement.xi, self.statement.time)[axis])
            change = self.series(syntax.Name(coordinate), degree).change * constant(ONE / order[axis])
            self._monomials[order, degree] = self._monomial(lower, degree) * change
        return self._monomials[order, degree]

    def _differentiate(self, series: Series, by: str) -> Series:
        if by in self.statement.variables:
            return series.derivative(self.statement.variables.index(by))
        if not series.varies:
            return constant(ZERO, series.degree - 1)
        degree = int(series.degree)
        if degree not in self._directions:
            self._directions[degree] = self._coordinate_directions(degree)
        return _along(self._directions[degree][by], series)

    def _coordinate_directions(self, degree: int) -> dict[str, Direction]:
        """The derivative by each coordinate with the others fixed, by Gauss-Jordan elimination."""
        statement, count = self.statement, len(self.statement.variables)
        directions = [[constant(row == column) for column in range(count)] for row in range(count)]
        rows: dict[str, int] = {}
        for name in filter(None, (statement.eta, statement.xi, statement.time)):
            rates = [_along(direction, self.series(syntax.Name(name), degree)) for direction in directions]
            candidates = [row for row in range(count) if row not in rows.values() and rates[row].value]
            if not candidates:
                raise Undefined(f"{name} does not vary by itself")
            rows[name] = pivot = candidates[-1]
            unit = [part / rates[pivot] for part in directions[pivot]]
            directions = [
                unit if row == pivot else [own - rates[row] * part for own, part in zip(direction, unit, strict=True)]
                for row, direction in enumerate(directions)
            ]
        return {name: directions[row] for name, row in rows.items()}


def _along(direction: Direction, series: Series) -> Series:
    return add([coefficient * series.derivative(variable) for variable, coefficient in enumerate(direction)])
