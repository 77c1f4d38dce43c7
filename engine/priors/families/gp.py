"""The `gp` prior: a Gaussian process in phi = -ln(1 / cs^2 - 1) over baryon density.

It follows Gorda, Komoltsev & Kurkela 2023 (ApJ 950, 107): a squared-exponential kernel whose
mean, variance and length are drawn anew for each EoS. The process is conditioned on the sound
speed and its slope at the end of the chiral-EFT band, so it continues the band smoothly.

White noise smoothed by a Gaussian of width l / sqrt(2) has exactly this kernel, so a draw is a
sum of evenly spaced bumps and needs no Cholesky factor for its own length l.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from engine.core.threads import kernel
from engine.core.units import N0_FM3, Floats
from engine.eos import chiral
from engine.eos.tables import EosTables
from engine.priors.families import core
from engine.priors.family import Family

# Truncated normals: mean, standard deviation, lower and upper limit.
MEAN_CS2 = (0.5, 0.25, 0.001, 0.999)
VARIANCE = (1.25, 0.2, 0.25, 2.25)
LENGTH_N0 = (1.0, 0.25, 0.4, 1.6)

_BUMP_SPACING = 0.75  # in lengths; the variance then ripples by 3e-4
_TAPS = 8
_PHASES = 2048
_BUMPS = math.ceil(np.ptp(core.N_FM3) / N0_FM3 / LENGTH_N0[2] / _BUMP_SPACING) + _TAPS
LATENTS = 4 + _BUMPS


def tables(latents: Floats) -> EosTables:
    """EoS for standard-normal `latents` (draw, LATENTS)."""
    outer = chiral.outer_layers(ndtr(latents[:, 0]), core.ROWS)
    slope_fm3 = outer.cs2_slope / (1 - outer.cs2) / chiral.END_FM3
    phi = process(latents[:, 1:], _logit(outer.cs2), slope_fm3, core.N_FM3)
    cs2 = np.minimum(1 / (1 + np.exp(-phi)), 0.999)
    return core.from_sound_speed(outer, (cs2[:, 1:] + cs2[:, :-1]) / 2)


def process(latents: Floats, first_phi: Floats, slope_fm3: Floats, n_fm3: Floats) -> Floats:
    """phi (draw, density) that has this value and slope at `n_fm3[0]`; `n_fm3[1]` is close by."""
    mean_cs2, variance, length_n0 = _hyperparameters(latents).values()
    mean = _logit(mean_cs2)[:, None].astype(np.float32)
    amplitude, length_fm3 = np.sqrt(variance), length_n0 * N0_FM3
    lengths = (n_fm3 - n_fm3[0]).astype(np.float32) / length_fm3[:, None].astype(np.float32)
    heights = (latents[:, 3:] * amplitude[:, None]).astype(np.float32)
    free = mean + _sum_bumps(heights, lengths, _BUMP_TABLE)
    # Matheron's rule: the kernel carries the misses at the first density along the draw.
    miss = first_phi[:, None].astype(np.float32) - free[:, :1]
    slope_miss = (slope_fm3 * length_fm3)[:, None].astype(np.float32)
    slope_miss -= (free[:, 1:2] - free[:, :1]) / lengths[:, 1:2]
    return free + (miss + slope_miss * lengths) * np.exp(-np.minimum(lengths**2 / 2, 30))


def parameters(latents: Floats) -> dict[str, Floats]:
    return {"chiral_position": ndtr(latents[:, 0]), **_hyperparameters(latents[:, 1:])}


def _hyperparameters(latents: Floats) -> dict[str, Floats]:
    ranges = {"mean_cs2": MEAN_CS2, "variance": VARIANCE, "length_n0": LENGTH_N0}
    return {key: _truncated_normal(latents[:, i], *ranges[key]) for i, key in enumerate(ranges)}


def _logit(x: Floats) -> Floats:
    return np.log(x / (1 - x))


def _truncated_normal(z: Floats, mean: float, sigma: float, low: float, high: float) -> Floats:
    below, above = ndtr((low - mean) / sigma), ndtr((high - mean) / sigma)
    return mean + sigma * ndtri(below + (above - below) * ndtr(z))


def _bump_table() -> Floats:
    """Weights (phase, tap) of the nearest bumps, for a point `phase` of the way between two."""
    phase = (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    weights = np.exp(-(((phase + _TAPS // 2 - 1 - np.arange(_TAPS)) * _BUMP_SPACING) ** 2))
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


_BUMP_TABLE = _bump_table()


@kernel
def _sum_bumps(heights: Floats, lengths: Floats, table: Floats) -> Floats:
    out = np.empty_like(lengths)
    for draw in range(lengths.shape[0]):
        for row in range(lengths.shape[1]):
            place = np.uint32(lengths[draw, row] * np.float32(_PHASES / _BUMP_SPACING))
            first, phase = place // np.uint32(_PHASES), place % np.uint32(_PHASES)
            total = np.float32(0)
            for tap in range(_TAPS):
                total += heights[draw, first + np.uint32(tap)] * table[phase, tap]
            out[draw, row] = total
    return out


FAMILY = Family("gp", "Gaussian process", LATENTS, tables, parameters, ("gorda2023",))
