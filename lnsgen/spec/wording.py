"""Small pieces of text that messages and listings share."""

from collections.abc import Mapping, Sequence


def listed(values: Mapping[str, float]) -> str:
    """Pr = 7, xi = 0.5."""
    return ", ".join(f"{name} = {value:g}" for name, value in values.items())


def with_and(items: Sequence[str]) -> str:
    """a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """With a space for each line break or other control character."""
    return "".join(mark if mark.isprintable() else " " for mark in text)


def aligned(rows: Sequence[Sequence[str]], indent: int = 2, gap: int = 3) -> list[str]:
    """The lines of a table, with its columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [" " * indent + (" " * gap).join(map(str.ljust, row, widths)).rstrip() for row in rows]


def raised(base: str, exponent: str) -> str:
    """x, x^2 or x^(1/2)."""
    return base if exponent == "1" else f"{base}^{exponent}" if exponent.isalnum() else f"{base}^({exponent})"


def quotient(above: Sequence[str], below: Sequence[str]) -> str:
    """a*b/(c*d), from the factors' texts."""
    divisor = "" if not below else f"/{below[0]}" if len(below) == 1 else f"/({'*'.join(below)})"
    return ("*".join(above) or "1") + divisor
