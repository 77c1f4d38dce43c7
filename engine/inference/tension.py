"""Whether the observations agree with one another and with the prior.

An observation's tension is how far it lies in the tail of what the prior and all the others
predict for it, as the number of standard deviations of a Gaussian with the same two-sided tail.
The joint fit takes the worse of two tests of their residuals under the posterior: the sum of
their squares, and their common offset, which shows when the prior cannot reach them all.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, erfc, ndtri

from engine.core.errors import ConflictError
from engine.core.statistics import effective_size
from engine.core.threads import kernel
from engine.core.units import Floats, Ints
from engine.draws.draws import Draws
from engine.files.table import listed
from engine.observations.likelihood import FLAT, Chances, Observation

FLAG_SIGMAS, REFUSE_SIGMAS, MOST_SIGMAS = 3.0, 5.0, 8.0
_FLAG_CHANCE = math.erfc(FLAG_SIGMAS / math.sqrt(2))
_SHARED_DRAWS, _DRAWS, _CLOSER_LOOK = 3000, 500, 20
_LEAST_LOG = -1e4
_GOLDEN = (math.sqrt(5) - 1) / 2
_RESOLVED_ESS = 50
_SUSPECT_CHI2 = 4.0


@dataclass(frozen=True)
class Tension:
    """`sigmas` by observation, and `joint_sigma` for all together; none is over `MOST_SIGMAS`.

    `misfits` are each observation's mean chi^2 under the posterior.
    """

    sigmas: dict[str, float] = field(default_factory=dict)
    joint_sigma: float = 0.0
    misfits: dict[str, float] = field(default_factory=dict, repr=False)

    @property
    def culprits(self) -> tuple[str, ...]:
        """Those past 3 sigma, allowing for their number, and those that spoil the joint fit."""
        alone = sigmas_of(_FLAG_CHANCE / max(len(self.sigmas), 1))
        together = math.inf
        if self.joint_sigma > FLAG_SIGMAS:
            together = max(self.misfits.values()) / 2
        ranked = sorted(self.sigmas, key=lambda name: -self.sigmas[name])
        return tuple(x for x in ranked if self.sigmas[x] > alone or self.misfits[x] > together)

    @property
    def statement(self) -> str:
        """What is wrong, or ""."""
        names = self.culprits
        if not names:
            return ""
        each = listed([f"{name} ({sigma_text(self.sigmas[name])})" for name in names])
        joint = f"The observations together miss the best fits by {sigma_text(self.joint_sigma)}"
        if self.joint_sigma > max(FLAG_SIGMAS, self.sigmas[names[0]]):
            return f"{joint}, most of all {each}."
        others = " and the other observations" * (len(self.sigmas) > 1)
        return f"In tension with the prior{others}: {each}."

    def checked(self, prior: str) -> "Tension":
        """Raises `ConflictError` past 5 sigma."""
        if max(self.joint_sigma, *self.sigmas.values(), 0) > REFUSE_SIGMAS:
            raise ConflictError(
                f"No EoS of the {prior} prior fits these observations together. {self.statement}",
                self.culprits,
                self.sigmas,
            )
        return self

    def to_dict(self) -> dict[str, Any]:
        return {
            "tension_sigma": self.sigmas,
            "joint_tension_sigma": self.joint_sigma,
            "in_tension": list(self.culprits),
        }


def sigmas_of(chance: float) -> float:
    return min(abs(float(ndtri(min(chance, 1) / 2))), MOST_SIGMAS)


def sigma_text(sigmas: float) -> str:
    return f"{sigmas:.1f}σ" if sigmas < MOST_SIGMAS else f"over {MOST_SIGMAS:g}σ"


class Judged(NamedTuple):
    """One observation, as one sample sees it.

    `chance` is that of so extreme a result, by the posterior of the others, which has `rest_ess`
    effective draws and the evidence `log_rest`. Under the posterior of all, `pull` is its mean
    residual (NaN for a bound) and `chi2` the mean square.
    """

    chance: float
    pull: float
    chi2: float
    rest_ess: float
    log_rest: float


@dataclass(frozen=True)
class Weighed:
    """Draws with ln L of each observation in `terms`, whose posterior weights are
    exp(`log_base` + their sum). Those add up to the evidence."""

    draws: Draws
    log_base: Floats
    terms: Sequence[Floats]

    def judge(self, observations: Sequence[Observation]) -> list[Judged]:
        if not observations:
            return []
        total, worst = self.log_base.astype(float), np.zeros(len(self.log_base), np.float32)
        bests = [float(term.max()) for term in self.terms]
        for term, best in zip(self.terms, bests, strict=True):
            _add(total, worst, term, best, _LEAST_LOG)
        rows, log_weight = _shared(total, worst, self.draws.gather("uniform"))
        found = []
        for each, term, best in zip(observations, self.terms, bests, strict=True):
            judged = _judge(each, self.draws, rows, log_weight, term, best, _DRAWS)
            if judged.chance < min(0.06, 0.3 / len(observations)):  # a far tail needs more draws
                every = np.flatnonzero(total - worst > total.max() - 25)
                draws = _CLOSER_LOOK * _DRAWS
                judged = _judge(each, self.draws, every, total[every], term, best, draws)
            found.append(judged)
        return found


def tension_of(observations: Sequence[Observation], judged: Sequence[Judged]) -> Tension:
    names = [each.name for each in observations]
    pulls = [x.pull for x in judged if not math.isnan(x.pull)]
    # A bound that is met anyway tests nothing.
    freedom = len(pulls) + sum(min(x.chi2, 1) for x in judged if math.isnan(x.pull))
    scatter = chdtrc(max(freedom, 1), sum(x.chi2 for x in judged))
    offset = chdtrc(1, sum(pulls) ** 2 / max(len(pulls), 1))
    return Tension(
        {name: sigmas_of(x.chance) for name, x in zip(names, judged, strict=True)},
        sigmas_of(2 * min(scatter, offset)),
        {name: x.chi2 for name, x in zip(names, judged, strict=True)},
    )


def combined(own: Judged, library: Judged) -> Judged:
    """From draws of the posterior, and from a library that has too few of those.

    The former miss most of the others' posterior, and so overstate the chance; the library knows
    by how much, if it resolves that posterior.
    """
    if library.rest_ess < _RESOLVED_ESS:
        return own
    near = own.chance * math.exp(min(own.log_rest - library.log_rest, 0))
    return own._replace(chance=max(near, library.chance))


def _shared(total: Floats, worst: Floats, uniform: Floats) -> tuple[Ints, Floats]:
    """Draws that stand for the posterior, with or without any one observation; and ln weights."""
    chance = np.zeros(len(total), np.float32)
    top = total.max()
    near = (total - top).astype(np.float32)
    for logs in (near, near - worst):
        roots = np.exp(np.maximum((logs - logs.max()) / 2, np.float32(-40)))
        chance += roots * (_SHARED_DRAWS / 2 / roots.sum())
    rows = np.flatnonzero(chance > uniform)
    return rows, total[rows] - np.log(np.minimum(chance[rows], 1))


def _judge(
    observation: Observation,
    draws: Draws,
    rows: Ints,
    log_weight: Floats,
    term: Floats,
    best: float,
    count: int,
) -> Judged:
    log_l = np.maximum(term[rows], _LEAST_LOG).astype(float)
    logs = np.array([log_weight, log_weight - log_l])
    tops = logs.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(logs - tops, -200))
    sums = weights.sum(axis=1, keepdims=True)
    weights /= sums
    rest_ess, log_rest = effective_size(weights[1]), float((tops + np.log(sums))[1, 0])
    stays = np.minimum(count / 2 * weights.sum(axis=0), 1)
    kept = np.flatnonzero(stays > (rows + 1) * _GOLDEN % 1)
    fitted, rest = weights = weights[:, kept] / stays[kept]
    weights /= weights.sum(axis=1, keepdims=True)
    likelihood, some = observation.likelihood, draws.take(rows[kept])
    chances = likelihood.chances(some)
    if chances is None:  # all that is known is how far the posterior's draws fall short of the best
        chances, rest = Chances(erfc(np.sqrt(np.maximum(best - log_l[kept], 0)))), fitted
    allows, above = chances
    if above is None:
        pull, chi2 = math.nan, float(fitted @ ndtri(allows.clip(1e-16) / 2) ** 2)
    else:
        share = (above / allows.clip(1e-300)).clip(1e-16, 1 - 1e-16)
        pulls = np.where(allows > 0, ndtri(share), 0)
        if fitted @ pulls**2 > _SUSPECT_CHI2:
            # A few masses can miss a short twin branch. The likelihood itself does not.
            shortfall = likelihood.ideal_log_likelihood - FLAT.log_likelihood(likelihood, some)
            most = np.sqrt(2 * shortfall.clip(0.5))
            pulls = pulls.clip(-most, most)
        pull, chi2 = float(fitted @ pulls), float(fitted @ pulls**2)
    return Judged(_tail(chances, rest), pull, chi2, rest_ess, log_rest)


def _tail(chances: Chances, weights: Floats) -> float:
    allows = float(weights @ chances.allows)
    if chances.above is None or allows <= 0:
        return allows
    sides = weights @ chances.above, weights @ (chances.allows - chances.above).clip(0)
    return min(allows, 2 * float(min(sides)) / allows)


@kernel
def _add(total: Floats, worst: Floats, term: Floats, best: float, least: float) -> None:
    for i in range(len(total)):
        value = term[i] if term[i] > least else least
        total[i] += value
        worst[i] = min(worst[i], np.float32(value - best))
