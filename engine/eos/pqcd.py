"""The constraint from perturbative QCD (Komoltsev & Kurkela 2022, PRL 128, 202701).

A point (n, eps, p) must connect, stably and causally, to pQCD at mu = 2.6 GeV. The weight is the
fraction of renormalisation scales X, log-uniform on [1/2, 2], for which it does (Gorda,
Komoltsev & Kurkela 2023, ApJ 950, 107).

For three massless flavours, with mu the baryon chemical potential and the scale Q = 2 X mu / 3:

    p = mu^4 / (108 pi^2) [1 - 0.637 a - (0.875 + 0.304 ln a + 0.912 ln 2X) a^2 + 0.484816 a^3]
    a = alpha_s = 4 pi / (9 L) [1 - 64 ln L / (81 L)],   L = ln(Q^2 / Lambda^2), Lambda = 378 MeV

Causality is d ln n / d ln mu >= 1. So from (mu, n, p) to (mu_H, n_H, p_H) it needs

    n / mu < (p_H - p) / A < n_H / mu_H,   A = (mu_H^2 - mu^2) / 2
"""

import numpy as np

from engine.core.threads import inline, kernel
from engine.core.units import HBAR_C_MEV_FM, Floats
from engine.eos.tables import EosTables

MU_HIGH_MEV = 2600.0
_PER_GEV2 = 0.777632  # 1 / (3 Lambda)^2
_SCALES = 2.0 ** (2 * (np.arange(256) + 0.5) / 256 - 1)


def high_density_limit(scale: Floats) -> tuple[Floats, Floats]:
    """(n in fm^-3, p in MeV fm^-3) at 2.6 GeV, for X = `scale`."""
    # n = dp / dmu by a complex step, which includes the running of the coupling.
    mu_mev = MU_HIGH_MEV + 1e-6j
    log = np.log(_PER_GEV2 * (2 * scale * mu_mev / 1000) ** 2)
    alpha = 4 * np.pi / (9 * log) * (1 - 64 * np.log(log) / (81 * log))
    second = 0.875 + 0.304 * np.log(alpha) + 0.912 * np.log(2 * scale)
    series = 1 - 0.637 * alpha - second * alpha**2 + 0.484816 * alpha**3
    p = mu_mev**4 / (108 * np.pi**2 * HBAR_C_MEV_FM**3) * series
    return p.imag / mu_mev.imag, p.real


def weight(
    n_fm3: Floats, eps_mev_fm3: Floats, p_mev_fm3: Floats, scales: Floats = _SCALES
) -> Floats:
    """The fraction of `scales` at which each point can reach pQCD."""
    n, eps, p = (np.asarray(column, float) for column in (n_fm3, eps_mev_fm3, p_mev_fm3))
    return _passing_fraction(n, eps, p, *high_density_limit(scales))


def points_at(tables: EosTables, n_fm3: float) -> Floats:
    """(3, draw) of n, eps and p at a density, or at the last row of a table that ends below it."""
    n, draw = tables.n_fm3, np.arange(len(tables))
    row = (n < n_fm3).sum(axis=1).clip(1, n.shape[1] - 1)
    along = np.minimum(
        np.log(n_fm3 / n[draw, row - 1]) / np.log(n[draw, row] / n[draw, row - 1]), 1
    )
    return np.array(
        [
            x[draw, row - 1] * (x[draw, row] / x[draw, row - 1]) ** along
            for x in vars(tables).values()
        ]
    )


def limits(tables: EosTables, points: Floats, uniform: Floats) -> Floats:
    """(draw, 2): the n and eps above `points` (3, draw) from which a table cannot reach pQCD.

    Each draw takes one scale at random from those that its point allows. Cutting the draws off
    at their limits thus weights each density by its own share of the scales.
    """
    columns = (tables.n_fm3, tables.eps_mev_fm3, tables.p_mev_fm3, points.astype(float))
    return _limits(*columns, np.asarray(uniform, float) * 2**10 % 1, *high_density_limit(_SCALES))


@inline
def _margin(n: float, eps: float, p: float, n_high: float, p_high: float) -> float:
    """Positive if the point can reach pQCD."""
    mu = (eps + p) / n
    area, rise = (MU_HIGH_MEV**2 - mu**2) / 2, p_high - p
    return min(rise - area * n / mu, area * n_high / MU_HIGH_MEV - rise, MU_HIGH_MEV - mu)


@kernel
def _limits(
    n: Floats,
    eps: Floats,
    p: Floats,
    points: Floats,
    uniform: Floats,
    n_high: Floats,
    p_high: Floats,
) -> Floats:
    out, allowed = np.full((len(n), 2), np.inf, np.float32), np.empty(len(n_high), np.int32)
    for i in range(len(n)):
        last_n, last_eps, last_p = points[0, i], points[1, i], points[2, i]
        count = 0
        for k in range(len(n_high)):
            allowed[count] = k
            count += _margin(last_n, last_eps, last_p, n_high[k], p_high[k]) > 0
        k = allowed[int(uniform[i] * count)] if count else len(n_high) // 2
        before = max(_margin(last_n, last_eps, last_p, n_high[k], p_high[k]), 0.0)
        for row in range(np.searchsorted(n[i], last_n, side="right"), n.shape[1]):
            margin = _margin(n[i, row], eps[i, row], p[i, row], n_high[k], p_high[k])
            if margin <= 0:
                along = before / (before - margin + 1e-30)
                out[i, 0] = last_n + along * (n[i, row] - last_n)
                out[i, 1] = last_eps + along * (eps[i, row] - last_eps)
                break
            last_n, last_eps, before = n[i, row], eps[i, row], margin
    return out


@kernel
def _passing_fraction(n: Floats, eps: Floats, p: Floats, n_high: Floats, p_high: Floats) -> Floats:
    out = np.empty(len(n))
    for i in range(len(n)):
        passing = 0
        for k in range(len(n_high)):
            passing += _margin(n[i], eps[i], p[i], n_high[k], p_high[k]) > 0
        out[i] = passing / len(n_high)
    return out
