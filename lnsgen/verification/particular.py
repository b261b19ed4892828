"""A wall condition that was an ODE in ξ, against the particular solution that took its place."""

from decimal import Decimal, localcontext

from sympy import Expr

from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import Condition, System
from lnsgen.spec.syntax.tree import Equation
from lnsgen.verification.evaluation.point import Point
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import DIGITS, ZERO
from lnsgen.verification.evaluation.state import State

XI_DERIVATIVES = 4  # more than a condition holds
NEAR_THE_START = Decimal("1e-12")
FAR_GREATER = 1000
TAIL = Decimal("1e-30")  # a solution below this may have a source that is lost in the rounding


def particular_fault(system: System, stated: Equation, condition: Condition, sample: Sample) -> str | None:
    jets = jets_in(condition.residual)
    if len(jets) != 1 or jets_in(condition.residual.diff(jet := jets.pop())) or jet.along:
        return "is not solved for one quantity"
    solution = -condition.residual.xreplace({jet: 0}) / condition.residual.diff(jet)
    point = sample.boundary(condition.side, 0)
    if not _meets(system, stated, point, jet, solution) or not point.value(stated):
        return f"is not met by {jet} = {written(solution)}"
    derivatives = State(system, point).xi_derivatives(solution, XI_DERIVATIVES)
    if max(map(abs, derivatives)) > TAIL and not _residual(stated, point, jet, []):
        return f"has the particular solution {jet} = 0"
    if system.xi is None or system.leading_edge is None or not system.leading_edge.is_Rational:
        return None
    # At the leading edge, a solution must not grow without bound unless the condition's own source drives it.
    state = State(system, point)
    edge = state.value(system.leading_edge)
    try:
        start = sample.moved(system.xi.name, edge + NEAR_THE_START.copy_sign(state[system.xi] - edge))
        point = start.boundary(condition.side, 0)
        first = State(system, point).value(solution)
        source, undriven = (_residual(stated, point, jet, values) for values in ([], [first]))
    except ArithmeticError:
        return None  # the spec is not defined there
    if abs(first) > FAR_GREATER * abs(derivatives[0]) and abs(undriven) > FAR_GREATER * abs(source):
        return f"{jet} = {written(solution)} holds a homogeneous solution, which is infinite at the leading edge"
    return None


def _meets(system: System, stated: Equation, point: Point, jet: Jet, solution: Expr) -> bool:
    """A miss is tried again with more digits: in the tail of a step or a slot, nearly all of them cancel."""
    for digits in (DIGITS, 4 * DIGITS):
        with localcontext(prec=digits):
            afresh = State(system, point.changed())
            if not _residual(stated, point, jet, afresh.xi_derivatives(solution, XI_DERIVATIVES)):
                return True
    return False


def _residual(stated: Equation, point: Point, jet: Jet, derivatives: list[Decimal]) -> Decimal:
    """The stated condition's residual, where the quantity has this value and these ξ-derivatives, and no others."""

    def test_function(field: str, order: int, along: int, time: int) -> Decimal:
        if (field, order, time) != (jet.field, jet.order, 0):
            return point.jet(field, order, along, time)
        return derivatives[along] if along < len(derivatives) else ZERO

    return point.changed(test_function).value(stated)
