"""The options with which commands draw and tabulate their results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lnsgen.cli.console import echo
from lnsgen.cli.options import Command, force
from lnsgen.errors import SpecError

plot = click.option(
    "--plot", "plot_folder", metavar="DIR", type=click.Path(path_type=Path), help="Save figures in this folder."
)
plot_format = click.option(
    "--plot-format",
    "plot_formats",
    multiple=True,
    type=click.Choice(["png", "pdf", "svg"], case_sensitive=False),
    help="File type of the figures; may be repeated.  [default: png]",
)
_format = click.option(
    "--format",
    "table_format",
    type=click.Choice(["text", "csv", "latex"], case_sensitive=False),
    default="text",
    show_default=True,
    help="How the table is printed.",
)


def _set_decimals(ctx: click.Context, option: click.Parameter, places: int | None) -> None:
    if places is not None:
        from lnsgen.numerics.text.decimals import decimals

        ctx.with_resource(decimals(places))


digits = click.option(
    "--digits",
    type=int,
    metavar="N",
    expose_value=False,
    callback=_set_decimals,
    help="Decimals of each result.  [default: those that its error supports]",
)


def table_format(command: Command) -> Command:
    """Give a command --format, and --digits, which holds until the command ends."""
    return _format(digits(command))


@dataclass(frozen=True)
class Display:
    """What the user asked to see."""

    plot_folder: Path | None
    plot_formats: tuple[str, ...]
    table_format: str
    force: bool

    def print_table(self, result: Any, text: Callable[[Any], str] | None = None, kind: str | None = None) -> None:
        """Print the result's table. `text` makes the command's own plain form, if it has one."""
        if text and not kind and self.table_format == "text":
            from lnsgen.numerics.text.decimals import with_mark_note

            echo(with_mark_note(text(result)))
            return
        from lnsgen.reports.display import tabulated

        table = tabulated(result, kind)
        echo(table.written(self.table_format).rstrip("\n"))
        if self.table_format == "csv":  # which has no place for them
            click.echo("".join(f"{note}\n" for note in table.notes), err=True, nl=False)

    def save_figures(self, result: Any) -> None:
        """Save every figure that suits the result, if --plot was given."""
        if self.plot_folder:
            from lnsgen.reports.display import save_figures

            paths = save_figures(result, self.plot_folder, self.plot_formats or ("png",), self.force)
            names = ", ".join(path.name for path in paths)
            click.echo(f"Figures in {self.plot_folder}: {names}" if paths else "This result has no figure.", err=True)


def displayed(command: Command) -> Command:
    """Give a command --plot, --plot-format, --format, --digits and --force, as its one argument `display`."""

    @plot
    @plot_format
    @table_format
    @force
    @wraps(command)
    def checked(
        *arguments: Any,
        plot_folder: Path | None,
        plot_formats: tuple[str, ...],
        table_format: str,
        force: bool,
        **options: Any,
    ) -> None:
        if options.get("as_json") and table_format != "text":
            raise SpecError(f"--json and --format {table_format} both say what to print. Give one of them.")
        if plot_formats and not plot_folder:
            raise SpecError("--plot-format needs a folder for the figures: add --plot DIR.")
        if plot_folder:
            from lnsgen.storage.overwriting import check_folder

            check_folder(plot_folder)
        command(*arguments, display=Display(plot_folder, plot_formats, table_format, force), **options)

    return checked
