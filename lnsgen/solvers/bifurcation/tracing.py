"""Following a curve of solutions one way, through its folds, until it leaves the range or ends."""

from dataclasses import dataclass, field

import numpy as np

from lnsgen import progress
from lnsgen.numerics.certify.arguments import STEP_SHARES, narrowing_arguments, passes_feature
from lnsgen.numerics.certify.beyond import lacks_decay
from lnsgen.numerics.certify.scale import ROUNDING
from lnsgen.numerics.search.corrector import MOST_GROWTH
from lnsgen.solvers.bifurcation.arclength import EXACT, Arc, Point
from lnsgen.solvers.bifurcation.polishing import Fold, fold_ahead
from lnsgen.solvers.marching.failures import fallen_coefficient
from lnsgen.solvers.spectral.adaptivity.regridding import Regridder

ACCURACY = 1e-6  # of the curve; folds and listed solutions are refined
CORRECTED = 1e-7  # the last of Newton's steps, which leaves about its square
LONGEST, SHORTEST = 0.2, 1e-6  # steps
CROSSING_STEP = 1e-3  # to this length a step is shortened where another curve crosses
FOLD_STEP = 1e-5  # folds nearer than this along the curve differ in value by its cube, which is rounding
TOO_ROUGH = 1e3  # a step that leaves its grid this far behind is shortened
TURN = 0.15  # radians a step
MOST_STEPS = 800  # each way, with those rejected
BLUR = 1e-4  # a bound on the error of a point's value, as a share of the parameter's scale
LARGEST = 200  # points of a grid
MOST_GAIN = 2e7  # see `Point.gain`
MOST_REGRIDS = 8  # of one point
SAME = 1e-2  # two points at one value that lie nearer than this are one
# A curve whose slope has stayed below RESTING for RECENT points ends. So does one below SLOW whose solution or domain
# has grown RUNAWAY times; or whose grid has doubled in MANY points, unless the wanted value is within as many more.
RESTING, SLOW, RECENT, RUNAWAY, MANY = 1e-5, 1e-2, 10, 1e4, 100
LARGER, THICKER = 100, 4  # growth of the solution, and of its domain, that is named as the cause of an end


@dataclass
class Trace:
    """The points after the start, folds among them, and why there are no more."""

    points: list[Point] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    closed: bool = False


class Tracer:
    def __init__(self, arc: Arc, low: float, high: float, wanted: float | None, tol: float) -> None:
        self.arc, self.low, self.high, self.tol = arc, low, high, tol
        self.wanted = wanted  # a value toward which a costly curve is still followed

    def trace(self, start: Point) -> Trace:
        trace = Trace()
        if start.value == (self.high if start.slope > 0 else self.low):
            return trace
        cause = self._follow(start, trace)
        ends = self.low, self.high
        at_ends = [f.point for f in trace.folds if min(abs(f.point.value - end) for end in ends) <= f.margin]
        for index, point in enumerate(trace.points):
            if not self.low <= point.value <= self.high and point not in at_ends:
                last = trace.points[index - 1] if index else start
                end = crossing(self.arc, last, point, self.low if point.value < self.low else self.high)
                trace.points[index:] = [end] if end else []
                trace.folds = [fold for fold in trace.folds if fold.point in trace.points]
                trace.closed, cause = False, None if end else "no solution is found at the end of the range"
                break
        if cause:
            value = trace.points[-1].value if trace.points else start.value
            trace.notes.append(f"The curve is followed no further than {self.arc.name} = {value:.6g}: {cause}.")
        return trace

    def _follow(self, start: Point, trace: Trace) -> str | None:
        """Add points until one lies clearly outside the range, or the curve closes; else return why it ends."""
        arc, regridder = self.arc, Regridder(ACCURACY, np.inf if self.arc.continuation.unbounded else 0.0)
        point, bend, stride = arc.advanced(start, 0, CORRECTED) or start, None, LONGEST / 3
        for _ in range(MOST_STEPS):
            progress.report(f"Following the curve, at {arc.name} = {point.value:.4g}")
            ahead = arc.advanced(point, stride, CORRECTED, bend)
            turn = _angle(point, ahead) if ahead else np.inf
            # The bordered determinant keeps its sign through a fold. It turns where another curve is met.
            crossed = ahead is not None and ahead.root.factors.sign != point.root.factors.sign
            folded = ahead and stride > FOLD_STEP and (_may_hide_folds(point, ahead) or _passes_feature(point, ahead))
            growing = ahead and arc.continuation.unbounded and _undecaying(ahead)
            unclear = folded or growing or (crossed and stride > CROSSING_STEP)
            if not ahead or turn > 2 * TURN or unclear or regridder.excess(ahead.root) > TOO_ROUGH:
                stride, bend = stride / 3, None
                if growing and stride < FOLD_STEP:
                    return f"beyond it {growing} grows far from the wall"
                if stride < SHORTEST:
                    return _cause(point, start, arc, "the equations become singular")
                continue
            if not (fitted := self._fitted(ahead, regridder)):
                return _cause(ahead, start, arc, "the profiles can no longer be resolved")
            if crossed and self.low <= ahead.value <= self.high:
                trace.notes.append(f"Another curve crosses near {arc.name} = {ahead.value:.4g}, and is not followed.")
            if fitted.slope * point.slope < 0:
                if not (fold := fold_ahead(arc, point, point.along(point.offset(ahead)), self.tol)):
                    return "it seems to turn there, but finer grids do not confirm a fold"
                trace.folds.append(fold)
                while trace.points and _is_blurred(trace.points[-1], trace.folds):
                    trace.points.pop()
                trace.points.append(fold.point)
            if self._closes(trace.points[-1] if trace.points else start, fitted, start):
                trace.points.append(start)
                trace.closed = True
                return None
            if not _is_blurred(fitted, trace.folds):
                trace.points.append(fitted)
            if max(self.low - fitted.value, fitted.value - self.high) > BLUR * fitted.unit:
                return None
            if _has_come_to_rest(trace.points, start, self.wanted):
                return _cause(fitted, start, arc, "the parameter comes to rest")
            change = ahead.tangent.plus(-1, point.tangent)
            point, bend = fitted, change.times(1 / stride) if fitted is ahead else None
            stride = min(stride * TURN / max(turn, TURN / MOST_GROWTH), LONGEST)
        return _cause(point, start, arc, f"the limit of {MOST_STEPS} steps is reached")

    def _fitted(self, point: Point, regridder: Regridder) -> Point | None:
        """The point, on a grid that is good enough."""
        for _ in range(MOST_REGRIDS):
            if self.arc.continuation.unbounded and point.gain > MOST_GAIN:
                return None
            regridder.accuracy = max(ACCURACY / point.gain, ROUNDING) if self.arc.continuation.unbounded else ACCURACY
            if regridder.excess(point.root) <= 1:
                return point
            grid = regridder.better(point.root)
            moved = grid and grid.size <= LARGEST and self.arc.regridded(point, grid, CORRECTED)
            if not moved:
                return None
            regridder.learn(point.root, moved.root)
            point = moved
        return None

    def _closes(self, last: Point, following: Point, start: Point) -> bool:
        """Whether the curve comes back to its start between two points."""
        if not (last.value - start.value) * start.slope < 0 <= (following.value - start.value) * start.slope:
            return False
        again = crossing(self.arc, last, following, start.value)
        return again is not None and start.distance(again) < SAME


def _is_blurred(point: Point, folds: list[Fold]) -> bool:
    """Whether a point is so near the last fold that its own error might put it on the far side."""
    if not folds or any(point is fold.point for fold in folds):
        return False
    fold = folds[-1].point
    return abs(point.value - fold.value) < BLUR * fold.unit and point.distance(fold) < 3 * LONGEST


def crossing(arc: Arc, first: Point, second: Point, value: float) -> Point | None:
    """The point at a value between two neighbours on the curve."""
    # Set out from the one that is nearer a fold, which has the better grid and is on the right side of it.
    near, far = (first, second) if abs(first.slope) <= abs(second.slope) else (second, first)
    reach = near.along(near.offset(far))
    found = arc.located(near, reach, lambda point: point.value - value, EXACT / 10)
    return found and arc.with_value(found, value)


def _may_hide_folds(point: Point, ahead: Point) -> bool:
    """Whether the parameter all but turns back within a step, on the cubic Hermite interpolant of its values."""
    first, last = point.tangent.value, ahead.tangent.value / point.along(ahead.tangent)
    stride = point.along(point.offset(ahead))
    mean = (ahead.value - point.value) / stride
    if first * last <= 0 or abs(mean - (first + last) / 2) * stride < ROUNDING * point.unit:
        return False
    t = np.linspace(0, 1, 33)
    slopes = first * (1 - t) + last * t + 6 * (mean - (first + last) / 2) * t * (1 - t)
    return bool((slopes * np.sign(first)).min() < min(abs(first), abs(last)) / 2)


def _passes_feature(point: Point, ahead: Point) -> bool:
    """Whether a function of the unknowns changes abruptly between two points. Two folds may lie within it."""
    root, name = point.root, point.arc.name
    if not narrowing_arguments(root.bound.kernel):
        return False
    offset, shares = point.offset(ahead), STEP_SHARES[:, None]
    values = {**root.bound.values, name: point.value + shares * offset.value}
    return passes_feature(root.bound.kernel, values, root.z + shares[:, None] * offset.z, root.grid.eta)


def _undecaying(point: Point) -> str | None:
    root = point.root
    lacking = lacks_decay(root.bound, {}, root.grid, root.z[None])
    return root.bound.kernel.unknowns[lacking.argmax()] if lacking.any() else None


def _angle(point: Point, ahead: Point) -> float:
    scaled = point.scaled(ahead.tangent)
    return float(np.arccos(min(point.along(ahead.tangent) / np.linalg.norm(scaled), 1)))


def _growth(point: Point, start: Point) -> tuple[float, float]:
    """How many times larger than at the start the unknowns' highest derivatives are, and the domain."""
    tops = point.root.system.layout.tops
    sizes = [np.abs(one.root.z[tops]).max() + start.arc.amplitude for one in (point, start)]
    return sizes[0] / sizes[1], point.root.grid.length / start.root.grid.length


def _has_come_to_rest(points: list[Point], start: Point, wanted: float | None) -> bool:
    """Whether the solution goes on changing while the parameter has all but come to rest."""
    slope = max(abs(point.slope) for point in points[-RECENT:]) if len(points) > RECENT else 1.0
    last = points[-1] if points else start
    awaited = wanted is not None and 0 < (wanted - last.value) * last.tangent.value < MANY * last.tangent.value**2
    costly = last.root.grid.size > 2 * start.root.grid.size and len(points) > MANY and not awaited
    return slope < RESTING or (slope < SLOW and (costly or max(_growth(last, start)) > RUNAWAY))


def _cause(point: Point, start: Point, arc: Arc, symptom: str) -> str:
    """Why the curve ends, as far as its last point shows it; else the symptom."""
    size, length = _growth(point, start)
    if arc.continuation.unbounded and point.gain > MOST_GAIN / 100:
        return "the solution is so sensitive to the far conditions that rounding would decide it"
    if cause := fallen_coefficient(start.root, point.root):
        return cause
    if size > LARGER:
        return "the solution grows ever larger"
    if arc.continuation.unbounded and length > THICKER:
        return "the layer grows ever thicker, or leaves the wall, so that the solution stops decaying"
    return f"the solution goes on changing while {arc.name} hardly moves" if abs(point.slope) < SLOW else symptom
