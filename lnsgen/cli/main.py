"""The `lnsgen` command."""

import atexit
import gc
from importlib import import_module
from typing import Any

import click

from lnsgen import __version__
from lnsgen.cli.console import showing_progress, write_utf8
from lnsgen.errors import LnsgenError

# The module of each command, in the order of the help. A command imports the library inside its function.
COMMANDS = {
    "run": "run",
    **dict.fromkeys(("examples", "models", "new", "scale"), "specs"),
    **dict.fromkeys(("derive", "verify", "generate"), "equations"),
    **{name: name for name in ("solve", "train", "sweep", "branch")},
    **dict.fromkeys(("sensitivity", "fit", "optimize"), "inference"),
    **dict.fromkeys(("plot", "table"), "results"),
}

# New objects between two collections of garbage. At Python's own 700, it spends a tenth of a short command on
# searching the libraries that are being imported.
COLLECT_AFTER = 20_000


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = COMMANDS.get(cmd_name)
        return getattr(import_module(f"lnsgen.cli.commands.{module}"), cmd_name) if module else None

    def main(self, *arguments: Any, **options: Any) -> Any:
        write_utf8()
        gc.set_threshold(COLLECT_AFTER)
        atexit.register(gc.freeze)  # the process is about to end, so a last search of all objects would gain nothing
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with showing_progress():
                return super().invoke(ctx)
        except LnsgenError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            click.echo(f"Error: {error.filename or 'a file'}: {error.strerror or error}", err=True)
            ctx.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lnsgen")
def main() -> None:
    """Derive, verify and solve boundary-layer problems.

    SPEC is a .toml or .py file, or the name of a bundled example.

    \b
    Example:
      lnsgen run williamson_cylinder
    """
