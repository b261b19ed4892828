"""Breaks and narrow features of known functions, found from the functions' arguments.

No sampling finds exp(-(x - c)²/w²) if w is 1e-5. Its argument is a parabola, though, and three samples bracket its
turning point. Arguments are searched from the innermost out, each with extra samples at the features already found.

Generated modules may include this file's text, so it imports only NumPy and the standard library.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

Array = np.ndarray
Function = Callable[[Array], Array]

# The kinds of argument.
BREAK = "break"  # of step or abs: the function is not smooth where the argument is 0
POLE = "pole"  # of a denominator, a root or a logarithm: it changes as much as the argument does, relatively
TRANSITION = "transition"  # of exp or tanh: it changes when the argument changes by 1

MOST_FEATURES = 64  # of one argument; on a half line a periodic one has no end of them
SATURATED = 40.0  # exp(-40) is lost in the rounding of 1
SKEW = 4  # a summit is at most this many times its neighbours' falls above a sample; a parabola's is 1/8
NOISE_MARGIN = 30  # times an argument's own error, below which its sign means nothing
FAINT = 1e-6  # a swing of an argument below this share of its largest is left to the refinement of the grid
TIE = 1e-13  # a relative difference that may be rounding
ULPS = 16 * np.finfo(float).eps  # places that are relatively this close are the same

_NEAR_END = 2.0 ** np.arange(-60, -8)
_SHARES = np.concatenate([[0.0], _NEAR_END, np.arange(1, 256) / 256, 1 - _NEAR_END[:8:-1], [1.0]])
_DISTANCES = np.append(0.0, 2.0 ** (np.arange(-240, 200) / 4))  # on a half line, from 1e-18 to 1e15
_AROUND = np.outer([-1, 1], 2.0 ** (np.arange(-8, 24) / 2)).ravel()  # further samples, in widths of a feature
_OFFSETS = 2.0 ** (np.arange(-200, 101) / 2)  # the widths that are tried
_ZOOM = np.linspace(0, 1, 65)
_ZOOMS = 14  # each narrows a bracket 32 times or more


class Feature(NamedTuple):
    """A place at which a known function changes within about `width`. A width of 0 is a jump, a kink or a pole."""

    place: float
    width: float


def locate(arguments: Iterable[tuple[str, Function]], start: float, end: float) -> tuple[Feature, ...]:
    """The features from `start` to `end`, in that order; `end` may be infinite, or the smaller.

    Each argument is its kind and a function of an array of places. Inner ones come before those that hold them.
    Breaks at the two ends are left out.
    """
    reach = math.copysign(1.0, end - start) * _DISTANCES if math.isinf(end) else (end - start) * _SHARES
    samples = np.unique(start + reach)
    low, high = sorted((start, end))
    found: list[Feature] = []
    with np.errstate(all="ignore"):
        for kind, argument in arguments:
            new = sorted(_features(kind, _broadcast(argument), samples, low, high), key=lambda f: abs(f.place - start))
            found += new[:MOST_FEATURES]
            if inside := [feature for feature in new[:MOST_FEATURES] if low < feature.place < high]:
                more = np.concatenate([np.append(place, place + width * _AROUND) for place, width in inside])
                samples = np.union1d(samples, more[(low < more) & (more < high)])
    return tuple(sorted(distinct(found), reverse=bool(end < start)))


def distinct(features: Iterable[Feature]) -> list[Feature]:
    """Without those that repeat another: the same break, or about the same place and width."""
    kept: list[Feature] = []
    for place, width in sorted(features, key=lambda feature: feature.width):
        near = width / 2 + ULPS * abs(place)
        if not any(abs(place - other.place) <= near and width <= 2 * other.width for other in kept):
            kept.append(Feature(place, width))
    return kept


def suspect_spans(kind: str, values: Array, noise: float) -> list[tuple[int, int]]:
    """Pairs of samples of an argument between which a feature may hide. `noise` is the samples' relative error."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    least = max(NOISE_MARGIN * noise, FAINT) * max(high, -low)
    if kind == TRANSITION:
        plain = np.abs(values[1:] - values[:-1]).max() <= 1 / 2
    else:
        plain = min(high, -low) <= least if kind == BREAK else high - low <= min(abs(low), abs(high)) / 2
    if plain:
        return []
    sizes = np.abs(values)
    clear = np.flatnonzero(sizes > least)
    values, sizes = values[clear], sizes[clear]
    crossing = (values[1:] > 0) != (values[:-1] > 0)
    spans = [
        (k, k + 1) for k in np.flatnonzero(crossing & (np.abs(np.diff(values)) > 1) if kind == TRANSITION else crossing)
    ]
    if kind != BREAK:
        heights = values if kind == TRANSITION else -np.log(sizes)
        before, after = heights[1:-1] - heights[:-2], heights[1:-1] - heights[2:]
        reach = heights[1:-1] + SKEW * (before + after) if kind == TRANSITION else 0.0
        peaks = (np.minimum(before, after) >= 0) & (before + after > 1) & (reach > -SATURATED)
        spans += [(k, k + 2) for k in np.flatnonzero(peaks)]
    return [(clear[first], clear[last]) for first, last in spans[:MOST_FEATURES]]


def _broadcast(argument: Function) -> Function:
    return lambda places: np.real(argument(places.ravel()) + np.zeros(places.size)).reshape(places.shape)


def _features(kind: str, argument: Function, samples: Array, low: float, high: float) -> Iterator[Feature]:
    values = argument(samples)
    turns = _turning_points(argument, samples, values)
    if len(turns):
        samples = np.union1d(samples, turns)  # two zeros may lie between the same two samples
        values = argument(samples)
    zeros = _zeros(argument, samples, values)
    if kind != TRANSITION:
        margin = ULPS * np.abs(zeros)
        yield from (Feature(place, 0.0) for place in zeros[(low + margin < zeros) & (zeros < high - margin)].tolist())
    if kind == BREAK:
        return
    ends = [end for end in (low, high) if math.isfinite(end)]
    places = np.concatenate([ends, turns, zeros if kind == TRANSITION else []])
    tried = np.clip(places[:, None, None] + np.array([[-1], [1]]) * np.append(0, _OFFSETS), low, high)
    around = argument(tried)
    centre = around[:, :1, :1]
    if kind == POLE:
        changed = np.abs(around) >= 2 * np.abs(centre)
    else:  # where the argument is infinite, as that of exp(-w/x), the function wakes when it comes down to 1
        changed = np.where(np.isinf(centre), np.abs(around) <= 1, np.abs(around - centre) >= 1)
        level = np.where(np.isinf(centre), 0.0, centre)
        changed &= (np.abs(level) < SATURATED) | ((level < 0) & (level >= np.fmax.reduce(values)))
    changed = (changed[:, 0] | changed[:, 1])[:, 1:]
    for place, row, value in zip(places.tolist(), changed, centre.ravel().tolist(), strict=True):
        if not row.any():
            continue
        width = float(_OFFSETS[row.argmax()])
        if width > ULPS * abs(place) and row.argmax() and (value or kind == TRANSITION):
            yield Feature(place, width)
        elif low < place < high:
            yield Feature(place, 0.0)


def _turning_points(argument: Function, samples: Array, values: Array) -> Array:
    rises = np.diff(values)
    clear = np.flatnonzero(np.abs(rises) > TIE * np.abs(values[1:]))
    rising = rises[clear] > 0
    turns = _nearest(np.flatnonzero(rising[1:] != rising[:-1]), samples[clear])
    if not len(turns):
        return np.empty(0)
    left, right, rows = samples[clear[turns]], samples[clear[turns + 1] + 1], np.arange(len(turns))
    signs = np.where(rising[turns], 1.0, -1.0)[:, None]
    for _ in range(_ZOOMS):
        tried = left[:, None] + (right - left)[:, None] * _ZOOM
        best = np.nan_to_num(signs * argument(tried), nan=-np.inf).argmax(axis=1)
        left, right = tried[rows, np.maximum(best - 1, 0)], tried[rows, np.minimum(best + 1, len(_ZOOM) - 1)]
    return tried[rows, best]


def _zeros(argument: Function, samples: Array, values: Array) -> Array:
    clear = np.flatnonzero(np.abs(values) > 0)
    positive = values[clear] > 0
    changes = _nearest(np.flatnonzero(positive[1:] != positive[:-1]), samples[clear])
    if not len(changes):
        return np.empty(0)
    left, right, rows = samples[clear[changes]], samples[clear[changes + 1]], np.arange(len(changes))
    signs = np.where(positive[changes], 1.0, -1.0)[:, None]
    for _ in range(_ZOOMS):
        tried = left[:, None] + (right - left)[:, None] * _ZOOM
        tried[:, -1] = right
        first = np.maximum((~(signs * argument(tried) > 0)).argmax(axis=1), 1)
        left, right = tried[rows, first - 1], tried[rows, first]
    return right


def _nearest(indices: Array, places: Array) -> Array:
    """As many of the indices as are worth following, from the origin outward."""
    return indices[np.argsort(np.abs(places[indices]))[:MOST_FEATURES]] if len(indices) > MOST_FEATURES else indices
