"""The keys of a spec, each checked for its shape and brought to one spelling. What comes out is plain JSON."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from lnsgen.errors import SpecError, nearest
from lnsgen.spec import limits
from lnsgen.spec.data.reading import files_in, read_data
from lnsgen.spec.loading.regions import flatten_regions
from lnsgen.spec.syntax.labels import read_label, read_labelled_name
from lnsgen.spec.syntax.notation import brief, plain_infinity, read_level, read_name, read_number
from lnsgen.spec.syntax.parser import parse
from lnsgen.spec.syntax.typography import plain

Tables = dict[str, Any]
Reader = Callable[[Any, str], Any]
DEFINITIONS = ("define", "coordinates", "substitution", "groups")  # the tables that give a name a formula
APPEARANCE = ("labels", "shape")  # the tables that only say how results are shown


def check_keys(keys: Iterable[object], known: Iterable[str], where: str = "") -> None:
    """Refuse a key that is not known, and offer the nearest."""
    known = list(known)
    for key in keys:
        if key not in known:
            hint = nearest(str(key)[:200], known) or f" The keys are {', '.join(known)}."
            raise SpecError(f"{where and where + ': '}{brief(key)} is not a key.{hint}")


def read_table(table: object, where: str) -> Mapping[Any, Any]:
    if not isinstance(table, Mapping):
        raise SpecError(f"{where} is a table, with entries such as name = ...; not {brief(table)}.")
    _check_count(len(table), where)
    return table


def listed(items: object, where: str) -> list[Any]:
    """A list; one item may stand for itself."""
    items = list(items) if isinstance(items, list | tuple) else [items]
    _check_count(len(items), where)
    return items


def read_text(text: object, where: str) -> str:
    """Mathematics, as plain text. A bare number counts."""
    if isinstance(text, bool):
        raise SpecError(f"{where}: {text} is not mathematics. In SymPy, write an equation as Eq(a, b), not a == b.")
    if isinstance(text, Real):
        return repr(read_number(text, where)).removesuffix(".0")
    if not isinstance(text, str):
        raise SpecError(f"{where}: {brief(text)} is not mathematics. Give it as text in quotes.")
    return plain(text)


def split_boundary(key: str, where: str) -> tuple[str, str]:
    """The variable and the position of "y = 0"."""
    variable, equals, position = plain(key).replace("->", "=").partition("=")
    if not equals:
        raise SpecError(f'{where}: {brief(key)} is not a boundary. Write it as in "y = 0" = ["u = 0", "v = 0"].')
    return read_name(variable, where), plain_infinity(position.strip())


def split_chain(condition: str) -> list[str]:
    """u = v = 0 is two conditions."""
    *lefts, right = (side.strip() for side in condition.split("="))
    chained = 1 < len(lefts) <= limits.UNKNOWNS and all(lefts) and not any("," in left for left in lefts[1:])
    return [f"{left} = {right}" for left in lefts] if chained else [condition]


def _check_count(count: int, where: str) -> None:
    if count > limits.ENTRIES:
        raise SpecError(f"{where} has {count:,} entries; the limit is {limits.ENTRIES:,}.")


def _title(title: object, where: str) -> str:
    if not isinstance(title, str) or len(title) > limits.TITLE_LENGTH:
        raise SpecError(f"{where} is text, within the limit of {limits.TITLE_LENGTH} characters; not {brief(title)}.")
    joiners = "\u200c\u200d"  # some scripts need these; other invisible characters go
    return " ".join("".join(sign if sign.isprintable() or sign in joiners else " " for sign in title).split())


def _names(items: object, where: str) -> list[str]:
    if isinstance(items, Mapping):
        raise SpecError(f'{where} is a list of names, as in {where} = ["a", "b"]; not a table.')
    items = items.replace(",", " ").split() if isinstance(items, str) else items
    return [read_name(item, where) for item in listed(items, where)]


def _number(item: object, where: str) -> float | str:
    number = read_number(item, where)
    return number if math.isfinite(number) else str(number)


def _start(item: object, where: str) -> Any:
    """Of a free constant. A complex one may have a pair: its real and imaginary parts."""
    item = [item.real, item.imag] if isinstance(item, complex) else item
    paired = isinstance(item, list | tuple) and len(item) == 2
    return [_number(part, where) for part in listed(item, where)] if paired else _number(item, where)


def _texts(items: object, where: str) -> list[str]:
    return [read_text(item, where) for item in listed(items, where)]


def _conditions(items: object, where: str) -> list[str]:
    return [condition for text in _texts(items, where) for condition in split_chain(text)]


def _boundary(key: object, where: str) -> str:
    """A boundary's key. One that is only a position, as in the SymPy form, gets its variable when it is merged."""
    text = read_text(key, where).replace("->", "=")
    text = plain_infinity(text)
    if "=" in text or text in ("wall", "edge"):
        text = " = ".join(split_boundary(text, where))  # which refuses a boundary's name in place of its position
    parse(text, where, sides=2 if "=" in text else 1)
    return text


def _unit(key: object, where: str) -> str:
    return read_text(key, where).replace("°C", "degC")


def _shape_key(key: object, where: str) -> str:
    check_keys([key], ("x", "y", "mirror", "stream"), where)
    return str(key)


def _table(read_entry: Reader, read_key: Reader = read_name) -> Reader:
    def read(table: object, where: str) -> Tables:
        entries: Tables = {}
        for key, entry in read_table(table, where).items():
            if _is_misplaced(key, entry):
                raise SpecError(f"{where}: `{key}` belongs at the top of the file, before the first [table].")
            name = read_key(key, where)
            if name in entries:
                raise SpecError(f"{where}: {name} is given twice.")
            label = name if name.isidentifier() else f'"{name}"'
            entries[name] = False if entry is False else read_entry(entry, f"{where}.{label}")
        return entries

    return read


def _is_misplaced(key: object, entry: object) -> bool:
    """Whether a key of the top has slipped into a table, as all do in TOML after a [table] line."""
    if key == "level":
        return type(entry) is int or entry == "full"
    if key in ("title", "extends"):
        return isinstance(entry, str)
    return isinstance(entry, list) and (key == "use" or _READERS.get(str(key)) is _names)


_READERS: dict[str, Reader] = {
    "title": _title,
    "variables": _names,
    "fields": _names,
    "unknowns": _names,
    "time": read_name,
    "level": read_level,
    "complex": _names,
    "frozen": _names,
    "constants": _names,
    "positive": _names,
    "data": _table(read_data),
    "define": _table(read_text),
    "equations": _table(read_text),
    "regions": _table(read_text),
    "add": _table(_texts),
    "conditions": _table(_conditions, _boundary),
    "coordinates": _table(read_text),
    "substitution": _table(read_text),
    "groups": _table(read_text),
    "free": _table(_start),
    "values": _table(_number),
    "outputs": _table(read_text),
    "profiles": _table(read_text),
    "guess": _table(read_text),
    "units": _table(_names, _unit),
    "labels": _table(read_label, read_labelled_name),
    "shape": _table(read_text, _shape_key),
}
KEYS = tuple(_READERS)


def canonical(keys: Mapping[str, Any], folder: Path | None = None) -> Tables:
    """One file's keys in their one spelling. False stays, for the merge with a parent to act on.

    The files that `data` names are read from the folder. With none, they are refused.
    """
    check_keys(keys, (*KEYS, "extends", "use"))
    keys = flatten_regions(keys)
    with files_in(folder):
        return {
            key: keys[key] is not False and _READERS[key](keys[key], key) for key in KEYS if keys.get(key) is not None
        }


def values_in(tables: Tables) -> dict[str, float]:
    """The spec's `values` as numbers. The tables hold infinity as text."""
    return {name: float(value) for name, value in tables.get("values", {}).items()}


def words_in(item: object, keys: bool = True) -> set[str]:
    """Every word that may be a name, in a text or in the texts of tables and lists; with `keys`, in their keys too."""
    if isinstance(item, dict):
        item = [*item, *item.values()] if keys else [*item.values()]
    if isinstance(item, list):
        return set().union(*(words_in(part, keys) for part in item))
    return set(re.findall(r"[A-Za-z]\w*", item)) if isinstance(item, str) else set()
