"""How far the networks can be trusted: the stored studies, and new runs of them."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from dashboard.controls.forms import Field, Form, heading
from dashboard.plots.charts import study_layout
from dashboard.runtime import html
from dashboard.runtime.layout import column
from dashboard.runtime.work import Job
from dashboard.state.session import Session
from dashboard.views.base import View
from engine.report.charts import Study
from engine.validation.results import Report, load_report

_HELP = (
    "The networks on simulated data that they never saw, with the exact method as the referee. A "
    "method is calibrated if its 90% intervals hold the truth nine times in ten. Run again repeats "
    "every study on fewer cases."
)


class ValidationView(View):
    watches = ()

    def __init__(self, session: Session, *shared: Any) -> None:
        super().__init__(session, *shared)
        self._runner = session.runner(long=True)
        self._reports: dict[str, Report] = {}
        self._own: Study | None = None
        models = {"model": Field("", "ns-uno", {"NS-UNO": "ns-uno", "cINN": "cinn"})}
        buttons = {"Run again": self._run, "Test NS-UNO on this campaign": self._test_campaign}
        self._heading = heading("Validation", _HELP, models, lambda *_: self._list(), buttons)
        self._studies = Form({"study": Field("", "", {})}, lambda *_: self._show(), margin=(4, 6))
        self._source, self._body = html.Html(margin=(0, 6)), column()
        self.layout = column(
            self._heading, self._runner.status, self._studies, self._body, self._source
        )
        self._list()

    def _all(self) -> dict[str, Study]:
        model = self._heading["model"]
        report = self._reports.get(model) or self._reports.setdefault(model, load_report(model))
        own = [self._own] if self._own and model == "ns-uno" else []
        self._source.put(
            html.tag("small", f"From `{report.command}`, which took {report.seconds:.0f} s.")
        )
        return {study.title: study for study in [*report.studies, *own]}

    def _list(self, chosen: str = "") -> None:
        titles = list(self._all())
        self._studies.fields["study"] = replace(
            self._studies.fields["study"], options=dict(zip(titles, titles, strict=True))
        )
        self._studies.set(study=chosen if chosen in titles else titles[0])
        self._show()

    def _show(self) -> None:
        self._body.objects = [study_layout(self._all()[self._studies["study"]])]

    def _run(self) -> None:
        model = self._heading["model"]

        def work(job: Job) -> Report:
            studies = import_module(f"engine.validation.{model.replace('-', '_')}")
            return studies.run("quick", job.progress, job.cancel)

        def show(report: Report) -> None:
            self._reports[model] = report
            self._list(self._studies["study"])

        self._runner.submit(work, show, "Running the studies")

    def _test_campaign(self) -> None:
        campaign = self.session.settled

        def work(job: Job) -> Study:
            from engine.validation.ns_uno import campaign_coverage  # imports torch

            return campaign_coverage(campaign, progress=job.progress, cancel=job.cancel)

        def show(study: Study) -> None:
            self._own = study
            self._heading.set(model="ns-uno")
            self._list(study.title)

        self._runner.submit(work, show, "Simulating campaigns like this one")
