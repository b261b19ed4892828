"""Where the boundaries lie in η, and where the layer starts in ξ."""

from itertools import pairwise, permutations

import sympy
from sympy import Expr, S, Symbol

from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.coefficients import powers, tidy
from lnsgen.derivation.algebra.functions import Signum
from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.derivation.algebra.sampling import Sample, is_zero
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.transformation.elimination import substitute
from lnsgen.derivation.transformation.reduction import Reduction
from lnsgen.derivation.transformation.substitution import Substitution
from lnsgen.errors import SpecError
from lnsgen.spec.statement import Boundary, Statement
from lnsgen.spec.wording import with_and


def eta_on(boundary: Boundary, scales: Substitution) -> Expr:
    """η on a boundary, still in dimensional symbols."""
    position = scales(boundary.position)
    if boundary.variable == scales.eta.name:
        return position
    definition, variable = scales.definitions[scales.eta], scales.variables[-1]
    if not position.is_infinite:
        return substitute(definition, {variable: position})
    sample = Sample(scales.definitions | scales.wholes | {variable: sympy.sign(position) * S(10) ** 400})
    if abs(sample(definition)) > 100:
        # A factor whose sign is open, such as a difference, is taken as positive; see `assumptions`.
        slope = scales.derivative(variable.name)(scales.eta)
        slope = slope.xreplace({symbol: sympy.Dummy(positive=True) for symbol in symbols_in(slope)})
        if position < 0 and symbols_in(scales.derivative(variable.name)(scales.eta)) & {variable, scales.eta}:
            return S.NegativeInfinity if sample(definition).real < 0 else S.Infinity
        return -position if slope.is_negative else position
    return sympy.limit(definition, variable, position)


def check_domain(domain: tuple[Expr, ...], scales: Substitution) -> None:
    statement = scales.statement
    moving = {*statement.free, *(coordinate.name for coordinate in scales.coordinates)}
    for boundary, position in zip(statement.boundaries, domain, strict=True):
        if {symbol.name for symbol in symbols_in(position)} & moving or position.has(S.NaN, S.ComplexInfinity):
            raise SpecError(
                f"The boundary {boundary.text} lies at {scales.eta} = {written(position)}, which is not a constant."
                f" Scale or shift {scales.eta} so that it is."
            )
    steps = {Signum(later - earlier) for earlier, later in pairwise(domain) if later != earlier}
    inner = domain[1:-1] or domain[:1]
    if len(set(domain)) < len(domain) or {S.One, S.NegativeOne} <= steps or any(end.is_infinite for end in inner):
        raise SpecError(
            f"The boundaries lie at {scales.eta} = {with_and(list(map(written, domain)))}."
            " They must differ and be listed in order, and the wall must be finite."
        )


def check_shared_unknowns(equations: dict[str, Expr], statement: Statement) -> None:
    """An unknown that spans an interface is smooth there, which is wrong for a flux if its coefficient jumps."""
    for (first, (_, side)), (second, (other_side, _)) in permutations(statement.regions.items(), 2):
        pair = equations[first], equations[second]
        if side != other_side:
            continue
        tops = [max(jets_in(each), key=lambda jet: (jet.order, jet.name), default=None) for each in pair]
        if tops[0] is None or tops[0] != tops[1] or tops[0].order < 2:
            continue
        below, above = (partial(tops[0])(each) for each in pair)
        if not is_zero(below**2 - above**2):
            name = tops[0].field
            raise SpecError(
                f"{name} lives on both sides of {statement.boundaries[side].text}, but {first} and {second} give"
                f" {tops[0]} different coefficients, so it is not clear what is continuous there. Give each side an"
                f" unknown of its own, as {name}1 and {name}2, and state the conditions between them; or"
                " write one equation, with a piecewise coefficient under the derivative."
            )


def leading_edge(reduction: Reduction) -> Expr | None:
    """ξ as its variable shrinks to zero from the present station; or 0, if the scales end there."""
    scales = reduction.scales
    if scales.xi is None or not scales.statement.coordinates:
        return None if scales.xi is None else S.Zero
    fraction, variable = Symbol("fraction of the way", positive=True), scales.variable_of[scales.xi]
    upstream = substitute(scales.unfolded(scales.xi, groups=False), {variable: fraction * variable})
    upstream = tidy(reduction.late(reduction.early(upstream)))
    if any(power.has(fraction) and not power.exp.is_number for power in upstream.atoms(sympy.Pow)):
        return sympy.Limit(reduction.plain(upstream.xreplace({scales.xi: S.Half})), Symbol(fraction.name), 0)
    start = upstream.xreplace({fraction: S.Zero})
    if start.has(S.NaN, S.ComplexInfinity):
        start = sympy.limit(upstream.xreplace({scales.xi: S.Half}), fraction, 0)
    if start.has(S.Infinity, S.NegativeInfinity):
        return S.Infinity
    # If it depends on the station, the variable's origin is arbitrary, as in ξ = (x - x0)/L.
    if start.has(scales.xi) or (start.is_negative and _starts_at_a_root(scales)):
        return S.Zero
    return reduction.plain(tidy(start))


def _starts_at_a_root(scales: Substitution) -> bool:
    """Whether ξ is 0 where a sum under a root in the scales is, as ξ = (x - x0)/x0 is on a truncated cone."""
    factors, variable = powers(scales.definitions[scales.xi]), scales.variable_of[scales.xi].name
    return any(factors.get(whole, S.Zero).is_positive and scales.depends_on(whole, variable) for whole in scales.wholes)
