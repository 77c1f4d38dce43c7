"""Serving the page."""

import gc
import sys
import threading
import time

import typer

import engine
from dashboard.runtime.memory import keep_returning_memory
from engine.cli.output import progress_bar

_FIRST_PAGE_S = 5


def run(address: str, port: int, origins: list[str], show: bool) -> None:
    keep_returning_memory()
    gc.disable()  # importing makes many objects and no garbage
    import panel as pn
    from bokeh.server.util import bind_sockets
    from bokeh.settings import settings

    from dashboard.page import create_page

    gc.freeze()  # Bokeh collects whenever a tab closes; spare it all of these
    gc.enable()
    sys.setswitchinterval(0.001)  # so that a busy worker keeps the event loop waiting less
    settings.perform_document_validation.set_value(False)  # the same check for every tab
    try:
        sockets, port = bind_sockets(address, port)
    except OSError as error:
        raise engine.InputError(f"cannot serve on {address}:{port}: {error.strerror}") from None
    for socket in sockets:
        socket.close()
    server = pn.serve(
        create_page,
        port=port,
        address=address,
        websocket_origin=[f"localhost:{port}", f"127.0.0.1:{port}", f"{address}:{port}", *origins],
        title="eoscope",
        show=show,
        start=False,
        verbose=False,
        location=False,
        check_unused_sessions_milliseconds=2000,
    )
    server.start()
    typer.echo(f"eoscope is at http://{address}:{port}  (Ctrl+C stops it)")
    threading.Thread(target=_warm, daemon=True).start()
    server.run_until_shutdown()


def _warm() -> None:
    """Open or build the library; then, so that a first click is as quick as any, the rest."""
    from engine.inference.exact import exact_posterior
    from engine.inference.library import library
    from engine.observations.catalogue import catalogue
    from engine.observations.kinds import GaussianStar

    started = time.monotonic()
    with progress_bar("Solving the prior's library, once") as progress:
        exact_posterior(engine.Campaign.today(), progress).to_dict()
    time.sleep(max(started + _FIRST_PAGE_S - time.monotonic(), 0))
    draws = library(engine.Campaign().prior)
    draws.log_likelihood(GaussianStar(1.4, 0.1, 12, 1))
    for source in catalogue().source:
        for analysis in source.analysis:
            draws.log_likelihood(source.observation(analysis.key).likelihood)
    engine.solve("APR4")
