"""Equations as a reader of the field expects them: highest derivative first, ξ-terms right, factors together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import sympy
from sympy import Eq, Expr, Mul, S
from sympy.core.function import AppliedUndef

from lnsgen.derivation.algebra.coefficients import content_apart
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.terms import Terms, collect, total
from lnsgen.derivation.passes.normalisation import reading_order
from lnsgen.derivation.passes.structure import match_unknowns
from lnsgen.derivation.printing.notation import DerivedTrees
from lnsgen.derivation.system import Condition, Probe, System
from lnsgen.spec.syntax import tree as syntax
from lnsgen.spec.syntax.from_sympy import joined, ordered_terms
from lnsgen.spec.syntax.notation import written_equation
from lnsgen.spec.syntax.tree import Node

Sides = tuple[Node, Node]  # trees whose names include jets, such as "f''_xi"


class Place(NamedTuple):
    """A boundary or a start, with what holds there."""

    where: Sides  # the coordinate and its value
    conditions: list[Sides]
    similar: bool = False  # level 1 gives the profiles that are not listed


@dataclass(frozen=True)
class _Term:
    number: Expr
    factors: tuple[Expr, ...]  # in printing order

    def without(self, shared: tuple[Expr, ...], number: Expr) -> "_Term":
        return _Term(self.number / number, tuple(factor for factor in self.factors if factor not in shared))


def equations(system: System) -> dict[str, Sides]:
    unknown_of = match_unknowns(system)
    return {
        name: (_arranged(left, system, unknown_of[name]), _arranged(right, system, unknown_of[name]))
        for name, residual in system.residuals.items()
        for left, right in [_sides(residual, unknown_of[name])]
    }


def as_equations(system: System) -> dict[str, Eq]:
    unknown_of = match_unknowns(system)
    return {
        name: Eq(*map(total, _sides(residual, unknown_of[name])), evaluate=False)
        for name, residual in system.residuals.items()
    }


def condition_sides(condition: Condition, system: System) -> Sides:
    """The plainest jet on the left, and the rest on the right; or, failing that, the unknowns on the left."""
    terms = collect(condition.residual)
    plain = [m for m, c in terms.items() if isinstance(m, Jet) and c in (1, -1)]
    if plain:
        subject = min(plain, key=reading_order)
        left, right = {subject: S.One}, {m: -c / terms[subject] for m, c in terms.items() if m != subject}
    else:
        left, right = {m: c for m, c in terms.items() if m != 1}, {m: -c for m, c in terms.items() if m == 1}
    return _arranged(left, system), _arranged(right, system)


def condition_text(condition: Condition, system: System) -> str:
    return written_equation(condition_sides(condition, system))


def places(system: System) -> list[Place]:
    """Each boundary with its conditions, and then each start with its profiles."""
    found = []
    for side, position in enumerate(system.domain):
        conditions = [condition_sides(condition, system) for condition in system.conditions_at(side)]
        found.append(Place((syntax.Name(system.eta.name), tree(position, system)), conditions))
    for axis, start in (system.time, system.initial), (system.xi, system.start):
        if start:
            conditions = [(syntax.Name(jet.name), tree(profile, system)) for jet, profile in start.profiles.items()]
            found.append(Place((syntax.Name(str(axis)), tree(start.position, system)), conditions, start.similar))
    return found


def abbreviations(system: System) -> dict[str, Node]:
    """Each as the spec wrote it, if that needs no other names than the system's."""
    known = {each.name for each in (*system.parameters, *system.abbreviations)}
    typed = {name: each for name, each in system.typed.items() if syntax.names_in(each) <= known}
    return {s.name: typed.get(s.name) or node(meaning, system) for s, meaning in system.abbreviations.items()}


def outputs(system: System) -> dict[str, Node]:
    return {name: _output(name, system) for name in system.outputs}


def profiles(system: System) -> dict[str, Node]:
    return {name: tree(profile, system) for name, profile in system.profiles.items()}


def tree(expression: Expr, system: System) -> Node:
    return _arranged(collect(expression), system)


def _output(name: str, system: System) -> Node:
    """An output as a spec would write it."""

    def spelt(probe: Probe) -> Expr:
        if probe.position == system.wall:
            return probe.profile
        return sympy.Function(probe.kind)(*(part for part in (probe.profile, probe.position) if part is not None))

    integrals = {symbol: sympy.Function("integral")(each, system.xi) for symbol, each in system.along.items()}
    expression = system.outputs[name].xreplace(integrals)
    expression = expression.xreplace({symbol: spelt(probe) for symbol, probe in system.probes.items()})
    return node(expression, system) if expression.atoms(AppliedUndef) else tree(expression, system)


def _sides(residual: Expr, unknown: Jet) -> tuple[Terms, Terms]:
    """The right side has the time derivatives, and the terms with more ξ-derivatives than the equation itself."""
    left, right = {}, {}
    for monomial, coefficient in collect(residual).items():
        parts = [part.as_base_exp() for part in Mul.make_args(monomial)]
        weight = sum(base.along * (power if power.is_Integer else 1) for base, power in parts if isinstance(base, Jet))
        if weight > unknown.along or any(jet.time for jet in jets_in(monomial)):
            right[monomial] = -coefficient
        else:
            left[monomial] = coefficient
    return left, right


def _arranged(terms: Terms, system: System, unknown: Jet | None = None) -> Node:
    def place(monomial: Expr) -> tuple[object, ...]:
        *rank, name = reading_order(monomial, unknown)
        return *rank, len(symbols_in(terms[monomial])), name

    listed = []
    for monomial in sorted(terms, key=place):
        number, constant = content_apart(_with_cotangents(terms[monomial])).as_coeff_Mul()
        if constant.is_Add and constant.could_extract_minus_sign():
            number, constant = -number, -constant
        if monomial == 1 and constant.is_Add:
            listed += [_term(number * part, S.One) for part in ordered_terms(constant)]
        else:
            listed.append(_term(Mul(number, constant, evaluate=False), monomial))
    return _grouped(listed, system)


def _with_cotangents(coefficient: Expr) -> Expr:
    """1 + xi*cot(xi), as the literature on spheres writes it."""
    for sine in {p.base for p in coefficient.atoms(sympy.Pow) if isinstance(p.base, sympy.sin) and p.exp.is_negative}:
        angle = sine.args[0]
        other = sympy.expand_mul(coefficient.xreplace({sympy.cos(angle): sympy.cot(angle) * sine}))
        coefficient = coefficient if other.has(sine) else other
    return coefficient


def _term(coefficient: Expr, monomial: Expr) -> _Term:
    parts = (part for whole in (*Mul.make_args(coefficient), monomial) for part in Mul.make_args(whole))
    return _Term(*DerivedTrees().split(parts))


def _grouped(terms: list[_Term], system: System) -> Node:
    """Each term takes with it the later ones that share most of its constant or nonlinear factors."""
    nodes, trees = list[Node](), DerivedTrees(system.decimals)
    holders: dict[Expr, set[int]] = defaultdict(set)  # for each such factor, the places of the terms that have it
    for place, term in enumerate(terms):
        for factor in term.factors:
            if not isinstance(factor.as_base_exp()[0], Jet):
                holders[factor].add(place)
    left = set(range(len(terms)))
    for place, first in enumerate(terms):
        if place not in left:
            continue
        later = {factor: holders[factor] & left for factor in first.factors if factor in holders}
        others = sorted(set().union(*later.values()) - {place})
        options = dict.fromkeys(tuple(factor for factor in later if other in later[factor]) for other in others)
        groups = {shared: set.intersection(*(later[factor] for factor in shared)) for shared in options}
        whole = {shared for shared, places in groups.items() if len(places) == len(terms)}
        # A bare ξ ties unrelated terms together, unless all of them have it.
        groups = {shared: places for shared, places in groups.items() if shared != (system.xi,) or shared in whole}
        if not groups:
            nodes.append(trees.product(first.number, first.factors))
            left.remove(place)
            continue
        shared = max(groups, key=lambda shared: (shared in whole, _length(shared) * len(groups[shared])))
        left -= groups[shared]
        group = [terms[member] for member in sorted(groups[shared])]
        positives = [term for term in group if term.number > 0]
        group = [*positives[:1], *(term for term in group if term not in positives[:1])]
        number = group[0].number if len({abs(term.number) for term in group}) == 1 else S(1 if positives else -1)
        inner = _grouped([term.without(shared, number) for term in group], system)
        nodes.append(trees.product(number, shared, inner))
    return joined(nodes)


def _length(factors: tuple[Expr, ...]) -> int:
    return sum(1 + sympy.count_ops(factor.as_base_exp()[0]) for factor in factors)


def node(expression: Expr, system: System | None = None) -> Node:
    """The expression as it stands, where `tree` first collects its terms."""
    return DerivedTrees(system.decimals if system else ()).node(expression)
