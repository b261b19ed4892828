"""How far a run's answer can be trusted, in a few sentences."""

from dataclasses import dataclass, replace

from lnsgen.reports.labels import level_phrase, method_name
from lnsgen.reports.naming import presenting
from lnsgen.reports.run_views import outputs_table, rounded
from lnsgen.reports.tables.table import Table
from lnsgen.solvers.truncation import truncation_against
from lnsgen.spec.wording import capitalised, with_and
from lnsgen.studies.assessment.cross_validation import CrossValidation
from lnsgen.studies.assessment.driver import Assessment

MARCH_ALONE = "The march was repeated on finer steps and points, but no second method has checked it."


@dataclass(frozen=True)
class Finding:
    topic: str
    ok: bool | None  # None where it is a measurement, and no check
    text: str


def findings(run: Assessment) -> list[Finding]:
    checks, failed = len(run.verification.checks), len(run.verification.failures)
    derivation = (
        f"{failed} of {checks} independent checks failed." if failed else f"All {checks} independent checks passed."
    )
    found = [Finding("Derivation", run.verification.ok, derivation)]
    if answer := run.answer:
        source = "" if run.similar else f" of {level_phrase(answer.level)}"
        found.append(Finding("Numerical error", None, f"About {answer.error:.0e} in the outputs{source}."))
    if run.full:
        second = run.second_march
        found.append(Finding("Methods, full PDE", second.agrees if second else None, str(second or MARCH_ALONE)))
    for level in run.solved:
        topic = "Methods" if run.similar else f"Methods, level {level.level}"
        found.append(Finding(topic, not level.faults(run.tol), _agreement(level, run.tol)))
    if not run.similar:
        found += [Finding(f"Truncation, level {level.level}", None, _truncation(run, level)) for level in run.solved]
    return found


def headline(run: Assessment) -> tuple[str, list[str]]:
    """For a run with no failure: a sentence on what was checked, and one on each thing that was not."""
    compared = [str(level.level) for level in run.solved if level.agreements]
    where = "" if run.similar else f" on level{'s' * (len(compared) > 1)} {' and '.join(compared)}"
    checked = "The derivation is verified" + (f", and independent methods agree{where}." if compared else ".")
    unchecked = [
        f"Only one method has solved {'the problem' if run.similar else level_phrase(level.level)}."
        for level in run.solved
        if not level.agreements
    ]
    if run.second_march:
        checked += f" The outputs below are those of the full PDE. {run.second_march}"
    elif run.full:
        unchecked.append(f"The outputs below are those of the full PDE. {MARCH_ALONE}")
    elif run.truncated and run.truncated.truncation:
        checked += " The truncation error comes from a march of the full PDE in another scaling."
    elif not run.similar:
        unchecked.append("The full PDE is not solved, so the truncation error of the outputs below is unknown.")
    return checked, unchecked


def as_text(run: Assessment) -> str:
    """For a terminal."""
    found = findings(run)
    width = max(len(finding.topic) for finding in found)
    marks = {True: "ok", False: "FAILED", None: ""}
    lines = [f"  {marks[f.ok]:<{2 if run.ok else 6}}  {f.topic:<{width}}  {f.text}" for f in found]
    with presenting([run.problem]):
        table = own_table(outputs_table(run), run).text().rstrip() if run.answer else ""
    notes = "\n".join(f"Note: {note}" for note in run.notes)
    return "\n\n".join(filter(None, [run.problem.title, table, "\n".join(lines), notes]))


def own_table(table: Table, run: Assessment) -> Table:
    """The table without the notes that the run gives apart."""
    return replace(table, notes=[note for note in table.notes if note not in run.notes])


def percent(distance: float) -> str:
    return "less than 0.0001%" if distance < 1e-6 else f"{float(f'{100 * distance:.2g}'):g}%"


def _agreement(level: CrossValidation, tol: float) -> str:
    if not level.agreements:
        return "Only the spectral solver gave an answer."
    methods = with_and(list(map(method_name, level.solutions)))
    worst = max(agreement.worst[1] for agreement in level.agreements)
    verb = "agree within" if worst <= tol else "differ by"
    return f"{capitalised(methods)} {verb} {worst:.0e} (tolerance {tol:g})."


def _truncation(run: Assessment, level: CrossValidation) -> str:
    solution, validity, xi = level.solutions["spectral"], run.validity, run.problem.statement.xi
    if run.full:
        text = f"{percent(solution.truncation_error or 0)} from the full PDE"
    elif solution.truncation:
        text = f"{percent(solution.truncation_error or 0)} from the full PDE, which was marched in another scaling"
    else:
        text = "Unknown at this station, since the full PDE is not solved there"
        if run.truncated and run.truncated is not solution:
            distance = max(truncation_against(solution, run.truncated).errors.values(), default=0.0)
            text += f" (it is {percent(distance)} from level {run.truncated.level}, which is no bound)"
    if validity is not None and level.level in validity.against:
        reach, start = validity.reach(level.level), f"{xi} = {validity.xi[0]:g}"
        if reach.xi is not None:
            text += f"; within 1% from {start} to {rounded(reach.xi)}"
            text += ", then unknown" if reach.ended_by == "solution" else ""
        elif reach.ended_by == "error":
            text += f"; not within 1% even near {start}"
    return f"{capitalised(text)}."
