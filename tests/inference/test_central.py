"""Exact central posteriors and their regions, against slow, obvious references."""

import json

import numpy as np
import pytest
import shapely

from engine.campaign import Campaign
from engine.core.errors import InputError, NoAnswerError
from engine.inference.central.centres import exact_centre
from engine.inference.central.draws import exact_draws
from engine.inference.central.outline import overlap, rebuilt_star, star_outline
from engine.inference.central.regions import Density, jaccard, region_of
from engine.inference.library import library
from engine.neural.cinn.cores import central
from engine.observations.data import Grid
from engine.observations.kinds import GaussianStar, TabulatedStar

FRACTIONS = [0.05, 0.5, 0.95]
STAR = {"mass_msun": 1.6, "sigma_mass_msun": 0.08, "radius_km": 11.8, "sigma_radius_km": 0.6}


def by_quadrature(star, settings, floor_msun):
    """Quantiles of the centre from a plain sum over a fine grid of masses."""
    ensemble, draws = library(settings.prior).draws, np.arange(50_000)
    curves = ensemble.curves
    mass = star.mass_msun + star.sigma_mass_msun * np.linspace(-3.95, 3.95, 80)
    radius = curves.at(curves.radius_km, mass, draws)
    x = (mass - star.mass_msun) / star.sigma_mass_msun
    y = (radius.values - star.radius_km) / star.sigma_radius_km
    rho = star.correlation
    weight = np.exp(-(x**2 - 2 * rho * x * y + y**2) / (2 - 2 * rho**2)) * radius.share
    prior = settings.cuts.weight(ensemble)[draws]
    if settings.population:
        prior = prior / (ensemble.mmax_msun[draws] - 1)
    weight *= np.repeat(prior, np.diff(radius.first))[:, None] * (mass > floor_msun)
    used = weight > 0
    columns = (np.log10(curves.eps_mev_fm3[:3_500_000]), np.log10(curves.p_mev_fm3[:3_500_000]))
    return [
        np.quantile(
            curves.at(values, mass, draws).values[used],
            FRACTIONS,
            weights=weight[used],
            method="inverted_cdf",
        )
        for values in (*columns, curves.cs2)
    ]


@pytest.mark.parametrize(
    ("star", "settings"),
    [
        (GaussianStar(1.9, 0.1, 12.0, 0.8, 0.6), Campaign()),
        (GaussianStar(1.5, 0.0002, 12.0, 0.5), Campaign(prior="hybrid", pqcd=False)),
        (GaussianStar(1.1, 0.2, 12.0, 0.7), Campaign(mass_prior="population", min_mmax_msun=2.0)),
    ],
)
def test_exact_draws_agree_with_quadrature(star, settings):
    draws, _ = exact_draws(star, library(settings.prior), settings, 20_000)
    expected = np.transpose(by_quadrature(star, settings, 1.0 if settings.population else 0.5))
    # The reference's 50,000 EoS place a 5% tail to about 1% of the 90% width.
    width = expected[-1] - expected[0]
    assert (abs(np.quantile(draws, FRACTIONS, axis=0) - expected) < 0.05 * width).all()


def test_an_ellipse_gives_the_posterior_of_its_gaussian():
    star, settings = GaussianStar(1.7, 0.1, 11.5, 0.7, -0.5), Campaign()
    direct, rebuilt = (
        exact_draws(each, library("gp"), settings, 20_000)[0]
        for each in (star, rebuilt_star(star_outline(star)))
    )
    np.testing.assert_allclose(
        *np.quantile([direct, rebuilt], FRACTIONS, axis=1).swapaxes(0, 1), atol=0.012
    )


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_the_region_of_a_thin_gaussian_is_its_ellipse(level):
    root = np.array([[0.1, 0], [0.2, 0.002]])
    points = np.random.default_rng(0).standard_normal((20_000, 2)) @ root.T
    found = region_of(Density.of(points).rings(level))
    circle = shapely.Point(0, 0).buffer(np.sqrt(-2 * np.log(1 - level)))
    assert jaccard(found, shapely.transform(circle, lambda xy: xy @ root.T)) > 0.95
    assert shapely.contains_xy(found, *points.T).mean() == pytest.approx(level, abs=0.005)


def test_two_modes_give_two_closed_rings():
    points = np.random.default_rng(0).normal([[0, 0], [9, 0]] * 2000)
    rings = Density.of(points).rings(0.5)
    assert len(rings) == 2
    assert all((ring[0] == ring[-1]).all() for ring in rings)


def test_a_merger_enters_as_two_stars_and_a_mass_alone_as_none():
    found = central(Campaign(observation=[{"source": "GW170817"}, {"source": "J0952"}]), "exact")
    heavier, lighter = found.stars
    assert (heavier.name, lighter.observation) == ("GW170817 (heavier)", "GW170817")
    assert heavier.quantiles([0.5])["p_mev_fm3"] > lighter.quantiles([0.5])["p_mev_fm3"]
    assert "J0952" in found.notes[0]


def test_regions_are_physical_and_hold_their_level():
    (star,) = central(Campaign(observation=[STAR | {"mass_msun": 2.4}]), "exact").stars
    eps, p, cs2 = star.values.values()
    for plane, y in [("pressure", p), ("cs2", cs2)]:
        inside = shapely.contains_xy(region_of(star.regions(plane, 0.9)), eps, y)
        assert inside.mean() == pytest.approx(0.9, abs=0.01)
    assert np.vstack(star.regions("cs2", 0.99))[:, 1].max() <= 1


def test_only_the_star_that_moved_is_recomputed():
    before, after = (
        central(Campaign(observation=[{"source": "J0437"}, STAR | {"radius_km": km}]), "exact")
        for km in (11.0, 11.1)
    )
    assert before.stars[0].draws is after.stars[0].draws
    assert before.stars[1].draws is not after.stars[1].draws


def test_an_impossible_star_has_no_answer_and_spares_the_others():
    impossible = STAR | {"name": "black hole", "mass_msun": 2.8, "radius_km": 6.0}
    found = central(Campaign(observation=[impossible, STAR]), "exact")
    assert [star.answered for star in found.stars] == [False, True]
    assert found.star("black hole").regions() == []
    first = json.loads(json.dumps(found.to_dict(), allow_nan=False))["stars"][0]
    assert first["cs2"]["q50"] is None
    assert "No answer" in first["message"]


def test_separate_modes_have_no_outline_and_keep_their_whole_density():
    mass, radius = np.linspace(1, 2.2, 121), np.linspace(9, 15, 61)
    peaks = np.exp(-(((mass[:, None] - [1.2, 2.0]) / 0.04) ** 2)).sum(axis=1)
    star = TabulatedStar(Grid(mass, radius, np.outer(peaks, np.exp(-((radius - 12) ** 2)))))
    found = exact_centre(star, Campaign())
    assert star_outline(star) is None
    assert found.answered
    assert "whole density" in found.message


def test_overlap_runs_from_one_to_zero():
    shares = [
        overlap(star_outline(GaussianStar(1.6, 0.05, km, 0.3)), Campaign(prior="gp"))
        for km in (12, 13.6, 17)
    ]
    assert shares[0] == pytest.approx(1)
    assert 0 == shares[2] < shares[1] < 0.9


def test_mistakes_are_named():
    campaign = Campaign(observation=[STAR])
    (star,) = central(campaign, "exact").stars
    for call, words in [
        (lambda: central(campaign, "exakt"), "did you mean 'exact'"),
        (lambda: central(campaign, whole_density=True), "only an outline"),
        (lambda: star.regions("radius"), "plane 'radius'"),
        (lambda: star.regions("cs2", 90), "level = 90"),
    ]:
        with pytest.raises(InputError, match=words):
            call()
    with pytest.raises(NoAnswerError, match="settings"):
        central(campaign.replace(min_mmax_msun=3.5))
