"""Why the scaling is what it is, for `lnsgen scale`."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill

from sympy import Expr, Symbol

from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.scaling.balance import Pair, scales_from
from lnsgen.derivation.scaling.flow import THICKNESS, FieldJet
from lnsgen.derivation.scaling.groups import Groups
from lnsgen.derivation.scaling.monomials import Monomial, Solved
from lnsgen.derivation.scaling.origins import shown
from lnsgen.derivation.scaling.printing.names import Names
from lnsgen.derivation.scaling.ratios import Ratio, Ratios
from lnsgen.spec.loading.tables import Tables
from lnsgen.spec.wording import aligned

WIDTH = 110  # of a paragraph


def explain(ratios: Ratios, groups: Groups, names: Names, ordinary: Tables, obstacles: str) -> str:
    xi = next((name for name in list(ordinary["coordinates"])[:-1] if name != ordinary.get("time")), None)
    changing = [ratio for ratio in ratios.all if groups.power_left(ratio) != 0]
    sections = [
        _balance(ratios, changing),
        _scales(ratios, names),
        _growth(ratios, groups, changing, xi),
        _verdict(ratios, changing, obstacles, xi),
        _alternatives(ratios, names),
        _substitution(ordinary, groups, names),
    ]
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def name_obstacles(ratios: Ratios, infinite: Sequence[Ratio]) -> str:
    if unconfined := ratios.balance.faults.unconfined:
        return f"Where the layer starts, no term of its equation holds {' or '.join(unconfined)} to the layer."
    if not infinite:
        return ""
    listed = "; ".join(dict.fromkeys(f"{ratios.text(r.term)} ({_where(r, ratios)})" for r in infinite))
    return (
        f"No scaling keeps every term finite beside diffusion where the layer starts. These stand in the way: {listed}."
    )


def _start(ratios: Ratios) -> str:
    origins = ratios.relations.origins
    for axis in origins.axes:
        if axis.distance != axis.variable:
            return f"where {written(shown(axis.distance, origins))} vanishes"
    return f"at {ratios.distances[0]} = 0" if ratios.distances else ""


def _balance(ratios: Ratios, changing: Sequence[Ratio]) -> Iterator[str]:
    start = _start(ratios)
    yield f"The layer starts {start}. There these terms balance:" if start else "These terms balance:"
    rows = []
    for relation in ratios.relations.all:
        terms = [ratio.term for ratio in ratios.all if ratio.relation is relation and ratio not in changing]
        if relation.kind == "equation":
            rows.append([relation.label, ", ".join(map(ratios.text, terms))])
    rows += [[stream.equation, "is satisfied by the stream function"] for stream in ratios.relations.streams]
    yield from aligned(rows)


def _reason(ratios: Ratios, pair: Pair) -> str:
    if pair.relation is None:
        return "the gap" if THICKNESS in pair.first.size else "its far value"
    if pair.relation.kind in ("equation", "inner"):
        return f"{ratios.text(pair.first)} ~ {ratios.text(pair.second)}"
    return pair.relation.label


def _labels(ratios: Ratios) -> dict[Symbol, str]:
    relations = ratios.relations
    labels = {scale: written(shown(FieldJet(field), relations.origins)) for field, scale in relations.scales.items()}
    return {axis.distance: axis.variable.name for axis in relations.origins.axes} | labels | {THICKNESS: "thickness"}


def _scales(ratios: Ratios, names: Names) -> Iterator[str]:
    yield "That gives the scales:"
    yield from _scale_table(ratios, names, ratios.balance.scales, ratios.balance.pairs)


def _scale_table(ratios: Ratios, names: Names, scales: Solved, pairs: Mapping[Expr, Pair]) -> list[str]:
    labels = _labels(ratios)
    return aligned(
        [[labels[s], names.product(scales[s]), f"from {_reason(ratios, pair)}"] for s, pair in pairs.items()]
    )


def _where(ratio: Ratio, ratios: Ratios) -> str:
    return ratio.relation.label or f"beside {ratios.text(ratio.relation.terms[0])}"


def _growth(ratios: Ratios, groups: Groups, changing: Sequence[Ratio], xi: str | None) -> Iterator[str]:
    rows = [
        (
            _where(ratio, ratios),
            ratios.text(ratio.term),
            written(shown(ratios.varying(ratio.size).expression, ratios.relations.origins)),
            written(groups.coefficient(ratio, Symbol(xi or "xi"))),
        )
        for ratio in changing
    ]
    if rows:
        yield "Beside that balance, the other terms change along the layer:"
        yield from aligned([("where", "term", "goes as", "coefficient"), *dict.fromkeys(rows)])


def _verdict(ratios: Ratios, changing: Sequence[Ratio], obstacles: str, xi: str | None) -> Iterator[str]:
    if xi is None:
        yield "Every term keeps its size beside the others, so the problem is similar."
        if _start(ratios).startswith("where"):
            variable = next(a.variable for a in ratios.relations.origins.axes if a.distance != a.variable)
            yield f'For a layer that starts at {variable} = 0, give the far values there: "{variable} = 0" = [...].'
        return
    if obstacles:
        remedy = "So the PDE cannot be marched from there. The truncations still apply, as with --level 2."
        yield fill(f"{obstacles} {remedy}", WIDTH)
    elif any(start.position != 0 for start in ratios.relations.flow.starts):
        yield f"The PDE is marched in {xi} from the start that the spec gives."
    else:
        yield f"No term is infinite where the layer starts, so the PDE can be marched in {xi}."
    growing = [r for r in changing if r.relation.kind != "inner" and ratios.growth(r.size) > ratios.growth(Monomial())]
    if growing:
        fastest = max(ratios.growth(ratio.size) for ratio in growing)
        rulers = [f"{ratios.text(r.term)} ({r.relation.label})" for r in growing if ratios.growth(r.size) == fastest]
        yield fill(f"Far downstream the balance gives way to what grows fastest: {'; '.join(rulers)}.", WIDTH)


def _alternatives(ratios: Ratios, names: Names) -> Iterator[str]:
    balance = ratios.balance

    def described(pairs: dict[Expr, Pair]) -> list[str]:
        scales = scales_from(ratios.relations, pairs)
        changed = {scale: pair for scale, pair in pairs.items() if scales[scale] != balance.scales[scale]}
        return _scale_table(ratios, names, scales, changed)

    for pairs in balance.others:
        yield "This balance would serve as well, and gives the same PDE solution:"
        yield from described(pairs)
    if balance.downstream and scales_from(ratios.relations, balance.downstream) != balance.scales:
        yield "Far downstream these scales hold. They are not taken, since a term would be infinite at the start:"
        yield from described(balance.downstream)


def _substitution(ordinary: Tables, groups: Groups, names: Names) -> Iterator[str]:
    yield "The substitution:"
    formulas = names.define | ordinary["coordinates"] | ordinary["substitution"]
    yield from (f"  {name} = {text}" for name, text in formulas.items())
    if "groups" in ordinary:
        yield "\nThe groups:"
        rows = []
        for name, text in ordinary["groups"].items():
            means = groups.all[name].means if name in groups.all else ""
            frozen = "frozen" if name in ordinary.get("frozen", ()) else ""
            rows.append([f"{name} = {text}", ", ".join(filter(None, [means, frozen]))])
        yield from aligned(rows)
