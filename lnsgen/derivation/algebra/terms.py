"""The canonical form of an expression: a coefficient for each product of jets and of functions of jets."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, reduce
from itertools import product as pairs
from math import comb

from sympy import Abs, Add, Expr, Function, Mul, Rational, S, Symbol, sign

from lnsgen.derivation.algebra.coefficients import content_apart, merge_powers, powers, split_power, tidy
from lnsgen.derivation.algebra.functions import Magnitude, Signum
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.errors import SpecError

MOST_TERMS = 20_000
MOST_SUMS = 3  # a product of more sums of functions stays as it is, since each would double its terms

Terms = dict[Expr, Expr]  # monomial: coefficient
_Expansion = dict[tuple[Expr, Expr], Rational]  # (monomial, product of constants): number


def collect(expression: Expr, eta: Symbol | None = None) -> Terms:
    """Multiply out the sums that hold jets. If `eta` is given it counts as a jet."""
    products = defaultdict(list)
    for (monomial, constants), number in _expand(expression, eta).items():
        products[monomial].append(number * constants)
    terms = {monomial: Add(*parts) for monomial, parts in products.items()}
    return {monomial: coefficient for monomial, coefficient in terms.items() if coefficient is not S.Zero}


def total(terms: Terms) -> Expr:
    return Add(*(coefficient * monomial for monomial, coefficient in terms.items()))


def tidied(terms: Terms) -> Terms:
    short = {monomial: tidy(coefficient) for monomial, coefficient in terms.items()}
    return {monomial: coefficient for monomial, coefficient in short.items() if coefficient is not S.Zero}


def canonical(expression: Expr) -> Expr:
    return total(tidied(collect(expression)))


def drop_jets(expression: Expr, is_dropped: Callable[[Jet], bool]) -> Expr:
    """With these jets set to 0. An expression that holds none stays as it is."""
    zeros = dict.fromkeys(filter(is_dropped, jets_in(expression)), S.Zero)
    return canonical(expression.xreplace(zeros)) if zeros else expression


def divided(terms: Terms, divisor: Expr) -> Terms:
    return {
        monomial: Add(*(merge_powers(part / divisor) for part in Add.make_args(coefficient)))
        for monomial, coefficient in terms.items()
    }


def varies(expression: Expr, eta: Symbol | None = None) -> bool:
    return any(isinstance(symbol, Jet) or symbol == eta for symbol in symbols_in(expression))


@lru_cache(maxsize=50_000)
def _expand(expression: Expr, eta: Symbol | None) -> _Expansion:
    if expression.is_Add:
        result: _Expansion = defaultdict(lambda: S.Zero)
        for part in expression.args:
            for key, number in _expand(part, eta).items():
                result[key] += number
        return {key: number for key, number in result.items() if number is not S.Zero}
    if not varies(expression, eta):
        return _term(S.One, expression)
    if expression.is_Symbol:
        return _term(expression, S.One)
    if expression.is_Mul:
        constant = Mul(*(part for part in expression.args if not varies(part, eta)))
        factors = [_expand(part, eta) for part in expression.args if varies(part, eta)]
        if len(factors) > MOST_SUMS and len(sums := [each for each in factors if _is_whole(each)]) > MOST_SUMS:
            wholes = Mul(*(Add(*(n * m * c for (m, c), n in each.items())) for each in sums))
            factors = [_term(wholes, S.One), *(each for each in factors if not _is_whole(each))]
        return reduce(_multiply, factors, _term(S.One, constant))
    if expression.is_Pow:
        return _power(expression.base, expression.exp, eta)
    inner, *others = (tidied(collect(argument, eta)) for argument in expression.args)
    if isinstance(expression, Signum) and varies(expression):  # so that it merges with abs of the same unknowns
        expression = sign(*expression.args, evaluate=False)
    if isinstance(expression, Abs | Magnitude | sign) and inner:
        function = sign if isinstance(expression, sign) else Abs
        scale = next(iter(inner.values())) if len(inner) == 1 else _content(inner)
        return _term(function(total(divided(inner, scale)), evaluate=False), function(scale))
    call = _real(expression.func)(*map(total, (inner, *others)))
    return _term(call, S.One) if varies(call, eta) else _term(S.One, call)


def _is_whole(factor: _Expansion) -> bool:
    """Whether it is a sum with a function in it, such as 1 - tanh(u)**2 or 1 + abs(u)."""
    return len(factor) > 1 and any(monomial.has(Function) for monomial, _ in factor)


def _real(function: type) -> type:
    return Abs if function is Magnitude else function


def _term(monomial: Expr, constant: Expr) -> _Expansion:
    if constant.has(Magnitude):
        constant = constant.replace(Magnitude, Abs)
    weight, monomial = monomial.as_coeff_Mul()  # an odd function gives up a minus sign
    number, rest = merge_powers(content_apart(weight * constant)).as_coeff_Mul(rational=True)
    return {(monomial, rest): number} if number is not S.Zero else {}


def _check_count(count: int) -> None:
    if count > MOST_TERMS:
        raise SpecError(f"An expression has more than {MOST_TERMS:,} terms when multiplied out, which is the limit.")


def _multiply(first: _Expansion, second: _Expansion) -> _Expansion:
    _check_count(len(first) * len(second))
    result: _Expansion = defaultdict(lambda: S.Zero)
    for ((monomial, constants), number), ((other, more), scale) in pairs(first.items(), second.items()):
        extra, merged = merge_powers(constants * more).as_coeff_Mul(rational=True)
        result[_monomial(monomial * other), merged] += number * scale * extra
    return {key: number for key, number in result.items() if number is not S.Zero}


def _monomial(product: Expr) -> Expr:
    """Merge s, |s| and sign(s), so that the derivative of |s|**(n - 1)*s is n*|s|**(n - 1), which is finite at 0."""
    if all(part.is_Symbol for part in Mul.make_args(product)):
        return product
    exponents = powers(product)
    for inner in {base.args[0] for base in exponents if isinstance(base, Abs | sign)}:
        size, direction = Abs(inner, evaluate=False), sign(inner, evaluate=False)
        plain = exponents.get(inner, S.Zero)
        if plain.is_Integer and (direction in exponents or not exponents[size].is_Integer):
            exponents[size] = exponents.get(size, S.Zero) + exponents.pop(inner, S.Zero)
            exponents[direction] = (exponents.get(direction, S.Zero) + plain) % 2
    return merge_powers(Mul(*(base**exponent for base, exponent in exponents.items())))


def _power(base: Expr, exponent: Expr, eta: Symbol | None) -> _Expansion:
    terms = tidied(collect(base, eta))
    if varies(exponent, eta):
        return _term(total(terms) ** canonical(exponent), S.One)
    # A sum with a constant term, such as (1 + delta*theta)**3, reads better whole.
    if exponent.is_Integer and exponent > 0 and (S.One not in terms or len(terms) == 1):
        _check_count(comb(len(terms) + int(exponent) - 1, int(exponent)))
        return reduce(_multiply, [_expand(base, eta)] * int(exponent))
    scale = next(iter(terms.values())) if len(terms) == 1 else _content(terms)
    if not exponent.is_Integer:
        scale = Mul(*(root**power for root, power in powers(content_apart(scale)).items() if root.is_nonnegative))
    parts = Mul.make_args(split_power(total(tidied(divided(terms, scale))), exponent))
    constant = Mul(split_power(scale, exponent), *(part for part in parts if not varies(part, eta)))
    return _term(_monomial(Mul(*(part for part in parts if varies(part, eta)))), constant)


def _content(terms: Terms) -> Expr:
    """The factor that all terms of a sum share, over the denominator of its constant term."""
    exponents = [powers(content_apart(coefficient)) for coefficient in terms.values()]
    constant = powers(content_apart(terms.get(S.One, S.One)))
    scale = {base: power for base, power in constant.items() if power.is_negative}
    for base in exponents[0] if exponents else ():
        shared = [each.get(base, S.Zero) for each in exponents]
        if base not in scale and not base.is_Number and all((power - shared[0]).is_Number for power in shared):
            lowest = min(shared, key=lambda power: power - shared[0])
            scale[base] = lowest if S.Zero not in shared else S.Zero
    return Mul(*(base**power for base, power in scale.items()))
