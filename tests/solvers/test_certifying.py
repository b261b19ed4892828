"""Problems on which two grids can agree and both be wrong. Each is solved, or refused with its cause."""

import math
import pickle

import numpy as np
import pytest
from scipy.special import erfcx

import lnsgen
from benchmarks.manufactured import SAFETY, draws
from lnsgen import SolveError
from lnsgen.numerics.text.summary import as_text
from lnsgen.solvers.warm import Follower
from tests.solvers.problems import ode

UNIT = (0, 1)
ROOT_PI = math.sqrt(math.pi)
NARROW = ode({"u": "u'' + exp(-(eta - 0.37)^2/w^2)/w = 0"}, ["u = 0"], ["u = 1"], "u'", UNIT, values={"w": 1e-5})
FAR = ode({"u": "u'' + A*exp(-(eta - c)^2) = u"}, ["u = 1"], ["u = 0"], "integral(u)", values={"c": 40, "A": 1})
STEP = ode({"u": "u'' = step(eta - c)"}, ["u = 0"], ["u = 0"], "u'", UNIT, values={"c": 0.3}, profiles={"q": "u''"})
POWER = ode({"u": "u'' + (n + 1)/(1 + eta)*u' = 0"}, ["u = 1"], ["u = 0"], "integral(u)", values={"n": 1.5})
# f' = lam exp(-b eta) with b^2 = S b + M + lam. Fluid leaves the layer where f(inf) = S + lam/b is negative.
SHRINKING = ode(
    {"f": "f''' + f*f'' - f'^2 - M*f' = 0", "theta": "theta''/Pr + f*theta' = 0"},
    ["f = S", "f' = lam", "theta = 1"],
    ["f' = 0", "theta = 0"],
    "-theta'",
    values={"S": 1, "M": 2, "lam": -2, "Pr": 100},
)
TURNING = ode({"u": "eps*u'' = eta*u'"}, ["u = 1"], ["u = 3"], "at(u, 0)", (-1, "b"), values={"eps": 1e-3, "b": 1})


def decay(output, wall="u = 1", **keys):
    return ode({"u": "u'' = u"}, [wall], ["u = 0"], output, **keys)


def layered(source):
    return ode({"u": f"u'' + {source} = 0"}, ["u = 0"], ["u = 0"], "u'", UNIT, values={"k": 1e4})


def conducting(conductivity):
    """It is 1 up to 0.3, and 10 beyond."""
    return ode({"u": f"(({conductivity})*u')' = 0"}, ["u = 0"], ["u = 1"], "u'", UNIT)


def assert_honest(solution, exact, within=1e-9):
    assert solution.error <= within
    assert solution.outputs["out"] == pytest.approx(exact, rel=max(SAFETY * solution.error, 1e-11), abs=0)


@pytest.mark.parametrize(
    ("problem", "values", "exact"),
    [
        (NARROW, {"w": 0.003}, 1 + 0.63 * ROOT_PI),
        (NARROW, {}, 1 + 0.63 * ROOT_PI),
        (FAR, {}, 1 + ROOT_PI),
        (FAR, {"c": 1e4}, 1 + ROOT_PI),
        (STEP, {}, -0.245),
        (decay("integral(u*exp(-(eta - 2)^2*1e8))"), {}, 1e-4 * ROOT_PI * math.exp(-2 + 1 / 4e8)),
        (decay("u'", "u = 1e-15"), {}, -1e-15),
        (ode({"u": "u'' = 0"}, ["u = 0"], ["u = 1"], "integral(1/sqrt(u))", UNIT), {}, 2),
        (ode({"u": "u'' + u'/eta = 4"}, ["u' = 0"], ["u = 0"], "integral(u'/eta)", UNIT), {}, 2),
        # A smoothed step of the unknown; the first integral is u'^2 = u^2 + 2 max(u - 1/2, 0).
        (ode({"u": "u'' = u + (1 + tanh((u - 0.5)*1e4))/2"}, ["u = 1"], ["u = 0"], "u'"), {}, -math.sqrt(2)),
        (decay("1/u'"), {}, -1),
        # Integrals that would diverge, were the far field just a constant.
        (ode({"u": "u'' = u - eta"}, ["u = 1"], ["u = eta"], "integral(u - eta)"), {}, 1),
        (decay("integral(abs(u')^n*eta)", values={"n": 1.5}), {}, 1 / 1.5**2),
        (ode({"u": "u'' = 1/sqrt(eta)"}, ["u = 0"], ["u = 0"], "u'", UNIT), {}, -4 / 3),
        (ode({"u": "1e-12*u'' = u - 1"}, ["u = 0"], ["u = 0"], "u'", UNIT), {}, 1e6),
        (ode({"u": "1e-8*u'' + (eta - 0.4)*u' = 0"}, ["u = 0"], ["u = 1"], "integral(u)", UNIT), {}, 0.6),
        (ode({"u": "u'' + n^2*eta^n = 0"}, ["u = 0"], ["u = 0"], "u'", UNIT, values={"n": 1e6}), {}, 1 - 3e-6 + 7e-12),
        (layered("diff(1/(1 + exp(k*(0.6 - eta))), eta)"), {}, 0.4),
        (layered("diff(exp(k*(eta - 0.6))/(1 + exp(k*(eta - 0.6))), eta)"), {}, 0.4),
        (layered("diff(sech(k*(eta - 0.6)), eta)"), {}, math.pi / 1e4),
        (conducting("5.5 + 4.5*sqrt((eta - 0.3)^2)/(eta - 0.3)"), {}, 1 / 0.37),
        (conducting("10 - 9*atan2(0, eta - 0.3)/pi"), {}, 1 / 0.37),
        (conducting("5.5 + 9/pi*(atan(eta - 0.3) + atan(1/(eta - 0.3)))"), {}, 1 / 0.37),
        (decay("at(tanh(eta/1e4) + u, inf)"), {}, 1),
        (TURNING, {"b": 1.5}, 1),  # the whole jump is at the end that lies further from the turning point
        # Thomas and Fermi's equation.
        (ode({"u": "sqrt(eta)*u'' = u^(3/2)"}, ["u = 1"], ["u = 0"], "u'"), {}, -1.58807102261),
    ],
)
def test_features_layers_and_tiny_fields_are_solved(problem, values, exact):
    solution = lnsgen.solve(problem, values=values)
    assert_honest(solution, exact)
    assert not any("zero" in note for note in solution.notes)


def test_a_kink_of_the_unknown_gets_a_joint():
    """u is a sine up to its zero c and a sinh beyond, with one slope s there: s sin(c) = s sinh(1 - c) = 1."""
    c = 0.5
    for _ in range(20):
        c -= (math.sin(c) - math.sinh(1 - c)) / (math.cos(c) + math.cosh(1 - c))
    assert_honest(lnsgen.solve(ode({"u": "u'' = abs(u)"}, ["u = -1"], ["u = 1"], "u'", UNIT)), 1 / math.tan(c))


@pytest.mark.parametrize(
    ("wall", "edge", "outer"),
    [(1, -1 / 3, [0, 0, 0]), (-7 / 6, 3 / 2, [0.1 - 7 / 6, 1.1, 1.4]), (-1 / 2, 1 / 4, [-0.4, 0, 0.15])],
)
def test_layers_shocks_and_corners(wall, edge, outer):
    """Outside its layers the solution is 0, or has a slope of 1."""
    values = {"eps": 1e-6, "a": wall, "b": edge}
    solution = lnsgen.solve(ode({"y": "eps*y'' = y - y*y'"}, ["y = a"], ["y = b"], "y'", UNIT, values=values))
    assert solution.error < 1e-9
    assert solution.profile("y", [0.1, 0.6, 0.9]) == pytest.approx(outer, abs=1e-7)


def test_the_faster_of_two_decaying_modes_is_not_taken_for_a_family():
    assert_honest(lnsgen.solve(ode({"u": "u'' + 3*u' + 2*u = 0"}, ["u = 1"], ["u = 0"], "u'")), -2, 1e-5)


def test_extrapolated_derivatives_are_not_called_exact():
    found = lnsgen.sensitivity(POWER)
    assert not found.exact
    assert found.derivatives["out"]["n"] == pytest.approx(-4, rel=found.derivative_error)
    assert found.derivative_error < 0.01


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (decay("(cosh(e*u) - 1)/e^2", values={"e": 1e-6}), "loses its digits"),
        (decay("integral(sqrt(1 + e*u) - 1)/e", values={"e": 1e-20}), "loses its digits"),
        (ode({"u": "u'' + 2/(1 + eta)*u' = 0"}, ["u = 1"], ["u = 0"], "at(eta*u, inf)"), "limit at infinity"),
        (ode({"u": "u'' = -u"}, ["u = 0"], ["u = 0"], "u'", (0, "2*pi")), "not unique"),
        (ode({"u": "u'' + 100*u = 100"}, ["u = 1"], ["u = 1"], "u'", (0, "pi")), "not unique"),
        (ode({"u": "u'' = 0"}, ["u = 0"], ["u = 1"], "integral(1/u)", UNIT), "not a finite number"),
        # The source pushes u to 1/2 from both sides, and u = 1/2 does not solve the equation.
        (ode({"u": "u'' = 50*sign(u - 0.5) + 1"}, ["u = 1"], ["u = 0"], "u'", UNIT), "jumps where u - 1/2 changes"),
        (ode({"u": "u'' = 0"}, ["u = 1"], ["u = 1 + a"], "(at(u, 1) - u)/a", UNIT, values={"a": 1e-13}), "its digits"),
        (ode({"u": "u'' = u"}, ["u = 1"], ["u' = 0"], "1/at(u, 40)", (0, 40)), "its digits"),
        (ode({"u": "u'' = eta - 0.5"}, ["u' = 0"], ["u' = 0"], "u", UNIT), "not unique"),
        (ode({"u": "u'' + u' = exp(-2*eta)"}, ["u' = -u - 1/2"], ["u = 0"], "u'"), "not unique"),
        (ode({"u": "u'' + u'/1000 = 0"}, ["u' = (1 - u)/1000"], ["u = 1"], "u'"), "not unique"),
        (ode({"u": "u'' = (eta^2 - 3)*(u - 1)"}, ["u = 1"], ["u = 1"], "u'"), "not unique"),
        (ode({"u": "u'' = 2*u^3 - 2*u"}, ["u = -1"], ["u = 1"], "at(u, 0)", ("-inf", "inf")), "not unique"),
        (TURNING, "rounding would decide"),
        (TURNING.extend(equations={"for_u": "eps*u'' = eta*u' - u"}), "rounding would decide"),
        (TURNING.extend(equations={"for_u": "eps^2*u'' + eta*(eta^2 - 1/4)*u' = 0"}), "rounding would decide"),
        (decay("u'", "u = (1 - cos(e))/e^2", values={"e": 1e-7}), "condition .* loses its digits"),
        (decay("u'", "u = (1 - cos(e))/e^2", values={"e": 1e-9}), "condition .* loses its digits"),
        (
            ode({"u": "u'' = (exp(e*u) - 1)/e"}, ["u = 0"], ["u = 1"], "u'", UNIT, values={"e": 1e-17}),
            "equation for_u loses",
        ),
        (decay("at(atan(eta/1e9) + u, inf)"), "further than a domain can be lengthened"),
        (layered("sinh(k*eta)/sinh(k)"), "equation for_u overflows|no real, finite value"),
        (decay("integral(u + 1e-9/(1 + eta))"), "out is infinite"),
        (decay("integral(u + 1e-5/(5 + eta)^1.05)"), "falls too slowly"),
        (decay("peak(u + log(1 + eta)/1000)"), "out is infinite"),
        (decay("at(1 + 1e-12*eta, inf)"), "out is infinite"),
        (ode({"u": "u'' = 0"}, ["u = 0"], ["u = 1"], "peak(u + 1e-9/(u - 0.37)^2)", UNIT), "output out"),
        (decay("u'/integral(u)", "u = 0"), "u is zero everywhere.* 0/0"),
        (ode({"u": "u'' + (1 - eta/2000)*u' = 0"}, ["u = 1"], ["u = 0"], "u'"), "grow beyond"),
        (SHRINKING, "theta decays at first"),
        (SHRINKING.extend(values={"S": 2, "lam": -2.9, "Pr": 0.7}), "thickens without end"),
    ],
)
def test_what_cannot_be_trusted_is_refused(problem, words):
    with pytest.raises(SolveError, match=words):
        lnsgen.solve(problem)


def test_a_slope_that_is_small_beside_its_profile_has_that_profiles_rounding():
    """Troesch's problem. The slope is from a quadrature of the first integral."""
    solution = lnsgen.solve(ode({"u": "u'' = 10*sinh(10*u)"}, ["u = 0"], ["u = 1"], "u'", UNIT))
    assert solution.outputs["out"] == pytest.approx(3.58337784630814e-4, rel=SAFETY * solution.error, abs=0)


def test_a_steep_power_tail_is_read_far_out():
    solution = lnsgen.solve(ode({"u": "u'' = 6*u^2"}, ["u = 1"], ["u = 0"], "u'"))
    assert solution.profile("u", 1000) == pytest.approx(1001**-2, rel=1e-5)


def test_a_derivative_that_reaches_further_than_the_solution_gets_a_longer_domain():
    equations = {"u": "u'' = u", "v": "1e4*v'' = v"}
    problem = ode(equations, ["u = 1", "v = A"], ["u = 0", "v = 0"], "integral(u + v)", values={"A": 0})
    assert lnsgen.sensitivity(problem).derivatives["out"]["A"] == pytest.approx(100, rel=1e-7)


def test_the_derivative_of_an_output_that_jumps_with_the_unknown_is_refused():
    with pytest.raises(SolveError, match="A term jumps where"):
        lnsgen.sensitivity(
            ode({"u": "u'' = 0"}, ["u = 0"], ["u = c"], "integral(step(u - 0.3))", UNIT, values={"c": 1})
        )


def test_a_sweep_leaves_out_an_integral_that_diverges_slowly():
    table = lnsgen.sweep(decay("integral(u + c)", values={"c": 0}), over={"c": np.linspace(0, 1e-11, 12)})
    assert table["out"].values == pytest.approx([1] + [np.nan] * 11, nan_ok=True)


def test_a_jump_of_an_output_counts_only_where_that_is_read():
    problem = decay("u'*sign(u - 0.3)", "u = c", values={"c": 1})
    assert lnsgen.sensitivity(problem).derivatives["out"]["c"] == pytest.approx(-1, rel=1e-9)


def test_a_tiny_output_is_printed_with_its_digits():
    assert "-1.0000000" in as_text(lnsgen.solve(decay("u'", "u = 1e-15")))


def test_a_zero_solution_is_called_so():
    assert "u is zero everywhere" in lnsgen.solve(decay("u'", "u = 0")).notes[0]
    assert "u is zero everywhere" in lnsgen.solve(STEP, values={"c": 2}).notes[0]
    assert "u is zero everywhere" in lnsgen.solve(STEP.extend(equations={"for_u": "u'' = u*step(eta - c)"})).notes[0]


def test_rounding_near_a_resonance_is_counted():
    problem = ode({"u": "u'' + (pi - d)^2*u = 0"}, ["u = 0"], ["u = 1"], "u'", UNIT, values={"d": 1e-8})
    assert_honest(lnsgen.solve(problem), (math.pi - 1e-8) / math.sin(1e-8), within=1e-5)


def test_another_method_is_checked_between_and_beyond_its_points():
    for problem, exact in [(NARROW, 1 + 0.63 * ROOT_PI), (FAR, 1 + ROOT_PI)]:
        try:
            assert_honest(lnsgen.solve(problem, method="scipy"), exact, within=1e-5)
        except SolveError as error:
            assert "between or beyond its points" in str(error)


def test_the_profile_of_a_power_law_tail_is_extrapolated():
    solution = lnsgen.solve(ode({"u": "u'' + 1.5/(1 + eta)*u' = 0"}, ["u = 1"], ["u = 0"], "u"))
    eta = np.array([1, 1e3, 1e4])
    assert solution.profile("u", eta) == pytest.approx((1 + eta) ** -0.5, rel=1e-6)
    assert solution.profile("u", 1e6) == pytest.approx(1e-3, rel=0.01)  # beyond the grid, by one power


@pytest.mark.parametrize(
    ("problem", "values", "name", "exact", "within"),
    [(POWER, {}, "n", -4, 1e-3), (STEP, {}, "c", 0.7, 1e-9), (FAR, {"A": 0}, "A", ROOT_PI, 1e-9)],
)
def test_derivatives_see_tails_moving_breaks_and_far_sources(problem, values, name, exact, within):
    follower = Follower(problem, 1)
    follower.solve(values)
    assert follower.sensitivity([name]).outputs["out"][name] == pytest.approx(exact, rel=within)


def test_a_follower_moves_its_joints_with_the_break():
    follower = Follower(STEP, 1)
    for c in (0.3, 0.3001, 0.6):
        assert_honest(follower.solve({"c": c}), -((1 - c) ** 2) / 2)


def test_profiles_on_elements_are_stored_with_their_jumps():
    profiles = pickle.loads(pickle.dumps(lnsgen.solve(STEP).profiles))
    for name in ("u''", "q"):
        assert profiles(name, [0.1, 0.299999, 0.300001]) == pytest.approx([0, 0, 1], abs=1e-9)


def test_manufactured_problems_are_right_to_their_stated_errors():
    solved = 0
    for draw in draws(40):
        try:
            assert draw.excess(lnsgen.solve(draw.problem, values=draw.values)) <= SAFETY
            solved += 1
        except SolveError as error:
            assert "settles only" in str(error)  # the source's own rounding is above 1e-5
    assert solved >= 38


@pytest.mark.parametrize("hartmann", [1e-2, 1e-3, 1e-4])
def test_terms_that_share_a_small_divisor_share_its_rounding(hartmann):
    """Hartmann's profile has a mean of 1."""
    source = "u'' + H*(cosh(H) - cosh(H*eta))/(H*cosh(H) - sinh(H)) = 0"
    problem = ode({"u": source}, ["u' = 0"], ["u = 0"], "at(u', 1)", UNIT, values={"H": hartmann})
    assert_honest(lnsgen.solve(problem), -1, 1e-6)


def test_another_method_does_not_blame_a_problem_that_has_a_solution():
    problem = ode({"y": "1e-6*y'' = y - y*y'"}, ["y = -1"], ["y = 1.5"], "y'", UNIT)
    with pytest.raises(SolveError, match="The default solver finds it"):
        lnsgen.solve(problem, method="scipy")


def test_sweeps_and_branches_end_where_fluid_leaves_the_layer():
    """That is at lam = -S sqrt(M): on the first branch if S is 1, and on the second if it is 5."""
    assert np.isnan(lnsgen.sweep(SHRINKING, {"lam": [-1, -2]}).out.values).tolist() == [False, True]
    values = {"S": 5, "M": 0.5, "Pr": 6.2, "lam": -1}
    assert [len(lnsgen.branch(SHRINKING, {"lam": (-7, 0)}, at, values=values).solutions) for at in (-4, -3)] == [2, 1]


@pytest.mark.parametrize("power", [0.5, 1, 1.5, 3])
def test_a_power_tail_under_a_mode_that_grows_fast(power):
    problem = ode({"u": "u'' = eta*u'/2 + p*u/2"}, ["u = 1"], ["u = 0"], "-u'", values={"p": power})
    solution = lnsgen.solve(problem)
    assert_honest(solution, math.gamma((power + 1) / 2) / math.gamma(power / 2), within=1e-6)
    if power == 1:
        eta = np.array([1, 10, 100])
        assert solution.profile("u", eta) == pytest.approx(erfcx(eta / 2), abs=1e-6)


@pytest.mark.parametrize("power", [1.05, 1.2, 2])
@pytest.mark.parametrize(
    "problem",
    [
        decay("integral(u + A/(1 + eta)^n)", values={"A": 1e-9, "n": 2}),
        ode({"u": "u'' = u - A/(1 + eta)^n"}, ["u = 1"], ["u = 0"], "integral(u) + u' + 1", values={"A": 1e-9, "n": 2}),
    ],
)
def test_a_faint_tail_beyond_the_cut_counts_in_the_error(problem, power):
    assert_honest(lnsgen.solve(problem, values={"n": power}), 1 + 1e-9 / (power - 1), within=1e-6)
    table = lnsgen.sweep(problem, {"A": (strengths := np.linspace(0, 1e-9, 64))}, values={"n": power, "A": 0})
    assert (np.abs(table.out.values / (1 + strengths / (power - 1)) - 1) <= SAFETY * table.error.values).all()
