"""Artificial viscosity: a small constant leading coefficient is raised, and then brought back down.

The search follows a small parameter from 1 by itself. This serves the same end where the spec has a bare number.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lnsgen.numerics.conditions import starting_state
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.kernel import BoundKernel, Kernel
from lnsgen.solvers.spectral.collocation import layout_of

VISCOSITY = "_viscosity"  # a value beside the parameters: the factor on the small leading coefficients
STIFF = 30.0  # a leading term that is this many times less than the others makes a thin layer


class ViscousKernel(BoundKernel):
    """With the leading terms of some equations multiplied by the value VISCOSITY."""

    def __init__(self, kernel: Kernel, values: Mapping[str, Any], leading: Array) -> None:
        """`leading` are those terms' partial derivatives, as indices."""
        super().__init__(kernel, values)
        self._leading = leading

    def linearise(self, z: Array, eta: Array) -> tuple[Array, Array]:
        (residuals, partials), kernel, leading = super().linearise(z, eta), self.kernel, self._leading
        added = (self.values[VISCOSITY] - 1) * partials[leading]
        np.add.at(residuals, kernel.partial_rows[leading], added * z[kernel.partial_jets[leading]])
        partials[leading] += added
        return residuals, partials

    def residuals(self, z: Array, eta: Array) -> Array:
        return self.linearise(z, eta)[0]


def small_leading_terms(bound: BoundKernel, eta: Array) -> tuple[Array, float]:
    """The constant ones that are small beside their equations' other terms, and the factor that would mend that."""
    kernel, layout = bound.kernel, layout_of(bound.kernel)
    slopes = np.abs(bound.linearise(starting_state(bound, eta, {}, None), eta)[1]).max(axis=1)
    ratios = np.maximum.reduce(layout.summing * slopes, 1)[kernel.partial_rows] / slopes
    small = [k for k in layout.leading if ratios[k] > STIFF and kernel.residual_count + k not in kernel.varying]
    return np.array(small, np.intp), float(ratios[small].max(initial=1))
