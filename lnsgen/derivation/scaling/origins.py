"""What each field is measured from, and where the layer starts along each variable."""

from dataclasses import dataclass, field, replace

from sympy import Add, Dummy, Expr, Mul, Pow, S, Symbol, exp, expand_mul, factor_terms

from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.sampling import is_zero
from lnsgen.derivation.scaling.flow import THICKNESS, FieldJet, Flow, differentiate, jets_in
from lnsgen.derivation.scaling.monomials import Monomial, single
from lnsgen.derivation.scaling.streams import Stream


@dataclass(frozen=True)
class Axis:
    """A variable along the layer. Sizes are powers of `distance`, which is 0 where the layer starts."""

    variable: Symbol
    distance: Symbol  # the variable, or a stand-in for exp(x/L) or 1 - c*t
    rate: Monomial  # the size of a derivative by the variable
    has_length: bool = False  # the layer starts with a thickness, so the axis has a scale of its own


@dataclass(frozen=True)
class Origins:
    flow: Flow  # with each field measured from its base, and differences of constants as single symbols
    bases: dict[str, Expr]
    axes: tuple[Axis, ...]  # the one along which the layer starts first
    stand_ins: dict[Symbol, Expr] = field(default_factory=dict)  # what each new symbol stands for

    @property
    def distances(self) -> list[Symbol]:
        """Those of the axes that have no length. Sizes are powers of these."""
        return [axis.distance for axis in self.axes if not axis.has_length]


def measure_from_origins(flow: Flow, streams: list[Stream], time: str | None) -> Origins:
    moving = {name for stream in streams for name in (stream.u, stream.v)}
    bases = {name: base for name in flow.fields if name not in moving and (base := _base(name, flow)) != 0}

    def measured(expression: Expr) -> Expr:
        shifted = (jet for jet in jets_in(expression) if jet.field in bases)
        return expression.xreplace({jet: jet + differentiate(bases[jet.field], jet.by) for jet in shifted})

    flow, stand_ins = _without_trivial_starts(flow).mapped(measured), dict[Symbol, Expr]()
    for name, base in bases.items():
        flow = _with_differences(flow, name, base, stand_ins)
    flow = _with_outer_flow(_with_whole_coefficients(flow, stand_ins), streams)
    profiled = {start.variable for start in flow.starts if start.position == 0 or flow.bounded}
    followed = {stream.x for stream in streams}
    axes = [
        Axis(variable, variable, single(variable) ** -1, variable in profiled or variable.name == time)
        for variable in sorted(flow.along, key=lambda variable: variable in followed)
    ]
    return Origins(flow, bases, tuple(axes), stand_ins)


def _base(name: str, flow: Flow) -> Expr:
    """The field's far value; or 0 if it is 0 at the wall, as a velocity is."""
    values = [place.value_of(name) for place in flow.places]
    if values[1] == 0:
        return S.Zero
    base = next((value for value in (values if flow.bounded else values[:1]) if value is not None), S.Zero)
    return S.Zero if flow.across in symbols_in(base) else base


def _without_trivial_starts(flow: Flow) -> Flow:
    """A start at 0 from the far values needs no profile: the layer then grows from no thickness."""

    def is_far_value(residual: Expr) -> bool:
        far = {jet: flow.edge.value_of(jet.field) or S.Zero for jet in jets_in(residual)}
        return not any(jet.by for jet in far) and is_zero(residual.xreplace(far))

    needed = [
        start
        for start in flow.starts
        if flow.bounded or start.position != 0 or not all(map(is_far_value, start.conditions.values()))
    ]
    return replace(flow, starts=tuple(needed))


def _with_differences(flow: Flow, name: str, base: Expr, stand_ins: dict[Symbol, Expr]) -> Flow:
    """The flow with T_inf + dT for T_w, where that shortens what drives the field."""
    level = base.xreplace(dict.fromkeys(flow.along, S.Zero))
    if not level.is_finite or THICKNESS in symbols_in(level):
        return flow
    for table in (*(place.conditions for place in flow.places), *[flow.equations] * flow.bounded):
        for residual in table.values():
            if all(jet.field != name for jet in jets_in(residual)):
                continue
            forcing = expand_mul(residual.xreplace(dict.fromkeys(jets_in(residual), S.Zero)))
            for symbol in sorted(symbols_in(forcing) - symbols_in(level) - {*flow.variables, *stand_ins}, key=str):
                difference = Dummy(f"d{name}", positive=True)
                change = {symbol: level + difference}
                if len(Add.make_args(expand_mul(forcing.xreplace(change)))) < len(Add.make_args(forcing)):
                    stand_ins[difference] = symbol - level
                    known = symbols_in(symbol - level) <= flow.values.keys()
                    values = flow.values | ({difference: flow.number(symbol - level)} if known else {})
                    return replace(flow.replaced(change), values=values)
    return flow


def _with_whole_coefficients(flow: Flow, stand_ins: dict[Symbol, Expr]) -> Flow:
    """The flow with one symbol for each difference of constants that multiplies a field in a condition.

    The parts of a latent heat such as h + c_s*(T_m - T_0) have no meaning apart.
    """
    residuals = [residual for place in flow.places for residual in place.conditions.values()]
    products = (product for residual in residuals for product in residual.atoms(Mul) if jets_in(product))
    sums = {part for product in products for part in product.args if part.is_Add and not jets_in(part)}
    for total in sorted(sums, key=str):
        terms = Add.make_args(expand_mul(total))
        is_difference = any(term.could_extract_minus_sign() for term in terms) and not any(t.is_number for t in terms)
        if is_difference and symbols_in(total).isdisjoint({THICKNESS, *flow.variables}):
            simplest = min(terms, key=lambda term: (len(symbols_in(term)), str(term)))
            whole = Dummy(f"{min(map(str, symbols_in(simplest)))}_eff", positive=True)
            stand_ins[whole], values = total.xreplace(stand_ins), flow.values | {whole: flow.number(total)}
            flow = replace(flow.replaced({total: whole}), values=values)
    return flow


def _with_outer_flow(flow: Flow, streams: list[Stream]) -> Flow:
    """The flow with the far velocity as a condition, where Darcy's law implies it."""
    for stream in streams:
        u = FieldJet(stream.u)
        laws = [law for law in flow.equations.values() if u in jets_in(law) and not any(j.by for j in jets_in(law))]
        if flow.bounded or not laws or flow.edge.value_of(stream.u) is not None:
            continue
        far = laws[0].xreplace(dict.fromkeys(jets_in(laws[0]) - {u}, S.Zero))
        known = (meaning for meaning in flow.named.values() if meaning != 0 and not jets_in(meaning))
        if outer := next((meaning for meaning in known if is_zero(far.xreplace({u: meaning}))), None):
            conditions = flow.edge.conditions | {"the outer flow": u - outer}
            flow = replace(flow, edge=replace(flow.edge, conditions=conditions))
    return flow


def from_virtual_origin(origins: Origins, streams: list[Stream], started: set[Symbol]) -> Origins | None:
    """The layer as one that starts elsewhere than at 0, if a variable shows only in exp(x/L), (x + b)^m or 1 - c*t."""
    flow, axes, stand_ins = origins.flow, [], dict(origins.stand_ins)
    followed = {stream.x for stream in streams}
    for axis in origins.axes:
        axes.append(axis)
        if axis.has_length or axis.variable in started:
            continue
        distance = Dummy("distance", positive=True)
        for whole, rate, change in _distances(flow, axis.variable, distance):
            changed = flow.replaced(change)
            upstream = flow.number(rate) > 0 or axis.variable not in followed
            if upstream and all(axis.variable not in symbols_in(part) for part in changed.expressions()):
                size = Monomial.of(rate) if whole.func is exp else Monomial.of(rate) / single(distance)
                flow, stand_ins[distance], axes[-1] = changed, whole, Axis(axis.variable, distance, size)
                break
    return replace(origins, flow=flow, axes=tuple(axes), stand_ins=stand_ins) if axes != list(origins.axes) else None


def _distances(flow: Flow, variable: Symbol, distance: Symbol) -> list[tuple[Expr, Expr, dict[Expr, Expr]]]:
    """Each candidate, its constant rate of growth, and the replacements that put `distance` in its place."""
    parts = {part for whole in flow.expressions() for part in whole.atoms(exp, Pow) if variable in symbols_in(part)}
    calls = sorted((part for part in parts if part.func is exp), key=str)
    sums = sorted({part.base for part in parts if part.is_Pow and part.base.is_Add}, key=str)
    rates = {whole: factor_terms(partial(variable)(whole)) for whole in (*(call.exp for call in calls), *sums)}
    steady = {whole: rate for whole, rate in rates.items() if not symbols_in(rate) & {*flow.variables}}
    steady = {whole: rate for whole, rate in steady.items() if not jets_in(whole) and not rate.is_Add}
    found = [(whole, steady[whole], {whole: distance}) for whole in sums if whole in steady]
    growing = [call for call in calls if call.exp in steady and call.exp.xreplace({variable: S.Zero}) == 0]
    for call in growing:
        change = {other: distance ** (other.exp / call.exp) for other in growing}
        if all(symbols_in(power) == {distance} for power in change.values()):
            found.append((call, steady[call.exp], change))
    return found


def shown(expression: Expr, origins: Origins) -> Expr:
    """The expression in the user's symbols, with T - T_inf where the field is measured from T_inf."""
    bases = {FieldJet(name): FieldJet(name) - base for name, base in origins.bases.items()}
    return expression.xreplace(bases).xreplace(origins.stand_ins)
