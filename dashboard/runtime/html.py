"""Text and tables for the page. Whatever is not `Markup` is escaped, so names stay text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from importlib.resources import files
from typing import Any, ClassVar

import param
from markupsafe import Markup, escape
from panel.custom import JSComponent

from dashboard.runtime.turns import next_turn

Action = dict[str, Any]


def static(name: str) -> str:
    return (files("dashboard.static") / name).read_text("utf-8")


class Html(JSComponent):
    """HTML that is patched in place: it keeps focus, and does not make the plots lay out again.

    An element with `data-action` reports clicks or changes, with its `data-` attributes and value.
    """

    content = param.String(doc="Trusted HTML.")

    _esm = static("html.js")
    _stylesheets: ClassVar = [static("page.css")]

    def __init__(
        self, content: str = "", on_action: Callable[[Action], None] | None = None, **params: Any
    ) -> None:
        defaults = {"sizing_mode": "stretch_width", "margin": 0}
        super().__init__(content=str(escape(content)), **defaults | params)
        self.on_action = on_action

    def put(self, content: str) -> None:
        self.content = str(escape(content))

    def _handle_msg(self, data: Action) -> None:
        if self.on_action:
            next_turn(partial(self.on_action, data))


def join(parts: Iterable[str]) -> Markup:
    return Markup("").join(parts)


def tag(name: str, content: str = "", css: str = "", title: str = "") -> Markup:
    attributes = join(
        Markup(' {}="{}"').format(k, v) for k, v in [("class", css), ("title", title)] if v
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, attributes, content)


def button(label: str, **data: object) -> Markup:
    """Its label is its action."""
    extra = join(Markup(' data-{}="{}"').format(name, value) for name, value in data.items())
    return Markup('<button data-action="{0}"{1}>{0}</button>').format(label, extra)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    head = tag("tr", join(tag("th", cell) for cell in header))
    body = join(tag("tr", join(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", tag("thead", head) + tag("tbody", body)), "scroll")


def key(label: str, colour: str, kind: str = "fill") -> Markup:
    """One item of a legend. `kind` is "fill", "hatch", "line", "dashed" or "dotted"."""
    return Markup('<span class="key"><i class="{}" style="--c:{}"></i>{}</span>').format(
        kind, colour, label
    )


def explained(title: str, explanation: str) -> Markup:
    """A heading with plain-language help that opens on hover, focus or tap."""
    return Markup(
        '<h3>{0}<span class="help" tabindex="0" role="note" aria-label="Help" '
        'aria-description="{2}">?'
        '<span class="tip">{1}</span></span></h3>'
    ).format(title, explanation, escape(explanation).striptags())


def select(label: str, choices: Mapping[str, str], chosen: str | None, hook: Markup) -> Markup:
    """A menu. `choices` map each value to its text, and `hook` has the `data-` attributes."""
    option = Markup('<option value="{}"{}>{}</option>')
    items = join(option.format(x, " selected" * (x == chosen), text) for x, text in choices.items())
    return Markup('<select aria-label="{}" {}>{}</select>').format(label, hook, items)
