"""Where there is no trustworthy answer, the error names the cause."""

import math

import pytest

import lnsgen
from lnsgen import SolveError, SpecError
from tests.solvers.problems import case, heated_sheet, ode

BLASIUS = {"f": "f''' + f*f'' = 0"}, ["f = 0", "f' = 0"], ["f' = 1"]


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("bratu", {"lambda": 100}, r"fold near lambda = 3\.5138"),
        ("suction_sheet", {"S": 1.9}, r"fold near S = 2\."),
        ("shrinking_sheet", {"lambda": -1.25}, r"fold near lambda = -1\.2466"),
        ("carreau_sphere", {"Pr": 100}, r"near Pr = 83\.3.*leading coefficient"),  # where Du Sr Pr Sc = 1
        ("falkner_skan", {"beta": -0.2}, r"fold near beta = -0\.1988"),
        (
            "maxwell_sheet",
            {"gamma": 1.5},
            "leading coefficient of equation energy, that of theta'', passes through zero",
        ),
    ],
)
def test_values_that_have_no_solution(name, values, words):
    with pytest.raises(SolveError, match=words):
        lnsgen.solve(case(name), 1, values=values)


def test_a_fold_is_found_when_the_specs_own_values_lie_past_it():
    with pytest.raises(SolveError, match=r"fold near lambda = 3\.5138"):
        lnsgen.solve(case("past_the_fold", "refused"))


def test_a_field_that_cannot_decay_is_named():
    with pytest.raises(SolveError, match="No decaying solution: theta"):
        lnsgen.solve(case("no_decay", "refused"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (({"y": "y'' = 0"}, ["y = 1"], ["y = 0"], "y'"), "No decaying solution: y"),
        (({"y": "(1 + eta)*y'' + y' = 0"}, ["y = 1"], ["y = 0"], "y'"), "No decaying solution: y"),
        (({"y": "y'' + y = 0"}, ["y = 1"], ["y = 0"], "y'"), "does not settle"),
        (({"y": "y'' = 0"}, ["y' = 1"], ["y' = 1"], "y", (0, 1)), "not unique.* only derivatives of y"),
        (({"y": "y'' + pi^2*y = 1"}, ["y = 0"], ["y = 0"], "y'", (0, 1)), "not unique.* at a resonance"),
        (({"y": "y'' = y^(3/2)"}, ["y = -1"], ["y = 1"], "y'", (0, 1)), "base of the power .* is negative"),
        ((*BLASIUS, "integral(f')"), "output out does not settle"),
        ((*BLASIUS, "at(f, inf)"), "output out does not settle"),
    ],
)
def test_problems_that_have_no_answer(arguments, words):
    with pytest.raises(SolveError, match=words):
        lnsgen.solve(ode(*arguments))


def test_an_oscillating_far_field_is_not_passed_off_as_decayed():
    """Both modes decay, so no cut settles and many profiles meet the conditions. Rounding decides which shows first."""
    with pytest.raises(SolveError, match=r"does not settle|not unique"):
        lnsgen.solve(heated_sheet("theta'' + f*theta' + Q*theta = 0", values={"Q": 0.5}))


def test_a_viscosity_that_falls_to_zero_is_named():
    wall, edge = ["f = 0", "f' = 1"], ["f' = 0"]
    problem = ode({"f": "(1 + We*f'')*f''' + f*f'' - f'^2 = 0"}, wall, edge, "f''", values={"We": 0.8})
    with pytest.raises(SolveError, match=r"We = 0\.589.*leading coefficient of equation for_f"):
        lnsgen.solve(problem)


def test_a_tolerance_that_was_asked_for_is_met_or_refused():
    problem = heated_sheet("theta'' + f*theta' + Q*theta = 0", values={"Q": 0.22})
    assert "out of reach" in lnsgen.solve(problem).notes[0]
    with pytest.raises(SolveError, match="settles only to"):
        lnsgen.solve(problem, tol=1e-11)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *[({"tol": tol}, "tol must be") for tol in (-1e-9, 0, 1e-20, 2, math.nan, "1e-9", True)],
        *[({"eta_max": cut}, "eta_max must") for cut in (0, -3, math.nan, -math.inf, "12")],
        ({"method": "spectrall"}, "Did you mean spectral"),
        ({"closure": None}, "closure must be"),
        ({"level": 0}, "level"),
    ],
)
def test_wrong_options(options, words):
    with pytest.raises(SpecError, match=words):
        lnsgen.solve(case("suction_sheet"), **options)


def test_a_finite_domain_is_not_cut_and_outputs_stay_inside():
    with pytest.raises(SpecError, match="ends at x = 1"):
        lnsgen.solve(case("bratu"), eta_max=0.5)
    with pytest.raises(SpecError, match="outside the domain"):
        lnsgen.solve(ode(*BLASIUS, "at(f, 20)"), eta_max=12)
