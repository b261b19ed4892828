"""The banded matrix that solve_bvp's scheme makes of y' = A y: the sign of its determinant, and its response.

`slopes` is A, at the nodes and the midpoints in turn. The conditions are linear in y at the two ends.
"""

import numpy as np
from scipy.linalg.lapack import dgbtrf, dgbtrs

Array = np.ndarray


def determinant_sign(steps: Array, slopes: Array, by_wall: Array, by_edge: Array) -> int:
    """It turns at each fold of a nonlinear problem. Signs compare between meshes with an even number of steps."""
    factors, below, above, pivots = _factorise(steps, slopes, by_wall, by_edge)
    swaps = np.count_nonzero(pivots != np.arange(len(pivots)))
    return int(np.prod(np.copysign(1, factors[below + above])) * (-1) ** swaps)


def response(steps: Array, slopes: Array, by_wall: Array, by_edge: Array, source: Array) -> Array:
    """y, by node, with a source in each step added to the equations."""
    factors, below, above, pivots = _factorise(steps, slopes, by_wall, by_edge)
    right = np.pad((steps[:, None] * source).ravel(), (len(by_wall), len(by_edge)))
    return dgbtrs(factors, below, above, right, pivots)[0].reshape(len(steps) + 1, -1)


def _factorise(steps: Array, slopes: Array, by_wall: Array, by_edge: Array) -> tuple[Array, int, int, Array]:
    size, first, h = slopes.shape[1], len(by_wall), steps[:, None, None]
    left, middle, right = h * slopes[:-1:2], h * slopes[1::2], h * slopes[2::2]
    # One more block at each end holds the conditions; what falls outside the matrix is cut off below.
    blocks = np.zeros((len(steps) + 2, size, 2 * size))
    blocks[1:-1, :, :size] = -np.eye(size) - (left + 2 * middle) / 6 - middle @ left / 12
    blocks[1:-1, :, size:] = np.eye(size) - (right + 2 * middle) / 6 + middle @ right / 12
    blocks[0, size - first :, size:], blocks[-1, : size - first, :size] = by_wall, by_edge
    below, above = first + size - 1, 2 * size - 1 - first
    row, column = np.indices(blocks.shape[1:])
    band = np.zeros((2 * below + above + 1, (len(blocks) + 1) * size))
    band[below + above + first + row - column, size * np.arange(len(blocks))[:, None, None] + column] = blocks
    factors, pivots, _ = dgbtrf(band[:, size:-size], below, above)
    return factors, below, above, pivots
