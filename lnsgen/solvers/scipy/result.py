"""What a generated module's `solve` checks, and what it returns."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from lnsgen.numerics.search.backend import NoSolution
from lnsgen.numerics.search.boundaries import Array
from lnsgen.numerics.search.settings import Tolerance
from lnsgen.numerics.search.strategy import find_first
from lnsgen.numerics.search.values import as_number
from lnsgen.solvers.scipy.accuracy import Extrapolated
from lnsgen.solvers.scipy.backend import ScipyBackend, far_state
from lnsgen.solvers.scipy.checks import judged_errors
from lnsgen.solvers.scipy.edits import with_current_jacobians
from lnsgen.solvers.scipy.model import BoundModel, Model

TOLERANCE = 1e-9
USABLE = 1e-6  # where no tolerance was asked for and the default is out of reach, this still gives an answer
TIGHTEST = 1e-14
FAR = 1000  # so long a domain is stiff; if the outputs settle before its end, the cut makes no difference
NEGLIGIBLE = 1e-12  # what rounding may leave of a number that is 0, in a dimensionless problem
SINGULAR = (
    " The equations are singular at the {}. solve_bvp can approach such an end, but cannot select the smooth solution "
    "there where the conditions leave others. The spectral method of `lnsgen solve` can."
)


class Result:
    """`outputs` by name, their estimated relative `errors` and the worst `error`; `y` on the mesh `eta`; `free`."""

    def __init__(self, estimate: Extrapolated, errors: Array, notes: tuple[str, ...]) -> None:
        """The `errors` are absolute."""
        self._layer, self._spline, self.notes = estimate.fine, estimate.spline, notes
        model, scale = self._layer.bound.model, estimate.scale
        self.outputs = dict(zip(model.output_names, estimate.outputs.tolist(), strict=True))
        self.errors = dict(zip(self.outputs, scale.stated(errors).tolist(), strict=True))
        self.error, self.values = max(self.errors.values(), default=0.0), dict(self._layer.values)
        self.eta, self.y, self.p = self._layer.eta, estimate.spline(self._layer.eta), estimate.p
        self.free = dict(zip(model.free, self.p.tolist(), strict=True))

    def profile(self, name: str, eta: Any = None) -> Any:
        """An unknown, a derivative of it ("f'") or one of the problem's own profiles, at any η or on the mesh."""
        profiles = self.profiles(eta)
        if name not in profiles:
            raise ValueError(f"There is no profile {name}. The solution has {', '.join(profiles)}.")
        return profiles[name]

    def profiles(self, eta: Any = None) -> dict[str, Any]:
        """All of them, by name."""
        bound, model = self._layer.bound, self._layer.bound.model
        points = np.asarray(self.eta if eta is None else eta, dtype=float)
        eta = points.flatten()
        distance = bound.direction * (eta - bound.wall)
        if not ((distance >= -NEGLIGIBLE) & (distance <= bound.length * (1 + NEGLIGIBLE))).all():
            raise ValueError(f"eta must lie between {bound.wall:g} and {bound.position(bound.length):g}.")
        inner = eta.copy()
        for end in self._layer.singular:  # the equations give no highest derivative there, and a formula may be 0/0
            inner[eta == self.eta[end]] = self.eta[9 * end + 4]
        with np.errstate(all="ignore"):
            y, beside = self._state(eta), self._state(inner)
            highest = model.fun(inner, beside, self.p, bound.c)[model.tops]
            found = dict(zip(model.jets, np.insert(y, model.tops + 1, highest, axis=0), strict=True))
            found |= model.profiles(inner, beside, self.p, bound.c) if model.profiles else {}
        return {name: (values + np.zeros_like(eta)).reshape(points.shape)[()] for name, values in found.items()}

    def _state(self, eta: Any) -> Any:
        """y on the mesh, and by its far field beyond it."""
        bound = self._layer.bound
        beyond = bound.direction * (eta - self.eta[-1]) > 0
        y = self._spline(np.where(beyond, self.eta[-1], eta))
        if bound.half_line:
            y[:, beyond] = far_state(bound, self.y[:, -1], eta[beyond] - self.eta[-1])
        return y

    def __str__(self) -> str:
        digits = {name: min(max(int(-math.log10(error)), 1), 12) for name, error in self.errors.items()}
        lines = [f"{name} = {value:.{digits[name]}g}" for name, value in self.outputs.items()]
        return "\n".join([*lines, f"Estimated relative error: {self.error:.0e}", *self.notes])

    def __repr__(self) -> str:
        return f"<Result {self.outputs}, error {self.error:.0e}>"


def first_solution(model: Model, values: Any, tol: float | None, eta_max: float | None) -> Result:
    if tol is not None and not TIGHTEST <= as_number(tol) < 1:
        raise ValueError(f"tol must be a number from 1e-14 to below 1, such as 1e-9; not {tol!r}.")
    tolerance = Tolerance.of(None if tol is None else as_number(tol), TOLERANCE, USABLE)
    with np.errstate(all="ignore"):
        backend = ScipyBackend(model, values, cut := None if eta_max is None else as_number(eta_max))
        bound = backend.bound
        if not (math.isfinite(bound.wall) and abs(bound.c.edge - bound.wall) > 0):
            raise ValueError(f"At these values the domain, from {bound.wall:g} to {bound.c.edge:g}, is no interval.")
        if eta_max is not None and not (bound.half_line and bound.length > NEGLIGIBLE**0.5):
            raise ValueError(f"eta_max cuts an infinite domain beyond its wall; it cannot be {eta_max!r} here.")
        model, edits = with_current_jacobians(bound)
        backend = ScipyBackend(model, values, cut) if edits else backend
        if bound.half_line and FAR < bound.length < math.inf:
            with suppress(NoSolution):
                uncut = _search(ScipyBackend(model, values, None), Tolerance(tolerance.sought, tolerance.sought), edits)
                if abs(uncut.eta[-1] - bound.wall) < bound.length:
                    return uncut
        return _search(backend, tolerance, edits)


def _search(backend: ScipyBackend, tolerance: Tolerance, edits: tuple[str, ...]) -> Result:
    _check_dropped_terms(backend.bound)
    try:
        estimate, notes = find_first(backend, tolerance)
    except NoSolution as error:
        ends = " and the ".join("edge" if end else "wall" for end in sorted(backend.singular, reverse=True))
        raise NoSolution(f"{error}{SINGULAR.format(ends) if ends else ''}") from None
    return Result(estimate, judged_errors(backend, estimate, tolerance.accepted), (*notes, *edits))


def _check_dropped_terms(bound: BoundModel) -> None:
    for equation, rest in bound.model.dropped(bound.c).items() if bound.model.dropped else ():
        if math.isinf(bound.length) and abs(rest) > NEGLIGIBLE:
            raise NoSolution(
                f"No decaying solution: this level drops terms of equation {equation} that do not vanish at infinity."
                " Cut the domain with eta_max, or solve the full PDE with `lnsgen solve`."
            )
