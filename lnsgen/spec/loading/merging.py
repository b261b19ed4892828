"""A child's tables laid over its parent's, and the terms of `add` joined to their equations."""

from collections.abc import Collection

from lnsgen.errors import SpecError, nearest
from lnsgen.spec.loading.starts import merge_starts, split_starts
from lnsgen.spec.loading.tables import KEYS, Tables, words_in
from lnsgen.spec.syntax.parser import parse
from lnsgen.spec.syntax.tree import ZERO, Negative, Node

# The names in each child's `values`, since a child's group overrides its parent's constants. `Problem` takes it out.
GENERATIONS = "generations"


def merge(parent: Tables, child: Tables) -> Tables:
    """Both are canonical. The result has no `add`, no False and no empty entry."""
    (parent, inherited_starts), (child, starts) = split_starts(parent), split_starts(child, parent)
    merged = dict(parent)
    if "title" in parent and "title" not in child:
        merged["title"] = parent["title"].removesuffix(" (modified)")[:480] + " (modified)"
    for key, given in child.items():
        inherited = parent.get(key, {})
        if key == "add":
            merged["equations"] = _with_terms(merged.get("equations") or {}, given, merged.get("data") or ())
        elif given is False:
            merged[key] = None
        elif key == "conditions":
            merged[key] = _boundaries(inherited, given, merged.get("variables"))
        elif key == "units":
            merged[key] = _units(inherited, given)
        elif key in ("constants", "positive"):
            merged[key] = list(dict.fromkeys([*inherited, *given]))
        else:
            merged[key] = _entries(inherited, given, key) if isinstance(given, dict) else given
    if merged.get("conditions"):
        merged["conditions"] = merged["conditions"] | merge_starts(inherited_starts, starts)
    if parent.get("labels") and merged.get("labels"):  # a parent's label goes with the name that the child removes
        gone = names_in_tables(parent) - names_in_tables(merged) - set(child.get("labels") or ())
        merged["labels"] = {name: label for name, label in merged["labels"].items() if name not in gone}
    if parent.get("values") and child.get("values"):
        merged[GENERATIONS] = [*parent.get(GENERATIONS, ()), list(child["values"])]
    return {key: merged[key] for key in (*KEYS, GENERATIONS) if merged.get(key)}


def names_in_tables(tables: Tables) -> set[str]:
    """Every word that may be a name, from the keys and the formulas."""
    return words_in([table for key, table in tables.items() if key not in ("title", "labels")])


def _entries(inherited: Tables, given: Tables, key: str) -> Tables:
    for name, entry in given.items():
        if entry is False and name not in inherited:
            hint = nearest(name, inherited) or (" In SymPy, write Eq(a, b), not a == b." if key == "equations" else "")
            raise SpecError(f"{key}.{name}: false removes an entry of the parent, which has none of this name.{hint}")
    return {name: entry for name, entry in (inherited | given).items() if entry is not False}


def _units(inherited: Tables, given: Tables) -> Tables:
    """A child's names join the parent's under each unit, and leave the unit that they had."""
    moved = {name for names in given.values() for name in names or ()}
    kept = {unit: [name for name in names if name not in moved] for unit, names in inherited.items()}
    joined = {unit: False if names is False else kept.get(unit, []) + names for unit, names in given.items()}
    return {unit: names for unit, names in _entries(kept, joined, "units").items() if names}


def _boundaries(inherited: Tables, given: Tables, variables: list[str] | None) -> Tables:
    """A boundary replaces the parent's at the same position, or one that is removed. A new pair replaces both."""
    if not variables:
        raise SpecError('`variables` is missing. Give it as in variables = ["x", "y"], the last across the layer.')
    given = {key if "=" in key else f"{variables[-1]} = {key}": entry for key, entry in given.items()}
    places: list[tuple[str, list[str]] | None] = list(inherited.items())
    positions = [_position(key) for key in inherited]
    untouched, new = list(range(len(places))), []
    for key, entry in given.items():
        index = next((index for index in untouched if positions[index] == _position(key)), None)
        if index is not None:
            untouched.remove(index)
            places[index] = None if entry is False else (key, entry)
        elif entry is False:
            raise SpecError(f'conditions."{key}": false removes a boundary of the parent, which has none there.')
        else:
            new.append((key, entry))
    if new and len(both := [item for item in given.items() if item[1] is not False]) > 1:
        places, new = [], both
    filled = [place or (new.pop(0) if new else None) for place in places]
    if new and len(places) == 2:
        first, second = inherited
        raise SpecError(
            f'conditions."{new[0][0]}": the parent\'s boundaries are "{first}" and "{second}". To move one, remove '
            f'it, as in "{second}" = false, or give both.'
        )
    return dict(sorted(filter(None, filled + new), key=lambda place: place[0].endswith("= inf")))


def _position(key: str) -> Node:
    return parse(key, "conditions", sides=2)[1]


def _with_terms(equations: Tables, terms: Tables | bool, data: Collection[str]) -> Tables:
    equations = dict(equations)
    if not isinstance(terms, dict) or False in terms.values():
        raise SpecError("add: false cannot take a parent's terms back. Write the whole equation in `equations`.")
    for name, texts in terms.items():
        if name not in equations:
            hint = nearest(name, equations) or f" The equations are: {', '.join(equations) or 'none'}."
            raise SpecError(f"add.{name}: there is no equation of this name.{hint}")
        sides = [[side] if side else [] for side in _sides(equations[name], f"equations.{name}", 2, data)]
        for text in texts:
            *left, right = _sides(text, f"add.{name}", 2 if "=" in text else 1, data)
            if not left and not sides[1]:
                raise SpecError(
                    f"add.{name}: the right-hand side of {name} is 0, so a bare term is ambiguous. "
                    f'Write "{text} = 0" to add it on the left, or "0 = {text}" to add it on the right.'
                )
            sides[0] += filter(None, left)
            sides[1] += filter(None, [right])
        equations[name] = " = ".join(_sum(side) for side in sides)
    return equations


def _sides(text: str, where: str, count: int, data: Collection[str]) -> list[str]:
    """The text of each side, empty for 0. Each parses alone, so a sign can join them without brackets."""
    sides = zip(text.split("="), parse(text, where, count, data), strict=True)
    return ["" if node in (ZERO, Negative(ZERO)) else side.strip() for side, node in sides]


def _sum(terms: list[str]) -> str:
    signed = [f"{term[0]} {term[1:].lstrip()}" if term[0] in "+-" else f"+ {term}" for term in terms[1:]]
    return " ".join(terms[:1] + signed) or "0"
