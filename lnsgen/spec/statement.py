"""A problem with its text read: every expression a tree, and every name's role known."""

from dataclasses import dataclass, field

from lnsgen.spec.data.table import Table
from lnsgen.spec.syntax.tree import Equation, Literal, Name, Negative, Node


@dataclass(frozen=True)
class Boundary:
    variable: str  # the last variable, or η
    position: Node
    conditions: tuple[Equation, ...]
    text: str  # "y = 0"

    @property
    def is_infinite(self) -> bool:
        return self.position in (Literal("inf"), Negative(Literal("inf")))


@dataclass(frozen=True)
class Start:
    """Where a march begins, and the profiles there."""

    axis: str  # ξ or the time
    variable: str  # that coordinate, or the variable that it measures
    position: Node
    conditions: tuple[Equation, ...]
    similar: bool  # level 1 gives the profiles that the conditions do not
    text: str  # "x = 0"


@dataclass(frozen=True)
class Statement:
    variables: tuple[str, ...]
    unknowns: tuple[str, ...]
    free: tuple[str, ...]
    eta: str  # the coordinate across the layer
    xi: str | None  # the coordinate along it; None for a similar problem
    time: str | None
    coordinates: dict[str, Node]  # empty if the variables are the coordinates
    define: dict[str, Node]  # define, substitution, coordinates and groups may use each other, without cycles
    substitution: dict[str, Node]
    groups: dict[str, Node]
    frozen: tuple[str, ...]
    positive: tuple[str, ...]  # constants that the spec declares positive
    valued: tuple[str, ...]  # the names in `values`
    equations: dict[str, Equation]  # with the terms of `add` joined
    boundaries: tuple[Boundary, ...]  # in order; of two, the wall first
    regions: dict[str, tuple[int, int]]  # by equation, its first and last boundary; the others hold everywhere
    complex: tuple[str, ...]  # the complex unknowns and free constants
    outputs: dict[str, Node]
    profiles: dict[str, Node]
    guess: dict[str, Node]  # by unknown: a function of η and the parameters
    read_as_derivatives: tuple[str, ...]  # underscored names, as written
    read_as_constants: tuple[str, ...]
    starts: tuple[Start, ...] = ()
    data: dict[str, Table] = field(default_factory=dict)  # tabulated functions
    dimensional: tuple[str, ...] = ()  # the constants and variables in `values` that fix groups; not in `valued`

    @property
    def wall_side(self) -> int:
        """The place of the wall, which is the first finite boundary."""
        return int(self.boundaries[0].is_infinite)

    @property
    def wall(self) -> Boundary:
        return self.boundaries[self.wall_side]

    @property
    def places(self) -> tuple[Boundary | Start, ...]:
        """Wherever conditions hold."""
        return *self.boundaries, *self.starts

    @property
    def definitions(self) -> dict[str, Node]:
        """Every name that has a formula."""
        return self.define | self.substitution | self.coordinates | self.groups

    @property
    def equation_sides(self) -> list[Node]:
        return [side for equation in self.equations.values() for side in equation.sides]

    @property
    def condition_sides(self) -> list[Node]:
        """Of the conditions on the boundaries."""
        return [side for boundary in self.boundaries for condition in boundary.conditions for side in condition.sides]

    def region_bounds(self, equation: str) -> tuple[Node, Node, Node] | None:
        """The terms of a < y < b, if the equation holds in a region."""
        if equation not in self.regions:
            return None
        first, last = (self.boundaries[side] for side in self.regions[equation])
        return first.position, Name(first.variable), last.position
