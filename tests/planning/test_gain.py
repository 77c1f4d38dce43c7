import numpy as np
import pytest

from engine.campaign import Campaign
from engine.core.errors import InputError, NoAnswerError
from engine.planning.comparisons import try_plan
from engine.planning.forecast.run import forecast
from engine.planning.gain.expected import expected_gain
from engine.planning.objectives import Objective
from engine.planning.plan import best_plan
from engine.planning.precision import Errors

TODAY = Campaign.today()


@pytest.mark.parametrize(("prior", "mass_msun"), [("gp", 2.2), ("hybrid", 1.5)])
def test_the_map_matches_simulated_measurements(prior, mass_msun):
    target = {"mass_msun": mass_msun, "sigma_mass_msun": 0.03, "sigma_radius_km": 0.25}
    campaign = Campaign.today(prior=prior, target=[target])
    simulated = forecast(campaign, truths=500)
    samples = [*simulated.widths.T, simulated.information_bits]
    for column, name in enumerate(["band", "r14", "mmax", "information"]):
        found = expected_gain(campaign, Objective(name), 0.03, [mass_msun], [0.25])
        values = samples[column]
        expected = pytest.approx(
            values.mean(), abs=4 * values.std() / 500**0.5 + 0.01 * values.mean()
        )
        assert (found.gain if name == "information" else found.width).item() == expected
        if name != "information":
            given = simulated.given_masses[column]
            assert found.width_given_mass.item() == pytest.approx(given, rel=0.02)
    assert found.exists.item() == pytest.approx(simulated.exists, abs=0.02)


def test_precision_pays_and_r14_is_best_measured_near_its_mass():
    found = expected_gain(TODAY, Objective("r14"))
    likely = found.exists >= 0.5
    assert (np.diff(found.gain[likely], axis=1) < 0).all()
    assert found.best_mass_msun[0] == pytest.approx(1.4, abs=0.051)
    assert found.best_mass_msun.max() <= found.mass_msun[likely].max() < 2.4
    assert len(found.table().rows) == found.gain.size


def test_a_star_that_cannot_exist_has_no_gain():
    found = expected_gain(TODAY, masses_msun=[1.4, 3.5], sigmas_km=[0.3])
    assert found.exists == pytest.approx([1, 0], abs=1e-3)
    assert found.to_dict()["gain_percent"][1] == [None]


def test_a_free_plan_starts_at_the_maps_best_and_beats_its_rivals():
    aim, errors = Objective("mmax"), Errors(0.03, 0.6)
    plan, single = best_plan(TODAY, 2, errors, aim), expected_gain(TODAY, aim, sigmas_km=[0.6])
    first, second = plan.steps
    assert first.target.mass_msun == pytest.approx(single.best_mass_msun[0], abs=0.11)
    row = single.mass_msun == first.target.mass_msun
    assert first.gain == pytest.approx(single.gain[row].item(), abs=4 * first.gain_error + 0.5)
    assert second.width < first.width < plan.width_now
    best, random, paper = try_plan(plan, truths=20).rivals
    assert best.width < random.width and len(paper.masses_msun) == 6


def test_a_plan_uses_each_listed_pulsar_once_and_repeats():
    masses = {"light": 1.1, "middle": 1.5, "heavy": 2.1, "impossible": 3.4}
    errors = {"sigma_mass_msun": 0.02, "sigma_radius_km": 0.25}
    listed = Campaign.today(
        target=[{"name": k, "mass_msun": m, **errors} for k, m in masses.items()]
    )
    options = {"objective": Objective("information"), "from_targets": True}
    plan = best_plan(listed, 2, **options)
    names = [target.name for target in plan.as_campaign().target]
    assert names[0] == "heavy" and names[1] in ("light", "middle")
    assert best_plan(listed, 2, **options).table() == plan.table()
    with pytest.raises(NoAnswerError, match="impossible"):
        best_plan(listed, 4, **options)
    with pytest.raises(InputError, match="number of targets"):
        best_plan(listed, 5, **options)


def test_listed_targets_keep_their_own_errors_and_free_ones_their_range():
    errors = {"faint": (2.0, 3.0), "bright": (1.4, 0.1)}
    targets = [
        {"name": name, "mass_msun": m, "sigma_mass_msun": 0.03, "sigma_radius_km": km}
        for name, (m, km) in errors.items()
    ]
    campaign = Campaign.today(target=targets)
    assert best_plan(campaign, 1, from_targets=True).targets == campaign.target[1:]
    first, second = best_plan(campaign, from_targets=True).steps
    assert first.gain <= second.gain < first.gain + 3
    assert 1.5 <= best_plan(TODAY, 1, mass_range_msun=(1.5, 1.6)).targets[0].mass_msun <= 1.6
    with pytest.raises(InputError, match="expected a range"):
        best_plan(TODAY, mass_range_msun=(2, 1))


def test_bad_objectives():
    with pytest.raises(InputError, match="did you mean 'r14'"):
        Objective("R1.4")
    with pytest.raises(InputError, match="rising range"):
        Objective("band", (900, 300))
