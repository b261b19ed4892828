"""The examples against COLNEW, with their equations and exact Jacobians compiled from C.

It needs a C compiler and Debian's `scilab-minimal-bin`, whose library holds COLNEW. Neither side's code generation is
timed. COLNEW starts from the true values at the ends, and runs with its best number of collocation points.
"""

import ctypes
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sympy import Expr, Matrix, S, Symbol, ccode, cse, exp

import lnsgen
from benchmarks.examples import truncated_examples
from benchmarks.timing import duration, medians, print_table, ratio
from lnsgen.codegen.first_order import first_order
from lnsgen.derivation.algebra.jets import jets_in

SCILAB = Path("/usr/bin/scilab-cli-bin")  # one of its libraries holds COLNEW, and needs the others
ETA_MAX = 12
TOLERANCE = 1e-9  # the default of `solve`
ROUNDING = 1e-12  # errors below this count as equal
MOST_ORDER = 4  # of an equation that COLNEW takes
X = Symbol("x")

SOURCE = """
#include <math.h>
static void fsub(double *at, double *z, double *out) {{ double x = *at; {fsub} }}
static void dfsub(double *at, double *z, double *out) {{ double x = *at; {dfsub} }}
static void gsub(int *i, double *z, double *out) {{ switch (*i) {{ {gsub} }} }}
static void dgsub(int *i, double *z, double *out) {{ switch (*i) {{ {dgsub} }} }}
static void start(double x, double *out) {{ {start} }}
static void highest(double x, double *out) {{ {highest} }}
static void guess(double *at, double *z, double *top) {{ start(*at, z); highest(*at, top); }}

enum {{ N = {size}, REALS = 4000000, INTEGERS = 200000 }};
static double fspace[REALS];
static int ispace[INTEGERS];
void colnew_(), appsln_();

int solve(int points, double tolerance, double *wall) {{
    int orders[] = {{ {orders} }}, count = sizeof orders / sizeof *orders, controlled[N], flag;
    int options[] = {{ 1, points, 0, N, REALS, INTEGERS, 1, 0, 1, 0, 0 }};
    double places[] = {{ {places} }}, left = {left}, right = {right}, tolerances[N], fixed;
    for (int k = 0; k < N; k++) controlled[k] = k + 1, tolerances[k] = tolerance;
    colnew_(&count, orders, &left, &right, places, options, controlled, tolerances, &fixed, ispace, fspace, &flag,
            fsub, dfsub, gsub, dgsub, guess);
    if (flag == 1) appsln_(&left, wall, fspace, ispace);
    return flag;
}}
"""


def assignments(expressions: Sequence[Expr]) -> str:
    shared, results = cse([each.evalf(17) for each in expressions], map(Symbol, map("t{}".format, range(10**6))))
    lines = [f"double {name} = {ccode(value)};" for name, value in shared]
    return " ".join(lines + [f"out[{k}] = {ccode(value)};" for k, value in enumerate(results)])


def cases(bodies: Sequence[Sequence[Expr]]) -> str:
    return " ".join(f"case {k}: {{ {assignments(body)} return; }}" for k, body in enumerate(bodies, 1))


def compiled(problem: lnsgen.Problem, level: int, exact: lnsgen.Solution) -> Callable[[int, float], float]:
    """COLNEW as a function of its collocation points and tolerance. It returns the error of the state at the wall."""
    form = first_order(lnsgen.derive(problem, level=level))
    system = form.system
    if system.free or system.stated or max(form.orders.values()) > MOST_ORDER:
        raise NotImplementedError
    numbers = {symbol: exact.values[symbol.name] for symbol in system.parameters}
    for name, expression in system.abbreviations.items():
        numbers[name] = expression.subs(numbers)
    z = [Symbol(f"z[{k}]") for k in range(len(form.state))]
    names = {**numbers, system.eta: X, **dict(zip(form.state, z, strict=True))}
    names |= {jet: S.Zero for each in system.all_residuals for jet in jets_in(each) if jet.time}
    residuals = Matrix(list(system.residuals.values())).xreplace(names)
    tops = residuals.jacobian(form.highest).LUsolve(-residuals.xreplace(dict.fromkeys(form.highest, 0)))

    left = float(system.wall.subs(numbers))
    right = left + ETA_MAX if system.domain[-1].is_infinite else float(system.domain[-1].subs(numbers))
    conditions = sorted(system.conditions, key=lambda condition: condition.side)
    places = [(left, right)[condition.side] for condition in conditions]
    g = [each.residual.xreplace(names).subs(X, place) for each, place in zip(conditions, places, strict=True)]
    ends = np.array([exact.profile(jet.name, [left, right]) for jet in form.state])
    share = exp(left - X) if system.domain[-1].is_infinite else (right - X) / (right - left)
    start = [wall * share + edge * (1 - share) for wall, edge in ends]
    source = SOURCE.format(
        fsub=assignments(tops),
        dfsub=assignments(tops.jacobian(z).T),  # by columns
        gsub=cases([[each] for each in g]),
        dgsub=cases([[each.diff(jet) for jet in z] for each in g]),
        start=assignments(start),
        highest=assignments([start[k - 1].diff(X) for k in np.cumsum(list(form.orders.values()))]),
        size=len(z),
        orders=", ".join(map(str, form.orders.values())),
        places=", ".join(map(str, places)),
        left=left,
        right=right,
    )
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-O2", "-shared", "-fPIC", "-std=gnu11", "-xc", "-", "-o", f"{folder}/peer.so", "-lm"]
        libraries = re.findall(r"/\S+/libsci\S+", subprocess.check_output(["ldd", SCILAB], text=True))
        command += [f"-Wl,-rpath,{Path(libraries[0]).parent},--no-as-needed", "-xnone", *libraries]
        subprocess.run(command, input=source, text=True, check=True)
        library = ctypes.CDLL(f"{folder}/peer.so")

    def solve(points: int, tolerance: float) -> float:
        wall = np.full(len(z), np.nan)
        library.solve(points, ctypes.c_double(tolerance), wall.ctypes)
        return float(np.abs(wall - ends[:, 0]).max() / np.abs(ends[:, 0]).max())

    return solve


def fastest(peer: Callable[[int, float], float], tolerances: Sequence[float], error: float) -> Callable[[], float]:
    """Of the settings that are as accurate as `error`. Raises `NotImplementedError` if none is."""
    tries = [partial(peer, points, tolerance) for points in (5, 6, 7) for tolerance in tolerances]
    if not (good := [each for each in tries if each() <= error]):
        raise NotImplementedError
    return good[int(np.argmin(medians(*good, rounds=1, repeats=2)))]


def rows() -> Iterator[tuple[float, list[str]]]:
    for name, problem in truncated_examples().items():
        for level in (1, 2) if problem.statement.xi else (1,):
            system = lnsgen.derive(problem, level=level)
            cut = system.domain[-1].is_infinite and system.wall.is_number
            ours = partial(lnsgen.solve, problem, level=level, eta_max=float(system.wall) + ETA_MAX if cut else None)
            try:
                peer = compiled(problem, level, ours(tol=1e-12))
                asked = fastest(peer, [TOLERANCE], TOLERANCE)
                tuned = fastest(peer, np.logspace(-3, -10, 8), ROUNDING)
            except (NotImplementedError, lnsgen.LnsgenError):
                continue
            own, *theirs = medians(ours, asked, tuned, rounds=5, repeats=3)
            cells = [cell for time in theirs for cell in (duration(time), ratio(time / own))]
            yield theirs[0] / own, [f"`{name}`", str(level), duration(own), *cells]


def main() -> None:
    if not SCILAB.exists():
        print("COLNEW is missing. Install Debian's scilab-minimal-bin.")
        return
    header = ("Example", "Level", "`solve`", "COLNEW, same tolerance", "Times faster", "Tuned", "Times faster")
    print_table(header, [cells for _, cells in sorted(rows())])
