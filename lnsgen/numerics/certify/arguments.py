"""A kernel's features across the layer and along the wall, from the arguments that its module lists."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from lnsgen.numerics.certify.features import (
    BREAK,
    FAINT,
    NOISE_MARGIN,
    SKEW,
    TRANSITION,
    ULPS,
    Feature,
    distinct,
    locate,
    suspect_spans,
)
from lnsgen.numerics.functions import elementary
from lnsgen.numerics.grids.grid import Grid
from lnsgen.numerics.kernel import Array, BoundKernel, Kernel

LEAST_NOISE = 1e-10  # what Newton's iteration may leave in a state whose coefficients fall further
DECAYED = 0.01  # of a divisor's largest size: where it stays below this, as in a far field, its changes may be noise
STEP_SHARES = np.arange(-1, 10) / 8  # one beyond each end, to bracket a turning point in the first or the last gap


class Argument(NamedTuple):
    """An entry of a kernel module's ARGUMENTS."""

    kind: str
    across: bool  # it holds η
    unknown: bool  # it holds an unknown or a free constant
    spread: bool  # it is read all over the layer, and not just by an output at one place
    parameters: tuple[str, ...]  # those that it holds, with ξ


@lru_cache(maxsize=64)
def arguments_of(kernel: Kernel) -> tuple[Argument, ...]:
    return tuple(Argument(*entry) for entry in kernel.module.ARGUMENTS)


def evaluate_argument(kernel: Kernel, index: int, values: Mapping[str, Any], z: Array | None, eta: Any) -> Any:
    return kernel.module.argument(elementary, index, z, eta, *(np.float64(1) * values[p] for p in kernel.parameters))


def features_across(bound: BoundKernel) -> tuple[Feature, ...]:
    """Those of the known functions of η, over the whole domain, in order from the wall."""
    if not (known := _known_across(bound.kernel))[0]:
        return ()
    wall, edge = (float(np.real(end)) for end in bound.domain)
    return _located_across(bound.kernel, tuple(float(np.real(bound.values[name])) for name in known[1]), wall, edge)


@lru_cache(maxsize=64)
def _known_across(kernel: Kernel) -> tuple[list[int], list[str]]:
    """The arguments that are known functions of η, and the parameters in them."""
    arguments = arguments_of(kernel)
    indices = [index for index, argument in enumerate(arguments) if argument.across and not argument.unknown]
    return indices, sorted({name for index in indices for name in arguments[index].parameters})


@lru_cache(maxsize=256)
def _located_across(kernel: Kernel, numbers: tuple[float, ...], wall: float, edge: float) -> tuple[Feature, ...]:
    (indices, names), arguments = _known_across(kernel), arguments_of(kernel)
    values = dict.fromkeys(kernel.parameters, np.nan) | dict(zip(names, numbers, strict=True))
    return locate(
        [(arguments[k].kind, partial(evaluate_argument, kernel, k, values, None)) for k in indices], wall, edge
    )


def features_along(bound: BoundKernel, name: str, start: float, end: float) -> tuple[Feature, ...]:
    """Those in ξ or time, by `name`, in order from `start` to `end`. A function of η too is read on a few lines."""
    kernel = bound.kernel
    known = [(k, each) for k, each in enumerate(arguments_of(kernel)) if name in each.parameters and not each.unknown]
    if not known or start == end:
        return ()
    lines = [end for end in bound.domain if np.isfinite(end)] + [place for place, _ in features_across(bound)]

    def on_line(index: int, eta: float) -> Callable[[Array], Array]:
        return lambda stations: evaluate_argument(kernel, index, {**bound.values, name: stations}, None, eta)

    functions = [
        (each.kind, on_line(k, np.float64(eta))) for k, each in known for eta in lines[: None if each.across else 1]
    ]
    return locate(functions, start, end)


def features_of_state(
    bound: BoundKernel, grid: Grid, z: Array, noise: float, kinks: bool = True
) -> tuple[Feature, ...]:
    """Those of functions of the unknowns in a state with this relative error; with `kinks`, also that of abs(u')."""
    kernel, found = bound.kernel, []
    for index, (kind, *_) in _over_layer(kernel, kinks):
        values = evaluate_argument(kernel, index, bound.values, z, grid.eta) + np.zeros(grid.size)

        def argument(eta: Array, index: int = index) -> Array:
            return evaluate_argument(kernel, index, bound.values, z @ grid.interpolation(eta), eta)

        if spans := suspect_spans(kind, values, noise):
            # An argument such as u + u' for exp(-η) is all noise, which its own values cannot show.
            noisy = z * (1 + min(max(noise, LEAST_NOISE), FAINT) * np.cos(np.arange(len(z)))[:, None])
            moved = evaluate_argument(kernel, index, bound.values, noisy, grid.eta)
            spans *= bool(np.fmax.reduce(np.abs(values)) > NOISE_MARGIN * np.fmax.reduce(np.abs(moved - values)))
        for first, last in spans:
            ends = grid.eta[first], grid.eta[last]
            found += [feature for feature in locate([(kind, argument)], *ends) if feature.place not in ends]
    return tuple(found and distinct(found))


def passes_feature(kernel: Kernel, values: Mapping[str, Any], states: Array, eta: Array, poles: bool = True) -> bool:
    """Whether a function of the unknowns may change abruptly within a step of a march or of a curve of solutions.

    The states run by `STEP_SHARES`, jet and point, and a value may be a column with an entry for each share. A front
    that stands in the layer at both ends of the step does not count, since the step feels it. A root or a divisor
    that touches zero looks the same however short the step, so a short one goes without `poles`.
    """
    for index, (kind, *_) in narrowing_arguments(kernel):
        if kind != TRANSITION and not poles:
            continue
        rows = evaluate_argument(kernel, index, values, states.transpose(1, 0, 2), eta) + np.zeros(states[:, 0].shape)
        sizes = np.abs(rows)
        varied = (np.abs(np.diff(rows if kind == TRANSITION else np.log(sizes), axis=0)) > 1 / 2).any(axis=0)
        varied &= kind == TRANSITION or sizes.max(axis=0) > DECAYED * sizes.max()
        passed = any(suspect_spans(kind, column, 0.0) for column in rows.T[varied])
        if passed and not all(suspect_spans(kind, row, 0.0) for row in rows[[1, -2]]):
            return True
    return False


def passes_slot(kernel: Kernel, values: Mapping[str, Any], states: Array, eta: Array) -> bool:
    """Whether the layer may enter and leave the space between two breaks within such a step, and so never feel it.

    Either two arguments cross 0, or one turns within reach of it. As before, a front at an end of the step is felt.
    """
    crossings = []
    for index, _ in breaking_arguments(kernel):
        rows = evaluate_argument(kernel, index, values, states.transpose(1, 0, 2), eta) + np.zeros(states[:, 0].shape)
        least, first, last = FAINT * np.abs(rows).max(), rows[1], rows[-2]
        if any(min(end.max(), -end.min()) > least for end in (first, last)):
            continue
        crossings.append(np.where(first * last < -(least**2), first / (first - last), np.nan))
        heights = -np.sign(first) * rows  # below 0 at the start
        before, after = heights[1:-1] - heights[:-2], heights[1:-1] - heights[2:]
        summits = (np.minimum(before, after) >= 0) & (heights[1:-1] + SKEW * (before + after) > least)
        if (summits & (heights[-2] < 0) & (np.abs(rows).max(axis=0) > DECAYED * np.abs(rows).max())).any():
            return True
    return len(crossings) > 1 and bool((np.fmax.reduce(crossings) - np.fmin.reduce(crossings) > FAINT).any())


@lru_cache(maxsize=64)
def breaking_arguments(kernel: Kernel) -> list[tuple[int, Argument]]:
    return [(index, each) for index, each in _over_layer(kernel, True) if each.kind == BREAK]


@lru_cache(maxsize=64)
def _over_layer(kernel: Kernel, kinks: bool) -> list[tuple[int, Argument]]:
    arguments = enumerate(arguments_of(kernel))
    return [(k, each) for k, each in arguments if each.unknown and each.spread and (kinks or each.kind != BREAK)]


@lru_cache(maxsize=64)
def narrowing_arguments(kernel: Kernel) -> list[tuple[int, Argument]]:
    """The arguments in the unknowns whose functions may change within a narrow width, each after its index."""
    return [(k, each) for k, each in enumerate(arguments_of(kernel)) if each.unknown and each.kind != BREAK]


def parameters_at_breaks(bound: BoundKernel) -> set[str]:
    """Those in a function that has a kink or a jump at these very values, as abs(c) has at c = 0."""
    return {
        name
        for index, argument in enumerate(arguments_of(bound.kernel))
        if argument.kind == BREAK and not (argument.across or argument.unknown)
        if evaluate_argument(bound.kernel, index, bound.values, None, np.nan) == 0
        for name in argument.parameters
    }


def break_shifts(bound: BoundKernel, stepped: BoundKernel, places: Array) -> Array:
    """The imaginary part by which a complex step in a parameter moves the break at each place; NaN if none is there."""
    kernel, shifts = bound.kernel, np.full(len(places), np.nan)
    step, near = ULPS**2, ULPS * (np.abs(places) + abs(bound.domain[0]))
    for index in _known_across(kernel)[0]:
        if arguments_of(kernel)[index].kind != TRANSITION:
            along = evaluate_argument(kernel, index, bound.values, None, places + step * 1j)
            moved, slopes = evaluate_argument(kernel, index, stepped.values, None, places), along.imag / step
            shifts = np.where(np.abs(along.real) < near * np.abs(slopes), -np.imag(moved) / slopes, shifts)
    return shifts
