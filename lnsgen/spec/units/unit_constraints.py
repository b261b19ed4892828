"""Sets of terms whose dimensions must agree.

They are linear equations for the exponents of the names with no listed unit, solved by elimination.
The first that has no solution is the fault.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

from lnsgen.errors import SpecError
from lnsgen.spec.syntax.notation import written
from lnsgen.spec.syntax.tree import Node
from lnsgen.spec.units.dimensions import Dimension, combined, open_names, spelt


class Agreement(NamedTuple):
    where: str
    terms: list[tuple[Node, Dimension]]
    reason: str = ""  # why they must be dimensionless; empty if they must only agree


def check_agreements(agreements: list[Agreement]) -> dict[str, Dimension]:
    """Returns the dimensions that were inferred."""
    # Listed units come first, so that a slip is not absorbed by an inferred unit and blamed on a sound term.
    for agreement in agreements:
        _settle(agreement._replace(terms=[term for term in agreement.terms if not open_names(term[1])]), {})
    inferred: dict[str, Dimension] = {}
    for agreement in sorted(agreements, key=lambda item: max(len(open_names(term[1])) for term in item.terms)):
        _settle(agreement, inferred)
    return inferred


def with_inferred(inferred: dict[str, Dimension], dimension: Dimension) -> Dimension:
    return combined(*((inferred.get(unit, {unit: 1}), power) for unit, power in dimension.items()))


def _settle(agreement: Agreement, inferred: dict[str, Dimension]) -> None:
    current = partial(with_inferred, inferred)
    if not agreement.terms:
        return
    model, wanted = agreement.terms[commonest([current(dimension) for _, dimension in agreement.terms])]
    wanted = {} if agreement.reason else wanted
    for term, found in agreement.terms:
        gap = {} if found == wanted else current(combined((found, 1), (wanted, -1)))
        if names := open_names(gap):
            power = gap.pop(names[0])
            inferred[names[0]] = combined((gap, -1 / power))
            inferred.update({name: current(dimension) for name, dimension in inferred.items() if names[0] in dimension})
        elif gap:
            guessed = sorted(name[1:] for name in open_names(found | wanted) if name[1].isalpha())
            raise SpecError(
                f"{agreement.where}: the units do not agree. {written(term)} has {_described(current(found))}, but "
                + (agreement.reason or f"{written(model)} has {_described(current(wanted))}")
                + f". It lacks a factor with the unit {spelt(combined((gap, -1)))}, or `units` lists a name wrongly."
                + (f" The units of {', '.join(guessed)} were inferred from other terms." if guessed else "")
            )


def commonest(dimensions: list[Dimension]) -> int:
    """The index of the best-known dimension that most terms have."""
    keys = [frozenset(dimension.items()) for dimension in dimensions]
    votes = Counter(keys)
    return min(range(len(keys)), key=lambda index: (len(open_names(dimensions[index])), -votes[keys[index]]))


def _described(dimension: Dimension) -> str:
    return f"the unit {spelt(dimension)}" if dimension else "no unit"
