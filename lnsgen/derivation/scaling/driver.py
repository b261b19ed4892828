"""The search, start to end: from the tables of a bare spec to those of an ordinary one."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sympy import S, Symbol

from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.scaling.balance import Balance, find_balance
from lnsgen.derivation.scaling.cache import Scaled
from lnsgen.derivation.scaling.flow import constant, read_flow
from lnsgen.derivation.scaling.groups import Group, Groups, frozen_terms, lone_constants
from lnsgen.derivation.scaling.monomials import Monomial, single
from lnsgen.derivation.scaling.origins import Origins, from_virtual_origin, measure_from_origins
from lnsgen.derivation.scaling.printing.explanation import explain, name_obstacles
from lnsgen.derivation.scaling.printing.names import Names
from lnsgen.derivation.scaling.printing.writing import Writer
from lnsgen.derivation.scaling.ratios import Ratio, Ratios, check_one_coordinate, choose_xi
from lnsgen.derivation.scaling.relations import Relations
from lnsgen.derivation.scaling.streams import Stream, find_streams
from lnsgen.derivation.scaling.terms import Term, defined_factors
from lnsgen.derivation.scaling.usual import group_names, usual_groups
from lnsgen.errors import SpecError
from lnsgen.spec.loading.tables import KEYS, Tables, split_boundary, words_in


@dataclass(frozen=True)
class Scaling:
    ratios: Ratios
    names: Names
    groups: Groups
    xi: Monomial | None
    length: Symbol  # it makes ξ dimensionless if no ratio can lend its constants
    needs_xi: bool


def find_scaling(tables: Tables) -> Scaled:
    _check_keys(tables)
    flow = read_flow(tables)
    if factors := defined_factors(tables, Origins(flow, {}, ())):
        flow = read_flow(tables, factors)
    streams = find_streams(flow)
    origins = measure_from_origins(flow, streams, tables.get("time"))
    started = {start.variable for start in flow.starts}
    scaling = None
    if virtual := from_virtual_origin(origins, streams, started):
        scaling = _scale(tables, virtual, streams)
    if scaling is None or scaling.needs_xi or any(scaling.ratios.balance.faults):
        scaling = _scale(tables, origins, streams)
    ordinary = _ordinary(tables, scaling)
    infinite = [ratio for ratio in scaling.ratios.all if _is_infinite(scaling, ratio)]
    starts_later = any(start.position != 0 for start in flow.starts)
    obstacles = "" if starts_later or not scaling.needs_xi else name_obstacles(scaling.ratios, infinite)
    return Scaled(ordinary, explain(scaling.ratios, scaling.groups, scaling.names, ordinary, obstacles), obstacles)


def _check_keys(tables: Tables) -> None:
    for key in ("unknowns", "substitution", "complex"):
        if key in tables:
            raise SpecError(f"A spec with `fields` is bare, and has no `{key}`. Remove one of the two keys.")
    for key in ("variables", "equations", "conditions"):
        if key not in tables:
            raise SpecError(f"`{key}` is missing. `lnsgen new my_plate --from air_plate` gives a spec to start from.")
    *along, across = tables["variables"]
    if len(tables.get("coordinates", ())) > 1 or across in words_in(tables.get("coordinates", {})):
        raise SpecError("coordinates: a bare spec may give only xi, the coordinate along the layer.")
    if "time" in tables and tables["time"] not in along:
        raise SpecError(f"time: in a bare spec it is one of the variables other than {across}.")


def _scale(tables: Tables, origins: Origins, streams: list[Stream]) -> Scaling:
    own, given = tables.get("groups", {}), next(iter(tables.get("coordinates", ())), None)
    relations = Relations(origins, streams, list(own), given)
    matches, frozen = usual_groups(relations), tables.get("frozen", [])
    balance, ignored = _balance_without(relations, frozen_terms(relations, matches, frozen))
    held = ignored | {match.term for match in matches if match.name in frozen}
    ratios, names = Ratios(relations, balance), Names(tables, relations)
    length = constant(next(n for n in ("L", "L_ref", "L_reference") if n not in words_in(tables)))
    starts = [start.variable for start in origins.flow.starts if start.variable in ratios.distances]
    xi: Monomial | None
    if given and ratios.varying(relations.named[given]):
        xi, lender = relations.named[given], None
        check_one_coordinate(ratios, xi, None, [ratio for ratio in ratios.all if ratios.varying(ratio.size)])
    else:
        # A start at a given x needs a ξ that is x over a length.
        held |= {term for relation in relations.all for term in relation.terms if starts}
        xi, lender = choose_xi(ratios, held, length) or (single(starts[0]) / single(length) if starts else None, None)
    if xi and lender:
        xi = xi.without(lone_constants(ratios, xi))
    groups = Groups(ratios, xi, names)
    for name in own:
        groups.add_own(name, relations.named[name], next((m.means for m in matches if m.name == name), ""))
    groups.add_usual(matches)
    groups.add_the_rest()
    for name in frozen:
        groups.freeze(name, relations.named.get(name))
    needs_xi = bool(starts) or any(groups.power_left(ratio) != 0 for ratio in ratios.all)
    # A group of the spec's that stands in no term is for an output, which may vary although the flow is similar.
    needs_xi |= bool(given) and not all(map(groups.stands_in_a_term, own))
    return Scaling(ratios, names, groups, xi, length, needs_xi)


def _balance_without(relations: Relations, frozen: list[set[Term]]) -> tuple[Balance, set[Term]]:
    """The balance that leaves out the terms of each frozen group, unless the layer cannot do without them."""
    ignored: set[Term] = set()
    balance = find_balance(relations, ignored)
    for terms in frozen:
        with suppress(SpecError):
            fewer = find_balance(relations, ignored | terms)
            if fewer.faults.severity <= balance.faults.severity:
                balance, ignored = fewer, ignored | terms
    return balance, ignored


def _is_infinite(scaling: Scaling, ratio: Ratio) -> bool:
    if scaling.xi is None or ratio.term in scaling.ratios.relations.switched_off:
        return False
    return scaling.ratios.growth(scaling.xi ** scaling.groups.power_left(ratio)) < scaling.ratios.growth(Monomial())


def _ordinary(tables: Tables, scaling: Scaling) -> Tables:
    names, writer = scaling.names, Writer(scaling.ratios, scaling.names)
    coordinates, time = _coordinates_along(tables, scaling)
    coordinates[writer.eta] = writer.eta_text()
    substitution = writer.substitution()
    written_out = tables.get("groups", {}) | tables.get("define", {})
    groups = {name: _group_text(group, written_out, scaling) for name, group in scaling.groups.all.items()}
    groups |= {factor.name: written_out[factor.name] for factor in scaling.ratios.relations.flow.factors}
    unused = {name: text for name, text in tables.get("coordinates", {}).items() if name not in coordinates}
    define = {name: text for name, text in tables.get("define", {}).items() if name not in groups}
    outputs = tables.get("outputs") or writer.default_outputs()
    found: dict[str, Any] = {
        "fields": None,
        "unknowns": list(writer.unknowns.values()),
        "time": time,
        "define": define | unused | names.define,
        "conditions": _conditions(tables, scaling),
        "coordinates": coordinates,
        "substitution": substitution,
        "positive": list(dict.fromkeys([*tables.get("positive", ()), *writer.positive(tables.get("values", ()))])),
        "groups": groups,
        "values": _values(tables, scaling, coordinates, groups),
        "outputs": {name: writer.with_places_in_eta(text) for name, text in outputs.items()},
    }
    return {key: table for key in KEYS if (table := (tables | found).get(key))}


def _coordinates_along(tables: Tables, scaling: Scaling) -> tuple[dict[str, str], str | None]:
    """ξ and the time, and the name of the latter."""
    names, ratios, given = scaling.names, scaling.ratios, tables.get("coordinates")
    coordinates, time = {}, None
    if scaling.needs_xi and scaling.xi is not None:
        coordinates = dict(given or {names.new(["xi"], may_have_value=True): names.product(scaling.xi)})
    for axis in ratios.relations.origins.axes:
        if axis.has_length:
            text = names.product(single(axis.distance) / ratios.balance.scales[axis.distance])
            if axis.variable.name == tables.get("time"):
                coordinates[time := names.new(["tau", "tau_t"], may_have_value=True)] = text
            elif coordinates.keys() - {time}:
                raise SpecError(
                    f"The layer changes along {' and '.join(tables['variables'][:-1])} independently. If one of them"
                    ' is the time, name it, as in time = "t".'
                )
            else:
                coordinates |= given or {names.new(["xi"], may_have_value=True): text}
    return coordinates, time


def _group_text(group: Group, written_out: dict[str, str], scaling: Scaling) -> str:
    local = Monomial() if scaling.xi is None else scaling.xi**group.local
    if group.is_own:
        return scaling.names.product(local, f"({written_out[group.name]})") if local else written_out[group.name]
    return scaling.names.product(group.size * local, *([written(S(group.factor))] if group.factor != 1 else []))


def _conditions(tables: Tables, scaling: Scaling) -> Tables:
    """Without a start that the scaling meets by itself."""
    flow = scaling.ratios.relations.flow
    kept = {place.key for place in flow.places}
    return {
        key: texts
        for key, texts in tables["conditions"].items()
        if key in kept or split_boundary(key, "conditions")[0] == tables.get("time")
    }


def _values(tables: Tables, scaling: Scaling, coordinates: Tables, groups: Tables) -> Tables:
    values = dict(tables.get("values", {}))
    for name in ("xi", *tables.get("coordinates", ())):  # a station means nothing to a similar problem
        if name not in coordinates and name not in words_in([tables["equations"], tables["conditions"]]):
            values.pop(name, None)
    used = words_in([table for key, table in tables.items() if key != "values"])
    for name in sorted(values.keys() & group_names() - used - groups.keys()):
        listed = ", ".join(f"{other} = {text}" for other, text in (coordinates | groups).items())
        raise SpecError(f"values.{name}: this problem has no group {name}. It has {listed}.")
    if scaling.length.name in words_in([coordinates, groups]):
        distance = scaling.ratios.varying(scaling.xi or Monomial())
        station = abs(
            scaling.ratios.relations.flow.number((distance ** (1 / next(iter(distance.values())))).expression)
        )
        is_given = all(str(base) in values for base in distance) and 0 < station < float("inf")
        values[scaling.length.name] = station if is_given else 1.0
    return values
