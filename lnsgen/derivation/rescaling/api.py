"""`lnsgen.scale`, and the scaling in which a PDE can be marched. Only a search that is not cached needs SymPy."""

import math
from collections.abc import Mapping
from contextlib import suppress

from lnsgen.derivation.rescaling.bare_form import bare_form
from lnsgen.errors import SpecError
from lnsgen.spec.loading.files import in_file
from lnsgen.spec.loading.loader import Spec, load
from lnsgen.spec.loading.tables import Tables
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.tree import Name
from lnsgen.storage.files import cached_json


def scale(problem: Spec) -> Problem:
    """The problem as an ordinary one, with the substitution and the groups that dominant balance finds.

    It is meant for a bare spec. Of an ordinary one, the substitution is replaced.
    """
    found = with_scaling(load(problem))
    return Problem.from_tables(found.tables, found.name)


def with_scaling(problem: Problem) -> Problem:
    """A bare problem that is the same as this one. Its `scaling` says what was found, and why."""
    if problem.scaling:
        return problem
    from lnsgen.derivation.driver import transform

    try:
        edge, is_derived = transform(problem).leading_edge, True
    except SpecError:
        edge, is_derived = None, False
    bare = bare_form(problem, keep_xi=edge is None or edge == 0)
    is_whole = bare is not None and list(bare.get("outputs", ())) == list(problem.statement.outputs)
    from_infinity = bool(edge is not None and edge.is_infinite)
    if is_derived and (from_infinity or not is_whole):
        # Only the derived PDE keeps ξ and the outputs that are written in the unknowns. It is the harder to read.
        rescaled = from_derived(problem, problem.values, from_infinity)
        if rescaled and (
            bare is None or rescaled.statement.coordinates[rescaled.statement.eta] != Name(problem.statement.eta)
        ):
            return rescaled
    if bare is None:
        transform(problem)
        raise SpecError(
            f"{problem.name} has no substitution to find: its equations and conditions are not written in dimensional"
            " fields alone. `lnsgen new my_plate --from air_plate` gives a bare spec to start from."
        )
    with in_file(problem.name):
        return Problem.from_tables(bare, problem.name)


def from_derived(problem: Problem, values: Mapping[str, float], from_infinity: bool) -> Problem | None:
    """The derived PDE at these values of its parameters, scaled once more."""

    def derive() -> Tables | None:
        from lnsgen.derivation.rescaling.derived_form import derived_form

        return derived_form(problem, from_infinity)

    if not (tables := cached_json(f"derived {problem.fingerprint} {from_infinity}", derive)):
        return None
    station = values.get(str(problem.statement.xi), math.nan)
    if not 0 < station < math.inf:
        return None
    known = {name: values[name] for name in tables["constants"] if name in values}
    known[tables["variables"][0]] = 1 / station if from_infinity else station
    with suppress(SpecError):
        return Problem.from_tables(tables | {"values": known}, problem.name)
    return None
