"""Values at which an identity fails, although it holds at most others.

Such an error escapes random points, but not the algebra: it is all that the remainder holds. So the remainder is
evaluated by itself, over many decades and on both sides of each of its breaks.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from random import Random

import mpmath

from lnsgen.verification.proof.forms import Atom, Form, NoProof, spend

DIGITS = 60
DRAWS = 120
ORDINARY = 20  # the first draws, which lie within a factor of 4 of 1
DECADES = 12  # each way from 1, in the widest draws
LARGEST_ARGUMENT = 1e10  # a function magnifies rounding by as much, and that must stay below half the digits
BISECTIONS = 80  # they place a break to 1e-12, from a bracket of 1e12

Point = dict[Atom, mpmath.mpf]


def find_counterexample(left: Form, right: Form, remainder: Form, required: list[Form]) -> dict[str, float] | None:
    """The constants of the remainder at a point where it is not zero, and no `required` form is negative.

    None unless the two sides agree at an ordinary point: if they do not, the identity was not the right one.
    """
    leaves = sorted(left.leaves.union(right.leaves, *(form.leaves for form in required)), key=lambda leaf: leaf.serial)
    random = Random(0)
    with mpmath.workdps(DIGITS):
        points = [{leaf: _draw(leaf, random, DECADES * (k / DRAWS) ** 2) for leaf in leaves} for k in range(DRAWS)]
        if not any(_vanishes(point, left, -right) for point in points[:ORDINARY]):
            return None
        for point in _with_breaks(points, remainder):
            if _vanishes(point, remainder) is False and _is_valid(point, left - right, required):
                return {
                    leaf.label: float(point[leaf])
                    for leaf in leaves
                    if leaf.kind == "symbol" and leaf in remainder.leaves
                }
    return None


def _is_valid(point: Point, difference: Form, required: list[Form]) -> bool:
    try:
        return bool(_terms(difference, point)) and all(_sum(_terms(form, point)) >= 0 for form in required)
    except ArithmeticError:
        return False


def _draw(leaf: Atom, random: Random, decades: float) -> mpmath.mpf:
    return (leaf.sign or random.choice((1, 1, 1, -1))) * mpmath.mpf(2 * 10**decades) ** random.uniform(-1, 1)


def _with_breaks(points: list[Point], remainder: Form) -> Iterator[Point]:
    yield from points
    for test in (atom.arguments[0] for atom in remainder.atoms if atom.kind == "abs"):
        sides: dict[bool, Point] = {}
        for point in points:
            with suppress(ArithmeticError):
                sides.setdefault(sum(_terms(test, point)) > 0, point)
        with suppress(ArithmeticError, KeyError):
            for _ in range(BISECTIONS):
                middle = {leaf: (value + sides[True][leaf]) / 2 for leaf, value in sides[False].items()}
                sides[sum(_terms(test, middle)) > 0] = middle
            yield from sides.values()


def _vanishes(point: Point, *forms: Form) -> bool | None:
    """Whether the terms of the forms cancel; None if they have no value, or an assumed sign does not hold."""
    try:
        terms = [value for form in forms for value in _terms(form, point)]
    except ArithmeticError:
        return None
    return not _sum(terms)


def _sum(terms: list[mpmath.mpf]) -> mpmath.mpf:
    """Exactly 0 if only rounding is left."""
    total = mpmath.fsum(terms)
    return total if abs(total) > max(map(abs, terms), default=0) * mpmath.mpf(10) ** (-DIGITS // 2) else 0 * total


def _terms(form: Form, point: Point) -> list[mpmath.mpf]:
    spend(len(form.terms))
    values = {atom: _value(atom, point) for atom in form.atoms}
    terms = [
        mpmath.fprod(values[atom] ** _rational(exponent) for atom, exponent in monomial) * _rational(weight)
        for monomial, weight in form.terms.items()
    ]
    if not all(isinstance(value, mpmath.mpf) and mpmath.isfinite(value) for value in terms):
        raise NoProof
    return terms


def _rational(number: object) -> mpmath.mpf:
    if isinstance(number, Fraction):
        return mpmath.mpf(number.numerator) / number.denominator
    raise NoProof  # with a symbolic exponent, one term may hide all the others' digits


def _value(atom: Atom, point: Point) -> mpmath.mpf:
    if atom.kind == "number":
        return +mpmath.pi if atom.label == "pi" else mpmath.mpf(atom.label)
    if not atom.arguments:
        value = point[atom]
    elif len(atom.arguments) > 1 or not (atom.kind in ("sum", "abs") or hasattr(mpmath, atom.kind)):
        raise NoProof
    else:
        argument = _sum(_terms(atom.arguments[0], point))
        if atom.kind not in ("sum", "abs") and abs(argument) > LARGEST_ARGUMENT:
            raise NoProof
        value = (
            argument if atom.kind == "sum" else getattr(mpmath, "fabs" if atom.kind == "abs" else atom.kind)(argument)
        )
        if atom.kind != "exp" and not _sum([value + argument, -argument]):
            value *= 0  # rounding at a root, as of sin(pi)
    if not isinstance(value, mpmath.mpf) or value * atom.sign < 0:
        raise NoProof
    return value
