"""Jumps under a derivative, the signs that the derivation assumes, and deep nesting."""

import math
from functools import reduce

import pytest

import lnsgen
from lnsgen import SpecError
from lnsgen.codegen.loading import kernel_for
from tests.codegen.modules import dimensionless

SLOPE = 1 / (0.3 + 0.7 / 10)  # through two slabs, with conductivities 1 and 10


def slab(equation, **keys):
    return dimensionless({"heat": equation}, {"x = 0": ["y = 0"], "x = 1": ["y = 1"]}, **keys)


@pytest.mark.parametrize(
    "equation",
    [
        "((1 + 9*step(x - 0.3))*y')' = 0",
        "((11/2 + 9/2*(x - 0.3)/abs(x - 0.3))*y')' = 0",
        "((11/2 - 9/2*sign(0.09 - x^2))*y')' = 0",
        "diff(piecewise(y', x < 0.3, 10*y'), x) = 0",
        "y'' + (9*step(10*x - 3)*y')' = 0",
        "(step(0.3 - x)*y')' + 10*(step(x - 0.3)*y')' = 0",
        "((11/2 + 9/2*diff(abs(x - 0.3), x))*y')' = 0",
    ],
)
def test_the_flux_is_continuous_however_the_jump_is_typed(equation):
    problem = slab(equation)
    assert lnsgen.solve(problem).outputs == pytest.approx({"y'": SLOPE}, rel=1e-9)
    assert lnsgen.verify(problem).ok


def test_a_dimensional_flux_and_a_kink_that_needs_none():
    problem = lnsgen.Problem(
        variables=["r"],
        unknowns=["theta"],
        equations={"heat": "diff(r*piecewise(k1, r < 2*R, k2)*T_r, r) = 0"},
        conditions={"r = R": ["T = T0"], "r = 4*R": ["T = 0"]},
        coordinates={"eta": "r/R"},
        substitution={"T": "T0*theta"},
        groups={"K": "k2/k1"},
        values={"K": 3},
        positive=["R"],
    )
    assert lnsgen.solve(problem).outputs["theta'"] == pytest.approx(-1 / (math.log(2) * 4 / 3), rel=1e-9)
    assert lnsgen.verify(problem).ok
    assert len(lnsgen.derive(slab("((1 + abs(x - 0.3) + max(x, 0.5))*y')' = 0")).unknowns) == 1


@pytest.mark.parametrize(
    ("equation", "words"),
    [
        ("y'' = diff(step(x - 0.3), x)", "derivative is infinite"),
        ("y*y'' + (step(x - 0.3)*y')' = 0", "whole flux under one derivative"),
    ],
)
def test_an_impulse_is_never_dropped(equation, words):
    with pytest.raises(SpecError, match=words):
        lnsgen.solve(slab(equation))


def test_an_outer_velocity_may_have_a_kink_but_no_jump():
    problem = lnsgen.load("howarth").extend(define={"U": "U0*piecewise(1, xi < 0.05, c - xi)"}, values={"c": 1.05})
    assert lnsgen.solve(problem, 1, values={"xi": 0.01}).outputs["shear"] == pytest.approx(0.332057336215)
    with pytest.raises(SpecError, match=r"With c = 1, what is differentiated in .* jumps"):
        lnsgen.solve(problem, 1, values={"c": 1})


def sheet(drag="0", **keys):
    return lnsgen.Problem(
        variables=["x", "y"],
        unknowns=["f"],
        equations={"momentum": f"u*u_x + v*u_y = nu*u_yy - {drag}"},
        conditions={"y = 0": ["u = a*x", "v = 0"], "y = inf": ["u = 0"]},
        coordinates={"eta": "y*sqrt(a/nu)"},
        substitution={"psi": "x*sqrt(a*nu)*f", "u": "psi_y", "v": "-psi_x"},
        outputs={"shear": "u_y/(a*x)*sqrt(nu/a)"},
    ).extend(**keys)


def test_eta_may_run_the_other_way():
    problem = sheet(coordinates={"eta": "-y*sqrt(a/nu)"}, substitution={"psi": "-x*sqrt(a*nu)*f"})
    assert lnsgen.solve(problem).outputs["shear"] == pytest.approx(-1)


@pytest.mark.parametrize("group", ["(b/a - 1)^2", "b/a + a/b"])
def test_a_group_with_two_roots_is_refused(group):
    with pytest.raises(SpecError, match="two values of"):
        lnsgen.derive(sheet("b*u", groups={"M": group}, values={"M": 2.5}))


@pytest.mark.parametrize(("group", "value"), [("b^2/a^2", 0.25), ("abs(b)/a", 0.5)])
def test_a_group_that_loses_a_sign_is_refused_until_the_sign_is_given(group, value):
    problem = sheet("b*u", groups={"M": group}, values={"M": value})
    with pytest.raises(SpecError, match=r'positive = \["b"\]'):
        lnsgen.derive(problem)
    assert lnsgen.solve(problem.extend(positive=["b"])).outputs["shear"] == pytest.approx(-(1.5**0.5))


@pytest.mark.parametrize(
    ("problem", "xi", "words"),
    [
        (lambda: sheet("a*abs(x)/L*u", coordinates={"xi": "x/L"}), -0.3, "sign of L"),
        (lambda: "rotating_disk", 1.001, "no real t"),
        (lambda: "howarth", 1.5, "is negative"),
    ],
)
def test_a_station_that_the_derivation_excludes_is_refused(problem, xi, words):
    for call in (lnsgen.derive, lnsgen.solve):
        with pytest.raises(SpecError, match=words):
            call(problem(), 1, values={"xi": xi})


def test_a_station_left_of_the_origin_is_solved_once_the_sign_of_the_length_is_given():
    problem = sheet("a*abs(x)/L*u", coordinates={"xi": "x/L"}, positive=["L"])
    assert lnsgen.solve(problem, 1, values={"xi": -0.3}).outputs["shear"] == pytest.approx(-(1.3**0.5))


def test_a_far_condition_that_cannot_hold_is_named():
    equations = {"darcy": "y' = 1 + T", "energy": "T'' + y*T' = 0"}
    problem = dimensionless(equations, {"x = 0": ["y = 0", "T = 1"], "x = inf": ["y' = 0", "T = 0"]}, ["y", "T"])
    with pytest.raises(SpecError, match=r"infinity \(y' = 0, T = 0\) cannot all hold"):
        lnsgen.derive(problem)


@pytest.mark.parametrize(
    "source",
    [
        reduce(lambda inner, _: f"tanh({inner})", range(20), "y"),
        reduce(lambda inner, _: f"sech({inner})", range(12), "y"),
        "*".join(f"(1 + abs(y - {k}))" for k in range(20)),
    ],
    ids=["tanh", "sech", "abs"],
)
def test_the_kernel_does_not_double_with_each_level_or_factor(source):
    assert len(kernel_for(slab(f"y'' = {source}"), 1).module.TERMS) < 100
