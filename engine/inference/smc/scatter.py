"""The effective size of a refinement, from the scatter between its runs."""

from collections.abc import Sequence

import numpy as np

from engine.core.units import Floats
from engine.draws.draws import Draws
from engine.draws.grids import GRID_MASS_MSUN, GRID_N_FM3, NS_UNO_N_FM3
from engine.inference.smc.runs import RUNS

_PRESSURES = np.flatnonzero(NS_UNO_N_FM3[-1] >= GRID_N_FM3)[::2]
_RADII = np.flatnonzero((GRID_MASS_MSUN >= 1) & (GRID_MASS_MSUN < 1.4))[::2]  # every EoS has these
_GROUPS = np.repeat(range(3), [len(_PRESSURES), len(_RADII), 1])


def watched_values(draws: Draws) -> Floats:
    """(run, particle, column): pressures, radii and Mmax."""
    columns = [draws.log_p_at_n[:, _PRESSURES], draws.radius_at_mass[:, _RADII], draws.mmax_msun]
    return np.column_stack(columns).astype(float).reshape(RUNS, -1, len(_GROUPS))


def effective_draws(values: Sequence[Floats], shares: Floats) -> float:
    """Posterior variance over the variance of the mean, as the runs' own means scatter.

    `values` are each family's `watched_values`, and `shares` (family, run) its share in each run.
    The result is the least for pressures, radii and Mmax, and at most that of independent draws.
    Values are clipped to their central 95%: a band depends on how many draws lie beyond it, not on
    how far.
    """
    clipped = [x.clip(*np.quantile(x, [0.025, 0.975], axis=(0, 1))) for x in values]
    means, squares = (
        np.einsum("fr,frc->rc", shares, [np.mean(x**power, axis=1) for x in clipped])
        for power in (1, 2)
    )
    variance = squares.mean(axis=0) - means.mean(axis=0) ** 2
    used = variance > 1e-10  # a user's tables may end early, or all agree at low densities
    ratios = means.var(axis=0, ddof=1)[used] / RUNS / variance[used]
    worst = (
        np.bincount(_GROUPS[used], ratios, 3) / np.bincount(_GROUPS[used], minlength=3).clip(1)
    ).max()
    independent = sum(
        s**2 / x[..., 0].size for s, x in zip(shares.mean(axis=1), values, strict=True)
    )
    return 1 / float(max(worst, independent))
