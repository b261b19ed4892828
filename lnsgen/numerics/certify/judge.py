"""The judge that every method's result passes. A search proposes; this accepts, widens the errors, or refuses.

These checks need no linear solve. `solvers.certification` adds those that do.
"""

import math
from dataclasses import dataclass

import numpy as np

from lnsgen.errors import SolveError
from lnsgen.numerics import functionals
from lnsgen.numerics.certify.arguments import features_across, features_of_state
from lnsgen.numerics.certify.beyond import lacks_decay, turns_to_grow, unreached
from lnsgen.numerics.certify.cut_tails import lost_tails
from lnsgen.numerics.certify.divergence import infinite_output
from lnsgen.numerics.certify.rounding import formula_errors, probe_rounding, residual_rounding, steep_sizes
from lnsgen.numerics.certify.scale import EPS, LOST_DIGITS, ROUNDING, SAFETY, ErrorScale
from lnsgen.numerics.certify.zero import rows_of, zero_fields
from lnsgen.numerics.conditions import check_real
from lnsgen.numerics.grids.elements import missed
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel
from lnsgen.numerics.unfolding import stated_text

USABLE = 1e-5  # where no tolerance was asked for and the default is out of reach, this still gives an answer
NOTED = 1e-9  # a small output gets a note if its relative error is well above this, the tolerance and the others'
IS_ZERO = "{} is zero to within ±{:.0e}, so its error is relative to the scale of its profile."
IS_SMALL = "{} is small beside its profile, and is good only to ±{:.0e}."
CANCELLED = (
    "The {} loses its digits to rounding at these values: it takes a difference of near-equal terms. Rewrite it "
    "without that, or with the first terms of its series."
)
NO_LIMIT = (
    "holds a limit at infinity that the profiles do not approach: they meet it only where the domain is cut. "
    "Take it at a large finite place instead"
)
SLOW_TAIL = (
    "integrates a tail that falls too slowly, as a power, for any domain to hold it. Take that term out and integrate "
    "it by hand, or pass a looser --tol"
)
ZERO_FIELD = "{} is zero everywhere: nothing in the equations or the conditions drives it."


@dataclass(frozen=True)
class Verdict:
    """What a `Solution` may state."""

    outputs: dict[str, float]
    errors: dict[str, float]
    notes: tuple[str, ...]


def certify(
    bound: BoundKernel,
    grid: Grid,
    z: Array,
    outputs: Array,
    errors: Array,
    *,
    eta_max: float | None = None,
    tol: float | None = None,
    scale: ErrorScale | None = None,
    partials: Array | None = None,
    extrapolated: bool = False,
) -> Verdict:
    """Judge a state and its outputs, whose `errors` are the method's own, as `ErrorScale.relative` gives them.

    `eta_max` and `tol` are the user's, if given. The `scale` that the errors were taken on, and the state's
    `partials`, save work where they are at hand. Outputs that are `extrapolated` to infinity hold their tails.
    Raises SolveError, with the cause, if the result cannot be trusted.
    """
    names, error = bound.kernel.outputs, max(errors.tolist(), default=0.0)
    allowed = max(tol or USABLE, error)
    with np.errstate(all="ignore"):
        check_real(bound, z, grid.eta, error)
        _check_features(bound, grid, z, error)
        notes = note_zero_fields(bound, grid, z)
        if unbounded := math.isinf(bound.domain[1]) and eta_max is None:
            _check_far_field(bound, grid, z, partials)
        scale = scale or functionals.error_scale(bound, grid, z, outputs)
        margins, steepest = errors * scale.units, scale
        if bound.kernel.module.SUBTRACTS:
            scale = functionals.error_scale(bound, grid, z, outputs)
            steepest = ErrorScale(outputs, np.maximum(scale.sizes, steep_sizes(bound, grid, z)))
            margins = np.maximum(margins, EPS * steepest.sizes)
        if (inherited := probe_rounding(bound, grid, z)) is not None:
            margins = np.maximum(margins, inherited)
        if (shares := residual_rounding(bound, grid, z)) is not None:
            if shares.max() > allowed:
                raise SolveError(CANCELLED.format(bound.kernel.describe(int(shares.argmax()))))
            margins = np.maximum(margins, shares.max() * scale.units)
        if steepest.any_near_zero and (hidden := steepest.hidden(USABLE, np.abs(z).max())).any():
            raise SolveError(f"The output {names[hidden.argmax()]} {LOST_DIGITS}.")
        limits = _limit_errors(bound, grid, z) if unbounded else None
        tails = _tail_errors(bound, grid, z) if unbounded and not extrapolated else None
        for cause, doubt in (LOST_DIGITS, formula_errors(bound, grid, z)), (NO_LIMIT, limits), (SLOW_TAIL, tails):
            if doubt is None:
                continue
            if (doubt > allowed * np.abs(outputs)).any():
                scale = functionals.error_scale(bound, grid, z, outputs)
                if (failed := scale.relative(doubt) > allowed).any():
                    raise SolveError(f"The output {names[failed.argmax()]} {cause}.")
            margins = np.maximum(margins, doubt)
        stated = scale.stated(margins)
    for k in np.flatnonzero(scale.near_zero & (scale.sizes > 0)) if scale.any_near_zero else ():
        if (zero := scale.is_zero(margins)[k]) or stated[k] > SAFETY * max(error, tol or NOTED):
            outputs = np.where(zero & (np.arange(len(names)) == k), 0.0, outputs)  # its digits would be noise
            notes += ((IS_ZERO if zero else IS_SMALL).format(names[k], max(margins[k], ROUNDING * scale.sizes[k])),)
    return Verdict(
        dict(zip(names, outputs.tolist(), strict=True)), dict(zip(names, stated.tolist(), strict=True)), notes
    )


def _check_features(bound: BoundKernel, grid: Grid, z: Array, error: float) -> None:
    """Refuse a grid that may have missed a narrow feature, or a slot between two breaks."""
    narrow = [feature for feature in features_of_state(bound, grid, z, error, kinks=False) if feature.width]
    if not (features := (*features_across(bound), *narrow)) or not (unseen := missed(grid, features)):
        return
    breaks = [place for place, width in unseen if not width]
    between = np.diff(np.searchsorted(np.sort(grid.eta), breaks))
    places = [place for place, width in unseen if width] + [breaks[k] for k in np.flatnonzero(between == 0)]
    if places:
        raise SolveError(
            f"The equations or the outputs change abruptly near {bound.kernel.eta} = {places[0]:.6g}, and the method's "
            "points do not resolve that. Use the default solver, or widen the feature."
        )


def _check_far_field(bound: BoundKernel, grid: Grid, z: Array, partials: Array | None) -> None:
    eta = bound.kernel.eta
    if (place := unreached(bound, grid, z)) is not None:
        raise SolveError(
            f"A source or an output reaches out to {eta} = {place:.3g}, but the domain ends at {grid.edge:.3g}. "
            "Use the default solver."
        )
    if turn := turns_to_grow(bound, grid, z):
        raise SolveError(
            f"No decaying solution: {turn[0]} decays at first, but its equation makes it grow beyond about "
            f"{eta} = {turn[1]:.2g}. Check the signs in that equation, and the parameters."
        )
    if (lacking := lacks_decay(bound, {}, grid, z[None], partials)).any():
        name = stated_text(bound.kernel.unknowns[lacking.argmax()])
        raise SolveError(
            f"No decaying solution: {name} decays at first, but further out its equation makes it grow, as an outflow "
            "does. Check the signs in that equation, and the parameters."
        )
    if output := infinite_output(bound, grid, z):
        raise SolveError(
            f"The output {output} is infinite: far from the wall, what it integrates falls no faster than 1/{eta}, or "
            "its peak or its limit keeps growing. Check its formula against the conditions at infinity."
        )


def _limit_errors(bound: BoundKernel, grid: Grid, z: Array) -> Array | None:
    """How far each output moves if its limits at infinity are read inside the domain, where they are not approached.

    A profile that tends to its limit changes less over the outer half of the domain than over the quarter before.
    """
    limits = [k for k, at in enumerate(bound.probe_positions) if at is not None and math.isinf(at)]
    if not limits:
        return None
    eta = grid.wall + grid.length * np.array([1, 2, 4]) / 4
    profiles, probes = bound.probe_profiles(z @ grid.interpolation(eta), eta), functionals.probes(bound, grid, z)
    inside = probes.copy()
    for k in limits:
        quarter, half, edge = profiles[k] + np.zeros(len(eta))
        inside[k] = half if abs(edge - half) > abs(half - quarter) else probes[k]
    return np.abs(np.subtract(bound.outputs(inside), bound.outputs(probes)))


def _tail_errors(bound: BoundKernel, grid: Grid, z: Array) -> Array | None:
    if not (lost := lost_tails(bound, {}, grid, z[None])[:, 0]).any():
        return None
    nudge = functionals.NUDGE
    return nudge * functionals.output_sizes(bound, functionals.probes(bound, grid, z), lost / nudge)


def note_zero_fields(bound: BoundKernel, grid: Grid, z: Array) -> tuple[str, ...]:
    """A note on the fields for which 0 is the solution. An output that is then 0/0 is refused."""
    if not (fields := zero_fields(bound, grid, z)):
        return ()
    names = " and ".join(bound.kernel.unknowns[k] for k in fields)
    note = ZERO_FIELD.format(names if len(fields) == 1 else f"Each of {names}")
    undefined = ~np.isfinite(functionals.evaluate(bound, grid, np.where(rows_of(bound.kernel, fields)[:, None], 0, z)))
    if undefined.any():
        raise SolveError(f"{note} The output {bound.kernel.outputs[undefined.argmax()]} is therefore 0/0, or infinite.")
    return (note,)
