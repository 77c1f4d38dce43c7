"""How much each possible next star would add to a plan, by simulation."""

import math
from dataclasses import dataclass

import numpy as np

from engine.campaign import Campaign
from engine.campaign.entries import Target
from engine.core.errors import InputError
from engine.core.statistics import effective_size
from engine.core.tasks import Cancel, stop_if
from engine.core.threads import thread_map
from engine.core.units import Floats
from engine.draws.weighted import MIN_ESS
from engine.inference.posterior import Posterior
from engine.observations.kinds import PulsarMass
from engine.planning.objectives import Objective
from engine.planning.starting import log_chance_of
from engine.planning.updating import log_likelihoods, updated
from engine.simulation.measuring import Measured, measure, pick_truths

_TRUTHS = 128


@dataclass(frozen=True)
class Pulsar:
    """A star of known mass that could be observed. If `planned`, that gives its radius error."""

    name: str
    mass_msun: float
    sigma_mass_msun: float
    planned: Target | None = None

    def __post_init__(self) -> None:
        self.target(1.0)

    @classmethod
    def from_targets(cls, campaign: Campaign) -> list["Pulsar"]:
        """The campaign's targets, as stars to choose from."""
        measured = {each.source for each in campaign.observed if each.source}
        if again := [target.source for target in campaign.target if target.source in measured]:
            raise InputError(
                f"source = {again[0]!r} is measured already: expected new stars to choose from. "
                "A forecast can judge a deeper look."
            )
        if not campaign.target:
            raise InputError("the campaign has no targets: expected [[target]] tables of pulsars")
        return [
            cls(each.name, each.mass_msun, each.sigma_mass_msun, each) for each in campaign.target
        ]

    @property
    def mass(self) -> PulsarMass:
        return PulsarMass(self.mass_msun, self.sigma_mass_msun)

    def target(self, sigma_radius_km: float) -> Target:
        keys = {"name": self.name, **vars(self.mass), "sigma_radius_km": sigma_radius_km}
        return self.planned or Campaign(target=[keys]).target[0]


def chance_to_exist(sample: Posterior, pulsar: Pulsar) -> float:
    chance = np.exp(log_chance_of(sample.draws, pulsar.mass, sample.campaign.masses))
    return min(float(np.dot(sample.weights, chance)), 1.0)


@dataclass(frozen=True)
class Score:
    gain: float
    error: float
    width: float
    trusted: bool


class NextStar:
    """Scores each possible next star on the same truths and the same noise.

    The truths allow the stars chosen so far, and each is used with its chance to allow the next.
    """

    def __init__(
        self,
        sample: Posterior,
        objective: Objective,
        sigma_km: float,
        chosen: list[Pulsar],
        generator: np.random.Generator,
        cancel: Cancel,
    ) -> None:
        self.objective, self.sigma_km = objective, sigma_km
        self.cancel = cancel
        for each in chosen:
            sample = sample.reweighted(
                sample.campaign.masses.log_likelihood(each.mass, sample.draws).clip(-60)
            )
        self.sample, self.values = sample, self.objective.values(sample.ensemble, sample.rows)
        # Some truths will not allow a heavy star, so there are spares.
        self.truths = pick_truths(sample.weights, 3 * _TRUTHS, generator)
        self.curves = sample.ensemble.curves.take(sample.rows[self.truths])
        self.so_far = np.zeros((len(self.truths), len(sample.rows)), np.float32)
        if chosen:
            measured = [self._measure(each, generator) for each in chosen]
            log_likelihoods(sample, measured, self.cancel, self.so_far)
        self.shared_seed = generator.integers(2**31)
        self.uniforms = generator.random(len(self.truths))

    def score(self, pulsar: Pulsar) -> Score:
        sample, masses = self.sample, self.sample.campaign.masses
        allows = np.exp(log_chance_of(sample.draws, pulsar.mass, masses))
        used = np.flatnonzero(allows[self.truths] > self.uniforms)[:_TRUTHS]
        if len(used) < 2:
            return Score(-math.inf, math.nan, math.nan, False)
        measured = self._measure(pulsar, np.random.default_rng(self.shared_seed)).take(used)
        log_l = log_likelihoods(sample, [measured], self.cancel, self.so_far[used])
        given = sample.weights * allows * np.exp(masses.log_density(sample.draws))
        given = np.maximum(given / given.sum(), np.float32(1e-25))

        def work(rows: Floats) -> list[tuple[float, float]]:
            stop_if(self.cancel)
            return [self._after(given, row) for row in rows]

        found, ess = np.concatenate(
            list(thread_map(work, np.array_split(log_l, min(len(used), 8))))
        ).T
        mean, error = float(found.mean()), float(found.std(ddof=1)) / math.sqrt(len(used))
        trusted = bool(np.median(ess) * sample.efficiency >= MIN_ESS)
        if self.objective.name == "information":
            return Score(mean, error, math.nan, trusted)
        before = self.objective.width_of(self.values, given)
        return Score(100 * (1 - mean / before), 100 * error / before, mean, trusted)

    def _after(self, given: Floats, log_l: Floats) -> tuple[float, float]:
        """The objective, and the effective size."""
        kept, weights, log_mean = updated(given, log_l)
        if self.objective.name == "information":
            value = (float(np.dot(weights, log_l[kept])) - log_mean) / math.log(2)
        else:
            value = self.objective.width_of(self.values[kept], weights)
        return value, effective_size(weights)

    def _measure(self, pulsar: Pulsar, generator: np.random.Generator) -> Measured:
        floor_msun = self.sample.campaign.masses.floor_msun
        sigma_km = pulsar.planned.planned_sigma_radius_km if pulsar.planned else self.sigma_km
        return measure(pulsar.name, self.curves, pulsar.mass, sigma_km, floor_msun, generator)
