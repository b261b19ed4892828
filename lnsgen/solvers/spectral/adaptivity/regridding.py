"""The grid in η along a march or a branch: it follows the layer, and is changed only when it must be."""

import math

from lnsgen.numerics.certify.decay import NOISE, growth_for
from lnsgen.numerics.grids.grid import Grid
from lnsgen.numerics.search.settings import LONGEST
from lnsgen.numerics.search.tail import fit_tail
from lnsgen.solvers.spectral.adaptivity.adaptation import (
    MEANINGLESS,
    far_field,
    fitted_grid,
    grown,
    largest_size,
    misses_feature,
    rounded,
)
from lnsgen.solvers.spectral.adaptivity.planning import NOISE_MARGIN, PROFILE_SLACK, unreached_by
from lnsgen.solvers.spectral.newton import DiscreteSolution

MARGIN = 3.0  # a change of grid mends whatever is within this factor of its limit, so that another is not soon due
FAR_OFF = 10.0  # a shortfall above which the domain is doubled
MOST_GROWTH = 1.5  # of the number of points, in one change
KINKED_ORDER = 5  # a tail that falls more slowly than this power of the points is that of a kink
KINKED_SIZE = 64  # on fewer points it may only not have begun to fall


def cut_off(root: DiscreteSolution) -> float:
    """About how much of the far conditions' residual the domain's end cuts off, from its decay on the way there."""
    far = far_field(root)
    if not (remainders := far.remainders).max(initial=0) > NOISE_MARGIN * far.noise:
        return 0.0
    return min(float(fit_tail(far.eta, far.residuals[remainders.argmax()]).at(root.length)), remainders.max())


class Regridder:
    """Keeps roots within an accuracy, or as near to it as profiles with a kink allow.

    It lengthens a domain little by little: beyond the layer the profiles are mere noise, in which a march goes astray.
    """

    def __init__(self, accuracy: float, longest: float) -> None:
        self.accuracy, self.longest = accuracy, longest  # the latter is 0 for a domain whose length is given
        self._attainable = 10 * NOISE

    @property
    def smooth(self) -> float:
        """The coefficient tail that is put up with."""
        return max(PROFILE_SLACK * self.accuracy, self._attainable)

    def shortfall(self, root: DiscreteSolution) -> float:
        """How many times too much the domain's end cuts off, if it may be moved."""
        if root.length >= self.longest:
            return 0.0
        return 2 * FAR_OFF if unreached_by(root) else cut_off(root) / self.accuracy / MARGIN

    def excess(self, root: DiscreteSolution) -> float:
        """How many times too coarse or too short the root's grid is."""
        return max(root.coefficient_tail / self.smooth, self.shortfall(root), FAR_OFF * misses_feature(root))

    def better(self, root: DiscreteSolution) -> Grid | None:
        """A grid on which the excess would be less; None if it would be too large."""
        grid, edge, size, tail = root.grid, root.grid.edge, root.grid.size, root.coefficient_tail
        if (shortfall := self.shortfall(root)) > 1 / MARGIN:
            length = rounded(root.length * (2 if shortfall > FAR_OFF else math.sqrt(2)))
            edge = grid.wall + math.copysign(max(length, abs((unreached_by(root) or edge) - grid.wall)), grid.length)
            if tail > self.smooth / PROFILE_SLACK**2:
                size += 4
        if tail > self.smooth / MARGIN:
            size = grown(size, min(growth_for(tail, self.smooth / PROFILE_SLACK), MOST_GROWTH))
        if size > largest_size(root.bound.kernel) // 2 or (edge != grid.edge and abs(edge - grid.wall) > LONGEST):
            return None
        return fitted_grid(root, size, edge)

    def learn(self, before: DiscreteSolution, after: DiscreteSolution) -> None:
        """Ask for less if more points hardly helped a root that was nearly smooth."""
        expected = before.coefficient_tail / (after.grid.size / before.grid.size) ** KINKED_ORDER
        hardly = expected < after.coefficient_tail < MEANINGLESS / 10
        if hardly and before.coefficient_tail > self.smooth and after.grid.size >= KINKED_SIZE:
            self._attainable = max(self._attainable, 2 * after.coefficient_tail)
