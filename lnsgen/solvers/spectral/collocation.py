"""A kernel's equations on a grid, as a square system of algebraic equations.

The unknown vector `u` holds, for each unknown, its highest derivative at the points and its lower derivatives at the
wall; then the free constants. The other jets follow by integration, which keeps the system well conditioned. The
residual vector holds the equations, point by point, then the conditions. Every unknown is padded to the highest order
with entries that stay 0, so that one matrix serves them all.

An equation that is singular at an end of the domain, as on an axis, says nothing there that the conditions do not.
At such an end it is replaced by a lower degree for its unknown, which selects the regular solution.
"""

from functools import lru_cache

import numpy as np

from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.conditions import beside_the_ends, off_the_ends
from lnsgen.numerics.grids.grid import TAIL, Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel

KEPT_SIZE, RECENT_SIZE = 96, 320  # larger grids are not worth their memory in a large cache, and in a small one
LONG = 300  # on a domain of this many layers' thicknesses, rounding in repeated integrals starts to show
# The relative rounding that is left in the profiles. Integrating twice makes it grow as the square of the length.
LONG_ROUNDING, LEAST_ROUNDING, MOST_ROUNDING = 1e-18, 1e-11, 1e-7
VANISHING = 1e-5  # a leading coefficient that falls by this factor over the last gap vanishes at the end
DISPARATE = 1e8  # a ratio of two fields' sizes beyond which one's rounding may swamp the other in a linear solve
Ends = tuple[tuple[int, int], ...]  # equations, each with its point: 0 at the wall, -1 at the edge


class Layout:
    """Where each of a kernel's jets and partial derivatives goes, on any grid."""

    def __init__(self, kernel: Kernel) -> None:
        orders, count = kernel.orders, len(kernel.orders)
        self.count, self.depth = count, max(orders)
        self.fields = fields = int(kernel.starts[-1])  # rows of z before the free constants
        self.steady = fields + len(kernel.free)  # rows of z before the rates
        self.owners = np.repeat(np.arange(count), np.add(orders, 1))  # the unknown of each jet
        self.tops = kernel.starts[1:] - 1
        self.lower = np.setdiff1d(np.arange(fields), self.tops)
        self.judged = np.union1d(self.lower, kernel.starts[:-1])  # the jets that must be smooth
        self.integrations = self.tops[self.owners] - np.arange(fields)
        self.by_integrations = [np.flatnonzero(self.integrations == k) for k in range(1, self.depth + 1)]
        self.slots = self.owners * (self.depth + 1) + self.integrations
        # The same derivative of the parent field, whose scale a ξ-derivative shares.
        parents = np.array(kernel.parents)[self.owners]
        parent_row = np.minimum(
            kernel.starts[parents] + np.arange(fields) - kernel.starts[self.owners], self.tops[parents]
        )
        self.parent_row = np.concatenate([parent_row, np.arange(fields, self.steady), kernel.rates]).astype(np.intp)
        self.padding = [(j, k) for j, order in enumerate(orders) for k in range(order + 1, self.depth + 1)]
        self.ends = -np.array([*kernel.sides, *[0] * len(self.padding)], dtype=np.intp)  # each condition's point
        self.summing = np.equal.outer(np.arange(kernel.residual_count), kernel.partial_rows).astype(float)
        self.leading = np.flatnonzero(np.isin(kernel.partial_jets, self.tops) & (kernel.partial_rows < count))
        self.leading_sums = self.summing[:count] * np.isin(np.arange(len(kernel.partial_rows)), self.leading)
        self.leading_places = kernel.partial_rows[self.leading], self.owners[kernel.partial_jets[self.leading]]
        leading_rows = (kernel.residual_count + self.leading).tolist()
        self.may_be_singular = not (kernel.polynomial and kernel.varying.isdisjoint(leading_rows))

        self.targets = np.array([*range(self.steady), *kernel.rates])[kernel.partial_jets]  # each partial's row of z


class _Scatter:
    """Places some partial derivatives in a table with a row a residual, and a column an unknown's k-fold integral."""

    def __init__(self, kernel: Kernel, points: int, rates: bool) -> None:
        layout, rows = layout_of(kernel), kernel.partial_rows
        count, jets, chosen = layout.count, layout.targets, (kernel.partial_jets >= layout.steady) == rates
        self.template = np.zeros((count * points + len(layout.ends), count, layout.depth + 1))
        for row, (unknown, k) in enumerate(layout.padding, -len(layout.padding)):
            self.template[row, unknown, k] = not rates
        inner = np.flatnonzero(chosen & (jets < layout.fields) & (rows < count))[:, None]
        outer = np.flatnonzero(chosen & (jets < layout.fields) & (rows >= count))
        width, every = count * (layout.depth + 1), np.arange(points)
        self.sources = np.append(inner * points + every, outer * points + layout.ends[rows[outer] - count] % points)
        self.places = np.append(
            (every * count + rows[inner]) * width + layout.slots[jets[inner]],
            ((points - 1) * count + rows[outer]) * width + layout.slots[jets[outer]],
        )
        self.free = [(k, rows[k], jets[k] - layout.fields) for k in np.flatnonzero(chosen & (jets >= layout.fields))]


_scatter = lru_cache(maxsize=48)(_Scatter)
layout_of = lru_cache(maxsize=32)(Layout)


class Collocation:
    """One kernel on one grid. It holds no parameter values; real and complex arrays both pass through."""

    def __init__(self, kernel: Kernel, grid: Grid, singular: Ends = ()) -> None:
        self.kernel, self.grid, self.eta, self.singular = kernel, grid, grid.eta, singular
        self.layout = layout = layout_of(kernel)
        points, count = grid.size, layout.count
        self.tails = grid.tails
        self.long = grid.width < 1 / LONG
        self.rounding = min(max(LONG_ROUNDING / grid.width**2, LEAST_ROUNDING), MOST_ROUNDING)
        self._block = points + layout.depth
        self._split = count * self._block
        self.size = self._split + len(kernel.free)

        # operator[p, k] takes one unknown's block of u to its k-fold integral at point p.
        operator = np.zeros((layout.depth + 1, points, self._block), grid.integral.dtype)
        operator[0, :, :points] = np.eye(points)
        for k in range(1, layout.depth + 1):
            if k == 1:
                operator[k, :, :points] = grid.integral
            else:
                operator[k] = grid.integral @ operator[k - 1]
            operator[k, :, points + k - 1] = 1
        self._to_state = operator.reshape(-1, self._block).T.copy()
        self._operator = operator.transpose(1, 0, 2).copy()
        self._at_ends = self._operator[layout.ends]

        conditions = (count + np.arange(len(kernel.sides))) * points + np.multiply(kernel.sides, points - 1)
        interior = np.arange(points)[:, None] + np.arange(count) * points
        self._live = interior.size + len(conditions)
        self._residual_places = np.zeros(self.size, np.intp)
        self._residual_places[: self._live] = np.concatenate([interior.ravel(), conditions])
        self._padding_places = np.array([j * self._block + points + k - 1 for j, k in layout.padding], np.intp)
        places = np.zeros((count, self._block), np.intp)
        places[:, :points] = layout.tops[:, None] * points + np.arange(points)
        places[layout.owners[layout.lower], points - 1 + layout.integrations[layout.lower]] = layout.lower * points
        self._unknown_places = np.concatenate([places.ravel(), np.arange(layout.fields, layout.steady) * points])

    def on(self, grid: Grid) -> "Collocation":
        """The same discretisation on another real grid."""
        return collocation(self.kernel, grid, self.singular)

    def linearise(self, bound: BoundKernel, z: Array) -> tuple[Array, Array]:
        """`bound.linearise` at the points, with the equations at their singular ends replaced."""
        if not self.singular:
            return bound.linearise(z, self.eta)
        rows = beside_the_ends(lambda *state: np.concatenate(bound.linearise(*state)), z, self.eta)
        residuals, partials = rows[: self.kernel.residual_count], rows[self.kernel.residual_count :]
        for equation, end in self.singular:
            residuals[equation, end] = z[self.layout.tops[equation]] @ self._last_coefficient(equation, end)
            partials[self.kernel.partial_rows == equation, end] = 0
        return residuals, partials

    def residuals(self, bound: BoundKernel, z: Array) -> Array:
        """The first half of `linearise`, for less."""
        return self.linearise(bound, z)[0] if self.singular else bound.residuals(z, self.eta)

    def _last_coefficient(self, equation: int, end: int) -> Array:
        """The weights that give the Chebyshev coefficient which stands in for an equation at an end."""
        shared = (equation, 0) in self.singular and len(self.grid.elements) == 1
        return self.tails[:, (-2 if shared else -1) if end else TAIL - 1]

    def state(self, u: Array) -> Array:
        """The state z, with rates of 0, from the unknown vector. It is linear."""
        layout = self.layout
        integrals = u[: self._split].reshape(layout.count, -1).dot(self._to_state)
        fields = integrals.reshape(-1, self.grid.size).take(layout.slots, 0)
        if len(layout.parent_row) == layout.fields:
            return fields
        z = np.zeros((len(layout.parent_row), self.grid.size), fields.dtype)
        z[: layout.fields] = fields
        z[layout.fields : layout.steady] = u[self._split :, None]
        return z

    def projection(self, profiles: Array) -> Array:
        """The vector whose product with u is that of these profiles, one for each unknown, with the unknowns' own."""
        to_values = self._operator[:, self.kernel.orders]
        return np.append(np.einsum("kp,pku->ku", profiles, to_values), np.zeros(self.size - self._split))

    def unknowns(self, z: Array) -> Array:
        """The unknown vector. `state` gives z back if its rows are each other's integrals on this grid."""
        u = z.take(self._unknown_places)
        u[self._padding_places] = 0
        return u

    def unknown_scales(self, z: Array, partials: Array) -> Array | None:
        """For each entry of the unknown vector, its field's size; None if the fields' sizes are near enough alike."""
        if len(starts := self.kernel.starts[:-1]) == 1:
            return None
        own = np.maximum.reduce(np.abs(z.take(starts, 0)), 1).tolist()
        if min(filter(None, own), default=0) >= max(own) / DISPARATE:
            return None
        sizes = jet_sizes(self.kernel, z, self.grid.length, partials).take(starts)
        scales = np.where(own, sizes / sizes.max(), 1.0)
        return np.append(np.repeat(scales, self._block), np.ones(self.size - self._split))

    def gap(self, z: Array) -> Array:
        """What z lacks of `state(unknowns(z))`."""
        if not self.long:
            return self.state(self.unknowns(z)) - z
        # Order by order, so that rounding is not integrated across the domain with the profiles.
        gap, free = np.zeros_like(z), slice(self.layout.fields, self.layout.steady)
        gap[free] = z[free, :1] - z[free]
        for rows in self.layout.by_integrations:
            gap[rows] = z[rows, :1] + z[rows + 1] @ self.grid.integral.T - z[rows]
            gap[rows] += gap[rows + 1] @ self.grid.integral.T
        return gap

    def residual(self, residuals: Array) -> Array:
        """The residual vector, from the kernel's residuals at every point."""
        vector = residuals.take(self._residual_places)
        vector[self._live :] = 0
        return vector

    def residual_columns(self, residuals: Array) -> Array:
        """The same for several states, along a last axis."""
        columns = residuals.reshape(-1, residuals.shape[-1]).take(self._residual_places, 0)
        columns[self._live :] = 0
        return columns

    def jacobian(self, partials: Array) -> Array:
        """The residual vector's derivative by u, from the kernel's partial derivatives."""
        matrix = self._assemble(partials, _scatter(self.kernel, self.grid.size, False))
        for equation, end in self.singular:
            row, first = end % self.grid.size * self.layout.count + equation, equation * self._block
            matrix[row, first : first + self.grid.size] = self._last_coefficient(equation, end)
        return matrix

    def rate_jacobian(self, partials: Array) -> Array:
        """The residual vector's derivative by du/dξ, or by du/dt for a kernel whose rates are in time."""
        return self._assemble(partials, _scatter(self.kernel, self.grid.size, True))

    def applied(self, partials: Array, change: Array) -> Array:
        """The kernel's residuals' first-order response, at every point, to any change of the state."""
        return self.layout.summing.dot(partials * change.take(self.kernel.partial_jets, 0))

    def _assemble(self, partials: Array, scatter: _Scatter) -> Array:
        layout, points = self.layout, self.grid.size
        count, orders, interior = layout.count, layout.depth + 1, layout.count * points
        matrix = np.empty((self.size, self._split), partials.dtype)
        table = scatter.template.astype(partials.dtype)
        table.ravel()[scatter.places] = partials.take(scatter.sources)
        inner, outer = (
            matrix[:interior].reshape(points, -1, self._block),
            matrix[interior:].reshape(-1, count, self._block),
        )
        np.matmul(table[:interior].reshape(points, -1, orders), self._operator, inner)
        np.matmul(table[interior:], self._at_ends, outer)
        if self.size == self._split:
            return matrix
        columns = np.zeros((self.size, self.size - self._split), partials.dtype)
        for k, row, column in scatter.free:
            if row < count:
                columns[row:interior:count, column] = partials[k]
            else:
                columns[interior + row - count, column] = partials[k, layout.ends[row - count]]
        return np.hstack([matrix, columns])


_kept, _recent = lru_cache(maxsize=128)(Collocation), lru_cache(maxsize=4)(Collocation)


def collocation(kernel: Kernel, grid: Grid, singular: Ends = ()) -> Collocation:
    """The discretisation on a real grid. Those on small grids are built once, and those on middling ones seldom."""
    build = _kept if grid.size <= KEPT_SIZE else _recent if grid.size <= RECENT_SIZE else Collocation
    return build(kernel, grid, singular)


def leading_matrices(kernel: Kernel, partials: Array) -> Array:
    """For each point, the equations' derivatives by the unknowns' highest derivatives."""
    layout = layout_of(kernel)
    matrices = np.zeros((partials.shape[1], layout.count, layout.count))
    matrices[:, *layout.leading_places] = partials[layout.leading].T
    return matrices


def singular_ends(bound: BoundKernel, z: Array, eta: Array) -> Ends:
    """The ends at which an equation's leading coefficients vanish beside its others, in a state that is typical."""
    if not (layout := layout_of(bound.kernel)).may_be_singular:
        return ()
    near = np.array([0, 1, -2, -1])
    residuals, partials = bound.linearise(*off_the_ends(z.take(near, 1), eta.take(near)))
    sizes = np.fmin(np.abs(partials), 1 / TINY)
    others = layout.summing[: layout.count].dot(sizes) + np.fmin(np.abs(residuals[: layout.count]), 1 / TINY)
    shares = layout.leading_sums.dot(sizes) / (others + TINY)
    return tuple(
        (equation, end)
        for equation, share in enumerate(shares.tolist())
        for end, beside in ((0, 1), (-1, -2))
        if share[end] < VANISHING * share[beside]
    )
