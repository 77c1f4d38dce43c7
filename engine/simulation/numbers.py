"""Mock measurements of one number: a named quantity, or a merger's effective deformability."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from engine.core.errors import UndefinedError
from engine.core.units import Floats, Ints
from engine.draws.draws import Draws
from engine.observations.likelihood import Chances, Likelihood

Predict = Callable[[Draws], Floats]
"""(draw, possibility): the equally likely true values; NaN where there is none."""
_MOST_UNDEFINED = 0.05


@dataclass(frozen=True)
class Named:
    key: str
    at: float | None

    def __call__(self, draws: Draws) -> Floats:
        return (draws[self.key] if self.at is None else draws[self.key, self.at])[:, None]


@dataclass(frozen=True)
class NumberLikelihood(Likelihood):
    predict: Predict
    value: float
    sigma: float
    stars = 0

    def log_likelihood(self, draws: Draws, floor_msun: float) -> Floats:
        return self.of(self.predict(draws).T)

    def of(self, predicted: Floats) -> Floats:
        """For values (possibility, draw)."""
        halves = np.fmin(((predicted - self.value) / self.sigma) ** 2 / 2, 1e6)
        least = halves.min(axis=0)
        rest = np.log(np.exp(np.maximum(least - halves, -30)).mean(axis=0))
        return (self.ideal_log_likelihood - least + rest).astype(np.float32)

    def chances(self, draws: Draws) -> Chances:
        pulls = (self.predict(draws).astype(float) - self.value) / self.sigma
        return Chances(np.isfinite(pulls).mean(axis=1), np.nan_to_num(ndtr(pulls)).mean(axis=1))

    @property
    def ideal_log_likelihood(self) -> float:
        return -math.log(math.sqrt(2 * math.pi) * self.sigma)


@dataclass(frozen=True)
class MeasuredNumber:
    """`value` (truth,) is what each truth was measured at."""

    name: str
    predict: Predict
    value: Floats
    sigma: float
    known = None

    @classmethod
    def of(
        cls,
        name: str,
        predict: Predict,
        sigma: float,
        truths: Draws,
        generator: np.random.Generator,
    ) -> Self:
        possible = predict(truths)
        true = possible[range(len(truths)), generator.integers(possible.shape[1], size=len(truths))]
        if np.isnan(true).mean() > _MOST_UNDEFINED:
            raise UndefinedError(f"{name}: these EoS do not all define what it measures.", (name,))
        # A truth whose Mmax lies a rounding error under the star's mass stands in as a usual one.
        true[np.isnan(true)] = np.nanmedian(true)
        return cls(name, predict, true + sigma * generator.standard_normal(len(true)), sigma)

    def take(self, truths: Ints | slice) -> Self:
        return replace(self, value=self.value[truths])

    def likelihood(self, truth: int) -> NumberLikelihood:
        return NumberLikelihood(self.predict, float(self.value[truth]), self.sigma)

    def typical(self, widening: float) -> Self:
        return replace(self, value=self.value.mean(keepdims=True), sigma=widening * self.sigma)
