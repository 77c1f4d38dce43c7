"""What the planning tools share: a form, one long job, its result and its export."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from dashboard.controls.forms import Field, Form
from dashboard.runtime import html
from dashboard.runtime.layout import column, download
from dashboard.runtime.work import Job
from dashboard.state.session import Session
from engine.campaign import Campaign
from engine.planning.presentation import Planned, present
from engine.report.eos_export import zipped

_STALE = "The campaign has changed since this was computed."


class Tool:
    """Subclasses start work with `run`. An `automatic` tool reruns when the campaign changes."""

    charted = True

    def __init__(
        self, session: Session, fields: dict[str, Field], buttons: Mapping[str, Any]
    ) -> None:
        self.session, self.runner = session, session.runner(long=True)
        self.form = Form(fields, self.changed, buttons, margin=(6, 6))
        self.result: Planned | None = None
        self._asked: Campaign | None = None
        self._campaign = session.settled
        self._stale, self.body = html.Html(), column()
        self._export = download(
            "Export tables and figures", "eoscope-plan.zip", self._zip, visible=False
        )
        status = column(self.runner.status, self._stale, margin=(0, 6))
        self.layout = column(self.form, status, self._export, self.body)

    def automatic(self) -> Callable[[], None] | None:
        return None

    def changed(self, key: str, value: Any) -> None:
        if start := self.automatic():
            start()

    def refresh(self) -> None:
        if (start := self.automatic()) and self._asked != self.session.settled:
            start()
        stale = self.result is not None and self._campaign != self.session.settled
        self._stale.put(html.tag("div", _STALE, "alert") if stale else "")

    def run(self, work: Callable[[Campaign, Job], Planned], label: str) -> None:
        campaign = self._asked = self.session.settled

        def done(result: Planned) -> None:
            self.result, self._campaign, self._export.visible = result, campaign, True
            self.show(result)
            self.refresh()

        def prepare(job: Job) -> Planned:
            if self.charted:
                import_module(
                    "dashboard.plots.charts"
                )  # HoloViews is too slow to import on the loop
            present(found := work(campaign, job))  # computes what its charts need, off the loop
            return found

        self.runner.submit(prepare, done, label)

    def show(self, result: Planned) -> None:
        from dashboard.plots.charts import study_layout

        self.body.objects = [study_layout(present(result))]

    def _zip(self) -> bytes:
        from engine.planning.export import files  # Matplotlib is slow to import

        assert self.result is not None
        return zipped(files(self.result, getattr(self.result, "campaign", self._campaign)))
