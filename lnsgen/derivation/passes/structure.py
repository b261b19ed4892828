"""Which equation determines which unknown, and to what order in η (Pantelides's algorithm)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from sympy import Expr

from lnsgen.derivation.algebra.chain_rule import across
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.algebra.terms import canonical
from lnsgen.derivation.passes.fluxes import check_differentiable
from lnsgen.derivation.system import Condition, System
from lnsgen.errors import SpecError


@dataclass(frozen=True)
class Structure:
    unknown_of: dict[str, Jet]  # by equation
    orders: dict[Jet, int]  # each unknown's highest η-derivative, once the equations are differentiated
    differentiations: dict[str, int]  # how often each equation must be, before it holds a highest derivative

    @property
    def order(self) -> int:
        """How many conditions the equations take."""
        return sum(self.orders.values()) - sum(self.differentiations.values())


@dataclass(frozen=True)
class Region:
    """What holds between one boundary and the next."""

    residuals: dict[str, Expr]
    structure: Structure  # of the unknowns that live there


def regions_of(system: System) -> list[Region]:
    """A region for each interval. An unknown lives where an equation holds it."""
    if not system.regions:
        return [Region(system.residuals, analyse(system.residuals, system.unknowns))] * (len(system.domain) - 1)
    regions = []
    for index, ends in enumerate(pairwise(system.domain)):
        spans = {name: system.regions.get(name, (0, len(system.domain))) for name in system.residuals}
        residuals = {name: system.residuals[name] for name, span in spans.items() if index in range(*span)}
        held = {jet.field for residual in residuals.values() for jet in jets_in(residual)}
        unknowns = tuple(unknown for unknown in system.unknowns if unknown.field in held)
        if len(residuals) != len(unknowns) or not residuals:
            raise SpecError(
                f"From {system.eta} = {' to '.join(str(end).replace('oo', 'inf') for end in ends)} there are"
                f" {len(residuals)} equations ({', '.join(residuals) or 'none'}) for {len(unknowns)} unknowns"
                f" ({', '.join(map(str, unknowns)) or 'none'}). Each region needs as many of one as of the other."
                " An equation that is under no region holds in all, and an unknown lives where an equation holds it."
            )
        regions.append(Region(residuals, analyse(residuals, unknowns)))
    if idle := [str(u) for u in system.unknowns if not any(u in region.structure.orders for region in regions)]:
        raise SpecError(f"No equation holds the unknown {idle[0]}. Add an equation, or remove the unknown.")
    return regions


def match_unknowns(system: System) -> dict[str, Jet]:
    """The unknown that each equation determines."""
    return {name: unknown for region in regions_of(system) for name, unknown in region.structure.unknown_of.items()}


def orders_in(expression: Expr, unknowns: tuple[Jet, ...]) -> dict[Jet, int]:
    """The highest η-derivative of each unknown. In the PDE, f'_xi counts as f'."""
    orders: dict[Jet, int] = {}
    for jet in jets_in(expression):
        unknown = jet.unknown if jet.unknown in unknowns else jet.parent
        if unknown in unknowns:
            orders[unknown] = max(orders.get(unknown, 0), jet.order)
    return orders


def analyse(residuals: dict[str, Expr], unknowns: tuple[Jet, ...], at_least: Iterable[Expr] = ()) -> Structure:
    """`at_least` lists expressions whose derivatives the orders must reach too."""
    holds = {name: orders_in(residual, unknowns) for name, residual in residuals.items()}
    wanted = [*holds.values(), *(orders_in(expression, unknowns) for expression in at_least)]
    orders = {unknown: max(each.get(unknown, 0) for each in wanted) for unknown in unknowns}
    steps = dict.fromkeys(residuals, 0)
    # An equation tries the unknown in its own position first, which is how people list them.
    choices = {name: [*unknowns[i:], *unknowns[:i]] for i, name in enumerate(residuals)}

    possible: dict[Jet, str] = {}
    for name in residuals:
        if not _assign(name, lambda name: [u for u in choices[name] if u in holds[name]], possible, set()):
            missing = ", ".join(unknown.name for unknown in unknowns if unknown not in possible)
            raise SpecError(f"The equation {name} has no unknown left to determine, and none determines {missing}.")

    def highest(name: str) -> list[Jet]:
        return [u for u in choices[name] if u in holds[name] and holds[name][u] + steps[name] == orders[u]]

    equation_of: dict[Jet, str] = {}
    for name in residuals:
        while not _assign(name, highest, equation_of, tried := set[Jet]()):
            steps[name] += 1
            for unknown in tried:
                orders[unknown] += 1
                steps[equation_of[unknown]] += 1
    return Structure({equation_of[unknown]: unknown for unknown in unknowns}, orders, steps)


def _assign(name: str, options: Callable[[str], list[Jet]], equation_of: dict[Jet, str], tried: set[Jet]) -> bool:
    """Find this equation an unknown, moving other equations on if need be."""
    for unknown in sorted(options(name), key=equation_of.__contains__):
        if unknown not in tried:
            tried.add(unknown)
            if unknown not in equation_of or _assign(equation_of[unknown], options, equation_of, tried):
                equation_of[unknown] = name
                return True
    return False


def reduce_index(system: System, at_least: Iterable[Expr] = ()) -> tuple[System, Structure]:
    """An equivalent system in which equation i holds the highest derivative of unknown i, and nothing holds a higher.

    An equation that had to be differentiated for that stays on as a condition at the wall.
    """
    needed = [*at_least, *system.all_profiles, *(condition.residual for condition in system.conditions)]
    structure = analyse(system.residuals, system.unknowns, needed)
    derivative, residuals, conditions = across(system.eta, system.free), {}, list(system.conditions)
    for name in structure.unknown_of:
        residual = system.residuals[name]
        for _ in range(structure.differentiations[name]):
            check_differentiable(name, residual, system)
            conditions.append(Condition(0, canonical(residual.xreplace({system.eta: system.domain[0]})), name))
            residual = canonical(derivative(residual))
        residuals[name] = residual
    conditions.sort(key=lambda condition: condition.side)
    return replace(system, residuals=residuals, conditions=tuple(conditions)), structure
