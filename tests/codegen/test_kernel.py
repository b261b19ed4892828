"""The emitted kernel against SymPy's own evaluation, and its cache."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy

import lnsgen
from lnsgen.codegen.loading import bind
from lnsgen.codegen.series import with_series
from lnsgen.derivation.passes.structure import reduce_index
from lnsgen.numerics.case import Case
from lnsgen.spec.loading.loader import bundled
from lnsgen.storage.files import cached_text
from tests.specs import WITHOUT_LEVELS

xi, k = sympy.symbols("xi k")


@pytest.mark.parametrize("spec", sorted(bundled().keys() - WITHOUT_LEVELS))
def test_residuals_and_partial_derivatives(spec):
    problem = lnsgen.load(spec)
    bound, system = bind(Case(problem, 2)), reduce_index(lnsgen.derive(problem, 2))[0]
    kernel = bound.kernel
    z = np.random.default_rng(0).uniform(0.2, 0.9, (len(kernel.jets), 1))
    point = {**bound.values, **dict(zip(kernel.jets, z[:, 0], strict=True)), kernel.eta: 0.7}
    rows = [*system.residuals.values(), *(condition.residual for condition in system.conditions)]
    rows = [system.spelt_out(row) for row in rows]

    def exact(row, moved=None, step=0):
        numbers = {
            symbol: sympy.Float(point[symbol.name], 40) + step * int(symbol.name == moved)
            for symbol in row.free_symbols
        }
        return row.xreplace(numbers)

    residuals, partials = bound.linearise(z, np.array([0.7]))
    assert residuals[:, 0] == pytest.approx([float(exact(row)) for row in rows], rel=1e-12, abs=1e-13)
    found = dict(zip(zip(kernel.partial_rows, kernel.partial_jets, strict=True), partials[:, 0], strict=True))
    step = sympy.Float(1e-15, 40)
    for number, row in enumerate(rows):
        for name in {symbol.name for symbol in row.free_symbols} & set(kernel.jets):
            slope = float((exact(row, name, step) - exact(row, name, -step)) / (2 * step))
            assert found[number, kernel.jets.index(name)] == pytest.approx(slope, rel=1e-11, abs=1e-13)


@pytest.mark.parametrize("order", range(5))
@pytest.mark.parametrize(
    "function",
    [
        sympy.sin(xi) / xi,
        xi * sympy.cos(xi) / sympy.sin(xi),
        sympy.log(1 + xi) / xi,
        (sympy.exp(k * xi) - 1) / xi,
        (1 - sympy.cos(xi)) / (xi * sympy.sin(xi)),
    ],
)
def test_a_removable_singularity_is_accurate_at_every_station(function, order):
    derivative = function.diff(xi, order)
    guarded = sympy.lambdify((xi, k), with_series(derivative, xi), "math")
    for station in (0.0, 1e-9, 1e-4, 0.03, 0.09, 0.3, 0.49, 0.51, 1.5):
        exact = derivative.xreplace({xi: sympy.Float(station or 1e-30, 300), k: 3})
        assert guarded(station, 3) == pytest.approx(float(exact), rel=2e-9, abs=1e-25)


def test_a_true_pole_is_left_alone():
    assert with_series(sympy.cos(xi) / xi, xi) == sympy.cos(xi) / xi


def test_a_cached_solve_imports_no_heavy_library():
    script = (
        "import sys, lnsgen; lnsgen.solve('williamson_cylinder_frozen', level=1);"
        "print(sorted({'sympy', 'torch', 'jinja2', 'matplotlib', 'xarray'} & set(sys.modules)))"
    )
    lnsgen.solve("williamson_cylinder_frozen", level=1)
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_changed_parent_is_derived_again(cli, tmp_path):
    (tmp_path / "child.toml").write_text('extends = "parent.toml"')
    for rate in (2, 3):
        (tmp_path / "parent.toml").write_text(
            f'variables = ["x"]\nunknowns = ["f"]\nequations.decay = "f_xx = {rate**2}*f"\n'
            '[conditions]\n"x = 0" = ["f = 1"]\n"x = inf" = ["f = 0"]'
        )
        assert lnsgen.solve("child.toml").outputs["f'"] == pytest.approx(-rate)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LNSGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_cache_is_private_and_kept(cache):
    assert [cached_text("key", lambda text=text: text) for text in "ab"] == ["a", "a"]
    assert os.name != "posix" or cache.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: b"\xff" + data])
def test_a_damaged_entry_is_made_again(cache, damage):
    cached_text("key", lambda: "first")
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached_text("key", lambda: "second") == "second"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_folder_that_others_may_write_to_is_not_trusted(cache):
    cached_text("key", lambda: "first")
    cache.chmod(0o777)
    assert cached_text("key", lambda: "second") == "second"


def test_a_cache_that_cannot_be_made_only_costs_time(cache):
    cache.write_text("a file in the way")
    assert cached_text("key", lambda: "text") == "text"


def test_concurrent_writers_leave_one_whole_entry(cache):
    with ThreadPoolExecutor(8) as pool:
        texts = set(pool.map(lambda _: cached_text("key", lambda: "x" * 100_000), range(32)))
    assert texts == {"x" * 100_000}
    assert len(list(cache.iterdir())) == 1
