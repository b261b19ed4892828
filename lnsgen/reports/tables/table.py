"""Tables as text, CSV, LaTeX and HTML. In each, users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from lnsgen.numerics.text.decimals import MARK, MARK_NOTE
from lnsgen.numerics.text.summary import supported
from lnsgen.reports.labels import latex_number
from lnsgen.reports.naming import NAMING, Naming, latex_unit
from lnsgen.spec.syntax import typesetting
from lnsgen.spec.syntax.labels import shown_name
from lnsgen.spec.syntax.typesetting import latex_text
from lnsgen.spec.wording import aligned, printable

ROWS_A_PAGE = 34
LETTERS = {"small": 76, "scriptsize": 82}  # that fit across the text of an article
_MATHEMATICS = re.compile(
    r"(?<![^\s(])(?:(?P<name>[A-Za-z]\w*) = |(?=[\d.]+e[-+]))"
    r"(?P<number>-?\d+(?:\.\d+)?(?:e[-+]\d+)?)(?=[.,;:)]*(?:\s|$))",
    re.ASCII,
)


@dataclass(frozen=True)
class Symbol:
    """The name of a parameter, an output or a profile, perhaps with words after it."""

    name: str
    words: str = ""
    naming: Naming = field(default_factory=NAMING.get, compare=False, repr=False)

    @property
    def unit(self) -> str:
        return "" if self.words else self.naming.units.get(self.name, "")

    @property
    def latex(self) -> str:
        """The mathematics, without the words."""
        return self.naming.latex(self.name) + (rf"\;({latex_unit(self.unit)})" if self.unit else "")

    def after(self, start: str) -> str:
        return " ".join(filter(None, (start, self.words, self.unit and f"({self.unit})")))

    def __str__(self) -> str:
        return self.after(shown_name(self.name, self.naming.labels))


class Digits(str):
    """A number that has been rounded."""


Cell = str | Symbol


def measured(value: float, error: float) -> Cell:
    """A result, with the digits that its relative error supports."""
    return "" if math.isnan(value) else Digits(supported(value, error))


def estimate(error: float | None, digits: int = 1) -> Cell:
    if error is None or math.isnan(error):
        return ""
    return Digits(f"{error:.{digits - 1}e}" if error else "0")


def setting(value: float) -> Cell:
    """A parameter's value, without the noise of a computed grid."""
    return Digits(f"{value + 0.0:.12g}")


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    naming: Naming = field(default_factory=NAMING.get, compare=False, repr=False)

    def __post_init__(self) -> None:
        marked = any(isinstance(cell, Digits) and cell.endswith(MARK) for row in self.rows for cell in row)
        if marked and MARK_NOTE not in self.notes:
            object.__setattr__(self, "notes", [*self.notes, MARK_NOTE])

    def written(self, form: str) -> str:
        return {"text": self.text, "csv": self.csv, "latex": self.latex}[form]()

    def text(self) -> str:
        rows = [[printable(str(cell)) for cell in row] for row in (self.header, *self.rows)]
        blocks = [printable(self.caption), "\n".join(aligned(rows)), "\n".join(map(printable, self.notes))]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def csv(self) -> str:
        """The header and the rows alone."""
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(map(_for_sheet, row) for row in (self.header, *self.rows))
        return buffer.getvalue()

    def latex(self) -> str:
        """Floats that need no package: one, or one for each page of a long table."""
        size, columns = self._latex_layout()
        rule = r"\hline\noalign{\smallskip}"
        head = [rf"\begin{{tabular}}{{{columns}}}", rule, _latex_row(self.header), rule]
        floats = []
        for first in range(0, max(len(self.rows), 1), ROWS_A_PAGE):
            caption = "Continued." if first else " ".join(filter(None, (_sentence(self.caption), *self.notes)))
            rows = map(_latex_row, self.rows[first : first + ROWS_A_PAGE])
            opening = [
                r"\begin{table}[htbp]",
                r"\centering\renewcommand{\arraystretch}{1.2}" + size,
                rf"\caption{{{self._latex_prose(caption)}}}\smallskip",
            ]
            floats.append("\n".join([*opening, *head, *rows, r"\hline", r"\end{tabular}", r"\end{table}", ""]))
        return "\\clearpage\n".join(floats)

    def _latex_prose(self, text: str) -> str:
        """Text, with settings such as xi = 0.5 and powers of ten as mathematics."""
        pieces, start = [], 0
        for match in _MATHEMATICS.finditer(text):
            left = f"{self.naming.latex(match['name'])} = " if match["name"] else ""
            pieces += [_spaced_text(text[start : match.start()]), f"${left}{latex_number(match['number'])}$"]
            start = match.end()
        return "".join([*pieces, _spaced_text(text[start:])])

    def _latex_layout(self) -> tuple[str, str]:
        """A type size and columns that fit a page: small print for many numbers, and paragraphs for long text."""
        columns = list(zip(self.header, *self.rows, strict=True))
        widths = [max(map(_letters, column)) for column in columns]
        if sum(widths) + 3 * len(widths) <= LETTERS["small"]:
            return r"\small", "l" * len(columns)
        # Each column gives up the same share of what it has beyond its longest word.
        spare = [width - max(map(_longest_word, column)) for width, column in zip(widths, columns, strict=True)]
        share = min((sum(widths) + 2 * len(widths) - LETTERS["scriptsize"]) / max(sum(spare), 1), 1)
        kinds = [
            rf"p{{{(width - share * rest) / LETTERS['scriptsize']:.2f}\linewidth}}" if share * rest > 0 else "l"
            for width, rest in zip(widths, spare, strict=True)
        ]
        return r"\scriptsize\setlength{\tabcolsep}{3pt}\hyphenpenalty=10000\hbadness=10000", "".join(kinds)


def _spaced_text(text: str) -> str:
    """As `latex_text`, but it keeps a space at either end."""
    return latex_text(f".{text}.")[1:-1]


def _longest_word(cell: Cell) -> int:
    if isinstance(cell, Symbol):
        return max(_letters(cell) - len(cell.words), _longest_word(cell.words))
    return _letters(cell) if isinstance(cell, Digits) else max(map(len, str(cell).split()), default=0)


def _letters(cell: Cell) -> int:
    if isinstance(cell, Symbol):
        return typesetting.width(cell.latex.replace("-", "i")) + len(cell.words) + bool(cell.words)
    is_power = isinstance(cell, Digits) and "e" in cell  # which is set as "× 10"
    return len(str(cell)) + (4 if is_power else 0)


def _sentence(text: str) -> str:
    return text if not text or text.endswith((".", "?", "!")) else text + "."


def _for_sheet(cell: Cell) -> str:
    """A program may read the sheet, so a name stands in place of its label."""
    text = printable(cell.after(cell.name) if isinstance(cell, Symbol) else cell)
    formula = re.match(r"\s*[-=+@]", text) and not (isinstance(cell, Digits) and text[-1].isdigit())
    return "'" + text if formula else text


def _latex_row(row: Sequence[Cell]) -> str:
    return " & ".join(map(_latex_cell, row)) + r" \\"


def _latex_cell(cell: Cell) -> str:
    if isinstance(cell, Symbol):
        return f"${cell.latex}$ {latex_text(cell.words)}".strip()
    return f"${latex_number(cell)}$" if isinstance(cell, Digits) else latex_text(cell)
