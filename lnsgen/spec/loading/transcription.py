"""A spec's keys with their SymPy objects turned into text, and the checks that only the SymPy form needs.

SymPy differentiates as the user writes, so a field that it takes for a constant has silently become 0 by now.
The checks refuse the declarations that allow this.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Basic, Equality, Symbol, sstr
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.logic.boolalg import BooleanAtom

from lnsgen.errors import SpecError, nearest
from lnsgen.spec.loading.tables import listed
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.scope import Scope
from lnsgen.spec.syntax.symbolic import Printer, name_of
from lnsgen.spec.syntax.tree import Name

_NAME_LISTS = ("variables", "fields", "unknowns", "complex", "frozen", "constants", "positive")
_DECLARING = ("variables", "fields", "unknowns", "define", "substitution", "coordinates", "groups", "free")


class Transcript:
    def __init__(self, keys: Mapping[str, Any], inherited_data: Iterable[str]) -> None:
        given = keys["data"] if isinstance(keys.get("data"), Mapping) else ()
        self._data = {*inherited_data, *(self._name(name, "data") for name in given)}
        self._printers: list[Printer] = []
        self._symbols: dict[str, Symbol] = {}
        self.keys = {key: self._key(key, item) for key, item in keys.items()}
        for printer in self._printers:
            for symbol in sorted(printer.symbols, key=str):
                self._meet(symbol, printer.where)
        # A Symbol is itself, however it is spelt.
        self._declare("constants", [name for name in self._symbols if "_" in name])
        self._declare("positive", [name for name, symbol in self._symbols.items() if symbol.is_positive])

    def check(self, statement: Statement, scope: Scope) -> None:
        for printer in self._printers:
            for symbol in sorted(printer.symbols, key=str):
                _check_symbol(name_of(symbol, printer.where), printer.where, statement, scope)
            for field in sorted(printer.functions, key=str):
                _check_function(field, printer.where, statement, scope)
            if printer.if_real and not statement.complex:
                raise SpecError(printer.if_real)
            allowed = {statement.eta, *statement.unknowns}
            if printer.boundary is not None:
                allowed |= {statement.variables[-1], *scope.fields, *scope.defined} - printer.distant
            if printer.fixed - allowed:
                raise SpecError(
                    f"{printer.where}: leave out the value given for {min(printer.fixed - allowed)}. Conditions hold "
                    f"at their boundary and outputs at the wall; at(e, 1) is an output at {statement.eta} = 1."
                )

    def _key(self, key: str, item: Any) -> Any:
        if key in (*_NAME_LISTS, "time") and not isinstance(item, Mapping | str | bool | None):
            names = [self._name(name, key) for name in listed(item, key)]
            return names[0] if key == "time" and len(names) == 1 else names
        if not isinstance(item, Mapping):
            return item
        entries = [self._entry(key, name, entry) for name, entry in item.items()]
        names = [name for name, _ in entries]
        if twice := [name for name in names if names.count(name) > 1]:
            raise SpecError(f"{key}: {twice[0]} is given twice.")
        return dict(entries)

    def _entry(self, key: str, name: Any, entry: Any) -> tuple[Any, Any]:
        if key == "units":
            name = sstr(name, abbrev=True) if isinstance(name, Basic) else name
            return name, entry is not False and [self._name(item, key) for item in listed(entry, key)]
        if key == "equations" and isinstance(entry, Mapping):  # a region, as in "0 < y < 1"
            return name, self._key(key, entry)
        if key == "conditions":
            name = self._formula(name, key)
            where, position = f'{key}."{name}"', str(name).rpartition("=")[2].strip()
            return name, entry is not False and [self._equation(item, where, position) for item in listed(entry, where)]
        name = self._name(name, key)
        where = f"{key}.{name}"
        if entry is False or key in ("values", "free", "data"):
            return name, entry
        if key == "add":
            terms = listed(entry, where)
            if any(isinstance(term, Basic) and term.is_zero for term in terms):
                raise SpecError(f"{where}: the term is 0. SymPy differentiates a plain Symbol to 0; use a Function.")
            return name, [self._formula(term, where) for term in terms]
        return name, self._equation(entry, where) if key == "equations" else self._formula(entry, where)

    def _name(self, item: Any, key: str) -> Any:
        if not isinstance(item, Symbol | AppliedUndef | UndefinedFunction):
            return item
        if key in _DECLARING and not isinstance(item, UndefinedFunction):
            self._formula(item, key)  # to be checked like any other use
        elif isinstance(item, Symbol) and key == "values":
            self._meet(item, key)
        return name_of(item, key)

    def _equation(self, item: Any, where: str, boundary: str | None = None) -> Any:
        text = self._formula(item, where, boundary)
        if not isinstance(item, Basic) or isinstance(item, Equality):
            return text
        if item.is_number:
            raise SpecError(f"{where}: SymPy has reduced the equation to {item} = 0. Are its fields Functions?")
        return f"{text} = 0"

    def _formula(self, item: Any, where: str, boundary: str | None = None) -> Any:
        if isinstance(item, BooleanAtom):
            raise SpecError(
                f"{where}: SymPy has evaluated an Eq to {item}. Check that its fields are Functions of the variables, "
                "with no assumptions that decide it, or pass evaluate=False."
            )
        if isinstance(item, UndefinedFunction):
            raise SpecError(f'{where}: {item} has no arguments. Write Function("{item}")(x, y).')
        if not isinstance(item, Basic):
            return item
        printer = Printer(where, boundary, self._data)
        self._printers.append(printer)
        return " = ".join(map(printer.text, item.args if isinstance(item, Equality) else (item,)))

    def _meet(self, symbol: Symbol, where: str) -> None:
        name = name_of(symbol, where)
        if self._symbols.setdefault(name, symbol) != symbol:
            raise SpecError(
                f"{where}: two different Symbols are named {name}; they differ in spelling or assumptions, and SymPy "
                "differentiates one by the other to 0. Make one Symbol and use it throughout."
            )

    def _declare(self, key: str, names: list[str]) -> None:
        if names:
            self.keys[key] = [*listed(self.keys.get(key) or [], key), *sorted(names)]


def _check_symbol(name: str, where: str, statement: Statement, scope: Scope) -> None:
    if name in scope.fields | scope.defined and scope.reach(Name(name)):
        axes = _needed(name, name in statement.unknowns, statement, scope)
        raise SpecError(
            f"{where}: {name} varies from place to place, but it is a plain Symbol, which SymPy differentiates to 0. "
            f'Write {name} = Function("{name}")({", ".join(axes)}).'
        )


def _check_function(field: AppliedUndef, where: str, statement: Statement, scope: Scope) -> None:
    name, arguments = name_of(field, where), [name_of(argument, where) for argument in field.args]
    known = scope.fields.union(scope.defined, statement.coordinates, statement.groups)
    if name not in known:
        raise SpecError(
            f"{where}: {field} is a Function that `unknowns`, `substitution` and `define` do not declare. Declare it, "
            f"or make it a Symbol if it is a constant.{nearest(name, known)}"
        )
    in_coordinates = name in statement.unknowns or not set(arguments) & set(statement.variables)
    needed = _needed(name, in_coordinates, statement, scope)
    if not set(needed) <= set(arguments) <= set(scope.axes):
        raise SpecError(
            f"{where}: {name} depends on {' and '.join(needed) or 'no variable'}, but it is given as {field}, and "
            f"SymPy differentiates by anything else to 0. Its arguments are ({', '.join(needed or scope.variables)})."
        )


def _needed(name: str, in_coordinates: bool, statement: Statement, scope: Scope) -> list[str]:
    """The coordinates, or the variables, that a name may change with."""
    coordinates = [axis for axis in (statement.time, statement.xi, statement.eta) if axis]
    reach = scope.reach(Name(name))
    solved = not reach.isdisjoint(statement.unknowns)
    if in_coordinates:
        return coordinates if solved else [statement.eta] * (statement.variables[-1] in reach)
    reach = reach.union(*(scope.reach(Name(axis)) for axis in coordinates if solved))
    return [variable for variable in statement.variables if variable in reach]
