"""The remarks on a problem's parameters, from the cache if they are there. Only finding them needs SymPy."""

from lnsgen.spec.problem import Problem
from lnsgen.storage.files import cached_json


def parameter_remarks(problem: Problem) -> list[str]:
    """Which groups vary along the wall, and which act only in combination."""
    statement = problem.statement
    # A ratio of a mixture's properties is a group too, but the spec defines it and nobody sets it.
    groups = [name for name in statement.groups if name not in problem._written.get("define", ())]
    values = {name: value for name, value in problem.values.items() if name in statement.valued and name not in groups}

    def find() -> list[str]:
        from lnsgen.derivation.driver import transform
        from lnsgen.derivation.remarks import remarks_on

        return remarks_on(transform(problem), values, groups)

    return cached_json(f"remarks {problem.fingerprint} {groups} {values}", find)
