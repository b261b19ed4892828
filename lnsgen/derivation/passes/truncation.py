"""From the PDE to the system of ODEs at one level."""

from dataclasses import replace

from sympy import Expr

from lnsgen.derivation.algebra.chain_rule import along
from lnsgen.derivation.algebra.functions import Switched
from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.algebra.terms import canonical, drop_jets
from lnsgen.derivation.passes.conditions import drop_redundant_conditions
from lnsgen.derivation.passes.outputs import with_outputs
from lnsgen.derivation.passes.requirements import require_ranges
from lnsgen.derivation.system import Level, System
from lnsgen.errors import SpecError
from lnsgen.spec.limits import CLOSURES


def can_truncate(pde: System) -> bool:
    return pde.start is None or (pde.start.similar and not pde.start.conditions)


def truncate(pde: System, level: Level, closure: str = "derivative") -> System:
    if closure not in CLOSURES:
        raise SpecError(f"The closure is {' or '.join(CLOSURES)}, not {closure!r}.")
    if pde.xi is None:
        return require_ranges(replace(pde, level=1))
    if not isinstance(level, int):
        return require_ranges(pde)
    if pde.start and not can_truncate(pde):
        raise SpecError(
            f"Level {level} has no meaning for this problem: a truncation sees one station only, and the solution"
            f" depends on the profiles given at {pde.start.text}. Use --level full."
        )
    xi, derivative, last = pde.xi, along(pde.xi), level - 1
    pde = _without_history(pde)

    def derivatives(expression: Expr, count: int) -> list[Expr]:
        found = [expression]
        while len(found) < count:
            found.append(canonical(derivative(found[-1])))
        return found

    def closed(expression: Expr, kept: int = level) -> Expr:
        return drop_jets(expression, lambda jet: jet.along >= kept)

    def equations(residual: Expr) -> list[Expr]:
        if closure == "derivative" or level == 1:
            return derivatives(residual, level)
        # With residual = S - ξB, the last derivative is ∂ᵏS - k ∂ᵏ⁻¹B - ξ ∂ᵏB, and the last of these is dropped.
        similar = closed(residual, kept=1)
        bracket = canonical((similar - residual) / xi)
        final = derivatives(similar, level)[-1] - last * derivatives(bracket, last)[-1]
        return [*derivatives(residual, last), canonical(final)]

    sets = {name: equations(residual) for name, residual in pde.residuals.items()}
    residuals = {f"{name}_{xi.name * k}" if k else name: closed(sets[name][k]) for k in range(level) for name in sets}
    conditions = [
        replace(condition, residual=closed(residual), along=k, ode=None)
        for condition in pde.conditions
        for k, residual in enumerate(derivatives(condition.residual, level))
    ]
    initial = pde.initial and replace(
        pde.initial,
        profiles={
            jet.shifted(along=k): profile
            for jet, first in pde.initial.profiles.items()
            for k, profile in enumerate(derivatives(first, level))
        },
    )
    system = replace(
        pde.mapped(closed),
        level=level,
        closure=closure,
        unknowns=tuple(unknown.shifted(along=k) for k in range(level) for unknown in pde.unknowns),
        free=tuple(constant.shifted(along=k) for k in range(level) for constant in pde.free),
        residuals=residuals,
        initial=initial,
        conditions=tuple(sorted(conditions, key=lambda condition: (condition.side, condition.along))),
    )
    return require_ranges(drop_redundant_conditions(system))


def _without_history(pde: System) -> System:
    """The PDE less what a single station cannot know, with a note of each such thing."""
    notes = []
    if lost := [name for name, output in pde.outputs.items() if not symbols_in(output).isdisjoint(pde.along)]:
        notes.append(f"A truncation cannot integrate along the wall, so it lacks {', '.join(lost)}. Use --level full.")
        pde = with_outputs(pde, [name for name in pde.outputs if name not in lost])
    if any(test.has(pde.xi) for part in pde.all_residuals for call in part.atoms(Switched) for test in call.tests):
        notes.append("A truncation sees one station, and nothing of a step or a slot upstream. Use --level full.")
    return replace(pde, start=None, notes=(*pde.notes, *notes))
