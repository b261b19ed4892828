"""The check of dimensions, on the syntax trees. Names with no listed unit get the one that the terms need."""

import math
from fractions import Fraction
from functools import partial
from itertools import count

from lnsgen.errors import SpecError
from lnsgen.spec import limits
from lnsgen.spec.problem import Problem
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.functions import Function, function_named
from lnsgen.spec.syntax.notation import written
from lnsgen.spec.syntax.parser import parse
from lnsgen.spec.syntax.tree import (
    Call,
    Derivative,
    Literal,
    Name,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Reciprocal,
    Sum,
    terms_in,
)
from lnsgen.spec.units.dimensions import (
    BASE_UNITS,
    UNITS,
    USUAL,
    Dimension,
    Exponent,
    combined,
    is_coherent,
    lowest_terms,
    open_names,
    spelt,
    with_products,
    without_prefix,
)
from lnsgen.spec.units.unit_constraints import Agreement, check_agreements, commonest, with_inferred
from lnsgen.storage.files import cached_json


def check_units(problem: Problem) -> None:
    """If the spec lists `units`, refuse the first term whose dimensions differ from its neighbours'."""
    if units := problem.tables.get("units"):
        check_agreements(_Survey(problem.statement, units).agreements)
        for unit, names in units.items():
            if not is_coherent(unit) and (valued := [name for name in names if name in problem.statement.dimensional]):
                raise SpecError(
                    f'units."{unit}": {valued[0]} has a value, and lnsgen converts none. Give it in SI units without a'
                    " prefix, and list it under those."
                )


def output_units(problem: Problem) -> dict[str, str]:
    """The unit of each output that has one, as far as the spec's `units` tell."""
    if not problem.statement.dimensional or not (units := problem.tables.get("units")):
        return {}

    def infer() -> dict[str, str]:
        survey = _Survey(problem.statement, units)
        outputs = {name: survey.dimension(node, name) for name, node in problem.statement.outputs.items()}
        inferred, found = check_agreements(survey.agreements), {}
        for name, dimension in outputs.items():
            dimension = with_inferred(inferred, dimension)
            if dimension and not open_names(dimension):
                spellings = (unit for unit in (*units, *USUAL) if survey.unit(unit, "units") == dimension)
                found[name] = next(filter(is_coherent, spellings), spelt(dimension))
        return found

    return cached_json(f"units {problem.fingerprint}", infer)


class _Survey:
    """Walks the whole statement and collects its agreements."""

    def __init__(self, statement: Statement, units: dict[str, list[str]]) -> None:
        self.agreements: list[Agreement] = []
        self.eta = statement.eta
        self.definitions = {
            name: (key, node) for key in ("define", "substitution") for name, node in getattr(statement, key).items()
        }
        self.formulas = statement.define | statement.groups
        self.serial = count()
        self.unlisted: set[str] = set()
        self.symbols: set[str] = set()
        self.known = self.listed(units)
        self.survey(statement)

    def listed(self, units: dict[str, list[str]]) -> dict[str, Dimension]:
        known: dict[str, Dimension] = {}
        for unit, names in units.items():
            dimension = self.unit(unit, f'units."{unit}"')
            for name in names:
                if known.setdefault(name, dimension) != dimension:
                    raise SpecError(f"units: {name} is listed under two different units.")
        return known

    def survey(self, statement: Statement) -> None:
        listed = list(self.known)
        scaled_unknowns = statement.unknowns if statement.coordinates else ()
        for name in (*statement.coordinates, *statement.groups, *scaled_unknowns):
            if self.known.setdefault(name, {}):
                raise SpecError(f"units: {name} is a coordinate, a group or an unknown, and so has no unit.")
        for name, (key, node) in self.definitions.items():
            if name in listed:
                self.agree(f"{key}.{name}", Name(name), node)
            else:
                self.dimension(Name(name), "")
        for key in ("coordinates", "groups"):
            for name, node in getattr(statement, key).items():
                self.agree(f"{key}.{name}", node, reason=f"{key} are dimensionless")
        for name, equation in statement.equations.items():
            self.agree(f"equations.{name}", *equation.sides)
        for boundary in statement.places:
            self.agree(f'conditions."{boundary.text}"', Name(boundary.variable), boundary.position)
            for condition in boundary.conditions:
                self.agree(f'conditions."{boundary.text}": {condition.text}', *condition.sides)
        is_scaled = statement.coordinates and not statement.dimensional
        for key in ("outputs", "profiles"):
            for name, node in getattr(statement, key).items():
                self.agree(f"{key}.{name}", node, reason=f"{key} are dimensionless" if is_scaled else "")

    def agree(self, where: str, *nodes: Node, reason: str = "") -> Dimension:
        terms = [(term, self.dimension(term, where)) for node in nodes for term in terms_in(node)]
        self.agreements.append(Agreement(where, terms, reason))
        return {} if reason else terms[commonest([dimension for _, dimension in terms])][1]

    def dimension(self, node: Node, where: str) -> Dimension:
        of = partial(self.dimension, where=where)
        match node:
            case Number(0) | Literal("inf"):
                return {f"?{next(self.serial)}": Fraction(1)}  # it has whatever unit is needed
            case Name(name):
                return self.named(name)
            case Negative(operand) | Call("peak" | "mean", (operand, *_)):
                return of(operand)
            case Reciprocal(operand):
                return combined((of(operand), -1))
            case Sum():
                return self.agree(where, node)
            case Product(factors):
                return combined(*((of(factor), 1) for factor in factors))
            case Power(base, exponent):
                self.agree(where, exponent, reason="an exponent is dimensionless")
                return combined((dimension, self.exponent(exponent))) if (dimension := of(base)) else {}
            case Derivative(operand, by):
                return combined((of(operand), 1), *((self.named(axis), -1) for axis in by))
            case Call("integral", (operand, *by)):
                return combined((of(operand), 1), (of(by[0]) if by else self.named(self.eta), 1))
            case Call("at", (operand, position)):
                self.agree(where, Name(self.eta), position)
                return of(operand)
            case Call(name, arguments) if function := function_named(name):
                return self.of_call(function, arguments, where)
            case Call(table, (argument,)):
                self.agree(where, Name(f"the argument of {table}"), argument)
                return self.named(f"{table}(...)" if table in self.definitions else table)
        return {}

    def of_call(self, function: Function, arguments: tuple[Node, ...], where: str) -> Dimension:
        match function.dimensions:
            case "root":
                return combined((self.dimension(arguments[0], where), Fraction(1, 2)))
            case "same":
                return self.agree(where, *arguments)
            case "cases":
                for condition in arguments[1::2]:
                    self.dimension(condition, where)
                return self.agree(where, *arguments[::2])
            case "test":
                self.agree(where, *arguments)
            case "number":
                self.agree(where, *arguments, reason=f"the argument of {function.name} is dimensionless")
        return {}

    def named(self, name: str) -> Dimension:
        if name not in self.known and name in self.definitions:
            key, node = self.definitions[name]
            self.known[name] = self.dimension(node, f"{key}.{name}")
        if name not in self.known:
            _admit(self.unlisted, name, limits.INFERRED_UNITS, "names have no listed unit")
        dimension = self.known.get(name, {f"?{name}": Fraction(1)})
        if name in self.definitions and any(unit[1].isdigit() for unit in open_names(dimension)):
            return {f"?{next(self.serial)}": Fraction(1)}  # a name for 0
        return dimension

    def unit(self, text: str, where: str) -> Dimension:
        def read(node: Node) -> Dimension:
            match node:
                case Number():
                    return {}
                case Name(name):
                    name = without_prefix(name, where)
                    return {name: Fraction(1)} if name in BASE_UNITS else self.unit(UNITS[name], where)
                case Reciprocal(operand):
                    return combined((read(operand), -1))
                case Product(factors):
                    return combined(*((read(factor), 1) for factor in factors))
                case Power(base, exponent):
                    return combined((read(base), self.exponent(exponent)))
            raise SpecError(f"{where}: a unit is a product of powers, as in W/(m^2*K) or Pa*s^n.")

        return read(parse(with_products(text), where)[0])

    def exponent(self, node: Node) -> Exponent:
        """Names stay symbols, so that the units agree for every value that they may be given."""
        match node:
            case Number(value):
                return value
            case Name(name) if name in self.formulas:
                return self.exponent(self.formulas[name])
            case Negative(operand):
                return -self.exponent(operand)
            case Reciprocal(operand) if (divisor := self.exponent(operand)) != 0:
                return 1 / divisor
            case Sum(terms):
                return lowest_terms(sum(map(self.exponent, terms)))
            case Product(factors):
                return lowest_terms(math.prod(map(self.exponent, factors)))
            case Power(base, Number(2)):
                return self.exponent(Product((base, base)))
        from sympy import Symbol

        _admit(self.symbols, written(node), limits.EXPONENT_NAMES, "parameters stand in exponents of units")
        return Symbol(written(node))


def _admit(names: set[str], name: str, limit: int, what: str) -> None:
    names.add(name)
    if len(names) > limit:
        raise SpecError(f"units: more {what} than the limit of {limit} allows.")
