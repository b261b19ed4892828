import pytest
from hypothesis import given
from hypothesis import strategies as st

import lnsgen
from lnsgen.verification.evaluation.assumptions import Assumptions
from lnsgen.verification.proof.forms import remainder
from lnsgen.verification.proof.pullback import Pullback


def is_proved(left, right):
    """x is positive; a, b and n may have either sign."""
    problem = lnsgen.Problem(
        variables=["x"],
        unknowns=["y"],
        equations={"decay": "y'' = a*b*n*y"},
        conditions={"x = 0": ["y = 1"], "x = 1": ["y = 0"]},
        values={"a": 1, "b": 1, "n": 1},
        profiles={"left": left, "right": right},
    )
    pullback = Pullback(Assumptions(problem))
    first, second = map(pullback.stated, problem.statement.profiles.values())
    return not remainder(first - second).terms


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("x^(n/(n + 1))*x^(1/(n + 1))", "x"),
        ("sqrt(8*x^2*(1 + a))", "2*sqrt(2)*x*sqrt(1 + a)"),
        ("1/(1 + 1/a)", "a/(a + 1)"),
        ("sqrt(a^2)", "abs(a)"),
        ("diff(abs(y)^(n - 1)*y, x)", "n*abs(y)^(n - 1)*y'"),
        ("diff(tanh(a*x), x)", "a*sech(a*x)^2"),
        ("diff(tan(x), x)", "1 + tan(-x)^2"),
        ("exp(2*log(x))", "x^2"),
        ("min(a, b) + max(a, b)", "a + b"),
        ("piecewise(a, x < 2, b)", "a + (b - a)*step(x - 2)"),
    ],
)
def test_true_identities_are_proved(left, right):
    assert is_proved(left, right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("sqrt(a^2)", "a"),
        ("sqrt(a*b)", "sqrt(a)*sqrt(b)"),
        ("(a^2)^n", "a^(2*n)"),
        ("log(a*b)", "log(a) + log(b)"),
        ("asin(sin(x))", "x"),
        ("sqrt(1 + x)", "1 + sqrt(x)"),
    ],
)
def test_false_ones_are_not(left, right):
    assert not is_proved(left, right)


factors = st.sampled_from(["x^n", "sqrt(1 + x*y^2)", "sin(a*x)", "exp(-y)", "abs(y')", "1/(b + y)", "log(x)", "erf(y)"])


@given(factors, factors)
def test_the_product_rule_holds_and_a_slip_in_it_does_not(u, v):
    rule = f"diff({u}, x)*({v}) + ({u})*diff({v}, x)"
    assert is_proved(f"diff(({u})*({v}), x)", rule)
    assert not is_proved(f"diff(({u})*({v}), x)", rule.replace(") + (", ") - (", 1))


def test_a_printed_equation_may_be_a_combination(tmp_path):
    def check(species):
        (tmp_path / "printed.toml").write_text(f"""level = 1\nequations = {{ species = "{species}" }}""")
        return lnsgen.verify("khan_pop", against=tmp_path / "printed.toml").checks[0]

    energy = "Pr*(f*theta' + Nb*phi'*theta' + Nt*theta'^2)"
    assert "combined" in check(f"phi'' + Le*f*phi' - Nt/Nb*{energy} = 0").detail
    assert not check(f"phi'' + Le*f*phi' + Nt/Nb*{energy} = 0").ok
    assert not check(f"theta'' + {energy} = 0").ok
