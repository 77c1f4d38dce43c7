"""Users' likelihoods, constraints and quantities, against plain sums over the library."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import engine
from engine import Campaign, InputError, NoAnswerError
from engine.cli import app
from engine.inference.library import library
from engine.inference.smc.refinement import Effort, refine
from tests import reference
from tests.agreement import disagreement_sigmas

GP = Campaign.today(prior="gp")


@pytest.mark.parametrize(
    ("keys", "factor"),
    [
        ({"upper": 2.16, "sigma": 0.17}, lambda x: stats.norm.sf(x, 2.16, 0.17)),
        ({"lower": 2.4, "sigma": 0.05}, lambda x: stats.norm.cdf(x, 2.4, 0.05)),
        ({"value": 2.2, "sigma": 0.1}, lambda x: stats.norm.pdf(x, 2.2, 0.1)),
        ({"lower": 2.1, "upper": 2.2}, lambda x: (x >= 2.1) & (x <= 2.2)),
    ],
)
def test_a_constraint_and_a_function_weight_as_their_formula(keys, factor):
    today = engine.infer(GP)
    frame = today.to_dataframe()
    weight = frame.weight * factor(frame.mmax_msun)
    expected = reference.weighted_quantiles(
        frame.r14_km.to_numpy(), weight.to_numpy(), [0.05, 0.5, 0.95]
    )
    declared = Campaign.loads(GP.add(quantity="mmax_msun", **keys).dumps())
    for campaign in (
        declared,
        GP.add(log_likelihood=lambda d: np.log(1.0 * factor(d["mmax_msun"]))),
    ):
        found = engine.infer(campaign)
        assert found.log_evidence == pytest.approx(
            today.log_evidence + np.log(weight.sum()), abs=1e-4
        )
        assert found.intervals()["r14_km"] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("prior", ["gp", "polytrope", "hybrid"])
def test_functions_between_the_grids_points_match_the_tables(prior):
    draws = library(prior).draws.take(np.arange(500))
    n, eps, p = (np.log(x) for x in vars(draws.tables).values())
    for key, x, y, points in [
        ("p_mev_fm3", n, p, [0.2, 0.48, 0.8]),
        ("eps_mev_fm3", n, eps, [0.48]),
        ("p_at_eps_mev_fm3", eps, p, [333.0]),
    ]:
        for at in points:
            expected = np.exp([np.interp(np.log(at), *row) for row in zip(x, y, strict=True)])
            errors = abs(draws[key, at] / expected - 1)
            assert np.median(errors) < 2e-3 and np.quantile(errors, 0.95) < 0.02, (key, at)
    for mass in (1.337, 2.21):
        every = draws.curves.at(draws.curves.radius_km, [mass])
        found = draws["radius_km", mass]
        nearest = np.fmin.reduceat(
            abs(every.values[:, 0] - np.repeat(found, np.diff(every.first))), every.first[:-1]
        )
        assert np.nanmax(nearest) < 1e-4 and (np.isnan(found) == (draws.mmax_msun < mass)).all()


def test_a_measured_radius_is_a_star_of_exactly_known_mass():
    """Twins and stars that do not exist included, and through refinement too."""
    start, radius = Campaign(prior="hybrid"), {"radius_km": 11.0, "sigma_radius_km": 0.3}
    star = engine.infer(start.add(mass_msun=1.83, sigma_mass_msun=1e-4, **radius))
    campaign = start.add(quantity="radius_km", at=1.83, value=11.0, sigma=0.3)
    assert engine.infer(campaign).log_evidence == pytest.approx(star.log_evidence, abs=0.005)
    assert disagreement_sigmas(refine(campaign, effort=Effort(500, 48)), star) < 4


def test_a_likelihood_sees_whole_tables_and_what_it_reads_may_change():
    limit = {"cs2": 0.9}

    def slow_sound(draws):
        tables = draws.tables
        peak = (np.diff(tables.p_mev_fm3) / np.diff(tables.eps_mev_fm3))[:, :120].max(axis=1)
        return np.where(peak < limit["cs2"], 0, -np.inf)

    campaign = Campaign(prior="sosi").add(log_likelihood=slow_sound)
    for limit["cs2"] in (0.9, 0.3):
        assert limit["cs2"] - 0.2 < engine.infer(campaign).draws["cs2", 0.5].max() < limit["cs2"]


def test_one_function_adds_a_quantity_everywhere(own_quantities, tmp_path):
    @engine.quantity(unit="km")
    def shrink_km(draws):
        """R1.4 less R2.0."""
        return draws["r14_km"] - draws["r20_km"]

    engine.quantity(
        lambda draws, m: 1.4766 * m / draws["radius_km", m], key="compactness", of="mass"
    )
    posterior = engine.infer(GP)
    frame = posterior.to_dataframe().dropna()
    expected = reference.weighted_quantiles(
        (frame.r14_km - frame.r20_km).to_numpy(), frame.weight.to_numpy(), [0.05, 0.5, 0.95]
    )
    assert posterior.intervals()["shrink_km"] == pytest.approx(expected, abs=0.03)
    assert posterior.band("compactness").median[18] == pytest.approx(
        1.4766 * 1.4 / posterior.intervals()["r14_km"][1], rel=1e-3
    )
    assert "shrink_km" in posterior.to_dict()["quantities"] and "shrink_km" in engine.quantities()
    posterior.export(tmp_path / "summary.csv")
    assert "shrink_km" in (tmp_path / "summary.csv").read_text()
    assert engine.expected_gain(GP, engine.Objective("shrink_km"), masses_msun=[2.0]).gain[0, 0] > 5
    bounded = GP.add(quantity="shrink_km", lower=0.0)
    assert engine.infer(bounded).draws["shrink_km"].min() >= 0
    saved = bounded.dumps()
    assert engine.infer(Campaign.loads(saved)).ess == engine.infer(bounded).ess
    engine.quantity(lambda draws: draws["r20_km"] - draws["r14_km"], key="shrink_km")
    assert (engine.infer(bounded).to_dataframe().eval("r20_km - r14_km") >= 0).all()
    with pytest.raises(NoAnswerError, match=r"quantity 'shrink_km' \(checksum"):
        engine.infer(Campaign.loads(saved))
    with pytest.raises(InputError, match="has a quantity 'r14_km' already"):
        engine.quantity(shrink_km, key="r14_km")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"quantity": "mmax", "upper": 2.2}, "did you mean 'mmax_msun'"),
        ({"quantity": "lambda", "upper": 800}, "expected `at` from 0.5 to 3.25"),
        ({"quantity": "p_mev_fm3", "at": 3, "upper": 80}, "not 3"),
        ({"quantity": "r14_km", "at": 1.4, "upper": 12}, "no `at`"),
        ({"quantity": "r14_km", "value": 12}, "its sigma too"),
        ({"quantity": "r14_km", "sigma": 1}, "either a value"),
        ({"quantity": "r14_km", "value": 12, "upper": 13, "sigma": 1}, "either a value"),
        ({"quantity": "r14_km", "lower": 13, "upper": 12}, "below upper"),
        ({"quantity": "r14_km", "value": 12, "sigma": -1}, "sigma = -1"),
        ({"quantity": "r14_km", "uper": 12}, "did you mean 'upper'"),
        ({"log_likelihood": "draws"}, "log_likelihood"),
        ({"log_likelihood": lambda draws: 0.0}, "one number for each"),
        ({"log_likelihood": lambda draws: draws.nothing}, r"AttributeError.*test_constraints.py"),
    ],
)
def test_mistakes_name_their_cause(keys, message):
    with pytest.raises(InputError, match=message):
        engine.infer(GP.add(**keys))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"quantity": "r14_km", "value": 25, "sigma": 0.1}, "no EoS that meets r14_km"),
        ({"quantity": "onset_fm3", "upper": 0.5}, "no quantity 'onset_fm3'"),
        ({"log_likelihood": lambda draws: draws["mmax"]}, "did you mean 'mmax_msun'"),
    ],
)
def test_what_the_prior_cannot_answer_is_named(keys, message):
    with pytest.raises(NoAnswerError, match=message):
        engine.infer(GP.add(**keys))


def test_a_parameter_is_constrained_and_models_are_ranked_without_it():
    campaign = Campaign.today(prior="hybrid").add(quantity="onset_fm3", upper=0.4)
    assert engine.infer(campaign).quantities()["onset_fm3"][-1] < 0.4
    with_it, without = (
        engine.rank(x, ["SFHo"])[0] for x in (campaign, campaign.without("onset_fm3"))
    )
    assert with_it.log_bayes_factor == without.log_bayes_factor
    assert [each.prior for each in engine.compare_priors(campaign) if each.posterior][
        -1
    ] == "hybrid"


def test_samples_in_memory_are_read_like_their_file(tmp_path):
    samples = np.random.default_rng(0).normal([1.4, 12], [0.1, 0.6], (3000, 2))
    np.savetxt(tmp_path / "s.dat", samples)
    expected = Campaign().add(file=tmp_path / "s.dat").observation[0].fit
    frame = pd.DataFrame({"label": "x", "R": samples[:, 1], "mass": samples[:, 0]})
    for given in (
        samples,
        samples.T,
        tuple(samples.T),
        frame,
        {"mass_msun": frame["mass"], "radius_km": frame["R"]},
    ):
        assert Campaign().add(samples=given).observation[0].fit == expected
    for wrong, message in [
        (samples[:, 0], "shape"),
        ({"m": [1, 2], "r": [1]}, "one length"),
        ("s.dat", "samples"),
    ]:
        with pytest.raises(InputError, match=message):
            Campaign().add(samples=wrong)


def test_the_command_lists_quantities_and_takes_every_setting():
    listed = json.loads(
        CliRunner().invoke(app, ["quantities", "--prior", "hybrid", "--json"]).stdout
    )
    assert {"mmax_msun", "lambda", "onset_fm3"} <= {row["quantity"] for row in listed["quantities"]}
    flags = [
        "--prior",
        "sosi",
        "--no-pqcd",
        "--min-mmax",
        "2.1",
        "--mass-prior",
        "population",
        "--sound-speed",
        "non-monotonic",
    ]
    expected = {
        "prior": "sosi",
        "pqcd": False,
        "min_mmax_msun": 2.1,
        "mass_prior": "population",
        "sound_speed": "non-monotonic",
    }
    for command in (["infer"], ["central", "--method", "exact"], ["search", "--rounds", "1"]):
        found = json.loads(CliRunner().invoke(app, [*command, *flags, "--json"]).stdout)
        assert expected.items() <= found.items()
