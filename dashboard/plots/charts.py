"""Finished results, drawn once with HoloViews from the engine's descriptions of them."""

from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh  # registers the backend
import numpy as np
import panel as pn
from bokeh.models import CustomJSTickFormatter

from dashboard.runtime import html
from dashboard.runtime.layout import column
from engine.report.charts import Chart, Series, Study
from engine.report.style import series_colours

hv.renderer("bokeh").webgl = False  # these plots are small, and some projectors' PCs lack it
_KEYS = {"dashed": "dashed", "points": "fill"}


def study_layout(study: Study) -> pn.Column:
    tables = html.join(
        (html.tag("h4", table.title) if table.title else "") + html.table(table.header, table.rows)
        for table in study.tables
    )
    caption = html.Html(html.tag("p", study.caption))
    share = "49%" if len(study.charts) in (1, 2, 4) else "32%"
    columns = f"repeat(auto-fill, minmax(max(19rem, {share}), 1fr))"
    grid = {"display": "grid", "grid-template-columns": columns}
    charts = column(*map(_chart, study.charts), styles=grid)
    return column(caption, charts, html.Html(tables), margin=(0, 6))


def _chart(chart: Chart) -> pn.Column:
    # Users' names go into the HTML legend alone, since Bokeh would read TeX in its own labels.
    colours = series_colours(chart.series)
    keys = {
        s.label: html.key(s.label, c, _KEYS.get(s.style, "line"))
        for s, c in zip(chart.series, colours, strict=True)
        if s.label
    }
    text = html.tag("h3", chart.title, "wraps") + html.tag(
        "div", html.join(keys.values()), "legend"
    )
    if chart.kind == "heatmap":
        plot = _heatmap(chart)
    else:
        plot = hv.Overlay(
            [e for s, c in zip(chart.series, colours, strict=True) for e in _elements(s, c)]
        )
        plot.opts(
            logx=chart.log_x, logy=chart.log_y, show_grid=True, show_legend=False, padding=0.04
        )
    plot.opts(
        xlabel=chart.x_label,
        ylabel=chart.y_label,
        responsive=True,
        height=290,
        toolbar=None,
        shared_axes=False,
    )
    rendered = hv.render(plot, backend="bokeh")
    if (step := chart.label_step) > 1:
        rendered.xaxis.formatter = CustomJSTickFormatter(code=f"return index % {step} ? '' : tick")
    figure = pn.pane.Bokeh(rendered, sizing_mode="stretch_width", height=290, margin=0)
    styles = {"max-width": "44rem", "justify-content": "end", "padding-right": "14px"}
    return column(html.Html(text), figure, styles=styles, margin=(4, 0, 8, 0))


def _elements(series: Series, colour: str) -> list[Any]:
    x, y, low, high = (np.array(v, float) for v in (series.x, series.y, series.low, series.high))
    elements = []
    if len(low):
        known = np.isfinite(low + high)
        area = hv.Area((x[known], low[known], high[known]), vdims=["y", "high"])
        elements.append(area.opts(fill_color=colour, fill_alpha=0.2, line_alpha=0))
    if series.style == "points":
        return [*elements, hv.Scatter((x, y)).opts(color=colour, size=6)]
    dash = "dashed" if series.style == "dashed" else "solid"
    shape = "steps-mid" if series.style == "steps" else "linear"
    curve = hv.Curve((x, y)).opts(color=colour, line_dash=dash, interpolation=shape, line_width=2)
    return [*elements, curve]


def _heatmap(chart: Chart) -> Any:
    value = hv.Dimension("value", label=chart.value_label)
    axes = [hv.Dimension("x", label=chart.x_label), hv.Dimension("y", label=chart.y_label)]
    cells = hv.HeatMap((chart.columns, chart.rows, np.array(chart.values, float)), axes, value)
    missing = {"NaN": "#88888833"}
    return cells.opts(
        cmap="Viridis",
        colorbar=True,
        clabel=chart.value_label,
        tools=["hover"],
        clipping_colors=missing,
    )
