"""`lnsgen run`."""

from pathlib import Path
from typing import Any

import click

from lnsgen.cli import options, ranges
from lnsgen.cli.console import echo_json
from lnsgen.cli.display import Display, displayed
from lnsgen.errors import SolveError


@click.command()
@options.spec
@click.option(
    "-o", "--output", metavar="DIR", type=click.Path(path_type=Path), help="Write here.  [default: results/NAME]"
)
@options.values
@click.option(
    "--level", "levels", multiple=True, metavar="N", help="A level to check; may be repeated.  [default: 1, 2]"
)
@options.closure
@ranges.box
@options.number_option("--tol", "T", "How far the methods may differ, relatively.  [default: 1e-6]")
@click.option("--seed", type=int, default=0, show_default=True, help="The networks' seed.")
@click.option(
    "--table",
    type=click.Choice(["outputs", "agreement", "validity", "independence"]),
    help="Print this table of the report alone.",
)
@displayed
@options.as_json
def run(
    spec: str, levels: tuple[str, ...], table: str | None, display: Display, as_json: bool, **settings: Any
) -> None:
    """Derive, verify, solve, train, cross-validate, and write a report.

    Each level is solved by collocation, by SciPy and by a network, and is measured against the full PDE. The folder
    gets report.html, summary.json and the generated modules. The exit status is 1 if verification fails or the methods
    disagree; the report is written all the same. --over takes the range of xi that the report follows, by default from
    the leading edge to the station.

    \b
    Examples:
      lnsgen run williamson_cylinder
      lnsgen run merkin_cylinder --set Pr=0.7 --over xi=0:3 -o air
    """
    import lnsgen

    done = lnsgen.run(spec, levels=levels or None, force=display.force, **settings)
    if as_json:
        echo_json(done.as_dict())
    elif done.answer or display.table_format == "text":
        display.print_table(done, str, table if done.answer else None)
    if done.answer:
        display.save_figures(done)
    if not done.ok:
        raise SolveError("\n".join(done.failures))
