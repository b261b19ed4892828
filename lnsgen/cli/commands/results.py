"""`lnsgen plot` and `table`: the commands that show saved results."""

from pathlib import Path
from typing import Any

import click

import lnsgen
from lnsgen.cli import display, options
from lnsgen.cli.console import echo
from lnsgen.errors import SpecError

_files = click.argument("files", metavar="RESULT...", nargs=-1, required=True, type=click.Path(path_type=Path))
_labels = click.option("--label", "labels", multiple=True, metavar="TEXT", help="What to call a result; one for each.")


def _read(files: tuple[Path, ...], labels: tuple[str, ...]) -> Any:
    """One result, a list of them, or a dict by label."""
    if labels and not len(files) == len(labels) == len(set(labels)):
        raise SpecError(f"Give --label once for each of the {len(files)} files, each time with other words.")
    results = [lnsgen.load_result(file) for file in files]
    if len(results) == 1 and not labels:
        return results[0]
    solutions = [isinstance(result, lnsgen.Solution) for result in results]
    if not all(solutions) and any(type(result).__name__ != "Branch" for result in results):
        raise SpecError("Results that are labelled, or shown together, must be all solutions or all branches.")
    return dict(zip(labels, results, strict=True)) if labels else results


@click.command()
@_files
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The .pdf, .png or .svg file.")
@click.option("--kind", metavar="KIND", help="Such as profiles, outputs, along, streamlines.  [default: the first]")
@click.option("--names", multiple=True, metavar="NAME,...", help="The profiles or outputs, a panel each.")
@_labels
@display.digits
@options.force
def plot(
    files: tuple[Path, ...],
    output: Path,
    kind: str | None,
    names: tuple[str, ...],
    labels: tuple[str, ...],
    force: bool,
) -> None:
    """Draw one figure from saved results. Several solutions or branches become a family of curves.

    \b
    Example:
      lnsgen plot air.json water.json --kind along --names Nu -o nusselt.pdf
    """
    from lnsgen.spec.syntax.typography import plain

    wanted = [plain(name) for text in names for name in text.split(",")]
    lnsgen.plot(_read(files, labels), kind, names=wanted or None, path=output, force=force)


@click.command()
@_files
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Save in this .txt, .csv or .tex file.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "latex"], case_sensitive=False),
    help="[default: that of the file, else text]",
)
@click.option("--caption", metavar="TEXT", help="In place of the problem's title.")
@_labels
@display.digits
@options.force
def table(
    files: tuple[Path, ...],
    output: Path | None,
    form: str | None,
    caption: str | None,
    labels: tuple[str, ...],
    force: bool,
) -> None:
    """Make one table from saved results.

    \b
    Example:
      lnsgen table air.json water.json --label air --label water --digits 4 -o nusselt.tex
    """
    text = lnsgen.table(_read(files, labels), form, caption=caption, path=output, force=force)
    if not output:
        echo(text.rstrip("\n"))
