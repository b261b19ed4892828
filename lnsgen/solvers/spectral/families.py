"""Families of solutions on a half line. A cut domain has just one solution, so the cut would choose the member.

Where a decaying mode can be added to a solution, the response to a change of the wall's conditions is as large as that
mode is small at the cut. It then grows without bound with the domain, while that of an isolated solution settles.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from lnsgen.numerics.certify.scale import EPS, TINY
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.search.backend import NoSolution
from lnsgen.numerics.search.diagnosis import NOT_UNIQUE
from lnsgen.numerics.unfolding import reaches_far_field, stated_text
from lnsgen.solvers.spectral.adaptivity.adaptation import ONE_MAP, fitted_grid, transferred
from lnsgen.solvers.spectral.collocation import Collocation
from lnsgen.solvers.spectral.conditioning import GOLDEN
from lnsgen.solvers.spectral.factors import Factors
from lnsgen.solvers.spectral.newton import DiscreteSolution, factorise

SUSPECT = 1e3  # an amplification above which other lengths are tried
UNBOUNDED = 1e8  # one that an isolated solution reaches only within rounding of a fold
GROWTH = 1e3  # of the amplification with the length, which shows that the cut decides it
SETTLED = 2.0  # a response that grows less than this while the length doubles has settled
DECAYED = 0.5  # the share of the root's length from which that can be told
FLAT = 1e-6  # a highest derivative below this share of its size is zero
LENGTHS = 2.0 ** np.arange(-4, 3)  # as multiples of the root's
FLAT_LENGTHS = 2.0 ** np.arange(-4, 13)  # a field with no layer says nothing of how slowly its modes decay


def check_isolated(root: DiscreteSolution) -> None:
    """Raise NoSolution if the root is one of a family. A field that is zero is left to the judge, which says so."""
    system, kernel, starts = root.system, root.bound.kernel, root.bound.kernel.starts
    shares = (np.maximum.reduce(np.abs(root.z), 1) * root.weights[:, 0]).tolist()
    flat = [
        shares[after - 1] < FLAT < shares[first] and reaches_far_field(name)
        for name, (first, after) in zip(kernel.unknowns, pairwise(starts.tolist()), strict=True)
    ]
    if not any(flat) and not _responses(system, root.factors, root.partials, root.weights).max() > SUSPECT:
        return
    first, last, settled = None, np.full(len(flat), np.nan), np.zeros(len(flat), bool)
    for ratio in FLAT_LENGTHS if any(flat) else LENGTHS:
        grid = fitted_grid(root, max(root.grid.size, ONE_MAP), root.grid.wall + ratio * root.grid.length)
        other, z = system.on(grid), transferred(kernel, root.z, root.grid, grid)
        partials = other.linearise(root.bound, z)[1]
        responses = _responses(other, factorise(other, z, partials), partials, root.weights)
        first = responses if first is None else first
        # Once a response has settled, only rounding makes it grow again, as where a second, slower mode decays.
        settled |= (ratio >= DECAYED) & (responses < SETTLED * last) & np.logical_not(flat)
        if (unbounded := ~settled & (responses > np.maximum(UNBOUNDED, GROWTH * first))).any():
            raise NoSolution(stated_text(NOT_UNIQUE.format(kernel.unknowns[unbounded.argmax()])))
        if settled.all():
            return
        last = responses


def _responses(system: Collocation, factors: Factors, partials: Array, weights: Array) -> Array:
    """The relative change of each unknown's highest derivative, if each term at the wall changes by its own size.

    The lower derivatives would mislead: those of an isolated solution may respond by a power of η, as a jet's do.
    """
    present = weights < EPS / TINY
    change = present / weights * _at_wall(len(weights), system.grid.size)
    response = system.state(factors.solve(system.residual(system.applied(partials, change))))
    return (np.maximum.reduce(np.abs(response), 1) * (present * weights)[:, 0]).take(system.layout.tops)


@lru_cache(maxsize=32)
def _at_wall(jets: int, points: int) -> Array:
    return np.outer(1 + GOLDEN * np.arange(jets) % 1, np.arange(points) == 0)
