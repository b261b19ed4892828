"""A problem and its derived systems as typeset blocks, for the page and for notebooks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from markupsafe import Markup

from lnsgen.reports.labels import latex_number
from lnsgen.reports.naming import NAMING, latex_unit
from lnsgen.reports.page.markup import CELL_STYLE, formula
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.tree import Name, Node
from lnsgen.spec.syntax.typesetting import latex, latex_place, latex_text, pieces

if TYPE_CHECKING:
    from lnsgen.derivation.system import System


@dataclass(frozen=True)
class Row:
    formulas: list[list[str]]  # each in pieces of LaTeX
    name: str = ""  # an equation's, in the user's words
    place: str = ""  # where conditions hold, in LaTeX


@dataclass(frozen=True)
class Block:
    heading: str
    rows: list[Row]


def problem_blocks(problem: Problem, values: Mapping[str, float]) -> list[Block]:
    """The problem as its spec states it."""
    statement = problem.statement
    places = [((Name(p.variable), p.position), [c.sides for c in p.conditions]) for p in statement.places]
    equations = {name: equation.sides for name, equation in statement.equations.items()}
    blocks = [
        _equations(equations, statement.region_bounds),
        _conditions(places),
        _definitions("Definitions", statement.define),
        _definitions("Coordinates", statement.coordinates),
        _definitions("Substitution", statement.substitution),
        _definitions("Groups", statement.groups),
        _definitions("Outputs", statement.outputs),
        _definitions("Profiles", statement.profiles),
        Block("Values", [Row(settings(values))] if values else []),
    ]
    return [block for block in blocks if block.rows]


def system_blocks(system: "System", results: bool) -> list[Block]:
    """The equations and conditions; with `results`, also what is read off their solution."""
    from lnsgen.derivation.printing import layout
    from lnsgen.derivation.printing.abridging import for_reading
    from lnsgen.derivation.standard_form.reading import region_bounds

    system = for_reading(system)
    blocks = [
        _equations(layout.equations(system), region_bounds(system).get),
        _conditions((place.where, place.conditions) for place in layout.places(system)),
    ]
    if results:
        blocks += [
            _definitions("Abbreviations", layout.abbreviations(system)),
            _definitions("Outputs", layout.outputs(system)),
            _definitions("Profiles", layout.profiles(system)),
        ]
    return [block for block in blocks if block.rows]


def working_blocks(problem: Problem) -> list[Block]:
    from lnsgen.derivation.working import show_working

    return [
        Block(heading, [Row([_equation(*sides)]) for sides in rows]) for heading, rows in show_working(problem).items()
    ]


def settings(values: Mapping[str, float]) -> list[list[str]]:
    naming = NAMING.get()
    units = {name: r"\;" + latex_unit(unit) for name, unit in naming.units.items()}
    return [[f"{naming.latex(n)} = {latex_number(f'{value:.10g}')}{units.get(n, '')}"] for n, value in values.items()]


def problem_html(problem: Problem) -> str:
    """What a notebook shows."""
    line = Markup(
        '<tr><th style="{0}">{1}</th><td style="{0};font-size:120%;line-height:2.6">{2}</td><td>{3}</td></tr>'
    )
    whole = Markup('<span style="display:inline-block;margin-right:2em">{}</span>')
    lines = []
    for block in problem_blocks(problem, problem.values):
        for index, row in enumerate(block.rows):
            place = [[row.place + r"\,:"]] if row.place else []
            parts = map(formula, [*place, *row.formulas])
            shown = Markup().join(map(whole.format, parts))
            lines.append(line.format(CELL_STYLE, "" if index else block.heading, shown, row.name))
    page = Markup('<div class="tex2jax_ignore mathjax_ignore"><p><b>{}</b></p><table>{}</table></div>')
    return str(page.format(problem.title, Markup("\n").join(lines)))


def problem_latex(problem: Problem) -> str:
    """What a notebook shows once it is exported to PDF."""
    paragraphs = [rf"\textbf{{{latex_text(problem.title)}}}"]
    for block in problem_blocks(problem, problem.values):
        paragraphs.append(rf"\emph{{{block.heading}}}")
        for row in block.rows:
            formulas = ", ".join(rf"$\displaystyle {' '.join(each)}$" for each in row.formulas)
            paragraphs.append(f"${row.place}$: {formulas}" if row.place else formulas)
    return "\n\n".join(paragraphs)


def _equations(sides: Mapping[str, tuple[Node, Node]], bounds: Callable[[str], Iterable[Node] | None]) -> Block:
    rows = [Row([_equation(*sides[name])], name, " < ".join(map(latex, bounds(name) or ()))) for name in sides]
    return Block("Equations", rows)


def _conditions(places: Iterable[tuple[tuple[Node, Node], list[tuple[Node, Node]]]]) -> Block:
    rows = [Row([_equation(*sides) for sides in held], place=latex_place(*where)) for where, held in places if held]
    return Block("Conditions", rows)


def _equation(left: Node, right: Node) -> list[str]:
    first, *others = pieces(right)
    return [*pieces(left), "= " + first, *others]


def _definitions(heading: str, entries: Mapping[str, Node]) -> Block:
    formulas = [_equation(Name(name), node) for name, node in entries.items()]
    return Block(heading, [Row(formulas)] if formulas else [])
