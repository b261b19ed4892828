"""Boundary conditions that are redundant, and what those at infinity leave of the equations."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from sympy import Expr, S

from lnsgen.derivation.algebra.chain_rule import along, partial
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.sampling import is_zero
from lnsgen.derivation.algebra.terms import collect
from lnsgen.derivation.passes.structure import analyse, regions_of
from lnsgen.derivation.system import Condition, System
from lnsgen.errors import SpecError


def conditions_needed(system: System) -> int:
    """How many conditions the spec must give. An unknown that spans a boundary brings its continuity with it."""
    structures = [region.structure for region in regions_of(system)]
    continuity = sum(
        min(order, above.orders.get(unknown, 0))
        for below, above in pairwise(structures)
        for unknown, order in below.orders.items()
    )
    return sum(structure.order for structure in structures) + len(system.free) - continuity


def drop_redundant_conditions(system: System) -> System:
    """Drop conditions that follow from the others until they match the order; refuse if they then do not."""
    if system.as_stated:  # it is only for reading, and its standard form has been counted
        return system
    system = without_redundant(system)
    if surplus := len(system.conditions) - conditions_needed(system):
        idle = "".join(f" {c.source} holds for any smooth profile." for c in system.dropped if c.residual == 0)
        count = _stated_count(system, system.stated, surplus) if system.stated else _count(system)
        raise SpecError(f"{count} {'Remove' if surplus > 0 else 'Add'} {abs(surplus)}.{idle}")
    return system


def without_redundant(system: System) -> System:
    """The system less conditions that follow from the others, for as long as there are too many."""
    structure = analyse(system.residuals, system.unknowns)
    needed, kept = structure.order + len(system.free), list(system.conditions)

    def is_highest(jet: Jet) -> bool:
        return jet.order >= structure.orders.get(jet.unknown, 1)

    for condition in sorted(kept, key=lambda c: any(map(is_highest, jets_in(c.residual))))[::-1]:
        others = [other for other in kept if other is not condition]
        beside = [other for other in others if other.side == condition.side]
        if len(kept) > needed and _follows(condition, beside, system, is_highest):
            kept = others
    dropped = tuple(condition for condition in system.conditions if condition not in kept)
    return replace(system, conditions=tuple(kept), dropped=system.dropped + dropped)


def _count(system: System) -> str:
    structure = analyse(system.residuals, system.unknowns)
    orders = ", ".join(f"{order} in {unknown}" for unknown, order in structure.orders.items())
    free = f", and {len(system.free)} more for the free constants" if system.free else ""
    sides = [", ".join(c.source for c in system.conditions_at(side)) or "none" for side in (0, 1)]
    return (
        f"The equations are of order {structure.order} ({orders}), so they take {structure.order} conditions{free};"
        f" there are {len(system.conditions)} independent ones ({sides[0]} at the wall; {sides[1]} at the edge)."
    )


def _stated_count(system: System, stated: System, surplus: int) -> str:
    """The same in the terms of the problem as it was stated."""
    given = [condition.source for condition in system.conditions if not condition.implied]
    free = ", with those for the free constants" if stated.free else ""
    parts = " A complex condition counts as two." if stated.complex else ""
    spanning = len(stated.domain) > 2 and any("continuous" in c.source for c in system.conditions if c.implied)
    smooth = (
        " An unknown that lives on both sides of a boundary is smooth there, with no condition." if spanning else ""
    )
    return (
        f"The equations take {len(given) - surplus} conditions in all{free}; there are {len(given)} independent ones"
        f" ({', '.join(given) or 'none'}).{parts}{smooth}"
    )


def _follows(condition: Condition, others: list[Condition], system: System, is_highest: Callable[[Jet], bool]) -> bool:
    position = system.domain[condition.side]
    known = known_values(others, system)
    if is_zero(with_known(condition.residual, known, system, position.is_infinite), system.abbreviations):
        return True
    more = known_values([*others, condition], system)
    for residual in system.residuals.values():
        residual = residual if position.is_infinite else residual.xreplace({system.eta: position})
        before, after = (with_known(residual, values, system, settled=False) for values in (known, more))
        # The equation must come down to one in this condition's jet alone: f*theta' = 0 does not give f = 0.
        # If it has lost its highest derivative here, it implies the condition only of a solution that is regular.
        regular = position.is_infinite or not system.stated or any(map(is_highest, jets_in(before)))
        if regular and jets_in(before) and jets_in(before) <= more.keys() and is_zero(after, system.abbreviations):
            return True
    return False


def known_values(conditions: list[Condition], system: System) -> dict[Jet, Expr]:
    """The jets that these conditions fix one after another."""
    known: dict[Jet, Expr] = {}
    for condition in conditions * 2:
        terms = collect(condition.residual.xreplace(known))
        constant = terms.pop(S.One, S.Zero)
        for jet, slope in terms.items():
            if len(terms) == 1 and isinstance(jet, Jet) and system.eta not in symbols_in(constant / slope):
                known[jet] = -constant / slope
    return known


def with_known(expression: Expr, known: dict[Jet, Expr], system: System, settled: bool) -> Expr:
    """Put in the known values and their derivatives along the boundary; if `settled`, their η-derivatives are zero."""
    values = dict(known)
    for jet in jets_in(expression) - known.keys():
        for source, value in known.items():
            if source.field != jet.field or source.along > jet.along or source.time:
                continue
            if source.order < jet.order and settled:
                values[jet] = S.Zero
            elif source.order == jet.order and (source.along == jet.along or system.level == "full"):
                value = along(system.xi).up_to(jet.along - source.along, value)[-1]
                values[jet] = partial(system.time).up_to(jet.time, value)[-1]
    return expression.xreplace(values)


def far_field_residuals(system: System) -> dict[str, Expr]:
    """What is left of each equation at infinity, where the conditions there decide it. Each must be zero."""
    if not system.domain[1].is_infinite:
        return {}
    known = known_values([c for c in (*system.conditions, *system.dropped) if c.side == 1], system)
    far = {name: with_known(residual, known, system, settled=True) for name, residual in system.residuals.items()}
    return {
        name: rest
        for name, rest in far.items()
        if not jets_in(rest) and not rest.has(system.eta, S.NaN, S.ComplexInfinity) and not is_zero(rest)
    }
