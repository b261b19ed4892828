import numpy as np
import pytest

import lnsgen
from lnsgen.codegen.loading import bind
from lnsgen.numerics.case import Case
from lnsgen.numerics.grids.grid import Grid
from lnsgen.solvers.spectral.collocation import collocation
from lnsgen.solvers.spectral.factors import BlockFactors, Factors, factors_of
from tests.solvers.problems import ode

SPECIES = [f"c{k}" for k in range(6)]


@pytest.fixture(scope="module")
def mixture():
    """A flow that carries six species, each of which drives it. One condition holds two fields."""
    equations = {"f": f"f''' + f*f'' + {' + '.join(SPECIES)} = 0"}
    equations |= {c: f"{c}'' + {k + 1}*f*{c}' + k*{c} = 0" for k, c in enumerate(SPECIES)}
    wall = ["f' = 0", *(f"{c} = 1" for c in SPECIES), "f = c0'/10"]
    return ode(equations, wall, [f"{c} = 0" for c in ["f'", *SPECIES]], "f''", (0, 3), values={"k": 0})


@pytest.mark.parametrize("seed", range(6))
def test_block_factors_agree_with_dense_ones(mixture, seed):
    random = np.random.default_rng(seed)
    bound = bind(Case(lnsgen.load(mixture), 1, values={"k": random.uniform(0, 20)}))
    system = collocation(bound.kernel, Grid(40 + seed, 0.0, 3.0))
    z = random.uniform(-1, 1, (len(bound.kernel.jets), 1)) * np.exp(-system.eta)
    matrix, right = system.jacobian(system.linearise(bound, z)[1]), random.normal(size=(system.size, 2))
    blocked, dense = factors_of(system, matrix.copy()), Factors(matrix.copy())
    assert isinstance(blocked, BlockFactors)
    assert blocked.sign == dense.sign == np.linalg.slogdet(matrix)[0]
    assert blocked.solve(right) == pytest.approx(dense.solve(right), rel=1e-6, abs=1e-8)
