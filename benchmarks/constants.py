"""Each named number that steers the search, the grids, the judge or a march, halved and doubled by itself.

A constant may decide how much work a solve takes, or whether it is refused. None may make an answer wrong. The work is
the count of factorisations, which does not depend on the machine. A number from 1/2 to 2 is rooted and squared instead.
`python -m benchmarks.constants NAME` tries one.
"""

import inspect
import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import lnsgen
from benchmarks.manufactured import KINDS, SAFETY, Draw, draws
from benchmarks.timing import print_table
from lnsgen.solvers.spectral.factors import Factors
from tests.specs import CASES, spec_file

STEADY, MARCHING = (
    ("lnsgen.numerics.search.", "lnsgen.numerics.certify.", "lnsgen.solvers.spectral."),
    ("lnsgen.solvers.marching.",),
)
# Facts of the arithmetic, of a grid's form, or of what is promised to users.
FIXED = {"EPS", "TINY", "ULPS", "GOLDEN", "SAFETY", "TAIL", "POINTS", "TOLERANCE", "USABLE", "TRIALS"}
NOTABLE = 1.15  # times the work
Check = Callable[[], bool]  # whether an answer is right; it raises SolveError for a refusal


def reference(row: dict) -> Check:
    problem, values = lnsgen.load(spec_file(row["spec"])), {key: float(value) for key, value in row["values"].items()}

    def check() -> bool:
        found = lnsgen.solve(problem, row["level"], row.get("closure", "derivative"), values)
        allowed = max(row["rtol"], SAFETY * found.error)
        return all(abs(found.outputs[key] / value - 1) <= allowed for key, value in row["outputs"].items())

    return check


def manufactured(draw: Draw) -> bool:
    return draw.excess(lnsgen.solve(draw.problem, values=draw.values)) <= SAFETY


def outcomes(checks: list[Check]) -> Counter[str]:
    counts, factorise = Counter[str](), Factors.__init__

    def counted(*arguments: object) -> None:
        counts["work"] += 1
        factorise(*arguments)

    with patch.object(Factors, "__init__", counted):
        for check in checks:
            try:
                counts["wrong"] += not check()
            except lnsgen.SolveError:
                counts["refused"] += 1
    return counts


def constants(packages: tuple[str, ...]) -> Iterator[tuple[str, str, float]]:
    """The module that defines each, its name and its value."""
    for path, module in sorted(sys.modules.items()):
        for name, value in vars(module).items() if path.startswith(packages) else ():
            steers = name.isupper() and name not in FIXED and type(value) in (int, float) and 0 < abs(value) < math.inf
            if steers and re.search(rf"^(\w+, )*{name}(, \w+)* = ", inspect.getsource(module), re.MULTILINE):
                yield path, name, value


def changed(name: str, value: float, factor: float, stack: ExitStack) -> None:
    """Put the new value wherever the old was imported."""
    new = max(round(value * factor), 1) if isinstance(value, int) else value * factor
    if isinstance(value, float) and value != 1 and 0.5 <= value <= 2:  # a factor near 1 must stay on its side of 1
        new = value**factor
    for path, module in list(sys.modules.items()):
        if path.startswith("lnsgen.") and vars(module).get(name) is value:
            stack.enter_context(patch.object(module, name, new))


def main(only: str = "") -> None:
    answers = json.loads((CASES / "answers.json").read_text())
    steady = [reference(row) for row in answers if row["level"] != "full"]
    steady += [partial(manufactured, draw) for draw in draws(len(KINDS))]
    marched = [reference(row) for row in answers if row["level"] == "full"]
    totals, notable = [], []
    for title, packages, checks in (
        ("The search, the grids and the judge", STEADY, steady),
        ("Marching", MARCHING, marched),
    ):
        usual, tally = (outcomes(checks), outcomes(checks))[1], Counter[str]()
        for path, name, value in (each for each in list(constants(packages)) if only in each[1]):
            effects = set()
            for factor in (0.5, 2):
                with ExitStack() as stack:
                    changed(name, value, factor, stack)
                    found = outcomes(checks)
                work, refused = found["work"] / usual["work"], found["refused"] - usual["refused"]
                effects |= {"wrong"} if found["wrong"] else {"refused"} if refused > 0 else set()
                effects |= set() if 1 / NOTABLE < work < NOTABLE else {"work"}
                if found["wrong"] or refused or not 1 / NOTABLE < work < NOTABLE:
                    place = f"`{name}` in {path.rpartition('.')[2]}.py"
                    notable.append([place, f"× {factor}", f"{work:.2f}", str(refused), str(found["wrong"])])
            tally.update(["all", *effects])
        totals.append([title, str(len(checks)), *(str(tally[kind]) for kind in ("all", "work", "refused", "wrong"))])
    print_table(
        ("Constants of", "Problems", "Constants", "Change the work", "Cause a refusal", "Cause a wrong answer"), totals
    )
    print()
    print_table(("Constant", "Change", "Work", "More refusals", "Wrong"), notable)


if __name__ == "__main__":
    main(*sys.argv[1:2])
