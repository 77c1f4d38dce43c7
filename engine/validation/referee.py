"""The exact posterior for thousands of mock campaigns, at a fraction of the usual cost."""

from collections.abc import Sequence

import numpy as np

from engine.core.statistics import effective_size
from engine.core.units import Floats, Ints
from engine.draws.draws import Draws
from engine.observations.kinds import MassRadius
from engine.stars.branches import MIN_MASS_MSUN

Star = Sequence[tuple[float, MassRadius]]
"""A star's density, as a weighted sum of parts."""

_FIRST_BLOCK, _LARGEST_BLOCK = 1000, 16_000
_ROULETTE_BELOW = 7.0


def exact_weights(
    library: Draws,
    stars: Sequence[Star],
    wanted_ess: float,
    generator: np.random.Generator,
    min_mmax_msun: float = 0.0,
) -> tuple[Ints, Floats]:
    """Draws of `library` and their weights, from as much of it as `wanted_ess` needs.

    After each star, a draw whose weight is under e^-7 of the best survives with a chance in
    proportion, and takes that weight. Like the thinning of the exact method this adds no bias,
    and the ESS counts the noise that it adds.
    """
    # The heaviest star first, then others from across the range, to rule draws out early.
    by_mass = sorted(stars, key=lambda star: -star[0][1].heaviest_mass_msun[0])
    ordered = [by_mass[i] for i in np.argsort(np.arange(len(stars)) * 0.618 % 1)]
    draws, log_weight, weight, done = np.empty(0, int), np.empty(0), np.empty(0), 0
    while done < len(library) and effective_size(weight) < wanted_ess:
        stop = min(done + min(max(done // 2, _FIRST_BLOCK), _LARGEST_BLOCK), len(library))
        alive = done + np.flatnonzero(library.mmax_msun[done:stop] >= min_mmax_msun)
        kept, log_w = _survivors(library, alive, ordered, generator)
        draws, log_weight, done = np.r_[draws, kept], np.r_[log_weight, log_w], stop
        weight = np.exp(np.maximum(log_weight - log_weight.max(initial=-1e30), -60))
    counted = weight > 1e-7
    return draws[counted], weight[counted]


def _survivors(
    library: Draws, alive: Ints, stars: Sequence[Star], generator: np.random.Generator
) -> tuple[Ints, Floats]:
    lines, log_w = library.curves.lines.take(alive), np.zeros(len(alive))
    for star in stars:
        parts = [np.log(w) + part.along(lines, MIN_MASS_MSUN) for w, part in star]
        log_w += np.logaddexp.reduce(parts)
        floor = log_w.max(initial=-1e30) - _ROULETTE_BELOW
        if (log_w < floor).sum() > 0.3 * len(alive):  # or else copying costs more than it saves
            kept = np.flatnonzero(log_w > floor - generator.exponential(size=len(alive)))
            alive, log_w, lines = alive[kept], np.maximum(log_w[kept], floor), lines.take(kept)
    return alive, log_w
