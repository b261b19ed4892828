"""What the search asks of a discretisation, and the records that pass between the two.

A back end solves discrete equations from a start that the search chooses, and estimates its own error. A *root* is one
such solution, in whatever form the back end keeps it. Lengths are distances from the wall, and so positive.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from lnsgen.numerics.search.boundaries import Array
from lnsgen.numerics.search.tail import FarField

Values = Mapping[str, float]


class Outline(NamedTuple):
    """What the search knows of the problem."""

    values: Values  # the parameters at which a solution is wanted
    defaults: Values  # the spec's own
    free: Values  # each free constant's start
    half_line: bool  # the domain is infinite, whether or not the user cuts it
    guessed: bool  # the spec has a guess
    eta: str  # the coordinates' names
    xi: str | None
    jets: Sequence[str]  # each unknown's derivatives from 0 up to its order, unknown by unknown
    orders: Sequence[int]
    first_level: Sequence[int]  # the unknowns that are not ξ-derivatives
    equations: Sequence[str]  # equation i is matched with unknown i
    far_conditions: Sequence[tuple[str, str]]  # for each row of a `FarField`: the jets that it holds, and its text
    outputs: Sequence[str]
    anchored: bool = True  # see `boundaries.is_anchored`

    @property
    def slack(self) -> list[int]:
        """The free constants that the compiler has added to square the conditions, and that must come out zero."""
        return [index for index, name in enumerate(self.free) if name.startswith("_slack")]


class Start(NamedTuple):
    """Where Newton's iteration is to begin. `numerics.search_inputs.state_at_start` makes a kernel's state of it."""

    length: float  # of the domain to solve on
    thickness: float | None  # over which the profiles decay; None for polynomials
    seed: float = 0.0  # see `starting_profiles`
    # "fitted" profiles solve the equations as well as they can with the free constants held; see `fit_profiles`.
    # The last two are solutions of an easier problem, which only some back ends can make.
    source: Literal["conditions", "guess", "fitted", "lower level", "viscous"] = "conditions"
    patient: bool = True  # else give up unless the iteration converges at once
    fine: bool = False  # the profiles may need more points than usual
    free: Values | None = None  # starts of free constants, over those of the `Outline`
    points: int = 0  # the fewest that their oscillation is known to need


class Linearisation(NamedTuple):
    """A root and its linearised equations, at points from the wall to the edge. Singular ends are left out."""

    eta: Array
    state: Array  # by jet and point; the free constants follow the jets, each repeated along its row
    slopes: Array  # the equations' derivatives, by point, equation and jet


class Root(Protocol):
    @property
    def values(self) -> Values: ...

    @property
    def length(self) -> float: ...

    @property
    def contraction_rate(self) -> float:
        """Deuflhard's Θ, the ratio of one Newton step to the one before. It is small if the start was near.

        It is the worst since the last `start` or `continue_to`: a refined root inherits it. 0 if it is not known.
        """


class Estimate(Protocol):
    """Outputs with their relative errors, in the order of `Outline.outputs`."""

    @property
    def fine(self) -> Any:
        """The root that they come from."""

    @property
    def outputs(self) -> Array: ...

    @property
    def errors(self) -> Array: ...

    @property
    def error(self) -> float: ...


class Stopped(Exception):
    """A route to the solution ended. The last root, if any, is evidence of why."""

    def __init__(self, root: Any = None, *, trail: Sequence[tuple[float, Any]] = ()) -> None:
        self.root = root
        self.trail = trail  # if the steps shrank to nothing, as at a fold: each root, after its share of the path


class Unconverged(Stopped):
    """Refinement did not reach the tolerance. `best` is the estimate that came nearest, if there was any."""

    def __init__(self, root: Any, best: Any) -> None:
        super().__init__(root)
        self.best = best


class Doubted(Stopped):
    """A quick route may have left the first branch."""


class NoSolution(RuntimeError):
    """No answer can be trusted. The message says why."""


class WorkBudget:
    """The work that is left to a route. It is counted, not timed, so that results are the same on every run."""

    def __init__(self, ration: float = np.inf) -> None:
        self.ration = ration  # what one route may need, in the back end's own unit
        self.allow(4)

    def allow(self, rations: float) -> None:
        self.left = rations * self.ration

    def spend(self, work: float) -> None:
        self.left -= work

    @property
    def exhausted(self) -> bool:
        return self.left < 0


R = TypeVar("R", bound=Root)


class Stepper(Protocol[R]):
    """The part of a back end that continuation needs."""

    budget: WorkBudget  # the back end spends it, and the search renews it

    @property
    def outline(self) -> Outline: ...

    def whole_length(self, values: Values) -> float:
        """Of the domain at these values: infinite if the search is to choose it, and NaN if there is no domain."""

    def continue_to(self, root: R, values: Values, length: float, trend: tuple[R, float] | None) -> R | None:
        """One undamped run of Newton's iteration from a root, resolved well enough to go on from; None if it fails.

        On a half line the root is continued by its far field, and on a bounded domain stretched. With a `trend`
        (before, ratio) the start may be root + ratio × (root - before).
        """

    def sharpen(self, root: R) -> R | None:
        """The root on a finer discretisation, since steps from it keep failing; None if that cannot help."""

    def orientation(self, root: R) -> int:
        """The sign of the Jacobian's determinant, which turns at each fold; 0 if it is not known."""

    def far_field(self, root: R) -> FarField: ...

    def linearise(self, root: R) -> Linearisation: ...


class Backend(Stepper[R], Protocol[R]):
    oriented: bool  # `orientation` is known. If not, the search trusts only what it has followed from a short domain.

    def start(self, values: Values, start: Start) -> R | None:
        """The root that Newton's iteration finds from there; None if it fails, or does not offer that source."""

    def resolve(self, root: R) -> R | None:
        """A root from `start`, resolved well enough to go on from."""

    def refine(self, root: R, tol: float, doubts: Callable[[R], bool] | None) -> Any:
        """The `Estimate` on the root's branch, on a domain as long as it needs, that meets `tol` and passes the judge.

        Raises `Unconverged` or `Stopped`; and, to save work, may raise `Doubted` at a root that the search `doubts`.
        """

    def short_orientation(self, root: R) -> int:
        """The `orientation` that the root's linearised equations have on a very short domain."""

    def is_linear(self, root: R) -> bool: ...

    def obstacle(self) -> str | None:
        """Why no start can succeed, if the equations themselves show it. It is asked only after one has failed."""
