"""The default recipe: the search, run on networks of one hidden layer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from lnsgen import progress
from lnsgen.errors import SolveError, unresolved
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.judge import Verdict, certify
from lnsgen.numerics.history import History
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.profiles import Profiles
from lnsgen.numerics.search.backend import NoSolution
from lnsgen.numerics.search.settings import Tolerance
from lnsgen.numerics.search.strategy import find_first
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.threads import one_thread
from lnsgen.numerics.training import Training
from lnsgen.pinn.emitted import Emitted
from lnsgen.pinn.interruption import Interrupted
from lnsgen.pinn.recipes.backend import NetworkBackend
from lnsgen.pinn.recipes.refinement import Judged
from lnsgen.pinn.recipes.trainer import Trainer

TOLERANCE = 1e-8
USABLE = 1e-6  # where no tolerance was asked for and the default is out of reach, this still gives an answer


def train_newton(
    case: Case, bound: BoundKernel, tol: float | None, seed: int, device: torch.device, emitted: Emitted | None = None
) -> Solution:
    """On the kernel's residuals, or on those of an `emitted` module."""
    backend = NetworkBackend(case, bound, Trainer(bound.kernel, case.problem.free, seed, device, emitted))
    tolerance, names = Tolerance.of(tol, TOLERANCE, USABLE), bound.kernel.outputs

    def solution(judged: Judged, verdict: Verdict) -> Solution:
        stage, refined = judged.fine, backend.refinement.judged if backend.refinement else []
        snapshots = {one.step: one.profiles for one in (backend.latest, *(each.fine for each in refined)) if one}
        history = replace(History.of(backend.trainer.losses), snapshots=snapshots)
        network, tol = stage.network, tolerance.sought
        return Solution(
            case=case.as_solved(bound),
            method="pinn",
            outputs=verdict.outputs,
            errors=verdict.errors,
            profiles=Profiles.of(bound, *stage.on_grid),
            notes=bound.kernel.notes + verdict.notes,
            training=Training(network, history, tol=tol, residual=stage.residual, width=network.width),
        )

    try:
        with _on_one_thread(), torch.inference_mode(False), torch.no_grad(), np.errstate(all="ignore"):
            best, notes = find_first(backend, tolerance, progress.report)
            grid, z = best.fine.on_grid
            verdict = certify(bound, grid, z, best.outputs, best.errors, eta_max=case.eta_max, tol=tol)
    except NoSolution as error:  # every study runs the solver first
        raise SolveError(f"No network could be trained. {unresolved(error, tol)}") from None
    except KeyboardInterrupt:
        best = backend.refinement and backend.refinement.best
        if not best and backend.latest:  # nothing is known of a rough network's error
            best = Judged(backend.latest, np.full(len(names), np.inf))
        if not best:
            raise
        outputs, errors = (dict(zip(names, part.tolist(), strict=True)) for part in (best.outputs, best.errors))
        raise Interrupted(solution(best, Verdict(outputs, errors, ()))) from None
    # The judge's notes come later, from `solvers.certification`, which may still tell a small output from zero.
    found = solution(best, replace(verdict, notes=notes))
    if emitted:
        emitted.check_outputs(found, bound)
    return found


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """The matrices are small, and the result then does not depend on the machine's cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_thread:
            yield
    finally:
        torch.set_num_threads(threads)
