"""The paper's target search: a heatmap for each round, and the band as it tightens."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from bokeh.models import BoxAnnotation, ColorBar, ColumnDataSource, HoverTool, LinearColorMapper

from dashboard.controls.forms import Field, Form, options
from dashboard.plots.bands import observation_shapes
from dashboard.plots.canvas import Canvas, Shape
from dashboard.runtime import html
from dashboard.runtime.layout import row
from dashboard.runtime.turns import next_turn
from dashboard.runtime.work import Job
from dashboard.state.session import Session
from dashboard.views.plan.tool import Tool
from engine.campaign import Campaign
from engine.observations.regions import level_rings
from engine.planning.precision import Errors
from engine.planning.presentation import Planned, present
from engine.planning.search.paper import paper_search
from engine.planning.search.results import LIKELY_LEVEL, Heatmap, Search
from engine.planning.search.rounds import search
from engine.planning.search.scanner import DEFAULT_ERRORS, MASSES_MSUN, PAPER_ERRORS, RADII_KM
from engine.report.style import POSTERIOR_COLOUR, PRIOR_COLOUR, VIEWS

_OUTCOME_COLOUR = "#ff4d4d"
_OUTCOME_LEVELS = (LIKELY_LEVEL,)
_HALF_CELL = (float(RADII_KM[1] - RADII_KM[0]) / 2, float(MASSES_MSUN[1] - MASSES_MSUN[0]) / 2)
_X = (RADII_KM[0] - _HALF_CELL[0], RADII_KM[-1] + _HALF_CELL[0])
_Y = (MASSES_MSUN[0] - _HALF_CELL[1], MASSES_MSUN[-1] + _HALF_CELL[1])
_HATCH: dict[str, Any] = {"hatch_pattern": "/", "hatch_color": PRIOR_COLOUR, "hatch_alpha": 0.6}
_LAYERS = ("image", "shrinkage", "width", "ess", "level", "exists", "mass_alone")
_TOOLTIPS = [
    ("Star", "$y{0.00} M☉, $x{0.0} km"),
    ("Shrinkage in this round", "@shrinkage{0.0}%"),
    ("By its mass alone", "@mass_alone{0.0}%"),
    ("Chance it exists", "@exists{0%}"),
    ("Band width", "@width{0.000} dex"),
    ("Effective draws", "@ess{0,0}"),
    ("Outcomes that are likelier", "@level{0.0%}"),
]


class SearchTool(Tool):
    charted = False

    def __init__(self, session: Session) -> None:
        fields = {
            "method": Field("Method", "exact", {"Exact": "exact", "cINN": "cinn"}),
            "preset": Field(
                "The paper's ellipses", DEFAULT_ERRORS, {**PAPER_ERRORS, "other": None}
            ),
            "sigma_mass_msun": Field("σ mass (M☉)", DEFAULT_ERRORS.sigma_mass_msun, step=0.01),
            "sigma_radius_km": Field("σ radius (km)", DEFAULT_ERRORS.sigma_radius_km, step=0.05),
            "max_mass_msun": Field("Heaviest pick (M☉)", 2.5, step=0.1),
            "rounds": Field("Rounds", 6, step=1),
            "discoveries": Field("Unlikely stars may win", False),
        }
        super().__init__(
            session, fields, {"Search": self._search, "Repeat the paper's search": self._paper}
        )
        self._map = Canvas(replace(VIEWS["radius"], x_range=_X, y_range=_Y), "heatmap")
        self._cells = _add_cells(self._map)
        self._discovery = BoxAnnotation(bottom=9, fill_color="white", fill_alpha=0.25, **_HATCH)
        self._map.plot.add_layout(self._discovery)
        self._contours, self._outcomes = self._map.fills(), self._map.lines()
        self._picks = ColumnDataSource({"x": [], "y": [], "size": []})
        self._map.plot.scatter(
            "x",
            "y",
            size="size",
            marker="star",
            fill_color="white",
            line_color="black",
            source=self._picks,
        )
        self._map.plot.on_event("tap", lambda event: next_turn(lambda: self._add_star(event)))
        self._band = Canvas(
            replace(VIEWS["pressure_energy"], x_range=(250, 1300), y_range=(8, 1000)),
            "tightening",
        )
        self._bands = self._band.fills()
        self._round = Form(
            {"round": Field("", 1, {})},
            lambda *_: self._draw(),
            frame=lambda tabs: html.tag(
                "div", html.tag("b", "Round") + tabs + _legend(), "form inline"
            ),
            margin=(0, 6),
        )
        self._text = html.Html(on_action=self._add_pick, margin=(0, 6))
        self.body.objects = [
            self._round,
            row(self._map.pane, self._band.pane, height=360),
            self._text,
        ]

    def automatic(self) -> Callable[[], None] | None:
        return self._search if self.form["method"] == "exact" else None

    def changed(self, key: str, value: Any) -> None:
        if key == "preset" and value:
            self.form.set(**vars(value))
        elif key.startswith("sigma"):
            self.form.set(preset=None)
        super().changed(key, value)

    def _search(self) -> None:
        form = {key: self.form[key] for key in self.form.fields}

        def work(campaign: Campaign, job: Job) -> Search:
            errors = Errors(form["sigma_mass_msun"], form["sigma_radius_km"])
            watch = (job.progress, job.cancel)
            return search(
                campaign,
                errors,
                int(form["rounds"]),
                form["method"],
                0,
                *watch,
                form["max_mass_msun"],
                form["discoveries"],
            )

        self.run(work, "Searching")

    def _paper(self) -> None:
        ellipse = next((k for k, x in PAPER_ERRORS.items() if x == self.form["preset"]), None)
        chosen = ellipse or next(iter(PAPER_ERRORS))
        self.run(lambda campaign, job: paper_search(chosen, job.progress, job.cancel), "Searching")

    def show(self, result: Planned) -> None:
        assert isinstance(result, Search)
        study, numbers = present(result), range(1, len(result.rounds) + 1)
        (table,) = study.tables
        rows = ([*cells, html.button("Add", round=i)] for i, cells in enumerate(table.rows))
        self._text.put(html.tag("p", study.caption) + html.table([*table.header, ""], rows))
        self._round.fields["round"] = Field("", 1, options(*numbers))
        self._round.redraw()
        self._contours.draw(
            replace(shape, alpha=0)
            for own in (False, True)
            for shape in observation_shapes(result.campaign, own)
        )
        self._draw()

    def _draw(self) -> None:
        assert isinstance(self.result, Search)
        rounds = self.result.rounds[: self._round["round"]]
        heatmap, picks = rounds[-1].heatmap, [each.pick for each in rounds]
        layers = {
            "image": heatmap.shown_percent,
            "shrinkage": heatmap.shrinkage_percent,
            "width": heatmap.width_dex,
            "ess": heatmap.ess,
            "level": heatmap.outcome_level,
            "exists": heatmap.exists[:, None].repeat(len(RADII_KM), axis=1),
            "mass_alone": heatmap.mass_alone_percent[:, None].repeat(len(RADII_KM), axis=1),
        }
        self._discovery.bottom = MASSES_MSUN[heatmap.discovery].min(initial=9) - _HALF_CELL[1]
        self._cells.data = {name: [values.astype(np.float32)] for name, values in layers.items()}
        self._outcomes.draw(
            Shape(ring[:, 0], ring[:, 1], _OUTCOME_COLOUR, 1, 1.8, "dashed")
            for level in _OUTCOME_LEVELS
            for ring in level_rings(MASSES_MSUN, RADII_KM, -heatmap.outcome_level, -level)
        )
        x, y = ([getattr(pick, key) for pick in picks] for key in ("radius_km", "mass_msun"))
        self._picks.data = {"x": x, "y": y, "size": [12] * (len(picks) - 1) + [20]}
        bands = [
            self._band.band(pick.band, POSTERIOR_COLOUR, 0.6 / (len(picks) + 0.5)) for pick in picks
        ]
        self._bands.draw([self._band.band(self.result.baseline_band, PRIOR_COLOUR, 0.3), *bands])

    def _add_star(self, event: Any) -> None:
        if isinstance(self.result, Search) and _X[0] < event.x < _X[1] and _Y[0] < event.y < _Y[1]:
            cell = abs(MASSES_MSUN - event.y).argmin(), abs(RADII_KM - event.x).argmin()
            if self.result.rounds[self._round["round"] - 1].heatmap.valid[cell]:
                self.session.add_star(
                    round(event.y, 2), round(event.x, 1), **vars(self.result.errors)
                )
            else:
                self.session.say("The posterior all but rules out such a star, so it is not added.")

    def _add_pick(self, action: html.Action) -> None:
        if isinstance(self.result, Search):
            pick = self.result.rounds[int(action["round"])].pick
            place = {"mass_msun": pick.mass_msun, "radius_km": pick.radius_km}
            there = (dict(entry) for entry in self.session.campaign.observation)
            if not any(place.items() <= keys.items() for keys in there):  # a second click
                self.session.add_star(**place, **vars(self.result.errors))


def _add_cells(canvas: Canvas) -> ColumnDataSource:
    source = ColumnDataSource({name: [] for name in _LAYERS}, name="cells")
    colours = LinearColorMapper(palette="Viridis256", nan_color="#88888833")
    image = canvas.plot.image(
        "image",
        x=_X[0],
        y=_Y[0],
        dw=_X[1] - _X[0],
        dh=_Y[1] - _Y[0],
        source=source,
        color_mapper=colours,
    )
    canvas.plot.add_tools(HoverTool(renderers=[image], tooltips=_TOOLTIPS, visible=False))
    canvas.plot.add_layout(ColorBar(color_mapper=colours, title=Heatmap.label, width=10), "right")
    return source


def _legend() -> str:
    keys = [
        html.key("Impossible, or too few draws", "#88888855"),
        html.key("90% of outcomes", _OUTCOME_COLOUR, "dashed"),
        html.key("A discovery: under 90% sure to exist", PRIOR_COLOUR, "hatch"),
        html.key("Band today, 80%", f"{PRIOR_COLOUR}77"),
        html.key("After each pick", f"{POSTERIOR_COLOUR}88"),
    ]
    return html.tag("div", html.join(keys), "legend")
