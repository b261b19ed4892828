"""The digits that rounding takes from an output: in the profiles, and in formulas such as cosh(e u) - 1 for a small e.

Two grids cannot show this: both make the same rounding errors.
"""

from typing import Any

import numpy as np

from lnsgen.numerics import functionals
from lnsgen.numerics.certify.jitter import JITTER, TRIALS, Jitter, spread
from lnsgen.numerics.certify.scale import EPS, TINY
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.conditions import off_the_ends
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel

STEP = 1e-30  # a complex step
SMALL = 0.03  # a larger share of its profile's height has no more rounding than any error is stated with
SLIGHT = 1e-9  # of the usual move, which is then a few thousand roundings
DISPARATE = 1e4  # terms whose coefficients differ by less cannot cancel to more than the default tolerance


def probe_rounding(bound: BoundKernel, grid: Grid, z: Array) -> Array | None:
    """What the outputs inherit from the rounding of whole profiles; None unless they read a small part of one."""
    positions, heights = bound.probe_positions, np.maximum.reduce(np.abs(z), 1)
    points = [0 if at in (None, grid.wall) else functionals.nearest_point(grid, at or 0.0) for at in positions]
    jets = zip(points, bound.kernel.module.PROBED_JETS, positions, strict=True)
    if all(abs(z[row, k]) >= SMALL * heights[row] for k, rows, at in jets for row in rows if at is not None):
        return None
    profiles = bound.probe_profiles(z.take(points, 1) + STEP * 1j * heights[:, None], grid.eta.take(points))
    read = [0j if positions[k] is None or not np.ndim(each) else each[k] for k, each in enumerate(profiles)]
    if not any(SMALL * abs(value.imag) > STEP * abs(value.real) for value in read):
        return None
    sizes, nudge = np.nan_to_num(np.abs(np.imag(read)) / STEP, posinf=0), functionals.NUDGE
    return nudge * functionals.output_sizes(bound, functionals.probes(bound, grid, z), JITTER * sizes / nudge)


def steep_sizes(bound: BoundKernel, grid: Grid, z: Array) -> Array:
    """The outputs' sizes from a very slight move. A divisor such as 1 - u may be far less than the usual one."""
    values, sizes = functionals.probes(bound, grid, z), functionals.probe_sizes(bound, grid, z)
    return functionals.output_sizes(bound, values, SLIGHT * sizes) / SLIGHT


def may_lose_digits(kernel: Kernel, coefficients: Array) -> Any:
    """Whether an equation or a condition may: in a coefficient, or between terms far larger than its others.

    The coefficients may have a column for each of several sets of values.
    """
    if kernel.module.COEFFICIENTS_CANCEL or kernel.polynomial:
        return kernel.module.COEFFICIENTS_CANCEL
    sums = kernel.residuals_only
    sizes = np.abs(sums.weights * coefficients.take(sums.coefficients, 0).T)
    return sizes.max(axis=-1) > DISPARATE * sizes.min(axis=-1, initial=np.inf, where=sizes > 0)


def residual_rounding(bound: BoundKernel, grid: Grid, z: Array) -> Array | None:
    """For each equation and condition, its rounding as a share of the terms that the unknowns can make in it."""
    kernel, count = bound.kernel, len(bound.kernel.equations)
    if not may_lose_digits(kernel, bound.coefficients):
        return None
    state = off_the_ends(z, grid.eta)
    (residuals, partials), noise = bound.linearise(*state), bound.term_sizes(*state, EPS * bound.coefficients)
    if kernel.module.COEFFICIENTS_CANCEL:
        noise += spread(_jittered_residuals(bound, *state), residuals)
    sizes = jet_sizes(kernel, z, grid.length, partials)
    sizes[sizes < TINY / EPS] = max(sizes.max(), 1.0)
    natural = np.zeros((kernel.residual_count, grid.size))
    np.add.at(natural, kernel.partial_rows, np.abs(partials) * sizes[kernel.partial_jets, None])
    shares = np.nan_to_num(noise / natural, posinf=0)
    at_ends = shares[count + np.arange(len(kernel.sides)), np.negative(kernel.sides, dtype=int)]
    return np.append(np.median(shares[:count], axis=1), at_ends)


def _jittered_residuals(bound: BoundKernel, z: Array, eta: Array) -> Array:
    """With a last axis for the trials. Terms that share a divisor share its error, which then does not grow."""
    trials = []
    for jitter in map(Jitter, range(TRIALS)):
        other = bound.kernel.bind(bound.values)
        parameters = (jitter.once(bound.values[name]) for name in bound.kernel.parameters)
        other.coefficients = np.array(bound.kernel.module.coefficients(elementary, *parameters), float)
        trials.append(other.residuals(z, eta))
    return np.stack(trials, axis=-1)


def formula_errors(bound: BoundKernel, grid: Grid, z: Array) -> Array | None:
    """The absolute error that rounding leaves in each output; None where no formula subtracts functions."""
    kernel, module = bound.kernel, bound.kernel.module
    if not module.CANCELS:
        return None
    jitter = Jitter()
    parameters = _parameters(jitter, bound)
    profiles = module.probe_profiles(elementary, jitter.trials(z), jitter.trials(grid.eta), *parameters)
    errors = []
    for kind, at, *pair in zip(
        kernel.probes, bound.probe_positions, profiles, bound.probe_profiles(z, grid.eta), strict=True
    ):
        noise = spread(*pair) + np.zeros(grid.size)
        if kind == "integral":
            errors.append(abs(grid.integral[-1] @ noise))
        else:
            errors.append(noise[functionals.nearest_point(grid, at)] if at is not None else noise.max())
    probes = functionals.probes(bound, grid, z)
    moved = jitter.trials(probes) + np.outer(errors, np.linspace(-1, 1, TRIALS))
    pairs = zip(module.outputs(elementary, moved, *parameters), bound.outputs(probes), strict=True)
    return np.array([spread(*pair) for pair in pairs])


def _parameters(jitter: Jitter, bound: BoundKernel) -> list[Any]:
    return [jitter.trials(bound.values[name]) for name in bound.kernel.parameters]
