"""`lnsgen train`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lnsgen.cli import options, ranges
from lnsgen.cli.console import echo_json
from lnsgen.cli.display import Display, displayed
from lnsgen.errors import SpecError

if TYPE_CHECKING:
    from lnsgen.numerics.solution import Solution

INTERRUPTED = 130  # the exit status, as shells report Ctrl-C


def _read_epochs(ctx: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is not None and not re.fullmatch(r" *[0-9]{1,9}( *, *[0-9]{1,9})*,? *", text):
        raise SpecError(f"--snapshots {text}: list whole numbers of epochs, as in 100,12000.")
    return None if text is None else [int(word) for word in re.findall("[0-9]+", text)]


@click.command()
@options.spec
@options.case
@ranges.box
@click.option(
    "--recipe",
    type=click.Choice(["newton", "adam"]),
    default="newton",
    show_default=True,
    help="Second-order steps on a network that grows to the tolerance, or the literature's Adam.",
)
@options.number_option(
    "--tol",
    "T",
    "Residual on unseen points, and error of the outputs.  "
    "[default: 1e-8; at level full 1e-7, or 1e-4 if deep; 1e-5 of each output's range with --over]",
)
@options.eta_max
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same network on a CPU.")
@click.option("--device", default="cpu", show_default=True, metavar="cpu|cuda", help="Where PyTorch computes.")
@click.option("--layers", type=int, help="Train a deep perceptron with this many hidden layers.  [default: 6]")
@click.option("--width", type=int, help="Units in each of its layers.  [default: 62]")
@click.option("--activation", metavar="NAME", help="Its units: tanh, sin, sigmoid, silu, gelu or softplus.")
@click.option("--points", type=int, help="adam: evenly spaced points.  [default: 300]")
@click.option("--learning-rate", type=float, help="adam: its step size.  [default: 5e-4]")
@click.option("--epochs", type=int, help="adam: its number of steps.  [default: 12000]")
@click.option("--boundary-weight", type=float, help="adam: factor on the boundary loss.  [default: 0.01]")
@click.option("--precision", type=click.Choice(["float32", "float64"]), help="adam: in training.  [default: float32]")
@click.option("--snapshots", metavar="N1,N2,...", callback=_read_epochs, help="adam: epochs whose profiles are kept.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Save the network and its results in this file.")
@options.as_json
@displayed
def train(spec: str, output: Path | None, as_json: bool, display: Display, **settings: Any) -> None:
    """Train a network on the equations, and compare it with the solver.

    The level defaults to the spec's, else to 2. The default network is one layer of placed tanh units, and no
    width, points or length need be chosen. With --layers, --width or --activation it is a deep perceptron. Ctrl-C keeps
    the best network so far.

    \b
    Example:
      lnsgen train williamson_cylinder --level 1 --set Pr=7 -o network.json
    """
    from lnsgen.studies import training
    from lnsgen.studies.saved import result_destination

    if output:
        result_destination(output, display.force)
    try:
        solution = training.train(spec, **settings)
    except KeyboardInterrupt as interruption:
        if not hasattr(interruption, "solution"):
            raise
        solution = interruption.solution
    if output:
        solution.save(output, display.force)
    if as_json:
        echo_json(solution.as_dict())
    else:
        display.print_table(solution, _as_text)
    display.save_figures(solution)
    if not solution.extras["converged"]:
        click.echo(f"Interrupted. The network has not converged{f'; it is in {output}' if output else ''}.", err=True)
        raise SystemExit(INTERRUPTED)


def _as_text(solution: "Solution") -> str:
    from lnsgen.numerics.text.summary import as_text

    paragraphs = [as_text(solution), f"The network is {solution.extras['network']}."]
    if distances := solution.extras.get("relative_l2"):
        by_field: dict[str, list[str]] = {}
        for name, distance in distances.items():
            by_field.setdefault(name.replace("'", ""), []).append(f"{name} {distance:.0e}")
        lines = ("  " + ", ".join(entries) for entries in by_field.values())
        paragraphs.append("\n".join(["Relative L2 distance from the solver's profiles:", *lines]))
    if "over" in solution.extras:
        from lnsgen.studies.ranges import check_as_text

        paragraphs.append(check_as_text(solution))
    return "\n\n".join(paragraphs)
