"""The weights that simulated measurements give a posterior."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.tasks import Cancel, stop_if
from engine.core.threads import blocks, kernel, thread_map
from engine.core.units import Floats, Ints
from engine.inference.posterior import Posterior
from engine.planning.observing import AnyMeasured
from engine.simulation.measuring import Measured
from engine.simulation.numbers import MeasuredNumber

_REACH_SIGMAS = 5.5
_NODE_SIGMAS = 0.7
_IMPOSSIBLE = np.float32(-1e6)
_CLIFF = 30
_BLOCK = 8192


def log_likelihoods(
    sample: Posterior,
    measured: Sequence[AnyMeasured],
    cancel: Cancel = None,
    into: Floats | None = None,
) -> Floats:
    """(truth, draw): ln of the factor by which the measurements multiply the sample's weights.

    They are added to `into`, if it is given.
    """
    shape = (len(measured[0].value), len(sample.rows))
    out = np.zeros(shape, np.float32) if into is None else into

    def work(part: slice) -> None:
        for each in measured:
            stop_if(cancel)
            add_log_likelihoods(sample, each, part, out[:, part])

    list(thread_map(work, blocks(shape[1], _BLOCK)))
    return out


def add_log_likelihoods(sample: Posterior, measured: AnyMeasured, part: slice, out: Floats) -> None:
    """For the draws `part`, in the caller's thread.

    At a fixed mass ln L is almost a parabola in the measured value, so with many truths it is
    computed at a few values and interpolated.
    """
    exact, step = _evaluator(sample, measured, part), _NODE_SIGMAS * measured.sigma
    nearest = np.rint(measured.value / step)
    nodes = np.unique(nearest[:, None] + [-1, 0, 1])
    if len(nodes) >= len(out) or (isinstance(measured, Measured) and np.ptp(measured.mass_msun)):
        for truth in range(len(out)):
            out[truth] += exact(measured.likelihood(truth))
        return
    if isinstance(measured, Measured):
        at_nodes: AnyMeasured = replace(measured, radius_km=nodes * step)
    else:
        at_nodes = replace(measured, value=nodes * step)
    table = np.array([exact(at_nodes.likelihood(k)) for k in range(len(nodes))])
    if isinstance(measured, Measured) and measured.present:
        # Its density ends at a grid's edge, and a parabola through that cliff would overshoot.
        table = table.clip(np.median(table.max(axis=0)) - _CLIFF)
    offset = (measured.value / step - nearest).astype(np.float32)
    _add_parabolas(out, table, np.searchsorted(nodes, nearest), offset)


def _evaluator(sample: Posterior, measured: AnyMeasured, part: slice) -> Callable[[Any], Floats]:
    """What one outcome adds to ln L of those draws."""
    draws, masses = sample.draws.take(part), sample.campaign.masses
    if isinstance(measured, MeasuredNumber):
        predicted = np.ascontiguousarray(measured.predict(draws).T, np.float32)
        return lambda likelihood: likelihood.of(predicted)
    reach_msun = _REACH_SIGMAS * measured.sigma_mass_msun
    limits = measured.mass_msun.min() - reach_msun, measured.mass_msun.max() + reach_msun
    lines = sample.ensemble.curves.lines.take(sample.rows[part], *limits)
    # A known star has brought the mass prior's factor with it already.
    shift = masses.log_density(draws)
    if known := measured.known:
        shift = -np.maximum(known.log_likelihood(draws, masses.floor_msun), -1e3)
    return lambda star: np.maximum(star.along(lines, masses.floor_msun), _IMPOSSIBLE) + shift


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
