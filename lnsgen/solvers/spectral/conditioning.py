"""How a root responds to small changes of its equations: whether it is isolated, and what rounding does to it."""

from functools import lru_cache

import numpy as np

from lnsgen.numerics import functionals
from lnsgen.numerics.certify.scale import EPS, TINY
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.search.backend import NoSolution
from lnsgen.numerics.search.diagnosis import NOT_UNIQUE
from lnsgen.numerics.unfolding import stated_text
from lnsgen.solvers.spectral.adaptivity.adaptation import finer, largest_size, transferred
from lnsgen.solvers.spectral.collocation import Collocation
from lnsgen.solvers.spectral.convection import unbalanced_unknown
from lnsgen.solvers.spectral.newton import DiscreteSolution, factorise, norm

SINGULAR = 1e12  # an amplification at which rounding alone moves the solution by a thousandth
HIDDEN = 0.01  # the amplification times the response's coefficient tail, above which a finer grid may show more
GOLDEN = 0.6180339887  # multiples of it give weights with no pattern
TRIALS = 5
NUDGE = 30  # tolerances: enough to show in the outputs, and soon corrected where the root is isolated
JOINT_ULPS = 3  # how far a joint may be from its break
LOOSE = (
    "The solution is not unique, or there is none: the equations and conditions hold only derivatives of {0}, so any "
    "constant can be added to it. Give one condition on the value of {0}."
)


def amplification(root: DiscreteSolution) -> float:
    """The relative change of the root for one of its equations' terms. Raises NoSolution if it has no bound.

    A grid that resolves the root need not resolve the mode that can be added to it, so finer ones may be tried.
    """
    if unknown := unbalanced_unknown(root):
        raise NoSolution(stated_text(NOT_UNIQUE.format(unknown)))
    kernel, system, z, partials, factors = root.bound.kernel, root.system, root.z, root.partials, root.factors
    sizes, judged = jet_sizes(kernel, z, root.length, partials)[:, None], root.system.layout.judged
    absent = sizes < TINY / EPS
    sizes[absent] = 1.0
    while True:
        change = system.residual(_varied_terms(system, np.where(absent, 1.0, z), partials))
        response = (system.state(factors.solve(change)) / sizes).take(judged, 0)
        largest, tail = np.abs(response).max(), np.abs(response.dot(system.tails)).max()
        if largest > max(SINGULAR, tail / HIDDEN):
            jet = kernel.jets[judged[np.abs(response).max(axis=1).argmax()]]
            raise NoSolution(stated_text(NOT_UNIQUE.format(jet.rstrip("'"))))
        if not tail > HIDDEN or system.grid.size > largest_size(kernel) // 4:
            return float(largest)
        system = system.on(finer(finer(system.grid, False), False))
        z = transferred(kernel, root.z, root.grid, system.grid)
        partials = system.linearise(root.bound, z)[1]
        factors = factorise(system, z, partials)


def nudge(root: DiscreteSolution, tol: float) -> Array:
    """What to add to one grid's starting unknowns, where old factors serve at values that may be a resonance.

    A chord iteration leaves alone a mode that the equations do not fix. The two grids then disagree by this much of it.
    """
    system = root.system
    response = root.factors.solve(system.residual(_varied_terms(system, root.z, root.partials)))
    return NUDGE * tol * response / (norm(system.state(response), root.weights) + TINY)


def undetermined_constant(bound: BoundKernel) -> str | None:
    """Why no start can succeed, if only derivatives of some unknown stand in the equations and the conditions."""
    kernel, (wall, edge) = bound.kernel, bound.domain
    eta = wall + np.clip(edge - wall, -1, 1) * (GOLDEN * np.arange(1, 9) % 1)
    partials = bound.linearise(np.outer(1 + GOLDEN * np.arange(len(kernel.jets)) % 1, 1 + np.sin(eta) / 2), eta)[1]
    held = kernel.partial_jets[partials.any(axis=1)]
    loose = [
        name
        for name, row, order in zip(kernel.unknowns, kernel.starts, kernel.orders, strict=False)
        if order and row not in held
    ]
    return stated_text(LOOSE.format(loose[0])) if loose else None


def _varied_terms(system: Collocation, z: Array, partials: Array) -> Array:
    """The residuals if each term changed by about its own size: smoothly, so that the grid can follow."""
    return system.applied(partials, z * _variation(system.grid, len(z)))


@lru_cache(maxsize=8)
def _variation(grid: Grid, jets: int) -> Array:
    return np.outer(1 + GOLDEN * np.arange(jets) % 1, np.exp((grid.eta - grid.wall) / grid.length))


def rounding_errors(root: DiscreteSolution, outputs: Array) -> Array:
    """How far the outputs move when the coefficients, the points, the joints, the terms and z are rounded another way.

    Two grids share most such errors. They matter beside a narrow feature, and near a resonance.
    """
    system, bound, grid, z = root.system, root.bound, root.grid, root.z
    random, worst = np.random.default_rng(0), np.zeros(len(outputs))
    plain = bound.residuals(z, grid.eta)
    joints = np.arange(0, grid.size, grid.elements[0].size)[1:]
    jumps = bound.residuals(z[:, joints - 1], grid.eta[joints]) - plain[:, joints - 1] if len(joints) else plain[:, :0]
    impulses = jumps * (JOINT_ULPS * EPS * (np.abs(grid.eta) + abs(grid.wall)) / grid.integral[-1])[joints]
    for _ in range(TRIALS):
        other = bound.kernel.bind(bound.values)
        other.coefficients = other.coefficients * (1 + EPS * random.integers(-2, 3, len(other.coefficients)))
        eta = grid.eta * (1 + EPS * np.pad(random.uniform(-1, 1, grid.size - 2), 1))
        change = other.residuals(z, eta) - plain
        change += EPS * random.uniform(-1, 1) * _varied_terms(system, z, root.partials)
        change[:, joints] += impulses * random.normal(size=len(joints))
        response = system.state(root.factors.solve(system.residual(np.nan_to_num(change, posinf=0, neginf=0))))
        response += EPS * random.uniform(-1, 1, z.shape) * np.abs(z).max(axis=1, keepdims=True)
        worst = np.fmax(worst, np.abs(functionals.evaluate(bound, grid, z + response) - outputs))
    return worst
