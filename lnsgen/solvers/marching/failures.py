"""Why a march cannot start or go on, in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lnsgen.errors import LnsgenError, NotMarchable, SolveError
from lnsgen.numerics.kernel import Kernel
from lnsgen.numerics.search.diagnosis import undecayed, vanishing_coefficient
from lnsgen.numerics.search_inputs import outline_of
from lnsgen.numerics.solution import March, Solution
from lnsgen.solvers.marching.radau.breaks import Breaks
from lnsgen.solvers.marching.radau.evolution import Evolution
from lnsgen.solvers.marching.wellposedness import Place, is_separating, speeds
from lnsgen.solvers.spectral.adaptivity.adaptation import far_field
from lnsgen.solvers.spectral.collocation import leading_matrices
from lnsgen.solvers.spectral.continuation import Continuation
from lnsgen.solvers.spectral.driver import AT_SWITCH
from lnsgen.solvers.spectral.newton import DiscreteSolution

SPREAD = 4  # a domain that has grown by more than this is taken for the cause of a stop
FALLEN = 0.2  # of its size at the start, below which a leading coefficient is suspected of vanishing
AHEAD = 1e-3  # the share of the way left at which the equations are looked at, after a stop
TRUNCATE = "Use a truncation instead: --level 1, 2, 3 and so on."


def not_marchable(kernel: Kernel, cause: str) -> NotMarchable:
    """No truncation stands for a PDE with starting profiles."""
    return NotMarchable(f"The PDE cannot be marched: {cause}.", "" if kernel.start == "profiles" else TRUNCATE)


class MarchStopped(SolveError):
    """The march cannot go beyond a station."""

    def __init__(self, message: str, station: float = np.nan) -> None:
        super().__init__(message)
        self.station = station
        self.salvage: Callable[[float], Solution | None] | None = None  # finds `solution`, from the station

    def __reduce__(self) -> tuple[type, tuple[str, float]]:
        return type(self), (str(self), self.station)

    @cached_property
    def solution(self) -> Solution | None:
        """The solution at the last station that can be trusted."""
        return self.salvage(self.station) if self.salvage else None

    @property
    def march(self) -> March | None:
        """The march as far as that station."""
        return self.solution.march if self.solution else None


class Separated(MarchStopped):
    """The shear at the wall has fallen to zero."""


class Unresolved(MarchStopped):
    """A stop that may be the grid's fault, and not the solution's."""


@dataclass(frozen=True)
class Diagnosis:
    """Words the ways in which one march stops."""

    evolution: Evolution
    breaks: Breaks
    unbounded: bool  # the domain's length is the march's to choose

    @property
    def _remedy(self) -> str:
        if self.evolution.slab:
            return "Choose an earlier time, or a station before it."
        return "Choose an earlier time." if self._in_time else "Choose a station before it."

    @property
    def _in_time(self) -> bool:
        return self.evolution.axis == self.evolution.kernel.time

    def _station(self, station: float) -> str:
        slab, text = self.evolution.slab, f"{self.evolution.axis} = {station:.5g}"
        return f"{text} (by {self.evolution.kernel.time} = {slab.times[-1]:.3g})" if slab else text

    def _place(self, place: Place, eta: np.ndarray) -> tuple[str, str]:
        kernel = self.evolution.kernel
        return kernel.equations[place.equation], f"{kernel.eta} = {eta[place.point]:.3g}"

    def separation(self, station: float) -> MarchStopped:
        if self.evolution.slab:
            return MarchStopped(
                f"The flow at the wall reverses near {self._station(station)}. It then carries the solution upstream, "
                f"and no march is well posed. {self._remedy}",
                station,
            )
        return Separated(
            f"The layer separates near {self._station(station)}: the shear at the wall falls to zero, and the "
            f"boundary-layer equations cannot be marched beyond that. {self._remedy}",
            station,
        )

    def reversal(self, station: float, place: Place, eta: np.ndarray) -> LnsgenError:
        if self._in_time:
            return self.time_reversal(station, place, eta)
        name, where = self._place(place, eta)
        if station == self.breaks.origin and not self.evolution.slab:
            return not_marchable(
                self.evolution.kernel,
                f"from {self._station(station)} toward {self._station(self.breaks.end)} it is ill posed, since "
                f"equation {name} carries the solution the other way near {where}",
            )
        return MarchStopped(
            f"The flow is reversed near {where} from {self._station(station)} on: there equation {name} carries the "
            f"solution upstream, and no march is well posed. {self._remedy}",
            station,
        )

    def time_reversal(self, station: float, place: Place, eta: np.ndarray) -> MarchStopped:
        name, where = self._place(place, eta)
        return MarchStopped(
            f"Time runs against the stream's direction of influence near {where}, from {self._station(station)} on: "
            f"there the coefficient of the derivative by {self.evolution.kernel.time} in equation {name} has changed "
            f"its sign, and no march is well posed. {self._remedy}",
            station,
        )

    def ellipticity(self, station: float, place: Place, eta: np.ndarray) -> LnsgenError:
        name, where = self._place(place, eta)
        cause = (
            f"the second derivatives by {self.evolution.axis} in equation {name} are a diffusion along the stream near "
            f"{where}, so what lies downstream acts on what lies upstream"
        )
        if station == self.breaks.origin:
            return not_marchable(self.evolution.kernel, cause)
        return MarchStopped(f"The march stops at {self._station(station)}: {cause}. {self._remedy}", station)

    def wave_front(self, station: float) -> MarchStopped:
        return MarchStopped(
            f"The march stops at {self._station(station)}: the second derivatives by {self.evolution.axis} carry a "
            "jump into the layer as a wave front, which smooth profiles cannot follow. Make the change gradual, with a "
            "ramp such as 1 - exp(-(t/d)^2), or let the starting profiles meet the conditions.",
            station,
        )

    def beside_jump(self, jump: float) -> MarchStopped:
        return Unresolved(
            f"The station lies only {abs(self.breaks.end - jump):.1g} beyond the jump at {self._station(jump)}, and "
            "steps that are short enough for it magnify rounding. Choose one further on.",
            jump,
        )

    def breakdown(self, first: DiscreteSolution, last: DiscreteSolution, station: float, symptom: str) -> MarchStopped:
        """The cause, as far as the last state shows it beside the first; else the symptom."""
        where, remedy = self._station(station), self._remedy
        if self.unbounded:
            remedy = f"{remedy[:-1]}, or cut the domain with --eta-max."
        ahead = self.evolution.at(station + AHEAD * (self.breaks.end - station))
        if not np.isfinite(ahead.residuals(np.ones_like(last.z), last.grid.eta)[:, 1:-1]).any(axis=1).all():
            return MarchStopped(
                f"The equations are not real and finite beyond {where}. Check their functions.", station
            )
        if station != self.breaks.origin:
            if is_separating(speeds(self.evolution, last.partials, self.breaks.direction), last.grid.eta):
                return self.separation(station)
            if cause := fallen_coefficient(first, last):
                return MarchStopped(f"The march stops at {where}: {cause}. {self._remedy}", station)
            if switches := self.evolution.kernel.module.SWITCHES:
                return Unresolved(f"The march stops at {where}. {AT_SWITCH.format(switches[0])}", station)
            spread = last.grid.length / first.grid.length
            if self.unbounded and (spread > SPREAD or undecayed(outline_of(last.bound), far_field(last))):
                return Unresolved(
                    f"The far field is lost near {where}: the layer spreads toward {self.evolution.kernel.eta} = "
                    f"{last.grid.edge:.3g}, and decays ever more slowly. {remedy}",
                    station,
                )
        else:
            return Unresolved(f"The march stops at its start, {where}: {symptom}.", station)
        return Unresolved(f"The march stops at {where}: {symptom}. {remedy}", station)


def fallen_coefficient(start: DiscreteSolution, root: DiscreteSolution) -> str | None:
    """A leading coefficient that changes sign, or that has nearly vanished on the way from a start."""
    first, last = (np.abs(np.linalg.det(leading_matrices(r.bound.kernel, r.partials))).min() for r in (start, root))
    stepper = Continuation(root.bound, None)
    return vanishing_coefficient(stepper.outline, stepper.linearise(root), 0.5 if last < FALLEN * first else 0.0)
