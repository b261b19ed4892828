"""`lnsgen sweep`."""

import signal
from pathlib import Path
from typing import Any

import click

from lnsgen.cli import options, ranges
from lnsgen.cli.console import echo, echo_json
from lnsgen.cli.display import Display, displayed
from lnsgen.errors import SolveError
from lnsgen.spec.wording import listed

PRINTED_POINTS = 200  # a larger sweep that is saved is not printed as text too
PLOTTED_POINTS = 200  # --plot draws the profiles of a sweep up to this size
NAMED_FAILURES = 3


@click.command()
@options.spec
@click.option(
    "--over",
    multiple=True,
    metavar="NAME=A:B:COUNT|V1,V2,...",
    callback=ranges.read_grid,
    help="The points of a parameter: evenly spaced, or listed.",
)
@click.option("--cases", metavar="FILE.csv", help="One point a row, with any `label` and columns like `Nu [source]`.")
@click.option("--one-at-a-time", is_flag=True, help="Vary each parameter alone, about the other values.")
@options.case
@click.option("--method", type=click.Choice(["spectral", "scipy"]), default="spectral", show_default=True)
@options.tol
@options.eta_max
@click.option("--profiles", is_flag=True, help="Keep the profiles too.")
@click.option("--eta", metavar="A:B:COUNT|V1,V2,...", help="Keep the profiles at these points.")
@click.option("--jobs", type=int, default=1, show_default=True, help="Local processes.")
@click.option("--scheduler", metavar="ADDRESS", help="Solve on this dask.distributed cluster.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Save in this .nc or .csv file. The same command then resumes an interrupted sweep.",
)
@displayed
@options.as_json
def sweep(
    spec: str,
    over: dict[str, list[float]],
    profiles: bool,
    eta: str | None,
    output: Path | None,
    display: Display,
    as_json: bool,
    **settings: Any,
) -> None:
    """Solve over a grid of parameters, or a list of cases. xi sweeps like any other.

    Each point has its own error estimate. One that fails is left empty, with its cause, and makes the exit status 1,
    unless it merely lies past separation. With --set xi=separation, each point is solved where its layer separates.

    \b
    Example:
      lnsgen sweep williamson_cylinder --level 2 --over Pr=0.7,1,7 --over xi=0:1:6 -o study.nc
    """
    from lnsgen.studies.sweep import dataset
    from lnsgen.studies.sweep import driver as sweeping

    if not over and settings["cases"] is None:
        raise click.UsageError("Give the points: --over Pr=0.7,1,7, or --cases FILE.csv.")
    places = None if eta is None else ranges.read_points(eta, "--eta")
    try:
        table = sweeping.sweep(
            spec, over, profiles=profiles, eta=places, output=output, force=display.force, **settings
        )
    except KeyboardInterrupt:
        advice = "Run the same command again to resume." if output else "With -o FILE, a sweep can be resumed."
        click.echo(f"\nInterrupted. {advice}", err=True)
        raise SystemExit(128 + signal.SIGINT) from None
    size = table[dataset.named(table, "failure")[0]].size
    truncation = sweeping.truncation_at_ends(table)
    if as_json:
        echo_json(dataset.as_dict(table) | {"truncation_errors": truncation})
    elif output and size > PRINTED_POINTS and display.table_format == "text":
        echo("\n".join([f"{size:,} points are in {output}.", *_notes(table, truncation)]))
    else:
        display.print_table(table.assign_attrs(notes="\n".join(_notes(table, truncation))))

    failures = dataset.failures(table)
    if display.plot_folder and len(failures) < size:
        drawn = table
        # Solved again, so that --plot changes nothing that is saved.
        if size <= PLOTTED_POINTS and settings["cases"] is None and not dataset.named(table, "profile"):
            drawn = sweeping.sweep(spec, over, profiles=True, **settings)
        display.save_figures(drawn)
    if len(failures) > dataset.separated(table):
        causes = "".join(f"\n  {listed(point)}: {cause}" for point, cause in failures[:NAMED_FAILURES])
        more = f"\n  and {len(failures) - NAMED_FAILURES:,} more." * (len(failures) > NAMED_FAILURES)
        raise SolveError(f"{len(failures):,} of {size:,} points failed.{causes}{more}")


def _notes(table: Any, truncation: list[dict[str, Any]]) -> list[str]:
    distances = [
        f"{'unknown' if end['truncation_error'] is None else format(end['truncation_error'], '.1e')}"
        f" at {listed(end['values'])}"
        for end in truncation
    ]
    return [*table.attrs["notes"].splitlines(), *[f"Truncation error: {'; '.join(distances)}."] * bool(distances)]
