"""The derivation, start to end."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from os import PathLike

from sympy import Symbol

from lnsgen.derivation.algebra.jets import Jet, symbols_in
from lnsgen.derivation.passes.arbitrary import fix_arbitrary_constants
from lnsgen.derivation.passes.conditions import drop_redundant_conditions, far_field_residuals
from lnsgen.derivation.passes.fluxes import gather_fluxes
from lnsgen.derivation.passes.limits import at_values
from lnsgen.derivation.passes.normalisation import normalise
from lnsgen.derivation.passes.outputs import probe_wall
from lnsgen.derivation.passes.requirements import clear_tests, with_plain_roots
from lnsgen.derivation.passes.starts import solve_starts
from lnsgen.derivation.passes.time import at_time_zero, check_steady, part_that_changes
from lnsgen.derivation.passes.truncation import can_truncate, truncate
from lnsgen.derivation.passes.walls import integrate_wall_conditions
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.rescaling.advice import with_right_exponents
from lnsgen.derivation.standard_form.driver import to_standard_form
from lnsgen.derivation.standard_form.nonlocal_conditions import mark_functionals, spell_functionals
from lnsgen.derivation.system import Level, System
from lnsgen.derivation.transformation.abbreviations import find_abbreviations
from lnsgen.derivation.transformation.driver import change_variables
from lnsgen.derivation.transformation.leftovers import NotDimensionless
from lnsgen.derivation.values import merged_values
from lnsgen.derivation.variants import TimeMode, time_mode
from lnsgen.errors import SpecError
from lnsgen.spec.loading.files import in_file
from lnsgen.spec.loading.loader import load
from lnsgen.spec.problem import Problem
from lnsgen.spec.units.check import check_units

_transformed: dict[tuple[str, TimeMode], System] = {}


def derive(
    problem: Problem | str | PathLike[str],
    level: Level | None = None,
    closure: str = "derivative",
    values: Mapping[str, float] | None = None,
) -> System:
    """The system at one level: by default the spec's, or 2. It is the limit, if the values make it singular."""
    problem = load(problem)
    pde = transform(problem, time_mode(problem, values))
    system = truncate(pde, problem.level_for(level, 2 if can_truncate(pde) else "full"), closure)
    return at_values(system, merged_values(problem, system.parameter_names, values))


def transform(problem: Problem, time: TimeMode | None = None) -> System:
    """The dimensionless PDE. By default it is unsteady if the spec gives its time a value."""
    time = time or time_mode(problem, None)
    if (key := (problem.fingerprint, time)) not in _transformed:
        with in_file(problem.name):
            check_units(problem)
            system = clear_tests(with_plain_roots(_in_time(problem, time)))
            system = normalise(gather_fluxes(system), rescale=bool(problem.statement.coordinates))
            system = integrate_wall_conditions(solve_starts(spell_functionals(system)))
            system = to_standard_form(system)
            system = fix_arbitrary_constants(system)
            system = _with_counted_conditions(system)
            system = replace(system, far_field=tuple(far_field_residuals(system).items()))
            system = probe_wall(system)
        system = _with_parameters(system, problem.statement.valued, time == "unsteady")
        _transformed[key] = replace(system, abridge=partial(_abridged, problem, time))
    return _transformed[key]


@cache
def _abridged(problem: Problem, time: TimeMode) -> System | None:
    """The PDE with the spec's functions of ξ by name in its equations. Its profiles are their definitions."""
    statement, pde = problem.statement, transform(problem, time)
    if not (named := find_abbreviations(statement)):
        return None
    system = mark_functionals(change_variables(statement, problem.title, named=named))
    system = normalise(system, rescale=bool(statement.coordinates))
    if system.residuals.keys() != pde.residuals.keys():
        return None
    notes = tuple(f"{name} is in units of {written(unit)}." for name, (_, unit) in named.items() if unit != 1)
    return replace(pde, residuals=system.residuals, profiles=system.profiles, notes=notes)


def _in_time(problem: Problem, time: TimeMode) -> System:
    try:
        system = mark_functionals(change_variables(problem.statement, problem.title))
    except NotDimensionless as error:
        raise with_right_exponents(problem, error) from None
    _check_count(system)
    if system.time is None or time == "unsteady":
        return system
    if problem.statement.coordinates and part_that_changes(system):  # perhaps only by a common factor
        system = normalise(system, rescale=True)
    if time == "steady":
        return check_steady(system)
    if part_that_changes(system):
        system = mark_functionals(change_variables(problem.statement, problem.title, held=True))
    return at_time_zero(replace(system, initial=None, outputs={}, profiles={}, along={}))


def _with_counted_conditions(system: System) -> System:
    """A condition that is one too many may be one that cannot hold, and that is the better thing to say."""
    try:
        return drop_redundant_conditions(system)
    except SpecError as error:
        for name, rest in far_field_residuals(system).items():
            if rest.is_number:
                given = ", ".join(condition.source for condition in system.conditions_at(1))
                raise SpecError(
                    f"The conditions at infinity ({given}) cannot all hold: with them the equation {name} becomes"
                    f" {rest} = 0. Remove or correct the one that this equation decides. {error}"
                ) from None
        raise


def _check_count(system: System) -> None:
    equations, unknowns = list(system.residuals), [unknown.name for unknown in system.unknowns]
    if len(equations) == len(unknowns) or system.regions:  # regions are counted one by one, in `regions_of`
        return
    dropped = f" (it satisfies {', '.join(system.identities)} identically)" if system.identities else ""
    remedy = (
        "If it should satisfy one of them, as a stream function satisfies continuity, check its signs and factors."
        if len(equations) > len(unknowns)
        else "Add an equation, or remove an unknown."
    )
    raise SpecError(
        f"The substitution leaves {len(equations)} equations ({', '.join(equations) or 'none'}){dropped}"
        f" for {len(unknowns)} unknowns ({', '.join(unknowns)}). {remedy}"
    )


def _with_parameters(system: System, valued: tuple[str, ...], unsteady: bool) -> System:
    """List the parameters in the order of the spec's values, and keep the abbreviations that are used."""
    used = set().union(*map(symbols_in, [*system.expressions(), *(each.expression for each in system.requirements)]))
    for symbol, meaning in reversed(system.abbreviations.items()):
        used |= symbols_in(meaning) if symbol in used else set()
    other = {system.eta, system.time, *system.abbreviations, *system.probes, *system.along}
    names = {symbol.name for symbol in used - other if not isinstance(symbol, Jet)}
    names |= {axis.name for axis in (system.xi, unsteady and system.time) if axis}
    ordered = [*(name for name in valued if name in names), *sorted(names - set(valued))]
    note = f"Frozen, that is held constant although varying along the wall: {', '.join(system.frozen)}."
    return replace(
        system,
        parameters=tuple(map(Symbol, ordered)),
        abbreviations={symbol: meaning for symbol, meaning in system.abbreviations.items() if symbol in used},
        notes=(note, *system.notes) if system.frozen else system.notes,
    )
