"""The routes to the first solution, cheapest first, each refined until it is sure or fails.

The first solution is the one that grows out of short domains without crossing a fold. A guess, or the start of a free
constant, asks for the solution near it instead.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Generic

from lnsgen.numerics.search.backend import Backend, Doubted, NoSolution, R, Stopped, Unconverged
from lnsgen.numerics.search.continuation import separation, settle, vary
from lnsgen.numerics.search.diagnosis import (
    NO_CAUSE,
    explain_roughness,
    explain_stall,
    explain_stop,
    explain_walk,
    vanishing_coefficient,
)
from lnsgen.numerics.search.neighbours import easier_changes, spec_changes
from lnsgen.numerics.search.routes import SAME_ROOT, Routes
from lnsgen.numerics.search.settings import (
    DECAYED,
    FAR_SEEDS,
    NEIGHBOURS,
    SEEDS,
    THICK,
    THIN,
    WALKS,
    Tolerance,
)

NOT_FIRST = "This solution could not be traced to the one that grows out of short domains. There may be others."
GUESS_FAILED = "The guess led to no solution. This is the first solution, found without it."
OUT_OF_REACH = "The tolerance {:g} is out of reach, because convergence is slow; see the error."
WALK_RATIONS = 8  # of work, for the first continuation from other values: each decade of ε takes about one
UNLIKELY_RATIONS = 0.2  # for other starts, once the first solution has been seen to fail for a known cause
DETOUR_RATIONS = 0.2  # for a way round a known obstacle, which is unlikely, and needs a second parameter
RESOLVED = 1e-7  # a root whose own error is below this would be the same by any route


def find_first(
    backend: Backend[R], tolerance: Tolerance, report: Callable[[str], None] = lambda _: None
) -> tuple[Any, tuple[str, ...]]:
    """The back end's estimate of the first solution, and notes on it. Raises `NoSolution`.

    Call it under `np.errstate(all="ignore")`. `report` is told of each slow route.
    """
    search = Search(backend, tolerance, report)
    estimate = search.run()
    if estimate.error > tolerance.sought:
        search.notes += (OUT_OF_REACH.format(tolerance.sought),)
    return estimate, search.notes


class Search(Generic[R]):
    """The order of the routes, and what those that failed have shown."""

    def __init__(self, backend: Backend[R], tolerance: Tolerance, report: Callable[[str], None]) -> None:
        self.backend, self.outline, self.routes = backend, backend.outline, Routes(backend)
        self.tolerance, self.report = tolerance, report
        self.notes: tuple[str, ...] = ()
        self.stops: list[Stopped] = []
        self.doubted = not backend.oriented  # the quickest route was given up
        self.refusal: str | None = None  # the back end's, of a root that was doubted
        self.other: Any = None  # the estimate of a solution that is not the first

    def run(self) -> Any:
        backend, routes, outline, values = self.backend, self.routes, self.outline, self.outline.values
        if outline.guessed:
            if found := self._attempt(partial(routes.from_guess, values)):
                return found
            self.notes += (GUESS_FAILED,)
        # Where a short domain chooses no solution, the one at the spec's own values is followed.
        chooses = len(outline.slack) == len(outline.free) and (outline.anchored or outline.half_line)
        home = {} if chooses else spec_changes(outline)
        if home and (found := self._attempt(lambda: vary(backend, routes.first({**values, **home}), values))):
            return found
        if outline.free:
            if found := self._attempt(partial(routes.near_free_starts, values), first_only=True):
                return found
        elif backend.oriented and (found := self._attempt(partial(routes.at_once, values), first_only=True, wary=True)):
            return found

        if not self.other and (obstacle := backend.obstacle()):
            raise NoSolution(obstacle)
        self.report("Following the solution from a short domain")
        turned_back = bool(home) and not outline.free and any(stop.trail for stop in self.stops)
        found = self._attempt(partial(routes.from_short_domain, values), first_only=turned_back)
        cause = None if found else self._cause()
        for route in () if found else self._other_routes():
            found = found or self._attempt(route, first_only=True, rations=UNLIKELY_RATIONS if cause else 1)
        return found or self._from_other_values(cause, chooses or bool(home))

    def _attempt(
        self, route: Callable[[], R], *, first_only: bool = False, wary: bool = False, rations: float = 1
    ) -> Any:
        """The refined end of a route, or None. A route that may end on any branch must pass as the `first_only`."""
        backend, routes = self.backend, self.routes
        try:
            backend.budget.allow(rations)
            root = route()
            backend.budget.allow(2 * rations)
            estimate = backend.refine(root, self.tolerance.sought, routes.doubts if wary else None)
        except Doubted:
            self.doubted = True
            return None
        except NoSolution as refusal:
            if not first_only or routes.is_first(root):
                raise
            self.refusal = self.refusal or str(refusal)  # it may be of a later solution only
            return None
        except Unconverged as stop:
            self.stops.append(stop)
            if stop.best is None or vanishing_coefficient(self.outline, backend.linearise(stop.root)):
                return None
            if not stop.best.error <= self.tolerance.accepted:
                resolved = backend.far_field(stop.root).noise < RESOLVED or stop.best.error < DECAYED
                if resolved and (not first_only or routes.is_first(stop.root)):  # no route would give a better
                    raise NoSolution(explain_stop(backend, stop)) from None
                return None
            estimate = stop.best
        except Stopped as stop:
            self.stops.append(stop)
            return None
        if not wary and self._has_strayed(root, estimate.fine):
            return None
        if first_only and (self._has_folded(estimate.fine) or not routes.is_first(estimate.fine)):
            self.other = self.other or estimate
            return None
        return estimate

    def _has_folded(self, root: R) -> bool:
        """Whether the first solution has turned back short of the whole domain, so that this root may be another.

        A half line's cut has folds of its own. The root is then reached from other values, if it is the first.
        """
        folded = not self.outline.free and any(stop.trail for stop in self.stops)
        return folded and not self.backend.is_linear(root)

    def _has_strayed(self, root: R, fine: R) -> bool:
        """Whether refinement has left a root that was already resolved for another, as it may where they lie close."""
        backend = self.backend
        if self.outline.free or root.length != fine.length or backend.orientation(root) == backend.orientation(fine):
            return False  # a rough root's sign says nothing where a constant is free: the start's Jacobian is singular
        return backend.far_field(root).noise < SAME_ROOT**2 and separation(backend, root, fine) > SAME_ROOT

    def _other_routes(self) -> Iterator[Callable[[], R]]:
        routes, values = self.routes, self.outline.values
        if self.doubted:
            yield partial(routes.at_once, values)
        roots = [stop.root for stop in self.stops if stop.root is not None and not stop.trail]
        if all(self.backend.far_field(root).noise > DECAYED for root in roots):  # a rough root is no evidence
            yield partial(routes.from_conditions, values)
            yield partial(routes.from_conditions, values, THIN, fine=True)
            if self.outline.half_line:
                yield partial(routes.from_conditions, values, THICK, fine=True)
            elif not self.outline.anchored:
                yield partial(routes.from_conditions, values, seeds=FAR_SEEDS)
            yield partial(routes.from_conditions, values, seeds=SEEDS[1:2], source="fitted", fine=True)
        yield partial(routes.from_conditions, values, seeds=SEEDS[:1], source="lower level")

    def _from_other_values(self, cause: str | None, has_first: bool) -> Any:
        """The last route. If it fails too, where it stopped tells most; else the `cause` that the first route met.

        Unless the problem `has_first`, a solution at other values has no better claim than any other.
        """
        backend, obstacle, stall = self.backend, None, None
        backend.budget.allow(1 if cause else 3)
        for start in islice(self._neighbours(), WALKS):
            if not stall:
                backend.budget.allow(WALK_RATIONS)
            try:
                root = vary(backend, start, self.outline.values)
            except Stopped as stop:
                if backend.is_linear(start) and explain_roughness(self.stops):
                    break  # it has one solution whatever lies on the way, and the grid is what fails
                stall = stall or explain_stall(self.outline, stop, start)
                if obstacle := obstacle or explain_walk(backend, stop, start):
                    backend.budget.allow(DETOUR_RATIONS if len(self.outline.values) > 1 else -1)
                continue
            if found := self._attempt(partial(settle, backend, root)):
                return found
            break
        if self.other and obstacle and has_first:
            raise NoSolution(f"{obstacle} Another branch does have a solution here; a `guess` in the spec picks it.")
        if self.other:
            self.notes += (NOT_FIRST,)
            return self.other
        cause = obstacle or cause or self._cause() or self.refusal
        viscous = partial(self.routes.from_conditions, self.outline.values, seeds=SEEDS[:1], source="viscous")
        if not (cause or stall) and (found := self._attempt(viscous, rations=WALK_RATIONS)):
            return found
        raise NoSolution(cause or stall or explain_roughness(self.stops) or NO_CAUSE)

    def _cause(self) -> str | None:
        """The latest stop that tells something."""
        return next(filter(None, (explain_stop(self.backend, stop) for stop in reversed(self.stops))), None)

    def _neighbours(self) -> Iterator[R]:
        """Solutions at other values, of those that are likely to be easier; one in each direction."""
        values, walked = self.outline.values, set()
        for changes in islice(easier_changes(self.outline), NEIGHBOURS):
            direction = frozenset((name, value > values[name]) for name, value in changes.items())
            if self.backend.budget.exhausted or direction in walked:
                continue
            self.report("Looking for a solution at other values")
            with suppress(Stopped, ArithmeticError):
                yield self.routes.first({**values, **changes})
                walked.add(direction)
