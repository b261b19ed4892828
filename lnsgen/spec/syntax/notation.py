"""Names, numbers and levels as users type them, and trees written back as text. Scope reads whole expressions."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal, localcontext
from fractions import Fraction
from numbers import Integral
from types import UnionType

from lnsgen.errors import SpecError
from lnsgen.spec import limits
from lnsgen.spec.syntax.arithmetic import value_from
from lnsgen.spec.syntax.functions import CONDITIONS, Function
from lnsgen.spec.syntax.parser import parse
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
    children,
)
from lnsgen.spec.syntax.typography import plain

_NAME = re.compile(rf"[A-Za-z][A-Za-z0-9_]{{0,{limits.NAME_LENGTH - 1}}}")


def plain_name(text: str) -> str:
    """The one spelling of a name: θ is theta, and T∞ is T_inf."""
    return plain(text)


def read_name(text: object, where: str) -> str:
    """The plain name, which is safe to write into code."""
    if not isinstance(text, str):
        raise SpecError(f"{where}: {brief(text)} is not a name.")
    if not _NAME.fullmatch(name := plain(text)):
        offer = "_".join(re.findall("[A-Za-z0-9]+", name))
        raise SpecError(
            f"{where}: {brief(text)} is not a name. A name is a letter and then letters, digits or underscores, "
            f"{limits.NAME_LENGTH} at most{f', such as {offer}' if _NAME.fullmatch(offer) else ''}."
        )
    return name


def plain_infinity(text: str) -> str:
    """Infinity, however it is spelt when it stands alone, as inf."""
    return re.sub(r"(?i)^\+? ?(-?) ?(inf|infty|infinity|oo)$", r"\1inf", text)


def read_number(text: object, where: str) -> float:
    """A number, or text such as 0.5, 1e-3, inf or pi/2."""
    if isinstance(text, str):
        number = _value(parse(plain_infinity(plain(text)), where)[0])
    else:
        try:
            number = math.nan if _is_no_real_number(text) else float(text)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            number = math.nan
    if math.isnan(number):
        raise SpecError(f"{where}: {brief(text)} is not a real number, such as 0.5, 1e-3, pi/2 or inf.")
    return number


def _is_no_real_number(item: object) -> bool:
    """Whether `float` would take it and should not."""
    return isinstance(item, bool | bytes | complex) or getattr(getattr(item, "dtype", None), "kind", "f") not in "fiu"


def _value(node: Node) -> float:
    parts = [_value(child) for child in children(node)]
    return math.nan if any(map(math.isnan, parts)) else value_from(node, parts)


def read_level(level: object, where: str) -> int | str:
    """A whole number up to the limit, or "full"."""
    if isinstance(level, str):
        text = level.strip().lower()
        level = int(text) if re.fullmatch("[0-9]{1,9}", text) else text
    if isinstance(level, str) and level == "full":
        return level
    if isinstance(level, Integral) and not isinstance(level, bool) and 1 <= int(level) <= limits.LEVEL:
        return int(level)
    raise SpecError(f"{where} is a whole number from 1 to the limit of {limits.LEVEL}, or full; not {brief(level)}.")


def brief(item: object) -> str:
    """A user's item, short enough for a message."""
    text = "a huge integer" if isinstance(item, int) and item.bit_length() > 1024 else repr(item)
    return text if len(text) <= 70 else f"{text[:67]}..."


def written(node: Node) -> str:
    """The tree in the notation, for messages."""
    match node:
        case Number(value):
            return str(value if value.denominator == 1 and value < 10**16 else _decimal(value)).lower()
        case Name(name) | Literal(name):
            return name
        case Negative(operand):
            return "-" + _bracketed(operand, Sum | Negative)
        case Reciprocal(operand):
            return "1/" + _bracketed(operand, Sum | Negative | Product | Reciprocal)
        case Sum(terms):
            return " + ".join(_bracketed(term, Sum) for term in terms).replace(" + -", " - ")
        case Product((first, *others)):
            texts = [_bracketed(factor, Sum | Negative | Product) for factor in (first, *others)]
            return texts[0] + "".join(text[1:] if text.startswith("1/") else f"*{text}" for text in texts[1:])
        case Power(base, exponent):
            return "^".join(
                _bracketed(part, Sum | Negative | Product | Reciprocal | Power) for part in (base, exponent)
            )
        case Derivative(Name(name), by):
            return f"{name}_{''.join(by)}"
        case Derivative(operand, by):
            return f"diff({written(operand)}, {', '.join(by)})"
        case Call(function) if function in CONDITIONS:
            return condition_text(node, written, lambda sign: sign.name)
    assert isinstance(node, Call)
    return f"{node.function}({', '.join(map(written, node.arguments))})"


def written_equation(sides: Iterable[Node]) -> str:
    return " = ".join(map(written, sides))


def condition_text(condition: Call, side: Callable[[Node], str], spell: Callable[[Function], str]) -> str:
    """A condition of piecewise, with 1 < x and x < 2 as 1 < x < 2."""
    sign = f" {spell(CONDITIONS[condition.function])} "
    if condition.function not in ("and", "or"):
        return sign.join(map(side, condition.arguments))
    text, last = "", None
    for part in condition.arguments:
        assert isinstance(part, Call)
        inner, compares = condition_text(part, side, spell), part.function not in ("and", "or")
        if compares and condition.function == "and" and part.arguments[0] == last:
            text += inner.removeprefix(side(last))
        else:
            text += (sign if text else "") + (f"({inner})" if part.function == "or" else inner)
        last = part.arguments[1] if compares else None
    return text


def _decimal(value: Fraction) -> Decimal:
    with localcontext(prec=limits.DIGITS):
        return (Decimal(value.numerator) / value.denominator).normalize()


def _bracketed(node: Node, kinds: type | UnionType) -> str:
    return f"({written(node)})" if isinstance(node, kinds) else written(node)
