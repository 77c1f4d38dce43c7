"""Refinement: the exact posterior by sequential Monte Carlo, where the library runs out."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from engine.campaign import Campaign
from engine.core.errors import InputError, NoAnswerError, TooFewDrawsError
from engine.core.remembering import remembered
from engine.core.tasks import Cancel, Progress, watched
from engine.core.units import Floats
from engine.draws.draws import Draws
from engine.draws.grids import GRID_MASS_MSUN, GRID_N_FM3, NS_UNO_N_FM3
from engine.draws.weighted import MIN_ESS
from engine.inference.exact import exact_posterior
from engine.inference.library import Library, library
from engine.inference.posterior import Posterior
from engine.inference.smc.runs import RUNS, LatentModel, Runs
from engine.inference.smc.turns import turn
from engine.inference.weighting import misses
from engine.observations.likelihood import FLAT
from engine.priors.prior import find_prior

_MOST_STAGES = 80
_MOST_EFFORT = 100
# Two more sets of draws that raise the effective size by less than this factor are the last.
_STALLED = 1.08
_MOST_SNAPSHOTS = 16
_KEPT_POSTERIORS = 6
_STEPS = 1000


@dataclass(frozen=True)
class Effort:
    """Stop at `ess` effective draws, from 16 runs of `particles`; `moves` scales their moves."""

    ess: float = 1000
    particles: int = 112
    moves: float = 1.0

    def __post_init__(self) -> None:
        if not (self.ess >= MIN_ESS and self.particles >= 16 and 0 < self.moves <= _MOST_EFFORT):
            raise InputError(
                f"{self}: expected ess ≥ {MIN_ESS}, particles ≥ 16 and moves above 0, up to 100"
            )


STANDARD = Effort()


def best_posterior(
    campaign: Campaign,
    progress: Progress | None = None,
    cancel: Cancel = None,
    effort: Effort = STANDARD,
    min_ess: float = MIN_ESS,
) -> Posterior:
    """The weighted library; or a refinement, if that has too few effective draws."""
    try:
        posterior = exact_posterior(campaign, progress, cancel)
    except TooFewDrawsError:
        if not can_refine(campaign):
            raise
    else:
        if posterior.ess >= min_ess or not can_refine(campaign):
            return posterior
    return refined_posterior(campaign, progress, cancel, effort=effort)


def can_refine(campaign: Campaign) -> bool:
    return find_prior(campaign.prior).origin.sampler is not None


def refined_posterior(
    campaign: Campaign,
    progress: Progress | None = None,
    cancel: Cancel = None,
    seed: int = 0,
    effort: Effort = STANDARD,
) -> Posterior:
    """The posterior by `refine`. Callers take turns, and the last few results are kept."""
    seen, kept = campaign.model_copy(update={"target": (), "model": ()}), []
    if all(each.likelihood.lasting for each in campaign.observed):
        key = seen.dumps(), find_prior(campaign.prior).origin.key()
        kept = _kept((campaign, *campaign.observation)[-1], key, seed, effort)
    if not kept:
        with turn(cancel):
            if not kept:
                found = refine(campaign, progress, cancel, seed, effort)
                kept.append(replace(found, campaign=campaign.without_observations()))
    return replace(kept[0], campaign=campaign)


@remembered(_KEPT_POSTERIORS)
def _kept(holder: object, *key: object) -> list[Posterior]:
    """A place for one result, which lasts as long as `holder`, the campaign's last entry."""
    return []


def refine(
    campaign: Campaign,
    progress: Progress | None = None,
    cancel: Cancel = None,
    seed: int = 0,
    effort: Effort = STANDARD,
) -> Posterior:
    """Temper from the prior to the posterior, then move until there are enough effective draws.

    The scatter between the runs gives the effective size and the error of the evidence. If it
    shows that some run is stuck, all start again with twice the moves. Raises `NoAnswerError` if
    the observations conflict, and its subclass `TooFewDrawsError` short of 200 effective draws.
    """
    report, generator = watched(progress, cancel), np.random.default_rng(seed)
    best = _attempt(LatentModel(campaign, cancel), effort, generator, report)
    # More draws than this from one set of particles take long even when no run is stuck.
    again = best.ess < max(min(effort.ess, 0.6 * RUNS * effort.particles), MIN_ESS)
    if again:
        harder = replace(effort, moves=min(2 * effort.moves, _MOST_EFFORT))
        second = _attempt(LatentModel(campaign, cancel), harder, generator, report)
        best = max(best, second, key=lambda posterior: posterior.ess)
    if best.ess < MIN_ESS:
        raise _stuck(best.ess)
    report(_STEPS, _STEPS)
    return replace(best, diagnostics=best.diagnostics | {"attempts": 1 + again, "seed": seed})


def _attempt(
    model: LatentModel, effort: Effort, generator: np.random.Generator, report: Progress
) -> Posterior:
    report(0, _STEPS)
    campaign, runs, moves = model.campaign, Runs(model, effort.particles, generator), 0
    betas: list[float] = []
    while runs.beta < 1:
        if len(betas) == _MOST_STAGES:
            _check_fit(campaign, model.draws(runs.latents))
            raise _stuck(0)
        runs.cool()
        betas.append(runs.beta)
        moves += runs.travel(effort.moves)
        # Beta grows about geometrically.
        report(round(0.7 * _STEPS * (1 - math.log(runs.beta) / math.log(betas[0] / 2))), _STEPS)
    snapshots = [model.draws(runs.latents)]
    _check_fit(campaign, snapshots[0])
    cooling_moves, sizes, ess = moves, [0.0, 0.0], 0.0
    while ess < effort.ess and len(snapshots) < _MOST_SNAPSHOTS:
        moves += runs.travel(effort.moves / 2)
        snapshots.append(model.draws(runs.latents))
        sizes.append(ess := effective_draws(snapshots))
        report(round(_STEPS * (0.7 + 0.29 * min(max(sizes) / effort.ess, 1))), _STEPS)
        if ess < _STALLED * sizes[-3]:
            break
    ensemble = Draws.concatenate(snapshots, library(campaign.prior).draws.notes)
    log_evidence = float(logsumexp(runs.log_evidence)) - math.log(RUNS)
    error = float(np.exp(runs.log_evidence - log_evidence).std(ddof=1)) / math.sqrt(RUNS)
    facts = {
        "refined": True,
        "runs": RUNS,
        "particles": len(runs.run),
        "temperatures": len(betas),
        "moves": moves,
        "cooling_moves": cooling_moves,
        "acceptance": runs.acceptance,
        "evaluations": model.evaluations,
    }
    rows, weights = np.arange(len(ensemble)), np.full(len(ensemble), 1 / len(ensemble), np.float32)
    return Posterior(
        ensemble,
        rows,
        weights,
        ess,
        campaign,
        "exact",
        log_evidence,
        error,
        facts,
        efficiency=ess / len(rows),
    )


def effective_draws(snapshots: list[Draws]) -> float:
    """Posterior variance over the variance of the mean, as the runs' own means scatter.

    It is the least for pressures, radii and Mmax, and at most the number of draws. Values are
    clipped to their central 95%: a band depends on how many draws lie beyond it, not on how far.
    """

    def groups(ensemble: Draws) -> list[Floats]:
        pressures = ensemble.log_p_at_n[:, NS_UNO_N_FM3[-1] >= GRID_N_FM3]
        # Every EoS has stars of these masses.
        radii = ensemble.radius_at_mass[:, (GRID_MASS_MSUN >= 1) & (GRID_MASS_MSUN < 1.4)]
        return [pressures, radii, ensemble.mmax_msun[:, None]]

    least = float(sum(map(len, snapshots)))
    for parts in zip(*map(groups, snapshots), strict=True):
        values = np.array(parts, float).reshape(len(parts), RUNS, -1, parts[0].shape[1])
        # A user's tables may end early, or all agree at low densities.
        values = values[..., np.isfinite(values).all(axis=(0, 1, 2))]
        values = values[..., values.std(axis=(0, 1, 2)) > 1e-5]
        if not values.size:
            continue
        values = values.clip(*np.quantile(values, [0.025, 0.975], axis=(0, 1, 2)))
        scatter = np.mean(values, axis=(0, 2)).var(axis=0, ddof=1) / RUNS
        least = min(
            least, 1 / float(np.mean(scatter / np.var(values, axis=(0, 1, 2)).clip(1e-30)) + 1e-30)
        )
    return least


def _check_fit(campaign: Campaign, draws: Draws) -> None:
    """Observations conflict if every draw misses one of them by five sigma."""
    observed = campaign.observed
    terms = np.array([*Library(draws).terms(observed, FLAT), np.zeros(len(draws))])
    ideal = np.array([*(each.likelihood.ideal_log_likelihood for each in observed), 0])
    best = terms[:, (terms - ideal[:, None]).min(axis=0).argmax()]
    missed = [
        each.name for each, x in zip(observed, best, strict=False) if misses(x, each.likelihood)
    ]
    if missed:
        more = f" and {len(missed) - 3} more" if len(missed) > 3 else ""
        raise NoAnswerError(
            f"No EoS of the {campaign.prior} prior fits these observations together: the best "
            f"compromise misses {', '.join(missed[:3])}{more} by over 5σ.",
            tuple(missed),
        )


def _stuck(ess: float) -> TooFewDrawsError:
    return TooFewDrawsError(
        f"Refinement reached {ess:.0f} effective draws, and {MIN_ESS} are needed. The observations "
        "are too precise, or too far in the tail of the prior."
    )
