"""The leading eigenvalue of a steady solution, from the linearised unsteady equations.

A disturbance v exp(-γt) solves J v = γ M v, where J is the Jacobian by the state and M that by its rates. A mode may
need more points than the solution does, and a grid may have modes that the equations lack. So the leading eigenvalue
counts only once a finer grid has it too, and none to the left of it is passed over unless it grows with the grid.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import linalg

from lnsgen.numerics.certify.features import Feature
from lnsgen.numerics.certify.scale import ROUNDING
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.solvers.spectral.adaptivity.adaptation import finer, transferred, with_features
from lnsgen.solvers.spectral.continuation import Continuation
from lnsgen.solvers.spectral.newton import DiscreteSolution, Factors

SHIFT = -0.6180339887  # any number that is no eigenvalue; 0 is one at a fold
INFINITE = 1e11  # an eigenvalue this many times the least is that of a condition, made finite by rounding
CONFIRMED = 1e-4  # two grids agree on an eigenvalue of the curve to this share
SETTLED = 1e-7  # and on that of a listed solution, if they can
GROWTH = 2  # a grid's own eigenvalues grow at least as the square of its size, so by more than this
LEAST_POINTS = 64  # for a listed solution: a mode in a layer that lies within the first spacing leaves no trace
MOST_POINTS, MOST_UNKNOWNS = 400, 1200  # all eigenvalues of such a matrix take about a second
NEWTON_TOL = 1e-10
MOST_LENGTHENINGS = 3


class Pencil:
    """J and M about a solution, on its own grid or on a finer one."""

    def __init__(self, root: DiscreteSolution, grid: Grid) -> None:
        system, z = root.system, root.z
        if grid != root.grid:
            system, z = system.on(grid), transferred(system.kernel, z, root.grid, grid)
        partials = system.linearise(root.bound, z)[1]
        self.jacobian, self.mass = system.jacobian(partials), system.rate_jacobian(partials)

    def eigenvalues(self, shift: float = SHIFT) -> Array:
        """The finite ones, one of each conjugate pair, by their real parts."""
        # Leaving out the rows that hold no rate keeps rounding from splitting their infinite eigenvalues.
        rows = np.flatnonzero(self.mass.any(axis=1))
        inverse = self.mass[rows] @ Factors(self.jacobian - shift * self.mass).solve(np.eye(len(self.mass))[:, rows])
        if not len(rows) or not np.isfinite(inverse).all():
            return np.empty(0, complex)
        inverses = linalg.eigvals(inverse, check_finite=False)
        found = shift + 1 / inverses[np.abs(inverses) > np.abs(inverses).max() / INFINITE]
        found = np.sort(found[found.imag >= 0])
        if shift == SHIFT and (least := found[0].real) < -(INFINITE**0.5):  # a faster one may have passed for infinite
            further = self.eigenvalues(-SHIFT * least)
            further = further[further.real < GROWTH * least].tolist()
            # One that rounding has made does not come again at another shift.
            return np.append([one for one in further if abs(self.nearest(one) / one - 1) <= CONFIRMED], found)
        return found

    def nearest(self, guess: complex) -> complex:
        """The eigenvalue next to a guess, by inverse iteration."""
        shift = (guess if guess.imag else guess.real) + SETTLED * _size(guess)
        factors = Factors(self.jacobian - shift * self.mass)
        mode = np.cos(np.arange(len(self.mass)))
        for _ in range(3):
            last = mode / np.linalg.norm(mode)
            mode = factors.solve(self.mass @ last)
        return complex(shift + np.vdot(mode, last) / np.vdot(mode, mode))


def leading_eigenvalue(
    root: DiscreteSolution, tol: float = CONFIRMED, least_points: int = 0
) -> tuple[complex | None, float]:
    """The eigenvalue with the least real part, and its absolute error. None if no two grids agree on it."""
    best: tuple[complex | None, float] = None, math.inf
    grids = _grids(root, least_points)
    pencil, unconfirmed = Pencil(root, next(grids)), math.inf
    for grid in grids:
        following, passed = Pencil(root, grid), []
        for eigenvalue in pencil.eigenvalues().tolist():
            confirmed = following.nearest(eigenvalue)
            if (error := abs(confirmed - eigenvalue)) <= CONFIRMED * _size(eigenvalue):
                if error <= tol * _size(eigenvalue) or error > best[1] / 2:
                    return confirmed, error
                best = confirmed, error
                break
            passed.append(abs(eigenvalue))
            if not abs(eigenvalue) > GROWTH * unconfirmed:
                best = None, math.inf
                break
        pencil, unconfirmed = following, max(passed, default=math.inf)
    return best


def settled_eigenvalue(
    continuation: Continuation, coarse: DiscreteSolution, root: DiscreteSolution
) -> tuple[complex | None, float]:
    """The leading eigenvalue and its absolute error, with an infinite domain lengthened until two lengths agree."""
    latest, error = leading_eigenvalue(root, SETTLED, LEAST_POINTS)
    if latest is None or not continuation.unbounded:
        return latest, error + ROUNDING
    change = abs(Pencil(coarse, next(_grids(coarse, LEAST_POINTS))).nearest(latest) - latest)
    for _ in range(MOST_LENGTHENINGS):
        if change <= SETTLED * _size(latest):
            break
        grid = finer(root.grid, True)
        if not (longer := continuation.moved(root, grid.size, grid.edge, NEWTON_TOL)):
            break
        found, found_error = leading_eigenvalue(root := longer, SETTLED, LEAST_POINTS)
        if found is None:
            break
        latest, error, change = found, found_error, abs(found - latest)
    return latest, error + change + ROUNDING


def _grids(root: DiscreteSolution, least_points: int) -> Iterator[Grid]:
    """At least two, each with about half as many points again as the last."""
    grid, most = root.grid, min(MOST_POINTS, MOST_UNKNOWNS // len(root.bound.kernel.orders))
    while grid.size < min(least_points, most // 2):
        grid = finer(grid, False)
    yield (grid := with_features(root.bound, grid, _wall_modes(root)))
    while True:
        yield (grid := finer(finer(grid, False), False))
        if grid.size > most:
            return


def _wall_modes(root: DiscreteSolution) -> Iterator[Feature]:
    """The layer exp(-distance/width) that meets a condition such as v' = -k v. The solution need not show it."""
    kernel, grid = root.bound.kernel, root.grid
    for row, side in enumerate(kernel.sides, len(kernel.equations)):
        held = kernel.partial_rows == row
        slopes = dict(zip(kernel.partial_jets[held].tolist(), root.partials[held, -side].tolist(), strict=True))
        for jet, slope in slopes.items():
            if slope and jet + 1 in slopes and jet + 1 not in kernel.starts:
                width = slopes[jet + 1] / slope * math.copysign(1, grid.length) * (-1) ** side
                yield from [Feature(grid.edge if side else grid.wall, width)] * (width > 0)


def _size(eigenvalue: complex) -> float:
    """Time is dimensionless, so an eigenvalue near zero is measured against 1."""
    return max(abs(eigenvalue), 1.0)
