"""Dominant balance: the scales at which no term outgrows the highest derivatives where the layer starts.

Each scale is set by one pair of terms of equal size. A choice of pairs is a linear system for the exponents, and the
choices are tried in the order in which an expert would think of them.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr, S

from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.scaling.flow import THICKNESS
from lnsgen.derivation.scaling.monomials import Monomial, Solved, single
from lnsgen.derivation.scaling.relations import Relation, Relations
from lnsgen.derivation.scaling.terms import Term
from lnsgen.errors import SpecError

MOST_CHOICES = 5_000  # a nanofluid with every effect has a few hundred
SAME = 1e-9  # exponents that differ by less differ by rounding
LATER_AXIS = 1e-3  # the weight of an exponent of x beside one of t: the layer starts at t = 0 for every x
STRAY_FACTOR = 8  # a number up to this, as 16/3 is, belongs to a formula; a larger one is a typed value, and scales


class Pair(NamedTuple):
    """Two terms of one size, which set one scale. With no relation, the scale is a length or a value of the spec's."""

    relation: Relation | None
    first: Term
    second: Term


class Faults(NamedTuple):
    """What is wrong with a choice."""

    zero_scale: bool
    undriven: bool  # a field's scale is larger than anything that drives it
    unconfined: tuple[str, ...]  # the fields that diffuse with nothing to hold them to the layer
    infinite_term: bool  # one that the values do not switch off outgrows the references
    infinite_at_other_values: bool

    @property
    def severity(self) -> tuple[bool, ...]:
        """Choices that cannot be marched are all alike, so the truncations get the most usual of them."""
        unmarchable = bool(self.unconfined) or self.infinite_term
        return self.zero_scale, self.undriven, unmarchable, unmarchable or self.infinite_at_other_values


@dataclass(frozen=True)
class Balance:
    scales: Solved  # of the thickness, the fields, and the axes that have a length
    pairs: dict[Expr, Pair]
    faults: Faults
    others: tuple[dict[Expr, Pair], ...]  # choices that are as sound, with other exponents
    downstream: dict[Expr, Pair] | None  # the choice that is sound far from the start


def ratio_of(first: Term, second: Term, keep_number: bool = False) -> Monomial:
    """The quotient of two sizes, with its number only if that is a typed value."""
    number = first.number / second.number
    is_stray = number == 1 or (not keep_number and 1 / STRAY_FACTOR <= number <= STRAY_FACTOR)
    return first.size / second.size if is_stray else first.size / second.size * single(number)


def find_balance(relations: Relations, ignored: set[Term]) -> Balance:
    """The soundest choice. The `ignored` terms neither set a scale nor need to stay finite."""
    search = _Search(relations, ignored)
    options = search.options()
    for pairs_of_one in reversed(options.values()):  # the last fields give up their least likely pairs first
        while len(pairs_of_one) > 1 and math.prod(map(len, options.values())) > MOST_CHOICES:
            pairs_of_one.pop()
    judged = []
    for each in product(*options.values()):
        if (exponents := search.exponents(each)) is not None:
            judged.append((search.faults(each, exponents), exponents, dict(zip(options, each, strict=True))))
    if not judged:
        raise SpecError(
            "No balance of terms fixes the scales. Check that a condition or a source drives each field,"
            " or give `unknowns`, `coordinates` and `substitution`."
        )
    faults, exponents, chosen = min(judged, key=lambda choice: choice[0].severity)
    others: dict[bytes, dict[Expr, Pair]] = {}
    for fault, other, pairs in judged:
        if not any(fault) and not np.allclose(other, exponents):
            others.setdefault((other.round(6) + 0.0).tobytes(), pairs)
    far = (pairs for _, other, pairs in judged if not any(search.faults(list(pairs.values()), other, downstream=True)))
    return Balance(scales_from(relations, chosen), chosen, faults, tuple(others.values()), next(far, None))


def scales_from(relations: Relations, chosen: dict[Expr, Pair]) -> Solved:
    scales = Solved()
    for pair in chosen.values():
        is_typed = pair.relation is None or not relations.constants(pair.first.size / pair.second.size)
        keep_number = is_typed and not pair.second.jets
        scales.impose(relations.scaled(ratio_of(pair.first, pair.second, keep_number)), chosen.__contains__)
    return scales


def cancelling(relations: Relations, terms: Sequence[Term], exponent: Callable[[Monomial, Expr], Any]) -> bool:
    """Whether terms of one size add up to 0 for fields that are powers along the layer, as u_xx does if u goes as x."""
    axes = {axis.variable.name: axis for axis in relations.origins.axes}
    total = 0.0
    for term in terms:
        if not term.exact:
            return False
        value = term.expression.xreplace(
            {s: S(_generic(str(s))) for s in symbols_in(term.expression) - term.jets.keys()}
        )
        for jet in term.jets:
            factor = _generic(f"{jet.field} {relations.order(jet)}")
            for name in axes.keys() & jet.by:
                axis = axes[name]
                if axis.has_length or axis.distance != axis.variable or exponent(single(THICKNESS), axis.distance) != 0:
                    return False
                power = exponent(relations.scaled(single(type(jet)(jet.field))), axis.distance)
                factor *= math.prod((power - k) / _generic(name) for k in range(jet.by.count(name)))
            value = value.xreplace({jet: S(factor)})
        total += value
    return bool(S(total).is_number and abs(total) < SAME)


def _generic(name: str) -> float:
    return Random(name).uniform(1, 2)


def by_size(relations: Relations, relation: Relation) -> list[list[Term]]:
    """The relation's terms, gathered by their size."""
    alike = defaultdict(list)
    for term in relation.terms:
        alike[relations.scaled(term.size).key].append(term)
    return list(alike.values())


class _Search:
    def __init__(self, relations: Relations, ignored: set[Term]) -> None:
        self.relations, self.ignored = relations, ignored
        self.lengths = [axis for axis in relations.origins.axes if axis.has_length]
        self.distances = relations.origins.distances
        self.unknowns = [THICKNESS, *relations.scales.values(), *(axis.distance for axis in self.lengths)]
        self.weights = LATER_AXIS ** np.arange(len(self.distances))
        self._rows: dict[Term, np.ndarray] = {}
        self._cancelled: dict[tuple[Term, bytes], bool] = {}
        self.terms = [term for relation in relations.all for term in relation.terms]
        self.matrix = np.array([self.row(term) for term in self.terms])
        self.alike = {term: same for r in relations.all for same in by_size(relations, r) for term in same}
        self.confining = {relation: self._confining(relation) for relation in relations.all}
        self.sources = {r: [t for t in r.terms if not t.holds(relations.family(r.field))] for r in relations.all}
        # A pressure has no source in its own equation, p_y = 0. It takes the size of the terms that it stands beside.
        self.passive = {r.field for r in self._equations() if r.order < 2 and not self.sources[r]}

    def row(self, term: Term) -> np.ndarray:
        """The exponents of the unknown scales in the term, and then those of the distances."""
        if term not in self._rows:
            self._rows[term] = self._row_of(self.relations.scaled(term.size))
        return self._rows[term]

    def _row_of(self, size: Monomial) -> np.ndarray:
        size = self.relations.at_the_start(size)
        return np.array([self.relations.flow.number(size[base]) for base in (*self.unknowns, *self.distances)])

    def options(self) -> dict[Expr, list[Pair]]:
        """For each unknown scale, the pairs that may set it."""
        found = {THICKNESS: self._distinct(self._for_thickness())}
        if not found[THICKNESS]:
            raise SpecError(
                "Nothing sets the layer's thickness: no equation has convection, a time derivative or a drag to balance"
                f" its highest derivative by {self.relations.flow.across}."
            )
        for field, scale in self.relations.scales.items():
            found[scale] = self._distinct(self._for_field(field))
            if not found[scale]:
                raise SpecError(
                    f"Nothing drives {field}: no condition and no source makes it differ from its far value."
                    " Give it one, or remove it from `fields`."
                )
        for axis in self.lengths:
            found[axis.distance] = self._distinct(self._for_length(axis.variable.name))
            if not found[axis.distance]:
                raise SpecError(f"No equation has a derivative by {axis.variable}, so nothing starts or changes there.")
        return found

    def _distinct(self, pairs: Iterator[Pair]) -> list[Pair]:
        found: dict[object, Pair] = {}
        for pair in pairs:
            if self.ignored.isdisjoint(pair[1:]):
                row = self.row(pair.first) - self.row(pair.second) + 0.0
                found.setdefault((row.tobytes(), self._is_zero(pair)), pair)
        return list(found.values())

    def _is_zero(self, pair: Pair) -> bool:
        if pair.relation is None:
            return self.relations.flow.number(self.relations.constants(pair.second.size).expression) == 0
        return not self.relations.switched_off.isdisjoint(pair[1:])

    def _equations(self) -> list[Relation]:
        return [relation for relation in self.relations.all if relation.kind == "equation"]

    def _for_thickness(self) -> Iterator[Pair]:
        thickness = Term(THICKNESS, single(THICKNESS), S.One, exact=True)
        if gap := self.relations.gap:
            yield Pair(None, thickness, gap)
            return
        for relation in self._equations():
            yield from (Pair(relation, r, term) for term in self.confining[relation] for r in relation.references)
        for relation in self.relations.all:  # the thickness of a starting profile
            if relation.kind == "inner":
                yield from (
                    Pair(relation, term, relation.terms[0]) for term in relation.terms if THICKNESS in term.size
                )

    def _for_field(self, field: str) -> Iterator[Pair]:
        """A given value or flux; else the far value; else a source; else a condition that links two fields."""
        relations = self.relations
        own = [relation for relation in relations.all if relation.field in relations.family(field)]
        pairs = [Pair(r, first, second) for r in own for first in r.references for second in self.sources[r]]
        given = [p for p in pairs if p.relation and p.relation.kind != "equation" and not p.second.jets]
        yield from (pair for pair in given if pair.relation and pair.relation.field == field)
        base = relations.origins.bases.get(field, S.One)
        if base.is_Symbol and any(p.relation and p.relation.kind != "equation" and p.second.jets for p in pairs):
            scale = Term(base, single(relations.scales[field]), S.One, exact=True)
            yield Pair(None, scale, Term(base, single(base), S.One, exact=True))
        equation = next(relation for relation in own if relation.kind == "equation")
        drags = [term for term in equation.terms if term.holds({field}) and not any(jet.by for jet in term.jets)]
        relaxed = [Pair(equation, drag, source) for drag in drags for source in self.sources[equation]]
        yield from (pair for pair in relaxed if not relations.constants(pair.first.size / pair.second.size))
        yield from pairs
        yield from relaxed
        for other in self._equations() if field in self.passive else ():
            terms = [term for term in other.terms if term.holds({field}) and other is not equation]
            yield from (Pair(other, term, reference) for term in terms for reference in other.references)

    def _for_length(self, variable: str) -> Iterator[Pair]:
        for relation in self._equations():
            rates = [term for term in relation.terms if any(variable in jet.by for jet in term.jets)]
            rates.sort(key=self._order)
            yield from (Pair(relation, reference, term) for term in rates for reference in relation.references)

    def _order(self, term: Term) -> int:
        return _derivatives(term, self.relations.flow.across.name)

    def _confining(self, relation: Relation) -> list[Term]:
        """The terms that can hold diffusion to a layer: change in time and convection, then drag."""
        relations = self.relations
        virtual = {axis.variable.name for axis in relations.origins.axes if axis.distance != axis.variable}

        def precedence(term: Term) -> tuple[object, ...]:
            along = {name for jet in term.jets for name in jet.by} - {relations.flow.across.name}
            return not along, bool(along & virtual), -self._order(term) if not along else 0, len(term.jets)

        own = [term for term in relation.terms if relation.order > 1 and term.holds({relation.field})]
        if not own[len(relation.references) :] and relation.order > 1:  # as the Coriolis force confines an Ekman layer
            return [term for term in relation.terms if term.jets and not any(jet.by for jet in term.jets)]
        # The u_r/r that stands beside u_rr is diffusion too.
        return sorted((t for t in own if max(map(self._order, self.alike[t])) < relation.order), key=precedence)

    def exponents(self, pairs: Sequence[Pair]) -> np.ndarray | None:
        """Of each distance in each scale; None if the pairs do not fix them."""
        rows = np.array([self.row(pair.first) - self.row(pair.second) for pair in pairs])
        square = rows[:, : len(pairs)]
        return np.linalg.solve(square, -rows[:, len(pairs) :]) if abs(np.linalg.det(square)) > SAME else None

    def faults(self, pairs: Sequence[Pair], exponents: np.ndarray, downstream: bool = False) -> Faults:
        relations, off = self.relations, self.relations.switched_off
        powers = np.vstack([exponents, np.eye(len(self.distances))])
        weights = -self.weights if downstream else self.weights
        smallness = dict(zip(self.terms, (self.matrix @ powers @ weights).tolist(), strict=True))
        infinite: set[Term] = set()
        driven, unconfined = set(self.passive), []
        for relation in relations.all:
            level = min(smallness[term] for term in set(relation.references) - off or relation.references)
            larger = {term for term in relation.terms if smallness[term] < level - SAME} - self.ignored
            may_cancel = larger.difference(self.confining[relation]) if relation.kind == "equation" else ()
            infinite |= larger - {term for term in may_cancel if self._cancels(term, powers)}
            if self._any_as_large(self.sources[relation], level, smallness):
                driven |= relations.family(relation.field)
            is_open = relation.order > 1 and not relations.flow.bounded
            if is_open and not self._any_as_large(self.confining[relation], level, smallness):
                unconfined.append(relation.field)
        idle = any(p.relation in self._equations() and self._cancels(p.second, powers) for p in pairs if p.second.jets)
        return Faults(
            zero_scale=any(map(self._is_zero, pairs)),
            undriven=idle or not driven >= relations.scales.keys(),
            unconfined=tuple(unconfined),
            infinite_term=bool(infinite - off),
            infinite_at_other_values=bool(infinite),
        )

    def _any_as_large(self, terms: list[Term], level: float, smallness: Mapping[Term, float]) -> bool:
        return any(smallness[term] < level + SAME and term not in self.ignored for term in terms)

    def _cancels(self, term: Term, powers: np.ndarray) -> bool:
        alike = self.alike[term]
        if all(len(jet.by) == self.relations.order(jet) for each in alike for jet in each.jets):
            return False

        def exponent(size: Monomial, distance: Expr) -> float:
            return round(float((self._row_of(size) @ powers)[self.distances.index(distance)]), 9)

        key = alike[0], powers.tobytes()
        if key not in self._cancelled:
            self._cancelled[key] = cancelling(self.relations, alike, exponent)
        return self._cancelled[key]


def _derivatives(term: Term, across: str) -> int:
    """How many derivatives across the layer it holds in all. A second one along the layer counts as two, as in u_rr."""
    orders = {jet: (jet.by.count(across), len(jet.by) - jet.by.count(across)) for jet in term.jets}
    counts = {jet: inward + (along if along > 1 else 0) for jet, (inward, along) in orders.items()}
    return sum(counts[jet] * (int(power) if power.is_Integer else 1) for jet, power in term.jets.items())
