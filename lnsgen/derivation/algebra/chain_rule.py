"""Total derivatives of expressions in jets."""

from collections.abc import Callable

from sympy import Abs, Add, Expr, Mul, S, Symbol, log, sign

from lnsgen.derivation.algebra.functions import Magnitude, Switched
from lnsgen.derivation.algebra.jets import Jet
from lnsgen.derivation.algebra.operators import Operator


class Derivation:
    """The derivative that is given by what it makes of each symbol."""

    def __init__(self, of_symbol: Callable[[Symbol], Expr]) -> None:
        self._of_symbol = of_symbol
        self._known: dict[Expr, Expr] = {}

    def __call__(self, expression: Expr) -> Expr:
        if expression not in self._known:
            self._known[expression] = self._differentiate(expression)
        return self._known[expression]

    def up_to(self, order: int, expression: Expr) -> list[Expr]:
        """The expression and its derivatives, up to that order."""
        found = [expression]
        for _ in range(order):
            found.append(self(found[-1]))
        return found

    def _differentiate(self, expression: Expr) -> Expr:
        if expression.is_Symbol:
            return S(self._of_symbol(expression))
        parts = expression.args
        rates = [self(part) for part in parts]
        if isinstance(expression, sign) or all(rate is S.Zero for rate in rates):
            return S.Zero
        if expression.is_Add:
            return Add(*rates)
        if expression.is_Mul:
            return Add(*(Mul(*parts[:i], rate, *parts[i + 1 :]) for i, rate in enumerate(rates) if rate is not S.Zero))
        if expression.is_Pow:
            base, exponent = parts
            by_exponent = expression * log(base) * rates[1] if rates[1] is not S.Zero else S.Zero
            return Mul(exponent, base ** (exponent - 1), rates[0]) + by_exponent
        if isinstance(expression, Abs | Magnitude):
            return sign(parts[0], evaluate=False) * rates[0]
        if isinstance(expression, Switched | Operator):
            return expression.derivative(rates)
        return Add(*(expression.fdiff(k + 1) * rate for k, rate in enumerate(rates) if rate is not S.Zero))


def partial(by: Symbol) -> Derivation:
    return Derivation(lambda symbol: int(symbol == by))


def across(eta: Symbol, free: tuple[Jet, ...] = ()) -> Derivation:
    """d/dη."""
    constants = {jet.field for jet in free}

    def of_symbol(symbol: Symbol) -> Expr:
        varies = isinstance(symbol, Jet) and symbol.field not in constants
        return symbol.shifted(order=1) if varies else int(symbol == eta)

    return Derivation(of_symbol)


def along(xi: Symbol) -> Derivation:
    """d/dξ."""
    return Derivation(lambda symbol: symbol.shifted(along=1) if isinstance(symbol, Jet) else int(symbol == xi))
