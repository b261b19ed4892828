"""From a solution on a rough mesh to outputs with an error estimate, by Richardson's extrapolation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.interpolate import make_interp_spline

from lnsgen.numerics.certify.agreement import until_agreed
from lnsgen.numerics.certify.scale import SAFETY, ErrorScale
from lnsgen.numerics.search.backend import Stepper, Stopped
from lnsgen.numerics.search.boundaries import Array
from lnsgen.numerics.search.continuation import lengthen
from lnsgen.numerics.search.settings import LONGEST
from lnsgen.solvers.scipy.meshes import MESH_SLACK, ROUGH, Layer, fitted_mesh, halved, row_sizes

LEAST_ERROR = 3e-14  # what rounding leaves in a solution on some hundred nodes
LEAST_TOLERANCE = 1e-12  # that Newton's iteration surely reaches
SMOOTH = 0.2  # the share of a change between meshes that may depart from the law of the step⁴
SLOWEST = 0.95  # the ratio between the changes from two doublings of the domain, beyond which none is believed
MOST_SPLITS = 20  # of an interval of quadrature; each divides a kink's error by 4
DOUBLINGS = 3  # of the domain without progress; a tail of η^(-1/2) halves its error in two
SAME_POINT = 1e-9  # of an interval
SHARES = (1 - np.cos(np.linspace(0, np.pi, 7))) / 2  # where each interval is sampled
HIGHEST = np.linalg.inv(chebyshev.chebvander(2 * SHARES - 1, 6))[-1]  # gives their last Chebyshev coefficient
KINK = 1e-10  # of a whole integral; an interval whose last coefficient adds more is split
TO_POWERS = np.linalg.inv(np.vander(SHARES)).T  # from those samples to a polynomial's coefficients


class Points:
    """Points in each interval of a mesh, and the numbers that outputs take from a profile's values at them."""

    def __init__(self, mesh: Array, *, unbounded: bool = False, singular: tuple[int, ...] = ()) -> None:
        self.mesh, self.steps, self.unbounded, self.singular = mesh, np.diff(mesh), unbounded, singular
        self.eta = (mesh[:-1, None] + self.steps[:, None] * SHARES).ravel()
        self.infinity = mesh[-1]  # where a limit is read
        self.reach = 0.0  # the distance from the wall of the farthest place that was asked for
        self.has_limit = False  # whether one was asked for
        self.kinked = np.zeros(len(self.steps), bool)  # the intervals in which an integrand was no polynomial
        for end in singular:  # a formula may be 0/0 there, and the last interval is too short to matter
            self.eta[end] = mesh[3 * end + 1]

    def at(self, profile: Any, position: float) -> Any:
        if math.isinf(position):
            position, self.has_limit = self.infinity, self.unbounded
        else:
            self.reach = max(self.reach, abs(position - self.mesh[0]))
        samples, shares = self._samples(profile), (position - self.mesh[:-1]) / self.steps
        at_edge = shares[-1] >= 1 - SAME_POINT and (shares[-1] <= 1 + SAME_POINT or self.unbounded)
        if position == self.mesh[0] or at_edge:
            end = -1 if at_edge else 0
            if end not in self.singular:
                return samples[end, end]
            near, far = samples[3 * end + 1, end], samples[3 * end + 1, -1 - end]  # along the last interval but one
            return near + (near - far) * self.steps[end] / self.steps[3 * end + 1]
        if shares[0] < 0 or shares[-1] > 1:
            raise ValueError(f"An output is taken at {position:g}, outside the domain.")
        interval = np.argmax(shares <= 1)
        return np.polyval(samples[interval] @ TO_POWERS, shares[interval])

    def integral(self, profile: Any) -> Any:
        samples, steps = self._samples(profile), np.abs(self.steps)
        self.kinked |= np.abs(samples @ HIGHEST) * steps > KINK * (steps @ np.abs(samples).max(axis=1))
        return steps @ samples @ (TO_POWERS @ (1 / np.arange(len(SHARES), 0, -1)))

    def peak(self, profile: Any) -> Any:
        samples = self._samples(profile)
        highest = best = samples.max()
        for polynomial in samples[samples.max(axis=1) >= highest - MESH_SLACK * ROUGH * np.ptp(samples)] @ TO_POWERS:
            turns = np.roots(np.polyder(polynomial)).real.clip(0, 1)
            best = np.polyval(polynomial, turns).max(initial=best)
        return best

    def _samples(self, profile: Any) -> Array:
        return np.broadcast_to(profile, self.eta.shape).reshape(-1, len(SHARES))


class Sizes(Points):
    """With these, an output is about as large as its profile gets."""

    def at(self, profile: Any, position: float) -> Any:
        return self.peak(profile)

    def integral(self, profile: Any) -> Any:
        return super().integral(np.abs(profile))

    def peak(self, profile: Any) -> Any:
        return np.abs(profile).max(where=np.isfinite(profile), initial=0)


@dataclass(frozen=True, eq=False)
class Extrapolated:
    """The SciPy back end's `Estimate`."""

    coarse: Layer  # on the first of three meshes
    fine: Layer
    spline: Callable[[Array], Array]  # y by η
    p: Array
    scale: ErrorScale
    errors: Array
    drift: Array  # how the outputs change if limits are read halfway to the edge, where no condition forces them

    @property
    def outputs(self) -> Array:
        return self.scale.outputs

    @property
    def error(self) -> float:
        return float(np.where(np.isnan(self.errors), np.inf, self.errors).max(initial=0))


def converge(stepper: Stepper[Layer], layer: Layer, tol: float) -> Extrapolated:
    """The best estimate that finer meshes and, if the domain is unbounded, longer ones give. It may miss `tol`."""
    first = _refine_mesh(layer, tol)
    if math.isfinite(layer.bound.length):
        return first
    best, _ = until_agreed(_on_longer_domains(stepper, first, tol), lambda found: found.error <= tol, DOUBLINGS)
    return best or replace(first, errors=first.errors + np.inf)


def _on_longer_domains(stepper: Stepper[Layer], last: Extrapolated, tol: float) -> Iterator[Extrapolated]:
    before = math.nan
    while last.fine.length < LONGEST:
        try:
            longer = _refine_mesh(lengthen(stepper, last.coarse, 2 * last.coarse.length), tol)
        except Stopped:
            if math.isnan(before):
                raise
            return
        if stepper.far_field(longer.coarse).remainder > 0.5:  # it decayed only on shorter domains
            raise Stopped(longer.coarse)
        changes = np.maximum(longer.scale.relative(longer.outputs - last.outputs), longer.drift)
        # Changes that shrink by a steady ratio leave a geometric series.
        ratio = min(changes.max(initial=0) / before, SLOWEST) if before > 0 else 0.5
        yield replace(longer, errors=np.maximum(longer.errors, changes * max(ratio / (1 - ratio), 1 / SAFETY)))
        last, before = longer, changes.max(initial=0)


def _refine_mesh(layer: Layer, tol: float) -> Extrapolated:
    if best := until_agreed(_on_finer_meshes(layer, tol), lambda found: found.error <= tol)[0]:
        return best
    raise Stopped(layer)


def _on_finer_meshes(layer: Layer, tol: float) -> Iterator[Extrapolated]:
    """Local errors go as the step⁴ and extrapolated values as the step⁶, which tells the next mesh's target."""
    target, newton = min(64 * tol ** (2 / 3), ROUGH), max(tol, LEAST_TOLERANCE)
    while True:
        coarse = layer.on(fitted_mesh(layer, target), newton)
        middle = coarse and coarse.on(halved(coarse.distance), newton)
        fine = middle and middle.on(halved(middle.distance), newton)
        if not (coarse and middle and fine):
            return
        yield (found := _extrapolate(coarse, middle, fine))
        layer, target = coarse, max(target * np.clip((tol / found.error) ** (2 / 3) / 2, 1 / 100, 1 / 4), LEAST_ERROR)


def _extrapolate(coarse: Layer, middle: Layer, fine: Layer) -> Extrapolated:
    """Halving the steps divides the error by 16, and that of the extrapolated values by 64."""
    bound, eta = fine.bound, coarse.eta

    def outputs(points: Points, spline: Callable[[Array], Array], p: Array) -> Array:
        return np.array(list(bound.model.outputs(points, spline(points.eta), p, bound.c).values()), dtype=float)

    points = Points(eta, unbounded=math.isinf(bound.length), singular=fine.singular)
    spline, p = _without_leading_error(middle, fine)
    values = outputs(points, spline, p)
    for _ in range(MOST_SPLITS):
        if not 0 < np.count_nonzero(points.kinked) < len(eta):
            break
        split = np.flatnonzero(points.kinked)
        mesh = np.insert(points.mesh, split + 1, halved(points.mesh)[2 * split + 1])
        values = outputs(points := Points(mesh, unbounded=points.unbounded, singular=fine.singular), spline, p)
    changes = values - outputs(points, *_without_leading_error(coarse, middle))
    sizes, rows = np.abs(outputs(Sizes(eta, singular=fine.singular), spline, p)), row_sizes(fine.y)
    sizes = np.where(np.isfinite(sizes) & (sizes > LEAST_ERROR * rows.max()), sizes, rows.max())

    first, second = (middle.y[:, ::2] - coarse.y) / rows, (fine.y[:, ::4] - middle.y[:, ::2]) / rows
    unexplained = np.abs(first - 16 * second).max()
    smooth = unexplained < SMOOTH * np.abs(first).max()  # else the rate of convergence is not known
    scale = ErrorScale(values + changes / 63 if smooth else values, sizes)
    # An output's two values may agree by chance, so the profiles' own error is a floor.
    errors = np.maximum(scale.relative(changes), unexplained / 60 * ~scale.near_zero) / (32 if smooth else 2)
    points.infinity = (eta[0] + eta[-1]) / 2
    drift = scale.relative(outputs(points, spline, p) - values) if points.has_limit else 0 * errors
    return Extrapolated(coarse, fine, spline, p, scale, np.maximum(errors, LEAST_ERROR), drift)


def _without_leading_error(coarse: Layer, fine: Layer) -> tuple[Callable[[Array], Array], Array]:
    """y by η, and p, without the error that goes as the step⁴."""
    y, rising = fine.y + halved(fine.y[:, ::2] - coarse.y) / 15, slice(None, None, fine.bound.direction)
    return make_interp_spline(fine.eta[rising], y[:, rising], 7, axis=1), fine.p + (fine.p - coarse.p) / 15
