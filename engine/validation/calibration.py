"""Tests of calibration, for any posterior that comes as weighted draws.

Each works on ranks: a rank is the posterior's share below the truth, and is uniform on [0, 1] if
the posterior is right.
"""

import numpy as np
from scipy.stats import binom

from engine.core.statistics import effective_size
from engine.core.units import Floats

LEVELS = np.arange(1, 20) / 20


def rank(values: Floats, weight: Floats, truth: Floats, generator: np.random.Generator) -> Floats:
    """Of `truth` (column) among `values` (draw, column).

    It is spread at random over the gap between two draws, so few draws do not make it uneven.
    """
    size, below = effective_size(weight), weight @ (values < truth) / weight.sum()
    return (below * size + generator.random(np.shape(truth))) / (size + 1)


def joint_rank(
    values: Floats, weight: Floats, truth: Floats, point: Floats, generator: np.random.Generator
) -> float:
    """TARP (Lemos et al. 2023): the share of draws that are closer to `point` than the truth is.

    `point` may depend on the data, but not on the truth.
    """
    distances = np.linalg.norm(values - point, axis=1)[:, None]
    return float(rank(distances, weight, np.linalg.norm([truth - point], axis=1), generator)[0])


def coverage(ranks: Floats, levels: Floats = LEVELS) -> Floats:
    """(level, column): the share of truths inside each equal-tailed interval."""
    return (abs(2 * ranks - 1) < levels[:, None, None]).mean(axis=1)


def joint_coverage(joint_ranks: Floats) -> Floats:
    """(level): the share of truths inside each of TARP's regions."""
    return (joint_ranks < LEVELS[:, None]).mean(axis=1)


def calibration_error(ranks: Floats) -> Floats:
    """The CCE of each column: the mean over levels of |found - nominal| / nominal."""
    return (abs(coverage(ranks) / LEVELS[:, None] - 1)).mean(axis=0)


def chance_error(cases: int) -> float:
    """The mean CCE of a perfect posterior, from the finite number of cases alone."""
    return float(np.sqrt(2 / np.pi * (1 - LEVELS) / LEVELS / cases).mean())


def sampling_band(share: Floats, cases: int, confidence: float = 0.95) -> tuple[Floats, Floats]:
    """The binomial interval in which an observed share falls if `share` is the true one."""
    low, high = binom.interval(confidence, cases, share)
    return low / cases, high / cases


def rank_histogram(ranks: Floats, bins: int) -> Floats:
    """The share of all ranks in each bin."""
    return np.histogram(ranks, bins, (0, 1))[0] / ranks.size
