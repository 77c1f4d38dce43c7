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

from engine.core.threads import kernel
from engine.core.units import HBAR_C_MEV_FM, Floats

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


@kernel
def _passing_fraction(n: Floats, eps: Floats, p: Floats, n_high: Floats, p_high: Floats) -> Floats:
    out = np.empty(len(n))
    for i in range(len(n)):
        mu = (eps[i] + p[i]) / n[i]
        area, slope, passing = (MU_HIGH_MEV**2 - mu**2) / 2, n[i] / mu, 0
        for k in range(len(n_high)):
            rise, slope_high = p_high[k] - p[i], n_high[k] / MU_HIGH_MEV
            passing += (area * slope < rise) & (rise < area * slope_high) & (slope < slope_high)
        out[i] = passing / len(n_high)
    return out
