"""One step of a march as a polynomial: through the state at its start and at the Radau IIA points."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre

from lnsgen.numerics.grids.grid import Array
from lnsgen.solvers.spectral.stacks import StackedCollocation

TINY = 1e-300  # keeps 0/0 from being NaN


class Scheme:
    """Radau IIA collocation on t in [0, 1]. Its order is 2 × stages - 1 at the end, and stages + 1 within."""

    def __init__(self, stages: int) -> None:
        self.stages = stages
        self.nodes = np.append(0, (1 + legendre.legroots([0] * (stages - 1) + [-1, 1]).real) / 2)
        self.nodes[-1] = 1
        self._in_powers = np.array(
            [np.pad(chebyshev.cheb2poly(row), (0, stages - k)) for k, row in enumerate(np.eye(stages + 1))]
        ).T
        at_nodes = self.polynomials(self.nodes)
        self.spectrum = np.linalg.inv(at_nodes)  # from values to Chebyshev coefficients
        self.stage_spectrum = np.linalg.inv(at_nodes[1:, :-1])  # the same, without the start
        # d/dt at the stages, from their changes since the start; and from the stages alone.
        slopes = at_nodes[1:, :-1] @ (2 * chebyshev.chebder(np.eye(stages + 1)))
        self.derivative = slopes @ self.spectrum[:, 1:]
        self.stage_derivative = slopes[:, :-1] @ self.stage_spectrum

    def at_start(self, values: Array) -> Array:
        """What the polynomial through values at the stages gives at t = 0."""
        return combine(self.polynomials(self.nodes[:1])[:, :-1] @ self.stage_spectrum, values)

    def polynomials(self, t: Array) -> Array:
        """Chebyshev's polynomials, a column each, at any t from 0 on."""
        return np.vander(2 * t - 1, self.stages + 1, increasing=True) @ self._in_powers


scheme_of = lru_cache(maxsize=16)(Scheme)


@dataclass(frozen=True)
class Interval:
    """The stretch between two distances from an origin, which is the march's start or the last break.

    Only the first is linear in t. The others are linear in the logarithm of the distance, in which a power is
    smooth, be it a root near the origin or an asymptote far from it.
    """

    origin: float
    direction: float
    near: float
    far: float
    limit: float = math.inf  # the equations are never evaluated further out, since a break lies there
    singular: bool = False  # the derivatives along the march drop out at the origin, so they fix the state there
    settling: float = 0.0  # if the solution is not smooth at the origin, the distance at which errors begin to count

    @property
    def size(self) -> float:
        """The length in that logarithm."""
        return math.log(self.far / self.near) if self.near else math.inf

    @property
    def fading(self) -> float:
        """The factor by which an error made here will have faded where errors count."""
        return max(self.settling / self.far, 1.0)

    @property
    def end(self) -> float:
        return self.origin + self.direction * self.far

    @property
    def self_starting(self) -> bool:
        """Whether the step takes no state at its start: the regular solution is the only polynomial one."""
        return self.singular and not self.near

    def distance(self, t: Array) -> Array:
        return self.far * (np.exp(self.size * (t - 1)) if self.near else t)

    def station(self, distance: Any) -> Any:
        """The coordinate at a distance, or at each of them."""
        return self.origin + self.direction * np.minimum(distance, self.limit)

    def stations(self, scheme: Scheme) -> Array:
        """The coordinate at the stages."""
        return self.station(self.distance(scheme.nodes[1:]))

    def speed(self, t: Array) -> Array:
        """The coordinate's derivative by t."""
        return self.direction * (self.size * self.distance(t) if self.near else self.far + 0 * t)

    def fraction(self, stations: Array) -> Array:
        """t at each station."""
        distance = self.direction * (stations - self.origin)
        return np.log(distance / self.near) / self.size if self.near else distance / self.far


@dataclass(eq=False)
class Step:
    system: StackedCollocation
    scheme: Scheme
    interval: Interval
    states: Array  # by node, layer, jet and point; there are several layers only in a slab of time
    weights: Array  # a column: one over each jet's scale
    iteration_error: float  # relative
    backflow: bool = False  # the flow has run weakly backward, here or before

    def at(self, stations: Array) -> Array:
        """The states at stations within the step. The rates come from the stages alone, since they may jump."""
        scheme, steady = self.scheme, self.system.layout.steady
        polynomials = scheme.polynomials(self.interval.fraction(stations))
        states = combine(polynomials, self._coefficients)
        states[:, :, steady:] = combine(polynomials[:, :-1] @ scheme.stage_spectrum, self.states[1:, :, steady:])
        return states

    def predict(self, stations: Array) -> Array:
        """States within the step or beyond it. There the series is cut where its terms stop falling."""
        t = self.interval.fraction(stations)
        polynomials = self.scheme.polynomials(t)
        terms = self._sizes * np.abs(polynomials).max(axis=0)
        count = len(terms) if t[-1] < 1 or np.isclose(t[-1], 1) else 2 + int(np.argmin(terms[1:] + terms[:-1]))
        return combine(polynomials[:, :count], self._coefficients[:count])

    @cached_property
    def _coefficients(self) -> Array:
        return combine(self.scheme.spectrum, self.states)

    @cached_property
    def _sizes(self) -> Array:
        return self.measure(self._coefficients)

    def measure(self, changes: Array) -> Array:
        """The relative size of each of several changes of state, in the jets that must be smooth."""
        judged = self.system.layout.judged
        return (np.abs(changes.take(judged, 2)) * self.weights.take(judged, 0)).max(axis=(1, 2, 3)) + TINY

    @property
    def error(self) -> float:
        """The error within the step."""
        return self.error_of_stages if self.interval.self_starting else next_coefficient(self._sizes)

    @property
    def error_of_stages(self) -> float:
        """The same without the state at the start, which after a change of grid lies a jump away from them."""
        return next_coefficient(self.measure(combine(self.scheme.stage_spectrum, self.states[1:])))


def next_coefficient(sizes: Array) -> float:
    """The first Chebyshev coefficient that a polynomial lacks, from the decay of the last three."""
    return float(sizes[-1] * min(math.sqrt(sizes[-1] / sizes[-3]), 1))


def combine(matrix: Array, arrays: Array) -> Array:
    """A linear combination of the arrays for each row of the matrix."""
    return (matrix @ arrays.reshape(len(arrays), -1)).reshape(len(matrix), *arrays.shape[1:])
