"""A system's equations as numbers, through its emitted kernel module.

A kernel module writes each residual, and each partial derivative of one, as a sum of terms

    coefficient(parameters) × factor × factor × ...

where a factor is a jet or a nonlinear function of jets and η. One evaluation of all of them is then a gather, a
product and a matrix multiplication, however long the equations are. All emitted functions accept complex numbers, so
that a complex step gives a derivative by any parameter or jet to rounding.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise, zip_longest
from types import ModuleType
from typing import Any

import numpy as np

from lnsgen.numerics.functions import elementary
from lnsgen.spec.requirements import check_requirement

Array = np.ndarray
DENSE = 150  # terms are summed by a matrix product, unless that takes this many more multiplications
_ONE = np.float64(1)


class Kernel:
    """The structure of one system.

    The state `z` has a row a jet and a column a point. Its rows are: each unknown's η-derivatives from 0 up to its
    order, unknown by unknown; the free constants, repeated along the row; then the `rates`, which are zero in a steady
    or truncated solution.
    """

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.level: int | str = module.LEVEL  # 1 for a similar problem
        self.closure: str = module.CLOSURE
        self.eta: str = module.ETA  # the coordinates' names
        self.xi: str | None = module.XI
        self.time: str | None = module.TIME
        self.unknowns: tuple[str, ...] = module.UNKNOWNS  # f, theta, f_xi, theta_xi
        self.orders: tuple[int, ...] = module.ORDERS  # 0 for an algebraic unknown
        self.parents: tuple[int, ...] = module.PARENTS  # f_xi's parent is f, and so is f's
        self.free: tuple[str, ...] = module.FREE
        self.jets: tuple[str, ...] = module.JETS  # a name for each row of z
        # For each rate, the steady row of z that it is a derivative of, and how often by ξ and by time.
        self.rates: tuple[int, ...] = module.RATES
        self.rate_orders: tuple[tuple[int, int], ...] = module.RATE_ORDERS
        self.start: str = module.START  # of a march in ξ: "edge", "similar" or "profiles"
        self.start_hint: str = module.START_HINT  # an example of the spec's line that gives one
        self.along: int = module.ALONG  # how many integrals along the wall the outputs take, after the probes
        self.equations: tuple[str, ...] = module.EQUATIONS  # equation i is matched with unknown i
        self.conditions: tuple[str, ...] = module.CONDITIONS  # sum(orders) + len(free) of them, as text
        self.sides: tuple[int, ...] = module.SIDES  # 0 at the wall, 1 at the edge
        self.parameters: tuple[str, ...] = module.PARAMETERS  # with ξ, without those pinned
        self.unsteady = self.time in self.parameters
        self.pinned: dict[str, float] = module.PINNED  # the values at which this kernel is a limit
        self.outputs: tuple[str, ...] = module.OUTPUTS
        self.probes: tuple[str, ...] = module.PROBES  # each "at", "integral" or "peak"
        self.profiles: tuple[str, ...] = module.PROFILES
        self.notes: tuple[str, ...] = module.NOTES
        self.starts = np.cumsum([0, *(order + 1 for order in self.orders)])  # each unknown's first row; then free's

        # Partial derivative k is of residual partial_rows[k] (equations, then conditions) by jet partial_jets[k].
        self.partial_rows, self.partial_jets = np.array(module.PARTIALS, dtype=np.intp).T
        self.residual_count = len(self.equations) + len(self.conditions)
        self.row_count = self.residual_count + len(self.partial_rows)
        self.varying = {row for row, _, _, monomial in module.TERMS if any(module.MONOMIALS[monomial])}  # of those rows
        self.polynomial: bool = module.POLYNOMIAL  # in the jets and η, so that a solution has no kink
        self.everything = _Sums(module, self.row_count)
        self.residuals_only = _Sums(module, self.residual_count)

    def bind(self, values: Mapping[str, Any]) -> "BoundKernel":
        return BoundKernel(self, values)

    @cached_property
    def leading_partials(self) -> list[tuple[int, list[Any]]]:
        """For each equation that is led by a y'' + b y' + c y: which partials a, b and c are. The last may be None."""
        places = {pair: k for k, pair in enumerate(zip(self.partial_rows, self.partial_jets, strict=True))}
        own = [range(start, end)[::-1] for start, end in pairwise(self.starts)]
        found = [(row, [*(places.get((row, jet)) for jet in jets), None, None][:3]) for row, jets in enumerate(own)]
        return [(equation, partials) for equation, partials in found if None not in partials[:2]]

    def describe(self, row: int) -> str:
        """A residual, as a message names it."""
        count = len(self.equations)
        return f"equation {self.equations[row]}" if row < count else f"condition {self.conditions[row - count]}"

    def slopes(self, partials: Array) -> Array:
        """The equations' partial derivatives as a table, by point, equation and jet of an unknown."""
        slopes = np.zeros((partials.shape[1], self.residual_count, len(self.jets)))
        slopes[:, self.partial_rows, self.partial_jets] = partials.T
        return slopes[:, : len(self.equations), : self.starts[-1]]


class _Sums:
    """The first rows of a module (residuals, then partials). Each sums weight × coefficient × monomial over terms."""

    def __init__(self, module: ModuleType, count: int) -> None:
        terms = [term for term in module.TERMS if term[0] < count]
        terms += [(row, 0, 0, 0) for row in set(range(count)) - {term[0] for term in terms}]
        rows, weights, coefficients, monomials = map(np.array, zip(*sorted(terms), strict=True))
        used, self.monomials = np.unique(monomials, return_inverse=True)
        self.weights, self.coefficients = weights.astype(float), coefficients
        self.firsts = np.searchsorted(rows, np.arange(count))
        self.shape = count, len(used)
        self.places = rows * len(used) + self.monomials
        # A monomial multiplies rows of the stack [1, *z, *factors]; short ones are padded with row 0.
        factors = [module.MONOMIALS[index] for index in used]
        self.factors = np.array(list(zip_longest(*factors, fillvalue=0)) or [[0] * len(used)], dtype=np.intp)

    def bind(self, coefficients: Array) -> Callable[[Array], Array]:
        """The function from the monomials' values to the rows."""
        weights = (self.weights * coefficients.take(self.coefficients, 0).T).T
        if weights.ndim == 1 and weights.dtype.kind == "f" and self.shape[0] * self.shape[1] < DENSE * len(weights):
            return np.bincount(self.places, weights, self.shape[0] * self.shape[1]).reshape(self.shape).dot
        weights = weights.reshape(len(weights), -1)
        return lambda products: np.add.reduceat(weights * products.take(self.monomials, 0), self.firsts)


class BoundKernel:
    """A kernel at given parameter values: real or complex numbers, or arrays with an entry for each point."""

    def __init__(self, kernel: Kernel, values: Mapping[str, Any]) -> None:
        self.kernel = kernel
        self.values = values
        # NumPy's numbers give inf or nan where Python's would raise.
        self._parameters = [_ONE * values[name] for name in kernel.parameters]
        with np.errstate(all="ignore"):
            coefficients = kernel.module.coefficients(elementary, *self._parameters)
        pointwise = Array in map(type, self._parameters)
        self.coefficients = np.array(np.broadcast_arrays(*coefficients) if pointwise else coefficients)
        self._sums: dict[_Sums, Callable[[Array], Array]] = {}

    def linearise(self, z: Array, eta: Array) -> tuple[Array, Array]:
        """The residuals (equations, then conditions) and their partial derivatives, each at every point."""
        rows = self._evaluate(self.kernel.everything, z, eta)
        return rows[: self.kernel.residual_count], rows[self.kernel.residual_count :]

    def residuals(self, z: Array, eta: Array) -> Array:
        """The residuals alone."""
        return self._evaluate(self.kernel.residuals_only, z, eta)

    def term_sizes(self, z: Array, eta: Array, coefficients: Array) -> Array:
        """For each residual and point, the sum of its terms' sizes with these coefficients."""
        sums = self.kernel.residuals_only
        weights = sums.weights * coefficients.take(sums.coefficients)
        terms = weights[:, None] * self._monomials(sums, z, eta).take(sums.monomials, 0)
        return np.add.reduceat(np.abs(terms), sums.firsts)

    def _evaluate(self, sums: _Sums, z: Array, eta: Array) -> Array:
        if sums not in self._sums:
            self._sums[sums] = sums.bind(self.coefficients)
        return self._sums[sums](self._monomials(sums, z, eta))

    def _monomials(self, sums: _Sums, z: Array, eta: Array) -> Array:
        parts = [_ones(len(eta)), z]
        if factors := self.kernel.module.factors(elementary, z, eta, self.coefficients):
            parts.append(np.array(factors))
        return np.multiply.reduce(np.concatenate(parts).take(sums.factors, 0))

    @cached_property
    def domain(self) -> tuple[float, float]:
        """η at the wall and at the edge, which may be infinite or, if finite, the smaller."""
        return self.kernel.module.domain(elementary, *self._parameters)

    @cached_property
    def folds(self) -> tuple[tuple[float, float], ...]:
        """If regions were folded onto the domain: for each, its own η at the wall and at the edge."""
        return self.kernel.module.folds(elementary, *self._parameters)

    @property
    def leading_edge(self) -> float:
        """ξ where the march starts; it may be infinite."""
        with np.errstate(all="ignore"):
            return self.kernel.module.leading_edge(elementary, *self._parameters)

    @cached_property
    def probe_positions(self) -> list[float | None]:
        """η for each probe of kind "at", where infinity stands for the edge; None for the others."""
        return self.kernel.module.probe_positions(elementary, *self._parameters)

    def probe_profiles(self, z: Array, eta: Array) -> list[Array]:
        """The profile that each probe is taken from; one that does not vary may be a scalar."""
        return self.kernel.module.probe_profiles(elementary, z, eta, *self._parameters)

    def along_integrands(self, probes: Array) -> list[float]:
        """What each integral along the wall gathers for a unit of ξ."""
        return self.kernel.module.along_integrands(elementary, probes, *self._parameters)

    def outputs(self, probes: Array) -> list[float]:
        return self.kernel.module.outputs(elementary, probes, *self._parameters)

    def profiles(self, z: Array, eta: Array) -> list[Array]:
        return self.kernel.module.profiles(elementary, z, eta, *self._parameters)

    def guess(self, eta: Array) -> dict[str, list[Array]]:
        """The spec's starting profiles: for each unknown that has one, its derivatives from 0 up to its order."""
        return self.kernel.module.guess(elementary, eta, *self._parameters)

    def start_profiles(self, eta: Array) -> dict[str, Array]:
        """The jets that the spec gives at the start in ξ, by name, with their η-derivatives."""
        return self.kernel.module.start_profiles(elementary, eta, *self._parameters)

    def initial_profiles(self, eta: Array) -> dict[str, Array]:
        """The same at the start of time. They may depend on ξ."""
        return self.kernel.module.initial_profiles(elementary, eta, *self._parameters)

    @property
    def start_time(self) -> float:
        return self.kernel.module.start_time(elementary, *self._parameters)

    def check_requirements(self) -> None:
        """Refuse values for which the derivation does not hold."""
        if requirements := self.kernel.module.REQUIREMENTS:
            with np.errstate(all="ignore"):
                found = self.kernel.module.requirements(elementary, *self._parameters)
            for (kind, reason, names), value in zip(requirements, found, strict=True):
                check_requirement(kind, float(np.real(value)), reason, {name: self.values[name] for name in names})


@lru_cache(maxsize=64)
def _ones(count: int) -> Array:
    return np.ones((1, count))
