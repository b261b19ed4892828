"""The digits that rounding takes from an output: in the profiles, and in formulas such as cosh(e u) - 1 for a small e.

Two grids cannot show this: both make the same rounding errors.
"""

from typing import Any

import numpy as np

from lnsgen.numerics import functionals
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel

TRIALS = 6
SMALL = 0.03  # a larger share of its profile's height has no more rounding than any error is stated with
JITTER = 2 * np.finfo(float).eps  # the least change that every number can take


def probe_rounding(bound: BoundKernel, grid: Grid, z: Array) -> Array | None:
    """What the outputs inherit from the rounding of whole profiles; None unless they read a small part of one."""
    heights, small = [], False
    for at, profile in zip(bound.probe_positions, bound.probe_profiles(z, grid.eta), strict=True):
        sizes = np.abs(profile + np.zeros(grid.size))
        heights.append(height if at is not None and (height := sizes.max()) < np.inf else 0.0)
        if heights[-1]:
            small |= sizes[0 if at == grid.wall else functionals.nearest_point(grid, at)] < SMALL * height
    if not small:
        return None
    values, nudge = functionals.probes(bound, grid, z), functionals.NUDGE
    return nudge * functionals.output_sizes(bound, values, JITTER * np.maximum(heights, np.abs(values)) / nudge)


def formula_errors(bound: BoundKernel, grid: Grid, z: Array) -> Array | None:
    """The absolute error that rounding leaves in each output; None where no formula subtracts functions."""
    kernel, module = bound.kernel, bound.kernel.module
    if not module.CANCELS:
        return None
    random = np.random.default_rng(0)

    class Jittered(np.ndarray):
        """An array on which the result of every operation is rounded at random."""

        def __array_wrap__(self, result: Any, *_: Any) -> Any:
            result = np.asarray(result)
            if result.dtype.kind == "f":
                result = result * (1 + JITTER * random.uniform(-1, 1, result.shape))
            return result.view(Jittered)

    def trials(values: Any) -> Any:
        return np.repeat(np.asarray(values, float)[..., None], TRIALS, axis=-1).view(Jittered)

    def spread(jittered: Any, plain: Any) -> Array:
        return np.nan_to_num(
            np.abs(np.asarray(jittered) + np.zeros(TRIALS) - np.asarray(plain)[..., None]), posinf=0
        ).max(-1)

    parameters = [trials(bound.values[name]) for name in kernel.parameters]
    profiles = module.probe_profiles(elementary, trials(z), trials(grid.eta), *parameters)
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
    moved = trials(probes) + np.outer(errors, np.linspace(-1, 1, TRIALS))
    pairs = zip(module.outputs(elementary, moved, *parameters), bound.outputs(probes), strict=True)
    return np.array([spread(*pair) for pair in pairs])
