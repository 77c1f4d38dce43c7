"""The page's address as a copy of its state: it is the link, and it survives a reload."""

from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from dashboard.runtime.html import Action, static
from dashboard.runtime.turns import next_turn
from dashboard.runtime.work import message_of
from dashboard.state import query
from dashboard.state.session import Session
from engine.campaign import links


class Link(JSComponent):
    packed = param.String()
    query = param.String()
    large_type = param.Boolean()
    dark = param.Boolean()
    theme = param.String(static("theme.css"))

    _esm = static("link.js")
    _stylesheets: ClassVar = [static("page.css")]

    def __init__(self, session: Session) -> None:
        looks = {"large_type": session.param.large_type, "dark": session.param.dark}
        super().__init__(margin=0, width=0, height=0, query=query.write(session), **looks)
        self._session, self._runner = session, session.runner()
        session.param.watch(self._store, ["kept"])
        session.param.watch(
            lambda *events: self.param.update(query=query.write(session)), query.WATCHED
        )

    def _store(self, *events: Any) -> None:
        campaign = self._session.kept
        self._runner.submit(
            lambda job: links.pack(campaign), lambda text: self.param.update(packed=text)
        )

    def _handle_msg(self, data: Action) -> None:
        next_turn(lambda: self._act(data))

    def _act(self, data: Action) -> None:
        session, text = self._session, str(data.get("value", ""))
        if data["action"] == "open" and text and text != self.packed:
            self._runner.submit(
                lambda job: links.unpack(text),
                session.edit,
                fail=lambda error: session.say(message_of(error)),
            )
        elif data["action"] == "undo":
            session.undo()
        elif data["action"] == "redo":
            session.redo()
        elif data["action"] == "delete" and session.selected:
            session.remove(session.selected)
