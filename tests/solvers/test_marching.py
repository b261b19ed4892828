"""The march of the full PDE: against reference values, exact solutions, and its refusals."""

import json
import math
import pickle
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lnsgen
from lnsgen.codegen.loading import bind
from lnsgen.errors import NotMarchable, SolveError, SpecError
from lnsgen.numerics.case import Case
from lnsgen.numerics.grids.grid import Grid
from lnsgen.solvers.marching.march import March
from lnsgen.solvers.marching.radau.evolution import Evolution
from lnsgen.solvers.spectral.stacks import discretise
from lnsgen.solvers.marching.radau.stages import Stages, solve_step
from lnsgen.solvers.marching.radau.steps import Interval, scheme_of
from tests.solvers.problems import CASES, case

ROWS = [row for row in json.loads((CASES / "answers.json").read_text()) if row["level"] == "full"]


def pde(equation, wall, edge, outputs="u", end=1, **keys):
    """One equation for u(xi, eta)."""
    return lnsgen.Problem(
        variables=["xi", "eta"],
        unknowns=["u"],
        equations={"heat": equation},
        conditions={"eta = 0": wall, f"eta = {end}": edge},
        outputs=outputs if isinstance(outputs, dict) else {"out": outputs},
        **{"values": {"xi": 1}} | keys,
    )


def assert_honest(solution, exact, tol=1e-7, name="out"):
    error = abs(solution.outputs[name] / exact - 1)
    assert max(error, solution.error) <= tol
    assert error <= 10 * solution.errors[name] + 1e-13


@pytest.mark.parametrize("tol", [None, 1e-4])
@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['spec']}-{row['values'].get('xi')}")
def test_the_answer_is_right_and_its_error_can_be_believed(row, tol):
    values = {name: float(value) for name, value in row["values"].items()}
    solution = lnsgen.solve(case(row["spec"]), "full", values=values, tol=tol)
    assert (solution.level, solution.truncation_error) == ("full", 0)
    assert solution.error <= (tol or 1e-7)
    for name, reference in row["outputs"].items():
        error = abs(solution.outputs[name] / reference - 1)
        rounding = 5e-8 / reference if len(str(reference)) < 10 else 1e-10
        assert error <= (tol or row["rtol"])
        assert error <= 10 * solution.errors[name] + rounding


def test_one_march_gives_every_station():
    solution = lnsgen.solve(case("merkin_cylinder"), values={"xi": 3.141592})
    rows = [row for row in ROWS if row["spec"] == "merkin_cylinder"]
    for row in rows:
        station = solution.at(row["values"].get("xi", 1.0))
        for name, reference in row["outputs"].items():
            assert abs(station.outputs[name] / reference - 1) <= 10 * station.errors[name] + 1e-10 <= 1.1e-6
    assert len(rows) == 6


@pytest.mark.parametrize("stages", [2, 3, 4])
def test_the_orders_of_convergence(stages):
    """u = exp(xi) cos(eta), with a nonlinear term that the source makes up for."""
    problem = pde(
        "u'' - xi*u_xi - u^2 = -(1 + xi)*exp(xi)*cos(eta) - (exp(xi)*cos(eta))^2", ["u' = 0"], ["u' = -u*tan(1)"]
    )
    bound, grid = bind(Case(problem, "full")), Grid(16, 0.0, 1.0)
    system, scheme = discretise(bound.kernel, grid), scheme_of(stages)

    def errors(count):
        z = np.e * np.array([np.cos(grid.eta), -np.sin(grid.eta), -np.cos(grid.eta), 0 * grid.eta])
        ends, within = np.geomspace(1, 2, count + 1), 0
        for near, far in pairwise(ends):
            equations = Stages(Evolution(bound, "xi"), system, scheme, Interval(0, 1, near, far))
            step = solve_step(equations, z[None], np.array([[z]] * stages), 1e-14)
            z, xi = step.states[-1, 0], np.linspace(near, far, 15)
            within = max(within, *np.abs(step.at(xi)[:, 0, 0, 0] - np.exp(xi)))
        return np.array([abs(z[0, 0] - np.exp(2)), within])

    at_the_end, within = np.log2(errors(6) / errors(12))
    assert at_the_end > 2 * stages - 1.5
    assert stages + 0.6 < within < stages + 1.4


@cache
def power_start():
    return pde("u'' = xi*u_xi", ["u' = 0"], ["u = 1 + xi^a*cosh(sqrt(a))"], values={"xi": 1, "a": 0.5})


@settings(max_examples=10)
@given(st.floats(0.2, 3), st.floats(-6, 1.5))
def test_a_start_that_is_not_smooth(power, exponent):
    xi = 10**exponent
    solution = lnsgen.solve(power_start(), values={"a": power, "xi": xi})
    assert_honest(solution, 1 + xi**power)
    assert_honest(solution.at(xi / 7), 1 + (xi / 7) ** power)


@cache
def spreading():
    """u = exp(-eta/(1 + xi)), on a half line."""
    problem = pde(
        "u'' - xi*u_xi*u - u/(1 + xi)^2 = -xi*eta/(1 + xi)^2*exp(-2*eta/(1 + xi))",
        ["u = 1"],
        ["u = 0"],
        {"out": "-u'", "area": "integral(u)"},
        end="inf",
        values={"xi": 30},
    )
    return lnsgen.solve(problem)


@given(st.floats(0, 30))
def test_the_grid_follows_a_layer_that_grows_thirtyfold(xi):
    station = spreading().at(xi)
    assert_honest(station, 1 / (1 + xi))
    assert_honest(station, 1 + xi, name="area")
    assert station.profile("u", 1 + xi) == pytest.approx(1 / math.e, rel=1e-6)


@pytest.mark.parametrize("xi", [0, 1e-4, 0.5])
def test_derivatives_by_xi_in_a_condition_and_an_output(xi):
    """u = 1 + xi cosh(eta)."""
    problem = pde("u'' = xi*u_xi", ["u' = 0"], ["u + xi*u_xi + u' = 1 + xi*(2*cosh(1) + sinh(1))"], "u_xi")
    assert_honest(lnsgen.solve(problem, values={"xi": xi}), 1)
    assert_honest(lnsgen.solve(problem).at(xi), 1)


def test_a_free_constant_and_a_march_toward_smaller_xi():
    """u = (1 + xi) eta^2."""
    problem = pde("u'' - xi*u_xi + xi*eta^2 = c", ["u = 0", "u' = 0"], ["u = 1 + xi"], "c", free={"c": 1})
    assert_honest(lnsgen.solve(problem, values={"xi": 2}), 6)
    assert_honest(lnsgen.solve(problem, values={"xi": -0.5}), 1)


def test_a_narrow_slot_is_not_stepped_over():
    problem = pde("u'' - u - xi*u_xi = -1 - exp(-((xi - 0.73)/0.003)^2)", ["u' = 0"], ["u' = 0"], values={"xi": 2})
    assert_honest(lnsgen.solve(problem), 1 + 0.003 * math.sqrt(math.pi) / 2)


def test_an_impulsive_start_ends_in_von_karmans_flow():
    solution = lnsgen.solve(case("rotating_disk"), values={"xi": 1, "M": 0})
    assert solution.outputs["radial_shear"] == pytest.approx(0.510232619, rel=1e-7)
    assert solution.outputs["inflow"] == pytest.approx(0.884474110, rel=1e-7)
    assert solution.at(0).outputs["torque"] == pytest.approx(1 / math.sqrt(math.pi), rel=1e-7)


def test_weakly_reversed_flow_is_marched_with_a_note():
    """u = 1 + xi eta, where the speed 1 - 1.005 eta is negative at the edge."""
    solution = lnsgen.solve(pde("u'' = xi*(1 - 1.005*eta)*(u_xi - eta)", ["u = 1"], ["u = 1 + xi"], "u'"))
    assert_honest(solution, 1)
    assert "weakly reversed" in solution.notes[0]


def test_a_cut_domain():
    """u = 1 - eta/L, whatever xi is."""
    problem = pde("u'' = xi*u_xi", ["u = 1"], ["u = 0"], "-u'", end="inf")
    assert_honest(lnsgen.solve(problem, eta_max=4), 0.25)


def test_separation_is_located_and_earlier_stations_are_kept():
    with pytest.raises(SolveError, match=r"separates near xi = 0\.119[78]") as caught:
        lnsgen.solve(case("past_separation", "refused"))
    assert 0.118 < caught.value.solution.values["xi"] == caught.value.march.span[1] < 0.1198
    assert caught.value.march.at(0.1).outputs["shear"] == pytest.approx(0.11623144323, rel=1e-7)

    whole = March(Case(case("howarth"), "full", values={"xi": 0.9}))
    assert whole.at(0.1).outputs["shear"] == pytest.approx(0.11623144323, rel=1e-7)
    with pytest.raises(SolveError, match="separates"):
        whole.at(0.2)


@pytest.mark.parametrize(
    ("equation", "end", "words"),
    [
        ("u'' = xi*(1 - xi*eta)*u_xi", 1, r"reversed near eta = 1 from xi = 1\.01"),
        ("u'' + (1 - xi)*u' = 0", "inf", r"far field is lost near xi = (1\b|0\.99)"),
        ("(1 - xi*u)*u'' + u' = xi*u_xi", 1, r"xi = (1\b|0\.9).*leading coefficient of equation heat"),
    ],
)
def test_a_halt_names_its_cause_and_its_station(equation, end, words):
    with pytest.raises(SolveError, match=words):
        lnsgen.solve(pde(equation, ["u = 1"], ["u = 0"], "u'", end), values={"xi": 1.5})


@pytest.mark.parametrize(
    ("equation", "words"),
    [
        ("u'' = -xi*u_xi + xi", "ill posed"),
        ("u'' = xi*u_xi - xi^2*u_xixi", "second derivatives"),
    ],
)
def test_what_cannot_be_marched_points_to_the_levels(equation, words):
    with pytest.raises(NotMarchable, match=f"(?s){words}.*--level 1"):
        lnsgen.solve(pde(equation, ["u = 1"], ["u = 0"], "u'"))


def test_a_leading_edge_at_infinity_is_refused():
    with pytest.raises(NotMarchable, match="no finite xi"):
        lnsgen.solve(case("darcy_melting"), values={"m": 0.2})


@pytest.mark.parametrize("xi", [-0.1, 0.2, math.nan, "0.05", True, None])
def test_a_station_off_the_march_is_refused(xi):
    with pytest.raises(SpecError, match=r"holds xi from 0 to 0\.1"):
        March(Case(case("howarth"), "full")).at(xi)


def test_a_march_survives_saving_and_pickling(tmp_path):
    solution = lnsgen.solve(case("howarth"))
    solution.save(tmp_path / "result.json")
    for copy in lnsgen.load_result(tmp_path / "result.json"), pickle.loads(pickle.dumps(solution)):
        assert copy.at(0.05).outputs == solution.at(0.05).outputs
