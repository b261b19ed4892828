"""A kernel and its discretisation for a stack of states, each at its own values, so that one NumPy call serves all."""

from collections.abc import Mapping
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np

from lnsgen.numerics.conditions import beside_the_ends
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import Kernel
from lnsgen.solvers.spectral.collocation import KEPT_SIZE, Collocation, Ends


class StackedKernel:
    """Like `BoundKernel`, but a value may be an array with an entry for each state. Arrays run by state, row, point."""

    def __init__(self, kernel: Kernel, values: Mapping[str, Any], count: int) -> None:
        self.parameters = parameters = [np.float64(1) * values[name] for name in kernel.parameters]
        found = kernel.module.coefficients(elementary, *parameters)
        self.kernel, self.coefficients = kernel, np.empty((len(found), count), np.result_type(*parameters))
        for row, coefficient in enumerate(found):
            self.coefficients[row] = coefficient
        self._matrices: dict[bool, Array] = {}

    def take(self, rows: Array) -> "StackedKernel":
        """The kernel of these states alone, whose rows are in order."""
        if len(rows) == self.coefficients.shape[1]:
            return self
        part = copy(self)
        part.parameters = [each[rows] if each.ndim else each for each in self.parameters]
        part.coefficients = self.coefficients[:, rows]
        part._matrices = {kind: matrices[rows] for kind, matrices in self._matrices.items()}
        return part

    def evaluate(self, z: Array, eta: Array, *, partials: bool) -> Array:
        """The residuals and, if asked for, their partial derivatives after them."""
        sums = self.kernel.everything if partials else self.kernel.residuals_only
        if partials not in self._matrices:
            order, firsts, places = _entries(sums)
            weights = (sums.weights[:, None] * self.coefficients.take(sums.coefficients, 0)).take(order, 0)
            matrices = np.zeros((len(z), sums.shape[0] * sums.shape[1]), weights.dtype)
            matrices[:, places] = np.add.reduceat(weights, firsts).T
            self._matrices[partials] = matrices.reshape(len(z), *sums.shape)
        rows = z.transpose(1, 0, 2)
        factors = self.kernel.module.factors(elementary, rows, eta, self.coefficients[:, :, None])
        stack = np.empty((1 + len(rows) + len(factors), *rows.shape[1:]), np.result_type(z, self.coefficients))
        stack[0], stack[1 : 1 + len(rows)] = 1, rows
        for row, factor in enumerate(factors, 1 + len(rows)):
            stack[row] = factor
        products = stack.take(sums.factors[0], 0)
        for more in sums.factors[1:]:
            products *= stack.take(more, 0)
        return self._matrices[partials] @ products.transpose(1, 0, 2)


@lru_cache(maxsize=64)
def _entries(sums: Any) -> tuple[Array, Array, Array]:
    """The terms in the order of their places in the matrix; the first term of each place; and those places."""
    order = np.argsort(sums.places, kind="stable")
    places, firsts = np.unique(sums.places[order], return_index=True)
    return order, firsts, places


class StackedCollocation(Collocation):
    """Adds the forms of `linearise`, `residuals`, `residual`, `state` and `gap` for a stack."""

    def on(self, grid: Grid) -> "StackedCollocation":
        return discretise(self.kernel, grid, self.singular)

    def evaluate(self, bound: StackedKernel, z: Array, *, partials: bool) -> tuple[Array, Array]:
        evaluate = partial(bound.evaluate, partials=partials)
        rows = beside_the_ends(evaluate, z, self.eta) if self.singular else evaluate(z, self.eta)
        residuals, slopes = rows[:, : self.kernel.residual_count], rows[:, self.kernel.residual_count :]
        for equation, end in self.singular:
            residuals[:, equation, end] = z[:, self.layout.tops[equation]] @ self._last_coefficient(equation, end)
            if partials:
                slopes[:, self.kernel.partial_rows == equation, end] = 0
        return residuals, slopes

    def vectors(self, residuals: Array) -> Array:
        vectors = residuals.reshape(len(residuals), -1).take(self._residual_places, 1)
        vectors[:, self._live :] = 0
        return vectors

    def states(self, u: Array) -> Array:
        layout, count = self.layout, len(u)
        integrals = u[:, : self._split].reshape(count * layout.count, -1) @ self._to_state
        z = np.zeros((count, len(layout.parent_row), self.grid.size))
        z[:, : layout.fields] = integrals.reshape(count, -1, self.grid.size).take(layout.slots, 1)
        z[:, layout.fields : layout.steady] = u[:, self._split :, None]
        return z

    def gaps(self, z: Array) -> Array:
        """Order by order, so that rounding is not integrated across the domain with the profiles."""
        gap, free = np.zeros_like(z), slice(self.layout.fields, self.layout.steady)
        gap[:, free] = z[:, free, :1] - z[:, free]
        for rows in self.layout.by_integrations:
            own, above = z.take(rows, 1), np.array([z.take(rows + 1, 1), gap.take(rows + 1, 1)])
            integrals = (above.reshape(-1, self.grid.size) @ self.grid.integral.T).reshape(above.shape)
            gap[:, rows] = (own[:, :, :1] + integrals[0] - own) + integrals[1]
        return gap


_kept = lru_cache(maxsize=128)(StackedCollocation)


def discretise(kernel: Kernel, grid: Grid, singular: Ends = ()) -> StackedCollocation:
    """Those on small grids are built once."""
    return (_kept if grid.size <= KEPT_SIZE else StackedCollocation)(kernel, grid, singular)
