"""The emitted equations, Jacobians and residuals against the symbolic system, for every kind of problem.

The tests that need the modules of every problem are in this file, so that a parallel run emits them once.
"""

import math
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import sympy
import torch

import lnsgen
from lnsgen.codegen.first_order import first_order
from lnsgen.codegen.lowering import steady
from tests.codegen.modules import NAMES, module, needs_octave, octave, problem, texts

ETA = np.array([0.3, 0.5, 0.8])


def symbolic(expression, system, point):
    """By SymPy's own arithmetic."""
    expression = system.spelt_out(expression)
    return float(expression.xreplace({symbol: sympy.Float(point[symbol.name]) for symbol in expression.free_symbols}))


@cache
def derived(name):
    return steady(lnsgen.derive(problem(name), 2))


def differences(function, array):
    """The derivative by each row, as the second axis."""
    steps = 1e-6 * np.eye(len(array)).reshape(len(array), len(array), *[1] * (array.ndim - 1))
    return np.stack([(function(array + step) - function(array - step)) / 2e-6 for step in steps], axis=1)


@pytest.mark.parametrize("name", NAMES)
def test_fun_and_bc_are_the_symbolic_system_and_their_jacobians_are_right(name):
    code, system = module(name, "scipy"), first_order(derived(name)).system
    y = np.random.default_rng(0).uniform(0.2, 0.9, (len(code.STATE), len(ETA)))
    p, c = np.array(list(code.FREE.values())) + 0.1, code.constants()
    ya, yb, ends = y[:, 0], y[:, 1], np.cumsum(code.ORDERS)
    z = np.insert(y, ends, code.fun(ETA, y, p)[ends - 1], axis=0)
    points = [
        code.VALUES | dict(zip([*code.JETS, *code.FREE, str(system.eta)], [*z[:, k], *p, ETA[k]], strict=True))
        for k in (0, 1)
    ]
    for residual in system.residuals.values():
        assert abs(symbolic(residual, system, points[0])) < 1e-9 * max(np.abs(z).max(), 1)
    sides = points if c.wall < c.edge else points[::-1]
    assert code.bc(ya, yb, p) == pytest.approx([symbolic(c.residual, system, sides[c.side]) for c in system.conditions])

    by_y, *by_p = code.fun_jac(ETA, y, p) if code.FREE else [code.fun_jac(ETA, y)]
    found = [by_y, *code.bc_jac(ya, yb, p), *by_p]
    varied = [(lambda y: code.fun(ETA, y, p, c), y), (lambda ya: code.bc(ya, yb, p, c), ya)]
    varied += [(lambda yb: code.bc(ya, yb, p, c), yb)]
    varied += [(lambda p: code.bc(ya, yb, p, c), p), (lambda p: code.fun(ETA, y, p, c), p)] if code.FREE else []
    for jacobian, (function, array) in zip(found, varied, strict=True):
        np.testing.assert_allclose(jacobian, differences(function, array), 1e-6, 1e-7 * max(np.abs(z).max(), 1))


@pytest.mark.parametrize("name", NAMES)
def test_torch_residuals_are_the_symbolic_ones(name):
    code, system = module(name, "torch"), derived(name)
    rates = torch.linspace(0.3, 0.9, len(code.UNKNOWNS), dtype=torch.float64)
    interior, boundary = code.Residual()(lambda eta: torch.exp(rates * eta) / 2, torch.tensor(ETA)[:, None])

    def point(eta):
        jets = {
            unknown.shifted(order=k).name: rate**k * math.exp(rate * eta) / 2
            for unknown, rate in zip(system.unknowns, rates.tolist(), strict=True)
            for k in range(6)
        }
        return code.VALUES | code.FREE | jets | {str(system.eta): eta}

    assert tuple(map(str, system.unknowns)) == code.UNKNOWNS
    assert interior[1].tolist() == pytest.approx(
        [symbolic(r, system, point(ETA[1])) for r in system.residuals.values()]
    )
    conditions = sorted(system.conditions, key=lambda condition: condition.side)
    ends = [end if math.isfinite(end) else ETA[-1] for end in code.Residual().domain]
    assert boundary.tolist() == pytest.approx([symbolic(c.residual, system, point(ends[c.side])) for c in conditions])


def test_modules_pass_ruff_and_import_neither_lnsgen_nor_sympy(tmp_path):
    for name in NAMES:
        for target in ("scipy", "torch"):
            text = texts(name)[target]
            assert not any(
                f"{verb} {library}" in text for verb in ("import", "from") for library in ("lnsgen", "sympy")
            )
            (tmp_path / f"{name}_{target}.py").write_text(text, encoding="utf-8")
    settings = Path(__file__).parents[2] / "pyproject.toml"
    for command in (["check"], ["format", "--check"]):
        words = [sys.executable, "-m", "ruff", *command, "--no-cache", "--config", settings, tmp_path]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", NAMES)
def test_an_unedited_module_keeps_its_jacobians(name):
    code = module(name, "scipy")
    entry = "stated_solution" if hasattr(code, "stated_solution") else "first_solution"
    with mock.patch.object(code, entry, lambda model, *_: model):
        model = code.solve()
    assert not code.with_current_jacobians(code.BoundModel(model, None, None))[1]


@needs_octave
def test_the_matlab_functions_agree_with_the_scipy_modules(tmp_path):
    script = """f = solve('functions'); c = f.constants(); m = f.layout(); p = m.free + 0.1; eta = [0.3, 0.5];
        y = 0.55 + sin((1:sum(m.orders))' * [1, 2])/3; r = cell(1, 7);
        r{1} = f.fun(eta, y, p, c); r{2} = f.bc(y(:, 1), y(:, 2), p, c);
        [r{3:4}] = f.fun_jac(eta(1), y(:, 1), p, c); [r{5:7}] = f.bc_jac(y(:, 1), y(:, 2), p, c);
        r = sprintf('%.17g ', cell2mat(cellfun(@(part) part(:)', r, 'UniformOutput', false)))"""
    for name, printed in octave(tmp_path, dict.fromkeys(NAMES, script)).items():
        code, eta = module(name, "scipy"), np.array([0.3, 0.5])
        y, p = 0.55 + np.sin(np.outer(np.arange(len(code.STATE)) + 1, [1, 2])) / 3, np.add([*code.FREE.values()], 0.1)
        way = 1 if code.constants().edge > code.constants().wall else -1  # bvp4c's mesh runs from the wall
        slopes, (by_ya, by_yb, *by_p) = code.fun_jac(eta[:1], y[:, :1], p), code.bc_jac(*y.T[::way], p)
        parts = [code.fun(eta, y, p), code.bc(*y.T[::way], p), *(slopes if code.FREE else [slopes])]
        expected = np.concatenate([part.ravel("F") for part in (*parts, *(by_ya, by_yb)[::way], *by_p)])
        np.testing.assert_allclose(np.array(printed.split(), dtype=float), expected, 1e-10, 1e-12, err_msg=name)
