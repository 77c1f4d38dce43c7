"""The NS-UNO posterior: the network's draws, solved, and weighted by all that it cannot read."""

import math
import threading
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from engine.campaign import Campaign
from engine.core.errors import NoAnswerError
from engine.core.statistics import effective_size, normalised
from engine.core.tasks import Progress
from engine.core.threads import blocks, thread_map
from engine.core.units import Floats
from engine.draws.draws import Draws
from engine.draws.grids import GRID_N_FM3, NS_UNO_N_FM3
from engine.draws.weighted import MIN_ESS
from engine.inference.exact import weigh
from engine.inference.library import Library, sum_of
from engine.inference.posterior import Posterior
from engine.inference.weighting import costliest
from engine.neural.ns_uno.nodes import least_mmax_msun, solve_nodes
from engine.observations.kinds import StarDensity, TwoStars
from engine.observations.likelihood import Likelihood, Observation
from engine.simulation.clouds import Clouds
from engine.stars.branches import MIN_MASS_MSUN

if TYPE_CHECKING:
    from engine.neural.ns_uno.network import Network

BAND = (0.05, 0.5, 0.95)
PAPER_COLUMNS = abs(GRID_N_FM3[:, None] - NS_UNO_N_FM3).argmin(axis=0)
FIRST_DRAWS, MOST_DRAWS = 2000, 32_000
_WANTED_ESS = 1400
_MOST_DROPPED = 0.5
_BLOCK = 1000
_loading = threading.Lock()


def ns_uno_posterior(campaign: Campaign, progress: Progress | None = None) -> Posterior:
    """The same result for the same campaign, from any thread.

    `diagnostics` has the numbers of `draws` and of `stars` that the network read, and the
    `dropped_share` of draws that were acausal or could not hold the heaviest star. Raises
    `NoAnswerError` outside the validated range, or if the weights leave too few draws.
    """
    return network_posterior(shipped_network(), campaign, progress)


def shipped_network() -> "Network":
    with _loading:
        return _load()


@cache
def _load() -> "Network":
    from engine.neural.ns_uno.network import load_network

    return load_network()[0]


def network_posterior(
    network: "Network",
    campaign: Campaign,
    progress: Progress | None = None,
    wanted_ess: float = _WANTED_ESS,
) -> Posterior:
    """Draw in rounds, until the weights leave `wanted_ess` or `MOST_DRAWS` are spent."""
    from engine.neural.ns_uno import limits

    if campaign.prior not in network.architecture.priors:
        raise NoAnswerError(f"These weights are not for the {campaign.prior} prior.", ("settings",))
    (stars, weighted), prior = split_observations(campaign), str(campaign.prior)
    clouds = clouds_of(stars)
    limits.check_range(stars, clouds, prior)
    generator = np.random.default_rng(0)
    ensemble = _solved_draws(network, clouds, prior, FIRST_DRAWS, generator)
    limits.check_fit(stars, ensemble)
    drawn = FIRST_DRAWS
    while (
        ess := _ess(draws := Library(ensemble), campaign, weighted)
    ) < wanted_ess and drawn < MOST_DRAWS:
        total = min(int(1.1 * drawn * wanted_ess / max(ess, 1)) + 1, MOST_DRAWS)
        if progress:
            progress(drawn, total)
        more = _solved_draws(network, clouds, prior, total - drawn, generator)
        ensemble, drawn = Draws.concatenate([ensemble, more]), total
    if progress:
        progress(drawn, drawn)
    if ess < MIN_ESS:
        raise _too_few(draws, campaign, weighted, drawn, ess)
    return replace(
        weigh(draws, campaign, weighted),
        method="ns-uno",
        log_evidence=math.nan,
        log_evidence_error=math.nan,
        diagnostics={
            "draws": drawn,
            "stars": len(stars),
            "dropped_share": 1 - len(ensemble) / drawn,
        },
    )


def band_error(band: Floats, exact: Floats) -> Floats:
    """The mean distance of the `BAND` curves (..., 3, density) of ln p from the exact ones, in
    units of the exact 90% width at each density."""
    width = exact[..., 2:, :] - exact[..., :1, :]
    return (abs(band - exact) / width).mean(axis=(-2, -1))


def pressure_band(posterior: Posterior) -> Floats:
    """The `BAND` curves of ln p at the paper's 20 densities."""
    return np.log(posterior.quantiles("pressure", BAND)[:, PAPER_COLUMNS])


def disagreement(posterior: Posterior, exact: Posterior) -> float:
    """`band_error` of two posteriors. It includes the sampling noise of both."""
    return float(band_error(pressure_band(posterior), pressure_band(exact)))


def split_observations(campaign: Campaign) -> tuple[list[Observation], list[Observation]]:
    """The single stars that the network reads, and the observations that weight its draws."""
    stars, weighted = [], []
    for observation in campaign.observed:
        likelihood = observation.likelihood
        if isinstance(likelihood, StarDensity | TwoStars):
            stars += [replace(observation, likelihood=star) for star in likelihood.components]
        else:
            weighted.append(observation)
    if campaign.population:
        weighted += [replace(star, likelihood=_MassPrior(star.likelihood)) for star in stars]
    return stars, weighted


def clouds_of(stars: list[Observation]) -> Clouds:
    return Clouds.of_stars([part for star in stars for part in star.likelihood.components])


@dataclass(frozen=True)
class _MassPrior(Likelihood):
    """The factor that turns a star's likelihood under the flat mass prior into another's."""

    star: Likelihood

    def log_likelihood(self, draws: Draws, floor_msun: float) -> Floats:
        flat = self.star.log_likelihood(draws, MIN_MASS_MSUN)
        raised = self.star.log_likelihood(draws, floor_msun)
        return raised - np.where(np.isfinite(flat), flat, np.float32(0))

    @property
    def heaviest_mass_msun(self) -> tuple[float, float]:
        return self.star.heaviest_mass_msun


def _solved_draws(
    network: "Network", clouds: Clouds, prior: str, count: int, generator: np.random.Generator
) -> Draws:
    log_p, uniform = network.draw(clouds, prior, count, generator)[0], generator.random(count)
    least_msun = least_mmax_msun(clouds)

    def solve(block: slice) -> tuple[Draws, Floats] | None:
        draws, rows = solve_nodes(log_p[block], prior, uniform[block], least_msun)
        if not len(rows):
            return None
        return draws.completed(), log_p[block][rows]

    solved = [part for part in thread_map(solve, blocks(count, _BLOCK)) if part]
    dropped = 1 - sum(len(part) for part, _ in solved) / count
    if dropped > _MOST_DROPPED:
        raise NoAnswerError(
            f"{dropped:.0%} of NS-UNO's draws are acausal or too soft for these stars."
        )
    ensemble = Draws.concatenate([part for part, _ in solved])
    kept = np.concatenate([nodes for _, nodes in solved])
    chances = network.trait_chances(kept, ensemble.n_mmax_fm3, prior, generator)
    traits = zip(
        ("monotonic", "transition"), generator.random(chances.shape) < chances, strict=True
    )
    return Draws.from_arrays(ensemble.arrays() | dict(traits))


def _ess(draws: Library, campaign: Campaign, weighted: list[Observation]) -> float:
    log_weight = sum_of(draws.terms(weighted, campaign.masses), draws.cut_weights(campaign.cuts)[0])
    return effective_size(normalised(log_weight)[1])


def _too_few(
    draws: Library, campaign: Campaign, weighted: list[Observation], drawn: int, ess: float
) -> NoAnswerError:
    names = ("settings" if isinstance(x.likelihood, _MassPrior) else x.name for x in weighted)
    terms = [
        ("settings", draws.cut_weights(campaign.cuts)[0]),
        *zip(names, draws.terms(weighted, campaign.masses), strict=True),
    ]
    name, without = costliest(terms, np.zeros(len(draws.draws)))
    return NoAnswerError(
        f"NS-UNO applies masses, mergers and settings as weights, and they leave {ess:.0f} "
        f"effective draws of {drawn:,}; {MIN_ESS} are needed. Without "
        f"{'the settings' if name == 'settings' else name} there are {without:,.0f}. "
        "Try the exact method.",
        (name,),
    )
