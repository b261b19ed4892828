"""Derivatives of the unknowns as plain symbols."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sympy import Expr, Symbol


class Jet(Symbol):
    """One derivative of one unknown. `f''_xi` has field "f", order 2 and one ξ-derivative.

    A free constant is a jet too, of order 0, since it is solved for.
    """

    __slots__ = ("along", "axes", "field", "order", "time")
    field: str
    order: int  # η-derivatives
    along: int  # ξ-derivatives
    time: int  # time derivatives
    axes: tuple[str, str]  # what the spec calls ξ and time

    def __new__(cls, field: str, order: int = 0, along: int = 0, time: int = 0, axes: Any = ("xi", "tau")) -> "Jet":
        subscript = axes[0] * along + axes[1] * time
        jet = Symbol.__xnew__(cls, field + "'" * order + ("_" + subscript if subscript else ""))
        jet.field, jet.order, jet.along, jet.time, jet.axes = field, order, along, time, tuple(axes)
        return jet

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.field, self.order, self.along, self.time, self.axes), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.field, self.axes

    def shifted(self, order: int = 0, along: int = 0, time: int = 0) -> "Jet":
        """This jet, differentiated further."""
        return Jet(self.field, self.order + order, self.along + along, self.time + time, self.axes)

    @property
    def unknown(self) -> "Jet":
        """The unknown of a truncated system that this is an η-derivative of: `f_xi` for `f''_xi`."""
        return Jet(self.field, 0, self.along, 0, self.axes)

    @property
    def parent(self) -> "Jet":
        """The unknown of the PDE that this is a derivative of: `f` for `f''_xi`."""
        return Jet(self.field, axes=self.axes)

    def _latex(self, printer: Any) -> str:
        head = printer._print(Symbol(self.field))
        axes = [self.axes[0]] * self.along + [self.axes[1]] * self.time
        if axes:
            head = f"{{{head}}}" if "_" in head else head
            head += "_{" + " ".join(printer._print(Symbol(axis)) for axis in axes) + "}"
        return "{" + head + "'" * self.order + "}" if self.order else head


@lru_cache(maxsize=100_000)
def symbols_in(expression: Expr) -> frozenset[Symbol]:
    """As `free_symbols`, but remembered: expressions here share most of their parts."""
    if expression.is_Symbol:
        return frozenset([expression])
    return frozenset().union(*map(symbols_in, expression.args))


def jets_in(expression: Expr) -> set[Jet]:
    return {symbol for symbol in symbols_in(expression) if isinstance(symbol, Jet)}


def jets_up_to(orders: Mapping[Jet, int]) -> list[Jet]:
    """Each unknown's η-derivatives, from 0 up to its order."""
    return [unknown.shifted(order=k) for unknown, order in orders.items() for k in range(order + 1)]
