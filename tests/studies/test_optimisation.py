import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

import lnsgen
from lnsgen import SpecError
from tests.studies.exact import DECAY, RAMP, formula

BOX = {"a": (0.5, 4), "b": (0.5, 4)}


def test_it_matches_or_beats_a_dense_sweep():
    box = {"Nb": (0.1, 1), "Pr": (0.7, 7)}
    best = lnsgen.optimize("williamson_cylinder", box, 1, maximize="Nu*Sh", subject_to="Cf >= 0.37")
    table = lnsgen.sweep("williamson_cylinder", {name: np.linspace(*ends, 25) for name, ends in box.items()}, 1)
    assert best.objective >= (table.Nu * table.Sh).where(table.Cf >= 0.37).max() - 1e-9
    assert best.outputs["Cf"] >= 0.37 and best.objective == best.outputs["Nu"] * best.outputs["Sh"]


@pytest.mark.parametrize("constraints", [["slope ≥ 4"], ["slope = 4"], ["4 <= slope < 9", "area > 0"]])
def test_a_constrained_optimum_is_exact(constraints):
    best = lnsgen.optimize(DECAY, BOX, minimize="a + 2*b", subject_to=constraints)
    assert best.best == pytest.approx({"a": 8**0.5, "b": 2**0.5}, rel=1e-5)
    assert best.objective == pytest.approx(32**0.5, rel=1e-9) and len(best.active) == 1 and not best.notes


def test_several_starts_find_the_highest_of_many_peaks():
    best = lnsgen.optimize(formula("2 + cos(5*(p - 3)) - (p - 3)^2/50", p=0), {"p": (-4, 6)}, maximize="value")
    assert best.values["p"] == pytest.approx(3, abs=1e-5) and best.objective == pytest.approx(3)


@pytest.mark.parametrize("level", [2, "full"])
def test_it_works_at_every_level(level):
    best = lnsgen.optimize(RAMP, {"a": (0.3, 5)}, level, values={"b": 0}, maximize="slope - a/3", starts=1)
    assert best.best["a"] == pytest.approx(2.25, rel=1e-4) and best.objective == pytest.approx(0.75, rel=1e-7)


def test_points_with_no_value_are_passed_over_and_counted():
    best = lnsgen.optimize(DECAY, {"b": (-2, 3)}, maximize="log(slope) - b")
    assert best.best["b"] == pytest.approx(1, rel=1e-5) and "gave no result" in best.notes[0]


def test_an_output_may_be_named_as_a_derivative():
    plain = lnsgen.Problem.from_tables({key: table for key, table in DECAY.tables.items() if key != "outputs"})
    assert lnsgen.optimize(plain, BOX, minimize="y′").objective == pytest.approx(-16)


def test_the_command(cli):
    words = "optimize", "suction_sheet", "--minimize", "S", "--over", "S=2.1:4", "--subject-to"
    best = json.loads(cli(*words, "shear >= 3", "--json").stdout)
    assert best["values"]["S"] == pytest.approx(10 / 3) and best["outputs"]["shear"] == pytest.approx(3)
    assert "held by shear >= 3" in cli(*words, "shear >= 3").stdout
    infeasible = cli(*words, "shear >= 5")
    assert infeasible.exit_code == 1 and "misses shear >= 5 by 1.27" in infeasible.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one formula"),
        ({"maximize": "a", "minimize": "a"}, "one formula"),
        ({"maximize": "slop"}, "Did you mean slope"),
        ({"maximize": "__import__('os')"}, "objective"),
        ({"maximize": "y''"}, "no output or parameter"),
        ({"maximize": "a", "subject_to": "slope"}, "needs <="),
        ({"maximize": "a", "subject_to": 3}, "needs <="),
        ({"maximize": "a", "over": {"a": (0, math.inf)}}, "finite"),
        ({"maximize": "a", "over": {}}, "range"),
        ({"maximize": "a", "starts": 0}, "starts"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(SpecError, match=message):
        lnsgen.optimize(DECAY, **{"over": BOX, **options})


def test_a_pole_is_no_optimum():
    with pytest.raises(lnsgen.SolveError, match=r"without bound near a = 1\.(1|099)"):
        lnsgen.optimize(DECAY, {"a": (0.5, 4)}, maximize="1/(slope - 2.2)")


def test_a_constraint_is_met_however_wide_the_box():
    line = formula("2*a", a=1)
    with pytest.raises(lnsgen.SolveError, match=r"misses a\^4 <= 0.5 by 0.5"):
        lnsgen.optimize(line, {"a": (1, 1000)}, minimize="a", subject_to="a^4 <= 0.5")
    for constraint, exact in [("a^4 <= 1", 1), ("value^4 = 1", 0.5), ("1e-12*value <= 3e-12", 1.5)]:
        best = lnsgen.optimize(line, {"a": (0.01, 1000)}, maximize="a", subject_to=constraint)
        assert best.best["a"] == pytest.approx(exact, rel=1e-9) and best.active == (constraint,)


@settings(max_examples=5)
@given(st.floats(-3, 3), st.integers(1, 6))
def test_an_inequality_holds_as_it_is_typed(decades, power):
    limit = 10**decades
    best = lnsgen.optimize(formula("p", p=1), {"p": (1e-4, 1e4)}, maximize="p", subject_to=f"value^{power} <= {limit}")
    assert best.outputs["value"] ** power <= limit and best.objective == pytest.approx(limit ** (1 / power), rel=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"minimize": "log(abs(slope - 2.2))"},
        {"minimize": "log(slope - 2.2) + a"},
        {"minimize": "a + 1e-3*log(abs(slope - 2.2))"},
        {"maximize": "a + 1e-6/(slope - 2.2)^2"},
        {"maximize": "tan(a*pi/2.2)"},
        {"maximize": "b/(a - 1.1)", "subject_to": "b <= 1"},
    ],
)
def test_no_kind_of_pole_is_an_optimum(options):
    box = BOX if "subject_to" in options else {"a": (0.5, 3)}
    with pytest.raises(lnsgen.SolveError, match=r"without bound near a = 1\.(1|099)"):
        lnsgen.optimize(DECAY, box, **options)


def test_a_pole_in_an_output_is_no_optimum():
    with pytest.raises(lnsgen.SolveError, match="without bound"):
        lnsgen.optimize(formula("log((p - 1.1)^2)", p=0), {"p": (0, 3)}, minimize="value")


@pytest.mark.parametrize("objective", ["abs(a - 1.1)", "sqrt(abs(a - 1.1))", "-1/(1e-8 + (a - 1.1)^2)", "(a - 1.1)^2"])
def test_a_sharp_optimum_is_no_pole(objective):
    assert lnsgen.optimize(formula("a", a=1), {"a": (0.5, 300)}, minimize=objective).best["a"] == pytest.approx(
        1.1, rel=1e-6
    )


def test_an_equation_is_also_approached_from_the_cheapest_points():
    def at_corner(prandtl):
        return lnsgen.solve("khan_pop", values={"Pr": prandtl, "Nb": 0.1, "Nt": 0.1}).outputs

    box = {"Pr": (0.1, 50), "Nb": (0.1, 0.5), "Nt": (0.1, 0.5)}
    best = lnsgen.optimize("khan_pop", box, maximize="Nu", subject_to="Sh = 2.3")
    assert best.objective == pytest.approx(at_corner(brentq(lambda pr: at_corner(pr)["Sh"] - 2.3, 10, 30))["Nu"])
