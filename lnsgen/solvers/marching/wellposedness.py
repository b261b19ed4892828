"""Whether a PDE may be marched on, read from its coefficients at the given values.

Where an equation's highest η-derivative and highest ξ-derivative of its own unknown stand as in a u'' = b u_ξ, the
coefficient b, signed by a and by the direction of the march, is the speed at which the flow carries u downstream.
Where that is negative the equation diffuses backward, and no march is well posed. The same holds for the time.

With a second derivative, a u'' + b u'_ξ + c u_ξξ may be marched where it is hyperbolic: b² ≥ 4ac.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import Kernel
from lnsgen.solvers.marching.radau.evolution import Evolution, Orders, rate_groups
from lnsgen.solvers.spectral.collocation import layout_of
from lnsgen.solvers.spectral.factors import Factors
from lnsgen.solvers.spectral.newton import DiscreteSolution

AT_REST = 1e-9  # a share of the greatest speed
BESIDE_WALL = 1e-3  # the share of the noise at the first point off a wall, where a condition pins the speed
WEAK = 0.01  # away from the wall, flow may run backward at this share: long implicit steps damp what it breeds
SEPARATING = 0.05  # the speed's slope at the wall, as a share of its greatest slope
FASTER = (1, 5, 25, 1000)  # times a rate of growth; a mode beyond the last would have wrecked the step before
EFOLDS = 32  # after so many an exponential tail has fallen to rounding
ALONG, IN_TIME = (1, 0), (0, 1)


class Place(NamedTuple):
    equation: int
    point: int


class _Principal(NamedTuple):
    """The partial derivatives of one equation by its own unknown."""

    equation: int
    leading: int  # by the highest η-derivative
    rates: dict[Orders, dict[int, int]]  # by each rate, under how many η-derivatives it lacks of the highest


@lru_cache(maxsize=32)
def _principal_parts(kernel: Kernel, axis: str, in_slab: bool) -> tuple[_Principal, ...]:
    places = {pair: k for k, pair in enumerate(zip(kernel.partial_rows, kernel.partial_jets, strict=True))}
    layout, found = layout_of(kernel), []
    for equation, top in enumerate(layout.tops):
        rates: dict[Orders, dict[int, int]] = {}
        for group in rate_groups(kernel, axis, in_slab):
            for jet in group.rows:
                if (equation, jet) in places and kernel.starts[equation] <= layout.parent_row[jet] <= top:
                    rates.setdefault(group.orders, {})[top - layout.parent_row[jet]] = places[equation, jet]
        if rates and (equation, top) in places:
            found.append(_Principal(equation, places[equation, top], rates))
    return tuple(found)


def _parts(evolution: Evolution) -> tuple[_Principal, ...]:
    return _principal_parts(evolution.kernel, evolution.axis, evolution.slab is not None)


def _least_lag(part: _Principal, orders: Orders, partials: Array) -> int | None:
    """Terms whose coefficient is zero do not count."""
    return min((lag for lag, k in part.rates.get(orders, {}).items() if partials[k].any()), default=None)


def speeds(
    evolution: Evolution, partials: Array, direction: float, orders: Orders = ALONG, *, scaled: bool = True
) -> dict[int, Array]:
    """For each diffusive equation, the speed at each point: if `scaled`, as a share of the greatest."""
    found = {}
    for part in _parts(evolution):
        lag = _least_lag(part, orders, partials)
        if lag and lag % 2 == 0 and _least_lag(part, (2 * orders[0], 2 * orders[1]), partials) is None:
            sign = direction * (-1) ** (lag // 2) * np.sign(partials[part.leading, 1])
            speed = np.nan_to_num(sign * partials[part.rates[orders][lag]])
            if greatest := np.abs(speed).max():
                found[part.equation] = speed / greatest if scaled else speed
    return found


def find_reversal(speeds: dict[int, Array], noise: float, least: float = WEAK) -> Place | None:
    """Where the flow runs backward faster than `least`; point 0 if it does so at all beside a wall at rest.

    Speeds below `noise` are not to be believed.
    """
    for equation, speed in speeds.items():
        if abs(speed[0]) < AT_REST and speed[1] < -AT_REST - BESIDE_WALL * noise:
            return Place(equation, 0)
        if speed.min() < -max(noise, least):
            return Place(equation, max(int(speed.argmin()), 1))
    return None


def find_ellipticity(evolution: Evolution, partials: Array) -> Place | None:
    """Where a second derivative along the march diffuses, so that what lies ahead acts on what lies behind."""
    for part in _parts(evolution):
        lag = _least_lag(part, (2, 0), partials)
        if lag and lag % 2 == 0:
            mixed = part.rates.get(ALONG, {}).get(lag // 2)
            squares = 0.0 if mixed is None or lag != 2 else partials[mixed] ** 2
            products = 4 * (-1) ** (lag // 2 + 1) * partials[part.leading] * partials[part.rates[2, 0][lag]]
            discriminant = np.nan_to_num(squares - products)
            if discriminant.min() < -WEAK * np.abs(discriminant).max():
                return Place(part.equation, int(discriminant.argmin()))
    return None


def is_hyperbolic(evolution: Evolution, partials: Array) -> bool:
    return any(_least_lag(part, (2, 0), partials) for part in _parts(evolution))


def grows_faster(evolution: Evolution, root: DiscreteSolution, rate: float) -> bool:
    """Whether a mode of a first-order march grows faster than this, as the sign of det(J + rate M) shows.

    The sign tells only the parity of those modes, so it is taken at several rates.
    """
    if [group.orders for group in evolution.groups] != [ALONG]:
        return False
    by_state = root.system.jacobian(root.partials)
    by_rates = root.system.rate_jacobian(root.partials * evolution.groups[0].holds[:, None])
    return len({Factors(by_state + factor * rate * by_rates).sign for factor in FASTER}) > 1


def find_penetration(evolution: Evolution, partials: Array, distance: float) -> float | None:
    """How far the quickest field diffuses over a distance, with the coefficients at the edge.

    A mixed derivative, as in u_t = u_yy + K u_yyt, also carries a change outward at once, as exp(-y/√K).
    """
    depths = []
    for part in _parts(evolution):
        rates = {lag: abs(partials[k, -1]) for lag, k in part.rates.get(ALONG, {}).items() if partials[k].any()}
        if lag := min(rates.keys() - {0}, default=0):
            depths.append((abs(partials[part.leading, -1]) * distance / rates[lag]) ** (1 / lag))
            depths.append(EFOLDS * (rates.get(0, 0.0) / rates[lag]) ** (1 / lag))
    return max((float(depth) for depth in depths if 0 < depth < np.inf), default=None)


def is_separating(speeds: dict[int, Array], eta: Array) -> bool:
    """Whether the speed's slope at a wall at rest has all but vanished beside its greatest slope."""
    slopes = (np.diff(speed) / np.abs(np.diff(eta)) for speed in speeds.values() if abs(speed[0]) < AT_REST)
    return any(slope[0] < SEPARATING * slope.max() for slope in slopes)


def wall_shear(evolution: Evolution, partials: Array, grid: Grid, direction: float) -> float:
    """The slope of the speed at a wall at rest, in the first equation that has one."""
    equation = next(key for key, speed in speeds(evolution, partials, direction).items() if abs(speed[0]) < AT_REST)
    return float(
        grid.derivative(speeds(evolution, partials, direction, scaled=False)[equation])[0] * np.sign(grid.length)
    )
