"""The one way in which the page is changed once it is being served."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import panel as pn
from bokeh.document import Document
from bokeh.document.events import DocumentPatchedEvent


def next_turn(callback: Callable[[], Any], doc: Document | None = None) -> None:
    """Run `callback` with the page locked, and send its changes together when it ends.

    Bokeh's own hold keeps the changes out of Panel's queue of writes, which can strand an update
    on a busy server. Call this on the event loop's thread.
    """
    doc = doc or pn.state.curdoc

    def run() -> None:
        with _in_one_message(doc.session_context.session):
            doc.hold("combine")
            try:
                callback()
            finally:
                doc.unhold()

    doc.add_next_tick_callback(run)


@contextmanager
def _in_one_message(session: Any) -> Iterator[None]:
    """Bokeh sends each change by itself, and the browser would paint half an update, twice."""
    changes: list[DocumentPatchedEvent] = []
    session._document_patched = changes.append
    try:
        yield
    finally:
        del session._document_patched
        for connection in session._subscribed_connections if changes else ():
            message = connection.protocol.create("PATCH-DOC", changes)
            session._pending_writes.append(connection._socket.send_message(message))
