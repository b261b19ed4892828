"""The full PDE's outputs, checked by the box scheme of the generated SciPy module."""

from dataclasses import dataclass

import numpy as np

from lnsgen import progress
from lnsgen.codegen.loading import bind
from lnsgen.errors import LnsgenError
from lnsgen.numerics.certify.scale import SAFETY
from lnsgen.numerics.functionals import error_scale
from lnsgen.numerics.solution import Solution
from lnsgen.solvers.marching.outputs import IntegratedKernel
from lnsgen.solvers.scipy.box.method import march_with_scipy

TOLERANCE = 1e-4  # its three coarsest meshes mostly reach this, and each further one costs four times as much
LEAST_ERROR = 1e-6  # below this, so few meshes do not estimate their error reliably


@dataclass(frozen=True)
class SecondMarch:
    outputs: dict[str, float]
    distance: float  # the worst output's, relative
    allowed: float  # by the errors of the two marches

    @property
    def agrees(self) -> bool:
        return self.distance <= self.allowed

    def __str__(self) -> str:
        verb = "agrees within" if self.agrees else "differs by"
        return f"An independent march by the box scheme {verb} {self.distance:.0e} (tolerance {self.allowed:.0e})."


def march_again(full: Solution) -> SecondMarch | None:
    """None if the box scheme has no answer."""
    progress.report("Checking the march by the box scheme")
    try:
        second = march_with_scipy(full.case, TOLERANCE)
    except LnsgenError:
        return None
    kernel, (ours, theirs) = bind(full.case).kernel, (np.array(list(each.outputs.values())) for each in (full, second))
    bound = IntegratedKernel(kernel, full.values, np.ones(kernel.along))
    with np.errstate(all="ignore"):
        scale = error_scale(bound, full.profiles.grid, full.profiles.z, ours)
    distance = float(scale.relative(theirs - ours).max(initial=0))
    return SecondMarch(second.outputs, distance, SAFETY * max(second.error + full.error, LEAST_ERROR))
