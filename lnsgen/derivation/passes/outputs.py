"""Outputs as functions of probes: numbers taken from one profile each."""

from dataclasses import replace

from sympy import Expr, Symbol

from lnsgen.derivation.algebra.approach import is_real
from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.derivation.passes.fluxes import without_fluxes
from lnsgen.derivation.passes.structure import regions_of
from lnsgen.derivation.system import Probe, System
from lnsgen.errors import SpecError


def probe_wall(system: System) -> System:
    """Make a probe of whatever an output takes at the wall."""
    outputs = system.outputs or _open_wall_values(without_fluxes(system))
    probes, wall = dict(system.probes), system.wall

    def probe(profile: Expr) -> Symbol:
        symbol = Symbol(f"wall {len(probes)}")
        probes[symbol] = Probe("at", profile, wall)
        return symbol

    def probed(name: str, output: Expr) -> Expr:
        if not is_real(output):
            raise SpecError(
                f"The output {name} is not real: it takes the root of something negative. Check the signs of the"
                " constants in it, such as a difference of temperatures."
            )
        if not is_real(output.xreplace({system.eta: wall})):
            raise SpecError(
                f"The output {name} divides by zero at {system.eta} = {wall}. Write its limit there, as f'' for f'/eta."
            )
        if jets_in(output) and symbols_in(output).isdisjoint([*probes, *system.along]):
            return probe(output)
        return output.xreplace({system.eta: wall} | {jet: probe(jet) for jet in sorted(jets_in(output), key=str)})

    along = {symbol: probed("along the wall", integrand) for symbol, integrand in system.along.items()}
    outputs = {name: probed(name, output) for name, output in outputs.items()}
    return replace(system, outputs=outputs, probes=probes, along=along)


def with_outputs(system: System, names: list[str]) -> System:
    """The system with only these outputs, none of them along the wall; or, if there are none, the default ones."""
    outputs = {name: system.outputs[name] for name in names}
    used = set().union(*map(symbols_in, outputs.values()))
    system = replace(system, outputs=outputs, probes={s: p for s, p in system.probes.items() if s in used}, along={})
    return system if outputs else probe_wall(system)


def _open_wall_values(system: System) -> dict[str, Expr]:
    """The default outputs: each wall derivative that no condition fixes, and the free constants."""
    side = system.domain.index(system.wall)
    fixed = [jets_in(condition.residual) for condition in system.conditions_at(side)]
    orders = regions_of(system)[min(side, len(system.domain) - 2)].structure.orders
    jets = [unknown.shifted(order=k) for unknown, order in orders.items() for k in range(max(order, 1))]
    return {jet.name: jet for jet in (*jets, *system.free) if {jet} not in fixed}
