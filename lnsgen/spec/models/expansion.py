"""A spec's keys as tables, over those of its parent or of the models that it uses."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lnsgen.errors import SpecError
from lnsgen.spec import limits
from lnsgen.spec.loading.files import in_file
from lnsgen.spec.loading.merging import merge
from lnsgen.spec.loading.tables import APPEARANCE, Tables, canonical, words_in
from lnsgen.spec.models.composition import Composition, compose
from lnsgen.spec.models.defaults import check_values_are_used, default_values
from lnsgen.spec.models.model import Model
from lnsgen.spec.models.selection import named_models, select_models
from lnsgen.spec.models.slots import Slots
from lnsgen.spec.syntax.parser import parse

COORDINATE = "xi"  # the group of this name is the coordinate along the wall
FALLBACK_LEVEL = 2  # where a term is infinite at the leading edge, so that the PDE has no start


def merge_keys(parent: Tables, keys: Mapping[str, Any], folder: Path) -> Tables:
    """One spec's keys over its parent's tables, or over those of the models in its `use`."""
    from lnsgen.spec.problem import Problem  # which imports this module

    own = canonical(keys, folder)
    if keys.get("use") is None:
        return merge(parent, own)
    if parent:
        raise SpecError("A spec has `use` or a parent, not both. Put all the models in one `use`.")
    with in_file("use"):
        named = named_models(keys["use"], folder)
        whole = compose(select_models(named))
    tables = expand(whole, {"title": _title(named)} | own)
    if (found := Problem.from_tables(tables).scaling) is None:
        raise SpecError("Models make a bare spec, which needs its `fields`.")
    stated = [table for key, table in found.tables.items() if key not in ("title", "values", "units", *APPEARANCE)]
    named_there = [list(found.tables.get(key, ())) for key in ("groups", "coordinates", "conditions")]
    check_values_are_used(own.get("values") or (), words_in([stated, named_there, COORDINATE], keys=False))
    if "level" in tables or found.marchable:
        return tables
    return merge(tables, {"title": tables.get("title"), "level": FALLBACK_LEVEL})


def _title(named: Sequence[Model]) -> str:
    titles = [model.title for model in sorted(named, key=lambda model: model.kind != "geometry")]
    return f"{titles[0]}{': ' if titles[1:] else ''}{', '.join(titles[1:])}"[: limits.TITLE_LENGTH]


def expand(whole: Composition, own: Tables) -> Tables:
    """The bare spec, with the spec's own tables on top. These may replace a slot, or `add` to one."""
    added = own.get("add") or {}
    equations = {*whole.formulas["equations"], *(own.get("equations") or ())}
    for name in [name for name in added if name not in equations and added[name] is not False]:
        for term in added.pop(name):
            whole.add(name, term, "")
    replaced = own.get("define") or {}
    given = {name: float(value) for name, value in (own.get("values") or {}).items() if value is not False}
    fields, data = [*whole.fields, *(own.get("fields") or ())], own.get("data") or ()
    slots = Slots(whole.formulas["define"], replaced, whole.variables, fields, data)
    tables = _filled(whole, slots)
    typed = [table for key, table in own.items() if key not in ("title", "values", *APPEARANCE)]
    tables["define"], needed = slots.definitions(words_in([tables, list(tables["conditions"]), typed], keys=False))
    constants = {name: entry for name, entry in whole.constants.items() if name in needed - {*replaced}}
    formulas = [source.get(key) or {} for source in (own, tables) for key in ("define", "groups", "coordinates")]
    trees = {name: parse(text, name, data=data)[0] for name, text in ChainMap(*formulas).items() if text is not False}
    tables |= {
        "variables": whole.variables,
        "fields": whole.fields,
        "positive": [name for name in constants if name in whole.positive],
        "values": default_values(whole, constants, trees, given),
        "units": _units(constants),
        "labels": _labels(whole, own),
        "shape": whole.appearance["shape"],
    }
    return merge(merge({}, canonical(tables)), {key: table for key, table in own.items() if table != {}})


def _filled(whole: Composition, slots: Slots) -> Tables:
    """The tables that hold mathematics, other than `define`."""

    def filled(key: str) -> dict[str, str]:
        return {name: slots.fill(text, f"{key}.{name}") for name, text in whole.formulas[key].items()}

    groups = {name: slots.fill(group["formula"], f"groups.{name}") for name, group in whole.groups.items()}
    return {
        **{key: filled(key) for key in ("equations", "outputs", "profiles")},
        "add": {name: [slots.fill(text, f"add.{name}") for text in texts] for name, texts in whole.terms.items()},
        "conditions": {place: list(filled(end).values()) for end, place in whole.boundaries.items()},
        "coordinates": {name: text for name, text in groups.items() if name == COORDINATE},
        "groups": {name: text for name, text in groups.items() if name != COORDINATE},
    }


def _units(constants: Tables) -> dict[str, list[str]]:
    units: dict[str, list[str]] = {}
    for name, entry in constants.items():
        if "unit" in entry:
            units.setdefault(entry["unit"], []).append(name)
    return units


def _labels(whole: Composition, own: Tables) -> dict[str, str]:
    """Of what the models state and the spec leaves alone: a label would be false for a formula that it replaces."""
    stated = {"groups": whole.groups, "outputs": whole.formulas["outputs"], "profiles": whole.formulas["profiles"]}
    kept = {
        name for key, table in stated.items() if own.get(key) is not False for name in table.keys() - own.get(key, ())
    }
    return {name: label for name, label in whole.appearance["labels"].items() if name in {*kept, *whole.constants}}
