"""Expressions as Python source for an array library."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from sympy import Abs, E, Expr, Pow, S, Symbol, oo, pi
from sympy.printing.str import StrPrinter

from lnsgen.derivation.algebra.functions import notation_name
from lnsgen.derivation.algebra.primitives import RUNNING, Primitive
from lnsgen.derivation.algebra.tabulated import Tabulated, margins
from lnsgen.derivation.algebra.terms import varies
from lnsgen.derivation.printing.notation import written
from lnsgen.spec.data.table import RANGE_GUARD
from lnsgen.spec.syntax.functions import REGISTRY


class PythonPrinter(StrPrinter):
    """Functions are taken from `library`. Two are ours, and are named by `abs_power` and `real_power`."""

    target = "kernel"  # whose spellings in the registry of functions it uses
    table_call = "table_{0}({1}, {2})"  # from its name, its argument and the order of the derivative
    closure = "(lambda s: {})"
    abs_power = "abs_power"
    real_power = "real_power"
    constants: ClassVar = {pi: "3.141592653589793", E: "2.718281828459045", oo: 'float("inf")', -oo: 'float("-inf")'}

    def __init__(self, library: str, names: Mapping[Symbol, str]) -> None:
        super().__init__({"order": "none"})
        self.library, self.names = library, names

    def __call__(self, expression: Expr) -> str:
        return str(self.doprint(expression))

    def call(self, function: str, *arguments: Expr) -> str:
        return f"{function}({', '.join(map(self._print, arguments))})"

    def _print_Symbol(self, symbol: Symbol) -> str:
        return self.names[symbol]

    _print_Dummy = _print_Symbol

    def spelt(self, name: str, *arguments: Expr) -> str:
        return REGISTRY[name].spelling(self.target).format(*map(self._print, arguments))

    def _print_Function(self, call: Expr) -> str:
        if isinstance(call, Tabulated):
            return self.table_call.format(call.table.name, self._print(call.args[0]), call.order)
        return self.spelt(notation_name(call), *call.args)

    def _print_re(self, call: Expr) -> str:
        """SymPy brings in re, im and arg when it differentiates abs(a**n) for symbols that it does not know as real."""
        return f"({self._print(call.args[0])})"

    def _print_im(self, _: Expr) -> str:
        return "0"

    def _print_arg(self, call: Expr) -> str:
        return f"({self._print(pi)}*{self.spelt('step', -call.args[0])})"

    def _print_Primitive(self, call: Expr) -> str:
        integrand, end = call.args
        if isinstance(integrand, Tabulated):
            ends = (
                self.table_call.format(integrand.table.integral.name, self._print(each), 0) for each in (end, S.Zero)
            )
            return f"({' - '.join(ends)})"
        return f"primitive({self.closure.format(self._print(integrand))}, {self._print(end)})"

    def _print_Station(self, call: Expr) -> str:
        functions = (
            self.closure.format(self._print(each)) for each in (call.args[0], Primitive(call.args[0], RUNNING))
        )
        return f"station({', '.join(functions)}, {self._print(call.args[1])})"

    def _print_Above(self, call: Expr) -> str:
        return f"(1 - {self.spelt('step', -call.args[0])})"

    def _print_Cases(self, call: Expr) -> str:
        text, choice = self._print(call.args[-1]), REGISTRY["piecewise"].spelling(self.target)
        for value, condition in reversed(list(zip(call.args[::2], call.args[1::2], strict=False))):
            text = choice.format(self.beside(value, condition), self._print(condition), text)
        return text

    def beside(self, value: Expr, other: Expr) -> str:
        """An argument that is given together with another."""
        return str(self._print(value))

    def _print_Pow(self, power: Expr, rational: bool = False) -> str:
        base, exponent = power.args
        if isinstance(base, Abs) and varies(base) and not (exponent.is_Integer and exponent > 0):
            return self.call(self.abs_power, base.args[0], exponent)
        if needs_positive_base(power):
            return self.call(self.real_power, base, exponent)
        if exponent in (S.Half, -S.Half):
            return ("" if exponent > 0 else "1/") + self.spelt("sqrt", base)
        return str(super()._print_Pow(power, rational=True))

    def _print_cot(self, call: Expr) -> str:
        """SymPy makes one of tan(pi/2 - x), and NumPy has none."""
        return f"(1/{self.spelt('tan', *call.args)})"

    def _print_Integer(self, number: Expr) -> str:
        """Array libraries take no integer beyond 64 bits."""
        return str(number) if abs(number) < 2**63 else f"{number}.0"

    def _print_Piecewise(self, choice: Any) -> str:
        (near, test), (far, _) = choice.args
        return f"{self.library}.where({self._print(test.lhs)} < {self._print(test.rhs)}, {self(near)}, {self(far)})"

    def _print_constant(self, constant: Expr) -> str:
        return self.constants[constant]

    _print_Pi = _print_Exp1 = _print_Infinity = _print_NegativeInfinity = _print_constant


def needs_positive_base(expression: Expr) -> bool:
    """Whether it raises an unknown to a power that may be fractional, as in phi**n.

    A profile that decays to 0 dips below it by rounding, so code takes the real part of such a power. A solution whose
    base is truly negative must then be refused.
    """
    if not expression.is_Pow or expression.exp.is_Integer:
        return False
    return varies(expression.base) and not isinstance(expression.base, Abs)


def positive_bases(solved_for: Iterable[Expr], read: Iterable[Expr]) -> list[tuple[str, Expr, Expr]]:
    """What must not be negative in a solution, each as a power: its name, base and exponent.

    A table of an unknown goes on past its ends, for the iteration's sake, so its margins count as bases of roots.
    """
    solved_for = list(solved_for)
    powers = sorted({p for part in solved_for for p in part.atoms(Pow) if needs_positive_base(p)}, key=str)
    found = (each for part in (*solved_for, *read) for each in margins(part))
    guards = {(RANGE_GUARD.format(table.name), margin, S.Half): None for table, margin in found if varies(margin)}
    return [*((written(power), power.base, power.exp) for power in powers), *guards]
