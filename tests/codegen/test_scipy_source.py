import ast
import math
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy.integrate import solve_bvp

import lnsgen
from lnsgen.codegen.driver import sources
from lnsgen.codegen.printing.text import included
from lnsgen.codegen.targets.scipy_source import FEATURES
from tests.codegen.modules import CASES, dimensionless, loaded, module, problem, texts


def scipy_module(spec, values=None):
    return loaded(*sources(lnsgen.load(spec), 1, "scipy", "derivative", values).values())


def test_it_runs_as_a_script_where_lnsgen_and_sympy_cannot_be_imported(tmp_path):
    for library in ("lnsgen", "sympy"):
        (tmp_path / f"{library}.py").write_text("raise ImportError")
    (tmp_path / "wedge.py").write_text(texts("falkner_skan")["scipy"], encoding="utf-8")
    done = subprocess.run([sys.executable, tmp_path / "wedge.py"], capture_output=True, text=True, check=True)
    assert "shear = 0.927680" in done.stdout


def test_its_functions_go_straight_into_solve_bvp():
    code, eta = module("falkner_skan", "scipy"), np.linspace(0, 10, 30)
    start = np.array([eta - 1 + np.exp(-eta), 1 - np.exp(-eta), np.exp(-eta)])
    found = solve_bvp(code.fun, code.bc, eta, start, fun_jac=code.fun_jac, bc_jac=code.bc_jac, tol=1e-7)
    assert found.y[2, 0] == pytest.approx(0.92768003984)
    blasius = solve_bvp(partial(code.fun, c=code.constants({"beta": 0})), code.bc, eta, start, tol=1e-7)
    assert blasius.y[2, 0] == pytest.approx(0.46959998836)


def test_free_constants_are_solve_bvps_parameters():
    code = module("thin_film", "scipy")
    eta, start = np.linspace(0, 1, 20), code.solve()
    y = np.array([start.profile(name, eta) for name in code.STATE])
    found = solve_bvp(code.fun, code.bc, eta, 1.1 * y, [2.0], fun_jac=code.fun_jac, bc_jac=code.bc_jac, tol=1e-7)
    assert [found.p[0], start.free["beta"]] == pytest.approx([2.151993715] * 2)


def test_every_kind_of_output_and_profile_on_a_falling_domain():
    result = module("falling", "scipy").solve()
    exact = {"area": 2 / math.pi, "third": 0.5, "top": math.pi / 4, "bend": -(math.pi**2) / 4}
    assert result.outputs == pytest.approx(exact, rel=1e-9)
    assert result.profile("energy", 1 / 3) == pytest.approx(0.25 + 1 / 3)
    assert result.profile("one", [[0.1, 0.2]]).tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="between"):
        result.profile("y", 2)


def test_any_name_or_title_is_safe():
    code = module("awkward", "scipy")
    assert code.solve({"E": 3}).outputs == pytest.approx({"if": 3, "k1": math.exp(-6)}, rel=1e-8)
    assert code.__doc__.startswith('"""; raise SystemExit # \\N{x} \\')


def test_profiles_go_on_beyond_the_mesh():
    result = module("falkner_skan", "scipy").solve()
    assert result.profile("f", 1000) == pytest.approx(1000 - 0.80454861498, abs=1e-7)


def test_a_very_distant_cut_is_as_good_as_none():
    result = module("falkner_skan", "scipy").solve(eta_max=1e6)
    assert result.outputs["shear"] == pytest.approx(0.92768003984, rel=1e-9)
    assert result.profile("f'", 1e6) == pytest.approx(1)


def test_a_guess_picks_the_second_solution():
    assert module("guessed", "scipy").solve().outputs["slope"] == pytest.approx(10.84689902)


@pytest.mark.parametrize("suction", [2.001, 2.1, 6])
def test_the_first_of_two_solutions_is_returned(suction):
    shear = module("suction_sheet", "scipy").solve({"S": suction}).outputs["shear"]
    assert shear == pytest.approx((suction + math.sqrt(suction**2 - 4)) / 2, rel=1e-8)


@pytest.mark.parametrize(
    ("name", "values"),
    [("merkin_cylinder", {"xi": 2.617994}), ("carreau_sphere", {"xi": 1.9937434335666269, "Pr": 0.3053691660141479})],
)
def test_a_reversed_flow_that_newton_can_leap_to_is_not_returned(name, values):
    expected = lnsgen.solve(problem(name), 2, values=values).outputs
    assert module(name, "scipy").solve(values).outputs == pytest.approx(expected, rel=1e-8)


def test_a_profile_that_stops_decaying_on_a_long_domain_is_refused():
    outflow = dimensionless({"e": "y'' + (1 - x/12)*y' = 0"}, {"x = 0": ["y = 1"], "x = inf": ["y = 0"]})
    code = scipy_module(outflow)  # beyond x = 12 the flow carries heat outward
    with pytest.raises(code.NoSolution, match=r"No decaying solution.*y"):
        code.solve()


def test_a_route_that_cannot_lengthen_its_domain_gives_way_to_the_next():
    values = {"Pr": 70.8111842456713}
    expected = lnsgen.solve(problem("ostrach_plate"), values=values).outputs
    assert module("ostrach_plate", "scipy").solve(values).outputs == pytest.approx(expected, rel=1e-8)


def test_a_truncation_that_fails_at_infinity_is_solved_only_on_a_cut_domain():
    tables = {"variables": ["xi", "x"], "unknowns": ["y"], "values": {"xi": 1}}
    equations, conditions = {"e": "y'' - y + xi*y_xi = 0"}, {"x = 0": ["y = 0"], "x = inf": ["y = xi"]}
    code = scipy_module(lnsgen.Problem.from_tables(tables | {"equations": equations, "conditions": conditions}))
    with pytest.raises(code.NoSolution, match="drops terms of equation e"):
        code.solve()
    assert code.solve(eta_max=2).outputs["y'"] == pytest.approx(1 / math.sinh(2), rel=1e-9)


def test_coefficients_read_as_they_were_typed():
    text = texts("williamson_cylinder", 1)["scipy"]
    assert all(piece in text for piece in ("= 1 + 4*c.Rd/3\n", "c.xi**4/120", "d2theta = -c.Pr*("))
    assert 'finite=[(c.k1, "M", "Da"), (c.k5, "Nb", "Nt")]' in text  # the only ones that can have a pole


def test_a_linear_problem_is_solved_past_its_first_resonance():
    wave = dimensionless({"wave": "y'' + 16*y = 0"}, {"x = 0": ["y = 0"], "x = 1": ["y = 1"]})
    assert scipy_module(wave).solve().outputs["y'"] == pytest.approx(4 / math.sin(4), rel=1e-8)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (CASES / "refused/no_decay.toml", "No decaying solution.*theta"),
        (CASES / "refused/past_the_fold.toml", "fold near lambda = 3.51"),
        (dimensionless({"e": "y'' = y^(3/2)"}, {"x = 0": ["y = 1"], "x = 1": ["y = -1"]}), "base.*negative"),
        (dimensionless({"e": "y'' + y'/x = 0"}, {"x = 0": ["y = 1"], "x = 1": ["y = 0"]}), "at the wall"),
    ],
)
def test_it_raises_where_it_has_no_answer(spec, cause):
    code = scipy_module(spec)
    with pytest.raises(code.NoSolution, match=cause):
        code.solve()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"values": {"Pr ": 1}}, "Did you mean Pr"),
        ({"values": {"Pr": math.nan}}, "real number"),
        ({"values": {"Pr": "7"}}, "real number"),
        ({"values": [1]}, "maps names"),
        ({"values": {"Nb": 0}}, "At Nb = 0 a coefficient is infinite"),
        ({"values": {"gamma": math.inf}}, "gamma = inf"),
        ({"values": {"Rd": math.inf}}, "Rd = inf"),
        ({"values": {"Da": 0}}, "Da = 0"),
        ({"values": {"Rd": -0.75}}, "Rd = -0.75 an equation loses"),
        ({"tol": -1}, "tol must"),
        ({"eta_max": -3}, "eta_max"),
        ({"eta_max": "far"}, "eta_max"),
    ],
)
def test_a_wrong_call_is_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        module("williamson_cylinder", "scipy").solve(**arguments)


def test_a_limit_serves_only_its_own_values():
    code = scipy_module(problem("khan_pop"), {"Pr": 70, "Nb": 0, "Nt": 0})
    assert code.solve({"Nb": 0}).outputs["Nu"] == pytest.approx(6.46219954516, rel=1e-8)
    with pytest.raises(ValueError, match="limit Nb = 0"):
        code.solve({"Nb": 0.1})


def test_no_two_included_files_define_the_same_name():
    names = []
    for node in ast.parse(texts("merkin_cylinder")["scipy"] + "\n" + included(FEATURES)).body:
        targets = [part for target in getattr(node, "targets", []) for part in ast.walk(target)]
        names += [node.name] if hasattr(node, "name") else [part.id for part in targets if hasattr(part, "id")]
    assert {name for name in names if names.count(name) > 1} <= {"Array"}


@pytest.mark.parametrize(
    ("equation", "edge", "output", "words"),
    [
        ("y'' = y", "inf", "(cosh(1e-6*y) - 1)/1e-12", "loses its digits"),
        ("y'' = y", "inf", "at(y*exp(x), 50)", "loses its digits"),
        ("y'' = y", "inf", "integral(exp(-(y - 0.5)^2/1e-10))", "changes abruptly"),
        ("y'' + (2*pi)^2*y = (2*pi)^2*(1 - x)", 1, "y'", "not unique"),
    ],
)
def test_a_module_that_is_run_alone_refuses_what_the_judge_would(equation, edge, output, words):
    conditions = {"x = 0": ["y = 1"], f"x = {edge}": ["y = 0"]}
    code = scipy_module(dimensionless({"only": equation}, conditions, outputs={"out": output}))
    with pytest.raises(code.NoSolution, match=words):
        code.solve()
