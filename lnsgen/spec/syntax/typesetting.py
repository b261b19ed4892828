"""Syntax trees, names and users' text as LaTeX that pdflatex, matplotlib and MathML converters all accept."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from lnsgen.spec.syntax.functions import CONDITIONS, REGISTRY
from lnsgen.spec.syntax.notation import condition_text, written
from lnsgen.spec.syntax.tree import (
    Call,
    Derivative,
    Literal,
    Name,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Reciprocal,
    Sum,
    walk,
)
from lnsgen.spec.syntax.typography import plain

GREEK = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu"),
    *("xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega", "varepsilon", "varphi", "vartheta"),
    *("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"),
}
_LATIN_TWINS = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")  # Greek letters for which TeX has no command
_LONGEST_PIECE = 36
_ESCAPES = {
    **{mark: "\\" + mark for mark in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "∞": r"$\infty$",
    "−": "$-$",
    "′": "$'$",
    "″": "$''$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "∂": r"$\partial$",
}


def latex(node: Node) -> str:
    match node:
        case Number():
            digits, _, exponent = written(node).partition("e")
            return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits
        case Name(name) | Literal(name):
            return latex_name(name)
        case Negative(operand):
            return "-" + (_bracket(operand) if isinstance(operand, Sum | Negative) else latex(operand))
        case Sum(terms):
            return " ".join(_signed([_bracket(term) if isinstance(term, Sum) else latex(term)] for term in terms))
        case Product() | Reciprocal():
            return _product(node.factors if isinstance(node, Product) else (node,))
        case Power(base, exponent):
            bare = isinstance(base, Name | Literal) or (isinstance(base, Call) and base.function == "abs")
            head = latex(base) if bare or latex(base).isdigit() else _bracket(base)
            return f"{{{head}}}^{{{_inline(exponent)}}}"
        case Derivative(operand, by):
            return _derivative(operand, by)
    assert isinstance(node, Call)
    if node.function in CONDITIONS:
        return condition_text(node, latex, lambda sign: sign.latex)
    arguments = list(map(latex, node.arguments))
    inner = ", ".join(arguments)
    if node.function in ("sqrt", "abs"):
        return rf"\sqrt{{{inner}}}" if node.function == "sqrt" else rf"\left|{inner}\right|"
    if node.function == "piecewise":  # on one line, since matplotlib has no environments
        cases = map(r" \;\mathrm{if}\; ".join, zip(arguments[::2], arguments[1::2], strict=False))
        return r"\left\{" + r";\; ".join([*cases, rf"{arguments[-1]} \;\mathrm{{otherwise}}"]) + r"\right\}"
    name = REGISTRY[node.function].latex if node.function in REGISTRY else ""
    if name == "\\" + node.function != r"\exp" and len(arguments) == 1 and isinstance(node.arguments[0], Name):
        return f"{name} {inner}"
    name = name or (rf"\mathrm{{{node.function}}}" if node.function in REGISTRY else latex_name(node.function))
    return rf"{name}\left({inner}\right)"


def pieces(node: Node) -> list[str]:
    """The LaTeX, cut before each + and - at which a line may be broken. Each piece has balanced braces."""
    if isinstance(node, Sum):
        return _signed(_enclosed(term) if isinstance(term, Sum) else pieces(term) for term in node.terms)
    if width(latex(node)) > _LONGEST_PIECE and isinstance(node, Negative):
        first, *others = _enclosed(node.operand) if isinstance(node.operand, Sum) else pieces(node.operand)
        return ["-" + first, *others]
    if width(latex(node)) > _LONGEST_PIECE and isinstance(node, Product):
        longest = max(node.factors, key=lambda factor: width(latex(factor)) * isinstance(factor, Sum))
        if isinstance(longest, Sum):
            first, *others = _enclosed(longest)
            return [_product(tuple(factor for factor in node.factors if factor is not longest)) + first, *others]
    return [latex(node)]


def width(text: str) -> int:
    """Roughly how many letters wide some LaTeX is."""
    text = re.sub(r"\\(left|right|mathrm|frac|[,;])|[{}^_ ]", "", text)
    return len(re.sub(r"\\[A-Za-z]+", "x", text)) + sum(map(text.count, "+-=")) * 2 - text.count("'") // 2


def _enclosed(total: Sum) -> list[str]:
    parts = pieces(total)
    return ["(" + parts[0], *parts[1:-1], parts[-1] + ")"]


def _signed(terms: Iterable[list[str]]) -> list[str]:
    """The pieces of all terms in a row, each later term with its sign."""
    joined: list[str] = []
    for first, *others in terms:
        sign = "" if not joined else "- " if first.startswith("-") else "+ "
        joined += [sign + (first.removeprefix("-") if sign else first), *others]
    return joined


def latex_name(name: str) -> str:
    """A constant, an output or a jet: theta, T_inf, Nu, B0, f''_xi."""
    primes = "'" * name.count("'")
    head, _, subscript = name.replace("'", "").partition("_")
    if numbered := re.fullmatch(r"([A-Za-z]+)(\d+)", head):
        head, subscript = numbered[1], "_".join(filter(None, (numbered[2], subscript)))
    if len(head) > 4 and head not in GREEK and not primes:  # words, as in wall_temperature
        return _word(name.replace("_", " "))
    parts = [part for word in subscript.split("_") if word for part in _repeats(word)]
    return _word(head) + primes + ("_{" + " ".join(map(_word, parts)) + "}" if parts else "")


def latex_place(variable: Node, position: Node) -> str:
    """Where conditions hold: η = 0, or η → ∞."""
    return " ".join([latex(variable), r"\to" if latex(position).endswith(r"\infty") else "=", latex(position)])


def latex_text(text: str) -> str:
    """Users' text, in which nothing is a command. Letters that pdflatex lacks become question marks."""

    def escaped(mark: str) -> str:
        if mark in _ESCAPES or (mark.isprintable() and ord(mark) < 0x100) or mark in "–—‘’“”":
            return _ESCAPES.get(mark, mark)
        letter = unicodedata.normalize("NFD", mark)[0]  # without its accent
        spelt = plain(letter.translate(_LATIN_TWINS)).strip()
        return f"$\\{spelt}$" if spelt in GREEK else spelt if spelt.isascii() and spelt.isalnum() else "?"

    return "".join(map(escaped, " ".join(text.split())))


def _repeats(word: str) -> list[str]:
    """The subscript xixi as xi, xi; and xy as x, y."""
    repeated = re.fullmatch(r"(.+?)\1*", word)
    if repeated and repeated[1] in GREEK:
        return [repeated[1]] * (len(word) // len(repeated[1]))
    return list(word) if len(word) == 2 and word not in GREEK else [word]


def _word(word: str) -> str:
    if word in GREEK or word == "inf":
        return r"\infty" if word == "inf" else "\\" + word
    word = re.sub(r"[^A-Za-z0-9 ]", "", word).replace(" ", r"\;")
    return word if len(word) == 1 or word.isdigit() else rf"\mathrm{{{word}}}"


def _bracket(node: Node) -> str:
    return rf"\left({latex(node)}\right)"


def _factor(node: Node) -> str:
    return _bracket(node) if isinstance(node, Sum | Negative) else latex(node)


def _product(factors: tuple[Node, ...]) -> str:
    """What stands before the last divisor goes into one fraction, and the rest follows it."""
    if isinstance(factors[0], Negative):
        return "-" + _product((factors[0].operand, *factors[1:]))
    # A derivative is a fraction itself, so it stands after this one.
    factors = (
        tuple(sorted(factors, key=_holds_derivative)) if any(isinstance(f, Reciprocal) for f in factors) else factors
    )
    end = max((k + 1 for k, factor in enumerate(factors) if isinstance(factor, Reciprocal)), default=0)
    above = [factor for factor in factors[:end] if not isinstance(factor, Reciprocal)]
    below = [factor.operand for factor in factors[:end] if isinstance(factor, Reciprocal)]
    parts = [rf"\frac{{{_side(above)}}}{{{_side(below)}}}"] if end else []
    for factor in factors[end:]:
        parts.append((r"\cdot " if parts and _factor(factor)[0].isdigit() else "") + _factor(factor))
    return r"\, ".join(parts)


def _holds_derivative(node: Node) -> bool:
    return not isinstance(node, Reciprocal) and any(isinstance(part, Derivative) for part in walk(node))


def _side(factors: Sequence[Node]) -> str:
    return "1" if not factors else latex(factors[0]) if len(factors) == 1 else _product(tuple(factors))


def _inline(exponent: Node) -> str:
    """An exponent, with a slash where a stacked fraction would be too small to read."""
    match exponent:
        case Product((above, Reciprocal(below))):
            return f"{_factor(above)}/{_bracket(below) if isinstance(below, Product) else _factor(below)}"
        case Negative(Product() as operand):
            return "-" + _inline(operand)
    return latex(exponent)


def _derivative(operand: Node, by: tuple[str, ...]) -> str:
    order = f"^{{{len(by)}}}" if len(by) > 1 else ""
    below = " ".join(
        rf"\partial {latex_name(name)}" + (f"^{{{by.count(name)}}}" if by.count(name) > 1 else "")
        for name in dict.fromkeys(by)
    )
    if isinstance(operand, Name):
        space = r"\," if latex(operand).startswith(r"\mathrm") else " "
        return rf"\frac{{\partial{order}{space}{latex(operand)}}}{{{below}}}"
    return rf"\frac{{\partial{order}}}{{{below}}}{_bracket(operand)}"
