"""Source as text: long lines broken, the user's words kept as words, and runtime files included."""

import re
import textwrap
from collections.abc import Iterator

from lnsgen.spec.wording import printable
from lnsgen.storage.files import PACKAGE

WIDTH = 120
_TOKEN = re.compile(
    r""" "(?:[^"\\]|\\.)*" | '(?:[^'])*' | \ (?:[-+]|if|else)\  | [,;:]\  | \.?\*\* | \.?[*/] | [][(){}] """, re.X
)


def prose(text: str, width: int = WIDTH - 4) -> list[str]:
    """Short lines with no control character, which no comment or string can be escaped from."""
    lines = [printable(line).rstrip() for line in text.split("\n")]
    return [part.rstrip() for line in lines for part in ([line] if _columns(line) <= width else _folded(line, width))]


def _columns(line: str) -> int:
    return len(line) + sum(ord(char) >= 0x1100 for char in line)  # East Asian characters take two


def _folded(line: str, width: int) -> list[str]:
    return textwrap.wrap(line, width if _columns(line) == len(line) else width // 2, subsequent_indent=" " * 6)


def docstring(text: str) -> str:
    """The inside of a docstring that reads as this text."""
    lines = prose(text)
    if any(_columns(_escaped(line)) > WIDTH - 4 for line in lines):
        lines = prose(text, WIDTH // 2 - 4)
    return "\n".join(map(_escaped, lines))


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def label(text: str) -> str:
    """The text on one line, cut short if it is long."""
    line = " ".join(" ".join(prose(text, len(text) * 2 + 1)).split())
    return line if len(line) <= 80 else line[:77] + "..."


def quoted(text: str) -> str:
    """A Python string."""
    return f'"{_escaped(label(text))}"'


def included(*paths: str) -> str:
    """These files of the package, without their docstrings and imports."""
    parts = []
    for path in paths:
        source = (PACKAGE / path).read_text(encoding="utf-8")
        *_, last_import = re.finditer(r"^(import .*|from \S+ import (\([^)]*\)|.*))$", source, re.MULTILINE)
        parts.append(source[last_import.end() :].strip("\n"))
    return "\n\n\n".join(parts)


def is_sum(code: str) -> bool:
    return any(depth == 0 and code[place] == " " for place, depth, _ in _breaks(code))


def wrapped_python(source: str) -> str:
    return "\n".join(part for line in source.split("\n") for part in _python_lines(line))


def _python_lines(line: str) -> list[str]:
    if len(line) <= WIDTH:
        return [line]
    indent, code = line[: len(line) - len(line.lstrip())], line.strip()
    if "  # " in code:
        code, _, comment = code.partition("  # ")
        return [f"{indent}# {comment}", *_python_lines(indent + code)]
    if not code.endswith(","):  # a statement, which may be broken only inside brackets
        target, equals, value = ("return", " ", code[7:]) if code.startswith("return ") else code.partition(" = ")
        if equals:
            code = (f"({target})" if "," in target else target) + equals
            bare = any(depth == 0 for _, depth, _ in _breaks(value))
            code += f"({value})" if bare or (len(code) > WIDTH // 2 and "," not in target) else value
    return _broken(indent, code, "", least_depth=0 if code.endswith(",") else 1)


def wrapped_matlab(source: str) -> str:
    lines = []
    for line in source.split("\n"):
        indent, code = line[: len(line) - len(line.lstrip())], line.strip()
        if len(line) > WIDTH and "  % " in code and code[0] != "%":
            code, _, comment = code.partition("  % ")
            lines.append(f"{indent}% {comment}")
        lines += [line] if code[:1] in "%" else _broken(indent, code, " ...", least_depth=0)
    return "\n".join(lines)


def _broken(indent: str, code: str, continuation: str, least_depth: int) -> list[str]:
    """Fill each line, and end it at the loosest join in its second half."""
    places = [(place, depth + cost) for place, depth, cost in _breaks(code) if depth >= least_depth]
    lines, start, first = [], 0, 0
    while len(indent) + len(code) - start > WIDTH and first < len(places):
        room, last = WIDTH - len(indent) - len(continuation), first + 1
        while last < len(places) and places[last][0] - start <= room:
            last += 1
        first = min(range(first, last), key=lambda k: (places[k][0] - start < room / 2, places[k][1], -k)) + 1
        lines.append(indent + code[start : places[first - 1][0]].strip() + continuation)
        indent, start = indent + " " * 4 * (len(lines) == 1), places[first - 1][0]
    return [*lines, indent + code[start:].strip()]


def _breaks(code: str) -> Iterator[tuple[int, int, int]]:
    """Each place at which a line may end, its depth in brackets, and how much worse it is than a join of terms."""
    depth = 0
    for match in _TOKEN.finditer(code):
        token = match[0]
        if token in "([{":
            depth += 1
            yield match.end(), depth, 6
        elif token in ")]}":
            depth -= 1
        elif token[0] in ",;:":
            yield match.end(), depth, 3 if token[0] == ":" else 0
        elif token[0] not in "\"'":
            yield match.start(), depth, 0 if token[0] == " " else 3
