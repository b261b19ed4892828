"""Problems to generate, and their generated modules loaded as a user would."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

import pytest

import lnsgen
from lnsgen.codegen.driver import sources
from tests.specs import REFERENCE_SPECS, WITHOUT_LEVELS, spec_file
from tests.verification.problems import random_tables

CASES = Path(__file__).parents[1] / "cases"
needs_octave = pytest.mark.skipif(not shutil.which("octave"), reason="Octave is not installed")


def dimensionless(equations, conditions, unknowns=("y",), **keys):
    tables = {"variables": ["x"], "unknowns": list(unknowns), "equations": equations, "conditions": conditions}
    return lnsgen.Problem.from_tables(tables | keys)


OWN = {
    # The wall is at the larger x, and there is every kind of output: y = sin(pi x/2).
    "falling": lambda: dimensionless(
        {"wave": "y'' + (pi/2)^2*y = 0"},
        {"x = 1": ["y = 1"], "x = 0": ["y = 0"]},
        outputs={"area": "integral(y)", "third": "at(y, 1/3)", "top": "peak(y*y')", "bend": "y''"},
        profiles={"energy": "y^2 + x", "one": "1"},
    ),
    # Names that the code around them uses too: lambda = exp(-E x) and np = lambda^2.
    "awkward": lambda: dimensionless(
        {
            "solve": "lambda'' = E^2*lambda",
            "values": "np = lambda^2 + values*c + edge*erf(x)*dlambda",
            "fun": "dlambda' = end",
        },
        {"x = 0": ["lambda = 1", "dlambda = eta"], "x = 1": ["lambda = exp(-E)"]},
        ["lambda", "np", "dlambda"],
        values={"E": 2, "values": 0, "c": 1, "edge": 0, "end": 0, "eta": 1},
        outputs={"if": "-lambda'", "k1": "at(np, 1)"},
        title='"""; raise SystemExit # \\N{x} \\ \' %{ {{ 1 }} ' + "宽" * 150,
    ),
    "guessed": lambda: lnsgen.load(spec_file("bratu")).extend(guess={"y": "16*x*(1 - x)"}),
}
NAMES = [*sorted({path.stem for path in REFERENCE_SPECS} - WITHOUT_LEVELS), *OWN, "random1", "random2", "random3"]


@cache
def problem(name):
    if name.startswith("random"):
        return lnsgen.Problem.from_tables(random_tables(int(name.removeprefix("random"))))
    return OWN[name]() if name in OWN else lnsgen.load(spec_file(name))


@cache
def texts(name, level=2):
    """Each target's source, by the target's name."""
    files = sources(problem(name), level, ["scipy", "torch", "matlab"], "derivative", None)
    return {Path(file).stem.partition("_")[2]: text for file, text in files.items()}


def loaded(text):
    module = sys.modules["generated_module"] = ModuleType("generated_module")
    exec(text, vars(module))
    return module


@cache
def module(name, target, level=2):
    return loaded(texts(name, level)[target])


def octave(folder, scripts):
    """Each named problem's script, run beside its file. Gives what each left in `r`, or the message of its error."""
    lines = [f"addpath('{Path(__file__).parent / 'octave'}'); results = struct();"]
    for name, script in scripts.items():
        text = texts(name)["matlab"].replace("level2_matlab", f"the_{name}")
        (folder / f"the_{name}.m").write_text(text, encoding="utf-8")
        lines.append(
            f"solve = @the_{name}; try, {script}; catch failure, r = failure.message; end; results.{name} = r;"
        )
    (folder / "main.m").write_text("\n".join([*lines, "disp(jsonencode(results))"]))
    done = subprocess.run(["octave", "--no-gui", "--norc", "-q", "main.m"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
