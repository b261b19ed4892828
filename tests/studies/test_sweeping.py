import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lnsgen
from lnsgen import SpecError
from lnsgen.solvers import warm
from lnsgen.solvers.marching import march as marching
from lnsgen.studies.setting import Setting
from lnsgen.studies.sweep import dataset
from lnsgen.studies.sweep.plan import Plan
from tests.scaling.support import BUOYANCY, NO_SLIP, layer
from tests.solvers.problems import ode
from tests.studies.exact import DECAY, RAMP, ramp_slope


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or original(*arguments))
    return calls


def test_a_40_by_40_sweep_agrees_with_single_solves(monkeypatch):
    over = {"Nb": np.linspace(0.1, 0.5, 40), "Pr": np.linspace(0.7, 7, 40)}
    singles = counted(monkeypatch, warm.Follower, "solve")
    table = lnsgen.sweep("williamson_cylinder", over, level=1)
    assert table.Nu.dims == ("Nb", "Pr") and table.error.max(skipna=False) <= 1e-9
    assert len(singles) < 100  # the rest were solved in batches, for which a coarse base took finer grids
    generator = np.random.default_rng(0)
    for _ in range(10):
        point = {name: generator.choice(axis) for name, axis in over.items()}
        for name, value in lnsgen.solve("williamson_cylinder", 1, values=point, tol=1e-11).outputs.items():
            assert float(table[name].sel(point)) == pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize("shape", [(1, 1, 1), (150, 1, 1), (9, 25, 2), (3, 3, 3)])
def test_every_point_is_exact_in_any_order(shape):
    generator = np.random.default_rng(1)
    table = lnsgen.sweep(DECAY, {name: generator.uniform(0.5, 3, n) for name, n in zip("abc", shape, strict=True)})
    rate = table.a * table.c**0.5
    for name, exact in {"slope": table.b * rate, "area": table.b / rate, "inner": table.b * np.exp(-rate)}.items():
        assert abs(table[name] / exact - 1).max(skipna=False) < 1e-9


@given(st.lists(st.integers(1, 130), min_size=1, max_size=3), st.booleans())
def test_strips_hold_each_point_once(lengths, one_at_a_time):
    setting = Setting.checked(DECAY, None, "derivative", None, "spectral", None, None)
    over = {
        name: np.linspace(3, 0.1, n // (1 + 4 * k) + 1) for k, (name, n) in enumerate(zip("abc", lengths, strict=False))
    }
    plan = Plan.checked(setting, over, one_at_a_time)
    strips = list(plan.strips(setting))
    assert sorted(np.concatenate([strip.places.ravel() for strip in strips])) == list(range(plan.size))
    for strip in strips:
        assert list(strip.points[-1, -1]) == list(plan.point(strip.places[-1, -1]).values())
        assert not np.delete(np.ptp(strip.points, axis=1), strip.across, axis=1).any()


def test_one_at_a_time_varies_each_about_the_others():
    table = lnsgen.sweep(DECAY, {"a": [2, 3], "b": [5]}, values={"b": 4}, one_at_a_time=True)
    assert list(table.varied.values) == ["a", "a", "b"]
    assert table.slope.values == pytest.approx([8, 12, 5])


def test_one_march_serves_every_station_on_its_side(monkeypatch):
    marches = counted(monkeypatch, marching.March, "__init__")
    table = lnsgen.sweep(RAMP, {"xi": [1, -0.2, 0, 0.3, 0.6], "a": [1, 4]})
    assert abs(table.slope - ramp_slope(a=table.a, xi=table.xi)).max(skipna=False) < 1e-7
    assert len(marches) == 4


def test_marches_follow_each_other_from_row_to_row(monkeypatch):
    afresh = counted(monkeypatch, marching.Plan, "_launch")
    table = lnsgen.sweep(RAMP, {"a": [2.2, 2, 2.1], "xi": [1, 0.3], "b": np.linspace(1, 1.1, 5)})
    assert abs(table.slope / ramp_slope(table.a, table.b, table.xi) - 1).max(skipna=False) < 1e-7
    assert len(afresh) <= 2


@given(st.dictionaries(st.sampled_from(["a", "b", "xi"]), st.integers(1, 20), min_size=1), st.booleans())
def test_routes_hold_each_point_once_and_split_no_march(lengths, one_at_a_time):
    setting = Setting.checked(RAMP, "full", "derivative", None, "spectral", None, None)
    plan = Plan.checked(setting, {name: np.linspace(3, 0.1, n) for name, n in lengths.items()}, one_at_a_time)
    strips = list(plan.strips(setting))
    assert sorted(np.concatenate([strip.places.ravel() for strip in strips])) == list(range(plan.size))
    assert one_at_a_time or all(strip.places.size % lengths.get("xi", 1) == 0 for strip in strips)


def test_stations_before_separation_are_kept():
    table = lnsgen.sweep("howarth", {"xi": [0.1, 0.13]})
    assert float(table.shear[0]) == pytest.approx(0.11623144323, rel=1e-6)
    assert math.isnan(table.shear[1]) and dataset.failures(table)[0][0] == {"xi": 0.13}


def test_the_scipy_method_sweeps():
    table = lnsgen.sweep(RAMP, {"a": [1, 4]}, method="scipy")
    assert table.attrs["method"] == "scipy" and table.slope.values == pytest.approx(ramp_slope(table.a.values))


def test_a_sweep_stays_on_the_branch_of_the_guess():
    bratu = lnsgen.Problem(
        variables=["eta"],
        unknowns=["y"],
        equations={"heat": "y'' + k*exp(y) = 0"},
        conditions={"eta = 0": ["y = 0"], "eta = 1": ["y = 0"]},
        values={"k": 2},
        guess={"y": "3*sin(pi*eta)"},
        outputs={"top": "at(y, 0.5)"},
    )
    table = lnsgen.sweep(bratu, {"k": np.linspace(0.01, 3.5, 100)})
    half = np.arccosh(np.exp(table.top.values / 2))
    assert 8 * half**2 / np.cosh(half) ** 2 == pytest.approx(table.k.values, rel=1e-7)
    assert table.top.min() > 1.18  # its value at the fold


def test_limits_are_solved_and_a_failure_is_left_empty(cli):
    result = cli("sweep", "khan_pop", "--over", "Bi=0.1,inf", "--over", "Nb=0:0.3:4", "--json")
    points = json.loads(result.stdout)["points"]
    assert result.exit_code == 1 and "2 of 8 points failed" in result.stderr
    assert [point["outputs"]["Nu"] for point in points[1::4]] == pytest.approx([0.09290738079, 0.95237682807])
    assert points[4]["values"] == {"Bi": "inf", "Nb": 0} and "Nb = 0" in points[4]["failure"]
    assert points[4]["outputs"]["Nu"] is None and points[4]["error"] is None


def test_profiles_span_the_thickest_layer():
    table = lnsgen.sweep(DECAY, {"a": [0.2, 1, 5]}, profiles=True)
    assert dataset.named(table, "profile") == ["y", "y'"] and table.y.dims == ("a", "eta")
    assert abs(table.y - 2 * np.exp(-table.a * table.eta)).max(skipna=False) < 1e-7
    assert table.y[0, -1] < 0.003 and table.y[2, 1] > 1.8


def test_an_output_may_have_a_name_that_the_table_uses():
    table = lnsgen.sweep(DECAY.extend(outputs={"error": "y"}), {"b": [3]})
    assert table["error"].values == pytest.approx([3]) and dataset.named(table, "error") == ["error_"]


def test_the_command_prints_a_table_with_the_truncation_error(cli):
    result = cli("sweep", "merkin_cylinder", "--level", 1, "--over", "xi=0,1")
    assert result.exit_code == 0 and "0.7178050" in result.stdout and "1.6e-02 at xi = 1" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": {}}, "over maps"),
        ({"over": {"z": [1]}}, "reaches no equation"),
        ({"over": {"a": []}}, "empty"),
        ({"over": {"a": 1}}, "list of numbers"),
        ({"over": {"a": [1, 1.0]}}, "twice"),
        ({"over": {"a": [math.nan]}}, "not a real number"),
        ({"over": dict.fromkeys("abc", range(1, 1000))}, "limit"),
        ({"jobs": 0}, "jobs"),
        ({"jobs": 2, "scheduler": "x"}, "not both"),
        ({"profiles": ["z"]}, "no profile"),
        ({"tol": -1}, "tol"),
        ({"eta_max": -1}, "eta_max"),
        ({"output": "table.xlsx"}, ".nc or .csv"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(SpecError, match=message):
        lnsgen.sweep(DECAY, **{"over": {"a": [1]}, **options})


PITCHFORK = ode({"y": "y'' + L*y - y^3 + e = 0"}, ["y = 0"], ["y = 0"], "y'", ends=(0, 1), values={"L": 1, "e": 0.01})


def test_sweep_solve_and_branch_agree_through_an_imperfect_pitchfork():
    """The first solution has the sign of e, and is the one that the curve from L = 1 reaches."""
    (end,) = lnsgen.branch(PITCHFORK, {"L": (1, 30)}, 30).solutions
    assert lnsgen.solve(PITCHFORK, values={"L": 30}).outputs == pytest.approx(end.outputs)
    for count in 5, 59, 100:
        line = lnsgen.sweep(PITCHFORK, {"L": np.linspace(1, 30, count)}).out
        assert (line > 0).all() and float(line[-1]) == pytest.approx(end.outputs["out"])
    grid = lnsgen.sweep(PITCHFORK, {"L": np.linspace(1, 30, 30), "e": np.linspace(-0.05, 0.05, 6)})
    generator = np.random.default_rng(0)
    cases = lnsgen.sweep(PITCHFORK, cases={"L": generator.uniform(1, 30, 40), "e": generator.uniform(0.001, 0.05, 40)})
    assert (grid.out * grid.e > 0).all() and (cases.out > 0).all()
    assert lnsgen.optimize(PITCHFORK, {"L": (1, 30)}, minimize="out").best == {"L": 1}


@pytest.mark.parametrize("amplitudes", [np.logspace(-15, 15, 7), np.logspace(-6, 6, 40)])
def test_every_row_is_right_on_its_own_scale(amplitudes):
    problem = ode({"u": "u'' + k*u' = 0"}, ["u = A"], ["u = 0"], "u'", (0, 1), values={"k": 1, "A": 1})
    table = lnsgen.sweep(problem, {"k": np.linspace(1, 10, 30), "A": amplitudes})
    exact = table.A * table.k / np.expm1(-table.k)
    assert (abs(table.out / exact - 1) <= 10 * table.error).all()


def test_a_feature_that_only_one_member_of_a_batch_has_is_found():
    output = "integral(1 + 1e4*exp(-(u - 0.37)^2/1e-8))"
    problem = ode({"u": "u'' = 0"}, ["u = c"], ["u = 1 + c"], output, (0, 1), values={"c": -50})
    table = lnsgen.sweep(problem, {"c": np.arange(-100, 100.0)})
    assert table.out.values == pytest.approx(1 + np.sqrt(np.pi) * (table.c.values == 0), rel=1e-8)


@pytest.mark.parametrize("station", [None, 0.3])
def test_separation_is_swept_where_xi_is_negative(station):
    problem = layer(BUOYANCY, [*NO_SLIP, "T = T_w"], heat="", values={"T_w": 290, "x": station}, outputs={"place": "x"})
    table = lnsgen.sweep(problem, {"U": [1, 2]}, values={"x": "separation"})
    # The Richardson number at separation is the same at any speed.
    assert float(table.place[1] / table.place[0]) == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize("count", [11, 101])
@pytest.mark.parametrize(
    "problem",
    [
        ode({"u": "u'' + k^2*u = 0"}, ["u = 1"], ["u = cos(k*pi)"], "at(u, 1)", (0, "pi"), values={"k": 0.5}),
        ode({"u": "u'' - u = 3*exp(-2*eta)"}, ["u' + k*u = k - 2"], ["u = 0"], "u", values={"k": 0.5}),
    ],
)
def test_a_family_of_solutions_is_left_out_where_its_neighbours_lead_smoothly_to_one_member(problem, count):
    table = lnsgen.sweep(problem, {"k": np.linspace(0.5, 1.5, count)})
    assert np.flatnonzero(np.isnan(table.out.values)).tolist() == [count // 2]
