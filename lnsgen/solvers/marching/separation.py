"""Separation as a station: where the shear at the wall vanishes, and the outputs' limits there.

Under a given pressure the shear τ falls as the root of the distance left, and the solution is a series in √τ
(Goldstein's singularity). The march stops just short of it, so the station and the outputs are extrapolated in √τ to 0.
Where the shear passes through zero smoothly, its zero is found within the last step.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from lnsgen.codegen.loading import kernel_for
from lnsgen.errors import SolveError, SpecError
from lnsgen.numerics.case import Case
from lnsgen.numerics.certify.scale import SAFETY
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.solution import Solution
from lnsgen.numerics.threads import one_thread
from lnsgen.solvers.dependence import at_trial_station
from lnsgen.solvers.marching.failures import Separated
from lnsgen.solvers.marching.march import SHARES, March
from lnsgen.solvers.marching.outputs import Reader
from lnsgen.solvers.marching.plan import plan_march
from lnsgen.solvers.marching.starts import USABLE
from lnsgen.solvers.marching.wellposedness import wall_shear
from lnsgen.spec.limits import SEPARATION

ATTEMPTS = 12  # marches, each twice as long as the last, or half way to one that the spec refuses
SAMPLES = 9  # stations, each twice as far from the singularity as the last
STATION_POWERS = (0, 4, 5, 6, 7)  # of √τ
OUTPUT_POWERS = (0, 1, 2, 3, 4, 5)
PROFILES_AT = 0.999  # the share of the way at which the profiles are taken


def march_to_separation(case: Case, tol: float | None) -> Solution:
    """The solution where the layer separates. That ξ is its value of ξ, and also the output `separation`."""
    if case.level != "full":
        raise SpecError(f"Only the full PDE separates, so {SEPARATION} needs --level full, on a non-similar problem.")
    with np.errstate(all="ignore"), one_thread:
        march, stop = _find_stop(case, tol)
        for share in SHARES:
            limits, margins = _compare_limits(march, share)
            if (error := margins[0] / abs(limits[0] - march.span[0])) <= (tol or USABLE):
                break
        else:
            raise SolveError(
                f"The layer separates near {march.axis} = {stop:.5g}, but the station settles only to a relative error "
                f"of {error:.0e}. If that will do, pass a looser --tol."
            )
    end = march.span[0] + PROFILES_AT * (stop - march.span[0])
    bound = march.plan.bound
    before = March(march.case.at({march.axis: end}), None, march.plan).at(end)
    outputs, errors, notes = {}, {}, []
    for name, value, margin in zip((SEPARATION, *before.outputs), limits.tolist(), margins.tolist(), strict=True):
        outputs[name], errors[name] = value, margin / abs(value) if value else math.inf
        if not errors[name] <= (tol or USABLE):
            errors[name] = math.nan
            outputs[name] = 0.0 if math.isfinite(value) and abs(value) <= SAFETY * margin else value
            kind = "is singular" if outputs[name] else "vanishes"
            notes.append(
                f"{name} {kind} at separation"
                + (f"; it is good to ±{_round_up(margin):.0e}." if math.isfinite(value) else ".")
            )
    notes.append(f"The profiles are those at {PROFILES_AT:.1%} of the way to separation.")
    return replace(
        before,
        case=before.case.as_solved(bound.kernel.bind({**bound.values, march.axis: limits.item(0)})),
        outputs={name: outputs[name] for name in (*before.outputs, SEPARATION)},
        errors={name: errors[name] for name in (*before.outputs, SEPARATION)},
        notes=(*march.plan.bound.kernel.notes, *notes),
    )


def _round_up(margin: float) -> float:
    """To a power of ten, so that the points of a sweep share their notes."""
    return 10.0 ** math.ceil(math.log10(margin + np.finfo(float).tiny))


def _find_stop(case: Case, tol: float | None) -> tuple[March, float]:
    """A march that is long enough to separate, and where it stops."""
    name = str(case.problem.statement.xi)
    given = case.without_separation
    plan = plan_march(at_trial_station(case, kernel_for(case.problem, "full").parameters), tol)
    if plan.bound.kernel.unsteady:
        raise SpecError(f"An unsteady layer does not separate where its shear vanishes. Give {name} a number.")
    origin, passed, refused = plan.span[0], 0.0, None
    way = plan.span[1] - origin or 1.0
    for _ in range(ATTEMPTS):
        march = March(given.at({name: origin + way}), tol)
        try:
            march.compare(origin + way)
            passed = way
        except Separated as stop:
            return march, stop.station
        except SpecError:  # such as a station beyond a table
            if not passed:
                raise
            refused = way
        way = 2 * passed if refused is None else (passed + refused) / 2
    raise SolveError(f"The layer does not separate up to {name} = {origin + passed:.5g}.")


def _compare_limits(march: March, share: float) -> tuple[Array, Array]:
    """The station and then the outputs, and their absolute errors."""
    passes, end = march.plan.passes(march.plan.settings(share)), march.span[1]
    for reader in (passes.coarse, passes.fine):
        try:
            reader.steps.reach(end)
        except Separated as stop:
            end = stop.station
    (rough, _), (limits, margins) = (
        _find_limits(reader, march.span[0], end) for reader in (passes.coarse, passes.fine)
    )
    return limits, margins + np.abs(limits - rough)


def _find_limits(reader: Reader, origin: float, stop: float) -> tuple[Array, Array]:
    """One pass's station and outputs, and the error of their extrapolation."""

    def shear(station: float) -> float:
        reading = reader.read(station)
        partials = reading.step.system.linearise(reading.bound, reading.z)[1]
        return wall_shear(reader.evolution, partials, reading.grid, math.copysign(1.0, stop - origin))

    step = reader.steps.reach(stop).interval
    back = (step.far - step.near) * step.direction
    if shear(stop) <= 0:
        while shear(stop - back / 2) <= 0 and abs(back) < abs(stop - origin):
            back *= 2
        station = brentq(shear, stop - back / 2, stop, xtol=np.spacing(abs(stop)))
        return np.append(station, reader.read(station).outputs), np.zeros(1)
    left = back / ((shear(stop - back) / shear(stop)) ** 2 - 1)
    stations = stop + left * (1 - 2.0 ** np.arange(SAMPLES))
    roots = np.sqrt([shear(station) for station in stations])
    samples = np.array([reader.read(station).outputs for station in stations])
    station, margin = _extrapolate(roots, stations[:, None], STATION_POWERS)
    outputs, margins = _extrapolate(roots, samples, OUTPUT_POWERS)
    is_station = (samples == stations[:, None]).all(axis=0)
    outputs[is_station], margins[is_station] = station, margin
    changes = np.abs(np.diff(samples, axis=0))
    unbounded = (changes[:-1] > changes[1:]).all(axis=0) & (changes[0] > USABLE * np.abs(samples[0]))
    return np.append(station, np.where(unbounded, samples[0] * np.inf, outputs)), np.append(margin, margins)


def _extrapolate(x: Array, columns: Array, powers: tuple[int, ...]) -> tuple[Array, Array]:
    """Each column at x = 0, and its distance from a fit with one power fewer."""

    def fit(count: int) -> Array:
        basis = (x[: count + 2, None] / x[0]) ** np.array(powers[:count])
        return np.linalg.pinv(basis)[0] @ columns[: count + 2]

    return fit(len(powers)), np.abs(fit(len(powers)) - fit(len(powers) - 1))
