"""The sums of terms that a scaling must keep in proportion: equations, conditions, and sums inside either."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from sympy import Add, Dummy, Expr, Symbol

from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.scaling.flow import THICKNESS, FieldJet, Flow, Place, jets_in
from lnsgen.derivation.scaling.monomials import Monomial, single
from lnsgen.derivation.scaling.origins import Origins
from lnsgen.derivation.scaling.streams import Stream
from lnsgen.derivation.scaling.terms import Expansion, Term
from lnsgen.errors import SpecError

Kind = Literal["equation", "wall", "edge", "start", "inner"]


@dataclass(frozen=True, eq=False)
class Relation:
    kind: Kind
    label: str  # an equation's name, or a condition's text
    field: str  # the one that it determines; empty for an inner sum
    terms: tuple[Term, ...]
    references: tuple[Term, ...]  # one of these must be as large as any term, or the relation loses its purpose
    order: int = 0  # of an equation, across the layer


class Relations:
    """All of a flow's, with the unknown scales in which their terms are measured."""

    def __init__(self, origins: Origins, streams: Sequence[Stream], groups: Sequence[str], xi: str | None) -> None:
        self.origins, self.flow, self.streams = origins, origins.flow, streams
        self.partners = {stream.v: stream.u for stream in streams}  # v is measured by u, through continuity
        self.scales = {name: Dummy(name, positive=True) for name in self.flow.fields if name not in self.partners}
        self.outer: dict[Symbol, tuple[Expr, Monomial]] = {}  # outer flows that are no power; their first terms
        self._expansion = expansion = Expansion(origins)
        found = [*self._equations(), *self._conditions()]
        gap = self.flow.edge.position - self.flow.wall.position
        ends = (self.flow.wall.position, self.flow.edge.position)
        self.gap = expansion.leading(*ends[::-1]) if self.flow.bounded and gap != 0 else None
        found += [Relation("inner", "", "", tuple(terms), (terms[0],)) for terms in expansion.inner]
        self.numbers = expansion.pure_numbers()
        self.all = [self._without_numbers(relation) for relation in found]
        self.named = {name: self._named_size(self.flow.named[name]) for name in (*groups, *filter(None, [xi]))}

    @property
    def from_the_wall(self) -> dict[Expr, Expr]:
        """What the thickness stands for in a term."""
        return {THICKNESS: self.flow.across - (0 if self.flow.bounded else self.flow.wall.position)}

    def family(self, field: str) -> set[str]:
        """The field, with the other component of its stream."""
        lead = self.partners.get(field, field)
        return {lead, *(v for v, u in self.partners.items() if u == lead)}

    def order(self, jet: FieldJet) -> int:
        return jet.by.count(self.flow.across.name)

    def scaled(self, size: Monomial) -> Monomial:
        """The size with the unknown scales in place of its jets."""
        return size.replaced({jet: self._jet_size(jet) for jet in size if isinstance(jet, FieldJet)})

    def at_the_start(self, size: Monomial) -> Monomial:
        return size.replaced({symbol: first.without(self.numbers) for symbol, (_, first) in self.outer.items()})

    def constants(self, size: Monomial) -> Monomial:
        varying = {THICKNESS, *self.flow.variables, *(axis.distance for axis in self.origins.axes)}
        size = self.at_the_start(size)
        return size.without({*varying, *(base for base in size if isinstance(base, FieldJet))})

    @cached_property
    def switched_off(self) -> set[Term]:
        """The terms that the spec's values make 0, or that stand beside one that they make infinite."""
        found = set()
        for relation in self.all:
            weights = {term: abs(self.flow.number(self.constants(term.size).expression)) for term in relation.terms}
            infinite = math.inf in weights.values()
            found |= {term for term, weight in weights.items() if weight == 0 or (infinite and weight < math.inf)}
        return found

    def _jet_size(self, jet: FieldJet) -> Monomial:
        rates = {axis.variable.name: axis.rate for axis in self.origins.axes}
        size = single(self.scales[self.partners.get(jet.field, jet.field)])
        for stream in self.streams:
            size = size * single(THICKNESS) * rates[stream.x.name] if stream.v == jet.field else size
        for name in jet.by:
            size = size * rates[name] if name in rates else size / single(THICKNESS)
        return size

    def _terms(self, expression: Expr, position: Expr | None = None) -> list[Term]:
        """On a boundary or, with no position, inside the layer."""
        flow = self.flow
        inside = THICKNESS if flow.bounded else flow.wall.position + THICKNESS
        at_one_place = position is not None and not position.is_infinite and THICKNESS not in symbols_in(expression)
        if flow.across in symbols_in(expression) and flow.wall.position != 0:
            expression = self._expansion.multiplied_out(expression)  # so that r*u_rr/r is one term
        return self._expansion.terms(expression.xreplace({flow.across: position if at_one_place else inside}))

    def _equations(self) -> list[Relation]:
        """Each equation with the field that it determines: the one that diffuses in it, and is carried along."""
        skipped = {stream.equation for stream in self.streams}
        terms = {name: self._terms(residual) for name, residual in self.flow.equations.items() if name not in skipped}
        if len(terms) != len(self.scales):
            raise SpecError(
                f"There are {len(self.flow.equations)} equations ({', '.join(self.flow.equations)}) for"
                f" {len(self.flow.fields)} fields ({', '.join(self.flow.fields)}). Each field needs one."
            )

        def claim(name: str, field: str) -> tuple[bool, int, bool, int]:
            jets = [jet for term in terms[name] for jet in term.jets if jet.field == field]
            diffuses = any(self.order(jet) > 1 and term.jets == {jet: 1} for term in terms[name] for jet in jets)
            is_carried = any(len(jet.by) > self.order(jet) for jet in jets)
            return diffuses, min(max(map(self.order, jets), default=-1), 2), is_carried, len(jets)

        claims = {(name, field): claim(name, field) for name in terms for field in self.scales}
        owners: dict[str, str] = {}
        for name, field in sorted(claims, key=claims.__getitem__, reverse=True):
            left = [other for other in terms if other not in (name, *owners)]
            waiting = [other for other in self.scales if other not in (field, *owners.values())]
            is_spare = all(any(claims[equation, other][1] >= 0 for equation in left) for other in waiting)
            if name not in owners and field not in owners.values() and claims[name, field][1] >= 0 and is_spare:
                owners[name] = field
        unheld = [field for field in self.scales if all(claims[name, field][1] < 0 for name in terms)]
        if idle := unheld or [field for field in self.scales if field not in owners.values()]:
            raise SpecError(f"No equation determines {idle[0]}, which `fields` lists.")
        by_field = sorted(owners, key=lambda name: list(self.scales).index(owners[name]))
        return [self._equation(name, owners[name], terms[name]) for name in by_field]

    def _equation(self, name: str, field: str, terms: list[Term]) -> Relation:
        """Its references are its highest derivatives: the linear ones, if there are any, since they never vanish."""
        orders = {term: max((self.order(j) for j in term.jets if j.field == field), default=-1) for term in terms}
        linear = {term: order for term, order in orders.items() if order > 1 and list(term.jets.values()) == [1]}
        order = max((linear or orders).values())
        references = [term for term, own in (linear or orders).items() if own == order]
        references.sort(key=lambda term: (len(term.jets), list(term.jets.values()) != [1]))
        return Relation("equation", name, field, tuple(terms), tuple(references), order)

    def _conditions(self) -> list[Relation]:
        found = []
        for place in self.flow.places:
            kind: Kind = "edge" if place is self.flow.edge else "wall" if place is self.flow.wall else "start"
            for text, field in _owners(place, self.flow).items():
                residual = place.conditions[text]
                residual = self._with_whole_outer_flow(residual, field) if kind == "edge" else residual
                terms = self._terms(residual, None if kind == "start" else place.position)
                references = sorted((t for t in terms if t.holds({field})), key=lambda t: max(map(self.order, t.jets)))
                if references:
                    found.append(Relation(kind, text, field, tuple(terms), tuple(references)))
        return found

    def _with_whole_outer_flow(self, residual: Expr, field: str) -> Expr:
        """u = U(x) with one symbol for U, so that all of U becomes the scale and f' = 1 does not depend on ξ."""
        value = self.flow.edge.value_of(field)
        if value is None or self.flow.bounded or jets_in(residual) != {FieldJet(field)}:
            return residual
        distances = set(self.origins.distances)
        varying = symbols_in(value) & {*self.flow.variables, *distances}
        if not varying or varying - distances:
            return residual
        first = self._expansion.leading(value)
        if first.exact and first.expression == value:
            return residual
        symbol = Dummy(f"{field.upper()}_e", positive=True)
        self.outer[symbol] = value, first.size
        return FieldJet(field) - symbol

    def _without_numbers(self, relation: Relation) -> Relation:
        terms = {term: replace(term, size=term.size.without(self.numbers)) for term in relation.terms}
        return replace(relation, terms=tuple(terms.values()), references=tuple(map(terms.get, relation.references)))  # type: ignore[arg-type]

    def _named_size(self, meaning: Expr) -> Monomial:
        """What a group or a coordinate of the spec's measures: dT/T_inf for T_w/T_inf."""
        sizes = [
            term.size.without(self.numbers) for part in Add.make_args(meaning) for term in self._expansion.terms(part)
        ]
        return next(filter(None, sizes), Monomial())


def _owners(place: Place, flow: Flow) -> dict[str, str]:
    """The field that each condition is there for: of those that it holds, the one that has no other."""
    held = {text: sorted({j.field for j in jets_in(r)}, key=flow.fields.index) for text, r in place.conditions.items()}
    owners: dict[str, str] = {}
    for text in sorted(filter(held.get, held), key=lambda text: len(held[text])):
        fields = held[text][::-1] if THICKNESS in symbols_in(place.conditions[text]) else held[text]
        lacking = (field for field in fields if field not in owners.values())
        owners[text] = fields[0] if THICKNESS in symbols_in(place.conditions[text]) else next(lacking, fields[0])
    return {text: owners[text] for text in held if text in owners}
