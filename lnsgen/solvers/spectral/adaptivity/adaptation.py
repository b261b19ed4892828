"""The grid that a root needs, and its state moved there. One map serves one smooth layer; elements serve the rest."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from lnsgen.numerics.certify.arguments import features_across, features_of_state
from lnsgen.numerics.certify.beyond import far_state
from lnsgen.numerics.certify.decay import NOISE, Decay, growth_for
from lnsgen.numerics.certify.features import Feature
from lnsgen.numerics.certify.sizes import jet_sizes
from lnsgen.numerics.grids.elements import Elements, graded, missed, split
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel, Kernel
from lnsgen.numerics.search.tail import FarField
from lnsgen.numerics.search_inputs import far_field_of
from lnsgen.solvers.spectral.adaptivity.equidistribution import element_sizes, judged_state, sizes_of
from lnsgen.solvers.spectral.collocation import KEPT_SIZE, layout_of
from lnsgen.solvers.spectral.convection import layer_at_cut, thinnest_layer
from lnsgen.solvers.spectral.newton import DiscreteSolution

SPREAD = 5.0  # the map's width, in thicknesses of the thinnest layer
AT_WALL = 6.0  # a layer within this many of its thicknesses from the wall is the wall's
MEANINGLESS = 0.01  # a root with a larger coefficient tail does not show where its layers are
ONE_MAP = 96  # points; beyond these, elements take over unless twice as many will bring the tail down to `SERVED`
SERVED = 1e-9
GUIDE = 1e-6  # the largest tail that elements are chosen for; an error is not local until it is small
FINER, LONGER = 1.25, 1.5  # the points and the length of a grid that checks another; it gains about two digits
MAX_POINTS = 1200
MAX_UNKNOWNS = 4000  # their Jacobian takes 128 MB


def largest_size(kernel: Kernel) -> int:
    return max(min(MAX_POINTS, MAX_UNKNOWNS // len(kernel.orders)) // 4 * 4, 48)


def grown(size: float, factor: float) -> int:
    """A larger number of points. All are multiples of 4, on which the Jacobian's sign means the same."""
    return 4 * math.ceil(size * factor / 4)


def rounded(length: float) -> float:
    """The nearest power of √2, so that like problems share their grids."""
    return 2.0 ** (round(2 * math.log2(length)) / 2)


@lru_cache(maxsize=2)
def far_field(root: DiscreteSolution) -> FarField:
    kernel, scales = root.bound.kernel, 1 / root.weights[:, 0]
    return far_field_of(kernel, root.system.eta, root.residuals, root.partials, scales, root.coefficient_tail)


@lru_cache(maxsize=2)
def features_of(root: DiscreteSolution) -> tuple[Feature, ...]:
    """Those of the known functions and, if the root is good enough to tell, of the functions of its unknowns."""
    known, tail = features_across(root.bound), root.coefficient_tail
    return known + features_of_state(root.bound, root.grid, root.z, tail) if tail < MEANINGLESS else known


def misses_feature(root: DiscreteSolution) -> bool:
    """Whether a narrow feature may lie between the points. Two such grids would agree on the wrong answer."""
    narrow = root.bound.kernel.module.ARGUMENTS and [feature for feature in features_of(root) if feature.width]
    return bool(narrow and missed(root.grid, narrow))


def with_features(bound: BoundKernel, grid: Grid, more: Iterable[Feature] = ()) -> Grid:
    """The grid if it misses no feature of the known functions, nor these; else elements as fine, that miss none."""
    if not (features := (*features_across(bound), *more)) or not missed(grid, features):
        return grid
    elements = grid if isinstance(grid, Elements) else split(grid)
    return graded(grid.wall, grid.edge, elements.eta, sizes_of(elements), features, largest_size(bound.kernel))


def fitted_grid(root: DiscreteSolution, size: int, edge: float) -> Grid:
    """A grid that ends at `edge`, with its points where the root needs them.

    One of elements has as many points as give it the digits that `size` would give one map.
    """
    grid, tail, features = root.grid, root.coefficient_tail, features_of(root)
    if edge != grid.edge and tail < MEANINGLESS and (width := layer_at_cut(root)):
        return _with_cut_moved(root, edge, width)
    foretold = thinnest_layer(root) if tail > MEANINGLESS else None
    if _suits_one_map(root, size):
        single = _one_map(root, size, edge, foretold)
        if not features or not missed(single, features):
            return single
    wanted = max(min(min(tail, 1.0) ** (size / grid.size), GUIDE), NOISE)
    features += (foretold,) if foretold else ()
    return graded(grid.wall, edge, *element_sizes(root, wanted), features, largest_size(root.bound.kernel))


def _with_cut_moved(root: DiscreteSolution, edge: float, width: float) -> Grid:
    """The small elements move to the new cut, where the mode that makes its layer is faster in proportion."""
    grid, (eta, sizes) = root.grid, element_sizes(root, max(min(root.coefficient_tail, SERVED), NOISE))
    ratio = (edge - grid.wall) / grid.length
    inner = np.abs(eta - grid.wall) < root.length * min(ratio, 1) / 2
    features = *features_of(root), Feature(edge, width / max(ratio, 1))
    return graded(grid.wall, edge, eta[inner], sizes[inner], features, largest_size(root.bound.kernel))


def inside_cut(root: DiscreteSolution) -> Grid:
    """The root's grid; or that of its inner part, if it has a layer at the cut."""
    grid = root.grid
    if not isinstance(grid, Elements) or not layer_at_cut(root):
        return grid
    parts = [part for part in grid.parts if part.wall < 1 / 2]
    share = parts[-1].edge
    parts = [replace(part, wall=part.wall / share, edge=part.edge / share) for part in parts]
    return Elements.of(grid.wall, grid.wall + share * grid.length, parts)


def same_map(root: DiscreteSolution, size: int, edge: float) -> Grid:
    """For a root that is all but resolved, and so needs no better map than it has; see `fitted_grid`."""
    grid = root.grid
    if isinstance(grid, Elements) or size > ONE_MAP or features_of(root):
        return fitted_grid(root, size, edge)
    ratio = (edge - grid.wall) / grid.length
    return Grid(size, grid.wall, edge, grid.width / ratio, grid.focus / ratio, grid.mirrored)


def _suits_one_map(root: DiscreteSolution, size: int) -> bool:
    """Whether the coefficients fall geometrically, and fast enough."""
    grid, tail = root.grid, root.coefficient_tail
    if isinstance(grid, Elements):
        return False
    if size > ONE_MAP and max(size, growth_for(tail, SERVED) * grid.size) > 2 * ONE_MAP:
        return False
    if grid.size < ONE_MAP // 2 or not SERVED / 100 < tail < MEANINGLESS / 10:
        return True
    # A polynomial system has no kink. Its coefficients fall slowly only for a stale map, or a thin layer at the cut.
    smooth = root.bound.kernel.polynomial and not root.system.singular and (grid.size < ONE_MAP or tail > GUIDE)
    return smooth or not Decay(np.abs(grid.coefficients(judged_state(root))).max(axis=0)).slow.any()


def _one_map(root: DiscreteSolution, size: int, edge: float, foretold: Feature | None) -> Grid:
    """The sinh map on the steepest layer, or the tanh map if there is one at each end."""
    grid, lower = root.grid, root.system.layout.lower
    wall, length = grid.wall, abs(edge - grid.wall)
    if not len(lower):
        return Grid(size, wall, edge)
    if foretold:
        return Grid(size, wall, edge, SPREAD * foretold.width / length, min(abs(foretold.place - wall) / length, 1.0))
    if root.coefficient_tail > MEANINGLESS and grid.focus:
        return Grid(size, wall, edge, grid.width * root.length / length, min(grid.focus * root.length / length, 1.0))
    # Steepness is one over the distance in which some jet would change by its whole size.
    sizes = jet_sizes(root.bound.kernel, root.z, root.length, root.partials)[:-1, None] / 2
    steepness = np.maximum.reduce((np.abs(root.z[1:]) / sizes).take(lower, 0))
    thickness = 1 / ((steepest := steepness.max()) + 1 / length)
    steep = np.abs(grid.eta[steepness >= steepest / 2] - wall)
    width = rounded(SPREAD * thickness) / length
    if not len(steep) or steep[-1] <= AT_WALL * thickness:
        return Grid(size, wall, edge, width)
    if width > 1 / 2:
        return Grid(size, wall, edge)
    if steep[0] > AT_WALL * thickness:
        middle, half = (steep[-1] + steep[0]) / 2 / length, (steep[-1] - steep[0]) / 2 / length
        return Grid(size, wall, edge, max(width, half), 1.0 if steep[-1] == length else min(float(middle), 1.0))
    if math.isfinite(root.bound.domain[1]) and steep[-1] == length:
        return Grid(size, wall, edge, width, mirrored=True)
    return Grid(size, wall, edge, max(width, rounded(steep[-1]) / length / 2))


def finer(grid: Grid, unbounded: bool, longer: float = LONGER) -> Grid:
    """A grid with the same maps, a quarter more points and, if its length was chosen, a longer domain."""
    ratio = longer if unbounded else 1.0
    edge = grid.wall + ratio * grid.length if unbounded else grid.edge
    if not isinstance(grid, Elements):
        return replace(
            grid, size=grown(grid.size, FINER), edge=edge, width=grid.width / ratio, focus=grid.focus / ratio
        )
    parts = [replace(part, wall=part.wall / ratio, edge=part.edge / ratio) for part in grid.parts]
    parts += [Grid(parts[0].size, 1 / ratio, 1.0)] * (ratio > 1)
    return Elements.of(grid.wall, edge, [replace(part, size=grown(part.size, FINER)) for part in parts])


def transferred(kernel: Kernel, z: Array, old: Grid, new: Grid) -> Array:
    """The state on another grid from the same wall. Beyond the old edge each unknown follows its far polynomial."""
    matrix, distances = (_kept_transfer if max(old.size, new.size) <= KEPT_SIZE else _transfer)(old, new)
    moved = z.dot(matrix)
    if len(distances):
        moved[:, new.size - len(distances) :] = far_state(kernel, z[:, -1], distances)
    return moved


def _transfer(old: Grid, new: Grid) -> tuple[Array, Array]:
    """The interpolation matrix, which holds the edge's values beyond it; and how far beyond it points lie."""
    beyond = (new.eta - old.edge) / old.length > NOISE
    return old.interpolation(np.where(beyond, old.edge, new.eta)), new.eta[beyond] - old.edge


_kept_transfer = lru_cache(maxsize=128)(_transfer)


def stretched(kernel: Kernel, z: Array, ratio: float) -> Array:
    """The state of the same profiles on a domain `ratio` times as long."""
    layout = layout_of(kernel)
    z = z.copy()
    z[: layout.fields] /= ratio ** (np.arange(layout.fields) - kernel.starts[layout.owners])[:, None]
    return z
