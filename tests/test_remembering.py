"""What is derived from a user's observations is kept while they live, and no longer."""

import gc
import weakref

import numpy as np
import pytest

import engine
from engine import Campaign
from engine.core.remembering import Remembered
from engine.inference.exact import weigh
from engine.inference.library import Library, library
from engine.inference.smc.refinement import Effort, refined_posterior
from engine.neural.cinn.cores import envelope
from engine.observations.kinds import PulsarMass
from engine.observations.likelihood import MassPrior
from engine.observations.regions import ellipse_ring
from engine.priors.families import FAMILIES
from engine.priors.sampling import sample_family


@pytest.fixture
def counted():
    calls = []

    def double(mass, times=2):
        calls.append(mass.mass_msun)
        return mass.mass_msun * times

    return Remembered(double, 2), calls


def test_the_least_recently_used_goes_first(counted):
    double, calls = counted
    one, two, three = (PulsarMass(mass, 0.1) for mass in (1, 2, 3))
    assert [double(x) for x in (one, two, one, three, one, two)] == [2, 4, 2, 6, 2, 4]
    assert calls == [1, 2, 3, 2]
    assert (double(one, 3), double(one, times=4)) == (3, 4)


def test_a_result_stays_with_the_latest_of_equal_arguments(counted):
    double, calls = counted
    dragged, settled = PulsarMass(1, 0.1), PulsarMass(1, 0.1)
    assert double(dragged) == double(settled)
    del dragged
    assert (double(settled), calls) == (2, [1])
    del settled
    assert len(double) == 0


def test_nothing_of_a_campaign_outlives_it():
    radius_km, mass_msun = ellipse_ring(1.5, 0.2, 12, 1.1, 0.2, 0.68).T.tolist()
    outline = {"level": 0.68, "mass_msun": mass_msun, "radius_km": radius_km}
    star = {"mass_msun": 1.7, "sigma_mass_msun": 0.11, "radius_km": 12.1, "sigma_radius_km": 0.9}
    campaign = Campaign(observation=[star, {"name": "drawn", "contour": [outline]}])
    engine.infer(campaign).bands()
    for method in ("exact", "cinn"):
        envelope(campaign, method)
    held = [each.likelihood for each in campaign.observed]
    held += [library("gp").log_likelihood(each) for each in held]
    held += [each.draws for each in engine.central(campaign).stars]
    watched = list(map(weakref.ref, held))
    del campaign, held
    gc.collect()
    assert [each() for each in watched] == [None] * 6


def test_a_refinement_serves_other_targets_and_goes_with_its_campaign():
    campaign, effort = Campaign().add(mass_msun=1.9, sigma_mass_msun=0.1), Effort(200, 32, 0.2)
    ensemble = weakref.ref(refined_posterior(campaign, effort=effort).ensemble)
    target = {"mass_msun": 1.5, "sigma_mass_msun": 0.1, "sigma_radius_km": 0.3}
    campaign = campaign.replace(target=[target])
    assert refined_posterior(campaign, effort=effort).ensemble is ensemble()
    del campaign
    gc.collect()
    assert ensemble() is None


def test_an_edit_of_a_large_campaign_computes_one_likelihood(monkeypatch):
    masses = [{"mass_msun": mass, "sigma_mass_msun": 0.1} for mass in np.linspace(1, 1.3, 300)]
    campaign, draws = (
        Campaign.today().without("J0614"),
        Library(sample_family(FAMILIES["gp"], 3000, 0)),
    )
    campaign = campaign.replace(observation=[*campaign.observation, *masses])
    campaign = campaign.add(source="J0740", analysis="mass")
    weigh(draws, campaign, campaign.observed)
    computed, original = set(), MassPrior.log_likelihood
    monkeypatch.setattr(
        MassPrior,
        "log_likelihood",
        lambda self, one, some: computed.add(one) or original(self, one, some),
    )
    edited = campaign.add(mass_msun=1.9, sigma_mass_msun=0.05)
    weigh(draws, edited, edited.observed)
    assert computed == {PulsarMass(1.9, 0.05)}
