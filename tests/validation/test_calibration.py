"""The diagnostics, on a Gaussian model whose posterior is known."""

import numpy as np
import pytest

from engine.validation import calibration
from engine.validation.calibration import LEVELS
from tests.reference import FOUR_SIGMA

CASES, DRAWS, COLUMNS = 3000, 40, 3


def ranks(bias=0.0, width=1.0, weighted=False):
    generator = np.random.default_rng(0)
    single, joint = [], []
    for _ in range(CASES):
        mean, point = generator.standard_normal((2, COLUMNS))
        truth = mean + generator.standard_normal(COLUMNS)
        z = generator.standard_normal((DRAWS, COLUMNS)) * (1.2 if weighted else 1)
        weight = np.exp(-weighted * (z**2).sum(axis=1) * (1 - 1.2**-2) / 2)
        values = mean + bias + width * z
        single.append(calibration.rank(values, weight, truth, generator))
        joint.append(calibration.joint_rank(values, weight, truth, point + 1, generator))
    return np.array(single), np.array(joint)


def within_band(found):
    low, high = calibration.sampling_band(LEVELS, CASES, 1 - FOUR_SIGMA)
    return bool(((low <= found) & (found <= high)).all())


@pytest.mark.parametrize("weighted", [False, True])
def test_a_right_posterior_passes(weighted):
    single, joint = ranks(weighted=weighted)
    assert within_band(calibration.coverage(single).mean(axis=1))
    assert within_band(calibration.joint_coverage(joint))
    assert calibration.calibration_error(single).mean() < 3 * calibration.chance_error(CASES)
    np.testing.assert_allclose(calibration.rank_histogram(single, 5), 0.2, atol=0.025)


@pytest.mark.parametrize(
    ("fault", "fullest_bins"),
    [({"bias": 0.7}, {0}), ({"width": 0.7}, {0, 4}), ({"width": 1.4}, {2})],
    ids=["biased", "too narrow", "too wide"],
)
def test_a_wrong_posterior_fails_every_test(fault, fullest_bins):
    single, joint = ranks(**fault)
    assert not within_band(calibration.coverage(single).mean(axis=1))
    assert not within_band(calibration.joint_coverage(joint))
    assert calibration.calibration_error(single).mean() > 0.1
    histogram = calibration.rank_histogram(single, 5)
    assert histogram.argmax() in fullest_bins and histogram.max() > 0.25
