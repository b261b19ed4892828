"""Which values can join a batch. Any other is solved on its own, which takes a limit or names the fault."""

import numpy as np

from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.solvers.spectral.stacks import StackedKernel
from lnsgen.spec.limits import ZERO
from lnsgen.spec.requirements import is_broken


def are_alike(stacked: StackedKernel, base: BoundKernel) -> Array:
    """Which members the base's kernel serves as it does the base, on the same domain and with the same probes."""
    module, coefficients, parameters = base.kernel.module, stacked.coefficients, stacked.parameters
    alike = np.isfinite(coefficients).all(axis=0) & coefficients[list(module.NONZERO)].all(axis=0)
    for _, row, *_ in (*module.FAR_FIELD, *module.TRUNCATED_FAR_FIELD):
        if abs(base.coefficients[row]) <= ZERO:  # on a cut domain some need not vanish
            alike &= np.abs(coefficients[row]) <= ZERO
    for (kind, *_), value in zip(module.REQUIREMENTS, module.requirements(elementary, *parameters), strict=True):
        alike &= np.logical_not(is_broken(kind, value))
    places = *module.domain(elementary, *parameters), *module.probe_positions(elementary, *parameters)
    for place, at_base in zip(places, (*base.domain, *base.probe_positions), strict=True):
        alike &= place == at_base
    return np.asarray(alike)
