"""Streamlines and isotherms in the physical plane, on the body's shape where the spec gives one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lnsgen.errors import SpecError
from lnsgen.reports.family import Family, Unsuited, chosen
from lnsgen.reports.figures.panels import Array, Contours
from lnsgen.reports.labels import symbol
from lnsgen.reports.naming import NAMING
from lnsgen.reports.plane.evaluation import Evaluator, leaves
from lnsgen.reports.plane.mapping import Plane, map_to_plane
from lnsgen.spec.problem import Problem
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.tree import ZERO, Derivative, Name, Node, Sum, names_in, walk

STREAM = "stream"  # the name of the streamlines' panel
START = 0.05  # the share of the wall whose values are left out of the scale, if the start is singular
DISTANCE = "distance"  # in `shape`: 0 at the wall and 1 at the drawn edge


def streamlines(family: Family, names: Sequence[str] | None) -> list[Contours]:
    """The streamlines; then the contours of each field that is no velocity, such as the temperature."""
    problem, statement = family.solutions[0].problem, family.statement
    along, stream = _stream_function(problem)
    scalars = _scalars(statement, stream)
    names = chosen(names, [STREAM, *scalars], "field")
    with np.errstate(all="ignore"):
        plane = map_to_plane(family, along, [*stream, *map(Name, scalars)])
        blank = _on_shape(problem, plane) if "x" in _shape(problem) else _flat(statement, plane, along)
        panels = []
        for name in names:
            label, z = _stream(plane, stream) if name == STREAM else _scalar(plane, name)
            z = np.vstack([z[::-1], z[:1] * np.nan, z]) if len(blank.x) > len(z) else z
            panels.append(replace(blank, label=label, z=z, filled=name != STREAM))
    return panels


def _shape(problem: Problem) -> dict[str, str]:
    shape = problem.tables.get("shape", {})
    if ("x" in shape) != ("y" in shape) or shape.get("mirror", "x") not in ("x", "y"):
        raise SpecError('shape needs both x and y, and its mirror is "x" or "y".')
    return shape


def _stream_function(problem: Problem) -> tuple[str, list[Node]]:
    """The variable along the wall; and ψ, or else the two terms of continuity, which are ψ_y and -ψ_x."""
    statement = problem.statement
    *others, across = statement.variables
    if others and (text := _shape(problem).get(STREAM)):
        return next(name for name in others if name != statement.time), [problem.scope.expression(text, "shape.stream")]
    slopes = [part for node in statement.substitution.values() for part in walk(node) if isinstance(part, Derivative)]
    for slope in slopes:
        if len(slope.by) == 1 and slope.by[0] in others and Derivative(slope.operand, (across,)) in slopes:
            return slope.by[0], [slope.operand]
    if "psi" in statement.unknowns and statement.xi in others:
        return str(statement.xi), [Name("psi")]
    for equation in statement.equations.values():
        match equation.left:
            case Sum((Derivative(first, (one,)), Derivative(second, (other,)))):
                if equation.right == ZERO and across in (one, other) and one != other:
                    return (one, [first, second]) if other == across else (other, [second, first])
    raise Unsuited(
        "Streamlines need a flow in a plane: a stream function in `substitution`, an unknown psi, an equation of "
        'continuity such as u_x + v_y = 0, or a formula such as stream = "x*f" in the table `shape`.'
    )


def _scalars(statement: Statement, stream: list[Node]) -> list[str]:
    """The fields that hold none of the stream function's unknowns."""
    flow, substituted = leaves(stream, statement), leaves(statement.substitution.values(), statement)
    fields = [*statement.substitution, *(name for name in statement.unknowns if name not in substituted)]
    held = {name: leaves([Name(name)], statement).intersection(statement.unknowns) for name in fields}
    return [name for name in fields if held[name] and flow.isdisjoint(held[name]) and name not in statement.complex]


def _stream(plane: Plane, stream: list[Node]) -> tuple[str, Array]:
    from scipy.integrate import cumulative_simpson, cumulative_trapezoid

    psi, *normal = (plane.evaluate(node) + np.zeros_like(plane.y) for node in stream)
    if normal:  # along the wall first, and then outward
        sign = np.sign(plane.thickness)
        through_wall = np.nan_to_num(normal[0][:, :1] - psi[:, :1] * np.gradient(plane.y[:, 0], plane.x[:, 0])[:, None])
        psi = sign * cumulative_simpson(psi, x=sign * plane.y, initial=0)
        psi -= cumulative_trapezoid(through_wall, plane.x, axis=0, initial=0)
    return r"$\psi/\psi_\mathrm{max}$", _normalised(_capped(psi, plane))


def _scalar(plane: Plane, name: str) -> tuple[str, Array]:
    """The field itself if it is known. Else its excess over what it is where the unknowns vanish, on a scale of 1."""
    values = plane.evaluate(Name(name)) + np.zeros_like(plane.y)
    reference = replace(plane.evaluate, profile=lambda _: 0.0)(Name(name))
    excess = _capped(values - reference, plane)
    if plane.physical or name in plane.evaluate.statement.unknowns:
        return symbol(name), reference + excess
    shown = NAMING.get().latex(name)
    return rf"$\Delta {shown}/\Delta {{{shown}}}_\mathrm{{max}}$", _normalised(excess)


def _capped(values: Array, plane: Plane) -> Array:
    """A field that grows without bound toward the start, as a plume's temperature does, would leave no contour."""
    sizes = np.nan_to_num(np.abs(values)).max(axis=1)
    later = sizes[np.abs(plane.x - plane.x[0])[:, 0] >= START * np.ptp(plane.x)].max()
    singular = sizes[0] > max(2 * later, (1 + START) * sizes[1])
    return np.clip(values, -later, later) if singular else values


def _normalised(values: Array) -> Array:
    largest = values.flat[np.argmax(np.nan_to_num(np.abs(values)))]
    return values / (largest or 1.0)


def _flat(statement: Statement, plane: Plane, along: str) -> Contours:
    across, x, y = statement.variables[-1], plane.x + np.zeros_like(plane.y), plane.y
    x_label, y_label, latex = symbol(along), symbol(across), NAMING.get().latex
    if not plane.physical:
        wall = 0.0 if statement.wall_side else plane.y[-1, 0] / plane.thickness
        height = rf"({latex(across)} - {{{latex(across)}}}_w)" if abs(wall) > 1 / len(y) else latex(across)
        y, y_label = y / plane.thickness - wall, rf"${height}/\delta$"
        x, x_label = x / x[-1], rf"${latex(along)}/{{{latex(along)}}}_\mathrm{{max}}$"
        if plane.xi is not None and np.allclose(plane.xi, x[:, :1] * plane.xi[-1], rtol=1 / len(y)):
            x, x_label = x * plane.xi[-1], symbol(str(statement.xi))
    return Contours(x_label, y_label, "", x, y, y)


def _on_shape(problem: Problem, plane: Plane) -> Contours:
    """The layer laid on the body. It is far thinner than it is drawn."""
    shape, statement, scope = _shape(problem), problem.statement, problem.scope.extended(constants=[DISTANCE])
    distance = (plane.y - plane.y[:, :1]) / np.abs(plane.y - plane.y[:, :1]).max() * np.sign(plane.thickness)
    evaluate = Evaluator(statement, {**plane.evaluate.values, DISTANCE: distance})
    evaluate = evaluate if plane.xi is None else evaluate.given({str(statement.xi): plane.xi})
    points = {}
    for axis in "xy":
        node = scope.expression(shape[axis], f"shape.{axis}")
        if strangers := [n for n in sorted(names_in(node)) if not np.isfinite(evaluate(Name(n))).any()]:
            raise SpecError(
                f"shape.{axis}: {strangers[0]} has no value. Use {DISTANCE}, the parameters and the station."
            )
        half = evaluate(node) + np.zeros_like(distance)
        image = half[::-1] * (-1 if shape.get("mirror") == axis else 1)
        points[axis] = np.vstack([image, half[:1], half]) if "mirror" in shape else half
        if not np.isfinite(half).all():
            raise SpecError(f"shape.{axis} is not finite at every station.")
    return Contours("", "", "", points["x"], points["y"], distance, body=True)
