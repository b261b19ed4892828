"""Dimensional constants in place of groups, and outputs that have dimensions."""

import math
import pickle
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lnsgen
from lnsgen import SpecError
from lnsgen.studies.assessment.validity import measure_validity
from tests.scaling.support import BUOYANCY, HOT, NO_SLIP, SHEET, layer
from tests.specs import CASES

BLASIUS = 0.33205733621519630  # f''(0)
SUCTION = CASES / "bare/suction_plate.toml"


@settings(max_examples=10)
@given(*[st.floats(-12, 12).map(lambda power: 10**power)] * 3)
def test_constants_of_any_size_cost_no_accuracy(x, speed, rho):
    stress = lnsgen.solve("air_plate", values={"x": x, "U": speed, "rho": rho}).outputs["stress"]
    assert stress == pytest.approx(BLASIUS * math.sqrt(1.96e-5 * rho * speed**3 / x), rel=1e-9, abs=0)


def test_results_list_the_groups_and_the_units(cli):
    solution = lnsgen.solve("air_plate", values={"k": 0.03})
    assert solution.values["Pr"] == pytest.approx(1.96e-5 * 1008 / 0.03)
    assert solution.as_dict()["units"] == {"stress": "Pa", "h": "W/(m^2*K)"}
    assert all(words in cli("solve", "air_plate").stdout for words in ("Groups: Pr = 0.7", " Pa ", "x = 0.3"))


def test_an_ordinary_spec_takes_constants():
    by_groups = lnsgen.solve("merkin_cylinder", 1, values={"Pr": 4, "xi": 0.5})
    assert lnsgen.solve("merkin_cylinder", 1, values={"nu": 4, "alpha": 1, "x": 1, "a": 2}).outputs == by_groups.outputs
    with pytest.raises(SpecError, match="give alpha too"):
        lnsgen.solve("merkin_cylinder", values={"nu": 4})


def test_the_later_form_overrides_and_only_one_layer_can_disagree():
    child = lnsgen.load("merkin_cylinder").extend(values={"nu": 2, "alpha": 1})
    assert lnsgen.solve(child, 1).values["Pr"] == 2
    assert lnsgen.solve(child, 1, values={"Pr": 3}).values["Pr"] == 3
    assert lnsgen.solve(child.extend(values={"Pr": 5}), 1).values["Pr"] == 5
    with pytest.raises(SpecError, match="Pr = 3 disagrees with alpha = 1, nu = 1"):
        lnsgen.solve(child, 1, values={"Pr": 3, "nu": 1, "alpha": 1})
    with pytest.raises(SpecError, match="disagrees"):
        child.extend(values={"Pr": 3, "nu": 1, "alpha": 1})


def test_an_output_that_needs_an_open_constant_is_refused_by_name():
    with pytest.raises(SpecError, match="output h cannot be given without k, which setting Pr"):
        lnsgen.solve("air_plate", values={"Pr": 7})
    pinned = lnsgen.solve("air_plate", values={"Pr": 7, "k": 0.0282, "mu": 1.96e-5})
    assert pinned.outputs == pytest.approx(lnsgen.solve("air_plate", values={"c_p": 7 * 0.0282 / 1.96e-5}).outputs)


def test_each_station_of_a_march_has_its_own_x():
    earlier = lnsgen.solve(SUCTION).at(0.5)
    assert earlier.values["x"] == pytest.approx(0.25 * 1.5e-5 * 20 / 0.02**2)
    assert earlier.outputs == pytest.approx(lnsgen.solve(SUCTION, values={"x": earlier.values["x"]}).outputs, rel=1e-6)


def test_a_constant_that_makes_xi_vanish_calls_for_other_scales():
    exact = BLASIUS * 20 * math.sqrt(20 / (1.5e-5 * 0.8))
    assert lnsgen.solve(SUCTION, values={"V": 0}).outputs["gradient"] == pytest.approx(exact, rel=1e-7)
    assert float(lnsgen.sweep(SUCTION, over={"V": [0, 0.01]})["gradient"][0]) == pytest.approx(exact, rel=1e-7)
    with pytest.raises(SpecError, match="With V = 0, xi is 0 at every station"):
        lnsgen.solve(lnsgen.scale(SUCTION), values={"V": 0})


def test_studies_run_over_constants():
    swept = lnsgen.sweep("air_plate", over={"mu": [1e-5, 2e-5, 3e-5, 4e-5]})
    assert float(swept["h"][3]) == pytest.approx(lnsgen.solve("air_plate", values={"mu": 4e-5}).outputs["h"], rel=1e-8)
    elasticities = lnsgen.sensitivity("air_plate").elasticities["h"]
    assert elasticities["U"] == pytest.approx(0.5, abs=1e-6)
    assert elasticities["k"] + elasticities["c_p"] == pytest.approx(1, abs=1e-6)
    data = {"U": [10, 40], "h": [11.220199228, 22.440398456]}
    assert lnsgen.fit("air_plate", data, "k", values={"k": 0.02}).fitted["k"] == pytest.approx(0.0282, rel=1e-6)


def test_integrals_and_places_are_in_the_variables():
    outputs = {"drag": "integral(nu*u_y, x)", "deficit": "integral(u*(U - u), y)", "near": "at(u, 1e-6)", "wall": "u_y"}
    found = lnsgen.solve(layer(outputs=outputs)).outputs
    assert found["drag"] == pytest.approx(found["deficit"], rel=1e-8)
    assert found["near"] == pytest.approx(1e-6 * found["wall"], rel=1e-8)


def test_a_value_in_a_unit_that_is_not_si_is_refused():
    with pytest.raises(SpecError, match="converts none"):
        lnsgen.solve(layer(units={"mm": ["x"]}))


def test_a_bare_problem_pickles_and_a_cached_solve_needs_no_sympy():
    problem = lnsgen.load("air_plate")
    assert pickle.loads(pickle.dumps(problem)).scaling == problem.scaling
    lnsgen.solve(problem).as_dict()
    script = (
        "import sys, lnsgen; lnsgen.solve('air_plate', values={'U': 5}).as_dict(); assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_group_that_switches_off_the_ruling_force_calls_for_other_scales():
    own = {"coordinates": {"xi": "x/L"}, "groups": {"Ri": "g*beta*(T_w - T_inf)/(a^2*L)"}, "values": {"L": 1}}
    problem = layer(BUOYANCY, [*SHEET, HOT], ["u = 0"], heat="", **own)
    crane = -0.9 * math.sqrt(3 / 1.5e-5)
    for solution in (lnsgen.solve(problem, values={"Ri": 0}), lnsgen.solve(problem.extend(values={"Ri": 0}))):
        assert solution.outputs["u_y"] == pytest.approx(crane, rel=1e-7)


def test_separation_is_found_by_the_variable():
    solution = lnsgen.solve(CASES / "bare/retarded_flow.toml", values={"x": "separation"})
    assert solution.values["x"] == pytest.approx(0.1198 * 10 / 4, rel=1e-3)  # Howarth's


def test_an_output_that_is_infinite_at_the_leading_edge_does_not_hide_the_truncation_error():
    validity = measure_validity(lnsgen.load(SUCTION), [1], "derivative", {}, (0, 1), 1)
    assert validity.reach(1).ended_by == "error" and validity.reach(1).xi < 0.1


def test_a_difference_of_constants_that_is_zero_switches_its_force_off():
    problem = layer(BUOYANCY, [*NO_SLIP, HOT], heat="", values={"T_w": 300}, outputs={"gradient": "u_y"})
    assert lnsgen.solve(problem).outputs["gradient"] == pytest.approx(BLASIUS * math.sqrt(8 / (1.5e-5 * 0.3)), rel=1e-7)


@pytest.mark.parametrize("small", [0, 1e-12])
def test_derivatives_by_constants_that_are_zero_or_tiny(small):
    values = {"a": 1, "x": 1, "nu": 1e-6, "V": small, "l": small}
    problem = layer("", ["u = a*x + l*u_y", "v = V"], ["u = 0"], values=values, outputs={"gradient": "u_y"})
    # The gradient is -a x b/(1 + l b), where nu b^2 + V b = a/(1 + l b).
    slopes = lnsgen.sensitivity(problem, ["V", "l"]).derivatives["gradient"]
    assert slopes == pytest.approx({"V": 0.5e6, "l": 1.5e6}, rel=1e-5)


def test_a_fit_moves_a_small_constant_across_zero():
    values = {"a": 1, "x": 1, "nu": 1e-6, "V": -0.001}
    problem = layer("", ["u = a*x", "v = V"], ["u = 0"], values=values, outputs={"gradient": "u_y"})
    data = {"x": [1, 2], "gradient": [-x * 1000 * (math.sqrt(2) - 1) for x in (1, 2)]}  # nu b^2 + V b = a
    assert lnsgen.fit(problem, data, "V").fitted["V"] == pytest.approx(0.002, rel=1e-6)
