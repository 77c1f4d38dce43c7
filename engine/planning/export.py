"""Planning results as files: every table as CSV, the summary as JSON, and the figures."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from engine.campaign import Campaign
from engine.draws.quantities import MASS, RADIUS
from engine.planning.forecast.results import Forecast
from engine.planning.presentation import Planned, present
from engine.planning.proposal import proposal_charts, proposal_text
from engine.planning.search.results import Search
from engine.planning.search.scanner import MASSES_MSUN, RADII_KM
from engine.report.export import FIGURE_FORMATS, result_json, table_csv
from engine.report.figures import chart_figure, draw_observations, figure_bytes


def files(result: Planned, campaign: Campaign) -> Iterator[tuple[str, bytes]]:
    for name, table in result.tables().items():
        yield f"{name}.csv", table_csv(campaign, table.header, table.rows)
    yield "result.json", result_json(campaign, result.to_dict())
    yield "planned-from.toml", campaign.dumps().encode()
    charts = present(result).charts
    if isinstance(result, Forecast):
        yield "proposal.txt", f"{proposal_text(result)}\n".encode()
        own = proposal_charts(result)
        charts = charts[len(own) :]
        yield from _figures("proposal", partial(chart_figure, own), campaign)
    if isinstance(result, Search):
        yield from _figures("figure", partial(_heatmaps, result), campaign)
    if charts:
        name = "bands" if isinstance(result, Search) else "figure"
        yield from _figures(name, partial(chart_figure, charts), campaign)


def _figures(
    name: str, make: Callable[[], Figure], campaign: Campaign
) -> Iterator[tuple[str, bytes]]:
    for form in FIGURE_FORMATS:
        yield f"{name}.{form}", figure_bytes(make(), form, campaign)


def _heatmaps(search: Search) -> Figure:
    rows = -(-len(search.rounds) // 3)
    figure = Figure(figsize=(12, 3.4 * rows), layout="constrained")
    for number, each in enumerate(search.rounds, 1):
        axes, heatmap = figure.add_subplot(rows, 3, number), each.heatmap
        mesh = axes.pcolormesh(RADII_KM, MASSES_MSUN, heatmap.shown_percent, rasterized=True)
        figure.colorbar(mesh, label=heatmap.label)
        draw_observations(axes, search.campaign)
        if heatmap.discovery.any():
            shade: dict[str, Any] = {
                "facecolor": "none",
                "edgecolor": "0.6",
                "hatch": "//",
                "lw": 0,
            }
            axes.axhspan(MASSES_MSUN[heatmap.discovery].min(), MASSES_MSUN[-1], **shade)
        picks = [(r.pick.radius_km, r.pick.mass_msun) for r in search.rounds[:number]]
        axes.scatter(
            [x for x, _ in picks],
            [y for _, y in picks],
            marker="*",
            s=90,
            c="w",
            edgecolors="k",
            zorder=3,
        )
        axes.set(title=f"Round {number}", xlabel=RADIUS.label, ylabel=MASS.label, facecolor="0.92")
        axes.set(xlim=RADII_KM[[0, -1]], ylim=MASSES_MSUN[[0, -1]])
    return figure
