"""One family's draws, gathered from independent batches of runs."""

import math

import numpy as np
from scipy.special import logsumexp

from engine.core.errors import ConflictError, TooFewDrawsError
from engine.core.tasks import Progress
from engine.core.units import Floats
from engine.draws.draws import Draws
from engine.draws.weighted import MIN_ESS
from engine.files.table import listed
from engine.inference.library import Library
from engine.inference.smc.model import LatentModel
from engine.inference.smc.runs import RUNS, Runs
from engine.inference.smc.scatter import effective_draws, watched_values
from engine.inference.weighting import misses
from engine.observations.likelihood import FLAT

_MOST_STAGES = 80
_STEPS = 1000


class Batches:
    """Moves cannot free a particle from a narrow mode, so further draws come from new particles.

    The k-th runs of all batches count as one run.
    """

    def __init__(self, model: LatentModel, generator: np.random.Generator) -> None:
        self.model, self._generator = model, generator
        self.runs, self.snapshots, self.ess = list[Runs](), list[Draws](), 0.0

    @property
    def particles(self) -> int:
        """In each run."""
        return sum(each.particles for each in self.runs)

    @property
    def log_evidence(self) -> Floats:
        """Of each run."""
        logs = [x.log_evidence + math.log(x.particles / self.particles) for x in self.runs]
        return logsumexp(logs, axis=0)

    @property
    def values(self) -> Floats:
        return np.concatenate([watched_values(each) for each in self.snapshots], axis=1)

    def add(self, particles: int, moves: float, least: float, report: Progress) -> None:
        """Adds nothing if ln Z, summed over the runs, turns out to be under `least`."""
        runs = Runs(self.model, particles, self._generator)
        first = runs.beta
        while _hope(runs) >= least:
            runs.travel(moves)
            # Beta grows about geometrically.
            report(round(_STEPS * (1 - math.log(runs.beta) / math.log(first / 2))), _STEPS)
            if runs.beta == 1:
                self.snapshots.append(self.model.draws(runs.latents))
                runs.travel(moves / 2)
                self.snapshots.append(self.model.draws(runs.latents))
                self.runs.append(runs)
                self.ess = effective_draws([self.values], np.ones((1, RUNS)))
                return
            if runs.stages == _MOST_STAGES:
                check_fit(self.model, self.model.draws(runs.latents))
                raise stuck(0)
            runs.cool()


def _hope(runs: Runs) -> float:
    """A generous limit on ln of the runs' summed evidence at beta = 1.

    Under a tempered posterior ln L is its peak less a gamma variate of scale 1 / beta, so the
    peak is about its mean plus beta times its variance. That margin is tripled.
    """
    log_l = runs.logs[1]
    peak = max(log_l.mean() + 3 * runs.beta * log_l.var(), log_l.max())
    return float(logsumexp(runs.log_evidence) + (1 - runs.beta) * peak)


def check_fit(model: LatentModel, draws: Draws) -> None:
    """Observations conflict if every draw misses one of them by five sigma."""
    observed = model.observed
    terms = np.array([*Library(draws).terms(observed, FLAT), np.zeros(len(draws))])
    ideal = np.array([*(each.likelihood.ideal_log_likelihood for each in observed), 0])
    best = terms[:, (terms - ideal[:, None]).min(axis=0).argmax()]
    missed = [
        each.name for each, x in zip(observed, best, strict=False) if misses(x, each.likelihood)
    ]
    if missed:
        raise ConflictError(
            f"No EoS of the {model.campaign.prior} prior fits these observations together: the "
            f"best compromise misses {listed(missed)} by over 5σ.",
            tuple(missed),
        )


def stuck(ess: float) -> TooFewDrawsError:
    return TooFewDrawsError(
        f"Refinement reached {ess:.0f} effective draws, and {MIN_ESS} are needed. The observations "
        "are too precise, or too far in the tail of the prior."
    )
