"""Constants of integration that nothing depends on."""

from dataclasses import replace
from itertools import combinations
from typing import Any

from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.algebra.sampling import Sample, close, draw
from lnsgen.derivation.passes.structure import analyse
from lnsgen.derivation.system import Condition, System


def fix_arbitrary_constants(system: System) -> System:
    """Where conditions are too few because a constant may be added to an unknown, make that unknown 0 at the wall.

    On a sheet stretched both ways only f + g appears, and w = 0 gives f + g = 0; the literature adds g = 0.
    """
    structure = analyse(system.residuals, system.unknowns)
    for unknown in reversed(system.unknowns):
        short = len(system.conditions) < structure.order + len(system.free)
        if short and structure.orders[unknown] and not unknown.name.startswith("_") and _may_shift(unknown, system):
            text = f"{unknown} = 0"
            note = f"Nothing fixes a constant added to {unknown}, so {text} is taken at the wall."
            conditions = [*system.conditions]
            conditions.insert(len(system.conditions_at(0)), Condition(0, unknown, text, arbitrary=True))
            system = replace(system, conditions=tuple(conditions), notes=(*system.notes, note))
    return system


def _may_shift(unknown: Jet, system: System) -> bool:
    """Whether the problem is blind to a constant added to this unknown, alone or balanced by one added to another."""
    residuals = system.all_residuals
    jets = {jet for residual in residuals for jet in jets_in(residual)}
    if any(jet.field == unknown.field and not jet.order and jet != unknown for jet in jets):
        return False  # its derivative along the wall appears, so the constant could not vary with ξ
    samples = [Sample(system.abbreviations, {jet: draw(jet, seed) for jet in jets}) for seed in (0, 1)]

    def slopes(by: Jet) -> list[Any]:
        return [sample(partial(by)(residual)) for residual in residuals for sample in samples]

    own = slopes(unknown)
    others = [slopes(other) for other in system.unknowns if other != unknown and other in jets]
    return not any(own) or any(
        all(close(a * d, b * c) for (a, b), (c, d) in combinations(zip(own, other, strict=True), 2)) for other in others
    )
