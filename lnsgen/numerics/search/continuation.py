"""Following one branch of solutions as the domain lengthens or the values change, never through a fold."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from lnsgen.numerics.search.backend import Linearisation, Outline, R, Stepper, Stopped, Values
from lnsgen.numerics.search.boundaries import Array, between, companion_form, companion_matrices
from lnsgen.numerics.search.corrector import step_growth
from lnsgen.numerics.search.settings import (
    CROSSING_SLOPE,
    CROSSING_STEP,
    DECAYED,
    FORCED,
    FORCED_DOUBLINGS,
    FORCED_LENGTH,
    LINEAR_CONTRACTION,
    LONGEST,
    MOST_CONTRACTION,
    MOST_STEPS,
    PHASE_STEP,
    SAME_LENGTH,
    SHORTEST_AT_CROSSING,
    SHORTEST_IF_FORCED,
    SHORTEST_LENGTHENING,
    SHORTEST_STEP,
    SHRINK,
)
from lnsgen.numerics.search.tail import ABOVE_NOISE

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
