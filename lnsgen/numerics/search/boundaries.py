"""What every search for a solution needs: profiles to start from, a test of the far field, and a path of values.

Generated modules include this file's text, so it imports only NumPy and the standard library. A state has a row a
jet: each unknown's η-derivatives from 0 up to its order, unknown by unknown.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

Array = np.ndarray
# From the jets at the wall and at the edge: the conditions' residuals, and their Jacobians by each of the two.
Conditions = Callable[[Array, Array], tuple[Array, Array, Array]]
NUDGE = 1e-30  # added to a state or a place, so that a formula that is 0/0 there gives its limit
MET = 1e-12  # the share of its first residual at which a condition holds
NO_RESIDUAL = 1e-6  # where the fields' own sizes are not known
RIDGE = 1e-9  # keeps out of a start any function that no condition sees


def far_degrees(orders: Sequence[int], at_edge: Array) -> tuple[int, ...]:
    """For each unknown, its lowest derivative that an edge condition holds, or else its order.

    `at_edge` says of each jet whether one does. Far from the wall the unknown is a polynomial of that degree.
    """
    starts = np.cumsum([0, *(order + 1 for order in orders)])
    return tuple(
        int(min(np.flatnonzero(at_edge[start : start + order]), default=order))
        for start, order in zip(starts, orders, strict=False)
    )


def is_anchored(orders: Sequence[int], held: Array) -> bool:
    """Whether each unknown has a condition on its value that holds no derivative. `held` is by condition and jet.

    If not, as between insulated walls, the solutions on a very short domain are as many as on a long one.
    """
    starts = np.cumsum([0, *(order + 1 for order in orders)])[:-1]
    plain = held[~np.delete(held, starts, axis=1).any(axis=1)]
    return bool((plain[:, starts].any(axis=0) | np.equal(orders, 0)).all())


def starting_profiles(
    orders: Sequence[int],
    degrees: Sequence[int] | None,
    conditions: Conditions,
    eta: Array,
    thickness: float = 1.0,
    seed: float = 0.0,
    steps: int = 8,
) -> Array:
    """A state at `eta`, which runs from wall to edge, that meets the conditions as well as simple functions can.

    On an unbounded domain an unknown is a polynomial of its far degree plus terms that decay over `thickness`. On a
    bounded one, where `degrees` is None, it is a polynomial. A `seed` of 1 or -1 adds one more term of that size, for
    equations that are singular at rest. One of Gauss and Newton's `steps` is enough for linear conditions.
    """
    basis, state = _basis(tuple(orders), degrees and tuple(degrees), eta.tobytes(), thickness)
    state = seed * state
    if not len(basis):
        return state
    least = 0.0
    for _ in range(steps):
        residuals, by_wall, by_edge = conditions(state[:, 0], state[:, -1])
        slopes = basis[:, :, 0].dot(by_wall.T) + basis[:, :, -1].dot(by_edge.T)
        sizes = np.maximum.reduce(np.abs(by_wall + by_edge), 1) + NUDGE
        slopes, residuals = slopes / sizes, residuals / sizes
        normal = slopes.dot(slopes.T)
        if not least < (misfit := residuals.dot(residuals) * (1 + normal.trace())) < math.inf:
            break
        least = least or MET**2 * misfit
        normal.ravel()[:: len(normal) + 1] += RIDGE
        try:
            shares = np.linalg.solve(normal, slopes.dot(residuals))
        except np.linalg.LinAlgError:  # the ridge is lost in the rounding of a steep condition
            shares = np.linalg.lstsq(slopes.T, residuals, rcond=None)[0]
        state = state - shares.dot(basis.reshape(len(basis), -1)).reshape(state.shape)
    return np.where(np.abs(state) > NUDGE / MET**0.25, state, 0.0)  # a field that only the nudge drives is 0


@lru_cache(maxsize=8)
def _basis(
    orders: tuple[int, ...], degrees: tuple[int, ...] | None, points: bytes, thickness: float
) -> tuple[Array, Array]:
    """As many states as the orders add up to, each one function of one unknown; and the state that a seed adds."""
    eta = np.frombuffer(points)
    scale = math.copysign(thickness, eta[-1] - eta[0]) if degrees else eta[-1] - eta[0]
    x = (eta - eta[0]) / scale
    basis = np.zeros((sum(orders), sum(orders) + len(orders), len(eta)))
    seeded = np.zeros(basis.shape[1:])
    start = 0
    for unknown, order in enumerate(orders):
        powers = degrees[unknown] + 1 if degrees else order + 1
        for index in range(order + 1):
            rate, power = (0, index) if index < powers else (-1, index - powers)
            rows = seeded if index == order else basis[start - unknown + index]
            for k in range(order + 1):  # Leibniz's rule on x^power e^(rate x) / power!
                terms = (
                    math.comb(k, j) * rate ** (k - j) * x ** (power - j) / math.factorial(power - j)
                    for j in range(min(k, power) + 1)
                )
                rows[start + k] = sum(terms) * np.exp(rate * x) / scale**k
        if degrees:  # so that a positive seed gives the derivative that decays a positive value: a jet that flows on
            seeded[start : start + order + 1] *= (-1) ** degrees[unknown]
        start += order + 1
    return basis, seeded


def continued(edge: Array, degree: int, distance: Array) -> Array:
    """One unknown's derivatives at distances beyond the edge, from those at the edge, as a polynomial."""
    rows = np.zeros((len(edge), len(distance)))
    for k in range(degree + 1):
        rows[k] = edge[degree]
        for j in range(degree - 1, k - 1, -1):
            rows[k] = edge[j] + rows[k] * distance / (j - k + 1)
    return rows


@lru_cache(maxsize=32)
def companion_form(orders: tuple[int, ...]) -> tuple[Array, Array, Array, Array]:
    """The highest jets and the lower ones; and the matrices that give the latter's derivatives from each of the two."""
    tops = np.cumsum(np.add(orders, 1)) - 1
    lower = np.delete(np.arange(tops[-1] + 1), tops)
    return tops, lower, np.equal.outer(lower + 1, lower) * 1.0, np.equal.outer(lower + 1, tops) * 1.0


def companion_matrices(orders: Sequence[int], slopes: Array) -> Array:
    """At each point, A of the linearised equations y' = A y in the lower jets. Raises LinAlgError if one is singular.

    The `slopes` run by point, equation and jet.
    """
    tops, lower, shift, coupling = companion_form(tuple(orders))
    return shift - coupling @ np.linalg.solve(slopes.take(tops, 2), slopes.take(lower, 2))


def remainders(residuals: Array, eta: Array, floor: float | Array = NO_RESIDUAL) -> Array:
    """How far each edge condition is from holding over the outer half of the domain, as a share of its worst.

    `residuals` has a row a condition, evaluated at every η. A profile that has decayed leaves next to 0. One that is
    merely forced to its far value at the edge leaves 0.5 or more. Residuals below `floor` count as none.
    """
    sizes = np.abs(residuals)
    middle = (eta[0] + eta[-1]) / 2
    outer = np.count_nonzero(eta < middle if eta[0] < middle else eta > middle)
    return np.maximum.reduce(sizes[:, outer:], 1) / np.maximum(np.fmax.reduce(sizes, 1), floor)


def between(start: Mapping[str, float], end: Mapping[str, float], fraction: float) -> dict[str, float]:
    """Values part of the way along; by equal ratios where a value keeps its sign."""

    def value(a: float, b: float) -> float:
        if a == b or not math.isfinite(a - b):
            return b
        return a * (b / a) ** fraction if a * b > 0 else a + fraction * (b - a)

    return {name: value(start[name], b) for name, b in end.items()}
