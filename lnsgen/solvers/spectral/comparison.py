"""A root's outputs, with their distance from those on a coarser grid as their error."""

from dataclasses import dataclass, replace

import numpy as np

from lnsgen.numerics import functionals
from lnsgen.numerics.certify.decay import NOISE
from lnsgen.numerics.certify.scale import ROUNDING, TINY, ErrorScale
from lnsgen.numerics.grids.grid import Array
from lnsgen.solvers.spectral.conditioning import rounding_errors
from lnsgen.solvers.spectral.newton import DiscreteSolution

TAIL_SHARE = 0.03  # two grids may agree by chance, but outputs are seldom better than this share of the tail
ITERATION_SHARE = 1 / 20  # of the tolerance, for what Newton's iteration leaves undone
LOOSEST_ITERATION = 1e-8  # above this the iteration's own estimate of that is not reliable


@dataclass(eq=False, slots=True)
class Refined:
    """A root, and one on a coarser and shorter grid whose distance from it bounds its error."""

    coarse: DiscreteSolution
    fine: DiscreteSolution
    outputs: Array
    errors: Array  # as `ErrorScale.relative` gives them
    within: bool  # the two roots' outputs agree to the tolerance
    scale: ErrorScale
    at_rounding: bool = False  # they differ by no more than rounding does, so finer grids would not help
    sequence: tuple[DiscreteSolution, ...] = ()  # roots on ever longer domains, if the outputs are the limit of theirs
    power_tail: DiscreteSolution | None = None  # a root that shows one, if the outputs did not need that limit

    @property
    def error(self) -> float:
        return float(np.maximum.reduce(self.errors, initial=0.0))


def compare(coarse: DiscreteSolution, fine: DiscreteSolution, tol: float, sensitive: bool = False) -> Refined:
    """The effect of rounding is measured too on a grid of elements, and if the root is `sensitive`."""
    values = functionals.evaluate(fine.bound, fine.grid, fine.z)
    differences = np.abs(values - functionals.evaluate(coarse.bound, coarse.grid, coarse.z))
    at_rounding = False
    if sensitive or len(fine.grid.elements) > 1:
        rounding = rounding_errors(fine, values)
        at_rounding = bool((differences <= np.maximum(rounding, tol * np.abs(values))).all())
        differences = np.maximum(differences, rounding)
    least = fine.left + ROUNDING + min(TAIL_SHARE * fine.coefficient_tail, tol / 3)
    scale = ErrorScale(values)
    errors = differences / scale.units + least
    if all(error <= tol for error in errors.tolist()):
        return Refined(coarse, fine, values, errors, True, scale)
    # An output that is small beside its profile is still pursued, down to the profile's rounding.
    scale = functionals.error_scale(fine.bound, fine.grid, fine.z, values)
    pursued = (errors <= tol) | (differences <= 10 * NOISE * scale.sizes)
    errors = errors * (np.abs(values) + TINY) / scale.units
    return Refined(coarse, fine, values, errors, bool(pursued.all() and errors.max() <= tol), scale, at_rounding)


def with_earlier(latest: Refined, earlier: Refined | None) -> Refined:
    """The agreement of three successive grids, for where convergence is slow and so erratic."""
    if earlier is None:
        return replace(latest, errors=np.maximum(latest.errors, latest.fine.coefficient_tail), within=False)
    if not earlier.within and earlier.error * TAIL_SHARE > latest.error and latest.fine.coefficient_tail < latest.error:
        return replace(latest, within=False)  # it is fast after all
    return replace(latest, errors=np.maximum(latest.errors, earlier.errors), within=latest.within and earlier.within)


def iteration_tolerance(tol: float) -> float:
    return max(min(ITERATION_SHARE * tol, LOOSEST_ITERATION), NOISE)
