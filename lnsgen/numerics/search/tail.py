"""The far field of a solution on a cut half line: whether it has been reached, and the law by which it decays."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lnsgen.numerics.search.boundaries import Array, remainders
from lnsgen.numerics.search.settings import DECAYED, LAYER, SHORT_DOMAIN

THIN_LAYER = SHORT_DOMAIN * np.array([0, 1 / 2, LAYER])  # distances from the wall
LEAST_OVERSHOOT = 1e-5  # relative; a smaller swing about the far value is taken for noise
NO_SWING = 1e-12  # the rounding in a field that is constant
ABOVE_NOISE = 3.0  # times a root's own error, above which a remainder is real
TAIL_PLACES = 2.0 ** np.arange(-5, -1.9, 0.5)  # shares of the length; nearer the edge, the cut bends a slow tail
LEAST_POWER = 0.02  # a slower decay cannot be told from none
POWER_DRIFT = 1.45  # how much a power law's exponent may grow as η doubles; an exponential's doubles


@dataclass(eq=False)
class FarField:
    """The conditions at the edge, evaluated as if the edge were at each point."""

    eta: Array  # from the wall to the edge
    residuals: Array  # by condition and point
    floors: Array | float  # residuals below these count as none
    noise: float  # the root's relative error
    first_level: Array  # the conditions that hold no ξ-derivative, as indices

    @property
    def remainders(self) -> Array:
        """How far each condition is from holding over the outer half of the domain, as a share of its worst."""
        return remainders(self.residuals, self.eta, self.floors)

    @property
    def remainder(self) -> float:
        """The worst of those."""
        return float(np.maximum.reduce(self.remainders, initial=0))

    @cached_property
    def overshoots(self) -> bool:
        """Whether a field passes its far value and comes back, as the reversed flow of a later branch does."""
        residuals, least = self.residuals.take(self.first_level, 0), max(ABOVE_NOISE * self.noise, LEAST_OVERSHOOT)
        extremes = zip(np.fmax.reduce(residuals, 1).tolist(), (-np.fmin.reduce(residuals, 1)).tolist(), strict=True)
        return any(min(pair) > least * max(pair) + NO_SWING for pair in extremes)


def turned_over(thin: Array, found: Array, rows: Iterable[int]) -> bool:
    """Whether one of these rows falls from the wall to the edge, but rises in a starting state on `THIN_LAYER`.

    A wall that heats by a flux may also bound a cold, reversed layer, which passes every other test on a half line.
    """

    def drop(profile: Array) -> float:
        wall, edge = profile.item(0), profile.item(-1)
        return wall - edge if abs(wall - edge) > DECAYED * abs(edge) else 0.0

    return any(drop(thin[row]) * drop(found[row]) < 0 for row in rows)


class Tail(NamedTuple):
    """Beyond `distance` from the wall, a profile's envelope falls from `size` as x^(-power) or as exp(-rate x)."""

    distance: float
    size: float  # as a share of the profile's largest value
    power: float = 0.0  # one of these two is 0; both are if the profile does not decay
    rate: float = 0.0

    @property
    def algebraic(self) -> bool:
        return self.power > 0

    def at(self, distance: Array | float) -> Array:
        return self.size * (distance / self.distance) ** -self.power * np.exp(self.rate * (self.distance - distance))

    def reach(self, size: float) -> float:
        """The distance at which the envelope has fallen to this size; infinite if it does not."""
        folds = math.log(max(self.size / size, 1.0))
        if self.algebraic:
            return float(self.distance * np.exp(folds / self.power))
        return self.distance + folds / self.rate if self.rate else math.inf


def fit_tail(eta: Array, profile: Array, noise: float = 0.0) -> Tail:
    """The decay of a profile that should vanish far from the wall, given from the wall to the edge of a cut domain.

    The envelope is the largest size from each point outward, so an oscillating tail has one too. Its logarithmic slope
    is steady for a power law, and grows in proportion to the distance for an exponential.
    """
    distance, envelope = np.abs(eta - eta[0])[1:], np.fmax.accumulate(np.abs(profile[::-1]))[::-1]
    floor = max(ABOVE_NOISE * noise, np.finfo(float).eps)
    logs = np.log(np.maximum(envelope[1:] / (envelope[0] + np.finfo(float).tiny), floor))
    places = distance[-1] * TAIL_PLACES
    samples = np.interp(np.log(places), np.log(distance), logs)
    first, second, third = -np.diff(samples[::2]) / math.log(2)
    steady = LEAST_POWER < first / POWER_DRIFT < second and second / POWER_DRIFT < third < POWER_DRIFT * second
    if steady and samples[-1] > math.log(10 * floor):
        return Tail(float(places[-1]), math.exp(samples[-1]), power=float(third))
    # The last stretch above the noise, within the inner half, which the cut hardly bends.
    end = max(min(distance[-1] / 2, distance[np.count_nonzero(logs > math.log(floor)) - 1]), distance[0])
    before, last = np.interp([end / 2, end], distance, logs)
    return Tail(float(end), math.exp(last), rate=float(2 * (before - last) / end))
