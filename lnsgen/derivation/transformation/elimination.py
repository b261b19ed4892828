"""Solve the definition of each coordinate and group for one dimensional symbol."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import sympy
from sympy import Expr, Mul, S, Symbol, exp, log

from lnsgen.derivation.algebra.chain_rule import partial
from lnsgen.derivation.algebra.coefficients import merge_powers, powers, split_power, tidy
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.primitives import Primitive
from lnsgen.derivation.algebra.sampling import Sample, is_zero
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.transformation.substitution import Substitution
from lnsgen.errors import SpecError
from lnsgen.spec.syntax.tree import FUNCTIONS, names_in

_INVERSES = {exp: log, log: exp, sympy.sin: sympy.asin, sympy.cos: sympy.acos, sympy.tan: sympy.atan}


@dataclass
class Elimination:
    early: dict[Symbol, Expr] = field(default_factory=dict)
    # Positive symbols whose solutions do not show it. They are put in last, when their roots have cancelled.
    late: dict[Symbol, Expr] = field(default_factory=dict)

    @property
    def solutions(self) -> dict[Symbol, Expr]:
        return self.early | self.late

    def add(self, symbol: Symbol, solution: Expr) -> None:
        is_late = symbol.is_positive and not (solution.is_positive and not solution.has(sympy.Add))
        for table in (self.late,) if is_late else (self.early, self.late):
            for other, known in table.items():
                if symbol in symbols_in(known):
                    table[other] = substitute(known, {symbol: solution})
        (self.late if is_late else self.early)[symbol] = solution


def substitute(expression: Expr, values: dict[Symbol, Expr]) -> Expr:
    """As `xreplace`, but powers of positive products are multiplied out on the way."""
    known: dict[Expr, Expr] = dict(values)

    def visit(part: Expr) -> Expr:
        if part not in known:
            if symbols_in(part).isdisjoint(values):
                return part
            arguments = map(visit, part.args)
            known[part] = split_power(*arguments) if part.is_Pow else merge_powers(part.func(*arguments))
        return known[part]

    return visit(expression)


def substitute_fully(expression: Expr, solutions: dict[Symbol, Expr]) -> Expr:
    """For solutions that may use one another."""
    while not symbols_in(expression).isdisjoint(solutions):
        expression = substitute(expression, solutions)
    return expression


def eliminate(scales: Substitution) -> Elimination:
    statement, result = scales.statement, Elimination()
    kept = {*statement.valued, *statement.free, *(s.name for s in (*scales.coordinates, *scales.abbreviations))}
    definitions = scales.definitions | scales.wholes
    # The best symbol to solve for has no other part to play: sigma for M, and not the viscosity.
    uses = Counter(symbol for definition in definitions.values() for symbol in symbols_in(definition))
    uses.update(symbol for name in statement.substitution for symbol in symbols_in(scales.name(name)))

    # A constant that an output names is kept for it, and the output then reads as it was written.
    results = (*statement.outputs.values(), *statement.profiles.values())
    stated = {name for node in results for name in names_in(node)}.intersection(statement.dimensional)

    def is_dimensional(symbol: Symbol) -> bool:
        return symbol.name not in kept and symbol not in definitions and symbol not in result.late

    for target in _targets(scales, kept):
        # A late solution that still holds dimensional symbols must be seen through, or it could come to hold itself.
        hidden = {symbol: known for symbol, known in result.late.items() if any(map(is_dimensional, symbols_in(known)))}
        left, right = (substitute(substitute(side, result.early), hidden) for side in (target, definitions[target]))
        present = (symbols_in(left) | symbols_in(right)) - result.late.keys()
        # Best first: a dimensional symbol, one whose sign is not lost, one that is easy to solve for, a variable only
        # for a positive sum, and one that is little used.
        ranks = {
            symbol: (
                not is_dimensional(symbol),
                bool(symbol.is_positive) and not target.is_positive,
                _difficulty(right, symbol) if symbol != target else 0,
                not (statement.dimensional and target in scales.coordinates and symbol in scales.variables),
                symbol.name in stated,
                (symbol in scales.variables) != (target in scales.wholes),
                uses[symbol],
                symbol.name,
            )
            for symbol in present
            if symbol.name not in kept and not is_zero(partial(symbol)(left - right), result.late)
        }
        options = [scales.variables[-1]] if target == scales.eta else sorted(ranks, key=ranks.__getitem__)
        if target in scales.groups and options:
            if not (single := [symbol for symbol in options if not _has_two_roots(right, symbol)]):
                raise SpecError(
                    f"The group {target} does not fix its constants: two values of {options[0]} give the same {target}."
                    " Make the group a plain product, and write this formula in the equation."
                )
            options = single
        _solve_for_one(left, right, options, target, result)
    return result


def station(scales: Substitution, coordinate: Symbol) -> Expr:
    """The variable that a coordinate measures, from that coordinate and the constants."""
    variable, result = scales.variable_of[coordinate], Elimination()
    _solve_for_one(coordinate, scales.unfolded(coordinate, groups=False), [variable], coordinate, result)
    return substitute_fully(variable, result.solutions)


def _targets(scales: Substitution, kept: set[str]) -> list[Symbol]:
    """What is defined, in the order in which it is solved: the constant before the varying, and η last."""
    varying = [s for s in scales.wholes if any(scales.depends_on(s, name) for name in scales.statement.variables)]
    varying.sort(key=lambda whole: not scales.wholes[whole].has(Primitive))  # ξ is made of that, and fixes the rest
    constant = [whole for whole in scales.wholes if whole not in varying]
    groups = sorted(scales.groups, key=lambda group: group.name not in kept)
    groups = [group for group in groups if not _is_factor(group.name, scales)]
    coordinates = scales.coordinates if scales.statement.coordinates else []
    return [*constant, *groups, *coordinates[:-1], *varying, *coordinates[-1:]]


def _is_factor(group: str, scales: Substitution) -> bool:
    """Whether it is a formula of dimensional values that stands by name, as a mixture's ratio, and absorbs nothing."""
    statement, formula = scales.statement, scales.unfolded(scales.name(group))
    if not symbols_in(formula) or not {symbol.name for symbol in symbols_in(formula)} <= set(statement.dimensional):
        return False
    # A difference of two constants, as T_w - T_inf, is one factor of an ordinary group.
    if all(len(part.args) == len(symbols_in(part)) == 2 and part.is_polynomial() for part in formula.atoms(sympy.Add)):
        return False
    trees = [*statement.define.values(), *statement.outputs.values(), *statement.profiles.values()]
    trees += [*statement.equation_sides, *statement.condition_sides]
    in_scales = [scales.definitions[symbol] for symbol in scales.definitions if symbol.name != group]
    in_scales += [scales.name(name) for name in statement.substitution]
    is_a_scale = any(scales.name(group) in symbols_in(each.xreplace(scales.wholes)) for each in in_scales)
    return not is_a_scale and any(group in names_in(tree) for tree in trees)


def _difficulty(definition: Expr, symbol: Symbol) -> int:
    """0 for a plain factor, 1 for a symbol inside a sum or a function, 2 for one that needs a root."""
    exponent = powers(definition).get(symbol)
    return 1 if exponent is None else 0 if exponent in (1, -1) else 2


def _has_two_roots(definition: Expr, symbol: Symbol) -> bool:
    """Whether it takes one value at two positive values of the symbol, as b/a + a/b does: its slope has a zero."""
    if symbol in powers(definition) or not definition.is_rational_function(symbol):
        return False
    slope = sympy.Poly(sympy.numer(sympy.together(partial(symbol)(definition))), symbol)
    numbers = [complex(Sample({})(term)).real for term in slope.all_coeffs()]
    return any(root.real > 0 and not root.imag for root in np.roots(numbers))


def _solve_for_one(left: Expr, right: Expr, options: list[Symbol], target: Symbol, result: Elimination) -> None:
    for slowly in (False, True):
        for symbol in options:
            sides = (right, left) if symbol not in symbols_in(left) else (left - right, S.Zero)
            steps = _solve_slowly(*sides, symbol) if slowly else _isolate(*sides, symbol)
            if steps:
                for step in steps:
                    result.add(*step)
                return
    if options:
        names = ", ".join(symbol.name for symbol in options)
        raise SpecError(f"The definition of {target} cannot be solved for any of {names}. Write it in a simpler form.")
    raise SpecError(
        f"{target} is not independent: the other definitions and values give {written(left)} = {written(tidy(right))}."
        " Remove one of these names from [values], and it will follow from the rest."
    )


def _isolate(expression: Expr, value: Expr, symbol: Symbol) -> list[tuple[Symbol, Expr]]:
    """Solve expression = value, if the symbol occurs once or linearly. The last step, if any, is its own."""
    if expression == symbol:
        return [(symbol, merge_powers(value))]
    if expression.is_Mul and expression.is_positive and value.is_Add and not value.is_positive:
        # Name the sum, so that its roots stay positive: Ri^(1/4) = 1/xi - 1.
        whole = Symbol(f"whole {expression}", positive=True)
        steps = _isolate(expression, whole, symbol)
        return steps and [(whole, value), *steps]
    holders = [part for part in expression.args if symbol in symbols_in(part)]
    if len(holders) > 1:
        numerator, denominator = expression.as_numer_denom()
        residual = numerator - value * denominator
        slope = sympy.expand(partial(symbol)(residual))
        if slope == 0 or symbol in symbols_in(slope):
            return []
        return [(symbol, sympy.factor(-residual.xreplace({symbol: S.Zero}) / slope))]
    if not holders:
        return []
    inner = holders[0]
    others = [part for part in expression.args if part is not inner]
    if expression.is_Add:
        return _isolate(inner, value - sympy.Add(*others), symbol)
    if expression.is_Mul:
        return _isolate(inner, value / Mul(*others), symbol)
    if expression.is_Pow and inner == expression.base:
        return _isolate(inner, split_power(sympy.factor_terms(value), 1 / expression.exp), symbol)
    if isinstance(expression, Primitive) and inner == expression.args[1]:
        return _isolate(inner, expression.inverse_of(value), symbol)
    inverse = _INVERSES.get(expression.func)
    return _isolate(inner, inverse(value), symbol) if inverse else []


def _solve_slowly(expression: Expr, value: Expr, symbol: Symbol) -> list[tuple[Symbol, Expr]]:
    """By SymPy's solver, if that gives a real formula in the functions of the notation."""
    calls = [call for call in expression.atoms(sympy.Function) if call.has(symbol)]
    if calls and expression.xreplace({call: sympy.Dummy() for call in calls}).has(symbol):
        return []  # as for x - sin(x), there is none, and the search is long
    try:
        solutions = sympy.solve(expression - value, symbol, cubics=False, quartics=False, quintics=False)
    except NotImplementedError:
        return []
    return [(symbol, solution) for solution in solutions if _is_elementary(solution)][-1:]


def _is_elementary(solution: Expr) -> bool:
    names = {call.func.__name__.lower() for call in solution.atoms(sympy.Function)}
    return names <= {*FUNCTIONS, "magnitude"} and not solution.has(S.ImaginaryUnit, sympy.RootOf)
