"""Shape an EoS by hand, and see its stars."""

from dataclasses import replace
from functools import partial
from typing import Any

from bokeh.models import ColumnDataSource, CustomJS

from dashboard.controls.forms import Field, Form, heading
from dashboard.plots.canvas import Canvas, Shape
from dashboard.plots.sketch import Relay
from dashboard.runtime import html
from dashboard.runtime.layout import filling, row
from dashboard.runtime.work import Job
from dashboard.state.session import Session
from dashboard.views.base import View
from engine.campaign import Campaign
from engine.core.messages import checked
from engine.inference.ranking import percent
from engine.observations.touching import touching_level
from engine.report.style import INTERIOR_VIEW, VIEWS, colours, model_lines
from engine.stars.interior import Interior, nearest_interior
from engine.stars.single import Solution
from engine.teaching.sandbox import CS2_LIMITS, KNOTS_FM3, Sandbox, solve_sandbox

_COLOUR = "#e0320d"
_HELP = (
    "Drag the dots, or type cs² at each density n in fm⁻³: the red curves are this matter's stars. "
    "The solid line ends at the centre of the heaviest. "
    "A phase transition is a jump in density at one pressure. Click the red mass–radius curve to "
    "look inside a star. The percentage beside an observation is the credible level at which the "
    "curve touches it: low is a good fit, and above 99% rules the EoS out."
)
Solved = tuple[Solution, Interior, dict[str, float]]


class SandboxView(View):
    beside_plane = True
    watches = ("sandbox", "campaign")

    def __init__(self, session: Session, *shared: Any) -> None:
        super().__init__(session, *shared)
        self._runner, self._point = session.runner(), (1.4, 12.0)
        self._dragged: Sandbox | None = None
        sound = Canvas(VIEWS["cs2"], "sandbox", pan=False)
        tides = Canvas(replace(VIEWS["lambda"], x_range=(0.9, 2.9)), "sandbox-lambda")
        inside = Canvas(INTERIOR_VIEW, "interior")
        self._lines = {"cs2": sound.lines(), "lambda": tides.lines(), "radius": self.plane.lines()}
        self._profile = inside.fills()
        self._star = ColumnDataSource({"x": [], "y": []})
        self.plane.plot.scatter(
            "x", "y", source=self._star, size=11, color=_COLOUR, line_color="white"
        )
        self._knots = ColumnDataSource({"x": KNOTS_FM3, "y": session.sandbox.cs2})
        sound.plot.line("x", "y", source=self._knots, color=_COLOUR, alpha=0.35, line_dash="dashed")
        sound.plot.scatter(
            "x",
            "y",
            source=self._knots,
            size=13,
            fill_color="white",
            line_color=_COLOUR,
            line_width=3,
        )
        relay = Relay()
        relay.listen(self._drag)
        arguments = {"plot": sound.plot, "knots": self._knots, "relay": relay, "limits": CS2_LIMITS}
        script = CustomJS(args=arguments, code=html.static("knots.js"), module=True)
        sound.plot.js_on_change("inner_width", script)
        sound.plot.js_on_event("mouseenter", script)
        fields = {f"cs2 {i}": Field(f"cs² {n}", 0.5, step=0.05) for i, n in enumerate(KNOTS_FM3)}
        fields |= {
            "onset_fm3": Field("Onset n", 0.4, step=0.02),
            "jump": Field("Δn/n", 0.5, step=0.05),
            "star": Field("Star M☉", 1.4, step=0.1),
        }
        self._form = Form(
            fields, self._typed, frame=lambda c: html.tag("div", c, "form narrow"), margin=(0, 6)
        )
        self._heading = heading(
            "Sandbox", _HELP, {"transition": Field("Phase transition", False)}, self._typed
        )
        self._facts = html.Html(margin=(6, 6))
        self.layout = filling(
            self._heading,
            sound.pane,
            self._form,
            self._facts,
            self._runner.status,
            row(tides.pane, inside.pane, sizing_mode="stretch_both"),
        )

    def set_open(self, is_open: bool) -> None:
        super().set_open(is_open)
        self.session.view_click = self._pick if is_open else None
        if not is_open:
            self._runner.cancel()
            self._lines["radius"].draw([])
            self._star.data = {"x": [], "y": []}

    def refresh(self) -> None:
        sandbox = self.session.sandbox
        if sandbox is not self._dragged:  # the browser's knots are ahead of ours during a drag
            self._knots.data = {"x": KNOTS_FM3, "y": sandbox.cs2}
        speeds = {f"cs2 {i}": cs2 for i, cs2 in enumerate(sandbox.cs2)}
        self._form.set(
            **speeds, onset_fm3=sandbox.onset_fm3, jump=sandbox.jump, star=round(self._point[0], 2)
        )
        self._heading.set(transition=sandbox.transition)
        self._runner.submit(
            partial(_solve, sandbox, self.session.campaign, self._point), self._show
        )

    def _drag(self, cs2: list[float]) -> None:
        with self.session.reporting_mistakes():
            self._dragged = checked(Sandbox, dict(self.session.sandbox) | {"cs2": cs2})
            self.session.sandbox = self._dragged

    def _typed(self, key: str, value: Any) -> None:
        if key == "star":
            self._pick(value, self._point[1])
            return
        speeds = [self._form[f"cs2 {i}"] for i in range(len(KNOTS_FM3))]
        change = {"cs2": speeds} if key.startswith("cs2") else {key: value}
        with self.session.reporting_mistakes():
            self.session.sandbox = checked(Sandbox, dict(self.session.sandbox) | change)

    def _pick(self, mass_msun: float, radius_km: float) -> None:
        self._point = (mass_msun, radius_km)
        self.refresh()

    def _show(self, solved: Solved) -> None:
        solution, inside, levels = solved
        for relation, layer in self._lines.items():
            layer.draw(Shape(x, y, _COLOUR, width=3) for x, y in model_lines(solution, relation))
        mass, radius = float(inside.mass_msun[-1]), float(inside.radius_km[-1])
        self._point = (self._point[0], radius)
        self._star.data = {"x": [radius], "y": [mass]}
        self._profile.draw(
            [Shape([*inside.radius_km, 0], [*inside.n_fm3, 0], _COLOUR, 0.25, 2, edge=1)]
        )
        colour_of = colours(self.session.campaign)
        fits = html.join(
            html.key(f"{name} {percent(level)}", colour_of.get(name, _COLOUR))
            for name, level in levels.items()
        )
        star = (
            f"The marked star: {mass:.2f} M☉, {radius:.2f} km, {inside.p_mev_fm3[0]:.0f} MeV "
            "fm⁻³ at its centre."
        )
        lines = html.tag("b", solution.headline()) + html.tag("div", html.tag("small", star))
        lead = html.tag("span", "Touched at level:", "muted") if fits else ""
        self._facts.put(
            html.tag("div", lines, "sandbox-facts") + html.tag("div", lead + fits, "legend")
        )


def _solve(sandbox: Sandbox, campaign: Campaign, point: tuple[float, float], job: Job) -> Solved:
    solution = solve_sandbox(sandbox)
    levels = {
        o.name: touching_level(o.likelihood, solution.curves)
        for o in campaign.observed
        if o.likelihood.stars
    }
    return solution, nearest_interior(solution, *point), levels
