"""A derived start against the spec's: its place, and its profiles put back into the conditions as written."""

from decimal import Decimal

from lnsgen.derivation.algebra.jets import Jet
from lnsgen.derivation.system import Start, System
from lnsgen.spec import statement
from lnsgen.spec.syntax.tree import names_in
from lnsgen.verification.evaluation.sample import Sample
from lnsgen.verification.evaluation.series import Undefined
from lnsgen.verification.evaluation.state import State

# The scales may be singular at the start itself, so the checks are made this near it, and hold only to CLOSE.
NEAR, CLOSE = Decimal("1e-40"), Decimal("1e-8")


def start_fault(system: System, stated: statement.Start, start: Start, sample: Sample) -> str | None:
    position = sample.inside(0).value(stated.position) + NEAR
    if position < 0 < sample.inside(0).value(stated.variable) and (names := names_in(stated.position)):
        raise Undefined("the start lies before the leading edge", sample.assumptions.names_behind(names))
    if stated.variable in sample.statement.variables:
        there = sample.unsteady().with_number(stated.variable, position)
    else:
        there = sample.moved(stated.axis, position, steady=False)
    point = there.inside(0)
    state = State(system, point)
    if abs(point.value(stated.axis) - state.value(start.position)) > CLOSE:
        return f"does not lie at {stated.axis} = {start.position}"

    def test_function(field: str, order: int, along: int, time: int) -> Decimal:
        profile = start.profiles.get(Jet(field, order, along, time, system.unknowns[0].axes))
        return point.jet(field, order, along, time) if profile is None else state.value(profile)

    started = point.changed(test_function)
    unmet = (each.text for each in stated.conditions if abs(started.value(each)) > CLOSE * abs(point.value(each)))
    return next((f"its profiles do not meet {text}" for text in unmet), None)
