"""The pressure and sound-speed bands."""

from typing import Any

from dashboard.controls.forms import Field, heading
from dashboard.plots.bands import BandPlot
from dashboard.runtime.layout import filling
from dashboard.state.session import Session
from dashboard.views.base import View

_PRESSURE_HELP = (
    "The equation of state: how hard matter pushes back as it is squeezed. In the hatched region "
    "the density is higher than at the centre of any observed star, so the band is mostly prior."
)
_SOUND_HELP = (
    "The sound speed squared, dp/dε, is the stiffness. It cannot exceed 1, and tends to 1/3 in "
    "quark matter. Λ(M) is how easily a companion's tides deform a star, which mergers measure."
)


class _Slot:
    """Shows one of several relations. Each plot is built when first chosen, and keeps its zoom."""

    def __init__(
        self, session: Session, title: str, explanation: str, choices: dict[str, str]
    ) -> None:
        self._session, self._plots = session, dict[str, BandPlot]()
        field = Field("", next(iter(choices.values())), choices)
        self._heading = heading(
            title, explanation, {"shown": field}, lambda *_: self.set_open(True)
        )
        self.layout = filling(self._heading)

    def set_open(self, is_open: bool) -> None:
        chosen = self._heading["shown"]
        if chosen not in self._plots:
            self._plots[chosen] = BandPlot(self._session, chosen)
            self.layout.append(self._plots[chosen].pane)
        for relation, plot in self._plots.items():
            plot.pane.visible = relation == chosen
            plot.set_active(is_open and relation == chosen)


class PosteriorView(View):
    beside_plane = True

    def __init__(self, session: Session, *shared: Any) -> None:
        super().__init__(session, *shared)
        self._slots = [
            _Slot(
                session, "Pressure", _PRESSURE_HELP, {"p(n)": "pressure", "p(ε)": "pressure_energy"}
            ),
            _Slot(session, "Stiffness", _SOUND_HELP, {"cs²(n)": "cs2", "Λ(M)": "lambda"}),
        ]
        self.layout = filling(*(slot.layout for slot in self._slots))

    def set_open(self, is_open: bool) -> None:
        super().set_open(is_open)
        for slot in self._slots:
            slot.set_open(is_open)
