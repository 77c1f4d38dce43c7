"""The `sosi` prior: speed-of-sound interpolation (Annala et al. 2020, Nature Physics 16, 907).

One polytrope of index Gamma_CET reaches 1.1 n0. From there cs^2 is linear in the chemical
potential between four anchors, and ends at 1/3 at 2.6 GeV. The anchors are uniform in mu, and
their cs^2 uniform up to a ceiling that is itself uniform on [0, 1].
"""

import numpy as np
from scipy.special import ndtr

from engine.core.threads import kernel
from engine.core.units import Floats
from engine.eos import chiral
from engine.eos.pqcd import MU_HIGH_MEV
from engine.eos.tables import EosTables
from engine.priors.families import core
from engine.priors.family import Chart, Family

ANCHORS = 4
LATENTS = 2 + 2 * ANCHORS
_CS2_LIMITS = (1e-4, 0.999)


def anchors(latents: Floats, outer: chiral.OuterLayers) -> tuple[Floats, Floats]:
    """(mu in MeV, cs^2), each (draw, ANCHORS + 2), with the two fixed ends."""
    uniform, ones = ndtr(latents), np.ones(len(latents))
    eps, p = (x[:, outer.last] for x in (outer.tables.eps_mev_fm3, outer.tables.p_mev_fm3))
    first_mev = ((eps + p) / chiral.END_FM3)[:, None]
    places = np.column_stack([0 * ones, np.sort(uniform[:, 2 : 2 + ANCHORS]), ones])
    free = (uniform[:, 1:2] * uniform[:, 2 + ANCHORS :]).clip(*_CS2_LIMITS)
    return first_mev + places * (MU_HIGH_MEV - first_mev), np.column_stack(
        [outer.cs2, free, ones / 3]
    )


def parameters(latents: Floats) -> dict[str, Floats]:
    position = ndtr(latents[:, 0])
    mu_mev, cs2 = anchors(latents, chiral.single_polytrope_outer_layers(position, 0))
    return {
        "chiral_position": position,
        "ceiling_cs2": ndtr(latents[:, 1]),
        **{f"anchor{i}_mu_mev": mu_mev[:, i] for i in range(1, ANCHORS + 1)},
        **{f"anchor{i}_cs2": cs2[:, i] for i in range(1, ANCHORS + 1)},
    }


def tables(latents: Floats) -> EosTables:
    """EoS for standard-normal `latents` (draw, LATENTS)."""
    outer = chiral.single_polytrope_outer_layers(ndtr(latents[:, 0]), core.ROWS)
    cs2 = _sound_speed(*anchors(latents, outer), core.ROWS, core.LOG_STEP)
    return core.from_sound_speed(outer, cs2)


@kernel
def _sound_speed(mu_anchors: Floats, cs2_anchors: Floats, rows: int, step: float) -> Floats:
    """cs^2 midway between rows, following d ln mu = cs^2 d ln n."""
    out = np.empty((len(mu_anchors), rows), np.float32)
    for draw in range(len(out)):
        mus, speeds = mu_anchors[draw], cs2_anchors[draw]
        mu, cs2, k, slope, middle = mus[0], speeds[0], -1, 0.0, 0.0
        for row in range(rows):
            middle = max(middle, mu * (1 + cs2 * step / 2))
            while k < len(mus) - 1 and mus[k + 1] <= middle:
                k += 1
                slope = (
                    (speeds[k + 1] - speeds[k]) / (mus[k + 1] - mus[k]) if k < len(mus) - 1 else 0
                )
            out[draw, row] = cs2 = speeds[k] + slope * (middle - mus[k])
            mu *= 1 + cs2 * step * (1 + cs2 * step / 2)
    return out


def _times_ceiling(values: Floats, power: int) -> Floats:
    return np.hstack([values[:, :-ANCHORS], values[:, -ANCHORS:] * values[:, 1:2] ** power])


_CHART = Chart(
    range(2, 2 + ANCHORS),
    lambda uniform: _times_ceiling(uniform, 1),
    lambda points: _times_ceiling(points, -1),
    lambda points: -ANCHORS * np.log(points[:, 1]),
)
FAMILY = Family(
    "sosi",
    "Sound-speed interpolation",
    LATENTS,
    tables,
    parameters,
    ("annala2020",),
    chart=_CHART,
)
