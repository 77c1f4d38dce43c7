"""How often a campaign would detect a phase transition or twin stars, and how often falsely."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.campaign import Campaign
from engine.core.tables import DataTable, Displayed, plain
from engine.core.tasks import Progress, progress_within
from engine.core.units import Bools
from engine.inference.odds import TRAITS, Odds
from engine.planning.forecast.results import Forecast
from engine.planning.forecast.run import forecast
from engine.planning.forecast.trials import DETECTABLE

DETECTING_BAYES_FACTOR = 10


@dataclass(frozen=True, repr=False)
class Detection(Displayed):
    """For each trait: its chance today, and the shares of truths with it and without it for which
    the new data multiply its odds by over ten. None where the prior leaves it no chance."""

    campaign: Campaign = field(repr=False)
    records: tuple[dict[str, Any], ...]

    def headline(self) -> str:
        return " ".join(self.notes)

    @property
    def notes(self) -> list[str]:
        return [
            f"The {self.campaign.prior} prior leaves no question of {x['trait']}."
            if x["detected"] is None
            else f"For {x['trait']}, a Bayes factor over {DETECTING_BAYES_FACTOR} comes in "
            f"{x['detected']:.1%} of the cases where it is true, and in {x['false']:.1%} of the "
            "others."
            for x in self.records
        ]

    def table(self) -> DataTable:
        return DataTable.of_records(self.records)

    def tables(self) -> dict[str, DataTable]:
        return {"detection": self.table()}

    def to_dict(self) -> dict[str, Any]:
        found = {"bayes_factor": DETECTING_BAYES_FACTOR, "traits": list(self.records)}
        return self.campaign.provenance | found


def detection(campaign: Campaign, progress: Progress | None = None, **options: Any) -> Detection:
    """By a forecast on today's posterior, and one on the EoS that have each trait.

    `options` are those of `forecast`.
    """
    usual, records = forecast(campaign, progress=progress_within(progress, 0, 1 / 3), **options), []
    for k, trait in enumerate(DETECTABLE):
        chance, detected, false = float(usual.chances_before[k]), math.nan, math.nan
        without = usual.answered & ~usual.true_traits[:, k]
        if not Odds(chance, chance).fixed and without.any():
            stage = progress_within(progress, (k + 1) / 3, (k + 2) / 3)
            having = forecast(campaign, progress=stage, having=trait, **options)
            detected, false = (
                _claims(having, k)[having.answered].mean(),
                _claims(usual, k)[without].mean(),
            )
        numbers = {"chance_today": chance, "detected": detected, "false": false}
        records.append(
            {
                "trait": TRAITS[trait],
                **{key: plain(x) for key, x in numbers.items()},
                "simulations": usual.truths,
            }
        )
    return Detection(campaign, tuple(records))


def _claims(found: Forecast, trait: int) -> Bools:
    before, after = found.chances_before[trait], found.chances[:, trait]
    return np.greater(after * (1 - before), DETECTING_BAYES_FACTOR * before * (1 - after))
