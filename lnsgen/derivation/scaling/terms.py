"""Expressions as sums of terms, each with its order of magnitude where the layer starts."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import sympy
from sympy import Add, Dummy, Expr, Mul, Pow, Rational, S, Symbol
from sympy.core.function import PoleError

from lnsgen.derivation.algebra.coefficients import merge_powers, powers
from lnsgen.derivation.algebra.functions import Cases, Greatest, Least, Magnitude, Switched
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.tabulated import Tabulated
from lnsgen.derivation.scaling.flow import THICKNESS, FieldJet, jets_in
from lnsgen.derivation.scaling.monomials import Monomial, single
from lnsgen.derivation.scaling.origins import Origins
from lnsgen.errors import SpecError
from lnsgen.spec.loading.tables import Tables, words_in

MOST_TERMS = 2_000  # of one equation, multiplied out; the longest that we know of has under a hundred


@dataclass(frozen=True, eq=False)
class Term:
    expression: Expr
    size: Monomial  # in constants, distances, the thickness and jets
    number: Expr  # its numerical factor, positive
    exact: bool  # the size is the whole term, but for constant factors

    @property
    def jets(self) -> dict[FieldJet, Expr]:
        return {base: power for base, power in self.size.items() if isinstance(base, FieldJet)}

    def holds(self, fields: Collection[str]) -> bool:
        return any(jet.field in fields for jet in self.jets)


ONE = Term(S.One, Monomial(), S.One, exact=True)


class Expansion:
    """Multiplies out. A function, or a sum under a root or a bar, counts as its leading term."""

    def __init__(self, origins: Origins) -> None:
        self._origins, self._flow = origins, origins.flow
        self._distances = origins.distances
        self._varying = {THICKNESS, *self._flow.variables, *self._distances}
        self._hidden: dict[Expr, Symbol] = {}
        self._sizes: dict[Expr, Monomial] = {}
        self.exponents: set[Symbol] = set()  # the constants in exponents
        self.inner: list[list[Term]] = []  # the sums inside other things, each with its leading term first

    def terms(self, expression: Expr) -> list[Term]:
        polynomial = self._polynomial(expression)
        if _count(polynomial) > MOST_TERMS:
            raise SpecError(f"An expression has more than the limit of {MOST_TERMS:,} terms when it is multiplied out.")
        products = Add(*map(merge_powers, _products(polynomial)))
        originals = {symbol: part for part, symbol in self._hidden.items()}
        found = []
        for product in Add.make_args(products) if products != 0 else ():
            size, number = Monomial.of(product), Mul(*(part for part in Mul.make_args(product) if part.is_number))
            exact = all(self._is_constant(originals[base]) for base in size if base in originals)
            found.append(Term(product.xreplace(originals), size.replaced(self._sizes), abs(number), exact))
        return sorted(found, key=self._precedence)

    def multiplied_out(self, expression: Expr) -> Expr:
        return Add(*(term.expression for term in Expansion(self._origins).terms(expression)))

    def leading(self, *expressions: Expr) -> Term:
        """The term that the others are measured against: one that is known, and the last to vanish at the start."""
        terms = [term for expression in expressions for term in self.terms(expression)] or [ONE]
        first = min(terms, key=self._smallness)
        if len(terms) > 1:
            self.inner.append([first, *(term for term in terms if term is not first)])
        return first

    def pure_numbers(self) -> set[Expr]:
        """The constants that can have no unit, as an exponent and the phi of 1 - phi. They enter no scale."""
        numbers: set[Expr] = {*self.exponents, *self._flow.factors}
        ratios = [term.size / terms[0].size for terms in self.inner for term in terms[1:]]
        constant = [ratio for ratio in ratios if self._is_constant(ratio.expression)]
        while lone := {
            base for ratio in constant if len(rest := ratio.without(numbers)) == 1 for base in rest if base.is_Symbol
        }:
            numbers |= lone
        return numbers

    def _precedence(self, term: Term) -> tuple[object, ...]:
        """By field, then the simplest, then as written."""
        ranks = sorted(self._flow.rank(base) for base in term.size.without(term.jets))
        return sorted(map(self._flow.rank, term.jets)), len(term.size), ranks, str(term.expression)

    def _smallness(self, term: Term) -> tuple[object, ...]:
        weight = self._flow.number(term.size.without({*self._varying, *term.jets}).expression)
        growth = [self._flow.number(term.size[distance]) for distance in self._distances]
        return bool(term.jets) or THICKNESS in term.size, weight == 0, growth, bool(term.size)

    def _is_constant(self, expression: Expr) -> bool:
        return not jets_in(expression) and symbols_in(expression).isdisjoint(self._varying)

    def _polynomial(self, part: Expr) -> Expr:
        """The expression with a symbol in place of each part that is not to be multiplied out."""
        if part.is_Atom or part.is_number:
            return part
        if part.is_Pow and self._is_constant(part.exp):
            self.exponents |= symbols_in(part.exp)
            if part.base.is_Symbol:
                return part
            # T^3 stays whole, since T_inf leads it; which term leads (u - U)^2 is still to be found.
            if part.exp.is_Integer and part.exp > 0 and {j.field for j in jets_in(part)} - self._origins.bases.keys():
                return self._polynomial(part.base) ** part.exp
        elif part.is_Mul or (part.is_Add and not self._stays_whole(part)):
            return part.func(*map(self._polynomial, part.args))
        if part not in self._hidden:
            symbol = Dummy(positive=True)
            self._sizes[symbol], self._hidden[part] = self._size(part), symbol
        return self._hidden[part]

    def _stays_whole(self, total: Expr) -> bool:
        """Whether it is a pure number such as 1 + 1/beta, or may cancel at the start as 1 - cos(x/a) does."""
        if self._is_constant(total):
            return any(not term.size for part in total.args for term in self.terms(part))
        calls = [call for call in total.atoms(sympy.Function) if not self._is_constant(call)]
        return self._is_known(total) and bool(calls) and not total.has(Tabulated)

    def _is_known(self, part: Expr) -> bool:
        """Whether it is a smooth function of the distances alone."""
        return not jets_in(part) and THICKNESS not in symbols_in(part) and not part.has(Switched, Magnitude)

    def _size(self, part: Expr) -> Monomial:
        if part.is_Pow and self._is_constant(part.exp):
            return self.leading(part.base).size ** part.exp
        if isinstance(part, Tabulated):
            return self._of_table(part)
        if isinstance(part, Cases):
            for condition in part.args[1::2]:
                self.terms(condition)
            return self.leading(*part.args[::2]).size
        if isinstance(part, Magnitude | Least | Greatest):
            return self.leading(*part.args).size
        if isinstance(part, Switched | sympy.sign | sympy.atan2):
            self.leading(*part.args)
            return Monomial()
        if part.is_Add:
            size = self.leading(*part.args).size
        else:
            inside = [term for argument in part.args for term in self.terms(argument)]
            self.inner.append([ONE, *inside])
            # The argument counts as small, so a function that passes through 0, as asinh does, is of its size.
            is_linear = bool(jets_in(part)) and len(part.args) == 1 and part.func(0) == 0
            size = min(inside, key=self._smallness).size if is_linear else Monomial()
        first_order = self._at_the_start(part) if self._is_known(part) and not self._is_constant(part) else None
        return size if first_order is None else first_order

    def _of_table(self, call: Tabulated) -> Monomial:
        """A table has numbers for constants: its range is the scale of its argument, and its largest value its own."""
        reach = _rounded(max(map(abs, call.table.span)))
        self.inner.append([Term(reach, single(reach), S.One, exact=True), *self.terms(call.args[0])])
        growth = (self._is_known(call) and self._at_the_start(call)) or Monomial()
        size = _rounded(max(abs(value) for _, value in call.table.points) or 1) / reach**call.order
        return single(size) * growth / single(reach) ** sum(growth.only(self._distances).values())

    def _at_the_start(self, known: Expr) -> Monomial | None:
        """The first term of its series, as x/a for sin(x/a); None if that is no power."""
        try:
            for distance in self._distances:
                known = known.as_leading_term(distance)
        except (PoleError, NotImplementedError, ValueError, TypeError):
            return None
        factors = {
            base: power for base, power in powers(known).items() if not base.is_Function or base.has(*self._varying)
        }
        is_power = all((base.is_Symbol or base.is_number) and self._is_constant(p) for base, p in factors.items())
        return Monomial.of(Mul(*(base**power for base, power in factors.items()))) if is_power else None


def defined_factors(tables: Tables, origins: Origins) -> list[str]:
    """The entries of `define` that are pure numbers with a value, and no mere product, as a mixture's ratios are.

    They become groups, so that the equations show them by name, however long their formulas are.
    """
    flow, found = origins.flow, []
    exponents = {s for part in flow.expressions() for power in part.atoms(Pow) for s in symbols_in(power.exp)}
    for name in tables.get("define", ()):
        meaning, expansion = flow.named[name], Expansion(origins)
        constants = symbols_in(meaning) - {*flow.variables, *origins.stand_ins, *exponents}
        if meaning.has(Add) and symbols_in(meaning) == constants <= flow.values.keys():
            sizes = [term.size for term in expansion.terms(meaning)]
            found += [name] if any(not size.without(expansion.pure_numbers()) for size in sizes) else []
    others = {name: text for name, text in tables.get("define", {}).items() if name not in found}
    used = words_in(
        [list(others.values()), *(table for key, table in tables.items() if key not in ("define", "units"))]
    )
    return [name for name in found if name in used]


def _rounded(number: float) -> Rational:
    return Rational(f"{number:.2g}")


def _count(polynomial: Expr) -> int:
    if polynomial.is_Pow and polynomial.exp.is_Integer and polynomial.exp > 0:
        return _count(polynomial.base) ** int(polynomial.exp)
    counts = map(_count, polynomial.args)
    return sum(counts) if polynomial.is_Add else math.prod(counts) if polynomial.is_Mul else 1


def _products(polynomial: Expr) -> list[Expr]:
    if polynomial.is_Add:
        return [product for term in polynomial.args for product in _products(term)]
    if isinstance(polynomial, Pow) and not polynomial.base.is_Atom and not polynomial.is_number:
        factors = [polynomial.base] * int(polynomial.exp)
    elif polynomial.is_Mul:
        factors = list(polynomial.args)
    else:
        return [polynomial]
    products = [S.One]
    for factor in factors:
        products = [product * term for term in _products(factor) for product in products]
    return products
