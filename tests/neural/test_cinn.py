"""The cINN: its inputs, its flow, its training data, and the shipped ensemble."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
import torch
from typer.testing import CliRunner

from engine.campaign import Campaign
from engine.cli import app
from engine.inference.central.draws import exact_draws, is_physical
from engine.inference.central.outline import rebuilt_star, star_outline
from engine.inference.central.regions import jaccard
from engine.inference.library import library
from engine.neural.cinn import inputs
from engine.neural.cinn.cores import central, network_centre
from engine.neural.cinn.data import Simulator
from engine.neural.cinn.inputs import Contours
from engine.neural.cinn.model import Cinn
from engine.neural.cinn.network import load_network
from engine.neural.cinn.train import RECIPES, fit_model, pir_penalty, train
from engine.neural.threads import one_thread
from engine.neural.weights import load_card
from engine.observations.data import Outline
from engine.observations.kinds import GaussianStar
from engine.validation.calibration import coverage
from engine.validation.cinn.measures import region, wasserstein2
from engine.validation.results import load_report

STAR = {"mass_msun": 1.6, "sigma_mass_msun": 0.08, "radius_km": 11.8, "sigma_radius_km": 0.6}
BANANA = np.array([[1.2, 10], [1.5, 11], [1.7, 13], [1.6, 13.5], [1.4, 12], [1.15, 11.0]])


@pytest.fixture(scope="module", autouse=True)
def on_one_thread():
    with one_thread():
        yield


@pytest.fixture(scope="module")
def simulator():
    return Simulator.build(12_000, 10, seed=7)


def one_star(method="cinn", star=STAR, **settings):
    return central(Campaign(observation=[star], **settings), method).stars[0]


def test_start_direction_and_spacing_of_a_contour_do_not_matter():
    uneven = shapely.get_coordinates(shapely.Polygon(BANANA).segmentize(0.3))
    variants = [BANANA, np.roll(BANANA, 2, axis=0), BANANA[::-1], uneven, BANANA.repeat(2, axis=0)]
    settings = inputs.settings_row(Campaign())
    first, *others = (
        load_network().draws(Contours.of(Outline(*points.T)), settings, 500) for points in variants
    )
    for draws in others:
        np.testing.assert_allclose(draws, first, atol=1e-4)


def test_a_gaussians_outline_gives_back_its_errors():
    found = Contours.of(star_outline(GaussianStar(1.4, 0.1, 12, 0.7, 0.6)))
    np.testing.assert_allclose(np.ravel(found.errors), [0.1, 0.7, 0.6], rtol=2e-3)
    assert abs(found.wobble).max() < 2e-3


def test_the_flow_inverts_and_its_density_matches_autograd():
    model = load_network().model
    shapes, numbers = Contours.of(Outline(*BANANA.T)).encoded(inputs.settings_row(Campaign()))
    embedding = model.encoder(*(torch.tensor(x).expand(5, *x.shape) for x in (shapes, numbers)))
    assert embedding.shape == (5, 1, 1, 32)
    latents = torch.randn(5, 1, 1, 3, generator=torch.Generator().manual_seed(0))
    centres, transform = model.centres(latents, embedding).detach(), model.flow.transform(embedding)
    torch.testing.assert_close(transform(centres), latents, atol=2e-3, rtol=0)
    jacobian = torch.autograd.functional.jacobian(lambda x: transform(x).sum(dim=0), centres)
    log_det = jacobian.reshape(3, 5, 3).swapaxes(0, 1).det().abs().log()
    expected = torch.distributions.Normal(0, 1).log_prob(latents).sum(-1).ravel() + log_det
    torch.testing.assert_close(
        model.log_prob(centres, embedding).ravel(), expected, atol=5e-3, rtol=0
    )


def test_each_member_starts_from_its_own_seed():
    together, alone = Cinn(3, seed=4), Cinn(1, seed=6)
    for (name, stacked), single in zip(
        together.named_parameters(), alone.parameters(), strict=True
    ):
        assert torch.equal(stacked[2], single[0]), name
        assert not torch.equal(stacked[0], stacked[1]), name


def test_the_penalty_is_the_papers():
    centres = torch.tensor([[2.7, 2.0, cs2] for cs2 in (-0.1, 0.0, 0.5, 1.3)])
    assert pir_penalty(centres).item() == pytest.approx(0.1)


def test_training_pairs_follow_the_exact_posterior(simulator):
    """The simulator and the referee share no sampling code, and no EoS."""
    examples = simulator.examples(24, 2000, np.random.default_rng(1))
    ranks = []
    for i, truths in enumerate(examples.centres):
        settings = inputs.settings_of(examples.settings[i])
        star = rebuilt_star(examples.contours.outline(i))
        draws, ess = exact_draws(star, library(settings.prior), settings, 2000)
        if ess > 10_000:
            ranks.append((draws[:, None] < truths).mean(axis=0))
    assert len(ranks) >= 8
    assert max(abs(each.mean(axis=0) - 0.5).max() for each in ranks) < 0.06
    levels = np.array([0.5, 0.9])
    assert abs(coverage(np.concatenate(ranks), levels).T - levels).max() < 0.025


def test_the_shipped_ensemble_covers_unseen_stars(simulator):
    """A coverage from 3,000 contours of 8 stars has a standard error of about 0.004."""
    examples = simulator.examples(3000, 8, np.random.default_rng(2))
    draws = load_network().draws(examples.contours, examples.settings, 500).reshape(3000, -1, 1, 3)
    levels, middle = np.array([0.5, 0.68, 0.9]), draws.mean(axis=1, keepdims=True)

    def worst(found):
        ranks = (found < examples.centres[:, None]).mean(axis=1).reshape(-1, 3)
        return abs(coverage(ranks, levels).T - levels).max()

    assert worst(draws) < 0.03
    for wrong in (
        0.85 * (draws - middle),
        1.15 * (draws - middle),
        draws - middle + 0.6 * draws.std(axis=1, keepdims=True),
    ):
        assert worst(middle + wrong) > 0.03


def test_training_lowers_the_loss(simulator):
    held_out = simulator.examples(64, 8, np.random.default_rng(3))
    losses = [
        fit_model(Cinn(1, 16, 32), simulator, held_out, RECIPES["default"], steps, 0)
        for steps in (1, 40)
    ]
    assert losses[1].validation_loss[-1] < losses[0].validation_loss[-1] - 1


def test_trained_weights_load_again(tmp_path):
    card = train(tmp_path, steps=2, configuration="paper")
    assert card.data["learning_rate"] == 1e-4
    assert network_centre(GaussianStar(**STAR), Campaign(), load_network(tmp_path)).answered


@pytest.mark.parametrize("settings", [{}, {"prior": "sosi", "pqcd": False, "min_mmax_msun": 2.0}])
def test_todays_stars_match_the_referee(settings):
    own, exact = (central(Campaign.today(**settings), m).stars for m in ("cinn", "exact"))
    for one, other in zip(own, exact, strict=True):
        assert one.method == "cinn"
        assert jaccard(region(one.draws[:, :2]), region(other.draws[:, :2])) > 0.8, one.name
        assert wasserstein2(one.draws[:, :2], other.draws[:, :2], 100) < 0.03, one.name


def test_no_unphysical_draw_reaches_the_result():
    star = one_star(star=STAR | {"mass_msun": 2.6, "radius_km": 11.5})
    assert star.method == "cinn"
    assert star.violation_rate > 0
    assert is_physical(star.draws).all()
    assert len(star.draws) == round(5000 * (1 - star.violation_rate))
    assert not is_physical(
        np.array([[2, 2.1, 0.5], [2, 1, -0.1], [2, 1, 1.1], [np.inf, 1, 0]])
    ).any()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"prior": "hybrid"}, "hybrid prior"),
        ({"min_mmax_msun": 2.5}, "cut on Mmax"),
        ({"mass_prior": "population"}, "population"),
        ({"sound_speed": "monotonic"}, "monotonic"),
        ({"star": STAR | {"sigma_mass_msun": 0.001}}, "mass error of 0.000999"),
        ({"star": STAR | {"correlation": 0.995}}, "correlation"),
    ],
)
def test_what_it_was_not_trained_on_goes_to_exact(changes, words):
    star = one_star(**changes)
    assert star.method == "exact"
    assert words in star.message
    np.testing.assert_array_equal(star.draws, one_star("exact", **changes).draws)


def test_contours_beyond_the_prior_are_flagged():
    inside, edge, far = (one_star(star=STAR | {"radius_km": km}) for km in (11.8, 15.2, 22.0))
    assert not inside.extrapolates
    assert (edge.extrapolates, edge.method) == (True, "cinn")
    assert f"{edge.overlap:.0%}" in edge.message
    assert far.extrapolates
    assert not far.answered
    assert far.spread_dex > 3 * inside.spread_dex


def test_threads_get_the_same_draws():
    contours, settings = Contours.of(Outline(*BANANA.T)), inputs.settings_row(Campaign())
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: load_network().draws(contours, settings), range(6))
    assert all(np.array_equal(first, draws) for draws in others)


def test_the_command_gives_what_python_gives():
    result = CliRunner().invoke(app, ["central", "--json", "--envelope"], catch_exceptions=False)
    found = json.loads(result.stdout)
    assert found.pop("envelope")["iou"] > 0
    assert found == central(Campaign.today()).to_dict()
    assert list(found["stars"][0]["eps_mev_fm3"]) == ["q05", "q16", "q50", "q84", "q95"]
    assert "J0740" in CliRunner().invoke(app, ["central"]).stdout
    assert CliRunner().invoke(app, ["central", "--method", "mcmc"]).exit_code == 2


def test_importing_the_interface_does_not_import_torch():
    code = "import sys, engine.neural.cinn.cores; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_wasserstein_distance_of_gaussians():
    one, other = np.random.default_rng(0).standard_normal((2, 5000, 2)) * [0.2, 0.02]
    assert wasserstein2(one, one + np.array([0.03, 0.04])) == pytest.approx(0.05, rel=1e-3)
    assert wasserstein2(one, other * [1.5, 1]) == pytest.approx(0.1, rel=0.1)


def test_the_stored_results_are_those_of_the_shipped_weights():
    report = load_report("cinn")
    assert (report.size, report.weights_sha256) == ("full", load_card("cinn").sha256)
    assert next(s for s in report.studies if s.key == "coverage").scores["contours"] >= 4000
