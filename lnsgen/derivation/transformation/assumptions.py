"""The signs that the substitution takes for granted, as requirements on the station and the parameters."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Mul, S

from lnsgen.derivation.algebra.coefficients import factored, powers
from lnsgen.derivation.algebra.functions import Magnitude
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.sampling import Sample, close
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.transformation.reduction import Part, Reduction
from lnsgen.errors import SpecError


def check_lost_signs(reduction: Reduction, parts: list[Part]) -> None:
    """M = b²/a² or |b|/a gives b only up to its sign. Refuse a spec that depends on that sign."""
    scales, sample = reduction.scales, Sample(reduction.definitions)
    sizes = set().union(*(each.atoms(sympy.Abs, Magnitude) for each in scales.definitions.values()))
    for symbol in sorted(set(reduction.solved.early).union(*map(symbols_in, sizes)), key=str):
        if symbol.is_positive or symbol in scales.variables or symbol in scales.definitions:
            continue
        flip = {symbol: -sample(symbol)}
        flipped = Sample(reduction.definitions, flip)
        if all(close(sample(each), flipped(each)) for each in (scales.definitions | scales.wholes).values()):
            for part in parts:
                if not close(reduction.measure(part, {}), reduction.measure(part, flip)):
                    raise SpecError(
                        f"The {part.label} depends on the sign of {symbol}, which the groups leave open. If that is"
                        f' positive, add positive = ["{symbol}"]; or define the group so that it keeps the sign.'
                    )


def assumed_signs(reduction: Reduction, parts: list[Part]) -> dict[Expr, str]:
    """What must not be negative, in coordinates and parameters, and what is wrong if it is."""
    scales, found = reduction.scales, dict[Expr, str]()
    stations = {scales.xi, scales.time} - {None}
    for quantity, reason in _assumed(reduction, parts):
        sign = _sign_of(reduction.spelt_out(quantity), reduction)
        used = quantity in scales.signs_used
        if sign is not None and scales.eta not in symbols_in(sign) and (used or stations & symbols_in(sign)):
            found.setdefault(sign, reason)
    return found


def _assumed(reduction: Reduction, parts: list[Part]) -> Iterator[tuple[Expr, str]]:
    scales = reduction.scales
    for symbol in sorted({*reduction.definitions, *scales.signs_used, *scales.coordinates}, key=str):
        if (symbol.is_positive and not symbol.name.startswith("whole ")) or symbol in scales.wholes:
            text = written(scales.wholes.get(symbol, symbol).xreplace(scales.wholes))
            yield (
                symbol,
                f"{text} is negative, but it is taken as positive, since it stands under a root or in `positive`",
            )
    slope = scales.derivative(scales.variables[-1].name)(scales.eta)
    for factor in Mul.make_args(slope) if scales.statement.boundaries[-1].is_infinite else ():
        if factor.as_base_exp()[0].is_Add and not factor.is_negative:
            yield factor, f"{written(factor)} is negative, so {scales.eta} would run away from the layer"
    solutions = [reduction.spelt_out(symbol) for symbol in reduction.definitions]
    for axis, solution in ((axis, each) for axis in scales.coordinates[:-1] for each in solutions if each.has(axis)):
        reason = f"no real {scales.variable_of[axis]} gives that value of {axis}"
        yield from ((call.args[0], reason) for call in solution.atoms(sympy.log))
        yield from ((1 - call.args[0] ** 2, reason) for call in solution.atoms(sympy.asin, sympy.acos))
        yield from ((power.base, reason) for power in solution.atoms(sympy.Pow) if power.exp.is_integer is False)
    if scales.xi is not None and _takes_variable_as_positive(reduction, parts):
        variable = scales.variable_of[scales.xi]
        side = 1 if Sample(scales.definitions | scales.wholes)(scales.definitions[scales.xi]).real > 0 else -1
        yield (
            side * scales.xi,
            f"{variable} is negative, but the derivation takes it as positive, and an abs or a root depends on that",
        )


def _takes_variable_as_positive(reduction: Reduction, parts: list[Part]) -> bool:
    """Whether the variable along the wall was set to 1 although its sign matters, as in abs(x)/L with ξ = x/L."""
    variable = reduction.scales.variable_of[reduction.scales.xi]
    if variable.is_positive or variable in reduction.definitions or variable == reduction.scales.xi:
        return False
    flip = {variable: -Sample({})(variable)}
    return any(not close(reduction.measure(part, {}), reduction.measure(part, flip)) for part in parts)


def _sign_of(quantity: Expr, reduction: Reduction) -> Expr | None:
    """A product in coordinates and parameters that has its sign; None if the sign is sure, or is open."""
    kept = []
    for base, power in powers(factored(sympy.together(quantity))).items():
        spare = reduction.spare(base)
        if not power.is_odd or base.is_number or (spare and base.is_positive):
            kept += [S.NegativeOne] * bool(base.is_number and base.is_negative)
        elif spare:
            return None
        else:
            kept.append(base)
    sign = Mul(*kept)
    return sign if symbols_in(sign) and not reduction.plain(sign).is_nonnegative else None
