"""Sobol indices over a box, from an expansion of the outputs in Legendre polynomials.

The polynomials are orthonormal, so each one's share of the variance is its coefficient squared. The expansion is
fitted to solutions at quasi-random points, whose number doubles until it predicts each point that it is not told.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import solve_triangular
from scipy.stats import qmc

from lnsgen import progress
from lnsgen.errors import LnsgenError, SolveError
from lnsgen.numerics.grids.grid import Array
from lnsgen.spec.wording import listed
from lnsgen.studies.inference.response import Response

NOISE, ZERO = 1e-7, 1e-13  # an output that varies by less, relatively or absolutely, is constant
FEWEST = 32
HIGHEST_DEGREE = 16
MOST_TERMS = 1500
SETTLED = 1e-5  # the share of the variance that may be left unexplained
USABLE = 0.02


@dataclass(frozen=True)
class Sobol:
    """Shares of each output's variance, by output and then by parameter. They are NaN for a constant output."""

    box: dict[str, tuple[float, float]]
    first_order: dict[str, dict[str, float]]  # of the parameter alone
    total_order: dict[str, dict[str, float]]  # with all its interactions
    unexplained: dict[str, float]  # the share that the expansion misses, by output
    samples: int


def sobol_indices(response: Response, box: dict[str, tuple[float, float]], most: int, seed: int) -> Sobol:
    (low, high), names = np.array(list(box.values())).T, response.setting.kernel.outputs
    sequence, points = qmc.Sobol(len(box), rng=seed), np.empty((0, len(box)))
    rows: list[Array] = []
    while True:
        fresh = sequence.random(len(points) or max(FEWEST, 2 ** math.ceil(math.log2(4 * len(box)))))
        for x in low + fresh * (high - low):
            progress.report(f"Sampling the box: {len(rows):,} solutions")
            try:
                rows.append(response(x))
            except LnsgenError as error:
                place = listed(dict(zip(box, x, strict=True)))
                raise SolveError(f"Sobol indices need a solution all over the box. At {place}: {error}") from None
        points = np.vstack([points, fresh])
        degrees, shares, unexplained = _expansion(points, np.array(rows))
        if not (unexplained > SETTLED).any() or 2 * len(points) > most:
            break
    if (unexplained > USABLE).any():
        raise SolveError(
            f"{len(points):,} solutions leave {np.nanmax(unexplained):.0%} of the variance of "
            f"{names[np.nanargmax(unexplained)]} unexplained. Allow more with --samples, or take a smaller box."
        )
    held = degrees > 0
    first, total = (
        {name: dict(zip(box, row, strict=True)) for name, row in zip(names, (shares.T @ terms).tolist(), strict=True)}
        for terms in (held & (held.sum(axis=1, keepdims=True) == 1), held)
    )
    return Sobol(box, first, total, dict(zip(names, unexplained.tolist(), strict=True)), len(points))


def _expansion(points: Array, values: Array) -> tuple[Array, Array, Array]:
    """The terms' degrees; their shares of the variance, a column an output; and the share that is left unexplained."""
    count, size = points.shape
    degrees = np.zeros((1, size), int)
    ends = []  # the number of terms up to each total degree
    for total in range(1, HIGHEST_DEGREE + 1):
        if math.comb(size + total, total) > min(count / 2, MOST_TERMS):
            break
        powers = itertools.combinations_with_replacement(range(size), total)
        degrees = np.vstack([degrees, *(np.bincount(axes, minlength=size) for axes in powers)])
        ends.append(len(degrees))
    factors = legvander(2 * points - 1, HIGHEST_DEGREE) * np.sqrt(2 * np.arange(HIGHEST_DEGREE + 1) + 1)
    q, r = np.linalg.qr(math.prod(factors[:, axis, degrees[:, axis]] for axis in range(size)))
    projections = q.T @ values

    def left_out(terms: int) -> Array:
        """The mean square error of predicting each point from all the others."""
        misfits = values - q[:, :terms] @ projections[:terms]
        return np.mean((misfits / (1 - np.sum(q[:, :terms] ** 2, axis=1, keepdims=True))) ** 2, axis=0)

    errors = np.array([left_out(terms) for terms in ends])
    projections[np.arange(len(degrees))[:, None] >= np.take(ends, errors.argmin(axis=0))] = 0
    squares = solve_triangular(r, projections)[1:] ** 2
    varies = values.std(axis=0) > NOISE * np.abs(values).max(axis=0) + ZERO
    variances = np.where(varies, squares.sum(axis=0), np.nan)
    return degrees[1:], squares / variances, errors.min(axis=0) / variances
