"""`lnsgen sensitivity`, `fit` and `optimize`: the commands that study how outputs depend on parameters."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lnsgen.cli import display, options, ranges
from lnsgen.cli.console import echo, echo_json


def _checked(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    from lnsgen.studies.saved import result_destination

    return path and result_destination(path, ctx.meta["force"])


def _saves_solution(command: options.Command) -> options.Command:
    """Give a command -o and --force. The file is checked before the work starts."""
    saved = click.option(
        "-o", "--output", type=click.Path(path_type=Path), callback=_checked, help="Save the solution in this file."
    )
    return saved(options.force_option(is_eager=True, expose_value=False, callback=_remember_force)(command))


def _remember_force(ctx: click.Context, option: click.Parameter, force: bool) -> None:
    ctx.meta["force"] = force


def _show(found: Any, table: Callable[[Any], Any], table_format: str, as_json: bool, path: Path | None = None) -> None:
    if path:
        replace(found.solution, findings=found.findings()).save(path, force=True)  # the option has checked it
    if as_json:
        echo_json(found.as_dict())
    else:
        from lnsgen.reports.naming import presenting

        with presenting([found.solution.problem]):
            echo(table(found).written(table_format).rstrip("\n"))


@click.command()
@options.spec
@click.option("--by", multiple=True, metavar="NAME,...", help="The parameters.  [default: those of --over, or all]")
@ranges.box
@options.case
@options.tol
@options.eta_max
@click.option("--samples", type=int, default=2048, show_default=True, help="The most solutions for Sobol indices.")
@click.option("--seed", type=int, default=0, show_default=True, help="Of the points at which the box is sampled.")
@display.table_format
@options.as_json
def sensitivity(
    spec: str, by: tuple[str, ...], over: dict[str, Any], table_format: str, as_json: bool, **settings: Any
) -> None:
    """Give the outputs' derivatives by the parameters; with --over, also their Sobol indices over that box.

    \b
    Example:
      lnsgen sensitivity williamson_cylinder --level 2 --over Pr=0.7:7 --over M=0:2
    """
    from lnsgen.reports.tables.finding_tables import sensitivity_table
    from lnsgen.studies.inference import sensitivities

    found = sensitivities.sensitivity(spec, ",".join(by) if by else None, over=over or None, **settings)
    _show(found, sensitivity_table, table_format, as_json)


@click.command()
@options.spec
@click.argument("data")
@click.option("--free", multiple=True, required=True, metavar="NAME,...", help="The parameters to estimate.")
@ranges.box
@options.case
@options.tol
@options.eta_max
@_saves_solution
@display.table_format
@options.as_json
def fit(
    spec: str,
    data: str,
    free: tuple[str, ...],
    over: dict[str, Any],
    output: Path | None,
    table_format: str,
    as_json: bool,
    **settings: Any,
) -> None:
    """Estimate parameters from measurements, with standard errors.

    DATA is a CSV file. Columns named after outputs or profiles hold measurements, and NAME_sigma their uncertainties.
    Columns named after parameters, xi or eta hold the conditions of each row. --set moves the start of the search,
    and --over keeps it in a range.

    \b
    Example:
      lnsgen fit williamson_cylinder measured.csv --free Pr,M --level 2
    """
    from lnsgen.reports.tables.finding_tables import fit_table
    from lnsgen.studies.inference import fitting

    found = fitting.fit(spec, data, ",".join(free), over=over or None, **settings)
    _show(found, fit_table, table_format, as_json, output)


@click.command()
@options.spec
@click.option("--maximize", "--maximise", metavar="EXPR", help="A formula in the outputs and parameters.")
@click.option("--minimize", "--minimise", metavar="EXPR", help="The same, to be made least.")
@ranges.box
@click.option("--subject-to", multiple=True, metavar="TEXT", help='A constraint, such as "Cf <= 0.5".')
@options.case
@options.tol
@options.eta_max
@click.option("--starts", type=int, default=4, show_default=True, help="Searches, from the best points of a survey.")
@click.option("--seed", type=int, default=0, show_default=True, help="Of the survey's points.")
@_saves_solution
@display.table_format
@options.as_json
def optimize(spec: str, output: Path | None, table_format: str, as_json: bool, **settings: Any) -> None:
    """Find the best parameters in a box. If no point meets the constraints, the exit status is 1.

    \b
    Example:
      lnsgen optimize williamson_cylinder --level 2 --maximize Nu \\
        --over M=0:2 --over Pr=0.7:7 --subject-to "Sh >= 0.35"
    """
    from lnsgen.reports.tables.finding_tables import optimum_table
    from lnsgen.studies.inference import optimisation

    _show(optimisation.optimize(spec, **settings), optimum_table, table_format, as_json, output)
