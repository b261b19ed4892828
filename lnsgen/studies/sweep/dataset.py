"""A sweep as an xarray Dataset. Each variable says what it is in its attribute `role`."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lnsgen import __version__
from lnsgen.numerics.grids.grid import Array
from lnsgen.spec.problem import Problem
from lnsgen.spec.wording import listed
from lnsgen.storage.files import digest, strict_json
from lnsgen.studies.sweep.case_plan import CasePlan
from lnsgen.studies.sweep.plan import Plan
from lnsgen.studies.sweep.strips import SEPARATED, Order, SweepChunk

if TYPE_CHECKING:
    from xarray import Dataset

FORMAT = "lnsgen sweep"
VERSION = 1  # raise it when an older release would misread the file, and keep reading every earlier one


def as_dataset(order: Order, plan: Plan, chunk: SweepChunk, key: str) -> "Dataset":
    """The chunk holds every point, in order."""
    import xarray

    outputs, eta = order.setting.outputs, order.setting.problem.statement.eta
    taken = set(plan.axes)

    def unused(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    names = [unused(name) for name in outputs]
    coordinates: dict[str, Any] = {}
    listed_points = plan.columns
    dimensions = (unused("point"),) if listed_points else tuple(plan.axes)
    for name, axis in (listed_points or plan.axes).items():
        coordinates[name] = dimensions if listed_points else name, axis, {"role": "parameter"}
    if plan.one_at_a_time:
        varied = np.repeat(list(plan.axes), [len(axis) for axis in plan.axes.values()]).astype(object)
        coordinates[unused("varied")] = dimensions, varied, {"role": "varied"}
    if isinstance(plan, CasePlan) and plan.labels:
        coordinates[unused("label")] = dimensions, np.array(plan.labels, object), {"role": "label"}

    def variable(column: Array, **attributes: str) -> tuple[Any, ...]:
        return dimensions, column.reshape(plan.shape), attributes

    values, errors, profiles = np.split(chunk.numbers, [len(outputs), 2 * len(outputs)], axis=1)
    error_names = [unused(f"{name}_error") for name in names]
    variables = {name: variable(values[:, k], role="output", error=error_names[k]) for k, name in enumerate(names)}
    variables |= {name: variable(errors[:, k], role="output_error") for k, name in enumerate(error_names)}
    for published in plan.published if isinstance(plan, CasePlan) else ():
        k, name = outputs.index(published.output), unused(published.heading.replace("/", "-"))  # netCDF allows no /
        difference = unused(f"{name} difference")
        facts = {"output": names[k], "source": published.source, "difference": difference}
        variables[name] = variable(published.values, role="published", **facts)
        variables[difference] = variable(values[:, k] - published.values, role="difference")
    variables[unused("error")] = variable(np.fmax.reduce(errors, 1), role="error")
    causes = np.full(plan.size, "", dtype=object)
    causes[list(chunk.failures)] = list(chunk.failures.values())
    variables[unused("failure")] = variable(causes, role="failure")
    if order.profiles:
        coordinates[eta := unused(eta)] = eta, order.eta, {"role": "eta"}
        for name, block in zip(order.profiles, np.split(profiles, len(order.profiles), axis=1), strict=True):
            variables[unused(name)] = (*dimensions, eta), block.reshape(*plan.shape, -1), {"role": "profile"}
    return xarray.Dataset(variables, coordinates, _attributes(order, plan, chunk) | {"key": key})


def _attributes(order: Order, plan: Plan, chunk: SweepChunk) -> dict[str, Any]:
    setting, notes = order.setting, []
    for note, places in sorted(chunk.notes.items()):
        if note == SEPARATED:
            note = f"{len(places):,} of the points, such as {listed(plan.point(min(places)))}, {note}"
        elif len(places) < plan.size - len(chunk.failures):
            note = f"At {len(places):,} of the points, such as {listed(plan.point(min(places)))}: {note}"
        notes += [note] * bool(places)
    fixed = setting.held(plan.axes) | {name: setting.known[name] for name in plan.axes if plan.one_at_a_time}
    attributes = {
        "format": FORMAT,
        "format_version": VERSION,
        "written_by": __version__,
        "name": setting.problem.name,
        "title": setting.problem.title,
        "spec": json.dumps(setting.problem.tables),
        "values": strict_json(fixed),
        "level": str(setting.case.level),
        "closure": setting.case.closure,
        "method": setting.method,
        "tol": setting.tol,
        "separated": len(chunk.notes.get(SEPARATED, ())) or None,
        "eta_max": setting.case.eta_max,
        "notes": "\n".join(notes),
    }
    attributes = {name: value for name, value in attributes.items() if value is not None}
    return attributes | {"checksum": checksum(attributes)}


def checksum(attributes: Mapping[Any, Any]) -> str:
    """Of the attributes that say what was solved. HDF5 checks the numbers, but not text."""
    return digest(
        repr([str(attributes.get(name)) for name in ("name", "spec", "values", "level", "closure", "method")])
    )


def named(table: "Dataset", role: str) -> list[str]:
    """The variables and coordinates with this role: parameter, output, error, failure, profile, ..."""
    return [str(name) for name, variable in table.variables.items() if variable.attrs.get("role") == role]


def problem_of(table: "Dataset") -> Problem:
    return Problem.from_tables(json.loads(table.attrs["spec"]), table.attrs["name"])


def fixed_values(table: "Dataset") -> dict[str, float]:
    """The values of the parameters where they are not varied."""
    return {name: float(value) for name, value in json.loads(table.attrs["values"]).items()}


def columns(table: "Dataset", *roles: str) -> dict[str, Array]:
    """The variables with these roles as flat arrays: an entry a point or, with profiles, one for each η of each."""
    names = [name for role in roles for name in named(table, role)]
    widest = max([*named(table, "failure"), *names], key=lambda name: table[name].ndim)
    return {name: table[name].variable.set_dims(dict(table[widest].sizes)).values.ravel() for name in names}


def failures(table: "Dataset") -> list[tuple[dict[str, float], str]]:
    """Each failed point, with its cause."""
    (causes,), parameters = columns(table, "failure").values(), columns(table, "parameter")
    places = np.flatnonzero(causes != "")
    return [({name: float(column[k]) for name, column in parameters.items()}, str(causes[k])) for k in places]


def separated(table: "Dataset") -> int:
    """How many of the empty points merely lie past separation."""
    return int(table.attrs.get("separated", 0))


def as_dict(table: "Dataset") -> dict[str, Any]:
    """What `--json` prints."""
    parameters, outputs = (_records(columns(table, role)) for role in ("parameter", "output"))
    errors, causes = columns(table, "error", "failure").values()
    points = [
        {"values": values, "outputs": found, "error": error, "failure": cause or None}
        for values, found, error, cause in zip(parameters, outputs, errors.tolist(), causes, strict=True)
    ]
    for labels in columns(table, "label").values():
        for point, label in zip(points, labels, strict=True):
            point["label"] = label
    for role, key in ("published", "published"), ("difference", "differences"):
        if found := dict(zip(named(table, "published"), columns(table, role).values(), strict=True)):
            for point, record in zip(points, _records(found), strict=True):
                point[key] = record
    for name in named(table, "profile"):
        for point, profile in zip(points, table[name].values.reshape(len(points), -1), strict=True):
            point.setdefault("profiles", {})[name] = profile
    level = table.attrs["level"]
    return {
        "name": table.attrs["name"],
        "values": fixed_values(table),
        "level": int(level) if level.isdigit() else level,
        **{key: table.attrs.get(key) for key in ("closure", "method", "eta_max")},
        "notes": table.attrs["notes"].splitlines(),
        "eta": next((table[name].values for name in named(table, "eta")), None),
        "failed": int((causes != "").sum()) - separated(table),
        "separated": separated(table),
        "points": points,
    }


def _records(found: dict[str, Array]) -> list[dict[str, float]]:
    return [dict(zip(found, row, strict=True)) for row in np.column_stack(list(found.values())).tolist()]
