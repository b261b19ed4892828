"""The members of a batch on one grid: their states side by side, and the chord iteration that corrects them."""

from functools import lru_cache

import numpy as np

from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.certify.zero import are_fields
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.search.settings import MOST_CONTRACTION
from lnsgen.solvers.anderson import AndersonAcceleration
from lnsgen.solvers.spectral.collocation import Collocation
from lnsgen.solvers.spectral.newton import DiscreteSolution
from lnsgen.solvers.spectral.stacks import StackedKernel, discretise

MOST_STEPS = 30
DEPTH = 9  # corrections that the acceleration keeps
PATIENCE = 4  # steps over which contraction is judged, since accelerated ones do not shrink evenly
FURTHEST = 1.0  # a first step that is as large as the state itself predicts nothing
TRANSIENT = 0.05  # steps below this relative size may grow at first, as one field's change passes into the next
BENT = 0.75  # a root that is further from the tangent than this share of its length may be on another branch
UNMOVED = 1e-6  # a distance from the tangent that shows nothing
AHEAD = 2.0  # the steps to come add up to at most this many times the last
SETTLED = 5  # the iteration leaves this many times less than the tolerance
EXACT = 1e4  # and a step this many times less is rounding
IDLE = 12  # this many members that no longer go on cost more to carry than to put aside
OVERFLOWING = float(np.finfo(np.float32).max)  # the square of a larger step could overflow


class Members:
    """Arrays have a row for each member."""

    def __init__(self, root: DiscreteSolution, stacked: StackedKernel) -> None:
        self.root, self.stacked, count = root, stacked, stacked.coefficients.shape[1]
        self._system = discretise(root.bound.kernel, root.grid)
        self._scales = root.system.unknowns(np.broadcast_to(root.weights, root.z.shape))
        self.offsets = np.zeros((count, root.system.size))  # the unknown vectors less the root's
        self.z = np.repeat(root.z[None], count, axis=0)
        self.left = np.full(count, np.inf)  # the remaining error, relative
        self.outputs = np.full((count, len(root.bound.kernel.outputs)), np.nan)
        self.unsettled = np.full_like(self.outputs, np.inf)  # how far those might still move

    def coefficient_tails(self) -> Array:
        judged = self._system.layout.judged
        return (np.abs(self.z.take(judged, 1) @ self._system.tails) * self.root.weights[judged]).max(axis=(1, 2))

    def field_shares(self) -> Array:
        """The least ratio of a member's field to the root's, up to 1. Errors are measured on the root's scale."""
        kernel, root = self.root.bound.kernel, self.root
        heights = np.abs(np.concatenate([root.z[None], self.z])).max(axis=2) * root.weights[:, 0]
        fields = np.maximum.reduceat(heights[:, : kernel.starts[-1]], kernel.starts[:-1], axis=1)
        return (fields[1:] / fields[0]).min(axis=1, initial=1, where=are_fields(kernel) & (fields[0] > 0))

    def correct(self, offsets: Array, tol: float, wanted: Array) -> None:
        """Iterate on the wanted members, from these offsets, until their states and outputs settle."""
        root, rows = self.root, np.flatnonzero(wanted)
        if not len(rows):
            return
        acceleration, going = AndersonAcceleration(DEPTH), np.ones(len(rows), bool)
        weights, sizes = root.weights[:, 0] ** 2 / root.grid.size, np.full((MOST_STEPS, len(rows)), np.inf)
        self.offsets[rows] = offsets[rows]
        z, stacked = root.z + self._system.states(offsets[rows]), self.stacked.take(rows)
        for count in range(MOST_STEPS):
            chord = self._chord_steps(stacked, z)
            failed = going & ~(np.abs(chord.sum(axis=1)) < OVERFLOWING)
            self.left[rows[failed]], going[failed] = np.inf, False
            chord[~going] = 0
            back, lengths = acceleration.step(chord, chord * self._scales)
            back[~going] = 0
            # A blended step may be far shorter than the plain one, which then tells better what is left.
            shortfall = np.maximum(lengths / (np.linalg.norm(back * self._scales, axis=1) + TINY), 1)
            change = self._system.states(back)
            sizes[count] = size = np.sqrt(np.einsum("mjp,mjp->mj", change, change) @ weights) * shortfall
            self.offsets[rows] -= back
            z -= change
            self.left[rows[going]] = AHEAD * size[going]
            near = AHEAD * size <= tol / SETTLED
            going &= near | _contracts(sizes[: count + 1])
            near &= going
            # Outputs cost as much as a step, so those members that are near go on until many are.
            if near.any() and (near.sum() >= min(going.sum(), IDLE) or count == MOST_STEPS - 1):
                # An integral over a long domain, or a small value, magnifies what is left of the state's error.
                outputs, before = self._evaluate(stacked, np.array([z, z + change]))
                unsettled, done = AHEAD * np.abs(outputs - before) * shortfall[:, None], rows[near]
                self.z[done], self.outputs[done], self.unsettled[done] = z[near], outputs[near], unsettled[near]
                going &= ~near | ((unsettled > tol / SETTLED * np.abs(outputs)).any(axis=1) & (size > tol / EXACT))
            if not going.any():
                break
            if (~going).sum() >= IDLE:
                acceleration.keep(going)
                stacked = stacked.take(np.flatnonzero(going))
                rows, z, sizes, going = rows[going], z[going], sizes[:, going], going[going]

    def keep_to_branch(self) -> None:
        """Give up the members that have not moved about as the tangent at the root predicts.

        An extrapolated start may overshoot onto another branch, on which the iteration converges just as well.
        """
        tangent = -self._chord_steps(self.stacked, np.repeat(self.root.z[None], len(self.left), axis=0))
        predicted, missed = (np.linalg.norm(u * self._scales, axis=1) for u in (tangent, self.offsets - tangent))
        self.left[~(missed <= BENT * predicted + UNMOVED)] = np.inf

    def _chord_steps(self, stacked: StackedKernel, z: Array) -> Array:
        """Minus the steps from these states."""
        residuals = stacked.evaluate(z, self._system.eta, partials=False)
        return self.root.factors.solve(self._system.vectors(residuals).T).T

    def _evaluate(self, stacked: StackedKernel, states: Array) -> Array:
        """The outputs of several states of each member."""
        grid, kernel, positions = self.root.grid, stacked.kernel, self.root.bound.probe_positions
        z, columns = np.moveaxis(states, 2, 0), [np.reshape(each, (-1, 1)) for each in stacked.parameters]
        profiles, zeros = kernel.module.probe_profiles(elementary, z, self._system.eta, *columns), np.zeros(z.shape[1:])
        probes = [
            (profile + zeros) @ _functional(grid, kind, position)
            for profile, kind, position in zip(profiles, kernel.probes, positions, strict=True)
        ]
        outputs = np.empty((*states.shape[:2], len(kernel.outputs)))
        for column, output in enumerate(kernel.module.outputs(elementary, probes, *stacked.parameters)):
            outputs[:, :, column] = output
        return outputs


def _contracts(sizes: Array) -> Array:
    """Which members go on, given the sizes of their steps so far, a row a step.

    The early steps must be well below the first, as Deuflhard asks of a start that is to lead to the nearest root.
    """
    if len(sizes) == 1:
        return sizes[0] < FURTHEST
    if len(sizes) <= PATIENCE:
        return (sizes[-1] < MOST_CONTRACTION * sizes[0]) | (sizes[-1] < TRANSIENT)
    return sizes[-1] < MOST_CONTRACTION * sizes[-1 - PATIENCE]


def _blocks(system: Collocation, u: Array) -> tuple[Array, Array]:
    """Unknown vectors as a block for each unknown, with its points first; and the free constants."""
    split = system.size - len(system.kernel.free)
    return u[..., :split].reshape(*u.shape[:-1], system.layout.count, -1), u[..., split:]


def transfer(u: Array, old: Collocation, new: Collocation) -> Array:
    """Unknown vectors on another grid."""
    if old is new:
        return u
    (blocks, free), points = _blocks(old, u), old.grid.size
    blocks = np.concatenate([blocks[..., :points] @ _interpolation(old.grid, new.grid), blocks[..., points:]], axis=-1)
    return np.concatenate([blocks.reshape(*u.shape[:-1], -1), free], axis=-1)


@lru_cache(maxsize=32)
def _interpolation(old: Grid, new: Grid) -> Array:
    """It gives 0 outside the old grid."""
    inside = np.abs((new.eta - old.wall) / old.length - 0.5) <= 0.5
    return old.interpolation(np.where(inside, new.eta, old.edge)) * inside


@lru_cache(maxsize=64)
def _functional(grid: Grid, kind: str, position: float) -> Array:
    """The weights that take a profile to a probe."""
    if kind == "integral":
        return grid.integral[-1] * np.sign(grid.length)
    return grid.interpolation(np.array([grid.edge if np.isinf(position) else position]))[:, 0]
