"""The spec that models make, written out in full with a note on each constant and group."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from lnsgen.spec.loading.writing import as_toml
from lnsgen.spec.models.catalogue import WIDTH
from lnsgen.spec.models.composition import compose
from lnsgen.spec.models.expansion import merge_keys
from lnsgen.spec.models.selection import named_models, select_models


def spec_text(use: str, remarks: Sequence[str]) -> str:
    """`use` has the names with commas between them. The remarks join the opening comment."""
    tables, named = merge_keys({}, {"use": use}, Path()), named_models(use, Path())
    whole = compose(select_models(named))
    notes = {name: entry.get("means", "") for name, entry in (whole.constants | whole.groups).items()}
    for name, entry in whole.constants.items():
        notes[name] += f", in {entry['unit']}" if entry.get("unit", "1") != "1" else ""
    for name, group in whole.groups.items():
        if group.get("sets") in notes:
            notes[group["sets"]] += f"; it gives {name} = {group['value']:g}"
    comment = (
        f"Built from the models {', '.join(model.name for model in named)}.\n"
        "To give a group in place of a constant, use --set, or put it in [values] and remove that constant.\n"
    )
    if "level" in tables:
        comment += "A term is infinite at the leading edge, so the PDE has no start, and the level is a truncation.\n"
    comment += "\n".join(textwrap.fill(remark, WIDTH) for remark in remarks)
    blocks = as_toml(tables, comment).split("\n\n")

    def annotated(line: re.Match[str]) -> str:
        return f"{line[0]}  # {note}" if (note := notes.get(line[1], "").lstrip(",; ")) else line[0]

    return "\n\n".join(
        re.sub(r"(?m)^(\w+) = .*", annotated, block) if block.startswith(("[groups]", "[values]")) else block
        for block in blocks
    )
