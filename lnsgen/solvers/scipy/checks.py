"""The judge's checks that a generated module can make by itself, on solve_bvp's mesh."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from lnsgen.numerics.certify.jitter import TRIALS, Jitter, spread
from lnsgen.numerics.certify.scale import EPS, LOST_DIGITS
from lnsgen.numerics.determinant import response
from lnsgen.numerics.search.backend import NoSolution
from lnsgen.numerics.search.boundaries import Array
from lnsgen.numerics.search.diagnosis import NOT_UNIQUE, vanishing_coefficient
from lnsgen.solvers.scipy.accuracy import Extrapolated, Points
from lnsgen.solvers.scipy.backend import ScipyBackend
from lnsgen.solvers.scipy.meshes import row_sizes

DIP_ALLOWED = 100  # a base may dip below 0 by this many times the error
LEAST_NOISE = 1e-9  # of the profiles, however well the outputs agree
UNBOUNDED = 16  # at a resonance, four times the nodes give 256 times the response


def judged_errors(backend: ScipyBackend, estimate: Extrapolated, accepted: float) -> Array:
    """The outputs' absolute errors, with their rounding. Raises NoSolution if the estimate cannot be trusted."""
    model, scale = backend.model, estimate.scale
    if cause := vanishing_coefficient(backend.outline, backend.linearise(estimate.coarse)):
        raise NoSolution(f"No smooth solution: {cause}.")
    _check_functions(estimate)
    bounded = not (backend.bound.half_line or model.free or estimate.fine.singular)
    errors = np.maximum(estimate.errors, EPS * _amplification(estimate) if bounded else 0)
    rounding = _formula_rounding(estimate) if model.cancels else 0 * scale.units
    if (lost := scale.hidden(accepted, np.abs(estimate.fine.y).max()) | (rounding > accepted * scale.units)).any():
        raise NoSolution(f"The output {model.output_names[lost.argmax()]} {LOST_DIGITS}.")
    return np.maximum(errors * scale.units, rounding)


def _check_functions(estimate: Extrapolated) -> None:
    """Those of the unknowns must be real, and must not change between two nodes by more than shows."""
    bound, eta, model = estimate.fine.bound, estimate.fine.eta, estimate.fine.bound.model
    state, noise = (eta, estimate.spline(eta), estimate.p, bound.c), max(estimate.error, LEAST_NOISE)
    for power, base, exponent in model.roots(*state) if model.roots else ():
        if np.any(exponent % 1) and np.min(base) < -DIP_ALLOWED * noise * np.abs(base).max():
            raise NoSolution(f"No real solution: the base of the fractional power {power} is negative in the layer.")
    for first, _ in model.unresolved(*state, noise) if model.unresolved else ():
        raise NoSolution(
            f"A function of the unknowns changes abruptly near {model.eta} = {eta[first]:.6g}, and the mesh does not "
            "resolve that. The spectral method of `lnsgen solve` does."
        )


def _amplification(estimate: Extrapolated) -> float:
    """The relative response to a source. Raises NoSolution if only the mesh's error bounds it, as at a resonance."""
    layer, sizes = estimate.fine, row_sizes(estimate.fine.y).T

    def largest(distance: Array) -> Array:
        shares = (distance[1:] + distance[:-1])[:, None] / (2 * layer.length)
        source = sizes * np.exp(shares) * np.sqrt(2 + np.arange(sizes.size)) / layer.length
        return np.abs(response(*layer.linearised(distance), source) / sizes).max(axis=0)

    coarse, fine = largest(estimate.coarse.distance), largest(layer.distance)
    if not fine.max() < UNBOUNDED * coarse.max():
        model = layer.bound.model
        raise NoSolution(NOT_UNIQUE.format(model.jets[model.rows[fine.argmax()]].rstrip("'")))
    return float(fine.max())


def _formula_rounding(estimate: Extrapolated) -> Array:
    layer = estimate.coarse
    points = Points(layer.eta, unbounded=np.isinf(layer.bound.length), singular=layer.singular)
    y, outputs = estimate.spline(points.eta), layer.bound.model.outputs

    def trial(jitter: Jitter) -> list[Any]:
        def jittered(kind: str) -> Any:
            return lambda *arguments: jitter.once(getattr(points, kind)(*arguments))

        reader = SimpleNamespace(eta=points.eta, **{kind: jittered(kind) for kind in ("at", "integral", "peak")})
        return list(outputs(reader, jitter.once(y), estimate.p, layer.bound.c).values())

    trials = [trial(Jitter(seed)) for seed in range(TRIALS)]
    return spread(np.array(trials, float).T, list(outputs(points, y, estimate.p, layer.bound.c).values()))
