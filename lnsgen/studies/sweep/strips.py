"""The work of a sweep's worker: solving strips of points."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

import lnsgen
from lnsgen import progress
from lnsgen.derivation.values import merged_values
from lnsgen.errors import LnsgenError, SpecError
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.batch.driver import Batch, BatchedChord
from lnsgen.solvers.marching.failures import Separated
from lnsgen.solvers.spectral.driver import TOLERANCE
from lnsgen.solvers.warm import Follower
from lnsgen.studies.setting import Setting
from lnsgen.studies.stations import attempt, marched_to
from lnsgen.studies.sweep.plan import Strip, coordinates

SEPARATED = "lie past separation, and are left blank."
MOST_BATCH = 48  # of scattered cases; the arrays of a larger batch leave the cache
GROW = 2  # the next batch is this many times what the last one solved
LEAST_BATCH = 3  # fewer points are solved as quickly one by one
TIGHTER = 0.03  # of the tolerance, which a base is to meet once its grids have proved too coarse for a member


@dataclass(frozen=True)
class Order:
    """All that is asked of every strip."""

    setting: Setting
    home: dict[str, float]  # its keys are the strips' parameters
    profiles: tuple[str, ...]
    eta: Array
    version: str = field(default_factory=lambda: lnsgen.__version__)

    @property
    def width(self) -> int:
        """The numbers that a point yields: outputs, their errors, then profiles."""
        return 2 * len(self.setting.outputs) + len(self.profiles) * len(self.eta)


@dataclass
class SweepChunk:
    places: Array
    numbers: Array  # a row a place; NaN where it failed
    failures: dict[int, str] = field(default_factory=dict)  # causes, by place
    notes: dict[str, list[int]] = field(default_factory=dict)  # the places that each note holds at


def solve_strips(order: Order, strips: list[Strip]) -> SweepChunk:
    if order.version != lnsgen.__version__:
        raise SpecError(f"A worker runs lnsgen {lnsgen.__version__}, not {order.version}. Install the same version.")
    # Threads would only compete with other workers, and their number would change the rounding.
    with one_thread, progress.listening(None):
        work = _Work(order, np.concatenate([strip.places.ravel() for strip in strips]))
        for strip in strips:
            work.solve(strip)
    return work.chunk


class _Work:
    def __init__(self, order: Order, places: Array) -> None:
        self.order, self.setting, self.names = order, order.setting, list(order.home)
        self.chunk = SweepChunk(places, np.full((len(places), order.width), np.nan))
        self.rows = {place: row for row, place in enumerate(places.tolist())}

    @cached_property
    def home(self) -> Follower | None:
        """It stands at the solution from which every strip of a grid is reached."""
        if follower := self.setting.follower():
            with suppress(LnsgenError):
                follower.solve(self.setting.case.at(self.order.home).values)
        return follower

    def solve(self, strip: Strip) -> None:
        if strip.across is None and self.setting.follower():
            self._scatter(strip.places[0], strip.points[0])
        elif strip.across is not None and self.home:
            self._follow(self.home, strip.places, strip.points, strip.across, np.ones(strip.places.shape, bool))
        else:
            self._solve_apart(strip)

    def _solve_apart(self, strip: Strip) -> None:
        points = [self._changes(point) for point in strip.points.reshape(-1, len(self.names))]
        if self.setting.marched:
            results = marched_to(self.setting, points)
        else:
            results = enumerate(attempt(self.setting.solve, point) for point in points)
        for index, result in results:
            self._record(int(strip.places.flat[index]), result)

    def _follow(self, home: Follower, places: Array, points: Array, across: int, pending: Array) -> None:
        """Follow the middle column, with each row as a batch about it; then likewise what is left on each side."""
        middle, follower, chord = places.shape[1] // 2, home.fork(), self._chord()
        may_tighten = True
        for row in np.flatnonzero(pending.any(axis=1)):
            result = self._attempt(follower, points[row, middle])
            if pending[row, middle]:
                self._record(int(places[row, middle]), result)
                pending[row, middle] = False
            if self._is_worth_a_batch(places[row]) and isinstance(result, Solution) and follower.refined:
                batch = chord.solve(follower.refined, members := self._parameters(points[row]))
                if may_tighten and batch and (batch.unresolved & pending[row]).any():
                    pending[row] &= ~self._record_batch(places[row], pending[row], batch, result)
                    may_tighten = False
                    batch = chord.solve(follower.refined, members) if follower.tighten(TIGHTER) else None
                pending[row] &= ~self._record_batch(places[row], pending[row], batch, result)
        for side in (slice(middle), slice(middle + 1, None)):
            if pending[:, side].any():
                self._follow(home, places[:, side], points[:, side], across, pending[:, side])

    def _scatter(self, places: Array, points: Array) -> None:
        """Solve afresh the case with the closest neighbours, and those as a batch about it, until none is left."""
        located = coordinates(points)
        distances = cdist(located, located)
        pending, size = np.arange(len(places)), MOST_BATCH // 2
        while len(pending):
            among = distances[np.ix_(pending, pending)]
            size = min(size, len(pending) - 1)
            centre = np.partition(among, size, axis=1)[:, size].argmin()
            among[centre, centre] = -1
            base, *others = pending[np.argsort(among[centre], kind="stable")[: size + 1]]
            near, done = np.array(others, int), np.zeros(size, bool)
            follower = self.setting.follower()
            assert follower
            self._record(int(places[base]), result := self._attempt(follower, points[base]))
            if self._is_worth_a_batch(near) and isinstance(result, Solution) and follower.refined:
                batch = self._chord().solve(follower.refined, self._parameters(points[near]))
                done = self._record_batch(places[near], ~done, batch, result)
            pending = np.setdiff1d(pending, [base, *near[done]])
            size = int(np.clip(GROW * done.sum(), LEAST_BATCH, MOST_BATCH))

    def _parameters(self, points: Array) -> list[dict[str, float] | None]:
        """None for a point that is refused; solving it on its own then gives the cause."""
        found: list[dict[str, float] | None] = [None] * len(points)
        problem, names = self.setting.problem, self.setting.kernel.parameters
        for index, point in enumerate(points):
            with suppress(LnsgenError):
                found[index] = merged_values(problem, names, self._values(point))
        return found

    def _attempt(self, follower: Follower, point: Array) -> Solution | LnsgenError:
        """From the follower's last solution; afresh at a point where a bare spec needs other scales."""
        result = attempt(follower.solve, self._values(point))
        if isinstance(result, SpecError) and self.setting.problem.scaling:
            return attempt(self.setting.solve, self._changes(point))
        return result

    def _chord(self) -> BatchedChord:
        return BatchedChord(self.setting.tol or TOLERANCE, self.setting.case.eta_max)

    def _is_worth_a_batch(self, places: Array) -> bool:
        return len(places) >= LEAST_BATCH and not self.order.profiles

    def _record_batch(self, places: Array, pending: Array, batch: Batch | None, base: Solution) -> Array:
        """Which of the pending places it has solved."""
        if batch is None:
            return np.zeros_like(pending)
        done = batch.solved & pending
        solved = places[done].tolist()
        self.chunk.numbers[[self.rows[place] for place in solved]] = np.hstack([batch.outputs, batch.errors])[done]
        self._note(solved, base)
        return done

    def _values(self, point: Array) -> Mapping[str, float]:
        return self.setting.case.at(self._changes(point)).values

    def _changes(self, point: Array) -> dict[str, float]:
        return dict(zip(self.names, point.tolist(), strict=True))

    def _record(self, place: int, result: Solution | LnsgenError) -> None:
        if isinstance(result, LnsgenError):
            self.chunk.failures[place] = str(result)
            if isinstance(result, Separated):
                self.chunk.notes.setdefault(SEPARATED, []).append(place)
            return
        numbers = [*result.outputs.values(), *result.errors.values()]
        profiles = [_sampled(result, name, self.order.eta) for name in self.order.profiles]
        self.chunk.numbers[self.rows[place]] = np.concatenate([numbers, *profiles]) if profiles else numbers
        self._note([place], result)

    def _note(self, places: list[int], solution: Solution) -> None:
        for note in solution.notes:
            self.chunk.notes.setdefault(note, []).extend(places)


def _sampled(solution: Solution, name: str, eta: Array) -> Array:
    """A profile, with NaN outside this solution's domain, and throughout if its limit has no such profile."""
    inside, values = solution.profiles.unfolding.contains(eta), np.full(len(eta), np.nan)
    with suppress(SpecError):
        values[inside] = solution.profile(name, eta[inside])
    return values
