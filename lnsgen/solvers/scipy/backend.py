"""solve_bvp as a back end of the search."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lnsgen.numerics.search.backend import (
    Doubted,
    Linearisation,
    Outline,
    Start,
    Unconverged,
    Values,
    WorkBudget,
)
from lnsgen.numerics.search.boundaries import Array, continued, is_anchored, starting_profiles
from lnsgen.numerics.search.continuation import lengthen, settle
from lnsgen.numerics.search.diagnosis import OVERFLOW
from lnsgen.numerics.search.fitting import fit_profiles
from lnsgen.numerics.search.settings import DECAYED, LAYER, LEAPT, SAFE_CONTRACTION, SHORT_DOMAIN
from lnsgen.numerics.search.tail import THIN_LAYER, FarField, turned_over
from lnsgen.solvers.scipy.accuracy import Extrapolated, Points, converge
from lnsgen.solvers.scipy.meshes import (
    MESH_SLACK,
    NEWTON_SHARE,
    ROUGH,
    Layer,
    collocate,
    fitted_mesh,
    graded_mesh,
    resolve,
    row_sizes,
)
from lnsgen.solvers.scipy.model import BoundModel, Model

ROUTE_CALLS = 400  # what one route may spend, in calls of solve_bvp on a small mesh
COARSE_NODES, FINE_NODES = 17, 65  # of a first mesh
TYPICAL_SEED = 0.7  # gives a state in which nothing vanishes but by a condition
INSIDE = np.array([0.013, 0.41, 0.987])  # shares of the domain, at no place that a spec is likely to single out
SHARPEST = 1e-7  # a mesh with smaller local errors is not what stops a step


class ScipyBackend:
    oriented = True

    def __init__(self, model: Model, values: Any, eta_max: float | None) -> None:
        self.model, self.eta_max, self.budget = model, eta_max, WorkBudget(ROUTE_CALLS)
        self.bound = self._latest = BoundModel(model, values, eta_max)
        self.singular: set[int] = set()  # the ends that any start has shown to be so
        ends = self.bound.generic_conditions[1:]
        held = ends[1][model.at_wall :] != 0
        derived = np.not_equal(model.parents, range(len(model.parents)))
        self._first_level = np.flatnonzero(~held[:, derived[model.owners]].any(axis=1))
        self.outline = Outline(
            values=self.bound.c.values,
            defaults=model.values,
            free=model.free,
            half_line=self.bound.half_line,
            guessed=bool(model.guess),
            eta=model.eta,
            xi=model.xi,
            jets=model.jets,
            orders=model.orders,
            first_level=np.flatnonzero(~derived).tolist(),
            equations=model.equations,
            far_conditions=[
                (" or ".join(model.jets[jet] for jet in model.rows[row]), condition)
                for row, condition in zip(held, model.conditions[model.at_wall :], strict=True)
            ],
            outputs=model.output_names,
            anchored=is_anchored(model.orders, np.insert(np.logical_or(*ends), model.tops + 1, False, axis=1)),
        )

    def _at(self, values: Values) -> BoundModel:
        if values != self._latest.c.values:
            self._latest = BoundModel(self.model, values, self.eta_max)
        return self._latest

    def whole_length(self, values: Values) -> float:
        try:
            return self._at(values).length
        except ValueError:  # the equations do not hold at these values
            return math.nan

    def start(self, values: Values, start: Start) -> Layer | None:
        if start.source in ("lower level", "viscous"):
            return None  # a module holds one system
        bound, length = self._at(values), start.length
        p = np.array(list({**self.model.free, **(start.free or {})}.values()), dtype=float)
        spacing = np.linspace(0, 1, max(FINE_NODES if start.fine else COARSE_NODES, start.points))
        if start.source == "fitted":  # a fit of high degree is stable only on points that crowd at the ends
            spacing = np.sin(np.pi / 2 * spacing) ** 2
        if start.thickness:
            spacing = np.expm1(spacing * math.log1p(length / start.thickness)) / (length / start.thickness)
        distance = np.append(length * spacing[:-1], length)
        typical = _starting_state(bound, distance, p, Start(length, start.thickness, TYPICAL_SEED))
        singular = bound.singular_ends(bound.position(distance), typical, p)
        self.singular.update(singular)
        if singular or bound.features:
            steps = np.diff(distance)
            distance = graded_mesh(bound, distance, steps, {end: MESH_SLACK * ROUGH * steps[end] for end in singular})
        layer = Layer(bound, self.budget, singular, distance, _starting_state(bound, distance, p, start), p)
        root = resolve(collocate(layer, ROUGH, patience=3 if start.patient else 1))
        wild = root and root.contraction_rate > SAFE_CONTRACTION and start.source != "guess"
        return replace(root, contraction_rate=LEAPT) if root and wild and self._has_turned_over(root) else root

    def _has_turned_over(self, root: Layer) -> bool:
        if not self.outline.half_line or self.outline.free:
            return False
        thin = _starting_state(root.bound, THIN_LAYER, root.p, Start(THIN_LAYER[-1], SHORT_DOMAIN))
        return turned_over(thin, root.y, np.flatnonzero(self.model.derivatives == 0).take(self.outline.first_level))

    def resolve(self, root: Layer) -> Layer | None:
        return root

    def continue_to(
        self, root: Layer, values: Values, length: float, trend: tuple[Layer, float] | None
    ) -> Layer | None:
        bound, distance = self._at(values), fitted_mesh(root, root.target)
        if bound.half_line and length > root.length:
            steps = np.diff(outer := np.linspace(root.length, length, 2 + int(4 * math.log2(length / root.length))))
            distance, steps = np.append(distance, outer[1:]), np.append(np.diff(distance), steps)
            distance = graded_mesh(bound, distance, steps, {}) if bound.features else distance
            beyond = distance > root.length
            y = root.spline(root.bound.position(distance.clip(max=root.length)))
            y[:, beyond] = far_state(bound, root.y[:, -1], bound.direction * (distance[beyond] - root.length))
        else:
            distance = np.append(length / root.length * distance[:-1], length)
            distance = graded_mesh(bound, distance, np.diff(distance), {}) if bound.features else distance
            y = _stretched(root, distance)
            if trend and (not bound.half_line or trend[0].length == length):
                y = y + trend[1] * (y - _stretched(trend[0], distance))
        start = Layer(bound, self.budget, root.singular, distance, y, root.p, target=min(2 * root.target, ROUGH))
        found = collocate(start, root.target * NEWTON_SHARE)
        resolved = resolve(found)
        return found and resolved and replace(resolved, contraction_rate=found.contraction_rate)

    def sharpen(self, root: Layer) -> Layer | None:
        return resolve(replace(root, target=root.target / 32)) if root.target > SHARPEST else None

    def refine(self, root: Layer, tol: float, doubts: Callable[[Layer], bool] | None) -> Extrapolated:
        if doubts and doubts(root):
            raise Doubted
        if math.isinf(root.bound.length):  # a source may lie, or an output be taken, far beyond the layer
            points = Points(root.eta, unbounded=True, singular=root.singular)
            self.model.outputs(points, root.spline(points.eta), root.p, root.bound.c)
            reach = max([points.reach, *(place for place, _ in root.bound.features)])
            root = lengthen(self, root, max(2 * reach, root.length))
        best = converge(self, settle(self, root), tol)
        if not best.error <= tol:
            raise Unconverged(best.coarse, best)
        return best

    def orientation(self, root: Layer) -> int:
        return root.orientations[0]

    def short_orientation(self, root: Layer) -> int:
        return root.orientations[1]

    def far_field(self, root: Layer) -> FarField:
        everywhere = root.p[:, None] + np.zeros_like(root.distance)
        residuals = self.model.bc(root.y, root.y, everywhere, root.bound.cut(root.eta))[self.model.at_wall :]
        floors = DECAYED * np.abs(root.bound.generic_conditions[2][self.model.at_wall :]) @ row_sizes(root.y)[:, 0]
        return FarField(root.eta, residuals, floors, min(root.errors.max(), ROUGH), self._first_level)

    def linearise(self, root: Layer) -> Linearisation:
        inner = slice(1, -1) if root.singular else slice(None)
        eta, y = root.eta[inner], root.y[:, inner]
        rates = root.rates(eta, y, root.p)
        state = np.insert(y, self.model.tops + 1, rates[self.model.tops], axis=0)
        slopes = _equation_slopes(root.bound, eta, y, rates, root.p)
        return Linearisation(eta, np.vstack([state, root.p[:, None] + np.zeros_like(eta)]), slopes)

    def is_linear(self, root: Layer) -> bool:
        bound = root.bound
        ours, others = (
            (*root.slopes(root.eta, y, root.p), *bound.conditions(y[:, 0], y[:, -1], root.p, bound.c)[1:])
            for y in (root.y, math.pi * root.y + 1 / math.e)
        )
        return all(map(np.allclose, ours, others))

    def obstacle(self) -> str | None:
        broken = np.isinf(self.bound.generic_conditions[0])
        if broken.any():
            return OVERFLOW.format(f"condition {self.model.conditions[broken.argmax()]}")
        bound, model = self.bound, self.model
        eta, p = bound.position(min(bound.length, LAYER) * INSIDE), 1 + np.abs(list(model.free.values()))
        states = (np.full((len(model.rows), len(eta)), size) for size in (0.5, -0.5, 2.0))
        broken = np.all([np.isnan(model.fun(eta, y, p, bound.c)[model.tops]) for y in states], axis=0).any(axis=1)
        return OVERFLOW.format(f"equation {model.equations[broken.argmax()]}") if broken.any() else None


def far_state(bound: BoundModel, edge: Array, beyond: Array) -> Array:
    """y at these distances in η beyond the edge, where each unknown is a polynomial."""
    unknowns = zip(np.split(edge, bound.model.tops[:-1] + 1), bound.degrees, strict=True)
    return np.vstack([continued(rows, min(degree, len(rows) - 1), beyond) for rows, degree in unknowns])


def _stretched(layer: Layer, distance: Array) -> Array:
    """y of the same shapes on a mesh of another length."""
    ratio = distance[-1] / layer.length
    return layer.spline(layer.bound.position(distance / ratio)) / ratio ** layer.bound.model.derivatives[:, None]


def _equation_slopes(bound: BoundModel, eta: Array, y: Array, rates: Array, p: Array) -> Array:
    """The equations' derivatives by point, equation and jet."""
    model = bound.model
    columns = np.insert(np.arange(len(y)), model.tops + 1, len(y) + len(p) + np.arange(len(model.orders)))
    return model.partials(eta, y, rates, p, bound.c)[:, columns].transpose(2, 0, 1)


def _starting_state(bound: BoundModel, distance: Array, p: Array, start: Start) -> Array:
    model, eta, rows = bound.model, bound.position(distance), bound.model.rows
    c, highest = bound.cut(eta[-1]), rows[model.tops] + 1

    def conditions(wall: Array, edge: Array) -> tuple[Array, Array, Array]:
        slopes = np.zeros((2, len(model.conditions), len(wall)))
        residuals, slopes[0][:, rows], slopes[1][:, rows] = bound.conditions(wall[rows], edge[rows], p, c)
        return residuals, slopes[0], slopes[1]

    def equations(state: Array, eta: Array) -> tuple[Array, Array]:
        """They are linear in the highest derivatives, and hold where those are `fun`'s."""
        slopes = _equation_slopes(bound, eta, state[rows], state[rows + 1], p)
        excess = state[highest] - model.fun(eta, state[rows], p, c)[model.tops]
        return np.einsum("nej,jn->en", slopes[:, :, highest], excess), slopes

    degrees = bound.degrees if start.thickness else None
    state = starting_profiles(model.orders, degrees, conditions, eta, start.thickness or 1.0, start.seed)
    y = (fit_profiles(model.orders, equations, conditions, eta, state) if start.source == "fitted" else state)[rows]
    if start.source == "guess" and model.guess:
        for row, values in model.guess(eta, bound.c).items():
            y[row] = values
    return y
