"""Ordinary specs given dimensional values, and stripped of their substitutions."""

import re
from random import Random

import numpy as np
from scipy.optimize import least_squares

from lnsgen import Problem, load
from lnsgen.derivation.rescaling.bare_form import bare_form
from lnsgen.spec.syntax.tree import names_in

CONTINUITY = "u_x + v_y = 0"
AIR = {"x": 0.3, "U": 2, "nu": 1.5e-5, "alpha": 2e-5, "T_w": 320, "T_inf": 300, "a": 3, "g": 9.8, "beta": 3e-3}
NO_SLIP, SHEET, HOT = ["u = 0", "v = 0"], ["u = a*x", "v = 0"], "T = T_w"
BUOYANCY = " + g*beta*(T - T_inf)"


def layer(forces="", wall=NO_SLIP, far=("u = U",), heat=None, values=None, **keys):
    """A bare plane layer, with an energy equation if `heat` gives its further terms."""
    equations = {"continuity": CONTINUITY, "momentum": f"u*u_x + v*u_y = nu*u_yy{forces}"}
    if heat is not None:
        equations["energy"], far = f"u*T_x + v*T_y = alpha*T_yy{heat}", [*far, "T = T_inf"]
    known = {name: value for name, value in (AIR | (values or {})).items() if value is not None}
    return Problem(
        **{"variables": ["x", "y"], "fields": ["u", "v", "T"][: len(equations)], "values": known}
        | {"equations": equations, "conditions": {"y = 0": list(wall), "y = inf": list(far)}}
        | keys
    )


def with_constants(example):
    """The example with constants in place of the groups that they fix, and its fields' wall gradients as outputs."""
    problem = load(example)
    statement, formulas, values, bare = problem.statement, problem.formulas, problem.values, bare_form(problem)
    fixed = [name for name in formulas.constants if name in values]
    trees = [*statement.substitution.values(), *statement.coordinates.values(), *statement.groups.values()]
    trees += [*statement.equation_sides, *statement.condition_sides]
    held = {*values, *statement.unknowns, *statement.substitution, statement.variables[-1], bare.get("time")}
    names = sorted(set().union(*(formulas.constants_of(name) for tree in trees for name in names_in(tree))) - held)
    start = np.array([0.5 if name == "T_m" else 2.0 if re.search("_w$|1$", name) else 1.1 for name in names])

    def misfit(numbers):
        known = values | dict(zip(names, numbers.tolist(), strict=True))
        return [*(formulas.value(name, known) - values[name] for name in fixed), *(1e-3 * (numbers - start))]

    constants = dict(zip(names, least_squares(misfit, start, max_nfev=30).x.tolist(), strict=True))
    diffusing = [field for field in bare["fields"] if field not in ("v", "w")]
    tables = {key: table for key, table in problem.tables.items() if key not in ("units", "level", "profiles")}
    tables["values"] = {name: value for name, value in values.items() if name not in fixed} | constants
    tables["outputs"] = {f"out{k}": f"{field}_{statement.variables[-1]}" for k, field in enumerate(diffusing)}
    return Problem.from_tables(tables)


def stripped(problem, seed=None):
    """With no coordinates, substitution or groups; and with its names shuffled, if there is a seed."""
    bare = bare_form(problem, keep_xi=False)
    groups = bare.pop("groups", {})
    used = re.findall(r"[A-Za-z]\w*", str([bare.get("define"), bare["equations"], bare["conditions"]]))
    bare["define"] = bare.get("define", {}) | {name: text for name, text in groups.items() if name in used}
    if seed is None:
        return Problem.from_tables(bare)
    variables, random = bare["variables"], Random(seed)
    names = [*bare["fields"], *bare["define"], *bare["values"]]
    names = [name for name in names if name not in variables]
    new = dict(zip(names, random.sample([f"{a}{b}" for a in "ABCDEFGH" for b in "klmnopqs"], len(names)), strict=True))

    def renamed(item):
        if isinstance(item, dict):
            entries = [(renamed(key), renamed(entry)) for key, entry in item.items()]
            return dict(entries)
        if isinstance(item, list):
            return [renamed(entry) for entry in item]
        return re.sub(r"[A-Za-z]\w*", word, item) if isinstance(item, str) else item

    def word(match):
        stem, _, by = match[0].rpartition("_")
        is_derivative = match[0] not in new and stem in new and set(by) <= set(variables)
        return f"{new[stem]}_{by}" if is_derivative else new.get(match[0], match[0])

    tables = {key: table if key == "title" else renamed(table) for key, table in bare.items()}
    random.shuffle(tables["fields"])
    tables["equations"] = dict(random.sample(list(tables["equations"].items()), len(tables["equations"])))
    return Problem.from_tables(tables)
