"""A march by the box scheme and backward differences, on meshes that are halved until their extrapolations agree.

Generated modules include this file's text, so it imports only NumPy, SciPy and the standard library.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.integrate import cumulative_trapezoid

from lnsgen.numerics.certify.agreement import until_agreed
from lnsgen.numerics.certify.scale import ErrorScale
from lnsgen.numerics.search.values import as_number
from lnsgen.solvers.scipy.box.scheme import Array, Box, Pde, Points

SOUGHT, ACCEPTED = 1e-6, 1e-4  # the outputs' relative error, where no tolerance is given
FIRST_LENGTH = 8.0  # of a half line, in thicknesses of the layer
STEPS, CELLS = 12, 24  # on the coarsest mesh: between two breaks in ξ, and in η
SPACING = 0.12  # of that mesh on a half line, where η - wall = thickness × sinh(t)
HALVINGS = 5
MOST_WORK = 1e7  # unknowns times steps, in one march; it takes about ten seconds
SETTLES = 0.9  # a step that is half as long must change the state by less than this share as much
MOST_GAIN = 32  # an error that falls by more in one halving has two extrapolations agree by chance
LENGTHENINGS = 8
SUBLAYER = 0.05  # the thickness at which a mesh crowds after a jump, as a share of the layer's
WIDTHS_APART = (-8, -3, 3, 8)  # the mesh has nodes this many widths from a narrow feature
FADING, FADED = 1e-6, 1e-12  # distances from the start at which a term is seen to vanish there
# Backward differences of orders 1 to 4, from the newest value back; and extrapolation to the next value.
BDF = ((1, -1), (3 / 2, -2, 1 / 2), (11 / 6, -3, 3 / 2, -1 / 3), (25 / 12, -4, 3, -4 / 3, 1 / 4))
AHEAD = ((1,), (1,), (2, -1), (3, -3, 1))


class NoSolution(RuntimeError):
    """No answer can be trusted."""


@dataclass(frozen=True)
class Run:
    """One march, on one mesh."""

    box: Box
    u: Array  # at the last station
    z: Array
    leap: float  # the change of the unknowns over the last step, relative
    decay: float  # their size there as a share of that on the way, up to 1
    xi: Array
    history: dict[str, Array]  # each output at each ξ

    @property
    def last(self) -> Array:
        return np.array([values[-1] for values in self.history.values()])


class MarchResult:
    """`outputs` by name, their estimated relative `errors` and the worst `error`.

    `along` has each output at the stations `xi` on the way, from the finest mesh and so with fewer digits.
    """

    def __init__(self, runs: list[Run], cut: Array, least: Array, values: dict[str, float]) -> None:
        rough, best = ((4 * fine.last - coarse.last) / 3 for coarse, fine in pairwise(runs))
        sizes = np.array([np.median(np.abs(each)) for each in runs[-1].history.values()])
        scale = ErrorScale(best, sizes * runs[-1].decay)
        errors = np.abs(best - rough) / 2 + cut + FADED * np.abs(best)  # a halving gains over 3
        self.change, errors = np.abs(best - rough), np.maximum(errors, least)
        if runs[-1].leap > max(SETTLES * runs[-2].leap, ACCEPTED):  # the last step lands where the march does not lead
            errors = errors + np.inf
        self.outputs = dict(zip(runs[-1].history, best.tolist(), strict=True))
        self.errors = dict(zip(self.outputs, scale.stated(errors).tolist(), strict=True))
        self.error = float(np.nan_to_num(scale.relative(errors), nan=np.inf, posinf=np.inf).max(initial=0))
        self.values, self.xi, self.along, self.eta = values, runs[-1].xi, runs[-1].history, runs[-1].box.eta
        self._runs = runs[1:]

    def profiles(self, eta: Any = None) -> dict[str, Any]:
        """Each row of z at the station, by name: on the mesh, or at any η within it."""
        eta = self.eta if eta is None else np.asarray(eta, dtype=float)
        if not (np.abs(2 * eta - self.eta[0] - self.eta[-1]) <= (1 + FADED) * abs(self.eta[-1] - self.eta[0])).all():
            raise ValueError(f"eta must lie between {self.eta[0]:g} and {self.eta[-1]:g}.")
        coarse, fine = (run.box.splines(run.u, run.z) for run in self._runs)
        names = self._runs[0].box.pde.rows
        return {name: (4 * b(eta) - a(eta)) / 3 for name, a, b in zip(names, coarse, fine, strict=False)}

    def profile(self, name: str, eta: Any = None) -> Any:
        if name not in (profiles := self.profiles(eta)):
            raise ValueError(f"There is no profile {name}. The solution has {', '.join(profiles)}.")
        return profiles[name]

    def __str__(self) -> str:
        digits = {name: min(max(int(-math.log10(error)), 1), 12) for name, error in self.errors.items()}
        lines = [f"{name} = {value:.{digits[name]}g}" for name, value in self.outputs.items()]
        return "\n".join([*lines, f"Estimated relative error: {self.error:.0e}"])


def march(pde: Pde, values: Any, tol: float | None, eta_max: float | None) -> MarchResult:
    if tol is not None and not 0 < as_number(tol) < 1:
        raise ValueError(f"tol must be a number between 0 and 1, such as 1e-6; not {tol!r}.")
    sought, accepted = (SOUGHT, ACCEPTED) if tol is None else (as_number(tol), as_number(tol))
    with np.errstate(all="ignore"):
        marcher = Marcher(pde, values, None if eta_max is None else as_number(eta_max))
        best = None  # the finest, since coarse meshes may agree by chance
        until_agreed((best := each for each in marcher.refine(sought)), lambda result: result.error <= sought)
    if not best or not best.error <= accepted:
        if not best or math.isinf(best.error):
            raise NoSolution(f"The solution does not settle as {pde.xi} nears the station. Choose one before it.")
        raise NoSolution(f"The outputs settle only to {best.error:.0e}, relative. If that will do, pass a looser tol.")
    return best


class Marcher:
    def __init__(self, pde: Pde, values: Any, eta_max: float | None) -> None:
        self.pde, self.c = pde, pde.constants(values)
        self.origin, self.station = float(pde.origin(self.c)), self.c.values[pde.xi]
        if not 0 < abs(self.station - self.origin) < math.inf:
            raise ValueError(
                f"The march starts at {pde.xi} = {self.origin:g}. The station must lie a finite way from it."
            )
        if eta_max is not None and not (math.isinf(self.c.edge) and (eta_max - self.c.wall) * self.c.edge > 0):
            raise ValueError(f"eta_max cuts an infinite domain beyond its wall; it cannot be {eta_max!r} here.")
        self.eta_max, self.start = eta_max, None
        self.stations = _cut(self.origin, self.station, pde.features(self.c, self.origin, self.station, across=False))
        self.thickness, self.length = 1.0, FIRST_LENGTH
        if pde.level_one:
            self.start = start = pde.level_one({**self.c.values, pde.xi: self.origin}, eta_max)
            slopes = np.abs(np.gradient(start.y, start.eta, axis=1)).max(axis=1)
            self.thickness = 1 / max(np.max(slopes / (np.abs(start.y).max(axis=1) + FADED)), 1 / self.length)
            self.length = min(abs(start.eta[-1] - start.eta[0]), self.length * max(self.thickness, 2))
        if math.isinf(self.c.edge):  # two domains that both end before a feature would agree
            for place, width in pde.features(self.c, self.c.wall, self.c.edge, across=True):
                if distance := abs(place - self.c.wall):
                    self.length = max(self.length, distance + WIDTHS_APART[-1] * min(width, distance) + self.thickness)
        self.jumps = len(self.stations) > 2 or not pde.level_one
        self.thickness *= SUBLAYER if self.jumps else 1.0

    def at(self, xi: float) -> Any:
        return self.pde.constants({**self.c.values, self.pde.xi: xi})

    def refine(self, tol: float) -> Iterator[MarchResult]:
        """Lengthen the domain on the coarsest mesh, until that hardly matters. Then halve the mesh again and again."""
        runs, cut, least = [self.run(1)], np.zeros(1), np.zeros(1)
        for _ in range(LENGTHENINGS if math.isinf(self.c.edge) and self.eta_max is None else 0):
            self.length *= 2
            runs.append(self.run(1))
            if ((cut := np.abs(runs[-1].last - runs[-2].last)) <= tol / 2 * np.abs(runs[-1].last) + FADED * tol).all():
                break
        for halvings in range(1, HALVINGS + 1):
            if halvings > 2 and 4 * runs[-1].u.size * runs[-1].xi.size > MOST_WORK:
                return
            runs.append(self.run(2**halvings))
            if halvings > 1:
                yield (result := MarchResult(runs[-3:], cut, least, dict(self.c.values)))
                least = result.change / MOST_GAIN

    def mesh(self, fineness: int) -> Array:
        """Chebyshev's spacing between the features in η; on a half line, geometric beyond the last."""
        wall, edge = self.c.wall, self.c.edge
        end = edge if math.isfinite(edge) else self.eta_max or wall + math.copysign(self.length, edge)
        cuts = _cut(wall, end, self.pde.features(self.c, wall, end, across=True))
        pieces = [
            a + (b - a) * np.sin(np.linspace(0, np.pi / 2, CELLS * fineness + 1)[1:]) ** 2 for a, b in pairwise(cuts)
        ]
        if math.isinf(edge):
            reach = math.asinh(abs(end - cuts[-2]) / self.thickness)
            cells = math.ceil(reach / SPACING)
            t = np.linspace(0, reach if self.eta_max else cells * SPACING, cells * fineness + 1)[1:]
            pieces[-1] = cuts[-2] + math.copysign(self.thickness, edge) * np.sinh(t)
        return np.concatenate([[wall], *pieces])

    def run(self, fineness: int) -> Run:
        """Between two breaks ξ goes as a power of s, whose steps are equal, and so crowd after the break."""
        pde, box, count = self.pde, Box(self.pde, self.mesh(fineness)), STEPS * fineness
        (u, z), totals, stations, found, heights = self.begin(box), np.zeros(pde.along), [], [], []
        for first, last in pairwise(self.stations):
            power, past = 4 if self.jumps else 2, [(u, z, totals)]
            for s in np.arange(1, count + 1) / count:
                xi = first + (last - first) * s**power * (1 - FADED)  # short of the next break
                c, speed = self.at(xi), (last - first) * power * s ** (power - 1)
                weights = np.multiply(BDF[len(past) - 1], count / speed)
                us, zs, integrals = map(np.array, zip(*past, strict=True))
                old_z, old_totals = np.tensordot(weights[1:], zs, 1), weights[1:] @ integrals
                guess = np.dot(ahead := AHEAD[len(past) - 1], us[: len(ahead)])
                rest = old_z[list(pde.sources)]
                if not (solved := box.solve(guess, c, weights[0], rest) or box.solve(u, c, weights[0], rest)):
                    raise NoSolution(
                        f"The march stops near {pde.xi} = {xi:.4g}: a step finds no solution. A layer may separate "
                        "there, or change too fast for even steps. `lnsgen solve` goes on, or names the cause."
                    )
                (u, z), points = solved, Points(box, totals)
                outputs = pde.outputs(points, z[:, points.order], c)
                if pde.along:
                    totals = (np.array(list(outputs.values())[-pde.along :], float) - old_totals) / weights[0]
                    outputs = pde.outputs(Points(box, totals), z[:, points.order], c)
                past = [(u, z, totals), *past[: len(BDF) - 1]]
                stations.append(xi)
                heights.append(np.abs(z.take(box.unknowns, 0)).max())
                found.append(list(outputs.values()))
        before, after = (each[1].take(box.unknowns, 0) for each in past[1::-1])
        leap = np.abs(after - before).max() / (np.abs([before, after]).max() or 1.0)
        names = list(outputs)[: len(outputs) - pde.along]
        decay = min(heights[-1] / (np.median(heights) or 1.0), 1.0)
        history = dict(zip(names, np.array(found, float).T, strict=False))
        return Run(box, u, z, leap, decay, np.array(stations), history)

    def begin(self, box: Box) -> tuple[Array, Array]:
        """The state at the start: level 1 if there is one, under the given profiles."""
        pde, c = self.pde, self.at(self.origin + (self.station - self.origin) * FADED)
        inside = np.clip(box.eta, *sorted(self.start.eta[[0, -1]])) if self.start and self.eta_max else box.eta
        known = self.start.profiles(inside) | self.start.free if self.start else dict(pde.free)
        given = pde.start_profiles(box.eta, c)
        rows = np.array([(known | given).get(name, 0.0) + 0 * box.eta for name in pde.rows])
        slopes, points = box.slopes(1 + box.average(rows), c)
        alone = (points >= len(box.middles)) & ((slopes != 0).sum(axis=0) == 1)  # the conditions on one row each
        missing: list[int] = []
        for top, order in zip(box.tops, pde.orders, strict=True):
            field = range(top - order, top + 1)
            if (level := next((row for row in field if pde.rows[row] in given), None)) is None:
                missing += field
                continue
            for row in range(level + 1, top + 1):
                rows[row] = np.gradient(rows[row - 1], box.eta, edge_order=2)
            for row in range(level - 1, field[0] - 1, -1):
                rows[row] = cumulative_trapezoid(rows[row + 1], box.eta, initial=0)
                for k in np.flatnonzero(alone & (slopes[row] != 0))[:1]:
                    rows[row] -= box.residuals(box.average(rows), c)[k] / slopes[row, k]
        z = box.average(rows)
        if not pde.similar:
            self.check_start(
                box, z, missing + [row for row in pde.sources if row >= pde.steady and pde.rows[row] not in given]
            )
        return np.concatenate([z[row, :-2] if row in box.tops else rows[row] for row in range(pde.steady)]), z

    def check_start(self, box: Box, z: Array, missing: list[int]) -> None:
        """Refuse a start that lacks a row whose ξ-derivative does not drop out there."""
        pde, way = self.pde, self.station - self.origin
        slopes = (np.abs(box.slopes(z + 1, self.at(self.origin + way * share))[0]) for share in (FADING, FADED))
        near, nearer = (np.nan_to_num(each / each.sum(axis=0)).max(axis=1) for each in slopes)
        for row, source in enumerate(pde.sources, pde.steady):
            if source in missing and nearer[row] > near[row] / 2 + FADED:
                raise ValueError(
                    f"Nothing says what {pde.rows[source]} is where the march starts. Give it in the spec."
                )


def _cut(first: float, last: float, features: Any) -> list[float]:
    """The ends, and between them each break and some places about each narrow feature."""
    places = {place + k * width for place, width in features if width < abs(last - first) / CELLS for k in WIDTHS_APART}
    inside = [place for place in places if FADED < (place - first) / (last - first) < 1 - FADED]
    return [first, *sorted(inside, key=lambda place: abs(place - first)), last]
