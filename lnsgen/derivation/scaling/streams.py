"""Equations of continuity, plane or axisymmetric, each of which a stream function satisfies."""

from dataclasses import dataclass

import sympy
from sympy import Add, Expr, Mul, S, Symbol, exp

from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.sampling import is_zero
from lnsgen.derivation.scaling.flow import FieldJet, Flow, differentiate, jets_in


@dataclass(frozen=True)
class Stream:
    """The equation diff(weight*u, x) + diff(weight*v, y) = 0."""

    equation: str
    u: str
    v: str
    x: Symbol
    weight: Expr  # 1 in a plane, else the radius


def find_streams(flow: Flow) -> list[Stream]:
    found = (_as_stream(name, residual, flow) for name, residual in flow.equations.items())
    streams: list[Stream] = []
    for stream in filter(None, found):
        if all({stream.u, stream.v}.isdisjoint((other.u, other.v)) for other in streams):
            streams.append(stream)
    return streams


def _as_stream(name: str, residual: Expr, flow: Flow) -> Stream | None:
    jets, y = jets_in(residual), flow.across
    rates = sorted((jet for jet in jets if jet.by), key=lambda jet: jet.by == (y.name,))
    if len(rates) != 2 or len(rates[0].by) != 1 or rates[0].by == rates[1].by or rates[1].by != (y.name,):
        return None
    u, v = (FieldJet(rate.field) for rate in rates)
    slopes = {jet: partial(jet)(residual) for jet in (*rates, u, v)}
    if u == v or not jets <= slopes.keys() or any(map(jets_in, slopes.values())):
        return None
    lead = slopes[rates[0]]
    if not is_zero(lead - slopes[rates[1]]) or not is_zero(residual.xreplace(dict.fromkeys(jets, S.Zero))):
        return None
    x = next(variable for variable in flow.along if variable.name == rates[0].by[0])
    growths = {x: slopes[u] / lead, y: slopes[v] / lead}  # the weight's logarithmic derivatives

    def fits(weight: Expr) -> bool:
        return all(is_zero(differentiate(weight, (s.name,)) - rate * weight) for s, rate in growths.items())

    # The weight multiplies the equation, or divides one of its terms.
    divisors = [1 / part for rate in growths.values() for term in Add.make_args(rate) for part in Mul.make_args(term)]
    candidates = [S.One, lead, *divisors]
    weight = next(filter(fits, candidates), None) or _by_integration(growths)
    if not fits(weight):
        return None
    varying = Mul(*(part for part in Mul.make_args(weight) if symbols_in(part) & {x, y}))
    return Stream(name, u.field, v.field, x, weight if weight in flow.named.values() else varying)


def _by_integration(growths: dict[Symbol, Expr]) -> Expr:
    parts = (sympy.integrate(sympy.cancel(rate), variable, conds="none") for variable, rate in growths.items())
    weight = Mul(*map(exp, parts))
    return S.One if weight.has(sympy.Integral) else weight
