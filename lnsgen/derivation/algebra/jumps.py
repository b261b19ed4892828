"""Whether an expression jumps at a break, however the break was typed: step(s), s/abs(s) or piecewise."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import sympy
from sympy import Abs, Expr, Mul, S, Symbol

from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.coefficients import powers
from lnsgen.derivation.algebra.functions import Above, Cases, Greatest, Least, Magnitude, Signum, Step, break_tests
from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.derivation.algebra.sampling import is_zero

_DISTANCE = Symbol("distance from the break", positive=True)


class Jump(NamedTuple):
    test: Expr  # it lies where this is 0
    below: Expr  # the expression's limit there from the side on which the test is negative; NaN if there is none
    above: Expr


def jumps_in(expression: Expr, axes: Collection[str]) -> Iterator[Jump]:
    """The breaks in an unknown or along one of the axes at which it cannot be shown to be continuous."""
    for test in sorted(break_tests(expression), key=sympy.default_sort_key):
        if (jets_in(test) or any(symbol.name in axes for symbol in symbols_in(test))) and _may_jump(expression, test):
            below, above = (_limit(expression, test, side, axes) for side in (-1, 1))
            if S.NaN in (below, above) or not is_zero(above - below):
                yield Jump(test, below, above)


def has_branch_cut(expression: Expr, axes: Collection[str]) -> bool:
    """Whether it holds an angle that may jump along one of the axes: atan2, or atan of a quotient."""
    inner = (power for call in expression.atoms(sympy.atan) for power in call.atoms(sympy.Pow))
    parts = *(power.base for power in inner if power.exp.is_negative), *expression.atoms(sympy.atan2)
    return any(symbol.name in axes for part in parts for symbol in symbols_in(part))


def _may_jump(expression: Expr, test: Expr) -> bool:
    """Not if the test stands only in min, max and abs, and nothing that may vanish with it divides."""
    if any(call.args[0] == test for call in expression.atoms(Step, Above, Signum, sympy.sign)):
        return True
    sizes = {call for call in expression.atoms(Abs, Magnitude) if call.args[0] == test}
    sizes |= {call for call in expression.atoms(Least, Greatest) if test in call.tests}
    divisors = {power.base for power in expression.atoms(sympy.Pow) if power.exp.is_negative}
    return bool(sizes) and any(base in sizes or not symbols_in(base).isdisjoint(symbols_in(test)) for base in divisors)


def _limit(expression: Expr, test: Expr, side: int, axes: Collection[str]) -> Expr:
    """From one side. Where the test cannot be solved for a symbol, its own occurrences are all that is set to 0."""
    change: dict[Expr, Expr] = {test: side * _DISTANCE, -test: -side * _DISTANCE}
    for symbol in sorted(symbols_in(test), key=lambda s: (not jets_in(s), s.name not in axes, s.name)):
        slope = partial(symbol)(test)
        if slope != 0 and symbol not in symbols_in(slope) and not break_tests(slope):
            change = {symbol: (side * _DISTANCE - test.xreplace({symbol: S.Zero})) / slope}
            break
    near = _with_sides_chosen(expression.xreplace(change))
    there = near.xreplace({_DISTANCE: S.Zero})
    there = there.replace(lambda part: part.is_Pow and part.base == 0 and not part.exp.is_number, lambda _: S.Zero)
    return S.NaN if there.has(S.NaN, S.ComplexInfinity) else there


def _with_sides_chosen(near: Expr) -> Expr:
    """Each argument that is a multiple of the distance is written as one, which decides the function that takes it."""

    def decide(call: Expr) -> Expr:
        argument = call.args[0]
        if not is_zero(argument.xreplace({_DISTANCE: S.Zero})):
            return call
        slope = sympy.factor_terms(sympy.cancel(partial(_DISTANCE)(argument).xreplace({_DISTANCE: S.Zero})))
        return _DISTANCE * Abs(slope) if isinstance(call, Abs | Magnitude) else call.func(slope) if slope != 0 else call

    kinds = Step | Above | Signum | sympy.sign | Abs | Magnitude
    near = near.replace(lambda part: isinstance(part, kinds) and part.has(_DISTANCE), decide)
    sums = {part: sympy.expand_mul(part) for part in near.atoms(sympy.Add) if part.has(_DISTANCE)}
    return near.xreplace(
        {part: plain for part, plain in sums.items() if not plain.is_Add and not plain.has(Least, Greatest)}
    )


def with_plain_steps(product: Expr) -> Expr:
    """The product with s/abs(s) and its kin as two cases, so that they are not 0/0 at the break."""
    known = Mul(*(factor for factor in Mul.make_args(product) if not jets_in(factor)))
    for size in sorted(known.atoms(Abs, Magnitude), key=sympy.default_sort_key):
        test = size.args[0]
        divisors = (base.xreplace({size: test}) for base, power in powers(known).items() if power == -1)
        if test.is_Add and any(
            symbols_in(base) == symbols_in(test) and sympy.cancel(base / test).is_number for base in divisors
        ):
            above, below = (sympy.cancel(known.xreplace({size: side * test})) for side in (1, -1))
            return Cases(above, Step(test), below) * Mul(
                *(factor for factor in Mul.make_args(product) if jets_in(factor))
            )
    return product
