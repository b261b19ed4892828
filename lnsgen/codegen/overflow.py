"""Products that are bounded although a factor is not, rewritten so that they cannot be ∞ × 0.

The slope of a steep logistic step, exp(z)/(1 + exp(z))², is one: far from the step, z is beyond 709.
"""

from collections.abc import Iterator
from itertools import product

import sympy
from sympy import Expr, Mul, cosh, exp, sinh, tanh


def without_overflow(monomial: Expr) -> list[Expr]:
    """Its factors, with each that grows as fast as a divisor put over that divisor."""
    factors = list(Mul.make_args(monomial))
    for divisor in [factor for factor in factors if factor.is_Pow and factor.exp.is_Integer and factor.exp < 0]:
        for (growing, ratio), factor in product(_growing_parts(divisor.base), factors):
            if 0 < (count := _power_of(growing, factor)) <= -divisor.exp:
                others = [each for each in factors if each not in (factor, divisor)]
                factors = [*others, ratio**count, divisor.base ** (divisor.exp + count)]
                break
    return factors


def _growing_parts(divisor: Expr) -> Iterator[tuple[Expr, Expr]]:
    """A function that grows as fast as the divisor, and its ratio to that in a form that is bounded."""
    if isinstance(divisor, cosh):
        yield sinh(*divisor.args), tanh(*divisor.args)
    if divisor.is_Add and len(calls := divisor.atoms(exp)) == 1:
        (call,) = calls
        rest, weight = divisor.xreplace({call: sympy.S.Zero}), divisor.coeff(call)
        if divisor == rest + weight * call:
            yield call, 1 / (weight + rest * exp(-call.args[0]))


def _power_of(function: Expr, factor: Expr) -> int:
    """The whole power of the function that the factor is, or 0."""
    (base, power), (other, own) = function.as_base_exp(), factor.as_base_exp()
    return int(count) if other == base and (count := sympy.cancel(own / power)).is_Integer else 0
