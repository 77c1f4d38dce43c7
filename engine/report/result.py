"""What a report needs of a posterior, which is above it and calls it."""

from typing import Any, Protocol, Self

from engine.campaign.campaign import Campaign
from engine.core.units import Floats
from engine.draws.draws import Draws
from engine.draws.weighted import Band, WeightedDraws


class Stated(Protocol):
    @property
    def statement(self) -> str: ...


class Reported(Protocol):
    @property
    def tension(self) -> Stated: ...

    @property
    def campaign(self) -> Campaign: ...

    @property
    def method(self) -> str: ...

    @property
    def ess(self) -> float: ...

    @property
    def draws(self) -> Draws: ...

    @property
    def weights(self) -> Floats: ...

    @property
    def prior(self) -> WeightedDraws: ...

    @property
    def reach(self) -> dict[str, float]: ...

    @property
    def notes(self) -> tuple[str, ...]: ...

    def thinned(self, count: int) -> Self: ...

    def band(self, relation: str, level: float) -> Band: ...

    def bands(self, level: float) -> dict[str, Band]: ...

    def summary(self) -> dict[str, Floats]: ...

    def to_dict(self) -> dict[str, Any]: ...


def facts_of(posterior: Reported) -> list[str]:
    """For the head of a file, after the settings."""
    return [f"method = {posterior.method}", f"ESS = {posterior.ess:.0f}", *posterior.notes]
