"""The unknowns that stand for fluxes whose coefficients jump; see `transformation.fluxes`."""

from collections.abc import Collection
from dataclasses import replace

from sympy import Add, Expr, S

from lnsgen.derivation.algebra.chain_rule import across, partial
from lnsgen.derivation.algebra.functions import break_tests
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.jumps import jumps_in
from lnsgen.derivation.algebra.terms import canonical
from lnsgen.derivation.system import System
from lnsgen.errors import SpecError


def fluxes_of(system: System) -> dict[Jet, Expr]:
    """Each flux, in the spec's unknowns. Its equation has its name."""
    fluxes = (unknown for unknown in system.unknowns if unknown.name.startswith("_flux") and not unknown.along)
    residuals = {flux: system.residuals[flux.name] for flux in fluxes}
    return {flux: canonical(-each.xreplace({flux: S.Zero}) / partial(flux)(each)) for flux, each in residuals.items()}


def without_fluxes(system: System, only: Collection[Jet] | None = None) -> System:
    """The PDE as it holds between the jumps, in the spec's own unknowns."""
    for flux, meaning in reversed(fluxes_of(system).items()):
        if only is not None and flux not in only:
            continue
        system = _with_meaning(system, flux, meaning)
        system = replace(
            system,
            unknowns=tuple(unknown for unknown in system.unknowns if unknown != flux),
            residuals={name: each for name, each in system.residuals.items() if name != flux.name},
            regions={name: region for name, region in system.regions.items() if name != flux.name},
        )
    return system


def _with_meaning(system: System, flux: Jet, meaning: Expr) -> System:
    derivative = across(system.eta, system.free)

    def spelt(expression: Expr) -> Expr:
        values = {
            jet: derivative.up_to(jet.order, meaning)[-1] for jet in jets_in(expression) if jet.field == flux.field
        }
        return canonical(expression.xreplace(values)) if values else expression

    return system.rewritten(spelt)


def gather_fluxes(system: System) -> System:
    """In nu*u'' + (k*u')', only the sum nu*u' + k*u' is continuous. So an equation keeps one flux: the whole."""
    for name in [name for name in system.residuals if not name.startswith("_flux")]:
        fluxes, residual = fluxes_of(system), system.residuals[name]
        held = {jet.unknown: jet for jet in sorted(jets_in(residual), key=str) if jet.unknown in fluxes and jet.order}
        tops = {top.shifted(order=jet.order) for flux, jet in held.items() for top in _highest(fluxes[flux])}
        others = sorted({*held.values(), *(jets_in(residual) & tops)}, key=str)
        if len(others) > 1:
            system = _gathered(system, name, [jet for jet in others if jet.unknown in fluxes], others, fluxes)
    return system


def _highest(flux: Expr) -> list[Jet]:
    jets = jets_in(flux)
    return [jet for jet in jets if jet.order == max(other.order for other in jets)]


def _gathered(system: System, name: str, held: list[Jet], tops: list[Jet], fluxes: dict[Jet, Expr]) -> System:
    residual, derivative = system.residuals[name], across(system.eta, system.free)
    weights = {jet: canonical(partial(jet)(residual)) for jet in tops}
    elsewhere = {jet for other, each in system.residuals.items() if other != name for jet in jets_in(each)}
    shared = not elsewhere.isdisjoint(held)
    smooth = not any(jets_in(weight) or break_tests(weight) for weight in weights.values())
    if shared or not smooth or any(jet.order != 1 for jet in held):
        raise SpecError(
            f"The equation {name} has a coefficient that jumps under one derivative, and other terms of the same order."
            " Put the whole flux under one derivative, as in diff((nu + k)*u_y, y), since that is what is continuous."
        )
    whole, parts = held[0].unknown, {jet: jet.shifted(order=-1).xreplace(fluxes) for jet in tops}
    total = Add(*(weights[jet] * parts[jet] for jet in tops))
    rest = residual.xreplace(dict.fromkeys(tops, S.Zero)) - Add(
        *(derivative(weights[jet]) * parts[jet] for jet in tops)
    )
    apart = without_fluxes(system, [jet.unknown for jet in held])
    residuals = apart.residuals | {name: canonical(held[0] + rest), whole.name: canonical(whole - total)}
    regions = apart.regions | ({whole.name: system.regions[whole.name]} if whole.name in system.regions else {})
    return replace(apart, unknowns=(*apart.unknowns, whole), residuals=residuals, regions=regions)


def check_differentiable(name: str, residual: Expr, system: System) -> None:
    """An equation that the solvers must differentiate across the layer may have no jump there."""
    moving = any(jets_in(test) or system.eta in symbols_in(test) for test in break_tests(residual))
    if moving and any(jumps_in(residual, [system.eta.name])):
        subject = "A flux" if name.startswith("_flux") else f"The equation {name}"
        raise SpecError(
            f"{subject} has a coefficient that jumps across the layer, and would have to be differentiated there: an"
            " equation, a condition or an output holds a higher derivative than it does. Write that part with the"
            " lower derivative, or smooth the jump with tanh."
        )
