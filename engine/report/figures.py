"""Matplotlib figures, and the colours that the page shares with them."""

import io
import itertools
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engine.campaign import Campaign
from engine.core.errors import InputError, UndefinedError, one_of
from engine.core.statistics import weighted_quantiles
from engine.draws.quantities import RELATIONS
from engine.draws.quantity import QUANTITIES, described
from engine.draws.weighted import BAND_DRAWS, Band
from engine.observations.kinds import PulsarMass
from engine.report.charts import Chart
from engine.report.credits import provenance_lines
from engine.report.result import Reported
from engine.report.style import (
    CONTOUR_LEVELS,
    OVERLAY_COLOURS,
    POSTERIOR_COLOUR,
    PRIOR_COLOUR,
    colours,
    constraint_lines,
    frame_of,
    model_colours,
    model_lines,
    series_colours,
)

_OVERLAID = (*OVERLAY_COLOURS[1:], OVERLAY_COLOURS[0])  # light blue last, beside a blue posterior


def posterior_figure(
    posterior: Reported,
    level: float = 0.9,
    panels: str | Sequence[str] | None = None,
    axes: Any = None,
    overlay: Iterable[Reported] | Mapping[str, Reported] = (),
) -> Figure:
    """See `Posterior.plot`."""
    given = [] if axes is None else list(np.ravel(axes))
    usual = ("radius", "pressure", "cs2") if posterior.draws.has_pressures else ("radius", "lambda")
    names = [panels] if isinstance(panels, str) else list(panels or usual[: len(given) or None])
    if axes is not None and not (
        len(given) == len(names) and all(isinstance(x, Axes) for x in given)
    ):
        raise InputError(
            f"{len(given)} axes: expected one Matplotlib Axes for each of {', '.join(names)}"
        )
    numbers = posterior.draws.keys()
    for name in names:
        if name not in (known := [*RELATIONS, *numbers, *QUANTITIES]):
            raise InputError(f"panel {name!r}: {one_of(name, dict.fromkeys(known))}")
    if not isinstance(overlay, Mapping):
        overlay = _labelled(posterior, list(overlay))
    if axes is None:
        figure = ShownFigure(figsize=(max(3.9 * len(names), 5), 3.9), layout="constrained")
        given = list(figure.subplots(1, len(names), squeeze=False)[0])
    for each, name in zip(given, names, strict=True):
        (_draw_histograms if name in numbers else _draw_bands)(
            each, name, posterior, level, overlay
        )
        each.tick_params(which="both", direction="in", top=True, right=True)
    if statement := posterior.tension.statement:
        warning = textwrap.fill(statement, 50, max_lines=3)
        given[0].set_title(warning, fontsize=8, color="#b3261e", parse_math=False)
    handles = {h.get_label(): h for each in given for h in each.get_legend_handles_labels()[0]}
    entries = list(handles.values()), [str(label).lstrip() for label in handles]
    if axes is None:
        fitting = int(14 * figure.get_figwidth() / (max(map(len, entries[1])) + 4))
        columns = min(len(handles), max(fitting, 2))
        legend = figure.legend(
            *entries, loc="outside upper center", ncols=columns, frameon=False, fontsize=9
        )
    else:
        legend = given[0].legend(*entries, frameon=False, fontsize="x-small")
    for text in legend.get_texts():
        text.set_parse_math(False)  # users' names stay plain text
    return given[0].figure.figure


class ShownFigure(Figure):
    """Jupyter shows it even before pyplot is imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=100)
        return buffer.getvalue()


def _labelled(posterior: Reported, others: list[Reported]) -> dict[str, Reported]:
    """Each by what sets it apart from `posterior`."""
    labelled: dict[str, Reported] = {}
    for other in others:
        own, theirs = ({"method": x.method, **x.campaign.provenance} for x in (posterior, other))
        before, after = own.pop("observations"), theirs.pop("observations")
        parts = [
            f"{key} = {x}" for key, x in theirs.items() if own.get(key) != x and "prior_" not in key
        ]
        parts += [f"with {name}" for name in after if name not in before]
        parts += [f"without {name}" for name in before if name not in after]
        label = textwrap.shorten(", ".join(parts), 45, placeholder="…") or "Overlay"
        labelled[label + f" {len(labelled) + 1}" * (label in labelled)] = other
    return labelled


def _draw_bands(
    axes: Axes, name: str, posterior: Reported, level: float, overlay: Mapping[str, Reported]
) -> None:
    view, campaign = frame_of(name), posterior.campaign
    _draw_band(
        axes, name, posterior.prior.band(name, level), PRIOR_COLOUR, f"Prior, {100 * level:g}%"
    )
    band = posterior.band(name, level)
    _draw_band(axes, name, band, POSTERIOR_COLOUR, f"Posterior, {100 * level:g}%")
    axes.plot(*view.place(band.x, band.median), color=POSTERIOR_COLOUR, linewidth=1.5)
    for (label, other), colour in zip(overlay.items(), itertools.cycle(_OVERLAID)):
        band = other.band(name, level)
        for edge in (band.low, band.high):
            axes.plot(*view.place(band.x, edge), color=colour, linewidth=1.3, label=f" {label}")
    reach = posterior.reach.get(view.relation.x.key, float("nan"))
    if reach < view.x_range[1]:
        shade: dict[str, Any] = {
            "facecolor": "none",
            "edgecolor": "0.8",
            "hatch": "///",
            "linewidth": 0,
        }
        axes.axvspan(
            reach, view.x_range[1], zorder=0, label="Denser than any observed star", **shade
        )
    if name == "radius":
        draw_observations(axes, campaign)
    for entry, x, y in constraint_lines(campaign, name):
        axes.plot(x, y, color=colours(campaign)[entry], linewidth=1.5, label=f" {entry}")
    for solution in campaign.solutions:
        colour = model_colours(campaign)[solution.name]
        for line in model_lines(solution, name):
            axes.plot(*line, color=colour, lw=1.2, ls="--", label=f" {solution.name}")
    axes.set(xscale="log" if view.x.log else "linear", xlim=view.x_range, xlabel=view.x.label)
    axes.set(
        yscale="log" if view.y.log else "linear",
        ylim=view.y_range or (None, None),
        ylabel=view.y.label,
    )


def _draw_histograms(
    axes: Axes, key: str, posterior: Reported, level: float, overlay: Mapping[str, Reported]
) -> None:
    layers: list[tuple[str, Any, str]] = [
        ("Prior", posterior.prior, PRIOR_COLOUR),
        ("Posterior", posterior, POSTERIOR_COLOUR),
    ]
    layers += [
        (f" {label}", x, c) for (label, x), c in zip(overlay.items(), itertools.cycle(_OVERLAID))
    ]
    ends = []
    for label, whole, colour in layers:
        few = whole.thinned(BAND_DRAWS)
        with suppress(UndefinedError):
            known = np.isfinite(values := few.draws[key])
            if known.any():
                values, weights = values[known], few.weights[known]
                low, high = weighted_quantiles(values, weights, [0.001, 0.999])
                density, edges = np.histogram(
                    values, 40, (low, high), weights=weights, density=True
                )
                filled = whole is posterior or label == "Prior"
                axes.stairs(
                    density,
                    edges,
                    fill=filled,
                    color=colour,
                    alpha=0.4 if filled else 1,
                    label=label,
                    lw=1.3 * (not filled),
                )
                ends += [] if label == "Prior" else [low, high]
    if ends and (span := max(ends) - min(ends)):
        axes.set_xlim(min(ends) - span / 4, max(ends) + span / 4)
    axes.set(xlabel=described(key).label, ylabel="Probability density")


def chart_figure(charts: Sequence[Chart]) -> Figure:
    """Charts side by side."""
    figure = ShownFigure(figsize=(4.6 * len(charts), 3.7), layout="constrained")
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
        axes.set(
            xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear"
        )
        if chart.kind == "heatmap":
            image = axes.imshow(np.array(chart.values, float), origin="lower", aspect="auto")
            figure.colorbar(image, label=chart.value_label)
            every = chart.label_step
            axes.set_xticks(range(0, len(chart.columns), every), chart.columns[::every])
            axes.set_yticks(range(len(chart.rows)), chart.rows)
        for series, colour in zip(chart.series, series_colours(chart.series), strict=True):
            if series.low:
                edges = np.array([series.x, series.low, series.high], float)
                axes.fill_between(*edges, color=colour, alpha=0.2, linewidth=0)
            style = {"dashed": "--", "points": "o"}.get(series.style, "-")
            axes.plot(
                *np.array([series.x, series.y], float), style, color=colour, label=series.label
            )
        lines = {str(x.get_label()): x for x in axes.get_legend_handles_labels()[0]}
        if lines:
            legend = axes.legend(lines.values(), lines, frameon=False, fontsize="small")
            for text in legend.get_texts():
                text.set_parse_math(False)
    return figure


def figure_bytes(figure: Figure, form: str, campaign: Campaign, *facts: str) -> bytes:
    """`figure` as a PDF, SVG or PNG, with its provenance at the foot and in the metadata."""
    first, observations, *citations = provenance_lines(campaign, *facts)
    cited = "Cite: " + " | ".join(line.removeprefix("Cite: ") for line in citations)
    width = round(23 * figure.get_figwidth())
    foot = "\n".join(
        textwrap.fill(line, width, max_lines=6) for line in (first, observations, cited)
    )
    figure.text(0.01, 0, foot, va="top", fontsize=5.5, color="0.35", parse_math=False)
    metadata = {"Subject" if form == "pdf" else "Description": f"{first}\n{observations}\n{cited}"}
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, dpi=250, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()


def _draw_band(axes: Axes, relation: str, band: Band, colour: str, label: str) -> None:
    alpha = 0.2 if colour == PRIOR_COLOUR else 0.4
    axes.fill(
        *frame_of(relation).outline(band), color=colour, alpha=alpha, linewidth=0, label=label
    )


def draw_observations(axes: Axes, campaign: Campaign) -> None:
    colour_of = colours(campaign)
    for observation in campaign.observed:
        colour, likelihood = colour_of[observation.name], observation.likelihood
        label = f" {observation.name}"  # Matplotlib hides labels that begin with an underscore
        rings = [ring for level in CONTOUR_LEVELS for ring in likelihood.rings(level)]
        for ring in rings:
            axes.fill(
                *ring.T, facecolor=(colour, 0.1), edgecolor=colour, linewidth=0.8, label=label
            )
        if isinstance(likelihood, PulsarMass):
            mass, sigma = likelihood.heaviest_mass_msun
            axes.axhspan(mass - sigma, mass + sigma, color=colour, alpha=0.2, lw=0, label=label)
