"""Far fields for which no domain is long enough: roots on a sequence of lengths, and their limit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from lnsgen.numerics import functionals
from lnsgen.numerics.certify.agreement import until_agreed
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.search.continuation import separation
from lnsgen.solvers.spectral.adaptivity.adaptation import far_field, inside_cut, largest_size, transferred
from lnsgen.solvers.spectral.adaptivity.planning import decay_power, unreached_by
from lnsgen.solvers.spectral.comparison import Refined, compare, iteration_tolerance, with_earlier
from lnsgen.solvers.spectral.conditioning import rounding_errors
from lnsgen.solvers.spectral.continuation import PATIENT, Continuation, is_longest
from lnsgen.solvers.spectral.newton import DiscreteSolution

IN_SIGHT = 0.03  # a remainder below which the far field's law of decay shows
FEWEST_POINTS, MOST_POINTS = 96, 128  # of the grids, whose own error must not disturb the sequence
FEWEST_LENGTHS, MOST_LENGTHS = 5, 24
POWER_RATIO, POWER_LENGTHS = 2**0.75, 14  # lengths over three decades
STEEP_POWER = 3.5  # a tail that falls faster is below 1e-10 at η = 1000
WYNN_COLUMNS = 9  # they remove four powers; more would only magnify rounding
CONVERGING = 0.85  # the largest ratio of successive steps of a sequence that is taken to converge
COMBINED = 5  # roots that make up extrapolated profiles
RANK = 3e-11  # relative singular values below this are the roots' own errors
WINDOW_RATIO = 2**0.25
WINDOW_LENGTH = 1e3  # two exponential modes differ by more than rounding allows long before this
WINDOW_PATIENCE = 8  # lengths without progress; the domain has then grown fourfold


def length_sequence(
    continuation: Continuation, root: DiscreteSolution, ratio: float, tol: float
) -> Iterator[DiscreteSolution]:
    """Roots on domains that grow from a quarter of this one's, once the far field is in sight and until one fails.

    They have many points, and two sizes in turn, so that a difference between neighbours holds both kinds of error.
    """
    size = min(max(2 * root.grid.size, FEWEST_POINTS), MOST_POINTS, largest_size(root.bound.kernel) - 8)
    wall, length, started = root.grid.wall, root.grid.length / 4, False
    for count in range(MOST_LENGTHS):
        points = size + 8 * (count % 2) if len(root.grid.elements) == 1 else 2 * root.grid.size
        found = continuation.moved(root, points, wall + length * ratio**count, tol, damping=PATIENT)
        if found and (started or _is_in_sight(continuation, found, root)):
            started, root = True, found
            yield found
        if is_longest(found.grid) if found else started:
            return


def _is_in_sight(continuation: Continuation, cut: DiscreteSolution, root: DiscreteSolution) -> bool:
    """Whether a shorter domain shows the root's far field. On one that is too short, another mode may be found."""
    decayed = not unreached_by(cut) and far_field(cut).remainder < IN_SIGHT
    has_modes = len(continuation.outline.free) > len(continuation.outline.slack)
    return decayed and not (has_modes and separation(continuation, cut, root) > IN_SIGHT)


def in_window(continuation: Continuation, root: DiscreteSolution, tol: float) -> Refined | None:
    """The best agreement of three lengths that are close together.

    Where a second mode decays too, but more slowly (a heat source on a stretching sheet), the far condition tells the
    two apart less well the longer the domain, until rounding takes over. The fast mode shows in a window of lengths.
    """
    roots = length_sequence(continuation, root, WINDOW_RATIO, iteration_tolerance(tol))
    pairs = pairwise(compare(*pair, tol) for pair in pairwise(roots))
    triples = (with_earlier(latest, earlier) for earlier, latest in pairs)
    return until_agreed(triples, lambda refined: refined.error <= tol, WINDOW_PATIENCE)[0]


def extrapolate(continuation: Continuation, root: DiscreteSolution, tol: float) -> Refined | None:
    """The outputs' limit, where the far field falls as a power of η."""
    if not (roots := _power_sequence(continuation, root, tol)):
        return None
    table = np.array([functionals.evaluate(root.bound, root.grid, root.z) for root in roots])
    values, bounds = np.array([limit(sequence) for sequence in table.T]).reshape(-1, 2).T
    if len(roots[0].grid.elements) > 1:  # all share the rounding beside a narrow feature
        bounds = np.maximum(bounds, rounding_errors(roots[0], table[0]))
    scale = functionals.error_scale(root.bound, root.grid, root.z, values)
    return Refined(roots[-2], roots[-1], values, scale.relative(bounds), False, scale, sequence=roots)


def with_far_profiles(refined: Refined, tol: float) -> Refined:
    """With the roots from which its profiles are extrapolated, if they fall so slowly that they are read far out."""
    root = refined.power_tail
    if not root or decay_power(root) > STEEP_POWER or len(root.grid.elements) > 1:
        return refined
    return replace(refined, sequence=_power_sequence(Continuation(root.bound, None), root, tol))


def _power_sequence(continuation: Continuation, root: DiscreteSolution, tol: float) -> tuple[DiscreteSolution, ...]:
    """None at all if there are too few."""
    roots = length_sequence(continuation, root, POWER_RATIO, iteration_tolerance(tol) / 10)
    return found if len(found := tuple(islice(roots, POWER_LENGTHS))) >= FEWEST_LENGTHS else ()


def limit(sequence: Array) -> tuple[float, float]:
    """The limit of a sequence whose error is a sum of geometric terms, and a bound on that limit's error.

    A tail that falls as powers of the length gives such a sequence. Wynn's ε algorithm removes one more term with each
    second column. An entry is believed as far as it agrees with the two before it in its column.
    """
    steps = np.abs(np.diff(sequence))
    best = sequence[-1], np.inf
    before, column = np.zeros(len(sequence) + 1), sequence
    for order in range(WYNN_COLUMNS):
        if order % 2 == 0 and len(column) >= 3:
            changes = np.abs(np.diff(column))
            errors = 2 * np.maximum(changes[1:], changes[:-1])
            if order:  # the algorithm finds a "limit" for a sequence that grows, too
                errors[~(steps[order + 1 :] < CONVERGING * steps[order:-1])] = np.inf
            else:  # what a slow sequence has still to go is many of its steps
                errors /= 1 - np.clip(np.nan_to_num(changes[1:] / changes[:-1]), 1 / 2, 1 - 1 / 50)
            errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
            if errors.min() < best[1]:
                best = column[errors.argmin() + 2], errors.min()
        before, column = column, before[1:-1] + 1 / np.diff(column)
    return best


def limiting_state(roots: Sequence[DiscreteSolution]) -> tuple[Grid, Array]:
    """The limit of the last roots' profiles, on the domain that they share, by reduced rank extrapolation.

    It is the combination of successive roots, with weights that add up to 1, that changes least along the sequence.
    """

    def states_on(chosen: Sequence[DiscreteSolution]) -> Array:
        shared = inside_cut(chosen[0])
        return np.array([transferred(root.bound.kernel, root.z, root.grid, shared) for root in chosen])

    count, fitted = min(COMBINED, (len(roots) + 1) // 2), roots[-2 * COMBINED :]
    steps = np.diff((states_on(fitted) * fitted[0].weights).reshape(len(fitted), -1), axis=0)
    *earlier, last = np.lib.stride_tricks.sliding_window_view(steps, count, axis=0).reshape(-1, count).T
    shares = np.linalg.lstsq((earlier - last).T, -last, rcond=RANK)[0]
    states = states_on(roots[-count:])
    return inside_cut(roots[-count]), states[-1] + np.tensordot(shares, states[:-1] - states[-1], 1)
