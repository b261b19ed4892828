"""LU factors of a Jacobian: dense, or block by block where most fields do not meet in an equation."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.kernel import Kernel
from lnsgen.solvers.spectral.collocation import Collocation, layout_of

LEAST_BLOCKED = 300  # unknowns; below this the calls cost more than the arithmetic that they save
WORTHWHILE = 0.5  # the share of a dense factorisation's arithmetic below which blocks are faster
INVERSION_BLOCK = 32  # columns that LAPACK inverts at a time
STABLE = 1e-10  # the backward error above which a block was too near singular to eliminate without exchanges


class Factors:
    """The LU factors of a real or complex matrix, which they overwrite."""

    def __init__(self, matrix: Array, scales: Array | None = None) -> None:
        self._scales = scales  # of the unknowns, where they differ so much that they would decide the pivots
        matrix = matrix if scales is None else matrix * scales
        real = matrix.dtype.kind == "f"
        decompose, self._substitute = (lapack.dgetrf, lapack.dgetrs) if real else (lapack.zgetrf, lapack.zgetrs)
        # The transpose is in LAPACK's order, and its pivots do not depend on how the equations are scaled.
        self._lu, self._pivots, _ = decompose(matrix.T, 1)

    def solve(self, right: Array) -> Array:
        """The solution for one right-hand side, or for a column each. It is not finite if the matrix is singular."""
        solution = self._substitute(self._lu, self._pivots, right, 1)[0]
        return solution if self._scales is None else (solution.T * self._scales).T

    def invert(self) -> Array:
        """The inverse of a real matrix that has no scales. Products with it are faster than many substitutions."""
        return lapack.dgetri(self._lu, self._pivots, lwork=INVERSION_BLOCK * len(self._lu))[0].T

    @property
    def sign(self) -> int:
        """The sign of a real matrix's determinant, which changes at a fold."""
        swaps = np.count_nonzero(self._pivots != np.arange(len(self._pivots)))
        return -1 if (swaps + np.count_nonzero(self._lu.diagonal() < 0)) % 2 else 1


@dataclass(frozen=True)
class BlockPlan:
    """A block is one field with its ξ-derivatives. Each step eliminates one from the blocks that still hold it."""

    rows: list[Array]  # of each block, in the Jacobian
    columns: list[Array]
    unknowns: list[Array]  # those whose columns they are
    held: list[tuple[int, int]]  # the blocks that are not zero at first
    steps: list[tuple[int, list[int], list[int]]]  # a block; the later ones that hold it; those that it holds
    sign: int  # of the reordering


class BlockFactors(Factors):
    """The same by block Gaussian elimination, with row exchanges inside each block only."""

    def __init__(self, blocks: dict[tuple[int, int], Array], plan: BlockPlan) -> None:
        self._plan, self._blocks, self._sign = plan, blocks, plan.sign
        for k, below, right in plan.steps:
            diagonal = Factors(blocks[k, k].copy())
            blocks[k, k], self._sign = diagonal.invert(), self._sign * diagonal.sign
            for j in right:
                blocks[k, j] = blocks[k, k] @ blocks[k, j]
                for i in below:
                    blocks[i, j] = blocks.get((i, j), 0) - blocks[i, k] @ blocks[k, j]

    def solve(self, right: Array) -> Array:
        plan, blocks = self._plan, self._blocks
        parts, solution = [right.take(rows, 0) for rows in plan.rows], np.empty_like(right)
        for k, below, _ in plan.steps:
            parts[k] = blocks[k, k].dot(parts[k])
            for i in below:
                parts[i] -= blocks[i, k].dot(parts[k])
        for k, _, later in reversed(plan.steps):
            for j in later:
                parts[k] -= blocks[k, j].dot(parts[j])
            solution[plan.columns[k]] = parts[k]
        return solution

    @property
    def sign(self) -> int:
        return self._sign


def factors_of(system: Collocation, matrix: Array, scales: Array | None = None) -> Factors:
    """Of the system's Jacobian: by blocks if that is much cheaper and proves stable, else dense."""
    large = len(matrix) >= LEAST_BLOCKED and matrix.dtype.kind == "f" and scales is None
    if large and (plan := block_plan(system.kernel, system.grid.size)):
        by_unknown = matrix.reshape(len(matrix), system.layout.count, -1)
        blocks = {(i, j): by_unknown[plan.rows[i][:, None], plan.unknowns[j]] for i, j in plan.held}
        blocks = {place: block.reshape(len(block), -1) for place, block in blocks.items()}

        def apply(vector: Array) -> Array:
            product = np.zeros_like(vector)
            for (i, j), block in blocks.items():
                product[plan.rows[i]] += block.dot(vector[plan.columns[j]])
            return product

        factors, right = BlockFactors(dict(blocks), plan), apply(np.cos(np.arange(len(matrix))))
        if np.abs(apply(factors.solve(right)) - right).max() <= STABLE * np.abs(right).max():
            return factors
    return Factors(matrix, scales)


@lru_cache(maxsize=64)
def block_plan(kernel: Kernel, points: int) -> BlockPlan | None:
    """The order of elimination, by least fill (Markowitz's rule); None if it would save little."""
    if kernel.free or (owners := _condition_owners(kernel)) is None:
        return None
    layout, fields = layout_of(kernel), np.unique(kernel.parents, return_inverse=True)[1]
    steady = kernel.partial_jets < layout.fields
    of_rows = np.append(fields, fields[owners])[kernel.partial_rows[steady]]
    held = sorted(set(zip(of_rows.tolist(), fields[layout.owners[kernel.partial_jets[steady]]].tolist(), strict=True)))
    links, left, steps, work = set(held), list(range(fields.max() + 1)), [], 0.0
    while left:
        near = [
            (k, [i for i in left if i != k and (i, k) in links], [j for j in left if j != k and (k, j) in links])
            for k in left
        ]
        steps.append(step := min(near, key=lambda each: len(each[1]) * len(each[2])))
        k, below, right = step
        links |= {(i, j) for i in below for j in right}
        work += 1 + 3 * len(right) * (1 + len(below))  # in factorisations of one block
        left.remove(k)
    if work > WORTHWHILE * len(steps) ** 3:
        return None
    rows = fields[
        np.concatenate([np.tile(np.arange(layout.count), points), owners, [j for j, _ in layout.padding]]).astype(int)
    ]
    columns = np.repeat(fields, points + layout.depth)
    by_row, by_column, by_unknown = (
        [np.flatnonzero(each == k) for k in range(len(steps))] for each in (rows, columns, fields)
    )
    return BlockPlan(by_row, by_column, by_unknown, held, steps, _parity(rows) * _parity(columns))


def _condition_owners(kernel: Kernel) -> Array | None:
    """For each condition an unknown that it holds, such that each unknown has as many as its order."""
    layout, count = layout_of(kernel), len(kernel.equations)
    holds = np.zeros((kernel.residual_count, count), bool)
    steady = kernel.partial_jets < layout.fields
    holds[kernel.partial_rows[steady], layout.owners[kernel.partial_jets[steady]]] = True
    slots = np.repeat(np.arange(count), kernel.orders)
    taken: dict[int, int] = {}  # the condition in each slot

    def place(condition: int, tried: set[int]) -> bool:
        """By an augmenting path: take a slot, and move its holder on."""
        for slot in np.flatnonzero(holds[count + condition, slots]).tolist():
            if slot not in tried:
                tried.add(slot)
                if slot not in taken or place(taken[slot], tried):
                    taken[slot] = condition
                    return True
        return False

    matched = all(place(condition, set()) for condition in range(len(slots)))
    return slots[sorted(taken, key=taken.__getitem__)] if matched else None


def _parity(labels: Array) -> int:
    """The sign of the permutation that sorts them, keeping equal ones in order."""
    inversions = sum(np.cumsum(labels > k)[labels == k].sum() for k in range(labels.max()))
    return -1 if inversions % 2 else 1
