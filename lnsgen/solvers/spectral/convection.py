"""The layers that convection makes, from an equation's coefficients (WKB).

Where a y'' + b y' + c y leads an equation, y' has a mode that goes as exp(∫ r), with the rate r = -b/a. A layer can
stand wherever that exponent has a summit.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lnsgen.numerics import functionals
from lnsgen.numerics.certify.beyond import far_modes
from lnsgen.numerics.certify.features import Feature
from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.solvers.spectral.newton import DiscreteSolution

THIN = 1 / 50  # of the domain: a layer that a first grid cannot show
DEEP = 16.0  # powers of e; no grid is sure to carry a mode through a deeper valley
RESONANT = 1e-3  # how near to a whole number the resonance parameter is
PREFACTOR = 5.0  # powers of e by which two layers' strengths may differ from what their exponents say
PRESENT = 0.01  # of a highest derivative's size: less is no layer
POWER_LENGTH = 50.0  # on a shorter domain a power law cannot be told from an exponential
STEEPEST_TAIL = 8.0  # a higher power has fallen to rounding by then


class _Mode(NamedTuple):
    equation: int
    rate: Array  # r, away from the wall
    stiffness: Array  # c/a


def _modes(root: DiscreteSolution, fastest: float = 0.0) -> Iterator[_Mode]:
    """Those whose rate is above this somewhere."""
    for equation, (a, b, c) in root.bound.kernel.leading_partials:
        rate = root.partials[b] / root.partials[a] * -math.copysign(1, root.grid.length)
        if fastest < np.maximum.reduce(np.abs(rate)) < math.inf:
            yield _Mode(equation, rate, 0 * rate if c is None else root.partials[c] / root.partials[a])


def layer_at_cut(root: DiscreteSolution) -> float | None:
    """The width of the layer in which a cut forces a power-law tail to its far value, by a mode that grows fast.

    An unsteady stretching sheet has one. Inside it, the solution is that of the half line.
    """
    if root.length < POWER_LENGTH or math.isfinite(root.bound.domain[1]) or not far_modes(root.bound.kernel):
        return None
    with np.errstate(all="ignore"):  # a leading coefficient may be 0 at a point
        rates = [
            rate[-1]
            for _, rate, stiffness in _modes(root)
            if rate[-1] * root.length > 1 / THIN and 0 < -stiffness[-1] * root.length / rate[-1] < STEEPEST_TAIL
        ]
    return 1 / max(rates) if rates else None


def thinnest_layer(root: DiscreteSolution) -> Feature | None:
    """Of those at the highest summits, if a first grid cannot show it."""
    grid = root.grid
    distances, layers = np.abs(grid.eta - grid.wall), []
    for _, rate, _ in _modes(root):
        best = int(np.append(0, np.cumsum((rate[1:] + rate[:-1]) * np.diff(distances))).argmax())
        k = min(best if rate[best] > 0 else max(best - 1, 0), grid.size - 2)
        slope = (rate[k + 1] - rate[k]) / (distances[k + 1] - distances[k])
        if rate[k] > 0 >= rate[k + 1]:
            layers.append((1 / math.sqrt(-slope), distances[k] - rate[k] / slope))
        else:
            layers.append((1 / (abs(rate[best]) + math.sqrt(abs(slope))), distances[best]))
    thickness, distance = min(layers, default=(math.inf, 0.0))
    place = grid.wall + math.copysign(distance, grid.length)
    return Feature(place, thickness) if 0 < thickness < THIN * root.length else None


def unbalanced_unknown(root: DiscreteSolution) -> str | None:
    """One whose layers on the two sides of a valley are not as strong as their exponents demand.

    At a turning point from which the flow runs both ways, c/(a r') may be a whole number: the resonance of Ackerberg
    and O'Malley. Exponentially small terms then share the jump between the two layers, as for ε y'' = η y' from -1
    to 1. A grid loses those terms, and may give all of it to one.
    """
    grid, tops = root.grid, root.system.layout.tops
    for equation, rate, stiffness in _modes(root, 2 * DEEP / root.length):
        exponent = grid.integral @ rate * np.sign(grid.length)
        before, after = np.maximum.accumulate(exponent), np.maximum.accumulate(exponent[::-1])[::-1]
        valley = int((np.minimum(before, after) - exponent).argmax())
        if not min(before[valley], after[valley]) - exponent[valley] > DEEP:
            continue
        near = slice(valley - 1, valley + 2)
        numbers = stiffness[near] / (grid.derivative(rate)[near] * np.sign(grid.length))
        number = float(np.interp(0, rate[near], numbers))
        strengths = np.abs(root.z[tops[equation]]) * root.weights[tops[equation]]
        first, second = strengths[:valley].max() + TINY, strengths[valley:].max() + TINY
        if abs(number - max(round(number), 0)) < RESONANT and max(first, second) > PRESENT:
            lead = _summit(grid, exponent, valley, -1) - _summit(grid, exponent, valley, 1)
            wanted, found = np.clip([lead, math.log(first / second)], -DEEP, DEEP)
            if abs(found - wanted) > PREFACTOR and (abs(wanted) < DEEP or found * wanted < 0):
                return root.bound.kernel.unknowns[equation]
    return None


def _summit(grid: Grid, exponent: Array, valley: int, side: int) -> float:
    """The exponent's greatest value before a point (-1) or after it (1). It may lie between the points."""
    middle = grid.mapped(grid.eta[valley : valley + 1])

    def on_side(t: Array) -> Array:
        return np.where(side * (t - middle) > 0, exponent @ grid.interpolation_at(t), exponent[valley])

    return float(functionals.peak(grid, on_side))
