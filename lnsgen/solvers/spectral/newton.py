"""Damped Newton iteration on a collocation system.

It iterates on the state z itself, so a start need not be consistent: its rows need not be each other's integrals. The
first full step closes that gap. Interpolated, extended and guessed states therefore all serve as they are.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.search.corrector import contracts, error_left, is_monotone, keeps_factors, steps_left
from lnsgen.solvers.spectral.collocation import Collocation
from lnsgen.solvers.spectral.factors import Factors as Factors
from lnsgen.solvers.spectral.factors import factors_of

SMALL = 0.02  # a step below this size is not damped
UNDAMPED_GROWTH = 10  # nor if the next is within this many times that size; below SMALL over this, Θ is only noise
DAMPING_CUT, DAMPING_GROWTH = 2.5, 4  # after a step that fails the monotonicity test, and one that passes
CURVATURE = 100  # a step of size s leaves no more than about this times s²
NEAR_ROUNDING = 1e3  # times the grid's rounding: steps below this that do not shrink are rounding
CHEAP_UNKNOWNS = 100  # up to this many, a factorisation costs less than the calls round it,
FEW_STEPS = 5  # and new factors with the steps that follow them cost about this many steps with the old
BALANCE, NO_TERM = 0.1, 1e-9  # a root's residuals are below this share of their terms, or below this outright


@dataclass(eq=False, repr=False)
class DiscreteSolution:
    """A solution of the discrete equations."""

    system: Collocation
    bound: BoundKernel
    z: Array
    factors: Factors  # of the Jacobian at a state near z
    weights: Array  # a column: one over each jet's scale
    residuals: Array  # the kernel's, at every point, before the last step
    partials: Array
    left: float  # an estimate of the iteration's remaining error, relative
    contraction_rate: float = 0.0  # the worst ratio of a step to the one before; it is small if the start was near
    _coefficient_tail: float | None = None

    @property
    def grid(self) -> Grid:
        return self.system.grid

    @property
    def values(self) -> Mapping[str, float]:
        return self.bound.values

    @property
    def length(self) -> float:
        return abs(self.system.grid.length)

    @property
    def coefficient_tail(self) -> float:
        """The size of the last Chebyshev coefficients, relative: about the error of the profiles."""
        if self._coefficient_tail is None:
            tails = (self.z.dot(self.system.tails) * self.weights).take(self.system.layout.judged, 0)
            self._coefficient_tail = max(map(abs, tails.ravel().tolist()))
        return self._coefficient_tail


def factorise(system: Collocation, z: Array, partials: Array) -> Factors:
    """The Jacobian's factors at a state."""
    return factors_of(system, system.jacobian(partials), system.unknown_scales(z, partials))


def weights_of(system: Collocation, z: Array, partials: Array | None = None) -> Array:
    """One over the size of each jet, as a column."""
    return np.reciprocal(jet_sizes(system.kernel, z, system.grid.length, partials))[:, None]


def norm(change: Array, weights: Array) -> float:
    """The size of a change of state: each jet's relative root mean square, summed in squares."""
    scaled = (change * weights).ravel()
    return math.sqrt(scaled.dot(scaled) / change.shape[1])


def newton(
    system: Collocation, bound: BoundKernel, z: Array, tol: float, *, patience: int = 6, least_damping: float = 1.0
) -> DiscreteSolution | None:
    """The root near z, to a relative `tol`; or None if it is not reached with `patience` factorisations.

    This is Deuflhard's error-oriented damped Newton method; see `numerics.search.corrector`.
    A step is damped, down to `least_damping`, until the next one, taken with the same factors, is smaller. That test
    does not depend on how the equations are scaled. Call this under `np.errstate(all="ignore")`.
    """
    root = _iterate(system, bound, z, tol, patience, least_damping)
    return root if root is None or bound.kernel.polynomial or _balances(root) else None


def _balances(root: DiscreteSolution) -> bool:
    """Whether the equations' terms cancel. Where a slope is infinite, as a root's at 0, steps are small anyway."""
    system, count = root.system, root.system.layout.count
    terms = system.layout.summing[:count].dot(np.abs(root.partials * root.z.take(system.kernel.partial_jets, 0)))
    allowed = BALANCE * np.maximum.reduce(terms, 1, keepdims=True) + NO_TERM

    def balance(residuals: Array) -> bool:
        return not (np.abs(residuals[:count]) > allowed).any()

    return balance(root.residuals) or balance(system.residuals(root.bound, root.z))


def _iterate(
    system: Collocation, bound: BoundKernel, z: Array, tol: float, patience: int, least_damping: float
) -> DiscreteSolution | None:
    residuals, partials = system.linearise(bound, z)
    damping, consistent, stalls, contraction_rate = 1.0, False, 0, 0.0
    cheap = system.size <= CHEAP_UNKNOWNS and not system.long

    def correction(z: Array, residuals: Array) -> Array:
        """Minus the step from z, with the factors in hand."""
        if consistent:
            return system.state(factors.solve(system.residual(residuals)))
        gap = system.gap(z)
        return system.state(factors.solve(system.residual(residuals + system.applied(partials, gap)))) - gap

    for count in range(patience):
        if count:
            residuals, partials = system.linearise(bound, z)
        factors = factorise(system, z, partials)
        back = correction(z, residuals)
        weights = weights_of(system, np.abs(z) + np.abs(back), partials)
        size = norm(back, weights)
        if not size < math.inf:
            return None
        if size <= tol or (CURVATURE * size * size <= tol and not system.long):
            return DiscreteSolution(
                system, bound, z - back, factors, weights, residuals, partials, size * size, contraction_rate
            )

        damping, was_consistent = min(1.0, DAMPING_GROWTH * damping), consistent
        while True:
            trial = z - back if damping == 1 else z - damping * back
            consistent = was_consistent or (damping == 1 and not system.long)
            ahead = correction(trial, residuals := system.residuals(bound, trial))
            following = norm(ahead, weights)
            if size > SMALL / UNDAMPED_GROWTH and not following <= contraction_rate * size:
                contraction_rate = following / size if following < size else 1.0
            # In a far field, a small change can have a larger effect and still be on the way to the root.
            if is_monotone(following, size, damping) or (
                damping == 1 and max(size, following / UNDAMPED_GROWTH) < SMALL
            ):
                break
            damping /= DAMPING_CUT
            if damping < least_damping:
                return None
        z = trial
        stalls += size < NEAR_ROUNDING * system.rounding and not contracts(following, size)
        if stalls > 2 * system.long:  # such steps are rounding, which the comparison of two grids measures
            return DiscreteSolution(system, bound, z, factors, weights, residuals, partials, 0.0, contraction_rate)

        while damping == 1 and (left := error_left(following, size)) < math.inf:
            if left <= tol:
                return DiscreteSolution(
                    system, bound, z - ahead, factors, weights, residuals, partials, left, contraction_rate
                )
            z = z - ahead
            if not keeps_factors(following, size) or (cheap and steps_left(left, following / size, tol) > FEW_STEPS):
                break
            ahead = correction(z, residuals := system.residuals(bound, z))
            size, following = following, norm(ahead, weights)
    return None
