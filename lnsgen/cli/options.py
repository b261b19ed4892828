"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import partial
from glob import escape
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from lnsgen.errors import SpecError
from lnsgen.spec.limits import CLOSURES, SEPARATION

Command = Callable[..., None]


def number(text: str, where: str) -> float:
    """A number as typed on the command line: 0.5, 1e-3, inf, pi/2."""
    from lnsgen.spec.syntax.notation import read_number

    return read_number(text, where)


def assignments(texts: tuple[str, ...], option: str, example: str) -> dict[str, str]:
    """The NAME=TEXT words of a repeated option, by name."""
    from lnsgen.spec.syntax.notation import plain_name

    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise SpecError(f"{option} {text}: write it as in {option} {example}.")
        name = plain_name(name.strip())
        if name in found:
            raise SpecError(f"{option} names {name} twice.")
        found[name] = value
    return found


def _read_values(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float | str]:
    given = assignments(texts, "--set", "Pr=0.7").items()
    return {name: SEPARATION if text.strip() == SEPARATION else number(text, f"--set {name}") for name, text in given}


def _complete_spec(ctx: click.Context, argument: click.Parameter, typed: str) -> list[CompletionItem]:
    """The bundled examples that fit, or else files."""
    from lnsgen.spec.loading.loader import bundled

    examples = [CompletionItem(name) for name in bundled() if typed and name.startswith(typed)]
    files = [CompletionItem(str(path)) for path in Path().glob(f"{escape(typed)}*")] if examples else []
    return [*examples, *files] or [CompletionItem(typed, type="file")]


def number_option(flag: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that the command gets as a float, or as None."""

    def read(ctx: click.Context, option: click.Parameter, text: str | None) -> float | None:
        return None if text is None else number(text, flag)

    return click.option(flag, metavar=metavar, callback=read, help=help)


spec = click.argument("spec", shell_complete=_complete_spec)
values = click.option(
    "--set", "values", multiple=True, metavar="NAME=VALUE", callback=_read_values, help="Give a parameter a value."
)
level = click.option("--level", metavar="1|2|...|full", help="Level of truncation; full is the PDE itself.")
closure = click.option(
    "--closure",
    type=click.Choice(CLOSURES),
    default="derivative",
    show_default=True,
    help="What the last level drops.",
)
tol = number_option("--tol", "T", "Relative error of the outputs.  [default: 1e-9; 1e-7 when marching]")
eta_max = number_option("--eta-max", "X", "Cut the infinite domain here, to reproduce an article.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force_option = partial(
    click.option,
    "--force",
    "--overwrite",
    "force",
    is_flag=True,
    help="Replace files that were edited, or hold other work.",
)
force = force_option()


def case(command: Command) -> Command:
    """Give a command --level, --closure and --set."""
    return level(closure(values(command)))
