"""The network as a user meets it: whole campaigns, with its weights and refusals in force."""

from collections.abc import Iterator

import numpy as np

from engine.campaign import Campaign
from engine.core.errors import EoscopeError, NoAnswerError
from engine.core.units import Floats
from engine.inference.posterior import Posterior
from engine.inference.smc.refinement import Effort, best_posterior
from engine.neural.ns_uno import limits
from engine.neural.ns_uno.examples import any_campaigns
from engine.neural.ns_uno.posterior import (
    band_error,
    clouds_of,
    network_posterior,
    pressure_band,
    split_observations,
)
from engine.report.charts import Study, TextTable
from engine.validation.ns_uno.trials import Bench, percent

REFEREE = Effort(ess=800, particles=96)
_POPULATION_SHARE = 0.25
_MEASURES = {"band": "Pressure band", "r14_km": "R1.4", "mmax_msun": "Mmax"}


def accepted_campaigns(
    bench: Bench, prior: str, generator: np.random.Generator
) -> Iterator[Campaign]:
    """Of the training mix, those whose sizes and shapes are in the stated range."""
    while True:
        cases = bench.blind(
            prior, any_campaigns(64, bench.truths(prior).mmax_msun, generator), generator
        )
        for case in range(len(cases)):
            mass_prior = "population" if generator.random() < _POPULATION_SHARE else "flat"
            try:
                campaign = cases.campaign(case, mass_prior=mass_prior)
                stars = split_observations(campaign)[0]
                limits.check_range(stars, clouds_of(stars))
            except EoscopeError:
                continue
            yield campaign


def points_of(posterior: Posterior) -> list[Floats]:
    """For each measure, the 5, 50 and 95% points (3, place)."""
    intervals = posterior.intervals()
    return [pressure_band(posterior), intervals["r14_km"][:, None], intervals["mmax_msun"][:, None]]


def whole_range_study(bench: Bench, count: int) -> Study:
    prior, rows = bench.network.priors[0], []
    campaigns = accepted_campaigns(bench, prior, bench.generator("whole range"))
    errors, population, unjudged = (
        np.full((count, len(_MEASURES)), np.nan),
        np.zeros(count, bool),
        0,
    )
    for case, campaign in zip(bench.tally.each(count), campaigns, strict=False):
        population[case] = campaign.population
        try:
            ours = points_of(network_posterior(bench.network, campaign))
        except NoAnswerError:
            continue
        try:
            exact = points_of(best_posterior(campaign, None, None, REFEREE, REFEREE.ess))
            errors[case] = list(map(band_error, ours, exact))
        except NoAnswerError:  # an answer where there is none is as wrong as can be
            errors[case], unjudged = 1, unjudged + 1
    scores = {}
    for group, chosen in {
        "all": population | True,
        "flat": ~population,
        "population": population,
    }.items():
        answered = errors[chosen & ~np.isnan(errors[:, 0])]
        if len(answered):
            median, high = np.quantile(answered, [0.5, 0.95], axis=0)
            scores[f"{group}.refused"] = refused = 1 - len(answered) / chosen.sum()
            scores |= {f"{group}.{key}.median": x for key, x in zip(_MEASURES, median, strict=True)}
            scores |= {f"{group}.{key}.q95": x for key, x in zip(_MEASURES, high, strict=True)}
            cells = (f"{a:.3f} ({b:.3f})" for a, b in zip(median, high, strict=True))
            rows.append([group, str(chosen.sum()), percent(refused), *cells])
    return Study(
        key="whole_range",
        title=f"The whole accepted range, under {prior}",
        caption="Median error (and its 95th percentile) of the 5, 50 and 95% points, in units of "
        "the exact 90% width, on campaigns of 0 to 100 stars up to the edges of the accepted "
        "range. Both methods run as they do for a user, and the noise of both is included. "
        f"{unjudged} answers that the exact method refuses count as errors of 1.",
        tables=[
            TextTable(header=["Mass prior", "Campaigns", "Refused", *_MEASURES.values()], rows=rows)
        ],
        scores=scores,
    )
