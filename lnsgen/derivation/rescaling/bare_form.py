"""An ordinary spec with its substitution taken away."""

import re
from collections.abc import Collection
from itertools import product

from lnsgen.spec.loading.tables import Tables, split_boundary
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.tree import Call, Derivative, Literal, Node, names_behind, names_in, walk

_KEPT = ("title", "variables", "constants", "positive", "data", "equations", "conditions", "values", "units", "frozen")


def bare_form(problem: Problem, keep_xi: bool = True) -> Tables | None:
    """It keeps the groups, ξ if asked, and the results that are written in the fields.

    It is None unless the equations and the conditions are written in dimensional fields alone.
    """
    statement, tables = problem.statement, problem.tables
    if not statement.substitution or statement.free or statement.complex or statement.regions:
        return None
    sides = [*statement.equation_sides, *statement.condition_sides]
    sides += [side for start in statement.starts for condition in start.conditions for side in condition.sides]
    used = set().union(*(_reach(side, problem) for side in sides))
    fields = [name for name in statement.substitution if name in used]
    gone = {statement.eta, statement.time, *statement.unknowns, *statement.substitution} - {*fields}
    places = [split_boundary(key, "conditions")[0] for key in tables["conditions"]]
    if not all(_is_physical(side, problem, gone) for side in sides) or not set(places) <= set(statement.variables):
        return None

    def physical(key: str) -> Tables:
        trees = getattr(statement, key)
        return {name: text for name, text in tables.get(key, {}).items() if _is_physical(trees[name], problem, gone)}

    bare: Tables = {key: tables[key] for key in _KEPT if key in tables} | {"fields": fields}
    if len(fields) > len(statement.equations):
        bare["equations"] = _continuity(tables, fields) | bare["equations"]
    bare |= {key: physical(key) for key in ("define", "groups", "outputs", "profiles")}
    bare["values"] = {name: value for name, value in tables.get("values", {}).items() if name != statement.time}
    if statement.xi:
        along = {statement.xi: tables["coordinates"][statement.xi]}
        if keep_xi:
            bare["coordinates"] = along
        else:
            bare["values"].pop(statement.xi, None)
            others = str([bare[key] for key in ("define", "groups", "equations", "conditions", "outputs", "profiles")])
            bare["define"] |= along if re.search(rf"\b{statement.xi}\b", others) else {}
    if statement.time:
        bare["time"] = next(
            v for v in statement.variables if v in _reach(statement.coordinates[statement.time], problem)
        )
    if "units" in bare:
        bare["units"] = {unit: [name for name in names if name not in gone] for unit, names in bare["units"].items()}
    return {key: table for key, table in bare.items() if table}


def _continuity(tables: Tables, fields: list[str]) -> dict[str, str]:
    """The equation that a stream function satisfies, which an ordinary spec may leave out."""
    *along, y = tables["variables"]
    texts = tables["substitution"]
    for psi, x, u, v in product(texts, along, fields, fields):
        across, downstream = (rf"\b{psi}_{by}\b|diff\({psi}, ?{by}\)" for by in (y, x))
        if re.search(across, texts[u]) and re.search(downstream, texts[v]):
            factor = re.sub(across, "1", texts[u])
            return {f"continuity_{psi}": f"diff({u}/({factor}), {x}) + diff({v}/({factor}), {y}) = 0"}
    return {}


def _reach(node: Node, problem: Problem) -> set[str]:
    """The names in a tree, through `define`."""
    return names_behind(names_in(node), problem.statement.define)


def _is_physical(node: Node, problem: Problem, gone: Collection[str | None]) -> bool:
    """Whether it means the same under any substitution."""
    statement = problem.statement
    trees = [node, *(statement.define[name] for name in _reach(node, problem) if name in statement.define)]
    parts = [part for tree in trees for part in walk(tree)]
    if any(isinstance(part, Derivative) and not set(part.by) <= set(statement.variables) for part in parts):
        return False
    # The place in at(e, 1), and the measure of integral(e), are those of η.
    calls = [(part.function, part.arguments) for part in parts if isinstance(part, Call)]
    over_eta = any(
        (name in ("integral", "mean") and len(arguments) == 1) or (name == "at" and arguments[1] != Literal("inf"))
        for name, arguments in calls
    )
    return not over_eta and _reach(node, problem).isdisjoint(gone)
