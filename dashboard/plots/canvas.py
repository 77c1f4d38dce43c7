"""Live plots. A figure is built once; updates only rewrite its layers, so axes and zoom stay."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import panel as pn
from bokeh.models import (
    ColumnDataSource,
    CustomJSTickFormatter,
    FixedTicker,
    HoverTool,
    MultiLine,
    PanTool,
    Patches,
    Range1d,
    ResetTool,
    SaveTool,
    WheelZoomTool,
)
from bokeh.plotting import figure

from engine.core.units import Floats
from engine.draws.weighted import Band
from engine.report.style import PlotFrame

_PLAIN_NUMBERS = "return Number(tick.toPrecision(6)).toString()"


@dataclass(frozen=True)
class Shape:
    """A polygon or a line, according to its layer. `name` shows on hover.

    `edge` is the opacity of a polygon's outline.
    """

    x: Floats | Sequence[float]
    y: Floats | Sequence[float]
    colour: str
    alpha: float = 1.0
    width: float = 1.5
    dash: str = "solid"
    name: str = ""
    edge: float = 0.0


class Layer:
    def __init__(self, plot: figure, filled: bool) -> None:
        self._drawn = _columns([])
        self.source = ColumnDataSource(self._drawn)
        line = {"xs": "x", "ys": "y", "line_color": "colour", "line_width": "width"}
        glyph = (
            Patches(fill_color="colour", fill_alpha="alpha", line_alpha="edge", **line)
            if filled
            else MultiLine(line_alpha="alpha", line_dash="dash", line_join="round", **line)
        )
        self.renderer = plot.add_glyph(
            self.source, glyph, nonselection_glyph=None, muted_glyph=None, selection_glyph=None
        )

    def draw(self, shapes: Iterable[Shape]) -> None:
        columns = _columns([shape for shape in shapes if len(shape.x)])
        if columns != self._drawn:
            self.source.data = self._drawn = columns


def _columns(shapes: list[Shape]) -> dict[str, Any]:
    # Plain lists travel as one message; arrays would each be a binary frame of their own.
    columns = {
        axis: [np.round(np.asarray(getattr(s, axis), float), 4).tolist() for s in shapes]
        for axis in "xy"
    }
    styles = ("colour", "alpha", "width", "dash", "name", "edge")
    return columns | {style: [getattr(shape, style) for shape in shapes] for style in styles}


class Canvas:
    """A figure with the axes of a view. Later layers lie on top."""

    def __init__(self, view: PlotFrame, name: str, pan: bool = True, **params: Any) -> None:
        assert view.y_range
        self.view = view
        zoom = WheelZoomTool(maintain_focus=False)
        self._hover = HoverTool(tooltips="@name", renderers=[], line_policy="interp", visible=False)
        self.plot = figure(
            name=name,
            x_range=Range1d(*view.x_range),
            y_range=Range1d(*view.y_range),
            x_axis_type="log" if view.x.log else "linear",
            y_axis_type="log" if view.y.log else "linear",
            x_axis_label=view.x.label,
            y_axis_label=view.y.label,
            tools=[*([PanTool()] if pan else []), zoom, ResetTool(), SaveTool(), self._hover],
            active_scroll=zoom,
            toolbar_location="right",
            toolbar_inner=True,
            sizing_mode="stretch_both",
            min_border_left=58,
            min_border_top=6,
            min_border_right=10,
        )
        self.plot.toolbar.update(
            logo=None, autohide=True, stylesheets=[":host { background: none !important }"]
        )
        axes = [(self.plot.xaxis, view.x, view.x_range), (self.plot.yaxis, view.y, view.y_range)]
        for axis, quantity, (low, high) in axes:
            if quantity.log:
                axis.formatter = CustomJSTickFormatter(code=_PLAIN_NUMBERS)
            if quantity.log and high < 100 * low:  # where Bokeh would space its ticks linearly
                marks = (1, 2, 5) if high > 10 * low else (1, 1.5, 2, 3, 5, 7)
                axis.ticker = FixedTicker(ticks=[m * 10**k for k in range(5) for m in marks])
        layout = {"sizing_mode": "stretch_both", "min_height": 170, "margin": 0}
        self.pane = pn.pane.Bokeh(self.plot, **layout | params)

    def fills(self) -> Layer:
        return Layer(self.plot, filled=True)

    def lines(self, hover: bool = False) -> Layer:
        layer = Layer(self.plot, filled=False)
        if hover:
            self._hover.renderers = [*self._hover.renderers, layer.renderer]
        return layer

    def band(self, band: Band, colour: str, alpha: float) -> Shape:
        return Shape(*self.view.outline(band), colour, alpha)

    def curve(self, argument: Floats, value: Floats, colour: str, **style: Any) -> Shape:
        known = np.isfinite(value)
        return Shape(*self.view.place(argument[known], value[known]), colour, **style)

    def edges(self, band: Band, colour: str, **style: Any) -> list[Shape]:
        return [self.curve(band.x, edge, colour, **style) for edge in (band.low, band.high)]
