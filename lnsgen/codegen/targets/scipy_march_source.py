"""The SciPy target for the full PDE: its residuals, and a march that needs nothing else."""

from dataclasses import replace
from typing import Any

from sympy import Integer, Limit, S

from lnsgen.codegen.arguments import feature_arguments
from lnsgen.codegen.kernel_source import kernel_system
from lnsgen.codegen.loading import bind
from lnsgen.codegen.printing.dialects import NumPyDialect
from lnsgen.codegen.printing.writer import Writer
from lnsgen.codegen.standalone import Subject
from lnsgen.codegen.targets.scipy_source import FEATURES, scipy_source
from lnsgen.derivation.algebra.jets import jets_in, jets_up_to
from lnsgen.derivation.passes.limits import at_values, limit
from lnsgen.derivation.passes.structure import reduce_index
from lnsgen.derivation.printing.layout import condition_text
from lnsgen.derivation.system import Probe, System
from lnsgen.derivation.variants import Variant
from lnsgen.errors import NotMarchable, SpecError
from lnsgen.numerics.case import Case

RUNTIME = (
    "numerics/certify/scale.py",
    "numerics/certify/agreement.py",
    "numerics/search/values.py",
    FEATURES,
    "solvers/scipy/box/scheme.py",
    "solvers/scipy/box/march.py",
)


def scipy_march_source(case: Case) -> str:
    """For the case's values, which become the module's defaults."""
    bound, variant = bind(case), Variant("steady")
    if bound.kernel.unsteady:
        raise SpecError("The SciPy module marches in one coordinate. For time together with it, use `lnsgen solve`.")
    if not abs(origin := float(bound.leading_edge)) < float("inf"):
        cause = f"The PDE cannot be marched: its leading edge lies at no finite {bound.kernel.xi}."
        raise NotMarchable(cause, "Use a truncation, or --target torch.")
    pde = kernel_system(case.problem, "full", case.closure, variant)
    pde = limit(pde, bound.kernel.pinned) if bound.kernel.pinned else pde
    subject, level_one = Subject("full", pde, bound.values, case.problem.free), ""
    if bound.kernel.start != "profiles":
        first = kernel_system(case.problem, 1, case.closure, variant._replace(for_start=True))
        values = {**bound.values, str(bound.kernel.xi): origin}
        module = scipy_source(Subject(1, at_values(first, values), values, case.problem.free))
        level_one = module[: module.rindex("if __name__")].rstrip()
    system, structure = reduce_index(subject.system)
    steady = [*jets_up_to(structure.orders), *system.free]
    held = {jet for part in system.expressions() for jet in jets_in(part)}
    rates = {jet.shifted(along=-k) for jet in held for k in range(jet.along)}
    rows = [*steady, *sorted(rates, key=lambda jet: (jet.along, jet.name))]
    writer = Writer(_with_integrands(system), [jet for jet in rows if jet not in system.free], NumPyDialect)
    return subject.render(
        "scipy/full.py.jinja",
        writer,
        rows=rows,
        orders=tuple(structure.orders.values()),
        sources=tuple(rows.index(jet.shifted(along=-1)) for jet in rows[len(steady) :]),
        along=len(system.along),
        level_one=level_one,
        similar=bound.kernel.start == "similar",
        runtime=RUNTIME,
        origin=repr(origin)
        if isinstance(system.leading_edge, Limit)
        else writer.constant(system.leading_edge or S.Zero),
        **_bodies(system, writer),
    )


def _with_integrands(system: System) -> System:
    """Each integral along the wall as a probe, and its integrand as one more output."""
    probes = {symbol: Probe("along", Integer(k)) for k, symbol in enumerate(system.along)}
    integrands = {f"integrand {k}": integrand for k, integrand in enumerate(system.along.values())}
    return replace(system, probes=system.probes | probes, outputs=system.outputs | integrands)


def _bodies(system: System, writer: Writer) -> dict[str, Any]:
    sides = [system.conditions_at(side) for side in (0, 1)]
    given = system.start.profiles if system.start else {}
    arguments = [(kind, each) for kind, each in feature_arguments(system) if not jets_in(each)]
    return {
        "interior": writer.block(system.residuals.values()),
        "conditions": [[condition_text(condition, system) for condition in side] for side in sides],
        "boundary": [writer.block(condition.residual for condition in side) for side in sides],
        "outputs": writer.outputs(),
        "given": list(given),
        "profiles": writer.block(given.values()),
        "arguments": arguments,
        "argument_block": writer.block(each for _, each in arguments),
    }
