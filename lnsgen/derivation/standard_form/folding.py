"""Several regions folded onto one interval, like a concertina, so that each interface lies at one of its ends.

Each region gets its own copy of the unknowns that live in it. `numerics.unfolding` reads the names back.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from sympy import Add, Dummy, Expr, S, Symbol

from lnsgen.derivation.algebra.functions import Cases, Greatest, Least, Signum, Step
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.algebra.operators import At, LayerIntegral
from lnsgen.derivation.algebra.terms import canonical
from lnsgen.derivation.passes.structure import regions_of
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.standard_form.fold import Fold
from lnsgen.derivation.standard_form.nonlocal_conditions import boundary_at
from lnsgen.derivation.system import Condition, Probe, Requirement, Start, System
from lnsgen.errors import SpecError


def copy_name(name: str, region: int, order: int | None = None) -> str:
    """_r2_f is f in region 2, and _r2d1_f is f' there, as an unknown of its own."""
    return f"_r{region}{'' if order is None else f'd{order}'}_{name}"


def needs_folding(system: System) -> bool:
    return len(system.domain) > 2 or system.domain[1] is S.NegativeInfinity


def fold_regions(system: System) -> System:
    """A system on one interval. Its conditions are in `At` and `LayerIntegral`, for `nonlocal_conditions` to place."""
    if not needs_folding(system):
        return replace(system, regions={})
    folding = _Folding(system)
    folds = folding.folds
    outputs = {symbol: folding.probed(probe) for symbol, probe in system.probes.items()}

    def folded(start: Start | None) -> Start | None:
        if start is None:
            return None
        return replace(start, profiles={jet: e for fold in folds for jet, e in fold.given(start.profiles).items()})

    guess = {system.jet(name): profile for name, profile in system.guess.items()}
    return replace(
        system,
        domain=folding.domain,
        regions={},
        folds=tuple((fold.near, fold.far) for fold in folds),
        unknowns=tuple(unknown for fold in folds for chain in fold.chains.values() for unknown in chain),
        residuals={name: residual for fold in folds for name, residual in fold.equations(system).items()},
        conditions=(*map(folding.condition, system.conditions), *folding.continuity()),
        outputs={name: output.xreplace(outputs) for name, output in system.outputs.items()},
        probes=folding.probes,
        profiles={
            copy_name(name, fold.number): fold.of(profile)
            for name, profile in system.profiles.items()
            for fold in folding.holding(profile, f"The profile {name}")
        },
        guess={jet.name: profile for fold in folds for jet, profile in fold.given(guess).items()},
        along={symbol: integrand.xreplace(outputs) for symbol, integrand in system.along.items()},
        start=folded(system.start),
        initial=folded(system.initial),
        requirements=(*system.requirements, *folding.requirements),
    )


class _Folding:
    """The folds of one system, and the probes that its outputs need of them."""

    def __init__(self, system: System) -> None:
        self.system, ends = system, system.domain
        # An infinite region has its finite end at the folded wall, and the others alternate from there.
        anchor = len(ends) - 2 if ends[-1].is_infinite else int(bool(ends[0].is_infinite))
        self.domain = ends[anchor], S.Infinity if ends[0].is_infinite or ends[-1].is_infinite else ends[1]
        read = [*(c.residual for c in system.conditions), *system.all_profiles]
        read_jets = {jet for part in read for jet in jets_in(part)}
        self.folds: list[Fold] = []
        for index, region in enumerate(regions_of(system)):
            near, far = ends[index], ends[index + 1]
            if near.is_infinite or ((index - anchor) % 2 and not far.is_infinite):
                near, far = far, near
            fold = Fold(index + 1, region, system.eta, self.domain, near, far, {})
            for unknown, order in region.structure.orders.items():
                orders = [order - 1, 0, *(jet.order for jet in read_jets if jet.field == unknown.field)]
                links = range(max(orders) + 1) if fold.squeezed else [None]
                names = [copy_name(unknown.field, fold.number, link) for link in links]
                fold.chains[unknown.field] = [Jet(name, axes=unknown.axes) for name in names]
            self.folds.append(fold)
        self.probes: dict[Symbol, Probe] = {}
        self.requirements = list(_in_order(system))

    def holding(self, profile: Expr, label: str) -> list[Fold]:
        if folds := [fold for fold in self.folds if fold.holds(profile, self.system.free)]:
            return folds
        raise SpecError(f"{label} holds unknowns that live in different regions. Write one for each region.")

    def condition(self, condition: Condition) -> Condition:
        label, system = f"The condition {condition.source}", self.system
        outside = condition.residual.xreplace({call: Dummy() for call in condition.residual.atoms(At, LayerIntegral)})
        local = [jet for jet in jets_in(outside) if jet.field not in {constant.field for constant in system.free}]
        changes = {part: self._on_boundary(part, condition.side, label) for part in (*local, system.eta)}
        for call in condition.residual.atoms(At):
            changes[call] = self._on_boundary(call.args[0], boundary_at(call, condition, system), label)
        for call in condition.residual.atoms(LayerIntegral):
            changes[call] = LayerIntegral(self._integrand(call.args[0]))
        return replace(condition, side=0, residual=condition.residual.xreplace(changes))

    def continuity(self) -> Iterator[Condition]:
        """An unknown that lives on both sides of a boundary is as smooth there as both its equations can make it."""
        for (below, above), position in zip(pairwise(self.folds), self.system.domain[1:], strict=False):
            for unknown, order in below.region.structure.orders.items():
                for jet in map(unknown.shifted, range(min(order, above.region.structure.orders.get(unknown, 0)))):
                    lower, upper = (At(fold.of(jet), fold.folded_position(position)) for fold in (below, above))
                    source = f"{jet} is continuous at {self.system.eta} = {written(position)}"
                    yield Condition(0, lower - upper, source, implied=True)

    def probed(self, probe: Probe) -> Expr:
        """What stands for a probe in the outputs."""
        if probe.kind == "integral":
            return self._probe(replace(probe, profile=self._integrand(probe.profile)))
        folds = self.holding(probe.profile, f"{probe.kind}({written(probe.profile)})")
        if probe.position is None:
            return reduce(Greatest, [self._probe(replace(probe, profile=fold.of(probe.profile))) for fold in folds])
        if probe.position in self.system.domain:
            at = self._on_boundary(probe.profile, self.system.domain.index(probe.position), "An output")
            return self._probe(Probe("at", *at.args)) if at.args else at
        return self._inside(probe.profile, probe.position, folds)

    def _inside(self, profile: Expr, position: Expr, folds: list[Fold]) -> Expr:
        """A value at a position that parameters may move from one region to another."""
        direction = direction_of(self.system)
        ends, place = [direction * end for end in self.system.domain], direction * position
        spans = [ends[fold.number - 1 : fold.number + 1] for fold in folds]
        depth = reduce(Greatest, [reduce(Least, _finite(place - start, end - place)) for start, end in spans])
        reason = f"at({written(profile)}, {written(position)}) is outside the regions where {written(profile)} lives"
        if Step(depth) is S.Zero:
            raise SpecError(f"{reason}.")
        if Step(depth) is not S.One:
            self.requirements.append(Requirement(depth, "nonnegative", reason))
        cases: list[Expr] = []
        for fold, (start, end) in reversed(list(zip(folds, spans, strict=True))):  # on an interface, the later counts
            reached = S.One if fold is folds[0] else Step(place - start)
            if reached is not S.Zero and S.One not in cases[1::2]:
                held = direction * reduce(Least, [reduce(Greatest, [place, *_finite(start)]), *_finite(end)])
                cases += [self._probe(Probe("at", fold.of(profile), fold.folded_position(held))), reached]
        return Cases(*cases[:-1])

    def _probe(self, probe: Probe) -> Symbol:
        symbol = Symbol(f"{probe.kind} {len(self.probes)}")
        self.probes[symbol] = probe
        return symbol

    def _integrand(self, profile: Expr) -> Expr:
        """Over all the regions in which the profile lives."""
        folded = Add(*(fold.weighted(profile) for fold in self.holding(profile, f"integral({written(profile)})")))
        return canonical(folded * Signum(self.domain[1] - self.domain[0]))

    def _on_boundary(self, profile: Expr, side: int, label: str) -> Expr:
        position = self.system.domain[side]
        for fold in reversed(self.folds[max(side - 1, 0) : side + 1]):
            if fold.holds(profile, self.system.free):
                return At(fold.on_boundary(profile, position), fold.folded_position(position))
        raise SpecError(
            f"{label} takes {written(profile)} at {self.system.eta} = {written(position)}, but no region beside that"
            " boundary has it. An unknown lives where an equation holds it; at(e, position) takes it from elsewhere."
        )


def _finite(*lengths: Expr) -> list[Expr]:
    return [length for length in lengths if not length.has(S.Infinity, S.NegativeInfinity)]


def _in_order(system: System) -> Iterator[Requirement]:
    for earlier, later in pairwise(system.domain):
        if not (length := direction_of(system) * (later - earlier)).is_number and not length.has(
            S.Infinity, -S.Infinity
        ):
            reason = f"the boundaries at {system.eta} = {written(earlier)} and {written(later)} are out of order"
            yield Requirement(length, "positive", reason)


def direction_of(system: System) -> Expr:
    """1 if η rises from each boundary to the next, and -1 if it falls. Where parameters decide, it must rise."""
    steps = (Signum(later - earlier) for earlier, later in pairwise(system.domain))
    return next((step for step in steps if step in (1, -1)), S.One)
