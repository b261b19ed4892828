"""Names for what the search introduces, and monomials written as an expert would write them."""

from collections.abc import Iterable
from functools import reduce
from itertools import count

import sympy
from sympy import Expr, S, Symbol, fraction

from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.scaling.monomials import Monomial, lowest_terms
from lnsgen.derivation.scaling.printing.text import number_text, quotient_text
from lnsgen.derivation.scaling.relations import Relations
from lnsgen.spec.loading.tables import Tables, words_in
from lnsgen.spec.wording import raised


class Names:
    """A name that stands only in `values` or in an output is free, so that a spec may use Pr or theta there."""

    def __init__(self, tables: Tables, relations: Relations) -> None:
        self._relations, self._flow = relations, relations.flow
        self._defined = {name: self._flow.named[name] for name in tables.get("define", ())}
        keys = ("variables", "fields", "constants", "define", "equations", "conditions", "groups", "coordinates")
        parts = [list(tables[key].values()) if key == "equations" else tables.get(key) for key in keys]
        self._taken = words_in(parts) | {name for unit, names in tables.get("units", {}).items() for name in names}
        # A new field g would turn the constant g_x into its derivative.
        self._taken |= {name[:-2] for name in self._taken if name[-2:-1] == "_" and name[-1] in tables["variables"]}
        self._valued = set(tables.get("values", ()))
        self.define: dict[str, str] = {}  # the abbreviations that were added
        self._short: dict[Expr, str] = {}

    def is_free(self, name: str) -> bool:
        return name not in self._taken

    def new(self, options: Iterable[str], may_have_value: bool = False) -> str:
        """The first that is free, or else the first with a number."""
        options = list(options)
        numbered = (f"{options[0]}{k}" for k in count(1))
        free = (n for group in (options, numbered) for n in group if self.is_free(n))
        name = next(name for name in free if may_have_value or name not in self._valued)
        self._taken.add(name)
        return name

    def for_group(self, usual: str, size: Monomial) -> tuple[str, bool]:
        """Its name, and whether the spec defines that name as this group already."""
        if usual in self._defined and Monomial.of(self._defined[usual]) == size:
            del self._defined[usual]
            return usual, True
        return self.new([usual], may_have_value=True), False

    def expression(self, expression: Expr) -> str:
        """As a factor: by the spec's name for it if there is one, else in brackets if it needs them."""
        if not expression.is_Atom and (known := self._name_of(expression)):
            return known
        text = written(expression.xreplace(self._relations.origins.stand_ins))
        return text if text.replace("_", "").isalnum() or expression.is_Function else f"({text})"

    def product(self, size: Monomial, *first: str) -> str:
        """These factors, times the whole powers, times one root of the others: y*sqrt(U/(nu*x))."""
        bases = sorted(size, key=lambda base: (base in self._flow.variables, self._flow.rank(base)))
        under = [base for base in bases if not size[base].is_Integer]
        unit = reduce(sympy.gcd, (fraction(lowest_terms(size[base]))[0] for base in under), S.Zero)
        unit = unit.as_coeff_Mul()[1] if len(under) > 1 else S.One  # a parameter that every exponent holds
        root = reduce(sympy.lcm, (fraction(lowest_terms(size[base]))[1] for base in under), S.One) / unit
        inside = Monomial((base, lowest_terms(size[base] * root)) for base in under)
        whole = self._factors(Monomial((base, size[base]) for base in bases if base not in under))
        outside = dict.fromkeys(first, S.One) | {text: power + first.count(text) for text, power in whole.items()}
        if root == 1:
            powers = self._factors(inside, positive=True)
            return quotient_text(outside | {text: power + outside.get(text, 0) for text, power in powers.items()})
        sign = -1 if all(power.could_extract_minus_sign() for power in inside.values()) else 1
        radicand = quotient_text(self._factors(inside**sign, positive=True))
        radical = f"sqrt({radicand})" if root == 2 else raised(f"({radicand})", written(1 / root))
        return quotient_text(outside | {radical: S(sign)})

    def _factors(self, size: Monomial, positive: bool = False) -> dict[str, Expr]:
        """The text of each base, with the typed numbers as one."""
        typed = [base for base in size if base.is_Rational and size[base].is_Integer]
        number = size.only(typed).expression
        texts = {number_text(number): S.One} if number != 1 else {}
        return texts | {self._factor(base, positive): power for base, power in size.without(typed).items()}

    def _name_of(self, expression: Expr) -> str | None:
        return next((name for name, meaning in self._defined.items() if meaning == expression), None)

    def _factor(self, base: Expr, positive: bool = False) -> str:
        origins, outer = self._relations.origins, self._relations.outer
        if base not in self._short:
            whole = outer[base][0] if base in outer else base
            if base in outer or (base in origins.stand_ins and all(base != axis.distance for axis in origins.axes)):
                self._short[base] = self._name_of(whole) or self._abbreviation(base, whole)
            else:
                self._short[base] = self.expression(origins.stand_ins.get(base, base))
        is_negative = positive and base not in outer and self._flow.number(base) < 0
        return f"(-{self._short[base]})" if is_negative else self._short[base]

    def _abbreviation(self, symbol: Symbol, whole: Expr) -> str:
        name = self.new([symbol.name])
        self.define[name] = written(whole.xreplace(self._relations.origins.stand_ins))
        return name
