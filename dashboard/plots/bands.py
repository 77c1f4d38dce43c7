"""The posterior's bands on a canvas, with everything that is laid over them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bokeh.models import BoxAnnotation
from markupsafe import Markup

from dashboard.plots.canvas import Canvas, Shape
from dashboard.runtime import html
from dashboard.state.results import INNER_LEVEL, NETWORK, Result
from dashboard.state.session import Session
from engine.campaign import Campaign
from engine.inference.influence import HEAVY_PULSARS
from engine.observations.kinds import PulsarMass
from engine.report.style import (
    CONTOUR_LEVELS,
    POSTERIOR_COLOUR,
    PRIOR_COLOUR,
    PRIOR_COLOURS,
    VIEWS,
    colours,
    constraint_lines,
    model_colours,
    model_lines,
)

_OVERLAY_COLOURS = PRIOR_COLOURS | {NETWORK: "#ee3377", HEAVY_PULSARS: "#7a7f87"}
_PINNED_COLOUR = "#a07800"


class BandPlot(Canvas):
    """One relation. It draws only while it is `active`, and catches up when it returns."""

    def __init__(self, session: Session, relation: str, name: str = "", **params: Any) -> None:
        super().__init__(VIEWS[relation], name or relation, **params)
        self._session, self._relation, self._active = session, relation, True
        hatch = {"hatch_pattern": "/", "hatch_scale": 16, "hatch_weight": 0.7, "hatch_alpha": 0.3}
        self._unreached = BoxAnnotation(
            left=1,
            visible=False,
            fill_color=PRIOR_COLOUR,
            fill_alpha=0.05,
            line_color=PRIOR_COLOUR,
            line_alpha=0.6,
            hatch_color=PRIOR_COLOUR,
            **hatch,
        )
        self.plot.add_layout(self._unreached)
        self._ground = self.fills()
        # The user's own stars have their own layer, so that a drag does not resend the others.
        self._observed = (self.fills(), self.fills()) if relation == "radius" else ()
        self._bands = self.fills()
        self._still_lines = self.lines(hover=True)
        self._live_lines = self.lines()
        self._bands.source.name = f"{name or relation}-bands"
        session.param.watch(self._draw, ["result", "pinned"])
        self._draw()

    def set_active(self, active: bool) -> None:
        self._active = active
        self._draw()

    def _draw(self, *events: Any) -> None:
        result = self._session.result
        if result is None or not self._active:
            return
        request, relation, shown = result.request, self._relation, result.shown
        prior = result.prior.get(relation)
        self._ground.draw([self.band(prior, PRIOR_COLOUR, 0.22)] if prior else [])
        fills, lines = [], []
        if shown:
            band = shown.bands(request.level)[relation]
            fills.append(self.band(band, POSTERIOR_COLOUR, 0.32))
            if request.level > INNER_LEVEL:
                fills.append(self.band(shown.bands(INNER_LEVEL)[relation], POSTERIOR_COLOUR, 0.3))
            lines.append(self.curve(band.x, band.median, POSTERIOR_COLOUR, width=2))
        for label, other in result.overlays.items():
            lines += self.edges(other[relation], _OVERLAY_COLOURS[label])
        self._bands.draw(fills)
        reach = shown.reach.get(self.view.x.key, np.nan) if shown else np.nan
        self._unreached.update(visible=bool(reach > 0), left=round(reach, 3) if reach > 0 else 1)
        for layer, own in zip(self._observed, (False, True), strict=False):
            layer.draw(observation_shapes(request.campaign, own))
        self._live_lines.draw(lines)
        self._still_lines.draw(self._comparisons(result))

    def _comparisons(self, result: Result) -> Iterator[Shape]:
        pinned, campaign = self._session.pinned, result.request.campaign
        if pinned and pinned.shown:
            band = pinned.shown.bands(result.request.level)[self._relation]
            yield from self.edges(band, _PINNED_COLOUR, width=2, dash="dotted", name="Pinned")
        for name, x, y in constraint_lines(campaign, self._relation):
            yield Shape(x, y, colours(campaign)[name], width=2.2, name=name)
        colour_of = model_colours(campaign)
        for solution in campaign.solutions:
            name = solution.name
            for x, y in model_lines(solution, self._relation):
                yield Shape(x, y, colour_of[name], width=2.2, name=name)


def observation_shapes(campaign: Campaign, own: bool) -> Iterator[Shape]:
    colour_of = colours(campaign)
    for observation in (each for each in campaign.observed if own == (each.analysis is None)):
        colour, likelihood = colour_of[observation.name], observation.likelihood
        for level, edge in zip(CONTOUR_LEVELS, (0.95, 0.5), strict=True):
            for ring in likelihood.rings(level):
                yield Shape(ring[:, 0], ring[:, 1], colour, 0.09, 1.2, edge=edge)
        if isinstance(likelihood, PulsarMass):
            mass, sigma = likelihood.heaviest_mass_msun
            y = mass + sigma * np.array([-1, -1, 1, 1])
            yield Shape([0, 99, 99, 0], y, colour, 0.15, 1.2, edge=0.8)


def legend(session: Session) -> Markup:
    """What the bands and lines are. The observations' colours are those of their switches."""
    result = session.result
    if result is None:
        return html.tag("div", css="legend")
    level, campaign = f"{100 * result.request.level:g}%", result.request.campaign
    inner = " and 50%" if result.request.level > INNER_LEVEL else ""
    keys = [
        html.key(f"Posterior, {level}{inner}", f"{POSTERIOR_COLOUR}88"),
        html.key("Median", POSTERIOR_COLOUR, "line"),
        html.key(f"Prior, {level}", f"{PRIOR_COLOUR}55"),
        html.key("Denser than any observed star", PRIOR_COLOUR, "hatch"),
        *(html.key(label, _OVERLAY_COLOURS[label], "line") for label in result.overlays),
        *([html.key("Pinned", _PINNED_COLOUR, "dotted")] if session.pinned else []),
        *(html.key(m.name, model_colours(campaign)[m.name], "line") for m in campaign.model),
    ]
    return html.tag("div", html.join(keys), "legend")
