"""Chebyshev collocation as a back end of the search."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from lnsgen.codegen.loading import bind
from lnsgen.numerics.case import Case
from lnsgen.numerics.conditions import has_linear_conditions, starting_state
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel
from lnsgen.numerics.search.backend import Start, Stopped, Values
from lnsgen.numerics.search.continuation import vary
from lnsgen.numerics.search.routes import Routes
from lnsgen.numerics.search.settings import LAYER, LEAPT, SAFE_CONTRACTION, SHORT_DOMAIN
from lnsgen.numerics.search_inputs import is_linear, outline_of, overflowing_residual, state_at_start
from lnsgen.solvers.spectral.adaptivity.adaptation import with_features
from lnsgen.solvers.spectral.adaptivity.planning import least_size
from lnsgen.solvers.spectral.collocation import collocation, layout_of, singular_ends
from lnsgen.solvers.spectral.comparison import Refined, iteration_tolerance
from lnsgen.solvers.spectral.conditioning import undetermined_constant
from lnsgen.solvers.spectral.continuation import PATIENT, Continuation
from lnsgen.solvers.spectral.factors import Factors
from lnsgen.solvers.spectral.leaps import has_turned_over, lies_beyond_folds
from lnsgen.solvers.spectral.newton import CHEAP_UNKNOWNS, DiscreteSolution
from lnsgen.solvers.spectral.refinement import refine
from lnsgen.solvers.spectral.viscosity import VISCOSITY, ViscousKernel, small_leading_terms

HASTY = 0.3  # the damping allowed in a try that is not patient
COARSE, FINE = 16, 48  # points of a first grid
START_TOLERANCE = 1e-2  # of Newton's iteration there; the next grid's finishes the work

_kept_grid = lru_cache(maxsize=32)(Grid)  # with its points, which like problems share


class SpectralBackend(Continuation):
    oriented = True

    def __init__(self, case: Case, bound: BoundKernel, tol: float = START_TOLERANCE) -> None:
        super().__init__(bound, case.eta_max)
        self.case, self.tol, self.outline = case, tol, outline_of(bound, case.problem)

    def start(self, values: Values, start: Start) -> DiscreteSolution | None:
        bound = self.at(values)
        if start.source == "lower level":
            return self._from_lower_level(bound)
        if start.source == "viscous":
            return self._from_more_viscosity(bound)
        size, tol = max(FINE if start.fine else COARSE, start.points // 4 * 4), START_TOLERANCE
        final = bound is self.bound and not start.seed and start.length == self.whole_length(values)
        if final and size < (least := least_size(self.tol)) <= CHEAP_UNKNOWNS // len(bound.kernel.orders):
            size, tol = least, iteration_tolerance(self.tol)  # fit to be compared, which saves a grid
        width = 2 * start.thickness / start.length if start.thickness else Grid.width
        grid = with_features(bound, _kept_grid(size, *self.span(bound, start.length), width))
        z = state_at_start(bound, grid.eta, self.outline.free, start)
        root = self._from_state(bound, grid, z, tol, PATIENT if start.patient else HASTY)
        # Profiles that are fitted to the equations, or to nonlinear conditions, may themselves lie beyond a fold.
        fitted = start.source == "fitted" or not has_linear_conditions(bound.kernel)
        wild = root and root.contraction_rate > SAFE_CONTRACTION and start.source != "guess"
        if root and (lies_beyond_folds(root) if fitted else wild and has_turned_over(root)):
            root.contraction_rate = LEAPT
        return root

    def _from_lower_level(self, bound: BoundKernel) -> DiscreteSolution | None:
        """From the first solution of the level below, with the further ξ-derivatives 0."""
        if isinstance(level := bound.kernel.level, str) or level == 1:
            return None
        case = replace(self.case.as_solved(bound), level=level - 1)
        backend = SpectralBackend(case, bind(case))
        backend.budget = self.budget
        with suppress(Stopped):
            lower = Routes(backend).first(backend.outline.values)
            known = dict(zip(lower.bound.kernel.jets, lower.z, strict=True))
            z = np.array([known.get(name, np.zeros(lower.grid.size)) for name in bound.kernel.jets])
            return self._from_state(bound, lower.grid, z, START_TOLERANCE, PATIENT)
        return None

    def _from_more_viscosity(self, bound: BoundKernel) -> DiscreteSolution | None:
        """From the first solution with the small leading coefficients raised, followed as they fall again."""
        ends = self.span(bound, LAYER if self.unbounded else self.whole_length(bound.values))
        leading, factor = small_leading_terms(bound, Grid(COARSE, *ends).eta)
        if not 1 < factor < math.inf:
            return None
        backend = _ViscousBackend(self.case, bound, leading)
        backend.budget = self.budget
        with suppress(Stopped):
            root = Routes(backend).first({**bound.values, VISCOSITY: factor})
            root = vary(backend, root, {**bound.values, VISCOSITY: 1.0})
            return self._from_state(bound, root.grid, root.z, START_TOLERANCE, PATIENT)
        return None

    def _from_state(
        self, bound: BoundKernel, grid: Grid, z: Array, tol: float, damping: float
    ) -> DiscreteSolution | None:
        system = collocation(bound.kernel, grid, () if _is_regular(bound.kernel) else singular_ends(bound, z, grid.eta))
        return self.correct(system, bound, z, tol, damping=damping)

    def refine(self, root: DiscreteSolution, tol: float, doubts: Callable[[DiscreteSolution], bool] | None) -> Refined:
        return refine(self, root, tol, doubts)

    def short_orientation(self, root: DiscreteSolution) -> int:
        kernel, grid = root.bound.kernel, root.grid
        length = math.copysign(min(root.length, 1.0) * SHORT_DOMAIN, grid.length)
        if root.system.singular:  # the coefficients cannot be frozen; take them from a start
            brief = Grid(grid.size, grid.wall, grid.wall + length)
            system, z = root.system.on(brief), starting_state(root.bound, brief.eta, {}, None)
            return Factors(system.jacobian(system.linearise(root.bound, z)[1])).sign
        partials, leading = root.partials[:, 1].copy(), layout_of(kernel).leading
        inner = len(partials) - len(_at_edge(kernel))  # the equations' come first
        partials[inner:] = np.where(_at_edge(kernel), root.partials[inner:, -1], root.partials[inner:, 0])
        if self.outline.anchored and len(leading) == len(kernel.orders):  # only their signs count, so they recur
            signs = np.sign(partials.take(leading))
            partials[:inner], partials[leading] = 0, signs
        return _short_sign(kernel, length, partials.tobytes())

    def is_linear(self, root: DiscreteSolution) -> bool:
        return is_linear(root.bound, root.z, root.system.eta)

    def obstacle(self) -> str | None:
        return overflowing_residual(self.bound) or undetermined_constant(self.bound)


class _ViscousBackend(SpectralBackend):
    def __init__(self, case: Case, bound: BoundKernel, leading: Array) -> None:
        super().__init__(case, bound)
        self._leading = leading

    def at(self, values: Values) -> BoundKernel:
        return ViscousKernel(self.bound.kernel, values, self._leading)


@lru_cache(maxsize=32)
def _short_sign(kernel: Kernel, length: float, partials: bytes) -> int:
    """The Jacobian's, with the same partial derivatives at every point."""
    frozen = np.frombuffer(partials)[:, None].repeat(4, 1)
    return Factors(collocation(kernel, _kept_grid(4, 0.0, length)).jacobian(frozen)).sign


@lru_cache(maxsize=32)
def _at_edge(kernel: Kernel) -> Array:
    """For each partial derivative of a condition, whether that stands at the edge."""
    rows = kernel.partial_rows - len(kernel.equations)
    return np.take(kernel.sides, rows[rows >= 0]) == 1


@lru_cache(maxsize=32)
def _is_regular(kernel: Kernel) -> bool:
    """Whether no end can be singular, as the equations are polynomials with constant leading coefficients."""
    return kernel.polynomial and kernel.varying.isdisjoint((kernel.residual_count + layout_of(kernel).leading).tolist())
