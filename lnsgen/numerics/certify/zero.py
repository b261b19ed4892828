"""Fields for which 0 is the solution. What an iteration leaves of such a field is noise, however it is scaled."""

from functools import lru_cache

import numpy as np

from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.conditions import off_the_ends
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel

SUSPECT = 1e-10  # only a field this small, beside 1 or the largest, is looked at
LEAKED = 1e-16  # in a march, only one that may be the rounding of another


def are_tiny(kernel: Kernel, z: Array) -> Array:
    """Which unknowns are small enough to be looked at, in a state or in each of a stack."""
    heights = np.maximum.reduce(np.abs(z[..., : kernel.starts[-1], :]), -1)
    sizes = np.maximum.reduceat(heights, kernel.starts[:-1], -1)
    if kernel.level == "full" or kernel.unsteady:  # a field may then be what is left of an earlier state
        return (sizes < LEAKED * np.maximum.reduce(sizes, -1, keepdims=True) + TINY) & are_fields(kernel)
    return (sizes < SUSPECT * np.maximum.reduce(sizes, -1, keepdims=True, initial=1)) & are_fields(kernel)


@lru_cache(maxsize=32)
def are_fields(kernel: Kernel) -> Array:
    """Which unknowns are no ξ-derivatives."""
    return np.equal(kernel.parents, range(len(kernel.parents)))


def zero_fields(bound: BoundKernel, grid: Grid, z: Array) -> list[int]:
    """The tiny unknowns whose equations and conditions hold exactly when all of them are 0."""
    heights = np.maximum.reduce(np.abs(z), 1).tolist()
    if min(heights) >= SUSPECT * max(1, *heights):  # the usual case, and quicker to see
        return []
    fields = are_tiny(bound.kernel, z).nonzero()[0].tolist()
    while fields and (undriven := _undriven(bound, grid, z, fields)) != fields:
        fields = undriven
    return fields


def rows_of(kernel: Kernel, fields: list[int]) -> Array:
    """Which rows of the state belong to these unknowns, or to their ξ-derivatives."""
    rows = np.zeros(len(kernel.jets), bool)
    rows[: kernel.starts[-1]] = np.repeat(np.isin(kernel.parents, fields), np.add(kernel.orders, 1))
    rows[len(rows) - len(kernel.rates) :] = rows[list(kernel.rates)]
    return rows


def _undriven(bound: BoundKernel, grid: Grid, z: Array, fields: list[int]) -> list[int]:
    kernel, count = bound.kernel, len(bound.kernel.equations)
    with np.errstate(all="ignore"):
        unmet = bound.residuals(np.where(rows_of(kernel, fields)[:, None], 0, z), off_the_ends(z, grid.eta)[1]) != 0
    conditions = unmet[count + np.arange(len(kernel.sides)), np.negative(kernel.sides, dtype=int)]
    owners = np.searchsorted(kernel.starts, kernel.partial_jets, side="right") - 1
    driven = owners[np.append(np.zeros(count, bool), conditions)[kernel.partial_rows]]
    return [k for k in fields if k not in driven and not unmet[k].any()]
