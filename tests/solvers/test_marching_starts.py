"""Marches from given profiles, across jumps, in time, and to separation: against exact and reference values."""

import json
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import i0e

import lnsgen
from lnsgen import progress
from lnsgen.errors import NeedsStart, NotMarchable, SolveError
from lnsgen.solvers.marching.radau.breaks import Breaks
from lnsgen.solvers.marching.radau.control import StepController
from tests.solvers.test_marching import assert_honest, pde
from tests.specs import CASES

FOLDER = CASES / "marching"
ROWS = json.loads((FOLDER / "answers.json").read_text())
BLASIUS = 0.332057336215196


def spec(name):
    return path if (path := FOLDER / f"{name}.toml").exists() else name


def transient(equation, wall, edge, start, out, end="inf", **values):
    """One equation for T(t, y)."""
    conditions = {"y = 0": [wall], f"y = {end}": [edge]} | ({"t = 0": start} if start else {})
    return lnsgen.Problem(
        variables=["t", "y"],
        unknowns=["T"],
        equations={"heat": equation},
        conditions=conditions,
        outputs={"out": out},
        values={"t": 2} | values,
    )


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['spec']}-{'-'.join(map(str, row['values'].values()))}")
def test_the_reference_answers(row):
    solution = lnsgen.solve(spec(row["spec"]), "full", values=row["values"])
    for name, reference in row["outputs"].items():
        assert solution.outputs[name] == pytest.approx(reference, rel=row["rtol"])
        assert solution.errors[name] <= row["rtol"]


def test_a_ramped_wall_and_the_heat_that_it_gives():
    solution = lnsgen.solve(spec("ramped_wall"))
    for t in (2, 1.001, 1, 0.3):
        late = max(t - 1, 0)
        assert_honest(solution.at(t), 2 * (t**0.5 - late**0.5) / math.sqrt(math.pi), name="flux")
        assert_honest(solution.at(t), 4 * (t**1.5 - late**1.5) / (3 * math.sqrt(math.pi)), name="heat")


def test_a_wake_keeps_its_momentum_and_starts_as_goldstein_found():
    solution = lnsgen.solve(spec("near_wake"), values={"xi": 1.001})
    assert_honest(solution, 2 * BLASIUS, name="thickness")
    assert solution.outputs["centre"] == pytest.approx(0.7726 * 0.001 ** (1 / 3), rel=1e-3)


def test_a_pipe_develops_poiseuilles_flow():
    solution = lnsgen.solve(spec("pipe_entry"), values={"x": 2})
    assert_honest(solution, 2, name="centre")
    assert_honest(solution, 1, name="flow")


def test_time_together_with_xi():
    solution = lnsgen.solve(spec("oscillating_stream"), values={"t": 0.5})
    moved = 0.3 * (0.5 - math.sin(1) / 2)
    assert_honest(solution, moved - 3, 1e-5, "shear")
    assert_honest(solution.at(0.4), moved - 2.4, 1e-5, "shear")


def test_two_regions_in_contact():
    assert_honest(lnsgen.solve(spec("composite_slab"), tol=1e-5), 0.2, 1e-5, "contact")


def test_a_table_of_many_digits_gives_its_formulas_answer():
    """The reference is the same march with U = 2 sin x."""
    x = np.linspace(0, 1.7, 40)
    table = lnsgen.Problem(extends=spec("tabulated_cylinder"), data={"U": np.c_[x, 2 * np.sin(x)].tolist()})
    assert lnsgen.solve(table, values={"xi": 1.6}).outputs["shear"] == pytest.approx(0.55653625, rel=1e-6)


@cache
def heated():
    return transient("T_t = k*T_yy", "T = A*step(t - s)", "T = 0", ["T = 0"], "-T_y", A=1, k=1, s=0.5)


@settings(max_examples=6)
@given(st.floats(-15, 15), st.floats(-8, 4), st.floats(0.05, 1.99))
def test_a_jump_of_any_size_at_any_time(size, diffusivity, time):
    amplitude, k = 10**size, 10**diffusivity
    solution = lnsgen.solve(heated(), values={"A": amplitude, "k": k, "s": time})
    assert_honest(solution, amplitude / math.sqrt(math.pi * k * (2 - time)))


@pytest.mark.parametrize(
    ("arguments", "exact"),
    [
        (("T_t = T_yy", "T_y = 0", "T = 0", ["T = step(1 - y)"], "T"), math.erf(8**-0.5)),
        (("T_t = T_yy", "T = 0", "T = 0", ["T = sin(pi*y)"], "T_y*exp(pi^2*t)", 1), math.pi),
        (("T_t = T_yy + 1 + tanh((t - 1)/0.001)", "T_y = 0", "T_y = 0", ["T = 0"], "T", 1), 2),
        (("T_tt = T_yy", "T = 0", "T = 0", ["T = 0", "T_t = sin(pi*y)"], "T_y + 1", 1), 1),
        (("T_t = T_yy + 0*t*T_tt", "T = 1", "T = 0", ["T = 0"], "mean(-T_y, t)"), math.sqrt(2 / math.pi)),
        (("T_t = T_yy + step(sin(100*pi*t))", "T_y = 0", "T_y = 0", ["T = 0"], "T", 1), 1),
        (("T_t = 1 + T_yy", "T = 0", "T = t", ["T = 0"], "T_y"), math.sqrt(8 / math.pi)),
        (("T_t = T_yy", "T = 1", "T = 1", ["T = 1"], "integral(T*cos(50*t), t)", 1), math.sin(100) / 50),
        (("T_t = T_yy", "T_y = 0", "T = 0", ["T = exp(-(y - 90)^2)"], "integral(T)"), math.sqrt(math.pi)),
        (("T_t = T_yy - T", "T_y = 0", "T = 0", ["similar", "T = exp(2 - (y - 90)^2)"], "integral(T)"), math.pi**0.5),
    ],
    ids=[
        "a jump in the start",
        "decay by 1e-9",
        "a switch",
        "a wave",
        "an infinite flux",
        "200 breaks",
        "a moving stream",
        "a quick integrand",
        "a far peak in the start",
        "a far peak over a similar start",
    ],
)
def test_exact_transients(arguments, exact):
    assert_honest(lnsgen.solve(transient(*arguments)), exact)


def test_a_start_from_level_one_and_from_the_steady_state():
    plate = {
        "extends": "howarth",
        "equations": {"momentum": "u*u_x + v*u_y = nu*u_yy"},
        "define": {"U": "U0"},
        "values": {"xi": 2},
    }
    drag = {"out": "integral(f''/sqrt(xi), xi)"}
    later = lnsgen.Problem(**plate, conditions={"x = L/2": ["similar"]}, outputs=drag)
    assert_honest(lnsgen.solve(later), 2 * BLASIUS * (2**0.5 - 0.5**0.5))

    ramp = lnsgen.Problem.from_tables(
        transient("T_t = T_yy", "T = 1 + t", "T = 0", None, "T_y", 1).tables | {"time": "t"}
    )
    assert_honest(lnsgen.solve(ramp, values={"t": 4}), -5 - 1 / 3)
    assert lnsgen.sweep(ramp, {"t": [0, 4]})["out"].values == pytest.approx([-1, -5 - 1 / 3])


@pytest.mark.parametrize(
    ("equation", "start", "error", "words"),
    [
        ("T_t = T_yy", None, NeedsStart, r'such as "t = 0" = \['),
        ("T_tt = T_yy", ["T = 0"], NeedsStart, r'Add "T_t = \.\.\."'),
        ("T_t = T_yy + T_tt", ["T = 0", "T_t = 0"], NotMarchable, "diffusion along the stream"),
        ("T_t = T_yy + step(t - y)", ["T = 0"], NotMarchable, "moves across the layer"),
        ("T_tt + T_t = T_yy", ["T = 0", "T_t = 0"], SolveError, "wave front"),
    ],
)
def test_a_refusal_names_its_cause_and_offers_no_truncation(equation, start, error, words):
    with pytest.raises(error, match=words) as caught:
        lnsgen.solve(transient(equation, "T = 1", "T = 0", start, "T_y", 1))
    assert "--level" not in str(caught.value)


def test_time_that_runs_against_the_stream_halts():
    problem = lnsgen.Problem(
        variables=["t", "xi", "y"],
        time="t",
        unknowns=["T"],
        equations={"heat": "xi*(1 - t*y)*T_t + xi*T_xi = T_yy"},
        conditions={"y = 0": ["T = 1"], "y = 1": ["T = 0"]},
        values={"t": 2, "xi": 1},
    )
    with pytest.raises(SolveError, match="Time runs against the stream"):
        lnsgen.solve(problem)


def test_a_corner_has_no_outputs_but_a_leading_edge_has_infinite_ones():
    with pytest.raises(SolveError, match="disagree with the condition T = 0"):
        lnsgen.solve(spec("graetz_tube")).at(0)
    edge = lnsgen.solve(spec("howarth_drag"), values={"xi": 0})
    assert (edge.outputs["stress"], edge.outputs["drag"]) == (math.inf, 0)
    assert edge.outputs["shear"] == pytest.approx(BLASIUS, rel=1e-7)


def test_an_end_where_the_xi_terms_vanish_is_the_one_that_the_march_leads_to():
    level = {"wall": ["u' = 0"], "edge": ["u' = 0"]}
    assert_honest(lnsgen.solve(pde("u'' = xi*(1-xi)*u_xi + (1-xi)*(u - 3) + 5*xi*u*(u-1)*(u-2)", **level)), 2)
    family = lnsgen.solve(pde("u'' = xi*(1-xi)*u_xi + (1-xi)*(u - xi)", **level))  # any constant solves level 1
    assert_honest(family, 1 / 2, 1e-5)
    for method in ("spectral", "scipy"):
        with pytest.raises(SolveError, match="does not settle"):  # u = xi/(2 - 2 xi), though level 1 has u = -1
            lnsgen.solve(pde("u'' = xi*(1-xi)*u_xi + (1-2*xi)*u - xi", **level), "full", method=method)


def test_a_feature_between_the_stages_and_a_field_that_starts_from_nothing():
    slot = pde(
        "u'' = xi*u_xi + u - 1 - exp(-(xi - 0.033)^2/d^2)/d", ["u' = 0"], ["u' = 0"], values={"xi": 100, "d": 1e-5}
    )
    assert_honest(lnsgen.solve(slot), 1 + math.sqrt(math.pi) / 100)
    growing = pde("u'' - u = xi*u_xi - xi*exp(-eta)", ["u = xi"], ["u = 0"], "u'", end="inf")
    assert_honest(lnsgen.solve(growing), -1)


def test_a_smooth_separation_is_found_exactly():
    """The speed is eta (1 - xi + eta), so its slope at the wall vanishes at xi = 1."""
    problem = pde("u'' = xi*eta*(1 - xi + eta)*(u_xi - eta)", ["u = 1"], ["u = 1 + xi"], "u'", values={"xi": 0.3})
    solution = lnsgen.solve(problem, values={"xi": "separation"})
    assert solution.outputs == pytest.approx({"out": 1, "separation": 1}, rel=1e-7)
    assert solution.values["xi"] == solution.outputs["separation"]


def test_separation_sweeps_and_stations_past_it_are_blank(cli):
    found = json.loads((done := cli("sweep", "howarth", "--over", "xi=0.1,0.2", "--json")).stdout)
    assert (done.exit_code, found["failed"], found["separated"]) == (0, 0, 1)
    assert found["points"][1]["outputs"] == {"shear": None} and "separates" in found["points"][1]["failure"]

    steeper = lnsgen.Problem(extends="howarth", define={"U": "U0*(1 - a*x/L)"}, values={"a": 1})
    table = lnsgen.sweep(steeper, {"a": [1, 2]}, values={"xi": "separation"})
    assert table["separation"].values * [1, 2] == pytest.approx([0.1198] * 2, abs=1e-4)
    assert table["separation"].values[0] == pytest.approx(2 * table["separation"].values[1], rel=1e-5)
    assert (table["shear"] == 0).all() and table["error"].max() < 1e-4


def test_a_sweep_that_follows_its_neighbours_gives_what_solve_gives():
    table = lnsgen.sweep("merkin_cylinder", {"Pr": [0.7, 0.8, 0.9, 1, 1.2, 100]})
    for prandtl, found, error in zip(table["Pr"].values, table["Nu"].values, table["error"].values, strict=True):
        alone = lnsgen.solve("merkin_cylinder", values={"Pr": prandtl}, tol=1e-9)
        assert abs(found / alone.outputs["Nu"] - 1) <= 10 * error + 1e-9 <= 1.1e-6


def test_derivatives_come_from_the_tangent_equations():
    """out = A/sqrt(pi k (t - s)). The time of the jump moves a break, and needs a difference."""
    found = lnsgen.sensitivity(heated(), ["A", "k", "t"])
    value = 1 / math.sqrt(1.5 * math.pi)
    assert found.exact
    assert found.derivatives["out"] == pytest.approx({"A": value, "k": -value / 2, "t": -value / 3}, rel=1e-6)
    moved = lnsgen.sensitivity(heated(), "s")
    assert not moved.exact and moved.derivatives["out"]["s"] == pytest.approx(value / 3, rel=1e-4)


def test_a_march_from_profiles_is_saved_fitted_and_reports_its_progress(tmp_path):
    shares = []
    with progress.listening(lambda task, share: shares.append(share)):
        solution = lnsgen.solve(heated(), values={"k": 3})
    assert shares[-1] == pytest.approx(1) and len(shares) > 10
    solution.save(tmp_path / "result.json")
    assert lnsgen.load_result(tmp_path / "result.json").at(1).outputs == solution.at(1).outputs
    data = {"t": [1, 1.5, 2], "out": [1 / math.sqrt(3 * math.pi * (t - 0.5)) for t in (1, 1.5, 2)]}
    assert lnsgen.fit(heated(), data, "k", values={"k": 2.5}).values["k"] == pytest.approx(3, rel=1e-5)


@pytest.mark.parametrize("name", ["merkin_mean", "graetz_tube", "channel_entry", "conjugate_plate"])
def test_the_generated_module_marches_to_the_same_answer(name):
    values = {"xi": 1} if name == "merkin_mean" else {}
    box, radau = (
        lnsgen.solve(spec(name), "full", values=values, method=m, tol=t)
        for m, t in [("scipy", 1e-4), ("spectral", None)]
    )
    for output, reference in radau.outputs.items():
        assert abs(box.outputs[output] / reference - 1) <= 10 * box.errors[output] + 1e-7 <= 1.1e-3
    assert max(box.relative_l2(radau).values()) < 1e-2


def test_the_generated_module_stands_alone(cli, tmp_path):
    assert cli("generate", spec("graetz_tube"), "--level", "full", "--target", "scipy", "-o", ".").exit_code == 0
    source, module = (tmp_path / "full_scipy.py").read_text(encoding="utf-8"), {"__name__": __name__}
    assert "import lnsgen" not in source and "from lnsgen" not in source
    exec(source, module)
    assert module["solve"]({"x": 0.001}, tol=1e-4).outputs["Nu"] == pytest.approx(10.1301925, rel=1e-4)


@given(st.lists(st.tuples(st.floats(-2, 2), st.sampled_from([0, 1e-3, 0.1])), max_size=9), st.sampled_from([-1, 1]))
def test_segments_tile_the_march(features, end):
    segments = list(Breaks.around(0.0, end, features).segments())
    assert [segment.origin for segment in segments] == pytest.approx([0, *(each.end for each in segments[:-1])])
    assert segments[-1].end == pytest.approx(end) and all(segment.far > 0 for segment in segments)


def test_the_controller_foresees_a_singularity():
    """The error is (h/d)^7 at a distance d from it, and no step is rejected on the way."""
    control, left, size, rejections = StepController(7), 1.0, 0.3, 0
    for _ in range(20):
        if control.accepts(excess := (size / left / 0.35) ** 7):
            left, size = left - size, control.propose(size, excess)
        else:
            size, rejections = size * control.shrink(excess), rejections + 1
    assert rejections <= 1 and left < 1e-2


def test_a_far_peak_over_a_similar_start_is_marched_by_the_box_scheme_and_not_truncated():
    problem = transient("T_t = T_yy - T", "T_y = 0", "T = 0", ["similar", "T = exp(2 - (y - 30)^2)"], "integral(T)")
    solution = lnsgen.solve(problem, "full", method="scipy", tol=1e-4)
    assert solution.outputs["out"] == pytest.approx(math.sqrt(math.pi), rel=1e-4)
    with pytest.raises(lnsgen.SpecError, match="has no meaning"):
        lnsgen.solve(problem, 2)


def insulated(equation, start="T = 0", t=1):
    return transient(equation, "T_y = 0", "T_y = 0", [start], "T", end=1, t=t)


def test_a_narrow_peak_of_heat_capacity_is_not_stepped_over():
    """The peak stores 0.3 √π of the heat."""
    solution = lnsgen.solve(insulated("(1 + 30*exp(-(T - 0.5)^2/1e-4))*T_t = T_yy + 1", t=2))
    assert solution.outputs["out"] == pytest.approx(2 - 0.3 * math.sqrt(math.pi), rel=1e-6)


@pytest.mark.parametrize(
    "hat", ["max(0, 1 - abs(T - 0.5)/0.01)", "50*(abs(T - 0.49) + abs(T - 0.51)) - 100*abs(T - 0.5)"]
)
def test_a_source_between_two_kinks_of_the_unknown_is_not_stepped_over(hat):
    """T passes the hat in 0.02 ln(10)/9, and not in 0.02."""
    solution = lnsgen.solve(insulated(f"T_t = T_yy + 1 + 9*({hat})"))
    assert_honest(solution, 1 + 0.02 * (1 - math.log(10) / 9), 1e-4)


def test_a_very_short_pulse_is_marched_through():
    solution = lnsgen.solve(insulated("T_t = T_yy + 1 + 1e6*exp(-(t - 0.37)^2/1e-12)"))
    assert solution.outputs["out"] == pytest.approx(1 + math.sqrt(math.pi), rel=1e-6)


@pytest.mark.parametrize("equation", ["T_t = T_yy + 200*(t - 0.5)*(T - 1)", "T_t = T_yy + 400*(t - 0.5)*T"])
def test_a_mode_that_decays_into_rounding_and_grows_again_is_refused(equation):
    with pytest.raises(SolveError, match="two marches disagree"):
        lnsgen.solve(insulated(equation, "T = 2"))


def test_the_box_scheme_is_held_to_the_default_march():
    problem = lnsgen.Problem(
        variables=["xi", "eta"],
        unknowns=["u"],
        equations={"heat": "u_xi = u'' + 1 + 10*exp(-(u - 0.5)^2/1e-8)"},
        conditions={"eta = 0": ["u' = 0"], "eta = 1": ["u' = 0"], "xi = 0": ["u = 0"]},
        outputs={"out": "u"},
        values={"xi": 1},
    )
    with pytest.raises(SolveError, match="Use the default solver"):
        lnsgen.solve(problem, "full", method="scipy")


@pytest.mark.parametrize("x", [4, 10])
def test_a_field_beside_an_axis_may_decay_without_end(x):
    """It is 1e-64 at the last station. Far down a tube, Nu is half the square of Graetz's first eigenvalue."""
    assert lnsgen.solve("graetz_tube", values={"x": x}).outputs["Nu"] == pytest.approx(2.70436442**2 / 2, rel=1e-8)


def test_a_divisor_that_has_decayed_to_rounding_is_refused():
    tube = lnsgen.load("graetz_tube").extend(
        conditions={"r = 1": ["T = 1"], "x = 0": ["T = 0"]},
        outputs={"Nu": "2*at(T_r, 1)/(1 - integral(4*r*(1 - r^2)*T))"},
    )
    assert lnsgen.solve(tube, values={"x": 0.7}).outputs["Nu"] == pytest.approx(2.70436442**2 / 2, rel=1e-7)
    with pytest.raises(SolveError, match="loses its digits"):
        lnsgen.solve(tube, values={"x": 2})


@pytest.mark.parametrize("elasticity", [0.01, 0.5, 100])
@pytest.mark.parametrize(("wall", "age"), [("T = 1", 2), ("T = step(t - 0.5)", 1.5)])
def test_a_mixed_derivative_carries_a_jump_outward_at_once(elasticity, wall, age):
    """Stokes's first problem for a second-grade fluid, whose shear has the transform 1/sqrt(s (1 + K s))."""
    problem = transient("T_t = T_yy + K*T_yyt", wall, "T = 0", ["T = 0"], "-T_y", K=elasticity)
    assert_honest(lnsgen.solve(problem), i0e(age / (2 * elasticity)) / math.sqrt(elasticity))
