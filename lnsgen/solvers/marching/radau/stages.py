"""The stage equations of one Radau IIA step, by a simplified Newton iteration.

At stage i the PDE is F(z_i, Σ_j D_ij z_j) = 0, where D differentiates the step's polynomial. With one Jacobian J by
the state, and w_i M for that by the rates, a correction solves (I ⊗ J + diag(w) D ⊗ M) δ = F. The eigenvectors of
diag(w) D split this into one system J + λM for each real eigenvalue or conjugate pair. The weights w follow the
coefficient of the ξ-terms, which vanishes at the leading edge, so that no stage is far from the shared Jacobian.

A second derivative adds λ²M₂. In a slab of time, the eigenvectors of its own D split the layers in the same way.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from lnsgen.numerics.grids.grid import Array
from lnsgen.solvers.anderson import AndersonAcceleration
from lnsgen.solvers.marching.radau.evolution import Evolution, RateGroup
from lnsgen.solvers.marching.radau.steps import TINY, Interval, Scheme, Step, combine
from lnsgen.solvers.spectral.newton import Factors
from lnsgen.solvers.spectral.stacks import StackedCollocation, StackedKernel

ITERATIONS = 16  # with one set of factors
JACOBIANS = 4  # in one step; a shorter step is cheaper than more
EULER_JACOBIANS = 12  # backward Euler crosses a jump from a poor guess, and its factors are cheap
MARGIN = 3  # on the error that the iteration leaves
DIVERGED = 100  # times the least correction so far
MOST_COUPLED = 2000  # unknowns of all stages along the march; their factors take a quarter of a second
NOISE = 1e-10  # corrections that stop shrinking below this size are rounding
NEWTON_REGION = 0.05  # after a larger correction, backward Euler takes a new Jacobian
DECAY = 10  # errors are measured against a jet's size in the step, but at most this many times its size at the end
DEGENERATE = 1e-6  # a leading coefficient below this share of its greatest value is no measure of its equation
ROUGHER = 0.01  # a highest derivative counts for this much in the iteration, since it takes up the rates' rounding
SHORT = 0.1  # a step, in the logarithm of the distance; that rounding grows as one over a shorter one
Correct = Callable[[Array], Array]  # from the kernel's residuals at each stage to minus the correction of its state


class Stages:
    """The PDE at all stages of one step. States run by stage, layer, jet and point."""

    def __init__(self, evolution: Evolution, system: StackedCollocation, scheme: Scheme, interval: Interval) -> None:
        self.evolution, self.system, self.scheme, self.interval = evolution, system, scheme, interval
        slab, stations = evolution.slab, interval.stations(scheme)
        by_t = scheme.stage_derivative if interval.self_starting else scheme.derivative
        self.along = by_t / interval.speed(scheme.nodes[1:])[:, None]
        self.across = slab.derivative if slab else np.zeros((1, 1))
        self.shape = len(self.along), len(self.across)
        self._before = slab.before(stations, system.grid)[:, None] if slab else np.zeros(0)
        self.values = {**evolution.bound.values, evolution.axis: np.repeat(stations, self.shape[1])}
        if slab:
            self.values[str(evolution.kernel.time)] = np.tile(slab.times, len(stations))
        self._bound = StackedKernel(evolution.kernel, self.values, math.prod(self.shape))

    def set_rates(self, z: Array, start: Array | None = None) -> None:
        """Fill in the rates of states that begin at `start` or, without one, of changes of such states."""
        for orders, rows, sources, *_ in self.evolution.groups:
            values = z.take(sources, 2)
            if start is not None:
                values -= self._before.take(sources, 2) if orders[1] else start.take(sources, 1)
            if orders[1]:
                z[:, :, rows] = (self.across @ values.reshape(*self.shape, -1)).reshape(values.shape)
            else:
                z[:, :, rows] = combine(self.along, values)

    def linearise(self, z: Array) -> tuple[Array, Array]:
        """The residuals and their partial derivatives, with the layers of all stages in one sequence."""
        return self.system.evaluate(self._bound, flatten(z), partials=True)

    def residuals(self, z: Array) -> Array:
        return self.system.evaluate(self._bound, flatten(z), partials=False)[0]

    def respond(self, partials: Array, change: Array, start: Array | None = None) -> Array:
        """The residuals' first-order response to a change of the start and of the states, whose rates it fills in."""
        Stages.set_rates(self, change, start)
        return self.system.layout.summing @ (partials * flatten(change).take(self.system.kernel.partial_jets, 1))

    def rate_jacobian(self, partials: Array, group: RateGroup) -> Array:
        """One stage's Jacobian by one group of rates."""
        return self.system.rate_jacobian(np.where(group.partials[:, None] < 0, 0.0, partials.take(group.partials, 0)))


class JumpStages(Stages):
    """Backward Euler across a jump, but with the rates' coefficients taken half way through the step.

    So u u_x stays the derivative of u²/2. Taken at the end, it would blow a uniform stream off a wall at rest.
    """

    def set_rates(self, z: Array, start: Array | None = None) -> None:
        if start is not None:
            self._start = start
        super().set_rates(z, start)

    def linearise(self, z: Array) -> tuple[Array, Array]:
        moving = (np.arange(z.shape[2]) >= self.system.layout.steady)[:, None]
        middle = np.where(moving, z, (z + self._start) / 2)
        still, with_rates, without = (Stages.linearise(self, each) for each in (z * ~moving, middle, middle * ~moving))
        by_rates = moving.take(self.system.kernel.partial_jets, 0)
        partials = np.where(by_rates, with_rates[1], still[1] + (with_rates[1] - without[1]) / 2)
        return still[0] + with_rates[0] - without[0], partials

    def residuals(self, z: Array) -> Array:
        return self.linearise(z)[0]


def stages_of(evolution: Evolution, system: StackedCollocation, scheme: Scheme, interval: Interval) -> Stages:
    return (JumpStages if scheme.stages == 1 and not interval.near else Stages)(evolution, system, scheme, interval)


def flatten(z: Array) -> Array:
    return z.reshape(-1, *z.shape[2:])


def factorise_coupled(stages: Stages, partials: Array) -> Correct:
    """The exact Jacobian of all stages along the march: dearer, for where one Jacobian cannot stand for all."""
    system, (count, layers) = stages.system, stages.shape
    values, split, join = _diagonalise(stages.across)
    matrices = np.zeros((len(values), count, system.size, count, system.size), values.dtype)
    for stage, own in enumerate(partials[layers // 2 :: layers]):
        matrices[:, stage, :, stage] = system.jacobian(own)
        for group in stages.evolution.groups:
            row = np.linalg.matrix_power(stages.along, group.orders[0])[stage]
            block = stages.rate_jacobian(own, group)[:, None] * row[:, None]
            matrices[:, stage] += np.multiply.outer(values ** group.orders[1], block)
    factors = [Factors(matrix.reshape(count * system.size, -1)) for matrix in matrices]

    def correct(residuals: Array) -> Array:
        vectors = system.vectors(residuals).reshape(count, layers, -1)
        modes = (split @ vectors).transpose(1, 0, 2)
        backs = np.array([own.solve(mode.ravel()) for own, mode in zip(factors, modes, strict=True)])
        backs = (join @ backs.reshape(modes.shape).transpose(1, 0, 2)).real
        return system.states(backs.reshape(count * layers, -1))

    return correct


def factorise_decoupled(stages: Stages, partials: Array, weights: Array) -> Correct:
    """One system for each pair of eigenvalues, along the march and in time."""
    system, groups, (count, layers) = stages.system, stages.evolution.groups, stages.shape
    kernel, layout, middle = system.kernel, system.layout, count // 2 * layers + layers // 2
    sizes = np.abs(np.nan_to_num(partials))
    # A residual may carry any factor of ξ. Give it the same size at every stage.
    totals = (layout.summing * (kernel.partial_jets < layout.steady)) @ sizes
    totals[:, : layout.count] = layout.leading_sums @ sizes
    totals += DEGENERATE * totals.max(axis=2, keepdims=True) + TINY
    scales = totals[middle] / totals
    terms = (sizes * scales.take(kernel.partial_rows, 1))[layers // 2 :: layers].sum(axis=2)
    first = sum(group.holds for group in groups if group.orders == (1, 0))
    strengths = terms @ (first / weights.take(layout.parent_row.take(kernel.partial_jets))) + TINY
    scheme, self_starting = stages.scheme, stages.interval.self_starting
    if self_starting and strengths[0] > strengths[-1] / 2:
        strengths = scheme.nodes[1:]  # D alone has no eigenvectors
    strengths = strengths / strengths[count // 2]
    slope = stages.along[count // 2] @ (strengths - (0 if self_starting else scheme.at_start(strengths)))

    values, split, join = _diagonalise(strengths[:, None] * stages.along)
    in_time = np.zeros(1)
    if stages.evolution.slab:
        in_time, vectors = np.linalg.eig(stages.across)
        split, join = np.kron(split, np.linalg.inv(vectors)), np.kron(join, vectors)
    by_state = system.jacobian(partials[middle])
    by_rates = [(group.orders, stages.rate_jacobian(partials[middle], group)) for group in groups]
    real, factors = [], []
    for along, across in product(values.tolist(), in_time.tolist()):
        real.append(not along.imag and not across.imag)
        a, b = (along.real, across.real) if real[-1] else (complex(along), across)
        powers = 1, a, a * (a - slope)  # (wD)² = w²D² + w'wD
        factors.append(Factors(sum((powers[p] * b**q * matrix for (p, q), matrix in by_rates), by_state + 0 * a)))

    def correct(residuals: Array) -> Array:
        modes = split @ system.vectors(residuals * scales)
        for mode, own, is_real in zip(modes, factors, real, strict=True):
            mode[:] = own.solve(mode.real if is_real else mode)
        return system.states((join @ modes).real)

    return correct


def _diagonalise(matrix: Array) -> tuple[Array, Array, Array]:
    """The eigenvalues, one of each conjugate pair; the matrix to their modes; and that whose real part leads back."""
    values, vectors = np.linalg.eig(matrix)
    kept = values.imag >= 0
    return values[kept], np.linalg.inv(vectors)[kept], (vectors * np.where(values.imag > 0, 2, 1))[:, kept]


class Iteration(NamedTuple):
    sizes: list[float]  # of the corrections, relative

    @property
    def error(self) -> float:
        """What remains: the last correction times its contraction rate."""
        sizes = self.sizes
        return sizes[-1] * MARGIN * (min(sizes[-1] / (sizes[-2] + TINY), 1) if sizes[1:] else MARGIN)

    def is_stuck(self) -> bool:
        """Whether the corrections diverge, or have not halved in three iterations."""
        sizes = self.sizes
        diverges = not sizes[-1] < DIVERGED * min(sizes) + NOISE / DIVERGED
        return diverges or (len(sizes) > 4 and min(sizes[-3:]) > min(sizes[:-3]) / 2)


def iterate(
    stages: Stages, correct: Correct, start: Array, z: Array, back: Array, weights: Array, tol: float
) -> Iteration:
    """Correct z in place with one set of factors, beginning with the correction `back`, for as long as that pays."""
    layout = stages.system.layout
    counted = np.zeros((layout.steady, 1))
    counted[:], counted[layout.tops], counted[layout.judged] = 1, ROUGHER * min(stages.interval.size / SHORT, 1), 1
    counted *= weights[: layout.steady] / math.sqrt(len(back) * back.shape[-1])
    acceleration, iteration = AndersonAcceleration(ITERATIONS), Iteration([])
    for _ in range(ITERATIONS):
        step, size = acceleration.step(back.reshape(1, -1), (back[:, : layout.steady] * counted).reshape(1, -1))
        z -= step.reshape(z.shape)
        stages.set_rates(z, start)
        iteration.sizes.append(size.item())
        far_off = stages.shape == (1, 1) and iteration.sizes[-1] > NEWTON_REGION
        if iteration.error <= tol or iteration.is_stuck() or far_off:
            break
        back = correct(stages.residuals(z))
    return iteration


def solve_step(stages: Stages, start: Array, guess: Array, tol: float) -> Step | None:
    """The step from the state `start`, or None if the iteration from the stages' `guess` does not reach `tol`.

    Neither need be consistent, so interpolated states serve. Call this under `np.errstate(all="ignore")`.
    """
    system, z, is_euler = stages.system, guess.copy(), stages.shape == (1, 1)
    may_couple = stages.scheme.stages * system.size <= MOST_COUPLED
    for attempt in range(EULER_JACOBIANS if is_euler else JACOBIANS if may_couple else JACOBIANS // 2):
        stages.set_rates(z, start)
        residuals, partials = stages.linearise(z)
        if not np.isfinite(residuals.sum()):
            break
        gap = system.gaps(flatten(z)).reshape(z.shape)
        if is_euler or (attempt and may_couple):
            correct = factorise_coupled(stages, partials)
        else:
            correct = factorise_decoupled(stages, partials, stages.evolution.weigh(np.abs(z[-1, -1])))
        back = correct(residuals + stages.respond(partials, gap))
        z += gap
        sizes = (np.abs(flatten(z)) + np.abs(back)).max(axis=2, keepdims=True)
        weights = stages.evolution.weigh(np.minimum(sizes.max(axis=0), DECAY * sizes[-1]), stages.interval.fading)
        iteration = iterate(stages, correct, start, z, back, weights, tol)
        if iteration.error <= max(tol, NOISE):
            first = stages.scheme.at_start(z) if stages.interval.self_starting else start[None]
            return Step(system, stages.scheme, stages.interval, np.concatenate([first, z]), weights, iteration.error)
        if not is_euler and not iteration.sizes[-1] < iteration.sizes[0] / 3:
            if attempt or not may_couple:
                break
            z = guess.copy()
    return None
