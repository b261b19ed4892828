"""The SciPy method: the generated standalone module, loaded as it is."""

import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from lnsgen.codegen.loading import bind
from lnsgen.derivation.variants import Variant
from lnsgen.errors import SolveError, SpecError, unresolved
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.grids.elements import POINTS, Elements
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel
from lnsgen.numerics.options import check_domain
from lnsgen.numerics.profiles import Profiles
from lnsgen.numerics.solution import Solution
from lnsgen.solvers.spectral.collocation import layout_of
from lnsgen.solvers.spectral.driver import solve_whole
from lnsgen.spec.problem import Problem
from lnsgen.storage.files import PACKAGE, TEMPLATES, cached_text, source_digest

PROFILE_ERROR = 1e-9  # the module's spline between its nodes is no better
MAP_STEPS = 40  # a map's width, in the mesh's shortest steps: about the thinnest layer's thickness
_modules: dict[str, ModuleType] = {}


def solve_with_scipy(case: Case, tol: float | None) -> Solution:
    bound = bind(case)
    check_domain(bound, case.eta_max)
    module = _module(case.problem, case.level, bound.kernel)
    try:
        result = run_module(module, bound, tol, case.eta_max)
    except SolveError as error:
        failure = unresolved(error, tol)
    else:
        return _as_solution(case, bound, result)
    solve_whole(case, bound)  # if the default solver fails too, it names the cause
    raise SolveError(failure)


def _as_solution(case: Case, bound: BoundKernel, result: Any) -> Solution:
    kernel = bound.kernel
    return Solution(
        case=case.as_solved(bound),
        method="scipy",
        outputs=result.outputs,
        errors=result.errors,
        profiles=Profiles.of(bound, *_on_chebyshev_points(getattr(result, "standard", result), kernel)),
        notes=kernel.notes + result.notes,
    )


def run_module(module: ModuleType, bound: BoundKernel, tol: float | None, eta_max: float | None) -> Any:
    """A generated module's own result, with its errors raised as ours."""
    try:
        return module.solve({name: bound.values[name] for name in module.VALUES}, tol=tol, eta_max=eta_max)
    except module.NoSolution as error:
        raise SolveError(str(error)) from None
    except ValueError as error:
        raise SpecError(str(error)) from None


def _module(problem: Problem, level: int | str, kernel: Kernel) -> ModuleType:
    """The module for the same system as the kernel: the general one, or the same limit."""
    parts = problem.fingerprint, problem.title, problem.values, problem.free, level, kernel.closure, kernel.pinned

    def emit() -> str:
        from lnsgen.codegen.kernel_source import kernel_system
        from lnsgen.codegen.standalone import Subject
        from lnsgen.codegen.targets.scipy_source import scipy_source
        from lnsgen.derivation.passes.limits import limit

        system = kernel_system(problem, kernel.level, kernel.closure, Variant("steady"))
        system = limit(system, kernel.pinned) if kernel.pinned else system
        return scipy_source(Subject(level, system, problem.values, problem.free))

    return load_module(f"scipy {parts}", emit)


def load_module(key: str, emit: Callable[[], str]) -> ModuleType:
    if key not in _modules:
        module = ModuleType("lnsgen_scipy")
        sys.modules[module.__name__] = module  # dataclasses look their module up
        exec(cached_text(key + _runtime_digest(), emit), vars(module))
        _modules[key] = module
    return _modules[key]


@cache
def _runtime_digest() -> str:
    """Of the text that goes into the module, beyond what every entry of the cache is keyed on."""
    return source_digest([TEMPLATES / "scipy", TEMPLATES / "common", PACKAGE / "numerics", PACKAGE / "solvers/scipy"])


def _on_chebyshev_points(result: Any, kernel: Kernel) -> tuple[Grid, Array]:
    """The profiles on one map that crowds where the mesh does or, if that would lose digits, on elements."""
    mesh, judged = result.eta, layout_of(kernel).judged
    wall, edge, shares = float(mesh[0]), float(mesh[-1]), (mesh - mesh[0]) / (mesh[-1] - mesh[0])

    def state(eta: Array) -> Array:
        known = result.profiles(eta) | result.free
        return np.array([known.get(name, 0.0) + np.zeros(len(eta)) for name in kernel.jets])  # time derivatives are 0

    allowed = max(result.error, PROFILE_ERROR) * jet_sizes(kernel, state(mesh), edge - wall)[judged]

    def resolves(grid: Grid) -> bool:
        return bool((np.abs(state(grid.eta)[judged] @ grid.tails).max(axis=1) <= allowed).all())

    def elements(first: int, last: int) -> list[Grid]:
        """Between two nodes, halving the count of intervals until each part is resolved."""
        if last - first <= POINTS // 2 or resolves(Grid(POINTS, mesh[first], mesh[last])):
            return [Grid(POINTS, float(shares[first]), float(shares[last]))]
        return elements(first, (first + last) // 2) + elements((first + last) // 2, last)

    steps = np.diff(shares)
    focus = float(shares[steps.argmin()]) if steps[0] > 4 * steps.min() else 0.0
    maps = (Grid(size, wall, edge, MAP_STEPS * float(steps.min()), focus) for size in (64, 128))
    grid = next(filter(resolves, maps), None) or Elements.of(wall, edge, elements(0, len(mesh) - 1))
    return grid, state(grid.eta)
