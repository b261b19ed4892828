"""Panels of curves and of contours, laid out at a journal's column widths. Nothing here knows what they show."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lnsgen.errors import SpecError
from lnsgen.reports.figures.panels import MOST_PANELS, Contours, Curves, Panel
from lnsgen.reports.figures.style import COLOUR_MAP, MARKERS, JournalFigure, line_style, styled
from lnsgen.spec.syntax import typesetting

SIZES = {1: (3.5, 2.7), 2: (7.2, 2.75), 3: (7.2, 2.3)}  # by the number of columns: the width, and a row's height
TALLER = 1.3  # than other panels is one with a body in it


def draw(panels: Sequence[Panel], footnote: str = "", axes: Any = None) -> Figure:
    """A figure of the panels; or, with `axes`, the figure that those belong to, after drawing a panel in each."""
    if not 0 < len(panels) <= MOST_PANELS:
        raise SpecError(f"A figure holds 1 to {MOST_PANELS} panels, not {len(panels)}. Choose some with names=[...].")
    if axes is not None:
        return _draw_in(list(np.ravel(axes)), panels)
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows, (width, height) = math.ceil(len(panels) / columns), SIZES[columns]
    with styled():
        figure = JournalFigure(layout="constrained")
        for index, panel in enumerate(panels):
            place = figure.add_subplot(rows, columns, index + 1)
            _draw_panel(place, panel)
            if len(panels) > 1:
                place.set_title(f"({chr(ord('a') + index)})", loc="left", pad=4)
        if any(isinstance(panel, Contours) and panel.body for panel in panels):
            height *= TALLER
        lines = _add_legend(figure, columns)
        if footnote:
            wrapped = textwrap.wrap(footnote, int(width * 21))
            figure.supxlabel("\n".join(wrapped), fontsize=7, parse_math=False)
            lines += len(wrapped)
        figure.set_size_inches(width, rows * height + 0.17 * lines)
    return figure


def _draw_in(axes: list[Any], panels: Sequence[Panel]) -> Figure:
    if len(axes) != len(panels) or not all(isinstance(place, Axes) for place in axes):
        raise SpecError(f"axes must be {len(panels)} of Matplotlib's Axes, one for each panel.")
    for place, panel in zip(axes, panels, strict=True):
        _draw_panel(place, panel)
    if entries := _entries(axes):
        axes[0].legend(entries.values(), entries.keys(), frameon=False)
    return axes[0].get_figure(root=True)


def _draw_panel(place: Axes, panel: Panel) -> None:
    place.set(xlabel=panel.x_label, ylabel=panel.y_label)
    if panel.log_x:
        place.set_xscale("log")
    if panel.log_y and (isinstance(panel, Contours) or any((np.asarray(c.y) > 0).any() for c in panel.curves)):
        place.set_yscale("log", nonpositive="mask")
    if isinstance(panel, Curves):
        _draw_curves(place, panel)
    else:
        _draw_contours(place, panel)


def _draw_curves(place: Axes, panel: Curves) -> None:
    count = max((curve.series for curve in panel.curves), default=0) + 1
    for curve in panel.curves:
        style = line_style(curve.series, count, curve.dashes)
        if curve.marker is not None:
            style |= {"linestyle": "none"} if curve.dashes is None else {}
            style |= {"marker": MARKERS[curve.marker % len(MARKERS)], "markersize": 4}
            style |= {"markerfacecolor": "none", "markeredgewidth": 0.7, "zorder": 3}
        elif curve.dotted:
            style |= {"marker": "o", "markersize": 2.5}
        place.plot(curve.x, curve.y, label=curve.label or "_", **style)
    if not panel.log_x and all(np.asarray(curve.x).dtype.kind == "i" for curve in panel.curves):
        place.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if panel.x_range:
        place.set_xlim(*sorted(panel.x_range))
    if panel.y_range:
        place.set_ylim(*panel.y_range)
    low, high = place.get_ylim()
    if place.get_yscale() == "linear" and _is_flat(low, high):
        half = abs(low) / 10 if abs(low) > 1e-9 else 1
        place.set_ylim(low - half, low + half)


def _draw_contours(place: Axes, panel: Contours) -> None:
    z = np.ma.masked_invalid(panel.z)
    low, high = (z.min(), z.max()) if z.count() else (0.0, 1.0)
    flat = _is_flat(low, high)
    slack = -max(abs(low) / 10, 0.1) if flat else 1e-6 * (high - low)  # rounding about a level draws no contour
    z = z if flat else np.ma.clip(z, low + slack, high - slack)
    levels = MaxNLocator(10, steps=[1, 2, 2.5, 5, 10]).tick_values(low + slack, high - slack)
    if panel.body:
        place.plot(panel.x[:, 0], panel.y[:, 0], color="black", linewidth=1.6)
        place.set_aspect("equal")
        place.set_axis_off()
    if not panel.filled:
        lines = place.contour(panel.x, panel.y, z, levels, colors="black", linewidths=0.7, negative_linestyles="dashed")
        place.clabel(lines, list(lines.levels)[::2], fontsize=7, fmt="%g", inline_spacing=2)
        place.set_title(panel.label, fontsize=10, pad=5)
        return
    filled = place.contourf(panel.x, panel.y, z, levels, cmap=COLOUR_MAP)
    if z.count() and not flat:
        place.contour(panel.x, panel.y, z, levels, colors="white", linewidths=0.4, linestyles="solid")
    bar = place.figure.colorbar(filled, ax=place, pad=0.03, aspect=18, shrink=0.7 if panel.body else 1)
    bar.ax.set_title(panel.label, fontsize=10, pad=5)
    bar.ax.tick_params(length=0)


def _is_flat(low: float, high: float) -> bool:
    """Whether a range is only rounding, which a figure must not magnify."""
    return high - low < 1e-8 * max(abs(low), abs(high), 1e-3)


def _entries(axes: Sequence[Axes]) -> dict[str, Line2D]:
    """A line for each label."""
    lines = [line for place in axes for line in place.get_lines()]
    return {str(line.get_label()): line for line in lines if not str(line.get_label()).startswith("_")}


def _add_legend(figure: Figure, columns: int) -> int:
    """Put one legend above the panels, where it hides no curve, and count its lines."""
    entries = _entries(figure.axes)
    if not entries:
        return 0
    longest = max(typesetting.width(label.replace("$", "").replace(" ", ".")) for label in entries)
    most = max(1, int(SIZES[columns][0] // (0.55 + 0.05 * longest)))
    lines = math.ceil(len(entries) / most)
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=math.ceil(len(entries) / lines))
    return lines
