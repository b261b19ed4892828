"""The cost and the constraints of an optimisation, as functions of the parameters in a box."""

from collections.abc import Iterator

import numpy as np

from lnsgen.errors import LnsgenError, SolveError
from lnsgen.numerics.grids.grid import Array
from lnsgen.spec.syntax.tree import Call, Negative, Node, Number, Power, Product, Reciprocal, children, walk
from lnsgen.spec.wording import listed
from lnsgen.studies.inference.formulas import Constraint, Formulas
from lnsgen.studies.inference.response import Response

STEP = 1e-6  # of a difference of the formulas, in units of the parameters: about the cube root of rounding
ON_FACE = 1e-13  # a point this many units from a face of the box is off it only by rounding
VANISHING = {"tan": "cos", "sec": "cos", "cot": "sin", "csc": "sin"}  # what is zero at each function's poles

Place = tuple[float, ...]  # the varied parameters


class Landscape:
    """The measures of a place are its cost, then each constraint's slack. Each place is solved once."""

    def __init__(
        self,
        response: Response,
        box: dict[str, tuple[float, float]],
        formulas: Formulas,
        fixed: list[float],
        cost: Node,
        constraints: list[Constraint],
    ) -> None:
        self.response, self.formulas, self.fixed, self.constraints = response, formulas, fixed, constraints
        self.low, self.high = np.array(list(box.values())).T
        self.nodes = [cost, *(constraint.slack for constraint in constraints)]
        self.equations = np.array([constraint.equation for constraint in constraints], bool)
        self.seen: dict[Place, Array] = {}  # the measures of each place that has them
        self.failures: dict[Place, LnsgenError] = {}
        self.failed_solves = 0
        self._readings: dict[Place, Array] = {}  # the response, then the place
        self._gradients: dict[Place, Array] = {}

    def units(self, x: Array | Place) -> Array:
        """The size of each parameter there. Problems are dimensionless, so one that may be 0 has a size of 1."""
        least = np.where(self.low * self.high > 0, 0.0, 1.0)
        return np.minimum(self.high - self.low, np.maximum(np.abs(x), least))

    def place(self, x: Array | Place) -> Place:
        """The nearest point of the box."""
        near = ON_FACE * self.units(x)
        return tuple(np.where(x < self.low + near, self.low, np.where(x > self.high - near, self.high, x)).tolist())

    def measures(self, place: Place) -> Array | None:
        if place not in self.seen and place not in self.failures:
            try:
                self._readings[place] = np.append(self.response(np.array(place)), place)
            except LnsgenError as error:
                self.failures[place] = error
                self.failed_solves += 1
                return None
            if np.isfinite(measures := self._evaluate(self.nodes, self._readings[place])).all():
                self.seen[place] = measures
            else:
                self.failures[place] = SolveError("The objective or a constraint has no real, finite value.")
        return self.seen.get(place)

    def gradients(self, place: Place) -> Array:
        """A row a measure, a column a parameter. Raises LnsgenError where there are none."""
        if place not in self._gradients:
            if (measures := self.measures(place)) is None:
                raise self.failures[place]
            units, here = self.units(place), self._readings[place]
            moves = np.vstack([self.response.jacobian(np.array(place), units / 10), np.eye(len(place))]) * units
            ahead, behind = (
                np.array([self._evaluate(self.nodes, here + step * move) - measures for move in moves.T]) / step
                for step in (STEP, -STEP)
            )
            slopes = np.where(np.isnan(behind), ahead, np.where(np.isnan(ahead), behind, (ahead + behind) / 2))
            if not np.isfinite(slopes).all():
                raise SolveError("There is no gradient here.")
            self._gradients[place] = slopes.T / units
        return self._gradients[place]

    def slacks(self, place: Place) -> Array:
        """Negative where a constraint is missed."""
        slacks = self.seen[place][1:]
        return np.where(self.equations, -np.abs(slacks), slacks)

    def sizes(self, place: Place) -> Array:
        """Each constraint's scale there: the size of one side, plus the change over a unit of each parameter."""
        sides = self._evaluate([children(node)[0] for node in self.nodes[1:]], self._readings[place])
        sizes = np.abs(sides) + np.abs(self.gradients(place)[1:]) @ self.units(place)
        return np.where(sizes > 0, sizes, 1.0)

    def divisors(self) -> list[Node]:
        """The parts of the cost at whose zeros it may be infinite."""
        return list(dict.fromkeys(_divisors(self.nodes[0])))

    def value(self, node: Node, place: Place) -> float:
        """Of any part of a formula; NaN where there is no solution."""
        self.measures(place)
        return float(self._evaluate([node], self._readings[place])[0]) if place in self._readings else np.nan

    def named(self, place: Place) -> dict[str, float]:
        return dict(zip(self.response.names, place, strict=True))

    def describe(self, place: Place) -> str:
        return listed(self.named(place))

    def _evaluate(self, nodes: list[Node], readings: Array) -> Array:
        return np.array([self.formulas.value(node, readings.tolist() + self.fixed) for node in nodes])


def _divisors(cost: Node) -> Iterator[Node]:
    for node in walk(cost):
        match node:
            case Power(_, Number()):
                pass  # a positive power
            case Reciprocal(part) | Power(part, _) | Call("log" | "coth" | "csch", (part,)):
                yield from _factors(part)
            case Call(function, arguments) if function in VANISHING:
                yield Call(VANISHING[function], arguments)


def _factors(node: Node) -> Iterator[Node]:
    """The node, and the parts whose zeros it shares."""
    yield node
    match node:
        case Power(part, _) | Call("abs" | "sqrt", (part,)) | Negative(part):
            yield from _factors(part)
        case Product(parts):
            for part in parts:
                yield from _factors(part)
