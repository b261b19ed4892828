"""MHD Williamson nanofluid on a horizontal cylinder in a porous medium
Level 1, local similarity

Equations
  momentum: f''' + We*xi*f''*f''' + f*f'' - (1/Da + M)*f' - (1 + Lambda*xi)*f'^2 + sin(xi)/xi*(theta + N*phi)
      = 0
  energy: (1 + 4*Rd/3)*theta'' + Pr*(f*theta' + Nt*theta'^2 + Nb*phi'*theta' + Ec*xi^2*f''^2) = 0
  species: phi'' + Sc*(f*phi' - Kr*phi) + Nt/Nb*theta'' = 0

Conditions
  eta = 0: f' = 0, f = 0, theta' = gamma*(theta - 1), phi = 1
  eta = inf: f' = 0, theta = 0, phi = 0

Outputs, at the wall
  Cf = xi*f'' + We*xi^2/2*f''^2
  Nu = -theta'
  Sh = -phi'

Notes
  The substitution satisfies continuity identically.
  v = 0 is integrated along the wall to f = 0.

`solve()` returns the first solution; run as a script, this prints its outputs. To call `scipy.integrate.solve_bvp`
yourself, pass it `fun`, `bc`, `fun_jac` and `bc_jac`. The rows of y are named in STATE.
For other values than those in VALUES, pass each function `c=constants({...})`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache, partial
from itertools import islice, product
from types import SimpleNamespace
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.polynomial import chebyshev
from scipy.integrate import solve_bvp
from scipy.interpolate import make_interp_spline
from scipy.linalg.lapack import dgbtrf, dgbtrs

# fmt: off
VALUES = {"xi": 0.5, "We": 0.3, "M": 0.5, "Da": 2.0, "Lambda": 0.1, "N": 0.5, "Pr": 1.0, "Rd": 0.5, "Nb": 0.3,
    "Nt": 0.1, "Ec": 0.1, "Sc": 0.6, "Kr": 0.2, "gamma": 1.0}
PINNED = {}  # values at which these equations are a limit of the general ones
FREE = {}  # constants that are solved for, with their starting values
STATE = ("f", "f'", "f''", "theta", "theta'", "phi", "phi'")  # the rows of y
JETS = ("f", "f'", "f''", "f'''", "theta", "theta'", "theta''", "phi", "phi'", "phi''")
ORDERS = (3, 2, 2)
EQUATIONS = ("momentum", "energy", "species")
CONDITIONS = ("f' = 0", "f = 0", "theta' = gamma*(theta - 1)", "phi = 1", "f' = 0", "theta = 0", "phi = 0")


@np.errstate(all="ignore")
def constants(values=None):
    """The parameters, the coefficients that are made of them, and the domain."""
    values = merged_values(values, VALUES, PINNED)
    c = SimpleNamespace(**{name: np.float64(value) for name, value in values.items()} | {"values": values})
    c.k1 = c.M + 1/c.Da
    c.k2 = 1 + c.Lambda*c.xi
    c.k3 = (1 - c.xi**2/6 + c.xi**4/120 - c.xi**6/5040 + c.xi**8/362880 - c.xi**10/39916800 + c.xi**12/6227020800
        - c.xi**14/1307674368000 if np.abs(c.xi) < 0.5 else np.sin(c.xi)/c.xi)
    c.k4 = 1 + 4*c.Rd/3
    c.k5 = c.Nt/c.Nb
    c.wall, c.edge = 0, math.inf
    check_finite(c.values, ["xi", "We", "Lambda", "N", "Pr", "Rd", "Nb", "Nt", "Ec", "Sc", "Kr", "gamma"])
    check_guards(c.values, finite=[(c.k1, "M", "Da"), (c.k5, "Nb", "Nt")])
    check_guards(c.values, nonzero=[(c.k4, "Rd")])
    return c


def fun(eta, y, p=(), c=None):
    """dy/dη."""
    c = c or constants()
    f, df, d2f, theta, dtheta, phi, dphi = y
    # momentum
    d3f = (c.k1*df - f*d2f + c.k2*df**2 - c.k3*(c.N*phi + theta))/(c.We*c.xi*d2f + 1)
    # energy
    d2theta = -c.Pr*(c.Ec*c.xi**2*d2f**2 + f*dtheta + c.Nt*dtheta**2 + c.Nb*dphi*dtheta)/c.k4
    # species
    d2phi = -c.k5*d2theta - c.Sc*(f*dphi - c.Kr*phi)
    return np.array([df, d2f, d3f, dtheta, d2theta, dphi, d2phi])


def bc(ya, yb, p=(), c=None):
    """The residuals of the CONDITIONS."""
    c = c or constants()
    f, df, _, theta, dtheta, phi, _ = ya
    at_wall = [df, f, dtheta - c.gamma*(theta - 1), phi - 1]
    _, df, _, theta, _, phi, _ = yb
    at_edge = [df, theta, phi]
    return np.array(at_wall + at_edge)


def partials(eta, y, rates, p, c):
    """Each equation's derivatives by the rows of y and by the highest derivatives, which are in `rates`."""
    f, df, d2f, _, dtheta, _, dphi = y
    _, _, d3f, _, _, _, _ = rates
    slopes = np.zeros((3, 10, np.size(eta)))
    # momentum
    slopes[0, 0] = d2f  # by f
    slopes[0, 1] = -2*c.k2*df - c.k1  # by f'
    slopes[0, 2] = c.We*c.xi*d3f + f  # by f''
    slopes[0, 3] = c.k3  # by theta
    slopes[0, 5] = c.N*c.k3  # by phi
    slopes[0, 7] = c.We*c.xi*d2f + 1  # by f'''
    # energy
    slopes[1, 0] = c.Pr*dtheta  # by f
    slopes[1, 2] = 2*c.Ec*c.Pr*c.xi**2*d2f  # by f''
    slopes[1, 4] = c.Pr*(c.Nb*dphi + 2*c.Nt*dtheta + f)  # by theta'
    slopes[1, 6] = c.Nb*c.Pr*dtheta  # by phi'
    slopes[1, 8] = c.k4  # by theta''
    # species
    slopes[2, 0] = c.Sc*dphi  # by f
    slopes[2, 5] = -c.Kr*c.Sc  # by phi
    slopes[2, 6] = c.Sc*f  # by phi'
    slopes[2, 8] = c.k5  # by theta''
    slopes[2, 9] = 1  # by phi''
    return slopes


def fun_jac(eta, y, p=(), c=None):
    """The derivatives of `fun` by y. The equations stay zero, which fixes those of the highest derivatives."""
    c = c or constants()
    slopes = partials(eta, y, fun(eta, y, p, c), p, c)
    jacobian = np.eye(7, 7, 1)[..., None].repeat(np.size(eta), axis=2)
    jacobian[2] = -slopes[0, :7]/slopes[0, 7]  # of f'''
    jacobian[4] = -slopes[1, :7]/slopes[1, 8]  # of theta''
    jacobian[6] = (-slopes[2, :7] - slopes[2, 8]*jacobian[4])/slopes[2, 9]  # of phi''
    return jacobian


def bc_jac(ya, yb, p=(), c=None):
    """The derivatives of `bc` by ya and by yb."""
    c = c or constants()
    by_ya, by_yb = np.zeros((2, 7, 7))
    by_ya[0, 1] = 1
    by_ya[1, 0] = 1
    by_ya[2, 3] = -c.gamma
    by_ya[2, 4] = 1
    by_ya[3, 5] = 1
    by_yb[4, 1] = 1
    by_yb[5, 3] = 1
    by_yb[6, 5] = 1
    return by_ya, by_yb


def outputs(points, y, p, c):
    """The outputs, from y at `points.eta`."""
    _, _, d2f, _, dtheta, _, dphi = y
    return {
        "Cf": points.at(c.xi*d2f + c.We*c.xi**2*d2f**2/2, c.wall),
        "Nu": points.at(-dtheta, c.wall),
        "Sh": points.at(-dphi, c.wall),
    }
# fmt: on


def solve(values=None, *, tol=None, eta_max=None):
    """The first solution: the one that grows out of short domains without crossing a fold.

    `values` go over those in VALUES. `tol` is the outputs' relative error; by default 1e-9 is sought and 1e-6 accepted.
    `eta_max` cuts an infinite domain. Raises ValueError for a wrong call, and NoSolution if no answer can be trusted.
    """
    model = Model(
        values=VALUES,
        free=FREE,
        eta="eta",
        xi="xi",
        jets=JETS,
        orders=ORDERS,
        parents=(0, 1, 2),
        equations=EQUATIONS,
        conditions=CONDITIONS,
        at_wall=4,
        output_names=("Cf", "Nu", "Sh"),
        constants=constants,
        fun=fun,
        bc=bc,
        fun_jac=fun_jac,
        bc_jac=bc_jac,
        partials=partials,
        outputs=outputs,
    )
    return first_solution(model, values, tol, eta_max)


# What follows is the same for every problem.

Array = np.ndarray


def determinant_sign(steps: Array, slopes: Array, by_wall: Array, by_edge: Array) -> int:
    """It turns at each fold of a nonlinear problem. Signs compare between meshes with an even number of steps."""
    factors, below, above, pivots = _factorise(steps, slopes, by_wall, by_edge)
    swaps = np.count_nonzero(pivots != np.arange(len(pivots)))
    return int(np.prod(np.copysign(1, factors[below + above])) * (-1) ** swaps)


def response(steps: Array, slopes: Array, by_wall: Array, by_edge: Array, source: Array) -> Array:
    """y, by node, with a source in each step added to the equations."""
    factors, below, above, pivots = _factorise(steps, slopes, by_wall, by_edge)
    right = np.pad((steps[:, None] * source).ravel(), (len(by_wall), len(by_edge)))
    return dgbtrs(factors, below, above, right, pivots)[0].reshape(len(steps) + 1, -1)


def _factorise(steps: Array, slopes: Array, by_wall: Array, by_edge: Array) -> tuple[Array, int, int, Array]:
    size, first, h = slopes.shape[1], len(by_wall), steps[:, None, None]
    left, middle, right = h * slopes[:-1:2], h * slopes[1::2], h * slopes[2::2]
    # One more block at each end holds the conditions; what falls outside the matrix is cut off below.
    blocks = np.zeros((len(steps) + 2, size, 2 * size))
    blocks[1:-1, :, :size] = -np.eye(size) - (left + 2 * middle) / 6 - middle @ left / 12
    blocks[1:-1, :, size:] = np.eye(size) - (right + 2 * middle) / 6 + middle @ right / 12
    blocks[0, size - first :, size:], blocks[-1, : size - first, :size] = by_wall, by_edge
    below, above = first + size - 1, 2 * size - 1 - first
    row, column = np.indices(blocks.shape[1:])
    band = np.zeros((2 * below + above + 1, (len(blocks) + 1) * size))
    band[below + above + first + row - column, size * np.arange(len(blocks))[:, None, None] + column] = blocks
    factors, pivots, _ = dgbtrf(band[:, size:-size], below, above)
    return factors, below, above, pivots


Array = np.ndarray

EPS = float(np.finfo(float).eps)
NEAR_ZERO = 1e-6  # an output below this share of its size is small by cancellation or decay
ROUNDING = 4e-15  # no error is claimed to be a smaller share of an output's size
SAFETY = 10  # the true error is promised to be within this many times the estimate
TINY = 1e-290  # stands for a size of 0, so that 0/0 is 0
LOST_DIGITS = (
    "loses its digits to rounding in its own formula, by a difference of near-equal terms, or by a small divisor or a "
    "large factor where the profile has decayed. Rewrite it without that"
)


class ErrorScale:
    """What differences between outputs are measured against. No absolute number enters, so units do not matter."""

    def __init__(self, outputs: Array, sizes: Array | None = None) -> None:
        """The `sizes` are how much each output would change if the fields changed by their own; by default its own."""
        self.outputs, magnitudes = outputs, np.abs(outputs)
        self.sizes = magnitudes if sizes is None else sizes
        self.near_zero = magnitudes <= NEAR_ZERO * self.sizes
        self.any_near_zero = bool(np.count_nonzero(self.near_zero))
        # What a tolerance is a share of: each output itself or, if that is near zero, its size.
        self.units = (np.where(self.near_zero, self.sizes, magnitudes) if self.any_near_zero else magnitudes) + TINY

    def relative(self, differences: Array) -> Array:
        """Differences in `units`: the numbers to hold against a tolerance, or to compare two methods by."""
        return np.maximum(np.abs(differences) / self.units, ROUNDING)

    def is_zero(self, errors: Array) -> Array:
        """Which outputs cannot be told from zero, given their absolute errors."""
        return self.near_zero & (np.abs(self.outputs) <= SAFETY * np.maximum(errors, ROUNDING * self.sizes))

    def hidden(self, usable: float, largest: float) -> Array:
        """Which outputs of ordinary size a small divisor may hide in the rounding of fields up to the `largest`."""
        return ROUNDING * self.sizes > usable * np.maximum(np.abs(self.outputs), max(largest, 1))

    def stated(self, errors: Array) -> Array:
        """Absolute errors as a result states them: relative to each output, however small, unless it `is_zero`."""
        errors = np.maximum(errors, ROUNDING * self.units)
        if not self.any_near_zero:
            return errors / self.units
        return np.maximum(errors / (np.where(self.is_zero(errors), self.sizes, np.abs(self.outputs)) + TINY), ROUNDING)


PROGRESS = 0.5  # a refinement that does not bring the least error down to this share of it has stalled


class Compared(Protocol):
    @property
    def error(self) -> float:
        """The relative distance of a solution from a coarser one."""


C = TypeVar("C", bound=Compared)


def until_agreed(comparisons: Iterable[C], settles: Callable[[C], bool], patience: int = 2) -> tuple[C | None, bool]:
    """The first of ever finer comparisons that `settles`, and True; else the closest one, if any, and False.

    It gives up after `patience` comparisons in a row without progress, so that later ones are never computed.
    """
    best, least, stalls = None, math.inf, 0
    for latest in comparisons:
        if settles(latest):
            return latest, True
        stalls = 0 if latest.error < PROGRESS * least else stalls + 1
        if best is None or latest.error < least:
            best, least = latest, min(least, latest.error)
        if stalls >= patience:
            break
    return best, False


JITTER = 2 * float(np.finfo(float).eps)  # the least change that every number can take
TRIALS = 6


class Jitter:
    """It makes the arrays that round so. As in true arithmetic, the same operation always rounds the same way."""

    def __init__(self, seed: int = 0) -> None:
        random, errors = np.random.default_rng(seed), dict[Any, np.ndarray]()

        class Jittered(np.ndarray):
            def __array_wrap__(self, result: Any, context: Any = None, *_: Any) -> Any:
                result = np.asarray(result)
                if result.dtype.kind == "f":
                    key = result.shape, context and (context[0], *(np.asarray(x).tobytes() for x in context[1]))
                    result = result * (1 + JITTER * errors.setdefault(key, random.uniform(-1, 1, result.shape)))
                return result.view(Jittered)

        self._kind = Jittered

    def once(self, values: Any) -> Any:
        return np.array(values, float).view(self._kind)

    def trials(self, values: Any) -> Any:
        """With a last axis for the trials."""
        return self.once(np.repeat(np.asarray(values, float)[..., None], TRIALS, axis=-1))


def spread(jittered: Any, plain: Any) -> np.ndarray:
    """The largest distance of the trials from the plain result."""
    distances = np.abs(np.asarray(jittered) + np.zeros(TRIALS) - np.asarray(plain)[..., None])
    return np.nan_to_num(distances, posinf=0).max(-1)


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


Guard = Sequence[Any]  # a coefficient, then the names of the parameters that it is made of


def merged_values(given: Any, defaults: Mapping[str, Any], pinned: Mapping[str, float]) -> dict[str, Any]:
    """The defaults with the given values over them. `pinned` holds those at which the equations are a limit."""
    if not isinstance(given, Mapping | None):
        raise ValueError(f"values maps names to numbers; it cannot be {given!r}.")
    values = dict(defaults)
    for name, value in (given or {}).items():
        if name not in defaults and name not in pinned:
            offer = "".join(f" Did you mean {near}?" for near in get_close_matches(str(name), defaults, 1))
            raise ValueError(f"{name} is not a parameter.{offer} The parameters are: {', '.join(defaults) or 'none'}.")
        if math.isnan(number := as_number(value)):
            raise ValueError(f"The value of {name} must be a real number, not {value!r}.")
        if name in defaults:
            values[name] = value
        elif number != pinned[name]:
            raise ValueError(
                f"These equations are the limit {name} = {pinned[name]:g}, and serve no other value of {name}."
                f" Generate them again with --set {name}={number:g}."
            )
    if missing := [name for name, value in values.items() if value is None]:
        raise ValueError(f"{', '.join(missing)}: no default. Give a value.")
    return values


def as_number(value: Any) -> float:
    """One real number, which may be an array's or a tensor's; NaN for anything else."""
    try:
        value = value.item() if hasattr(value, "item") else value
        return math.nan if isinstance(value, bool | str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return math.nan


def check_finite(values: Mapping[str, Any], names: Sequence[str]) -> None:
    check_guards(values, finite=[(values[name], name) for name in names])


def check_guards(
    values: Mapping[str, Any], finite: Sequence[Guard] = (), nonzero: Sequence[Guard] = (), zero: Sequence[Guard] = ()
) -> None:
    """Refuse values at which the equations, as they are written here, are not the problem's."""
    limit = "If the problem has a limit there, generate its equations with --set."
    for guards, holds, cause in (
        (finite, math.isfinite, f"a coefficient is infinite or undefined, or overflows. {limit}"),
        (nonzero, bool, f"an equation loses its highest derivative, or a condition vanishes. {limit}"),
        (zero, lambda rest: abs(rest) <= 1e-12, "the conditions at infinity do not solve the equations."),
    ):
        for coefficient, *names in guards:
            if not holds(as_number(coefficient)):
                names = [name for name in names if not 0 < abs(as_number(values[name])) < math.inf] or names
                place = ", ".join(f"{name} = {as_number(values[name]):g}" for name in names)
                raise ValueError(f"At {place} {cause}")


# Starts
SEEDS = (0.0, 1.0, -1.0)  # to try in turn; see `starting_profiles`
FAR_SEEDS = (4.0, -4.0, 16.0, -16.0)  # where no condition fixes the level of an unknown
LAYER = 8.0  # a half line's first length, in thicknesses of the starting profiles: exp(-8) is about `DECAYED`
THIN = 0.3  # the thickness of the second try; a thinner layer is less nonlinear
THICK = 4.0  # that of the last, for layers that suction does not hold to the wall
GUESS_LENGTHS = (1, 2, 4, 8, 16)  # in units of `LAYER`; a guess has its own thickness
SHORT_SHARES = (
    2**-4,
    2**-7,
    2**-11,
    2**-16,
    2**-22,
)  # of the domain, on one of which the highest derivatives outweigh all else
SHORT_DOMAIN = 2**-10  # on this length, or this share of a shorter one, `short_orientation` is taken
SURELY_SHORT = 2**-11  # at this share a resolved root is taken, whatever its orientation
WALKS = 3  # solutions at other values to continue from before giving up
NEIGHBOURS = 40  # other values at which to look for those

# Continuation
LINEAR_CONTRACTION = 0.02  # up to this, the equations are as good as linear over a step
SAFE_CONTRACTION = 0.25  # up to this, the Newton-Kantorovich theorem puts one root near the start
MOST_CONTRACTION = 0.5  # above this, Deuflhard's monotonicity test rejects a step
WILD_CONTRACTION = 0.75  # an iteration that was slower than this may have ended on any branch
LEAPT = float("inf")  # stands for the contraction factor of an iteration that is seen to have passed over a fold
SHRINK = 3.0  # divides a rejected step
SHORTEST_STEP = 1e-6  # of a path in the values; it places a fold to five digits
SHORTEST_LENGTHENING = 3e-3  # of a doubling of the domain; the place of a fold in the length is of no use
SHORTEST_IF_FORCED = 0.2  # the same where a layer stands at the edge: it moves with the cut, and shows no decay
SHORTEST_AT_CROSSING = 1e-11  # once a root of the other sign has shown; an imperfection e needs steps of about e^(2/3)
SAME_LENGTH = 1e-14  # lengths that differ by this share differ by rounding
MOST_STEPS = 400
CROSSING_STEP = 3e-4  # of the longest: a step so short may pass a point where two branches cross,
CROSSING_SLOPE = 10.0  # if it changes the solution by at most this many times that share
# The phase is that of the linearised equations' oscillation; see `oscillation_phase`. Resonances lie π apart.
SAFE_PHASE = 4.0  # the second resonance of y'' + k²y is at 3π/2 or beyond, whatever the conditions
PHASE_STEP = 2.0  # so a step passes at most one, which the determinant's sign shows

# The far field
DECAYED = 1e-3  # a remainder below this is that of a far field that has been reached
FORCED = 0.9  # one above this shows a layer at the edge, where the condition is met by force
FORCED_LENGTH = 30.0  # on shorter domains it may only show that the wall's layer is thick
FORCED_DOUBLINGS = 4  # after this many in a row the field is taken not to decay
LONGEST = 1e9  # in units of η; beyond this a tail sinks into the layer's rounding


class Tolerance(NamedTuple):
    """Relative errors of the outputs."""

    sought: float
    accepted: float  # where the first is out of reach

    @classmethod
    def of(cls, asked: float | None, sought: float, accepted: float) -> "Tolerance":
        """One that was asked for is met or refused; the defaults may fall back."""
        return cls(sought, accepted) if asked is None else cls(asked, asked)


THIN_LAYER = SHORT_DOMAIN * np.array([0, 1 / 2, LAYER])  # distances from the wall
LEAST_OVERSHOOT = 1e-5  # relative; a smaller swing about the far value is taken for noise
NO_SWING = 1e-12  # the rounding in a field that is constant
ABOVE_NOISE = 3.0  # times a root's own error, above which a remainder is real
TAIL_PLACES = 2.0 ** np.arange(-5, -1.9, 0.5)  # shares of the length; nearer the edge, the cut bends a slow tail
LEAST_POWER = 0.02  # a slower decay cannot be told from none
POWER_DRIFT = 1.45  # how much a power law's exponent may grow as η doubles; an exponential's doubles


@dataclass(eq=False)
class FarField:
    """The conditions at the edge, evaluated as if the edge were at each point."""

    eta: Array  # from the wall to the edge
    residuals: Array  # by condition and point
    floors: Array | float  # residuals below these count as none
    noise: float  # the root's relative error
    first_level: Array  # the conditions that hold no ξ-derivative, as indices

    @property
    def remainders(self) -> Array:
        """How far each condition is from holding over the outer half of the domain, as a share of its worst."""
        return remainders(self.residuals, self.eta, self.floors)

    @property
    def remainder(self) -> float:
        """The worst of those."""
        return float(np.maximum.reduce(self.remainders, initial=0))

    @cached_property
    def overshoots(self) -> bool:
        """Whether a field passes its far value and comes back, as the reversed flow of a later branch does."""
        residuals, least = self.residuals.take(self.first_level, 0), max(ABOVE_NOISE * self.noise, LEAST_OVERSHOOT)
        extremes = zip(np.fmax.reduce(residuals, 1).tolist(), (-np.fmin.reduce(residuals, 1)).tolist(), strict=True)
        return any(min(pair) > least * max(pair) + NO_SWING for pair in extremes)


def turned_over(thin: Array, found: Array, rows: Iterable[int]) -> bool:
    """Whether one of these rows falls from the wall to the edge, but rises in a starting state on `THIN_LAYER`.

    A wall that heats by a flux may also bound a cold, reversed layer, which passes every other test on a half line.
    """

    def drop(profile: Array) -> float:
        wall, edge = profile.item(0), profile.item(-1)
        return wall - edge if abs(wall - edge) > DECAYED * abs(edge) else 0.0

    return any(drop(thin[row]) * drop(found[row]) < 0 for row in rows)


class Tail(NamedTuple):
    """Beyond `distance` from the wall, a profile's envelope falls from `size` as x^(-power) or as exp(-rate x)."""

    distance: float
    size: float  # as a share of the profile's largest value
    power: float = 0.0  # one of these two is 0; both are if the profile does not decay
    rate: float = 0.0

    @property
    def algebraic(self) -> bool:
        return self.power > 0

    def at(self, distance: Array | float) -> Array:
        return self.size * (distance / self.distance) ** -self.power * np.exp(self.rate * (self.distance - distance))

    def reach(self, size: float) -> float:
        """The distance at which the envelope has fallen to this size; infinite if it does not."""
        folds = math.log(max(self.size / size, 1.0))
        if self.algebraic:
            return float(self.distance * np.exp(folds / self.power))
        return self.distance + folds / self.rate if self.rate else math.inf


def fit_tail(eta: Array, profile: Array, noise: float = 0.0) -> Tail:
    """The decay of a profile that should vanish far from the wall, given from the wall to the edge of a cut domain.

    The envelope is the largest size from each point outward, so an oscillating tail has one too. Its logarithmic slope
    is steady for a power law, and grows in proportion to the distance for an exponential.
    """
    distance, envelope = np.abs(eta - eta[0])[1:], np.fmax.accumulate(np.abs(profile[::-1]))[::-1]
    floor = max(ABOVE_NOISE * noise, np.finfo(float).eps)
    logs = np.log(np.maximum(envelope[1:] / (envelope[0] + np.finfo(float).tiny), floor))
    places = distance[-1] * TAIL_PLACES
    samples = np.interp(np.log(places), np.log(distance), logs)
    first, second, third = -np.diff(samples[::2]) / math.log(2)
    steady = LEAST_POWER < first / POWER_DRIFT < second and second / POWER_DRIFT < third < POWER_DRIFT * second
    if steady and samples[-1] > math.log(10 * floor):
        return Tail(float(places[-1]), math.exp(samples[-1]), power=float(third))
    # The last stretch above the noise, within the inner half, which the cut hardly bends.
    end = max(min(distance[-1] / 2, distance[np.count_nonzero(logs > math.log(floor)) - 1]), distance[0])
    before, last = np.interp([end / 2, end], distance, logs)
    return Tail(float(end), math.exp(last), rate=float(2 * (before - last) / end))


# From a state and its η: the equations' residuals by equation and point, and their slopes by point, equation and jet.
Equations = Callable[[Array, Array], tuple[Array, Array]]
FIT_STEPS = 6
MOST_COEFFICIENTS = 600  # of all unknowns together; the work goes as the cube
CONDITION_WEIGHT = 1e3  # beside the equations' mean square: the conditions all but hold


def fit_profiles(
    orders: Sequence[int], equations: Equations, conditions: Conditions, eta: Array, state: Array
) -> Array:
    """The state plus the polynomials that leave the least residual, by Gauss-Newton steps, with the constants held.

    For an eigenvalue problem this is a step of inverse iteration, shifted to the constant's start. It gives the mode
    whose eigenvalue is nearest, from which Newton's iteration on profiles and constants together finds that value.
    """
    size, half = min(2 * len(eta) // 3, MOST_COEFFICIENTS // len(orders)), (eta[-1] - eta[0]) / 2
    powers = chebyshev.chebvander((eta - eta[0]) / half - 1, size - 1)
    derivative = np.vstack([chebyshev.chebder(np.eye(size), scl=1 / half), np.zeros(size)])
    shapes, row = np.zeros((len(eta), len(state), len(orders), size)), 0
    for unknown, order in enumerate(orders):
        for k in range(order + 1):
            shapes[:, row, unknown] = powers @ np.linalg.matrix_power(derivative, k)
            row += 1
    basis = shapes.reshape(len(eta), len(state), -1)
    weights = np.sqrt(np.abs(np.gradient(eta) / half))[:, None]
    for _ in range(FIT_STEPS):
        residuals, slopes = equations(state, eta)
        unmet, by_wall, by_edge = conditions(state[:, 0], state[:, -1])
        # The ends are left out, since an equation may be singular there.
        scales = weights[1:-1] / (np.median(np.abs(slopes[1:-1]).max(axis=2), axis=0) + np.finfo(float).tiny)
        inner = (scales[:, :, None] * (slopes @ basis)[1:-1]).reshape(-1, basis.shape[2])
        matrix = np.vstack([inner, CONDITION_WEIGHT * (by_wall @ basis[0] + by_edge @ basis[-1])])
        right = np.append(scales * residuals.T[1:-1], CONDITION_WEIGHT * unmet)
        if not (np.isfinite(matrix).all() and np.isfinite(right).all()):
            break
        change = (basis @ np.linalg.lstsq(matrix, right, rcond=None)[0]).T
        state = state - change
        if np.abs(change).max() < np.abs(state).max() / CONDITION_WEIGHT:
            break
    return state


Values = Mapping[str, float]


class Outline(NamedTuple):
    """What the search knows of the problem."""

    values: Values  # the parameters at which a solution is wanted
    defaults: Values  # the spec's own
    free: Values  # each free constant's start
    half_line: bool  # the domain is infinite, whether or not the user cuts it
    guessed: bool  # the spec has a guess
    eta: str  # the coordinates' names
    xi: str | None
    jets: Sequence[str]  # each unknown's derivatives from 0 up to its order, unknown by unknown
    orders: Sequence[int]
    first_level: Sequence[int]  # the unknowns that are not ξ-derivatives
    equations: Sequence[str]  # equation i is matched with unknown i
    far_conditions: Sequence[tuple[str, str]]  # for each row of a `FarField`: the jets that it holds, and its text
    outputs: Sequence[str]
    anchored: bool = True  # see `boundaries.is_anchored`

    @property
    def slack(self) -> list[int]:
        """The free constants that the compiler has added to square the conditions, and that must come out zero."""
        return [index for index, name in enumerate(self.free) if name.startswith("_slack")]


class Start(NamedTuple):
    """Where Newton's iteration is to begin. `numerics.search_inputs.state_at_start` makes a kernel's state of it."""

    length: float  # of the domain to solve on
    thickness: float | None  # over which the profiles decay; None for polynomials
    seed: float = 0.0  # see `starting_profiles`
    # "fitted" profiles solve the equations as well as they can with the free constants held; see `fit_profiles`.
    # The last two are solutions of an easier problem, which only some back ends can make.
    source: Literal["conditions", "guess", "fitted", "lower level", "viscous"] = "conditions"
    patient: bool = True  # else give up unless the iteration converges at once
    fine: bool = False  # the profiles may need more points than usual
    free: Values | None = None  # starts of free constants, over those of the `Outline`
    points: int = 0  # the fewest that their oscillation is known to need


class Linearisation(NamedTuple):
    """A root and its linearised equations, at points from the wall to the edge. Singular ends are left out."""

    eta: Array
    state: Array  # by jet and point; the free constants follow the jets, each repeated along its row
    slopes: Array  # the equations' derivatives, by point, equation and jet


class Root(Protocol):
    @property
    def values(self) -> Values: ...

    @property
    def length(self) -> float: ...

    @property
    def contraction_rate(self) -> float:
        """Deuflhard's Θ, the ratio of one Newton step to the one before. It is small if the start was near.

        It is the worst since the last `start` or `continue_to`: a refined root inherits it. 0 if it is not known.
        """


class Estimate(Protocol):
    """Outputs with their relative errors, in the order of `Outline.outputs`."""

    @property
    def fine(self) -> Any:
        """The root that they come from."""

    @property
    def outputs(self) -> Array: ...

    @property
    def errors(self) -> Array: ...

    @property
    def error(self) -> float: ...


class Stopped(Exception):
    """A route to the solution ended. The last root, if any, is evidence of why."""

    def __init__(self, root: Any = None, *, trail: Sequence[tuple[float, Any]] = ()) -> None:
        self.root = root
        self.trail = trail  # if the steps shrank to nothing, as at a fold: each root, after its share of the path


class Unconverged(Stopped):
    """Refinement did not reach the tolerance. `best` is the estimate that came nearest, if there was any."""

    def __init__(self, root: Any, best: Any) -> None:
        super().__init__(root)
        self.best = best


class Doubted(Stopped):
    """A quick route may have left the first branch."""


class NoSolution(RuntimeError):
    """No answer can be trusted. The message says why."""


class WorkBudget:
    """The work that is left to a route. It is counted, not timed, so that results are the same on every run."""

    def __init__(self, ration: float = np.inf) -> None:
        self.ration = ration  # what one route may need, in the back end's own unit
        self.allow(4)

    def allow(self, rations: float) -> None:
        self.left = rations * self.ration

    def spend(self, work: float) -> None:
        self.left -= work

    @property
    def exhausted(self) -> bool:
        return self.left < 0


R = TypeVar("R", bound=Root)


class Stepper(Protocol[R]):
    """The part of a back end that continuation needs."""

    budget: WorkBudget  # the back end spends it, and the search renews it

    @property
    def outline(self) -> Outline: ...

    def whole_length(self, values: Values) -> float:
        """Of the domain at these values: infinite if the search is to choose it, and NaN if there is no domain."""

    def continue_to(self, root: R, values: Values, length: float, trend: tuple[R, float] | None) -> R | None:
        """One undamped run of Newton's iteration from a root, resolved well enough to go on from; None if it fails.

        On a half line the root is continued by its far field, and on a bounded domain stretched. With a `trend`
        (before, ratio) the start may be root + ratio × (root - before).
        """

    def sharpen(self, root: R) -> R | None:
        """The root on a finer discretisation, since steps from it keep failing; None if that cannot help."""

    def orientation(self, root: R) -> int:
        """The sign of the Jacobian's determinant, which turns at each fold; 0 if it is not known."""

    def far_field(self, root: R) -> FarField: ...

    def linearise(self, root: R) -> Linearisation: ...


class Backend(Stepper[R], Protocol[R]):
    oriented: bool  # `orientation` is known. If not, the search trusts only what it has followed from a short domain.

    def start(self, values: Values, start: Start) -> R | None:
        """The root that Newton's iteration finds from there; None if it fails, or does not offer that source."""

    def resolve(self, root: R) -> R | None:
        """A root from `start`, resolved well enough to go on from."""

    def refine(self, root: R, tol: float, doubts: Callable[[R], bool] | None) -> Any:
        """The `Estimate` on the root's branch, on a domain as long as it needs, that meets `tol` and passes the judge.

        Raises `Unconverged` or `Stopped`; and, to save work, may raise `Doubted` at a root that the search `doubts`.
        """

    def short_orientation(self, root: R) -> int:
        """The `orientation` that the root's linearised equations have on a very short domain."""

    def is_linear(self, root: R) -> bool: ...

    def obstacle(self) -> str | None:
        """Why no start can succeed, if the equations themselves show it. It is asked only after one has failed."""


EXTREME = 1.5  # decades from 1. Such a parameter makes thin layers, which stay in place as it moves toward 1.
CHANGES = ((0.5, 0.0), (2.0, 0.0), (1 / 16, 0.0), (0.0, 1.0), (0.0, 0.0), (16.0, 0.0))  # a value becomes a × value + b


def spec_changes(outline: Outline) -> dict[str, float]:
    """The spec's own values, for the parameters that were moved from them by a finite distance."""
    values = outline.values
    known = {name: value for name, value in outline.defaults.items() if name in values and value is not None}
    return {name: value for name, value in known.items() if 0 < abs(values[name] - value) < math.inf}


def easier_changes(outline: Outline) -> Iterator[dict[str, float]]:
    """Changes to try: to the spec's values; extreme ones to 1; then each parameter, ξ first; and all at once."""
    values = {name: value for name, value in outline.values.items() if math.isfinite(value)}
    if moved := spec_changes(outline):
        yield moved
    if extreme := {name: value for name, value in values.items() if value and abs(math.log10(abs(value))) > EXTREME}:
        yield {name: math.copysign(1.0, value) for name, value in extreme.items()}
    names = sorted(values, key=lambda name: (name != outline.xi, name not in moved))
    for a, b in CHANGES:
        changed = {name: a * values[name] + b for name in names if a * values[name] + b != values[name]}
        yield from ({name: value} for name, value in changed.items())
        if len(changed) > 1 and a + b < 1:
            yield changed


CHORD_CONTRACTION = 0.2  # up to this, steps with the old factors are cheaper than new factors
MOST_GROWTH = 2.0  # of a continuation step


def contracts(size: float, previous: float) -> bool:
    return size <= MOST_CONTRACTION * previous


def error_left(size: float, previous: float) -> float:
    """What remains after a correction of this size; infinite if the iteration does not contract surely.

    The corrections to come are a geometric series, whose sum Θ/(1 - Θ) is at most 2Θ times this one.
    """
    if size == 0:
        return 0.0
    return 2 * size * size / previous if contracts(size, previous) else math.inf


def steps_left(error: float, contraction_rate: float, tol: float) -> float:
    """How many more corrections with the same factors would bring this error down to the tolerance."""
    return math.log(tol / error) / math.log(contraction_rate)


def keeps_factors(size: float, previous: float) -> bool:
    return size <= CHORD_CONTRACTION * previous


def is_monotone(size: float, previous: float, damping: float) -> bool:
    """The restricted monotonicity test of a step that was damped to this share."""
    return size <= (1 - damping / 4) * previous


def step_growth(contraction_rate: float) -> float:
    """The factor on a continuation step that would bring Θ to its safe value; Θ goes as the step squared."""
    return math.sqrt(SAFE_CONTRACTION / max(contraction_rate, SAFE_CONTRACTION / MOST_GROWTH**2))


SECOND_WAVE = 4 / 3  # brings the second oscillation's first resonance, near π, up to `SAFE_PHASE`
PHASE_POINTS = 8  # at which the local wave number is taken
TENFOLD, TURNED = 0.9, 1.001  # the `separation` from a profile that has grown so much, and from one of the other sign


def lengthen(backend: Stepper[R], root: R, length: float, shortest: float = SHORTEST_LENGTHENING) -> R:
    """The root on the same branch, on a domain of another length. No step is below `shortest` of a doubling."""
    if length == root.length:
        return root
    ratio = length / root.length
    doubling = 1 / max(abs(math.log2(ratio)), 1)

    def path(last: R, fraction: float) -> tuple[Values, float]:
        return last.values, length * ratio ** (fraction - 1)

    return _follow(backend, root, path, doubling, doubling, shortest * doubling, lambda _, found: found)


def settle(backend: Stepper[R], root: R) -> R:
    """The root on the same branch, on the whole domain or on enough of it for the far field to decay."""
    if math.isfinite(whole := backend.whole_length(root.values)):
        return root if math.isclose(whole, root.length, rel_tol=SAME_LENGTH) else lengthen(backend, root, whole)
    forced = 0
    while True:
        far = backend.far_field(root)
        if not (remainder := far.remainder) > max(DECAYED, ABOVE_NOISE * far.noise):
            return root
        forced = forced + 1 if remainder > FORCED and root.length > FORCED_LENGTH else 0
        if forced > FORCED_DOUBLINGS or root.length > LONGEST:
            raise Stopped(root)
        root = lengthen(backend, root, 2 * root.length, SHORTEST_IF_FORCED if forced else SHORTEST_LENGTHENING)


def vary(backend: Stepper[R], root: R, values: Values, stride: float = 0.25) -> R:
    """The root on the same branch at other values. `stride` is the share of the way that is tried first."""

    def path(last: R, fraction: float) -> tuple[Values, float]:
        there = values if fraction == 1 else between(root.values, values, fraction)
        whole = backend.whole_length(there)
        return there, last.length if math.isinf(whole) else whole

    return _follow(backend, root, path, stride, 0.5, SHORTEST_STEP, settle)


def _follow(
    backend: Stepper[R],
    root: R,
    path: Callable[[R, float], tuple[Values, float]],
    stride: float,
    longest: float,
    shortest: float,
    tidy: Callable[[Stepper[R], R], R],
) -> R:
    """Natural continuation along a path from 0 to 1. A step that may have left the branch is tried shorter."""
    trail, done, setbacks, sharpened = [(0.0, root)], 0.0, 0, None
    for _ in range(MOST_STEPS):
        if backend.budget.exhausted:
            break
        fraction = 1.0 if done + stride > 1 - shortest / 2 else done + stride
        values, length = path(root, fraction)
        trend = (trail[-2][1], (fraction - done) / (done - trail[-2][0])) if len(trail) > 1 else None
        found = backend.continue_to(root, values, length, trend) if length > 0 else None
        if found and stays_on_branch(backend, root, found, (fraction - done) / longest):
            root = tidy(backend, found)
            if fraction == 1:
                return root
            growth = step_growth(found.contraction_rate)
            stride = min((min(growth, 1) if setbacks else growth) * (fraction - done), longest)
            done, setbacks = fraction, 0
            trail.append((done, root))
            continue
        near = found and (found.contraction_rate <= LINEAR_CONTRACTION or not backend.outline.half_line)
        if found and near and backend.orientation(found) != backend.orientation(root):
            shortest = SHORTEST_AT_CROSSING
        if setbacks and root is not sharpened:  # twice in a row: the discretisation may be at fault, and not the step
            sharpened, finer = root, backend.sharpen(root)
            if finer and backend.orientation(finer) == backend.orientation(root):
                root = finer
                trail[-1] = done, root
        stride, setbacks = (fraction - done) / SHRINK, setbacks + 1
        if stride < shortest:
            raise Stopped(root, trail=trail)
    raise Stopped(root)


def stays_on_branch(backend: Stepper[R], root: R, found: R, step: float = 1.0) -> bool:
    """Whether a step, as a share of the longest, has surely kept to the root's branch.

    It may not have if Newton's iteration contracted slowly, if the determinant's sign turned, or if the phase moved far
    enough for that sign to turn twice. The sign also turns where another branch crosses, as when a symmetry may break.
    There the solution changes in proportion to the step, however short; at a fold or an imperfect crossing it jumps.
    """
    if not found.contraction_rate <= MOST_CONTRACTION:
        return False
    if backend.orientation(found) != backend.orientation(root):
        return step <= CROSSING_STEP and separation(backend, root, found) <= CROSSING_SLOPE * step
    # Over a linear step a profile may grow at will; and pass through 0 as well, which a short step tells from a pole.
    linear = found.contraction_rate <= LINEAR_CONTRACTION
    if not (linear and step <= CROSSING_STEP) and separation(backend, root, found) > (TURNED if linear else TENFOLD):
        return False
    if step < SHRINK**-4 or not (phase := resonance_phase(backend, found)) > PHASE_STEP:
        return True  # a phase that jumps however short the step is no sign of a resonance
    return not abs(phase - oscillation_phase(backend.outline, backend.linearise(root))) > PHASE_STEP


def separation(backend: Stepper[R], one: R, other: R) -> float:
    """The relative distance between two roots' jets at the wall, which does not depend on the grid or the cut.

    Highest derivatives are left out: in a stiff equation they magnify the discretisation's error.
    """
    orders = tuple(backend.outline.orders)
    highest = companion_form(orders)[0][np.greater(orders, 0)]
    first, second = (np.delete(backend.linearise(root).state, highest, axis=0) for root in (one, other))
    sizes = np.maximum(np.abs(first).max(axis=1), np.abs(second).max(axis=1))
    sizes += sizes.max() * np.finfo(float).eps ** 0.5 + np.finfo(float).tiny  # a jet of 0 holds only rounding
    return float(np.max(np.abs(first[:, 0] - second[:, 0]) / sizes))


def resonance_phase(backend: Stepper[R], root: R) -> float:
    """The `oscillation_phase`, or NaN where a cheaper test shows that it does not matter.

    On a half line a field that resonates overshoots. And no wave is faster than a rate at which each equation's highest
    derivative outweighs all its other terms.
    """
    outline = backend.outline
    if outline.half_line and not backend.far_field(root).overshoots:
        return math.nan
    linear, (tops, gaps) = backend.linearise(root), _gaps(tuple(outline.orders))
    sizes = np.abs(linear.slopes)
    terms = sizes.dot((SECOND_WAVE * root.length / PHASE_STEP) ** gaps)
    return math.nan if (terms < 2 * sizes.take(tops, 2).diagonal(0, 1, 2)).all() else oscillation_phase(outline, linear)


@lru_cache(maxsize=32)
def _gaps(orders: tuple[int, ...]) -> tuple[Array, Array]:
    """The highest jets, and how far each jet lies below its unknown's highest."""
    return companion_form(orders)[0], np.concatenate([np.arange(order, -1, -1) for order in orders])


def oscillation_phase(outline: Outline, linear: Linearisation) -> float:
    """The angle through which the linearised equations' fastest oscillation turns across the domain (WKB).

    The Jacobian is singular about each time that it grows by π. The determinant's sign shows only whether that has
    happened an odd number of times. Two like fields may each resonate once, so the next fastest counts a little more.
    """
    spacing = max(len(linear.eta) // PHASE_POINTS, 1)
    slopes = linear.slopes[spacing // 2 :: spacing]
    try:
        rates = np.linalg.eigvals(companion_matrices(outline.orders, slopes))
    except np.linalg.LinAlgError:
        return math.nan
    if rates.dtype.kind != "c":
        return 0.0
    # On a half line a damped oscillation, such as an Ekman spiral, turns through any angle without resonating.
    counted = np.abs(rates.real) < rates.imag / 2 if outline.half_line else True
    waves, eta = -np.sort(-rates.imag * counted), linear.eta[spacing // 2 :: spacing]
    borders = np.concatenate([linear.eta[:1], (eta[1:] + eta[:-1]) / 2, linear.eta[-1:]])
    phases = np.abs(borders[1:] - borders[:-1]).dot(waves).tolist()
    levels = len(outline.orders) // len(outline.first_level)  # each repeats the first one's waves
    return max(phases[0], SECOND_WAVE * phases[min(levels, len(phases) - 1)])


NO_CAUSE = (
    "No solution was found, from starting profiles, from a short domain or from other values. There may be none, or "
    "the conditions may not fix one. If you know roughly what it looks like, give the spec a `guess`."
)
OVERFLOW = (
    "The {} overflows, or is undefined, at these values: a part of it is beyond 1e308. Divide the unknown by "
    "that part, or rewrite it so that large factors cancel."
)
NOT_UNIQUE = (
    "The solution is not unique, or there is none, or rounding would decide it: a multiple of one profile of {} can be "
    "added, and the equations still hold to rounding. That happens at a resonance, and where exponentially small terms "
    "fix a level or the place of a shock. Change the values, or add a condition that fixes that profile's size, with a "
    "free constant to match."
)
NO_SIGN = 1e-6  # a coefficient below this share of its usual size may have either sign
WEAK = 0.05  # one below this share, where the steps shrank to nothing, is on its way to zero
UNDECAYED = 0.3  # a remainder above this is not that of a domain that is merely too short
VERY_LONG = 1e4  # nor is any remainder on a domain of this length
SETTLING = 0.01  # an output with a smaller error has a limit, which a looser tolerance would give
LAST_STRETCH = 1e-3  # the share of a path over which its end is compared with the whole
STEEP = 5.0  # times the mean rate of change; on the last stretch before a fold it is about 30
RETRACED = 0.1  # the share of a path that is taken again to confirm a fold
THICKENED = 100  # times: a domain that grows so much over that stretch shows a field that ceases to decay
SAME_PLACE = 0.03  # of that stretch, within which two stops are the same fold


def written(values: Values, names: Iterable[str], digits: int = 5) -> str:
    return ", ".join(f"{name} = {values[name]:.{digits}g}" for name in names)


def _leading(outline: Outline, linear: Linearisation) -> Array:
    """The matrix of leading coefficients at each point. ξ-derivatives repeat their parents', and would hide a sign."""
    first = list(outline.first_level)
    return np.nan_to_num(linear.slopes[:, first][:, :, np.cumsum(np.add(outline.orders, 1))[first] - 1])


def _weakest(outline: Outline, matrix: Array) -> str:
    """The coefficient that does most to make a leading matrix singular."""
    left, _, right = np.linalg.svd(matrix)
    equation, unknown = (outline.first_level[np.abs(vector).argmax()] for vector in (left[:, -1], right[-1]))
    jet = outline.jets[sum(outline.orders[: unknown + 1]) + unknown]
    return f"the leading coefficient of equation {outline.equations[equation]}, that of {jet},"


def vanishing_coefficient(outline: Outline, linear: Linearisation, share: float = 0.0) -> str | None:
    """Where a leading coefficient changes sign inside the domain, or falls to this share of its usual size."""
    eta, matrices = linear.eta, _leading(outline, linear)
    signs = np.sign([*matrices.diagonal(axis1=1, axis2=2).T, np.linalg.det(matrices)])
    if not share and (signs == signs[:, :1]).all():
        return None
    scaled = matrices / (np.median(np.abs(matrices).max(axis=2), axis=0) + TINY)[:, None]
    for values in (*scaled.diagonal(axis1=1, axis2=2).T, np.linalg.det(scaled)):
        clear = np.flatnonzero(np.abs(values) > NO_SIGN)
        turns = np.flatnonzero(np.diff(np.sign(values[clear])))
        if len(turns):
            a, b = clear[turns[0] : turns[0] + 2]
            place = eta[a] + (eta[b] - eta[a]) * values[a] / (values[a] - values[b])
        elif len(clear) and abs(values[a := np.abs(values).argmin()]) < share * np.median(np.abs(values)):
            place = eta[a]
        else:
            continue
        return f"{_weakest(outline, scaled[a])} passes through zero near {outline.eta} = {place:.3g}"
    return None


def undecayed(outline: Outline, far: FarField) -> str | None:
    """The far condition that is met only by force, if any."""
    remainders = far.remainders
    if not remainders.max(initial=0) > max(DECAYED, min(ABOVE_NOISE * far.noise, UNDECAYED)):
        return None
    # Of those that are about as bad, the first: later fields are carried by earlier ones.
    jets, condition = outline.far_conditions[int(np.argmax(remainders > (1 - UNDECAYED) * remainders.max()))]
    return (
        f"{jets} does not settle to its far condition ({condition}), even with the domain cut at "
        f"{outline.eta} = {far.eta[-1]:.3g}"
    )


def _surely_undecayed(backend: Stepper[R], root: R) -> str | None:
    """The same, but not where the search merely stopped on the way to the far field."""
    if math.isfinite(backend.whole_length(root.values)) or root.length <= LAYER:
        return None
    far = backend.far_field(root)
    sure = root.length > VERY_LONG or far.remainder > UNDECAYED
    return undecayed(backend.outline, far) if sure else None


def explain_stop(backend: Stepper[R], stop: Stopped) -> str | None:
    """The cause of a stop at the wanted values, if the last root shows one."""
    if (root := stop.root) is None:
        return None
    if cause := vanishing_coefficient(backend.outline, backend.linearise(root)):
        return f"No smooth solution: {cause}. The model breaks down there; change the parameters in that coefficient."
    if cause := _surely_undecayed(backend, root):
        return f"No decaying solution: {cause}. Check the signs in its equation, and the parameters."
    if not isinstance(stop, Unconverged) or (best := stop.best) is None:
        return None
    worst = int(np.argmax(np.nan_to_num(best.errors, nan=np.inf)))
    name = backend.outline.outputs[worst]
    if not np.isfinite(best.outputs[worst]):
        return f"The equations were solved, but the output {name} is not a finite number."
    if best.error < SETTLING:
        return (
            f"The output {name} settles only to a relative error of {best.error:.0e}. If that will do, pass a looser "
            f"tol, such as 1e{math.ceil(math.log10(best.error))}."
        )
    unbounded = math.isinf(backend.whole_length(root.values))
    longer = " and the domain lengthened; it may grow without bound" if unbounded else ""
    return f"The output {name} does not settle as the grid is refined{longer}."


def explain_roughness(stops: Iterable[Stopped]) -> str | None:
    """What is left to say if no two discretisations were fit to compare."""
    if any(isinstance(stop, Unconverged) for stop in stops):
        return (
            "The profiles are not resolved by the finest grid allowed. They may have more waves or narrow features "
            "than it can hold, or the solution may be singular, or not unique."
        )
    return None


def _moved(outline: Outline, start: Any) -> list[str]:
    return [name for name, value in outline.values.items() if start.values[name] != value]


def explain_stall(outline: Outline, stop: Stopped, start: Any) -> str | None:
    """How far continuation from other values got, where no cause is known."""
    if stop.root is None:
        return None
    names = _moved(outline, start)
    return (
        f"No solution was found at {written(outline.values, names, 8)}. From {written(start.values, names)} one could "
        f"be followed only as far as {written(stop.root.values, names, 3)}. A `guess` in the spec may help."
    )


def explain_walk(backend: Stepper[R], stop: Stopped, start: R) -> str | None:
    """The cause of a stop on the way from other values, if it shows that the wanted ones are out of reach."""
    if (root := stop.root) is None:
        return None
    outline, names = backend.outline, _moved(backend.outline, start)
    goal, origin, reached = written(outline.values, names, 8), written(start.values, names), written(root.values, names)
    first, last = backend.linearise(start), backend.linearise(root)
    if (cause := vanishing_coefficient(outline, last)) and not vanishing_coefficient(outline, first):
        return f"No smooth solution at {goal}: at {reached} already, {cause}."
    if (cause := _surely_undecayed(backend, root)) and root.length > 4 * start.length:
        return f"No decaying solution at {goal}: from about {written(root.values, names, 2)} on, {cause}."
    if len(stop.trail) < 2 or stop.trail[0][1].values == root.values:
        return None  # the work ran out, or it was a lengthening that stopped
    if (cause := vanishing_coefficient(outline, last, WEAK)) and not vanishing_coefficient(outline, first, WEAK):
        return f"No smooth solution at {goal}: from about {reached} on, {cause}."

    if backend.outline.half_line and root.length > THICKENED * _last_stretch(stop.trail, RETRACED)[1].length:
        return f"No decaying solution at {goal}: coming from {origin}, the layer thickens without end near {reached}."

    stretch, near = _last_stretch(stop.trail, LAST_STRETCH)
    before = backend.linearise(near)
    sizes = [np.median(np.abs(np.linalg.det(_leading(outline, each)))) for each in (before, last)]
    if sizes[1] < sizes[0] / STEEP:  # a coefficient that is only small does not fall so fast
        return (
            f"No smooth solution at {goal}: near {reached} {_weakest(outline, np.median(_leading(outline, last), 0))} "
            "passes through zero or is cancelled by another equation's, across the whole layer."
        )
    # At a fold or a pole the solution's rate of change has no bound. Any other stop may be the solver's own fault.
    if not separation(backend, near, root) > STEEP * stretch * separation(backend, start, root):
        return None
    if not _recurs(backend, _last_stretch(stop.trail, RETRACED)[1], root):
        return None
    if np.abs(last.state).max() > STEEP * np.abs(before.state).max():
        return (
            f"No solution at {goal} on the first branch: coming from {origin}, it grows without bound near {reached}."
        )
    return (
        f"No solution at {goal} on the first branch: coming from {origin}, the solutions turn back at a fold near "
        f"{reached}. Stay on that side of it; `lnsgen branch` follows the curve round."
    )


def _last_stretch(trail: Sequence[tuple[float, R]], share: float) -> tuple[float, R]:
    """The root that lies about this share of the way before the last, and its exact share."""
    end = trail[-1][0]
    fraction, root = min(trail[:-1], key=lambda each: abs(math.log((1 - each[0] / end) / share)))
    return 1 - fraction / end, root


def _recurs(backend: Stepper[R], earlier: R, last: R) -> bool:
    """Whether the end of the walk, taken again on a finer or longer domain, stops at the same values.

    If not, the discretisation or the cut is what stopped it.
    """
    backend.budget.allow(1)
    try:
        again = backend.sharpen(earlier) or earlier
        if math.isinf(backend.whole_length(last.values)):
            again = lengthen(backend, again, 1.5 * last.length)
        vary(backend, again, backend.outline.values, RETRACED)
    except Stopped as stop:
        origin, first, second = earlier.values, last.values, (stop.root or earlier).values
        names = _moved(backend.outline, earlier)
        return all(abs(second[name] - first[name]) <= SAME_PLACE * abs(first[name] - origin[name]) for name in names)
    return False


HIGH_MODE = 30.0  # a phase above this is more than a first grid resolves
POINTS_PER_RADIAN = 1.6  # five to a half wave, of which a fit uses two thirds; a polynomial needs π/2
MOST_START_POINTS = 400
MOST_FITS = 6  # each on a longer or finer grid than the last
LITTLE_SLACK = 0.03  # what a jet's own velocity may be, where a first domain cuts it
SAME_ROOT = 3e-3  # how far refinement may move a root whose own error is the square of this
# How far a free constant may be from its start, and still be taken for the nearest value without a fitted start:
NEAR_START = 0.25  # a share, in the lowest mode of equations that oscillate; the next has twice the wave number
FAR_START = 4.0  # a factor, in equations that do not oscillate, and so have no other modes


class Routes(Generic[R]):
    """Ways to an unrefined root at given values. Each raises `Stopped` if it finds none."""

    def __init__(self, backend: Backend[R]) -> None:
        self.backend, self.outline = backend, backend.outline

    def first(self, values: Values) -> R:
        """The first solution, on the whole domain or enough of it."""
        backend, root = self.backend, None
        with suppress(Stopped):
            if self.outline.free:
                root = self._resolved(self.near_free_starts(values))
            elif backend.oriented and self.is_first(quick := self._resolved(self.at_once(values))):
                root = quick
        return settle(backend, root) if root else self.from_short_domain(values)

    def from_conditions(self, values: Values, thickness: float = 1.0, seeds: Any = SEEDS, **options: Any) -> R:
        """Newton's iteration straight from the starting profiles."""
        length = self.backend.whole_length(values)
        if self.outline.half_line and length > 2 * LAYER * thickness:
            length = LAYER * thickness
        for seed in seeds:
            start = Start(length, thickness if self.outline.half_line else None, seed, **options)
            if root := self._start(values, start):
                return root
        raise Stopped

    def at_once(self, values: Values) -> R:
        """What serves most problems: a hasty try from the starting profiles, then one from a thinner layer."""
        if self.outline.half_line:
            with suppress(Stopped):
                if not self.doubts(root := self.from_conditions(values, seeds=SEEDS[:1], patient=False)):
                    return root
        return self.from_conditions(values, THIN)

    def from_short_domain(self, values: Values) -> R:
        """The first solution, by its definition: followed from a domain so short that the profiles are polynomials."""
        backend, whole = self.backend, self.backend.whole_length(values)
        for share in SHORT_SHARES:
            for seed in SEEDS:
                start = Start(share * (min(whole, LAYER) if self.outline.half_line else whole), None, seed)
                root = (root := self._start(values, start)) and backend.resolve(root)
                resolved = root and root.contraction_rate < LEAPT and backend.far_field(root).noise < DECAYED
                if root and resolved and (share <= SURELY_SHORT or self._is_short(root)):
                    return settle(backend, root)
        raise Stopped

    def from_guess(self, values: Values) -> R:
        """The solution near the spec's guess, on a domain over which the guess has decayed."""
        whole, half_line = self.backend.whole_length(values), self.outline.half_line
        lengths = {LAYER * k if half_line and whole > 2 * LAYER * k else whole for k in GUESS_LENGTHS}
        undecayed = []
        for length in sorted(lengths):
            if root := self._start(values, Start(length, 1.0 if half_line else None, source="guess", fine=True)):
                if length == whole or self.backend.far_field(root).remainder < DECAYED**0.5:
                    return root
                undecayed.append(root)
        if undecayed:
            return undecayed[0]
        raise Stopped

    def near_free_starts(self, values: Values) -> R:
        """Of the roots that the usual starts lead to, the one whose free constants are nearest their own starts."""
        if self.outline.slack:
            return self._with_least_slack(values)
        roots = []
        with suppress(Stopped):
            root = self.at_once(values)
            phase = oscillation_phase(self.outline, self.backend.linearise(root))
            if phase == 0 and all(1 / FAR_START <= ratio <= FAR_START for ratio in self._ratios(root).values()):
                return root
            roots.append(root := self._settled(root))
            if phase < SAFE_PHASE and self._stray(root) <= NEAR_START:
                return root
        for seed in SEEDS:
            with suppress(Stopped):
                roots.append(root := self._from_fitted(values, seed))
                # A fit favours modes that the conditions give more weight. A nearer one would lie on the other side.
                free = {name: self.outline.free[name] * (3 - ratio) / 2 for name, ratio in self._ratios(root).items()}
                roots.append(self._from_fitted(values, seed, free))
                break
        if min(map(self._stray, roots), default=1) > NEAR_START:  # Newton's iteration may have leapt from a flat place
            for factor in (1 - NEAR_START, 1 + NEAR_START):
                with suppress(Stopped):
                    free = {name: factor * start for name, start in self.outline.free.items()}
                    roots.append(self._settled(self.from_conditions(values, free=free)))
        return self._nearest(roots)

    def _from_fitted(self, values: Values, seed: float, free: Values | None = None) -> R:
        """From profiles that suit the free constants' starts, on as long and fine a grid as the root turns out to need.

        The mode that is nearest on a short domain is another than that on the half line.
        """
        thickness, points, roots = 1.0, 0, []
        with suppress(Stopped):
            for _ in range(MOST_FITS):
                options = {"source": "fitted", "fine": True, "points": points, "free": free}
                found = self.from_conditions(values, thickness, [seed], **options)
                roots.append(root := self._settled(found))
                phase = oscillation_phase(self.outline, self.backend.linearise(root))
                short = phase > 0 and root.length > found.length and self._stray(root) > SAME_ROOT
                if not short and not (phase > max(HIGH_MODE, points) and points < MOST_START_POINTS):
                    break
                thickness = max(root.length / LAYER, 1.0)
                # On a half line the waves crowd into a part of the domain.
                points = int(min(POINTS_PER_RADIAN * phase * (1 + self.outline.half_line), MOST_START_POINTS))
        return self._nearest(roots)

    def _nearest(self, roots: list[R]) -> R:
        """To the free constants' starts, of those that are resolved."""
        if not roots:
            raise Stopped
        return min(roots, key=lambda root: (self.backend.far_field(root).noise > SAME_ROOT, self._stray(root)))

    def _with_least_slack(self, values: Values) -> R:
        """Rest solves a jet's equations, and a reversed flow does on a cut domain. Only the jet leaves no slack."""
        roots = []
        thicknesses = (1.0, THICK, THIN) if self.outline.half_line else (1.0,)
        for source, thickness, seed in product(("conditions", "fitted"), thicknesses, SEEDS):
            with suppress(Stopped):
                roots.append(self.from_conditions(values, thickness, [seed], source=source, fine=source == "fitted"))
                if self._slack(roots[-1]) < LITTLE_SLACK:
                    break
        if not roots:
            raise Stopped
        return min(roots, key=self._slack)

    def _slack(self, root: R) -> float:
        """The largest of the constants that must come out zero, as a share of the largest jet."""
        sizes, jets = np.abs(self.backend.linearise(root).state).max(axis=1), len(self.outline.jets)
        return float(sizes[jets:].take(self.outline.slack).max() / (sizes[:jets].max() + TINY))

    def doubts(self, root: R) -> bool:
        """Whether Newton's iteration may have leapt to a later branch. It has not if it converged at once."""
        rate = root.contraction_rate
        if self.outline.half_line:
            return rate == LEAPT or (rate > SAFE_CONTRACTION and self.backend.far_field(root).overshoots)
        return rate > WILD_CONTRACTION and not self.outline.free

    def is_first(self, root: R) -> bool:
        """Whether a root that was not followed from a short domain is surely the first. A linear problem has one."""
        if self.outline.slack:
            return self._slack(root) < LITTLE_SLACK
        if self.outline.free:
            # On a short domain such a constant has no limit to compare with. A higher mode may be meant.
            return not self.doubts(root) or (any(self.outline.free.values()) and self._stray(root) < 1)
        traced = self.backend.oriented and not self.doubts(root) and self._is_short(root)
        return traced or self.backend.is_linear(root)

    def _is_short(self, root: R) -> bool:
        """Whether no resonance lies between the root's domain and a very short one."""
        backend = self.backend
        if self.outline.free:
            return True
        same_sign = backend.orientation(root) == backend.short_orientation(root)
        return same_sign and not resonance_phase(backend, root) > SAFE_PHASE

    def _ratios(self, root: R) -> dict[str, float]:
        """Of each free constant to its start. A start of 0 sets no scale, and says nothing."""
        found = self.backend.linearise(root).state[len(self.outline.jets) :, 0].tolist()
        return {name: a / start for a, (name, start) in zip(found, self.outline.free.items(), strict=True) if start}

    def _stray(self, root: R) -> float:
        return max((abs(ratio - 1) for ratio in self._ratios(root).values()), default=0.0)

    def _start(self, values: Values, start: Start) -> R | None:
        return None if self.backend.budget.exhausted or not start.length > 0 else self.backend.start(values, start)

    def _settled(self, root: R) -> R:
        """A cut that is too near shifts the constants."""
        return settle(self.backend, self._resolved(root)) if self.outline.half_line else root

    def _resolved(self, root: R) -> R:
        if resolved := self.backend.resolve(root):
            return resolved
        raise Stopped


NOT_FIRST = "This solution could not be traced to the one that grows out of short domains. There may be others."
GUESS_FAILED = "The guess led to no solution. This is the first solution, found without it."
OUT_OF_REACH = "The tolerance {:g} is out of reach, because convergence is slow; see the error."
WALK_RATIONS = 8  # of work, for the first continuation from other values: each decade of ε takes about one
UNLIKELY_RATIONS = 0.2  # for other starts, once the first solution has been seen to fail for a known cause
DETOUR_RATIONS = 0.2  # for a way round a known obstacle, which is unlikely, and needs a second parameter
RESOLVED = 1e-7  # a root whose own error is below this would be the same by any route


def find_first(
    backend: Backend[R], tolerance: Tolerance, report: Callable[[str], None] = lambda _: None
) -> tuple[Any, tuple[str, ...]]:
    """The back end's estimate of the first solution, and notes on it. Raises `NoSolution`.

    Call it under `np.errstate(all="ignore")`. `report` is told of each slow route.
    """
    search = Search(backend, tolerance, report)
    estimate = search.run()
    if estimate.error > tolerance.sought:
        search.notes += (OUT_OF_REACH.format(tolerance.sought),)
    return estimate, search.notes


class Search(Generic[R]):
    """The order of the routes, and what those that failed have shown."""

    def __init__(self, backend: Backend[R], tolerance: Tolerance, report: Callable[[str], None]) -> None:
        self.backend, self.outline, self.routes = backend, backend.outline, Routes(backend)
        self.tolerance, self.report = tolerance, report
        self.notes: tuple[str, ...] = ()
        self.stops: list[Stopped] = []
        self.doubted = not backend.oriented  # the quickest route was given up
        self.refusal: str | None = None  # the back end's, of a root that was doubted
        self.other: Any = None  # the estimate of a solution that is not the first

    def run(self) -> Any:
        backend, routes, outline, values = self.backend, self.routes, self.outline, self.outline.values
        if outline.guessed:
            if found := self._attempt(partial(routes.from_guess, values)):
                return found
            self.notes += (GUESS_FAILED,)
        # Where a short domain chooses no solution, the one at the spec's own values is followed.
        chooses = len(outline.slack) == len(outline.free) and (outline.anchored or outline.half_line)
        home = {} if chooses else spec_changes(outline)
        if home and (found := self._attempt(lambda: vary(backend, routes.first({**values, **home}), values))):
            return found
        if outline.free:
            if found := self._attempt(partial(routes.near_free_starts, values), first_only=True):
                return found
        elif backend.oriented and (found := self._attempt(partial(routes.at_once, values), first_only=True, wary=True)):
            return found

        if not self.other and (obstacle := backend.obstacle()):
            raise NoSolution(obstacle)
        self.report("Following the solution from a short domain")
        turned_back = bool(home) and not outline.free and any(stop.trail for stop in self.stops)
        found = self._attempt(partial(routes.from_short_domain, values), first_only=turned_back)
        cause = None if found else self._cause()
        for route in () if found else self._other_routes():
            found = found or self._attempt(route, first_only=True, rations=UNLIKELY_RATIONS if cause else 1)
        return found or self._from_other_values(cause, chooses or bool(home))

    def _attempt(
        self, route: Callable[[], R], *, first_only: bool = False, wary: bool = False, rations: float = 1
    ) -> Any:
        """The refined end of a route, or None. A route that may end on any branch must pass as the `first_only`."""
        backend, routes = self.backend, self.routes
        try:
            backend.budget.allow(rations)
            root = route()
            backend.budget.allow(2 * rations)
            estimate = backend.refine(root, self.tolerance.sought, routes.doubts if wary else None)
        except Doubted:
            self.doubted = True
            return None
        except NoSolution as refusal:
            if not first_only or routes.is_first(root):
                raise
            self.refusal = self.refusal or str(refusal)  # it may be of a later solution only
            return None
        except Unconverged as stop:
            self.stops.append(stop)
            if stop.best is None or vanishing_coefficient(self.outline, backend.linearise(stop.root)):
                return None
            if not stop.best.error <= self.tolerance.accepted:
                resolved = backend.far_field(stop.root).noise < RESOLVED or stop.best.error < DECAYED
                if resolved and (not first_only or routes.is_first(stop.root)):  # no route would give a better
                    raise NoSolution(explain_stop(backend, stop)) from None
                return None
            estimate = stop.best
        except Stopped as stop:
            self.stops.append(stop)
            return None
        if not wary and self._has_strayed(root, estimate.fine):
            return None
        if first_only and (self._has_folded(estimate.fine) or not routes.is_first(estimate.fine)):
            self.other = self.other or estimate
            return None
        return estimate

    def _has_folded(self, root: R) -> bool:
        """Whether the first solution has turned back short of the whole domain, so that this root may be another.

        A half line's cut has folds of its own. The root is then reached from other values, if it is the first.
        """
        folded = not self.outline.free and any(stop.trail for stop in self.stops)
        return folded and not self.backend.is_linear(root)

    def _has_strayed(self, root: R, fine: R) -> bool:
        """Whether refinement has left a root that was already resolved for another, as it may where they lie close."""
        backend = self.backend
        if self.outline.free or root.length != fine.length or backend.orientation(root) == backend.orientation(fine):
            return False  # a rough root's sign says nothing where a constant is free: the start's Jacobian is singular
        return backend.far_field(root).noise < SAME_ROOT**2 and separation(backend, root, fine) > SAME_ROOT

    def _other_routes(self) -> Iterator[Callable[[], R]]:
        routes, values = self.routes, self.outline.values
        if self.doubted:
            yield partial(routes.at_once, values)
        roots = [stop.root for stop in self.stops if stop.root is not None and not stop.trail]
        if all(self.backend.far_field(root).noise > DECAYED for root in roots):  # a rough root is no evidence
            yield partial(routes.from_conditions, values)
            yield partial(routes.from_conditions, values, THIN, fine=True)
            if self.outline.half_line:
                yield partial(routes.from_conditions, values, THICK, fine=True)
            elif not self.outline.anchored:
                yield partial(routes.from_conditions, values, seeds=FAR_SEEDS)
            yield partial(routes.from_conditions, values, seeds=SEEDS[1:2], source="fitted", fine=True)
        yield partial(routes.from_conditions, values, seeds=SEEDS[:1], source="lower level")

    def _from_other_values(self, cause: str | None, has_first: bool) -> Any:
        """The last route. If it fails too, where it stopped tells most; else the `cause` that the first route met.

        Unless the problem `has_first`, a solution at other values has no better claim than any other.
        """
        backend, obstacle, stall = self.backend, None, None
        backend.budget.allow(1 if cause else 3)
        for start in islice(self._neighbours(), WALKS):
            if not stall:
                backend.budget.allow(WALK_RATIONS)
            try:
                root = vary(backend, start, self.outline.values)
            except Stopped as stop:
                if backend.is_linear(start) and explain_roughness(self.stops):
                    break  # it has one solution whatever lies on the way, and the grid is what fails
                stall = stall or explain_stall(self.outline, stop, start)
                if obstacle := obstacle or explain_walk(backend, stop, start):
                    backend.budget.allow(DETOUR_RATIONS if len(self.outline.values) > 1 else -1)
                continue
            if found := self._attempt(partial(settle, backend, root)):
                return found
            break
        if self.other and obstacle and has_first:
            raise NoSolution(f"{obstacle} Another branch does have a solution here; a `guess` in the spec picks it.")
        if self.other:
            self.notes += (NOT_FIRST,)
            return self.other
        cause = obstacle or cause or self._cause() or self.refusal
        viscous = partial(self.routes.from_conditions, self.outline.values, seeds=SEEDS[:1], source="viscous")
        if not (cause or stall) and (found := self._attempt(viscous, rations=WALK_RATIONS)):
            return found
        raise NoSolution(cause or stall or explain_roughness(self.stops) or NO_CAUSE)

    def _cause(self) -> str | None:
        """The latest stop that tells something."""
        return next(filter(None, (explain_stop(self.backend, stop) for stop in reversed(self.stops))), None)

    def _neighbours(self) -> Iterator[R]:
        """Solutions at other values, of those that are likely to be easier; one in each direction."""
        values, walked = self.outline.values, set()
        for changes in islice(easier_changes(self.outline), NEIGHBOURS):
            direction = frozenset((name, value > values[name]) for name, value in changes.items())
            if self.backend.budget.exhausted or direction in walked:
                continue
            self.report("Looking for a solution at other values")
            with suppress(Stopped, ArithmeticError):
                yield self.routes.first({**values, **changes})
                walked.add(direction)


ON_END = 1e-7  # a leading coefficient below this share of its largest vanishes


@dataclass(frozen=True)
class Model:
    """A generated module's tables and functions."""

    values: Mapping[str, Any]
    free: Mapping[str, float]
    eta: str
    xi: str | None
    jets: tuple[str, ...]
    orders: tuple[int, ...]
    parents: tuple[int, ...]  # the unknown that each is a ξ-derivative of, or else itself
    equations: tuple[str, ...]
    conditions: tuple[str, ...]
    output_names: tuple[str, ...]
    at_wall: int  # how many of the conditions; they come first
    constants: Callable[..., SimpleNamespace]
    fun: Callable[..., Array]
    bc: Callable[..., Array]
    fun_jac: Callable[..., Any]
    bc_jac: Callable[..., Any]
    partials: Callable[..., Array]
    outputs: Callable[..., dict[str, Any]]
    profiles: Callable[..., dict[str, Any]] | None = None
    dropped: Callable[..., dict[str, Any]] | None = None
    guess: Callable[..., dict[int, Any]] | None = None
    roots: Callable[..., list[tuple[str, Any, Any]]] | None = None
    features: Callable[..., Sequence[tuple[float, float]]] | None = None
    unresolved: Callable[..., Sequence[tuple[int, int]]] | None = None
    cancels: bool = False  # an output's formula takes a difference of functions

    @cached_property
    def owners(self) -> Array:
        """The unknown of each row of y."""
        return np.repeat(np.arange(len(self.orders)), self.orders)

    @cached_property
    def rows(self) -> Array:
        """The jet that each row of y is."""
        return np.arange(len(self.owners)) + self.owners

    @cached_property
    def tops(self) -> Array:
        """Each unknown's last row of y, whose derivative its equation gives."""
        return np.cumsum(self.orders) - 1

    @cached_property
    def derivatives(self) -> Array:
        """The order of each row of y."""
        return np.concatenate([np.arange(order) for order in self.orders])


class BoundModel:
    """A model at one set of values, on its whole domain or on the part up to `eta_max`."""

    def __init__(self, model: Model, values: Any, eta_max: float | None) -> None:
        self.model, self.c = model, model.constants(values)
        self.wall = float(self.c.wall)
        self.direction = 1 if self.c.edge > self.wall else -1
        self.half_line = math.isinf(self.c.edge)
        self.length = self.direction * (float(self.c.edge if eta_max is None else eta_max) - self.wall)

    def position(self, distance: Any) -> Any:
        return self.wall + self.direction * distance

    def cut(self, edge: Any) -> SimpleNamespace:
        """The constants, for a domain that ends here."""
        return SimpleNamespace(**{**vars(self.c), "edge": edge})

    def conditions(self, wall: Array, edge: Array, p: Array, c: SimpleNamespace) -> tuple[Array, Array, Array]:
        """Their residuals, and their Jacobians by y at the wall and at the edge."""
        ends = (wall, edge)[:: self.direction]
        by_wall, by_edge = self.model.bc_jac(*ends, p, c)[:2][:: self.direction]
        return self.model.bc(*ends, p, c), by_wall, by_edge

    @cached_property
    def generic_conditions(self) -> tuple[Array, Array, Array]:
        """The `conditions` in a state with no special values."""
        y, p = 0.5 + np.sin(np.arange(len(self.model.rows))) / 4, 1 + np.abs(list(self.model.free.values()))
        return self.conditions(y, y, p, self.cut(self.position(1.0)) if self.half_line else self.c)

    @cached_property
    def degrees(self) -> tuple[int, ...]:
        """The degree of each unknown's polynomial in the far field."""
        held = self.generic_conditions[2].any(axis=0)
        return far_degrees(self.model.orders, np.insert(held, self.model.tops + 1, False))

    @cached_property
    def features(self) -> list[tuple[float, float]]:
        """The distance from the wall and the width of each break or narrow feature of the known functions."""
        found = self.model.features(self.c, self.position(self.length)) if self.model.features else ()
        return [(abs(place - self.wall), width) for place, width in found]

    def singular_ends(self, eta: Array, y: Array, p: Array) -> tuple[int, ...]:
        """The ends, 0 for the wall and -1 for the edge, at which the equations do not give the highest derivatives.

        The state must meet the conditions, and be otherwise typical.
        """
        slopes = self.model.partials(eta, y, np.ones_like(y), p, self.c)
        leading = np.abs(slopes[:, -len(self.model.orders) :]).max(axis=1)
        vanishing = (leading <= ON_END * np.median(np.nan_to_num(leading), axis=1, keepdims=True)).any(axis=0)
        singular = vanishing | ~np.isfinite(slopes).all(axis=(0, 1))
        return tuple(end for end in ((0,) if self.half_line else (0, -1)) if singular[end])


DIFFERENCE_STEP = 6e-6  # the cube root of the rounding error, at which a central difference is best
STALE = 1e-6  # a Jacobian further than this from the difference, relative, is of other equations
EDITED = "{0} was changed and {0}_jac was not, so differences stood in for {0}_jac."


def with_current_jacobians(bound: BoundModel) -> tuple[Model, tuple[str, ...]]:
    """The model, with a note for each Jacobian that had to be replaced. Each is tried in one direction."""
    model, rows = bound.model, np.arange(len(bound.model.rows))
    eta = bound.position(min(bound.length, 3) * np.array([0.11, 0.37, 0.83]))
    y, p = 0.5 + np.sin(rows[:, None] + eta) / 4, 1 + np.abs(list(model.free.values()))
    c, notes = bound.cut(eta[-1]) if bound.half_line else bound.c, []
    slopes = model.fun_jac(eta, y, p, c)
    if _is_stale(lambda *state: model.fun(eta, *state, c), (y, p), slopes if model.free else [slopes]):
        model = replace(model, fun_jac=partial(_fun_differences, model.fun))
        notes.append(EDITED.format("fun"))
    ends = y[:, 0], y[:, 1], p
    if _is_stale(lambda *state: model.bc(*state, c), ends, model.bc_jac(*ends, c)):
        model = replace(model, bc_jac=partial(_bc_differences, model.bc))
        notes.append(EDITED.format("bc"))
    return model, tuple(notes)


def _is_stale(function: Callable[..., Array], state: Sequence[Array], slopes: Sequence[Array]) -> bool:
    ways = [1 + np.cos(k + np.arange(len(part))) / 2 for k, part in enumerate(state)]
    ahead, behind = (
        function(*((part.T + step * way).T for part, way in zip(state, ways, strict=True)))
        for step in (DIFFERENCE_STEP, -DIFFERENCE_STEP)
    )
    pairs = list(zip(slopes, ways, strict=False))
    foretold = sum(np.tensordot(slope, way, (1, 0)) for slope, way in pairs)
    size = np.abs(ahead) + sum(np.tensordot(np.abs(slope), way, (1, 0)) for slope, way in pairs)
    return bool((np.abs((ahead - behind) / (2 * DIFFERENCE_STEP) - foretold) > STALE * size).any())


def _differences(function: Callable[..., Array], state: Sequence[Array]) -> list[Array]:
    """The derivatives by the rows of each part of the state that has any."""
    slopes = []
    for index, part in enumerate(np.asarray(each, float) for each in state if len(each)):
        columns = []
        for row in range(len(part)):
            change = np.zeros_like(part)
            change[row] = step = DIFFERENCE_STEP * max(
                np.abs(part[row]).max(), DIFFERENCE_STEP * np.abs(part).max() or 1
            )
            ahead, behind = (function(*state[:index], part + k * change, *state[index + 1 :]) for k in (1, -1))
            columns.append((ahead - behind) / (2 * step))
        slopes.append(np.stack(columns, axis=1))
    return slopes


def _fun_differences(fun: Callable[..., Array], eta: Array, y: Array, p: Array, c: Any) -> Any:
    slopes = _differences(lambda *state: fun(eta, *state, c), (y, p))
    return slopes if len(p) else slopes[0]


def _bc_differences(bc: Callable[..., Array], ya: Array, yb: Array, p: Array, c: Any) -> list[Array]:
    return _differences(lambda *state: bc(*state, c), (ya, yb, p))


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


LEAST_ERROR = 3e-14  # what rounding leaves in a solution on some hundred nodes
LEAST_TOLERANCE = 1e-12  # that Newton's iteration surely reaches
SMOOTH = 0.2  # the share of a change between meshes that may depart from the law of the step⁴
SLOWEST = 0.95  # the ratio between the changes from two doublings of the domain, beyond which none is believed
MOST_SPLITS = 20  # of an interval of quadrature; each divides a kink's error by 4
DOUBLINGS = 3  # of the domain without progress; a tail of η^(-1/2) halves its error in two
SAME_POINT = 1e-9  # of an interval
SHARES = (1 - np.cos(np.linspace(0, np.pi, 7))) / 2  # where each interval is sampled
HIGHEST = np.linalg.inv(chebyshev.chebvander(2 * SHARES - 1, 6))[-1]  # gives their last Chebyshev coefficient
KINK = 1e-10  # of a whole integral; an interval whose last coefficient adds more is split
TO_POWERS = np.linalg.inv(np.vander(SHARES)).T  # from those samples to a polynomial's coefficients


class Points:
    """Points in each interval of a mesh, and the numbers that outputs take from a profile's values at them."""

    def __init__(self, mesh: Array, *, unbounded: bool = False, singular: tuple[int, ...] = ()) -> None:
        self.mesh, self.steps, self.unbounded, self.singular = mesh, np.diff(mesh), unbounded, singular
        self.eta = (mesh[:-1, None] + self.steps[:, None] * SHARES).ravel()
        self.infinity = mesh[-1]  # where a limit is read
        self.reach = 0.0  # the distance from the wall of the farthest place that was asked for
        self.has_limit = False  # whether one was asked for
        self.kinked = np.zeros(len(self.steps), bool)  # the intervals in which an integrand was no polynomial
        for end in singular:  # a formula may be 0/0 there, and the last interval is too short to matter
            self.eta[end] = mesh[3 * end + 1]

    def at(self, profile: Any, position: float) -> Any:
        if math.isinf(position):
            position, self.has_limit = self.infinity, self.unbounded
        else:
            self.reach = max(self.reach, abs(position - self.mesh[0]))
        samples, shares = self._samples(profile), (position - self.mesh[:-1]) / self.steps
        at_edge = shares[-1] >= 1 - SAME_POINT and (shares[-1] <= 1 + SAME_POINT or self.unbounded)
        if position == self.mesh[0] or at_edge:
            end = -1 if at_edge else 0
            if end not in self.singular:
                return samples[end, end]
            near, far = samples[3 * end + 1, end], samples[3 * end + 1, -1 - end]  # along the last interval but one
            return near + (near - far) * self.steps[end] / self.steps[3 * end + 1]
        if shares[0] < 0 or shares[-1] > 1:
            raise ValueError(f"An output is taken at {position:g}, outside the domain.")
        interval = np.argmax(shares <= 1)
        return np.polyval(samples[interval] @ TO_POWERS, shares[interval])

    def integral(self, profile: Any) -> Any:
        samples, steps = self._samples(profile), np.abs(self.steps)
        self.kinked |= np.abs(samples @ HIGHEST) * steps > KINK * (steps @ np.abs(samples).max(axis=1))
        return steps @ samples @ (TO_POWERS @ (1 / np.arange(len(SHARES), 0, -1)))

    def peak(self, profile: Any) -> Any:
        samples = self._samples(profile)
        highest = best = samples.max()
        for polynomial in samples[samples.max(axis=1) >= highest - MESH_SLACK * ROUGH * np.ptp(samples)] @ TO_POWERS:
            turns = np.roots(np.polyder(polynomial)).real.clip(0, 1)
            best = np.polyval(polynomial, turns).max(initial=best)
        return best

    def _samples(self, profile: Any) -> Array:
        return np.broadcast_to(profile, self.eta.shape).reshape(-1, len(SHARES))


class Sizes(Points):
    """With these, an output is about as large as its profile gets."""

    def at(self, profile: Any, position: float) -> Any:
        return self.peak(profile)

    def integral(self, profile: Any) -> Any:
        return super().integral(np.abs(profile))

    def peak(self, profile: Any) -> Any:
        return np.abs(profile).max(where=np.isfinite(profile), initial=0)


@dataclass(frozen=True, eq=False)
class Extrapolated:
    """The SciPy back end's `Estimate`."""

    coarse: Layer  # on the first of three meshes
    fine: Layer
    spline: Callable[[Array], Array]  # y by η
    p: Array
    scale: ErrorScale
    errors: Array
    drift: Array  # how the outputs change if limits are read halfway to the edge, where no condition forces them

    @property
    def outputs(self) -> Array:
        return self.scale.outputs

    @property
    def error(self) -> float:
        return float(np.where(np.isnan(self.errors), np.inf, self.errors).max(initial=0))


def converge(stepper: Stepper[Layer], layer: Layer, tol: float) -> Extrapolated:
    """The best estimate that finer meshes and, if the domain is unbounded, longer ones give. It may miss `tol`."""
    first = _refine_mesh(layer, tol)
    if math.isfinite(layer.bound.length):
        return first
    best, _ = until_agreed(_on_longer_domains(stepper, first, tol), lambda found: found.error <= tol, DOUBLINGS)
    return best or replace(first, errors=first.errors + np.inf)


def _on_longer_domains(stepper: Stepper[Layer], last: Extrapolated, tol: float) -> Iterator[Extrapolated]:
    before = math.nan
    while last.fine.length < LONGEST:
        try:
            longer = _refine_mesh(lengthen(stepper, last.coarse, 2 * last.coarse.length), tol)
        except Stopped:
            if math.isnan(before):
                raise
            return
        if stepper.far_field(longer.coarse).remainder > 0.5:  # it decayed only on shorter domains
            raise Stopped(longer.coarse)
        changes = np.maximum(longer.scale.relative(longer.outputs - last.outputs), longer.drift)
        # Changes that shrink by a steady ratio leave a geometric series.
        ratio = min(changes.max(initial=0) / before, SLOWEST) if before > 0 else 0.5
        yield replace(longer, errors=np.maximum(longer.errors, changes * max(ratio / (1 - ratio), 1 / SAFETY)))
        last, before = longer, changes.max(initial=0)


def _refine_mesh(layer: Layer, tol: float) -> Extrapolated:
    if best := until_agreed(_on_finer_meshes(layer, tol), lambda found: found.error <= tol)[0]:
        return best
    raise Stopped(layer)


def _on_finer_meshes(layer: Layer, tol: float) -> Iterator[Extrapolated]:
    """Local errors go as the step⁴ and extrapolated values as the step⁶, which tells the next mesh's target."""
    target, newton = min(64 * tol ** (2 / 3), ROUGH), max(tol, LEAST_TOLERANCE)
    while True:
        coarse = layer.on(fitted_mesh(layer, target), newton)
        middle = coarse and coarse.on(halved(coarse.distance), newton)
        fine = middle and middle.on(halved(middle.distance), newton)
        if not (coarse and middle and fine):
            return
        yield (found := _extrapolate(coarse, middle, fine))
        layer, target = coarse, max(target * np.clip((tol / found.error) ** (2 / 3) / 2, 1 / 100, 1 / 4), LEAST_ERROR)


def _extrapolate(coarse: Layer, middle: Layer, fine: Layer) -> Extrapolated:
    """Halving the steps divides the error by 16, and that of the extrapolated values by 64."""
    bound, eta = fine.bound, coarse.eta

    def outputs(points: Points, spline: Callable[[Array], Array], p: Array) -> Array:
        return np.array(list(bound.model.outputs(points, spline(points.eta), p, bound.c).values()), dtype=float)

    points = Points(eta, unbounded=math.isinf(bound.length), singular=fine.singular)
    spline, p = _without_leading_error(middle, fine)
    values = outputs(points, spline, p)
    for _ in range(MOST_SPLITS):
        if not 0 < np.count_nonzero(points.kinked) < len(eta):
            break
        split = np.flatnonzero(points.kinked)
        mesh = np.insert(points.mesh, split + 1, halved(points.mesh)[2 * split + 1])
        values = outputs(points := Points(mesh, unbounded=points.unbounded, singular=fine.singular), spline, p)
    changes = values - outputs(points, *_without_leading_error(coarse, middle))
    sizes, rows = np.abs(outputs(Sizes(eta, singular=fine.singular), spline, p)), row_sizes(fine.y)
    sizes = np.where(np.isfinite(sizes) & (sizes > LEAST_ERROR * rows.max()), sizes, rows.max())

    first, second = (middle.y[:, ::2] - coarse.y) / rows, (fine.y[:, ::4] - middle.y[:, ::2]) / rows
    unexplained = np.abs(first - 16 * second).max()
    smooth = unexplained < SMOOTH * np.abs(first).max()  # else the rate of convergence is not known
    scale = ErrorScale(values + changes / 63 if smooth else values, sizes)
    # An output's two values may agree by chance, so the profiles' own error is a floor.
    errors = np.maximum(scale.relative(changes), unexplained / 60 * ~scale.near_zero) / (32 if smooth else 2)
    points.infinity = (eta[0] + eta[-1]) / 2
    drift = scale.relative(outputs(points, spline, p) - values) if points.has_limit else 0 * errors
    return Extrapolated(coarse, fine, spline, p, scale, np.maximum(errors, LEAST_ERROR), drift)


def _without_leading_error(coarse: Layer, fine: Layer) -> tuple[Callable[[Array], Array], Array]:
    """y by η, and p, without the error that goes as the step⁴."""
    y, rising = fine.y + halved(fine.y[:, ::2] - coarse.y) / 15, slice(None, None, fine.bound.direction)
    return make_interp_spline(fine.eta[rising], y[:, rising], 7, axis=1), fine.p + (fine.p - coarse.p) / 15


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


DIP_ALLOWED = 100  # a base may dip below 0 by this many times the error
LEAST_NOISE = 1e-9  # of the profiles, however well the outputs agree
UNBOUNDED = 16  # at a resonance, four times the nodes give 256 times the response


def judged_errors(backend: ScipyBackend, estimate: Extrapolated, accepted: float) -> Array:
    """The outputs' absolute errors, with their rounding. Raises NoSolution if the estimate cannot be trusted."""
    model, scale = backend.model, estimate.scale
    if cause := vanishing_coefficient(backend.outline, backend.linearise(estimate.coarse)):
        raise NoSolution(f"No smooth solution: {cause}.")
    _check_functions(estimate)
    bounded = not (backend.bound.half_line or model.free or estimate.fine.singular)
    errors = np.maximum(estimate.errors, EPS * _amplification(estimate) if bounded else 0)
    rounding = _formula_rounding(estimate) if model.cancels else 0 * scale.units
    if (lost := scale.hidden(accepted, np.abs(estimate.fine.y).max()) | (rounding > accepted * scale.units)).any():
        raise NoSolution(f"The output {model.output_names[lost.argmax()]} {LOST_DIGITS}.")
    return np.maximum(errors * scale.units, rounding)


def _check_functions(estimate: Extrapolated) -> None:
    """Those of the unknowns must be real, and must not change between two nodes by more than shows."""
    bound, eta, model = estimate.fine.bound, estimate.fine.eta, estimate.fine.bound.model
    state, noise = (eta, estimate.spline(eta), estimate.p, bound.c), max(estimate.error, LEAST_NOISE)
    for power, base, exponent in model.roots(*state) if model.roots else ():
        if np.any(exponent % 1) and np.min(base) < -DIP_ALLOWED * noise * np.abs(base).max():
            raise NoSolution(f"No real solution: the base of the fractional power {power} is negative in the layer.")
    for first, _ in model.unresolved(*state, noise) if model.unresolved else ():
        raise NoSolution(
            f"A function of the unknowns changes abruptly near {model.eta} = {eta[first]:.6g}, and the mesh does not "
            "resolve that. The spectral method of `lnsgen solve` does."
        )


def _amplification(estimate: Extrapolated) -> float:
    """The relative response to a source. Raises NoSolution if only the mesh's error bounds it, as at a resonance."""
    layer, sizes = estimate.fine, row_sizes(estimate.fine.y).T

    def largest(distance: Array) -> Array:
        shares = (distance[1:] + distance[:-1])[:, None] / (2 * layer.length)
        source = sizes * np.exp(shares) * np.sqrt(2 + np.arange(sizes.size)) / layer.length
        return np.abs(response(*layer.linearised(distance), source) / sizes).max(axis=0)

    coarse, fine = largest(estimate.coarse.distance), largest(layer.distance)
    if not fine.max() < UNBOUNDED * coarse.max():
        model = layer.bound.model
        raise NoSolution(NOT_UNIQUE.format(model.jets[model.rows[fine.argmax()]].rstrip("'")))
    return float(fine.max())


def _formula_rounding(estimate: Extrapolated) -> Array:
    layer = estimate.coarse
    points = Points(layer.eta, unbounded=np.isinf(layer.bound.length), singular=layer.singular)
    y, outputs = estimate.spline(points.eta), layer.bound.model.outputs

    def trial(jitter: Jitter) -> list[Any]:
        def jittered(kind: str) -> Any:
            return lambda *arguments: jitter.once(getattr(points, kind)(*arguments))

        reader = SimpleNamespace(eta=points.eta, **{kind: jittered(kind) for kind in ("at", "integral", "peak")})
        return list(outputs(reader, jitter.once(y), estimate.p, layer.bound.c).values())

    trials = [trial(Jitter(seed)) for seed in range(TRIALS)]
    return spread(np.array(trials, float).T, list(outputs(points, y, estimate.p, layer.bound.c).values()))


TOLERANCE = 1e-9
USABLE = 1e-6  # where no tolerance was asked for and the default is out of reach, this still gives an answer
TIGHTEST = 1e-14
FAR = 1000  # so long a domain is stiff; if the outputs settle before its end, the cut makes no difference
NEGLIGIBLE = 1e-12  # what rounding may leave of a number that is 0, in a dimensionless problem
SINGULAR = (
    " The equations are singular at the {}. solve_bvp can approach such an end, but cannot select the smooth solution "
    "there where the conditions leave others. The spectral method of `lnsgen solve` can."
)


class Result:
    """`outputs` by name, their estimated relative `errors` and the worst `error`; `y` on the mesh `eta`; `free`."""

    def __init__(self, estimate: Extrapolated, errors: Array, notes: tuple[str, ...]) -> None:
        """The `errors` are absolute."""
        self._layer, self._spline, self.notes = estimate.fine, estimate.spline, notes
        model, scale = self._layer.bound.model, estimate.scale
        self.outputs = dict(zip(model.output_names, estimate.outputs.tolist(), strict=True))
        self.errors = dict(zip(self.outputs, scale.stated(errors).tolist(), strict=True))
        self.error, self.values = max(self.errors.values(), default=0.0), dict(self._layer.values)
        self.eta, self.y, self.p = self._layer.eta, estimate.spline(self._layer.eta), estimate.p
        self.free = dict(zip(model.free, self.p.tolist(), strict=True))

    def profile(self, name: str, eta: Any = None) -> Any:
        """An unknown, a derivative of it ("f'") or one of the problem's own profiles, at any η or on the mesh."""
        profiles = self.profiles(eta)
        if name not in profiles:
            raise ValueError(f"There is no profile {name}. The solution has {', '.join(profiles)}.")
        return profiles[name]

    def profiles(self, eta: Any = None) -> dict[str, Any]:
        """All of them, by name."""
        bound, model = self._layer.bound, self._layer.bound.model
        points = np.asarray(self.eta if eta is None else eta, dtype=float)
        eta = points.flatten()
        distance = bound.direction * (eta - bound.wall)
        if not ((distance >= -NEGLIGIBLE) & (distance <= bound.length * (1 + NEGLIGIBLE))).all():
            raise ValueError(f"eta must lie between {bound.wall:g} and {bound.position(bound.length):g}.")
        inner = eta.copy()
        for end in self._layer.singular:  # the equations give no highest derivative there, and a formula may be 0/0
            inner[eta == self.eta[end]] = self.eta[9 * end + 4]
        with np.errstate(all="ignore"):
            y, beside = self._state(eta), self._state(inner)
            highest = model.fun(inner, beside, self.p, bound.c)[model.tops]
            found = dict(zip(model.jets, np.insert(y, model.tops + 1, highest, axis=0), strict=True))
            found |= model.profiles(inner, beside, self.p, bound.c) if model.profiles else {}
        return {name: (values + np.zeros_like(eta)).reshape(points.shape)[()] for name, values in found.items()}

    def _state(self, eta: Any) -> Any:
        """y on the mesh, and by its far field beyond it."""
        bound = self._layer.bound
        beyond = bound.direction * (eta - self.eta[-1]) > 0
        y = self._spline(np.where(beyond, self.eta[-1], eta))
        if bound.half_line:
            y[:, beyond] = far_state(bound, self.y[:, -1], eta[beyond] - self.eta[-1])
        return y

    def __str__(self) -> str:
        digits = {name: min(max(int(-math.log10(error)), 1), 12) for name, error in self.errors.items()}
        lines = [f"{name} = {value:.{digits[name]}g}" for name, value in self.outputs.items()]
        return "\n".join([*lines, f"Estimated relative error: {self.error:.0e}", *self.notes])

    def __repr__(self) -> str:
        return f"<Result {self.outputs}, error {self.error:.0e}>"


def first_solution(model: Model, values: Any, tol: float | None, eta_max: float | None) -> Result:
    if tol is not None and not TIGHTEST <= as_number(tol) < 1:
        raise ValueError(f"tol must be a number from 1e-14 to below 1, such as 1e-9; not {tol!r}.")
    tolerance = Tolerance.of(None if tol is None else as_number(tol), TOLERANCE, USABLE)
    with np.errstate(all="ignore"):
        backend = ScipyBackend(model, values, cut := None if eta_max is None else as_number(eta_max))
        bound = backend.bound
        if not (math.isfinite(bound.wall) and abs(bound.c.edge - bound.wall) > 0):
            raise ValueError(f"At these values the domain, from {bound.wall:g} to {bound.c.edge:g}, is no interval.")
        if eta_max is not None and not (bound.half_line and bound.length > NEGLIGIBLE**0.5):
            raise ValueError(f"eta_max cuts an infinite domain beyond its wall; it cannot be {eta_max!r} here.")
        model, edits = with_current_jacobians(bound)
        backend = ScipyBackend(model, values, cut) if edits else backend
        if bound.half_line and FAR < bound.length < math.inf:
            with suppress(NoSolution):
                uncut = _search(ScipyBackend(model, values, None), Tolerance(tolerance.sought, tolerance.sought), edits)
                if abs(uncut.eta[-1] - bound.wall) < bound.length:
                    return uncut
        return _search(backend, tolerance, edits)


def _search(backend: ScipyBackend, tolerance: Tolerance, edits: tuple[str, ...]) -> Result:
    _check_dropped_terms(backend.bound)
    try:
        estimate, notes = find_first(backend, tolerance)
    except NoSolution as error:
        ends = " and the ".join("edge" if end else "wall" for end in sorted(backend.singular, reverse=True))
        raise NoSolution(f"{error}{SINGULAR.format(ends) if ends else ''}") from None
    return Result(estimate, judged_errors(backend, estimate, tolerance.accepted), (*notes, *edits))


def _check_dropped_terms(bound: BoundModel) -> None:
    for equation, rest in bound.model.dropped(bound.c).items() if bound.model.dropped else ():
        if math.isinf(bound.length) and abs(rest) > NEGLIGIBLE:
            raise NoSolution(
                f"No decaying solution: this level drops terms of equation {equation} that do not vanish at infinity."
                " Cut the domain with eta_max, or solve the full PDE with `lnsgen solve`."
            )


if __name__ == "__main__":
    try:
        print(solve())
    except (NoSolution, ValueError) as failure:
        raise SystemExit(f"Error: {failure}") from None


# Generated by lnsgen, which will not overwrite this file once it is edited. Checksum: f4ebbcc1858be3b1
