"""A system as its reader wants it: as the problem was stated, whatever form the solvers were given."""

import re
from dataclasses import replace

from sympy import Expr, Pow, Symbol

from lnsgen.derivation.algebra.operators import IMAGINARY_UNIT
from lnsgen.derivation.passes.truncation import truncate
from lnsgen.derivation.printing.layout import condition_text, tree
from lnsgen.derivation.system import REGULARITY, System
from lnsgen.spec.syntax.notation import written
from lnsgen.spec.syntax.tree import Name, Node
from lnsgen.spec.wording import listed

_MEANINGS = {
    r"_r\d+_": "_r1_f stands for f in region 1, and so on.",
    r"_r\d+d\d": "_r1d2_f stands for f'' in region 1, and so on.",
    r"_re\b": "A name that ends in _re or _im is a real or an imaginary part.",
    r"_integral\d": "_integral1, and so on, is an integral of the conditions, from the wall to each point.",
    r"_link\d": "_link1, and so on, is a constant that carries a value from the wall to a condition at the edge.",
    r"_slack\d": "_slack1, and so on, makes up for a condition too many. It is zero in a true solution.",
}


def as_stated(system: System) -> System:
    """At the same level, with its regions, integrals and complex unknowns."""
    if (pde := system.stated) is None:
        return system
    stated = truncate(pde, system.level, system.closure).rewritten(_with_plain_unit)
    # The levels list the equations in the same order, one set after another.
    parents = list(pde.residuals) * (len(stated.residuals) // len(pde.residuals))
    spans = {name: pde.regions.get(parent) for name, parent in zip(stated.residuals, parents, strict=True)}
    used = {symbol.name.removesuffix("_re") for symbol in system.abbreviations} | set(map(str, system.abbreviations))
    limit = [f"The solvers take the limit {listed(dict(system.pinned))} of these equations."] if system.pinned else []
    return replace(
        stated,
        parameters=system.parameters,
        regions={name: span for name, span in spans.items() if span},
        conditions=tuple(condition for condition in stated.conditions if not condition.source.startswith(REGULARITY)),
        abbreviations={symbol: meaning for symbol, meaning in pde.abbreviations.items() if symbol.name in used},
        outputs=stated.outputs or {name: Symbol(name) for name in system.outputs},
        dropped=tuple(condition for condition in system.dropped if not condition.implied),
        notes=(*_regularity_notes(pde), *limit, *system.notes),
    )


def _with_plain_unit(expression: Expr) -> Expr:
    """With each whole power of sqrt(-1) reduced."""
    powers = (power for power in expression.atoms(Pow) if power.base == IMAGINARY_UNIT and power.exp.is_Integer)
    return expression.xreplace(
        {power: (-1) ** (power.exp // 2) * IMAGINARY_UNIT ** (power.exp % 2) for power in powers}
    )


def _regularity_notes(pde: System) -> list[str]:
    return [
        f"Regularity at {pde.eta} = {written(tree(pde.domain[c.side], pde))} gives {condition_text(c, pde)}."
        for c in pde.conditions
        if c.source.startswith(REGULARITY)
    ]


def region_bounds(system: System) -> dict[str, tuple[Node, Node, Node]]:
    """For each equation that holds in a region: where that begins, η, and where it ends."""
    ends = [tree(end, system) for end in system.domain]
    order = -1 if (system.domain[-1] - system.domain[0]).is_extended_negative else 1
    spans = {name: span[::order] for name, span in system.regions.items() if name in system.residuals}
    return {name: (ends[low], Name(system.eta.name), ends[high]) for name, (low, high) in spans.items()}


def describe(system: System) -> list[str]:
    """What the names and the coordinate of a standard form mean, for whoever reads generated code."""
    eta, start = system.eta, written(tree(system.domain[0], system))
    distance = f"{eta}" if system.domain[0] == 0 else f"({eta} - {start})"
    lines = []
    for number, (near, far) in enumerate(system.folds, 1):
        ends = [written(tree(end, system)) for end in (near, far)]
        lines.append(f"Region {number} runs from {ends[0]} to {ends[1]} as {eta} goes from its wall to its edge.")
        if system.domain[1].is_infinite and not far.is_infinite:
            lines.append(f"Of it, the share exp(-{distance} - {distance}^2) is still to come at each {eta}.")
    names = " ".join(jet.name for jet in (*system.unknowns, *system.free))
    return lines + [meaning for mark, meaning in _MEANINGS.items() if re.search(mark, names)]
