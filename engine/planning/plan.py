"""The best plan of several stars, and how plans compare, by simulating their measurements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.campaign import Campaign
from engine.campaign.entries import Target
from engine.core.errors import InputError, NoAnswerError
from engine.core.statistics import generator_for
from engine.core.tables import DataTable, Displayed
from engine.core.tasks import Cancel, Progress, progress_within, watched
from engine.files.table import listed
from engine.planning.gain.expected import (
    DEFAULT_SIGMA_MASS_MSUN,
    KNOWN_MASSES_MSUN,
    MIN_EXISTS,
)
from engine.planning.next_star import NextStar, Pulsar, chance_to_exist
from engine.planning.objectives import BAND, Objective
from engine.planning.precision import Errors
from engine.planning.starting import starting_posterior

PLAN_ERRORS = Errors(DEFAULT_SIGMA_MASS_MSUN, 0.25)
MOST_STARS = 40
_DRAWS = 8000
_MORE_DRAWS = 40_000
_WANTED_ESS = 1000


@dataclass(frozen=True)
class PlannedStar:
    """A planned star. `exists` is today's chance that the EoS allows it.

    `gain` is that of the plan so far, counted as in `GainMap`: from the posterior that knows the
    planned masses. `width` is the objective's expected width; NaN for "information". Both are NaN
    where the simulations keep too few draws: a forecast of the plan refines them.
    """

    target: Target
    exists: float
    gain: float
    gain_error: float
    width: float


@dataclass(frozen=True, repr=False)
class Plan(Displayed):
    """`mass_range_msun` spans the stars that it was chosen from."""

    campaign: Campaign = field(repr=False)
    objective: Objective
    errors: Errors
    steps: tuple[PlannedStar, ...]
    width_now: float
    mass_range_msun: tuple[float, float]

    @property
    def notes(self) -> tuple[str, ...]:
        unsure = [number for number, step in enumerate(self.steps, 1) if math.isnan(step.gain)]
        note = "keep too few draws to state the gain, so the choice is rough. Forecast the plan."
        return (f"From star {unsure[0]} on, the simulations {note}",) if unsure else ()

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(step.target for step in self.steps)

    def headline(self) -> str:
        names = listed([target.name for target in self.targets])
        return f"{names}; {self.objective.gain_key} = {self.steps[-1].gain:.3g}"

    def as_campaign(self) -> Campaign:
        """With the planned stars as its targets, ready for a forecast."""
        return self.campaign.replace(target=self.targets)

    def table(self) -> DataTable:
        keys = ("name", "mass_msun", "sigma_mass_msun")
        gain_key, unit = self.objective.gain_key, self.objective.unit
        return DataTable.of(
            **{key: [getattr(target, key) for target in self.targets] for key in keys},
            sigma_radius_km=[target.planned_sigma_radius_km for target in self.targets],
            exists=[step.exists for step in self.steps],
            **{gain_key: [step.gain for step in self.steps]},
            **{gain_key.replace("_", "_error_"): [step.gain_error for step in self.steps]},
            **({} if unit == "bits" else {f"width_{unit}": [step.width for step in self.steps]}),
        )

    def tables(self) -> dict[str, DataTable]:
        return {"plan": self.table()}

    def to_dict(self) -> dict[str, Any]:
        found = {"targets": self.table().records(), "notes": list(self.notes)}
        return {**self.campaign.provenance, **self.objective.to_dict(), **found}


def best_plan(
    campaign: Campaign,
    stars: int = 6,
    errors: Errors = PLAN_ERRORS,
    objective: Objective = BAND,
    pulsars: Sequence[Pulsar] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    cancel: Cancel = None,
    mass_range_msun: tuple[float, float] = KNOWN_MASSES_MSUN,
) -> Plan:
    """Add, one at a time, the star that raises the whole plan's expected gain most.

    With `pulsars`, each is used at most once, with its own errors. Otherwise any mass in the range
    may be used, and again, if it is more likely than not that such a star can exist.
    """
    low, high = mass_range_msun
    if not 0.5 <= low <= high <= 3.5:
        raise InputError(f"masses from {low:g} to {high:g}: expected a range within 0.5 to 3.5 M☉")
    most = MOST_STARS if pulsars is None else min(MOST_STARS, len(pulsars))
    if not 1 <= stars <= most:
        limit = "" if most == MOST_STARS else ", the number of pulsars listed"
        raise InputError(f"stars = {stars!r}: expected 1 to {most}{limit}")
    report = watched(progress, cancel)
    whole = starting_posterior(campaign, progress, cancel, _WANTED_ESS)
    now = math.nan if objective.name == "information" else objective.width(whole)
    steps_msun = np.linspace(low, high, round((high - low) / 0.05) + 1).round(3).tolist()
    free = [Pulsar(f"{m:.2f} M☉", m, errors.sigma_mass_msun) for m in steps_msun]
    sample = whole.thinned(_DRAWS, keep_tails=True)
    exists = {
        each: chance_to_exist(sample, each) for each in (free if pulsars is None else pulsars)
    }
    choices = [each for each in exists if exists[each] >= (1e-3 if pulsars else MIN_EXISTS)]
    if len(choices) < (stars if pulsars else 1):
        names = ", ".join(each.name for each in exists if each not in choices) or "duplicates"
        raise NoAnswerError(f"Too few stars are left to plan with, after ruling out {names}.")
    if pulsars is None:  # the gain varies slowly with mass, except near Mmax
        choices = [*choices[:-1:2], choices[-1]]
    generator, steps = generator_for(seed), []
    chosen: list[Pulsar] = []
    while (done := len(chosen)) < stars:
        trial, scores = (
            NextStar(sample, objective, errors.sigma_radius_km, chosen, generator, cancel),
            [],
        )
        for index, each in enumerate(choices):
            progress_within(report, done / stars, (done + 1) / stars)(index, len(choices))
            scores.append(trial.score(each))
        best = int(np.argmax([score.gain for score in scores]))
        score = scores[best]
        if not score.trusted and len(sample.rows) < len(
            (more := whole.thinned(_MORE_DRAWS, keep_tails=True)).rows
        ):
            sample = more
            continue
        chosen.append(choices.pop(best) if pulsars else choices[best])
        found = (score.gain, score.error, score.width) if score.trusted else (math.nan,) * 3
        steps.append(
            PlannedStar(chosen[-1].target(errors.sigma_radius_km), exists[chosen[-1]], *found)
        )
    report(1, 1)
    masses = [each.mass_msun for each in exists if pulsars or exists[each] >= MIN_EXISTS]
    return Plan(campaign, objective, errors, tuple(steps), now, (min(masses), max(masses)))
