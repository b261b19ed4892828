"""What verification returns."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str  # what was shown, or what is wrong
    proof: str = "numerical"  # or "symbolic": it was shown exactly, and not only at random points

    @property
    def verdict(self) -> str:
        return ("proved" if self.proof == "symbolic" else "ok") if self.ok else "FAILED"


@dataclass(frozen=True)
class Verification:
    checks: tuple[Check, ...]
    notes: tuple[str, ...] = ()  # what a reader must know, though no check fails on it

    @property
    def ok(self) -> bool:
        return bool(self.checks) and not self.failures

    @property
    def failures(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if not check.ok)

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "checks": [asdict(check) for check in self.checks], "notes": list(self.notes)}

    def __str__(self) -> str:
        lines = [
            f"{check.verdict:6}  {check.name}: {check.detail}".replace("\n", "\n" + 10 * " ") for check in self.checks
        ]
        count, failed = len(self.checks), len(self.failures)
        verdict = f"{failed} of {count} checks failed." if failed else f"All {count} checks passed{self._proved}."
        return "\n".join([*lines, "", *(f"Note: {note}" for note in self.notes), verdict])

    @property
    def _proved(self) -> str:
        count = sum(check.proof == "symbolic" for check in self.checks)
        if count == len(self.checks):
            return ", each by an exact proof"
        return f": {count} by an exact proof, and the others at random points" if count else " at random points"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def count_check(name: str, detail: str, expected: list[str], found: list[str]) -> Check:
    """That the same things are there, each as often."""
    missing, extra = Counter(expected) - Counter(found), Counter(found) - Counter(expected)
    faults = [f"{label} {', '.join(items)}" for label, items in (("lacks", missing), ("has extra", extra)) if items]
    return Check(name, not faults, "; ".join(faults) or detail, "symbolic")
