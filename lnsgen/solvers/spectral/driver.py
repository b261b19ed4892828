"""The spectral solver: the search, run on Chebyshev collocation."""

import numpy as np

from lnsgen import progress
from lnsgen.errors import SolveError
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.judge import USABLE, certify
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.profiles import Profiles
from lnsgen.numerics.search.backend import NoSolution
from lnsgen.numerics.search.settings import Tolerance
from lnsgen.numerics.search.strategy import find_first
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.spectral.adaptivity.adaptation import inside_cut
from lnsgen.solvers.spectral.backend import SpectralBackend
from lnsgen.solvers.spectral.comparison import Refined
from lnsgen.solvers.spectral.slow_decay import limiting_state, with_far_profiles

TOLERANCE = 1e-9
AT_SWITCH = (
    "A term jumps where {} changes sign, and Newton's iteration cannot follow a jump whose place depends on the "
    "unknowns. Smooth it over a small width, with tanh in place of sign or step."
)
EXTRAPOLATED = "The far field falls only as a power, so outputs and profiles are extrapolated to infinity."


def solve_spectral(case: Case, bound: BoundKernel, tol: float | None = None) -> tuple[Refined, tuple[str, ...]]:
    """The first solution, or the one near the spec's guess, with what must be said of it. Raises SolveError.

    A kernel's rates are taken as 0.
    """
    tolerance = Tolerance.of(tol, TOLERANCE, USABLE)
    try:
        with one_thread, np.errstate(all="ignore"):
            return find_first(SpectralBackend(case, bound, tolerance.sought), tolerance, progress.report)
    except NoSolution as error:
        switches = bound.kernel.module.SWITCHES
        cause = f"No solution was found. {AT_SWITCH.format(switches[0])}" if switches else str(error)
        raise SolveError(cause) from None


def solve_whole(case: Case, bound: BoundKernel, tol: float | None = None) -> Solution:
    """One solution by itself, whose profiles are worth more work than those of a study's many."""
    refined, notes = solve_spectral(case, bound, tol)
    if refined.power_tail:
        with one_thread, np.errstate(all="ignore"):
            refined = with_far_profiles(refined, tol or TOLERANCE)
    return as_solution(case, refined, notes, tol, refined.fine.partials)


def as_solution(
    case: Case, refined: Refined, notes: tuple[str, ...], tol: float | None = None, partials: Array | None = None
) -> Solution:
    """The result, if it passes the judge. A followed root has the `partials` of an earlier one, so it gives none."""
    bound, grid, z = refined.fine.bound, refined.fine.grid, refined.fine.z
    verdict = certify(
        bound,
        grid,
        z,
        refined.outputs,
        refined.errors,
        eta_max=case.eta_max,
        tol=tol,
        scale=refined.scale,
        partials=partials,
        extrapolated=bool(refined.sequence),
    )
    if refined.sequence:
        grid, z = limiting_state(refined.sequence)
        notes += () if refined.power_tail else (EXTRAPOLATED,)
    elif case.eta_max is None and (inner := inside_cut(refined.fine)) is not grid:
        grid, z = inner, z[:, : inner.size]
    return Solution(
        case=case.as_solved(bound),
        method="spectral",
        outputs=verdict.outputs,
        errors=verdict.errors,
        profiles=Profiles.of(bound, grid, z, power_tail=bool(refined.sequence) or grid is not refined.fine.grid),
        notes=bound.kernel.notes + notes + verdict.notes,
    )
