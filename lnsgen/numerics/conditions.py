"""A kernel's conditions, put to the uses in `boundaries`: starting states, and the check of the far field."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from lnsgen.errors import SolveError
from lnsgen.numerics.certify.surplus import check_surplus
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.kernel import Array, BoundKernel, Kernel
from lnsgen.numerics.search.boundaries import NUDGE, Conditions, far_degrees, starting_profiles
from lnsgen.spec.data.table import RANGE_GUARD

INWARD = 4e-16  # relative: the next floating-point number but one
DIP, LEAST_DIP = 100, 1e-6  # a profile may dip below 0 by this many times the outputs' error, or by this share
NO_BASE = 1e-12  # a base that is 0 throughout holds this much rounding
KEPT_STARTS = 32

_starts: dict[tuple[Any, ...], Array] = {}


@lru_cache(maxsize=32)
def edge_rows(kernel: Kernel) -> Array:
    """Which of the kernel's residuals are conditions at the edge."""
    return len(kernel.equations) + np.flatnonzero(kernel.sides)


@lru_cache(maxsize=32)
def degrees(kernel: Kernel) -> tuple[int, ...]:
    """The degree of each unknown's polynomial in the far field."""
    held = kernel.partial_jets[np.isin(kernel.partial_rows, edge_rows(kernel))]
    return far_degrees(kernel.orders, np.isin(np.arange(len(kernel.jets)), held))


def has_linear_conditions(kernel: Kernel) -> bool:
    return _condition_places(kernel)[3]


def starting_state(
    bound: BoundKernel, eta: Array, free: Mapping[str, float], thickness: float | None = 1.0, seed: float = 0.0
) -> Array:
    """A state at η, from wall to edge, that meets the conditions. It decays over `thickness`, or is polynomial."""
    if (used := _condition_coefficients(bound.kernel)) is None:
        return _fit_start(bound, eta, free, thickness, seed)
    # Most parameters enter no condition, so a loop over them has one start.
    key = bound.kernel, eta.tobytes(), *free.items(), thickness, seed, bound.coefficients.take(used, 0).tobytes()
    if key not in _starts:
        if len(_starts) >= KEPT_STARTS:
            _starts.clear()
        _starts[key] = _fit_start(bound, eta, free, thickness, seed)
    return _starts[key].copy()


@lru_cache(maxsize=32)
def _condition_coefficients(kernel: Kernel) -> Array | None:
    """Those through which alone the parameters enter the conditions; None if one holds a nonlinear function."""
    terms = [term for term in kernel.module.TERMS if len(kernel.equations) <= term[0] < kernel.residual_count]
    if any(factor > len(kernel.jets) for *_, monomial in terms for factor in kernel.module.MONOMIALS[monomial]):
        return None
    return np.array([coefficient for _, _, coefficient, _ in terms], np.intp)


def _fit_start(
    bound: BoundKernel, eta: Array, free: Mapping[str, float], thickness: float | None, seed: float
) -> Array:
    kernel = bound.kernel
    fields = int(kernel.starts[-1])
    z = np.zeros((len(kernel.jets), len(eta)))
    for row, name in enumerate(kernel.free, fields):
        z[row] = free.get(name, 0.0)  # a free constant's ξ-derivative starts at 0
    far, steps = None if thickness is None else degrees(kernel), 1 if has_linear_conditions(kernel) else 8
    conditions = condition_function(bound, z, eta)
    z[:fields] = starting_profiles(kernel.orders, far, conditions, eta, thickness or 1.0, seed, steps)
    return z


def condition_function(bound: BoundKernel, z: Array, eta: Array) -> Conditions:
    """The conditions on the domain of η, with the free constants of this state."""
    kernel, fields = bound.kernel, int(bound.kernel.starts[-1])
    ends, places = off_the_ends(z[:, :2], eta[:: len(eta) - 1])
    residual_places, partial_places, slope_places, _ = _condition_places(kernel)

    def conditions(wall: Array, edge: Array) -> tuple[Array, Array, Array]:
        ends[:fields, 0], ends[:fields, 1] = wall, edge
        residuals, partials = bound.linearise(ends + NUDGE, places)
        slopes = np.zeros((2, len(kernel.sides), fields))
        slopes.put(slope_places, partials.take(partial_places))
        return residuals.take(residual_places), slopes[0], slopes[1]

    return conditions


@lru_cache(maxsize=32)
def _condition_places(kernel: Kernel) -> tuple[Array, Array, Array, bool]:
    """Flat indices of the conditions and their partials at the ends and in the Jacobians; and if all are linear."""
    equations, fields, sides = len(kernel.equations), kernel.starts[-1], np.array(kernel.sides, dtype=np.intp)
    partials = np.flatnonzero((kernel.partial_rows >= equations) & (kernel.partial_jets < fields))
    rows = kernel.partial_rows[partials] - equations
    return (
        2 * (equations + np.arange(len(sides))) + sides,
        2 * partials + sides[rows],
        (sides[rows] * len(sides) + rows) * fields + kernel.partial_jets[partials],
        kernel.varying.isdisjoint((kernel.residual_count + partials).tolist()),
    )


def with_guess(bound: BoundKernel, z: Array, eta: Array) -> Array:
    """The state with the spec's `guess` put in, for the unknowns that have one."""
    kernel, z = bound.kernel, z.copy()
    for name, rows in bound.guess(eta).items():
        for row, values in enumerate(rows, kernel.starts[kernel.unknowns.index(name)]):
            z[row] = values
    return z


def check_real(bound: BoundKernel, z: Array, eta: Array, error: float) -> None:
    """Refuse a solution in which a fractional power's base is negative by more than its error explains.

    Kernels take the real part of such a power, so that a profile may dip below 0 by rounding. A solution that
    misses a surplus condition is refused here too.
    """
    check_surplus(bound, z, eta, error)
    module = bound.kernel.module
    if not module.ROOTS:
        return
    for text, (base, exponent) in zip(module.ROOTS, module.roots(elementary, z, eta, bound.coefficients), strict=True):
        base = base + np.zeros_like(eta)
        if np.any(exponent % 1) and base.min() < -max(DIP * error, LEAST_DIP) * np.abs(base).max() - NO_BASE:
            if (table := text.removeprefix(RANGE_GUARD.format(""))) != text:
                raise SolveError(
                    f"The solution needs the table {table} outside its range, by {-base.min():.3g}, near "
                    f"{bound.kernel.eta} = {eta[base.argmin()]:.3g}. Extend the table."
                )
            raise SolveError(
                f"No real solution: the base of the power {text} is negative ({base.min():.3g}) near "
                f"{bound.kernel.eta} = {eta[base.argmin()]:.3g}. If its size is meant, write abs(...) round it."
            )


def off_the_ends(z: Array, eta: Array) -> tuple[Array, Array]:
    """The state and η moved by a rounding error, so that a division by 0 at an end spoils no other residual."""
    inward, direction = eta.copy(), 1 if eta[-1].real > eta[0].real else -1
    inward[0] += direction * (INWARD * abs(eta[0]) + NUDGE)
    inward[-1] -= direction * (INWARD * abs(eta[-1]) + NUDGE)
    return z + NUDGE, inward


def beside_the_ends(evaluate: Callable[[Array, Array], Array], z: Array, eta: Array) -> Array:
    """What is evaluated `off_the_ends`. The state is moved only if it must be, since a field may be smaller still."""
    nudged, inward = off_the_ends(z, eta)
    found = evaluate(z, inward)
    return found if np.isfinite(found).all() else evaluate(nudged, inward)
