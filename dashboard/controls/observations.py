"""The list of observations in the sidebar: the user's own, and the catalogue."""

from typing import Any

from markupsafe import Markup

from dashboard.controls import constraints
from dashboard.runtime import html
from dashboard.state.session import NEW_STAR, Session
from engine.campaign.campaign import Campaign
from engine.campaign.constraints import Constraint
from engine.campaign.embedded import Contour, Fitted
from engine.campaign.entries import LIMITS, Own, Source, Star
from engine.campaign.identity import OF_STARS
from engine.core.errors import InputError
from engine.observations import catalogue as known
from engine.report.style import colours

_STAR_FIELDS = {
    "mass_msun": ("Mass (M☉)", 0.05),
    "sigma_mass_msun": ("σ mass (M☉)", 0.01),
    "radius_km": ("Radius (km)", 0.1),
    "sigma_radius_km": ("σ radius (km)", 0.05),
    "correlation": ("Correlation", 0.1),
}
_SWITCH = Markup(
    '<label title="{title}"><input type="checkbox" role="switch" aria-label="{name}" '
    'data-action="switch" data-name="{name}"{checked}><span>{name}</span></label>'
)
_ROW = Markup('<div class="row {css}" data-name="{name}" style="--c:{colour}">{body}</div>')
_BUTTON = Markup(
    '<button class="plain" data-action="{}" data-name="{}" aria-label="{}" title="{}">{}</button>'
)


_CATALOGUE_HELP = (
    "Each switch adds or removes one measurement. Contours hold 68% and 95% of it. A source counts "
    "once, through one analysis: choose the mass alone for J0740 to see what its radius adds."
)


class _List(html.Html):
    def __init__(self, session: Session) -> None:
        super().__init__(on_action=self._act, margin=(8, 0, 0, 0))
        self._session = session
        session.param.watch(self._draw, ["result", "selected"])
        self._draw()

    def _rows(self, bodies: dict[str, Markup], css: str = "") -> Markup:
        result, colour_of = self._session.result, colours(self._session.campaign)
        blamed = result.blamed if result else ()
        return html.join(
            _ROW.format(
                css=css + " blamed" * (name in blamed), name=name, colour=colour_of[name], body=body
            )
            for name, body in bodies.items()
        )

    def _act(self, action: html.Action) -> None:
        session, name = self._session, action.get("name", "")
        if action["action"] == "select":
            session.selected = "" if session.selected == name else name
        else:
            with session.reporting_mistakes():
                self._change(action["action"], name, action)

    def _draw(self, *events: Any) -> None:
        raise NotImplementedError

    def _change(self, kind: str, name: str, action: html.Action) -> None:
        raise NotImplementedError


class CatalogueList(_List):
    def __init__(self, session: Session) -> None:
        self._analysis: dict[str, str] = {}  # remembered while a source is off
        super().__init__(session)

    def _draw(self, *events: Any) -> None:
        catalogue = known.catalogue()
        rows = self._rows({source.name: self._source_row(source) for source in catalogue.source})
        note = f"Our fits to published results, current to {catalogue.current_to}."
        foot = html.tag("small", note, title=catalogue.omitted)
        self.put(html.explained("Observations", _CATALOGUE_HELP) + rows + foot)

    def _change(self, kind: str, name: str, action: html.Action) -> None:
        session = self._session
        if action["value"]:
            key = action["value"] if kind == "analysis" else self._analysis.get(name, "")
            session.edit(session.campaign.add(source=name, analysis=key))
        elif session.entry(name):
            session.edit(session.campaign.without(name))

    def _source_row(self, source: known.CatalogueSource) -> Markup:
        session, name = self._session, source.name
        entry, replaced = session.entry(name), name in session.campaign.replaced_sources
        if isinstance(entry, Source):
            self._analysis[name] = entry.analysis
        analysis = source.find(self._analysis.get(name))
        flags = ["approximate"] * bool(analysis.intervals) + ["disputed"] * source.disputed
        checked = " checked" * bool(entry and entry.enabled and not replaced)
        row = _SWITCH.format(name=name, title=source.full_name, checked=checked)
        if replaced:
            row += html.tag("small", "replaced by your own")
        elif name in session.campaign.held:
            row += html.tag("small", "held by the prior")
        elif len(source.analysis) > 1:
            labels = {x.key: x.label + ", approximate" * bool(x.intervals) for x in source.analysis}
            hook = Markup('data-action="analysis" data-name="{}"').format(name)
            row += html.select("Analysis", labels, analysis.key, hook)
        else:
            row += html.tag("small", ", ".join(flags) or analysis.label)
        row += _BUTTON.format("select", name, "Citation", analysis.citation, html.tag("i", "i"))
        if session.selected == name:
            title = html.tag("b", ", ".join([source.full_name, *flags]))
            text = [title, analysis.citation, f"{analysis.statement} {analysis.remark}"]
            row += html.tag("div", Markup("<br>").join(text), "more")
        return row


class OwnList(_List):
    def _draw(self, *events: Any) -> None:
        entries = [entry for entry in self._session.campaign.observation if isinstance(entry, Own)]
        rows = self._rows({entry.name: self._own_row(entry) for entry in entries}, "own")
        hint = html.tag("small", "Click the mass–radius plane to add a star, then drag it.")
        title = html.explained(
            "Your data",
            "Imagined or loaded stars, and constraints: a measurement of any quantity, or a "
            "bound on it. They count like any other.",
        )
        buttons = html.tag(
            "div",
            html.join(map(html.button, ("Add star", "Add constraint", "Load file"))),
            "buttons",
        )
        self.put(title + html.tag("div", rows or hint) + buttons)

    def _own_row(self, entry: Own) -> Markup:
        name = entry.name
        row = _SWITCH.format(name=name, title=name, checked=" checked" * entry.enabled)
        if isinstance(entry, Star):
            radius = f", {entry.radius_km:.2f} km" if entry.radius_km else ""
            row += html.tag("small", f"{entry.mass_msun:.2f} M☉{radius}")
        elif isinstance(entry, Constraint):
            row += html.tag("small", entry.statement, title=entry.statement)
        else:
            row += html.tag(
                "small", {Contour: "contour", Fitted: "fitted"}.get(type(entry), "code")
            )
        row += _BUTTON.format("select", name, "Edit", "Edit", "✎")
        row += _BUTTON.format("delete", name, "Delete", "Delete", "✕")
        if self._session.selected != name:
            return row
        return row + _editor(entry, self._session.campaign)

    def _change(self, kind: str, name: str, action: html.Action) -> None:
        session, entry = self._session, self._session.entry(name)
        if kind == "Add star":
            session.add_star(1.8, 12.0)
        elif kind == "Add constraint":
            session.add(constraints.first, name=session.free_name("Constraint"))
        elif kind == "Load file":
            session.task = "observation"
        elif not isinstance(entry, Own):
            return
        elif kind == "delete":
            session.remove(name)
        elif kind == "field" and isinstance(entry, Constraint) and action["key"] != "name":
            session.revise(
                name, **constraints.changes(entry, action["key"], str(action["value"]), session)
            )
        elif kind == "field":
            session.revise(name, **_changes(entry, action["key"], str(action["value"])))
        elif action["value"] and entry.source:
            enabled = entry.model_copy(update={"enabled": True})
            session.edit(session.campaign.without(name).with_entry(enabled))
        else:
            session.revise(name, enabled=bool(action["value"]))


def _editor(entry: Own, campaign: Campaign) -> Markup:
    def field(label: str, key: str, value: object, extra: str = 'type="text"') -> Markup:
        return Markup(
            '<label>{}<input {} data-action="field" data-name="{}" data-key="{}" value="{}">'
            "</label>"
        ).format(label, Markup(extra), entry.name, key, "" if value is None else value)

    fields = [field("Name", "name", entry.name)]
    if isinstance(entry, Star):
        numbers = [
            field(label, key, getattr(entry, key), f'type="number" step="{step}"')
            for key, (label, step) in _STAR_FIELDS.items()
        ]
        fields = [*numbers, *fields]
    elif isinstance(entry, Constraint):
        numbers = [
            field(label, key, getattr(entry, key), 'type="number" step="any"')
            for key, label in constraints.numbers(entry).items()
        ]
        fields = [*constraints.menus(entry, campaign), *numbers, *fields]
    elif isinstance(entry, Contour):
        for i, polygon in enumerate(entry.contour):
            fields.append(
                field("Holds (%)", f"level {i}", f"{100 * polygon.level:g}", 'type="number"')
            )
    if isinstance(entry, OF_STARS):
        sources = {source.name: source.name for source in known.catalogue().source}
        hook = Markup('data-action="field" data-name="{}" data-key="source"').format(entry.name)
        menu = html.select("Analysis of", {"": "another star"} | sources, entry.source or "", hook)
        fields.append(html.tag("label", "Analysis of" + menu))
    remarks: dict[type, str] = {
        Star: "Clear the radius for a mass alone.",
        Constraint: "A bound without σ is sharp.",
    }
    remark = remarks.get(
        type(entry), getattr(entry, "origin", "Python code, which the page cannot run.")
    )
    if entry.source:
        remark += f" It replaces the catalogue's {entry.source}."
    return html.tag(
        "div", html.tag("div", html.join(fields), "fields") + html.tag("small", remark), "more"
    )


def _changes(entry: Own, key: str, text: str) -> dict[str, Any]:
    """What typing `text` into a field means for the entry."""
    if key == "name":
        return {"name": text}
    if key == "source":
        return {"source": text or None, "another_star": not text}
    if key == "radius_km" and not text:
        return {"radius_km": None, "sigma_radius_km": None}
    try:
        number = float(text)
    except ValueError:
        raise InputError(f"{key} = {text!r}: expected a number") from None
    if isinstance(entry, Contour):
        polygons = [dict(polygon) for polygon in entry.contour]
        polygons[int(key.removeprefix("level "))]["level"] = number / 100
        return {"contour": polygons}
    if key == "radius_km" and isinstance(entry, Star) and entry.radius_km is None:
        return {key: number, "sigma_radius_km": NEW_STAR["sigma_radius_km"]}
    return {key: number} if key in LIMITS else {}
