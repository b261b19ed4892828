"""How strongly the outputs depend on the parameters: at one point, and over a box."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lnsgen.codegen.loading import bind
from lnsgen.errors import SpecError
from lnsgen.numerics.certify.arguments import parameters_at_breaks
from lnsgen.numerics.options import checked_seed, whole_number
from lnsgen.solvers.sensitivity import EXTRAPOLATED
from lnsgen.studies.inference.finding import Finding
from lnsgen.studies.inference.response import Response
from lnsgen.studies.setting import Setting, checked_box

if TYPE_CHECKING:
    from lnsgen.studies.inference.sobol import Sobol

MOST_SAMPLES = 65536
LOSS = 100  # a derivative has about two digits fewer than its solution
EXACT_ERROR, DIFFERENCE_ERROR = 1e-8, 1e-5  # the least that is claimed of each kind of derivative
NO_DIGIT = 0.1  # a derivative with a larger error, as at a fold, may be infinite
ROUGH = 1e-6  # a solution with a larger error has no derivatives that could be called exact


@dataclass(frozen=True)
class Sensitivities(Finding):
    derivatives: dict[str, dict[str, float]]  # by output, then by parameter; NaN where there is none
    exact: bool  # false if some are differences, or extrapolated, or those of a rough solution
    sobol: "Sobol | None"
    derivative_error: float  # relative

    @property
    def elasticities(self) -> dict[str, dict[str, float]]:
        """The relative change of each output for a relative change of each parameter."""
        values, outputs = self.solution.values, self.solution.outputs
        return {
            output: {name: slope * values[name] / (outputs[output] or math.nan) + 0.0 for name, slope in row.items()}
            for output, row in self.derivatives.items()
        }

    def findings(self) -> dict[str, Any]:
        return super().findings() | {"elasticities": self.elasticities, "sobol": self.sobol and asdict(self.sobol)}


def sensitivity(
    problem: Any,
    by: str | Iterable[str] | None = None,
    level: int | str | None = None,
    closure: str = "derivative",
    values: Mapping[str, Any] | None = None,
    tol: float | None = None,
    eta_max: float | None = None,
    *,
    over: Mapping[str, tuple[float, float]] | None = None,
    samples: int = 2048,
    seed: int = 0,
) -> Sensitivities:
    """The outputs' derivatives by the parameters in `by`: by default those in `over`, or else all.

    The result says whether they are `exact`, and gives their `derivative_error`. With `over`,
    which gives parameters ranges, the result also has Sobol indices, from at most `samples` solutions. The other
    arguments are those of `solve`.
    """
    setting = Setting.checked(problem, level, closure, values, "spectral", tol, eta_max)
    samples, seed = whole_number("samples", samples, 32, MOST_SAMPLES), checked_seed(seed)
    box = {} if over is None else checked_box(setting, over)
    setting = setting.with_defaults({name: sum(ends) / 2 for name, ends in box.items()})
    finite = [name for name, value in setting.known.items() if math.isfinite(value)]
    constants = setting.problem.statement.dimensional
    # A group cannot vary apart from the constants that it is made of.
    following = {
        other for name in constants if name in finite for other in setting.dependents(name, setting.known[name])
    }
    usual = [name for name in box or finite if name in finite and (box or name not in following)]
    names = setting.parameters(usual if by is None else by)
    setting.check_others()
    if infinite := [name for name in names if name not in finite]:
        raise SpecError(f"{infinite[0]} is infinite, so there is no derivative by it. Give it a finite value.")
    if not names and not box:
        raise SpecError("There is no parameter with a finite value to take a derivative by.")

    response, x = Response(setting, names), np.array([setting.known[name] for name in names])
    (solution,) = response.solutions(x)
    solution = replace(solution, case=replace(solution.case, values=setting.known | solution.values))
    scales = np.where(x == 0, 1, np.minimum(100 * np.abs(x), 0.1))
    matrix = response.jacobian(x, scales, order=4)
    for k in np.flatnonzero(np.isin(names, [*parameters_at_breaks(bind(solution.case))])):
        matrix[response.kinks(x, int(k), max(abs(x[k]), scales[k])), k] = np.nan
    inherited = max(LOSS, response.amplification) * solution.error
    matrix[~np.isfinite(matrix) | (response.amplification * solution.error > NO_DIGIT)] = np.nan
    rows = zip(solution.outputs, (matrix + 0.0).tolist(), strict=True)
    derivatives = {output: dict(zip(names, row, strict=True)) for output, row in rows}
    sobol = None
    if box:
        from lnsgen.studies.inference.sobol import sobol_indices

        sobol = sobol_indices(Response(setting, list(box)).anchored(box), box, samples, seed)
    extrapolated = solution.profiles.power_tail
    error = max(inherited, EXACT_ERROR if response.exact else DIFFERENCE_ERROR, EXTRAPOLATED * extrapolated)
    exact = response.exact and not extrapolated and inherited <= LOSS * ROUGH
    return Sensitivities(solution, derivatives, exact, sobol, error)
