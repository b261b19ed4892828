"""Parameter values: the user's over the spec's, and those at which a system must be replaced by its limit.

No SymPy is imported here, since a cached kernel makes the same checks.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from lnsgen.derivation.algebra.signs import positive_factors
from lnsgen.errors import SpecError, nearest
from lnsgen.spec.constants import Settled
from lnsgen.spec.limits import ZERO
from lnsgen.spec.problem import Problem
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.notation import plain_name, read_number, written
from lnsgen.spec.syntax.tree import Node, names_behind, names_in
from lnsgen.spec.wording import listed

_GOLDEN = 0.618  # a number that no spec is likely to single out


def merged_values(problem: Problem, parameters: Sequence[str], given: Mapping[str, float] | None) -> dict[str, float]:
    """The value of each parameter that has one. Dimensional constants fix the groups that are made of them."""
    values = _known(problem, parameters, given)
    return {name: values[name] for name in parameters if name in values}


def set_by(problem: Problem, parameters: Sequence[str], given: Mapping[str, float] | None) -> list[str]:
    """The parameters that the given values set, by name or through their constants."""
    names, constants = {plain_name(str(name)) for name in given or ()}, problem.formulas.constants
    return [name for name in parameters if name in names or not names.isdisjoint(constants.get(name, ()))]


def _known(problem: Problem, parameters: Sequence[str], given: Mapping[str, float] | None) -> dict[str, float]:
    if given is not None and not isinstance(given, Mapping):
        raise SpecError('values maps names to numbers, as in {"Pr": 0.7}.')
    numbers, is_dimensional = {}, bool(problem.statement.dimensional)
    for name, value in (given or {}).items():
        if name not in parameters:
            name = plain_name(str(name))
            is_dimensional |= name not in parameters
        is_plain = type(value) is float and not math.isnan(value)  # the usual case, and sweeps pass here often
        numbers[name] = value if is_plain else read_number(value, f"The value of {name}")
        if numbers[name] < 0 and name in problem.statement.positive:
            raise SpecError(f"{name} = {numbers[name]:g} is negative, but the spec declares {name} positive.")
    if not is_dimensional or numbers.keys() == set(parameters):
        return problem.values | numbers
    return _settled(problem, parameters, numbers)


def _settled(problem: Problem, parameters: Sequence[str], given: dict[str, float]) -> dict[str, float]:
    formulas, known = problem.formulas, problem.values | given
    for name in given:
        is_restated = name in formulas.constants and formulas.holds_at(name, known)  # as in a result's values
        if name not in parameters and not is_restated:
            check_parameter(problem, parameters, name, given)
    settled = formulas.settle(problem.values, given, parameters)
    for factor in _positive_factors(problem):
        if (size := formulas.evaluate(factor, known, {})) < 0:
            raise SpecError(
                f"{written(factor)} = {size:g} is negative, but it stands under a root in the substitution."
                " Scale by its opposite, or change the values."
            )
    for name in parameters:
        if name in settled.open:
            raise _left_open(problem, name, settled)
        if math.isnan(settled.values.get(name, 0)):
            constants = {constant: known[constant] for constant in sorted(formulas.constants[name])}
            raise SpecError(f"{name} has no real value at {listed(constants)}.")
    _check_station(problem, parameters, settled.values)
    return settled.values


def _check_station(problem: Problem, parameters: Sequence[str], values: Mapping[str, float]) -> None:
    """Dimensional outputs find x from ξ, which they cannot where another constant makes ξ vanish."""
    xi, formulas = problem.statement.xi, problem.formulas
    if xi not in formulas.constants or values.get(xi) != 0:
        return
    elsewhere = {**values, **dict.fromkeys(problem.statement.variables, _GOLDEN)}
    needed = [name for name in sorted(formulas.constants[xi].intersection(parameters)) if name in values]
    causes = [name for name in needed if values[name] in (0, math.inf)]
    if not causes and formulas.value(xi, elsewhere) == 0:  # by a difference, such as T_w - T_inf
        causes = [name for name in needed if formulas.value(xi, elsewhere | {name: values[name] * _GOLDEN}) != 0]
    if causes:
        raise SpecError(
            f"With {listed({name: values[name] for name in causes})}, {xi} is 0 at every station, and the outputs that"
            f" have dimensions cannot be found from it. Define {xi} without {' and '.join(causes)}."
        )


@lru_cache(maxsize=64)
def _positive_factors(problem: Problem) -> list[Node]:
    return sorted(positive_factors(problem.statement), key=written)


def _results_with(problem: Problem, constant: str) -> list[str]:
    """The outputs and profiles whose formulas hold the constant, through the substitution."""
    statement = problem.statement
    trees = statement.define | statement.coordinates | statement.substitution
    results, across = statement.outputs | statement.profiles, names_behind([statement.eta], trees)
    named = [name for name, node in results.items() if constant in names_behind(names_in(node), trees)]
    return named or (list(results) if constant in across else [])


def _left_open(problem: Problem, constant: str, settled: Settled) -> SpecError:
    group, named = settled.open[constant], _results_with(problem, constant) or list(problem.statement.outputs)
    others = [name for name, holder in settled.open.items() if holder == group]
    return SpecError(
        f"The {'outputs' if len(named) > 1 else 'output'} {', '.join(named)} cannot be given without {constant}, which"
        f" setting {group} has left open: any of {', '.join(others)} may have changed. Set one of these in place of"
        f" {group}, or set all but one of them beside it."
    )


def check_group(problem: Problem, parameters: Sequence[str], name: object) -> str:
    """The parameter that the user means, for a network, whose inputs change one by one."""
    name, formulas = check_parameter(problem, parameters, name), problem.formulas
    valued = {name, *problem.values}
    fixed = [each for each in formulas.holders(name) if each in parameters and formulas.follows(each, valued)]
    if name not in parameters or (fixed and problem.statement.dimensional):
        remedy = f"Vary {' or '.join(fixed)} instead, or use sweep." if fixed else "It changes no group."
        raise SpecError(f"{name} is a dimensional constant, and only a group can be varied here. {remedy}")
    return name


def check_parameter(problem: Problem, parameters: Sequence[str], name: object, given: Collection[str] = ()) -> str:
    """The parameter, or the constant that fixes one, that the user means by this name or symbol.

    `given` has the names that are given a value beside it and the spec's.
    """
    name, statement, formulas = plain_name(str(name)), problem.statement, problem.formulas
    if name in parameters or name in statement.dimensional:
        return name
    known, used = {name, *given, *statement.valued, *statement.dimensional}, (*parameters, statement.time)
    for holder in formulas.holders(name):
        is_moved = holder in given and holder in statement.coordinates  # a march has left the station that it fixed
        if holder in used and (is_moved or formulas.follows(holder, known)):
            return name
    if name in statement.free:
        raise SpecError(f"{name} is solved for, and cannot be set. Its starting value is in [free].")
    scales = statement.groups | statement.coordinates
    holders = [other for other in parameters if other in scales and name in _made_of(other, statement)]
    holders = holders or [other for other in parameters if other in _made_of(name, statement)]
    remedy = (
        f" Set {' or '.join(holders)} instead." if holders else nearest(name, (*parameters, *statement.dimensional))
    )
    if holders and name in formulas.constants.get(holders[0], ()):
        remedy += f" Or give {', '.join(sorted(formulas.constants[holders[0]] - known))} too, which fixes {holders[0]}."
    constants = [constant for constant in statement.dimensional if constant not in parameters]
    raise SpecError(
        f"{name} reaches no equation, condition or output, so it cannot be set.{remedy}"
        f" The parameters are: {', '.join([*parameters, *constants]) or 'none'}."
    )


def _made_of(name: str, statement: Statement) -> set[str]:
    """The names in a definition, through abbreviations."""
    node = (statement.define | statement.groups | statement.coordinates).get(name)
    return names_behind(names_in(node), statement.define) if node else set()


def check_complete(parameters: Sequence[str], values: Mapping[str, float], problem: Problem) -> None:
    if not (missing := [name for name in parameters if name not in values]):
        return
    names, advice = missing, " If it is a group that should have cancelled, check the scales."
    if problem.statement.dimensional:
        known = {*values, *problem.values}
        lacking = [sorted(problem.formulas.constants.get(name, {name}) - known) for name in missing]
        names = list(dict.fromkeys(name for each in lacking for name in each)) or missing
        if groups := [name for name in missing if name not in names]:
            advice = f" Or set {' and '.join(groups)} directly."
        else:
            needing = _results_with(problem, names[0])
            advice = f" The output {needing[0]} needs it." if needing else ""
    raise SpecError(f"{', '.join(names)}: no value. Give one in [values], or with --set {names[0]}=NUMBER.{advice}")


def at_ordinary_station(values: Mapping[str, float], xi: str) -> dict[str, float]:
    """The PDE is marched through many stations, so it is judged at one nearby that is nothing special."""
    station = values.get(xi, 0.0)
    nearby = (1 - _GOLDEN / 10) * station + math.copysign((1 - _GOLDEN) / 10, station)
    return {**values, xi: nearby if math.isfinite(station) else _GOLDEN}


def pins_for(singular: Iterable[Sequence[str]], values: Mapping[str, float]) -> dict[str, float]:
    """The values at which to take a limit, from the parameters of each singular coefficient."""
    pins: dict[str, float] = {}
    for names in singular:
        extreme = [name for name in names if values[name] == 0 or math.isinf(values[name])]
        pins |= {name: values[name] for name in extreme or names}
    return pins


def check_far_field(equation: str, remainder: float, text: str) -> None:
    if abs(remainder) > ZERO:
        raise SpecError(
            f"The conditions at infinity do not solve the equation {equation}: there it leaves {text} = 0, which is"
            " false. A force that acts in the layer must vanish outside it, as M*(1 - f') does where f' = 1."
        )
