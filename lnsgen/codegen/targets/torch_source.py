"""The PyTorch target: the residuals of any differentiable model, at one level or for the PDE in (ξ, η)."""

from dataclasses import replace
from typing import Any

from sympy import Abs, Symbol

from lnsgen.codegen.printing.dialects import TorchDialect
from lnsgen.codegen.printing.writer import Writer
from lnsgen.codegen.standalone import Subject
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.printing.layout import condition_text
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import System
from lnsgen.errors import SpecError


class PointwiseDialect(TorchDialect):
    """For coefficients in which any parameter may be a tensor with a value for each point."""

    reserved = TorchDialect.reserved | {"near_zero"}

    def _print_Piecewise(self, choice: Any) -> str:
        (series, test), *_, (formula, _) = choice.args
        size = getattr(test, "lhs", None)
        if len(choice.args) != 2 or not (isinstance(size, Abs) and size.args[0] in self.names):
            return super()._print_Piecewise(choice)
        xi = size.args[0]
        inner = PointwiseDialect({**self.names, xi: "xi"})
        reach = self._print(test.rhs)
        return f"near_zero({self._print(xi)}, {reach}, lambda xi: {inner(series)}, lambda xi: {inner(formula)})"


def torch_source(subject: Subject) -> str:
    """The equations are the derived ones as they stand: a network needs no derivative isolated."""
    system = subject.system
    if subject.derived.unsteady:
        raise SpecError(f"The PyTorch module holds a steady problem. Give the time {subject.derived.time} no value.")
    at_station = {name: output for name, output in system.outputs.items() if not symbols_in(output) & {*system.along}}
    left_out, system = [name for name in system.outputs if name not in at_station], replace(system, outputs=at_station)
    xi: Symbol | None = system.xi if system.level == "full" else None
    # In the PDE a free constant is a function of ξ, and so one more column of the model.
    columns = [*system.unknowns, *system.free] if xi else list(system.unknowns)
    jets = [jet for column in columns for jet in _jets_of(column, system)]
    writer = Writer(system, [jet for jet in jets if jet not in system.free], PointwiseDialect)
    sides = [system.conditions_at(side) for side in (0, 1)]
    start = system.start if xi and system.start and system.start.profiles else None
    given = start.profiles if start else {}
    return subject.render(
        "torch/module.py.jinja",
        writer,
        xi=xi,
        columns=columns,
        jets=jets,
        derivatives=[
            (columns.index(jet.parent), jet.order, jet.along) if xi else (columns.index(jet.unknown), jet.order, 0)
            for jet in jets
        ],
        conditions=[
            *(condition_text(condition, system) for side in sides for condition in side),
            *(f"{start.text}: {jet} = {written(profile)}" for jet, profile in given.items() if start),
        ],
        start=start and writer.block(jet - profile for jet, profile in given.items()),
        start_position=start and writer.constant(start.position),
        left_out=left_out,
        interior=writer.block(system.residuals.values()),
        boundary=[writer.block(condition.residual for condition in side) for side in sides],
        outputs=writer.outputs(),
        profiles=writer.block(system.profiles.values()),
    )


def _jets_of(column: Jet, system: System) -> list[Jet]:
    """Its η-derivatives up to the highest that is needed; then, in the PDE, those by ξ that are."""
    used = [*system.expressions(), *(system.start.profiles if system.start else ())]
    held = {jet for jet in set().union(*map(jets_in, used)) if jet.field == column.field}
    highest = max((jet.order for jet in held if jet.unknown == column), default=0)
    by_xi = [jet for jet in held if jet.along and system.level == "full"]
    return [*(column.shifted(order=k) for k in range(highest + 1)), *sorted(by_xi, key=lambda j: (j.along, j.order))]
