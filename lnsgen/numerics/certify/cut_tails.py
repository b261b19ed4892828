"""What an integral over a half line loses beyond the cut, where its integrand falls as a power of η.

Two domains differ by only a part of that, and by ever less of it as the power nears -1. The tail of an unknown is read
inside the domain. That of a known function or a source is read on the far state, where no layer hides it.
"""

from collections.abc import Mapping

import numpy as np

from lnsgen.numerics.certify.beyond import far_states, for_members, holds_eta
from lnsgen.numerics.certify.scale import ROUNDING
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel

RATIO = 1.2  # of one place to the one before
STEADY = 0.1  # by which a power may change from one place to the next; an exponential's grows by RATIO
SHARES = np.outer([0.8, 1e3], RATIO ** np.arange(-3.0, 1))  # of the domain: clear of what the cut forces, and far out
FALLING = 0.5  # a lower power is an offset of rounding, or a divergence that the domains show
STEEP = 3.0  # of a tail with a higher power, two domains differ by half or more
LEAST_EXCESS = 0.01  # of a power over 1; that of (c + η)^-1.05 still looks like less than 1 at η = 10 c


def lost_tails(bound: BoundKernel, changes: Mapping[str, Array], grid: Grid, z: Array) -> Array:
    """By probe and state, or 0. States run by member, jet and point."""
    kernel, lost = bound.kernel, np.zeros((len(bound.kernel.probes), len(z)))
    integrals = [k for k, kind in enumerate(kernel.probes) if kind == "integral"]
    if not integrals or (len(z) == 1 and not changes and _have_vanished(bound, grid, z[0], integrals)):
        return lost
    eta = grid.wall + grid.length * SHARES
    far = far_states(kernel, z[:, :, -1], eta[1] - grid.edge)
    forced = _forced(for_members(bound, changes, len(eta[1])), far, np.tile(eta[1], len(z)), grid.wall)
    far += np.where(np.abs(forced) < np.abs(z).max(), forced, np.nan)  # else it is no guide, as where u = η far out
    inside = (z @ grid.interpolation(eta[0])).transpose(1, 0, 2)
    states = np.concatenate([inside, far.reshape(inside.shape)], axis=2).reshape(len(far), -1)
    spread, places = for_members(bound, changes, eta.size), np.tile(eta.ravel(), len(z))
    rounded = states * (1 + ROUNDING * np.cos(np.arange(len(states)))[:, None])
    profiles, others = spread.probe_profiles(states, places), spread.probe_profiles(rounded, places)
    for k in integrals:
        clear = np.abs(profiles[k]) > np.abs(others[k] - profiles[k])
        tails = (profiles[k] * clear + np.zeros(len(places))).reshape(len(z), *eta.shape)
        powers = np.log(tails[..., :-1] / tails[..., 1:]) / np.log(RATIO)
        power, steady = powers[..., -1], (np.abs(powers[..., 1:] / powers[..., :-1] - 1) < STEADY).all(axis=-1)
        areas = np.abs(tails[..., -1] * grid.length) * SHARES[:, -1] ** power / np.maximum(power - 1, LEAST_EXCESS)
        lost[k] = areas.max(axis=1, initial=0, where=steady & (power > FALLING) & (power < STEEP))
    return lost


def _have_vanished(bound: BoundKernel, grid: Grid, z: Array, integrals: list[int]) -> bool:
    """Whether the integrands end in noise about 0, as is usual, and no function of η could hide a tail in that."""
    if holds_eta(bound.kernel, len(bound.coefficients)):
        return False
    outer = z[:, -grid.size // 4 : -1]
    profiles = bound.probe_profiles(outer, np.full(outer.shape[1], np.nan))
    return all(np.min(profiles[k]) <= 0 <= np.max(profiles[k]) for k in integrals)


def _forced(bound: BoundKernel, far: Array, eta: Array, wall: float) -> Array:
    """About what a source adds to the far state, if each derivative of that is smaller by the distance."""
    kernel, change = bound.kernel, np.zeros_like(far)
    residuals, partials = bound.linearise(far, eta)
    for k, (first, order) in enumerate(zip(kernel.starts, kernel.orders, strict=False)):
        shape = np.zeros_like(far)
        shape[first : first + order + 1] = np.abs(eta - wall) ** -np.arange(order + 1.0)[:, None]
        stiffness = np.abs(partials * shape[kernel.partial_jets])[kernel.partial_rows == k].sum(axis=0)
        change += shape * np.nan_to_num(residuals[k] / stiffness, posinf=0, neginf=0)
    return change
