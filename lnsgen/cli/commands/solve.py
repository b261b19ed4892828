"""`lnsgen solve`."""

from pathlib import Path
from typing import Any

import click

from lnsgen.cli import options
from lnsgen.cli.console import echo, echo_json
from lnsgen.cli.display import Display, displayed


@click.command()
@options.spec
@options.case
@click.option(
    "--method",
    type=click.Choice(["spectral", "scipy"]),
    default="spectral",
    show_default=True,
    help="Chebyshev collocation, or solve_bvp on the generated module.",
)
@options.tol
@options.eta_max
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Save the result in this file.")
@options.as_json
@displayed
def solve(spec: str, output: Path | None, as_json: bool, display: Display, **settings: Any) -> None:
    """Find one solution, and say how far it can be trusted.

    No guess, grid or far-field length is needed. The level defaults to the spec's, else to full (2 with --method
    scipy). A truncated result comes with its distance from the full PDE.

    \b
    Example:
      lnsgen solve williamson_cylinder --level 2 --set Pr=7 --set xi=1
    """
    from lnsgen.numerics.text.summary import as_text
    from lnsgen.solvers import driver

    if output:
        from lnsgen.studies.saved import result_destination

        result_destination(output, display.force)
    solution = driver.solve(spec, **settings)
    if as_json:
        echo_json(solution.as_dict())
    else:
        display.print_table(solution, as_text)
        if solution.case.problem.scaling and display.table_format == "text":
            from lnsgen.reports.remarks import parameter_remarks

            for remark in parameter_remarks(solution.case.problem):
                echo(remark)
    if output:
        solution.save(output, display.force)
    display.save_figures(solution)
