"""Controls as plain HTML, many to one component.

Every Panel widget that mounts makes each plot lay out again, and waits 50 ms before it reports. A
form of native controls mounts once and reports at once.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from dashboard.runtime import html


@dataclass(frozen=True)
class Field:
    """A control, whose kind follows from its value.

    With `options` (label to value) it is a menu, a row of buttons if it has no label, or a set of
    chips if its value is a list. Without, it is a switch, a number or text.
    """

    label: str
    value: Any
    options: Mapping[str, Any] | None = None
    step: float | str = "any"
    wide: bool = False

    def draw(self, key: str) -> Markup:
        hook = Markup('data-action="set" data-key="{}"').format(key)
        if self.options is None:
            if isinstance(self.value, bool):
                switch = Markup(
                    '<label class="switch"><input type="checkbox" role="switch" {}{}>{}</label>'
                )
                return switch.format(hook, " checked" * self.value, self.label)
            kind = "text" if isinstance(self.value, str) else "number"
            value = (
                self.value if kind == "text" else "" if self.value is None else f"{self.value:g}"
            )
            control = Markup('<input type="{}" step="{}" {} value="{}">').format(
                kind, self.step, hook, value
            )
        elif self.label and not isinstance(self.value, list):
            current = next((label for label, x in self.options.items() if x == self.value), None)
            control = html.select(
                self.label, {label: label for label in self.options}, current, hook
            )
        else:
            chosen = self.value if isinstance(self.value, list) else [self.value]
            buttons = html.join(
                Markup('<button {0} value="{1}" aria-pressed="{2}">{1}</button>').format(
                    hook, label, str(value in chosen).lower()
                )
                for label, value in self.options.items()
            )
            if not self.label:
                return html.tag("div", buttons, "segments")
            group = Markup(
                '<div class="wide" role="group" aria-label="{0}"><span '
                'class="muted">{0}</span><div class="chips">{1}</div></div>'
            )
            return group.format(self.label, buttons)
        return html.tag("label", html.tag("span", self.label) + control, "wide" * self.wide)

    def parse(self, sent: Any) -> Any:
        """The value after the user's input; the old one if that was no number."""
        if self.options is None:
            if isinstance(self.value, bool | str):
                return type(self.value)(sent)
            try:
                return number if math.isfinite(number := float(sent)) else self.value
            except ValueError:
                return self.value
        value = self.options.get(sent, self.value)
        if not isinstance(self.value, list) or value is self.value:
            return value
        return (
            [x for x in self.value if x != value] if value in self.value else [*self.value, value]
        )


class Form(html.Html):
    """`on_change(key, value)` follows each input. `buttons` maps a label to what it does.

    `frame` places the drawn controls in the rest of the component's HTML.
    """

    def __init__(
        self,
        fields: dict[str, Field],
        on_change: Callable[[str, Any], Any] = lambda key, value: None,
        buttons: Mapping[str, Callable[[], Any]] | None = None,
        frame: Callable[[Markup], Markup] = lambda controls: html.tag("div", controls, "form"),
        **params: Any,
    ) -> None:
        super().__init__(on_action=self._act, **params)
        self.fields, self._buttons = fields, buttons or {}
        self._on_change, self._frame = on_change, frame
        self.redraw()

    def __getitem__(self, key: str) -> Any:
        return self.fields[key].value

    def set(self, **values: Any) -> None:
        for key, value in values.items():
            self.fields[key] = replace(self.fields[key], value=value)
        self.redraw()

    def redraw(self) -> None:
        controls = html.join(field.draw(key) for key, field in self.fields.items())
        if self._buttons:
            controls += html.tag("div", html.join(map(html.button, self._buttons)), "buttons")
        self.put(self._frame(controls))

    def _act(self, action: html.Action) -> None:
        if action["action"] in self._buttons:
            self._buttons[action["action"]]()
        elif field := self.fields.get(action.get("key", "")):
            self.set(**{action["key"]: field.parse(action["value"])})
            self._on_change(action["key"], self[action["key"]])


def options(*values: Any) -> dict[str, Any]:
    return {str(value): value for value in values}


def heading(
    title: str,
    explanation: str,
    fields: dict[str, Field] | None = None,
    on_change: Callable[[str, Any], Any] = lambda key, value: None,
    buttons: Mapping[str, Callable[[], Any]] | None = None,
) -> Form:
    """A title, with its help and a few controls on the same line."""

    def frame(controls: Markup) -> Markup:
        return html.tag("div", html.explained(title, explanation) + controls, "heading")

    return Form(fields or {}, on_change, buttons, frame, margin=(0, 6))
