"""From the statement of a problem to its dimensionless PDE."""

from dataclasses import dataclass, field, replace
from functools import partial

from sympy import Expr, S, Symbol

from lnsgen.derivation.algebra.approach import approach, is_real
from lnsgen.derivation.algebra.functions import Magnitude
from lnsgen.derivation.algebra.jets import Jet, jets_in, symbols_in
from lnsgen.derivation.algebra.terms import canonical, collect, total
from lnsgen.derivation.passes.normalisation import without_common_powers
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.system import Condition, Probe, Requirement, Start, System
from lnsgen.derivation.transformation.abbreviations import Abbreviation
from lnsgen.derivation.transformation.assumptions import assumed_signs, check_lost_signs
from lnsgen.derivation.transformation.boundaries import check_domain, check_shared_unknowns, eta_on, leading_edge
from lnsgen.derivation.transformation.elimination import substitute
from lnsgen.derivation.transformation.fluxes import flux_scale
from lnsgen.derivation.transformation.groups import check_groups
from lnsgen.derivation.transformation.integrals import constant_scale, power_rule
from lnsgen.derivation.transformation.leftovers import check_leftovers
from lnsgen.derivation.transformation.reduction import Part, Reduction
from lnsgen.derivation.transformation.substitution import Substitution
from lnsgen.errors import SpecError
from lnsgen.spec import statement as statements
from lnsgen.spec.statement import Boundary, Statement
from lnsgen.spec.syntax.tree import Derivative, names_in, walk


@dataclass(frozen=True)
class _Substituted:
    """The parts of a spec in the new coordinates and unknowns, with their constants still dimensional."""

    positions: list[Expr]  # η at each boundary
    equations: dict[str, Expr]
    conditions: list[Condition]
    outputs: dict[str, Expr]
    profiles: dict[str, Expr]
    guess: dict[str, Expr]
    starts: dict[str, Start]  # by coordinate
    along: dict[Symbol, Expr] = field(default_factory=dict)


def change_variables(
    statement: Statement, title: str, held: bool = False, named: dict[str, Abbreviation] | None = None
) -> System:
    """The dimensionless equations, conditions and outputs, not yet divided through to their usual form.

    With `held`, nothing is differentiated by time, unless η itself stretches with it.
    With `named`, those abbreviations stay functions of ξ, and the profiles are their definitions.
    """
    scales = Substitution(statement, named=named)
    if held and not scales.depends_on(scales.eta, scales.variable_of[scales.time].name):
        scales = Substitution(statement, held)
    spec = _substitute(statement, scales)
    if named:
        spec = replace(spec, profiles=scales.named_meanings, outputs={})
    check_groups(scales)
    check_shared_unknowns(spec.equations, statement)
    reduction = Reduction(scales)
    identities = tuple(name for name, residual in spec.equations.items() if reduction.is_zero(residual))
    spec = replace(spec, equations={name: each for name, each in spec.equations.items() if name not in identities})
    spec = _with_integrals(_with_fluxes(spec, reduction), reduction)
    parts = _parts(spec, scales)
    reduction.fix_scale([part.expression for part in parts], parameters=check_leftovers(reduction, parts))
    results = reduction.for_results([part for part in parts if part.may_have_dimensions])
    check_lost_signs(reduction, parts)
    requirements = [
        *(
            Requirement(reduction.plain(each), "nonnegative", why)
            for each, why in assumed_signs(reduction, parts).items()
        ),
        *(Requirement(_reduced(reduction, each), "positive", why) for each, why in scales.required.items()),
        *(Requirement(_reduced(reduction, each), "zero", why) for each, why in scales.vanishing.items()),
    ]
    return replace(_reduce(spec, reduction, results, title, identities), requirements=tuple(requirements))


def _substitute(statement: Statement, scales: Substitution) -> _Substituted:
    wall = statement.wall
    conditions = (
        Condition(side, _on(boundary, scales.residual(condition), scales), condition.text)
        for side, boundary in enumerate(statement.boundaries)
        for condition in boundary.conditions
    )
    return _Substituted(
        positions=[eta_on(boundary, scales) for boundary in statement.boundaries],
        equations={name: scales.residual(equation) for name, equation in statement.equations.items()},
        conditions=sorted([*conditions, *_finite_fields(scales)], key=lambda condition: condition.side),
        outputs={name: _on(wall, scales(node), scales) for name, node in statement.outputs.items()},
        profiles={name: scales(node) for name, node in statement.profiles.items()},
        guess={name: scales(node) for name, node in statement.guess.items()},
        starts={start.axis: _start(start, scales) for start in statement.starts},
    )


def _finite_fields(scales: Substitution) -> list[Condition]:
    """On an axis with no conditions, each field that the substitution divides by the radius must stay finite."""
    ends = scales.statement.boundaries
    axes = [side for side in (0, len(ends) - 1) if not (ends[side].conditions or ends[side].is_infinite)]
    return [
        Condition(side, scales.name(name), f"{name} is finite", implied=True)
        for side in axes
        for name in scales.statement.substitution
        if substitute(scales.name(name), _place(ends[side], scales)).has(S.NaN, S.ComplexInfinity)
    ]


def _start(start: statements.Start, scales: Substitution) -> Start:
    """Its conditions are still those of any station, and are taken to the start once they are dimensionless."""
    position = scales(start.position)
    if start.variable != start.axis:
        place = {scales.name(start.variable): position}
        position = substitute(scales.unfolded(scales.name(start.axis), groups=False), place)
    if not is_real(position):
        raise SpecError(f'conditions."{start.text}": {start.axis} has no finite value there, so no march can start.')
    return Start(position, start.text, start.similar, {c.text: scales.residual(c) for c in start.conditions})


def _with_fluxes(spec: _Substituted, reduction: Reduction) -> _Substituted:
    """With an equation for each flux, and its scale put in wherever it stands."""
    scales, known, equations = reduction.scales, dict[Expr, Expr](), dict(spec.equations)
    if not scales.fluxes:
        return spec
    for meaning, flux in scales.fluxes.items():
        known[flux.scale] = flux_scale(meaning.xreplace(known), reduction)
        equations[flux.unknown.name] = flux.scale * flux.unknown - meaning
    for symbol, probe in scales.probes.items():
        scales.probes[symbol] = replace(probe, profile=probe.profile.xreplace(known))
    for symbol, (integrand, by) in scales.along.items():
        scales.along[symbol] = integrand.xreplace(known), by

    def scaled(table: dict[str, Expr]) -> dict[str, Expr]:
        return {name: expression.xreplace(known) for name, expression in table.items()}

    conditions = [condition.mapped(lambda residual: residual.xreplace(known)) for condition in spec.conditions]
    return replace(
        spec,
        equations=scaled(equations),
        conditions=conditions,
        outputs=scaled(spec.outputs),
        profiles=scaled(spec.profiles),
    )


def _with_integrals(spec: _Substituted, reduction: Reduction) -> _Substituted:
    """Each integral along the wall as a constant times one over ξ; or, in a similar problem, in closed form."""
    scales, along, values = reduction.scales, {}, {}
    for symbol, (integrand, by) in scales.along.items():
        integrand = _on(scales.statement.wall, integrand, scales)
        if by == scales.xi:
            scale = constant_scale(_unprobed(integrand, scales), reduction)
            along[symbol], values[symbol] = integrand / scale, symbol * scale
        else:
            values[symbol] = integrand * power_rule(_unprobed(integrand, scales), by, reduction)
    return replace(spec, along=along, outputs={name: output.xreplace(values) for name, output in spec.outputs.items()})


def _parts(spec: _Substituted, scales: Substitution) -> list[Part]:
    """All that must come out dimensionless, each with a label for messages."""
    places = zip(scales.statement.boundaries, spec.positions, strict=True)
    integrals = {symbol: Jet(symbol.name) * integrand for symbol, integrand in spec.along.items()}
    parts = [
        *(Part(f"equation {name}", residual, up_to_a_factor=True) for name, residual in spec.equations.items()),
        *(Part(f"boundary {boundary.text}", position) for boundary, position in places if not position.is_infinite),
        *(Part(f"condition {c.source}", _unprobed(c.residual, scales), up_to_a_factor=True) for c in spec.conditions),
        *(
            Part(f"output {name}", _unprobed(output.xreplace(integrals), scales))
            for name, output in spec.outputs.items()
        ),
        *(Part(f"start {start.text}", start.position) for start in spec.starts.values()),
        *(Part(f"condition {text}", c, True) for start in spec.starts.values() for text, c in start.conditions.items()),
        *(Part("position in at()", probe.position) for probe in scales.probes.values() if probe.position is not None),
        *(Part(f"profile {name}", profile) for name, profile in spec.profiles.items()),
        *(Part(f"guess for {name}", profile) for name, profile in spec.guess.items()),
    ]
    for part in parts:
        if part.expression.has(S.NaN, S.ComplexInfinity):
            raise SpecError(f"The {part.label} divides by zero.")
    return parts


def _reduce(
    spec: _Substituted, reduction: Reduction, results: Reduction, title: str, identities: tuple[str, ...]
) -> System:
    scales, statement, reduced = reduction.scales, reduction.scales.statement, partial(_reduced, reduction)
    result = partial(_reduced, results)
    in_conditions = {symbol for condition in spec.conditions for symbol in symbols_in(condition.residual)}
    domain = tuple(end if end.is_infinite else reduced(end) for end in spec.positions)
    check_domain(domain, scales)
    start, initial = (_reduced_start(reduction, spec, axis) for axis in (statement.xi, statement.time))
    fluxes = {flux.unknown.name: meaning for meaning, flux in scales.fluxes.items()}
    regions = {
        flux: region
        for name, region in statement.regions.items()
        for flux in fluxes
        if any(jet.field == flux for jet in jets_in(spec.equations.get(name, S.Zero)))
    }
    complex_fluxes = [
        name for name, each in fluxes.items() if any(jet.field in statement.complex for jet in jets_in(each))
    ]
    return System(
        title=title,
        level="full",
        closure="derivative",
        eta=Symbol(statement.eta),
        xi=Symbol(statement.xi) if statement.xi else None,
        time=Symbol(statement.time) if statement.time else None,
        unknowns=tuple(Jet(name, axes=scales.axes) for name in (*statement.unknowns, *fluxes)),
        free=tuple(Jet(name, axes=scales.axes) for name in statement.free),
        parameters=(),
        residuals={name: _reduced_residual(reduction, residual) for name, residual in spec.equations.items()},
        conditions=tuple(_reduced_condition(reduction, c, domain[c.side]) for c in spec.conditions),
        domain=domain,
        abbreviations={
            Symbol(symbol.name): reduction.plain(meaning) for symbol, meaning in scales.abbreviations.items()
        },
        outputs={name: result(output) for name, output in spec.outputs.items()},
        probes={
            Symbol(symbol.name): _reduced_probe(reduction if symbol in in_conditions else results, probe)
            for symbol, probe in scales.probes.items()
        },
        profiles={name: result(profile) for name, profile in spec.profiles.items()},
        guess={name: reduced(profile) for name, profile in spec.guess.items()},
        leading_edge=start.position if start else leading_edge(reduction),
        start=start,
        initial=initial,
        start_hint=_start_hint(scales),
        along={Symbol(symbol.name): result(integrand) for symbol, integrand in spec.along.items()},
        typed={symbol.name: statement.define[symbol.name] for symbol in scales.abbreviations},
        decimals=frozenset(scales.decimals),
        identities=identities,
        frozen=statement.frozen,
        regions=statement.regions | regions,
        complex=(*statement.complex, *complex_fluxes),
    )


def _reduced(reduction: Reduction, expression: Expr) -> Expr:
    return reduction.plain(canonical(reduction.late(canonical(reduction.early(expression)))))


def _reduced_probe(reduction: Reduction, probe: Probe) -> Probe:
    return Probe(probe.kind, _reduced(reduction, probe.profile), probe.position and _reduced(reduction, probe.position))


def _reduced_residual(reduction: Reduction, residual: Expr) -> Expr:
    # The roots of late symbols are common to all terms, and must go before those symbols do.
    across = reduction.scales.variables[-1]
    terms = without_common_powers(collect(reduction.early(residual)), reduction.solved.late, across)
    return reduction.plain(canonical(reduction.late(total(terms))))


def _reduced_condition(reduction: Reduction, condition: Condition, position: Expr) -> Condition:
    residual = _reduced_residual(reduction, condition.residual)
    if not position.is_infinite:  # η is still there only on an axis, where some terms are infinite
        residual = approach(residual, [(Symbol(reduction.scales.eta.name), position)], may_scale=True)
    if not is_real(residual):
        raise SpecError(f"The condition {condition.source} has no finite form on its boundary.")
    return replace(condition, residual=residual)


def _reduced_start(reduction: Reduction, spec: _Substituted, axis: str | None) -> Start | None:
    if axis not in spec.starts:
        return None
    start, statement = spec.starts[axis], reduction.scales.statement
    position = _reduced(reduction, start.position)
    if moving := {symbol.name for symbol in symbols_in(position)} & {statement.eta, statement.xi, statement.time}:
        raise SpecError(
            f'conditions."{start.text}": the start lies at {axis} = {written(position)}, which changes with'
            f' {min(moving)}. Give it by the coordinate, as in "{axis} = 1".'
        )
    conditions = {}
    for text, residual in start.conditions.items():
        conditions[text] = approach(_reduced_residual(reduction, residual), [(Symbol(axis), position)], may_scale=True)
        if not is_real(conditions[text]):
            raise SpecError(f"The condition {text} has no finite form at {start.text}.")
    return replace(start, position=position, conditions=conditions)


def _start_hint(scales: Substitution) -> str:
    """A line for `conditions` that names the fields which the equations differentiate along the wall."""
    statement = scales.statement
    if scales.xi is None:
        return ""

    def is_field(name: str) -> bool:
        jets = jets_in(scales.name(name))
        return bool(jets) and not any(jet.along for jet in jets)

    variable = scales.variable_of[scales.xi].name
    nodes = (node for side in statement.equation_sides for node in walk(side))
    operands = (
        node.operand for node in nodes if isinstance(node, Derivative) and {variable, statement.xi} & set(node.by)
    )
    fields = [name for operand in operands for name in sorted(names_in(operand)) if is_field(name)]
    listed = ", ".join(f'"{name} = ..."' for name in dict.fromkeys(fields or statement.unknowns))
    return f'"{variable} = 0" = [{listed}]'


def _place(boundary: Boundary, scales: Substitution) -> dict[Symbol, Expr]:
    return {scales.name(boundary.variable): scales(boundary.position), scales.eta: eta_on(boundary, scales)}


def _on(boundary: Boundary, expression: Expr, scales: Substitution) -> Expr:
    """The expression on a finite boundary, unless it is singular there."""
    place = _place(boundary, scales)
    if any(position.is_infinite for position in place.values()):
        return expression
    there = substitute(expression, place)
    return there if is_real(there) else expression


def _unprobed(output: Expr, scales: Substitution) -> Expr:
    """The output with each probe replaced by something that scales as it does: its profile, in jets of its own."""
    stand_ins = {}
    for symbol in symbols_in(output) & scales.probes.keys():
        probe = scales.probes[symbol]
        profile = probe.profile.xreplace({jet: Jet(f"{jet} in {symbol}") for jet in jets_in(probe.profile)})
        stand_ins[symbol] = Magnitude(profile) if probe.kind == "peak" else profile
    return output.xreplace(stand_ins)
