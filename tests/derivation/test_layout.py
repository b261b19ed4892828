"""What is printed reads as the literature does, and means what was derived."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import I

import lnsgen
from lnsgen.derivation.algebra.operators import IMAGINARY_UNIT
from lnsgen.derivation.printing.listing import as_dict
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.standard_form.reading import as_stated
from lnsgen.spec.loading.loader import bundled
from lnsgen.spec.syntax.notation import read_number
from lnsgen.spec.syntax.symbolic import Printer
from tests.derivation.support import expression, plain
from tests.specs import WITHOUT_LEVELS


@pytest.mark.parametrize(
    ("spec", "name", "printed"),
    [
        ("falkner_skan", "momentum", "f''' + f*f'' + beta*(1 - f'^2) = 0"),
        ("merkin_cylinder", "momentum", "f''' + f*f'' - f'^2 + sin(xi)/xi*theta = xi*(f'*f'_xi - f''*f_xi)"),
        ("merkin_cylinder", "energy", "theta'' + Pr*f*theta' = Pr*xi*(f'*theta_xi - theta'*f_xi)"),
    ],
)
def test_equation(spec, name, printed):
    assert as_dict(lnsgen.derive(spec, "full"))["equations"][name] == printed


def test_common_factors_stay_together():
    text = str(lnsgen.derive("williamson_cylinder", 2))
    assert "(1 + 4*Rd/3)*theta''" in text
    assert "(xi*cos(xi) - sin(xi))/xi^2*(theta + N*phi)" in text
    assert "(1 + xi*cot(xi))*f*f''" in str(lnsgen.derive("carreau_sphere", 1))


@pytest.mark.parametrize("spec", bundled())
def test_the_text_is_the_residual(spec):
    level = "full" if spec in WITHOUT_LEVELS else 2
    system = replace(as_stated(lnsgen.derive(spec, level)), abridge=None)  # with functions of xi spelt out
    equations = system.equations
    for name, text in as_dict(system)["equations"].items():
        left, right = text.split(" = ")
        difference = expression(f"{left} - ({right})") - plain(system.residuals[name].xreplace({IMAGINARY_UNIT: I}))
        difference = difference.xreplace({sympy.Symbol("pi"): sympy.pi})
        point = {symbol: 0.3 + 0.01 * k for k, symbol in enumerate(sorted(difference.free_symbols, key=str))}
        assert abs(difference.xreplace(point)) < 1e-12
        equation = equations[name]
        assert (equation.lhs - equation.rhs - system.residuals[name]).expand() == 0


def test_the_command_says_how_underscores_were_read(cli):
    text = cli("derive", "merkin_cylinder").stdout
    derivatives, constants = text.split("Read as derivatives")[1].split("Read as constants")
    assert "u_yy" in derivatives and "T_inf" in constants


def test_the_command_writes_json_and_latex_and_overwrites_nothing(cli, tmp_path):
    assert "energy_xi" in json.loads(cli("derive", "merkin_cylinder", "--json").stdout)["equations"]
    assert cli("derive", "merkin_cylinder", "--format", "latex", "-o", "a.tex").exit_code == 0
    assert cli("derive", "howarth", "-o", "a.tex").exit_code == 2
    assert r"\frac{\sin \xi}{\xi}" in (tmp_path / "a.tex").read_text()


def test_functions_of_xi_keep_their_names_and_numbers_print_as_typed():
    problem = lnsgen.load(Path(__file__).parent / "specs" / "wavy_wall.toml")
    parts = as_dict(lnsgen.derive(problem, 2))
    text = " ".join(parts["equations"].values())
    assert "sigma''" in text and "N'" in text and "cos" not in text and len(text) < 900
    assert set(re.findall(r"\d+\.\d+|\d{3,}", text)) == {"997.1", "0.613", "2.5"}
    assert parts["abbreviations"] == {
        "rho_nf": "(1 - phi)*997.1 + phi*8933",
        "sigma": "a*sin(2*pi*xi)",
        "N": "1 + sigma'^2",
    }
    assert "sigma is in units of L." in parts["notes"]


@given(
    st.recursive(
        st.sampled_from(sympy.symbols("a b")) | st.fractions(-3, 3, max_denominator=7).map(sympy.S),
        lambda parts: st.builds(
            lambda kind, x, y: kind(x, y),
            st.sampled_from(
                [sympy.Add, sympy.Mul, lambda x, y: x / (3 + y**2), lambda x, y: (1 + x**2) ** -sympy.sin(y)]
            ),
            parts,
            parts,
        ),
        max_leaves=6,
    )
)
def test_printed_expressions_read_back_as_they_were(formula):
    point = dict(zip(sympy.symbols("a b"), (0.3, -0.7), strict=True))
    for text in (written(formula), Printer("outputs").text(formula)):
        typed = re.sub(r"\bb\b", "(-0.7)", re.sub(r"\ba\b", "0.3", text))
        assert read_number(typed, "") == pytest.approx(float(formula.subs(point)), abs=1e-9)
