"""`lnsgen examples`, `models`, `new` and `scale`: the commands that help to write a spec."""

from pathlib import Path

import click

from lnsgen.cli import options
from lnsgen.cli.console import echo, echo_json
from lnsgen.errors import SolveError, SpecError
from lnsgen.spec.wording import aligned
from lnsgen.storage.files import write_text
from lnsgen.storage.overwriting import check_destination

DEFAULT_EXAMPLE = "merkin_cylinder"


@click.command()
@options.as_json
def examples(as_json: bool) -> None:
    """List the bundled specs. Each name may stand for SPEC in any command.

    \b
    Example:
      lnsgen examples
      lnsgen solve falkner_skan --set beta=0
    """
    from lnsgen.spec.loading.loader import bundled, load

    titles = {name: load(name).title for name in bundled()}
    if as_json:
        echo_json({"examples": [{"name": name, "title": title} for name, title in titles.items()]})
    else:
        echo("\n".join(aligned(list(titles.items()), indent=0, gap=2)))


@click.command()
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print the tables of the page on models.")
@options.as_json
def models(name: str | None, markdown: bool, as_json: bool) -> None:
    """List the models that a spec can be built from, or show one in full.

    A spec names them as in use = ["horizontal_cylinder", "williamson", "mhd"].

    \b
    Example:
      lnsgen models
      lnsgen models williamson
    """
    from lnsgen.spec.models.catalogue import describe, model_list, model_tables, model_text
    from lnsgen.spec.models.model import bundled_models, find_model

    if markdown and (name or as_json):
        raise click.UsageError("--markdown lists all the models, and goes with neither NAME nor --json.")
    if markdown:
        echo(model_tables())
    elif as_json:
        echo_json(
            {"models": [describe(model) for model in bundled_models()]} if name is None else describe(find_model(name))
        )
    else:
        echo(model_list() if name is None else model_text(find_model(name)))


@click.command()
@click.argument("name")
@click.option(
    "--from",
    "example",
    metavar="EXAMPLE",
    help=f"What to copy.  [default: NAME if it is an example, else {DEFAULT_EXAMPLE}]",
)
@click.option("--use", multiple=True, metavar="A,B,C", help="Build it from these models, which `lnsgen models` lists.")
@options.force
def new(name: str, example: str | None, use: tuple[str, ...], force: bool) -> None:
    """Start a spec of your own in this folder, from models or as a copy of a bundled example.

    The spec is NAME.toml, or NAME.py for an example written in SymPy.

    \b
    Example:
      lnsgen new my_cylinder --use horizontal_cylinder,williamson,mhd
      lnsgen new my_sheet --from khan_pop
    """
    from lnsgen.spec.loading.copying import copy_example
    from lnsgen.spec.loading.loader import bundled

    if use and example:
        raise click.UsageError("Give --use or --from, not both.")
    if use:
        _from_models(name, ",".join(use), force)
        return
    example = example or (name if name in bundled() else DEFAULT_EXAMPLE)
    path = copy_example(example, name, force)
    echo(f"Wrote {path}, a copy of {example}. Edit it, then try: lnsgen solve {path}")


def _from_models(name: str, use: str, force: bool) -> None:
    from lnsgen.reports.remarks import parameter_remarks
    from lnsgen.spec.loading.copying import new_path
    from lnsgen.spec.models.writing import spec_text
    from lnsgen.spec.problem import Problem

    path = check_destination(new_path(name, ".toml", "Models make a .toml spec"), force=force)
    problem = Problem(use=use)  # which refuses what cannot be scaled
    remarks = parameter_remarks(problem)
    write_text(path, spec_text(use, remarks))
    echo("\n".join([problem.title, *remarks, f"Wrote {path.name}. Edit it, then try: lnsgen solve {path.name}"]))


@click.command()
@options.spec
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write the result as an ordinary spec.")
@options.force
@options.as_json
def scale(spec: str, output: Path | None, force: bool, as_json: bool) -> None:
    """Find the substitution and the groups of a bare spec, and say why they are these.

    A bare spec has `fields` in place of `unknowns`, and no substitution. Every other command takes it as it is.
    For an ordinary spec, this finds the substitution anew.

    \b
    Example:
      lnsgen scale air_plate -o air_plate_scaled.toml
    """
    from lnsgen.derivation.rescaling.api import with_scaling
    from lnsgen.spec.loading.loader import load
    from lnsgen.spec.loading.writing import as_toml
    from lnsgen.verification.driver import verify

    given = load(spec)
    problem = with_scaling(given)
    found = problem.scaling
    assert found is not None
    text = as_toml(found.tables, found.explanation.partition("\n\nThe substitution:")[0])
    if output and output.suffix.lower() != ".toml":
        raise SpecError(f"{output}: the name of a spec ends in .toml.")
    target = output and check_destination(output, lambda path: path.read_bytes() == text.encode(), force)
    verification = verify(problem)
    if failures := verification.failures:
        raise SolveError(f"The substitution that was found fails a check. {failures[0].name}: {failures[0].detail}")
    if as_json:
        echo_json({"name": problem.name, "marchable": found.marchable, **vars(found)})
    else:
        echo(f"{problem.title}\n\n{found.explanation}\n\n{str(verification).splitlines()[-1]}")
    if lost := [name for name in given.statement.outputs if name not in problem.statement.outputs]:
        click.echo(f"These outputs are written in the old unknowns, and are left out: {', '.join(lost)}.", err=True)
    if target:
        write_text(target, text)
        click.echo(f"Wrote {output}.", err=True)
