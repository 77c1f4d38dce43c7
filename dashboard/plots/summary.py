"""The numeric summary under the plots."""

from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from dashboard.plots.bands import legend
from dashboard.runtime import html
from dashboard.state.results import Result
from dashboard.state.session import Session
from engine.core.units import Floats
from engine.draws.quantities import SUMMARIES
from engine.draws.quantity import Quantity

_SHORT = {"n_mmax_fm3": "Mmax centre", "n_heaviest_observed_fm3": "Densest seen"}


class Summary(html.Html):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        session.param.watch(self._draw, ["result", "pinned"])
        self._draw()

    def _draw(self, *events: Any) -> None:
        result = self._session.result
        if result is None:
            body = html.tag("p", "Computing the posterior…", "muted")
        elif result.shown is None:
            body = Markup('<div class="alert" role="alert"><b>No band.</b> {}</div>').format(
                result.problem
            )
        else:
            level = result.request.level
            now, before, pinned = (
                _intervals(each, level)
                for each in (result, self._session.before, self._session.pinned)
            )
            tiles = (_tile(q, now[key], before[key], pinned[key]) for key, q in SUMMARIES.items())
            what = "Median" if result.request.campaign.observed else "The prior alone: median"
            status = [
                f"{what} and {100 * level:g}% interval",
                result.shown.status,
                *result.notes,
            ]
            body = html.tag("div", html.join(tiles), "tiles")
            body += html.tag("div", " · ".join(status), "status")
            lines = [" · ".join(result.shown.shares), *result.shown.notes]
            if warning := result.shown.posterior.tension.statement:
                lines.remove(warning)
                body = Markup('<div class="alert" role="alert">{}</div>').format(warning) + body
            body += html.join(html.tag("div", line, "status") for line in lines if line)
        self.put(legend(self._session) + html.tag("div", body, "posterior-summary"))


def _intervals(result: Result | None, level: float) -> dict[str, Floats]:
    if result and result.shown:
        return result.shown.intervals(level)
    return dict.fromkeys(SUMMARIES, np.full(3, np.nan))


def _tile(quantity: Quantity, now: Floats, before: Floats, pinned: Floats) -> Markup:
    median, *errors = quantity.interval_text(now).split()
    value = html.tag("b", median) + " "
    if errors:
        value += html.tag("span", Markup(" ").join(html.tag("span", e) for e in errors), "errors")
    digits = quantity.digits_for(now)
    change, remarks = round(now[1] - before[1], digits), []
    if abs(change) > 0:
        arrow = "▲" if change > 0 else "▼"
        remarks.append(
            html.tag(
                "span",
                f"{arrow} {abs(change):.{digits}f}",
                title="Change in the median since the last edit",
            )
        )
    if np.isfinite(pinned[1]):
        remarks.append(
            html.tag(
                "span",
                f"pinned {pinned[1]:.{digits}f}",
                title=quantity.interval_text(pinned),
            )
        )
    body = (
        html.tag("small", replace(quantity, name=_SHORT.get(quantity.key, quantity.name)).label)
        + value
        + html.tag("small", Markup(" · ").join(remarks))
    )
    return html.tag("div", body, "tile", quantity.about)
