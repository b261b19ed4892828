"""The entries of `conditions` that are no boundaries, but say where a march starts: "x = 0" = ["T = 1"]."""

from lnsgen.errors import SpecError
from lnsgen.spec.loading.tables import DEFINITIONS, Tables, split_boundary, words_in
from lnsgen.spec.statement import Start
from lnsgen.spec.syntax.parser import parse
from lnsgen.spec.syntax.scope import Scope
from lnsgen.spec.syntax.tree import Name

SIMILAR = "similar"


def split_starts(tables: Tables, parent: Tables | None = None) -> tuple[Tables, Tables]:
    """The tables with only boundaries in `conditions`, and the starts. A parent may declare the variables."""
    if not tables.get("conditions"):
        return tables, {}
    axes = _axes_along(parent or {}, tables)
    starts = {key: entry for key, entry in tables["conditions"].items() if _variable(key) in axes}
    boundaries = {key: entry for key, entry in tables["conditions"].items() if key not in starts}
    return tables | {"conditions": boundaries}, starts


def merge_starts(inherited: Tables, given: Tables) -> Tables:
    """A start replaces the parent's in the same variable."""
    for key, entry in given.items():
        if entry is False and key not in inherited:
            raise SpecError(f'conditions."{key}": false removes a start of the parent, which has none there.')
    replaced = {_variable(key) for key in given}
    kept = {key: entry for key, entry in inherited.items() if _variable(key) not in replaced}
    return kept | {key: entry for key, entry in given.items() if entry is not False}


def read_starts(starts: Tables, scope: Scope, xi: str | None, time: str | None) -> tuple[Start, ...]:
    found: dict[str, Start] = {}
    for key, texts in starts.items():
        where, (variable, position) = f'conditions."{key}"', split_boundary(key, "conditions")
        axis = _axis_of(variable, scope, xi, time)
        if axis is None:
            raise SpecError(f"{where}: no coordinate runs along {variable}, so the problem has nowhere to start.")
        if axis in found:
            raise SpecError(
                f'{where}: "{found[axis].text}" is a start already, and a march has only one. A boundary lies at a '
                f"value of {scope.variables[-1]}, the last of `variables`, which runs across the layer."
            )
        node = scope.resolve(parse(position, where)[0], where)
        if scope.reach(node):
            raise SpecError(f"{where}: a march starts at a fixed value of {variable}.")
        if not texts or (SIMILAR in texts and axis != xi):
            raise SpecError(
                f'{where}: give the profiles there, as in ["u = 0"]. "{SIMILAR}" starts a march along the wall.'
            )
        conditions = tuple(scope.equation(text, where) for text in texts if text != SIMILAR)
        found[axis] = Start(axis, variable, node, conditions, SIMILAR in texts, key)
    return tuple(found.values())


def _axis_of(variable: str, scope: Scope, xi: str | None, time: str | None) -> str | None:
    """The coordinate that measures a variable. If both depend on it, the one that depends on fewer others."""
    if variable in (xi, time):
        return variable
    holders = [axis for axis in (xi, time) if axis and variable in scope.reach(Name(axis))]
    return min(holders, key=lambda axis: len(scope.reach(Name(axis))), default=None)


def _variable(key: str) -> str:
    return key.partition("=")[0].strip()


def _axes_along(parent: Tables, child: Tables) -> set[str]:
    """The variables and coordinates that do not run across the layer. Nothing is parsed yet, so this reads the text."""
    *others, last = child.get("variables") or parent.get("variables") or [""]
    texts = {
        name: text
        for tables in (parent, child)
        for key in DEFINITIONS
        for name, text in (tables.get(key) or {}).items()
    }
    users: dict[str, list[str]] = {}
    for name, text in texts.items():
        for used in words_in(text):
            users.setdefault(used, []).append(name)
    across = [last]
    for name in across:  # which grows
        across += users.pop(name, [])
    return {*others, *(parent.get("coordinates") or ()), *(child.get("coordinates") or ())} - set(across)
