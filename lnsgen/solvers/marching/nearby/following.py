"""Marches along a line of parameter values. Each repeats the steps, the grids and the factors of one before it.

Its states are guessed by extrapolation in the parameter. Both passes are still solved, so it has its own error
estimate; wherever that or any other check falls short, the case is marched afresh, and leads the next ones.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from lnsgen.errors import LnsgenError
from lnsgen.numerics.case import Case
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.marching.events import Events
from lnsgen.solvers.marching.failures import Diagnosis
from lnsgen.solvers.marching.grids import move
from lnsgen.solvers.marching.march import March
from lnsgen.solvers.marching.outputs import Reader
from lnsgen.solvers.marching.passes import Pass, finer_tolerance
from lnsgen.solvers.marching.plan import Passes, Plan
from lnsgen.solvers.marching.radau.evolution import Evolution
from lnsgen.solvers.marching.radau.stages import Correct, Stages, factorise_decoupled, flatten, iterate, solve_step
from lnsgen.solvers.marching.radau.steps import Step, combine
from lnsgen.solvers.spectral.adaptivity.regridding import Regridder
from lnsgen.solvers.warm import MEMORY, extrapolation

NEAR = 0.1  # a first step's guess that is further off, relative, might lead to another branch
SLOW = 7  # iterations, after which a step's factors are made anew
SLACK = 30  # by which a step or its grid may miss what was asked of the leader's; the two passes have the last word


@dataclass
class _SharedPass:
    """One of the two passes, for all the marches that repeat it."""

    steps: list[Step]  # the leader's
    states: list[list[Array]]  # by step, then by march
    factors: dict[int, Correct] = field(default_factory=dict)


class MarchFollower:
    def __init__(self, tol: float | None) -> None:
        self.tol = tol
        self._plans: list[Plan] = []  # the last few, which share their steps
        self._shared: list[_SharedPass] = []
        self._leader: Passes | None = None
        self._fresh: March | None = None  # it leads, if another case comes

    def march(self, case: Case) -> March:
        march = March(case, self.tol)
        with np.errstate(all="ignore"), one_thread, suppress(LnsgenError):
            if self._fresh and _is_alike(self._fresh.plan, march.plan):
                self._lead(self._fresh)
            self._fresh = None
            if self._plans and _is_alike(self._plans[-1], march.plan) and self._follow(march):
                return march
        with suppress(LnsgenError):
            march.plan.forget()
        self._plans, self._fresh = [], march
        return march

    def _lead(self, march: March) -> None:
        found = march.compare(march.span[1])
        passes = found.passes
        smooth = passes.start.singular and not any(step.backflow for step in passes.coarse.steps.steps)
        if smooth and not found.settings.capped and passes.coarse.evolution.sizes is None:
            self._plans, self._leader = [march.plan], passes
            kept = (reader.steps.steps for reader in (passes.coarse, passes.fine))
            self._shared = [_SharedPass(steps, [[step.states[1:]] for step in steps]) for steps in kept]

    def _follow(self, march: March) -> bool:
        plan, shares = march.plan, _extrapolate(self._plans, march.plan)[None]
        rough, guesses = (
            [combine(shares, np.array(known[-shares.size :]))[0] for known in shared.states] for shared in self._shared
        )
        coarse = _repeat(self._shared[0], plan.evolution, rough, plan.accuracy / 3)
        if not coarse or not _holds(plan, coarse):
            return False
        # The extrapolation misses the fine pass by just what it missed the coarse one.
        for step, missed, guide, guess in zip(coarse, rough, self._shared[1].steps, guesses, strict=True):
            stages = step.scheme.polynomials(guide.scheme.nodes[1:])[:, :-1] @ step.scheme.stage_spectrum
            guess += move(
                step.system.kernel, combine(stages, step.states[1:] - missed), step.system.grid, guide.system.grid
            )
        if not (
            fine := _repeat(self._shared[1], plan.evolution, guesses, finer_tolerance(plan.bound.kernel, plan.accuracy))
        ):
            return False
        assert self._leader
        coarser, finer = (Reader(plan.evolution, Pass(steps)) for steps in (coarse, fine))
        plan.adopt(Passes(coarser, finer, self._leader.start))
        self._plans = [*self._plans, plan][-MEMORY:]
        for shared, steps in zip(self._shared, (coarse, fine), strict=True):
            shared.states = [[*old, step.states[1:]][-MEMORY:] for old, step in zip(shared.states, steps, strict=True)]
        return march.read(march.span[1], plan.settings(), None).error <= plan.accuracy


def _is_alike(one: Plan, other: Plan) -> bool:
    """Whether both are smooth marches in ξ of the same equations, over the same stretch and domain."""
    plain = not (other.bound.kernel.unsteady or other.breaks.restarts or other.breaks.stops)
    same = one.bound.kernel is other.bound.kernel and one.bound.domain == other.bound.domain
    return plain and same and one.breaks == other.breaks and one.span[0] != one.span[1]


def _extrapolate(known: list[Plan], wanted: Plan) -> Array:
    """Lagrange's weights for the latest marches that lie on a line with the wanted one, the earliest first."""
    *points, point = (list(plan.bound.values.values()) for plan in (*known, wanted))
    return extrapolation(points[::-1], point)[::-1]


def _repeat(shared: _SharedPass, evolution: Evolution, guesses: list[Array], tol: float) -> list[Step] | None:
    steps: list[Step] = []
    for index, (guide, guess) in enumerate(zip(shared.steps, guesses, strict=True)):
        system, start, z = guide.system, guide.states[0], guess
        if last := steps[-1] if steps else None:  # the guess is off by about as much as the last one was
            ends = np.array([last.states[-1], guesses[index - 1][-1]])
            start, guessed = move(system.kernel, ends, last.system.grid, system.grid)
            z = guess + (start - guessed)
        stages = Stages(evolution, system, guide.scheme, guide.interval)
        if not (step := _solve_by_chord(shared, index, stages, start, z, tol) or solve_step(stages, start, z, tol)):
            return None
        if not last and not step.measure(step.states[1:] - guess).max() < NEAR:
            return None
        if not last or last.system.grid != system.grid:
            step.states[:1] = guide.scheme.at_start(step.states[1:])
        steps.append(step)
    return steps


def _solve_by_chord(
    shared: _SharedPass, index: int, stages: Stages, start: Array, guess: Array, tol: float
) -> Step | None:
    """With the factors that served this step of an earlier march."""
    z = guess + stages.system.gaps(flatten(guess)).reshape(guess.shape)
    stages.set_rates(z, start)
    weights = stages.evolution.weigh(np.abs(z[-1, -1]))
    correct = shared.factors.pop(index, None) or factorise_decoupled(stages, stages.linearise(z)[1], weights)
    iteration = iterate(stages, correct, start, z, correct(stages.residuals(z)), weights, tol)
    if not iteration.error <= tol:
        return None
    if len(iteration.sizes) <= SLOW:
        shared.factors[index] = correct
    return Step(
        stages.system, stages.scheme, stages.interval, np.concatenate([start[None], z]), weights, iteration.error
    )


def _holds(plan: Plan, steps: list[Step]) -> bool:
    """Whether the flow runs forward throughout, and the leader's steps and grids will do."""
    events = Events(Diagnosis(plan.evolution, plan.breaks, plan.unbounded))
    regridder = Regridder(plan.accuracy, math.inf if plan.unbounded else 0.0)
    for step in steps:
        root = plan.evolution.snapshot(step.system, step.states[-1, -1], step.interval.station(step.interval.far))
        if not events.is_plain(root) or root.coefficient_tail > SLACK * regridder.smooth:
            return False
    return regridder.shortfall(root) < SLACK
