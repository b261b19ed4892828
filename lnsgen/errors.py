"""The ways in which lnsgen fails. Messages speak in the user's terms and name a remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class LnsgenError(Exception):
    """A failure that the command line reports without a traceback."""

    exit_code = 1


class SolveError(LnsgenError):
    """A check failed, or no trustworthy answer exists."""


class SpecError(LnsgenError):
    """The spec or the call is wrong."""

    exit_code = 2


class NotMarchable(SpecError):
    """The PDE has no start to march from, or is not parabolic. The cause and the remedy are whole sentences."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".rstrip())
        self.cause, self.remedy = cause, remedy


class NeedsStart(NotMarchable):
    """The PDE has many solutions until the spec gives starting profiles, so no truncation stands for it."""


def unresolved(diagnosis: Exception, tol: float | None) -> str:
    """Why a method has failed on a problem that the default solver solves.

    Unless a tolerance was too much for it, its own diagnosis would blame the problem for what its points miss.
    """
    cause = diagnosis if tol else "This method cannot resolve the solution."
    return f"{cause} The default solver finds it: use `lnsgen solve` with no --method."


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the closest known name; empty if none is close."""
    by_lower_case = {other.lower(): other for other in known if other != name}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[matches[0]]}?" if matches else ""
