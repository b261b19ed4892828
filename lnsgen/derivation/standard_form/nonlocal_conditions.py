"""Conditions that hold an integral, or values at both ends, turned into conditions at one end each."""

from dataclasses import replace
from itertools import count

from sympy import Add, Expr, Mul, Rational, S, Symbol, default_sort_key, factor_terms

from lnsgen.derivation.algebra.functions import Signum
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.operators import At, LayerIntegral
from lnsgen.derivation.algebra.sampling import is_zero
from lnsgen.derivation.algebra.terms import canonical, collect, divided, total, varies
from lnsgen.derivation.passes.conditions import conditions_needed, without_redundant
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import Condition, System
from lnsgen.errors import SpecError


def mark_functionals(system: System) -> System:
    """Make a jet of each probe in a condition, so that the condition is divided through like any other."""
    marks = {}
    probes = dict(system.probes)
    for symbol in {symbol for c in system.conditions for symbol in symbols_in(c.residual)} & probes.keys():
        terms = collect(probes[symbol].profile)
        factor = Mul(*(part for part in Mul.make_args(factor_terms(total(terms))) if not varies(part, system.eta)))
        probes[symbol] = (
            replace(probes[symbol], profile=canonical(total(divided(terms, factor)))) if factor else probes[symbol]
        )
        marks[symbol] = factor * system.jet(symbol.name)
    if not marks:
        return system
    conditions = tuple(replace(c, residual=canonical(c.residual.xreplace(marks))) for c in system.conditions)
    return replace(system, conditions=conditions, probes=probes)


def spell_functionals(system: System) -> System:
    """Write those jets out, as `At` and `LayerIntegral`."""
    held = {jet for condition in system.conditions for jet in jets_in(condition.residual)}
    probes, calls = dict(system.probes), {}
    for jet in held:
        if probe := probes.pop(Symbol(jet.name), None):
            calls[jet] = At(probe.profile, probe.position) if probe.kind == "at" else LayerIntegral(probe.profile)
    if not calls:
        return system
    conditions = tuple(replace(c, residual=c.residual.xreplace(calls)) for c in system.conditions)
    return replace(system, conditions=conditions, probes=probes)


def is_nonlocal(condition: Condition) -> bool:
    return condition.residual.has(At, LayerIntegral)


def clear_denominators(system: System) -> System:
    """A mean is a ratio of integrals, and would be 0/0 in a solver's starting profiles."""

    def cleared(condition: Condition) -> Condition:
        above, below = condition.residual.as_numer_denom()
        return replace(condition, residual=above) if below.has(LayerIntegral) else condition

    return replace(system, conditions=tuple(cleared(c) if is_nonlocal(c) else c for c in system.conditions))


def boundary_at(call: At, condition: Condition, system: System) -> int:
    """The boundary at which a condition takes a value."""
    position = call.args[1]
    for side, end in enumerate(system.domain):
        if position == end or (not end.is_infinite and is_zero(position - end, system.abbreviations)):
            return side
    raise SpecError(
        f"The condition {condition.source} takes a value at {system.eta} = {written(position)}, which is no boundary."
        f' Make it one, by adding "{system.eta} = {written(position)}" = [] in its place among the others.'
    )


def add_running_integrals(system: System) -> System:
    """Each integral in a condition becomes the value at the edge of an unknown that gathers it from the wall."""
    calls = sorted(set().union(*(c.residual.atoms(LayerIntegral) for c in system.conditions)), key=default_sort_key)
    wall, edge = system.domain
    for number, call in enumerate(calls, 1):
        running = system.jet(f"_integral{number}")
        equation = running.shifted(1) - Signum(edge - wall) * call.args[0]
        # An integrand that is 0/0 on an axis makes this an equation that is singular there, which solvers know.
        if equation.xreplace({system.eta: wall}).has(S.NaN, S.ComplexInfinity):
            equation = equation.as_numer_denom()[0]
        conditions = tuple(
            replace(c, residual=c.residual.xreplace({call: At(running, edge)})) for c in system.conditions
        )
        system = _with_unknown(replace(system, conditions=conditions), running, equation, running)
    return system


def separate_conditions(system: System) -> System:
    """Put each condition at the end whose values it holds. A constant unknown carries a wall value to the edge."""
    if not any(map(is_nonlocal, system.conditions)):
        return system
    links: dict[Expr, Jet] = {}
    numbers, constants = count(1), {constant.field for constant in system.free}

    def separated(condition: Condition) -> Condition:
        calls = {call: Symbol(f"value {k}") for k, call in enumerate(sorted(condition.residual.atoms(At), key=str))}
        residual = condition.residual.xreplace(calls)
        values = {symbol: (call.args[0], boundary_at(call, condition, system)) for call, symbol in calls.items()}
        bare = {jet for jet in jets_in(residual) if jet.field not in constants} | symbols_in(residual) & {system.eta}
        values |= {symbol: (symbol, condition.side) for symbol in sorted(bare, key=str)}
        side = max((side for _, side in values.values()), default=condition.side)
        changes = {}
        for symbol, (profile, end) in values.items():
            value = profile if system.domain[end].is_infinite else profile.xreplace({system.eta: system.domain[end]})
            if end != side and value not in links:
                links[value] = system.jet(f"_link{next(numbers)}")
            changes[symbol] = value if end == side else links[value]
        return replace(condition, side=side, residual=canonical(residual.xreplace(changes)))

    result = replace(system, conditions=tuple(map(separated, system.conditions)))
    for value, link in links.items():
        result = _with_unknown(result, link, link.shifted(1), link - value)
    return replace(result, conditions=tuple(sorted(result.conditions, key=lambda condition: condition.side)))


def _with_unknown(system: System, unknown: Jet, equation: Expr, at_wall: Expr) -> System:
    return replace(
        system,
        unknowns=(*system.unknowns, unknown),
        residuals=system.residuals | {unknown.name: canonical(equation)},
        conditions=(*system.conditions, Condition(0, canonical(at_wall), unknown.name, implied=True)),
    )


def add_slack(system: System, stated: System) -> System:
    """Square a system whose integral conditions are more than its order takes.

    The equations of a jet conserve its momentum, so one far condition follows from the rest and leaves the strength
    open. Which one is not known, so a free constant is added to them all. It must come out zero, as the solvers check.
    """
    integrals = {c.source for c in stated.conditions if c.residual.has(LayerIntegral)}
    if not integrals:
        return system
    system = without_redundant(system)
    surplus = len(system.conditions) - conditions_needed(system)
    others = [c for c in stated.conditions if c.source not in integrals]
    sources = {c.source for c in [c for c in others if stated.domain[c.side].is_infinite] or others}
    unbounded = any(end.is_infinite for end in stated.domain)
    loose = [c for c in system.conditions if c.source in sources and (c.side or not unbounded)]
    if not 0 < surplus <= min(len(loose), sum(c.source in integrals for c in system.conditions)):
        return system
    slack = [system.jet(f"_slack{k + 1}") for k in range(surplus)]
    # The weights are Hilbert's matrix. No minor of it vanishes, so they serve whichever conditions are dependent.
    shifts = {c: Add(*(Rational(1, row + k + 1) * s for k, s in enumerate(slack))) for row, c in enumerate(loose)}
    conditions = tuple(replace(c, residual=c.residual - shifts.get(c, 0)) for c in system.conditions)
    return replace(system, free=(*system.free, *slack), conditions=conditions)
