"""The size and the length of the next grid, from the last root's decay of coefficients and of the far field."""

import math
from functools import lru_cache

from lnsgen.numerics.certify.beyond import unreached
from lnsgen.numerics.certify.decay import Decay, growth_for
from lnsgen.numerics.grids.elements import Elements
from lnsgen.numerics.search.tail import fit_tail
from lnsgen.solvers.spectral.adaptivity.adaptation import far_field, grown, rounded
from lnsgen.solvers.spectral.adaptivity.equidistribution import judged_state
from lnsgen.solvers.spectral.convection import POWER_LENGTH
from lnsgen.solvers.spectral.newton import DiscreteSolution

PROFILE_SLACK = 10  # profiles converge more slowly than outputs, and their tails may be this much above the tolerance
PLOTTED = 1e-5  # the largest tail of a final root, whatever the tolerance
NOISE_MARGIN = 10  # a remainder within this factor of the coefficient tail is the grid's noise
POINTS_A_DIGIT = 2.6  # of a usual layer
FEWEST_POINTS = 20
COARSE_DIGITS = 0.8  # the share of the tolerance's digits that the tail of the coarser of two grids aims at
SEEKING_DIGITS = 0.6  # the same while the domain's length is sought
SECOND_TRY = 1.2  # after a failed comparison, the decay over one in this many parts of the domain must do
LEAST_GROWTH, MOST_GROWTH = 1.15, 1.7  # of the points from one compared grid to the next
CUT_SHORT = 0.4  # a remainder above this tells nothing of how far off the far field is
LEAST_LENGTHENING, BLIND_LENGTHENING, MOST_LENGTHENING = 1.5, 4.0, 16.0


def smooth_enough(tol: float, root: DiscreteSolution) -> float:
    """The coefficient tail that a final root may have."""
    return max(min(PROFILE_SLACK * tol, PLOTTED), root.system.rounding / 10)


def is_resolved(root: DiscreteSolution, tol: float) -> bool:
    """Whether the root's coefficients have fallen far enough, or as far as rounding lets them."""
    if root.coefficient_tail <= (enough := smooth_enough(tol, root)):
        return True
    decay = Decay(root.grid.coefficients(judged_state(root)))
    return bool(((decay.tail <= enough) | decay.at_plateau).all())


@lru_cache(maxsize=32)
def least_size(tol: float) -> int:
    """The fewest points whose outputs are worth comparing."""
    return grown(max(-POINTS_A_DIGIT * math.log10(tol), FEWEST_POINTS), 1)


def next_size(root: DiscreteSolution, remainder: float, edge: float, tol: float, compared: bool) -> int:
    """The points that geometric convergence calls for. A root that is to be `compared` with the next gets more."""
    grid, tail, least = root.grid, root.coefficient_tail, least_size(tol)
    if isinstance(grid, Elements):  # these meet any aim, and the size only says how many more digits are wanted
        aim = min(tol / 10, tail / 100) if compared else tol
        return max(round(grid.size * growth_for(tail, aim)), grid.size)
    if compared:
        growth = growth_for(tail, smooth_enough(tol, root) / PROFILE_SLACK)
        return (
            grown(grid.size, min(max(growth, LEAST_GROWTH), MOST_GROWTH))
            if growth > 1 / LEAST_GROWTH
            else grid.size + 4
        )
    if grid.size >= least:  # the length is still being sought, which needs fewer digits
        return grown(grid.size, min(max(growth_for(tail, tol**SEEKING_DIGITS), 1), MOST_GROWTH))
    if remainder > CUT_SHORT:
        return least + 8
    longer = math.asinh((edge - grid.wall) / grid.length / grid.width) / math.asinh(1 / grid.width)
    return min(max(grown(grid.size, growth_for(tail, tol**COARSE_DIGITS) * math.sqrt(longer)), least), 3 * least)


def next_length(root: DiscreteSolution, remainder: float, tol: float, again: bool) -> float:
    """Of a domain that stands for a half line. It goes further `again`, after a comparison has failed."""
    factor = LEAST_LENGTHENING
    if remainder > CUT_SHORT:
        factor = BLIND_LENGTHENING
    elif remainder > tol and decay_power(root):
        factor = MOST_LENGTHENING
    elif remainder > tol:
        # The remainder is the decay over half the domain. Were it exponential, this would leave well under tol.
        halves = math.log(tol / 100) / math.log(remainder)
        factor = min(max(halves / (SECOND_TRY if again else 2), factor), MOST_LENGTHENING)
    if place := unreached_by(root):
        factor = max(factor, 2 * abs(place - root.grid.wall) / root.length)
    return rounded(root.length * factor)


def decay_power(root: DiscreteSolution) -> float:
    """The power of η by which the slowest far condition's residual falls; 0 if it does not fall as a power."""
    if root.length < POWER_LENGTH or not len((far := far_field(root)).residuals):
        return 0.0
    return fit_tail(far.eta, far.residuals[far.remainders.argmax()], far.noise).power


def unreached_by(root: DiscreteSolution) -> float | None:
    """The farthest η that matters, if a grid that stands for a half line does not reach it."""
    return unreached(root.bound, root.grid, root.z) if math.isinf(root.bound.domain[1]) else None
