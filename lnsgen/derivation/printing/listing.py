"""A derived system as text."""

import re
from collections.abc import Mapping
from typing import Any

from lnsgen.derivation.printing import layout
from lnsgen.derivation.printing.abridging import for_reading
from lnsgen.derivation.standard_form.reading import region_bounds
from lnsgen.derivation.system import System
from lnsgen.spec.syntax.notation import written, written_equation
from lnsgen.spec.syntax.tree import Node
from lnsgen.spec.wording import listed

WIDTH = 110


def as_dict(system: System) -> dict[str, Any]:
    """Each part in the spec's notation."""
    system = for_reading(system)
    regions = {name: " < ".join(map(written, bounds)) for name, bounds in region_bounds(system).items()}
    return {
        "title": system.title,
        "level": system.level,
        "closure": system.closure,
        "unknowns": [unknown.name for unknown in system.unknowns],
        "parameters": system.parameter_names,
        "equations": {name: written_equation(sides) for name, sides in layout.equations(system).items()},
        **({"regions": regions} if regions else {}),
        "conditions": {
            written_equation(where): ["similar"] * similar + list(map(written_equation, conditions))
            for where, conditions, similar in layout.places(system)
        },
        "abbreviations": _written(layout.abbreviations(system)),
        "outputs": _written(layout.outputs(system)),
        "profiles": _written(layout.profiles(system)),
        "notes": remarks(system),
    }


def _written(trees: Mapping[str, Node]) -> dict[str, str]:
    return {name: written(tree) for name, tree in trees.items()}


def as_text(system: System, more: Mapping[str, list[str]] | None = None) -> str:
    """`more` holds further sections, by heading."""
    parts = as_dict(system)

    def definitions(key: str) -> list[str]:
        return [name if name == text else f"{name} = {text}" for name, text in parts[key].items()]

    places = {name: f", for {region}" for name, region in parts.get("regions", {}).items()}
    sections = {
        "Equations": [f"{name}{places.get(name, '')}: {text}" for name, text in parts["equations"].items()],
        "Conditions": [f"{where}: {', '.join(texts) or 'none'}" for where, texts in parts["conditions"].items()],
        "Abbreviations": definitions("abbreviations"),
        "Outputs, at the wall": definitions("outputs"),
        "Profiles": definitions("profiles"),
        "Notes": parts["notes"],
        **(more or {}),
    }
    blocks = ["\n".join([heading, *map(_wrapped, lines)]) for heading, lines in sections.items() if lines]
    return "\n\n".join([f"{system.title}\n{level_text(system)}", *blocks])


def level_text(system: System) -> str:
    if system.xi is None:
        return "A similar problem: all levels are the same"
    if system.level == "full":
        return "The full PDE"
    return "Level 1, local similarity" if system.level == 1 else f"Level {system.level}, {system.closure} closure"


def remarks(system: System) -> list[str]:
    """What the derivation did that the equations do not show."""
    system = for_reading(system)
    integrated = [c for c in system.conditions if c.integrated and not c.along]
    return [
        *(f"The substitution satisfies {name} identically." for name in system.identities),
        *(f"{c.source} is integrated along the wall to {layout.condition_text(c, system)}." for c in integrated),
        *(f"{c.source} follows from the rest, and is dropped." for c in system.dropped if not c.along),
        *([f"This is the limit {listed(dict(system.pinned))}."] if system.pinned else []),
        *system.notes,
    ]


def _wrapped(text: str) -> str:
    """Indented, and broken between terms: outside brackets, unless a bracket is longer than a line."""
    pieces: list[str] = []
    whole = []
    for piece in re.split(r" (?=[-+=] )|(?<=[,.:]) ", text):
        whole.append(piece)
        joined = " ".join(whole)
        if joined.count("(") <= joined.count(")"):
            pieces += [joined] if len(joined) < WIDTH - 10 else whole
            whole = []
    lines = [" "]
    for piece in (*pieces, *whole):
        if len(lines[-1]) + len(piece) > WIDTH and lines[-1].strip():
            lines.append(" " * 5)
        lines[-1] += " " + piece
    return "\n".join(lines)
