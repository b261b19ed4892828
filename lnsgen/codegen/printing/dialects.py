"""How each target spells expressions."""

import keyword
from collections.abc import Mapping
from typing import Any, ClassVar

from sympy import E, Expr, Float, Rational, S, Symbol, oo, pi

from lnsgen.codegen.printing.printer import PythonPrinter
from lnsgen.codegen.printing.sums import is_fraction
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.primitives import RUNNING
from lnsgen.spec.syntax.functions import REGISTRY


class NumPyDialect(PythonPrinter):
    module = "np"
    target = "numpy"
    table_call = 'tabulated("{0}", {1}, {2})'
    constants: ClassVar = {pi: "math.pi", E: "math.e", oo: "math.inf", -oo: "-math.inf"}
    keywords = frozenset(keyword.kwlist)
    # What the templates use in the functions that hold the unknowns; and letters that linters take for digits.
    reserved = frozenset(
        "abs abs_power at_edge at_wall by_p by_ya by_yb c constants edge eta falling float fun l math np p points rates"  # noqa: SIM905
        " real_power slopes solve_coupled primitive special station sum tabulated torch wall y ya yb z I O".split()
    )
    probe = "points.{}("

    def __init__(self, names: Mapping[Symbol, str]) -> None:
        super().__init__(self.module, names)

    def __call__(self, expression: Expr) -> str:
        decimals = {number: Float(number, 17) for number in expression.atoms(Rational) if not is_fraction(number)}
        return super().__call__(expression.xreplace(decimals))

    def _as_ordered_terms(self, total: Expr, order: Any = None) -> list[Expr]:
        """By rising degree, as a series is written; but not starting with a minus sign."""
        terms = sorted(total.args, key=_degree)
        first = next((term for term in terms if term.as_coeff_Mul()[0] > 0), terms[0])
        return [first, *(term for term in terms if term is not first)]

    def _print_Float(self, number: Expr) -> str:
        return repr(float(number))

    def _print_Piecewise(self, choice: Any) -> str:
        (near, test), (far, _) = choice.args
        return f"({self._print(near)} if {self._print(test.lhs)} < {self._print(test.rhs)} else {self._print(far)})"


def _degree(term: Expr) -> int:
    return sum(
        abs(int(power)) for base, power in term.as_powers_dict().items() if symbols_in(S(base)) and S(power).is_Integer
    )


class TorchDialect(NumPyDialect):
    module = target = "torch"

    def spelt(self, name: str, *arguments: Expr) -> str:
        # PyTorch's functions take tensors only.
        if not any(symbols_in(each) or each.has(RUNNING) for each in arguments):
            return self.call(name if name == "abs" else f"math.{name}", *arguments)
        if len(arguments) == 2:
            return REGISTRY[name].spelling(self.target).format(self.beside(*arguments), self.beside(*arguments[::-1]))
        return super().spelt(name, *arguments)

    def beside(self, value: Expr, other: Expr) -> str:
        """A number becomes a tensor with the precision and the device of the other."""
        return self(value) if symbols_in(value) else f"torch.full_like({self(other)}, {self(value)})"


class MatlabDialect(NumPyDialect):
    target = "matlab"
    closure = "@(s) {}"
    table_call = "tabulated('{0}', {1}, {2})"
    constants: ClassVar = {pi: "pi", E: "exp(1)", oo: "Inf", -oo: "-Inf"}
    keywords = frozenset(
        "break case catch classdef continue do else elseif end endfor endfunction endif endswitch endwhile for"  # noqa: SIM905
        " function global if otherwise parfor persistent return spmd switch try until while".split()
    )
    reserved = frozenset(
        "Inf abs abs_power acos acosh asin asinh at_edge at_wall atan atanh by_p by_ya by_yb c cell cos cosh edge erf"  # noqa: SIM905
        " erfc eta exp fun highest log near_zero numel out p pi probe_at probe_integral probe_peak rates real_power"
        " residuals sign sin sinh size slopes solve_coupled sqrt struct tan tanh wall y ya yb zeros"
        " atan2 choose double max min primitive station tabulated".split()
    )
    probe = "probe_{}(eta, "

    def _print_Piecewise(self, choice: Any) -> str:
        (near, test), (far, _) = choice.args
        return self.call("near_zero", test.lhs, test.rhs, near, far)
