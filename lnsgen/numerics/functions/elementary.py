"""The functions that a kernel module calls. It takes them as an argument, so another array library can stand in."""

from typing import Any

import numpy as np

TINY = 1e-30  # far below any rounding, yet its negative powers are finite

exp, log, sqrt, where = np.exp, np.log, np.sqrt, np.where
sin, cos, tan, asin, acos, atan = np.sin, np.cos, np.tan, np.asin, np.acos, np.atan
sinh, cosh, tanh, asinh, acosh, atanh = np.sinh, np.cosh, np.tanh, np.asinh, np.acosh, np.atanh


def sign(x: Any) -> Any:
    """The sign of the real part, which lets a complex step pass through `abs`."""
    return np.copysign(1.0, x.real)


def signum(x: Any) -> Any:
    """The notation's `sign`, which is 0 at 0."""
    return np.sign(np.real(x))


def step(x: Any) -> Any:
    return np.heaviside(np.real(x), 1.0)


def atan2(y: Any, x: Any) -> Any:
    """The angle of the real parts, and the turn from it that a complex step makes."""
    a, b = np.real(x), np.real(y)
    angle = np.atan2(b, a)
    return angle + atan((a * y - b * x) / (a * x + b * y)) if np.iscomplexobj(x + y) else angle


def minimum(a: Any, b: Any) -> Any:
    return where(np.real(a) <= np.real(b), a, b)


def maximum(a: Any, b: Any) -> Any:
    return where(np.real(a) >= np.real(b), a, b)


def abs(x: Any) -> Any:
    return x * sign(x)


def abs_power(x: Any, exponent: Any) -> Any:
    """|x| to a power, kept finite at 0 so that a zero coefficient still removes the term."""
    return (abs(x) + TINY) ** exponent


def erf(x: Any) -> Any:
    from scipy import special  # slow to import, and few problems need it

    return special.erf(x)


def erfc(x: Any) -> Any:
    from scipy import special

    return special.erfc(x)
