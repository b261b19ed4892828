"""The MATLAB files under Octave. It has no bvp4c, so whole solves run on the stand-in in octave/."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import lnsgen
from tests.codegen.modules import needs_octave, octave

pytestmark = needs_octave


def test_whole_solves_find_the_known_answers(tmp_path):
    known = {
        "falkner_skan": {"shear": 0.92768003984, "displacement": 0.80454861498},
        "thin_film": {"thickness": 2.151993715, "shear": -2.6809656147},
        "falling": {"area": 2 / np.pi, "third": 0.5, "top": np.pi / 4, "bend": -(np.pi**2) / 4},
        "guessed": {"slope": 10.84689902},
    }
    found = octave(tmp_path, dict.fromkeys(known, "r = solve([], 1e-6).outputs"))
    for name, outputs in known.items():
        assert found[name] == pytest.approx(outputs, rel=1e-6)


def test_the_first_of_two_solutions_is_returned(tmp_path):
    found = octave(tmp_path, {"shrinking_sheet": "r = solve(struct('lambda', -1.2), 1e-6).outputs.shear"})
    assert found["shrinking_sheet"] == pytest.approx(0.93247336, rel=1e-6)


def test_wrong_calls_are_refused(tmp_path):
    found = octave(
        tmp_path,
        {
            "bratu": "r = solve(struct('Lambda', 1))",
            "khan_pop": "r = solve(struct('Nb', 0))",
            "thin_film": "r = solve([], [], 5)",
        },
    )
    assert "Lambda is not a parameter" in found["bratu"]
    assert "Nb" in found["khan_pop"] and "infinite" in found["khan_pop"]
    assert "eta_max" in found["thin_film"]


def test_a_call_that_stalls_is_no_answer(tmp_path):
    (tmp_path / "bvpset.m").write_text(
        "function options = bvpset(varargin)\n options = struct(varargin{:}); options.NMax = 3; end"
    )
    assert isinstance(octave(tmp_path, {"falkner_skan": "r = solve([], 1e-6).outputs"})["falkner_skan"], str)


@pytest.mark.parametrize(
    ("name", "output", "value"), [("falkner_skan", "shear", 0.92768004), ("thin_film", "thickness", 2.1519937)]
)
def test_a_plain_script_gives_the_known_answer(tmp_path, name, output, value):
    lnsgen.generate(name, 1, "matlab", tmp_path, plain=True)
    script = f"addpath('{Path(__file__).parent / 'octave'}'); printf('%.9g', level1_plain().{output})"
    done = subprocess.run(["octave", "--norc", "-q", "--eval", script], cwd=tmp_path, capture_output=True, text=True)
    assert float(done.stdout or "nan") == pytest.approx(value, rel=1e-6), done.stderr
