"""Several branches in one bifurcation diagram and one table, each with its critical values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lnsgen.errors import SpecError
from lnsgen.numerics.text.decimals import PLACES, decimals
from lnsgen.reports import branch_views
from lnsgen.reports.family import Family, Unsuited, chosen
from lnsgen.reports.figures import profile_figures
from lnsgen.reports.figures.panels import Curve, Curves
from lnsgen.reports.labels import Label, equation, level_name, numbered, symbol, tell_apart, varied_names
from lnsgen.reports.tables.table import Cell, Symbol, Table, setting
from lnsgen.solvers.bifurcation.curve import Branch

LEGEND_DECIMALS = 4  # as critical values are usually quoted


@dataclass(frozen=True)
class Branches:
    members: tuple[Branch, ...]
    labels: tuple[Label, ...]

    @classmethod
    def of(cls, result: object) -> "Branches | None":
        """From a list of branches, or a dict of them by label."""
        members = (
            tuple(result.values() if isinstance(result, Mapping) else result)
            if isinstance(result, Mapping | list | tuple)
            else ()
        )
        if not members or not all(isinstance(member, Branch) for member in members):
            return None
        if len(parameters := dict.fromkeys(member.parameter for member in members)) > 1:
            raise SpecError(f"Branches that are shown together must share a parameter, not {' and '.join(parameters)}.")
        return cls(
            members, tuple(Label((str(key),)) for key in result) if isinstance(result, Mapping) else _labels(members)
        )

    @property
    def outputs(self) -> list[str]:
        first, *others = (member.points[0].outputs for member in self.members)
        return [name for name in first if all(name in outputs for outputs in others)]


def _labels(members: Sequence[Branch]) -> tuple[Label, ...]:
    """All that sets each branch apart."""
    aspects = [[member.problem.name for member in members], [level_name(member.level) for member in members]]
    telling = [aspect for aspect in aspects if len(set(aspect)) > 1]
    values = [member.values for member in members]
    labels = tell_apart(telling, values, varied_names(values))
    return tuple(labels if len(set(labels)) == len(labels) else numbered(labels, "branch"))


def diagram(family: Branches, names: Sequence[str] | None) -> list[Curves]:
    """A colour and a marker of the folds for each branch. A line is solid unless it is known to be unstable."""
    if any(len(member.points) < 2 for member in family.members):
        raise Unsuited("A curve has no length to draw.")
    panels = []
    for name in chosen(names, family.outputs, "output"):
        curves: list[Curve] = []
        ranges = []
        for series, (branch, label) in enumerate(zip(family.members, family.labels, strict=True)):
            (own,) = branch_views.diagram(replace(branch, solutions=[]), [name])
            lines = [curve for curve in own.curves if curve.marker is None]
            curves += [replace(line, label="", series=series, dashes=line.series) for line in lines]
            folds = [[fold.values[branch.parameter], fold.outputs[name]] for fold in branch.folds]
            entry = ", ".join(filter(None, [label.for_figure(), *_critical_values(branch)]))
            curves.append(Curve([x for x, _ in folds], [y for _, y in folds], "", series, marker=series))
            curves.append(Curve([], [], entry, series, marker=series if folds else None, dashes=0))
            ranges.append(own.y_range or (min(min(line.y) for line in lines), max(max(line.y) for line in lines)))
        if any(branch.judged for branch in family.members):
            curves += [Curve([], [], branch_views.STABILITY[not dashes], dashes=dashes) for dashes in (0, 1)]
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        y_range = (low - (high - low) / 20, high + (high - low) / 20) if high > low else None
        panels.append(Curves(symbol(family.members[0].parameter), symbol(name), curves, y_range=y_range))
    return panels


def _critical_values(branch: Branch) -> list[str]:
    with decimals(LEGEND_DECIMALS if PLACES.get() is None else None):
        places = [branch_views.within(fold.values[branch.parameter], fold.value_error) for fold in branch.folds]
    return [
        equation(branch.parameter, str(place), f"c{k if len(places) > 1 else ''}") for k, place in enumerate(places, 1)
    ]


def profiles(family: Branches, names: Sequence[str] | None) -> list[Curves]:
    """The solutions at the chosen value: a colour for each branch, and dashes for its second and later solutions."""
    layers, solutions = [], []
    for series, (branch, label) in enumerate(zip(family.members, family.labels, strict=True)):
        for rank, solution in enumerate(branch.solutions):
            layers.append(
                profile_figures.Layer.of(solution.profiles, "" if rank else label.for_figure(), series, dashes=rank)
            )
            solutions.append(solution)
    if not solutions:
        raise Unsuited("The branches hold no profiles. Ask for the solutions at a value, with at=...")
    most, together = max(len(branch.solutions) for branch in family.members), Family(tuple(solutions))
    keys = [Curve([], [], f"solution {rank + 1}", dashes=rank) for rank in range(most)] if most > 1 else []
    return profile_figures.profile_panels(layers, together.statement.eta, together.profile_names(names), keys)


def solutions_table(family: Branches) -> Table:
    """The branches' tables, one under another, after the columns that tell them apart."""
    tables = [branch_views.solutions_table(member) for member in family.members]
    columns = list(dict.fromkeys(heading for table in tables for heading in table.header))
    worded = any(label.words for label in family.labels)
    header: list[Cell] = [*["case"] * worded, *(Symbol(name) for name, _ in family.labels[0].settings)]
    rows = []
    for label, table in zip(family.labels, tables, strict=True):
        start = [*[", ".join(label.words)] * worded, *(setting(value) for _, value in label.settings)]
        for row in table.rows or [["no fold"]]:
            cells = dict(zip(table.header, row, strict=False))
            rows.append([*start, *(cells.get(heading, "") for heading in columns)])
    caption = "; ".join(dict.fromkeys(table.caption for table in tables))
    notes: dict[str, list[Label]] = {}
    for label, table in zip(family.labels, tables, strict=True):
        for note in table.notes:
            notes.setdefault(note, []).append(label)
    told = [
        note if len(held) == len(tables) else f"{'; '.join(map(str, held))}: {note}" for note, held in notes.items()
    ]
    return Table(caption, [*header, *columns], rows, told)


FIGURES: dict[str, Callable[..., Any]] = {"branch": diagram, "profiles": profiles}
