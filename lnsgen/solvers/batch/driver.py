"""Many neighbours of a base solution at once: one chord iteration for them all, with the base's grids and factors.

A single solve is mostly the overhead of small array operations, which a batch shares. A chord iteration contracts
only where the Jacobian is like the base's, so a member that converges from near the base is on its branch. Unknown
vectors are rows here, one for each member.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lnsgen.errors import SolveError
from lnsgen.numerics.certify.judge import certify
from lnsgen.numerics.certify.rounding import probe_rounding
from lnsgen.numerics.certify.scale import ROUNDING, TINY, ErrorScale
from lnsgen.numerics.certify.screening import need_hearing
from lnsgen.numerics.functionals import error_scale
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Array
from lnsgen.solvers.batch.admission import are_alike
from lnsgen.solvers.batch.members import Members, transfer
from lnsgen.solvers.spectral.adaptivity.planning import smooth_enough
from lnsgen.solvers.spectral.collocation import Collocation
from lnsgen.solvers.spectral.comparison import Refined
from lnsgen.solvers.spectral.conditioning import nudge
from lnsgen.solvers.spectral.stacks import StackedKernel
from lnsgen.solvers.warm import MEMORY, extrapolation

FOLLOWED = 1e-3  # a member that ends further than this from its root is no start for the next batch
ROUGHER = 3  # than a single solve aims at: so rough may a member's profiles be
SMALL = 0.01  # of the base's output
CHANCE = 0.03  # two grids may agree by chance, but no output is better than this share of the profiles' error


@dataclass(frozen=True)
class Batch:
    """A row for each member."""

    solved: Array  # whether it met the tolerance
    unresolved: Array  # whether it converged, but needs finer grids
    outputs: Array
    errors: Array


class BatchedChord:
    """Successive batches have the same members, and each member goes on from its own last solution."""

    def __init__(self, tol: float, eta_max: float | None) -> None:
        self.tol, self.eta_max = tol, eta_max
        self._systems: tuple[Collocation, ...] = ()  # the last base's, coarse and fine
        self._points: list[list[float]] = []  # the latest bases' parameters
        self._pasts: list[Array] = []  # by grid, and at each of those points: the members' unknowns less the base's
        self._followed = np.empty(0, bool)  # one that is lost stays out, since the base may lie on another branch

    def solve(self, base: Refined, values: Sequence[Mapping[str, float] | None]) -> Batch | None:
        """Each member has the base's parameters, or None if its own are refused. None if the base cannot serve."""
        coarse, fine, bound = base.coarse, base.fine, base.fine.bound
        with np.errstate(all="ignore"):
            if not base.within or fine.system.singular or "peak" in bound.kernel.probes:
                return None
            admitted = np.array([own is not None and own.items() >= bound.kernel.pinned.items() for own in values])
            columns = {name: np.array([(own or bound.values)[name] for own in values]) for name in bound.values}
            changes = {name: column for name, column in columns.items() if (column != bound.values[name]).any()}
            if not changes:
                return None
            stacked = StackedKernel(bound.kernel, {**bound.values, **changes}, len(values))
            rough, precise = Members(coarse, stacked), Members(fine, stacked)
            self._advance(rough, precise, admitted & are_alike(stacked, bound))
            return self._assess(base, rough, precise, changes)

    def _assess(self, base: Refined, rough: Members, precise: Members, changes: dict[str, Array]) -> Batch:
        """Each member's errors, from its two grids, and the judge's verdict on any that it might object to."""
        fine, outputs, shares = base.fine, precise.outputs, precise.field_shares()
        differences, tails = np.abs(outputs - rough.outputs) + precise.unsettled, precise.coefficient_tails() / shares
        least = (precise.left + ROUNDING) / shares + np.minimum(CHANCE * tails, self.tol / 3)
        errors = differences / (np.abs(outputs) + TINY) + least[:, None]
        converged = precise.left <= self.tol * shares
        sound = converged & (tails <= ROUGHER * smooth_enough(self.tol, fine)) & _is_real(precise, self.tol)
        # An output that is small beside its profile is judged on the profile's scale, which only the judge takes.
        small = (np.abs(outputs) <= SMALL * np.abs(base.outputs)).any(axis=1)
        small |= probe_rounding(fine.bound, fine.grid, fine.z) is not None
        solved = sound & (small | (errors <= self.tol).all(axis=1))
        unresolved, rows = converged & ~solved, np.flatnonzero(solved)
        among = {name: column[rows] for name, column in changes.items()}
        doubted = len(rows) and need_hearing(fine.bound, among, fine.grid, precise.z[rows], self.eta_max)
        for row in rows[small[rows] | np.asarray(doubted, bool)]:
            bound = fine.bound.kernel.bind({**fine.bound.values, **{name: changes[name][row] for name in changes}})
            state, scale = (bound, fine.grid, precise.z[row]), ErrorScale(outputs[row])
            scale = error_scale(*state, outputs[row]) if small[row] else scale
            own = scale.relative(differences[row]) + least[row]
            try:
                verdict = certify(*state, outputs[row], own, eta_max=self.eta_max, scale=scale)
            except SolveError:
                solved[row] = False
                continue
            outputs[row], errors[row] = list(verdict.outputs.values()), list(verdict.errors.values())
            solved[row] = errors[row].max(initial=0) <= self.tol
        return Batch(solved, unresolved, outputs, errors)

    def _advance(self, rough: Members, precise: Members, alike: Array) -> None:
        """Extrapolate the members from their last solutions, and correct them on one grid and then on the other."""
        bound, systems = rough.root.bound, (rough.root.system, precise.root.system)
        point = [bound.values[name] for name in bound.kernel.parameters]
        if self._systems and self._systems[0].kernel is bound.kernel:
            shares = extrapolation(self._points, point)
            pasts = [*map(transfer, (past[: len(shares)] for past in self._pasts), self._systems, systems)]
        else:
            self._followed, shares = np.ones(len(alike), bool), np.empty(0)
            pasts = [np.empty((0, len(alike), system.size)) for system in systems]
        guess, fine_guess = (np.tensordot(shares, past, 1) for past in pasts)
        rough.correct(guess, self.tol, self._followed & alike)
        rough.keep_to_branch()
        # The extrapolation misses on the fine grid by just what it missed on the coarse one.
        fine_guess += transfer(rough.offsets - guess, *systems)
        precise.offsets[:] = fine_guess
        precise.correct(fine_guess + nudge(precise.root, self.tol), self.tol, rough.left <= self.tol)
        self._followed = rough.left < FOLLOWED
        self._systems, self._points = systems, [point, *self._points[: len(shares)]][:MEMORY]
        self._pasts = [
            np.concatenate([new.offsets[None], old]) for new, old in zip((rough, precise), pasts, strict=True)
        ]


def _is_real(members: Members, tol: float) -> Array:
    """Which members take no root of a negative number."""
    stacked, real = members.stacked, np.ones(len(members.left), bool)
    z, coefficients = members.z.transpose(1, 0, 2), stacked.coefficients[:, :, None]
    for radicand, _ in stacked.kernel.module.roots(elementary, z, members.root.system.eta, coefficients):
        real &= (radicand >= -tol).all(axis=-1)
    return real
