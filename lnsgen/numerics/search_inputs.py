"""The records that the search reads, for the back ends that work on a kernel."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from lnsgen.numerics.certify.surplus import slack_rows
from lnsgen.numerics.conditions import condition_function, edge_rows, off_the_ends, starting_state, with_guess
from lnsgen.numerics.kernel import Array, BoundKernel, Kernel
from lnsgen.numerics.search.backend import Linearisation, Outline, Start, Values
from lnsgen.numerics.search.boundaries import is_anchored
from lnsgen.numerics.search.diagnosis import OVERFLOW
from lnsgen.numerics.search.fitting import fit_profiles
from lnsgen.numerics.search.tail import FarField
from lnsgen.numerics.unfolding import COPY, ONE_TOO_MANY, stated_text

if TYPE_CHECKING:
    from lnsgen.spec.problem import Problem

FAR_FLOOR = 1e-3  # of the size of a condition's terms; a residual that never exceeds it has nothing to decay from


def outline_of(bound: BoundKernel, problem: "Problem | None" = None) -> Outline:
    """Without the problem it serves continuation, but not the choice of routes."""
    return Outline(
        values={name: bound.values[name] for name in bound.kernel.parameters},
        defaults=problem.values if problem else {},
        free={name: problem.free.get(name, 0.0) if problem else 0.0 for name in bound.kernel.free},
        half_line=math.isinf(bound.domain[1]),
        guessed=bool(problem and problem.statement.guess),
        **_names(bound.kernel),
    )


@lru_cache(maxsize=32)
def _names(kernel: Kernel) -> dict[str, Any]:
    def held(row: int) -> str:
        return " or ".join(kernel.jets[jet] for jet in kernel.partial_jets[kernel.partial_rows == row])

    def far_condition(row: int) -> tuple[str, str]:
        surplus = f"; {ONE_TOO_MANY}" if slack_rows(kernel) else ""
        return stated_text(held(row)), kernel.conditions[row - len(kernel.equations)] + surplus

    holds = np.zeros((kernel.residual_count, len(kernel.jets)), bool)
    holds[kernel.partial_rows, kernel.partial_jets] = True
    return {
        "anchored": is_anchored(kernel.orders, holds[len(kernel.equations) :, : kernel.starts[-1]]),
        "eta": f"the folded {kernel.eta}" if COPY.match(kernel.unknowns[0]) else kernel.eta,
        "xi": kernel.xi,
        "jets": tuple(map(stated_text, kernel.jets[: kernel.starts[-1]])),
        "orders": kernel.orders,
        "first_level": [index for index, parent in enumerate(kernel.parents) if parent == index],
        "equations": kernel.equations,
        "far_conditions": list(map(far_condition, edge_rows(kernel))),
        "outputs": kernel.outputs,
    }


def bound_at(bound: BoundKernel, values: Values) -> BoundKernel:
    """The same kernel with these values over its own."""
    return bound if values.items() <= bound.values.items() else bound.kernel.bind({**bound.values, **values})


def whole_length(bound: BoundKernel, eta_max: float | None) -> float:
    """See `Stepper.whole_length`."""
    wall, edge = map(float, bound.domain)
    length = abs(edge - wall) if eta_max is None else (eta_max - wall) * math.copysign(1, edge)
    return length if math.isfinite(wall) and length > 0 else math.nan


def state_at_start(bound: BoundKernel, eta: Array, free: Mapping[str, float], start: Start) -> Array:
    """The state at η, from wall to edge, for any source but a lower level."""
    z = starting_state(bound, eta, {**free, **(start.free or {})}, start.thickness, start.seed)
    if start.source == "guess":
        return with_guess(bound, z, eta)
    if start.source == "fitted":
        kernel, fields = bound.kernel, bound.kernel.starts[-1]

        def equations(state: Array, eta: Array) -> tuple[Array, Array]:
            residuals, partials = bound.linearise(*off_the_ends(np.vstack([state, z[fields:]]), eta))
            return residuals[: len(kernel.equations)], kernel.slopes(partials)

        z[:fields] = fit_profiles(kernel.orders, equations, condition_function(bound, z, eta), eta, z[:fields])
    return z


def linearisation_of(kernel: Kernel, eta: Array, z: Array, partials: Array, singular: bool = False) -> Linearisation:
    """From the partial derivatives that `BoundKernel.linearise` gave. If `singular`, both ends are left out."""
    inner = slice(1, -1) if singular else slice(None)
    return Linearisation(eta[inner], z[: kernel.starts[-1] + len(kernel.free), inner], kernel.slopes(partials)[inner])


def far_field_of(
    kernel: Kernel, eta: Array, residuals: Array, partials: Array, scales: Array, noise: float
) -> FarField:
    """From what `BoundKernel.linearise` gave, the scale of each jet, and the root's relative error."""
    summing, first_level = _far_rows(kernel)
    floors = summing.dot(np.abs(partials[:, -1]) * scales.take(kernel.partial_jets))
    return FarField(eta, residuals.take(edge_rows(kernel), 0), floors, noise, first_level)


@lru_cache(maxsize=32)
def _far_rows(kernel: Kernel) -> tuple[Array, Array]:
    """The matrix that sums each far condition's terms into its floor; and the conditions that hold no ξ-derivative."""
    holds = np.equal.outer(edge_rows(kernel), kernel.partial_rows)
    derived = np.zeros(len(kernel.jets), bool)
    derived[: kernel.starts[-1]] = np.repeat(kernel.parents != np.arange(len(kernel.parents)), np.add(kernel.orders, 1))
    derived[len(kernel.jets) - len(kernel.rates) :] = True
    return FAR_FLOOR * holds, np.flatnonzero(~(holds & derived[kernel.partial_jets]).any(axis=1))


def is_linear(bound: BoundKernel, z: Array, eta: Array) -> bool:
    """Whether the partial derivatives are the same in an unrelated state."""
    ours, others = (bound.linearise(*off_the_ends(state, eta))[1] for state in (z, math.pi * z + 1 / math.e))
    return bool(np.allclose(ours, others, rtol=1e-12, atol=0))


def overflowing_condition(bound: BoundKernel) -> str | None:
    """A condition that is no finite number in any state; see `Backend.obstacle`."""
    kernel, (wall, edge) = bound.kernel, bound.domain
    eta = np.array([wall, edge if math.isfinite(edge) else wall + math.copysign(1, edge)], dtype=float)
    broken = np.ones(len(kernel.conditions), bool)
    for size in (0.5, -0.5, 2.0):
        z = np.full((len(kernel.jets), 2), size)
        broken &= ~np.isfinite(condition_function(bound, z, eta)(*z[: kernel.starts[-1]].T)[0])
    return OVERFLOW.format(kernel.conditions[broken.argmax()]) if broken.any() else None
