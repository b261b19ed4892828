"""Jumps under a derivative. The product rule would lose the impulse at the jump, and with it the flux's continuity.

Across the layer, what stands under the derivative becomes an unknown of its own, with the equation that defines it.
Being an unknown, it is continuous. Along the wall or in time the jump is refused, unless the values make it vanish.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sympy import Add, Dummy, Expr, Mul, S, Symbol

from lnsgen.derivation.algebra.coefficients import content_apart, powers
from lnsgen.derivation.algebra.functions import Cases, Magnitude, break_tests
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.jumps import Jump, has_branch_cut, jumps_in
from lnsgen.derivation.algebra.terms import collect
from lnsgen.derivation.printing.notation import written
from lnsgen.errors import SpecError
from lnsgen.spec.wording import capitalised

if TYPE_CHECKING:
    from lnsgen.derivation.transformation.reduction import Reduction
    from lnsgen.derivation.transformation.substitution import Substitution


@dataclass(frozen=True)
class Flux:
    unknown: Jet
    scale: Symbol  # it stands for the flux's dimensional scale, which is known only after the elimination


def differentiate(expression: Expr, by: str, text: str, scales: "Substitution") -> Expr:
    """One derivative of the spec, which is written as `text`."""
    statement, derivative = scales.statement, scales.derivative(by)
    across = {statement.variables[-1], statement.eta}
    if by not in across and any(flux.scale in symbols_in(expression) for flux in scales.fluxes.values()):
        raise SpecError(
            f"In {text}, a flux whose coefficient jumps is differentiated along the layer too. Smooth the jump."
        )
    whole, is_flux = scales.unfolded(expression, groups=False), by in across and bool(jets_in(expression))
    axes = across if by in across else {scales.variable_of.get(scales.name(by), scales.name(by)).name}
    if is_flux and (has_branch_cut(whole, axes) or any(jumps_in(whole, axes))):
        name = f"_flux{len(scales.fluxes) + 1}"
        flux = scales.fluxes.setdefault(expression, Flux(Jet(name, axes=scales.axes), Dummy(name)))
        return flux.scale * derivative(flux.unknown)
    for jump in () if is_flux else jumps_in(whole, axes):
        if by in across or jump.test.xreplace({scales.name(axis): S.Zero for axis in axes}) != 0:  # not at the start
            _require_no_jump(jump, text, scales)
    return derivative(expression)


def _require_no_jump(jump: Jump, text: str, scales: "Substitution") -> None:
    reason = (
        f"what is differentiated in {text} jumps where {written(jump.test)} = 0, so its derivative is infinite there."
        " Make it continuous, or smooth the jump with tanh. A step in a condition needs no step in the substitution"
    )
    if S.NaN in (jump.below, jump.above) or jets_in(jump.test):
        raise SpecError(f"{capitalised(reason)}.")
    below, above = collect(jump.below), collect(jump.above)
    for monomial in below.keys() | above.keys():
        first, second = below.get(monomial, S.Zero), above.get(monomial, S.Zero)
        if first != second:
            scales.vanishing[(second - first) / (Magnitude(first) + Magnitude(second))] = reason


def flux_scale(flux: Expr, reduction: "Reduction") -> Expr:
    """The part of its first term that has dimensions, or varies along the wall."""
    scales = reduction.scales
    on_one_side = flux.replace(Cases, lambda *parts: next((value for value in parts[::2] if value != 0), S.One))
    terms = collect(reduction.spelt_out(on_one_side), scales.eta)
    term = content_apart(Add.make_args(next(iter(terms.values()), S.One))[0])
    factors = (base**power for base, power in powers(term).items() if not break_tests(base))
    return Mul(*(part for part in factors if reduction.spare(part) or part.as_base_exp()[0] == scales.xi))
