"""The table in which a campaign's targets are edited."""

from typing import Any

from markupsafe import Markup

from dashboard.runtime import html
from dashboard.state.session import Session
from engine.campaign.targets import AnyTarget, MergerTarget, QuantityTarget, Target
from engine.core.errors import InputError
from engine.draws.quantities import USUAL_AT
from engine.draws.quantity import QUANTITIES
from engine.observations.catalogue import catalogue
from engine.observations.detectors import DETECTORS

_COLUMNS: dict[type, dict[str, str]] = {
    Target: {
        "name": "Star",
        "source": "Deeper look at",
        "mass_msun": "Mass (M☉)",
        "sigma_mass_msun": "σ mass (M☉)",
        "sigma_radius_km": "σ radius (km)",
        "reference_exposure_ks": "reached in (ks)",
        "exposure_ks": "Total exposure (ks)",
        "floor_radius_km": "Floor (km)",
    },
    QuantityTarget: {"name": "Measurement", "quantity": "Of", "at": "At", "sigma": "To within"},
    MergerTarget: {
        "name": "Mergers",
        "detector": "Detector",
        "count": "Number",
        "distance_mpc": "All at (Mpc)",
        "chirp_mass_msun": "Chirp mass (M☉)",
    },
}
_NEW: dict[str, dict[str, Any]] = {
    "Add target": {"mass_msun": 1.8, "sigma_mass_msun": 0.03, "sigma_radius_km": 0.24},
    "Add a mass alone": {"mass_msun": 2.2, "sigma_mass_msun": 0.03},
    "Add a quantity": {"quantity": "inertia_1e45_g_cm2", "at": 1.338, "sigma": 0.13},
    "Add mergers": {"detector": "et", "count": 20},
}
_EXPOSURES = ("reference_exposure_ks", "exposure_ks")


class TargetTable:
    def __init__(self, session: Session) -> None:
        self.pane = html.Html(on_action=self._edit, margin=(0, 6))
        self._session = session

    def draw(self) -> None:
        targets = list(enumerate(self._session.settled.target))
        tables = html.join(
            html.table([*columns.values(), "Planned", ""], rows)
            for kind, columns in _COLUMNS.items()
            if (rows := [_row(index, x) for index, x in targets if isinstance(x, kind)])
        )
        hint = html.tag("p", "No targets yet. Add some, or let another tool choose them.", "muted")
        buttons = html.tag("div", html.join(map(html.button, _NEW)), "buttons")
        self.pane.put(html.tag("div", (tables or hint) + buttons, "targets"))

    def _edit(self, action: html.Action) -> None:
        targets = [target.model_dump() for target in self._session.settled.target]
        index = int(action.get("index", 0))
        with self._session.reporting_mistakes():
            if action["action"] in _NEW:
                targets.append({"name": f"Target {len(targets) + 1}", **_NEW[action["action"]]})
            elif action["action"] == "delete":
                del targets[index : index + 1]
            elif index < len(targets):
                targets[index] |= _changes(targets[index], action["key"], str(action["value"]))
            self._session.change(target=targets)


def _row(index: int, target: AnyTarget) -> list[str]:
    menus = {
        "source": {"": ""}
        | {x.name: x.name for x in catalogue().source if not x.analysis[0].merger},
        "quantity": {key: f"{each.label}: {key}" for key, each in QUANTITIES.items()},
        "detector": {key: each.label for key, each in DETECTORS.items()},
    }
    field = Markup('<input type="{}" step="any" aria-label="{}" {} value="{}">')
    cells = []
    for key, label in _COLUMNS[type(target)].items():
        hook = Markup('data-action="set" data-index="{}" data-key="{}"').format(index, key)
        value = getattr(target, key)
        if key in menus:
            cells.append(html.select(label, {value or "": value or ""} | menus[key], value, hook))
        elif key == "name":
            cells.append(field.format("text", label, hook, value))
        else:
            cells.append(field.format("number", label, hook, "" if value is None else f"{value:g}"))
    delete = Markup(
        '<button class="plain" data-action="delete" data-index="{}" aria-label="{}">✕</button>'
    )
    planned = html.tag("small", target.statement, title=target.note or "")
    return [*cells, planned, delete.format(index, "Delete target")]


def _changes(target: dict[str, Any], key: str, text: str) -> dict[str, Any]:
    if key in ("name", "detector"):
        return {key: text}
    if key == "quantity":
        argument = QUANTITIES[text].argument if text in QUANTITIES else None
        return {key: text, "at": argument and USUAL_AT[argument.key]}
    if key == "source":
        if not text:
            return {key: None}
        mass_msun = catalogue().find(text).observation().likelihood.heaviest_mass_msun[0]
        return {key: text, "name": text, "mass_msun": round(float(mass_msun), 3)}
    try:
        number = float(text) if text else None
    except ValueError:
        raise InputError(f"{key} = {text!r}: expected a number") from None
    if key == "count" and number and number.is_integer():
        return {key: int(number)}
    # An exposure means nothing without its reference, so they come and go together.
    together = key in _EXPOSURES and (number is None or target[key] is None)
    return dict.fromkeys(_EXPOSURES if together else [key], number)
