"""`lnsgen derive`, `verify` and `generate`: the commands that print, check and emit the equations."""

from pathlib import Path
from typing import Any

import click

import lnsgen
from lnsgen.cli import options
from lnsgen.cli.console import echo, echo_json
from lnsgen.errors import LnsgenError
from lnsgen.storage.files import strict_json, write_text
from lnsgen.storage.overwriting import check_destination


@click.command()
@options.spec
@options.case
@click.option("--format", "form", type=click.Choice(["text", "latex"]), default="text", show_default=True)
@click.option("--working", is_flag=True, help="Show each term in the new variables, and the factor divided out.")
@options.as_json
@options.force
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to a new file instead.")
def derive(
    spec: str,
    level: str | None,
    closure: str,
    values: dict[str, float],
    form: str,
    working: bool,
    as_json: bool,
    output: Path | None,
    force: bool,
) -> None:
    """Print the derived system (by default at level 2).

    \b
    Example:
      lnsgen derive williamson_cylinder --level 2
    """
    from lnsgen.derivation.printing import listing, typeset
    from lnsgen.derivation.working import show_working
    from lnsgen.spec.syntax.notation import written_equation

    output = output and check_destination(output, force=force)
    problem = lnsgen.load(spec)
    system, statement = lnsgen.derive(problem, level, closure, values), problem.statement
    readings = {"Read as derivatives": statement.read_as_derivatives, "Read as constants": statement.read_as_constants}
    steps = show_working(problem) if working else {}
    lines = {heading: list(map(written_equation, rows)) for heading, rows in steps.items()}
    if as_json:
        more = {key.lower().replace(" ", "_"): names for key, names in readings.items()}
        text = strict_json(listing.as_dict(system) | more | ({"working": lines} if working else {}))
    elif form == "latex":
        text = "\n".join([*map(typeset.equations_block, steps.values()), typeset.as_latex(system)])
    else:
        read = {heading: [", ".join(names)] for heading, names in readings.items() if names}
        text = listing.as_text(system, read | lines)
    if output:
        write_text(output, text + "\n")
    else:
        echo(text)


@click.command()
@options.spec
@options.case
@click.option("--against", metavar="PRINTED.toml", help="Check these printed equations instead of the derivation.")
@options.as_json
@click.pass_context
def verify(ctx: click.Context, spec: str, as_json: bool, **settings: Any) -> None:
    """Check the derivation, or someone's printed equations.

    Test functions go through the equations as the spec writes them, and through the derived PDE, levels 1 and 2 and
    the level asked for. The exit status is 1 if a check fails.

    \b
    Examples:
      lnsgen verify williamson_cylinder
      lnsgen verify williamson_cylinder_frozen --against printed.toml
    """
    verification = lnsgen.verify(spec, **settings)
    if as_json:
        echo_json(verification.as_dict())
    else:
        echo(str(verification))
    ctx.exit(0 if verification.ok else 1)


@click.command()
@options.spec
@click.option(
    "--level", "levels", multiple=True, metavar="N", help="A level, or full; repeat for more.  [default: 1, 2]"
)
@click.option(
    "--target",
    "targets",
    multiple=True,
    type=click.Choice(["scipy", "torch", "matlab", "latex", "docx"]),
    help="A target; repeat for more.  [default: scipy, torch]",
)
@options.closure
@options.values
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), help="The folder.  [default: generated/NAME]"
)
@click.option("--plain", is_flag=True, help="A short script for these values, for SciPy or MATLAB.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a file is not current.")
@options.force
@options.as_json
def generate(spec: str, check: bool, as_json: bool, **settings: Any) -> None:
    """Write standalone code that needs no lnsgen.

    Values given with --set become the defaults of the files. Where they make the equations singular, the files hold
    the limit.

    \b
    Example:
      lnsgen generate merkin_cylinder --level 2 --target scipy -o merkin
    """
    found = lnsgen.generate(spec, check=check, **settings)
    states = {str(path): state if check or state == "current" else "written" for path, state in found.files.items()}
    if as_json:
        echo_json({"ok": not (check and found.stale), "folder": str(found.folder), "files": states})
    else:
        echo("\n".join(f"{state:8}{path}" for path, state in states.items()))
    if check and found.stale:
        raise LnsgenError(f"{len(found.stale)} of {len(states)} files are not current. Run this without --check.")
