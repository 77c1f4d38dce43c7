"""The exact posterior against plain sums over every draw."""

from contextlib import suppress

import numpy as np
import pytest

import engine
from engine import Campaign, InputError, NoAnswerError
from engine.core.errors import TooFewDrawsError
from engine.core.marginals import Marginals
from engine.core.statistics import FRACTIONS
from engine.draws.grids import GRID_MASS_MSUN
from engine.draws.quantities import RELATIONS
from engine.inference.exact import exact_posterior, weigh
from engine.inference.library import Library, library
from engine.priors.families import FAMILIES
from engine.priors.sampling import sample_family
from tests import reference

STAR = {"mass_msun": 1.8, "sigma_mass_msun": 0.05, "radius_km": 12.0, "sigma_radius_km": 0.3}


def all_weights(campaign):
    draws = library(campaign.prior)
    weight = draws.draws.pqcd_weight.astype(float)
    for observation in campaign.observed:
        weight = weight * np.exp(draws.log_likelihood(observation.likelihood), dtype=float)
    return weight


def test_histogram_quantiles_match_sorted_ones():
    generator = np.random.default_rng(0)
    values = generator.standard_normal((5000, 4)).astype(np.float32)
    values[::3, 1], values[:, 2], values[:, 3] = np.nan, 7, np.nan
    weight = generator.exponential(size=5000).astype(np.float32)
    found = Marginals.of(values, weight).quantiles(FRACTIONS)
    for k in range(3):
        assert found[:, k] == pytest.approx(
            reference.weighted_quantiles(values[:, k], weight, FRACTIONS), abs=8 / 1024
        )
    assert np.isnan(found[:, 3]).all()


def test_ess_evidence_and_bands_match_the_whole_library():
    campaign = Campaign.today(prior="gp")
    posterior, weight, ensemble = (
        engine.infer(campaign),
        all_weights(campaign),
        library("gp").draws,
    )
    assert posterior.ess == pytest.approx(weight.sum() ** 2 / (weight**2).sum(), rel=1e-4)
    assert posterior.log_evidence == pytest.approx(
        np.log(weight.sum() / ensemble.pqcd_weight.sum()), abs=1e-4
    )
    for name, band in posterior.bands(0.9).items():
        relation = RELATIONS[name]
        for column in (5, 14, 20):
            values = getattr(ensemble, relation.tabulated)[:, column]
            expected = reference.weighted_quantiles(values, weight, [0.05, 0.5, 0.95])
            found = np.array([band.low[column], band.median[column], band.high[column]])
            found = np.log(found) if relation.y.log else found
            assert found == pytest.approx(expected, abs=0.025 * float(np.ptp(expected)))


def test_summaries_match_the_curves_themselves():
    posterior = engine.infer(Campaign.today(prior="gp")).thinned(12_000)
    curves, weights, rows = posterior.ensemble.curves, posterior.weights, []
    for draw in posterior.rows:
        stars = curves.branches(draw)[0]
        mass = curves.mass_msun[stars]
        radii = np.interp([1.4, 2.0], mass, curves.radius_km[stars], right=np.nan)
        tides = np.exp(np.interp(1.4, mass, curves.log_lambda[stars]))
        rows.append(
            [
                *radii,
                tides,
                mass[-1],
                curves.n_fm3[stars][-1],
                np.interp(2.07, mass, curves.n_fm3[stars]),
            ]
        )
    keys = ["r14_km", "r20_km", "lambda14", "mmax_msun", "n_mmax_fm3"]
    for key, values in zip(keys, np.transpose(rows), strict=False):
        assert posterior.summary()[key] == pytest.approx(
            reference.weighted_quantiles(values, weights, FRACTIONS), rel=2e-3
        )
    reach = reference.weighted_quantiles(np.transpose(rows)[-1], weights, [0.5])[0]
    assert posterior.reach["n_fm3"] == pytest.approx(reach, rel=0.03)


def test_twin_branches_share_a_band_equally():
    ensemble = library("hybrid").draws
    twins = np.flatnonzero(ensemble.twins)
    both = ensemble.curves.at(ensemble.curves.radius_km, GRID_MASS_MSUN, twins)
    larger = np.fmax.reduceat(both.values, both.first[:-1])
    shared = np.fmax.reduceat(both.share, both.first[:-1]) == 0.5
    assert np.mean(ensemble.radius_at_mass[twins][shared] == larger[shared]) == pytest.approx(
        0.5, abs=0.02
    )


@pytest.mark.parametrize(("true_sigma_km", "calibrated"), [(0.3, True), (0.6, False)])
def test_intervals_cover_the_truth(true_sigma_km, calibrated):
    """Truths from unseen draws, observed with noise. Understated noise must show."""
    generator, campaign, covered = np.random.default_rng(4), Campaign(prior="gp", pqcd=False), []
    draws = Library(sample_family(FAMILIES["gp"], 10_000, 8))
    truths = sample_family(FAMILIES["gp"], 600, 9)
    for truth in range(len(truths)):
        mass = generator.normal(1.2, 0.04)
        radius = truths.curves.at(truths.curves.radius_km, [mass], np.array([truth])).values
        seen = float(np.nanmean(radius) + generator.normal(0, true_sigma_km))
        star = campaign.add(
            mass_msun=1.2, sigma_mass_msun=0.04, radius_km=seen, sigma_radius_km=0.3
        )
        with suppress(NoAnswerError):
            found = weigh(draws, star, star.observed).intervals(0.8)
            covered.append(
                [
                    found[key][0] < truths[key][truth] < found[key][2]
                    for key in ("mmax_msun", "r14_km")
                ]
            )
    assert len(covered) > (570 if calibrated else 400)
    assert (abs(np.mean(covered, axis=0) - 0.8).max() < 4 * np.sqrt(0.16 / 600)) == calibrated


def test_todays_radius_is_near_published_ones():
    low, median, high = engine.infer(Campaign.today().without("J0614")).intervals(0.95)["r14_km"]
    # Rutherford et al. 2024, sound-speed model: 12.01 +0.56 -0.75 km.
    assert (low, median, high) == pytest.approx((11.26, 12.01, 12.57), abs=0.25)


def test_no_observation_gives_the_prior():
    posterior = engine.infer(Campaign(pqcd=False))
    assert (posterior.ess, posterior.log_evidence) == (200_000, 0)
    assert np.isnan(posterior.reach["n_fm3"])
    assert posterior.to_dict()["n_heaviest_observed_fm3"]["q50"] is None


def test_the_same_input_gives_the_same_numbers_in_any_order():
    generator = np.random.default_rng(0)
    stars = [
        STAR | {"mass_msun": mass, "sigma_radius_km": 1.5}
        for mass in generator.uniform(1, 2, 40).tolist()
    ]
    for count in (1, 3, 40):
        first, again, shuffled = (
            engine.infer(Campaign(observation=each)).summary()["r14_km"]
            for each in (stars[:count], stars[:count], stars[:count][::-1])
        )
        assert np.array_equal(first, again)
        assert shuffled == pytest.approx(first, abs=1e-3)


def test_any_level():
    posterior = engine.infer()
    narrow, wide = posterior.band("pressure", 0.5), posterior.band("pressure", 0.99)
    assert np.all((wide.low < narrow.low) & (narrow.high < wide.high))
    with pytest.raises(InputError, match=r"level = 90.*0\.9"):
        posterior.band("pressure", 90)


def test_settings_change_the_posterior_as_they_should():
    def mmax(**settings):
        return engine.infer(Campaign.today(**settings)).summary([0.001, 0.5])["mmax_msun"]

    assert mmax(min_mmax_msun=2.3)[0] >= 2.3
    assert mmax(mass_prior="population")[1] < mmax()[1] - 0.05
    assert mmax(pqcd=False)[1] > mmax()[1]
    for name, share in [("monotonic", 1), ("non-monotonic", 0)]:
        chance = engine.infer(Campaign.today(prior="sosi", sound_speed=name)).probabilities
        assert chance["monotonic"] == pytest.approx(share, abs=1e-4)


def test_j0740_counts_once_as_a_mass_or_with_its_radius():
    with_radius = Campaign(observation=[{"source": "J0740"}])
    mass_alone = with_radius.add(source="J0740", analysis="mass")
    assert [o.label for o in mass_alone.observed] == ["J0740 (mass)"]
    radii = [engine.infer(c).summary()["r20_km"] for c in (mass_alone, with_radius)]
    assert np.ptp(radii[1]) < np.ptp(radii[0])
    with pytest.raises(InputError, match="count twice"):
        Campaign(observation=[{"source": "J0740"}, {"source": "J0740", "analysis": "mass"}])


@pytest.mark.parametrize(
    "keys",
    [
        {"mass_msun": 1.4, "radius_km": 20.0, "sigma_radius_km": 0.1},
        {"mass_msun": 4.5, "radius_km": None, "sigma_radius_km": None},
    ],
)
def test_an_impossible_star_gets_a_message(keys):
    with pytest.raises(NoAnswerError, match="prior has no such star as odd") as caught:
        engine.infer(Campaign.today().add(name="odd", **STAR | keys))
    assert caught.value.responsible == ("odd",)


def test_too_few_draws_name_the_observation_responsible():
    campaign = (
        Campaign.today()
        .add(name="fine", **STAR)
        .add(name="tense", **STAR | {"radius_km": 14.2, "sigma_radius_km": 0.05})
    )
    with pytest.raises(TooFewDrawsError, match="tense is responsible"):
        exact_posterior(campaign)


def test_impossible_settings_are_named():
    with pytest.raises(NoAnswerError, match=r"min_mmax_msun = 3\.5"):
        engine.infer(Campaign(min_mmax_msun=3.5))
