"""Complex unknowns and equations, split into their real and imaginary parts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

from sympy import Abs, Add, Expr, S, Symbol, cos, cosh, exp, log, sin, sinh, sqrt, tan, tanh

from lnsgen.derivation.algebra.functions import Cases, apply_function, notation_name
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.algebra.operators import (
    Argument,
    At,
    Conjugate,
    ImaginaryPart,
    ImaginaryUnit,
    LayerIntegral,
    Modulus,
    RealPart,
)
from lnsgen.derivation.algebra.sampling import is_zero
from lnsgen.derivation.algebra.terms import canonical
from lnsgen.derivation.system import Condition, Probe, System
from lnsgen.errors import SpecError

Pair = tuple[Expr, Expr]  # a real and an imaginary part
SUFFIXES = ("_re", "_im")
_REMEDY = 'List the complex unknowns as in complex = ["g"].'
_COMPLEX = (Argument, Conjugate, ImaginaryPart, ImaginaryUnit, Modulus, RealPart)


def split_complex(system: System) -> System:
    """The system in real unknowns: g becomes g_re and g_im, and a complex equation or condition becomes two."""
    parts = [*system.expressions(), *system.abbreviations.values()]
    if not system.complex and not any(part.has(*_COMPLEX) for part in parts):
        return system
    split = _Splitter(system)

    def real(expression: Expr, label: str) -> Expr:
        re, im = split(expression)
        if not split.vanishes(im):
            raise SpecError(f"The {label} is complex. Take re, im, abs or arg of it.")
        return re

    def named(table: dict[str, Expr]) -> dict[str, dict[str, Expr]]:
        return {name: split.named(name, expression) for name, expression in table.items()}

    def halves(jets: Iterable[Jet]) -> tuple[Jet, ...]:
        return tuple(part for jet in jets for part in split(jet) if part is not S.Zero)

    def given(profiles: dict[Jet, Expr]) -> dict[Jet, Expr]:
        pairs = (zip(halves([jet]), split(profile), strict=False) for jet, profile in profiles.items())
        return {jet: part for pair in pairs for jet, part in pair}

    probes: dict[Symbol, Probe] = {}
    for symbol, probe in system.probes.items():
        position = probe.position and real(probe.position, "position in at()")
        if probe.kind == "peak":
            real(probe.profile, "argument of peak()")
        profiles = split.named(symbol.name, probe.profile)
        probes |= {Symbol(name): replace(probe, profile=part, position=position) for name, part in profiles.items()}
        split.declare(symbol, list(map(Symbol, profiles)))
    equations = named(system.residuals)
    residuals = {name: part for parts in equations.values() for name, part in parts.items()}
    unknowns = halves(system.unknowns)
    if not system.regions and len(residuals) != len(unknowns):
        raise SpecError(
            f"The complex equations are {_listed(name for name, parts in equations.items() if len(parts) > 1)}, and the"
            f" complex unknowns {_listed(jet.name for jet in system.unknowns if jet.field in system.complex)}."
            f" There must be as many of each. {_REMEDY}"
        )
    guess = given({system.jet(name): profile for name, profile in system.guess.items()})
    return replace(
        system,
        complex=(),
        unknowns=unknowns,
        free=halves(system.free),
        residuals=residuals,
        regions={part: span for name, span in system.regions.items() for part in equations.get(name, ())},
        conditions=tuple(part for condition in system.conditions for part in split.conditions(condition)),
        domain=tuple(real(end, "position of a boundary") for end in system.domain),
        abbreviations=split.abbreviations,
        outputs={name: real(output, f"output {name}") for name, output in system.outputs.items()},
        probes=probes,
        profiles={name: part for parts in named(system.profiles).values() for name, part in parts.items()},
        guess={jet.name: profile for jet, profile in guess.items()},
        along={symbol: real(integrand, "integrand along the wall") for symbol, integrand in system.along.items()},
        start=system.start and replace(system.start, profiles=given(system.start.profiles)),
        initial=system.initial and replace(system.initial, profiles=given(system.initial.profiles)),
    )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"


class _Splitter:
    """Takes an expression of one system to its real and imaginary parts."""

    def __init__(self, system: System) -> None:
        self._complex = system.complex
        self._known: dict[Expr, Pair] = {}
        self.abbreviations: dict[Symbol, Expr] = {}
        for symbol, meaning in system.abbreviations.items():
            parts = {Symbol(name): part for name, part in self.named(symbol.name, meaning).items()}
            self.abbreviations |= parts
            self.declare(symbol, list(parts))

    def __call__(self, expression: Expr) -> Pair:
        if expression not in self._known:
            self._known[expression] = self._split(expression)
        return self._known[expression]

    def declare(self, symbol: Symbol, parts: list[Symbol]) -> None:
        self._known[symbol] = parts[0], parts[1] if parts[1:] else S.Zero

    def vanishes(self, part: Expr) -> bool:
        return is_zero(part, self.abbreviations)

    def named(self, name: str, expression: Expr) -> dict[str, Expr]:
        """A real expression under its own name, or the two parts of a complex one."""
        re, im = self(expression)
        if self.vanishes(im):
            return {name: canonical(re)}
        return {name + suffix: canonical(part) for suffix, part in zip(SUFFIXES, (re, im), strict=True)}

    def conditions(self, condition: Condition) -> list[Condition]:
        parts = [canonical(part) for part in self(condition.residual) if not self.vanishes(part)]
        if not all(map(jets_in, parts)):
            raise SpecError(f"The condition {condition.source} gives a complex value to real unknowns. {_REMEDY}")
        labels = (" (real part)", " (imaginary part)") if len(parts) > 1 else ("",)
        return [
            replace(condition, residual=r, source=condition.source + s) for r, s in zip(parts, labels, strict=False)
        ]

    def _split(self, expression: Expr) -> Pair:
        if isinstance(expression, Jet) and expression.field in self._complex:
            jet = expression
            re, im = (Jet(jet.field + suffix, jet.order, jet.along, jet.time, jet.axes) for suffix in SUFFIXES)
            return re, im
        if isinstance(expression, ImaginaryUnit):
            return S.Zero, S.One
        if not expression.args:
            return expression, S.Zero
        pairs = [self(argument) for argument in expression.args]
        reals, imaginaries = zip(*pairs, strict=True)
        if expression.func in _PARTS:
            return _PARTS[expression.func](*pairs[0])
        if not any(part is not S.Zero for part in imaginaries):
            return expression.func(*reals), S.Zero
        if expression.is_Add:
            return Add(*reals), Add(*imaginaries)
        if expression.is_Mul:
            return reduce(_times, pairs)
        if expression.is_Pow:
            return _power(*pairs)
        if isinstance(expression, At | LayerIntegral):
            return expression.func(*reals), expression.func(imaginaries[0], *reals[1:])
        if isinstance(expression, Cases):
            return Cases(*reals), Cases(*reals).with_values(imaginaries[::2])
        if expression.func not in _ANALYTIC:
            known = ", ".join(function.__name__ for function in _ANALYTIC)
            raise SpecError(f"{notation_name(expression)} takes a real argument. Powers and {known} take complex ones.")
        return _ANALYTIC[expression.func](*pairs[0])


def _times(first: Pair, second: Pair) -> Pair:
    (a, b), (c, d) = first, second
    return a * c - b * d, a * d + b * c


def _reciprocal(x: Expr, y: Expr) -> Pair:
    return x / (x**2 + y**2), -y / (x**2 + y**2)


def _modulus(x: Expr, y: Expr) -> Expr:
    return Abs(x + y, evaluate=(x + y).is_number) if S.Zero in (x, y) else sqrt(x**2 + y**2)


def _argument(x: Expr, y: Expr) -> Expr:
    return apply_function("atan2", y, x)


def _power(base: Pair, exponent: Pair) -> Pair:
    power, imaginary = exponent
    if imaginary is not S.Zero:
        return _ANALYTIC[exp](*_times(exponent, _ANALYTIC[log](*base)))
    if power.is_Integer:
        whole = reduce(_times, [base] * abs(int(power)))
        return whole if power > 0 else _reciprocal(*whole)
    size, angle = _modulus(*base) ** power, power * _argument(*base)
    return size * cos(angle), size * sin(angle)


_PARTS: dict[type, Callable[[Expr, Expr], Pair]] = {
    RealPart: lambda x, y: (x, S.Zero),
    ImaginaryPart: lambda x, y: (y, S.Zero),
    Conjugate: lambda x, y: (x, -y),
    Modulus: lambda x, y: (_modulus(x, y), S.Zero),
    Argument: lambda x, y: (_argument(x, y), S.Zero),
}
_ANALYTIC: dict[type, Callable[[Expr, Expr], Pair]] = {
    exp: lambda x, y: (exp(x) * cos(y), exp(x) * sin(y)),
    log: lambda x, y: (log(_modulus(x, y)), _argument(x, y)),
    sin: lambda x, y: (sin(x) * cosh(y), cos(x) * sinh(y)),
    cos: lambda x, y: (cos(x) * cosh(y), -sin(x) * sinh(y)),
    tan: lambda x, y: _times((tan(x), tanh(y)), _reciprocal(S.One, -tan(x) * tanh(y))),
    sinh: lambda x, y: (sinh(x) * cos(y), cosh(x) * sin(y)),
    cosh: lambda x, y: (cosh(x) * cos(y), sinh(x) * sin(y)),
    tanh: lambda x, y: _times((tanh(x), tan(y)), _reciprocal(S.One, tanh(x) * tan(y))),
}
