"""From a system to what every target needs: an ordered state, residuals as terms, and their partial derivatives."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from sympy import Add, Expr, Symbol

from lnsgen.codegen.series import with_series
from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.jets import Jet, jets_in, jets_up_to
from lnsgen.derivation.algebra.terms import Terms, collect, drop_jets, total
from lnsgen.derivation.passes.guards import Guards, guards
from lnsgen.derivation.passes.structure import reduce_index
from lnsgen.derivation.system import System


@dataclass(frozen=True)
class Lowered:
    system: System  # equation i holds the highest derivative of unknown i
    orders: dict[Jet, int]
    equations: list[Terms]  # monomials hold jets and η; coefficients hold neither, and are safe near ξ = 0
    conditions: list[Terms]
    guards: Guards

    @property
    def jets(self) -> list[Jet]:
        return jets_up_to(self.orders)


def lower(system: System) -> Lowered:
    must, xi = guards(system), system.xi
    system, structure = reduce_index(system)

    def terms(expression: Expr) -> Terms:
        return {monomial: with_series(c, xi) for monomial, c in collect(expression, system.eta).items()}

    return Lowered(
        system=system.mapped(lambda part: total(terms(part)) if xi and part.has(xi) else part),
        orders=structure.orders,
        equations=[terms(residual) for residual in system.residuals.values()],
        conditions=[terms(condition.residual) for condition in system.conditions],
        guards=Guards(
            [with_series(constant, xi) for constant in must.finite],
            [Add(*(part.func(with_series(part.args[0], xi)) for part in Add.make_args(size))) for size in must.nonzero],
            {name: with_series(remainder, xi) for name, remainder in must.zero.items()},
            {name: with_series(remainder, xi) for name, remainder in must.zero_if_infinite.items()},
        ),
    )


def steady(system: System) -> System:
    """The system without its time derivatives."""
    return replace(system.rewritten(lambda part: drop_jets(part, lambda jet: jet.time > 0)), time=None)


def partials(terms: Terms, eta: Symbol) -> dict[Jet, Terms]:
    """The derivative of a residual by each jet that it holds."""
    parts: dict[Jet, dict[Expr, list[Expr]]] = defaultdict(lambda: defaultdict(list))
    for monomial, coefficient in terms.items():
        for jet in jets_in(monomial):
            for slope, factor in _slope(monomial, jet, eta).items():
                parts[jet][slope].append(factor * coefficient)
    return {jet: {slope: Add(*each) for slope, each in parts[jet].items()} for jet in sorted(parts, key=str)}


@lru_cache(maxsize=50_000)
def _slope(monomial: Expr, jet: Jet, eta: Symbol) -> Terms:
    return collect(partial(jet)(monomial), eta)
