"""The spec's expressions in jets, with the substitution applied by the chain rule. Constants are still dimensional."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from sympy import Add, Dummy, Expr, Matrix, Mul, S, Symbol

from lnsgen.derivation.algebra.chain_rule import Derivation
from lnsgen.derivation.algebra.coefficients import merge_powers, split_power
from lnsgen.derivation.algebra.functions import apply_function
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.jumps import with_plain_steps
from lnsgen.derivation.algebra.operators import apply_complex
from lnsgen.derivation.algebra.signs import positive_factors
from lnsgen.derivation.algebra.tabulated import tabulated
from lnsgen.derivation.system import Probe
from lnsgen.derivation.transformation.fluxes import Flux, differentiate
from lnsgen.derivation.transformation.known_integrals import known_integral
from lnsgen.errors import SpecError
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax import tree as syntax
from lnsgen.spec.syntax.functions import function_named
from lnsgen.spec.syntax.notation import written
from lnsgen.spec.syntax.to_sympy import TreeReader


class Substitution(TreeReader):
    """Turns syntax trees into expressions. Symbols here are real, and positive where the spec implies it."""

    def __init__(self, statement: Statement, held: bool = False, named: Mapping[str, Any] | None = None) -> None:
        self.statement = statement
        self.held = held  # nothing changes with time
        self.definitions: dict[Symbol, Expr] = {}  # of coordinates and groups
        self.wholes: dict[Symbol, Expr] = {}  # positive sums, as symbols so that their roots multiply out
        self.abbreviations: dict[Symbol, Expr] = {}
        self.probes: dict[Symbol, Probe] = {}
        self.along: dict[Symbol, tuple[Expr, Symbol]] = {}  # integrals along the wall: the integrand, and by what
        self.required: dict[Expr, str] = {}  # what must be positive, and what is wrong if it is not
        self.vanishing: dict[Expr, str] = {}  # the same for what must be 0
        self.fluxes: dict[Expr, Flux] = {}  # what jumps under a derivative across the layer
        self.signs_used: set[Symbol] = set()  # positive symbols that abs, a step or the like was given
        self.decimals: set[Fraction] = set()
        self.named = named or {}  # the `abbreviations` of ξ that are to keep their names
        self.named_meanings: dict[str, Expr] = {}
        self._positive = positive_factors(statement)
        self._named: dict[str, Expr] = {}
        self._derivations: dict[str, Derivation] = {}
        self.axes = statement.xi or "xi", statement.time or "tau"
        self.variables = [self.name(name) for name in statement.variables]
        self.eta = self.name(statement.eta)
        self.xi, self.time = (self.name(name) if name else None for name in (statement.xi, statement.time))
        self.coordinates = [symbol for symbol in (self.xi, self.time, self.eta) if symbol is not None]
        self.groups = [self.name(name) for name in statement.groups]

    def __call__(self, node: syntax.Node) -> Expr:
        expression = super().__call__(node)
        if isinstance(node, syntax.Call) and (function := function_named(node.function)) and function.breaks:
            self._note_signs(node)
        if isinstance(node, syntax.Name) or node not in self._positive or expression.is_positive:
            return expression
        if expression.is_number or jets_in(expression) or self.depends_on(expression, self.statement.variables[-1]):
            return expression
        known = (symbol for symbol, whole in self.wholes.items() if whole == expression)
        symbol = next(known, None) or Symbol(f"whole {len(self.wholes)}", positive=True)
        self.wholes[symbol] = expression
        return symbol

    def name(self, name: str) -> Expr:
        if name not in self._named:
            self._named[name] = self._meaning(name)
        return self._named[name]

    def unfolded(self, expression: Expr, groups: bool = True) -> Expr:
        """The expression in variables and dimensional constants."""
        meanings = self.wholes | {
            symbol: meaning
            for symbol, meaning in self.definitions.items()
            if groups or symbol.name not in self.statement.groups
        }
        while symbols_in(expression) & meanings.keys():
            expression = expression.xreplace(meanings)
        return expression

    def depends_on(self, expression: Expr, variable: str) -> bool:
        return any(symbol.name == variable for symbol in symbols_in(self.unfolded(expression)))

    def derivative(self, by: str) -> Derivation:
        if by not in self._derivations:
            self._derivations[by] = Derivation(lambda symbol: self._rate(symbol, self.name(by)))
        return self._derivations[by]

    def number(self, value: Fraction) -> Expr:
        self.decimals |= {value} if value.denominator > 1 else set()
        return super().number(value)

    def product(self, *factors: Expr) -> Expr:
        return with_plain_steps(merge_powers(Mul(*factors)))

    def power(self, base: Expr, exponent: Expr) -> Expr:
        return split_power(base, exponent)

    def differentiate(self, node: syntax.Derivative) -> Expr:
        expression = self(node.operand)
        for name in node.by:
            expression = differentiate(expression, name, written(node), self)
        return expression

    def call(self, node: syntax.Call) -> Expr:
        match node:
            case syntax.Call("integral", (operand, syntax.Name(by))) if node in self._known_integrals:
                return known_integral(self.unfolded(self(operand), groups=False), self.name(by), written(node))
            case syntax.Call("integral" | "mean" as kind, (operand, *by)):
                name = by[0].name if by and isinstance(by[0], syntax.Name) else self.statement.eta
                integral = self._integral(self(operand), name)
                return integral if kind == "integral" else integral / self._integral(S.One, name)
        function, parts = node.function, list(map(self, node.arguments))
        if function in syntax.FUNCTIONALS:
            return self._probe(Probe(function, *parts))
        if function in self.statement.data:
            return tabulated(self.statement.data[function])(*parts)
        complex_call = apply_complex(function, parts[0], self.statement.complex, self.abbreviations)
        return apply_function(function, *parts) if complex_call is None else complex_call

    def _note_signs(self, call: syntax.Call) -> None:
        for name in () if call.function == "piecewise" else syntax.names_in(call):
            self.signs_used |= {symbol for symbol in symbols_in(self.name(name)) if symbol.is_positive}

    def _probe(self, probe: Probe) -> Symbol:
        symbol = Dummy(f"{probe.kind} {len(self.probes)}")
        self.probes[symbol] = probe
        return symbol

    def _integral(self, integrand: Expr, by: str) -> Symbol:
        """Over η or ξ, with the factor that changes the variable."""
        variable = self.name(by)
        axis = next((axis for axis, taken in self.variable_of.items() if variable in (axis, taken)), None)
        if axis is not None and axis == self.time:
            raise SpecError(f"An integral or a mean over the time {by} is not available. Sweep {axis} and add up.")
        if axis is not None:
            integrand *= self.derivative(axis.name)(variable)
        if axis == self.eta:
            return self._probe(Probe("integral", integrand))
        if axis is None and self.xi is not None:
            raise SpecError(f"No coordinate runs along {by}, so nothing can be integrated over it.")
        symbol = Dummy(f"along {len(self.along)}")
        self.along[symbol] = integrand, axis or variable
        return symbol

    def _meaning(self, name: str) -> Expr:
        statement = self.statement
        if name in statement.unknowns:
            return Jet(name, axes=self.axes)
        if name in statement.substitution:
            return self(statement.substitution[name])
        node = (statement.define | statement.coordinates | statement.groups).get(name)
        if node is None:
            return self._symbol(name, S.NaN)
        meaning = self(node)
        if name in self.named:
            function, unit = self.named[name]
            self.named_meanings[name] = meaning / unit
            return unit * function(self.name(str(statement.xi)))
        symbol = self._symbol(name, meaning)
        if name not in statement.define:
            self.definitions[symbol] = meaning
            return symbol
        spelt = meaning.xreplace(self.wholes)
        parameters = set(statement.valued) - {statement.xi, statement.time, *statement.variables, *statement.frozen}
        used = symbols_in(spelt) - self.abbreviations.keys()
        if spelt.is_number or spelt.is_Symbol or not {part.name for part in used} <= parameters:
            return meaning
        self.abbreviations[symbol] = spelt
        return symbol

    def _symbol(self, name: str, meaning: Expr) -> Symbol:
        positive = syntax.Name(name) in self._positive or meaning.is_positive
        return Symbol(name, positive=True) if positive else Symbol(name, real=True)

    def _rate(self, symbol: Symbol, by: Symbol) -> Expr:
        """The derivative of one symbol by a variable or a coordinate."""
        statement, derivative = self.statement, self.derivative(by.name)
        if self.held and by in (self.time, self.variable_of[self.time]):
            return S.Zero
        if isinstance(symbol, Jet):
            steps = {statement.eta: (1, 0, 0), statement.xi: (0, 1, 0), statement.time: (0, 0, 1)}
            return Add(*(symbol.shifted(*step) * derivative(self.name(name)) for name, step in steps.items() if name))
        if symbol == by:
            return S.One
        if symbol in self.wholes:
            return derivative(self.wholes[symbol])
        by_variable = by.name in statement.variables
        if symbol.name in statement.frozen or (by_variable and symbol.name in statement.coordinates):
            return derivative(self.definitions[symbol])
        if not by_variable and symbol.name in statement.variables:
            return self._inverse_rates.get((symbol, by), S.Zero)
        return S.Zero

    @cached_property
    def _known_integrals(self) -> set[syntax.Node]:
        """Those outside the outputs, where only a known function can be integrated along the wall."""
        statement = self.statement
        trees = [*statement.definitions.values(), *statement.equation_sides, *statement.profiles.values()]
        return {node for tree in trees for node in syntax.walk(tree) if isinstance(node, syntax.Call)}

    @cached_property
    def variable_of(self) -> dict[Symbol, Symbol]:
        """The variable that each coordinate takes the place of."""
        taken = {self.eta: self.variables[-1]}
        for coordinate in reversed(self.coordinates[:-1]):
            options = [v for v in self.variables if v not in taken.values() and self.depends_on(coordinate, v.name)]
            taken[coordinate] = options[0] if options else self.variables[0]
        return taken

    @cached_property
    def _inverse_rates(self) -> dict[tuple[Symbol, Symbol], Expr]:
        coordinates, variables = list(self.variable_of), list(self.variable_of.values())
        inverse = Matrix([[self.derivative(v.name)(c) for v in variables] for c in coordinates]).inv()
        return {(v, c): inverse[i, j] for i, v in enumerate(variables) for j, c in enumerate(coordinates)}
