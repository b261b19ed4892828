"""Whether Newton's iteration has leapt over both folds of an S-shaped curve.

The determinant's sign then turns twice, and the root itself shows nothing. The way there does: along the straight line
from the start to the root, the Newton correction should fall steadily to 0, and over a fold it stalls or grows.
"""

import math
from functools import lru_cache

import numpy as np

from lnsgen.numerics.conditions import has_linear_conditions, off_the_ends, starting_state
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.kernel import Kernel
from lnsgen.numerics.search.settings import SHORT_DOMAIN
from lnsgen.numerics.search.tail import THIN_LAYER, turned_over
from lnsgen.solvers.spectral.newton import DiscreteSolution

# Shares of the way. They crowd at the start, since an upper branch may lie orders of magnitude above the fold.
SHARES = np.concatenate([[0], 2.0 ** np.arange(-14, -6, 2), 2.0 ** np.arange(-6, -3), np.arange(1, 9) / 8])
STALL = 0.5  # of its rate of fall at both ends, below which the correction is taken to stall


def lies_beyond_folds(root: DiscreteSolution) -> bool:
    """`has_leapt` for a root however it was found: from the plainest profiles, or from rest."""
    bound = root.bound
    if has_turned_over(root):
        return True
    if bound.kernel.free or not has_nonlinear_source(bound.kernel):
        return False
    if not has_linear_conditions(bound.kernel):
        return has_leapt(np.zeros_like(root.z), root)
    return has_leapt(starting_state(bound, root.grid.eta, {}, 1.0 if np.isinf(bound.domain[1]) else None), root)


def has_turned_over(root: DiscreteSolution) -> bool:
    bound, wall = root.bound, root.grid.wall
    if math.isfinite(bound.domain[1]) or bound.kernel.free:
        return False
    thin = starting_state(bound, wall + math.copysign(1, root.grid.length) * THIN_LAYER, {}, SHORT_DOMAIN)
    return turned_over(thin, root.z, bound.kernel.starts.tolist()[: max(bound.kernel.parents) + 1])


def has_leapt(start: Array, root: DiscreteSolution) -> bool:
    """A reason for doubt, and no proof: the search then follows the solution in shorter steps."""
    system, way = root.system, root.z - start
    start, eta = off_the_ends(start, system.eta)
    states = start[..., None] + way[..., None] * SHARES
    residuals = root.bound.residuals(states.reshape(len(start), -1), eta.repeat(len(SHARES)))
    residuals = residuals.reshape(-1, *states.shape[1:])
    for equation, end in system.singular:
        residuals[equation, end] = 0
    corrections = root.factors.solve(system.residual_columns(residuals))
    remaining = system.projection((way * root.weights**2).take(system.kernel.starts[:-1], 0)).dot(corrections)
    rates = (remaining[1:] - remaining[:-1]) / (SHARES[1:] - SHARES[:-1])
    return bool(rates.min() < max(STALL * min(rates[0], rates[-1]), 0))


@lru_cache(maxsize=32)
def has_nonlinear_source(kernel: Kernel) -> bool:
    """Whether an equation or a condition is nonlinear in the undifferentiated unknowns.

    An equation's terms in its own unknown's derivatives do not count: they convect or conduct, and do not ignite.
    """
    bound = kernel.bind({name: 1 / (2 + k) ** 0.3 for k, name in enumerate(kernel.parameters)})
    values, count = kernel.starts[:-1], len(kernel.orders)
    for k in set(kernel.parents):
        z = np.full((len(kernel.jets), 2), 1 / np.pi)
        z[values, 1], z[values[k] + 1 : kernel.starts[k + 1]] = 2 / np.pi, 0
        counted = np.isin(kernel.partial_jets, values) & ((kernel.partial_rows == k) | (kernel.partial_rows >= count))
        first, second = bound.linearise(z, np.full(2, 1 / 3))[1][counted].T
        if not np.allclose(first, second, atol=0):
            return True
    return False
