"""What each name is shown as: the spec's label for it, and its unit."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from lnsgen.numerics.text.decimals import decimals
from lnsgen.numerics.unfolding import COMPLEX_PARTS
from lnsgen.spec.problem import Problem
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.tree import FUNCTIONALS, Call, Derivative, Name, Node, map_children, names_in
from lnsgen.spec.syntax.typesetting import GREEK, latex, latex_name, width
from lnsgen.spec.units.check import output_units

LONGEST_FORMULA = 24  # letters that fit along an axis


@dataclass(frozen=True)
class Naming:
    labels: dict[str, str] = field(default_factory=dict)  # the spec's own, in LaTeX
    inferred: dict[str, str] = field(default_factory=dict)  # for names that are no symbols
    units: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> "Naming":
        """Where problems differ, the first decides."""
        naming = cls()
        for problem in reversed(list(dict.fromkeys(problems))):
            naming.labels.update(problem.tables.get("labels", {}))
            naming.inferred.update(_inferred(problem.statement))
            naming.units.update(_constant_units(problem) | output_units(problem))
        return naming

    def latex(self, name: str) -> str:
        """A derivative takes the label of its unknown, with the primes."""
        known, stem = self.inferred | self.labels, name.rstrip("'")
        if name in known or stem not in known:
            return known.get(name) or latex_name(name)
        simple = re.fullmatch(r"\\?[A-Za-z]+", known[stem])
        return (known[stem] if simple else f"({known[stem]})") + name[len(stem) :]


NAMING: ContextVar[Naming] = ContextVar("naming", default=Naming())  # noqa: B039


@contextmanager
def presenting(problems: Iterable[Problem], digits: int | None = None) -> Iterator[None]:
    """Tables and figures that are made within this have the problems' labels and units, and so many decimals."""
    token = NAMING.set(Naming.of(problems))
    try:
        with decimals(digits):
            yield
    finally:
        NAMING.reset(token)


def latex_unit(unit: str) -> str:
    unit = re.sub(r"[^A-Za-z0-9^()/.*-]", "", unit).replace("**", "^")
    unit = re.sub(r"\^(?:\(([^()]*)\)|(-?[\d.]+))", lambda power: f"^{{{power[1] or power[2]}}}", unit)
    return r"\mathrm{" + unit.replace("*", r"\,").replace("degC", r"{}^{\circ}C") + "}"


def _constant_units(problem: Problem) -> dict[str, str]:
    statement = problem.statement
    if not statement.dimensional:
        return {}
    constants = {*statement.dimensional, *statement.variables}
    units = problem.tables.get("units", {}).items()
    return {name: unit for unit, names in units for name in constants.intersection(names) if unit != "1"}


def _inferred(statement: Statement) -> dict[str, str]:
    """Re g for g_re; and f''(0) for an output named fpp, or anything else that spells a formula in letters."""
    found = {
        f"{name}{part}{primes}": rf"\mathrm{{{part[1:].title()}}}\,{latex_name(name + primes)}"
        for name in statement.complex
        for part in COMPLEX_PARTS
        for primes in ("", "'", "''")
    }
    stems = "|".join(re.escape(name[:k]) for name in statement.unknowns for k in range(1, len(name) + 1))
    spelt = re.compile(rf"(minus|neg|m)?_?(d+\d?_?({stems})|({stems})_?(p+|prime))_?(0|w|wall)?")
    physical = {*statement.substitution, *statement.define, *(statement.variables if statement.coordinates else ())}
    for table, place in (statement.outputs, statement.wall.position), (statement.profiles, None):
        for name, node in table.items():
            if spelt.fullmatch(name) and name not in GREEK and physical.isdisjoint(names_in(node)):
                formula = latex(_with_primes(node, statement, place))
                formula = formula.replace(r"\left(", "(").replace(r"\right)", ")")
                found |= {name: formula} if width(formula) <= LONGEST_FORMULA else {}
    return found


def _with_primes(node: Node, statement: Statement, place: Node | None) -> Node:
    """The tree with each unknown, and each derivative of one across the layer, written as f'' or as f''(place)."""
    match node:
        case Name(name) if name in statement.unknowns:
            return Call(name, (place,)) if place else node
        case Derivative(Name(name), by) if name in statement.unknowns and set(by) == {statement.eta}:
            return Call(name + "'" * len(by), (place,)) if place else Name(name + "'" * len(by))
        case Call("at", (operand, elsewhere)):
            return _with_primes(operand, statement, elsewhere)
        case Call(function) if function in FUNCTIONALS:
            place = None
    return map_children(lambda child: _with_primes(child, statement, place), node)
