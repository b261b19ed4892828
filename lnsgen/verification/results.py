"""Derived outputs and profiles against the spec's. They must be equal: no factor is allowed."""

from collections.abc import Callable, Iterator
from contextvars import copy_context
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import partial

from sympy import Dummy, Expr

from lnsgen.derivation.algebra.jets import Jet
from lnsgen.derivation.algebra.operators import At, LayerIntegral
from lnsgen.derivation.system import Condition, Probe, System
from lnsgen.spec.syntax.tree import Call, Derivative, Equation, Name, Node, Number, Product
from lnsgen.verification.checker import Checker
from lnsgen.verification.evaluation.point import Point
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import DIGITS, IMAGINARY_UNIT, ONE, agree, total
from lnsgen.verification.evaluation.state import Claimed, State, domain_end
from lnsgen.verification.multiples import TRIALS, is_multiple
from lnsgen.verification.proof import claims
from lnsgen.verification.report import Check, count_check

EQUAL, DIFFERS = "equal to the spec's", "differs from the spec's"
UPSTREAM = Decimal("0.9")  # the second station, as a share of the first


def check_results(checker: Checker, system: System) -> Iterator[Check]:
    statement = checker.statement
    stated = [*(statement.outputs or system.outputs), *statement.profiles]
    if not (names := count_check("results", "", stated, [*system.outputs, *system.profiles])).ok:
        yield names
        return
    for name, output in system.outputs.items():
        if statement.outputs:
            yield checker.check(
                f"output {name}",
                EQUAL,
                partial(_up_to_phase, system, partial(_output_fault, system, statement.outputs[name], output)),
                partial(claims.same_output, system, statement.outputs[name], output),
            )
        else:
            wall_value = Derivative(Name(name.rstrip("'")), (statement.eta,) * name.count("'"))
            yield checker.check(
                f"output {name}",
                "is a wall value",
                partial(_default_fault, system, name),
                partial(claims.same_output, system, wall_value, output),
            )
    for name, profile in system.profiles.items():
        yield checker.check(
            f"profile {name}",
            EQUAL,
            partial(_up_to_phase, system, partial(_profile_fault, system, statement.profiles[name], profile)),
            partial(claims.same_profile, system, statement.profiles[name], profile),
        )


def _up_to_phase(system: System, find_fault: Callable[[Sample], str | None], sample: Sample) -> str | None:
    """abs removes a factor exp(sqrt(-1)*t) of the substitution. A real stand-in for sqrt(-1) does that only near 0."""
    if not (fault := find_fault(sample)) or not (system.complex and sample.statement.substitution):
        return fault
    context = copy_context()
    context.run(IMAGINARY_UNIT.set, ONE.scaleb(-DIGITS))
    return context.run(find_fault, sample.redrawn([]))


def output_value(system: System, output: Expr, sample: Sample, trial: int, read: Callable[[Point], State]) -> Decimal:
    if system.as_stated:
        read = partial(_beside_axis, read)
    wall = read(sample.wall(trial))
    probes = {
        symbol: total([output_value(system, integrand, station, trial, read) for station in _stations(sample)])
        for symbol, integrand in system.along.items()
        if output.has(symbol)
    }
    for symbol, probe in system.probes.items():
        if output.has(symbol):
            position = None if probe.position is None else domain_end(wall, probe.position)
            values = [read(point).value(probe.profile) for point in _points(sample, trial, position)]
            probes[symbol] = _functional(probe.kind, values, sample)
    return wall.changed(probes).value(output)


def _beside_axis(read: Callable[[Point], State], point: Point) -> State:
    """An output as it is stated may divide by η on an axis. Like the spec's, it is then read beside the axis."""
    state = read(point)
    eta = state.system.eta
    return state if state[eta] else state.changed({eta: point.beside_axis(eta.name)})


def nonlocal_fault(system: System, stated: Equation, condition: Condition, sample: Sample) -> str | None:
    """A condition that holds `at` or `integral`, which are read as they are in an output."""
    calls = {call: Dummy() for call in condition.residual.atoms(At, LayerIntegral)}
    reading = replace(system, probes={symbol: Probe(call.notation, *call.args) for call, symbol in calls.items()})
    expected, derived = [], []
    for trial in range(TRIALS):
        point = sample.boundary(condition.side, trial)
        values = {each: output_value(reading, each, sample, trial, partial(Claimed, system)) for each in calls.values()}
        derived.append(Claimed(system, point, values).value(condition.residual.xreplace(calls)))
        expected.append(point.changed(functional=partial(_stated_functional, sample, trial)).value(stated))
    return None if is_multiple(derived, expected) else DIFFERS


def _stations(sample: Sample) -> list[Sample]:
    """Two stations stand for an integral along the wall: they let only true constants out of it."""
    xi = str(sample.statement.xi)
    return [sample, sample.moved(xi, sample.wall(0).value(xi) * UPSTREAM)]


def _points(sample: Sample, trial: int, position: Decimal | None) -> list[Point]:
    return [sample.inside(trial, place) for place in (0, 1)] if position is None else [sample.at(position, trial)]


def _functional(kind: str, values: list[Decimal], sample: Sample) -> Decimal:
    """A two-point rule stands for the integral or the peak: it lets the same factors and constants out."""
    if kind != "integral":
        return max(values)
    length = ONE if sample.unbounded else sample.eta_of(1, ONE) - sample.eta_of(0, ONE)
    return length * total(values) / len(values)


def _wall(sample: Sample, trial: int) -> Point:
    """The point on the wall, at which integral, mean, at and peak have values too."""
    return sample.wall(trial).changed(functional=partial(_stated_functional, sample, trial))


def _stated_functional(sample: Sample, trial: int, call: Call) -> Decimal:
    statement, (operand, *others) = sample.statement, call.arguments
    if call.function == "mean":
        above, below = (Call("integral", (each, *others)) for each in (operand, Number(Fraction(1))))
        return _stated_functional(sample, trial, above) / _stated_functional(sample, trial, below)
    if call.function == "integral" and others and isinstance(by := others[0], Name):
        if by.name in (statement.eta, statement.variables[-1]):
            operand = Product((operand, Derivative(by, (statement.eta,))))
        elif statement.xi:
            per_xi = Product((operand, Derivative(by, (statement.xi,))))
            return total([_wall(station, trial).value(per_xi) for station in _stations(sample)])
        else:  # a similar problem's integrand is a power, which two stations tell
            x = sample.number(by.name)
            here, there = (_wall(sample.with_number(by.name, x * k), trial).value(operand) for k in (ONE, UPSTREAM))
            return here and x * here / (1 + (there / here).ln() / UPSTREAM.ln())
    position = sample.wall(trial).value(others[0]) if call.function == "at" else None
    return _functional(call.function, [point.value(operand) for point in _points(sample, trial, position)], sample)


def _output_fault(system: System, written: Node, output: Expr, sample: Sample) -> str | None:
    for trial in range(TRIALS):
        stated = _wall(sample, trial).value(written)
        if not agree(stated, output_value(system, output, sample, trial, partial(Claimed, system))):
            return DIFFERS
    return None


def _default_fault(system: System, name: str, sample: Sample) -> str | None:
    """A spec with no outputs gets wall values, each named as it is written."""
    jet = Jet(name.rstrip("'"), name.count("'"))
    derived = output_value(system, system.outputs[name], sample, 0, partial(State, system))
    return None if agree(State(system, sample.wall(0))[jet], derived) else f"is not the wall value of {name}"


def _profile_fault(system: System, written: Node, profile: Expr, sample: Sample) -> str | None:
    points = (sample.inside(trial) for trial in range(TRIALS))
    same = all(agree(point.value(written), Claimed(system, point).value(profile)) for point in points)
    return None if same else DIFFERS
