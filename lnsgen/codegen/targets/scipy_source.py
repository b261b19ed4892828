"""The SciPy target: functions for solve_bvp, and a solver that needs nothing else."""

from lnsgen.codegen.arguments import feature_arguments, outputs_may_cancel
from lnsgen.codegen.printing.bodies import Bodies
from lnsgen.codegen.printing.dialects import NumPyDialect
from lnsgen.codegen.standalone import Subject
from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.numerics.certify.features import BREAK

# The files whose text follows the equations, each after those that it needs.
SEARCH = "boundaries values settings tail fitting backend neighbours corrector continuation diagnosis routes strategy"
RUNTIME = (
    "numerics/determinant.py",
    "numerics/certify/scale.py",
    "numerics/certify/agreement.py",
    "numerics/certify/jitter.py",
    *(f"numerics/search/{name}.py" for name in SEARCH.split()),
    *(f"solvers/scipy/{name}.py" for name in ("model", "edits", "meshes", "accuracy", "backend", "checks", "result")),
)
STATED = ("numerics/unfolding.py", "solvers/scipy/stated.py")
FEATURES = "numerics/certify/features.py"


def scipy_source(subject: Subject) -> str:
    bodies = Bodies(subject.form, NumPyDialect)
    wall, edge = subject.system.domain
    rising = edge.is_infinite or ((edge - wall).is_number and edge > wall)
    must = subject.guards
    dropped = {name: rest for name, rest in must.zero_if_infinite.items() if rest != must.zero.get(name)}
    system, every = subject.system, feature_arguments(subject.system)
    arguments = [(kind, each) for kind, each in every if system.eta in symbols_in(each) and not jets_in(each)]
    narrowing = [(kind, each) for kind, each in every if kind != BREAK and jets_in(each)]
    unknowns = list(subject.form.orders)
    return subject.render(
        "scipy/module.py.jinja",
        bodies.writer,
        bodies=bodies,
        form=subject.form,
        parents=tuple(unknowns.index(unknown.parent) for unknown in unknowns),
        arguments=arguments,
        argument_block=bodies.writer.block(each for _, each in arguments),
        narrowing=narrowing,
        narrowing_block=bodies.writer.block(each for _, each in narrowing),
        cancels=outputs_may_cancel(system),
        runtime=(*RUNTIME, *[FEATURES] * bool(arguments or narrowing), *STATED * bool(subject.system.stated)),
        folds=[[bodies.writer.constant(end) for end in fold] for fold in subject.system.folds],
        rising=bool(rising),
        dropped={name: bodies.writer.constant(rest) for name, rest in dropped.items()},
    )
