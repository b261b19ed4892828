"""Short forms of the small expressions that multiply a term."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from sympy import (
    Add,
    Expr,
    Function,
    Mul,
    Pow,
    Rational,
    S,
    Symbol,
    cancel,
    count_ops,
    exp,
    expand_mul,
    factor,
    factor_terms,
    together,
)

_LARGEST_TO_FACTOR = 80  # operations; past this, factoring costs more than it tidies
_HIGHEST_TO_FACTOR = 8  # power: factoring multiplies out that of a sum, and reads exp(100*x) as exp(x)^100


def powers(product: Expr) -> dict[Expr, Expr]:
    """The exponent of each base in a product."""
    exponents: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for part in Mul.make_args(product):
        base, exponent = (part, S.One) if part.is_Number else part.as_base_exp()
        exponents[base] += exponent
    return dict(exponents)


def merge_powers(product: Expr) -> Expr:
    """The product with one power of each base: SymPy leaves x*x**(n - 1) as it is."""
    if all(part.is_Number or part.as_base_exp()[1].is_Number for part in Mul.make_args(product)):
        return product
    return Mul(*(base ** _exponent(exponent) for base, exponent in powers(product).items()))


@lru_cache(maxsize=10_000)
def _exponent(exponent: Expr) -> Expr:
    if any(power.base.is_Add for power in exponent.atoms(Pow)):
        return min(exponent, cancel(exponent), key=count_ops)
    return expand_mul(exponent)


def split_power(base: Expr, exponent: Expr) -> Expr:
    """A power, with each factor that is known to be positive raised by itself."""
    if exponent.is_Integer:
        return base**exponent
    outside, inside = [], []
    for root, power in powers(base).items():
        if root.is_Number and root.is_negative and power is S.One:
            root = -root
            inside.append(S.NegativeOne)
        if root.is_nonnegative:
            outside.append(root ** _exponent(power * exponent))
        else:
            inside.append(root**power)
    return Mul(*outside, Mul(*inside) ** exponent)


@lru_cache(maxsize=10_000)
def tidy(coefficient: Expr) -> Expr:
    """The shortest of a few forms. Sums that the user wrote stay together unless something cancels."""
    nested = [part for term in Add.make_args(coefficient) for part in powers(term) if part.is_Add]
    if not nested:
        return coefficient
    forms = [coefficient]
    is_small = count_ops(coefficient) <= _LARGEST_TO_FACTOR and not has_high_power(coefficient)
    if is_small and (coefficient.is_Add or len(nested) > 1 or _deep(nested[0])):
        forms += [expand_mul(coefficient), _keeping_exponentials(factor, coefficient)]
    return min(forms, key=count_ops)


def has_high_power(coefficient: Expr) -> bool:
    """Whether it has one that makes it slow to factor; or a product of many sums, which does the same."""
    exponents = [power.exp for power in coefficient.atoms(Pow) if power.base.is_Add and power.exp.is_Rational]
    exponents += [number.p for call in coefficient.atoms(exp) for number in call.atoms(Rational)]
    exponents += [sum(part.is_Add for part in product.args) * 2 for product in coefficient.atoms(Mul)]
    return any(abs(exponent) > _HIGHEST_TO_FACTOR for exponent in exponents)


def factored(coefficient: Expr) -> Expr:
    """In full or, where that is slow, only with the factors that its terms share taken out."""
    return factor_terms(coefficient) if has_high_power(coefficient) else _keeping_exponentials(factor, coefficient)


def _keeping_exponentials(rewrite: Callable[[Expr], Expr], expression: Expr) -> Expr:
    """SymPy takes exp(-a) for a denominator, and splits exp(a - b). Either may overflow where the whole does not."""
    arguments = {call: expand_mul(call.args[0]) for call in expression.atoms(exp)}
    calls = sorted(
        (call for call, each in arguments.items() if each.is_Add or each.could_extract_minus_sign()), key=str
    )
    hidden = {call: Symbol(f"exp {index}", positive=True) for index, call in enumerate(calls)}
    return rewrite(expression.xreplace(hidden)).xreplace({symbol: call for call, symbol in hidden.items()})


def _deep(total: Expr) -> bool:
    return any(base.is_Add or power.is_negative for term in total.args for base, power in powers(term).items())


@lru_cache(maxsize=10_000)
def content_apart(constant: Expr) -> Expr:
    """A product, with what is common to the terms of each of its sums taken out of that sum."""
    if not any(base.is_Add for base in powers(constant)):
        return constant
    return Mul(*(split_power(_content_out(base, exponent), exponent) for base, exponent in powers(constant).items()))


def _content_out(base: Expr, exponent: Expr) -> Expr:
    """1 + 1/beta stays as it is; under a root or a bar, or with functions in it, a sum gets one denominator."""
    if not base.is_Add:
        return base
    if exponent.is_Integer and exponent > 0 and not base.has(Function):
        return factor_terms(tidy(base), clear=False)
    return factor_terms(base if has_high_power(base) else _keeping_exponentials(together, base))
