"""A derived system as LaTeX, with long equations broken."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from lnsgen.derivation.printing import layout
from lnsgen.derivation.printing.abridging import for_reading
from lnsgen.derivation.standard_form.reading import region_bounds
from lnsgen.derivation.system import System
from lnsgen.spec.syntax.tree import Name, Node
from lnsgen.spec.syntax.typesetting import latex, latex_place, pieces, width

LINE = 68  # letters that fit beside an equation's number on an A4 page


def as_latex(system: System, numbered: bool = True) -> str:
    system = for_reading(system)
    blocks = [system_block(system, numbered), conditions_block(system, numbered)]
    if system.abbreviations:
        blocks.append(definitions_block(layout.abbreviations(system), numbered))
    return "\n".join(blocks)


def system_block(system: System, numbered: bool = True) -> str:
    sides, regions = layout.equations(system), region_bounds(system)
    return equations_block(sides.values(), numbered, [regions.get(name) for name in sides])


def equations_block(
    equations: Iterable[layout.Sides], numbered: bool = True, regions: Iterable[Sequence[Node] | None] = ()
) -> str:
    """`regions` has, for each equation that holds in one, the terms of a < y < b."""
    rows = []
    for (left, right), region in zip_longest(equations, regions):
        first, *others = pieces(right)
        whole_right = " ".join(["=", first, *others])
        tail = [whole_right] if width(whole_right) < LINE - 4 else ["= " + first, *others]
        rows.append([*pieces(left), *tail, *([rf"\qquad ({' < '.join(map(latex, region))})"] if region else [])])
    return _aligned(rows, numbered)


def conditions_block(system: System, numbered: bool = True) -> str:
    return places_block(layout.places(system), numbered)


def places_block(places: Iterable[layout.Place], numbered: bool = True) -> str:
    rows = []
    for where, conditions, similar in places:
        if shown := conditions + [(Name("start"), Name("similar"))] * similar:
            rows.append([rf"{latex_place(*where)}: \quad", *_listed(shown)])
    return _aligned(rows, numbered)


def definitions_block(definitions: Mapping[str, Node], numbered: bool = True) -> str:
    sides: list[layout.Sides] = [(Name(name), node) for name, node in definitions.items()]
    return _aligned([_listed(sides)], numbered) if sides else ""


def _listed(equations: list[layout.Sides]) -> list[str]:
    """Short equations side by side, each in one piece if it fits on a line."""
    row = []
    for left, right in equations:
        parts = [*pieces(left), "=", *pieces(right)]
        parts[-1] += r", \quad"
        row += parts if width(" ".join(parts)) > LINE - 12 else [" ".join(parts)]
    return [*row[:-1], *(last.removesuffix(r", \quad") for last in row[-1:])]


def _aligned(rows: list[list[str]], numbered: bool) -> str:
    """One numbered display a row, on as many lines as its pieces need."""
    displays = []
    for row in rows:
        lines = ["& " + row[0]]
        for piece in row[1:]:
            if width(lines[-1] + piece) + 2 * lines[-1].count("quad") > LINE:
                lines.append(r"& \qquad {}")
            lines[-1] += " " + piece
        displays.append((r" \notag \\" + "\n").join(lines))
    environment = "align" if numbered else "align*"
    return f"\\begin{{{environment}}}\n" + " \\\\[3pt]\n".join(displays) + f"\n\\end{{{environment}}}"
