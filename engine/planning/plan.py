"""The best plan of several stars, and how plans compare, by simulating their measurements."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.campaign import Campaign
from engine.campaign.targets import AnyTarget, Target
from engine.core.errors import InputError, NoAnswerError
from engine.core.tables import DataTable, Displayed
from engine.core.tasks import Cancel, Progress, progress_within, watched
from engine.files.table import listed
from engine.planning.gain.expected import (
    DEFAULT_SIGMA_MASS_MSUN,
    KNOWN_MASSES_MSUN,
    MIN_EXISTS,
)
from engine.planning.objectives import BAND, Objective
from engine.planning.observing import chance_to_exist
from engine.planning.precision import Errors
from engine.planning.rehearsal import DRAWS, MORE_DRAWS, WANTED_ESS, Rehearsal, Score
from engine.planning.starting import starting_posterior

PLAN_ERRORS = Errors(DEFAULT_SIGMA_MASS_MSUN, 0.25)
MOST_STARS = 40


@dataclass(frozen=True)
class PlannedStar:
    """A planned star. `exists` is today's chance that the EoS allows it.

    `gain` is that of the plan so far, counted as in `GainMap`: from the posterior that knows all
    planned masses. `width` is the objective's expected width; NaN for "information". Both are NaN
    where the simulations keep too few draws: a forecast of the plan refines them.
    """

    target: AnyTarget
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
    def targets(self) -> tuple[AnyTarget, ...]:
        return tuple(step.target for step in self.steps)

    def headline(self) -> str:
        names = listed([target.name for target in self.targets])
        return f"{names}; {self.objective.gain_key} = {self.steps[-1].gain:.3g}"

    def as_campaign(self) -> Campaign:
        """With the planned stars as its targets, ready for a forecast."""
        return self.campaign.replace(target=self.targets)

    def table(self) -> DataTable:
        keys = {x: x for x in ("mass_msun", "sigma_mass_msun")} | {
            "sigma_radius_km": "planned_sigma_radius_km"
        }
        gain_key, unit = self.objective.gain_key, self.objective.unit
        return DataTable.of(
            name=[target.name for target in self.targets],
            **{key: [getattr(x, own, math.nan) for x in self.targets] for key, own in keys.items()},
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
    stars: int | None = None,
    errors: Errors = PLAN_ERRORS,
    objective: Objective = BAND,
    from_targets: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
    cancel: Cancel = None,
    mass_range_msun: tuple[float, float] = KNOWN_MASSES_MSUN,
) -> Plan:
    """Add, one at a time, the target that raises the whole plan's expected gain most: six times.

    `from_targets` uses each of the campaign's at most once, at its own errors. Otherwise any mass
    in the range may be used, and again, if it is more likely than not that such a star can exist.
    """
    low, high = mass_range_msun
    if not 0.5 <= low <= high <= 3.5:
        raise InputError(f"masses from {low:g} to {high:g}: expected a range within 0.5 to 3.5 M☉")
    if from_targets and not campaign.target:
        raise InputError("the campaign has no targets: expected [[target]] tables to choose from")
    most = min(MOST_STARS, len(campaign.target)) if from_targets else MOST_STARS
    if not 1 <= (stars := min(6, most) if stars is None else stars) <= most:
        limit = "" if most == MOST_STARS else ", the number of targets listed"
        raise InputError(f"stars = {stars!r}: expected 1 to {most}{limit}")
    report = watched(progress, cancel)
    whole = starting_posterior(campaign, progress, cancel, WANTED_ESS)
    now = math.nan if objective.name == "information" else objective.width(whole)
    masses = np.linspace(low, high, round((high - low) / 0.1) + 1).round(3).tolist()
    free = [Target(name=f"{m:.2f} M☉", mass_msun=m, **vars(errors)) for m in masses]
    few = whole.thinned(DRAWS, keep_tails=True)
    exists = {x: chance_to_exist(few, x) for x in (campaign.target if from_targets else free)}
    choices = [x for x in exists if exists[x] >= (1e-3 if from_targets else MIN_EXISTS)]
    if len(choices) < (stars if from_targets else 1):
        names = ", ".join(each.name for each in exists if each not in choices) or "duplicates"
        raise NoAnswerError(f"Too few stars are left to plan with, after ruling out {names}.")
    spanned = [each.mass.mass_msun for each in choices if each.mass] or [low, high]
    likely = [x for x in choices if exists[x] >= MIN_EXISTS or not isinstance(x, Target)]
    chosen: list[AnyTarget] = []
    for draws in (DRAWS, MORE_DRAWS):
        sample = whole.thinned(draws, keep_tails=True)
        trial = Rehearsal(sample, likely, objective, seed, cancel)
        so_far = sum((trial.log_l(x, k) for k, x in enumerate(chosen)), trial.nothing)
        while (done := len(chosen)) < stars:
            scores = []
            for index, each in enumerate(choices):
                progress_within(report, done / stars, (done + 1) / stars)(index, len(choices))
                scores.append(trial.score(so_far + trial.log_l(each, done)))
            best = int(np.argmax([score.gain for score in scores]))
            if not scores[best].trusted and draws == DRAWS < len(whole.rows):
                break
            chosen.append(choices.pop(best) if from_targets else choices[best])
            so_far = so_far + trial.log_l(chosen[-1], done)
        if len(chosen) == stars:
            break
    # New truths, so that the plan gains nothing from having been picked on the old ones.
    trial, steps = Rehearsal(sample, chosen, objective, seed + 1, cancel), list[PlannedStar]()
    so_far, reached = trial.nothing, Score(-math.inf, 0, 0, True)
    for k, target in enumerate(chosen):
        score = trial.score(so_far := so_far + trial.log_l(target, k))
        # Data that can be ignored never hurt: a fall is sampling noise.
        reached = score if score.gain > reached.gain or not score.trusted else reached
        steps.append(PlannedStar(target, exists[target], *reached.stated))
    report(1, 1)
    return Plan(campaign, objective, errors, tuple(steps), now, (min(spanned), max(spanned)))
