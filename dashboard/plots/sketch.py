"""Drawing and editing the user's own stars on the M-R plane."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from bokeh.core.properties import Int, String
from bokeh.model import DataModel
from bokeh.models import ColumnDataSource, CustomJS

from dashboard.controls.forms import Field, heading, options
from dashboard.plots.canvas import Canvas
from dashboard.runtime.html import Action, static
from dashboard.runtime.turns import next_turn
from dashboard.state.session import Session
from engine.campaign.embedded import Contour
from engine.campaign.entries import LIMITS, Star
from engine.core.messages import checked
from engine.report.style import colours

_HELP = (
    "Each equation of state allows one curve of stars; the band is where those that fit the data "
    "run. Click to add an imagined star. Drag it to move it, and drag a handle outwards to resize "
    "it or sideways to tilt it. For a polygon, click its corners and then the first again. Scroll "
    "to zoom, and drag the background to pan."
)


class Relay(DataModel):
    """JSON in both directions: `state` to the browser, and `message` back.

    `results` counts the server's answers, so that a drag can keep to their pace.
    """

    state = String("{}")
    message = String()
    results = Int(0)

    def listen(self, act: Callable[[Any], None]) -> None:
        self.on_change("message", lambda name, old, new: next_turn(lambda: act(json.loads(new))))


class Sketch:
    """`heading` holds the controls for what a click or a stroke makes."""

    def __init__(self, session: Session, canvas: Canvas) -> None:
        self._session, self._percent, plot = session, 68.0, canvas.plot
        mode = Field("", "Ellipse", options("Ellipse", "Polygon", "Freehand"))
        self.heading = heading("Mass and radius", _HELP, {"mode": mode}, self._choose)
        self._relay = relay = Relay(name="sketch")
        outline, grips = (
            ColumnDataSource({"x": [], "y": [], "colour": []}, syncable=False, name=name)
            for name in ("outline", "grips")
        )
        plot.multi_line("x", "y", source=outline, line_color="colour", line_width=2.2)
        plot.scatter(
            "x", "y", source=grips, size=9, fill_color="white", line_color="colour", line_width=2
        )
        arguments = {"plot": plot, "relay": self._relay, "outline": outline, "grips": grips}
        script = CustomJS(args=arguments, code=static("sketch.js"), module=True)
        plot.js_on_change("inner_width", script)
        plot.js_on_event("mouseenter", script)
        self._relay.js_on_change("state", script)
        self._relay.listen(self._act)
        session.param.watch(self._tell, ["settled", "selected", "message"])
        session.param.watch(lambda event: relay.update(results=relay.results + 1), "result")
        self._tell()

    def _choose(self, key: str, value: Any) -> None:
        self._percent = value if key == "level" else self._percent
        mode = self.heading.fields["mode"]
        level = {} if mode.value == "Ellipse" else {"level": Field("Holds (%)", self._percent)}
        self.heading.fields = level | {"mode": mode}
        self.heading.redraw()
        self._tell()

    def _tell(self, *events: Any) -> None:
        campaign = self._session.settled
        shapes, colour_of = [], colours(campaign)
        for entry in (entry for entry in campaign.observation if entry.enabled):
            shape: dict[str, Any] = {"name": entry.name, "colour": colour_of[entry.name]}
            if isinstance(entry, Star) and entry.radius_km is not None:
                shapes.append(shape | {"star": {key: getattr(entry, key) for key in LIMITS}})
            elif isinstance(entry, Contour):
                rings = [list(zip(p.radius_km, p.mass_msun, strict=True)) for p in entry.contour]
                shapes.append(shape | {"rings": rings})
        state = {"shapes": shapes, "selected": self._session.selected, "mode": self.heading["mode"]}
        # The message is in it so that a refused edit snaps back.
        self._relay.state = json.dumps(state | {"limits": LIMITS, "note": self._session.message})

    def _act(self, message: Action) -> None:
        session = self._session
        match message["action"]:
            case "select":
                session.selected = message["name"]
            case "add":
                click = session.view_click or session.plane_click or session.add_star
                click(message["point"][1], message["point"][0])
            case "draw":
                session.add(
                    partial(self._drawn, message["points"]), name=session.free_name("Contour")
                )
            case "reshape":
                self._reshape(message)

    def _drawn(self, points: list[list[float]], **keys: Any) -> Contour:
        from engine.observations.stroke import tidy_outline

        radius, mass = np.array(points, float).T
        outline = tidy_outline(mass, radius)
        ring = np.column_stack([outline.radius_km, outline.mass_msun]).tolist()
        return checked(Contour, {"contour": [_polygon(ring, self._percent / 100)], **keys})

    def _reshape(self, message: Action) -> None:
        session, name = self._session, message["name"]
        changes, entry = message.get("star"), session.entry(name)
        if isinstance(entry, Contour):
            pairs = zip(message["rings"], entry.contour, strict=False)
            changes = {"contour": [_polygon(ring, old.level) for ring, old in pairs]}
        session.selected = name
        session.revise(name, message["settled"], **changes or {})
        if message["settled"] and session.campaign is not session.settled:  # it was refused
            problem = session.message
            session.edit(session.settled)
            session.say(problem)


def _polygon(ring: list[list[float]], level: float) -> dict[str, Any]:
    radius, mass = np.round(ring, 6).T.tolist()
    return {"level": level, "mass_msun": mass, "radius_km": radius}
