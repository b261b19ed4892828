"""`integrate`: the pass that chooses a march's steps and its grids in η, and that notices where it must stop."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lnsgen import progress
from lnsgen.errors import LnsgenError
from lnsgen.numerics.certify.arguments import (
    STEP_SHARES,
    breaking_arguments,
    features_across,
    narrowing_arguments,
    passes_feature,
    passes_slot,
)
from lnsgen.numerics.conditions import starting_state
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.solvers.marching.events import Events
from lnsgen.solvers.marching.failures import SPREAD, Diagnosis, MarchStopped
from lnsgen.solvers.marching.grids import find_smaller_grid, fit_sublayers, move
from lnsgen.solvers.marching.radau.breaks import Breaks
from lnsgen.solvers.marching.radau.control import GRID_NOISE
from lnsgen.solvers.marching.radau.evolution import Evolution
from lnsgen.solvers.marching.radau.stages import solve_step, stages_of
from lnsgen.solvers.marching.radau.stepping import FIRST, ROUGH, ROUGHEST, SHORTEST, Settings, Trial, choose_steps
from lnsgen.solvers.marching.radau.steps import Interval, Scheme, Step, scheme_of
from lnsgen.solvers.marching.starts import Start
from lnsgen.solvers.marching.wellposedness import grows_faster, is_hyperbolic
from lnsgen.solvers.spectral.adaptivity.adaptation import finer, grown
from lnsgen.solvers.spectral.adaptivity.planning import PROFILE_SLACK
from lnsgen.solvers.spectral.adaptivity.regridding import Regridder, cut_off
from lnsgen.solvers.spectral.collocation import singular_ends
from lnsgen.solvers.spectral.newton import DiscreteSolution
from lnsgen.solvers.spectral.stacks import StackedCollocation, discretise

SAME_BRANCH = 0.1  # two states that are closer, relative, are on one branch
UNHELPED = 0.9  # a longer domain that leaves this share of the remainder has not lessened it
THINNING = 16  # the ratio of the Euler steps by which a sublayer is found; it thins by at most the root of this
GROWTH = 1.25  # of the number of points, when a sublayer is given a new map
SETTLED = 1e4  # nearer to a jump than this, steps are so short that they magnify the noise of a change of grid
MOST_GROWTH = 5.0  # powers of e in one step; an implicit step damps a mode that grows by many more
BLIND = 2 * GRID_NOISE  # the excess of a step that may have missed something, which about halves it
NARROWEST = 1e-6  # a step, in the logarithm of the distance, that is still searched for a break or a divisor's peak
BESIDE_JUMP = 1e-3  # of the march: the steps to a station this near a jump start out close to rounding
MOST_REGRIDS = 300  # between two breaks; a layer that grows a millionfold takes about 50
Resolved = tuple[Step, DiscreteSolution]  # a step, and the state at its end


def integrate(evolution: Evolution, start: Start, breaks: Breaks, settings: Settings) -> Iterator[Step]:
    """The steps from the start to the end. Raises MarchStopped or NotMarchable where there can be no more."""
    stepper = Stepper(evolution, start, breaks, settings)
    stepper.events.check_outset(stepper.first)
    # In a slab of time, fronts set out from the leading edge, and only the stations far from it are wanted.
    for trial in choose_steps(stepper, breaks, settings, singular=start.singular, rough=evolution.slab is not None):
        if not evolution.slab:
            progress.report(f"Marching in {evolution.axis}", abs(trial.interval.end - breaks.origin) / breaks.length)
        yield from stepper.events.follow(*trial.result)
        stepper.advance(*trial.result)


def leap(evolution: Evolution, before: Step, breaks: Breaks, settings: Settings) -> Step | None:
    """One step from the end of another to the end of the march, whatever its error, on a grid that resolves its end."""
    far = abs(breaks.end - before.interval.origin)
    interval = replace(before.interval, near=before.interval.far, far=far, limit=far - math.ulp(breaks.end))
    stepper = Stepper(evolution, Start.after(before), replace(breaks, origin=before.interval.end), settings)
    with suppress(MarchStopped):
        trial = stepper.attempt(interval, settings.stages, final=True)
        return trial.result[0] if trial else None
    return None


class _Regridder(Regridder):
    """Where the far condition varies with ξ, a step's own error shows as a remainder that no length lessens."""

    _noise = 0.0
    fading = 1.0  # of the step in hand; what is cut off so near a jump fades like any other error

    def shortfall(self, root: DiscreteSolution) -> float:
        shortfall = super().shortfall(root) / self.fading
        return shortfall if shortfall > self._noise else 0.0

    def learn(self, before: DiscreteSolution, after: DiscreteSolution) -> None:
        super().learn(before, after)
        if (
            after.grid.length != before.grid.length
            and UNHELPED * self.shortfall(before) < self.shortfall(after) < GRID_NOISE
        ):
            self._noise = 3 * self.shortfall(after)


class Stepper:
    """Takes one step at a time, on a grid that follows the layer."""

    def __init__(self, evolution: Evolution, start: Start, breaks: Breaks, settings: Settings) -> None:
        self.evolution, self.start, self.settings = evolution, start, settings
        longest = SPREAD * abs(start.grid.length) if settings.capped else math.inf
        self.regridder = _Regridder(settings.accuracy, longest if settings.unbounded else 0.0)
        self.diagnosis = Diagnosis(evolution, breaks, settings.unbounded)
        self.events = Events(self.diagnosis)
        z, way = start.state(start.grid)[-1], breaks.direction * min(breaks.length, FIRST)
        self._singular = singular_ends(evolution.at(breaks.origin + way / 2), z, start.grid.eta)
        self.system = discretise(evolution.kernel, start.grid, self._singular)
        self.first = self._behind = evolution.snapshot(self.system, z, breaks.origin + way * SHORTEST)
        self._last: Step | None = None
        self._jump: float | None = None  # the latest station at which the solution jumped
        self._regrids = 0  # since the last break
        self._guide: Step | None = None  # predicts the next step
        self._too_rough: DiscreteSolution | None = None  # the state that called for the present grid

    def attempt(self, interval: Interval, stages: int, *, final: bool = False) -> Trial[Resolved] | None:
        if interval.settling and not interval.near:
            self._guide = None
        if not (resolved := self._resolve(interval, scheme_of(stages), final)):
            return None
        if stages == 1:
            return Trial(resolved, interval, 0.0, 0.0)
        step, root = resolved
        same_grid = (self._last.system.grid if self._last else self.start.grid) == root.grid
        error = step.error if same_grid else min(step.error, step.error_of_stages)
        if not final and error < ROUGH and self._is_blind(step, root):
            return Trial(resolved, interval, error, BLIND)
        if interval.near and error < ROUGH:
            self._guide = step
        # The error of the grid is not the step's to lessen.
        return Trial(
            resolved, interval, error, error / max(self.settings.allow(interval), root.coefficient_tail / PROFILE_SLACK)
        )

    def cross_jump(self, interval: Interval, longest: float) -> Trial[Resolved]:
        """Longer steps of backward Euler lead to its grid, each with a sublayer that the last one's grid shows."""
        self._guide, self._jump, euler = None, interval.origin, scheme_of(1)
        for power in range(math.ceil(math.log(longest / interval.far, THINNING)), -1, -1):
            trial = replace(interval, far=min(interval.far * THINNING**power, longest))
            if step := self._solve(trial, euler) or self._solve(trial, euler, nudged=True):
                grid = self.system.grid
                self.system, self._guide = (
                    self.system.on(fit_sublayers(step, self._snapshot(step), grid.size, grid.edge)),
                    step,
                )
            if power and step and (step := self._solve(trial, euler)):
                root, self._guide = self._snapshot(step), step
                if root.coefficient_tail > self.regridder.smooth and len(root.grid.elements) == 1:
                    self.system = self.system.on(fit_sublayers(step, root, grown(grid.size, GROWTH), grid.edge))
        if not (resolved := self._resolve(interval, euler, final=True)):
            raise self.breakdown(interval.origin, "no solution is found just beyond it")
        return Trial(resolved, interval, 0.0, 0.0)

    def advance(self, step: Step, root: DiscreteSolution) -> None:
        self._last, self._guide, self._behind = step, step, root
        self._regrids *= bool(step.interval.near)
        if (
            step.interval.settling
            and step.interval.fading < SETTLED
            and (grid := find_smaller_grid(step, root, self.regridder))
        ):
            self.system = self.system.on(grid)

    def breakdown(self, station: float, symptom: str, root: DiscreteSolution | None = None) -> LnsgenError:
        backflow = self.events.backflow_error(station)
        if self._jump is not None and is_hyperbolic(self.evolution, self._behind.partials):
            return self.diagnosis.wave_front(station)
        breaks = self.diagnosis.breaks
        if self._jump is not None and abs(breaks.end - self._jump) < BESIDE_JUMP * breaks.length:
            return self.diagnosis.beside_jump(self._jump)
        return backflow or self.diagnosis.breakdown(self.first, root or self._behind, station, symptom)

    def _resolve(self, interval: Interval, scheme: Scheme, final: bool) -> Resolved | None:
        """The step, repeated on better grids until one resolves its end. A rough one does not show what it needs."""
        self.regridder.fading = interval.fading
        while step := self._solve(interval, scheme):
            if interval.self_starting and not (final or self.evolution.slab or self._leads_back(step)):
                return None
            root = self._snapshot(step)
            telling = final or step.error < max(ROUGH, self.settings.allow(interval))
            if not telling or not (grid := self._regrid(root, float(interval.station(interval.near)))):
                return step, root
            if (
                len(grid.elements) > len(root.grid.elements) == 1
                and grid.edge != root.grid.edge
                and not features_across(root.bound)
            ):
                grid = finer(root.grid, True, grid.length / root.grid.length)  # the cut may be all that made it rough
            if interval.settling and len(root.grid.elements) == 1:
                size = grown(root.grid.size, GROWTH) if grid.size > root.grid.size else root.grid.size
                grid = fit_sublayers(step, root, min(size, grid.size), grid.edge)
            self.system, self._guide = self.system.on(grid), step
        return None

    def _solve(self, interval: Interval, scheme: Scheme, *, nudged: bool = False) -> Step | None:
        last, guide = self._last, self._guide
        start = self._bring(last, last.states[-1]) if last else self.start.state(self.system.grid)
        if guide and guide.scheme.stages > 1:
            guess = self._bring(guide, guide.predict(interval.stations(scheme)))
        else:
            guess = (self._bring(guide, guide.states[-1]) if guide else start)[None].repeat(scheme.stages, 0)
        if nudged:  # toward the new conditions: where a wall ends, the Jacobian at the old state is singular
            fields, grid = self.system.layout.fields, self.system.grid
            bound = self.evolution.at(interval.station(interval.far))
            other = starting_state(bound, grid.eta, {}, 1.0 if math.isinf(bound.domain[1]) else None)
            guess[:, :, :fields] = (start + other)[:, :fields] / 2
        stages = stages_of(self.evolution, self._system_for(interval), scheme, interval)
        return solve_step(stages, start, guess, self.settings.accuracy / 3)

    def _is_blind(self, step: Step, root: DiscreteSolution) -> bool:
        """Whether a step may have passed over a function of the unknowns, or damped a mode that grows."""
        interval, evolution = step.interval, self.evolution
        if narrowing_arguments(kernel := evolution.kernel) or breaking_arguments(kernel):
            stations = interval.station(interval.distance(STEP_SHARES))
            values = {**root.bound.values, evolution.axis: stations[:, None]}
            along = kernel, values, step.at(stations)[:, -1], root.grid.eta
            long = interval.size > NARROWEST and not interval.self_starting
            if passes_feature(*along, poles=long) or (long and passes_slot(*along)):
                return True
        # From a singular start, and with second derivatives, the solution is the one without its growing modes.
        plain = not (self.start.singular or evolution.slab or step.backflow) and interval.fading == 1
        return plain and grows_faster(evolution, root, MOST_GROWTH / interval.speed(np.ones(1))[0])

    def _leads_back(self, step: Step) -> bool:
        """Whether a first step, which takes no start, is on the branch of level 1."""
        return bool(step.measure(step.states[:1] - self.start.state(step.system.grid))[0] < SAME_BRANCH)

    def _system_for(self, interval: Interval) -> StackedCollocation:
        """Without the equations at the end that has no sublayer, if the step is very short.

        Nothing diffuses there within it, so they would only set the condition against the old state's noise.
        """
        grid, kernel = self.system.grid, self.system.kernel
        if interval.fading < SETTLED or grid.mirrored:
            return self.system
        end = 0 if grid.focus == 1 else -1
        idle = {(equation, end) for equation, order in enumerate(kernel.orders) if order > 1}
        return discretise(kernel, grid, tuple(sorted({*self._singular, *idle})))

    def _bring(self, step: Step, states: Array) -> Array:
        return move(self.system.kernel, states, step.system.grid, self.system.grid)

    def _snapshot(self, step: Step) -> DiscreteSolution:
        return self.evolution.snapshot(
            step.system, step.states[-1, -1], step.interval.station(step.interval.far), step.interval.fading
        )

    def _regrid(self, root: DiscreteSolution, station: float) -> Grid | None:
        """The grid on which to repeat a step, if the present one no longer does for its end."""
        if self.settings.capped and cut_off(root) > ROUGHEST:
            raise self.breakdown(station, "the layer fills the domain", root)
        if self._too_rough:
            self.regridder.learn(self._too_rough, root)
        self._too_rough = root if self.regridder.excess(root) > 1 else None
        if not self._too_rough:
            return None
        self._regrids += 1
        if self._regrids > MOST_REGRIDS:
            raise self.breakdown(station, "the profiles change their shape too often to be followed", root)
        if not (grid := self.regridder.better(root)):
            raise self.breakdown(station, "the profiles can no longer be resolved", root)
        return grid
