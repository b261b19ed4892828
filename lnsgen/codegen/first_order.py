"""A system as first-order equations with the highest derivatives isolated, as solve_bvp and bvp4c take it."""

from dataclasses import dataclass
from functools import cached_property

from sympy import Expr, Mul

from lnsgen.derivation.algebra.jets import Jet, jets_in, jets_up_to
from lnsgen.derivation.algebra.terms import Terms, collect
from lnsgen.derivation.passes.structure import reduce_index
from lnsgen.derivation.system import System
from lnsgen.errors import SpecError


@dataclass(frozen=True)
class Group:
    """Equations that give some highest derivatives together: matrix × highest = right. Most groups hold one."""

    rows: list[int]  # their places in the system
    equations: list[str]
    highest: list[Jet]
    matrix: list[list[Terms]]
    right: list[Terms]  # may hold the highest derivatives of earlier groups


@dataclass(frozen=True)
class FirstOrder:
    system: System  # equation i holds the highest derivative of unknown i, linearly; no condition holds one
    orders: dict[Jet, int]  # each is at least 1

    @cached_property
    def state(self) -> list[Jet]:
        """The rows of y."""
        return [unknown.shifted(order=k) for unknown, order in self.orders.items() for k in range(order)]

    @cached_property
    def highest(self) -> list[Jet]:
        return [unknown.shifted(order=order) for unknown, order in self.orders.items()]

    @cached_property
    def jets(self) -> list[Jet]:
        return jets_up_to(self.orders)

    @cached_property
    def equations(self) -> list[Terms]:
        return [collect(residual, self.system.eta) for residual in self.system.residuals.values()]

    @cached_property
    def groups(self) -> list[Group]:
        """In an order in which they can be solved."""
        residuals = list(self.system.residuals.values())
        needs = [{k for k, top in enumerate(self.highest) if top in jets_in(each)} for each in residuals]
        for k in range(len(needs)):  # Warshall's transitive closure
            needs = [each | needs[k] if k in each else each for each in needs]
        rows = {tuple(j for j in sorted(each) if i in needs[j]): None for i, each in enumerate(needs)}
        groups: list[tuple[int, ...]] = []
        while rows:
            done = {row for group in groups for row in group}
            groups.append(next(group for group in rows if needs[group[0]] <= done.union(group)))
            del rows[groups[-1]]
        return [self._group(group) for group in groups]

    def _group(self, rows: tuple[int, ...]) -> Group:
        names, tops = list(self.system.residuals), [self.highest[row] for row in rows]
        equations = [self.equations[row] for row in rows]
        return Group(
            rows=list(rows),
            equations=[names[row] for row in rows],
            highest=tops,
            matrix=[[{m / top: c for m, c in each.items() if top in jets_in(m)} for top in tops] for each in equations],
            right=[{m: -c for m, c in each.items() if jets_in(m).isdisjoint(tops)} for each in equations],
        )


def first_order(system: System) -> FirstOrder:
    """An unknown that cannot be isolated goes up one order: its equation is differentiated, and so made linear."""
    at_least: list[Jet] = []
    for _ in range(2 * len(system.unknowns) + 2):
        reduced, structure = reduce_index(system, at_least)
        form = FirstOrder(reduced, structure.orders)
        tops = set(form.highest)
        awkward = {top for top in tops if top.order == 0}
        awkward |= {jet for condition in reduced.conditions for jet in jets_in(condition.residual) & tops}
        for terms in form.equations:
            awkward |= {jet for monomial in terms for jet in _nonlinear(monomial, tops)}
        if not awkward:
            return form
        # The lowest level first: the ξ-derivatives of an equation are linear in their own highest derivatives.
        lowest = min(jet.along for jet in awkward)
        at_least += [jet.shifted(order=1) for jet in form.highest if jet in awkward and jet.along == lowest]
    raise SpecError("The highest derivatives cannot be isolated, so there is no first-order form. Use `lnsgen solve`.")


def _nonlinear(monomial: Expr, tops: set[Jet]) -> set[Jet]:
    held = jets_in(monomial) & tops
    factors = [factor for factor in Mul.make_args(monomial) if jets_in(factor) & held]
    return set() if len(factors) == 1 and factors[0] in held else held
