"""The points of a sweep, and their division into strips.

Every strip is reached from the same home point and runs away from it. So a point's result depends neither on the
other strips nor on who solves them, and no path turns back along another branch.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lnsgen.errors import SpecError
from lnsgen.numerics.grids.grid import Array
from lnsgen.spec.syntax.notation import brief, read_number
from lnsgen.studies.setting import Setting

MOST_POINTS = 10_000_000
MOST_AXES = 30
STEPS = 96  # the length of a strip
WIDTH = 20  # its width, which is the size of a batch
LEAST_FOLDED = 64  # points of a line; those of a shorter one lie too far apart to gain from batches
LEAST_ROWS = 6  # into which it is folded, so that later rows are extrapolated from earlier ones
ROUTE = (16, 64)  # the fewest and most marches that follow each other; only the first of them is marched afresh
LEAST_ROUTES = 4  # into which a sweep is cut if it can be, for as many workers
SMALL = 0.25  # below this size a dimensionless group acts about linearly
LARGE = 1e9  # stands for infinity


@dataclass(frozen=True)
class Strip:
    """A table of points. Along a row only the parameter `across` changes, and it ascends."""

    places: Array  # [rows, columns]: where each point stands in the sweep
    points: Array  # [rows, columns, parameters]
    across: int | None  # None for one row of scattered points, or of marches


@dataclass(frozen=True)
class Plan:
    axes: dict[str, Array]  # each parameter's points, in the order given
    one_at_a_time: bool
    home: dict[str, float]  # the point nearest to the spec's values, for which any guess was made

    @classmethod
    def checked(cls, setting: Setting, over: Any, one_at_a_time: bool) -> "Plan":
        axes = checked_axes(setting, over)
        setting.check_others(() if one_at_a_time else axes)
        if one_at_a_time:
            home = {name: setting.known[name] for name in axes}
        else:
            home = {name: _nearest(axis, setting.known.get(name, 0.0)) for name, axis in axes.items()}
        plan = cls(axes, one_at_a_time, home)
        check_size(plan.shape)
        return plan

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = tuple(map(len, self.axes.values()))
        return (sum(lengths),) if self.one_at_a_time else lengths

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def grids(self) -> list[list[Array]]:
        """The axes of each product grid that the sweep is made of, in order."""
        if not self.one_at_a_time:
            return [list(self.axes.values())]
        return [
            [axis if name == varied else np.array([self.home[name]]) for name, axis in self.axes.items()]
            for varied in self.axes
        ]

    @property
    def columns(self) -> dict[str, Array] | None:
        """Each parameter's value at each point; None for a grid, whose axes are its dimensions."""
        if not self.one_at_a_time:
            return None
        return {
            name: np.concatenate([np.resize(grid[index], max(map(len, grid))) for grid in self.grids])
            for index, name in enumerate(self.axes)
        }

    def landmarks(self) -> list[dict[str, float]]:
        """Home, then a few corners: where a sweep is most likely to differ from it."""
        points = [tuple(self.home.values())]
        for grid in self.grids:
            corners = list(itertools.islice(itertools.product(*((axis.min(), axis.max()) for axis in grid)), 15))
            points += [*corners, tuple(axis.max() for axis in grid)]
        return [dict(zip(self.axes, map(float, point), strict=True)) for point in dict.fromkeys(points)]

    def point(self, place: int) -> dict[str, float]:
        for grid in self.grids:
            shape = tuple(map(len, grid))
            if place < math.prod(shape):
                break
            place -= math.prod(shape)
        indices = np.unravel_index(place, shape)
        return {name: float(axis[k]) for name, axis, k in zip(self.axes, grid, indices, strict=True)}

    def strips(self, setting: Setting) -> Iterator[Strip]:
        xi, first = setting.along, 0
        for grid in self.grids:
            shape = tuple(map(len, grid))
            places = np.arange(math.prod(shape)).reshape(shape)[np.ix_(*map(np.argsort, grid))]
            if setting.marched:
                along = list(self.axes).index(xi) if xi in self.axes else None
                across, tables = None, _routes(grid, places, along, follow=not setting.kernel.unsteady)
            else:
                homes = [int((axis < home).sum()) for axis, home in zip(grid, self.home.values(), strict=True)]
                across, tables = _tables(places, homes)
            for table in tables:
                indices = np.unravel_index(table, shape)
                yield Strip(first + table, np.stack([*map(np.take, grid, indices)], axis=-1), across)
            first += places.size


def coordinates(points: Array) -> Array:
    """Where points lie, for distances: logarithmic in large values, on which a layer's thickness hangs as a power."""
    return np.arcsinh(np.clip(points, -LARGE, LARGE) / SMALL)


def _routes(grid: Sequence[Array], places: Array, along: int | None, follow: bool) -> Iterator[Array]:
    """Rows of places, in which each march comes after a neighbour. One march serves all the stations `along` it.

    The route runs to and fro in the parameter with the most and closest points, in which a march is best predicted.
    """
    gaps = [np.ptp(coordinates(axis)) / len(axis) ** 2 if len(axis) > 1 else math.inf for axis in grid]
    others = sorted(set(range(places.ndim)) - {along}, key=lambda axis: -gaps[axis])
    shape = -1, places.shape[others[-1]] if others else 1, 1 if along is None else places.shape[along]
    lines = np.moveaxis(places, others, range(len(others))).reshape(shape)
    marches = np.concatenate([line[:: -1 if index % 2 else 1] for index, line in enumerate(lines)])
    most = int(np.clip(len(marches) // LEAST_ROUTES, *ROUTE)) if follow else 1
    return (piece.reshape(1, -1) for piece in _pieces(marches, most))


def _tables(places: Array, homes: list[int]) -> tuple[int, Iterator[Array]]:
    """The axis that runs across the strips of a sorted grid, and their places."""
    along, *others = sorted(range(places.ndim), key=lambda axis: -places.shape[axis])
    home = homes[along]
    if others and places.shape[others[0]] >= max(2, _width(places.shape[along])):
        sheets = np.moveaxis(places, (along, others[0]), (-2, -1))
        sheets = sheets.reshape(-1, *sheets.shape[-2:])
        bands = (band for sheet in sheets for band in _pieces(sheet, WIDTH, axis=1))
        runs = (run for band in bands for run in (band[home:], band[:home][::-1]))
        return others[0], (table for run in runs for table in _pieces(run, STEPS))
    lines = np.moveaxis(places, along, -1).reshape(-1, places.shape[along])
    return along, (table for line in lines for table in _folded(line, home))


def _width(length: int) -> int:
    return min(length // LEAST_ROWS, WIDTH) if length >= LEAST_FOLDED else 1


def _folded(line: Array, home: int) -> Iterator[Array]:
    """A line as strips whose rows are runs of neighbours."""
    width = _width(len(line))
    for run, order in ((line[home:], 1), (line[:home][::-1], -1)):
        whole = len(run) // width * width
        yield from _pieces(run[:whole].reshape(-1, width)[:, ::order], STEPS)
        yield from _pieces(run[whole:, None], STEPS)


def _pieces(table: Array, most: int, axis: int = 0) -> list[Array]:
    return np.array_split(table, math.ceil(table.shape[axis] / most), axis) if table.size else []


def checked_axes(setting: Setting, over: Any) -> dict[str, Array]:
    if not isinstance(over, Mapping) or not 0 < len(over) <= MOST_AXES:
        raise SpecError(
            f'over maps 1 to {MOST_AXES} names to their points, as in {{"Pr": [0.7, 1, 7]}}. Or give a list of cases.'
        )
    return {name: checked_points(name, item) for name, item in zip(setting.spell(over), over.values(), strict=True)}


def check_size(shape: tuple[int, ...]) -> None:
    if (size := math.prod(shape)) > MOST_POINTS:
        raise SpecError(f"The sweep has {size:,} points, more than the limit of {MOST_POINTS:,}.")


def checked_points(name: str, given: Any) -> Array:
    where = f"The points of {name}"
    given = getattr(given, "values", given) if hasattr(given, "dtype") else given
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "fiu" and not np.isnan(given).any():
        axis = given.astype(float)
    elif isinstance(given, str | bytes | Mapping) or not np.iterable(given):
        raise SpecError(f"{where} are a list of numbers, such as [0.5, 1, 2]; not {brief(given)}.")
    else:
        axis = np.array([read_number(item, where) for item in itertools.islice(given, MOST_POINTS + 1)])
    numbers, counts = np.unique(axis, return_counts=True)
    if not len(axis):
        raise SpecError(f"{where} are an empty list.")
    if counts.max() > 1:
        raise SpecError(f"{where} hold {numbers[counts.argmax()]:g} twice.")
    return axis + 0.0


def _nearest(axis: Array, wanted: float) -> float:
    """It is finite if any point is."""
    finite = axis[np.isfinite(axis)]
    if not len(finite):
        return float(axis[0])
    return float(finite[np.abs(finite - np.clip(wanted, finite.min(), finite.max())).argmin()])
