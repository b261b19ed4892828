"""The adaptive choice of steps along one coordinate, with a restart at each break.

Each segment between two breaks opens with a step that is linear in the distance. If the solution jumps there, no
polynomial fits it however short the step, so very short steps of backward Euler cross the jump. The error of a
step so near a jump fades in proportion to the distance, so the steps that follow are allowed more.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from lnsgen.errors import LnsgenError
from lnsgen.solvers.marching.radau.breaks import ROUNDING, Breaks
from lnsgen.solvers.marching.radau.control import TOLERATED, StepController
from lnsgen.solvers.marching.radau.steps import Interval

FIRST = 0.4  # the longest first step: from a leading edge, where ξ is dimensionless; else as a share of the march
BLURRED = 1000 * ROUNDING  # relative to the origin, the stations of a shorter step would run together
SMOOTH_GAIN = 10  # a smooth solution's error falls by more than this when a step is shortened
STRETCH = 0.1  # a step may be this much longer, to save one more
FAILING = 0.1  # the share of attempts in which Newton's iteration may fail, beyond the first failures
SHORTEST = 1e-8  # a step, in the logarithm of the distance
ROUGH = 1e-3  # a first step whose error stays above this meets a jump
PERSISTS = 0.8  # an error stays, if a shorter step leaves this share of it
ROUGHEST = 0.02  # the most that is allowed of a step's error, however near a jump
EULER_STEPS = 4  # of equal length, across a jump
HASTE = 100  # each further rejection of a first step may shorten it this much more
MOST_STEPS = 20_000  # attempts between two stops
STALLED = 100  # attempts over which the pace is judged
MOST_FAILURES = 20  # of Newton's iteration, which are dear
HOPELESS = 6  # such failures in a row
Result = TypeVar("Result")


@dataclass(frozen=True)
class Settings:
    accuracy: float
    settling: float  # from this far beyond a jump, the accuracy is to hold
    stages: int
    unbounded: bool  # the domain's length is the march's to choose
    capped: bool = False  # but it may not grow far
    longest: float = 8.0  # a step, in the logarithm of the distance

    def allow(self, interval: Interval) -> float:
        """A step's error."""
        return max(min(self.accuracy * interval.fading, ROUGHEST), self.accuracy)


@dataclass(frozen=True)
class Trial(Generic[Result]):
    result: Result
    interval: Interval
    error: float
    excess: float  # the error over what is allowed


class Method(Protocol[Result]):
    def attempt(self, interval: Interval, stages: int, *, final: bool = False) -> Trial[Result] | None:
        """None if the stage equations cannot be solved. A `final` trial is taken whatever its error."""

    def cross_jump(self, interval: Interval, longest: float) -> Trial[Result]:
        """A step of backward Euler. `longest` is the length of the last attempt from the same origin."""

    def breakdown(self, station: float, symptom: str) -> LnsgenError: ...


def choose_steps(
    method: Method[Result], breaks: Breaks, settings: Settings, *, singular: bool = False, rough: bool = False
) -> Iterator[Trial[Result]]:
    """The trials that are accepted. The start may be a `singular` point, and may be known to be `rough`."""
    before, pulse = 0.0, math.inf  # the length of the last step; and of the last segment, if it began with a jump
    for segment in breaks.segments():
        if segment.origin == breaks.origin:
            segment = replace(segment, singular=singular, settling=settings.settling * rough)
        # What a short pulse leaves behind is small, so the errors at both its ends must be smaller still.
        own = replace(settings, settling=min(settings.settling, segment.far, pulse))
        for trial in _open(method, segment, breaks, own, before):
            yield trial
        pulse = segment.far if trial.interval.settling else math.inf
        before = trial.interval.far
        for following in _follow(method, replace(trial.interval, near=before, far=segment.far), breaks, settings):
            before = following.interval.far - following.interval.near
            yield following


def _open(
    method: Method[Result], segment: Interval, breaks: Breaks, settings: Settings, before: float
) -> Iterator[Trial[Result]]:
    """A segment's first step, or the steps that cross a jump."""
    length = breaks.next_stop(segment, 0.0)
    longest = FIRST if segment.singular else max(FIRST * breaks.length, 2 * before)
    interval = replace(segment, far=length / math.ceil(length / longest))
    blurred = BLURRED * abs(segment.origin)
    if segment.singular:
        least = min(max(ROUNDING * min(length, 1), blurred / ROUGH), length)
    else:
        least = min(max(settings.accuracy * settings.settling, blurred), length / (2 * EULER_STEPS))
    control, errors = StepController(settings.stages + 1), []
    while True:
        final = segment.singular and interval.far <= least  # what error it leaves fades downstream
        # A stage takes the place of the start that a step from a singular point does without.
        trial = method.attempt(interval, settings.stages + segment.singular, final=final)
        if trial and (final or trial.excess <= TOLERATED):
            yield trial
            return
        if final:
            raise method.breakdown(segment.origin, "the solution becomes singular")
        errors.append(trial.error if trial else math.inf)
        factor = control.shrink(trial.excess if trial else math.inf)
        if len(errors) > 1 and not errors[-1] < errors[-2] / SMOOTH_GAIN:
            interval = replace(interval, settling=segment.settling if segment.singular else settings.settling)
            factor = min(factor, max(control.rejected[-1] ** -0.5, HASTE ** (1 - len(errors))))
        if not segment.singular and (
            interval.far <= least
            or (interval.settling and errors[-1] > ROUGH and not errors[-1] < PERSISTS * errors[-2:][0])
        ):
            yield from _cross_jump(method, replace(interval, far=least, settling=settings.settling), interval.far)
            return
        interval = replace(interval, far=max(interval.far * factor, least))


def _cross_jump(method: Method[Result], first: Interval, longest: float) -> Iterator[Trial[Result]]:
    """Rannacher's start: a few steps of backward Euler, which leave the state smooth enough for a high order."""
    yield method.cross_jump(first, longest)
    for count in range(1, EULER_STEPS):
        if not (
            trial := method.attempt(replace(first, near=count * first.far, far=(count + 1) * first.far), 1, final=True)
        ):
            raise method.breakdown(first.origin, "no solution is found just beyond it")
        yield trial


def _follow(method: Method[Result], rest: Interval, breaks: Breaks, settings: Settings) -> Iterator[Trial[Result]]:
    """The rest of a segment."""
    control, size, failures = StepController(settings.stages + 1), math.log(2), 0
    reached: list[float] = []  # the distance before each attempt
    while rest.near < rest.far:
        stop = breaks.next_stop(rest, rest.near)
        interval = _divide(replace(rest, far=stop), min(size, settings.longest))
        reached.append(rest.near)
        if symptom := _find_stall(reached, failures, control.rejected, interval):
            raise method.breakdown(rest.origin + rest.direction * rest.near, symptom)
        trial = method.attempt(interval, settings.stages)
        failures += trial is None
        if not trial:
            control.limit(interval.size)
        if trial and control.accepts(trial.excess):
            yield trial
            size = max(control.propose(interval.size, trial.excess), size / 2 if interval.far == stop else 0.0)
            rest, reached = replace(rest, near=interval.far), [] if interval.far == stop else reached
        else:
            size = interval.size * control.shrink(trial.excess if trial else math.inf)


def _divide(rest: Interval, size: float) -> Interval:
    """The first of equal intervals, of about this size, that make up the rest."""
    count = math.ceil(rest.size / size - STRETCH)
    return rest if count <= 1 else replace(rest, far=rest.near * math.exp(rest.size / count))


def _find_stall(reached: list[float], failures: int, rejected: list[float], interval: Interval) -> str | None:
    if len(reached) > MOST_STEPS:
        return f"it changes too fast for the limit of {MOST_STEPS:,} steps"
    # At such a pace the distance would not double within the limit.
    creeping = len(reached) > STALLED and reached[-1] < 2 ** (STALLED / MOST_STEPS) * reached[-STALLED]
    hopeless = rejected[-HOPELESS:] == [math.inf] * HOPELESS or failures > MOST_FAILURES + FAILING * len(reached)
    stalled = creeping or hopeless or (rejected and interval.size < SHORTEST)
    return "the solution becomes singular, or changes faster than steps can follow" if stalled else None
