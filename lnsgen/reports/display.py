"""Figures, tables and notebook views of any result."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lnsgen import progress
from lnsgen.errors import SpecError
from lnsgen.numerics.options import check_choice
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.text.decimals import decimals
from lnsgen.reports.family import Unsuited
from lnsgen.reports.figures.panels import MOST_PANELS, Panel
from lnsgen.reports.naming import presenting
from lnsgen.reports.subjects import Subject, subject_of
from lnsgen.reports.tables import solution_tables
from lnsgen.reports.tables.table import Table
from lnsgen.spec.problem import Problem
from lnsgen.storage.files import as_path
from lnsgen.storage.folder import write_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_TYPES = ("png", "pdf", "svg")
TABLE_TYPES = {"txt": "text", "csv": "csv", "tex": "latex"}


def plot(
    result: Any,
    kind: str | None = None,
    *,
    names: str | Sequence[str] | None = None,
    path: Any = None,
    axes: Any = None,
    footnote: bool = True,
    epochs: Sequence[int] | None = None,
    force: bool = False,
    digits: int | None = None,
) -> "Figure":
    """A figure of a Solution, of a branch, of a list or a labelled dict of either, of a sweep or of a run.

    `kind` is one of those below, by default the first that suits. `names` picks the profiles or outputs, a panel each.

        solutions   profiles, outputs, contours, streamlines; of several marches also along
        networks    also loss, convergence, snapshots (after `epochs`)
        a sweep     map, outputs, profiles, contours
        branches    branch, profiles
        a run       profiles, along, truncation, contours, loss

    `path` saves it as .png, .pdf or .svg. `axes` draws into your own Axes, one for each panel. `footnote` names
    any frozen groups under the figure. `force` replaces a file that lnsgen did not write. `digits` is the
    number of decimals of a result in the legend.
    """
    subject = subject_of(result)
    kinds = subject.figures
    if kind is not None:
        kind = next((each for each in kinds if each.partition("_")[0] == kind), kind)  # profiles for profiles_Pr
        check_choice("kind", kind, tuple(kinds))
    if epochs is not None and kind != "snapshots":
        raise SpecError("epochs goes with kind='snapshots'.")
    names = [names] if isinstance(names, str) else names
    if names is not None and not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise SpecError(f"names must be a name or a list of names, not {names!r:.60}.")
    file = None if path is None else _destination(path, FIGURE_TYPES)
    options = {} if epochs is None else {"epochs": epochs}
    with presenting(subject.problems, digits):
        panels = kinds[kind](subject.content, names, **options) if kind else _first(kinds, subject, names)
    figure = _drawn(panels, subject, axes, footnote)
    if file:
        write_files(file.parent, {file.name: _rendered(figure, file.suffix[1:].lower())}, force)
    return figure


def figures(result: Any) -> Iterator[tuple[str, "Figure"]]:
    """Each kind of figure that suits the result. One with too many panels goes on as KIND-2, KIND-3, ..."""
    subject = subject_of(result)
    for kind in subject.figures:
        if kind == "along" and isinstance(result, Solution):  # it would repeat `outputs`
            continue
        for part, panels in enumerate(list_panels(subject, kind), 1):
            yield f"{kind}-{part}" if part > 1 else kind, _drawn(panels, subject, axes=None, footnote=True)


def list_panels(subject: Subject, kind: str) -> list[Sequence[Panel]]:
    """The panels of each figure of one kind. There are none if it does not suit."""
    progress.report(f"Drawing {kind}")
    with suppress(Unsuited), presenting(subject.problems):
        panels = subject.figures[kind](subject.content, None)
        return [panels[first : first + MOST_PANELS] for first in range(0, len(panels), MOST_PANELS)]
    return []


def save_figures(result: Any, folder: Any, types: Sequence[str] = ("png",), force: bool = False) -> list[Path]:
    """Save each kind of figure that suits the result, as KIND.TYPE."""
    drawn = dict(figures(result))
    stems = _distinct(drawn)
    files = {f"{stems[kind]}.{each}": _rendered(figure, each) for kind, figure in drawn.items() for each in types}
    return write_files(folder, files, force)


def _distinct(kinds: Collection[str]) -> dict[str, str]:
    """File names that differ on Windows and macOS too, which ignore case: beside profiles_n, N is profiles_N+."""
    counts = Counter(kind.lower() for kind in kinds)
    return {kind: re.sub("[A-Z]", r"\g<0>+", kind) if counts[kind.lower()] > 1 else kind for kind in kinds}


def table(
    result: Any,
    format: str | None = None,
    *,
    kind: str | None = None,
    caption: str | None = None,
    path: Any = None,
    force: bool = False,
    digits: int | None = None,
) -> str:
    """The result's table as "text", "csv" or "latex", with only the digits that its error estimates support.

    It takes what `plot` takes, or a list of dicts, a row each, in which a tuple is a value and its relative error.
    `kind` is "outputs" or, for networks, "errors"; a run has more. `path` saves the table, and its ending (.txt, .csv
    or .tex) gives the default format. `digits` gives every result so many decimals, with a * where its error does not
    support them.
    """
    file = None if path is None else _destination(path, tuple(TABLE_TYPES))
    format = (TABLE_TYPES[file.suffix[1:].lower()] if file else "text") if format is None else format
    check_choice("format", format, tuple(TABLE_TYPES.values()))
    with decimals(digits):
        made = tabulated(result, kind)
    text = (made if caption is None else replace(made, caption=str(caption))).written(format)
    if file:
        write_files(file.parent, {file.name: text.encode()}, force)
    return text


def as_html(result: Any) -> str:
    """What a notebook shows."""
    from lnsgen.reports.page.markup import table_html
    from lnsgen.reports.page.statements import problem_html

    return problem_html(result) if isinstance(result, Problem) else str(table_html(tabulated(result)))


def as_latex(problem: Problem) -> str:
    """A problem's equations and conditions, as a notebook's export to LaTeX shows them."""
    from lnsgen.reports.page.statements import problem_latex

    return problem_latex(problem)


def tabulated(result: Any, kind: str | None = None) -> Table:
    if isinstance(result, list | tuple) and result and all(isinstance(row, Mapping) for row in result):
        return solution_tables.records(result)
    subject = subject_of(result)
    kinds = subject.tables
    kind = next(iter(kinds)) if kind is None else kind
    check_choice("kind", kind, tuple(kinds))
    with presenting(subject.problems):
        return kinds[kind](subject.content)


def _first(kinds: Mapping[str, Callable[..., Any]], subject: Subject, names: Sequence[str] | None) -> Any:
    """The panels of the first kind that suits the result and knows the names."""
    refusals = []
    for make in kinds.values():
        try:
            return make(subject.content, names)
        except SpecError as refusal:
            refusals.append(refusal)
    raise min(refusals, key=lambda refusal: isinstance(refusal, Unsuited))


def _destination(path: Any, endings: Sequence[str]) -> Path:
    file = as_path(path)
    if file.suffix[1:].lower() not in endings:
        raise SpecError(f"{file} must end in {' or '.join('.' + ending for ending in endings)}.")
    return file


def _drawn(panels: Any, subject: Subject, axes: Any, footnote: bool) -> "Figure":
    from lnsgen.reports.figures.drawing import draw

    return draw(panels, subject.footnote if footnote else "", axes)


def _rendered(figure: "Figure", kind: str) -> bytes:
    from lnsgen.reports.figures.style import rendered

    return rendered(figure, kind)
