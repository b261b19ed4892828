"""A generated module's equations, and the same at one set of values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from lnsgen.numerics.search.boundaries import Array, far_degrees

ON_END = 1e-7  # a leading coefficient below this share of its largest vanishes


@dataclass(frozen=True)
class Model:
    """A generated module's tables and functions."""

    values: Mapping[str, Any]
    free: Mapping[str, float]
    eta: str
    xi: str | None
    jets: tuple[str, ...]
    orders: tuple[int, ...]
    parents: tuple[int, ...]  # the unknown that each is a ξ-derivative of, or else itself
    equations: tuple[str, ...]
    conditions: tuple[str, ...]
    output_names: tuple[str, ...]
    at_wall: int  # how many of the conditions; they come first
    constants: Callable[..., SimpleNamespace]
    fun: Callable[..., Array]
    bc: Callable[..., Array]
    fun_jac: Callable[..., Any]
    bc_jac: Callable[..., Any]
    partials: Callable[..., Array]
    outputs: Callable[..., dict[str, Any]]
    profiles: Callable[..., dict[str, Any]] | None = None
    dropped: Callable[..., dict[str, Any]] | None = None
    guess: Callable[..., dict[int, Any]] | None = None
    roots: Callable[..., list[tuple[str, Any, Any]]] | None = None
    features: Callable[..., Sequence[tuple[float, float]]] | None = None
    unresolved: Callable[..., Sequence[tuple[int, int]]] | None = None
    cancels: bool = False  # an output's formula takes a difference of functions

    @cached_property
    def owners(self) -> Array:
        """The unknown of each row of y."""
        return np.repeat(np.arange(len(self.orders)), self.orders)

    @cached_property
    def rows(self) -> Array:
        """The jet that each row of y is."""
        return np.arange(len(self.owners)) + self.owners

    @cached_property
    def tops(self) -> Array:
        """Each unknown's last row of y, whose derivative its equation gives."""
        return np.cumsum(self.orders) - 1

    @cached_property
    def derivatives(self) -> Array:
        """The order of each row of y."""
        return np.concatenate([np.arange(order) for order in self.orders])


class BoundModel:
    """A model at one set of values, on its whole domain or on the part up to `eta_max`."""

    def __init__(self, model: Model, values: Any, eta_max: float | None) -> None:
        self.model, self.c = model, model.constants(values)
        self.wall = float(self.c.wall)
        self.direction = 1 if self.c.edge > self.wall else -1
        self.half_line = math.isinf(self.c.edge)
        self.length = self.direction * (float(self.c.edge if eta_max is None else eta_max) - self.wall)

    def position(self, distance: Any) -> Any:
        return self.wall + self.direction * distance

    def cut(self, edge: Any) -> SimpleNamespace:
        """The constants, for a domain that ends here."""
        return SimpleNamespace(**{**vars(self.c), "edge": edge})

    def conditions(self, wall: Array, edge: Array, p: Array, c: SimpleNamespace) -> tuple[Array, Array, Array]:
        """Their residuals, and their Jacobians by y at the wall and at the edge."""
        ends = (wall, edge)[:: self.direction]
        by_wall, by_edge = self.model.bc_jac(*ends, p, c)[:2][:: self.direction]
        return self.model.bc(*ends, p, c), by_wall, by_edge

    @cached_property
    def generic_conditions(self) -> tuple[Array, Array, Array]:
        """The `conditions` in a state with no special values."""
        y, p = 0.5 + np.sin(np.arange(len(self.model.rows))) / 4, 1 + np.abs(list(self.model.free.values()))
        return self.conditions(y, y, p, self.cut(self.position(1.0)) if self.half_line else self.c)

    @cached_property
    def degrees(self) -> tuple[int, ...]:
        """The degree of each unknown's polynomial in the far field."""
        held = self.generic_conditions[2].any(axis=0)
        return far_degrees(self.model.orders, np.insert(held, self.model.tops + 1, False))

    @cached_property
    def features(self) -> list[tuple[float, float]]:
        """The distance from the wall and the width of each break or narrow feature of the known functions."""
        found = self.model.features(self.c, self.position(self.length)) if self.model.features else ()
        return [(abs(place - self.wall), width) for place, width in found]

    def singular_ends(self, eta: Array, y: Array, p: Array) -> tuple[int, ...]:
        """The ends, 0 for the wall and -1 for the edge, at which the equations do not give the highest derivatives.

        The state must meet the conditions, and be otherwise typical.
        """
        slopes = self.model.partials(eta, y, np.ones_like(y), p, self.c)
        leading = np.abs(slopes[:, -len(self.model.orders) :]).max(axis=1)
        vanishing = (leading <= ON_END * np.median(np.nan_to_num(leading), axis=1, keepdims=True)).any(axis=0)
        singular = vanishing | ~np.isfinite(slopes).all(axis=(0, 1))
        return tuple(end for end in ((0,) if self.half_line else (0, -1)) if singular[end])
