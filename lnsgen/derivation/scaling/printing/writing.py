"""The scales, written as the coordinates and the substitution of an ordinary spec."""

import re
from collections.abc import Collection

import sympy
from sympy import Expr, S

from lnsgen.derivation.algebra.jets import symbols_in
from lnsgen.derivation.printing.notation import written
from lnsgen.derivation.scaling.flow import THICKNESS, jets_in
from lnsgen.derivation.scaling.monomials import Monomial, single
from lnsgen.derivation.scaling.printing.names import Names
from lnsgen.derivation.scaling.ratios import Ratios
from lnsgen.derivation.scaling.streams import Stream
from lnsgen.derivation.scaling.usual import roles_of, unknown_names


class Writer:
    def __init__(self, ratios: Ratios, names: Names) -> None:
        self._ratios, self._names = ratios, names
        self._relations, self._flow = ratios.relations, ratios.relations.flow
        self._scales, self._thickness = ratios.balance.scales, ratios.balance.scales[THICKNESS]
        roles = roles_of(self._relations)
        self.eta = names.new(["eta", "zeta"])
        self.unknowns = {field: names.new(unknown_names(roles.get(field))) for field in self._relations.scales}

    def eta_text(self) -> str:
        """The distance from the wall, in thicknesses; round a cylinder, the area, so that u = U is f' = 1."""
        flow, names, y = self._flow, self._names, self._flow.across
        wall, edge = flow.wall.position, flow.edge.position
        if flow.bounded and (symbols_in(wall) | symbols_in(edge)) & set(flow.along):
            return f"{names.expression(y - wall)}/{names.expression(edge - wall)}"
        if flow.bounded:
            return f"{y}/{names.expression(edge if edge != 0 else wall)}"
        weight = next((stream.weight for stream in self._relations.streams if self._is_curved(stream)), None)
        if weight is None:
            return names.product(self._thickness**-1, names.expression(y - wall))
        area = sympy.integrate(weight, y)
        wall = wall if wall.is_Atom else sympy.Symbol(names.expression(wall))
        above, below = sympy.fraction(sympy.together((area - area.xreplace({y: wall})) / weight.xreplace({y: wall})))
        return names.product(self._thickness**-1, f"{names.expression(above)}/{names.expression(below)}")

    def positive(self, valued: Collection[str]) -> list[str]:
        """The constants whose sign the thickness has, as that of B0 in 1/(B0 sqrt(...)). A thickness is positive."""
        odd = [base for base, power in self._thickness.items() if base.is_Symbol and power.is_odd]
        constants = (base for base in odd if base.name in valued and base not in self._flow.variables)
        return [base.name for base in constants if self._flow.number(base) > 0]

    def substitution(self) -> dict[str, str]:
        table: dict[str, str] = {}
        for stream in self._relations.streams:
            psi, weight = self._names.new(["psi"]), self._names.expression(stream.weight)
            divisor = "" if stream.weight == 1 else f"/{weight}"
            table[psi] = self._stream_function(stream)
            table[stream.u] = f"{psi}_{self._flow.across}{divisor}"
            table[stream.v] = f"-{psi}_{stream.x}{divisor}"
        for field, scale in self._relations.scales.items():
            if field not in table:
                base = self._relations.origins.bases.get(field) or self._outer_flow(field)
                shift = f"{self._names.expression(base)} + " if base else ""
                table[field] = shift + self._times(self._scales[scale], self.unknowns[field])
        return table

    def _stream_function(self, stream: Stream) -> str:
        y, names = self._flow.across, self._names
        weight = stream.weight.xreplace({y: self._flow.wall.position}) if self._is_curved(stream) else stream.weight
        across = Monomial({y: sympy.degree(weight, y)} if y in symbols_in(weight) else {})
        weight = weight.xreplace({y: S.One})
        first = [] if weight == 1 else [names.expression(weight)]
        width = self._thickness * across.replaced({y: self._thickness})
        text = self._times(width * self._scales[self._relations.scales[stream.u]], self.unknowns[stream.u], *first)
        if outer := self._outer_flow(stream.u):
            if Monomial.of(outer).expression == outer and all(base.is_Symbol for base in Monomial.of(outer)):
                return f"{text} + {self._times(width * Monomial.of(outer), self.eta, *first)}"
            return f"{text} + {self._times(width, self.eta, *first, names.expression(outer))}"
        return text

    def _times(self, size: Monomial, unknown: str, *first: str) -> str:
        scale = self._names.product(size, *first)
        return unknown if scale == "1" else f"{scale}*{unknown}"

    def _is_curved(self, stream: Stream) -> bool:
        """Whether the layer lies on a cylinder, and not on an axis."""
        y, wall = self._flow.across, self._flow.wall.position
        return not self._flow.bounded and y in symbols_in(stream.weight) and stream.weight.xreplace({y: wall}) != 0

    def _outer_flow(self, field: str) -> Expr | None:
        """The far value, if it changes with ξ beside the scale. It is then split off, to leave a far value of 0."""
        value = self._flow.edge.value_of(field)
        if not value or self._flow.bounded or self._flow.across in symbols_in(value):
            return None
        scale = self._scales[self._relations.scales[field]]
        wholes = [symbol for symbol, (whole, _) in self._relations.outer.items() if whole == value]
        left = (single(wholes[0]) if wholes else Monomial.of(value)) / scale
        return value if self._ratios.varying(left) or left.keys() & self._relations.outer.keys() else None

    def default_outputs(self) -> dict[str, str]:
        """Of each field that diffuses, the wall gradient; or the wall value, if no condition gives that."""
        outputs: dict[str, str] = {}
        for relation in self._relations.all:
            if relation.kind == "equation" and relation.order > 1:
                field, wall = relation.field, self._flow.wall
                held = [jet for residual in wall.conditions.values() for jet in jets_in(residual) if jet.field == field]
                gradient = f"{field}_{self._flow.across}"
                outputs |= {gradient: gradient} if any(not jet.by for jet in held) else {}
                outputs |= {f"{field}_wall": field} if wall.value_of(field) is None else {}
        return outputs

    def with_places_in_eta(self, text: str) -> str:
        """In a bare spec the place of at(e, place) is a value of the variable, and in an ordinary one of η."""
        for match in reversed(list(re.finditer(r"\bat *[(\[{]", text))):
            depth, comma, end = 1, 0, match.end()
            while depth and end < len(text):
                depth += (text[end] in "([{") - (text[end] in ")]}")
                comma, end = end if depth == 1 and text[end] == "," else comma, end + 1
            place = text[comma + 1 : end - 1].strip()
            if comma and not depth and place != "inf":
                is_wall = place == written(self._flow.wall.position) and not self._flow.bounded
                eta = "0" if is_wall else re.sub(rf"\b{self._flow.across}\b", lambda _: f"({place})", self.eta_text())  # noqa: B023
                text = f"{text[:comma]}, {eta}{text[end - 1 :]}"
        return text
