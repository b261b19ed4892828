"""What results are called, in words and in symbols."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lnsgen.numerics.text.decimals import MARK
from lnsgen.reports.naming import NAMING, latex_unit
from lnsgen.studies.assessment.cross_validation import METHODS


@dataclass(frozen=True)
class Label:
    """Words, then settings such as Pr = 7."""

    words: tuple[str, ...] = ()
    settings: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(cls, values: Mapping[str, float]) -> "Label":
        return cls((), tuple(values.items()))

    def __str__(self) -> str:
        return ", ".join([*self.words, *(f"{name} = {value:g}" for name, value in self.settings)])

    def for_figure(self) -> str:
        words = [word.replace("$", r"\$").lstrip("_") for word in self.words]
        settings = [equation(name, f"{value:.4g}") for name, value in self.settings]
        return ", ".join([*words, *settings])


def varied_names(values: Sequence[Mapping[str, float]]) -> list[str]:
    """The parameters that all results have, with values that differ."""
    shared = [name for name in values[0] if all(name in each for each in values)]
    return [name for name in shared if len({each[name] for each in values}) > 1]


def tell_apart(
    aspects: Sequence[Sequence[str]], values: Sequence[Mapping[str, float]], varied: Sequence[str]
) -> list[Label]:
    """For each result, its word in each aspect, and its values of the varied parameters."""
    return [
        Label(tuple(words[k] for words in aspects if words[k]), tuple((name, own[name]) for name in varied))
        for k, own in enumerate(values)
    ]


def numbered(labels: Sequence[Label], noun: str) -> list[Label]:
    """For results that nothing else tells apart."""
    return [replace(label, words=(f"{noun} {k}", *label.words)) for k, label in enumerate(labels, 1)]


def symbol(name: str) -> str:
    """A name as the label of an axis."""
    naming = NAMING.get()
    unit = f" (${latex_unit(naming.units[name])}$)" if name in naming.units else ""
    return "$" + with_primes(naming.latex(name), r"\,") + "$" + unit


def equation(name: str, number: str, subscript: str = "") -> str:
    """Pr = 7, for a legend."""
    naming = NAMING.get()
    left = f"{{{naming.latex(name)}}}_{{{subscript}}}" if subscript else naming.latex(name)
    unit = r"\;" + latex_unit(naming.units[name]) if name in naming.units else ""
    right = re.sub("^-", "{-}", latex_number(number))  # or Matplotlib spaces it as a subtraction
    return "$" + with_primes(left, r"\,") + f" = {right}{unit}$"


def with_primes(source: str, space: str) -> str:
    """LaTeX with the typographer's primes. Matplotlib and browsers set ' too small and too high."""
    return re.sub("'{1,3}", lambda primes: space + "′″‴"[len(primes[0]) - 1], source)


def latex_number(text: str) -> str:
    """A number as Python prints it, as mathematics."""
    if text.endswith(MARK):
        return text.removesuffix(MARK) + "^{*}"
    if math.isinf(float(text)):
        return text.replace("inf", r"\infty")
    return re.sub(r"e([-+]\d+)$", lambda match: rf"\times10^{{{int(match[1])}}}", text)


def level_name(level: int | str) -> str:
    return "full PDE" if level == "full" else f"level {level}"


def level_phrase(level: int | str) -> str:
    """As in a sentence."""
    return "the full PDE" if level == "full" else level_name(level)


def method_name(method: str) -> str:
    return METHODS.get(method, method)
