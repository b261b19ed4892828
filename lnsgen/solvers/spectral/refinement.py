"""More points and a longer domain, until two grids agree."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from lnsgen.numerics.certify.agreement import until_agreed
from lnsgen.numerics.certify.judge import USABLE, note_zero_fields
from lnsgen.numerics.search.backend import Doubted, NoSolution, Unconverged
from lnsgen.numerics.search.settings import DECAYED, FORCED, FORCED_LENGTH
from lnsgen.solvers.spectral.adaptivity.adaptation import (
    MEANINGLESS,
    far_field,
    fitted_grid,
    grown,
    largest_size,
    misses_feature,
    same_map,
)
from lnsgen.solvers.spectral.adaptivity.planning import (
    CUT_SHORT,
    LEAST_GROWTH,
    MOST_LENGTHENING,
    NOISE_MARGIN,
    PROFILE_SLACK,
    decay_power,
    is_resolved,
    least_size,
    next_length,
    next_size,
    unreached_by,
)
from lnsgen.solvers.spectral.comparison import Refined, compare, iteration_tolerance, with_earlier
from lnsgen.solvers.spectral.conditioning import amplification, rounding_errors
from lnsgen.solvers.spectral.continuation import PATIENT, SHARP, STEP_TOLERANCE, Continuation, is_longest
from lnsgen.solvers.spectral.families import check_isolated
from lnsgen.solvers.spectral.newton import DiscreteSolution
from lnsgen.solvers.spectral.slow_decay import IN_SIGHT, WINDOW_LENGTH, extrapolate, in_window

Doubts = Callable[[DiscreteSolution], bool]
MOST_GRIDS = 24
PATIENCE = 3  # comparisons without progress; errors fall erratically until a kink is at a joint
NEARLY_RESOLVED = 100  # times the tolerance: a tail that a few more points on the same map will mend
SENSITIVE = 100  # an amplification of rounding errors above which they are measured
SETBACKS = 3  # of each kind: longer domains that Newton's iteration fails on, or that show a layer at the edge
PROFILE_REMAINDER = 1e-5  # profiles whose power-law tail is cut off above this are extrapolated, even if outputs agree
EXPLAINED = 1e-3  # of an error, if single roundings cause this much: a whole solve makes hundreds of them
TOO_FAR = (
    "A source or an output reaches out to {} = {:.3g}, which is further than a domain can be lengthened. Rescale that "
    "function, or cut the domain with --eta-max."
)
LOST = (
    "The output {} loses its digits to rounding, and settles only to a relative error of {:.0e}. It depends on a value "
    "that is tiny beside its profile, or on large terms that cancel. Rescale the problem, or pass a looser --tol."
)


def refine(continuation: Continuation, root: DiscreteSolution, tol: float, doubts: Doubts | None = None) -> Refined:
    """The solution on the root's branch, to the tolerance. Raises `Stopped` if there is none to be had.

    It raises `Doubted` as soon as it meets a root that the search `doubts`, and NoSolution for one of a family.
    """
    grids = _Grids(continuation, root, tol, doubts)
    best, agreed = until_agreed(grids.comparisons(), lambda refined: refined.within or refined.at_rounding, PATIENCE)
    if not continuation.half_line and amplification(best.fine if best else grids.last) > SENSITIVE and best and agreed:
        best = compare(best.coarse, best.fine, tol, sensitive=True)
    if continuation.unbounded and not best and is_longest(grids.last.grid) and (place := unreached_by(root)):
        raise NoSolution(TOO_FAR.format(continuation.outline.eta, place))
    if continuation.unbounded and best:
        check_isolated(best.fine)
    if best and not np.isfinite(best.outputs).all():
        note_zero_fields(best.fine.bound, best.fine.grid, best.fine.z)
    tail = grids.power_tail
    if tail and best and agreed and grids.remainder(best.fine) <= max(PROFILE_REMAINDER, tol):
        best.power_tail, tail = tail, None
    if tail and (limit := extrapolate(continuation, tail, tol)):
        best = limit if not best or limit.error <= max(best.error, tol) or not math.isfinite(best.error) else best
    if continuation.unbounded and best and not best.error <= tol and grids.first and grids.first.length < WINDOW_LENGTH:
        window = in_window(continuation, grids.first, tol) if len(grids.first.grid.elements) == 1 else None
        best = window if window and window.error < best.error else best
    if best and best.error <= tol:
        return best
    if best and best.error > max(tol, USABLE) and is_resolved(best.fine, tol):
        _check_rounding(best)
    raise Unconverged(grids.last, best)


def _check_rounding(best: Refined) -> None:
    """Raise NoSolution if rounding alone explains the worst output's error, so that no other route would do better."""
    worst, shares = best.errors.argmax(), best.scale.relative(rounding_errors(best.fine, best.outputs))
    if shares[worst] > EXPLAINED * min(best.error, 1):
        raise NoSolution(LOST.format(best.fine.bound.kernel.outputs[worst], best.error))


class _Grids:
    """A succession of grids, each planned from the root on the last."""

    def __init__(self, continuation: Continuation, root: DiscreteSolution, tol: float, doubts: Doubts | None) -> None:
        self.continuation, self.last, self.tol, self.doubts = continuation, root, tol, doubts
        self.first: DiscreteSolution | None = None  # the first root that was fit to be compared
        self.power_tail: DiscreteSolution | None = None  # the first to show one
        self._setbacks = self._forced = 0
        self._keeps_edge = False  # the outputs agree, and only the profiles need more points

    def comparisons(self) -> Iterator[Refined]:
        """Each root against the one before. Unless the profiles are resolved, three grids must agree."""
        earlier = None
        for _ in range(MOST_GRIDS):
            root = self.last
            remainder = self.remainder(root)
            compared = self._is_comparable(root, remainder)
            if self._is_dead_end(root, remainder) or not (following := self._next(root, remainder, compared)):
                return
            self.last = following
            if compared and not misses_feature(following):
                self.first = self.first or root
                latest = compare(root, following, self.tol)
                resolved = is_resolved(following, self.tol)
                if resolved and (latest.within or latest.at_rounding) and not self._keeps_edge:
                    yield latest
                else:
                    stuck = following.coefficient_tail > root.coefficient_tail / PROFILE_SLACK
                    three = with_earlier(replace(latest, at_rounding=False), earlier)
                    yield replace(three, within=three.within and (resolved or stuck))
                self._keeps_edge = latest.within and not resolved
                if not np.isfinite(latest.outputs).all():
                    return
                earlier = latest

    def remainder(self, root: DiscreteSolution) -> float:
        """What is left of the far conditions over the outer half of the domain, unless it is the grid's noise."""
        remainder = far_field(root).remainder if self.continuation.unbounded else 0.0
        noise = min(NOISE_MARGIN * root.coefficient_tail, CUT_SHORT)
        return 0.0 if remainder < noise and root.grid.size >= least_size(self.tol) else remainder

    def _is_comparable(self, root: DiscreteSolution, remainder: float) -> bool:
        if root.grid.size < least_size(self.tol) or not root.coefficient_tail < MEANINGLESS:
            return False
        if not self.continuation.unbounded:
            return root.grid.edge == self.continuation.ends(root.bound)[1] and not misses_feature(root)
        # An exponential tail that has fallen to √tol half way is cut off at about tol.
        reached = DECAYED if root.length > WINDOW_LENGTH else min(3 * math.sqrt(self.tol), DECAYED)
        return remainder <= reached and not unreached_by(root) and not misses_feature(root)

    def _is_dead_end(self, root: DiscreteSolution, remainder: float) -> bool:
        self._forced = self._forced + 1 if remainder > FORCED and root.length > FORCED_LENGTH else 0
        if not self.power_tail and self.tol < remainder < IN_SIGHT and decay_power(root):
            self.power_tail = root
        too_long = self.continuation.unbounded and is_longest(root.grid)
        return self._forced >= SETBACKS or too_long or root.grid.size >= largest_size(root.bound.kernel)

    def _next(self, root: DiscreteSolution, remainder: float, compared: bool) -> DiscreteSolution | None:
        continuation, tol, grid = self.continuation, self.tol, root.grid
        early = grid.size < least_size(tol)
        if (
            self.doubts
            and not (early and continuation.half_line)
            and (self.first or not compared)
            and self.doubts(root)
        ):
            raise Doubted  # only to save work: the first and the last root are looked at in any case
        edge = self._next_edge(root, remainder) if early or root.coefficient_tail < MEANINGLESS else grid.edge
        size = next_size(root, remainder, edge, tol, compared)
        accuracy = iteration_tolerance(tol) if remainder < CUT_SHORT else STEP_TOLERANCE
        fit = same_map if compared and root.coefficient_tail <= NEARLY_RESOLVED * tol else fitted_grid
        if found := continuation.moved(root, size, edge, accuracy, damping=PATIENT, fit=fit):
            return found
        if edge == grid.edge or self.power_tail:
            return None
        if root.coefficient_tail > SHARP / 10 and self._setbacks < SETBACKS:
            # A long far field magnifies the grid's noise. So take the points first, and the length next time.
            self._setbacks += 1
            if found := continuation.moved(root, grown(size, LEAST_GROWTH), grid.edge, iteration_tolerance(tol)):
                self.last = found
                return self._next(found, remainder, compared)
        if compared or self.first:
            return None
        if self.doubts:
            raise Doubted
        return continuation.lengthened(root, edge)

    def _next_edge(self, root: DiscreteSolution, remainder: float) -> float:
        wall, edge = root.grid.wall, self.continuation.ends(root.bound)[1]
        if self._keeps_edge:
            return root.grid.edge
        if self.continuation.unbounded:
            return wall + math.copysign(next_length(root, remainder, self.tol, bool(self.first)), root.grid.length)
        far = abs(edge - wall) >= MOST_LENGTHENING * root.length
        return wall + MOST_LENGTHENING / 2 * root.grid.length if far else edge
