"""States on their way from one grid or kernel to another."""

import numpy as np

from lnsgen.numerics.certify.arguments import features_across
from lnsgen.numerics.conditions import degrees
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import Kernel
from lnsgen.solvers.marching.radau.steps import Step
from lnsgen.solvers.spectral.adaptivity.adaptation import AT_WALL, SPREAD, fitted_grid, grown, rounded, transferred
from lnsgen.solvers.spectral.adaptivity.regridding import Regridder
from lnsgen.solvers.spectral.newton import DiscreteSolution

FEWEST = 32  # points, below which a smaller grid saves nothing
FEWER = 0.75  # the share of its points that a smaller grid keeps
NEGLIGIBLE = 1e-3  # a jet whose change is this much smaller than another's says nothing of the sublayer
NOISE = 100  # nor does one within this factor of the iteration's error
MARGIN = 30  # by which a smaller grid must do, lest the next step undo it


def move(kernel: Kernel, states: Array, old: Grid, new: Grid) -> Array:
    """Any array of states on another grid, each with rows that are each other's derivatives there."""
    if old == new:
        return states
    flat = np.array([transferred(kernel, z, old, new) for z in states.reshape(-1, *states.shape[-2:])])
    # Start from the derivative that levels off. To integrate the highest would multiply its error by the length.
    for first, order, degree in zip(kernel.starts, kernel.orders, degrees(kernel), strict=False):
        level = first + min(degree, order)
        for row in range(level + 1, first + order + 1):
            flat[:, row] = new.derivative(flat[:, row - 1])
        for row in range(level - 1, first - 1, -1):
            flat[:, row] = flat[:, row, :1] + flat[:, row + 1] @ new.integral.T
    return flat.reshape(*states.shape[:-1], new.size)


def translate(source: Kernel, z: Array, grid: Grid, target: Kernel) -> Array:
    """One kernel's state as another's, such as level 1's as the PDE's, which may be of higher order."""
    known, steady = dict(zip(source.jets, z, strict=True)), len(target.jets) - len(target.rates)
    state = np.zeros((len(target.jets), grid.size))
    for row, name in enumerate(target.jets):
        if name in known:
            state[row] = known[name]
        elif row < steady:
            state[row] = grid.derivative(state[row - 1])
    return state


def fit_sublayers(step: Step, root: DiscreteSolution, size: int, edge: float) -> Grid:
    """A grid that crowds into the sublayers which grow from the ends after a jump.

    A weak one hardly shows in the state, so they are read from the state's change over the step.
    """
    grid, lower = root.grid, root.system.layout.lower
    change = np.abs(step.states[-1, -1] - step.states[0, -1])
    sizes = change.max(axis=1, keepdims=True)
    shares = (sizes * root.weights).take(lower)
    rows = lower[shares > max(NEGLIGIBLE * shares.max(initial=0), NOISE * step.iteration_error)]
    if len(grid.elements) > 1 or features_across(root.bound) or not len(rows):
        return fitted_grid(root, size, edge)
    steepness = (change[rows + 1] / sizes[rows]).max(axis=0)  # one over the distance in which a jet changes wholly
    length, halves = abs(edge - grid.wall), np.abs(grid.eta - grid.wall) > root.length / 2
    steepness[halves] *= np.isfinite(root.bound.domain[1])  # the cut of a half line has only a step's own error
    if not steepness.any():  # the change is uniform
        return fitted_grid(root, size, edge)
    at_wall, at_edge = steepness[~halves].max(), steepness[halves].max()
    near_an_end = np.minimum(np.abs(grid.eta - grid.wall), np.abs(grid.eta - grid.edge)) * steepness.max() < AT_WALL
    width = rounded(SPREAD / steepness.max()) / length
    if not near_an_end[steepness.argmax()] or width > 1 / 2:
        return fitted_grid(root, size, edge)
    both = min(at_wall, at_edge) * length > SPREAD**2
    return Grid(size, grid.wall, edge, width, float(at_edge > at_wall and not both), mirrored=bool(both))


def find_smaller_grid(step: Step, root: DiscreteSolution, regridder: Regridder) -> Grid | None:
    """A grid with fewer points that still resolves a state, whose sublayer has thickened."""
    if root.grid.size <= FEWEST:
        return None
    grid = fit_sublayers(step, root, grown(root.grid.size, FEWER), root.grid.edge)
    if grid.size >= root.grid.size:
        return None
    tails = (root.z @ root.grid.interpolation(grid.eta) @ grid.tails * root.weights).take(root.system.layout.judged, 0)
    return grid if np.abs(tails).max() < regridder.smooth / MARGIN else None
