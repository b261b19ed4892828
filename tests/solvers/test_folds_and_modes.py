"""Folds that lie close together, and modes that the solution's own grid drops or invents."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import eigvalsh_tridiagonal
from scipy.optimize import brentq, minimize_scalar

import lnsgen
from tests.solvers.problems import ode

CUBIC = ode(
    {"y": "y'' = (y - c)^3 - w*(y - c) - L"}, ["y' = 0"], ["y' = 0"], "y", ends=(0, 1), values={"L": -5, "c": 0, "w": 1}
)


def with_mode(equation, wall="v = 0"):
    """The steady v is 0, so the grid of the solution knows nothing of its modes. Those of u begin at π²."""
    return lnsgen.Problem(
        variables=["t", "x"],
        time="t",
        unknowns=["u", "v"],
        equations={"smooth": "u_t = u_xx + 1", "hidden": equation},
        conditions={"x = 0": ["u = 0", wall], "x = 1": ["u = 0", "v = 0"]},
        outputs={"out": "u_x"},
        values={"L": 1},
    )


@settings(max_examples=12)
@given(st.floats(-6, -1), st.floats(0.5, 5), st.floats(0.2, 2))
def test_close_folds_are_both_found(decades, high, centre):
    w = 10**decades
    branch = lnsgen.branch(CUBIC, {"L": (-5, high)}, 0, values={"w": w, "c": centre})
    assert [one.values["L"] for one in branch.folds] == pytest.approx(np.array([2, -2]) * (w / 3) ** 1.5, rel=1e-4)
    found = [one.outputs["out"] for one in branch.solutions]
    assert found == pytest.approx([centre - w**0.5, centre, centre + w**0.5], rel=1e-8)


def test_a_narrow_mode_is_not_dropped():
    problem = with_mode("v_t = 1e-4*v_xx + L*exp(-(x - 0.5)^2/0.0025)*v - v")
    branch, x = lnsgen.branch(problem, {"L": (2.9, 3.1)}, 3), np.linspace(0, 1, 20001)[1:-1]
    stiffness = 1e-4 / x[0] ** 2
    diagonal = 2 * stiffness + 1 - 3 * np.exp(-((x - 0.5) ** 2) / 0.0025)
    (differenced,) = eigvalsh_tridiagonal(diagonal, np.full(len(x) - 1, -stiffness), select="i", select_range=(0, 0))
    assert branch.solutions[0].eigenvalue == pytest.approx(differenced, rel=1e-6)
    assert {point.stable for point in branch.points} == {False}


def test_a_mode_in_a_thin_wall_layer_is_not_dropped():
    (solution,) = lnsgen.branch(with_mode("v_t = v_xx", "v_x + L*v = 0"), {"L": (999, 1001)}, 1000).solutions
    assert solution.eigenvalue == pytest.approx(-1e6, rel=1e-6)


@pytest.mark.parametrize("speed", [20, 100])
def test_advection_invents_no_instability(speed):
    neutral = speed**2 / 4
    problem = with_mode(f"v_t = v_xx + {speed}*v_x + L*v")
    branch = lnsgen.branch(problem, {"L": (neutral - 100.01, neutral - 100)}, neutral - 100)
    for one in (*branch.solutions, *branch.points):
        assert one.eigenvalue == pytest.approx(math.pi**2) or (speed == 100 and one.stable is None)


@pytest.mark.parametrize("size", [1e-9, 1e-3, 1e6])
def test_a_fold_does_not_depend_on_the_size_of_the_field(size):
    bratu = ode({"y": "y'' + L*s*exp(y/s) = 0"}, ["y = 0"], ["y = 0"], "y'/s", ends=(0, 1), values={"L": 1, "s": 1})
    branch = lnsgen.branch(bratu, {"L": (0.5, 4)}, 1, values={"s": size})
    assert [one.values["L"] for one in branch.folds] == pytest.approx([3.51383072], abs=1e-8)
    assert [one.outputs["out"] for one in branch.solutions] == pytest.approx([0.54935273, 10.84689902], abs=1e-8)


def test_folds_inside_a_narrow_function_of_the_unknown_are_found():
    equation = "y'' = y - 3e-6*(y - 0.37)/(1e-6 + (y - 0.37)^2) - L"
    branch = lnsgen.branch(
        ode({"y": equation}, ["y' = 0"], ["y' = 0"], "y", (0, 1), values={"L": -4}), {"L": (-5, 5)}, 0.37
    )
    assert len(branch.folds) == 2
    assert [one.outputs["out"] - 0.37 for one in branch.solutions] == pytest.approx(
        [-(2e-6**0.5), 0, 2e-6**0.5], abs=1e-12
    )


def test_a_mode_that_a_condition_holds_to_the_wall_is_found():
    (solution,) = lnsgen.branch(with_mode("v_t = v_xx", "v_x = -L*v"), {"L": (99_999, 100_001)}, 1e5).solutions
    assert solution.eigenvalue == pytest.approx(-1e10, rel=1e-6)


def test_a_fold_on_a_grid_of_elements():
    """Half the slab reacts. With u = m - 2 log cosh(k(x - c)) there, the fold is the greatest L that fits the ends."""
    problem = ode({"u": "u'' + L*step(eta)*exp(u) = 0"}, ["u = 0"], ["u = 0"], "u'", ends=(-1, 1), values={"L": 0.1})

    def load(k):
        c = brentq(lambda c: k * math.tanh(k * c) - math.log(math.cosh(k * (1 - c)) / math.cosh(k * c)), 0, 1)
        return 2 * k**2 / math.cosh(k * (1 - c)) ** 2

    (fold,) = lnsgen.branch(problem, over={"L": (0.5, 3)}).folds
    assert fold.values["L"] == pytest.approx(-minimize_scalar(lambda k: -load(k), (0.5, 1.5, 4)).fun, rel=1e-8)


@pytest.mark.parametrize("tau", ["c*t/(1 - b*t)", "-c/b*log(1 - b*t)"])
def test_the_steady_state_does_not_depend_on_how_time_is_stretched(tau):
    sheet = lnsgen.Problem(
        variables=["t", "x", "y"],
        unknowns=["f"],
        time="tau",
        equations={"momentum": "u_t + u*u_x + v*u_y = nu*u_yy"},
        conditions={"y = 0": ["u = -c*x/(1 - b*t)", "v = -S*sqrt(c*nu/(1 - b*t))"], "y = inf": ["u = 0"]},
        coordinates={"tau": tau, "eta": "y*sqrt(c/(nu*(1 - b*t)))"},
        substitution={"psi": "x*sqrt(c*nu/(1 - b*t))*f", "u": "psi_y", "v": "-psi_x"},
        groups={"A": "b/c"},
        values={"A": -1, "S": 2.5},
    )
    plain = ode({"f": "f''' + eta/2*f'' + f' + f*f'' - f'^2 = 0"}, ["f = 2.5", "f' = -1"], ["f' = 0"], "f''")
    assert lnsgen.solve(sheet).outputs["f''"] == pytest.approx(lnsgen.solve(plain).outputs["out"], rel=1e-8)
