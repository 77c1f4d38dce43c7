"""The `polytrope` prior: five segments p ~ n^Gamma, of which the first is the chiral-EFT band.

The other four have Gamma uniform on [0.05, 8], and three breaks uniform between 1.1 and 8 n0. A
draw is rejected if sound reaches the speed of light in a stable star, or anywhere below a chemical
potential of 1.7 GeV. Beyond both, the sound speed is capped just under that of light.
"""

import math

import numpy as np
from scipy.special import ndtr

from engine.core.threads import kernel
from engine.core.units import N0_FM3, Bools, Floats
from engine.eos import chiral
from engine.eos.tables import EosTables
from engine.priors.families import core
from engine.priors.family import CAPPED_CS2, Chart, Family

GAMMA = (0.05, 8.0)
BREAKS_FM3 = (chiral.END_FM3, 8 * N0_FM3)
LATENTS = 8
CAUSAL_BELOW_MEV = 1700.0
_EPS_AT_START_MEV_FM3 = 168.0  # to 0.3% across the band
# No draw with less pressure than this at 6 n0 reaches 1.4 M_sun; the softest that do have 45.
_TOO_SOFT_MEV_FM3, _TOO_SOFT_AT_FM3 = 30.0, 6 * N0_FM3


def screen(latents: Floats) -> Bools:
    """False for the nine draws in ten that can be rejected without solving them."""
    uniform, (gamma, breaks) = ndtr(latents[:, 0]), _segments(latents)
    p = chiral.band_pressure_mev_fm3(uniform, chiral.END_FM3)
    ends = core.N_FM3[np.column_stack([breaks, np.full(len(p), core.ROWS)]).astype(int)]
    return _screen(gamma, ends, chiral.END_FM3, _EPS_AT_START_MEV_FM3, p)


def _segments(latents: Floats) -> tuple[Floats, Floats]:
    """Gamma (draw, 4), and the core rows of the breaks (draw, 3)."""
    uniform = ndtr(latents[:, 1:])
    breaks_fm3 = BREAKS_FM3[0] + np.sort(uniform[:, 4:]) * (BREAKS_FM3[1] - BREAKS_FM3[0])
    return GAMMA[0] + uniform[:, :4] * (GAMMA[1] - GAMMA[0]), core.nearest_row(breaks_fm3)


def parameters(latents: Floats) -> dict[str, Floats]:
    gamma, breaks = _segments(latents)
    return {
        "chiral_position": ndtr(latents[:, 0]),
        **{f"gamma{i}": x for i, x in enumerate(gamma.T, 1)},
        **{f"break{i}_fm3": x for i, x in enumerate(core.N_FM3[breaks.T.astype(int)], 1)},
    }


def tables(latents: Floats) -> EosTables:
    """EoS for standard-normal `latents` (draw, LATENTS)."""
    outer = chiral.outer_layers(ndtr(latents[:, 0]), core.ROWS)
    gamma, breaks = _segments(latents)
    eps, p = (x[:, outer.last] for x in (outer.tables.eps_mev_fm3, outer.tables.p_mev_fm3))
    cs2 = _sound_speed(gamma, breaks, p / eps, core.ROWS, core.LOG_STEP, CAPPED_CS2)
    return core.from_sound_speed(outer, cs2)


def _points(uniform: Floats) -> Floats:
    """ln n at each break, and the rise of ln p up to it in place of the Gamma before it."""
    log_n = np.log1p(uniform[:, 5:] * (BREAKS_FM3[1] / BREAKS_FM3[0] - 1))
    rises = (GAMMA[0] + uniform[:, 1:4] * (GAMMA[1] - GAMMA[0])) * np.diff(log_n, prepend=0)
    return np.column_stack([uniform[:, 0], rises.cumsum(axis=1), uniform[:, 4], log_n])


def _uniforms(points: Floats) -> Floats:
    gamma = np.diff(points[:, 1:4], prepend=0) / np.diff(points[:, 5:], prepend=0)
    slopes = (gamma - GAMMA[0]) / (GAMMA[1] - GAMMA[0])
    breaks = np.expm1(points[:, 5:]) / (BREAKS_FM3[1] / BREAKS_FM3[0] - 1)
    return np.column_stack([points[:, 0], slopes, points[:, 4], breaks])


def _log_density(points: Floats) -> Floats:
    return (points[:, 5:] - np.log(np.diff(points[:, 5:], prepend=0))).sum(axis=1)


@kernel
def _sound_speed(
    gamma: Floats, breaks: Floats, p_over_eps: Floats, rows: int, step: float, cap: float
) -> Floats:
    """The cs^2 between rows that raises p by exp(Gamma step): dp / deps on the polytrope."""
    out = np.empty((len(gamma), rows), np.float32)
    d_n = math.expm1(step)
    for draw in range(len(gamma)):
        eps, p, row = 1.0, p_over_eps[draw], 0
        for segment, index in enumerate(gamma[draw]):
            d_p = math.expm1(index * step)
            work = (1 + d_n) * (
                math.expm1((index - 1) * step) / (index - 1) if index != 1 else step
            )
            while row < (breaks[draw, segment] if segment < breaks.shape[1] else rows):
                d_eps = d_n * eps + work * p
                rise = min(d_p * p, cap * d_eps)
                out[draw, row] = rise / d_eps
                eps, p, row = eps + d_eps, p + rise, row + 1
    return out


@kernel
def _screen(
    gamma: Floats, ends: Floats, n_start: float, eps_start: float, p_start: Floats
) -> Bools:
    keep = np.ones(len(gamma), np.bool_)
    for draw in range(len(gamma)):
        n, p, mu = n_start, p_start[draw], (eps_start + p_start[draw]) / n_start
        for k in range(gamma.shape[1]):
            index, end = gamma[draw, k], ends[draw, k]
            # Along a polytrope cs^2 = drive / mu, and drive = Gamma p / n is linear in mu.
            drive, growth = index * p / n, (end / n) ** (index - 1)
            mu_end = mu + drive * (growth - 1) / (index - 1)
            if end > n and max(drive - mu, drive * growth - mu_end) > 0:
                mu_light = mu if drive > mu else mu + (mu - drive) / (index - 2)
                keep[draw] = mu_light > CAUSAL_BELOW_MEV
                break
            if (
                n < _TOO_SOFT_AT_FM3 <= end
                and p * (_TOO_SOFT_AT_FM3 / n) ** index < _TOO_SOFT_MEV_FM3
            ):
                keep[draw] = False
                break
            n, p, mu = end, p * growth * end / n, mu_end
    return keep


FAMILY = Family(
    "polytrope",
    "Piecewise polytropes",
    LATENTS,
    tables,
    parameters,
    (),
    screen,
    10_240,
    Chart(range(5, 8), _points, _uniforms, _log_density),
)
