"""The true limit of a system at values where its general form is singular."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import sympy
from sympy import Expr, Mul, S, Symbol

from lnsgen.derivation.algebra.approach import approach, is_real
from lnsgen.derivation.algebra.coefficients import powers
from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.derivation.algebra.sampling import is_zero
from lnsgen.derivation.passes.conditions import drop_redundant_conditions
from lnsgen.derivation.passes.guards import guards, parameters_in
from lnsgen.derivation.passes.structure import analyse, orders_in
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import System
from lnsgen.derivation.values import at_ordinary_station, check_far_field, pins_for
from lnsgen.errors import SpecError
from lnsgen.spec.requirements import check_requirement
from lnsgen.spec.wording import listed


def at_values(general: System, values: Mapping[str, float]) -> System:
    """The system that serves these values: itself, or a limit of it. Parameters without a value count as ordinary."""
    given, exact = values, {Symbol(name): _exact(value) for name, value in values.items()}
    if general.level == "full":
        values = at_ordinary_station(values, str(general.xi))
    if general.unsteady:
        values = at_ordinary_station(values, str(general.time))
    numbers = {Symbol(name): _exact(value) for name, value in values.items()}
    system = general

    def at(expression: Expr) -> Expr:
        return system.spelt_out(expression).xreplace(numbers)

    while True:
        for needed in system.requirements:
            names = parameters_in(needed.expression, system)
            if (
                given.keys() >= set(names)
                and (value := system.spelt_out(needed.expression).xreplace(exact)).is_extended_real
            ):
                check_requirement(needed.kind, float(value), needed.reason, {name: given[name] for name in names})
        must = guards(system)
        singular = [c for c in must.finite if not is_real(at(c))] + [size for size in must.nonzero if at(size) == 0]
        pins = pins_for([[name for name in parameters_in(c, system) if name in values] for c in singular], values)
        if not pins:
            break
        system = limit(general, dict(sorted([*system.pinned, *pins.items()])))
    for name, remainder in must.zero.items():
        if at(remainder).is_number:
            check_far_field(name, float(at(remainder)), written(remainder))
    unmet = [name for name, remainder in must.zero_if_infinite.items() if not is_zero(at(remainder))]
    if unmet and not must.zero:
        note = f"This level drops terms that stay at infinity, so {', '.join(unmet)} can hold on a cut domain only."
        return replace(system, notes=(*system.notes, note))
    return system


def limit(system: System, pins: Mapping[str, float]) -> System:
    """The system that this one tends to as these parameters reach these values."""
    try:
        return _limit(system, pins)
    except SpecError:
        if system.level in (1, "full") or str(system.xi) not in pins:
            raise
        # Where a ξ-derivative is infinite, as that of sqrt(ξ) is at 0, the first level may stand alone and be exact.
        first = _limit(_first_level(system), pins)
        if any(jet.along for expression in first.expressions() for jet in jets_in(expression)):
            raise
        note = "The higher levels are singular at this station. Level 1, which is exact there, stands for them."
        return replace(first, notes=(*first.notes, note))


def _first_level(system: System) -> System:
    unknowns = tuple(unknown for unknown in system.unknowns if not unknown.along)
    return replace(
        system,
        unknowns=unknowns,
        free=tuple(constant for constant in system.free if not constant.along),
        residuals=dict(list(system.residuals.items())[: len(unknowns)]),
        conditions=tuple(condition for condition in system.conditions if not condition.along),
    )


def _limit(system: System, pins: Mapping[str, float]) -> System:
    pinning = _Pinning(system, pins)
    residuals = {name: pinning.of_residual(residual, f"equation {name}") for name, residual in system.residuals.items()}
    lowered = _lowered_equations(system, residuals, pinning)
    conditions = [c.mapped(partial(pinning.of_residual, label=f"condition {c.source}")) for c in system.conditions]
    for condition in conditions:
        if not jets_in(condition.residual):
            raise SpecError(f"{pinning.where} the condition {condition.source} vanishes. Use another value.")
    result = replace(
        system.mapped(lambda part: part if part.is_infinite else pinning.of(part, _naming(part, system))),
        parameters=tuple(symbol for symbol in system.parameters if symbol not in pinning.point),
        residuals=residuals,
        conditions=tuple(conditions),
        abbreviations=pinning.untouched,
        leading_edge=system.leading_edge and pinning.spelt_out(system.leading_edge).xreplace(pinning.point),
        pinned=tuple(pins.items()),
        requirements=tuple(
            replace(needed, expression=rest)
            for needed in system.requirements
            if symbols_in(rest := pinning.spelt_out(needed.expression).xreplace(pinning.point)) and is_real(rest)
        ),
        notes=(
            *system.notes,
            *(f"{each} is a ratio of two zeros, and is taken as 0." for each in sorted(pinning.ratios)),
        ),
    )
    try:
        return drop_redundant_conditions(result)
    except SpecError as error:
        raise SpecError(
            f"{pinning.where} the equation {', '.join(lowered)} loses its highest derivative."
            f" Use another value, or a spec without that term. {error}"
        ) from None


class _Pinning:
    """Takes the expressions of one system to their limits at the pinned values."""

    def __init__(self, system: System, pins: Mapping[str, float]) -> None:
        self.point = {Symbol(name): _exact(value) for name, value in pins.items()}
        self.where = f"With {listed(pins)},"
        self.zeros = {symbol for symbol, value in self.point.items() if value == 0 and symbol != system.xi}
        self.ratios: set[str] = set()  # of two zeros, among the expressions so far
        # Abbreviations that hold a pinned parameter are spelt out; the others keep their names.
        touched = {
            s: meaning for s, meaning in system.abbreviations.items() if system.spelt_out(meaning).has(*self.point)
        }
        self.untouched = {s: meaning for s, meaning in system.abbreviations.items() if s not in touched}
        self.spelt_out = replace(system, abbreviations=touched).spelt_out

    def of(self, expression: Expr, label: str, may_scale: bool = False) -> Expr:
        expression = self.spelt_out(expression).replace(lambda part: part.is_Mul, self._without_ratios)
        extreme = [(symbol, value) for symbol, value in self.point.items() if value == 0 or value.is_infinite]
        ordinary = [pin for pin in self.point.items() if pin not in extreme]  # these may be exponents, so they go first
        # Parameters reach their limits one after another, and the order must not matter.
        forward, backward = (approach(expression, [*ordinary, *way], may_scale) for way in (extreme, extreme[::-1]))
        if not (is_real(forward) and is_real(backward)):
            raise SpecError(f"{self.where} the {label} has no real, finite value: it divides by zero, or the like.")
        if not is_zero(forward - backward) and not (may_scale and not jets_in(sympy.cancel(forward / backward))):
            raise SpecError(f"{self.where} the {label} is indeterminate. Give one of them an ordinary value.")
        return forward

    def of_residual(self, residual: Expr, label: str) -> Expr:
        return self.of(residual, label, may_scale=True)

    def stays_finite(self, expression: Expr) -> bool:
        return is_real(approach(self.spelt_out(expression), self.point.items(), may_scale=False))

    def _without_ratios(self, product: Expr) -> Expr:
        is_above = {base: power.is_positive for base, power in powers(product).items() if base in self.zeros}
        if {True, False} <= set(is_above.values()):
            self.ratios.add(written(Mul(*(base if above else 1 / base for base, above in is_above.items()))))
            return S.Zero
        return product


def _lowered_equations(system: System, limits: dict[str, Expr], pinning: _Pinning) -> list[str]:
    """Those whose order falls. It may fall because a coefficient is zero, but not because another is infinite."""
    lowered = []
    for name, unknown in analyse(system.residuals, system.unknowns).unknown_of.items():
        before, after = (orders_in(each[name], system.unknowns).get(unknown, -1) for each in (system.residuals, limits))
        if after >= before:
            continue
        if after < 0 or not pinning.stays_finite(system.residuals[name]):
            convention = " (A ratio of two parameters that are both zero counts as 0.)" if pinning.zeros else ""
            raise SpecError(
                f"{pinning.where} the equation {name} loses {unknown.shifted(order=before)}: it divides by zero, or"
                f" that term is nothing beside the others. Use another value.{convention}"
            )
        lowered.append(name)
    return lowered


def _naming(part: Expr, system: System) -> str:
    """What the user calls an expression that is read off a solution."""
    for name, output in system.outputs.items():
        if part in (output, *(probe.profile for symbol, probe in system.probes.items() if output.has(symbol))):
            return f"output {name}"
    return next((f"profile {name}" for name, profile in system.profiles.items() if profile == part), written(part))


def _exact(value: float) -> Expr:
    return sympy.sympify(value) if math.isinf(value) else sympy.Rational(repr(float(value)))
