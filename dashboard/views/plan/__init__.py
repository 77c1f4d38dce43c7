"""Planning observations: the paper's search, the expected gain, whole plans and forecasts."""

from typing import Any

from dashboard.controls.forms import Field, heading
from dashboard.runtime.layout import column
from dashboard.state.session import Session
from dashboard.views.base import View
from dashboard.views.plan.forecast import ForecastTool
from dashboard.views.plan.gain import GainTool, PlanTool, RealTargetsTool
from dashboard.views.plan.search import SearchTool
from dashboard.views.plan.tool import Tool

_TOOLS = {
    "Target search": SearchTool,
    "Expected gain": GainTool,
    "Real targets": RealTargetsTool,
    "Best plan": PlanTool,
    "Forecast": ForecastTool,
}
_HELP = (
    "Target search finds the measured values that would narrow the band most; add one of its "
    "picks, or click a cell. Nobody can choose a result, so Expected gain averages over the "
    "possible ones: it "
    "is the recommendation. Real targets ranks known pulsars and splits observing time among "
    "them. Best plan picks several stars, and Forecast simulates a campaign."
)


class PlanView(View):
    watches = ("settled", "planner")

    def __init__(self, session: Session, *shared: Any) -> None:
        super().__init__(session, *shared)
        self._tools: dict[str, Tool] = {}
        field = Field("", session.planner, {name: name for name in _TOOLS})
        self._heading = heading(
            "Which star next?",
            _HELP,
            {"tool": field},
            lambda key, name: session.param.update(planner=name),
        )
        self.layout = column(self._heading)

    def refresh(self) -> None:
        chosen = self.session.planner
        self._heading.set(tool=chosen)
        if chosen not in self._tools:
            self._tools[chosen] = _TOOLS[chosen](self.session)
            self.layout.append(self._tools[chosen].layout)
        for name, tool in self._tools.items():
            tool.layout.visible = name == chosen
        self._tools[chosen].refresh()
