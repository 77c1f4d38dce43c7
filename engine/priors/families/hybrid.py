"""The `hybrid` prior: `gp` matter, a first-order transition, then a constant sound speed.

The dense phase follows Alford, Han & Prakash 2013 (PRD 88, 083013). The onset density, the
relative jump in density and the sound speed are uniform over the ranges below. A large jump gives
twin stars, and a late onset leaves every stable star hadronic.
"""

import numpy as np
from scipy.special import ndtr

from engine.core.threads import kernel
from engine.core.units import N0_FM3, Floats
from engine.eos.tables import EosTables
from engine.priors.families import core, gp
from engine.priors.family import Family

ONSET_FM3 = (1.5 * N0_FM3, 6 * N0_FM3)
JUMP = (0.05, 1.0)
CS2 = (1 / 3, 0.999)
LATENTS = 3 + gp.LATENTS


def tables(latents: Floats) -> EosTables:
    """EoS for standard-normal `latents` (draw, LATENTS)."""
    out = gp.tables(latents[:, 3:])
    onset_fm3, jump, cs2 = _transition(latents).values()
    onset_row = out.n_fm3.shape[1] - 1 - core.ROWS + core.nearest_row(onset_fm3)
    _replace_core(onset_row, jump, cs2, out.n_fm3, out.eps_mev_fm3, out.p_mev_fm3)
    return out


def parameters(latents: Floats) -> dict[str, Floats]:
    return _transition(latents) | gp.parameters(latents[:, 3:])


def _transition(latents: Floats) -> dict[str, Floats]:
    ranges = {"onset_fm3": ONSET_FM3, "jump": JUMP, "dense_cs2": CS2}
    return {
        key: np.interp(ndtr(latents[:, i]), (0, 1), ranges[key]) for i, key in enumerate(ranges)
    }


@kernel
def _replace_core(
    onset_row: Floats, jump: Floats, cs2: Floats, n: Floats, eps: Floats, p: Floats
) -> None:
    rows = n.shape[1]
    for draw in range(len(n)):
        first = int(onset_row[draw]) + 1
        c, p_onset = cs2[draw], p[draw, first - 1]
        density = n[draw, first - 1] * (1 + jump[draw])
        w = w_onset = (eps[draw, first - 1] + p_onset) * (1 + jump[draw])  # eps + p, at equal mu
        # Steps in ln n grow linearly, since the stars change fastest just above the jump.
        steps = rows - 1 - first
        unit = 2 * np.log(n[draw, -1] / density) / (steps * (steps + 1))
        n_growth, w_growth = np.exp(unit), np.exp(unit * (1 + c))
        n_ratio, w_ratio = n_growth, w_growth
        for row in range(first, rows):
            n[draw, row] = density
            p[draw, row] = p_onset + (w - w_onset) * (c / (1 + c))
            eps[draw, row] = w - p[draw, row]
            density, w = density * n_ratio, w * w_ratio
            n_ratio, w_ratio = n_ratio * n_growth, w_ratio * w_growth


FAMILY = Family(
    "hybrid",
    "First-order phase transition",
    LATENTS,
    tables,
    parameters,
    ("gorda2023", "alford2013"),
)
