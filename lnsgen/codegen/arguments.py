"""The arguments that decide where a system's functions break or change quickly; see `numerics.certify.features`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import sympy
from sympy import Abs, Expr, Piecewise, S

from lnsgen.codegen.printing.rendering import render
from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.functions import Step, break_tests
from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.derivation.algebra.jumps import jumps_in
from lnsgen.derivation.passes.guards import parameters_in
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import System
from lnsgen.numerics.certify.features import BREAK, POLE, TRANSITION

HIGH_POWER = 8  # a higher power of a function may be a narrow peak
_TRANSITIONS = (sympy.exp, sympy.sinh, sympy.cosh, sympy.tanh, sympy.erf, sympy.erfc, sympy.atan, sympy.asinh)


def arguments_source(system: System, code: Callable[[Expr], str]) -> str:
    """The part of a kernel module that lists and evaluates them."""
    arguments, profiles = feature_arguments(system), [probe.profile for probe in system.probes.values()]
    spread = {symbol: probe for symbol, probe in system.probes.items() if probe.kind != "at"}
    layer = {each for _, each in feature_arguments(replace(system, probes=spread))}
    entries = tuple(
        (kind, system.eta in symbols_in(each), bool(jets_in(each)), each in layer, tuple(parameters_in(each, system)))
        for kind, each in arguments
    )
    return render(
        "kernel/arguments.py.jinja",
        system=system,
        code=code,
        entries=entries,
        arguments=arguments,
        cancels=outputs_may_cancel(system),
        subtracts=_subtracts_values(system),
        switches=tuple(dict.fromkeys(_switches(system.residuals.values()))),
        output_switches=tuple(dict.fromkeys(_switches(profiles))),
    )


def feature_arguments(system: System) -> list[tuple[str, Expr]]:
    """Each break's argument, and each other that varies with η, ξ, time or an unknown, with its kind.

    Inner ones come first.
    """
    found: dict[tuple[str, Expr], None] = {}
    seen: set[Expr] = set()

    def visit(expression: Expr) -> None:
        if expression in seen:
            return
        seen.add(expression)
        if expression in system.abbreviations:
            parts = [system.abbreviations[expression]]
        else:  # a Piecewise is a series near ξ = 0, beside the function itself
            parts = [expression.args[-1].expr] if isinstance(expression, Piecewise) else expression.args
        for part in parts:
            visit(part)
        found.update(dict.fromkeys(_arguments(expression)))

    guesses = set(system.guess.values())
    for expression in system.expressions():
        if expression not in guesses:
            visit(expression)
    found.update(dict.fromkeys((POLE, coefficient) for coefficient in _leading_coefficients(system)))
    axes = {symbol.name for symbol in (system.xi, system.time) if symbol}
    return [
        (kind, each)
        for kind, each in found
        if (kind == BREAK or system.eta in symbols_in(each) or jets_in(each) or axes & {*parameters_in(each, system)})
        and symbols_in(each).isdisjoint(system.probes)
        and not (kind == POLE and each == system.xi)
    ]


def _arguments(expression: Expr) -> Iterator[tuple[str, Expr]]:
    inner = set().union(*map(break_tests, expression.args))
    yield from ((BREAK, test) for test in sorted(break_tests(expression) - inner, key=sympy.default_sort_key))
    if isinstance(expression, _TRANSITIONS):
        yield TRANSITION, expression.args[0]
    elif isinstance(expression, sympy.atan2):
        yield BREAK, expression.args[0] if expression.args[0] != 0 else expression.args[1]
    elif isinstance(expression, sympy.log):
        yield POLE, expression.args[0]
    elif expression.is_Pow:
        base, exponent = expression.args
        if not (exponent.is_Integer and exponent > 0) and not isinstance(base, Abs):
            yield POLE, base
        if not (exponent.is_number and abs(exponent) <= HIGH_POWER) and not jets_in(base):
            # At the usual values of a parameter, a power of a coordinate has no feature.
            steepness = Step(Abs(exponent) - HIGH_POWER) * exponent if base.is_Symbol else exponent
            yield TRANSITION, steepness * sympy.log(Abs(base, evaluate=False), evaluate=False)


def _leading_coefficients(system: System) -> Iterator[Expr]:
    """The known functions of η that multiply highest derivatives. They are denominators, in effect."""
    for residual in system.residuals.values():
        jets = sorted(jets_in(residual), key=lambda jet: (jet.order, jet.name))
        if jets and system.eta in symbols_in(residual):
            coefficient = partial(jets[-1])(residual)
            curved = system.eta in symbols_in(partial(system.eta)(coefficient))  # a line is least at an end
            if curved and not jets_in(coefficient):
                yield coefficient


def _switches(formulas: Iterable[Expr]) -> Iterator[str]:
    """The expressions in the unknowns at whose zeros a formula jumps."""
    for formula in formulas:
        yield from (written(jump.test) for jump in jumps_in(formula, ()) if S.NaN not in (jump.below, jump.above))


def outputs_may_cancel(system: System) -> bool:
    return may_cancel([*system.outputs.values(), *(probe.profile for probe in system.probes.values())], system)


def may_cancel(formulas: Iterable[Expr], system: System) -> bool:
    """Whether one takes a difference in which a term is a function, or a power of a sum."""

    def hides_a_small_part(each: Expr) -> bool:
        """A rational function of the constants alone, such as a mixture's conductivity, is taken not to."""
        varies = jets_in(each) or not symbols_in(each).isdisjoint({*system.probes, system.eta})
        powers = [
            power for power in each.atoms(sympy.Pow) if power.base.is_Add and (varies or not power.exp.is_Integer)
        ]
        return bool(powers or each.atoms(sympy.Function))

    return any(map(hides_a_small_part, _differences(map(system.spelt_out, formulas))))


def _subtracts_values(system: System) -> bool:
    """Whether an output takes a difference of the solution's values, which magnifies their rounding."""
    formulas = [*system.outputs.values(), *(probe.profile for probe in system.probes.values() if probe.kind == "at")]
    return any(jets_in(each) or not symbols_in(each).isdisjoint(system.probes) for each in _differences(formulas))


def _differences(formulas: Iterable[Expr]) -> set[Expr]:
    sums = {part for formula in formulas for part in formula.atoms(sympy.Add)}
    return {each for each in sums if len({term.could_extract_minus_sign() for term in each.args}) > 1}
