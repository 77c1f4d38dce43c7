"""Statistics of weighted samples and of densities on grids."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.core.tables import plain
from engine.core.threads import kernel
from engine.core.units import Floats, Ints


def effective_size(weight: Floats) -> float:
    """Kish's effective sample size, (sum w)^2 / sum w^2."""
    squares = float(np.square(weight).sum())
    return float(weight.sum()) ** 2 / squares if squares > 0 else 0.0


def weighted_quantiles(values: Floats, weight: Floats, fractions: Sequence[float]) -> Floats:
    """The first sorted values at which the cumulative weight reaches `fractions`."""
    return np.quantile(values, fractions, weights=weight, method="inverted_cdf")


FRACTIONS = (0.05, 0.16, 0.5, 0.84, 0.95)
# A weight this far under the largest, in ln, counts as none: float32 could not square it.
_LOG_RANGE = 30.0


def interval_fractions(level: float) -> Sequence[float]:
    """The lower end, median and upper end of an equal-tailed interval."""
    return (1 - level) / 2, 0.5, (1 + level) / 2


def normalised(log_weight: Floats) -> tuple[Ints, Floats, float]:
    """The rows that count, their float32 weights, which sum to 1, and ln of the sum before."""
    top = float(log_weight.max(initial=-math.inf))
    rows, below_top = _near_top(log_weight, top, _LOG_RANGE)
    weights = np.exp(below_top, out=below_top)
    total = float(weights.sum()) or 1.0
    weights /= total
    return rows, weights, top + math.log(total)


@kernel
def _near_top(values: Floats, top: float, reach: float) -> tuple[Ints, Floats]:
    rows, below = np.empty(len(values) + 1, np.int64), np.empty(len(values) + 1, np.float32)
    count = np.uint64(0)
    for i in range(len(values)):
        rows[count], below[count] = i, values[i] - top
        count += np.uint64(values[i] > top - reach)
    return rows[:count], below[:count]


def grid_quantiles(axis: Floats, density: Floats, fractions: Sequence[float]) -> Floats:
    """Of a density at evenly spaced nodes, which `axis` labels."""
    cumulative = np.append(0, np.cumsum(density[1:] + density[:-1], dtype=float))
    return np.interp(fractions, cumulative / cumulative[-1], axis)


def densest_first(density: Floats, probability: Floats | None = None) -> tuple[Floats, Floats]:
    """The cells' densities in falling order, and the share of the probability down to each.

    A cell's `probability` is by default in proportion to its density.
    """
    if probability is None:
        ranked = each = np.sort(density, axis=None)[::-1]
    else:
        order = np.argsort(-density, axis=None)
        ranked, each = density.ravel()[order], probability.ravel()[order]
    cumulative = np.cumsum(each, dtype=float)
    return ranked, cumulative / max(cumulative[-1], 1e-300)


def credible_level(
    at: Floats | float, density: Floats, probability: Floats | None = None
) -> Floats:
    """The share of the probability in the cells that are denser than `at`."""
    ranked, share = densest_first(density, probability)
    return np.append(0, share)[np.searchsorted(-ranked, np.negative(at))]


def named_quantiles(values: Floats) -> dict[str, Any]:
    """{"q05": ..., "q95": ...} from values at `FRACTIONS`, with None for NaN."""
    return {f"q{100 * q:02.0f}": value for q, value in zip(FRACTIONS, plain(values), strict=True)}


def evenly_chosen(
    weight: Floats, count: int, generator: np.random.Generator
) -> tuple[Ints, Floats]:
    """Systematic resampling: the rows chosen, and how far through its weight each pick fell."""
    cumulative = np.cumsum(weight, dtype=float)
    marks = (np.arange(count) + generator.random()) * (cumulative[-1] / count)
    rows = np.searchsorted(cumulative[:-1], marks)
    return rows, 1 - (cumulative[rows] - marks) / weight[rows]


def generator_for(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"seed = {seed!r}: expected 0 or more")
    return np.random.default_rng(seed)
