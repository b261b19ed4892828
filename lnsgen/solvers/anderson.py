"""Anderson's acceleration of chord iterations, in Pulay's form. Arrays have a row for each iteration.

Old factors misjudge a few modes, in the far field above all. This finds those modes from the corrections themselves.
"""

import numpy as np

from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.grids.grid import Array

RIDGE = 1e-12  # keeps the least-squares problem regular when two corrections are parallel


class AndersonAcceleration:
    """Each correction leads to a state. The step goes to the blend of those whose blended correction is least."""

    def __init__(self, depth: int) -> None:
        self._depth, self._count = depth, 0  # the first is how many corrections are kept

    def step(self, plain: Array, scaled: Array) -> tuple[Array, Array]:
        """The steps to take in place of the `plain` corrections, and the lengths of the `scaled` ones."""
        slot, kept = self._count % self._depth, min(self._count + 1, self._depth)
        if not self._count:
            self._scaled, self._ends = (np.empty((len(each), self._depth, each.shape[1])) for each in (scaled, plain))
            self._gram, self._moved = np.empty((len(plain), self._depth, self._depth)), np.zeros_like(plain)
        self._scaled[:, slot], self._ends[:, slot] = scaled, self._moved + plain  # the ends, from the first state
        products = (self._scaled[:, :kept] @ scaled[:, :, None])[:, :, 0]
        self._gram[:, slot, :kept] = self._gram[:, :kept, slot] = products
        self._gram[:, slot, slot] = products[:, slot] * (1 + RIDGE) + TINY
        step = plain
        if self._count:
            # The shares add up to 1. Each correction is taken at unit size, lest the first hide the last.
            gram = self._gram[:, :kept, :kept]
            units = gram.diagonal(0, 1, 2)[:, None] ** -0.5
            shares = units * np.linalg.solve(gram * units * units.mT, units.mT).mT
            step = (shares @ self._ends[:, :kept])[:, 0] / shares.sum(axis=2) - self._moved
        self._count, self._moved = self._count + 1, self._moved + step
        return step, np.sqrt(products[:, slot])

    def keep(self, rows: Array) -> None:
        """Go on with these iterations alone."""
        self._scaled, self._ends = self._scaled[rows], self._ends[rows]
        self._gram, self._moved = self._gram[rows], self._moved[rows]
