"""A generated module, edited as its user would."""

import math
import re

import pytest

from tests.codegen.modules import loaded, module, texts


def test_the_order_of_the_values_does_not_matter():
    text = texts("khan_pop")["scipy"]
    turned = text.replace("\nPINNED =", "\nVALUES = dict(reversed(VALUES.items()))\nPINNED =", 1)
    assert loaded(turned).solve().outputs == pytest.approx(module("khan_pop", "scipy").solve().outputs, rel=1e-9)


def test_a_new_parameter_in_fun_is_solved_for_with_the_old_jacobian():
    text = texts("suction_sheet")["scipy"].replace("VALUES = {", 'VALUES = {"M": 1.0, ', 1)
    edited = loaded(re.sub(r"    d3f = ", "    d3f = c.M*df + ", text, count=1))
    result = edited.solve({"M": 3, "S": 2.5})
    assert result.outputs["shear"] == pytest.approx((2.5 + math.sqrt(2.5**2 - 4 + 4 * 3)) / 2, rel=1e-8)
    assert "fun_jac" in result.notes[-1]


def test_an_edited_condition_is_noticed_too():
    text = texts("falkner_skan")["scipy"]
    slip = loaded(re.sub(r"(at_wall = \[.*?)\bdf\b", r"\1df - ya[2]/2", text, count=1)).solve()
    assert slip.profile("f'", 0) == pytest.approx(slip.profile("f''", 0) / 2) and "bc_jac" in slip.notes[-1]
