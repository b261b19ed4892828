"""`lnsgen branch`."""

from itertools import product
from math import prod
from pathlib import Path

import click

from lnsgen.cli import options, ranges
from lnsgen.cli.console import echo_json
from lnsgen.cli.display import Display, displayed
from lnsgen.errors import SpecError

MOST_BRANCHES = 100
Over = tuple[dict[str, tuple[float, float]], dict[str, list[float]]]


def _read_over(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Over:
    """The range to follow, and the points of the parameters that make a family."""
    words = options.assignments(texts, "--over", "Pr=0.5:2")
    listed = {name: text for name, text in words.items() if len(words) > 1 and text.count(":") != 1}
    spans = {name: ranges.read_range(text, f"--over {name}") for name, text in words.items() if name not in listed}
    points = {name: ranges.read_points(text, f"--over {name}") for name, text in listed.items()}
    if prod(map(len, points.values())) > MOST_BRANCHES:
        raise SpecError(f"--over asks for more than the limit of {MOST_BRANCHES} branches.")
    return spans, points


@click.command()
@options.spec
@click.option(
    "--over",
    multiple=True,
    metavar="NAME=A:B|V1,V2,...",
    callback=_read_over,
    help="The range to follow. A list of another parameter's values gives a branch for each.",
)
@options.number_option("--at", "VALUE", "List every solution on the curve at this value.")
@options.case
@options.number_option("--tol", "T", "Relative error of the folds and of the listed solutions.  [default: 1e-9]")
@options.eta_max
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Save the curve, as JSON or as .csv."
)
@options.as_json
@displayed
def branch(
    spec: str,
    over: Over,
    at: float | None,
    level: str | None,
    closure: str,
    values: dict[str, float],
    tol: float | None,
    eta_max: float | None,
    output: Path | None,
    as_json: bool,
    display: Display,
) -> None:
    """Follow a curve of solutions through its folds.

    Either end of the range may lie beyond a fold. If the spec has `time`, each solution comes with its leading
    eigenvalue: disturbances go as exp(-eigenvalue * time). The level defaults to the spec's, else to 2.
    A family is saved as NAME-1, NAME-2 and so on.

    \b
    Examples:
      lnsgen branch shrinking_sheet --over lambda=-1.5:0 --at -1.2
      lnsgen branch sheet.toml --over lambda=-3:0 --over S=2,2.5,3 --plot figures
    """
    from lnsgen.solvers.bifurcation import driver as branching
    from lnsgen.solvers.bifurcation.curve_text import as_text
    from lnsgen.studies.saved import result_destination

    span, points = over
    if twice := sorted(points.keys() & values.keys()):
        raise SpecError(f"{twice[0]} is given by both --over and --set.")
    cases = [dict(zip(points, case, strict=True)) for case in product(*points.values())]
    numbers = [f"-{k}" for k in range(1, len(cases) + 1)] if points else [""]
    files = [result_destination(output.with_stem(output.stem + k), display.force) for k in numbers] if output else []
    found = [branching.branch(spec, span, at, level, closure, values | case, tol, eta_max) for case in cases]
    result = found if points else found[0]
    if as_json:
        echo_json({"branches": [each.as_dict() for each in found]} if points else found[0].as_dict())
    else:
        display.print_table(result, None if points else as_text)
    for each, file in zip(found, files, strict=False):
        each.save(file, display.force)
    display.save_figures(result)
