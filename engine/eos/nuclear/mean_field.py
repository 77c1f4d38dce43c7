"""Uniform matter in a relativistic mean field, with or without hyperons.

The fields are (s, w, r, f): sigma, omega, rho and phi, in MeV. Baryon b has the mass
m* = m - g_sb s and the Fermi energy

    sqrt(k^2 + m*^2) = mu_b - g_wb w - g_rb I3 r - g_fb f - Sigma_R,

where I3 = 1/2 for the proton, and the rearrangement term Sigma_R comes from couplings that
depend on the baryon density n. The fields make the pressure stationary:

    p = (Fermi gases) + (-m_s^2 s^2 + m_w^2 w^2 + m_r^2 r^2 + m_f^2 f^2) / 2 + X + n Sigma_R.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import root

from engine.core.units import HBAR_C_MEV_FM, N0_FM3, Floats
from engine.eos.nuclear.fermi import ELECTRONS_AND_MUONS_MEV, fermi_gas
from engine.eos.nuclear.matter import Matter

# The scalar field attracts and the vector fields repel.
_SIGN = np.array([-1, 1, 1, 1])
# The unknowns near saturation, in MeV: the four fields, mu_n - Sigma_R and mu_e.
_FIRST_GUESS = np.array([30.0, 18.0, -4.0, 0.0, 960.0, 100.0])
_TOLERANCE = 1e-10


class Baryon(NamedTuple):
    """`sigma` and `omega` are ratios to the nucleon's coupling, `phi` to its omega coupling."""

    mass_mev: float
    charge: int
    isospin: float
    sigma: float = 1.0
    omega: float = 1.0
    phi: float = 0.0


def _constant(n_fm3: float) -> tuple[Floats, Floats]:
    return np.ones(3), np.zeros(3)


class _State(NamedTuple):
    field_residuals_fm3: Floats
    baryons_fm3: Floats
    p_mev_fm3: float
    neutron_mu_mev: float


@dataclass(frozen=True)
class MeanField:
    """One parameter set.

    `couplings` are the nucleon's (g_s, g_w, g_r). `running(n)` gives the factors on them at
    density n, and the factors' derivatives in fm^3. `potential` is X in fm^-4, as the
    coefficient of s^i w^j r^k under the key (i, j, k), with the fields in fm^-1.
    """

    baryons: Mapping[str, Baryon]
    meson_masses_mev: tuple[float, float, float]
    couplings: tuple[float, float, float]
    potential: Mapping[tuple[int, int, int], float] = field(default_factory=dict)
    running: Callable[[float], tuple[Floats, Floats]] = _constant
    lepton_masses_mev: tuple[float, ...] = ELECTRONS_AND_MUONS_MEV
    phi_mass_mev: float = 1020.0

    def beta_equilibrium(self, n_fm3: Floats) -> Matter:
        def lepton_charge_fm3(mu_mev: float) -> float:
            return fermi_gas(mu_mev, self.lepton_masses_mev).n_fm3.sum()

        unknowns, rows, baryons = _FIRST_GUESS, [], []
        for n in n_fm3:
            unknowns, state = self._solve(n, lepton_charge_fm3, unknowns)
            p = state.p_mev_fm3 + fermi_gas(unknowns[5], self.lepton_masses_mev).p_mev_fm3.sum()
            rows.append((state.neutron_mu_mev * n - p, p))
            baryons.append(state.baryons_fm3 / n)
        eps_mev_fm3, p_mev_fm3 = np.array(rows).T
        fractions = dict(zip(self.baryons, np.array(baryons).T, strict=True))
        return Matter(n_fm3, eps_mev_fm3, p_mev_fm3, fractions)

    def binding_mev(self, n_fm3: float, proton_fraction: float) -> float:
        guess = np.array([*_FIRST_GUESS[:2], 0, 0, 930, 0])
        unknowns, state = self._solve(n_fm3, lambda _: proton_fraction * n_fm3, guess)
        gibbs_mev = state.neutron_mu_mev - proton_fraction * unknowns[5]
        return gibbs_mev - (state.p_mev_fm3 + state.baryons_fm3 @ self._columns[0]) / n_fm3

    @cached_property
    def _columns(self) -> tuple[Floats, Floats, Floats]:
        """Masses, charges, and couplings (field, baryon) before running; I3 is in the rho's."""
        mass, charge, isospin, sigma, omega, phi = np.array(list(self.baryons.values())).T
        g_s, g_w, g_r = self.couplings
        return mass, charge, np.array([g_s * sigma, g_w * omega, g_r * isospin, g_w * phi])

    def _solve(
        self, n_fm3: float, charge_fm3: Callable[[float], float], guess: Floats
    ) -> tuple[Floats, _State]:
        """The state with baryon density `n_fm3`, whose baryons have the charge given by mu_e."""

        def residuals(unknowns: Floats) -> Floats:
            fields, baryons, *_ = self._state(n_fm3, unknowns)
            charge = baryons @ self._columns[1] - charge_fm3(unknowns[5])
            return np.array([*fields, baryons.sum() - n_fm3, charge]) / N0_FM3

        # Solving for the step keeps the finite differences sound where a field is almost zero.
        found = root(lambda x: residuals(guess + x - 1), np.ones(len(guess)), tol=1e-13)
        if not abs(found.fun).max() < _TOLERANCE:
            raise ArithmeticError(f"no mean-field solution found at n = {n_fm3:.4g} fm^-3")
        unknowns = guess + found.x - 1
        return unknowns, self._state(n_fm3, unknowns)

    def _state(self, n_fm3: float, unknowns: Floats) -> _State:
        fields_mev, (shifted_mu_mev, electron_mu_mev) = unknowns[:4], unknowns[4:]
        mass_mev, charge, couplings = self._columns
        factor, slope_fm3 = (values[[0, 1, 2, 1]] for values in self.running(n_fm3))
        shifts_mev = couplings * (factor * fields_mev)[:, None]
        fermi_energy_mev = shifted_mu_mev - charge * electron_mu_mev - shifts_mev[1:].sum(axis=0)
        gas = fermi_gas(fermi_energy_mev, mass_mev - shifts_mev[0])
        sources_fm3 = (couplings * [-gas.scalar_fm3, *3 * [gas.n_fm3]]).sum(axis=1)
        rearrangement_mev = (slope_fm3 * fields_mev) @ sources_fm3
        meson_p, meson_gradient_fm3 = self._mesons(fields_mev)
        return _State(
            meson_gradient_fm3 - factor * sources_fm3,
            gas.n_fm3,
            gas.p_mev_fm3.sum() + meson_p + n_fm3 * rearrangement_mev,
            shifted_mu_mev + rearrangement_mev,
        )

    def _mesons(self, fields_mev: Floats) -> tuple[float, Floats]:
        """The mesons' pressure in MeV fm^-3, and its gradient in the fields."""
        fields = fields_mev / HBAR_C_MEV_FM
        masses = np.array([*self.meson_masses_mev, self.phi_mass_mev]) / HBAR_C_MEV_FM
        gradient = _SIGN * masses**2 * fields
        p = gradient @ fields / 2
        s, w, r, _ = fields.tolist()
        for (i, j, k), coefficient in self.potential.items():
            p += coefficient * s**i * w**j * r**k
            gradient[0] += coefficient * i * s ** max(i - 1, 0) * w**j * r**k
            gradient[1] += coefficient * j * s**i * w ** max(j - 1, 0) * r**k
            gradient[2] += coefficient * k * s**i * w**j * r ** max(k - 1, 0)
        return p * HBAR_C_MEV_FM, gradient
