"""The models, described for `lnsgen models` and for the page that lists them."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from lnsgen.spec.loading.tables import Tables
from lnsgen.spec.models.model import FORMULAS, PART, Model, bundled_models, find_model
from lnsgen.spec.wording import aligned, capitalised

NO_SOURCE = "Not checked against a published source."
WIDTH = 110
_HEADINGS = {"geometry": "Geometries", "fluid": "Fluids", "effect": "Effects", "wall": "Walls", "material": "Materials"}
_ACTIONS = {"define": "{} = {}", "add": "add to {}: {}", "wall": "at the wall: {1}", "edge": "at the edge: {1}"}
_ACTIONS |= {"equations": "{}: {}", "outputs": "output {} = {}", "profiles": "profile {} = {}", "values": "{} = {}"}


def describe(model: Model) -> Tables:
    """As plain JSON, with what it takes from parts that it shares with other models."""
    members = _with_parts(model)
    sections = [(condition, section) for member in members for condition, section in _sections(member)]
    included = (find_model(name) for member in members for name in member.includes)
    return {
        "name": model.name,
        "kind": model.kind,
        "title": model.title,
        "valid": model.valid,
        "source": model.source or None,
        "includes": [other.name for other in included if other.kind != PART],
        "needs": {tag: reason for member in members for tag, reason in member.needs.items()},
        "conflicts": {tag: reason for member in members for tag, reason in member.conflicts.items()},
        "role": model.role or None,
        "terms": [f"{condition}{term}" for condition, section in sections for term in _terms(section)],
        **{
            key: {name: entry for _, section in sections for name, entry in section.get(key, {}).items() if entry}
            for key in ("constants", "groups")
        },
    }


def _with_parts(model: Model) -> list[Model]:
    """Without the part that states the equations, which every geometry has."""
    parts = [part for part in map(find_model, model.includes) if part.kind == PART and "equations" not in part.body]
    return [model, *(member for part in parts for member in _with_parts(part))]


def _sections(model: Model) -> Iterator[tuple[str, Tables]]:
    yield "", model.body
    yield from ((f"with {condition}: ", section) for condition, section in model.when.items())
    yield from ((f"for each {tag} $: ", section) for tag, section in model.each.items())


def _terms(section: Tables) -> Iterator[str]:
    for key in (*FORMULAS[:2], "add", *FORMULAS[2:], "values"):
        for name, text in section.get(key, {}).items():
            yield f"no {name} in {key}" if text is False else _ACTIONS[key].format(name, " ".join(str(text).split()))


def model_list() -> str:
    """One line a model, under its kind."""
    width, blocks = max(len(model.name) for model in bundled_models()), []
    for kind, models in groupby(bundled_models(), key=lambda model: model.kind):
        lines = []
        for model in models:
            groups = ", ".join(describe(model)["groups"])
            lines.append(f"  {model.name:{width}}  {capitalised(model.title)}{groups and f' ({groups})'}")
        blocks.append("\n".join([kind, *lines]))
    return "\n\n".join(blocks)


def model_text(model: Model) -> str:
    """All that one model states."""
    facts = describe(model)
    setters = {group["sets"]: name for name, group in facts["groups"].items() if "sets" in group}
    constants = [
        [
            name,
            _default(entry) or (f"from {setters[name]}" if name in setters else ""),
            entry.get("unit", ""),
            entry.get("means", ""),
        ]
        for name, entry in facts["constants"].items()
    ]
    groups = [[f"{name} = {g['formula']}", _default(g), g.get("means", "")] for name, g in facts["groups"].items()]
    blocks = {
        "Terms": facts["terms"],
        "Constants, with their defaults": aligned(constants, indent=0, gap=2),
        "Groups, with their defaults": aligned(groups, indent=0, gap=2),
        "Includes": facts["includes"],
        "Needs": [f"{tag}: {reason}" for tag, reason in facts["needs"].items()],
        "Conflicts with": [f"{tag}: {reason}" for tag, reason in facts["conflicts"].items()]
        + [f"any other {model.role}"] * bool(model.role),
    }
    head = f"{model.name} ({model.kind}): {capitalised(model.title)}\n{textwrap.fill(model.valid, WIDTH)}".rstrip()
    parts = ["\n  ".join([f"{title}:", *lines]) for title, lines in blocks.items() if lines]
    return "\n\n".join(
        [
            head,
            *parts,
            textwrap.fill(
                f"Source: {model.source or NO_SOURCE}", WIDTH, break_long_words=False, break_on_hyphens=False
            ),
        ]
    )


def _default(entry: Tables) -> str:
    return f"{entry['value']:g}" if "value" in entry else ""


def model_tables() -> str:
    """The part of docs/models.md that lists the models, in Markdown."""
    models, blocks = [describe(model) for model in bundled_models()], []
    for kind, alike in groupby(models, key=lambda facts: facts["kind"]):
        rows = [
            [f"`{facts['name']}`", f"{capitalised(facts['title'])}. {facts['valid']}", _parameters(facts)]
            for facts in alike
        ]
        blocks += [
            f"### {_HEADINGS[kind]}",
            _table(("Model", "What it is, and where it holds", "Parameters and defaults"), rows),
        ]
    refusals = [
        [f"`{facts['name']}`", tag, capitalised(reason)]
        for facts in models
        for tag, reason in facts["conflicts"].items()
    ]
    roles = ", ".join(f"one {role}" for role in dict.fromkeys(facts["role"] for facts in models) if role)
    unchecked = ", ".join(f"`{facts['name']}`" for facts in models if not facts["source"])
    blocks += [
        "### Conflicts",
        f"A problem has at most {roles}. These combinations are refused too.",
        _table(("Model", "Conflicts with", "Why"), refusals),
        "### Sources",
        _table(
            ("Model", "What it was checked against"),
            [[f"`{facts['name']}`", facts["source"]] for facts in models if facts["source"]],
        ),
        f"The others have not been checked against a published source: {unchecked}.",
    ]
    return "\n\n".join(blocks)


def _parameters(facts: Tables) -> str:
    """The groups, and the constants that have a default of their own."""
    entries = facts["groups"] | {name: entry for name, entry in facts["constants"].items() if "value" in entry}
    units = {name: f" {entry['unit']}" for name, entry in entries.items() if entry.get("unit", "1") != "1"}
    return ", ".join(
        f"`{name}`" + f" = {_default(entry)}{units.get(name, '')}" * ("value" in entry)
        for name, entry in entries.items()
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("*", r"\*") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])
