import numpy as np
import pytest
from scipy import stats

from engine.campaign import Campaign
from engine.observations.kinds import GaussianStar
from engine.priors.families import FAMILIES
from engine.priors.sampling import sample_family
from engine.simulation import mocks
from engine.simulation.clouds import Clouds
from engine.stars.solve import SINGLE, solve_tables
from tests.reference import FOUR_SIGMA


@pytest.fixture(scope="module")
def draws():
    return sample_family(FAMILIES["gp"], 3000, 9)


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def copies(star, count):
    return Clouds.of_stars([star]).take(np.zeros(count, int))


def test_the_true_star_is_a_draw_from_its_cloud(draws, generator):
    clouds = mocks.at_masses(mocks.narrow_clouds(np.full(3000, 2), generator), np.full(6000, 1.1))
    blind = mocks.observe(clouds, draws.curves, draws.mmax_msun, generator)
    chosen = mocks.observe_at(clouds, draws.curves, np.arange(3000), np.full(6000, 1.2), generator)
    for seen in (blind, chosen):
        centre, root = seen.clouds.moments()
        offset = seen.stars[:, :2] - centre
        along = offset[:, 0] / root[:, 0]
        across = (offset[:, 1] - root[:, 1] * along) / root[:, 2]
        assert stats.kstest(along**2 + across**2, "chi2", (2,)).pvalue > FOUR_SIGMA
        assert stats.kstest(1.2 * (along**2 + across**2), "chi2", (2,)).pvalue < FOUR_SIGMA


def test_true_stars_lie_on_their_curves(draws, generator):
    seen = mocks.observe(
        copies(GaussianStar(1.4, 1e-5, 0, 1), 200), draws.curves, draws.mmax_msun, generator
    )
    single = ~draws.twins[seen.draw]
    expected_km = draws.radius_at_mass[seen.draw, 18]
    np.testing.assert_allclose(seen.stars[single, 1], expected_km[single], atol=0.01)


def test_a_heavy_star_selects_eos_as_its_likelihood_does(draws, generator):
    clouds = copies(GaussianStar(2.4, 0.25, 0, 1), 10_000)
    seen = mocks.observe(clouds, draws.curves, draws.mmax_msun, generator)
    weight = stats.norm.cdf(draws.mmax_msun, 2.4, 0.25)
    assert (seen.stars[:, 0] < draws.mmax_msun[seen.draw]).all()
    expected_msun = np.average(draws.mmax_msun, weights=weight)
    assert draws.mmax_msun[seen.draw].mean() == pytest.approx(expected_msun, abs=0.015)


def test_a_campaign_that_no_eos_can_hold_is_left_out(draws, generator):
    clouds = mocks.at_masses(
        mocks.narrow_clouds(np.array([1, 0, 1]), generator), np.array([5, 1.2])
    )
    seen = mocks.observe(clouds, draws.curves, draws.mmax_msun, generator)
    assert np.diff(seen.clouds.first_star).tolist() == [0, 1]
    assert seen.highest_n_fm3[0] == 0 < seen.highest_n_fm3[1]


def test_twins_are_observed_with_equal_odds(twin_eos, generator):
    curves = solve_tables(twin_eos.refined(), SINGLE)[0]
    clouds = mocks.narrow_clouds(np.ones(4000, int), generator)
    seen = mocks.observe_at(clouds, curves, np.zeros(4000, int), np.full(4000, 1.11), generator)
    assert (seen.stars[:, 1] > 11.5).mean() == pytest.approx(0.5, abs=0.05)


def test_realistic_clouds_have_their_stated_errors_and_are_often_skewed(generator):
    clouds = mocks.realistic_clouds(np.full(50, 4), generator)
    root, samples = clouds.moments()[1], clouds.sample(4000, generator)
    sigmas = np.column_stack([root[:, 0], np.hypot(root[:, 1], root[:, 2])])
    np.testing.assert_allclose(samples.std(axis=1), sigmas, rtol=0.12)
    assert (sigmas >= (0.015, 0.1)).all() and (sigmas <= (0.25, 1.6)).all()
    assert (abs(stats.skew(samples[..., 1], axis=1)) > 0.3).mean() > 0.15


def test_patches_keep_the_moments_of_a_real_star():
    star = Campaign(observation=[{"source": "J0030"}]).observed[0].likelihood
    points = np.stack(np.meshgrid(star.grid.mass_msun, star.grid.radius_km, indexing="ij"))
    covariance = np.cov(points.reshape(2, -1), aweights=star.values.ravel(), bias=True)
    root = Clouds.of_stars([star]).moments()[1][0]
    np.testing.assert_allclose(root, np.linalg.cholesky(covariance)[np.tril_indices(2)], rtol=2e-3)


def test_the_mass_quantile_of_a_gaussian():
    found = copies(GaussianStar(2.0, 0.1, 12, 1, 0.5), 1).mass_quantile_msun(0.001)
    assert found == pytest.approx(stats.norm.ppf(0.001, 2.0, 0.1), abs=2e-4)


def test_the_papers_bins_each_get_a_star(generator):
    masses = mocks.paper_masses_msun(np.full(100, 5), np.full(100, 2.2), generator).reshape(100, 5)
    assert (np.digitize(masses[:, :3], [1, 1.4, 1.8, 2.2]) == [1, 2, 3]).all()
