"""The weights that simulated measurements give a posterior."""

import numpy as np

from engine.core.tasks import Cancel, stop_if
from engine.core.threads import blocks, kernel, thread_map
from engine.core.units import Floats, Ints
from engine.inference.posterior import Posterior
from engine.observations.kinds import GaussianStar, StarDensity
from engine.simulation.measuring import Measured

_REACH_SIGMAS = 5.5
_NODE_SIGMAS = 0.7
_IMPOSSIBLE = np.float32(-1e6)
_BLOCK = 8192


def log_likelihoods(
    sample: Posterior, measured: list[Measured], cancel: Cancel = None, into: Floats | None = None
) -> Floats:
    """(truth, draw): ln of the factor by which the measurements multiply the sample's weights.

    They are added to `into`, if it is given.
    """
    shape = (len(measured[0].radius_km), len(sample.rows))
    out = np.zeros(shape, np.float32) if into is None else into

    def work(part: slice) -> None:
        for each in measured:
            stop_if(cancel)
            add_log_likelihoods(sample, each, part, out[:, part])

    list(thread_map(work, blocks(shape[1], _BLOCK)))
    return out


def add_log_likelihoods(sample: Posterior, measured: Measured, part: slice, out: Floats) -> None:
    """For the draws `part`, in the caller's thread.

    At a fixed mass ln L is almost a parabola in the measured radius, so with many truths it is
    computed at a few radii and interpolated.
    """
    reach_msun = _REACH_SIGMAS * measured.sigma_mass_msun
    limits = measured.mass_msun.min() - reach_msun, measured.mass_msun.max() + reach_msun
    lines = sample.ensemble.curves.lines.take(sample.rows[part], *limits)
    draws, masses = sample.draws.take(part), sample.campaign.masses
    mass = (float(measured.mass_msun[0]), measured.sigma_mass_msun)
    # A known star has brought the mass prior's factor with it already.
    shift = masses.log_density(draws)
    if known := measured.known:
        shift = -np.maximum(known.log_likelihood(draws, masses.floor_msun), -1e3)

    def exact(star: StarDensity) -> Floats:
        return np.maximum(star.along(lines, masses.floor_msun), _IMPOSSIBLE) + shift

    step_km = _NODE_SIGMAS * measured.sigma_radius_km
    nearest = np.rint(measured.radius_km / step_km)
    nodes = np.unique(nearest[:, None] + [-1, 0, 1])
    if len(nodes) >= len(out) or np.ptp(measured.mass_msun) > 0 or measured.present:
        for truth in range(len(out)):
            out[truth] += exact(measured.star(truth))
        return
    stars = (GaussianStar(*mass, node * step_km, measured.sigma_radius_km) for node in nodes)
    offset = (measured.radius_km / step_km - nearest).astype(np.float32)
    _add_parabolas(out, np.array(list(map(exact, stars))), np.searchsorted(nodes, nearest), offset)


@kernel
def _add_parabolas(out: Floats, table: Floats, middle: Ints, offset: Floats) -> None:
    for truth in range(len(out)):
        x, half = offset[truth], np.float32(0.5)
        below, at, above = table[middle[truth] - 1], table[middle[truth]], table[middle[truth] + 1]
        for i in range(len(at)):
            fall, rise = below[i] - at[i], above[i] - at[i]
            out[truth, i] += at[i] + half * x * (rise - fall + x * (rise + fall))


def updated(weights: Floats, log_likelihood: Floats) -> tuple[Ints, Floats, float]:
    """The draws that still count, their weights, which sum to 1, and ln of the mean likelihood."""
    top = log_likelihood.max()
    kept = np.flatnonzero(log_likelihood > top - 25)
    found = weights[kept] * np.exp(log_likelihood[kept] - top)
    total = found.sum()
    counts = np.flatnonzero(found > total * np.float32(1e-3 / len(weights)))
    return kept[counts], found[counts] / total, float(top) + float(np.log(total, dtype=float))
