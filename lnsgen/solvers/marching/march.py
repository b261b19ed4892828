"""The PDE, marched from its start to a station, and the solution at any station on the way.

Every answer comes from two passes over the same steps. The finer is returned, and its distance from the coarser is
its error: that of the steps, of the points and of the domain's length together, as it has built up on the way.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np

from lnsgen.codegen.loading import bind
from lnsgen.errors import LnsgenError, SolveError, SpecError
from lnsgen.numerics import functionals
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.agreement import until_agreed
from lnsgen.numerics.certify.judge import certify
from lnsgen.numerics.certify.scale import SAFETY
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.profiles import Profiles
from lnsgen.numerics.search.diagnosis import SETTLING
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.marching.failures import MarchStopped, Unresolved
from lnsgen.solvers.marching.outputs import Reading
from lnsgen.solvers.marching.plan import TOLERANCE, Passes, Plan, plan_march
from lnsgen.solvers.marching.profiles import find_unmet_condition
from lnsgen.solvers.marching.radau.evolution import LEAST_SCALE
from lnsgen.solvers.marching.radau.stepping import Settings
from lnsgen.solvers.marching.radau.steps import Step
from lnsgen.solvers.marching.singular_end import close_in
from lnsgen.solvers.marching.starts import USABLE, beside
from lnsgen.solvers.spectral.driver import as_solution, solve_spectral

SHARES = (1.0, 0.03, 1e-3)  # of the tolerance, at which passes are tried in turn
COARSELY = 100.0  # distances from a jump are rounded to its powers, so that stations share their passes
SMALL = 10 * LEAST_SCALE  # a smaller field was measured against the least scale, and not against itself
LOOSER = (100.0,)  # the share of a last try, whose shorter domain keeps out of a noisy far field
BY_CHANCE = 0.005  # two passes may agree by chance, so no error is claimed below this share of their accuracy
RESCALINGS = 8  # each can follow a field down by twelve more digits
LEAKED = 1e-12  # a field this much smaller than another, on which two passes disagree, is that one's rounding
SALVAGED = (0.999, 0.99, 0.9, 0.5)  # shares of the way to a stop, at which a solution is sought in turn
CAPPED = "The layer's outer part spreads too far to be followed, so the profiles are cut off. The error allows for it."
BACKFLOW = (
    "The flow is weakly reversed in the outer layer, where a march is not strictly well posed. This is the smooth "
    "solution, on which two grids agree."
)


def march(case: Case, tol: float | None = None) -> Solution:
    """The solution at the case's station. Its `.at(xi)` gives that at any station on the way."""
    whole = March(case, tol)
    return whole.at(whole.span[1])


@dataclass(frozen=True)
class Comparison:
    """The two passes at one station."""

    coarse: Reading
    fine: Reading
    passes: Passes
    settings: Settings
    outputs: Array
    errors: Array  # relative

    @property
    def error(self) -> float:
        return float(np.nan_to_num(self.errors, nan=np.inf, posinf=np.inf).max(initial=0))


class March:
    """The solution from the start to the case's station. Nothing is done until it is needed.

    So a march that separates still serves the stations before that. Given the `plan` of a longer march, it shares
    that one's steps.
    """

    def __init__(self, case: Case, tol: float | None = None, plan: Plan | None = None) -> None:
        self.case, self.tol, self._shared = case, tol, plan

    @cached_property
    def plan(self) -> Plan:
        return self._shared or plan_march(self.case, self.tol)

    @property
    def axis(self) -> str:
        """The name of the coordinate that is marched in."""
        return self.plan.evolution.axis

    @property
    def span(self) -> tuple[float, float]:
        """The coordinate at the start and at the last station. Raises NotMarchable if either is not finite."""
        return (self.plan.span[0], self.case.values[self.axis]) if self._shared else self.plan.span

    def at(self, xi: float) -> Solution:
        """The solution at one station. Raises SolveError if the march does not get there."""
        began, (low, high) = perf_counter(), sorted(self.span)
        if not isinstance(xi, Real) or isinstance(xi, bool) or not low <= float(xi) <= high:
            raise SpecError(
                f"This march holds {self.axis} from {self.span[0]:g} to {self.span[1]:g}, not {xi!r}. "
                "For a station beyond, solve again."
            )
        station = float(xi)
        try:
            with np.errstate(all="ignore"), one_thread:
                solution = self._level_one(station) or self._judge(station, self.compare(station))
        except MarchStopped as stop:
            stop.salvage = self._salvage
            raise
        except KeyboardInterrupt:
            self.plan.forget()
            raise
        return replace(solution, march=self, seconds=perf_counter() - began)

    def to_data(self) -> dict[str, Any]:
        """What it takes to march again. A march is quicker to repeat than its steps are to read."""
        values = {**self.plan.bound.values, self.axis: self.span[1]}
        return {"values": values, "tol": self.tol, "eta_max": self.case.eta_max}

    def __reduce__(self) -> tuple[Any, ...]:
        return March, (self.case, self.tol)

    def compare(self, station: float) -> Comparison:
        """The best pair of passes at a station. Call this under `np.errstate(all="ignore")`."""
        try:
            return self._tighten(station, SHARES, capped=False)
        except Unresolved:
            # Other grids may get through: a tighter pass, or one that follows the layer's tail less far.
            retries: list[tuple[tuple[float, ...], bool]] = [(SHARES[1:2], False)]
            if self.plan.unbounded:
                retries += [(SHARES[:2], True), (LOOSER, False)]
            for shares, capped in retries:
                with suppress(SolveError):
                    if (found := self._tighten(station, shares, capped)).error <= (self.tol or USABLE):
                        return found
            raise

    def _tighten(self, station: float, shares: tuple[float, ...], capped: bool) -> Comparison:
        """From ever tighter passes, until the tolerance is met or they stop helping."""

        def comparisons() -> Iterator[Comparison]:
            first, *tighter = dict.fromkeys(self.plan.settings(share, capped) for share in shares)
            yield self._rescale(station, first)
            with suppress(SolveError):
                yield from (self._rescale(station, settings) for settings in tighter)

        best, _ = until_agreed(comparisons(), lambda one: not self.plan.accuracy < one.error < math.inf, patience=1)
        assert best
        return best

    def _rescale(self, station: float, settings: Settings) -> Comparison:
        """From passes that measure their errors by what this station needs: it may hold a tiny field, or lie very
        near a jump."""
        found, sizes = self.read(station, settings, None), None
        interval = found.coarse.step.interval
        if interval.settling and 0 < (distance := abs(station - interval.origin)) < settings.settling:
            settings = replace(settings, settling=COARSELY ** math.floor(math.log(distance / 2, COARSELY)))
            found = self.read(station, settings, None)
        for _ in range(RESCALINGS):
            actual = _field_sizes(found)
            if (actual >= SMALL * np.array(sizes or 1.0)).all():
                break
            try:
                found = self.read(station, settings, sizes := tuple(actual.tolist()))
            except Unresolved:
                break
        return found

    def read(self, station: float, settings: Settings, sizes: tuple[float, ...] | None) -> Comparison:
        """From one pair of passes."""
        plan, passes = self.plan, self.plan.passes(settings, sizes)
        steps: tuple[Step | None, Step | None] = None, None
        if station == plan.span[1] and plan.has_singular_end:
            steps = close_in(passes, plan.breaks, settings)
        coarse, fine = passes.coarse.read(station, steps[0]), passes.fine.read(station, steps[1])
        rough, outputs = coarse.outputs, fine.outputs
        if station == plan.span[0]:
            rough, outputs = (
                each.limit_at_origin(station, plan.breaks.direction) for each in (passes.coarse, passes.fine)
            )
        differences = np.where(outputs == rough, 0.0, np.abs(outputs - rough))
        errors = differences / np.abs(outputs)
        if not errors.max(initial=0) <= plan.accuracy:
            errors = functionals.error_scale(fine.bound, fine.grid, fine.z, outputs).relative(differences)
        if fine.bound.kernel.module.SWITCHES:  # across such a jump the finer pass is little better than the other
            errors *= SAFETY
        errors += fine.step.iteration_error + passes.start.error + BY_CHANCE * settings.accuracy
        return Comparison(coarse, fine, passes, settings, outputs, errors)

    def _judge(self, station: float, found: Comparison) -> Solution:
        """The solution, if its outputs are finite and good enough."""
        fine, where = found.fine, f"{self.axis} = {station:g}"
        kernel, at_origin = fine.bound.kernel, station == self.span[0]
        given = at_origin and not found.passes.start.singular
        if given and (text := find_unmet_condition(fine.bound, fine.grid, fine.z, fine.step.weights)):
            raise SolveError(
                f"At {where} the starting profiles disagree with the condition {text}, so the solution is singular "
                "there. Choose a station beyond it."
            )
        infinite = {
            name: value
            for name, value in zip(kernel.outputs, found.outputs.tolist(), strict=True)
            if at_origin and math.isinf(value)
        }
        for name, value, error in zip(kernel.outputs, found.outputs, found.errors, strict=True):
            if not math.isfinite(value) and name not in infinite:
                raise SolveError(f"The PDE was solved, but at {where} the output {name} is not finite.")
            if not error <= max(SETTLING, self.tol or 0):
                raise SolveError(
                    f"At {where} the output {name} does not settle: two marches disagree on it. Their errors may have "
                    "grown on the way, as in an unstable mode, or it may be lost beside larger terms. Choose an "
                    "earlier station."
                )
            if not error <= (self.tol or USABLE):
                raise SolveError(
                    f"At {where} the output {name} settles only to a relative error of {error:.0e}. "
                    "If that will do, pass a looser --tol."
                )
        bound = self.plan.evolution.at(beside(station, self.plan.breaks.direction)) if at_origin else fine.bound
        verdict = certify(
            fine.bound,
            fine.grid,
            fine.z,
            np.nan_to_num(found.outputs, posinf=1, neginf=1),
            found.errors,
            eta_max=self.case.eta_max,
            tol=self.tol,
        )
        notes = [*kernel.notes, *found.passes.start.notes, *verdict.notes]
        notes += [f"{name} is infinite at {where}." for name in infinite]
        notes += [BACKFLOW] * found.coarse.step.backflow + [CAPPED] * found.settings.capped
        if found.error > self.plan.accuracy:
            notes.append(f"The tolerance {self.plan.accuracy:g} is out of reach at this station; see the error.")
        return Solution(
            case=self.case.as_solved(self.plan.bound.kernel.bind({**self.plan.bound.values, self.axis: station})),
            method="spectral",
            outputs=verdict.outputs | infinite,
            errors=verdict.errors | dict.fromkeys(infinite, 0.0),
            profiles=Profiles.of(bound, fine.grid, fine.z),
            notes=tuple(notes),
        )

    def _level_one(self, station: float) -> Solution | None:
        """Level 1, which is exact at a leading edge, if it has all the outputs there."""
        plan, kernel = self.plan, self.plan.bound.kernel
        if station != plan.span[0] or kernel.unsteady or not plan.start(plan.accuracy).singular:
            return None
        case = replace(self.case.at({self.axis: station}), level=1)
        with suppress(LnsgenError):
            solution = as_solution(case, *solve_spectral(case, bind(case), self.tol))
            if tuple(solution.outputs) == kernel.outputs and not _outputs_hold_rates(plan):
                return replace(solution, case=replace(solution.case, level=self.case.level))
        return None

    def _salvage(self, station: float) -> Solution | None:
        """The solution shortly before a stop, with a march that ends there."""
        origin = self.span[0]
        for share in SALVAGED if station != origin and math.isfinite(station) else ():
            end = origin + share * (station - origin)
            with suppress(SolveError):
                return March(self.case.at({self.axis: end}), self.tol, self.plan).at(end)
        return None


def _field_sizes(found: Comparison) -> Array:
    """The size of each unknown, and for the free constants that of the largest; 1 where that is more, or it is 0."""
    kernel = found.fine.bound.kernel
    coarse, fine = (np.abs(each.z.take(kernel.starts[:-1], 0)).max(axis=1) for each in (found.coarse, found.fine))
    is_zero = (fine == 0) | ((fine < LEAKED * fine.max()) & (np.abs(coarse - fine) > fine / 2))
    sizes = np.minimum(np.where(is_zero, 1.0, fine), 1.0)
    return np.append(sizes, [sizes.max()] * len(kernel.free))


def _outputs_hold_rates(plan: Plan) -> bool:
    """Whether the PDE's outputs at the leading edge differ from those of level 1, which has no ξ-derivatives."""
    start, count = plan.start(plan.accuracy), len(plan.bound.kernel.rates)
    bound, z = plan.evolution.at(beside(plan.span[0], plan.breaks.direction)), start.state(start.grid)[0].copy()
    without = functionals.evaluate(bound, start.grid, z)
    z[len(z) - count :] = np.abs(z).max() * np.sqrt(np.arange(1.0, count + 1))[:, None]
    changes = functionals.evaluate(bound, start.grid, z) - without
    return bool(functionals.error_scale(bound, start.grid, z, without).relative(changes).max(initial=0) > TOLERANCE)
