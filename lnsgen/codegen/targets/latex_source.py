"""The LaTeX target: the derivation as a section of a paper."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from sympy import Expr

from lnsgen.codegen.lowering import steady
from lnsgen.codegen.printing.rendering import render
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.algebra.terms import collect, total
from lnsgen.derivation.driver import transform
from lnsgen.derivation.passes.structure import reduce_index
from lnsgen.derivation.printing import layout, listing, typeset
from lnsgen.derivation.printing.abridging import for_reading
from lnsgen.derivation.system import System
from lnsgen.derivation.working import show_working
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.tree import Name
from lnsgen.spec.syntax.typesetting import latex_name, latex_text


def latex_source(problem: Problem, systems: Sequence[System]) -> str:
    """A whole document. `systems` are the truncations to show; the first-order form is that of the last."""
    statement, pde = problem.statement, for_reading(transform(problem))
    truncations = [system for system in systems if system.level != "full"]
    last = truncations[-1] if truncations else None
    places = [
        layout.Place((Name(place.variable), place.position), [condition.sides for condition in place.conditions])
        for place in statement.places
    ]
    sides = [equation.sides for equation in statement.equations.values()]
    taken = {*statement.variables, *statement.unknowns, *statement.substitution, *map(str, pde.parameters)}
    letter = next((letter for letter in "ywqszYWQ" if letter not in taken), "state")
    return render(
        "latex/derivation.tex.jinja",
        title=latex_text(problem.title),
        statement=statement,
        pde=pde,
        working={heading: typeset.equations_block(rows) for heading, rows in show_working(problem).items()},
        truncations=list(map(for_reading, truncations)) if pde.xi else [],
        governing=typeset.equations_block(sides, regions=map(statement.region_bounds, statement.equations)),
        boundaries=typeset.places_block(places),
        abbreviations=typeset.definitions_block(layout.abbreviations(pde)),
        outputs=typeset.definitions_block(layout.outputs(pde)),
        # The first-order form of a problem that was stated otherwise would show the standard form.
        first_order=_first_order(for_reading(last), letter) if last and not last.stated else None,
        last=last,
        definitions=typeset.definitions_block,
        equations=typeset.system_block,
        conditions=typeset.conditions_block,
        remarks=listing.remarks,
        name=latex_name,
        text=latex_text,
    )


def _first_order(system: System, letter: str) -> dict[str, str]:
    """The system in one new unknown for each derivative below the highest."""
    system = steady(system)
    system, structure = reduce_index(system, [unknown.shifted(order=1) for unknown in system.unknowns])
    renamed: dict[Expr, Jet] = {}
    names: list[str] = []
    chain, tops = [], []
    for unknown, order in structure.orders.items():
        states = [Jet(f"{letter}_{len(names) + k + 1}") for k in range(order)]
        names += [
            rf"${latex_name(s.name)} = {latex_name(unknown.shifted(order=k).name)}$" for k, s in enumerate(states)
        ]
        renamed |= {unknown.shifted(order=k): state for k, state in enumerate([*states, states[-1].shifted(order=1)])}
        chain += [f"${latex_name(a.shifted(order=1).name)} = {latex_name(b.name)}$" for a, b in pairwise(states)]
        tops.append(states[-1].shifted(order=1))
    equations = []
    for top, residual in zip(tops, system.residuals.values(), strict=True):
        terms = collect(residual.xreplace(renamed))
        leading = total({monomial: c for monomial, c in terms.items() if top in jets_in(monomial)})
        rest = total({monomial: -c for monomial, c in terms.items() if top not in jets_in(monomial)})
        equations.append((layout.tree(leading, system), layout.tree(rest, system)))
    conditions = tuple(replace(c, residual=c.residual.xreplace(renamed)) for c in system.conditions)
    return {
        "names": ", ".join(names),
        "chain": ", ".join(chain),
        "equations": typeset.equations_block(equations),
        "conditions": typeset.conditions_block(replace(system, conditions=conditions)),
    }
