"""Scoring many choices of targets quickly, on the same truths and the same noise."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from engine.campaign.targets import AnyTarget
from engine.core.statistics import effective_size, evenly_chosen, generator_for
from engine.core.tasks import Cancel, stop_if
from engine.core.threads import thread_map
from engine.core.units import Floats
from engine.draws.weighted import MIN_ESS
from engine.inference.posterior import Posterior
from engine.planning.objectives import Objective
from engine.planning.observing import measurements, new_masses
from engine.planning.updating import log_likelihoods, updated

TRUTHS, DRAWS, MORE_DRAWS, WANTED_ESS = 128, 8000, 40_000, 1000
_PRIMES = [n for n in range(2, 2000) if all(n % k for k in range(2, math.isqrt(n) + 1))]


@dataclass(frozen=True)
class Score:
    """The mean gain, from the posterior that knows the masses, and the mean width after it."""

    gain: float
    error: float
    width: float
    trusted: bool

    @property
    def stated(self) -> tuple[float, float, float]:
        return (self.gain, self.error, self.width) if self.trusted else (math.nan,) * 3


class _Evenly(np.random.Generator):
    """Its normal numbers are a lattice, which leaves far less noise in a mean over few truths."""

    def __init__(self, seed: int, noise: int) -> None:
        super().__init__(np.random.PCG64([seed, noise]))
        self._steps = itertools.islice(itertools.cycle(_PRIMES), 2 * noise, None)

    def standard_normal(self, size: int) -> Floats:  # type: ignore[override]
        step = math.sqrt(next(self._steps))
        return ndtri(((self.random() + step * np.arange(size)) % 1).clip(1e-4, 1 - 1e-4))


class Rehearsal:
    """The posterior given that all of `targets` exist, and truths drawn from it.

    Another target can be scored too. What its mass would tell is then left out.
    """

    def __init__(
        self,
        sample: Posterior,
        targets: Sequence[AnyTarget],
        objective: Objective,
        seed: int,
        cancel: Cancel,
        truths: int = TRUTHS,
    ) -> None:
        self.objective, self._seed, self._cancel = objective, seed, cancel
        for _, mass in new_masses(sample.campaign, targets):
            log_l = sample.campaign.masses.log_likelihood(mass, sample.draws)
            sample = sample.reweighted(log_l.clip(-60))
        self.sample, self._values = sample, objective.values(sample.ensemble, sample.rows)
        # Evenly through the radii, so that a few truths are a fair sample of them.
        order = np.argsort(sample.draws["r14_km"])
        picks = evenly_chosen(sample.weights[order], truths, generator_for(seed))[0]
        self._truths = sample.draws.take(order[picks])
        self.nothing: Floats = np.zeros((truths, len(sample.rows)), np.float32)
        information = objective.name == "information"
        self._before = math.nan if information else objective.width_of(self._values, sample.weights)

    def log_l(self, target: AnyTarget, noise: int) -> Floats:
        """(truth, draw). Targets with the same number for `noise` are equally lucky."""
        campaign, generator = self.sample.campaign, _Evenly(self._seed, noise)
        seen = measurements(campaign, target, self._truths, campaign.masses.floor_msun, generator)
        return log_likelihoods(self.sample, seen, self._cancel)

    def score(self, log_l: Floats) -> Score:
        def work(rows: Floats) -> list[tuple[float, float]]:
            stop_if(self._cancel)
            return [self._after(row) for row in rows]

        found, ess = np.concatenate(list(thread_map(work, np.array_split(log_l, 4)))).T
        mean, error = float(found.mean()), float(found.std(ddof=1)) / math.sqrt(len(found))
        trusted = bool(np.median(ess) * self.sample.efficiency >= MIN_ESS)
        if self.objective.name == "information":
            return Score(mean, error, math.nan, trusted)
        return Score(100 * (1 - mean / self._before), 100 * error / self._before, mean, trusted)

    def _after(self, log_l: Floats) -> tuple[float, float]:
        """The objective, and the effective size."""
        kept, weights, log_mean = updated(self.sample.weights, log_l)
        if self.objective.name == "information":
            value = (float(np.dot(weights, log_l[kept])) - log_mean) / math.log(2)
        else:
            value = self.objective.width_of(self._values.take(kept, axis=0), weights)
        return value, effective_size(weights)
