"""A campaign's planned targets, and the forecast of what they would teach."""

from dataclasses import replace
from functools import partial
from typing import Any

from markupsafe import Markup

from dashboard.controls.forms import Field, Form, options
from dashboard.runtime import html
from dashboard.runtime.work import Job
from dashboard.state.session import Session
from dashboard.views.plan.tool import Tool
from engine.campaign import Campaign
from engine.campaign.embedded import solved
from engine.campaign.entries import Target
from engine.core.errors import InputError
from engine.eos.named import NAMED
from engine.observations.catalogue import catalogue
from engine.planning.comparisons import Comparison, compare, exposure_curve
from engine.planning.precision import PRESETS, Precision, at_precision
from engine.planning.presentation import Planned
from engine.stars.single import Solution

_COLUMNS = {
    "name": "Target",
    "source": "Deeper look at",
    "mass_msun": "Mass (M☉)",
    "sigma_mass_msun": "σ mass (M☉)",
    "sigma_radius_km": "σ radius (km)",
    "reference_exposure_ks": "reached in (ks)",
    "exposure_ks": "Exposure (ks)",
    "floor_radius_km": "Floor (km)",
}
_EXPOSURES = ("reference_exposure_ks", "exposure_ks")
_NEW = {"mass_msun": 1.8, "sigma_mass_msun": 0.03, "sigma_radius_km": 0.24}


class ForecastTool(Tool):
    def __init__(self, session: Session) -> None:
        fields = {
            "truths": Field("Simulations", 200, step=50),
            "truth": Field("The truth", None, {}, wide=True),
            "exclude": Field("Chance to exclude", None, {}),
        }
        buttons = {
            "Run the forecast": partial(self._forecast, False),
            "Gain against time": partial(self._forecast, True),
            "Keep to compare": self._keep,
        }
        super().__init__(session, fields, buttons)
        self._kept: dict[str, Campaign] = {}
        self._targets = html.Html(on_action=self._edit, margin=(0, 6))
        presets = {
            key: Field(f"{p.label}, km", p.sigma_radius_km, step=0.05, wide=True)
            for key, p in PRESETS.items()
        }
        uses = {
            f"Use {p.label.split(' (')[0].split(',')[0]}": partial(self._use, key)
            for key, p in PRESETS.items()
        }
        self._presets = Form(presets, buttons=uses, margin=(0, 6))
        self.layout[:0] = [self._targets, self._presets]

    def refresh(self) -> None:
        campaign = self.session.settled
        models = options(*NAMED, *(model.name for model in campaign.model))
        for key, nothing in [("truth", "drawn from today's posterior"), ("exclude", "no model")]:
            field = self.form.fields[key]
            value = field.value if field.value in models else None
            self.form.fields[key] = replace(field, value=value, options={nothing: None, **models})
        self.form.redraw()
        rows = [_row(index, target) for index, target in enumerate(campaign.target)]
        table = (
            html.table([*_COLUMNS.values(), "Planned σ (km)", ""], rows)
            if rows
            else html.tag("p", "No targets yet. Add some, or let Best plan choose them.", "muted")
        )
        self._targets.put(html.tag("div", table + html.button("Add target"), "targets"))
        super().refresh()

    def _edit(self, action: html.Action) -> None:
        targets = [target.model_dump() for target in self.session.settled.target]
        with self.session.reporting_mistakes():
            if action["action"] == "Add target":
                targets.append({"name": f"Target {len(targets) + 1}", **_NEW})
            elif action["action"] == "delete":
                del targets[int(action["index"])]
            else:
                target = targets[int(action["index"])]
                target |= _changes(target, action["key"], str(action["value"]))
            self.session.change(target=targets)

    def _use(self, key: str) -> None:
        with self.session.reporting_mistakes():
            self.session.edit(
                at_precision(self.session.settled, Precision(key, self._presets[key]))
            )

    def _keep(self) -> None:
        self._kept = {"Kept campaign": self.session.settled}
        self.session.say("Kept. Change the targets, and the next forecast shows both side by side.")

    def _forecast(self, against_time: bool) -> None:
        campaign, truths = self.session.settled, int(self.form["truths"])
        chosen = {key: _eos(campaign, self.form[key]) for key in ("truth", "exclude")}
        kept = {label: each for label, each in self._kept.items() if each != campaign}

        def work(campaign: Campaign, job: Job) -> Planned:
            keys: dict[str, Any] = {
                "progress": job.progress,
                "cancel": job.cancel,
                "truths": truths,
                **chosen,
            }
            if against_time:
                return exposure_curve(campaign, **keys)
            both: Comparison = compare({"This campaign": campaign, **kept}, **keys)
            return both if kept else both.forecasts["This campaign"]

        self.run(work, "Simulating")


def _eos(campaign: Campaign, name: str | None) -> Solution | str | None:
    own = {model.name: model for model in campaign.model}
    return solved(own[name]) if name in own else name


def _row(index: int, target: Target) -> list[str]:
    cells = []
    for key, label in _COLUMNS.items():
        hook = Markup('data-action="set" data-index="{}" data-key="{}"').format(index, key)
        value = getattr(target, key)
        if key == "source":
            names = [
                "",
                *(source.name for source in catalogue().source if not source.analysis[0].merger),
            ]
            cells.append(html.select(label, {name: name for name in names}, value, hook))
        else:
            kind, shown = (
                ("text", value)
                if key == "name"
                else ("number", "" if value is None else f"{value:g}")
            )
            cells.append(
                Markup('<input type="{}" step="any" aria-label="{}" {} value="{}">').format(
                    kind, label, hook, shown
                )
            )
    delete = Markup(
        '<button class="plain" data-action="delete" data-index="{}" aria-label="Delete '
        'target">✕</button>'
    )
    return [*cells, f"{target.planned_sigma_radius_km:.3f}", delete.format(index)]


def _changes(target: dict[str, Any], key: str, text: str) -> dict[str, Any]:
    if key == "name":
        return {key: text}
    if key == "source":
        measured = catalogue().find(text).observation().likelihood if text else None
        mass = (
            {"mass_msun": round(measured.heaviest_mass_msun[0], 3), "name": text}
            if measured
            else {}
        )
        return {key: text or None, **mass}
    try:
        number = float(text) if text else None
    except ValueError:
        raise InputError(f"{key} = {text!r}: expected a number") from None
    # An exposure means nothing without its reference, so they come and go together.
    together = key in _EXPOSURES and (number is None or target[key] is None)
    return dict.fromkeys(_EXPOSURES if together else [key], number)
