"""Many solutions of one problem, each started from its neighbours."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from lnsgen.codegen.loading import bind
from lnsgen.errors import SolveError, SpecError
from lnsgen.numerics import functionals
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.scale import NEAR_ZERO
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.options import check_domain, checked_tol
from lnsgen.numerics.search.backend import NoSolution, Stopped
from lnsgen.numerics.search.continuation import stays_on_branch, vary
from lnsgen.numerics.search.settings import DECAYED, MOST_CONTRACTION
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.sensitivity import STEP, Sensitivity
from lnsgen.solvers.spectral.adaptivity.adaptation import far_field, with_features
from lnsgen.solvers.spectral.adaptivity.planning import smooth_enough
from lnsgen.solvers.spectral.comparison import Refined, compare, iteration_tolerance
from lnsgen.solvers.spectral.conditioning import nudge
from lnsgen.solvers.spectral.continuation import Continuation
from lnsgen.solvers.spectral.driver import TOLERANCE, as_solution, solve_spectral
from lnsgen.solvers.spectral.newton import DiscreteSolution, newton, norm, weights_of
from lnsgen.solvers.spectral.refinement import refine

if TYPE_CHECKING:
    from lnsgen.spec.problem import Problem

MEMORY = 6  # solutions along a line of values from which the next is extrapolated
CHORD_STEPS = 6
SHRUNK = 5  # a field this many times smaller than the scale that its steps were measured on is not yet accurate
RESCALINGS = 3  # each gains the digits of one number


class Follower:
    """Solves a truncated or similar problem at one set of values after another, on the branch of the first.

    It is quickest where successive values lie close together on a line. Each result has its own error estimate, from
    two grids as in a single solve. Where the branch cannot be followed, the point is solved afresh.
    """

    def __init__(
        self,
        problem: "Problem",
        level: int,
        closure: str = "derivative",
        tol: float | None = None,
        eta_max: float | None = None,
    ) -> None:
        self.case, self.tol = Case.checked(problem, level, closure, None, eta_max), checked_tol(tol)
        self.refined: Refined | None = None  # the last solution
        self._notes: tuple[str, ...] = ()
        self._tracks: list[_Track] = []
        self._points: list[list[float]] = []  # the parameters of the solutions that the tracks remember

    def solve(self, values: Mapping[str, Any] | None = None) -> Solution:
        """The solution at the spec's values overridden by these. After an error the follower can go on."""
        began = perf_counter()
        bound = bind(case := replace(self.case, values=values or {}))
        check_domain(bound, self.case.eta_max)
        solution = None
        with one_thread, np.errstate(all="ignore"):
            if refined := self._stepped(bound):
                with suppress(SolveError):  # the judge may refuse the old grids at the new values, and accept new ones
                    solution = as_solution(case, refined, self._notes, self.tol)
            if not refined or not solution:
                self.refined = refined = self._restarted(bound)
                solution = as_solution(case, refined, self._notes, self.tol)
        self.refined = refined
        return replace(solution, seconds=perf_counter() - began)

    def fork(self) -> "Follower":
        """An independent follower that stands at the same solution."""
        other = copy(self)
        other._tracks, other._points = [_Track(track.root, track.answers) for track in self._tracks], self._points[:1]
        return other

    def tighten(self, share: float) -> bool:
        """Go on with grids that meet this share of the tolerance at the last solution. False if none are found."""
        assert self.refined
        root, tol = self.refined.fine, share * (self.tol or TOLERANCE)
        with one_thread, np.errstate(all="ignore"), suppress(Stopped, NoSolution, SolveError):
            refined = refine(Continuation(root.bound, self.case.eta_max), root, tol)
            if refined.within and refined.fine.factors.sign == root.factors.sign:
                self.refined = self._begin_tracks(refined)
                return True
        return False

    def sensitivity(self, names: Sequence[str]) -> Sensitivity:
        """Exact derivatives of the last solution by these parameters."""
        if self.refined is None:
            raise SpecError("There are no derivatives before a solution.")
        return Sensitivity(self.refined, names)

    def _stepped(self, bound: BoundKernel) -> Refined | None:
        """The solution on the last one's grids, if they still serve."""
        if not self.refined or bound.kernel is not (last := self.refined.fine).bound.kernel:
            return None
        if bound.domain != last.bound.domain or with_features(bound, last.grid) is not last.grid:
            return None
        tol = self.tol or TOLERANCE
        point = [bound.values[name] for name in bound.kernel.parameters]
        shares = extrapolation(self._points, point)
        if len(shares) > 2 and not self._tracks[0].is_smooth(shares, secant := extrapolation(self._points[:2], point)):
            shares = secant
        coarse = self._tracks[0].advanced(bound, shares, tol / 10)
        fine = coarse and self._tracks[1].advanced(bound, shares, tol / 10)
        if not coarse or not fine or not (refined := compare(coarse, fine, tol)).within:
            return None
        if fine.factors is not last.factors:  # the profiles have changed enough to be looked at again
            if fine.coefficient_tail > 3 * smooth_enough(tol, fine):
                return None
            if Continuation(bound, self.case.eta_max).unbounded and far_field(fine).remainder > DECAYED:
                return None
        kept = min(len(shares), MEMORY - 1) if point != self._points[0] else 0
        self._points = [point, *self._points[:kept]]
        self._tracks[0].remember(coarse, kept)
        self._tracks[1].remember(fine, kept)
        return refined

    def _restarted(self, bound: BoundKernel) -> Refined:
        refined = self._walked(bound)
        if refined is None:
            refined, self._notes = solve_spectral(self.case, bound, self.tol)
        return self._begin_tracks(refined)

    def _begin_tracks(self, refined: Refined) -> Refined:
        bound = refined.fine.bound
        self._tracks = [_Track(refined.coarse, answers=False), _Track(refined.fine, answers=True)]
        self._points = [[bound.values[name] for name in bound.kernel.parameters]]
        return refined

    def _walked(self, bound: BoundKernel) -> Refined | None:
        """The solution by continuation from the last, on new grids."""
        if not self.refined or bound.kernel is not self.refined.fine.bound.kernel or not self.refined.within:
            return None
        stepper = Continuation(bound, self.case.eta_max)
        with suppress(Stopped, NoSolution):
            root = vary(stepper, self.refined.coarse, bound.values, stride=1.0)
            root = stepper.correct(root.system, bound, root.z, iteration_tolerance(self.tol or TOLERANCE)) or root
            refined = refine(stepper, root, self.tol or TOLERANCE)
            if refined.fine.factors.sign == root.factors.sign:
                return refined
        return None


class _Track:
    """Successive roots on one grid."""

    def __init__(self, root: DiscreteSolution, answers: bool) -> None:
        self.root = root
        self.answers = answers  # its outputs are the result, and not only the yardstick
        self.past = np.empty((MEMORY, root.system.size))  # unknown vectors, the latest first
        self.past[0] = root.system.unknowns(root.z)
        self.stale = False

    def advanced(self, bound: BoundKernel, shares: Array, tol: float) -> DiscreteSolution | None:
        """The next root. A field that has shrunk far is corrected again, on its own scale."""
        found = self._corrected(bound, shares, tol)
        for _ in range(RESCALINGS):
            if not found or (weights_of(found.system, found.z, found.partials) < SHRUNK * found.weights).all():
                return found
            found = newton(found.system, bound, found.z, tol / 10, patience=3)
        return None

    def _corrected(self, bound: BoundKernel, shares: Array, tol: float) -> DiscreteSolution | None:
        """By the chord method while the old factors serve, else by Newton's."""
        root, system = self.root, self.root.system
        z = start = system.state(shares.dot(self.past[: len(shares)]) + (0 if self.answers else nudge(root, 10 * tol)))
        last = 0.0
        for count in range(0 if self.stale else CHORD_STEPS):
            residuals = system.residuals(bound, z)
            back = system.state(root.factors.solve(system.residual(residuals)))
            z, size = z - back, norm(back, root.weights)
            if count and not size < max(last / 2, tol / 100):
                break
            share = min(2 * size / last, 1) if count else 1.0  # of this step, what those to come add up to
            if (left := share * size) <= tol and (left := max(left, share * self._drift(bound, z, back))) <= tol:
                self.stale = count >= CHORD_STEPS - 2
                return DiscreteSolution(system, bound, z, root.factors, root.weights, residuals, root.partials, left)
            last = size
        self.stale = False
        found = newton(system, bound, start, tol / 10, patience=3)
        return found if found and stays_on_branch(Continuation(bound, None), root, found) else None

    def is_smooth(self, shares: Array, secant: Array) -> bool:
        """Whether a polynomial's step is near the secant's. Past a sharp bend it may overshoot onto another branch."""
        system, linear = self.root.system, secant.dot(self.past[: len(secant)])
        bend, step = system.state(shares.dot(self.past[: len(shares)]) - linear), system.state(linear - self.past[0])
        return norm(bend, self.root.weights) <= MOST_CONTRACTION * norm(step, self.root.weights)

    def _drift(self, bound: BoundKernel, z: Array, back: Array) -> float:
        """How far a step moved the outputs. An integral over a long domain, or a small value, magnifies it."""
        if not self.answers:
            return 0.0
        after = functionals.evaluate(bound, self.root.grid, z - 1j * STEP * back).tolist()
        return max((abs(value.imag) / STEP / (abs(value.real) + NEAR_ZERO) for value in after), default=0.0)

    def remember(self, root: DiscreteSolution, kept: int) -> None:
        self.past[1 : kept + 1] = self.past[:kept]
        self.root, self.past[0] = root, root.system.unknowns(root.z)


def extrapolation(points: list[list[float]], wanted: list[float]) -> Array:
    """Lagrange's weights for the latest points that differ from the wanted one in the same single parameter."""
    changed = [index for index, (a, b) in enumerate(zip(points[0], wanted, strict=True)) if a != b]
    if len(changed) != 1:
        return np.ones(1)
    axis, places = changed[0], []
    for point in points:
        if point[:axis] != wanted[:axis] or point[axis + 1 :] != wanted[axis + 1 :] or point[axis] in places:
            break
        places.append(point[axis])
    x = wanted[axis]
    while True:
        shares = [math.prod([(x - b) / (a - b) for b in places if b != a]) for a in places]
        if len(places) == 1 or sum(map(abs, shares)) < 4 * 2 ** len(places):  # else it reaches too far
            return np.array(shares)
        places.pop()
