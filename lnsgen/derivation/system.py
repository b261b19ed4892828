"""The dimensionless system: the PDE in (ξ, η), or one of its truncations."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal

from sympy import Eq, Expr, Symbol

from lnsgen.derivation.algebra.jets import Jet
from lnsgen.derivation.algebra.primitives import OfIntegrand
from lnsgen.derivation.algebra.tabulated import Tabulated
from lnsgen.spec.data.table import Table
from lnsgen.spec.syntax.tree import Node

Level = int | str  # 1, 2, ... or "full"
REGULARITY = "regularity of "  # opens the source of a condition that a singular end imposes


@dataclass(frozen=True)
class Condition:
    side: int  # the boundary's place in the domain: in standard form, 0 at the wall and 1 at the edge
    residual: Expr  # zero where the condition holds; at a finite boundary η has been put in
    source: str  # the condition as the spec wrote it; or, if it stands for an equation, that equation's name
    along: int = 0  # how often it was differentiated by ξ
    integrated: bool = False  # it is the particular solution of the ODE in ξ that the source gave
    arbitrary: bool = False  # it is not the spec's: it fixes a constant that nothing depends on
    implied: bool = False  # a pass added it, so users do not count it
    ode: Expr | None = None  # if it is integrated, the ODE, where a march can follow that from the leading edge

    def mapped(self, change: Callable[[Expr], Expr]) -> "Condition":
        return replace(self, residual=change(self.residual), ode=self.ode and change(self.ode))


@dataclass(frozen=True)
class Start:
    """Where a march in ξ or in time begins."""

    position: Expr
    text: str  # "x = 0"
    similar: bool  # level 1 gives the profiles that are not listed
    conditions: dict[str, Expr]  # residuals at that position, by the spec's text
    profiles: dict[Jet, Expr] = field(default_factory=dict)  # the conditions, solved

    def mapped(self, change: Callable[[Expr], Expr]) -> "Start":
        profiles = {jet: change(profile) for jet, profile in self.profiles.items()}
        return replace(self, position=change(self.position), profiles=profiles)


@dataclass(frozen=True)
class Requirement:
    """What must be true of the parameters, ξ among them, for the system to stand for the spec."""

    expression: Expr
    kind: Literal["positive", "nonnegative", "zero"]
    reason: str  # it completes "With a = -1, ..."


@dataclass(frozen=True)
class Probe:
    """A number taken from a profile. The outputs are functions of probes and parameters."""

    kind: str  # "at", "integral" or "peak"
    profile: Expr
    position: Expr | None = None  # η, for "at"; a wall value is "at" the wall


@dataclass(frozen=True)
class System:
    """Expressions hold jets, and plain symbols without assumptions: η, ξ, parameters and abbreviations."""

    title: str
    level: Level  # a similar problem is "full" before truncation and 1 after it
    closure: str
    eta: Symbol
    xi: Symbol | None
    time: Symbol | None
    unknowns: tuple[Jet, ...]  # the spec's order, level by level: f, theta, f_xi, theta_xi
    free: tuple[Jet, ...]
    parameters: tuple[Symbol, ...]  # ξ and the constants that reach any part of the PDE, less those pinned
    residuals: dict[str, Expr]  # by equation, level by level: momentum, energy, momentum_xi, energy_xi
    conditions: tuple[Condition, ...]
    domain: tuple[Expr, ...]  # η at each boundary, perhaps oo or with parameters; in standard form, wall and edge
    abbreviations: dict[Symbol, Expr]  # names from `define` that hold parameters alone; each may use earlier ones
    outputs: dict[str, Expr]  # in the symbols of `probes`
    probes: dict[Symbol, Probe]
    profiles: dict[str, Expr]
    guess: dict[str, Expr]
    leading_edge: Expr | None  # ξ where the layer starts, a Limit if parameters decide it; None for a similar problem
    identities: tuple[str, ...] = ()  # equations that the substitution satisfies
    dropped: tuple[Condition, ...] = ()  # conditions that follow from the others
    far_field: tuple[tuple[str, Expr], ...] = ()  # what the conditions at infinity leave of the PDE's equations
    frozen: tuple[str, ...] = ()
    pinned: tuple[tuple[str, float], ...] = ()  # the values at which this system is a limit of the general one
    notes: tuple[str, ...] = ()  # what every result must say
    start: Start | None = None  # in ξ; with none, a march starts from level 1 at the leading edge
    initial: Start | None = None  # in time; with none, an unsteady problem starts from its steady state at time 0
    start_hint: str = ""  # an example of the line that gives a start in ξ
    along: dict[Symbol, Expr] = field(default_factory=dict)  # integrands over ξ, in probes; outputs hold the integrals
    requirements: tuple[Requirement, ...] = ()
    # For printing alone.
    decimals: frozenset[Fraction] = frozenset()  # the numbers that the spec writes with a decimal point
    typed: dict[str, Node] = field(default_factory=dict)  # the abbreviations, as the spec writes them
    abridge: Callable[[], "System | None"] | None = field(default=None, compare=False, repr=False)  # see `abridging`
    # Only in a problem as it is stated; see `standard_form`.
    as_stated: bool = False
    regions: dict[str, tuple[int, int]] = field(default_factory=dict)  # by equation, its first and last boundary
    complex: tuple[str, ...] = ()
    # Only in the standard form of a problem that was stated otherwise.
    stated: "System | None" = None  # the PDE
    folds: tuple[tuple[Expr, Expr], ...] = ()  # for each region, its own η at the wall and at the edge

    @property
    def wall(self) -> Expr:
        """η at the first finite boundary."""
        return next(end for end in self.domain if not end.is_infinite)

    @property
    def unsteady(self) -> bool:
        """Whether the time has a value."""
        return self.time in self.parameters

    @property
    def tables(self) -> list[Table]:
        parts = [*self.expressions(), *self.abbreviations.values(), *(each.expression for each in self.requirements)]
        tables = {call.table for part in parts for call in part.atoms(Tabulated)}
        integrands = (call.args[0] for part in parts for call in part.atoms(OfIntegrand))
        tables |= {integrand.table.integral for integrand in integrands if isinstance(integrand, Tabulated)}
        return sorted(tables, key=lambda table: table.name)

    @property
    def has_primitives(self) -> bool:
        return any(
            part.has(OfIntegrand) for part in (*self.expressions(), *(each.expression for each in self.requirements))
        )

    @property
    def starts(self) -> list[Start]:
        return [start for start in (self.start, self.initial) if start]

    @property
    def parameter_names(self) -> list[str]:
        return [symbol.name for symbol in self.parameters]

    @property
    def all_residuals(self) -> list[Expr]:
        """Those of the equations, and then those of the conditions."""
        return [*self.residuals.values(), *(condition.residual for condition in self.conditions)]

    @property
    def all_profiles(self) -> list[Expr]:
        """The functions of η that are read off a solution: the spec's profiles, and then those of the probes."""
        return [*self.profiles.values(), *(probe.profile for probe in self.probes.values())]

    def conditions_at(self, side: int) -> list[Condition]:
        return [condition for condition in self.conditions if condition.side == side]

    def jet(self, field: str) -> Jet:
        """The unknown of this name, which may be a new one."""
        return Jet(field, axes=self.unknowns[0].axes)

    def expressions(self) -> list[Expr]:
        """Every expression that a solver or a result needs."""
        probed = [
            part for probe in self.probes.values() for part in (probe.profile, probe.position) if part is not None
        ]
        return [
            *self.all_residuals,
            *self.domain,
            *(end for fold in self.folds for end in fold),
            *self.outputs.values(),
            *probed,
            *self.profiles.values(),
            *self.guess.values(),
            *self.along.values(),
            *(part for start in self.starts for part in (start.position, *start.profiles.values())),
        ]

    def mapped(self, change: Callable[[Expr], Expr]) -> "System":
        """This system with `change` applied to all that is read off a solution, and to what the solver is given."""
        return replace(
            self,
            domain=tuple(map(change, self.domain)),
            folds=tuple((change(near), change(far)) for near, far in self.folds),
            far_field=tuple((name, change(remainder)) for name, remainder in self.far_field),
            outputs={name: change(output) for name, output in self.outputs.items()},
            probes={
                symbol: Probe(probe.kind, change(probe.profile), probe.position and change(probe.position))
                for symbol, probe in self.probes.items()
            },
            profiles={name: change(profile) for name, profile in self.profiles.items()},
            guess={name: change(profile) for name, profile in self.guess.items()},
            along={symbol: change(integrand) for symbol, integrand in self.along.items()},
            start=self.start and self.start.mapped(change),
            initial=self.initial and self.initial.mapped(change),
        )

    def rewritten(self, change: Callable[[Expr], Expr]) -> "System":
        """This system with `change` applied to its equations and conditions too."""
        return replace(
            self.mapped(change),
            residuals={name: change(residual) for name, residual in self.residuals.items()},
            conditions=tuple(condition.mapped(change) for condition in self.conditions),
        )

    def spelt_out(self, expression: Expr) -> Expr:
        """The expression with each abbreviation replaced by what it stands for."""
        for symbol, meaning in reversed(self.abbreviations.items()):
            expression = expression.xreplace({symbol: meaning})
        return expression

    @property
    def equations(self) -> dict[str, Eq]:
        """Each residual as an equation, with the ξ-derivatives on the right."""
        from lnsgen.derivation.printing.layout import as_equations
        from lnsgen.derivation.standard_form.reading import as_stated

        return as_equations(as_stated(self))

    def __str__(self) -> str:
        from lnsgen.derivation.printing.listing import as_text

        return as_text(self)

    def _repr_latex_(self) -> str:
        from lnsgen.derivation.printing.typeset import as_latex

        return as_latex(self, numbered=False)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
