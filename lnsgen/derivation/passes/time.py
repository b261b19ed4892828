"""What becomes of the time when it has no value."""

from dataclasses import replace

from sympy import Expr, S

from lnsgen.derivation.algebra.approach import approach, is_real
from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.derivation.algebra.terms import canonical
from lnsgen.derivation.system import System
from lnsgen.errors import SpecError


def part_that_changes(system: System) -> str | None:
    """An equation or condition that holds the time even when the unknowns do not change with it."""
    parts = {f"equation {name}": residual for name, residual in system.residuals.items()}
    parts |= {f"condition {condition.source}": condition.residual for condition in system.conditions}
    for label, residual in parts.items():
        steady = canonical(residual.xreplace({jet: S.Zero for jet in jets_in(residual) if jet.time}))
        if system.time in symbols_in(steady):
            return label
    return None


def check_steady(system: System) -> System:
    """Time may show beside a time derivative, but not in the steady problem."""
    if label := part_that_changes(system):
        raise SpecError(
            f"The {label} depends on the time {system.time}, so the problem has no steady solution."
            f" Give {system.time} a value, to solve for the state at that time."
        )
    if any(system.time in symbols_in(part) for part in (*system.outputs.values(), *system.all_profiles)):
        raise SpecError(f"An output or a profile depends on the time {system.time}. Give {system.time} a value.")
    notes = system.notes
    if any(system.time in symbols_in(part) for part in system.expressions()):
        notes += (
            f"The time derivatives have a factor that holds {system.time}. Stability is judged at {system.time} = 0.",
        )
    return replace(system, initial=None, notes=notes)


def at_time_zero(system: System) -> System:
    """The system with its time held at 0, as the steady solvers need it."""

    def held(expression: Expr, may_scale: bool = False) -> Expr:
        if system.time not in symbols_in(expression):
            return expression
        if not is_real(there := approach(expression, [(system.time, S.Zero)], may_scale)):
            raise SpecError(f"The problem has no finite form at {system.time} = 0. Give its state at a later time.")
        return there

    return replace(
        system.mapped(held),
        residuals={name: held(residual, True) for name, residual in system.residuals.items()},
        conditions=tuple(c.mapped(lambda residual: held(residual, True)) for c in system.conditions),
        requirements=tuple(replace(each, expression=held(each.expression)) for each in system.requirements),
    )
