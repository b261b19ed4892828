"""Checks that the keys of a spec are all there and fit one another."""

import math
import re
from collections.abc import Iterable

from lnsgen.errors import SpecError, nearest
from lnsgen.spec import limits
from lnsgen.spec.loading.merging import names_in_tables
from lnsgen.spec.loading.tables import Tables
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.notation import brief
from lnsgen.spec.syntax.scope import Scope
from lnsgen.spec.syntax.tree import names_in

_COUNTS = {
    "variables": limits.VARIABLES,
    "coordinates": limits.VARIABLES,
    "unknowns": limits.UNKNOWNS,
    "equations": limits.EQUATIONS,
    "conditions": limits.BOUNDARIES,
}
_REQUIRED = {
    "variables": 'variables = ["x", "y"], the last across the layer',
    "unknowns": 'unknowns = ["f", "theta"]',
    "equations": "[equations] momentum = \"f''' + f*f'' = 0\"",
    "conditions": '[conditions] "y = 0" = ["u = 0", "v = 0"]',
}


def check_counts(tables: Tables) -> None:
    for key, example in _REQUIRED.items():
        if key not in tables:
            raise SpecError(f"`{key}` is missing. Give it as in {example}.")
    for key, limit in _COUNTS.items():
        if len(tables.get(key, ())) > limit:
            raise SpecError(f"There are {len(tables[key])} {key}; the limit is {limit}.")
    if len(tables["conditions"]) < 2:
        given = brief(list(tables["conditions"]))
        raise SpecError(f"conditions: there must be two boundaries or more, in order; the spec has {given}.")


def check_parameters(tables: Tables, roles: dict[str, str], stations: tuple[str | None, ...]) -> None:
    for name in tables.get("frozen", ()):
        if roles.get(name) != "groups":
            raise SpecError(f"frozen: {name} is not one of the `groups`.{nearest(name, tables.get('groups', ()))}")
    for name, value in tables.get("values", {}).items():
        if name not in stations and roles.get(name, "groups") != "groups":
            remedy = (
                "Move it to `groups` to make it a parameter." if roles[name] == "define" else "Remove one of the two."
            )
            raise SpecError(f"values.{name}: {name} is declared in `{roles[name]}`, so it takes no value. {remedy}")
        if name in tables.get("positive", ()) and float(value) < 0:
            raise SpecError(f"values.{name} is negative, but {name} is declared positive.")
    for name, start in tables.get("free", {}).items():
        if isinstance(start, list) and name not in tables.get("complex", ()):
            raise SpecError(
                f"free.{name}: a pair of numbers starts a complex constant, and `complex` does not list it."
            )
        if not all(math.isfinite(float(part)) for part in (start if isinstance(start, list) else [start])):
            raise SpecError(f"free.{name}: the starting value must be finite.")


def check_parts(statement: Statement, scope: Scope) -> None:
    for name in statement.complex:
        if name not in (solved := (*statement.unknowns, *statement.free)):
            raise SpecError(f"complex: {name} is neither an unknown nor a free constant.{nearest(name, solved)}")
        if taken := scope.declared & {f"{name}_re", f"{name}_im"}:
            raise SpecError(f"{min(taken)} is the name of a part of the complex {name}. Use another.")
    for name, node in statement.guess.items():
        if name not in statement.unknowns:
            raise SpecError(f"guess.{name}: {name} is not one of the `unknowns`.{nearest(name, statement.unknowns)}")
        if unknowns := sorted(scope.reach(node).intersection(statement.unknowns)):
            raise SpecError(f"guess.{name} uses {unknowns[0]}; a guess is a function of {scope.eta} and parameters.")
    for names, parents in ((statement.equations, statement.equations), (scope.declared, statement.unknowns)):
        for name in sorted(names) if statement.xi else ():
            if (parent := re.sub(f"_({statement.xi})+$", "", name)) != name and parent in parents:
                raise SpecError(f"{name} is the name that the levels give to a derivative of {parent}. Use another.")


def check_labels(labels: Iterable[str], forms: Iterable[Tables], scope: Scope) -> None:
    """A label is for a name that stands somewhere in the spec, or for a derivative or a complex part of one."""
    known = {limits.SEPARATION}.union(*map(names_in_tables, forms))
    for label in labels:
        name = label.replace("'", "")
        name = name if name in known else re.sub("_(re|im)$", "", name)
        if name not in known and not scope.split(name)[1]:
            raise SpecError(f"labels.{label}: the spec has no such name.{nearest(name, sorted(known))}")


def check_results(statement: Statement, scope: Scope) -> None:
    """Outputs and profiles cannot use one another, and such a name must not pass for a new constant."""
    results = statement.outputs | statement.profiles
    trees = [*statement.definitions.values(), *statement.equation_sides, *statement.condition_sides]
    only_results = results.keys() - scope.declared.union(*map(names_in, trees))
    for name, node in results.items():
        if used := sorted(names_in(node) & only_results):
            raise SpecError(
                f"{'outputs' if name in statement.outputs else 'profiles'}.{name} uses {used[0]}, which names a "
                f"result and cannot stand in a formula. Put the formula of {used[0]} in `define` as well."
            )
