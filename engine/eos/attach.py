"""Our crust under an EoS that has none, and the rules by which a user's rows are judged."""

from typing import Literal

import numpy as np

from engine.core.units import MEV_FM3_IN_G_CM3
from engine.eos.crust import crust
from engine.eos.tables import Eos

Crust = Literal["auto", "add", "none"]

# Nuclear matter has a positive pressure from here on, so only a self-bound phase has none.
CORE_MEV_FM3 = 100
# Three digits round by up to 1%. Crusts are pieced together, and dip at the seams.
CORE_NOISE, CRUST_NOISE = 0.02, 0.5
# The layers below these densities are about 70 m and 10 m thick.
CRUST_NEEDED_MEV_FM3 = 1e9 / MEV_FM3_IN_G_CM3
SURFACE_MEV_FM3 = 1e7 / MEV_FM3_IN_G_CM3
MAX_BRIDGED_MEV_FM3 = 220
# d ln p / d ln eps is under 5 in nuclear matter, and unbounded near a self-bound surface.
SELF_BOUND_INDEX = 7


def with_crust(eos: Eos) -> Eos:
    """`eos` with the rows of our crust that lie below its first row, and a note that says so.

    No row of `eos` changes: one power law p(eps) joins the crust to it. An EoS that is
    self-bound, or that starts below our crust, is returned as it is.
    """
    ours = crust()
    n, eps, p = eos.n_fm3, eos.eps_mev_fm3, eos.p_mev_fm3
    below = (ours.n_fm3 < n[0]) & (ours.eps_mev_fm3 < eps[0]) & (ours.p_mev_fm3 < p[0])
    if not below.any():
        return eos
    note = (
        f"The SLy crust (Haensel & Potekhin 2004) was added below {n[0]:.3g} fm⁻³ "
        f"({eps[0]:.3g} MeV/fm³)."
    )
    return Eos.from_rows(
        eos.name,
        np.concatenate([ours.eps_mev_fm3[below], eps]),
        np.concatenate([ours.p_mev_fm3[below], p]),
        np.concatenate([ours.n_fm3[below], n]),
        (*eos.notes, note),
    )
