"""Wider networks on longer domains, until two agree and the residual on unseen points is small."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from lnsgen import progress
from lnsgen.numerics import functionals
from lnsgen.numerics.certify.agreement import until_agreed
from lnsgen.numerics.kernel import Array
from lnsgen.numerics.search.backend import Unconverged
from lnsgen.numerics.search.settings import LONGEST
from lnsgen.numerics.search.tail import fit_tail
from lnsgen.pinn.recipes.spacing import DENSEST, density_for
from lnsgen.pinn.recipes.stage import Stage
from lnsgen.pinn.recipes.trainer import Effort

if TYPE_CHECKING:
    from lnsgen.pinn.recipes.backend import NetworkBackend

STAGES = 20
PATIENCE = 3  # stages in a row that may bring no gain
FINER = 1.25  # the least factor on the density and on the length, so that two stages have different errors
LONGER = 8.0  # the largest factor on the length
EXPECTED_GAIN = 8  # in the residual, from one stage to the next; less is a sign of a kink
MARGIN = 100  # by which the iteration and the cut of the domain aim below the tolerance
START_ERRORS = 1e-9, 1e-2  # the range of errors to which a stage is fitted to the one before


@dataclass(frozen=True, eq=False)
class Judged:
    """A stage, and an estimate of each output's relative error: the search's `Estimate`."""

    fine: Stage
    errors: Array

    @classmethod
    def against(cls, stage: Stage, coarser: Stage) -> "Judged":
        scale = functionals.error_scale(stage.bound, *stage.on_grid, stage.outputs)
        distances = np.nan_to_num(scale.relative(stage.outputs - coarser.outputs), nan=np.inf)
        return cls(stage, np.maximum(distances, stage.residual))

    @property
    def outputs(self) -> Array:
        return self.fine.outputs

    @property
    def error(self) -> float:
        return float(self.errors.max(initial=self.fine.residual))


class Refinement:
    def __init__(self, backend: "NetworkBackend", tol: float) -> None:
        self.backend, self.tol = backend, tol
        self.judged: list[Judged] = []
        self.unbounded = math.isinf(backend.whole_length(backend.outline.values))
        self._decayed = math.sqrt(tol / MARGIN)  # an exponential tail leaves an error near the square of the remainder

    @property
    def best(self) -> Judged | None:
        if good := [one for one in self.judged if one.error <= self.tol]:
            return good[-1]
        # Slow convergence is erratic, and two stages may agree by chance. So three must.
        cautious = [Judged(b.fine, np.maximum(a.errors, b.errors)) for a, b in pairwise(self.judged)]
        return min(cautious or self.judged, key=lambda one: one.error, default=None)

    def run(self, rough: Stage) -> Judged:
        self._stages = [rough]
        until_agreed(islice(self._comparisons(rough), STAGES), self._is_final, PATIENCE)
        if (best := self.best) is None or not best.error <= self.tol:
            raise Unconverged(best.fine if best else rough, best)
        return best

    def _comparisons(self, stage: Stage) -> Iterator[Judged]:
        density = max(density_for(self.tol), FINER * stage.spacing.density)
        kinked, stride = False, LONGER
        while finer := self._train(stage, ratio := min(self._lengthening(stage), stride), density, kinked):
            if ratio > FINER**2 and finer.residual > max(EXPECTED_GAIN * stage.residual, self.tol):
                if any(one.error <= self.tol for one in self.judged):
                    return
                stride = math.sqrt(ratio)  # the start was too far off
                continue
            self.judged.append(Judged.against(finer, stage))
            self._stages.append(finer)
            yield self.judged[-1]
            slow = finer.residual > max(stage.residual / EXPECTED_GAIN, self.tol)
            only_short = self.unbounded and finer.residual < self.tol / MARGIN / EXPECTED_GAIN
            # More units everywhere, unless gathering them at a kink is working, or the fault lies with the length.
            if (slow or not kinked) and not only_short:
                density = min(FINER * density, DENSEST)
            stage, kinked = finer, kinked or slow

    def _train(self, stage: Stage, ratio: float, density: float, kinked: bool) -> Stage | None:
        spacing = stage.respaced(min(ratio * stage.length, max(LONGEST, stage.length)), density, kinked)
        progress.report(f"Training a network of {spacing.width} units")
        off = float(np.clip(max(stage.residual, self._remainder(stage) ** 2), *START_ERRORS))
        return self.backend.retrain(stage, spacing, Effort(self.tol / MARGIN, steps=8, start_error=off))

    def _remainder(self, stage: Stage) -> float:
        return float(stage.far_field.remainder) if self.unbounded else 0.0

    def _has_decayed(self, stage: Stage) -> bool:
        return self._remainder(stage) <= max(self._decayed, MARGIN * stage.residual)

    def _lengthening(self, stage: Stage) -> float:
        """The factor on the length after which the far conditions hold over the outer half of the domain."""
        if not self.unbounded:
            return 1.0
        far = stage.far_field
        tails = [fit_tail(far.eta, row, far.noise) for row in far.residuals[far.remainders > self._decayed]]
        reach = max((math.inf if tail.algebraic else tail.reach(self._decayed) for tail in tails), default=0)
        return max(2 * reach / stage.length, FINER)

    def _is_final(self, judged: Judged) -> bool:
        """Whether it meets the tolerance, and has nothing to gain from another stage."""
        stage, before = self._stages[-1], self._stages[-2]
        if not (judged.error <= self.tol and self._has_decayed(stage)):
            return False  # a long tail hardly moves the outputs, but belongs to the profiles
        # An output that is tiny beside its profile is judged on the profile's scale, and still gets a second stage.
        return len(self.judged) > 1 or np.allclose(stage.outputs, before.outputs, self.tol, 0)
