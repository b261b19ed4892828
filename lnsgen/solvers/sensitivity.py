"""Exact derivatives of a solution by its parameters: a complex step through the kernel, and one back-substitution."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lnsgen.errors import SolveError, SpecError, nearest
from lnsgen.numerics import functionals
from lnsgen.numerics.certify.arguments import break_shifts, features_of_state
from lnsgen.numerics.certify.judge import USABLE
from lnsgen.numerics.conditions import edge_rows
from lnsgen.numerics.grids.elements import Elements
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel
from lnsgen.numerics.profiles import Profiles
from lnsgen.numerics.search.boundaries import remainders
from lnsgen.numerics.search.tail import ABOVE_NOISE
from lnsgen.numerics.search_inputs import FAR_FLOOR
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.spectral.adaptivity.adaptation import far_field, finer, largest_size, transferred
from lnsgen.solvers.spectral.collocation import Collocation
from lnsgen.solvers.spectral.comparison import Refined, iteration_tolerance
from lnsgen.solvers.spectral.newton import DiscreteSolution, factorise, newton, weights_of
from lnsgen.solvers.spectral.slow_decay import limit

STEP = 1e-30
RESOLVED = 1e-6  # the coefficient tail of a derivative's profiles; its outputs are some digits better
EXTRAPOLATED = 100 * USABLE  # the largest error of a derivative's limit, whose terms hold logarithms too
DECAYED = 1e-4  # what may be left of a derivative half way to the cut, which then costs it the square of that
LONGER = 4.0  # the factor on a domain that is too short for it
Stepped = tuple[Grid, BoundKernel, Array]


def stepped(system: Collocation, bound: BoundKernel, z: Array, name: str) -> tuple[Collocation, BoundKernel, Array]:
    """The system, kernel and state after an imaginary step in one parameter, with the unknown vector held."""
    plain, bound = bound, bound.kernel.bind({**bound.values, name: bound.values[name] + STEP * 1j})
    wall, edge = bound.domain
    # A grid that stands for a half line moves with its wall.
    moves: Any = 1j * np.imag(wall), 1j * np.imag(edge if np.isfinite(edge) else wall)
    grid = system.grid
    if any(moves):
        grid = replace(grid, wall=grid.wall + moves[0], edge=grid.edge + moves[1])
    if isinstance(grid, Elements) and len(grid.parts) > 1:  # a joint moves with its break
        joints = np.array([element.edge for element in grid.elements[:-1]])
        if np.nan_to_num(shifts := break_shifts(plain, bound, joints.real) - joints.imag).any():
            grid = grid.with_joints(joints + 1j * np.nan_to_num(shifts))
    if grid is system.grid:
        return system, bound, z.astype(complex)
    moved = Collocation(system.kernel, grid, system.singular)
    return moved, bound, z + 1j * moved.state(system.unknowns(z)).imag


def residual_derivative(system: Collocation, bound: BoundKernel, z: Array, name: str) -> Array:
    """The residual vector's derivative by one of the kernel's parameters."""
    moved, bound, z = stepped(system, bound, z, name)
    return system.residual(moved.linearise(bound, z)[0].imag) / STEP


class Sensitivity:
    """The derivatives of a root's outputs and profiles by some parameters."""

    def __init__(self, refined: Refined, names: Sequence[str]) -> None:
        root, kernel = refined.fine, refined.fine.bound.kernel
        for name in names:
            if name not in root.bound.values:
                raise SpecError(f"There is no parameter {name}.{nearest(name, root.bound.values)}")
            if name in kernel.pinned or not np.isfinite(root.bound.values[name]):
                raise SolveError(
                    f"At {name} = {root.bound.values[name]:g} the equations are a limit that does not hold {name}, "
                    "so there is no derivative by it. Move it a little off that value."
                )
        switches = *kernel.module.SWITCHES, *kernel.module.OUTPUT_SWITCHES
        if switches and any(not f.width for f in features_of_state(root.bound, root.grid, root.z, 0.0)):
            raise SolveError(
                f"A term jumps where {switches[0]} changes sign, and derivatives cannot follow that "
                "place as it moves. Smooth the jump over a small width, with tanh in place of sign or step."
            )
        self.names, unbounded = tuple(names), refined.coarse.length != root.length and not refined.sequence
        with one_thread, np.errstate(all="ignore"):
            self._root, self._steps = _resolved_steps(root, names, unbounded)
            self.matrix = _matrix(kernel, self._steps)  # a row an output, a column a parameter
            if refined.sequence:
                self.matrix = _limit_of_matrices(refined, names)

    @property
    def amplification(self) -> float:
        """The profiles' relative change for a relative change of a parameter. It has no bound at a fold."""
        root = self._root
        changes = (
            np.abs(z.imag * root.weights).max() * abs(bound.values[name].real)
            for name, (_, bound, z) in zip(self.names, self._steps, strict=True)
        )
        return max(changes, default=0.0) / STEP

    @property
    def outputs(self) -> dict[str, dict[str, float]]:
        """By output, then by parameter."""
        rows = zip(self._root.bound.kernel.outputs, self.matrix.tolist(), strict=True)
        return {output: dict(zip(self.names, row, strict=True)) for output, row in rows}

    def profile(self, name: str, eta: Any) -> Array:
        """A profile's derivatives at fixed η, a row a parameter."""
        root, points = self._root, np.atleast_1d(np.asarray(eta, dtype=float))
        profiles, rows = Profiles.of(root.bound, root.grid, root.z), []
        profiles(name, points)  # checks the name and the points
        for parameter, (grid, bound, z) in zip(self.names, self._steps, strict=True):
            if np.imag(bound.folds).any():
                raise SpecError(f"{parameter} moves the boundary of a region, so only outputs have a slope by it.")
            change = replace(profiles, z=(z.imag - root.grid.derivative(root.z) * grid.eta.imag) / STEP)
            rows.append(profiles.unfolding.profile(partial(_slope, profiles, change, bound), name, points))
        return np.array(rows)


def _steps(root: DiscreteSolution, names: Sequence[str]) -> list[Stepped]:
    """The root after an imaginary step in each parameter."""
    system, steps = root.system, []
    factors = factorise(system, root.z, system.linearise(root.bound, root.z)[1])
    for name in names:
        moved, bound, z = stepped(system, root.bound, root.z, name)
        response = factors.solve(system.residual(moved.linearise(bound, z)[0].imag))
        steps.append((moved.grid, bound, z - 1j * system.state(response)))
    return steps


def _resolved_steps(
    root: DiscreteSolution, names: Sequence[str], unbounded: bool
) -> tuple[DiscreteSolution, list[Stepped]]:
    """The same on a grid that suits the derivatives too. They may have a layer of their own, or reach further."""
    kernel, enough = root.bound.kernel, max(RESOLVED, np.sqrt(root.coefficient_tail))
    decayed = max(DECAYED, ABOVE_NOISE * far_field(root).remainder ** 0.5) if unbounded else np.inf
    while True:
        system, steps = root.system, _steps(root, names)
        tails, blend = [0.0], np.zeros_like(root.z)  # the latter has each derivative on its own scale
        for name, (_, _, z) in zip(names, steps, strict=True):
            natural = root.z * (RESOLVED / (abs(root.bound.values[name]) or 1))  # a smaller derivative may be noise
            weights = weights_of(system, np.abs(slope := z.imag / STEP) + np.abs(natural), root.partials)
            tails.append(np.abs((slope @ system.tails * weights)[system.layout.judged]).max())
            blend += slope * weights
        rough = max(tails) > enough
        if not rough and not (unbounded and _remainder(root, blend) > max(decayed, ABOVE_NOISE * sum(tails))):
            return root, steps
        grid = finer(finer(root.grid, False), False) if rough else finer(root.grid, True, LONGER)
        z = transferred(kernel, root.z, root.grid, grid)
        found = grid.size <= largest_size(kernel) and newton(
            system.on(grid), root.bound, z, iteration_tolerance(RESOLVED)
        )
        if not found:
            fault = f"by {names[int(np.argmax(tails)) - 1]} is not resolved" if rough else "does not decay far out"
            raise SolveError(f"The derivative {fault}; it may be infinite.")
        root = found


def _remainder(root: DiscreteSolution, change: Array) -> float:
    """How far a change of the state, with jets of size 1, is from settled over the outer half of the domain."""
    kernel = root.bound.kernel
    jets = kernel.partial_jets[np.isin(kernel.partial_rows, edge_rows(kernel))]
    return float(remainders(change[jets] - change[jets, -1:], root.grid.eta, FAR_FLOOR).max(initial=0))


def _matrix(kernel: Kernel, steps: list[Stepped]) -> Array:
    columns = [np.imag(functionals.evaluate(bound, grid, z)) / STEP for grid, bound, z in steps]
    return np.reshape(columns, (len(steps), len(kernel.outputs))).T


def _limit_of_matrices(refined: Refined, names: Sequence[str]) -> Array:
    """Where the outputs are the limit of those on ever longer domains, so are their derivatives."""
    kernel = refined.fine.bound.kernel
    table = np.array([_matrix(kernel, _steps(root, names)) for root in refined.sequence])
    matrix = np.empty(table.shape[1:])
    for output, column in np.ndindex(matrix.shape):
        matrix[output, column], error = limit(table[:, output, column])
        natural = refined.scale.units[output] / (abs(refined.fine.values[names[column]]) or 1)
        if not error <= EXTRAPOLATED * max(abs(matrix[output, column]), natural):
            raise SolveError(
                f"The derivative of {kernel.outputs[output]} by {names[column]} does not settle as the domain is "
                "lengthened, because the far field falls only as a power."
            )
    return matrix


def _slope(profiles: Profiles, change: Profiles, stepped: BoundKernel, name: str, points: Array) -> Array:
    if name not in profiles.derived:
        return change.read(name, points)
    values = stepped.profiles(profiles.state(points) + STEP * 1j * change.state(points), points)
    return np.imag(values[profiles.derived.index(name)]) / STEP + np.zeros_like(points)
