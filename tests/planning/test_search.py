import threading

import numpy as np
import pytest

from engine.campaign import Campaign
from engine.core.errors import Cancelled, InputError
from engine.core.statistics import weighted_quantiles
from engine.draws.grids import GRID_EPS_MEV_FM3
from engine.inference.exact import exact_posterior
from engine.inference.smc.refinement import Effort
from engine.planning.objectives import BAND
from engine.planning.precision import Errors
from engine.planning.search.rounds import search
from engine.planning.search.scanner import MASSES_MSUN, PAPER_ERRORS, RADII_KM
from engine.planning.starting import starting_posterior

TODAY = Campaign.today()


@pytest.fixture(scope="module")
def found():
    return search(TODAY, rounds=3)


def test_the_width_is_that_of_sorted_pressures():
    sample = starting_posterior(TODAY).thinned(3000, keep_tails=True)
    centres = np.log(np.geomspace(1.87 * 150, 1200, 41)[1::2])
    rows = sample.ensemble.log_p_at_eps[sample.rows]
    log10_p = np.array([np.interp(centres, np.log(GRID_EPS_MEV_FM3), r) for r in rows]) / np.log(10)
    widths = [np.ptp(weighted_quantiles(c, sample.weights, [0.1, 0.9])) for c in log10_p.T]
    assert BAND.width(sample) == pytest.approx(np.mean(widths), rel=2e-3)


@pytest.mark.parametrize(
    ("campaign", "errors"),
    [
        *((TODAY, errors) for errors in PAPER_ERRORS.values()),
        (Campaign.today(prior="hybrid", mass_prior="population"), Errors(0.005, 0.15)),
    ],
)
def test_the_scan_matches_adding_candidates_as_observations(campaign, errors):
    heatmap = search(campaign, errors, rounds=1).rounds[0].heatmap
    before = exact_posterior(campaign).log_evidence
    for cell in map(tuple, np.random.default_rng(0).permutation(np.argwhere(heatmap.valid))[:6]):
        place = {"mass_msun": float(MASSES_MSUN[cell[0]]), "radius_km": float(RADII_KM[cell[1]])}
        after = starting_posterior(campaign.add(**place, **vars(errors)))
        # The scan uses a subset of the draws, so its error follows the effective size.
        noise = 0.003 + 1.5 / np.sqrt(after.ess)
        assert heatmap.width_dex[cell] == pytest.approx(BAND.width(after), rel=noise)
        assert 0.75 < heatmap.ess[cell] / after.ess < 1.15
        if not campaign.population:
            density = np.exp(after.log_evidence - before)
            assert heatmap.outcome_density_per_km[cell] == pytest.approx(density, rel=3 * noise)


def test_each_pick_is_the_best_valid_cell_and_an_ordinary_observation(found):
    campaign = TODAY
    for each in found.rounds:
        heatmap, pick = each.heatmap, each.pick
        cell = np.ix_(pick.mass_msun == MASSES_MSUN, pick.radius_km == RADII_KM)
        assert pick.ess >= 200 and pick.exists >= 0.9 >= pick.outcome_level
        apart = [abs(MASSES_MSUN - x.mass_msun) > 0.099 for x in campaign.observation[5:]]
        allowed = (
            heatmap.likely
            & np.all([found.rounds[0].heatmap.exists >= 0.9, *apart], axis=0)[:, None]
        )
        assert heatmap.width_dex[cell].item() == heatmap.width_dex[allowed].min()
        place = {"mass_msun": pick.mass_msun, "radius_km": pick.radius_km}
        campaign = campaign.add(**place, **vars(found.errors))
        assert pick.width_dex == pytest.approx(BAND.width(starting_posterior(campaign)), rel=2e-3)
    assert pick.shrinkage_percent == pytest.approx(100 * (1 - pick.width_dex / found.baseline_dex))


def test_a_discovery_is_set_apart_with_its_chance_and_its_masss_part(found):
    best, now = found.best_discovery, starting_posterior(TODAY)
    mass = {"mass_msun": best["mass_msun"], "sigma_mass_msun": found.errors.sigma_mass_msun}
    given = starting_posterior(TODAY.add(**mass))
    assert best["exists"] == pytest.approx(np.exp(given.log_evidence - now.log_evidence), abs=0.01)
    alone = 100 * (1 - BAND.width(given) / BAND.width(now))
    assert best["mass_alone_percent"] == pytest.approx(alone, abs=2)
    assert search(TODAY, rounds=1, discoveries=True).rounds[0].pick.mass_msun == best["mass_msun"]


def test_impossible_stars_are_masked(found):
    acausal = 2.83 * 1.4766 * MASSES_MSUN[:, None] > RADII_KM
    assert not any((each.heatmap.valid & acausal).any() for each in found.rounds)
    first = found.rounds[0].heatmap
    assert np.isfinite(first.width_dex[acausal]).any()  # so it is the mask that keeps them out
    density = first.outcome_density_per_km
    assert density[first.outcome_level <= 0.99].sum() / density.sum() == pytest.approx(
        0.99, abs=1e-3
    )
    assert density[0].sum() * 0.1 == pytest.approx(1, abs=2e-3)


def test_results_are_plain_tables(found):
    tables = found.tables()
    assert len(tables["heatmap_3"].rows) == found.to_dict()["candidates"] == 10_400
    assert tables["heatmap_1"].rows[1][:2] == (1.2, 8.6)
    assert [row["round"] for row in tables["targets"].records()] == [1, 2, 3]


def test_a_limit_on_the_mass():
    assert search(TODAY, rounds=1, max_mass_msun=2.0).rounds[0].pick.mass_msun <= 2.0


def test_a_precise_campaign_is_refined(monkeypatch):
    monkeypatch.setattr("engine.planning.starting._SPARE", Effort(600, 32, 0.3))
    star = {"sigma_mass_msun": 0.03, "sigma_radius_km": 0.005}
    campaign = TODAY.add(mass_msun=1.2, radius_km=12.0, **star)
    found = search(campaign.add(mass_msun=1.9, radius_km=12.0, **star), rounds=1)
    assert "refined" in found.notes[0] and found.rounds[0].pick.ess >= 200


def test_cancel_and_bad_input():
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        search(TODAY, progress=lambda done, total: cancel.set(), cancel=cancel)
    with pytest.raises(InputError, match="sigma_radius_km = nan"):
        Errors(0.02, float("nan"))
    with pytest.raises(InputError, match="rounds = 0"):
        search(TODAY, rounds=0)
    with pytest.raises(InputError, match="did you mean 'cinn'"):
        search(TODAY, method="cin")
