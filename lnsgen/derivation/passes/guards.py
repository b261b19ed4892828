"""What must be true of the parameters for a system to be solved as it stands."""

from dataclasses import dataclass

from sympy import Abs, Add, Expr, Rational, Symbol, sqrt

from lnsgen.derivation.algebra.functions import Signum
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.terms import collect, varies
from lnsgen.derivation.passes.conditions import far_field_residuals
from lnsgen.derivation.passes.structure import analyse, orders_in
from lnsgen.derivation.system import Requirement, System
from lnsgen.spec.limits import ZERO


@dataclass(frozen=True)
class Guards:
    finite: list[Expr]  # each constant that multiplies a term, or stands inside a function of the unknowns
    nonzero: list[Expr]  # the size of each equation's highest derivative, and of each condition
    zero: dict[str, Expr]  # what is left of an equation of the PDE at infinity
    # The same for this level's equations. A truncation drops terms that stay at infinity if the outer flow, as it is
    # scaled, changes with ξ. It then has solutions on a cut domain only.
    zero_if_infinite: dict[str, Expr]


def guards(system: System) -> Guards:
    def size(residual: Expr, jets: set[Jet]) -> Expr:
        coefficients = [c for monomial, c in collect(residual, system.eta).items() if jets_in(monomial) & jets]
        return Add(*(Abs(c, evaluate=c.is_number) for c in coefficients))

    sizes = [size(condition.residual, jets_in(condition.residual)) for condition in system.conditions]
    for name, unknown in analyse(system.residuals, system.unknowns).unknown_of.items():
        residual = system.residuals[name]
        highest = orders_in(residual, system.unknowns)[unknown]
        tops = {jet for jet in jets_in(residual) if jet.order == highest and unknown in orders_in(jet, system.unknowns)}
        sizes.append(size(residual, {jet for jet in tops if not jet.time} or tops))
    read = [*(probe.profile for probe in system.probes.values()), *system.profiles.values()]
    as_jets = {symbol: Jet(symbol.name) for symbol in (*system.probes, *system.along)}
    read += [output.xreplace(as_jets) for output in (*system.outputs.values(), *system.along.values())]
    # A march judges its guards at a station of its own, and the requirements themselves at the true one.
    marched = [system.xi] * (system.level == "full") + [system.time] * system.unsteady
    finite = [_finite_if_met(each) for each in system.requirements if symbols_in(each.expression).isdisjoint(marched)]
    for expression in (*system.all_residuals, *read):
        for monomial, coefficient in collect(expression, system.eta).items():
            finite += [coefficient, *constants_in(monomial, system.eta)]
    return Guards(
        finite=[constant for constant in dict.fromkeys(finite) if symbols_in(constant)],
        nonzero=[total for total in dict.fromkeys(sizes) if not any(part.is_number for part in Add.make_args(total))],
        zero=dict(system.far_field),
        zero_if_infinite=far_field_residuals(system),
    )


def _finite_if_met(requirement: Requirement) -> Expr:
    """So that code which knows only of guards, as generated files and batches do, cannot pass over a requirement."""
    value = requirement.expression
    if requirement.kind == "zero":
        return sqrt(Signum(Rational(repr(ZERO)) - Abs(value, evaluate=False)))
    return sqrt(Signum(value)) if requirement.kind == "nonnegative" else 1 / sqrt(Signum(value))


def constants_in(expression: Expr, eta: Symbol) -> list[Expr]:
    """The largest parts that hold parameters alone."""
    if not varies(expression, eta):
        return [expression] if symbols_in(expression) else []
    return [constant for part in expression.args for constant in constants_in(part, eta)]


def parameters_in(expression: Expr, system: System) -> tuple[str, ...]:
    held = symbols_in(system.spelt_out(expression))
    return tuple(symbol.name for symbol in system.parameters if symbol in held)
