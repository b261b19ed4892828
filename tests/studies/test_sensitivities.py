import json
import math

import pytest

import lnsgen
from lnsgen import SolveError, SpecError
from tests.solvers.problems import ode
from tests.studies.exact import DECAY, RAMP, formula


def test_derivatives_are_exact():
    found = lnsgen.sensitivity(DECAY, values={"a": 3})
    assert found.exact and found.derivatives["slope"] == pytest.approx({"a": 2, "b": 3, "c": 3, "d": 3}, rel=1e-9)
    assert found.elasticities["area"] == pytest.approx({"a": -1, "b": 1, "c": -0.5, "d": -0.5}, rel=1e-8)


@pytest.mark.parametrize(("level", "b", "xi"), [(2, 1, 0.5), ("full", 1, 0.5), ("full", 0, 0.5), ("full", -1e-3, 0)])
def test_derivatives_at_every_level(level, b, xi):
    found = lnsgen.sensitivity(RAMP, level=level, values={"b": b, "xi": xi})
    exact = {"a": 0.5 / 2**0.5 + 0.5 * b * xi / 3**0.5, "b": xi * 3**0.5, "xi": b * 3**0.5}
    assert (found.exact or level == "full") and found.derivatives["slope"] == pytest.approx(exact, abs=2e-6)


def test_a_derivative_that_is_infinite_is_not_given():
    problem = RAMP.extend(outputs={"root": "y*sqrt(b)"})
    slopes = lnsgen.sensitivity(problem, "b", values={"b": 0}).derivatives
    assert math.isnan(slopes["root"]["b"]) and slopes["wall"]["b"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("wall", "slope"),
    [("abs(c)", math.nan), ("max(c, 0)", math.nan), ("step(c)", math.nan), ("c*abs(c)", 0), ("min(c, 1)", -1)],
)
def test_there_is_no_derivative_at_a_kink(wall, slope):
    problem = ode({"u": "u'' = u"}, [f"u = 1 + {wall}"], ["u = 0"], {"flux": "u'", "rate": "u'/u"}, values={"c": 0})
    derivatives = lnsgen.sensitivity(problem).derivatives
    assert [derivatives[name]["c"] for name in ("flux", "rate")] == pytest.approx([slope, 0], abs=1e-9, nan_ok=True)


def test_sobol_indices_of_the_ishigami_function():
    problem = formula("sin(p) + 7*sin(q)^2 + 0.1*r^4*sin(p)", p=1, q=1, r=1)
    sobol = lnsgen.sensitivity(problem, over=dict.fromkeys("pqr", (-math.pi, math.pi)), samples=512).sobol
    p, q, pr = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * math.pi**8 * 8 / 225
    whole = p + q + pr
    assert sobol.first_order["value"] == pytest.approx({"p": p / whole, "q": q / whole, "r": 0}, abs=1e-3)
    assert sobol.total_order["value"] == pytest.approx({"p": 1 - q / whole, "q": q / whole, "r": pr / whole}, abs=1e-3)


def test_sobol_indices_are_seeded_and_a_constant_output_has_none():
    first, again = (lnsgen.sensitivity(RAMP, level=2, over={"a": (1, 3)}, seed=3).sobol for _ in range(2))
    assert first.unexplained["slope"] == again.unexplained["slope"]
    assert first.first_order["slope"]["a"] == pytest.approx(1) and math.isnan(first.first_order["wall"]["a"])


def test_sobol_indices_that_do_not_settle_are_refused():
    with pytest.raises(SolveError, match="unexplained"):
        lnsgen.sensitivity(formula("2 + sin(90*p)", p=1), over={"p": (0, 3)}, samples=64)


def test_the_command(cli):
    found = json.loads(cli("sensitivity", "suction_sheet", "--json").stdout)
    assert found["derivatives"]["shear"]["S"] == pytest.approx((1 + 2.5 / 1.5) / 2, rel=1e-8)
    assert "1.0000" in cli("sensitivity", "suction_sheet", "--over", "S=2.5:3").stdout


@pytest.mark.parametrize(
    "options", [{"by": "Bi"}, {"by": "Pr,Pr"}, {"by": ["nothing"]}, {"over": {"Pr": 1}}, {"seed": -1}, {"samples": 1.5}]
)
def test_a_wrong_call_is_refused(options):
    with pytest.raises(SpecError):
        lnsgen.sensitivity("khan_pop", **options)


def test_a_root_in_an_equation_has_no_derivative_at_zero():
    problem = DECAY.extend(equations={"decay": "y'' = (1 + sqrt(a))*y"}, values={"a": 0})
    derivatives = lnsgen.sensitivity(problem).derivatives["slope"]
    assert math.isnan(derivatives["a"]) and derivatives["b"] == pytest.approx(1)


def test_a_derivative_near_a_fold_states_its_error_and_there_is_none_at_the_fold():
    suction = 2 + 1e-8
    near = lnsgen.sensitivity("suction_sheet", values={"S": suction})
    exact = (1 + suction / math.sqrt((suction - 2) * (suction + 2))) / 2
    assert near.derivatives["shear"]["S"] == pytest.approx(exact, rel=near.derivative_error)
    assert math.isnan(lnsgen.sensitivity("suction_sheet", values={"S": 2}).derivatives["shear"]["S"])
