"""A spec's tables as the text of a TOML file."""

import json
import re

from lnsgen.spec.loading.tables import Tables


def as_toml(tables: Tables, comment: str) -> str:
    """The comment, then the keys that are no tables, then the tables."""
    heading = [f"# {line}".rstrip() for line in comment.splitlines()]
    plain = [_entry(key, item) for key, item in tables.items() if not isinstance(item, dict)]
    sections = [
        [f"[{key}]", *(_entry(name, item) for name, item in table.items())]
        for key, table in tables.items()
        if isinstance(table, dict)
    ]
    return "\n\n".join("\n".join(lines) for lines in (heading, plain, *sections) if lines) + "\n"


def _entry(key: str, item: object) -> str:
    return f"{key if re.fullmatch('[A-Za-z0-9_]+', key) else _value(key)} = {_value(item)}"


def _value(item: object) -> str:
    if isinstance(item, dict):
        return "{ " + ", ".join(_entry(name, entry) for name, entry in item.items()) + " }"
    if isinstance(item, list):
        return f"[{', '.join(map(_value, item))}]"
    # JSON's strings, numbers and booleans are TOML's too.
    return repr(item).removesuffix(".0") if isinstance(item, float) else json.dumps(item, ensure_ascii=False)
