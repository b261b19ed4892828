"""The one reader from trees to SymPy."""

from abc import ABC, abstractmethod
from fractions import Fraction

from sympy import Add, Expr, Mul, Rational, S

from lnsgen.spec.syntax import tree as syntax


class TreeReader(ABC):
    """Sums, products, powers and numbers. A subclass says what names, derivatives and calls stand for."""

    def __call__(self, node: syntax.Node) -> Expr:
        match node:
            case syntax.Number(value):
                return self.number(value)
            case syntax.Literal(name):
                return S.Pi if name == "pi" else S.Infinity
            case syntax.Name(name):
                return self.name(name)
            case syntax.Negative(operand):
                return -self(operand)
            case syntax.Reciprocal(operand):
                return 1 / self(operand)
            case syntax.Sum(terms):
                return Add(*map(self, terms))
            case syntax.Product(factors):
                return self.product(*map(self, factors))
            case syntax.Power(base, exponent):
                return self.power(self(base), self(exponent))
            case syntax.Derivative():
                return self.differentiate(node)
            case syntax.Call():
                return self.call(node)

    def residual(self, equation: syntax.Equation) -> Expr:
        return self(equation.left) - self(equation.right)

    def number(self, value: Fraction) -> Expr:
        return Rational(value.numerator, value.denominator)

    def product(self, *factors: Expr) -> Expr:
        return Mul(*factors)

    def power(self, base: Expr, exponent: Expr) -> Expr:
        return base**exponent

    @abstractmethod
    def name(self, name: str) -> Expr: ...

    @abstractmethod
    def differentiate(self, node: syntax.Derivative) -> Expr: ...

    @abstractmethod
    def call(self, node: syntax.Call) -> Expr: ...
