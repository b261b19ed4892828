"""Why a search for a solution stopped, in the user's terms. A cause is named only where the last roots show it."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lnsgen.numerics.certify.scale import TINY
from lnsgen.numerics.search.backend import Linearisation, Outline, R, Stepper, Stopped, Unconverged, Values
from lnsgen.numerics.search.boundaries import Array
from lnsgen.numerics.search.continuation import lengthen, separation, vary
from lnsgen.numerics.search.settings import DECAYED, LAYER
from lnsgen.numerics.search.tail import ABOVE_NOISE, FarField

NO_CAUSE = (
    "No solution was found, from starting profiles, from a short domain or from other values. There may be none, or "
    "the conditions may not fix one. If you know roughly what it looks like, give the spec a `guess`."
)
OVERFLOW = (
    "The {} overflows, or is undefined, at these values: a part of it is beyond 1e308. Divide the unknown by "
    "that part, or rewrite it so that large factors cancel."
)
NOT_UNIQUE = (
    "The solution is not unique, or there is none, or rounding would decide it: a multiple of one profile of {} can be "
    "added, and the equations still hold to rounding. That happens at a resonance, and where exponentially small terms "
    "fix a level or the place of a shock. Change the values, or add a condition that fixes that profile's size, with a "
    "free constant to match."
)
NO_SIGN = 1e-6  # a coefficient below this share of its usual size may have either sign
WEAK = 0.05  # one below this share, where the steps shrank to nothing, is on its way to zero
UNDECAYED = 0.3  # a remainder above this is not that of a domain that is merely too short
VERY_LONG = 1e4  # nor is any remainder on a domain of this length
SETTLING = 0.01  # an output with a smaller error has a limit, which a looser tolerance would give
LAST_STRETCH = 1e-3  # the share of a path over which its end is compared with the whole
STEEP = 5.0  # times the mean rate of change; on the last stretch before a fold it is about 30
RETRACED = 0.1  # the share of a path that is taken again to confirm a fold
THICKENED = 100  # times: a domain that grows so much over that stretch shows a field that ceases to decay
SAME_PLACE = 0.03  # of that stretch, within which two stops are the same fold


def written(values: Values, names: Iterable[str], digits: int = 5) -> str:
    return ", ".join(f"{name} = {values[name]:.{digits}g}" for name in names)


def _leading(outline: Outline, linear: Linearisation) -> Array:
    """The matrix of leading coefficients at each point. ξ-derivatives repeat their parents', and would hide a sign."""
    first = list(outline.first_level)
    return np.nan_to_num(linear.slopes[:, first][:, :, np.cumsum(np.add(outline.orders, 1))[first] - 1])


def _weakest(outline: Outline, matrix: Array) -> str:
    """The coefficient that does most to make a leading matrix singular."""
    left, _, right = np.linalg.svd(matrix)
    equation, unknown = (outline.first_level[np.abs(vector).argmax()] for vector in (left[:, -1], right[-1]))
    jet = outline.jets[sum(outline.orders[: unknown + 1]) + unknown]
    return f"the leading coefficient of equation {outline.equations[equation]}, that of {jet},"


def vanishing_coefficient(outline: Outline, linear: Linearisation, share: float = 0.0) -> str | None:
    """Where a leading coefficient changes sign inside the domain, or falls to this share of its usual size."""
    eta, matrices = linear.eta, _leading(outline, linear)
    signs = np.sign([*matrices.diagonal(axis1=1, axis2=2).T, np.linalg.det(matrices)])
    if not share and (signs == signs[:, :1]).all():
        return None
    scaled = matrices / (np.median(np.abs(matrices).max(axis=2), axis=0) + TINY)[:, None]
    for values in (*scaled.diagonal(axis1=1, axis2=2).T, np.linalg.det(scaled)):
        clear = np.flatnonzero(np.abs(values) > NO_SIGN)
        turns = np.flatnonzero(np.diff(np.sign(values[clear])))
        if len(turns):
            a, b = clear[turns[0] : turns[0] + 2]
            place = eta[a] + (eta[b] - eta[a]) * values[a] / (values[a] - values[b])
        elif len(clear) and abs(values[a := np.abs(values).argmin()]) < share * np.median(np.abs(values)):
            place = eta[a]
        else:
            continue
        return f"{_weakest(outline, scaled[a])} passes through zero near {outline.eta} = {place:.3g}"
    return None


def undecayed(outline: Outline, far: FarField) -> str | None:
    """The far condition that is met only by force, if any."""
    remainders = far.remainders
    if not remainders.max(initial=0) > max(DECAYED, min(ABOVE_NOISE * far.noise, UNDECAYED)):
        return None
    # Of those that are about as bad, the first: later fields are carried by earlier ones.
    jets, condition = outline.far_conditions[int(np.argmax(remainders > (1 - UNDECAYED) * remainders.max()))]
    return (
        f"{jets} does not settle to its far condition ({condition}), even with the domain cut at "
        f"{outline.eta} = {far.eta[-1]:.3g}"
    )


def _surely_undecayed(backend: Stepper[R], root: R) -> str | None:
    """The same, but not where the search merely stopped on the way to the far field."""
    if math.isfinite(backend.whole_length(root.values)) or root.length <= LAYER:
        return None
    far = backend.far_field(root)
    sure = root.length > VERY_LONG or far.remainder > UNDECAYED
    return undecayed(backend.outline, far) if sure else None


def explain_stop(backend: Stepper[R], stop: Stopped) -> str | None:
    """The cause of a stop at the wanted values, if the last root shows one."""
    if (root := stop.root) is None:
        return None
    if cause := vanishing_coefficient(backend.outline, backend.linearise(root)):
        return f"No smooth solution: {cause}. The model breaks down there; change the parameters in that coefficient."
    if cause := _surely_undecayed(backend, root):
        return f"No decaying solution: {cause}. Check the signs in its equation, and the parameters."
    if not isinstance(stop, Unconverged) or (best := stop.best) is None:
        return None
    worst = int(np.argmax(np.nan_to_num(best.errors, nan=np.inf)))
    name = backend.outline.outputs[worst]
    if not np.isfinite(best.outputs[worst]):
        return f"The equations were solved, but the output {name} is not a finite number."
    if best.error < SETTLING:
        return (
            f"The output {name} settles only to a relative error of {best.error:.0e}. If that will do, pass a looser "
            f"tol, such as 1e{math.ceil(math.log10(best.error))}."
        )
    unbounded = math.isinf(backend.whole_length(root.values))
    longer = " and the domain lengthened; it may grow without bound" if unbounded else ""
    return f"The output {name} does not settle as the grid is refined{longer}."


def explain_roughness(stops: Iterable[Stopped]) -> str | None:
    """What is left to say if no two discretisations were fit to compare."""
    if any(isinstance(stop, Unconverged) for stop in stops):
        return (
            "The profiles are not resolved by the finest grid allowed. They may have more waves or narrow features "
            "than it can hold, or the solution may be singular, or not unique."
        )
    return None


def _moved(outline: Outline, start: Any) -> list[str]:
    return [name for name, value in outline.values.items() if start.values[name] != value]


def explain_stall(outline: Outline, stop: Stopped, start: Any) -> str | None:
    """How far continuation from other values got, where no cause is known."""
    if stop.root is None:
        return None
    names = _moved(outline, start)
    return (
        f"No solution was found at {written(outline.values, names, 8)}. From {written(start.values, names)} one could "
        f"be followed only as far as {written(stop.root.values, names, 3)}. A `guess` in the spec may help."
    )


def explain_walk(backend: Stepper[R], stop: Stopped, start: R) -> str | None:
    """The cause of a stop on the way from other values, if it shows that the wanted ones are out of reach."""
    if (root := stop.root) is None:
        return None
    outline, names = backend.outline, _moved(backend.outline, start)
    goal, origin, reached = written(outline.values, names, 8), written(start.values, names), written(root.values, names)
    first, last = backend.linearise(start), backend.linearise(root)
    if (cause := vanishing_coefficient(outline, last)) and not vanishing_coefficient(outline, first):
        return f"No smooth solution at {goal}: at {reached} already, {cause}."
    if (cause := _surely_undecayed(backend, root)) and root.length > 4 * start.length:
        return f"No decaying solution at {goal}: from about {written(root.values, names, 2)} on, {cause}."
    if len(stop.trail) < 2 or stop.trail[0][1].values == root.values:
        return None  # the work ran out, or it was a lengthening that stopped
    if (cause := vanishing_coefficient(outline, last, WEAK)) and not vanishing_coefficient(outline, first, WEAK):
        return f"No smooth solution at {goal}: from about {reached} on, {cause}."

    if backend.outline.half_line and root.length > THICKENED * _last_stretch(stop.trail, RETRACED)[1].length:
        return f"No decaying solution at {goal}: coming from {origin}, the layer thickens without end near {reached}."

    stretch, near = _last_stretch(stop.trail, LAST_STRETCH)
    before = backend.linearise(near)
    sizes = [np.median(np.abs(np.linalg.det(_leading(outline, each)))) for each in (before, last)]
    if sizes[1] < sizes[0] / STEEP:  # a coefficient that is only small does not fall so fast
        return (
            f"No smooth solution at {goal}: near {reached} {_weakest(outline, np.median(_leading(outline, last), 0))} "
            "passes through zero or is cancelled by another equation's, across the whole layer."
        )
    # At a fold or a pole the solution's rate of change has no bound. Any other stop may be the solver's own fault.
    if not separation(backend, near, root) > STEEP * stretch * separation(backend, start, root):
        return None
    if not _recurs(backend, _last_stretch(stop.trail, RETRACED)[1], root):
        return None
    if np.abs(last.state).max() > STEEP * np.abs(before.state).max():
        return (
            f"No solution at {goal} on the first branch: coming from {origin}, it grows without bound near {reached}."
        )
    return (
        f"No solution at {goal} on the first branch: coming from {origin}, the solutions turn back at a fold near "
        f"{reached}. Stay on that side of it; `lnsgen branch` follows the curve round."
    )


def _last_stretch(trail: Sequence[tuple[float, R]], share: float) -> tuple[float, R]:
    """The root that lies about this share of the way before the last, and its exact share."""
    end = trail[-1][0]
    fraction, root = min(trail[:-1], key=lambda each: abs(math.log((1 - each[0] / end) / share)))
    return 1 - fraction / end, root


def _recurs(backend: Stepper[R], earlier: R, last: R) -> bool:
    """Whether the end of the walk, taken again on a finer or longer domain, stops at the same values.

    If not, the discretisation or the cut is what stopped it.
    """
    backend.budget.allow(1)
    try:
        again = backend.sharpen(earlier) or earlier
        if math.isinf(backend.whole_length(last.values)):
            again = lengthen(backend, again, 1.5 * last.length)
        vary(backend, again, backend.outline.values, RETRACED)
    except Stopped as stop:
        origin, first, second = earlier.values, last.values, (stop.root or earlier).values
        names = _moved(backend.outline, earlier)
        return all(abs(second[name] - first[name]) <= SAME_PLACE * abs(first[name] - origin[name]) for name in names)
    return False
