"""Small networks as a back end of the search. A root is a `Stage`."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lnsgen import progress
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.arguments import features_across
from lnsgen.numerics.conditions import degrees
from lnsgen.numerics.kernel import Array, BoundKernel
from lnsgen.numerics.search.backend import Doubted, Linearisation, Start, Stopped, Values
from lnsgen.numerics.search.boundaries import continued
from lnsgen.numerics.search.continuation import lengthen, settle
from lnsgen.numerics.search.tail import FarField
from lnsgen.numerics.search_inputs import (
    bound_at,
    is_linear,
    outline_of,
    overflowing_residual,
    state_at_start,
    whole_length,
)
from lnsgen.pinn.models.layer_network import Extent
from lnsgen.pinn.recipes.refinement import Judged, Refinement
from lnsgen.pinn.recipes.spacing import GROWTH, MOVED, Spacing
from lnsgen.pinn.recipes.stage import Stage
from lnsgen.pinn.recipes.trainer import Effort, Target, Trainer

RESOLVED = 2e-4  # the residual below which a network is a sure guide
KINKED = 10  # times that, which will do at a kink, where more units gain little
HASTY, PATIENT = Effort(accuracy=1e-3, steps=6), Effort(accuracy=1e-3, steps=30)
DENSITY = 1.5  # units to a length scale, in the networks of the search
DENSER = 1.3  # the factor on that, where moving the units does not help
RESPACINGS = 12  # at most, to resolve one root


class NetworkBackend:
    oriented = True

    def __init__(self, case: Case, bound: BoundKernel, trainer: Trainer) -> None:
        self.bound, self.eta_max, self.trainer, self.budget = bound, case.eta_max, trainer, trainer.budget
        self.outline = outline_of(bound, case.problem)
        self.latest: Stage | None = None  # that is resolved, at the wanted values
        self.refinement: Refinement | None = None

    def whole_length(self, values: Values) -> float:
        return whole_length(bound_at(self.bound, values), self.eta_max)

    def start(self, values: Values, start: Start) -> Stage | None:
        if start.source in ("lower level", "viscous"):
            return None
        bound = bound_at(self.bound, values)
        kernel, distance = bound.kernel, start.length * np.linspace(0, 1, 33) ** 2
        rows = [*kernel.starts[:-1], *kernel.starts[-1] + np.arange(len(kernel.free))]

        def target(eta: Array) -> Array:
            return state_at_start(bound, eta, self.outline.free, start)[rows].T[None]

        scale = GROWTH * distance + (start.thickness or start.length) / (1 + start.fine)
        effort = PATIENT if start.patient else HASTY
        stage = self.train(bound, Spacing.graded(distance, scale, start.length, DENSITY), target, effort)
        for _ in range(RESPACINGS if start.patient else 0):
            if not stage or stage.correction <= effort.accuracy:
                break
            finer = stage.respaced(stage.length, DENSITY)  # the iteration may have failed for want of units
            hopeful = stage.correction < math.inf and finer.width > MOVED**2 * stage.spacing.width
            stage = self.retrain(stage, finer, effort) if hopeful else None
        return stage if stage and stage.correction <= effort.accuracy else None

    def resolve(self, root: Stage) -> Stage | None:
        """Train again, with the units moved to where they are needed, until the residual is small."""
        before, kinked = math.inf, False
        for _ in range(RESPACINGS):
            kinked = kinked or before / 4 < root.residual < KINKED**2 * RESOLVED
            if root.residual <= RESOLVED * (KINKED if kinked else 1):
                self.latest = root if root.bound is self.bound and root.length >= root.reach else self.latest
                return root
            if not (finer := self.sharpen(root, kinked)):
                break
            root, before = finer, root.residual
        return None

    def sharpen(self, root: Stage, kinked: bool = False) -> Stage | None:
        spacing = root.respaced(root.length, root.spacing.density, kinked)
        if spacing.width <= MOVED * root.spacing.width:
            spacing = replace(spacing, density=DENSER * spacing.density)
        finer = self.retrain(root, spacing, PATIENT)
        return finer if finer and finer.correction <= PATIENT.accuracy else None

    def continue_to(
        self, root: Stage, values: Values, length: float, trend: tuple[Stage, float] | None
    ) -> Stage | None:
        progress.report(f"Training on a domain of length {length:.3g}")
        stretch = 1.0 if self.outline.half_line else length / root.length
        spacing = Spacing.graded(stretch * root.unseen, stretch * root.scale, length, root.spacing.density)
        found = self.train(bound_at(root.bound, values), spacing, _following(root), HASTY)
        if not (found and found.correction <= HASTY.accuracy and (resolved := self.resolve(found))):
            return None
        return replace(resolved, contraction_rate=found.contraction_rate)  # that of the step

    def refine(self, root: Stage, tol: float, doubts: Callable[[Stage], bool] | None) -> Judged:
        if not (resolved := self.resolve(root)):
            raise Stopped(root)
        if doubts and doubts(resolved):
            raise Doubted
        root = settle(self, resolved)
        if root.length < root.reach and math.isinf(self.whole_length(root.values)):
            root = lengthen(self, root, root.reach)
        self.refinement = Refinement(self, tol)
        return self.refinement.run(root)

    def orientation(self, root: Stage) -> int:
        return root.orientations[0]

    def short_orientation(self, root: Stage) -> int:
        return root.orientations[1]

    def far_field(self, root: Stage) -> FarField:
        return root.far_field

    def linearise(self, root: Stage) -> Linearisation:
        return root.linearisation

    def is_linear(self, root: Stage) -> bool:
        return is_linear(root.bound, root.z, root.eta)

    def obstacle(self) -> str | None:
        return overflowing_residual(self.bound)

    def retrain(self, stage: Stage, spacing: Spacing, effort: Effort) -> Stage | None:
        """With other units. It inherits the stage's contraction rate."""
        found = self.train(stage.bound, spacing, _following(stage), effort)
        return found and replace(found, contraction_rate=max(found.contraction_rate, stage.contraction_rate))

    def train(self, bound: BoundKernel, spacing: Spacing, target: Target, effort: Effort) -> Stage | None:
        wall, edge = map(float, bound.domain)
        far = (*degrees(bound.kernel), *[0] * len(bound.kernel.free)) if math.isinf(edge) else None
        edge = edge if self.eta_max is None else self.eta_max
        if not math.isclose(spacing.length, abs(edge - wall)):
            edge = wall + math.copysign(spacing.length, edge - wall)
        narrow = [(abs(place - wall), width) for place, width in features_across(bound) if width]
        return self.trainer.train(bound, Extent(wall, edge, far), spacing.with_features(narrow), target, effort)


def _following(stage: Stage) -> Target:
    """A stage as the start of the next: continued on a half line, and stretched on a bounded domain."""
    network, extent, order = stage.network, stage.network.extent, max(stage.bound.kernel.orders)

    def target(eta: Array) -> Array:
        distance = np.abs(eta - eta[0])
        if extent.far_degrees is None:
            ratio = extent.length / distance[-1]
            powers = ratio ** np.arange(order + 1)[:, None, None]
            return powers * network.series(ratio * distance, order).numpy(force=True)
        series = network.series(distance.clip(max=extent.length), order).numpy(force=True)
        beyond = distance > extent.length
        for column, degree in enumerate(extent.far_degrees):
            further = extent.direction * (distance[beyond] - extent.length)
            series[:, beyond, column] = continued(series[:, -1, column], degree, further)
        return series

    return target
