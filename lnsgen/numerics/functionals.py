"""A spec's outputs, from the state on a grid. Complex states and values pass through, for complex steps."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from lnsgen.errors import SpecError
from lnsgen.numerics.certify.decay import NOISE
from lnsgen.numerics.certify.scale import TINY, ErrorScale
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.certify.zero import SUSPECT, rows_of, zero_fields
from lnsgen.numerics.grids.grid import ON_END, TAIL, Array, Grid, nodes
from lnsgen.numerics.kernel import BoundKernel

NUDGE = 1e-3  # the share of a size by which a value is moved to see what depends on it
SMOOTH = 1e-6  # an integrand with a smaller coefficient tail is left to the grid's quadrature, as the profiles are
GAUSS_POINTS, MOST_PANELS = 10, 512
SHORTEST_PANEL = 1e-12  # in the mapped coordinate
END_PANEL = 1e-3  # the same at an element's end, times the points squared; nearer to a pole, the state's rounding shows
DIVERGENT = 0.95  # a ratio of successive corrections above which an integral has no value
SUMMITS, ZOOMS, ZOOM = 3, 5, 16  # the search for a peak: how many it follows, how often, and how much closer
PARABOLA = 1e-5  # the spacing of its last three samples; its square is still well above rounding
Along = Callable[[Array], Array]  # a profile at any values of the mapped coordinate


def evaluate(bound: BoundKernel, grid: Grid, z: Array) -> Array:
    """The outputs, in the order of `bound.kernel.outputs`."""
    return np.array(bound.outputs(probes(bound, grid, z)))


def error_scale(bound: BoundKernel, grid: Grid, z: Array, outputs: Array | None = None) -> ErrorScale:
    """What the errors of this state's outputs, or of better values for them, are measured against."""
    return ErrorScale(evaluate(bound, grid, z) if outputs is None else outputs, scales(bound, grid, z))


def scales(bound: BoundKernel, grid: Grid, z: Array) -> Array:
    """How much each output would change if each jet changed by its own size."""
    return output_sizes(bound, probes(bound, grid, z), probe_sizes(bound, grid, z))


def output_sizes(bound: BoundKernel, values: Array, sizes: Array) -> Array:
    """How much each output would change if each probe, at these values, changed by its size."""
    with np.errstate(all="ignore"):
        return np.array([_response(row) for row in bound.outputs(_nudged(values, sizes))])


def probe_sizes(bound: BoundKernel, grid: Grid, z: Array) -> Array:
    """How much each probe would change if each jet changed by its own size."""
    kernel = bound.kernel
    with np.errstate(all="ignore"):
        partials = bound.linearise(z, grid.eta)[1]
    sizes, changes = jet_sizes(kernel, z, grid.length, partials), np.zeros(len(kernel.probes))
    if fields := zero_fields(bound, grid, z):
        sizes[rows_of(kernel, fields)] = max(sizes.max(), 1.0)
    entries = zip(kernel.probes, bound.probe_positions, bound.probe_profiles(z, grid.eta), strict=True)
    with np.errstate(all="ignore"):
        for index, (kind, position, profile) in enumerate(entries):
            heights = np.where(np.isfinite(profile), np.abs(profile), np.zeros(grid.size))
            place = None if position is None or math.isinf(position) else position
            point = heights.argmax() if place is None else nearest_point(grid, place)
            states, eta = _nudged(z[:, point], sizes), np.full(len(z) + 2, grid.eta[point])
            changes[index] = _response(bound.probe_profiles(states, eta)[index])
            # Far away a field's errors are small with it, so there the profile gives the size, unless it is noise.
            if place is None and heights[point] > SUSPECT * changes[index]:
                changes[index] = abs(grid.integral[-1] @ heights) if kind == "integral" else heights[point]
    return changes


def nearest_point(grid: Grid, eta: float) -> int:
    return int(np.abs(grid.eta - sorted((grid.wall, eta, grid.edge))[1]).argmin())


def _nudged(values: Array, sizes: Array) -> Array:
    """Columns: the values; the same with each in turn moved by a share of its size; and with all moved."""
    return values[:, None] + sizes[:, None] * _nudges(len(values))


@lru_cache(maxsize=32)
def _nudges(count: int) -> Array:
    return NUDGE * np.column_stack([np.zeros(count), np.eye(count), np.ones(count)])


def _response(results: Array | float) -> float:
    """The change for whole sizes, from the results for the `_nudged` columns. It is not 0 for u² or u v at 0."""
    plain, *moved = np.ravel(results).tolist()  # a constant has no columns
    changes = [change if (change := abs(result - plain)) < math.inf else 0.0 for result in moved]
    return max([sum(changes[:-1]), *changes[-1:]]) / NUDGE


def probes(bound: BoundKernel, grid: Grid, z: Array) -> Array:
    """The numbers that the outputs are formulas in, in the order of `bound.kernel.probes`."""
    found = []
    entries = zip(bound.kernel.probes, bound.probe_positions, bound.probe_profiles(z, grid.eta), strict=True)
    for index, (kind, position, profile) in enumerate(entries):
        if getattr(profile, "shape", ()) != (grid.size,):
            profile = np.full(grid.size, profile)
        if kind == "integral":
            found.append(
                _integral(grid, profile, partial(_along, bound, grid, z, index)) * np.sign(np.real(grid.length))
            )
        elif kind == "peak":
            found.append(peak(grid, partial(_along, bound, grid, z, index)))
        elif position == grid.wall:
            found.append(profile[0])
        elif position == grid.edge or position == np.inf:
            found.append(profile[-1])
        else:
            found.append(_along(bound, grid, z, index, _place(grid, position))[0])
    return np.array(found)


def _along(bound: BoundKernel, grid: Grid, z: Array, index: int, t: Array) -> Array:
    """A probe's profile between the points. The state is what is interpolated: the formula may have a kink."""
    return bound.probe_profiles(z @ grid.interpolation_at(t), grid.position(t))[index] + np.zeros(len(t))


def _place(grid: Grid, position: Any) -> Array:
    if not -ON_END <= np.real((position - grid.wall) / grid.length) <= 1 + ON_END:
        raise SpecError(
            f"An output is taken at {np.real(position):g}, outside the domain, which runs from "
            f"{np.real(grid.wall):g} to {np.real(grid.edge):g}."
        )
    return grid.mapped(np.array([position]))


def _integral(grid: Grid, profile: Array, along: Along) -> Any:
    """By the grid's own quadrature; or, if the profile is not smooth, on Gauss panels that are halved until they agree.

    At a singular end each halving corrects the sum by a fixed share of the last correction, so the rest is a series.
    """
    coefficients = np.abs(grid.coefficients(profile * grid.slope))
    if coefficients[:, -TAIL - 1 :].max() <= SMOOTH * coefficients.max() < math.inf:
        return grid.integral[-1] @ profile
    points, weights = np.polynomial.legendre.leggauss(GAUSS_POINTS)

    def panels(centres: Array, half: float) -> Array:
        t = np.add.outer(centres, half * points).ravel()
        return (along(t) * grid.slope_at(t)).reshape(len(centres), -1) @ weights * half

    count = len(grid.elements)
    half, total = 4 / grid.size, 0.0  # two grids get different panels, so that comparing them shows this error too
    centres = np.arange(-1 + half, 1, 2 * half)
    sums = panels(centres, half)
    least, earlier = NOISE * np.abs(sums).sum(), sums
    while 0 < len(centres) < MOST_PANELS and half > SHORTEST_PANEL:
        at_end = np.abs(centres + 1 - np.round((centres + 1) * count / 2) * 2 / count) < 2 * half
        half /= 2
        centres = np.add.outer(centres, [-half, half]).ravel()
        halves = panels(centres, half)
        corrections = halves[::2] + halves[1::2] - sums
        going = np.abs(corrections) > least
        if half < END_PANEL / grid.size**2 and (summed := going & at_end).any():
            ratios, large = (corrections / earlier)[summed], np.abs(corrections[summed]) > least / SMOOTH
            rests = np.where(np.abs(ratios) < DIVERGENT, ratios / (1 - ratios), np.where(large, np.nan, 0))
            total, going = total + corrections[summed] @ rests, going & ~summed
        going = np.repeat(going, 2)
        total += halves[~going].sum()
        centres, sums, earlier = centres[going], halves[going], np.repeat(corrections, 2)[going]
    return total + sums.sum()


def peak(grid: Grid, along: Along) -> Any:
    """The maximum, by closing in on each of the highest summits of a sample."""
    joints = np.linspace(-1, 1, len(grid.elements) + 1)  # a weak pole shows nowhere else
    t = np.union1d(nodes(4 * grid.size), joints)
    heights = np.pad(np.nan_to_num(along(t).real, nan=-np.inf), 1, constant_values=-np.inf)
    summits = np.flatnonzero(heights[1:-1] >= np.maximum(heights[:-2], heights[2:]))
    summits = summits[np.argsort(-heights[summits + 1])[:SUMMITS]]
    centres, reach = t[summits], 1 / grid.size
    for _ in range(ZOOMS):
        tried = np.clip(np.add.outer(centres, reach * np.linspace(-1, 1, 2 * ZOOM + 1)), -1, 1)
        values = along(tried.ravel()).reshape(tried.shape)
        centres, reach = tried[np.arange(len(tried)), values.real.argmax(axis=1)], reach / ZOOM
    # The summit of the parabola through the last three, so that a complex step is taken at the very place.
    three = np.clip(np.add.outer([-PARABOLA, 0, PARABOLA], centres), -1, 1)
    left, middle, right = along(three.ravel()).real.reshape(3, -1)
    shift = PARABOLA / 2 * (right - left) / np.maximum(2 * middle - left - right, TINY)
    smooth = (np.abs(shift) < PARABOLA / 10) & (np.abs(centres) < 1 - PARABOLA)
    values = along(np.where(smooth, centres + shift, centres))
    return values[values.real.argmax()]
