"""How large each term is, beside its reference, once the scales are known; and the ξ that they share."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

import sympy
from sympy import Expr, Symbol

from lnsgen.derivation.algebra.coefficients import powers
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.scaling.balance import SAME, Balance, by_size, cancelling, ratio_of
from lnsgen.derivation.scaling.flow import jets_in
from lnsgen.derivation.scaling.monomials import Monomial, lowest_terms, single
from lnsgen.derivation.scaling.origins import shown
from lnsgen.derivation.scaling.printing.text import quotient_text
from lnsgen.derivation.scaling.relations import Relation, Relations
from lnsgen.derivation.scaling.terms import Term
from lnsgen.errors import SpecError


@dataclass(frozen=True, eq=False)
class Ratio:
    relation: Relation
    term: Term
    size: Monomial  # in constants and distances


class Ratios:
    def __init__(self, relations: Relations, balance: Balance) -> None:
        self.relations, self.balance = relations, balance
        self.distances = relations.origins.distances
        found = [self._ratio(relation, term) for relation in relations.all for term in relation.terms]
        cancelled = {
            term
            for relation in relations.all
            for alike in by_size(relations, relation)
            if relation.kind == "equation" and cancelling(relations, alike, lambda size, x: self.measured(size)[x])
            for term in alike
        }
        # Terms cancel only while the unknowns do not depend on the variable that they differentiate.
        moving = {base for ratio in found if ratio.term not in cancelled for base in self.varying(ratio.size)}
        self.all = [
            ratio
            for ratio in found
            if ratio.term not in cancelled or any(base.name in jet.by for base in moving for jet in ratio.term.jets)
        ]

    def measured(self, size: Monomial) -> Monomial:
        """The size with the scales put in."""
        return self.relations.at_the_start(self.relations.scaled(size).replaced(self.balance.scales))

    def of(self, term: Term, over: Term) -> Monomial:
        return self.measured(ratio_of(term, over))

    def simplest(self, ratio: Ratio) -> Monomial:
        """Its size beside whichever of the terms that balance gives it the fewest constants."""
        level = [r.term for r in self.all if r.relation is ratio.relation and not self.varying(r.size)]
        sizes = [self.of(ratio.term, term) for term in level if term not in self.relations.switched_off]
        return min([ratio.size, *(size for size in sizes if self.varying(ratio.size) and size)], key=len)

    def varying(self, size: Monomial) -> Monomial:
        return size.only(self.distances)

    def growth(self, size: Monomial) -> tuple[float, ...]:
        """Its exponents at the spec's values, which compare as the sizes do far from the start."""
        return tuple(round(self.relations.flow.number(size[distance]) / SAME) * SAME for distance in self.distances)

    def vanishes(self, ratio: Ratio) -> bool:
        """Whether the spec's values switch the term off, by its own constants or by those of a scale."""
        relations = self.relations
        return ratio.term in relations.switched_off or not relations.flow.number(
            relations.constants(ratio.size).expression
        )

    def is_infinite(self, ratio: Ratio) -> bool:
        """Whether the term outgrows its reference where the layer starts."""
        return self.growth(ratio.size) < self.growth(Monomial())

    def text(self, term: Term) -> str:
        """Without its sign; the constants first, in the spec's order."""
        relations = self.relations
        meanings = {symbol: whole for symbol, (whole, _) in relations.outer.items()} | relations.from_the_wall
        factors = powers(term.expression)

        def order(base: Expr) -> tuple[object, ...]:
            jets = jets_in(base)
            return (
                not base.is_number,
                bool(jets),
                not base.is_Symbol,
                max((len(j.by) for j in jets), default=0),
                rank(base),
            )

        rank, texts = relations.flow.rank, {}
        for base in sorted(factors, key=order):
            whole = shown((abs(base) if base.is_number else base).xreplace(meanings), relations.origins)
            is_plain = whole.is_Symbol or whole.is_Function or whole.is_Integer or whole.is_Rational
            if whole != 1:
                texts[written(whole) if is_plain else f"({written(whole)})"] = factors[base]
        return quotient_text(texts)

    def _ratio(self, relation: Relation, term: Term) -> Ratio:
        live = [each for each in relation.references if each not in self.relations.switched_off]
        reference = min(live or relation.references, key=lambda each: self.growth(self.measured(each.size)))
        return Ratio(relation, term, self.of(term, reference))

    def power_of(self, unit: Monomial, size: Monomial) -> Expr | None:
        """The p for which size/unit^p is constant, if there is one."""
        base = next(iter(self.varying(unit)))
        power = lowest_terms(size[base] / unit[base])
        return None if self.varying(size / unit**power) else power


def choose_xi(ratios: Ratios, held: Collection[Term], length: Symbol) -> tuple[Monomial, Ratio | None] | None:
    """The power of the distance of which every ratio is a whole power, and the ratio that lends it constants.

    It is None for a similar problem. Where no ratio can lend its constants, a reference `length` does.
    """
    varying = [ratio for ratio in ratios.all if ratios.varying(ratio.size)]
    if not varying:
        return None
    free = [ratio for ratio in varying if ratio.term not in held]
    first = (free or varying)[0]
    check_one_coordinate(ratios, first.size, first, varying)
    usable = [r for r in free if not ratios.vanishes(r) and any(ratios.growth(r.size))]
    shapes = [r for r in usable if r.relation.kind == "inner" and r.size == r.term.size / r.relation.terms[0].size]
    lender = next(iter(shapes), None)  # the x/a of sin(x/a)
    distance = ratios.varying(first.size)
    distance **= 1 / next(iter(distance.values()))
    exponents: dict[Ratio, Expr] = {ratio: ratios.power_of(distance, ratio.size) for ratio in free or varying}
    steps = [power for power in exponents.values() if power.is_Rational]
    unit = exponents[usable[0]] if usable else sympy.S.One
    multiples = [lowest_terms(power / unit) for power in exponents.values()]
    if lender or not usable or not all(multiple.is_Rational for multiple in multiples):
        base = lender.size ** (1 / exponents[lender]) if lender else distance / single(length)
        return base ** reduce(sympy.gcd, steps, sympy.S.One), lender
    step = unit * reduce(sympy.gcd, multiples, sympy.S.Zero)
    if ratios.relations.flow.number(step) < 0 and not all(map(ratios.is_infinite, free)):
        step = -step
    # Best is a ratio whose constants set the scales already, so that no effect's 0 makes ξ vanish. Next is one that is
    # ξ itself, and keeps its sign. Otherwise ξ is a root of the one that is nearest to it.
    in_scales = {base for scale in ratios.balance.scales.values() for base in ratios.relations.at_the_start(scale)}
    usable = [ratio for ratio in usable if ratios.simplest(ratio).keys() <= in_scales] or usable
    lender = min(
        usable,
        key=lambda ratio: (abs(lowest_terms(exponents[ratio] / step)), lowest_terms(exponents[ratio] / step) < 0),
    )
    xi = ratios.simplest(lender) ** lowest_terms(step / exponents[lender])
    if all(power.is_Integer for power in xi.values()):  # Omega*t for its square
        xi **= 1 / reduce(sympy.gcd, xi.values(), sympy.S.Zero)
    return xi, lender


def check_one_coordinate(ratios: Ratios, unit: Monomial, source: Ratio | None, varying: list[Ratio]) -> None:
    for ratio in varying:
        if ratios.power_of(unit, ratio.size) is None:
            other = f"{_described(ratios, source)} goes" if source else "the spec's coordinate goes"
            raise SpecError(
                f"No one coordinate serves this problem. Beside the terms that balance, {_described(ratios, ratio)}"
                f" goes as {written(ratios.varying(ratio.size).expression)}, but {other} as"
                f" {written(ratios.varying(unit).expression)}. Remove one of them or, if one variable is the time,"
                ' name it, as in time = "t".'
            )


def _described(ratios: Ratios, ratio: Ratio) -> str:
    return ratios.text(ratio.term) + (f" in {ratio.relation.label}" if ratio.relation.label else "")
