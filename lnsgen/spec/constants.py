"""Dimensional constants, and the groups and the station that they fix.

A value may be given in either form. What the user sets overrides the spec's `values`, and only a disagreement within
one of the two is refused.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lnsgen.errors import SpecError
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.arithmetic import value_from
from lnsgen.spec.syntax.tree import Derivative, Name, Node, Power, Product, Reciprocal, Sum, children, names_in, walk
from lnsgen.spec.wording import listed

Values = Mapping[str, float]
AGREEMENT = 1e-9  # relative; a group that is typed beside its constants may differ by the rounding of nine digits
_NEWTON_STEPS = 50  # a power law takes one


@dataclass(frozen=True)
class Settled:
    values: dict[str, float]  # of every constant, group and coordinate that has one
    open: dict[str, str]  # the constants that lost theirs, each with the group that overrode it


class Formulas:
    """How each group and coordinate along the layer follows from the constants."""

    def __init__(self, statement: Statement) -> None:
        self._trees = statement.define | statement.coordinates | statement.groups
        self._statement, self._variables = statement, statement.variables
        along = [name for name in statement.coordinates if name != statement.eta]
        self._coordinates = set(along)
        self._leaves: dict[str, frozenset[str]] = {}
        self._latest: dict[str, tuple[tuple[float | None, ...], float]] = {}
        self.constants = {name: self.constants_of(name) for name in (*along, *statement.groups)}

    @cached_property
    def exponents(self) -> set[str]:
        """The constants in exponents. They stay parameters, since no group may be solved for them."""
        statement = self._statement
        trees = [*statement.definitions.values(), *statement.equation_sides, *statement.condition_sides]
        powers = (node for tree in trees for node in walk(tree) if isinstance(node, Power))
        names = {name for power in powers for name in names_in(power.exponent)}
        return set().union(*map(self.constants_of, names)) - set(self._variables)

    def value(self, name: str, values: Values) -> float:
        """By its formula; NaN if that is not real, and infinite if it divides by 0."""
        numbers = tuple(map(values.get, self.constants[name]))
        latest = self._latest.get(name)  # few groups change from one solve to the next
        if latest is None or latest[0] != numbers:
            latest = self._latest[name] = numbers, self.evaluate(self._trees[name], values, {})
        return latest[1]

    def evaluate(self, node: Node, values: Values, known: dict[str, float]) -> float:
        if isinstance(node, Name):
            if node.name not in known:
                tree = self._trees.get(node.name)
                known[node.name] = self.evaluate(tree, values, known) if tree else values.get(node.name, math.nan)
            return known[node.name]
        parts = [self.evaluate(child, values, known) for child in children(node)]
        return math.nan if isinstance(node, Derivative) else _with_limits(node, parts)

    def follows(self, name: str, values: Collection[str]) -> bool:
        return all(map(values.__contains__, self.constants[name]))

    def holds_at(self, name: str, values: Values) -> bool:
        """Whether the group's value is the one that its constants give."""
        return self.follows(name, values) and _agree(self.value(name, values), values[name])

    def holders(self, constant: str) -> list[str]:
        return [name for name, constants in self.constants.items() if constant in constants]

    def settle(self, spec: Values, given: Values, used: Collection[str]) -> Settled:
        """All that follows from the spec's values with these over them. `used` has the groups that matter."""
        values, opened = {**spec, **given}, dict[str, str]()
        for name, constants in self.constants.items():
            if not self.follows(name, values):
                continue
            follows = self.value(name, values)
            if name not in given and (name not in spec or not constants.isdisjoint(given)):
                values[name] = follows
            elif not _agree(follows, values[name]) and not self._has_moved(name, given):
                if name not in given or constants <= given.keys():
                    raise self._disagreement(name, values, follows)
                opened |= dict.fromkeys(self.left_open(name, given, used), name)
        for constant in opened:
            del values[constant]
        for name, constants in self.constants.items():
            if name not in (*spec, *given, *used) and not constants.isdisjoint(opened):
                values.pop(name, None)
        # One constant that is missing, or the only one left open, follows from the group.
        for name, constants in self.constants.items():
            if name in (*spec, *given) and len(missing := constants - values.keys()) == 1:
                (constant,) = missing
                shared = [other for other in self.holders(constant) if other != name and other in used]
                if constant not in opened or not shared or constant in self._variables:
                    values |= self._solve(name, constant, values, {**spec, **given}.get(constant) or 1.0)
        return Settled(values, {constant: name for constant, name in opened.items() if constant not in values})

    def inherit(self, values: Values, generations: Sequence[Sequence[str]]) -> dict[str, float]:
        """A spec's merged values, without those that a child has overridden in the other form."""
        born = {name: age for age, names in enumerate(generations, 1) for name in names}
        kept: dict[str, float] = {}
        for age in range(len(generations) + 1):
            layer = {name: value for name, value in values.items() if born.get(name, 0) == age}
            found = self.settle(kept, layer, self.constants).values
            lost = {name for name in kept if name not in found}
            # A group stays if it was typed and still holds, or if it can no longer follow from its constants.
            typed = [name for name in (*kept, *layer) if name in found]
            orphans = [name for name, constants in self.constants.items() if name in found and constants & lost]
            kept = {name: found[name] for name in (*typed, *orphans)}
        return {name: kept[name] for name in (*values, *kept) if name in kept}

    def _has_moved(self, name: str, given: Values) -> bool:
        """Whether it is a frozen group, which keeps its value at another station."""
        return name in self._statement.frozen and not self._coordinates.isdisjoint(given)

    def left_open(self, name: str, given: Collection[str], used: Collection[str]) -> list[str]:
        """The constants by which the user may mean this group to have changed: those that change no other."""
        free = sorted(self.constants[name].difference(given))
        if name in self._coordinates and (stations := [each for each in free if each in self._variables]):
            return stations
        uses = Counter(constant for other in used if other != name for constant in self.constants.get(other, ()))
        return [constant for constant in free if not uses[constant]] or free

    def overlay(self, spec: Values, values: Values, changes: Values) -> dict[str, float]:
        """The changes over the values, less those that they outdate. A group set against its constants stays."""
        known, kept = {**spec, **values}, dict(values)
        for name, constants in self.constants.items():
            if name in changes:
                for constant in values.keys() & self._outdated(name, spec, values, changes):
                    kept.pop(constant, None)
                    others = (other for other in self.holders(constant) if self.follows(other, known))
                    kept = {other: self.value(other, known) for other in others} | kept
            elif name in values and not constants.isdisjoint(changes) and self.follows(name, known | dict(changes)):
                was_set = self.follows(name, known) and not self.holds_at(name, known)
                if not was_set:
                    del kept[name]
        return kept | dict(changes)

    def _outdated(self, name: str, spec: Values, values: Values, changes: Values) -> list[str]:
        """The constants that must give way to a new value of the station, or of a group whose constants are all set."""
        both, stale = {**values, **changes}, self.left_open(name, changes, self.constants)
        if self.holds_at(name, {**spec, **both}):
            return []
        if name in self._coordinates and (stations := [each for each in stale if each in self._variables]):
            return stations
        if not self.follows(name, both):
            return []
        return [constant for constant in stale if values[constant] == spec.get(constant)] or stale

    def carrier(self, name: str, values: Values, given: Collection[str]) -> dict[str, float]:
        """A value of one constant that gives the group its own, if that is 0 or has changed its sign."""
        if not self.follows(name, values) or values[name] * self.value(name, values) > 0:
            return {}
        found = (
            self._solve(name, each, values, values[each] or 1.0) for each in self.left_open(name, given, self.constants)
        )
        return next(filter(None, found), {})

    def changes_scales(self, spec: Values, given: Values) -> bool:
        """Whether the constants change an exponent of ξ, the sign of a scale, or whether a group is finite."""
        statement, values = self._statement, {**spec, **given}
        scales = [*statement.coordinates.values(), *statement.substitution.values()]
        factors = {name for tree in scales for name in names_in(tree)} - {*self._variables, *statement.coordinates}
        factors = {name for name in factors if self.constants_of(name).isdisjoint(self._variables)}

        def kinds(values: Values) -> list[object]:
            sizes = [self.evaluate(Name(name), values, {}) for name in sorted(factors)]
            finite = [math.isfinite(self.value(name, values)) for name in statement.groups]
            return [*((size > 0, size < 0, math.isinf(size)) for size in sizes), *finite]

        exponents = self.exponents if statement.xi else set()
        return kinds(spec) != kinds(values) or any(spec.get(name) != values.get(name) for name in exponents)

    def constants_of(self, name: str) -> frozenset[str]:
        if name not in self._trees:
            return frozenset({name})
        if name not in self._leaves:
            self._leaves[name] = frozenset().union(*map(self.constants_of, names_in(self._trees[name])))
        return self._leaves[name]

    def _disagreement(self, name: str, values: Values, follows: float) -> SpecError:
        constants = listed({constant: values[constant] for constant in sorted(self.constants[name])})
        return SpecError(
            f"{name} = {values[name]:.10g} disagrees with {constants}, which give {name} = {follows:.10g}."
            f" Give either {name} or its constants."
        )

    def _solve(self, name: str, constant: str, values: Values, start: float) -> dict[str, float]:
        """The constant's value that gives the group its value; nothing if none is found."""
        wanted = values[name]

        def follows(value: float) -> float:
            return self.value(name, {**values, constant: value})

        for value in _roots(follows, wanted, start):
            if _agree(follows(value), wanted) and math.isfinite(value):
                return {constant: value}
        return {}


def _roots(function: Callable[[float], float], wanted: float, start: float) -> Iterator[float]:
    """Candidates: 0, and the secant method on logarithms, which solves a power law in one step, from either sign."""
    yield 0.0
    for sign in (math.copysign(1, start), -math.copysign(1, start)):
        try:
            old = math.log(abs(start))
            new, old_miss = old - math.log(2), math.log(function(sign * abs(start)) / wanted)
            for _ in range(_NEWTON_STEPS):
                miss = math.log(function(sign * math.exp(new)) / wanted)
                if miss == 0 or miss == old_miss or not math.isfinite(miss):
                    break
                old, new, old_miss = new, new - miss * (new - old) / (miss - old_miss), miss
            yield sign * math.exp(new)
        except (ArithmeticError, ValueError):
            continue


def _with_limits(node: Node, parts: list[float]) -> float:
    """As `value_from`, but 1/0 is infinite and infinity stays so, since a group may be."""
    match node:
        case Reciprocal() if parts[0] == 0:
            return math.inf
        case Product():
            return math.prod(parts)
        case Sum():
            return sum(parts)
        case Power() if parts[0] in (0, math.inf) and parts[1] != 0 and not math.isnan(parts[1]):
            return 0.0 if (parts[0] == 0) == (parts[1] > 0) else math.inf
    return value_from(node, parts)


def _agree(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=AGREEMENT)


def with_dimensional_values(statement: Statement, formulas: Formulas) -> Statement:
    """If `values` fix a group or the station by its constants, these move from `valued` to `dimensional`."""
    valued = set(statement.valued)
    fixed = any(constants and constants <= valued for constants in formulas.constants.values())
    if not statement.coordinates or not (fixed or valued.intersection(statement.variables) or not valued):
        return statement
    if not valued:  # all are to be set later, in either form
        return replace(statement, dimensional=statement.variables[:-1])
    parameters = {*formulas.constants, *formulas.exponents}
    return replace(
        statement,
        valued=tuple(name for name in statement.valued if name in parameters),
        dimensional=tuple(name for name in statement.valued if name not in parameters),
    )
