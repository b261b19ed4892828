"""Points on a curve of solutions, by pseudo-arclength.

The parameter is one more unknown, and the further equation is a plane across the curve. That system is regular at a
fold, where the Jacobian alone is singular. Lengths are relative: to each jet's size, and to the parameter's.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.scale import ROUNDING
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.conditions import edge_rows
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.search.backend import Stopped
from lnsgen.numerics.search.corrector import contracts, is_monotone
from lnsgen.solvers.dependence import dependents, parameters_at
from lnsgen.solvers.sensitivity import residual_derivative
from lnsgen.solvers.spectral.adaptivity.adaptation import transferred
from lnsgen.solvers.spectral.collocation import Collocation
from lnsgen.solvers.spectral.continuation import Continuation
from lnsgen.solvers.spectral.newton import DiscreteSolution, Factors, norm, weights_of

SMALL = 0.3  # along the curve, a jet below this share of the amplitude is measured against that
SMALLEST = 1e-2  # and likewise in Newton's steps
NOISE = 1e-6  # steps that stop shrinking below this size are rounding
EXACT = 1e-9  # the last of Newton's steps toward a point that is to be refined
FURTHEST = 0.3  # of one step of regula falsi, along the curve
MOST_TRIALS = 60  # of regula falsi


@dataclass(frozen=True, eq=False)
class Vector:
    """A state and a value of the parameter, or a change of both."""

    z: Array
    value: float

    def plus(self, factor: float, other: "Vector") -> "Vector":
        return Vector(self.z + factor * other.z, self.value + factor * other.value)

    def times(self, factor: float) -> "Vector":
        return Vector(factor * self.z, factor * self.value)


class BorderedFactors(Factors):
    """Those of the Jacobian with a column for the parameter and a row for the arc. They are regular at a fold."""

    def solve(self, right: Array) -> Array:
        """The state's response alone, as the Jacobian's own factors would give it."""
        return super().solve(np.append(right, 0))[:-1]


class Point:
    """A root on the curve, and the direction in which the curve goes on. Its factors are the bordered matrix's."""

    def __init__(self, root: DiscreteSolution, arc: "Arc", tangent: Vector) -> None:
        self.root, self.arc = root, arc
        self.place = Vector(root.z, float(root.bound.values[arc.name]))
        self.value = self.place.value
        self.unit = min(arc.width, max(abs(self.value), 1.0))  # the parameter's scale
        self.tangent = tangent.times(1 / float(np.linalg.norm(self.scaled(tangent))))

    @cached_property
    def scales(self) -> Array:
        """One over the scale of each entry of the unknown vector, then of the parameter."""
        system, grid = self.root.system, self.root.grid
        thickness = max(min(grid.width, 1) * abs(grid.length) / 4, 1)  # a thick layer's derivatives are rightly small
        orders = np.array([[name.count("'")] for name in system.kernel.jets])
        weights = np.repeat(
            1 / (_sizes(system, self.root.z) + SMALL * self.arc.amplitude / thickness**orders), grid.size, axis=1
        )
        weights[system.layout.tops] /= math.sqrt(grid.size)
        return np.append(system.unknowns(weights), 1 / self.unit)

    def scaled(self, change: Vector) -> Array:
        return np.append(self.root.system.unknowns(change.z), change.value) * self.scales

    def along(self, change: Vector) -> float:
        """The length of a change in the curve's direction."""
        return float(self.scaled(change) @ self.scaled(self.tangent))

    @property
    def slope(self) -> float:
        """The parameter's share of the direction, which passes through 0 at a fold."""
        return self.tangent.value / self.unit

    @cached_property
    def gain(self) -> float:
        """How many times an error in the far conditions is magnified at the wall, or in the parameter; at least 1."""
        root, rows = self.root, edge_rows(self.root.bound.kernel)
        error = np.zeros_like(root.residuals)
        error[rows] = np.abs(root.residuals[rows]).max(axis=1, keepdims=True)
        response = Factors.solve(root.factors, np.append(root.system.residual(error), 0))
        at_wall = root.system.state(response[:-1])[:, 0] * root.weights[:, 0]
        return float(max(np.abs(at_wall[root.system.layout.judged]).max(), abs(response[-1]) / self.unit, 1))

    def reversed(self) -> "Point":
        return Point(self.root, self.arc, self.tangent.times(-1))

    def offset(self, other: "Point") -> Vector:
        """The change that leads to another point, on this one's grid."""
        own, grid = self.root.grid, other.root.grid
        if grid.wall != own.wall or math.isfinite(self.root.bound.domain[1]):  # the parameter may move the domain
            grid = replace(grid, wall=own.wall, edge=own.edge)
        z = other.root.z if grid == own else transferred(self.root.bound.kernel, other.root.z, grid, own)
        return Vector(z, other.value).plus(-1, self.place)

    def distance(self, other: "Point") -> float:
        return float(np.linalg.norm(self.scaled(self.offset(other))))


class Arc:
    """The equations with one parameter set free. Call its methods under `np.errstate(all="ignore")`."""

    def __init__(self, case: Case, bound: BoundKernel, name: str, value: float, width: float) -> None:
        """`bound` is the case's kernel at an ordinary `value` of the parameter."""
        self.bound, self.name, self.width = bound, name, width  # the last is that of the parameter's range
        self.continuation = Continuation(bound, case.eta_max)
        self.case, self.dependents = case, list(dependents(case, bound.kernel.parameters, name, value))
        self.amplitude = 1.0  # the size of the fields, where it is less

    def bound_at(self, value: float) -> BoundKernel:
        following = parameters_at(self.case, self.bound.kernel.parameters, self.name, value) if self.dependents else {}
        return self.bound.kernel.bind({**self.bound.values, **following, self.name: value})

    def start(self, root: DiscreteSolution, value: float) -> Point | None:
        """The root at this value as a point, heading for larger values."""
        self.amplitude, root = 1.0, replace(root, bound=self.bound_at(value))
        if not (point := self.with_value(Point(root, self, Vector(0 * root.z, 1.0)))):
            return None
        growth = np.abs(point.tangent.z).max() * point.unit / point.tangent.value
        self.amplitude = min(float(np.abs(root.z).max() + growth), 1.0) or 1.0
        return Point(point.root, self, point.tangent)

    def with_value(self, point: Point, value: float | None = None, tol: float = EXACT) -> Point | None:
        """The point nearby at which the parameter has exactly this value."""
        upright = Point(point.root, self, Vector(0 * point.root.z, point.tangent.value))
        return self._corrected(upright, Vector(point.root.z, point.value if value is None else value), tol)

    def advanced(self, point: Point, distance: float, tol: float, bend: Vector | None = None) -> Point | None:
        """The point at this distance along the tangent. `bend`, the tangent's derivative, improves the guess."""
        guess = point.place.plus(distance, point.tangent)
        return self._corrected(point, guess.plus(distance**2 / 2, bend) if bend else guess, tol)

    def regridded(self, point: Point, grid: Grid, tol: float) -> Point | None:
        """The point on another grid."""
        root, system = point.root, point.root.system.on(grid)
        z, change = (transferred(root.bound.kernel, part, root.grid, grid) for part in (root.z, point.tangent.z))
        moved = DiscreteSolution(
            system, root.bound, z, root.factors, root.weights, root.residuals, root.partials, root.left
        )
        guess = Point(moved, self, Vector(change, point.tangent.value))
        return self._corrected(guess, guess.place, tol, patience=10)

    def located(self, point: Point, reach: float, miss: Callable[[Point], float], tol: float) -> Point | None:
        """The point, about `reach` from this one or nearer, at which `miss` is 0, by regula falsi."""

        def tried(distance: float, known: tuple[float, float, Point]) -> tuple[float, float, Point]:
            """The point at a distance, from one that is known; or, if that is too far, one on the way."""
            for step in (distance - known[0]) / np.array([1, 3, 9]):
                guess = known[2].place.plus(step / point.along(known[2].tangent), known[2].tangent)
                if found := self._corrected(point, guess, tol):
                    return known[0] + step, miss(found), found
            raise Stopped

        with suppress(Stopped):
            old = 0.0, miss(point), point
            new = tried(reach, old)
            for _ in range(MOST_TRIALS):
                least = max(tol, 3 * new[2].root.left, ROUNDING * new[2].gain)  # the rest is rounding
                if not new[1] or new[1] == old[1] or abs(new[0] - old[0]) < least:
                    return new[2]
                step = min(max(new[1] * (old[0] - new[0]) / (new[1] - old[1]), -FURTHEST), FURTHEST)
                if abs(step) < least:
                    return new[2]
                newest = tried(new[0] + step, new)
                if old[1] * new[1] < 0 < newest[1] * new[1]:
                    shrink = 1 - newest[1] / new[1]  # Anderson and Björck's choice
                    old = old[0], old[1] * (shrink if shrink > 0 else 0.5), old[2]
                else:
                    old = new
                new = newest
        return None

    def _corrected(self, plane: Point, guess: Vector, tol: float, patience: int = 6) -> Point | None:
        """Newton's iteration, within the plane through the guess that lies across a point's tangent."""
        normal = plane.scaled(plane.tangent) * plane.scales
        z, value, last = guess.z, guess.value, math.inf
        for left in reversed(range(patience)):
            system, bound = self._setting(plane.root.system, value)
            residuals, partials = system.linearise(bound, z)
            gap = system.gap(z)
            matrix = np.empty((system.size + 1, system.size + 1))
            matrix[:-1, :-1], matrix[-1] = system.jacobian(partials), normal
            matrix[:-1, -1] = self._by_parameter(system, bound, z)
            right = np.zeros((system.size + 1, 2))
            right[:-1, 0], right[-1, 1] = system.residual(residuals + system.applied(partials, gap)), 1
            factors = BorderedFactors(matrix)
            back, tangent = Factors.solve(factors, right).T
            change, weights = gap - system.state(back[:-1]), weights_of(system, z)
            size = norm(change, 1 / (_sizes(system, z) + SMALLEST * self.amplitude)) + abs(back[-1]) / plane.unit
            if not (size < NOISE or (math.isfinite(size) and is_monotone(size, last, damping=1))):
                return None
            z = z + change
            if normal[:-1].any():  # else the plane is one of constant value, which is kept to the last bit
                value -= float(back[-1])
            if size <= tol or (size < NOISE and (not contracts(size, last) or not left)):
                system, bound = self._setting(system, value)
                root = DiscreteSolution(system, bound, z, factors, weights, residuals, partials, size)
                return Point(root, self, Vector(system.state(tangent[:-1]), float(tangent[-1])))
            last = size
        return None

    def _by_parameter(self, system: Collocation, bound: BoundKernel, z: Array) -> Array:
        """The residual vector's derivative by the parameter, and through it by those that follow."""
        parameters = bound.kernel.parameters
        slopes = dependents(self.case, parameters, self.name, bound.values[self.name]) if self.dependents else {}
        slopes |= {self.name: 1.0} if self.name in parameters else {}
        terms = (slope * residual_derivative(system, bound, z, name) for name, slope in slopes.items())
        return sum(terms, np.zeros(system.size))

    def _setting(self, system: Collocation, value: float) -> tuple[Collocation, BoundKernel]:
        bound = self.bound_at(value)
        grid = self.continuation.carried(system.grid, bound)
        return system if grid is system.grid else system.on(grid), bound


def _sizes(system: Collocation, z: Array) -> Array:
    return jet_sizes(system.kernel, z, system.grid.length)[:, None]
