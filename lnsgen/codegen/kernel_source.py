"""The internal target: the module of tables that `numerics.kernel.Kernel` evaluates."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, Limit, S, Symbol

from lnsgen.codegen.arguments import arguments_source, may_cancel
from lnsgen.codegen.isolation import isolate_powers
from lnsgen.codegen.lowering import Lowered, lower, partials, steady
from lnsgen.codegen.overflow import without_overflow
from lnsgen.codegen.printing.printer import PythonPrinter, positive_bases
from lnsgen.codegen.printing.rendering import render
from lnsgen.derivation.algebra.chain_rule import across
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.algebra.primitives import is_running
from lnsgen.derivation.driver import transform
from lnsgen.derivation.passes.guards import constants_in, parameters_in
from lnsgen.derivation.passes.outputs import with_outputs
from lnsgen.derivation.passes.time import at_time_zero
from lnsgen.derivation.passes.truncation import truncate
from lnsgen.derivation.passes.walls import as_marched
from lnsgen.derivation.printing.layout import condition_text
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import Level, Start, System
from lnsgen.derivation.variants import Variant
from lnsgen.spec.problem import Problem


class _Table(dict[Any, int]):
    """Numbers its entries in the order in which they are first asked for."""

    def __missing__(self, entry: Hashable) -> int:
        return self.setdefault(entry, len(self))


class _Printer(PythonPrinter):
    abs_power = "m.abs_power"

    def call(self, function: str, *arguments: Expr) -> str:
        if function == self.real_power:  # the module's own, which is passed the library
            return f"{function}({self.library}, {', '.join(map(self, arguments))})"
        return super().call(function, *arguments)

    def _print_Signum(self, call: Expr) -> str:
        return self.call("m.signum", *call.args)


class _Tables:
    """The residuals and their partial derivatives as sums of terms: a weight, a coefficient and some factors each."""

    def __init__(self, lowered: Lowered, jets: list[Jet]) -> None:
        eta, guards = lowered.system.eta, lowered.guards
        residuals = [*lowered.equations, *lowered.conditions]
        slopes = {
            (row, jet): slope for row, terms in enumerate(residuals) for jet, slope in partials(terms, eta).items()
        }
        stack = _Table((factor, row) for row, factor in enumerate([S.One, *jets]))
        monomials, self.coefficients = _Table(), _Table()
        terms = []
        for row, sum_of_terms in enumerate([*residuals, *slopes.values()]):
            for monomial, coefficient in sum_of_terms.items():
                weight, constant = coefficient.as_coeff_Mul()
                terms.append((row, float(weight), self.coefficients[constant], monomials[_rows(monomial, stack)]))
        self.factors = list(stack)[1 + len(jets) :]  # those that are more than a jet
        self.roots = positive_bases(self.factors, lowered.system.all_profiles)
        # A factor takes the constants inside it from the coefficients, so that it needs no parameters.
        self.inner = {
            constant: Symbol(f"c[{self.coefficients[constant]}]")
            for factor in (*self.factors, *(base for _, base, _ in self.roots))
            for constant in constants_in(factor, eta)
        }
        for constant in guards.finite:  # entered only for `bind` to see that they are finite
            self.coefficients.setdefault(constant.as_coeff_Mul()[1], len(self.coefficients))
        nonzero = tuple(self.coefficients[size] for size in guards.nonzero)
        zero = tuple(
            (name, self.coefficients[rest], written(_without_series(rest))) for name, rest in guards.zero.items()
        )
        unmet = tuple((name, self.coefficients[rest]) for name, rest in guards.zero_if_infinite.items())
        self.constants = {
            "PARTIALS": tuple((row, jets.index(jet)) for row, jet in slopes),
            "TERMS": tuple(terms),
            "MONOMIALS": tuple(monomials),
            "COEFFICIENTS_CANCEL": may_cancel(map(_apart_from_series, self.coefficients), lowered.system),
            "POLYNOMIAL": all(factor.is_polynomial() for factor in self.factors),
            "DEPENDENCIES": tuple(parameters_in(coefficient, lowered.system) for coefficient in self.coefficients),
            "NONZERO": nonzero,
            "FAR_FIELD": zero,
            "TRUNCATED_FAR_FIELD": unmet,
        }


def kernel_system(problem: Problem, level: Level, closure: str, variant: Variant) -> System:
    pde = transform(problem, variant.time)
    if variant.time == "initial":  # it takes the same values as the unsteady one
        pde = replace(pde, parameters=tuple(p for p in transform(problem, "unsteady").parameters if p != pde.time))
    if variant.for_start:
        pde = replace(with_outputs(pde, []), profiles={}, start=None)
    return truncate(as_marched(pde) if variant.for_start or level == "full" else pde, level, closure)


def kernel_source(system: System) -> str:
    lowered = lower(isolate_powers(_with_usable_rates(system)))
    system, state = lowered.system, [*lowered.jets, *lowered.system.free]
    rates = _rates(system, state)
    tables = _Tables(lowered, [*state, *rates])

    names = {symbol: f"p_{symbol}" for symbol in (*system.parameters, *system.abbreviations)}
    names |= {jet: f"z[{row}]" for row, jet in enumerate([*state, *rates])}
    names |= {symbol: f"probes[{k}]" for k, symbol in enumerate([*system.probes, *system.along])}
    names |= {symbol: symbol.name for symbol in tables.inner.values()} | {system.eta: "eta"}
    edge = system.leading_edge or S.Zero
    if isinstance(edge, Limit):
        names[edge.args[1]] = "m.sqrt(0.0)"  # NumPy's zero, which may be divided by
        edge = edge.args[0]
    module = render(
        "kernel/module.py.jinja",
        system=system,
        constants=_description(lowered, state, rates) | tables.constants,
        code=_Printer("m", names),
        names=names,
        coefficients=_with_common_parts(list(tables.coefficients), names),
        factors=_with_common_parts([factor.xreplace(tables.inner) for factor in tables.factors], names),
        roots=[(name, *(part.xreplace(tables.inner) for part in parts)) for name, *parts in tables.roots],
        data=system.tables,
        leading_edge=edge,
        guess=_guesses(lowered),
        starts={"start": _profiles(system.start, lowered), "initial": _profiles(system.initial, lowered)},
        start_time=system.initial.position if system.initial else S.Zero,
    )
    return module + arguments_source(system, _Printer("m", names))


def _description(lowered: Lowered, state: list[Jet], rates: list[Jet]) -> dict[str, Any]:
    """The module's constants that name and count the parts of the system."""
    system, unknowns = lowered.system, list(lowered.orders)
    return {
        "LEVEL": system.level,
        "CLOSURE": system.closure,
        "ETA": system.eta.name,
        "XI": system.xi and system.xi.name,
        "TIME": system.time and system.time.name,
        "UNKNOWNS": _names(unknowns),
        "ORDERS": tuple(lowered.orders.values()),
        "PARENTS": tuple(unknowns.index(unknown.parent) for unknown in unknowns),
        "FREE": _names(system.free),
        "JETS": _names([*state, *rates]),
        "RATES": tuple(state.index(_steady_jet(rate, system)) for rate in rates),
        "RATE_ORDERS": tuple((rate.along - _steady_jet(rate, system).along, rate.time) for rate in rates),
        "START": "edge" if system.start is None else "similar" if system.start.similar else "profiles",
        "START_HINT": system.start_hint,
        "ALONG": len(system.along),
        "REQUIREMENTS": tuple((r.kind, r.reason, parameters_in(r.expression, system)) for r in system.requirements),
        "EQUATIONS": tuple(system.residuals),
        "CONDITIONS": tuple(c.source if system.stated else condition_text(c, system) for c in system.conditions),
        "SIDES": tuple(condition.side for condition in system.conditions),
        "PARAMETERS": _names(system.parameters),
        "OUTPUTS": tuple(system.outputs),
        "PROBES": tuple(probe.kind for probe in system.probes.values()),
        "PROBED_JETS": tuple(
            tuple(row for row, jet in enumerate([*state, *rates]) if jet in jets_in(probe.profile))
            for probe in system.probes.values()
        ),
        "PROFILES": tuple(system.profiles),
        "NOTES": system.notes,
    }


def _with_usable_rates(system: System) -> System:
    """While the time has no value, its derivatives serve only to judge a truncation's stability, at time 0."""
    if system.time is None or system.unsteady:
        return system
    if system.level == "full" or any(jet.time > 1 for part in system.expressions() for jet in jets_in(part)):
        return steady(system)
    return at_time_zero(system)


def _steady_jet(rate: Jet, system: System) -> Jet:
    return rate.shifted(along=-rate.along * (system.level == "full"), time=-rate.time)


def _rates(system: System, state: list[Jet]) -> list[Jet]:
    """The derivatives by ξ and by time that the system holds, and those of lower order than these."""
    held = {jet for part in system.expressions() for jet in jets_in(part)} - set(state)
    lower_ones = {
        base.shifted(along=along, time=time)
        for rate in held
        for base in [_steady_jet(rate, system)]
        for along in range(rate.along - base.along + 1)
        for time in range(rate.time + 1)
    }
    return sorted(lower_ones - set(state), key=str)


def _profiles(start: Start | None, lowered: Lowered) -> dict[str, Expr]:
    """Each given profile, and its η-derivatives up to the order of its unknown."""
    system, found = lowered.system, {}
    derivative = across(system.eta)
    for jet, profile in sorted(start.profiles.items(), key=lambda item: item[0].order) if start else ():
        highest = lowered.orders.get(_steady_jet(jet, system).unknown, 0)
        for extra, slope in enumerate(derivative.up_to(highest - jet.order, profile)):
            found[jet.shifted(order=extra).name] = slope
    return found


def _rows(monomial: Expr, stack: _Table) -> tuple[int, ...]:
    """The rows of the stack whose product it is. A square or a cube repeats its row."""
    rows = []
    for factor in without_overflow(monomial):
        base, power = factor.as_base_exp()
        rows += [stack[base]] * int(power) if power in (1, 2, 3) and not base.is_number else [stack[factor]]
    return tuple(sorted(rows))


def _with_common_parts(expressions: list[Expr], names: dict[Symbol, str]) -> tuple[list[Any], list[Expr]]:
    """Name each function call that occurs in the expressions, so that it is made once. `names` gains the names."""
    calls = sorted({call for e in expressions for call in e.atoms(sympy.Function)}, key=sympy.default_sort_key)
    shared = {call: sympy.Dummy() for call in calls if not isinstance(call, sympy.Abs) and not is_running(call)}
    names |= {symbol: f"t{k}" for k, symbol in enumerate(shared.values())}
    ordered = sorted(shared, key=lambda call: len(call.atoms(sympy.Function)))
    steps = [(shared[call], call.xreplace({c: s for c, s in shared.items() if c != call})) for call in ordered]
    return steps, [expression.xreplace(shared) for expression in expressions]


def _guesses(lowered: Lowered) -> dict[str, list[Expr]]:
    derivative, guess = across(lowered.system.eta), lowered.system.guess
    return {u.name: derivative.up_to(order, guess[u.name]) for u, order in lowered.orders.items() if u.name in guess}


def _apart_from_series(expression: Expr) -> Expr:
    """With a symbol for each part that has a series near ξ = 0, and so keeps its digits."""
    return expression.xreplace({part: sympy.Dummy() for part in expression.atoms(sympy.Piecewise)})


def _without_series(expression: Expr) -> Expr:
    return expression.replace(sympy.Piecewise, lambda near, far: far[0])


def _names(symbols: Iterable[Symbol]) -> tuple[str, ...]:
    return tuple(symbol.name for symbol in symbols)
