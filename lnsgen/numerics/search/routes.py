"""The ways to an unrefined root, and the tests of whether one is the first solution."""

from contextlib import suppress
from itertools import product
from typing import Any, Generic

import numpy as np

from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.search.backend import Backend, R, Start, Stopped, Values
from lnsgen.numerics.search.continuation import oscillation_phase, resonance_phase, settle
from lnsgen.numerics.search.settings import (
    DECAYED,
    GUESS_LENGTHS,
    LAYER,
    LEAPT,
    SAFE_CONTRACTION,
    SAFE_PHASE,
    SEEDS,
    SHORT_SHARES,
    SURELY_SHORT,
    THICK,
    THIN,
    WILD_CONTRACTION,
)

HIGH_MODE = 30.0  # a phase above this is more than a first grid resolves
POINTS_PER_RADIAN = 1.6  # five to a half wave, of which a fit uses two thirds; a polynomial needs π/2
MOST_START_POINTS = 400
MOST_FITS = 6  # each on a longer or finer grid than the last
LITTLE_SLACK = 0.03  # what a jet's own velocity may be, where a first domain cuts it
SAME_ROOT = 3e-3  # how far refinement may move a root whose own error is the square of this
# How far a free constant may be from its start, and still be taken for the nearest value without a fitted start:
NEAR_START = 0.25  # a share, in the lowest mode of equations that oscillate; the next has twice the wave number
FAR_START = 4.0  # a factor, in equations that do not oscillate, and so have no other modes


class Routes(Generic[R]):
    """Ways to an unrefined root at given values. Each raises `Stopped` if it finds none."""

    def __init__(self, backend: Backend[R]) -> None:
        self.backend, self.outline = backend, backend.outline

    def first(self, values: Values) -> R:
        """The first solution, on the whole domain or enough of it."""
        backend, root = self.backend, None
        with suppress(Stopped):
            if self.outline.free:
                root = self._resolved(self.near_free_starts(values))
            elif backend.oriented and self.is_first(quick := self._resolved(self.at_once(values))):
                root = quick
        return settle(backend, root) if root else self.from_short_domain(values)

    def from_conditions(self, values: Values, thickness: float = 1.0, seeds: Any = SEEDS, **options: Any) -> R:
        """Newton's iteration straight from the starting profiles."""
        length = self.backend.whole_length(values)
        if self.outline.half_line and length > 2 * LAYER * thickness:
            length = LAYER * thickness
        for seed in seeds:
            start = Start(length, thickness if self.outline.half_line else None, seed, **options)
            if root := self._start(values, start):
                return root
        raise Stopped

    def at_once(self, values: Values) -> R:
        """What serves most problems: a hasty try from the starting profiles, then one from a thinner layer."""
        if self.outline.half_line:
            with suppress(Stopped):
                if not self.doubts(root := self.from_conditions(values, seeds=SEEDS[:1], patient=False)):
                    return root
        return self.from_conditions(values, THIN)

    def from_short_domain(self, values: Values) -> R:
        """The first solution, by its definition: followed from a domain so short that the profiles are polynomials."""
        backend, whole = self.backend, self.backend.whole_length(values)
        for share in SHORT_SHARES:
            for seed in SEEDS:
                start = Start(share * (min(whole, LAYER) if self.outline.half_line else whole), None, seed)
                root = (root := self._start(values, start)) and backend.resolve(root)
                resolved = root and root.contraction_rate < LEAPT and backend.far_field(root).noise < DECAYED
                if root and resolved and (share <= SURELY_SHORT or self._is_short(root)):
                    return settle(backend, root)
        raise Stopped

    def from_guess(self, values: Values) -> R:
        """The solution near the spec's guess, on a domain over which the guess has decayed."""
        whole, half_line = self.backend.whole_length(values), self.outline.half_line
        lengths = {LAYER * k if half_line and whole > 2 * LAYER * k else whole for k in GUESS_LENGTHS}
        undecayed = []
        for length in sorted(lengths):
            if root := self._start(values, Start(length, 1.0 if half_line else None, source="guess", fine=True)):
                if length == whole or self.backend.far_field(root).remainder < DECAYED**0.5:
                    return root
                undecayed.append(root)
        if undecayed:
            return undecayed[0]
        raise Stopped

    def near_free_starts(self, values: Values) -> R:
        """Of the roots that the usual starts lead to, the one whose free constants are nearest their own starts."""
        if self.outline.slack:
            return self._with_least_slack(values)
        roots = []
        with suppress(Stopped):
            root = self.at_once(values)
            phase = oscillation_phase(self.outline, self.backend.linearise(root))
            if phase == 0 and all(1 / FAR_START <= ratio <= FAR_START for ratio in self._ratios(root).values()):
                return root
            roots.append(root := self._settled(root))
            if phase < SAFE_PHASE and self._stray(root) <= NEAR_START:
                return root
        for seed in SEEDS:
            with suppress(Stopped):
                roots.append(root := self._from_fitted(values, seed))
                # A fit favours modes that the conditions give more weight. A nearer one would lie on the other side.
                free = {name: self.outline.free[name] * (3 - ratio) / 2 for name, ratio in self._ratios(root).items()}
                roots.append(self._from_fitted(values, seed, free))
                break
        if min(map(self._stray, roots), default=1) > NEAR_START:  # Newton's iteration may have leapt from a flat place
            for factor in (1 - NEAR_START, 1 + NEAR_START):
                with suppress(Stopped):
                    free = {name: factor * start for name, start in self.outline.free.items()}
                    roots.append(self._settled(self.from_conditions(values, free=free)))
        return self._nearest(roots)

    def _from_fitted(self, values: Values, seed: float, free: Values | None = None) -> R:
        """From profiles that suit the free constants' starts, on as long and fine a grid as the root turns out to need.

        The mode that is nearest on a short domain is another than that on the half line.
        """
        thickness, points, roots = 1.0, 0, []
        with suppress(Stopped):
            for _ in range(MOST_FITS):
                options = {"source": "fitted", "fine": True, "points": points, "free": free}
                found = self.from_conditions(values, thickness, [seed], **options)
                roots.append(root := self._settled(found))
                phase = oscillation_phase(self.outline, self.backend.linearise(root))
                short = phase > 0 and root.length > found.length and self._stray(root) > SAME_ROOT
                if not short and not (phase > max(HIGH_MODE, points) and points < MOST_START_POINTS):
                    break
                thickness = max(root.length / LAYER, 1.0)
                # On a half line the waves crowd into a part of the domain.
                points = int(min(POINTS_PER_RADIAN * phase * (1 + self.outline.half_line), MOST_START_POINTS))
        return self._nearest(roots)

    def _nearest(self, roots: list[R]) -> R:
        """To the free constants' starts, of those that are resolved."""
        if not roots:
            raise Stopped
        return min(roots, key=lambda root: (self.backend.far_field(root).noise > SAME_ROOT, self._stray(root)))

    def _with_least_slack(self, values: Values) -> R:
        """Rest solves a jet's equations, and a reversed flow does on a cut domain. Only the jet leaves no slack."""
        roots = []
        thicknesses = (1.0, THICK, THIN) if self.outline.half_line else (1.0,)
        for source, thickness, seed in product(("conditions", "fitted"), thicknesses, SEEDS):
            with suppress(Stopped):
                roots.append(self.from_conditions(values, thickness, [seed], source=source, fine=source == "fitted"))
                if self._slack(roots[-1]) < LITTLE_SLACK:
                    break
        if not roots:
            raise Stopped
        return min(roots, key=self._slack)

    def _slack(self, root: R) -> float:
        """The largest of the constants that must come out zero, as a share of the largest jet."""
        sizes, jets = np.abs(self.backend.linearise(root).state).max(axis=1), len(self.outline.jets)
        return float(sizes[jets:].take(self.outline.slack).max() / (sizes[:jets].max() + TINY))

    def doubts(self, root: R) -> bool:
        """Whether Newton's iteration may have leapt to a later branch. It has not if it converged at once."""
        rate = root.contraction_rate
        if self.outline.half_line:
            return rate == LEAPT or (rate > SAFE_CONTRACTION and self.backend.far_field(root).overshoots)
        return rate > WILD_CONTRACTION and not self.outline.free

    def is_first(self, root: R) -> bool:
        """Whether a root that was not followed from a short domain is surely the first. A linear problem has one."""
        if self.outline.slack:
            return self._slack(root) < LITTLE_SLACK
        if self.outline.free:
            # On a short domain such a constant has no limit to compare with. A higher mode may be meant.
            return not self.doubts(root) or (any(self.outline.free.values()) and self._stray(root) < 1)
        traced = self.backend.oriented and not self.doubts(root) and self._is_short(root)
        return traced or self.backend.is_linear(root)

    def _is_short(self, root: R) -> bool:
        """Whether no resonance lies between the root's domain and a very short one."""
        backend = self.backend
        if self.outline.free:
            return True
        same_sign = backend.orientation(root) == backend.short_orientation(root)
        return same_sign and not resonance_phase(backend, root) > SAFE_PHASE

    def _ratios(self, root: R) -> dict[str, float]:
        """Of each free constant to its start. A start of 0 sets no scale, and says nothing."""
        found = self.backend.linearise(root).state[len(self.outline.jets) :, 0].tolist()
        return {name: a / start for a, (name, start) in zip(found, self.outline.free.items(), strict=True) if start}

    def _stray(self, root: R) -> float:
        return max((abs(ratio - 1) for ratio in self._ratios(root).values()), default=0.0)

    def _start(self, values: Values, start: Start) -> R | None:
        return None if self.backend.budget.exhausted or not start.length > 0 else self.backend.start(values, start)

    def _settled(self, root: R) -> R:
        """A cut that is too near shifts the constants."""
        return settle(self.backend, self._resolved(root)) if self.outline.half_line else root

    def _resolved(self, root: R) -> R:
        if resolved := self.backend.resolve(root):
            return resolved
        raise Stopped
