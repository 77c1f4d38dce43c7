"""Equations of state as tables: a batch for the solver, and a single named one."""

from dataclasses import dataclass

import numpy as np

from engine.core.errors import InputError
from engine.core.tables import DataTable, Displayed
from engine.core.units import IRON_MASS_PER_BARYON_MEV, Floats, Ints


@dataclass(frozen=True)
class EosTables:
    """Many EoS, each array (draw, row) in float64, from the stellar surface inwards.

    Rows must be thermodynamically consistent, d eps = (eps + p) dn / n, because the solver
    takes the enthalpy from mu = (eps + p) / n. Two rows of equal pressure are a density jump.
    """

    n_fm3: Floats
    eps_mev_fm3: Floats
    p_mev_fm3: Floats

    def __len__(self) -> int:
        return len(self.n_fm3)

    def take(self, draws: Ints | slice) -> "EosTables":
        return EosTables(self.n_fm3[draws], self.eps_mev_fm3[draws], self.p_mev_fm3[draws])


@dataclass(frozen=True, repr=False)
class Eos(Displayed):
    """One EoS, from the stellar surface inwards, with eps a power of p between rows.

    Two rows of equal pressure are a density jump. A first row with p = 0 and eps > 0 is a
    self-bound surface, and eps is linear in p up to the second row. Build one with `from_rows`.
    `notes` tell the user what was done to the rows, such as adding a crust.
    """

    name: str
    n_fm3: Floats
    eps_mev_fm3: Floats
    p_mev_fm3: Floats
    notes: tuple[str, ...] = ()

    @classmethod
    def from_rows(
        cls,
        name: str,
        eps_mev_fm3: Floats,
        p_mev_fm3: Floats,
        n_fm3: Floats | None = None,
        notes: tuple[str, ...] = (),
    ) -> "Eos":
        """Check the rows. Without `n_fm3`, the surface has the energy per baryon of iron."""
        eps, p = np.asarray(eps_mev_fm3, float), np.asarray(p_mev_fm3, float)
        if eps.ndim != 1 or eps.shape != p.shape or len(eps) < 3:
            raise InputError(f"{name}: expected two columns of equal length, 3 rows or more")
        if not (np.isfinite(eps).all() and np.isfinite(p).all() and eps[0] > 0 and p[0] >= 0):
            raise InputError(f"{name}: expected finite energy densities > 0 and pressures ≥ 0")
        out_of_order = (np.diff(eps) < 0) | (np.diff(p) < 0) | (p[1:] == 0)
        if out_of_order.any():
            row = int(out_of_order.argmax()) + 2
            raise InputError(f"{name}: row {row}: expected pressure and energy density to rise")
        if n_fm3 is None:
            n_fm3 = consistent_density_fm3(eps, p, IRON_MASS_PER_BARYON_MEV)
        return cls(name, np.asarray(n_fm3, float), eps, p, notes)

    def headline(self) -> str:
        return f"{self.name}: {len(self.n_fm3):,} rows, to {self.eps_mev_fm3[-1]:,.0f} MeV/fm³"

    def table(self) -> DataTable:
        return DataTable.of(
            n_fm3=self.n_fm3, eps_mev_fm3=self.eps_mev_fm3, p_mev_fm3=self.p_mev_fm3
        )

    @property
    def self_bound(self) -> bool:
        return bool(self.p_mev_fm3[0] == 0)

    def refined(self, log_step: float = 0.004) -> EosTables:
        """A batch of one, with rows at most `log_step` apart in ln p where stars feel it.

        The baryon density is rebuilt from eps(p) and scaled to the table's own in the core, so
        rounding in that column cannot reach the solver.
        """
        eps, p = self.eps_mev_fm3, self.p_mev_fm3
        if self.self_bound:
            ramp = np.geomspace(1e-7, 1, 100)[:-1]
            eps = np.concatenate([eps[0] + ramp * (eps[1] - eps[0]), eps[1:]])
            p = np.concatenate([ramp * p[1], p[1:]])
        log_eps, log_p = np.log(eps), np.log(p)
        # Layers at a tiny p / eps are thin and weigh nothing, so they need few rows.
        reach = np.minimum(1, 100 * p[1:] / eps[1:])
        span = np.maximum(np.diff(log_p), np.diff(log_eps)) * reach
        pieces = np.where(np.diff(p) > 0, np.ceil(span / log_step), 1).clip(1).astype(int)
        old_rows = np.concatenate([[0], np.cumsum(pieces)])
        new_rows = np.arange(old_rows[-1] + 1)
        eps, p = (np.exp(np.interp(new_rows, old_rows, column)) for column in (log_eps, log_p))
        n = consistent_density_fm3(eps, p, 1.0)
        core = slice(int(np.searchsorted(self.eps_mev_fm3, self.eps_mev_fm3[-1] / 10)), None)
        n *= np.median(self.n_fm3[core] / np.interp(self.eps_mev_fm3[core], eps, n))
        return EosTables(n[None], eps[None], p[None])


def consistent_density_fm3(eps_mev_fm3: Floats, p_mev_fm3: Floats, first_mu_mev: float) -> Floats:
    """Baryon density n = (eps + p) / mu, from d ln mu = dp / (eps + p), along the last axis.

    With eps a power of p and x = p / eps, a step is d ln p * d ln(1 + x) / d ln x, exactly.
    """
    x = p_mev_fm3 / eps_mev_fm3
    with np.errstate(divide="ignore", invalid="ignore"):
        d_log_x = np.diff(np.log(x))
        mean_x = (x[..., 1:] + x[..., :-1]) / 2
        slope = np.where(abs(d_log_x) > 1e-6, np.diff(np.log1p(x)) / d_log_x, mean_x / (1 + mean_x))
        steps = np.diff(np.log(p_mev_fm3)) * slope
    if p_mev_fm3.ndim == 1 and p_mev_fm3[0] == 0:
        rise = (eps_mev_fm3[1] - eps_mev_fm3[0] + p_mev_fm3[1]) / eps_mev_fm3[0]
        steps[0] = p_mev_fm3[1] / eps_mev_fm3[0] * np.log1p(rise) / rise
    mu_mev = first_mu_mev * np.exp(np.cumsum(np.insert(steps, 0, 0, axis=-1), axis=-1))
    return (eps_mev_fm3 + p_mev_fm3) / mu_mev
