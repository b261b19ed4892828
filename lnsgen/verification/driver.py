"""Verification: of the derivation against the spec, or of someone's printed equations against the derivation."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Context, localcontext
from os import PathLike
from pathlib import Path

from lnsgen import progress
from lnsgen.derivation.driver import derive, transform
from lnsgen.derivation.passes.truncation import can_truncate, truncate
from lnsgen.derivation.standard_form.reading import as_stated
from lnsgen.derivation.system import Level, System
from lnsgen.derivation.values import merged_values, set_by
from lnsgen.derivation.variants import time_mode
from lnsgen.errors import SpecError
from lnsgen.numerics.unfolding import stated_text
from lnsgen.spec.loading.files import in_file, read_toml
from lnsgen.spec.loading.loader import load
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.notation import brief
from lnsgen.verification.checker import Checker
from lnsgen.verification.evaluation.series import DIGITS
from lnsgen.verification.levels import check_level, level_name
from lnsgen.verification.limits import check_limit
from lnsgen.verification.pde import check_pde
from lnsgen.verification.printed.comparison import Comparison
from lnsgen.verification.printed.reading import read_printed, read_settings
from lnsgen.verification.report import Check, Verification
from lnsgen.verification.standard_form import check_standard_form


def verify(
    problem: Problem | str | PathLike[str],
    level: Level | None = None,
    closure: str = "derivative",
    against: str | PathLike[str] | None = None,
    values: Mapping[str, float] | None = None,
) -> Verification:
    """Check the PDE, levels 1 and 2 and the level asked for, and the limit that the values call for, if any.

    With `against`, a TOML file of printed equations, check those against the derived ones instead: for
    all values of the parameters but those in `values`.
    A failed check does not raise: see `.ok` and `.checks`.
    """
    problem = load(problem)
    if against is not None:
        return _compare(problem, against, level, closure, values)
    pde = transform(problem, time_mode(problem, values))
    checker = Checker(problem, pde)
    asked = problem.level_for(level, "full")
    served, notes = {asked: derive(problem, asked, closure, values)}, []
    numbers = merged_values(problem, pde.parameter_names, values)
    levels = list(dict.fromkeys([1, 2, asked])) if pde.xi and can_truncate(pde) else [asked]
    for each in levels:
        try:
            served[each] = served.get(each) or derive(problem, each, closure, values)
        except SpecError as error:
            notes.append(f"Level {each} cannot be solved at these values. {error}")

    def checks() -> Iterator[Check]:
        yield from check_pde(checker, pde.stated or pde)
        yield from check_standard_form(pde, numbers)
        for each in levels:
            general = truncate(pde, each, closure)
            if isinstance(general.level, int):
                yield from check_level(checker, pde, general, each if pde.xi else 1, closure)
            if each in served and served[each].pinned:
                yield from check_limit(checker, general, served[each], numbers)

    return Verification(_run(checks()), (*served[asked].notes, *notes))


def verify_system(problem: Problem, system: System, pde: System | None = None) -> Verification:
    """Check one system: a PDE against the spec, or a truncation against `pde`, by default the derived one."""
    checker = Checker(problem, system)
    if isinstance(system.level, int):
        return Verification(_run(check_level(checker, pde or transform(problem), system, system.level, system.closure)))
    return Verification(_run(check_pde(checker, system.stated or system)))


def _run(checks: Iterable[Check]) -> tuple[Check, ...]:
    done = []
    with localcontext(Context(prec=DIGITS)):
        for check in checks:
            progress.report(f"Verified {check.name}")
            done.append(replace(check, name=stated_text(check.name), detail=stated_text(check.detail)))
    return tuple(done)


def _compare(
    problem: Problem, path: object, level: Level | None, closure: str, values: Mapping[str, float] | None
) -> Verification:
    if not isinstance(path, str | PathLike):
        raise SpecError(f"against is the path of a TOML file; not {brief(path)}.")
    tables, pde = read_toml(Path(path)), transform(problem)
    asked = {"level": None if level is None else problem.level_for(level, 2)}
    asked["closure"] = None if closure == "derivative" else closure
    with in_file(path):
        settings = read_settings(tables, asked)
    level, closure = problem.level_for(settings["level"], 2), settings["closure"] or closure
    parameters = pde.parameter_names
    numbers = merged_values(problem, parameters, values)
    fixed = {name: numbers[name] for name in set_by(problem, parameters, values)}

    def verdict(closure: str) -> Verification:
        system = derive(problem, level, closure, values) if values else truncate(pde, level, closure)
        system = as_stated(system)
        with in_file(path):
            printed = read_printed(tables, problem, system)
        comparison = Comparison(Checker(problem), system, printed, dict(system.pinned) | fixed)
        with localcontext(Context(prec=DIGITS)):
            return comparison.verdict()

    found, notes = verdict(closure), []
    if found.ok or pde.xi is None:
        return found
    if settings["level"] is None:
        notes.append(f"The file gives no level, and was compared with {level_name(level)}.")
    if settings["closure"] is None and len(verdict("bracket").failures) < len(found.failures):
        notes.append('The other closure fits better. If the author uses it, put closure = "bracket" in the file.')
    return replace(found, notes=(*notes, *found.notes))
