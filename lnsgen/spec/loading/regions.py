"""Equations that hold in one region, as in [equations."-1 < y < 0"], and the boundaries between which they do."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from lnsgen.errors import SpecError
from lnsgen.spec.statement import Boundary
from lnsgen.spec.syntax.notation import brief, plain_infinity, written
from lnsgen.spec.syntax.parser import parse
from lnsgen.spec.syntax.tree import ZERO
from lnsgen.spec.syntax.typography import plain

_RELATION = re.compile("([<>≤≥])=?")


def flatten_regions(keys: Mapping[str, Any]) -> Mapping[str, Any]:
    """The keys with one table of all the equations, and the region of each in `regions`.

    A name that several regions use is numbered: energy_1, energy_2.
    """
    given = keys.get("equations")
    if not isinstance(given, Mapping):
        return keys
    tables = {key: entry for key, entry in given.items() if isinstance(entry, Mapping) and _RELATION.search(str(key))}
    equations = {key: entry for key, entry in given.items() if key not in tables}
    uses = Counter([*equations, *(name for table in tables.values() for name in table)])
    seen, regions = Counter[str](), dict[str, str]()
    for region, table in tables.items():
        for name, equation in table.items():
            seen[name] += 1
            unique = name if uses[name] == 1 else f"{name}_{seen[name]}"
            if unique in equations:
                raise SpecError(f"equations: {unique} names two equations. Rename one.")
            equations[unique] = equation
            regions |= {} if equation is False else {unique: region}
    return {**keys, "equations": equations, "regions": regions} if tables else keys


def order_boundaries(boundaries: list[Boundary]) -> tuple[Boundary, ...]:
    """Of two, the finite one first. The whole line gets a boundary at 0, which is then its wall."""
    for index, boundary in enumerate(boundaries):
        for other in boundaries[:index]:
            if (other.variable, other.position) == (boundary.variable, boundary.position):
                raise SpecError(f'conditions: "{other.text}" and "{boundary.text}" are the same boundary.')
    first, *others = boundaries
    if len(others) > 1 or not first.is_infinite:
        return tuple(boundaries)
    if not others[0].is_infinite:
        return others[0], first
    return first, Boundary(first.variable, ZERO, (), f"{first.variable} = 0"), others[0]


def read_regions(tables: Mapping[str, Any], boundaries: Sequence[Boundary]) -> dict[str, tuple[int, int]]:
    """For each equation that has a region, the first and the last of its boundaries."""
    regions = tables.get("regions", {}).items()
    return {name: _span(text, boundaries) for name, text in regions if name in tables["equations"]}


def _span(text: str, boundaries: Sequence[Boundary]) -> tuple[int, int]:
    where, parts = f'equations."{text}"', [part.strip() for part in _RELATION.split(plain(text))]
    rising = {relation in "<≤" for relation in parts[1::2]}
    terms = parts[::2] if True in rising else parts[::-2]
    variables = {boundary.variable for boundary in boundaries}
    places = [place for place, term in enumerate(terms) if term in variables]
    if len(rising) != 1 or (len(terms), places) not in ((2, [0]), (2, [1]), (3, [1])):
        name = boundaries[0].variable
        raise SpecError(f'{where}: {brief(text)} is not a region. Write it as in "0 < {name} < 1" or "{name} > 0".')
    variable, sides = terms.pop(places[0]), []
    for term in terms:
        position = parse(plain_infinity(term), where)[0]
        found = [k for k, end in enumerate(boundaries) if (end.variable, end.position) == (variable, position)]
        if not found:
            raise SpecError(
                f"{where}: a region runs from one boundary to another, and {variable} = {written(position)} is none."
                f' Add "{variable} = {written(position)}" = [] to the conditions, in its place among the others.'
            )
        sides += found
    if len(sides) == 1:
        sides.append(0 if places == [0] else len(boundaries) - 1)
    if sides[0] == sides[1] or (len(boundaries) > 2 and (sides[0] > sides[1]) != (places == [0])):
        raise SpecError(f"{where}: the region is empty. List the boundaries from the lowest {variable} to the highest.")
    return min(sides), max(sides)
