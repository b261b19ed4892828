"""The check of one requirement on the parameters, which the derivation and a kernel both make."""

from collections.abc import Mapping
from typing import Any

from lnsgen.errors import SpecError
from lnsgen.spec.limits import ZERO
from lnsgen.spec.wording import capitalised, listed


def is_broken(kind: str, value: Any) -> Any:
    """For a number, or for each of an array. NaN passes: a limit is taken there, and judged anew."""
    return {"positive": value <= 0, "nonnegative": value < 0, "zero": abs(value) > ZERO}[kind]


def check_requirement(kind: str, value: float, reason: str, values: Mapping[str, float]) -> None:
    """`values` are those of the parameters that it depends on."""
    if is_broken(kind, value):
        raise SpecError(f"With {listed(values)}, {reason}." if values else f"{capitalised(reason)}.")
