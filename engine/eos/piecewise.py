"""Piecewise-polytrope fits to named EoS, from Read et al. 2009 (PRD 79, 124032)."""

import numpy as np

from engine.core.units import ATOMIC_MASS_MEV, MEV_FM3_IN_DYN_CM2, MEV_FM3_IN_G_CM3
from engine.eos.tables import Eos

# log10 p in dyn cm^-2 at 10^14.7 g cm^-3, and the three adiabatic indices.
FITS = {
    "SLy-PP": (34.384, 3.005, 2.988, 2.851),
    "APR4": (34.269, 2.830, 3.445, 3.348),
    "MPA1": (34.495, 3.446, 3.572, 2.887),
    "H4": (34.669, 2.909, 2.246, 2.144),
    "MS1": (34.858, 3.224, 3.033, 1.325),
}
# The fit's own crust, p / c^2 = K rho^Gamma in g cm^-3. Continuity gives its other K.
_CRUST_BREAKS = (2.44034e7, 3.78358e11, 2.62780e12)
_CRUST_GAMMAS = (1.58425, 1.28733, 0.62223, 1.35692)
_CRUST_INNER_K = 3.99874e-8
_CORE_BREAKS = (10**14.7, 1e15)


def piecewise_polytrope(name: str, crust_rows: int = 120, core_rows: int = 400) -> Eos:
    """The fit `name` as a table from 100 g cm^-3 to 2 fm^-3, with a row at each break."""
    log_p1, *core_gammas = FITS[name]
    p1 = 10**log_p1 / MEV_FM3_IN_DYN_CM2 * MEV_FM3_IN_G_CM3
    core_k = p1 / _CORE_BREAKS[0] ** core_gammas[0]
    join = (_CRUST_INNER_K / core_k) ** (1 / (core_gammas[0] - _CRUST_GAMMAS[-1]))
    breaks = np.array([*_CRUST_BREAKS, join, *_CORE_BREAKS])
    gammas = np.array([*_CRUST_GAMMAS, *core_gammas])
    k = np.cumprod([1, *breaks ** -np.diff(gammas)])
    k *= core_k / k[len(_CRUST_GAMMAS)]
    # eps = (1 + a) rho + p / (Gamma - 1), with a set by continuity.
    a = np.cumsum([0, *(-k[:-1] * breaks ** (gammas[:-1] - 1) * np.diff(1 / (gammas - 1)))])

    g_cm3_per_fm3 = ATOMIC_MASS_MEV * MEV_FM3_IN_G_CM3
    crust = np.geomspace(100, join, crust_rows, endpoint=False)
    core = np.geomspace(join, 2 * g_cm3_per_fm3, core_rows)
    rho = np.unique(np.concatenate([crust, core, breaks]))
    piece = np.searchsorted(breaks, rho)
    p = k[piece] * rho ** gammas[piece]
    eps = (1 + a[piece]) * rho + p / (gammas[piece] - 1)
    note = "A piecewise-polytrope fit (Read et al. 2009), not the original table."
    return Eos.from_rows(
        name, eps / MEV_FM3_IN_G_CM3, p / MEV_FM3_IN_G_CM3, rho / g_cm3_per_fm3, (note,)
    )
