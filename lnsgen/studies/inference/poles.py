"""Places at which an objective is unbounded, and which are therefore no optimum."""

from contextlib import suppress

import numpy as np
from scipy import optimize

from lnsgen.numerics.grids.grid import Array
from lnsgen.spec.syntax.tree import Node
from lnsgen.studies.inference.descent import Descent
from lnsgen.studies.inference.landscape import Landscape, Place

DISTANCES = 1e-5, 1e-7, 1e-9  # from a suspected pole, in units of the parameters; they fall by equal factors
STEADY = 0.9  # the ratio of successive gains is 1 at a logarithm's pole, more at a power's, and 0.1 at a root's cusp
BESIDE = 1e-12  # how near to the zero of a divisor the cost is measured, as a share of the way between two places
NOISE = 1e-7  # a smaller relative gain may be the solver's error


def find_pole(descent: Descent) -> Place | None:
    """A feasible zero of a divisor at which the cost has no bound. A search may pass over a weak pole."""
    landscape = descent.landscape
    places = sorted((place for place in landscape.seen if not descent.rank(place)[0]), key=descent.rank)
    for divisor in landscape.divisors():
        by_sign = {np.sign(landscape.value(divisor, place)): place for place in reversed(places)}
        if 1 in by_sign and -1 in by_sign:
            with suppress(ValueError, RuntimeError):  # there is no solution somewhere between them
                for place in _beside_zero(landscape, divisor, np.array(by_sign[1]), np.array(by_sign[-1])):
                    descent.restore(place)
                    if place in landscape.seen and not descent.rank(place)[0] and is_pole(landscape, place):
                        return place
    return None


def _beside_zero(landscape: Landscape, divisor: Node, start: Array, end: Array) -> list[Place]:
    def place(share: float) -> Place:
        return landscape.place(start + share * (end - start))

    zero = optimize.brentq(lambda share: landscape.value(divisor, place(share)), 0, 1, xtol=BESIDE / 10)
    return [place(zero - BESIDE), place(zero + BESIDE)]


def is_pole(landscape: Landscape, place: Place) -> bool:
    """Whether, from either side, the cost falls by as much each time that the distance shrinks by the same factor."""
    direction = landscape.units(place) * np.cos(np.arange(len(place)))  # along no axis and no diagonal
    for sign in 1, -1:
        measures = [landscape.measures(landscape.place(place + sign * step * direction)) for step in DISTANCES]
        costs = [one[0] for one in measures if one is not None]
        if len(costs) == len(DISTANCES):
            far, near = -np.diff(costs)
            if near > max(STEADY * far, NOISE * abs(costs[0])) and far > 0:
                return True
    return False
