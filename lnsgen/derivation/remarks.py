"""What the dimensionless equations show about their parameters: which vary along the wall, and which act as one.

Both follow from the exponents with which the parameters and ξ stand in the coefficients of level 1.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from random import Random

import numpy as np
from sympy import Add, Expr, Mul, S, Symbol, count_ops, expand_mul, factor_terms

from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.passes.truncation import can_truncate, truncate
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import System
from lnsgen.spec.wording import raised, with_and

NEAR_THE_START = 1e-3  # a value of ξ at which sin(ξ) goes as ξ, to within SAME
SAME = 1e-5  # exponents that differ by less are equal
STEP = 1e-4  # of the central difference, in the logarithm of a parameter
LARGEST_DENOMINATOR = 60  # of an exponent that is shown as a fraction


def remarks_on(pde: System, values: Mapping[str, float], groups: Collection[str]) -> list[str]:
    """One sentence for each finding. The `groups` are the parameters that it may be about."""
    if not can_truncate(pde):
        return []
    system = truncate(pde, 1, "derivative")
    constants = {*system.parameters} - {system.eta}
    parts = map(system.spelt_out, system.all_residuals)
    found = (each for part in parts for each in _coefficients(part, constants, relative=True))
    coefficients = sorted(
        {each for each in found if symbols_in(each) - {system.xi}}, key=lambda c: (count_ops(c), str(c))
    )
    chosen = [
        symbol for symbol in system.parameters if symbol.name in groups and any(c.has(symbol) for c in coefficients)
    ]
    if not chosen:
        return []
    # The groups take values that are nothing special, since a 0 would hide a term. Exponents keep theirs.
    point = {symbol: values.get(symbol.name, 1.0) for symbol in constants}
    point |= {symbol: Random(symbol.name).uniform(1.2, 1.8) for symbol in chosen}
    point |= {system.xi: NEAR_THE_START} if system.xi else {}
    exponents = np.array([[_exponent(c, symbol, point) for symbol in (*chosen, system.xi)] for c in coefficients])
    if not np.isfinite(exponents).all():
        return []
    own, along = exponents[:, :-1], exponents[:, -1]
    return [*_varying(chosen, own, along, system.xi), *_combined(chosen, own, coefficients)]


def _coefficients(total: Expr, constants: set[Symbol], relative: bool) -> Iterator[Expr]:
    """Of the distinct terms of a sum, and of the sums inside them. An equation's count only beside one another."""
    alike: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(expand_mul(total, deep=False)):
        factors = Mul.make_args(term)
        rest = Mul(*(factor for factor in factors if symbols_in(factor) - constants))
        alike[rest] += Mul(*(factor for factor in factors if symbols_in(factor) <= constants))
    coefficients = [factor_terms(coefficient) for coefficient in alike.values() if coefficient != 0]
    if relative and coefficients:
        simplest = min(coefficients, key=lambda coefficient: (count_ops(coefficient), str(coefficient)))
        coefficients = [coefficient / simplest for coefficient in coefficients]
    yield from (coefficient.as_coeff_Mul()[1] for coefficient in coefficients)
    for factor in (factor for rest in alike for factor in Mul.make_args(rest)):
        for inner in (factor,) if factor.is_Add else factor.args:
            if isinstance(inner, Expr) and symbols_in(inner) & constants and inner != total:
                yield from _coefficients(inner, constants, relative=False)


def _exponent(coefficient: Expr, symbol: Symbol | None, point: Mapping[Symbol, float]) -> float:
    """The logarithmic derivative; NaN where there is none."""
    if symbol is None or not coefficient.has(symbol):
        return 0.0
    try:
        low, high = (
            complex(coefficient.xreplace({s: S(v * np.exp(step * (s == symbol))) for s, v in point.items()}))
            for step in (-STEP, STEP)
        )
        return float(np.log(abs(high / low)) / (2 * STEP))
    except (TypeError, ArithmeticError):
        return np.nan


def _varying(groups: Sequence[Symbol], own: np.ndarray, along: np.ndarray, xi: Symbol | None) -> Iterator[str]:
    """A group varies if it stands only beside powers of ξ. Its local value takes those powers up."""
    holds = abs(own) > SAME
    free = np.asarray(~holds[abs(along) < SAME].any(axis=0))
    rows = holds[:, free].any(axis=1)
    if not rows.any():
        return
    powers = np.linalg.lstsq(own[rows][:, free], along[rows], rcond=SAME)[0]
    names = [group.name for group, is_free in zip(groups, free, strict=True) if is_free]
    local = {name: power for name, power in zip(names, powers, strict=True) if abs(power) > SAME}
    is_exact = np.allclose(own[rows][:, free] @ powers, along[rows], atol=10 * SAME)
    if local:
        forms = f", as {with_and([f'{name}*{_power(xi, power)}' for name, power in local.items()])}" * is_exact
        one = len(local) == 1
        yield (
            f"{with_and(list(local))} {'varies' if one else 'vary'} along the wall{forms}. To follow a paper that holds"
            f" {'it' if one else 'them'} constant, add frozen = {json.dumps(list(local))}."
        )


def _combined(groups: Sequence[Symbol], own: np.ndarray, coefficients: Sequence[Expr]) -> Iterator[str]:
    """Groups act in combination if they can change together and leave every coefficient as it is."""
    sizes = np.linalg.norm(own, axis=1, keepdims=True)
    own = own / np.where(sizes > 0, sizes, 1)
    null = np.linalg.svd(own)[2][np.linalg.matrix_rank(own, tol=SAME) :]
    involved = np.linalg.norm(null, axis=0) > np.sqrt(SAME)
    kept: list[int] = []
    for row in range(len(own)):
        if involved.any() and np.linalg.matrix_rank(own[[*kept, row]][:, involved], tol=SAME) > len(kept):
            kept.append(row)
    if kept:
        names = [group.name for group, is_involved in zip(groups, involved, strict=True) if is_involved]
        through = with_and([written(coefficients[row]) for row in kept])
        yield f"{with_and(names)} change the profiles only through {through}, although an output may hold one alone."


def _power(xi: Symbol | None, power: float) -> str:
    fraction = Fraction(power).limit_denominator(LARGEST_DENOMINATOR)
    return raised(str(xi), str(fraction) if abs(fraction - power) < 10 * SAME else f"{power:.4g}")
