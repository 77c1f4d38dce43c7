"""The crust: the fit to SLy of Haensel & Potekhin 2004 (A&A 428, 191)."""

from functools import cache

import numpy as np

from engine.core.units import MEV_FM3_IN_DYN_CM2, MEV_FM3_IN_G_CM3, Floats
from engine.eos.tables import Eos

_RATIONAL = (6.22, 6.121, 0.005925, 0.16326, 6.48, 11.4971)
# Each term is (a + b x) / (1 + exp(c (d - x))).
_TERMS = (
    (19.105, 0.8938, 6.54, 11.4950),
    (-22.775, 1.5707, 4.3, 14.08),
    (27.80, -1.653, 1.50, 14.67),
)
_FIT_FROM_LOG_G_CM3 = 5.0
_EDGE_MEV_FM3 = 75.9  # half the saturation density


def _log_pressure_dyn_cm2(log_g_cm3: Floats) -> Floats:
    x = np.maximum(log_g_cm3, _FIT_FROM_LOG_G_CM3)
    a1, a2, a3, a4, a5, a6 = _RATIONAL
    fit = (a1 + a2 * x + a3 * x**3) / (1 + a4 * x) / (1 + np.exp(a5 * (x - a6)))
    for a, b, c, d in _TERMS:
        fit += (a + b * x) / (1 + np.exp(c * (d - x)))
    # Below the fit's range the pressure is that of a non-relativistic electron gas.
    return fit + 5 / 3 * (log_g_cm3 - x)


@cache
def crust() -> Eos:
    """The crust from 100 g cm^-3 to 0.08 fm^-3, with rows closest around neutron drip."""
    edge = np.log10(_EDGE_MEV_FM3 * MEV_FM3_IN_G_CM3)
    log_g_cm3 = np.concatenate([[2, 5, 6, 7, 8, 9, 10, 10.6], np.linspace(11, edge, 20)])
    eps = 10**log_g_cm3 / MEV_FM3_IN_G_CM3
    return Eos.from_rows("crust", eps, 10 ** _log_pressure_dyn_cm2(log_g_cm3) / MEV_FM3_IN_DYN_CM2)
