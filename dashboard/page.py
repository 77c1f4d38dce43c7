"""The page: header, sidebar, the M-R plane, and the view that is open."""

from importlib import import_module
from typing import Any

import panel as pn
from markupsafe import Markup
from panel.io.resources import get_dist_path

import dashboard.controls.dropper  # noqa: F401 - the browser must know its model before a view uses it
from dashboard.controls import sidebar
from dashboard.controls.header import Header
from dashboard.controls.link import Link
from dashboard.controls.observations import CatalogueList, OwnList
from dashboard.plots.bands import BandPlot
from dashboard.plots.sketch import Sketch
from dashboard.plots.summary import Summary
from dashboard.runtime import html
from dashboard.runtime.layout import column, filling, row
from dashboard.state import query
from dashboard.state.session import Session
from dashboard.views.base import View
from dashboard.views.posterior import PosteriorView

# Each is the class `<name>View` of dashboard.views.<name>, imported when first opened.
VIEWS = {
    "Posterior": "Posterior",
    "Compare": "Compare",
    "Stellar cores": "Cores",
    "Plan": "Plan",
    "Validation": "Validation",
    "Sandbox": "Sandbox",
    "Learn": "Learn",
}
_CLASSES: dict[str, type[View]] = {"Posterior": PosteriorView}
_SIDEBAR = {
    "flex": "0 0 var(--sidebar-width)",
    "overflow": "hidden auto",
    "padding": "0 10px 16px 12px",
    "border-right": "1px solid #8885",
}
_MAIN = {"flex": "1 1 0", "min-width": "0", "overflow": "hidden auto", "padding": "6px 6px 4px"}


class Shell:
    """Everything for one tab."""

    def __init__(self, session: Session) -> None:
        self._session, self._views = session, dict[str, View]()
        self._importer = session.runner()
        self._plane = BandPlot(session, "radius", pan=False)
        self._toast = html.Html(on_action=lambda action: session.say(""))
        self._beside, self._alone = filling(), column()
        self._with_plane = filling(
            row(
                filling(Sketch(session, self._plane).heading, self._plane.pane),
                self._beside,
                sizing_mode="stretch_both",
                min_height=400,
            ),
            column(Summary(session), session.live.status, session.refiner.status, margin=(0, 6)),
        )
        lists = (CatalogueList(session), OwnList(session))
        side = (session.card, *lists, sidebar.settings(session), sidebar.models(session))
        main = filling(
            self._with_plane, self._alone, self._importer.status, self._toast, styles=_MAIN
        )
        body = row(
            filling(*side, styles=_SIDEBAR),
            main,
            sizing_mode="stretch_both",
            styles={"min-height": "0"},
        )
        self.page = filling(Link(session), Header(session, VIEWS), body)
        session.param.watch(self._open_view, ["view", "task"])
        session.param.watch(self._tell, "message")
        self._open_view()
        self._tell()

    def _open_view(self, *events: Any) -> None:
        session = self._session
        name = {"": VIEWS[session.view], "export": "Export"}.get(session.task, "Load")
        module = f"dashboard.views.{name.lower()}"
        if name not in _CLASSES:  # some take seconds to import, which would stall every user
            self._importer.submit(
                lambda job: _CLASSES.setdefault(
                    name, getattr(import_module(module), f"{name}View")
                ),
                self._open_view,
            )
            return
        if name not in self._views:
            self._views[name] = view = _CLASSES[name](session, self._plane)
            (self._beside if view.beside_plane else self._alone).append(view.layout)
        for other, view in self._views.items():
            if view.is_open and other != name:
                view.set_open(False)
        view = self._views[name]
        if not view.is_open:
            view.set_open(True)
        self._with_plane.visible, self._alone.visible = view.beside_plane, not view.beside_plane
        self._plane.set_active(view.beside_plane)

    def _tell(self, *events: Any) -> None:
        toast = Markup('<div class="alert toast" role="alert">{}{}</div>')
        message = self._session.message
        self._toast.put(toast.format(message, html.button("OK")) if message else "")


def create_page() -> pn.Column:
    """A new page with its own state, for the current document."""
    pn.extension(respect_explicit_sizing=True)
    doc = pn.state.curdoc
    assert doc is not None
    # Panel drops changes until the browser has finished drawing, although by then it has long had
    # its copy of the page: a link's campaign, or a first click, would never show.
    pn.state._connected[doc] = True
    # With several processes a websocket can start the session, and Panel would then use its CDN.
    doc.template_variables.setdefault("dist_url", get_dist_path(cdn=False))
    session = Session(doc)
    query.read(session, pn.state.session_args, VIEWS)
    pn.state.on_session_destroyed(lambda context: session.close())
    page = Shell(session).page
    for link in pn.state.session_args.get("lesson", [])[:1]:
        from dashboard.controls.coach import LessonCoach
        from engine.teaching.lessons import lesson_from_link

        with session.reporting_mistakes():
            LessonCoach(session, lesson_from_link(link.decode(errors="replace")))
    return page
