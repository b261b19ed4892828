"""Integrals, peaks and limits that grow without end on a half line, but too slowly for two domains to show it.

They are read on the far state, at doubling distances beyond the edge. What one gains from each to the next must fall.
"""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from lnsgen.numerics import functionals
from lnsgen.numerics.certify.beyond import far_state, far_states, for_members, hold
from lnsgen.numerics.certify.scale import ROUNDING, SAFETY
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.conditions import edge_rows
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel

OCTAVES = 2.0 ** np.arange(4, 8)  # in lengths of the grid: where an output's formula has its final power of η
HARMONIC = 0.999  # gains that fall no faster than this have no finite sum


def infinite_output(bound: BoundKernel, grid: Grid, z: Array) -> str | None:
    """One that holds such a number. It can be told only if the far state solves the problem, with no tail to add."""
    if not (growing := may_diverge(bound, {}, grid, z[None])[:, 0]).any():
        return None
    kernel, eta = bound.kernel, grid.wall + grid.length * OCTAVES
    state = far_state(kernel, _on_conditions(bound, z[None, :, -1], grid)[0], eta - grid.edge)
    held = hold(bound, state, eta, SAFETY * ROUNDING * jet_sizes(kernel, z, grid.length))
    probes = functionals.probes(bound, grid, z)
    moved = functionals.output_sizes(bound, probes, growing * (1 + np.abs(probes))) > 0
    solves = held[: len(kernel.equations)].all() and held[edge_rows(kernel)].all()
    return kernel.outputs[moved.argmax()] if solves and moved.any() else None


def may_diverge(bound: BoundKernel, changes: Mapping[str, Array], grid: Grid, z: Array) -> Array:
    """By probe and state, where the conditions at infinity fix its profile. States run by member, jet and point."""
    kernel, growing = bound.kernel, np.zeros((len(bound.kernel.probes), len(z)), bool)
    if not (probes := [k for k, at in enumerate(bound.probe_positions) if at is None or math.isinf(at)]):
        return growing
    spread, eta = for_members(bound, changes, len(OCTAVES)), grid.wall + grid.length * OCTAVES

    def gains(edges: Array, eta: Array, noise: Array | float = 0.0) -> Iterator[Array]:
        """For each probe, a row a member."""
        states = far_states(kernel, edges, eta - grid.edge) + noise
        profiles = spread.probe_profiles(states, eta[None].repeat(len(z), 0).ravel())
        for k in probes:
            far = (profiles[k] + np.zeros(states.shape[1])).reshape(len(z), -1)
            yield far * OCTAVES if kernel.probes[k] == "integral" else far[:, 1:] - far[:, :-1]

    if not any(_keeps_up(gain).any() for gain in gains(z[:, :, -1], eta)):
        return growing
    # A jet that no condition fixes may tend to anything, so it is moved by much. Unlike shares cannot cancel.
    edges, sizes = _on_conditions(for_members(bound, changes, 1), z[:, :, -1], grid), np.abs(z).max(axis=2)
    sizes /= 2 + np.sqrt(np.arange(z.shape[1]))
    fixed = np.isin(np.arange(z.shape[1]), kernel.partial_jets[_lone_conditions(kernel)])
    others = edges + sizes * np.where(fixed, SAFETY * ROUNDING, 1)
    moved = gains(others, eta * (1 + ROUNDING), ROUNDING * sizes.T.repeat(len(eta), 1))
    for k, gain, other in zip(probes, gains(edges, eta), moved, strict=True):
        clear = (gain if kernel.probes[k] == "peak" else np.abs(gain)) > SAFETY * np.abs(other - gain)
        growing[k] = clear.all(axis=1) & _keeps_up(gain)
    return growing


def _keeps_up(gains: Array) -> Array:
    return np.minimum.reduce(gains[:, 1:] / gains[:, :-1], 1) > HARMONIC


def _on_conditions(bound: BoundKernel, edges: Array, grid: Grid) -> Array:
    """Rows of jets at the edge, after a Newton step on the conditions. A network meets those only roughly."""
    kernel, lone, edges = bound.kernel, _lone_conditions(bound.kernel), edges.copy()
    residuals, partials = bound.linearise(edges.T, np.full(len(edges), grid.edge))
    edges[:, kernel.partial_jets[lone]] -= (residuals[kernel.partial_rows[lone]] / partials[lone]).T
    return edges


@lru_cache(maxsize=32)
def _lone_conditions(kernel: Kernel) -> Array:
    """The partial derivatives of the conditions at the edge that hold one jet each, as indices."""
    rows = kernel.partial_rows
    return np.flatnonzero(np.isin(rows, edge_rows(kernel)) & (np.bincount(rows)[rows] == 1))
