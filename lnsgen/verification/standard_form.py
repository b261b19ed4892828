"""The standard form against the problem as it is stated, on test functions.

Each unknown is a sum of exponentials, complex if the unknown is. The standard form's own unknowns follow from their
names. Each of its residuals must then be a multiple of a stated one, or zero, and no stated one may be left out.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from random import Random
from typing import Any

import sympy
from sympy import Add, Expr, Float, I, Max, S, Symbol, exp

from lnsgen.derivation.algebra import operators
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.standard_form.driver import to_standard_form
from lnsgen.derivation.standard_form.nonlocal_conditions import clear_denominators
from lnsgen.derivation.system import REGULARITY, Probe, System
from lnsgen.verification.multiples import TRIALS
from lnsgen.verification.report import Check

DIGITS = 40
AGREEMENT = 1e-20  # half the digits
CUT = 12  # stands for an infinite length; a squeezed region has reached its end to 67 digits there
NODES = (Float("0.31", DIGITS), Float("0.72", DIGITS))  # of the folded interval; a sum over them stands for an integral
_COMPLEX: dict[type, Callable[[Expr], Expr]] = {
    operators.RealPart: sympy.re,
    operators.ImaginaryPart: sympy.im,
    operators.Conjugate: sympy.conjugate,
    operators.Modulus: sympy.Abs,
    operators.Argument: sympy.arg,
    operators.ImaginaryUnit: lambda _: I,
}


def check_standard_form(pde: System, values: Mapping[str, float]) -> Iterator[Check]:
    if (stated := pde.stated) is None:
        return
    given = tuple(condition for condition in stated.conditions if not condition.source.startswith(REGULARITY))
    stated = replace(stated, conditions=given, as_stated=False)
    standard, stated = to_standard_form(stated), clear_denominators(stated)
    numbers = {symbol: _beside(values.get(symbol.name, math.inf)) for symbol in (*pde.parameters, pde.time) if symbol}
    trials = [_Trial(stated, standard, numbers, seed) for seed in range(TRIALS)]
    yield _matched("equations", [t.stated_equations() for t in trials], [t.standard_equations() for t in trials])
    yield _matched("conditions", [t.conditions(stated) for t in trials], [t.conditions(standard) for t in trials])
    wrong = trials[0].differing_outputs()
    yield Check("standard form, outputs", not wrong, f"{wrong[0]} differs" if wrong else "equal to the stated ones")


def _matched(kind: str, stated: list[dict[str, Expr]], standard: list[dict[str, Expr]]) -> Check:
    """That each residual of either form is a multiple of one of the other's, in all trials."""
    theirs, ours = _vectors(stated), _vectors(standard)
    unmatched = [name for name, vector in theirs.items() if not any(_parallel(vector, v) for v in ours.values())]
    unmatched += [name for name, vector in ours.items() if not any(_parallel(vector, v) for v in theirs.values())]
    detail = f"{unmatched[0]} has no counterpart" if unmatched else "the stated ones, on one interval and real"
    return Check(f"standard form, {kind}", not unmatched, detail)


def _beside(value: float) -> Expr:
    """A number near the parameter's, which keeps the boundaries in order and avoids 0 and infinity."""
    return Float(repr(value * 1.001 + 1e-7 if math.isfinite(value) else 0.6), DIGITS)


def _vectors(trials: list[dict[str, Expr]]) -> dict[str, list[Expr]]:
    """The real and the imaginary part of each residual in all trials, unless it is zero."""
    parts = {(name, k): [trial[name].as_real_imag()[k] for trial in trials] for name in trials[0] for k in (0, 1)}
    return {name + " (imaginary part)" * k: vector for (name, k), vector in parts.items() if any(map(bool, vector))}


def _parallel(first: list[Expr], second: list[Expr]) -> bool:
    return all(_agree(a * second[0], b * first[0]) for a, b in zip(first, second, strict=True))


def _agree(first: Expr, second: Expr) -> bool:
    return bool(first.is_finite and second.is_finite and abs(first - second) <= AGREEMENT * abs(first))


class _Trial:
    """One set of test functions, in both forms."""

    def __init__(self, stated: System, standard: System, numbers: dict[Symbol, Expr], seed: int) -> None:
        self.stated, self.standard, self.numbers, self.eta = stated, standard, numbers, stated.eta
        self.axes = stated.eta, stated.xi or Symbol("no xi"), stated.time or Symbol("no time")
        self._random, self._jets = Random(seed), dict[tuple[Jet, Expr], Expr]()
        self.fields = {jet.field: self._draw(jet) for jet in (*stated.unknowns, *stated.free)}
        wall, edge = (self.value(end, S.Zero, standard) for end in standard.domain)
        self.ends = wall, wall + CUT if edge.is_infinite else edge
        self.nodes = [wall + node * (1 if edge.is_infinite else edge - wall) for node in NODES]
        folds = ([self.value(end, S.Zero, standard) for end in fold] for fold in standard.folds)
        self.maps = [self._map(near, far, edge) for near, far in folds] or [self.eta]

    def stated_equations(self) -> dict[str, Expr]:
        return {
            f"{name} in region {k + 1}": self._residual(residual, eta.subs(self.eta, self.nodes[0]), self.stated)
            for name, residual in self.stated.residuals.items()
            for k, eta in enumerate(self.maps)
            if k in range(*self.stated.regions.get(name, (0, len(self.maps))))
        }

    def standard_equations(self) -> dict[str, Expr]:
        """But for those of running integrals, which define them here, and so are checked with the conditions."""
        residuals = {name: each for name, each in self.standard.residuals.items() if not name.startswith("_integral")}
        return {name: self._residual(residual, self.nodes[0], self.standard) for name, residual in residuals.items()}

    def differing_outputs(self) -> list[str]:
        """One that divides by an unknown or by η is left out: its limit may stand for it, which needs a solution."""
        wrong = []
        for name, output in self.stated.outputs.items():
            parts = [output, *(probe.profile for symbol, probe in self.stated.probes.items() if output.has(symbol))]
            divisors = [power.base for part in parts for power in part.atoms(sympy.Pow) if power.exp.is_negative]
            if output.has(*self.stated.along) or any(jets_in(base) or base.has(self.eta) for base in divisors):
                continue
            theirs = self.value(output, self._place(self.stated.wall, self.stated), self.stated)
            wrong += (
                [] if _agree(theirs, self.value(self.standard.outputs[name], self.ends[0], self.standard)) else [name]
            )
        return wrong

    def value(self, expression: Expr, eta: Expr, system: System) -> Expr:
        def of(part: Any) -> Expr:
            if isinstance(part, Jet):
                return self._jet(part, eta)
            if part in system.probes or isinstance(part, operators.At | operators.LayerIntegral):
                return self._probe(system.probes.get(part) or Probe(part.notation, *part.args), system)
            if part in system.abbreviations:
                return of(system.abbreviations[part])
            if part.is_Symbol:
                return eta if part == self.eta else self.numbers.get(part, NODES[0])
            result = _COMPLEX.get(part.func, part.func)(*map(of, part.args)) if part.args else part
            return result if result.is_Rational else result.evalf(DIGITS)  # the conditions of piecewise stay 1 or 0

        return of(expression).evalf(DIGITS)

    def _residual(self, residual: Expr, eta: Expr, system: System) -> Expr:
        """With a real or imaginary part of exactly 0 if only rounding is left of it."""
        terms = [self.value(term, eta, system) for term in Add.make_args(residual)]
        size, parts = max(map(abs, terms)), Add(*terms).as_real_imag()
        real, imaginary = (part if not part.is_finite or abs(part) > AGREEMENT * size else S.Zero for part in parts)
        return real + I * imaginary

    def conditions(self, system: System) -> dict[str, Expr]:
        conditions = (c for c in (*system.conditions, *system.dropped) if not c.source.startswith(REGULARITY))
        return {
            f"{c.source} ({k + 1})": self._residual(c.residual, self._place(system.domain[c.side], system), system)
            for k, c in enumerate(conditions)
            if c not in self.stated.dropped
        }

    def _place(self, position: Expr, system: System) -> Expr:
        """A position, with the cut in place of infinity."""
        if not position.is_infinite:
            return self.value(position, S.Zero, system)
        if system is self.standard:
            return self.ends[1]
        return self.maps[0 if position == system.domain[0] else -1].subs(self.eta, self.ends[1])

    def _probe(self, probe: Probe, system: System) -> Expr:
        if probe.position is not None:
            return self.value(probe.profile, self._place(probe.position, system), system)
        maps, held = [self.eta], {jet.field for jet in jets_in(probe.profile)} - {jet.field for jet in system.free}
        if system is self.stated:
            maps = [eta for k, eta in enumerate(self.maps) if held <= self._living(k)]
        points = [(eta.subs(self.eta, s), eta.diff(self.eta).subs(self.eta, s)) for eta in maps for s in self.nodes]
        if probe.kind == "peak":
            return Max(*(self.value(probe.profile, eta, system) for eta, _ in points))
        return Add(*(self.value(probe.profile, eta, system) * abs(slope) for eta, slope in points))

    def _living(self, region: int) -> set[str]:
        spans, everywhere = self.stated.regions, (0, len(self.maps))
        residuals = (
            each for name, each in self.stated.residuals.items() if region in range(*spans.get(name, everywhere))
        )
        return {jet.field for residual in residuals for jet in jets_in(residual)}

    def _jet(self, jet: Jet, eta: Expr) -> Expr:
        if (jet, eta) not in self._jets:
            function = self._function(jet.field, eta)
            function = function.diff(*zip(self.axes, (jet.order, jet.along, jet.time), strict=True), simplify=False)
            point = {axis: self.numbers.get(axis, NODES[0]) for axis in self.axes} | {self.eta: eta}
            self._jets[jet, eta] = function.xreplace(point).evalf(DIGITS)
        return self._jets[jet, eta]

    def _function(self, name: str, eta: Expr) -> Expr:
        """The test function of an unknown of either form. That of a running integral is only its value at an end."""
        if name in self.fields:
            return Add(*(part * unit for part, unit in zip(self.fields[name], (1, I), strict=False)))
        if copy := re.fullmatch(r"_r(\d+)(?:d(\d+))?_(.*)", name):
            derivative = self._function(copy[3], eta).diff((self.eta, int(copy[2] or 0)), simplify=False)
            return derivative.xreplace({self.eta: self.maps[int(copy[1]) - 1]})
        if name[:-3] in self.stated.complex:
            return self.fields[name[:-3]][name.endswith("_im")]
        helper = self.stated.jet(name)
        if name.startswith("_link"):
            carried = next(helper - c.residual for c in self.standard.conditions if c.source == name)
            return self.value(carried, self.ends[0], self.standard)
        if name.startswith("_integral") and eta != self.ends[0]:
            (integrand,) = sympy.solve(self.standard.residuals[name], helper.shifted(1), simplify=False, check=False)
            return self._probe(Probe("integral", integrand), self.standard) * sympy.sign(self.ends[1] - self.ends[0])
        return S.Zero

    def _draw(self, jet: Jet) -> list[Expr]:
        """A test function's real part and, if it is complex, its imaginary part."""
        axes = self.axes[jet in self.stated.free :]

        def number() -> Expr:
            return Float(f"{self._random.uniform(0.2, 0.9):.6f}", DIGITS)

        def part() -> Expr:
            return Add(*(number() * exp(Add(*(sign * number() * axis / 2 for axis in axes))) for sign in (1, -1)))

        return [part() for _ in range(1 + (jet.field in self.stated.complex))]

    def _map(self, near: Expr, far: Expr, edge: Expr) -> Expr:
        """A region's η, as a function of the folded one."""
        distance = self.eta - self.ends[0]
        if not edge.is_infinite:
            return near + (far - near) * distance / (edge - self.ends[0])
        return (
            near + sympy.sign(far) * distance if far.is_infinite else far + (near - far) * exp(-distance - distance**2)
        )
