import json
import math
from pathlib import Path

import pytest

import lnsgen
from tests.solvers.problems import ode
from tests.solvers.test_spectral import EXACT
from tests.specs import spec_file

CASES = Path(__file__).parents[1] / "cases"
ANSWERS = [answer for answer in json.loads((CASES / "answers.json").read_text()) if answer["level"] in (1, 2)]


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: f"{answer['spec']}-{answer['level']}")
def test_known_answers_lie_within_the_estimate(answer):
    spec = spec_file(answer["spec"])
    values = {name: float(value) for name, value in answer["values"].items()}
    solution = lnsgen.solve(spec, answer["level"], answer.get("closure", "derivative"), values, "scipy")
    assert solution.error <= 1e-9
    rounding = 2e-9 if answer["rtol"] > 1e-8 else 1e-10  # of the reference's digits
    for name, value in answer["outputs"].items():
        assert solution.outputs[name] == pytest.approx(value, rel=max(10 * solution.error, rounding))


@pytest.mark.parametrize(
    ("spec", "eta_max"), [("williamson_cylinder", 12), ("darcy_melting", None), ("thin_film", None)]
)
def test_profiles_agree_with_the_spectral_solvers(spec, eta_max):
    ours, theirs = (lnsgen.solve(spec, 2, method=method, eta_max=eta_max) for method in ("scipy", "spectral"))
    assert ours.method == "scipy" and ours.profiles.jets == theirs.profiles.jets
    assert max(ours.relative_l2(theirs).values()) < 1e-7


def test_a_module_that_was_made_at_the_leading_edge_serves_other_stations():
    problem = lnsgen.load("merkin_cylinder").extend(title="not yet in the cache")
    for xi in (0, 1):
        ours, theirs = (lnsgen.solve(problem, 2, values={"xi": xi}, method=method) for method in ("scipy", "spectral"))
        assert ours.outputs == pytest.approx(theirs.outputs, rel=1e-8)


def test_refusals_have_the_usual_statuses(cli):
    past_the_fold = cli("solve", "suction_sheet", "--method", "scipy", "--set", "S=1.9")
    assert past_the_fold.exit_code == 1 and "fold near S = 2" in past_the_fold.stderr


@pytest.mark.parametrize(
    ("arguments", "exact"),
    [
        *(EXACT[name] for name in ("axis of a pipe", "far probe", "integral with a kink")),
        (({"y": "sqrt(eta)*y'' = y^(3/2)"}, ["y = 1"], ["y = 0"], "y'"), -1.588071022611),  # Thomas and Fermi's atom
        (({"y": "y'' = -exp(-1e10*(eta - 0.37)^2)"}, ["y = 0"], ["y = 0"], "y'", (0, 1)), 0.63e-5 * math.pi**0.5),
        (({"y": "y'' + exp(-(eta - 40)^2) = y"}, ["y = 1"], ["y = 0"], "integral(y)"), 1 + math.pi**0.5),
        (({"y": "y'' = 1e-6*y"}, ["y = 1e-14"], ["y = 0"], "integral(y)"), 1e-11),
    ],
)
def test_singular_ends_narrow_features_and_tiny_fields(arguments, exact):
    solution = lnsgen.solve(ode(*arguments), method="scipy")
    assert solution.error <= 1e-8
    assert abs(solution.outputs["out"] / exact - 1) <= 10 * solution.error + 1e-12


def test_a_limit_at_infinity_is_not_read_where_a_condition_forces_it():
    problem = ode({"u": "u'' + 2*u'/(1 + eta) = 0"}, ["u = 1"], ["u = 0"], "at(eta*u, inf)")  # it is 1, and 0 at a cut
    with pytest.raises(lnsgen.SolveError, match="limit at infinity"):
        lnsgen.solve(problem, method="scipy")
