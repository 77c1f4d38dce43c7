"""Runs of tempered sequential Monte Carlo (Del Moral, Doucet & Jasra 2006, JRSS B 68, 411).

The runs advance side by side through prior x L^beta, from beta = 0 to 1. They share the
temperatures and the tuning of the moves, but never a particle.
"""

import math

import numpy as np
from scipy.special import logsumexp

from engine.campaign import Campaign
from engine.core.errors import NoAnswerError
from engine.core.tasks import Cancel, stop_if
from engine.core.threads import blocks, thread_map
from engine.core.units import Floats, Ints
from engine.draws.draws import Draws
from engine.inference.library import Library
from engine.inference.smc.moves import LEADING, Straightening
from engine.priors.prior import find_prior

RUNS = 16
_BLOCK = 512
_KEPT_ESS = 0.5
_ACCEPTANCE = 0.33
_DISTANCE = 0.5
_RESTING = 0.02
_MOST_MOVES = 30
_PROBES, _PROBE_STEP = 32, 0.5
_FELT_CHANGE, _OFTEN_FELT, _LARGEST_CHANGE = 0.02, 0.2, 3
_STEP_AT_UNIT_STIFFNESS = 0.15
_FIRST_ACTIVE = 16
_MOST_START_BATCHES = 4000


class LatentModel:
    """A campaign's prior weight and likelihood, as functions of the latents."""

    def __init__(self, campaign: Campaign, cancel: Cancel) -> None:
        sampler = find_prior(campaign.prior).origin.sampler
        if sampler is None:
            raise NoAnswerError(
                f"The prior {campaign.prior} is a fixed set, and cannot be refined."
            )
        self.campaign, self.cancel, self.prior = campaign, cancel, sampler
        self.observed, self.evaluations = campaign.observed, 0

    def __call__(self, latents: Floats) -> Floats:
        """(ln weight of the settings, ln L), each (draw,); -inf where the prior rejects it."""
        self.evaluations += len(latents)
        size = _BLOCK if len(latents) > 2 * _BLOCK else _BLOCK // 2
        parts = (latents[part] for part in blocks(len(latents), size))
        return np.concatenate(list(thread_map(self._evaluate, parts)), axis=1)

    def draws(self, latents: Floats) -> Draws:
        parts = (latents[part] for part in blocks(len(latents), _BLOCK))
        return Draws.concatenate(list(thread_map(lambda x: self._solve(x)[0].completed(), parts)))

    def _solve(self, latents: Floats) -> tuple[Draws, Ints]:
        stop_if(self.cancel)
        # Late digits serve as a draw's random number, so a particle keeps its choice among twins.
        return self.prior.solve(latents, abs(latents).sum(axis=1) * 2**14 % 1)

    def _evaluate(self, latents: Floats) -> Floats:
        out = np.full((2, len(latents)), -np.inf)
        draws, rows = self._solve(latents)
        if len(rows):
            found, campaign = Library(draws), self.campaign
            out[:, rows] = (
                found.cut_weights(campaign.cuts)[0],
                found.total(self.observed, campaign.masses),
            )
        return out


class Runs:
    """`latents` is (run x particle, latent), and `logs` the model's values there."""

    def __init__(self, model: LatentModel, particles: int, generator: np.random.Generator) -> None:
        self.model, self.particles, self.generator = model, particles, generator
        self.run = np.repeat(np.arange(RUNS), particles)
        self.beta, self.scale, self.acceptance = 0.0, 1.0, 1.0
        self.latents, self.logs, self.log_evidence = self._start()
        self._active, self._first = min(model.prior.latents, _FIRST_ACTIVE), 0
        self._straightening: Straightening
        self._sizes: Floats

    def _start(self) -> tuple[Floats, Floats, Floats]:
        """Draws of the weighted prior with L > 0, and ln of their share of it in each run."""
        wanted, found, tried = len(self.run), [], 0
        for batch in range(_MOST_START_BATCHES):
            latents = self.generator.standard_normal((4 * _BLOCK, self.model.prior.latents))
            logs = self.model(latents)
            allowed = self.generator.random(len(latents)) < np.exp(logs[0])
            alive = np.flatnonzero(allowed & (logs[1] > -np.inf))
            found.append((latents[alive], logs.T[alive], tried + np.cumsum(allowed)[alive]))
            tried += int(allowed.sum())
            count = sum(len(part[0]) for part in found)
            if count >= wanted:
                latents, logs, trials = (
                    np.concatenate(x)[:wanted] for x in zip(*found, strict=True)
                )
                each = np.diff(trials[self.particles - 1 :: self.particles], prepend=0)
                return latents, logs.T.copy(), np.log((self.particles - 1) / (each - 1))
            if count + 10 < wanted * batch / _MOST_START_BATCHES:
                break
        raise NoAnswerError(
            f"Almost no draw of the {self.model.prior.name} prior is compatible with all of these "
            "observations and settings at once."
        )

    def cool(self) -> None:
        """Raise beta as far as keeps half of the effective size, then resample within each run."""
        log_l = self.logs[1].reshape(RUNS, -1)
        centred = (log_l - log_l.max()).ravel()

        def kept(step: float) -> float:
            weight = np.exp(np.maximum(step * centred, -200))
            return weight.mean() ** 2 / (weight**2).mean()

        step = 1 - self.beta
        while kept(step) < _KEPT_ESS:
            step *= 0.93
        self.beta = 1.0 if step == 1 - self.beta else self.beta + step
        totals = logsumexp(step * log_l, axis=1)
        self.log_evidence += totals - math.log(self.particles)
        cumulative = np.exp(step * log_l - totals[:, None]).cumsum(axis=1)
        places = (np.arange(self.particles) + self.generator.random((RUNS, 1))) / self.particles
        chosen = np.concatenate(list(map(np.searchsorted, cumulative[:, :-1], places)))
        chosen += self.run * self.particles
        self.latents, self.logs = self.latents[chosen], self.logs[:, chosen]

    def travel(self, moves: float) -> int:
        """Move until the slowest latents have diffused a set distance and nearly every particle
        has moved, then on to `moves` times as many moves. Below 1, `moves` only lowers the limit
        on their number. Returns that number."""
        self._tune()
        distance, resting = np.zeros(self.latents.shape[1]), np.ones(len(self.run), bool)
        made, needed = 0, _MOST_MOVES
        while made < needed * moves:
            before, made = self.latents, made + 1
            self._move()
            squares = (self.latents - before) ** 2
            # In units of twice the variance, so that 1 is an independent draw.
            distance += squares.mean(axis=0) / (2 * self.latents.var(axis=0) + 1e-12)
            resting &= ~squares.any(axis=1)
            if np.sort(distance)[:3].mean() > _DISTANCE and resting.mean() < _RESTING:
                needed = min(needed, made)
        self._first = int(self.generator.choice(distance[:LEADING].argsort()[:2]))
        return made

    def _tune(self) -> None:
        """Fit the map, and find how far each coordinate can move by trying it alone.

        A coordinate's stiffness k is the mean |change in ln acceptance| of a probe, and its step
        is `_STEP_AT_UNIT_STIFFNESS` / k. Coordinates up to the last that the probes feel are
        mapped.
        """
        count = self.latents.shape[1]
        active = np.r_[self._first, np.delete(np.arange(self._active), self._first)]
        self._straightening = Straightening.fit(self.latents.reshape(RUNS, -1, count), active)
        tried = min(self._active + 3, count)
        who = self.generator.integers(len(self.run), size=tried * _PROBES)
        sizes = np.repeat(np.eye(count)[:tried] * _PROBE_STEP, _PROBES, axis=0)
        noise = self.generator.choice([-1.0, 1.0], sizes.shape)
        proposals, ratio = self._straightening.step(self.latents[who], self.run[who], sizes, noise)
        change = self._tempered(self.model(proposals)) - self._tempered(self.logs[:, who])
        felt = (abs(change) > _FELT_CHANGE).reshape(-1, _PROBES).mean(axis=1)
        last_felt = int(np.flatnonzero(felt > _OFTEN_FELT).max(initial=0))
        self._active = min(max(last_felt + 1, LEADING), count)
        stiffness = np.zeros(count)
        stiffness[:tried] = (
            np.minimum(abs(change + ratio), _LARGEST_CHANGE).reshape(-1, _PROBES).mean(axis=1)
        )
        self._sizes = _STEP_AT_UNIT_STIFFNESS / np.maximum(stiffness, 1e-3)

    def _move(self) -> None:
        """One Metropolis step for every particle: accepted if ln(ratio) > -E, with E exponential.

        Each particle's steps are scaled by e^a min(e^b, 1), with a uniform on ±0.7 and b on -2.5 to
        4.5. The common scale follows ln s += 2 (acceptance - 1/3).
        """
        generator, count = self.generator, len(self.run)
        scales = self.scale * np.exp(generator.uniform(-0.7, 0.7, (count, 1)))
        sizes = np.minimum(scales * self._sizes, 1)
        # Where the map fits badly, only steps that are short in every coordinate succeed.
        sizes *= np.exp(np.minimum(generator.uniform(-2.5, 4.5, (count, 1)), 0))
        noise = generator.standard_normal(sizes.shape)
        proposals, log_ratio = self._straightening.step(self.latents, self.run, sizes, noise)
        logs = self.model(proposals)
        log_ratio += self._tempered(logs) - self._tempered(self.logs)
        accepted = log_ratio > -generator.exponential(size=count)
        self.latents = np.where(accepted[:, None], proposals, self.latents)
        self.logs = np.where(accepted, logs, self.logs)
        self.acceptance = float(accepted.mean())
        self.scale = min(self.scale * math.exp(2 * (self.acceptance - _ACCEPTANCE)), 8)

    def _tempered(self, logs: Floats) -> Floats:
        return logs[0] + self.beta * logs[1]
