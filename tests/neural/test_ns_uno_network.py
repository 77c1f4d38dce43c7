import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from engine.cli import app
from engine.core.runs import offsets
from engine.neural.ns_uno.examples import Truths
from engine.neural.ns_uno.flow import NODES
from engine.neural.ns_uno.network import Network, load_network
from engine.neural.ns_uno.nodes import NODES_FM3, log_p_at_nodes, solve_nodes
from engine.neural.ns_uno.posterior import shipped_network
from engine.neural.ns_uno.spline import PARAMETERS, invert, spline
from engine.neural.ns_uno.train import RECIPES, batch_loss, make_batch
from engine.simulation import mocks
from engine.simulation.clouds import Clouds
from engine.validation.ns_uno.accuracy import rebuilding_errors


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def context(clouds):
    with torch.no_grad():
        return shipped_network().context(clouds, np.zeros(len(clouds), int), None).cpu().numpy()


def test_a_tiny_training_lowers_the_loss_and_writes_usable_weights(tmp_path, generator):
    arguments = ["train", "ns-uno", "--configuration", "tiny", "--out", str(tmp_path), "--json"]
    loss = json.loads(CliRunner().invoke(app, arguments).stdout)["scores"]["loss"]
    assert loss[-1] < loss[0] - 5
    log_p = load_network(tmp_path)[0].draw(Clouds.of_stars([]), "gp", 50, generator)
    assert (np.diff(log_p) > 0).all()


@pytest.mark.parametrize("wrong", [["ns-un"], ["ns-uno", "--configuration", "papers"]])
def test_an_unknown_model_or_configuration_is_a_plain_mistake(wrong, tmp_path):
    result = CliRunner().invoke(app, ["train", *wrong, "--out", str(tmp_path)])
    assert result.exit_code == 2
    assert "did you mean" in result.stderr


def of_samples(samples, mask):
    """From padded `samples` (campaign, star, sample, 2); `mask` marks the real ones."""
    counts = mask.sum(axis=2)
    sizes, mean = counts[counts > 0], samples[mask].astype(float)
    first_star, weight = offsets((counts > 0).sum(axis=1)), np.repeat(1 / sizes, sizes)
    return Clouds(first_star, offsets(sizes), weight, mean, np.zeros((len(mean), 3)))


@pytest.mark.parametrize("stars", [1, 3, 40])
def test_order_and_padding_change_nothing(stars, generator):
    samples = generator.normal((1.5, 12), (0.1, 0.4), (1, stars, 50, 2))
    mask = np.arange(50) < generator.integers(10, 51, (1, stars, 1))
    alone = context(of_samples(samples, mask))
    padded, real = np.full((2, stars + 5, 70, 2), np.nan), np.zeros((2, stars + 5, 70), bool)
    padded[1, :stars, :50], real[1, :stars, :50] = samples[0], mask[0]
    for axis in (1, 2):
        order = generator.permutation(real.shape[axis])
        padded, real = padded.take(order, axis), real.take(order, axis)
    together = context(of_samples(padded, real))
    np.testing.assert_allclose(together[1:], alone, atol=1e-3)
    np.testing.assert_allclose(together[:1], context(Clouds.of_stars([])), atol=1e-3)


def test_samples_of_a_cloud_read_like_the_cloud(generator):
    clouds = mocks.realistic_clouds(np.array([4]), generator).shifted(np.tile([1.5, 12], (4, 1)))
    samples = clouds.sample(20_000, generator)[None]
    sampled = of_samples(samples, np.ones(samples.shape[:3], bool))
    effect = np.linalg.norm(context(clouds) - context(Clouds.of_stars([])))
    assert np.linalg.norm(context(sampled) - context(clouds)) < 0.05 * effect


def test_the_density_is_that_of_the_draws(generator):
    network = shipped_network()
    given = network.tensor(context(Clouds.of_stars([])))
    z = network.tensor(0.5 * generator.standard_normal((1, 1, NODES)))
    # Copies of one latent, so that one backward pass gives the triangular Jacobian's diagonal.
    copies = z.repeat(1, NODES, 1).requires_grad_()
    y = network.flow.sample(copies, given)
    slopes = torch.autograd.grad(y.diagonal().sum(), copies)[0][0].diagonal()
    expected = torch.distributions.Normal(0, 1).log_prob(z[0, 0]) - slopes.log()
    torch.testing.assert_close(
        network.flow.log_density(y[:1], given)[0], expected, atol=5e-3, rtol=0
    )


def test_the_compiled_inverse_undoes_zukos_spline():
    torch.manual_seed(0)
    knots, z = 2 * torch.randn(5000, PARAMETERS), torch.linspace(-7, 7, 5000)
    expected = spline(knots.double()).inv(z.double())
    torch.testing.assert_close(invert(knots, z).double(), expected, atol=2e-3, rtol=0)
    assert (invert(knots, z) - expected).abs().median() < 1e-6


def test_the_papers_penalty_has_a_gradient():
    batch = make_batch(Truths.of("gp", 200, 1), [200], 8, np.random.default_rng(0))
    gradients = []
    for penalty in (0.0, 0.7):
        torch.manual_seed(0)
        network = Network(replace(RECIPES["paper"].architecture, penalty=penalty, flow_width=8))
        batch_loss(network, batch, np.random.default_rng(0)).backward()
        gradients.append(network.flow.last.bias.grad)
    assert (gradients[1] - gradients[0]).abs().max() > 1e-3


@pytest.mark.parametrize("prior", ["gp", "polytrope", "sosi"])
def test_nodes_keep_the_radius_and_the_maximum_mass(prior):
    within = rebuilding_errors(prior, 4000, seed=3) <= (0.03, 0.01)
    assert (within.mean(axis=0) >= 0.99).all()


def test_acausal_and_falling_draws_are_dropped():
    log_p = np.repeat(Truths.of("gp", 1, 3).log_p, 3, axis=0)
    log_p[1] += 4 * (NODES_FM3 > 0.24)
    log_p[2, 10] = log_p[2, 8]
    solved, rows = solve_nodes(log_p, "gp", np.zeros(3))
    assert rows.tolist() == [0]
    np.testing.assert_allclose(log_p_at_nodes(solved.tables), log_p[:1], atol=0.01)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(generator):
    clouds = mocks.narrow_clouds(np.array([5]), generator).shifted(np.tile([1.5, 12], (5, 1)))
    cuda, cpu = (
        load_network()[0].to(device).draw(clouds, "gp", 500, np.random.default_rng(0))
        for device in ("cuda", "cpu")
    )
    assert np.median(abs(cuda - cpu)) < 1e-3
