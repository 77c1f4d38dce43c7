"""The low-density part that every prior shares: crust, then the chiral-EFT band to 1.1 n0.

The band is that of Hebeler et al. 2013 (ApJ 773, 11), as the polytropes p = K (n / n0)^Gamma
that NEoST fits to its edges. One more polytrope joins it to the crust.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.units import N0_FM3, Floats
from engine.eos.crust import crust
from engine.eos.tables import EosTables

START_FM3 = 0.5792 * N0_FM3
END_FM3 = 1.1 * N0_FM3
_K_MEV_FM3 = (1.676, 2.814)
_GAMMA = (2.486, 2.571)
_JOIN_ROWS = 2
_BAND_ROWS = 12


@dataclass(frozen=True)
class OuterLayers:
    """Tables filled as far as row `last`, at 1.1 n0. A prior fills the rows after it.

    `cs2` and `cs2_slope`, d ln cs^2 / d ln n, are the values there.
    """

    tables: EosTables
    last: int
    cs2: Floats
    cs2_slope: Floats


def band_pressure_mev_fm3(position: Floats | float, n_fm3: Floats | float) -> Floats:
    """Pressure at `position` across the band, from 0 (soft edge) to 1 (stiff edge)."""
    k, gamma = (np.interp(position, (0, 1), edges) for edges in (_K_MEV_FM3, _GAMMA))
    return k * np.power(n_fm3 / N0_FM3, gamma)


def outer_layers(position: Floats, core_rows: int) -> OuterLayers:
    """Crust and band for each `position` in [0, 1], with room for `core_rows` more rows."""
    gamma = np.interp(position, (0, 1), _GAMMA)
    return _outer_layers(band_pressure_mev_fm3(position, START_FM3), gamma, core_rows)


def single_polytrope_outer_layers(position: Floats, core_rows: int) -> OuterLayers:
    """One polytrope from the crust to 1.1 n0. `position` is uniform in its index, Gamma_CET,
    over the range that stays inside the band."""
    n_edge, p_edge = crust().n_fm3[-1], crust().p_mev_fm3[-1]
    ends = band_pressure_mev_fm3(np.array([0.0, 1.0]), END_FM3)
    gamma = np.interp(position, (0, 1), np.log(ends / p_edge) / np.log(END_FM3 / n_edge))
    return _outer_layers(p_edge * (START_FM3 / n_edge) ** gamma, gamma, core_rows)


def _outer_layers(p_start: Floats, gamma: Floats, core_rows: int) -> OuterLayers:
    shell = crust()
    n_edge, eps_edge, p_edge = shell.n_fm3[-1], shell.eps_mev_fm3[-1], shell.p_mev_fm3[-1]
    n_join = np.geomspace(n_edge, START_FM3, _JOIN_ROWS + 1)[1:]
    n_band = np.geomspace(START_FM3, END_FM3, _BAND_ROWS + 1)[1:]
    p_start, gamma = p_start[:, None], gamma[:, None]
    gamma_join = np.log(p_start / p_edge) / np.log(START_FM3 / n_edge)
    eps_join, p_join = polytrope(n_edge, eps_edge, p_edge, gamma_join, n_join)
    eps_band, p_band = polytrope(START_FM3, eps_join[:, -1:], p_start, gamma, n_band)

    first = len(shell.n_fm3)
    last = first + _JOIN_ROWS + _BAND_ROWS - 1
    columns = np.empty((3, len(gamma), last + 1 + core_rows))
    for column, (outer, join, band) in zip(
        columns,
        [
            (shell.n_fm3, n_join, n_band),
            (shell.eps_mev_fm3, eps_join, eps_band),
            (shell.p_mev_fm3, p_join, p_band),
        ],
        strict=True,
    ):
        column[:, :first] = outer
        column[:, first : first + _JOIN_ROWS] = join
        column[:, first + _JOIN_ROWS : last + 1] = band
    cs2 = gamma[:, 0] * p_band[:, -1] / (eps_band[:, -1] + p_band[:, -1])
    return OuterLayers(EosTables(*columns), last, cs2, gamma[:, 0] - 1 - cs2)


def polytrope(
    n_from: Floats | float,
    eps_from: Floats | float,
    p_from: Floats | float,
    gamma: Floats | float,
    n_fm3: Floats,
) -> tuple[Floats, Floats]:
    """(eps, p) at `n_fm3` on p ~ n^gamma through a given point, from d(eps / n) = p dn / n^2."""
    ratio = n_fm3 / n_from
    growth = np.expm1((gamma - 1) * np.log(ratio))
    return ratio * (eps_from + p_from * growth / (gamma - 1)), ratio * p_from * (1 + growth)
