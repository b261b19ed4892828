"""Remove the dimensional symbols that remain once the groups are in.

If the spec is complete they cancel, so any numbers may stand for them. That they cancel is tested numerically; they
are then set to 1, which spares all the algebra of symbolic exponents.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import sympy
from sympy import Add, Expr, Function, Pow, S, Symbol

from lnsgen.derivation.algebra.functions import break_tests
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.sampling import Sample, close, draw, is_zero
from lnsgen.derivation.transformation.elimination import Elimination, eliminate, station, substitute, substitute_fully
from lnsgen.derivation.transformation.substitution import Substitution


@dataclass(frozen=True)
class Part:
    """An expression that must come out dimensionless."""

    label: str  # "equation momentum"
    expression: Expr
    up_to_a_factor: bool = False  # it is set to zero, so a common scale does no harm

    @property
    def may_have_dimensions(self) -> bool:
        return self.label.startswith(("output ", "profile ", "position in at"))


class Reduction:
    def __init__(self, scales: Substitution) -> None:
        self.scales = scales
        self.solved = eliminate(scales)
        self.definitions = self.solved.solutions | scales.abbreviations
        statement = scales.statement
        self._kept = {*statement.valued, *statement.free, *(symbol.name for symbol in scales.coordinates)}
        self._scaled = Elimination()
        self._parameters: set[Symbol] = set()
        self._stations: list[Symbol] | None = None  # for results that have dimensions

    def remaining(self, expression: Expr) -> set[Symbol]:
        """The independent symbols that the expression holds."""
        found: set[Symbol] = set()
        for symbol in symbols_in(expression):
            found |= self.remaining(self.definitions[symbol]) if symbol in self.definitions else {symbol}
        return found

    def spare(self, expression: Expr) -> set[Symbol]:
        """Those of them that have no value, and so should cancel."""
        return {s for s in self.remaining(expression) if s.name not in self._kept and not isinstance(s, Jet)}

    def spelt_out(self, expression: Expr) -> Expr:
        """The expression in those symbols alone, apart from abbreviations."""
        return substitute_fully(expression, self.solved.solutions)

    def is_zero(self, expression: Expr) -> bool:
        return is_zero(expression, self.definitions)

    def leftovers(self, part: Part) -> set[Symbol]:
        """The spare symbols that do not cancel."""
        spare, unmoved = self.spare(part.expression), self.measure(part, {})
        if close(unmoved, self.measure(part, {symbol: draw(symbol, 1) for symbol in spare})):
            return set()
        return {symbol for symbol in spare if not close(unmoved, self.measure(part, {symbol: draw(symbol, 1)}))}

    def signs_left(self, part: Part) -> set[Symbol]:
        """The spare symbols whose size cancels, but whose unknown sign does not."""
        sensitive = break_tests(part.expression) | {p.base for p in part.expression.atoms(Pow) if not p.exp.is_Integer}
        unsigned = {symbol for inner in sensitive for symbol in self.spare(inner) if not symbol.is_positive}
        unsigned -= set(self.scales.variables)  # they count from the leading edge
        unmoved = self.measure(part, {}) if unsigned else None
        return {symbol for symbol in unsigned if not close(unmoved, self.measure(part, {symbol: -draw(symbol, 1)}))}

    def measure(self, part: Part, given: dict[Symbol, object]) -> object:
        """The expression's value; or, so that a factor drops out, the ratio of its values for two sets of jets."""
        value = Sample(self.definitions, given)(part.expression)
        if not part.up_to_a_factor:
            return value
        moved = {s: draw(s, 1) for s in self.remaining(part.expression) if self._is_solved_for(s)}
        other = Sample(self.definitions, given | moved)(part.expression)
        return value / other if other else value

    def _is_solved_for(self, symbol: Symbol) -> bool:
        return isinstance(symbol, Jet) or symbol.name in self.scales.statement.free

    def for_results(self, parts: list[Part]) -> "Reduction":
        """The reduction of outputs and profiles, which keep the constants that give them their dimensions."""
        kept = set().union(*map(self.leftovers, parts)) if self.scales.statement.dimensional else set()
        if kept <= self._parameters:
            return self
        results = copy(self)
        results.fix_scale([part.expression for part in parts], kept | self._parameters)
        scales = self.scales
        # A march passes many stations, so a variable that a coordinate measures cannot stay as a constant.
        results._stations = [axis for axis in scales.coordinates[:-1] if scales.statement.coordinates]
        return results

    def fix_scale(self, expressions: Iterable[Expr], parameters: set[Symbol]) -> None:
        """Give each spare symbol, apart from these parameters, a number at which no difference or function vanishes."""
        expressions, self._parameters = list(expressions), parameters
        for expression in expressions:  # which grows, by the solutions that these need
            needed = (self.definitions[symbol] for symbol in symbols_in(expression) & self.definitions.keys())
            expressions += [known for known in needed if known not in expressions]
        everything = [*expressions, *self.scales.variables, *self.definitions.values()]
        numbers = {symbol: S.One for expression in everything for symbol in self.spare(expression) - parameters}
        parts = {part for expression in expressions for part in expression.atoms(Add, Function) if not jets_in(part)}
        fragile = sorted((part for part in parts if not self.is_zero(part)), key=sympy.default_sort_key)
        for number in map(S, range(2, 2 + len(numbers))):
            sample = Sample(self.definitions | numbers)
            vanishing = next((part for part in fragile if sample(part) == 0), None)
            if vanishing is None:
                break
            # Move the symbol that makes it positive, as T_w does T_w - T_inf.
            moves = [{s: n} for n in (number, 1 / number) for s in sorted(self.spare(vanishing) - parameters, key=str)]
            trials = [Sample(self.definitions | numbers | move)(vanishing) for move in moves]
            numbers |= max(zip(moves, trials, strict=True), key=lambda pair: (pair[1].real > 0, pair[1] != 0))[0]
        self._scaled = Elimination(
            numbers | {symbol: substitute(known, numbers) for symbol, known in self.solved.early.items()},
            {symbol: substitute(known, numbers) for symbol, known in self.solved.late.items()},
        )

    def early(self, expression: Expr) -> Expr:
        """With the fixed scale put in, and the solutions that `Elimination` calls early."""
        return substitute(expression, self._scaled.early)

    def late(self, expression: Expr) -> Expr:
        """With the other solutions put in, which may use one another."""
        expression = substitute_fully(expression, self._scaled.late)
        if self._stations is None:
            return expression
        scales = self.scales
        while not symbols_in(expression).isdisjoint(scales.wholes):
            expression = expression.xreplace(scales.wholes)
        for axis in reversed(self._stations):
            if scales.variable_of[axis] in symbols_in(expression):
                expression = substitute(expression, {scales.variable_of[axis]: station(scales, axis)})
        return expression

    def plain(self, expression: Expr) -> Expr:
        """The expression in the symbols of a System: without assumptions, and with free constants as jets."""
        free, axes = self.scales.statement.free, self.scales.axes
        return expression.xreplace(
            {
                symbol: Jet(symbol.name, axes=axes) if symbol.name in free else Symbol(symbol.name)
                for symbol in symbols_in(expression)
                if not isinstance(symbol, Jet)
            }
        )
