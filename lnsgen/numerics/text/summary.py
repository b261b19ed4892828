"""A solution as text, for a terminal."""

import math
from textwrap import wrap

from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.text.decimals import PLACES, fixed
from lnsgen.spec.syntax.labels import shown_name
from lnsgen.spec.wording import aligned

MOST_DIGITS = 12


def supported(value: float, error: float) -> str:
    """The value with the digits that its relative error supports, or with the decimals that were asked for."""
    if (places := PLACES.get()) is not None and math.isfinite(value):
        return fixed(value, error * abs(value), places)
    digits = min(max(math.floor(-math.log10(error + TINY)), 2), MOST_DIGITS) if error < math.inf else 2
    if not value:
        digits = 2
    return f"{value + 0.0:#.{digits}g}".removesuffix(".")


def facts(solution: Solution) -> list[str]:
    """What was solved: the level, the closure, the station and any cut."""
    statement = solution.problem.statement
    found = ["similar" if statement.xi is None else f"level {solution.level}"]
    if solution.case.truncated and solution.level != 1:
        found.append(f"{solution.closure} closure")
    found += [
        f"{name} = {solution.values[name]:g}"
        for name in statement.variables
        if statement.coordinates and name in solution.values
    ]
    if statement.xi in solution.values:
        found.append(f"{statement.xi} = {solution.values[statement.xi]:g}")
    if statement.time in solution.values:
        found.append(f"{statement.time} = {solution.values[statement.time]:g}")
    if solution.eta_max is not None:
        found.append(f"domain cut at {statement.eta} = {solution.eta_max:g}")
    return found


def groups(solution: Solution) -> list[str]:
    """The lines that list the groups, if dimensional values fix any."""
    values, formulas = solution.values, solution.problem.formulas
    names = [name for name in solution.problem.statement.groups if name in values]
    if not any(formulas.follows(name, values) for name in names):
        return []
    return [
        line.replace("=", " = ") for line in wrap("Groups: " + ", ".join(f"{n}={values[n]:.6g}" for n in names), 90)
    ]


def legend(solution: Solution) -> str:
    """What the errors are. It measures the truncation error."""
    if not solution.case.truncated:
        return "Errors are relative."
    if (truncation := solution.truncation) is None:
        return "Errors are relative. The full PDE does not solve, so the truncation error is unknown."
    against = "the full PDE" if truncation.against == "full" else f"level {truncation.against}"
    return f"Errors are relative. The truncation error is the distance from {against}."


def as_text(solution: Solution) -> str:
    """What was solved, a table of the outputs with their errors, and the notes. It measures the truncation error."""
    truncation, truncated, units = solution.truncation, solution.case.truncated, solution.units
    rows = [["output", "value", "error", *["truncation error"] * truncated]]
    for name, value in solution.outputs.items():
        distance = f"{truncation.errors[name]:.1e}" if truncation else "unknown"
        error = solution.errors[name]
        rows.append(
            [
                shown_name(name, solution.problem.tables.get("labels", {})),
                f"{supported(value, error)} {units.get(name, '')}".rstrip(),
                "see note" if math.isnan(error) else f"{error:.0e}",
                *[distance] * truncated,
            ]
        )
    heading = f"{', '.join(facts(solution))}; {solution.method}, {solution.seconds:.2g} s"
    notes = [f"Note: {note}" for note in solution.notes]
    return "\n".join(
        [solution.problem.title, heading, "", *aligned(rows), "", *groups(solution), legend(solution), *notes]
    )
