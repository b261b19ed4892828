"""One solution of a problem, by the method and at the level asked for."""

from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any

from lnsgen.codegen.loading import bind
from lnsgen.derivation.variants import time_mode
from lnsgen.errors import NotMarchable
from lnsgen.numerics.case import Case
from lnsgen.numerics.options import check_choice, check_domain, checked_tol
from lnsgen.numerics.solution import Solution
from lnsgen.solvers.certification import certified, certified_march
from lnsgen.solvers.spectral.driver import solve_whole

METHODS = ("spectral", "scipy")


def solve(
    problem: Any,
    level: int | str | None = None,
    closure: str = "derivative",
    values: Mapping[str, Any] | None = None,
    method: str = "spectral",
    tol: float | None = None,
    eta_max: float | None = None,
) -> Solution:
    """Solve a Problem, a spec's path or a bundled example, with no guess and no choice of grid.

    `level` is 1, 2, ... or "full", the PDE itself. It defaults to the spec's, else to "full" (2 for method "scipy").
    `values` override the spec's. `tol` is the outputs' relative error: 1e-9 by default, 1e-7 when marching. `eta_max`
    cuts an infinite domain. Raises SpecError for a wrong call, and SolveError if no trustworthy answer exists.
    """
    check_choice("method", method, METHODS)
    case = Case.checked(problem, level, closure, values, eta_max, default_level(method))
    try:
        return solve_case(case, method, checked_tol(tol))
    except NotMarchable as refusal:
        from lnsgen.solvers.rescaled import with_advice

        raise with_advice(case, refusal) from None


def default_level(method: str) -> int | str:
    return 2 if method == "scipy" else "full"


def is_marched(case: Case) -> bool:
    """Whether it is the full PDE, or is wanted at a time."""
    return case.level == "full" or time_mode(case.problem, case.values) == "unsteady"


def solve_case(case: Case, method: str = "spectral", tol: float | None = None) -> Solution:
    began = perf_counter()
    if case.at_separation and method == "spectral":
        from lnsgen.solvers.marching.separation import march_to_separation

        solution = march_to_separation(case, tol)
    elif method == "scipy" and is_marched(case):
        from lnsgen.solvers.marching.march import march
        from lnsgen.solvers.scipy.box.method import march_with_scipy

        solution = certified_march(march_with_scipy(case, tol), march(case), tol)
    elif method == "scipy":
        from lnsgen.solvers.scipy.method import solve_with_scipy

        solution = certified(solve_with_scipy(case, tol), tol)
    elif is_marched(case):
        from lnsgen.solvers.marching.march import march

        solution = march(case, tol)
    else:
        bound = bind(case)
        check_domain(bound, case.eta_max)
        solution = solve_whole(case, bound, tol)
    return replace(solution, seconds=perf_counter() - began)
