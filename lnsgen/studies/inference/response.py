"""Readings of solutions as a function of some parameters, with its derivatives."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lnsgen.errors import LnsgenError
from lnsgen.numerics.grids.grid import Array
from lnsgen.numerics.solution import Solution
from lnsgen.solvers.sensitivity import Sensitivity
from lnsgen.solvers.warm import Follower
from lnsgen.studies.setting import Setting
from lnsgen.studies.stations import marched_to

STEP = 1e-3  # of a difference, relative: far above the solver's noise
SMOOTH = 0.01  # differences of two orders agree to this share where there is a derivative
CLOSER = 0.1  # the second of two steps, as a share of the first
NOISE = 1e-8  # of a march
STEEPEST = 1e9  # beyond this, a slope at 0 is a complex step through a root, as in sqrt(a), and is truly infinite


@dataclass(frozen=True)
class Reading:
    """What is read from the solution under one set of conditions: outputs, profiles at given η, then parameters."""

    conditions: Mapping[str, float]
    outputs: Sequence[str]
    profiles: Mapping[str, Array]
    parameters: Sequence[str] = ()  # that follow the varied ones

    def read(self, solution: Solution) -> Array:
        profiles = [solution.profile(name, eta) for name, eta in self.profiles.items()]
        following = [solution.values[name] for name in self.parameters]
        return np.concatenate([[solution.outputs[name] for name in self.outputs], *profiles, following])


class Response:
    """The readings of all cases, one after another, at the values `x` of the named parameters.

    Every solution is reached from the first one of its case, so all lie on one branch, whatever the order of calls.
    """

    def __init__(self, setting: Setting, names: Sequence[str], cases: Sequence[Reading] | None = None) -> None:
        self.setting, self.names = setting, list(names)
        self.cases = cases or [Reading({}, setting.kernel.outputs, {})]
        self.exact = True  # no derivative so far was a difference
        self.amplification = 0.0  # of the solutions' errors in the latest exact derivatives
        self._homes: list[Follower | None] = [setting.follower() for _ in self.cases]
        self._latest: tuple[list[float], list[Solution], list[Follower]] | None = None

    def anchored(self, box: Mapping[str, tuple[float, float]]) -> "Response":
        """Itself, with its first solution as near to the spec's values as the box allows: any guess was made there."""
        with suppress(LnsgenError):
            self(np.array([np.clip(self.setting.known.get(name, 0.0), *box[name]) for name in self.names]))
        return self

    def solutions(self, x: Array) -> list[Solution]:
        """One a case. Raises LnsgenError if any fails."""
        return self._solved(x)[0]

    def __call__(self, x: Array) -> Array:
        return np.concatenate([case.read(one) for case, one in zip(self.cases, self.solutions(x), strict=True)])

    def jacobian(self, x: Array, scales: Array, order: int = 2) -> Array:
        """A row a reading, a column a parameter; NaN where there is no derivative.

        It is exact, but by a parameter that a limit has removed or that moves a march's start, breaks or domain: then
        it is a difference of this order, with steps that are small beside x or, where that is larger, `scales`.
        """
        here, (solutions, followers) = self(x), self._solved(x)
        pinned = {name for one in followers if one.refined for name in one.refined.fine.bound.kernel.pinned}
        # A name that moves other parameters, or only those, is no direction that the solvers differentiate in.
        indirect = [self.setting.natural_scale(*pair) for pair in zip(self.names, x.tolist(), strict=True)]
        sizes = [natural or max(abs(value), scale) for natural, value, scale in zip(indirect, x, scales, strict=True)]
        exact = [k for k, name in enumerate(self.names) if followers and name not in pinned and not indirect[k]]
        matrix = np.zeros((len(here), len(x)))
        if exact:
            names = [self.names[k] for k in exact]
            found = [follower.sensitivity(names) for follower in followers]
            self.amplification = max(each.amplification for each in found)
            matrix[:, exact] = np.vstack([_exact(*pair) for pair in zip(self.cases, found, strict=True)])
            matrix[(x == 0) & (np.abs(matrix) > STEEPEST * (1 + np.abs(here[:, None])))] = np.nan
        if self.setting.marched:
            by_name = dict(zip(self.names, sizes, strict=True))
            slopes = [_along_tangents(*pair, by_name) for pair in zip(self.cases, solutions, strict=True)]
            for k, name in enumerate(self.names):
                if not indirect[k] and all(name in each for each in slopes):
                    matrix[:, k] = np.concatenate([each[name] for each in slopes])
                    exact += [k] * bool(np.isfinite(matrix[:, k]).all())
        for k in sorted(set(range(len(x))) - set(exact)):
            self.exact = False
            matrix[:, k] = self._difference(x, k, STEP * sizes[k], here, order)
        self._latest = x.tolist(), solutions, followers
        return matrix

    def kinks(self, x: Array, k: int, scale: float) -> Array:
        """Whether each reading has a kink or a jump in parameter k: its second difference then falls only as the step.

        There is none where the parameter cannot be moved both ways.
        """
        here, steps = self(x), STEP * scale * np.outer([1, CLOSER], np.arange(len(x)) == k)
        with suppress(LnsgenError):
            wide, close = (np.abs(self(x + step) + self(x - step) - 2 * here) for step in steps)
            return close > CLOSER / 2 * wide + NOISE * np.abs(here)
        return np.zeros(len(here), bool)

    def _solved(self, x: Array) -> tuple[list[Solution], list[Follower]]:
        if self._latest and self._latest[0] == x.tolist():
            return self._latest[1:]
        varied = dict(zip(self.names, x.tolist(), strict=True))
        points = [{**case.conditions, **varied} for case in self.cases]
        solutions, followers = [], []
        if self.setting.marched:
            found = {}
            for index, result in marched_to(self.setting, points):
                if isinstance(result, LnsgenError):
                    raise result
                found[index] = result
            solutions = [found[index] for index in range(len(points))]
        for home, point in zip(self._homes, points, strict=True):
            if home:
                followers.append(home.fork() if home.refined else home)
                solutions.append(followers[-1].solve(self.setting.case.at(point).values))
        self._latest = x.tolist(), solutions, followers
        return solutions, followers

    def _difference(self, x: Array, k: int, step: float, here: Array, order: int) -> Array:
        """Central if it can be. It never crosses 0, where a parameter's meaning often ends."""
        away, half = -1 if x[k] < 0 else 1, order // 2
        outward = away * np.arange(1, order + 1)
        stencils = [np.delete(np.arange(-half, half + 1), half), outward, -outward]
        for offsets in stencils:
            if (away * (x[k] + step * offsets)).min() > 0 or (x[k] == 0 and offsets[0] * offsets[-1] > 0):
                with suppress(LnsgenError):
                    unit = np.arange(len(x)) == k
                    rises = np.array([self(x + step * offset * unit) - here for offset in offsets])
                    return _slope(offsets, rises, here) / step
        return np.full(len(here), np.nan)


def _slope(offsets: Array, rises: Array, here: Array) -> Array:
    """The slope at 0 of the polynomial through the rises. NaN where that of the two nearest alone is far from it."""

    def through(chosen: Array) -> Array:
        return np.linalg.solve(np.vander(offsets[chosen], len(chosen) + 1, increasing=True)[:, 1:], rises[chosen])[0]

    nearest_first = np.argsort(np.abs(offsets))
    slope = through(nearest_first)
    smooth = np.abs(slope - through(nearest_first[:2])) <= SMOOTH * np.abs(rises).max(axis=0) + NOISE * (
        1 + np.abs(here)
    )
    return np.where(smooth, slope, np.nan)


def _along_tangents(case: Reading, solution: Solution, sizes: Mapping[str, float]) -> dict[str, Array]:
    from lnsgen.solvers.marching.nearby.derivatives import find_neighbours

    found = find_neighbours(solution, sizes).items()
    return {name: (case.read(above) - case.read(below)) / span for name, (below, above, span) in found}


def _exact(case: Reading, sensitivity: Sensitivity) -> Array:
    by_output, names = sensitivity.outputs, sensitivity.names
    outputs = np.reshape([list(by_output[name].values()) for name in case.outputs], (-1, len(names)))
    profiles = [sensitivity.profile(name, eta).T for name, eta in case.profiles.items()]
    return np.vstack([outputs, *profiles, np.zeros((len(case.parameters), len(names)))])
