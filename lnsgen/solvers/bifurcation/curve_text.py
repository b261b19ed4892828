"""A branch as text, for a terminal."""

import math
from collections.abc import Iterable

from lnsgen.numerics.text.summary import supported
from lnsgen.solvers.bifurcation.curve import Branch, BranchSolution
from lnsgen.spec.syntax.labels import shown_name
from lnsgen.spec.units.check import output_units
from lnsgen.spec.wording import aligned

STABILITY = {True: "stable", False: "unstable", None: "neutral"}
TRUNCATED = (
    "The curve and its folds are those of the truncated equations. The truncation error is known only for the first "
    "solution at a chosen value."
)


def as_text(branch: Branch) -> str:
    """What was followed, a table of the folds, one of the solutions, and the notes."""
    name, values = branch.parameter, [point.value for point in branch.points]
    level = f"level {branch.level}" if branch.truncated else "similar"
    heading = f"{level}; {len(values)} points, {name} from {min(values):.6g} to {max(values):.6g}"
    lines = [branch.problem.title, f"{heading}; {branch.seconds:.2g} s", ""]
    lines += ["Folds:", *_folds(branch)] if branch.folds else ["The curve has no fold in this range."]
    if branch.solutions:
        lines += ["", f"Solutions at {name} = {branch.at:.10g}:", *_solutions(branch)]
    if legend := _legend(branch):
        lines += ["", legend]
    return "\n".join([*lines, *(f"Note: {note}" for note in branch.notes)])


def _folds(branch: Branch) -> list[str]:
    rows = [[*_headings(branch, [branch.parameter, *branch.folds[0].outputs]), "error"]]
    for fold in branch.folds:
        rows.append([_within(fold.values[branch.parameter], fold.value_error), *_outputs(fold)])
    return aligned(rows)


def _solutions(branch: Branch) -> list[str]:
    header = [*_headings(branch, branch.solutions[0].outputs), "error"]
    header += ["truncation error"] if branch.truncated else []
    header += ["eigenvalue", "stability"] if branch.judged else []
    rows = [header]
    for solution in branch.solutions:
        row = _outputs(solution)
        if branch.truncated:
            row.append("unknown" if solution.truncation_error is None else f"{solution.truncation_error:.1e}")
        if branch.judged:
            row += _stability(solution)
        rows.append(row)
    return aligned(rows)


def _headings(branch: Branch, names: Iterable[str]) -> list[str]:
    labels, units = branch.problem.tables.get("labels", {}), output_units(branch.problem)
    return [shown_name(name, labels) + (f" ({units[name]})" if name in units else "") for name in names]


def _legend(branch: Branch) -> str:
    sentences = ["Errors are relative."] if branch.folds or branch.solutions else []
    if branch.solutions and branch.judged:
        sentences.append("Disturbances go as exp(-eigenvalue * time).")
    if branch.truncated:
        sentences.append(TRUNCATED)
    return " ".join(sentences)


def _outputs(solution: BranchSolution) -> list[str]:
    cells = [supported(value, solution.errors[name]) for name, value in solution.outputs.items()]
    return [*cells, f"{solution.error:.0e}"]


def _stability(solution: BranchSolution) -> list[str]:
    if solution.eigenvalue is None:
        return ["unknown", "unknown"]
    text = _within(solution.eigenvalue, solution.eigenvalue_error or math.inf)
    return [f"{text} ± {solution.frequency:.6g}i" if solution.frequency else text, STABILITY[solution.stable]]


def _within(value: float, error: float) -> str:
    """A number whose error is absolute."""
    return supported(value, error / (abs(value) + 1e-300))
