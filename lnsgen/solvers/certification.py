"""The judge's last check on a result of another method: the residual between that method's points.

Newton's iteration is run from the result's own profiles, on Chebyshev grids that resolve every feature. How far that
moves each output is the residual weighted by the output's adjoint, and so its true error.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from lnsgen.codegen.loading import bind
from lnsgen.errors import SolveError
from lnsgen.numerics import functionals
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.judge import USABLE, certify
from lnsgen.numerics.certify.scale import ROUNDING, SAFETY
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.profiles import Profiles
from lnsgen.numerics.search.backend import NoSolution, Stopped, Unconverged
from lnsgen.numerics.search.continuation import separation
from lnsgen.numerics.search.routes import SAME_ROOT
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.spectral.adaptivity.adaptation import ONE_MAP, transferred, with_features
from lnsgen.solvers.spectral.backend import SpectralBackend
from lnsgen.solvers.spectral.collocation import collocation, singular_ends
from lnsgen.solvers.spectral.comparison import Refined, iteration_tolerance
from lnsgen.solvers.spectral.continuation import PATIENT, Continuation
from lnsgen.solvers.spectral.driver import TOLERANCE, solve_spectral
from lnsgen.solvers.spectral.leaps import lies_beyond_folds
from lnsgen.solvers.spectral.newton import DiscreteSolution
from lnsgen.solvers.spectral.refinement import refine


def certified(solution: Solution, tol: float | None = None) -> Solution:
    """A truncated or similar problem's solution, with the same outputs, and errors widened to what is measured.

    Its own errors are taken as `ErrorScale.relative` gives them. Raises SolveError if the measured error is beyond the
    user's `tol`, or beyond both `USABLE` and its own.
    """
    case, bound = solution.case, bind(solution.case)
    outputs, errors = (
        np.array([each[name] for name in bound.kernel.outputs]) for each in (solution.outputs, solution.errors)
    )
    corrected = _correct(case, bound, solution.profiles, min(tol or TOLERANCE, TOLERANCE))
    grid, z = corrected.fine.grid, corrected.fine.z
    scale = functionals.error_scale(bound, grid, z, corrected.outputs)
    distances, slack = np.abs(outputs - corrected.outputs), corrected.errors * corrected.scale.units
    # On one map the check's own error is far below its estimate. On elements it is rounding, which all methods share.
    measured = (distances + slack * (len(grid.elements) > 1)) / scale.units
    # An output that is small, but surely not zero, must be right on its own scale.
    allowed = np.where(scale.near_zero, 0, errors * scale.units)
    allowed += (tol or USABLE) * np.where(scale.is_zero(slack), scale.sizes, np.abs(corrected.outputs))
    if (failed := ~(distances - slack <= allowed)).any():
        k = failed.argmax()
        raise SolveError(
            f"The method {solution.method} gives {bound.kernel.outputs[k]} = {outputs[k]:.9g}, but its profiles do "
            "not satisfy the equations between or beyond its points: correcting them gives "
            f"{corrected.outputs[k]:.9g}. Use the default solver."
        )
    # An output that its own error would call zero is held to the measured one, which may tell it from zero.
    bounded = np.minimum(errors, np.maximum((distances + slack) / scale.units, ROUNDING))
    errors = np.maximum(np.where(scale.is_zero(errors * scale.units), bounded, errors), measured)
    verdict = certify(
        bound,
        grid,
        z,
        outputs,
        errors,
        eta_max=case.eta_max,
        tol=tol,
        scale=scale,
        extrapolated=bool(corrected.sequence),
    )
    notes = tuple(dict.fromkeys(solution.notes + verdict.notes))
    return replace(
        solution, outputs=solution.outputs | verdict.outputs, errors=solution.errors | verdict.errors, notes=notes
    )


def certified_march(solution: Solution, reference: Solution, tol: float | None = None) -> Solution:
    """Another method's march, with errors widened to its distance from the default's, which has passed the judge."""
    errors = dict(solution.errors)
    for name, value in solution.outputs.items():
        if not (right := reference.outputs[name]):  # its error is then on the scale of its profile
            continue
        errors[name] = max(errors[name], abs(value / right - 1) - reference.errors[name])
        if not errors[name] <= max(tol or USABLE, SAFETY * solution.errors[name]):
            raise SolveError(
                f"The method {solution.method} gives {name} = {value:.9g}, but a march whose steps follow the "
                f"solution gives {right:.9g}. Use the default solver."
            )
    return replace(solution, errors=errors)


def _check_first(case: Case, root: DiscreteSolution) -> None:
    """Raise SolveError if the first solution has ended at a fold, or is another."""
    if separation(SpectralBackend(case, root.bound), solve_spectral(case, root.bound)[0].fine, root) > SAME_ROOT:
        raise SolveError("This method has found a solution on a later branch. Use the default solver.")


def _correct(case: Case, bound: BoundKernel, profiles: Profiles, tol: float) -> Refined:
    """The discrete solution nearest the profiles, refined; failing that, the default solver's own."""
    old, continuation = profiles.grid, Continuation(bound, case.eta_max)
    grid = with_features(bound, old if len(old.elements) > 1 else replace(old, size=min(old.size // 4 * 4, ONE_MAP)))
    try:
        with one_thread, np.errstate(all="ignore"), suppress(Stopped):
            z = transferred(bound.kernel, profiles.z, old, grid)
            system = collocation(bound.kernel, grid, singular_ends(bound, z, grid.eta))
            if root := continuation.correct(system, bound, z, iteration_tolerance(tol), damping=PATIENT):
                if not case.problem.statement.guess and lies_beyond_folds(root):
                    _check_first(case, root)
                try:
                    return refine(continuation, root, tol)
                except Unconverged as stop:
                    if stop.best and stop.best.error <= USABLE:
                        return stop.best
    except NoSolution as error:
        raise SolveError(str(error)) from None
    return solve_spectral(case, bound)[0]
