"""From boundary-layer PDEs to verified local non-similarity systems, solvers and networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.1"

# Each name is imported on first use, so that a command pays for SymPy or PyTorch only if it needs them.
# Methods such as `solution.plot()` call these names, so a record imports nothing of what draws or saves it.
_HOMES = {
    "LnsgenError": "errors",
    "SolveError": "errors",
    "SpecError": "errors",
    "Problem": "spec.problem",
    "load": "spec.loading.loader",
    "integral": "spec.syntax.symbolic",
    "mean": "spec.syntax.symbolic",
    "at": "spec.syntax.symbolic",
    "peak": "spec.syntax.symbolic",
    "scale": "derivation.rescaling.api",
    "derive": "derivation.driver",
    "System": "derivation.system",
    "verify": "verification.driver",
    "generate": "reports.generation",
    "solve": "solvers.driver",
    "branch": "solvers.bifurcation.driver",
    "Solution": "numerics.solution",
    "train": "studies.training",
    "sweep": "studies.sweep.driver",
    "sensitivity": "studies.inference.sensitivities",
    "fit": "studies.inference.fitting",
    "optimize": "studies.inference.optimisation",
    "measure_truncation": "solvers.truncation",
    "save_result": "studies.saved",
    "load_result": "studies.saved",
    "run": "reports.job",
    "plot": "reports.display",
    "table": "reports.display",
    "as_html": "reports.display",
    "as_latex": "reports.display",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from lnsgen.derivation.driver import derive as derive
    from lnsgen.derivation.rescaling.api import scale as scale
    from lnsgen.derivation.system import System as System
    from lnsgen.errors import LnsgenError as LnsgenError
    from lnsgen.errors import SolveError as SolveError
    from lnsgen.errors import SpecError as SpecError
    from lnsgen.numerics.solution import Solution as Solution
    from lnsgen.reports.display import as_html as as_html
    from lnsgen.reports.display import as_latex as as_latex
    from lnsgen.reports.display import plot as plot
    from lnsgen.reports.display import table as table
    from lnsgen.reports.generation import generate as generate
    from lnsgen.reports.job import run as run
    from lnsgen.solvers.bifurcation.driver import branch as branch
    from lnsgen.solvers.driver import solve as solve
    from lnsgen.solvers.truncation import measure_truncation as measure_truncation
    from lnsgen.spec.loading.loader import load as load
    from lnsgen.spec.problem import Problem as Problem
    from lnsgen.spec.syntax.symbolic import at as at
    from lnsgen.spec.syntax.symbolic import integral as integral
    from lnsgen.spec.syntax.symbolic import mean as mean
    from lnsgen.spec.syntax.symbolic import peak as peak
    from lnsgen.studies.inference.fitting import fit as fit
    from lnsgen.studies.inference.optimisation import optimize as optimize
    from lnsgen.studies.inference.sensitivities import sensitivity as sensitivity
    from lnsgen.studies.saved import load_result as load_result
    from lnsgen.studies.saved import save_result as save_result
    from lnsgen.studies.sweep.driver import sweep as sweep
    from lnsgen.studies.training import train as train
    from lnsgen.verification.driver import verify as verify


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lnsgen' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"lnsgen.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
