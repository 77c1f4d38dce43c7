"""Planning results as files: every table as CSV, the summary as JSON, and the figures."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from engine.campaign import Campaign
from engine.draws.quantities import MASS, RADIUS
from engine.planning.presentation import Planned, present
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
    for form in FIGURE_FORMATS if charts or isinstance(result, Search) else ():
        figure = _heatmaps(result) if isinstance(result, Search) else chart_figure(charts)
        yield f"figure.{form}", figure_bytes(figure, form, campaign)


def _heatmaps(search: Search) -> Figure:
    rows = -(-len(search.rounds) // 3)
    figure = Figure(figsize=(12, 3.4 * rows), layout="constrained")
    for number, each in enumerate(search.rounds, 1):
        axes, heatmap = figure.add_subplot(rows, 3, number), each.heatmap
        mesh = axes.pcolormesh(RADII_KM, MASSES_MSUN, heatmap.shown_percent, rasterized=True)
        figure.colorbar(mesh, label=heatmap.label)
        draw_observations(axes, search.campaign)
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
