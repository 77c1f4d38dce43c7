"""Saving the campaign, and exporting results."""

from functools import partial
from typing import Any

from dashboard.controls.forms import Field, Form, heading
from dashboard.runtime import html
from dashboard.runtime.layout import download, scrolling, wrapping
from dashboard.state.session import Session
from dashboard.views.base import View
from engine.report.eos_export import eos_bytes
from engine.report.export import EXPORTS

_LABELS = {
    "bands.csv": "Bands (CSV)",
    "summary.csv": "Summary (CSV)",
    "posterior.json": "Bands and summary (JSON)",
    "draws.h5": "Draws (HDF5)",
    "figure.pdf": "Figure (PDF)",
    "figure.svg": "Figure (SVG)",
    "figure.png": "Figure (PNG)",
    "sources.bib": "Citations (BibTeX)",
}
_CODES = {"lalsuite.zip": "LALSuite and bilby", "nmma.zip": "NMMA", "jester.npz": "jester"}
_FOR_CODES = "A thousand EoS of the posterior, crust included, as another code reads them."


_CAMPAIGN = (
    "One file with every observation, table and setting; a set of EoS is only named. This "
    "page's address holds the same, so "
    "copying it shares your work."
)
_POSTERIOR = "Each file states its units, settings, version and the papers to cite."


class ExportView(View):
    beside_plane = True
    watches = ("result",)

    def __init__(self, session: Session, *shared: Any) -> None:
        super().__init__(session, *shared)
        self._buttons = [
            download(label, f"eoscope-{name}", partial(self._make, name))
            for name, label in _LABELS.items()
        ]
        self._for_codes = {
            name: download(label, f"eoscope-{name}", partial(self._make, name))
            for name, label in _CODES.items()
        }
        self._weights = Form(
            {"weighted": Field("Distinct EoS, with weights", False)}, margin=(0, 6)
        )
        save = download(
            "Save campaign",
            "campaign.toml",
            lambda: session.settled.dumps().encode(),
        )
        self.layout = scrolling(
            heading(
                "Save and export",
                "Files go to your browser's download folder.",
                buttons={"Close": session.end_task},
            ),
            _text("Campaign", _CAMPAIGN),
            wrapping(save),
            _text("Posterior", _POSTERIOR),
            wrapping(*self._buttons),
            _text("For other codes", _FOR_CODES),
            self._weights,
            wrapping(*self._for_codes.values()),
        )

    def refresh(self) -> None:
        posterior = self.session.result and self.session.result.posterior
        for button in [*self._buttons, *self._for_codes.values()]:
            button.disabled = not posterior
        self._for_codes["lalsuite.zip"].disabled = not (
            posterior and posterior.ensemble.has_pressures
        )

    def _make(self, name: str) -> bytes:
        result = self.session.result
        assert result and result.posterior
        if name in _CODES:
            return eos_bytes(
                result.posterior, name.split(".")[0], weighted=self._weights["weighted"]
            )
        return EXPORTS[name](result.posterior, result.request.level)


def _text(title: str, text: str) -> html.Html:
    return html.Html(html.tag("h4", title) + html.tag("p", text, "muted"), margin=(0, 6))
