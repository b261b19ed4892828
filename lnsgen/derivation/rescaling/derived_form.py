"""A derived PDE as a bare spec, whose fields are the unknowns and whose constants are the groups.

Scaling it once more serves any spec, whatever its outputs are written in, and keeps the meaning of every value.
"""

from sympy import Expr, Symbol

from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.driver import transform
from lnsgen.derivation.printing.notation import written
from lnsgen.spec.loading.tables import Tables
from lnsgen.spec.problem import Problem

DISTANCE = "distance"  # from the leading edge, where that is not at ξ = 0


def derived_form(problem: Problem, from_infinity: bool) -> Tables | None:
    """Without values. If the layer starts at an infinite ξ, the variable along it is `DISTANCE`, which is 1/ξ."""
    system = transform(problem)
    if system.xi is None or system.time or system.free or system.stated or system.starts or system.tables:
        return None
    xi, eta = system.xi.name, system.eta.name
    along = DISTANCE if from_infinity else xi

    def derivative(jet: Jet) -> str:
        text = f"diff({jet.field}, {eta}, {jet.order})" if jet.order else jet.field
        for _ in range(jet.along):
            text = f"(-{along}^2*diff({text}, {along}))" if from_infinity else f"diff({text}, {xi})"
        return text

    def text(expression: Expr) -> str:
        return written(expression.xreplace({jet: Symbol(derivative(jet)) for jet in jets_in(expression)}))

    calls = {}
    for symbol, probe in system.probes.items():
        second = {"at": [text(probe.position)] if probe.kind == "at" else [], "integral": [eta]}.get(probe.kind, [])
        calls[symbol] = Symbol(f"{probe.kind}({', '.join([text(probe.profile), *second])})")
    outputs = {name: output for name, output in system.outputs.items() if not output.has(*system.along)}
    return {
        "title": problem.title,
        "variables": [along, eta],
        "fields": [unknown.field for unknown in system.unknowns],
        "constants": [parameter.name for parameter in system.parameters if parameter != system.xi],
        "define": {s.name: text(meaning) for s, meaning in system.abbreviations.items()}
        | ({xi: f"1/{along}"} if from_infinity else {}),
        "equations": {name: f"{text(residual)} = 0" for name, residual in system.residuals.items()},
        "conditions": {
            f"{eta} = {text(end)}": [f"{text(each.residual)} = 0" for each in system.conditions_at(side)]
            for side, end in enumerate(system.domain)
        },
        # The default outputs have primes in their names.
        "outputs": {name.replace("'", "_prime"): written(output.xreplace(calls)) for name, output in outputs.items()},
    }
