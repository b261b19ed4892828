"""What lies beyond the edge of a grid that stands for a half line: sources, outputs, and modes that turn to grow."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from lnsgen.numerics.certify.arguments import features_across
from lnsgen.numerics.certify.features import FAINT
from lnsgen.numerics.certify.scale import ROUNDING
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.conditions import degrees, edge_rows
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel
from lnsgen.numerics.search.boundaries import companion_matrices, continued

PASSED = 8.0  # widths beyond a feature, after which a longer domain shows what is left of it
FAR = 1e6  # in lengths of the grid: where the equations have their final form
SAMPLED = np.array([-0.7, 0.3, 1.1])  # in widths from a feature: on both sides, and not where symmetry gives a zero
STRONG = 20.0  # a mode's rate times the distance, above which it is no mere power of the distance
SLOWEST = 0.01  # a mode that falls as a smaller power of the distance does not decay


def far_state(kernel: Kernel, edge: Array, distances: Array) -> Array:
    """The state at distances beyond the edge, from the jets there. Each unknown follows its far polynomial."""
    powers, tails = _far_polynomials(kernel)
    z = edge[:, None].repeat(len(distances), 1)
    fields = tails.shape[1]
    z[:fields] = tails.dot(edge[:fields]).reshape(fields, -1).dot(distances**powers)
    return z


def far_states(kernel: Kernel, edges: Array, distances: Array) -> Array:
    return np.concatenate([far_state(kernel, edge, distances) for edge in edges], 1)


@lru_cache(maxsize=32)
def _far_polynomials(kernel: Kernel) -> tuple[Array, Array]:
    """A column of powers; and a row for each jet and power, with its coefficient by each jet at the edge."""
    fields, most = int(kernel.starts[-1]), max(degrees(kernel))
    samples = np.arange(most + 1.0)
    tails = np.zeros((fields, most + 1, fields))
    for start, order, degree in zip(kernel.starts, kernel.orders, degrees(kernel), strict=False):
        for k, unit in enumerate(np.eye(order + 1)):
            coefficients = np.polynomial.polynomial.polyfit(samples, continued(unit, degree, samples).T, most)
            tails[start : start + order + 1, :, start + k] = coefficients.T.round(12)
    return samples[:, None], tails.reshape(-1, fields)


def unreached(bound: BoundKernel, grid: Grid, z: Array) -> float | None:
    """The farthest η beyond the edge that matters: where an output is taken, or where a source has passed."""
    if not (features := features_across(bound)) and not any(bound.probe_positions):
        return None
    direction = math.copysign(1, grid.length)
    places = [at for at in bound.probe_positions if at and abs(at) < np.inf and (at - grid.edge) * direction > 0]
    for place, width in features:
        if (place - grid.edge) * direction + PASSED * width > 0:
            nearest = place if (place - grid.edge) * direction > 0 else grid.edge
            if _acts(bound, grid, z, nearest + (width or abs(place) / FAR**2) * SAMPLED):
                places.append(place + direction * (PASSED * width or 1.0))
    return max(places, key=lambda place: place * direction, default=None)


def _acts(bound: BoundKernel, grid: Grid, z: Array, eta: Array) -> bool:
    """Whether the far state fails the equations at η, or changes an integral, a peak or a limit there."""
    kernel, state = bound.kernel, far_state(bound.kernel, z[:, -1], eta - grid.edge)
    # A source whose strength is 0 counts too, since a derivative by that strength may be asked for.
    stirred = kernel.bind({name: value or 1 / FAR for name, value in bound.values.items()})
    if not hold(stirred, state, eta, ROUNDING * jet_sizes(kernel, z, grid.length))[: len(kernel.equations)].all():
        return True
    within, beyond = bound.probe_profiles(z, grid.eta), bound.probe_profiles(state, eta)
    return any(
        np.max(np.abs(far if at is None else far - np.ravel(near)[-1])) > ROUNDING * np.max(np.abs(near))
        for at, near, far in zip(bound.probe_positions, within, beyond, strict=True)
        if at is None or np.isinf(at)
    )


def hold(bound: BoundKernel, state: Array, eta: Array, errors: Array) -> Array:
    """For each equation and condition, whether these errors of the jets explain its residuals at all the points."""
    residuals, partials = bound.linearise(state, eta)
    explained = np.zeros_like(residuals)
    np.add.at(explained, bound.kernel.partial_rows, np.abs(partials) * errors[bound.kernel.partial_jets, None])
    return (np.abs(residuals) <= explained).all(axis=1)


def for_members(bound: BoundKernel, changes: Mapping[str, Array], points: int) -> BoundKernel:
    """The kernel for this many points of each member in turn."""
    repeated = {name: column.repeat(points) for name, column in changes.items()}
    return bound.kernel.bind({**bound.values, **repeated}) if changes else bound


def may_turn(bound: BoundKernel, changes: Mapping[str, Array], grid: Grid, edges: Array) -> Array:
    """Whether a decaying mode grows far beyond the edge, for each row of jets there and of changed values."""
    kernel, shares = bound.kernel, np.array([0.0, FAR])
    if holds_eta(kernel, len(bound.coefficients)):
        bound = for_members(bound, changes, len(shares))
        with suppress(np.linalg.LinAlgError):
            return _has_turned(np.linalg.eigvals(_growth_matrices(bound, grid, edges, shares)).real)[:, -1]
        return np.full(len(edges), len(edges) > 1)  # each alone may still have its modes
    return np.zeros(len(edges), bool)


def lacks_decay(
    bound: BoundKernel, changes: Mapping[str, Array], grid: Grid, z: Array, partials: Array | None = None
) -> Array:
    """By unknown and state: whether its far equation, u'' = b u' + c u, has a mode that grows and none that decays.

    An outflow does that to a temperature. If the layer is thin, what would grow is below rounding, and no grid sees it.
    The `partials` of a single state spare their evaluation.
    """
    kernel, lacking = bound.kernel, np.zeros((len(bound.kernel.orders), len(z)), bool)
    if kernel.free or not (modes := far_modes(kernel)):  # a free constant can make up for a missing mode
        return lacking
    middle = int(np.abs(grid.eta - (grid.wall + grid.length / 2)).argmin())  # the cut holds the edge at its far values
    if partials is None:
        there = for_members(bound, changes, 1).linearise(z[:, :, middle].T, grid.eta[middle].repeat(len(z)))[1]
    else:
        there = partials[:, middle]
    for unknown, (leading, slope, lowest) in modes:
        if np.count_nonzero(growing := (b := -grid.length * there[slope] / there[leading]) > 1):
            c = 0 if lowest is None else -(grid.length**2) * there[lowest] / there[leading]
            heights = np.abs(z[:, kernel.starts[unknown] : kernel.starts[unknown + 1]]).max(axis=2)
            lacking[unknown] = growing & (c < SLOWEST * b) & (heights[:, -1] > FAINT**2 * heights[:, 0])
    return lacking


@lru_cache(maxsize=32)
def far_modes(kernel: Kernel) -> list[tuple[int, list[Any]]]:
    """The `leading_partials` of the unknowns with two far modes and one far condition. A march has none."""
    if kernel.level == "full" or kernel.unsteady:
        return []
    far = np.isin(kernel.partial_rows, edge_rows(kernel))
    owners = np.searchsorted(kernel.starts, kernel.partial_jets, side="right") - 1
    return [
        (k, partials)
        for k, partials in kernel.leading_partials
        if kernel.orders[k] - degrees(kernel)[k] == 2 and len(set(kernel.partial_rows[far & (owners == k)])) == 1
    ]


def turns_to_grow(bound: BoundKernel, grid: Grid, z: Array) -> tuple[str, float] | None:
    """An unknown whose decaying mode grows far beyond the edge, and from about which η; None if there is none."""
    if not may_turn(bound, {}, grid, z[None, :, -1])[0]:
        return None
    shares = np.append(0, np.geomspace(1 / 8, FAR, 100))
    try:
        rates, vectors = np.linalg.eig(_growth_matrices(bound, grid, z[None, :, -1], shares)[0])
    except np.linalg.LinAlgError:  # the equations are singular on the way
        rates, vectors = np.linalg.eig(_growth_matrices(bound, grid, z[None, :, -1], shares := shares[[0, -1]])[0])
    first = _has_turned(rates.real).argmax()
    owners = np.repeat(bound.kernel.unknowns, bound.kernel.orders)
    growing = np.abs(vectors[first][:, np.argmax(rates[first].real)])
    return str(owners[growing.argmax()]), float(grid.edge + grid.length * shares[first])


@lru_cache(maxsize=64)
def holds_eta(kernel: Kernel, coefficients: int) -> bool:
    """Whether the equations hold η itself. If not, they have their final form at the edge already."""
    z, eta = np.full((len(kernel.jets), 1), 1 / 2), np.full(1, np.nan)
    return bool(np.isnan(kernel.module.factors(elementary, z, eta, np.full(coefficients, 1 / 2))).any())


def _has_turned(rates: Array) -> Array:
    """For each place, whether more modes grow than at the edge, and fewer decay. The last axes are place and mode."""
    at_edge = rates[..., :1, :]
    more = (rates > STRONG).sum(axis=-1) > (at_edge > 1).sum(axis=-1)
    return more & ((rates < -1).sum(axis=-1) < (at_edge < -STRONG / 4).sum(axis=-1))


def _growth_matrices(bound: BoundKernel, grid: Grid, edges: Array, shares: Array) -> Array:
    """By state and share beyond the edge: A of the linearised equations y' = A y, times the distance from the wall."""
    kernel, distances = bound.kernel, grid.length * shares
    states = far_states(kernel, edges, distances)
    partials = bound.linearise(states + ROUNDING**2, np.tile(grid.edge + distances, len(edges)))[1]
    matrices = companion_matrices(kernel.orders, kernel.slopes(partials))
    return matrices.reshape(len(edges), -1, *matrices.shape[1:]) * (grid.length + distances)[:, None, None]
