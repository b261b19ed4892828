"""One solution of the collocation equations: solve_bvp on a given mesh, and the choice of a better mesh."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.integrate import solve_bvp

from lnsgen.numerics.determinant import determinant_sign
from lnsgen.numerics.search.backend import WorkBudget
from lnsgen.numerics.search.boundaries import Array
from lnsgen.numerics.search.settings import SHORT_DOMAIN
from lnsgen.solvers.scipy.model import BoundModel

ROUGH = 1e-4  # the local error of a mesh that is good enough to follow a solution on
MESH_SLACK = 10  # local errors, and what Newton's iteration leaves, may be this many times their targets
NEWTON_SHARE = 0.01  # of a rough mesh's local error: the tolerance of Newton's iteration on it
GRADING = 0.5  # how fast the steps of a mesh may grow with distance
MOST_SPLIT = 5  # one estimate is trusted to divide a step by no more than this
MOST_UNKNOWNS = 100_000  # on one mesh
SIZE_SHARE = 1e-4  # of the largest row of y, up to 1: the least size of the others, which may hold only rounding
LEAST_STEP = 1e-3  # a first Newton step below this is the mesh's noise, and tells nothing of contraction
FINEST = 1e-12  # relative to η, the shortest step; halved twice, it keeps three digits
# The midpoint, and where a cubic's defect peaks. Both peaks, so that a symmetric problem gets a symmetric mesh.
DEFECT_SHARES = np.array([[0.5], [0.2], [0.8]])
NODES_PER_CALL = 50  # the nodes that cost as much as solve_bvp's overhead


@dataclass(frozen=True, eq=False)
class Layer:
    """A solution on one mesh, which runs from wall to edge; the SciPy back end's `Root`."""

    bound: BoundModel
    budget: WorkBudget
    singular: tuple[int, ...]  # see `BoundModel.singular_ends`
    distance: Array  # of each node from the wall
    y: Array
    p: Array
    spline: Any = None  # y by η; a mere start has none
    errors: Any = None  # each interval's local error, relative
    contraction_rate: float = 0.0
    target: float = ROUGH  # of the local errors on the next step's mesh

    @property
    def values(self) -> Mapping[str, float]:
        return self.bound.c.values

    @property
    def eta(self) -> Array:
        return self.bound.position(self.distance)

    @property
    def length(self) -> float:
        return float(self.distance[-1])

    def on(self, distance: Array, tol: float, patience: int = 2) -> "Layer | None":
        """The same solution on another mesh of the same domain."""
        return collocate(replace(self, distance=distance, y=self.spline(self.bound.position(distance))), tol, patience)

    def slopes(self, eta: Array, y: Array, p: Array) -> list[Array]:
        """The Jacobians of `rates` by y and, if there is one, by p."""
        found = self.bound.model.fun_jac(eta, y, p, self.bound.c)
        return [self._off_singular_ends(eta, each) for each in (found if len(p) else [found])]

    def rates(self, eta: Array, y: Array, p: Array) -> Array:
        return self._off_singular_ends(eta, self.bound.model.fun(eta, y, p, self.bound.c))

    def _off_singular_ends(self, eta: Array, rows: Array) -> Array:
        """At a singular end the highest derivatives are taken as 0. The mesh closes in to make that harmless."""
        for end in self.singular:
            rows[self.bound.model.tops[:, None], ..., np.flatnonzero(eta == self.eta[end])] = 0
        return rows

    def linearised(self, distance: Array) -> tuple[Array, Array, Array, Array]:
        """On a mesh of the same domain, in the form that `numerics.determinant` takes."""
        bound, at_wall = self.bound, self.bound.model.at_wall
        eta = bound.position(halved(distance))
        slopes = self.slopes(eta, self.spline(eta), self.p)[0].transpose(2, 0, 1)
        _, by_wall, by_edge = bound.conditions(self.y[:, 0], self.y[:, -1], self.p, bound.cut(eta[-1]))
        return np.diff(eta[::2]), slopes, by_wall[:at_wall], by_edge[at_wall:]

    @cached_property
    def orientations(self) -> tuple[int, int]:
        """The sign of the Jacobian's determinant; and that on a very short domain, with the coefficients frozen."""
        if self.bound.model.free:
            return 0, 0
        distance = self.distance if len(self.distance) % 2 else np.append(self.distance, self.length)  # even intervals
        steps, slopes, *ends = self.linearised(distance)
        short = np.full(2, self.bound.direction * min(self.length, 1) * SHORT_DOMAIN)
        frozen = np.broadcast_to(slopes[len(slopes) // 2 if self.singular else 1], (5, *slopes.shape[1:]))
        return determinant_sign(steps, slopes, *ends), determinant_sign(short, frozen, *ends)


def row_sizes(y: Array) -> Array:
    """What each row's errors are relative to, as a column."""
    sizes = np.abs(y).max(axis=1, keepdims=True)
    return np.maximum(sizes, SIZE_SHARE * min(sizes.max() or 1, 1))


def collocate(start: Layer, tol: float, patience: int = 1) -> Layer | None:
    """Newton's iteration by solve_bvp, held to the start's mesh; None if it does not converge in `patience` calls."""
    eta, y, p = start.eta, start.y, start.p
    steps = np.diff(eta)
    if y.size > MOST_UNKNOWNS or not (start.bound.direction * steps > 0).all():
        return None
    samples = (eta[:-1] + DEFECT_SHARES * steps).ravel()
    contraction_rate = start.contraction_rate
    for _ in range(patience):
        start.budget.spend(1 + len(eta) / NODES_PER_CALL)
        try:
            y, p, spline, unmet, rate = _call_solve_bvp(start, y, p, tol)
            defects = np.abs(spline(samples, 1) - start.rates(samples, spline(samples), p))
        except np.linalg.LinAlgError:  # the Jacobian is singular, or coupled highest derivatives cannot be solved for
            return None
        # At a midpoint the defect is what Newton's iteration left; elsewhere it is the error of the mesh.
        unsolved, *sides = (defects / row_sizes(y)).max(axis=0).reshape(3, -1) * np.abs(steps)
        errors = np.maximum(*sides)
        if not np.isfinite(errors).all():
            return None
        contraction_rate = max(contraction_rate, rate)
        if max(unsolved.max(), unmet) <= MESH_SLACK * max(tol, ROUGH * min(errors.max(), ROUGH)):
            return replace(start, y=y, p=p, spline=spline, errors=errors, contraction_rate=contraction_rate)
    return None


def _call_solve_bvp(
    start: Layer, y: Array, p: Array, tol: float
) -> tuple[Array, Array, Callable[..., Array], float, float]:
    """y, p, the spline, the conditions' relative residual and the contraction rate.

    solve_bvp's tests are absolute, so it gets y in units of its largest row, if that is small.
    """
    model, eta, way, c = start.bound.model, start.eta, start.bound.direction, start.bound.cut(start.eta[-1])
    unit = min(np.abs(y).max() or 1, 1)
    iterates: list[Array] = []

    def fun(x: Array, y: Array, q: Array = p) -> Array:
        if len(x) == len(eta) and len(iterates) < 3 and not (iterates and np.array_equal(y, iterates[-1])):
            iterates.append(y.copy())
        return start.rates(x, unit * y, q) / unit

    def fun_jac(x: Array, y: Array, q: Array = p) -> Any:
        by_y, *by_p = start.slopes(x, unit * y, q)
        return (by_y, by_p[0] / unit) if by_p else by_y

    def bc(ya: Array, yb: Array, q: Array = p) -> Array:
        return model.bc(unit * ya, unit * yb, q, c) / unit

    def bc_jac(ya: Array, yb: Array, q: Array = p) -> Any:
        by_ya, by_yb, *by_p = model.bc_jac(unit * ya, unit * yb, q, c)
        return by_ya, by_yb, *(each / unit for each in by_p)

    found = solve_bvp(
        fun, bc, eta[::way], y[:, ::way] / unit, p, fun_jac=fun_jac, bc_jac=bc_jac, tol=tol, max_nodes=len(eta)
    )
    if found.status == 2:
        raise np.linalg.LinAlgError
    p, sizes = p if found.p is None else found.p, row_sizes(found.y)
    unmet = np.abs(bc(found.y[:, 0], found.y[:, -1], p)).max() / max(sizes.max(), 1)
    first, second = (*np.sqrt(np.mean((np.diff(iterates, axis=0) / sizes) ** 2, axis=2).sum(axis=1)), 0.0, 0.0)[:2]
    rate = second / first if first > LEAST_STEP else 0.0
    found.sol.c *= unit
    # A step that fails solve_bvp's own test is halved, which shows as a ratio of one half.
    return unit * found.y[:, ::way], p, found.sol, unmet, 1.0 if math.isclose(rate, 0.5) else rate


def resolve(layer: Layer | None) -> Layer | None:
    """The same solution on a mesh whose local errors are near its target, or below it."""
    for _ in range(12):
        if layer is None or layer.errors.max() <= MESH_SLACK * layer.target:
            return layer
        layer = layer.on(fitted_mesh(layer, layer.target), layer.target * NEWTON_SHARE)
    return None


def fitted_mesh(layer: Layer, target: float) -> Array:
    """A mesh on which each local error, which goes as the step⁴, should be the target."""
    steps = np.diff(layer.distance)
    wanted = steps * np.maximum((target / (layer.errors + np.finfo(float).tiny)) ** 0.25, 1 / MOST_SPLIT)
    # At a singular end it goes as the step, or more slowly, and no extrapolation removes it.
    ends = {end: steps[end] * np.clip(target**2 / layer.errors[end], ROUGH, 1) for end in layer.singular}
    return graded_mesh(layer.bound, layer.distance, np.minimum(wanted, layer.length / 6), ends)


def graded_mesh(bound: BoundModel, distance: Array, wanted: Array, ends: Mapping[int, float]) -> Array:
    """A smoothly graded mesh with at most the wanted step in each interval and at these ends, and fine at features."""
    length = distance[-1]
    spots = [(place, min(width / 2, length)) for place, width in bound.features if place <= length]
    spots += [(distance[end], step) for end, step in ends.items()]
    spots = [(place, max(step, FINEST * (abs(bound.position(place)) or FINEST))) for place, step in spots]
    nodes = halved(halved(distance))
    for place, step in spots:
        offsets = step * (1 + GRADING / 2) ** np.arange(math.log(length / step, 1 + GRADING / 2))
        nodes = np.union1d(nodes, np.concatenate([place - offsets, [place], place + offsets]).clip(0, length))
    middles = (nodes[1:] + nodes[:-1]) / 2
    wanted, rise = wanted[np.searchsorted(distance[1:-1], middles)], GRADING * middles
    wanted = np.minimum.accumulate(wanted - rise) + rise
    wanted = np.minimum.accumulate((wanted + rise)[::-1])[::-1] - rise
    for place, step in spots:
        wanted = np.minimum(wanted, step + GRADING * np.abs(middles - place))
    counts = np.concatenate(
        [[0], np.cumsum(np.diff(nodes) / np.maximum(wanted, FINEST * np.abs(bound.position(middles))))]
    )
    return np.interp(np.linspace(0, counts[-1], math.ceil(counts[-1]) + 1), counts, nodes)


def halved(values: Array) -> Array:
    """The values, along the last axis, with the mean of each two neighbours between them."""
    finer = np.repeat(values, 2, axis=-1)[..., :-1]
    finer[..., 1::2] = (values[..., 1:] + values[..., :-1]) / 2
    return finer
