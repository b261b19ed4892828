"""Parameters from measurements, by weighted least squares, with their standard errors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from lnsgen import progress
from lnsgen.errors import LnsgenError, SolveError, SpecError
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.solution import Solution
from lnsgen.spec.wording import listed
from lnsgen.studies.inference.finding import Finding
from lnsgen.studies.inference.measurements import Measurement, read_measurements
from lnsgen.studies.inference.response import Reading, Response
from lnsgen.studies.inference.uncertainty import covariance_of, undetermined
from lnsgen.studies.setting import Setting, checked_box

MOST_TRIALS = 200
ACCURACY, MARCHED_ACCURACY = 1e-10, 1e-6  # at which the search stops: a little above the noise in the outputs
FLAT = 1e-14  # a gradient that is rounding
EXACT_NOISE, DIFFERENCED_NOISE = 1e-7, 1e-5  # of derivatives, relative
AT_END = 1e-5  # of its range or its size: a parameter so near an end is held by it
UNSETTLED = 0.1  # a further step that would gain this share of the scatter shows that the search stopped short
ELSEWHERE = "Start elsewhere with --set, or keep the search in a range with --over."


@dataclass(frozen=True)
class Fit(Finding):
    """Its solution is at the fitted values. There, conditions that differ from row to row are as in the spec."""

    fitted: dict[str, float]
    standard_errors: dict[str, float]
    correlations: dict[str, dict[str, float]]
    residuals: Array  # the model less each measurement, row by row
    chi_square: float | None  # None where the data have no uncertainties
    notes: tuple[str, ...]


def fit(
    problem: Any,
    data: Any,
    free: str | Iterable[str],
    level: int | str | None = None,
    closure: str = "derivative",
    values: Mapping[str, Any] | None = None,
    tol: float | None = None,
    eta_max: float | None = None,
    *,
    over: Mapping[str, tuple[float, float]] | None = None,
) -> Fit:
    """Estimate the parameters in `free` from `data`: a CSV file, or a mapping of names to columns.

    A column named after an output or a profile holds measurements, and NAME_sigma their uncertainties. One named after
    a parameter, ξ or η holds the conditions of each row. The search starts from the spec's values and `values`, and
    stays within any ranges in `over`. Raises SolveError, naming them, if the data cannot tell parameters apart. The
    other arguments are those of `solve`.
    """
    setting = Setting.checked(problem, level, closure, values, "spectral", tol, eta_max)
    measurements = read_measurements(data, setting.kernel, setting.settable)
    conditions = dict(measurements[0].conditions)
    setting = setting.with_defaults(conditions)
    names = setting.parameters(free)
    # A free parameter may have neither a value nor a range here; `_start` says so.
    all_valued = setting.with_defaults(dict.fromkeys(setting.kernel.parameters, 0.0))
    box = {} if over is None else checked_box(all_valued, over)
    _check_call(names, box, conditions, len(measurements))
    start = np.array([_start(setting, name, box) for name in names])
    bounds = np.array([box.get(name, (-np.inf, np.inf)) for name in names]).T

    scales = [
        abs(value) / 10 or setting.natural_scale(name, 0.0) or 1 for name, value in zip(names, start, strict=True)
    ]
    misfit = _Misfit(setting, names, measurements, np.array(scales, float))
    x = misfit.minimum(np.clip(start, *bounds), bounds)
    residuals, jacobian = misfit(x), misfit.jacobian(x)
    weighted = measurements[0].uncertainty is not None
    covariance, notes = covariance_of(jacobian, residuals, weighted, names)
    errors, fitted = np.sqrt(covariance.diagonal()), dict(zip(names, x.tolist(), strict=True))
    for name, (low, high) in box.items():
        if min(fitted[name] - low, high - fitted[name]) < AT_END * (high - low):
            notes.append(f"{name} lies at an end of its range, so the standard errors do not hold.")
    with np.errstate(all="ignore"):
        correlations = (covariance / np.outer(errors, errors)).tolist()
    solution = _shown(setting, fitted, measurements, misfit.response.solutions(x)[0])
    return Fit(
        solution=solution,
        fitted=fitted,
        standard_errors=dict(zip(names, errors.tolist(), strict=True)),
        correlations={name: dict(zip(names, row, strict=True)) for name, row in zip(names, correlations, strict=True)},
        residuals=residuals * misfit.sizes,
        chi_square=float(residuals @ residuals) if weighted else None,
        notes=(*solution.notes, *notes),
    )


def _check_call(names: list[str], box: Mapping[str, Any], conditions: Mapping[str, float], count: int) -> None:
    if not names:
        raise SpecError("Name the parameters to estimate, as in --free Pr,M.")
    if both := [name for name in names if name in conditions]:
        raise SpecError(f"{both[0]} is a column of the data, so it is known, and cannot be free too.")
    if idle := [name for name in box if name not in names]:
        raise SpecError(f"{idle[0]} has a range, and is not free. Add it to --free.")
    if count < len(names):
        raise SpecError(f"{len(names)} free parameters need as many measurements, and the data have {count}.")


def _start(setting: Setting, name: str, box: Mapping[str, tuple[float, float]]) -> float:
    value, (low, high) = setting.known.get(name, math.nan), box.get(name, (-math.inf, math.inf))
    value = value if low <= value <= high else (low + high) / 2
    if not math.isfinite(value):
        raise SpecError(f"The search needs a finite value of {name} to start from: --set {name}=NUMBER.")
    return value


def _shown(setting: Setting, fitted: dict[str, float], measurements: list[Measurement], first: Solution) -> Solution:
    """The solution under the conditions that all rows share or, if there is none, under those of the first row."""
    shared = set.intersection(*map(set, {measurement.conditions for measurement in measurements}))
    if len(shared) < len(measurements[0].conditions):
        with suppress(LnsgenError):
            return setting.solve(dict(shared) | fitted)
    return first


class _Misfit:
    """The model less the measurements, over their uncertainties or, without those, over the size of their column."""

    def __init__(self, setting: Setting, names: list[str], measurements: Sequence[Measurement], scales: Array) -> None:
        self.names, self.scales = names, scales
        self.measured = np.array([measurement.value for measurement in measurements])
        columns = np.unique([measurement.name for measurement in measurements], return_inverse=True)[1]
        typical = np.sqrt(np.bincount(columns, self.measured**2) / np.bincount(columns))[columns]
        self.sizes = np.array([one.uncertainty or size or 1.0 for one, size in zip(measurements, typical, strict=True)])

        grouped: dict[Any, dict[str | None, list[int]]] = {}  # by conditions, then by profile, with None for outputs
        for index, one in enumerate(measurements):
            profile = None if one.eta is None else one.name
            grouped.setdefault(one.conditions, {None: []}).setdefault(profile, []).append(index)
        cases = [
            Reading(
                dict(conditions),
                [measurements[k].name for k in group[None]],
                {name: np.array([measurements[k].eta for k in rows]) for name, rows in group.items() if name},
            )
            for conditions, group in grouped.items()
        ]
        self.order = np.argsort([k for group in grouped.values() for rows in group.values() for k in rows])
        self.response = Response(setting, names, cases)
        self._latest: tuple[list[float], Array] = [], np.empty(0)

    def __call__(self, x: Array) -> Array:
        return (self.response(x)[self.order] - self.measured) / self.sizes

    def jacobian(self, x: Array) -> Array:
        if self._latest[0] != x.tolist():
            matrix = self.response.jacobian(x, self.scales)[self.order] / self.sizes[:, None]
            if not (known := np.isfinite(matrix).all(axis=0)).all():
                raise SolveError(
                    f"At {self._listed(x)} there is no derivative by {self.names[known.argmin()]}. {ELSEWHERE}"
                )
            self._latest = x.tolist(), matrix
        return self._latest[1]

    def minimum(self, start: Array, bounds: Array) -> Array:
        try:
            self(start)
        except SolveError as error:
            raise SolveError(f"The fit cannot start at {self._listed(start)}; try others with --set. {error}") from None
        # A start may be special, as where a parameter that is squared is 0. Then the search starts beside it.
        if self._undetermined(start):
            uneven = np.cos(np.arange(len(start))) ** 2  # equal steps could keep what was special
            beside = np.clip(start + self.scales * uneven, *bounds)
            with suppress(SpecError):
                self._check_determined(beside)
                start = beside

        def trial(x: Array) -> Array:
            progress.report(f"Fitting: {self._listed(x)}")
            try:
                return self(x)
            except LnsgenError:
                return np.full(len(self.measured), np.inf)  # the step is taken again, shorter

        accuracy = MARCHED_ACCURACY if self.response.setting.marched else ACCURACY
        found = least_squares(
            trial,
            start,
            self.jacobian,
            bounds,
            x_scale=10 * self.scales,
            ftol=accuracy,
            xtol=accuracy,
            gtol=FLAT,
            max_nfev=MOST_TRIALS,
        )
        self._check_determined(found.x)
        self._check_settled(found.x, bounds)
        return found.x

    def _check_settled(self, x: Array, bounds: Array) -> None:
        """Refuse a point from which the misfit would still fall, as at the edge of the values that have solutions."""
        residuals, jacobian = self(x), self.jacobian(x)
        room = np.where(residuals @ jacobian > 0, x - bounds[0], bounds[1] - x)
        jacobian = jacobian[:, room > AT_END * 10 * self.scales]
        gain = np.linalg.norm(jacobian @ np.linalg.lstsq(jacobian, residuals)[0])
        scatter = np.linalg.norm(residuals) / len(residuals) ** 0.5
        if gain > UNSETTLED * scatter + MARCHED_ACCURACY * np.linalg.norm(self.measured / self.sizes):
            raise SolveError(
                f"The fit did not settle: it stopped at {self._listed(x)}, where the misfit was still falling. "
                f"The model may not reach the data. {ELSEWHERE}"
            )

    def _undetermined(self, x: Array) -> str | None:
        relative = self.jacobian(x) * np.maximum(np.abs(x), self.scales)
        noise = EXACT_NOISE if self.response.exact else DIFFERENCED_NOISE
        return undetermined(relative / (np.linalg.norm(self.measured / self.sizes) or 1), self.names, noise)

    def _check_determined(self, x: Array) -> None:
        if cause := self._undetermined(x):
            raise SolveError(f"{cause} (Judged at {self._listed(x)}.)")

    def _listed(self, x: Array) -> str:
        return listed(dict(zip(self.names, x, strict=True)))
