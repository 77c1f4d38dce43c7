"""What each star's centre is like, over the EoS band."""

from functools import partial
from typing import Any

from markupsafe import Markup

from dashboard.controls.forms import Field, heading
from dashboard.plots.canvas import Canvas, Shape
from dashboard.runtime import html
from dashboard.runtime.layout import filling
from dashboard.runtime.work import Job
from dashboard.state.results import Result
from dashboard.state.session import Session
from dashboard.views.base import View
from engine.core.errors import NoAnswerError
from engine.inference.central.centres import CentralResult
from engine.neural.cinn.cores import central, envelope
from engine.report.style import CORE_VIEWS, POSTERIOR_COLOUR, PRIOR_COLOUR, colours

_ENVELOPE_COLOUR = "#a07800"
_PRESSURE_HELP = (
    "From one contour alone: where that star's centre lies. Filled regions hold 50% and 90% "
    "according to the cINN, and dotted outlines are the exact answer. Heavy, compact stars probe "
    "the highest densities. The envelope spans the EoS that cross every 50% region, and its "
    "baseline those whose stars cross every 95% contour."
)
_SOUND_HELP = "The same regions for the sound speed at each star's centre."


Shapes = dict[str, list[Shape]]


class CoresView(View):
    beside_plane = True
    watches = ("result",)

    def __init__(self, session: Session, *shared: Any) -> None:
        super().__init__(session, *shared)
        # The exact outlines take longer, and must not hold up the network's during a drag.
        self._runner, self._referee, self._enveloper = (session.runner() for _ in range(3))
        self._canvases = {
            plane: Canvas(view, f"cores-{plane}") for plane, view in CORE_VIEWS.items()
        }
        self._fills = {plane: canvas.fills() for plane, canvas in self._canvases.items()}
        self._outlines = {plane: canvas.lines() for plane, canvas in self._canvases.items()}
        self._fills["pressure"].source.name = "cores-regions"
        self._envelope = self._canvases["pressure"].lines(hover=True)
        self._notes, self._about_envelope = html.Html(margin=(0, 6)), html.Html(margin=(0, 6))
        fields = {"envelope": Field("Envelope", False)}
        self._heading = heading(
            "Central pressure", _PRESSURE_HELP, fields, lambda *_: self.refresh()
        )
        self.layout = filling(
            self._heading,
            self._canvases["pressure"].pane,
            self._about_envelope,
            heading("Central sound speed", _SOUND_HELP),
            self._canvases["cs2"].pane,
            self._notes,
            self._runner.status,
        )

    def refresh(self) -> None:
        if (result := self.session.result) is None:
            return
        self._runner.submit(partial(self._network, result), self._show_network)
        self._referee.submit(
            lambda job: _regions(central(result.request.campaign, "exact"), {0.5: 0.9, 0.9: 0.6}),
            self._show_exact,
        )
        self._enveloper.cancel()
        self._show_envelope(([], ""))
        if self._heading["envelope"] and result.request.campaign is self.session.settled:
            self._enveloper.submit(partial(self._find_envelope, result), self._show_envelope)

    def _network(self, result: Result, job: Job) -> tuple[Shapes, list[str]]:
        found = central(result.request.campaign)
        shapes = _regions(found, {0.5: 0.3, 0.9: 0.08})
        if posterior := result.posterior:
            level = result.request.level
            bands = (
                posterior.band("pressure_energy", level),
                posterior.sound_speed_by_energy(level),
            )
            for (plane, canvas), band in zip(self._canvases.items(), bands, strict=True):
                shapes[plane].insert(0, canvas.band(band, POSTERIOR_COLOUR, 0.14))
        return shapes, [*(f"{s.name}: {s.message}" for s in found.stars if s.message), *found.notes]

    def _show_network(self, found: tuple[Shapes, list[str]]) -> None:
        shapes, notes = found
        for plane, layer in self._fills.items():
            layer.draw(shapes[plane])
        keys = html.key("cINN, 50% and 90%", f"{PRIOR_COLOUR}99") + html.key(
            "Exact", PRIOR_COLOUR, "dotted"
        )
        keys += html.key("Posterior EoS", f"{POSTERIOR_COLOUR}44")
        alert = html.tag("div", " ".join(notes), "alert brief") if notes else ""
        self._notes.put(html.tag("div", keys, "legend") + alert)

    def _show_exact(self, shapes: Shapes) -> None:
        for plane, layer in self._outlines.items():
            layer.draw(shapes[plane])

    def _find_envelope(self, result: Result, job: Job) -> tuple[list[Shape], Markup]:
        try:
            found = envelope(result.request.campaign)
        except NoAnswerError as problem:
            return [], html.tag("div", str(problem), "alert brief")
        edges = self._canvases["pressure"].edges
        lines = edges(found.band, _ENVELOPE_COLOUR, width=2, name="Envelope")
        lines += edges(found.baseline, PRIOR_COLOUR, dash="dashed", name="Baseline")
        keys = html.key("Envelope", _ENVELOPE_COLOUR, "line") + html.key(
            "Baseline", PRIOR_COLOUR, "dashed"
        )
        scores = f"area retention {found.area_retention:.0%}, IoU {found.iou:.0%}"
        return lines, html.tag("div", keys + scores, "legend")

    def _show_envelope(self, found: tuple[list[Shape], str]) -> None:
        self._envelope.draw(found[0])
        self._about_envelope.put(found[1])


def _regions(found: CentralResult, alpha_by_level: dict[float, float]) -> Shapes:
    colour_of = colours(found.campaign)
    return {
        plane: [
            Shape(ring[:, 0], ring[:, 1], colour_of[star.observation], alpha, 1.3, "dotted")
            for star in found.stars
            for level, alpha in alpha_by_level.items()
            for ring in star.regions(plane, level)
        ]
        for plane in CORE_VIEWS
    }
