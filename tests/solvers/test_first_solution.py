"""Of several solutions, every back end of the search returns the one that was meant."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.special import ai_zeros, jn_zeros, mathieu_a

import lnsgen
from lnsgen.codegen.loading import kernel_for
from lnsgen.solvers.spectral.leaps import has_nonlinear_source
from lnsgen.solvers.warm import Follower
from tests.solvers.problems import case, ode

BOTH = pytest.mark.parametrize("method", ["spectral", "scipy"])
PITCHFORK = ode({"u": "u'' + L*u - u^3 + e = 0"}, ["u = 0"], ["u = 0"], "u'", (0, 1), values={"L": 1, "e": 0.01})


def positive_slope(load, imperfection):
    """Of the solution with one hump, by shooting from its crest."""

    def from_crest(height):
        return solve_ivp(
            lambda _, y: [y[1], y[0] ** 3 - load * y[0] - imperfection], (0, 0.5), [height, 0], "DOP853", rtol=1e-12
        ).y[:, -1]

    heights = math.sqrt(load) * (1 - np.geomspace(1e-4, 0.999, 12))
    low = next(height for height in heights if from_crest(height)[0] < 0)
    return -from_crest(brentq(lambda height: from_crest(height)[0], low, heights[0], xtol=1e-13))[1]


@BOTH
@pytest.mark.parametrize(("load", "imperfection"), [(23, 1e-2), (45, 1e-2), (50, 1e-6), (100, 1e-4)])
def test_an_imperfect_pitchfork_is_not_jumped(method, load, imperfection):
    solution = lnsgen.solve(PITCHFORK, values={"L": load, "e": imperfection}, method=method)
    assert solution.outputs["out"] == pytest.approx(positive_slope(load, imperfection), rel=1e-4)


@settings(max_examples=12)
@given(st.floats(12, 100), st.integers(2, 60), st.sampled_from([1e-2, 1e-4, 1e-6]))
def test_a_follower_ends_where_a_single_solve_does(last, count, imperfection):
    follower = Follower(PITCHFORK, 1)
    slopes = [follower.solve({"L": load, "e": imperfection}).outputs["out"] for load in np.linspace(1, last, count)]
    assert (np.diff(slopes) > 0).all()
    assert slopes[-1] == pytest.approx(lnsgen.solve(PITCHFORK, values={"L": last, "e": imperfection}).outputs["out"])


@BOTH
def test_a_symmetric_flow_is_followed_past_the_points_where_its_symmetry_may_break(method):
    for reynolds, couple in ((20, 1.851241), (46, 1.462815)):  # as `branch` finds them, by pseudo-arclength
        solution = lnsgen.solve(case("micropolar_channel"), values={"Re": reynolds}, method=method)
        assert solution.outputs["couple"] == pytest.approx(couple, rel=1e-6)


def test_past_the_fold_of_that_flow_no_other_is_passed_off():
    with pytest.raises(lnsgen.SolveError, match=r"fold near Re = 56\.9"):
        lnsgen.solve(case("micropolar_channel"), values={"Re": 60})


@BOTH
@pytest.mark.parametrize(("start", "mode"), [(0.3, 1), (3.5, 2), (10, 3), (50, 7), (395, 20), (905, 30)])
def test_a_free_constants_start_chooses_the_eigenvalue(method, start, mode):
    string = ode({"y": "y'' + k*y = 0"}, ["y = 0", "y' = 1"], ["y = 0"], "k", (0, "pi"), free={"k": start})
    assert lnsgen.solve(string, method=method).outputs["out"] == pytest.approx(mode**2, rel=1e-8)


@pytest.mark.parametrize("mode", [1, 2, 4])
def test_so_it_does_on_an_axis_and_for_a_wave_number(mode):
    zero = jn_zeros(0, mode)[-1]
    drum = ode({"y": "y'' + y'/eta + k^2*y = 0"}, ["y = 1", "y' = 0"], ["y = 0"], "k", (0, 1), free={"k": zero + 0.5})
    assert lnsgen.solve(drum).outputs["out"] == pytest.approx(zero, rel=1e-8)


@BOTH
@pytest.mark.parametrize("flux", [1e-2, 1, 100])
def test_a_jet_is_found_although_rest_solves_its_equation(method, flux):
    wall, edge = ["f = 0", "f'' = 0"], ["f' = 0", "integral(f'^2) = J"]
    jet = ode({"f": "f''' + f*f'' + f'^2 = 0"}, wall, edge, "f'", values={"J": 1})
    speed = lnsgen.solve(jet, values={"J": flux}, method=method).outputs["out"]
    assert speed == pytest.approx((3 * flux) ** (2 / 3) / 2, rel=1e-8)  # f = 2a tanh(a eta), with J = 8a³/3


@pytest.mark.parametrize(
    ("ends", "slope"),
    [((1, -1 / 3), -0.5e6), ((0, 1.5), 0.125e6), ((-7 / 6, 1.5), 1)],  # a corner, a layer at the wall, and a shock
)
@pytest.mark.parametrize("eps", ["eps", "1e-6"])
def test_shocks_and_corners_are_reached_from_a_mild_viscosity(ends, slope, eps):
    # Lagerstrom and Cole's problem. Across a layer eps*y' + y^2/2 is constant, and outside it y' = 1 or y = 0.
    wall, edge = [f"y = {ends[0]}"], [f"y = {ends[1]}"]
    values = {"eps": 1e-6} if eps == "eps" else {}
    problem = ode({"y": f"{eps}*y'' = y - y*y'"}, wall, edge, "y'", (0, 1), values=values)
    assert lnsgen.solve(problem).outputs["out"] == pytest.approx(slope, rel=1e-4)


@BOTH
def test_overflow_in_a_condition_is_named(method):
    problem = ode({"y": "y'' = y"}, ["y = 1"], ["y = exp(1/e)"], "y'", (0, 1), values={"e": 1e-3})
    with pytest.raises(lnsgen.LnsgenError, match="overflows"):
        lnsgen.solve(problem, method=method)


@pytest.mark.parametrize(
    ("equations", "wall", "ends", "load"),
    [
        ({"u": "u'' + L*u - u^3 = -0.01", "v": "v'' + L*v - v^3 = -0.01"}, ["u = 0", "v = 0"], (0, 1), 18),
        ({"u": "u'' + L*u - u^3 = -0.01*(1 + eta)"}, ["u' = 0"], (0, 1), 12),
        ({"u": "u'' + (L/cosh(eta)^2 - 1)*u - u^3 = -0.01*exp(-eta)"}, ["u = 0"], (0, "inf"), 60),
    ],
    ids=["two modes cross at once", "insulated walls", "half line"],
)
def test_a_positive_source_gives_the_positive_solution(equations, wall, ends, load):
    solution = lnsgen.solve(ode(equations, wall, wall, "peak(u)", ends, values={"L": -1}), values={"L": load})
    assert solution.profile("u").min() > -1e-9 and solution.outputs["out"] > 1


@pytest.mark.parametrize(
    ("equation", "wall", "edge", "end", "start", "eigenvalue"),
    [
        ("y'' + (k - eta^2)*y = 0", ["y = 1", "y' = 0"], ["y = 0"], "inf", 12, 13),  # Hermite's functions
        ("y'' = (eta + k)*y", ["y = 0", "y' = 1"], ["y = 0"], "inf", -3.65, ai_zeros(2)[0][1]),
        ("y'' + (k - 10*cos(2*eta))*y = 0", ["y = 1", "y' = 0"], ["y' = 0"], "pi/2", -3.5, mathieu_a(0, 5)),
    ],
)
def test_the_nearest_eigenvalue_is_taken_whatever_its_modes_weight(equation, wall, edge, end, start, eigenvalue):
    problem = ode({"y": equation}, wall, edge, "k", (0, end), free={"k": start})
    assert lnsgen.solve(problem).outputs["out"] == pytest.approx(eigenvalue, rel=1e-8)


def s_curve(equation, wall="y = 0", ends=(0, 1)):
    return ode({"y": equation}, [wall], ["y = 0"], "y", ends, values={"L": 0.05})


S_CURVES = {
    "saturating": (s_curve("y'' + 5*L*exp(y/(1 + 0.235*y)) = 0"), [1.1, 1.6, 2]),
    "switch": (s_curve("y'' + 20*L*(1.2 + tanh(4*(y - 1))) = 0"), [3, 20]),
    "sphere": (s_curve("y'' + 2/eta*y' + 5*L*exp(y/(1 + 0.2*y)) = 0", "y' = 0"), [2.5]),
    "half line": (s_curve("y'' = y", "-y' = 3*L*(1.2 + tanh(4*(y - 1)))", (0, "inf")), [1, 8]),
}


@pytest.mark.parametrize("name", S_CURVES)
def test_the_upper_branch_of_an_s_curve_is_not_taken_for_the_first(name):
    problem, loads = S_CURVES[name]
    for load in loads:
        with pytest.raises(lnsgen.SolveError, match="fold near"):
            lnsgen.solve(problem, values={"L": load})


@BOTH
def test_a_wall_reaction_is_followed_to_its_fold_and_no_further(method):
    """y = a (1 - eta), where a = L exp(a/(1 + a/5)). That turns back where (1 + a/5)² = a."""
    problem = s_curve("y'' = 0", "-y' = L*exp(y/(1 + y/5))")
    crest = (15 - math.sqrt(125)) / 2
    lower = brentq(lambda a: a - 0.47 * math.exp(a / (1 + a / 5)), 0, crest)
    assert lnsgen.solve(problem, values={"L": 0.47}, method=method).outputs["out"] == pytest.approx(lower, rel=1e-7)
    for load in (0.7, 8):
        with pytest.raises(lnsgen.SolveError, match=f"fold near L = {crest / math.exp(crest / (1 + crest / 5)):.4f}"):
            lnsgen.solve(problem, values={"L": load}, method=method)


@pytest.mark.parametrize(
    ("equation", "suspect"),
    [("((1 + y)^3*y')' + eta*y' = 0", False), ("y'' + y*y' = 0", False), ("y'' + exp(y) = 0", True)],
)
def test_only_a_nonlinear_source_is_searched_for_a_leap(equation, suspect):
    kernel = kernel_for(ode({"y": equation}, ["y = 1"], ["y = 0"], "y'", (0, 1)), 1)
    assert has_nonlinear_source(kernel) == suspect


@pytest.mark.parametrize(
    ("potential", "start", "exact"),
    [("-2/eta", -0.06, -1 / 16), ("-2/eta", -0.04, -1 / 25), ("eta", 12.8, 12.828776752865757)],
)
def test_a_start_picks_its_mode_on_a_half_line(potential, start, exact):
    """Hydrogen's levels are -1/n², and those in a uniform field are the zeros of Airy's function."""
    problem = ode({"u": f"u'' = ({potential} - E)*u"}, ["u = 0", "u' = 1"], ["u = 0"], "E", free={"E": start})
    assert lnsgen.solve(problem).outputs["out"] == pytest.approx(exact, rel=1e-8)


def test_a_start_at_a_flat_place_still_picks_the_nearest_root():
    problem = ode({"u": "u'' = 0"}, ["u = 0", "u' = sin(k)"], ["u = 0.5"], "k", (0, 1), free={"k": 1.5})
    assert lnsgen.solve(problem).outputs["out"] == pytest.approx(math.pi / 6)


def test_insulated_ends_keep_to_the_branch_of_the_specs_values():
    problem = ode({"u": "u'' + L*u - u^3 + 1e-8 = 0"}, ["u' = 0"], ["u' = 0"], "u", (0, 1), values={"L": -1})
    assert lnsgen.solve(problem, values={"L": 50}).outputs["out"] == pytest.approx(math.sqrt(50))


def test_the_only_solution_between_insulated_ends_is_found():
    problem = ode({"u": "u'' = u^3 - 3*u - L"}, ["u' = 0"], ["u' = 0"], "u", (0, 1), values={"L": -18})
    assert lnsgen.solve(problem).outputs["out"] == pytest.approx(-3)


SPHERE = {"xi": 1.34, "gamma": 0.572, "Pr": 0.369, "Sc": 0.347}
SPHERE |= {"n": 1.16, "We": 0.316, "N": 0.441, "Du": 0.131, "Sr": 0.13}


@BOTH
@pytest.mark.parametrize(("name", "values"), [("carreau_sphere", SPHERE), ("merkin_cylinder", {"xi": 3.1})])
def test_level_2_stays_on_the_branch_that_leaves_the_leading_edge(name, values, method):
    """Both have a second solution without an overshoot; that of the sphere is cold and falls."""
    problem = lnsgen.load(name)
    followed = lnsgen.branch(
        problem, over={"xi": (0, 1.01 * values["xi"])}, at=values["xi"], values=values | {"xi": 0}, level=2
    )
    found = lnsgen.solve(problem, 2, values=values, method=method)
    assert found.outputs == pytest.approx(followed.solutions[0].outputs, rel=1e-7)


@pytest.mark.parametrize("start", [1650, 1700, 1707, 2000])
def test_a_start_beside_the_eigenvalue_gives_that_mode(start):
    """Rayleigh and Bénard's layer between rigid walls, with Chandrasekhar's value."""
    equations = {"w": "w'''' - 2*a^2*w'' + a^4*w = Ra*a^2*T", "T": "T'' - a^2*T = -w"}
    rigid = ["w = 0", "w' = 0", "T = 0"]
    problem = ode(equations, [*rigid, "T' = 1"], rigid, "Ra", (0, 1), values={"a": 3.117}, free={"Ra": start})
    assert lnsgen.solve(problem).outputs["out"] == pytest.approx(1707.762, abs=1e-3)


@pytest.mark.parametrize("value", [3.774, 5.629, 7.513, 9.414])
def test_a_mode_is_kept_while_the_length_is_chosen(value):
    """Libby and Fox's eigenvalues of the Blasius layer."""
    equations = {"f": "f''' + f*f'' = 0", "F": "F''' + f*F'' + g*f'*F' + (1 - g)*f''*F = 0"}
    wall = ["f = 0", "f' = 0", "F = 0", "F' = 0", "F'' = 1"]
    problem = ode(equations, wall, ["f' = 1", "F' = 0"], "g", free={"g": value})
    assert lnsgen.solve(problem).outputs["out"] == pytest.approx(value, abs=1e-3)


def test_a_later_branch_does_not_name_the_cause_of_a_refusal():
    with pytest.raises(lnsgen.SolveError, match=r"fold near Re = 56\.9"):
        lnsgen.solve("micropolar_channel", values={"Re": 100})
