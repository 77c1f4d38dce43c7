"""The rows above 1.1 n0, which every prior fills."""

import math

import numpy as np

from engine.core.threads import kernel
from engine.core.units import N0_FM3, Floats
from engine.eos import chiral
from engine.eos.tables import EosTables

ROWS = 180
# No star of 1.4 M_sun is stable beyond 20 n0.
N_FM3 = np.geomspace(chiral.END_FM3, 20 * N0_FM3, ROWS + 1)
LOG_STEP = math.log(N_FM3[1] / N_FM3[0])


def nearest_row(n_fm3: Floats) -> Floats:
    return np.rint(np.log(n_fm3 / N_FM3[0]) / LOG_STEP)


def from_sound_speed(outer: chiral.OuterLayers, cs2: Floats) -> EosTables:
    """Complete the tables from `cs2` (draw, ROWS), constant between rows."""
    out = outer.tables
    cs2 = np.asarray(cs2, np.float32)
    _integrate(cs2, N_FM3, outer.last, out.n_fm3, out.eps_mev_fm3, out.p_mev_fm3)
    return out


@kernel
def _integrate(cs2: Floats, grid: Floats, start: int, n: Floats, eps: Floats, p: Floats) -> None:
    """At constant cs^2, mu grows as n^cs^2, and dp = cs^2 deps with eps + p = mu n."""
    step = math.log(grid[1] / grid[0])
    for draw in range(cs2.shape[0]):
        pressure = p[draw, start]
        mu = (eps[draw, start] + pressure) / grid[0]
        for i in range(1, len(grid)):
            c = np.float64(cs2[draw, i - 1])
            x = c * step
            next_mu = mu * (1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x / 24))))
            pressure += (next_mu * grid[i] - mu * grid[i - 1]) * (c / (1 + c))
            mu = next_mu
            n[draw, start + i] = grid[i]
            p[draw, start + i] = pressure
            eps[draw, start + i] = mu * grid[i] - pressure
