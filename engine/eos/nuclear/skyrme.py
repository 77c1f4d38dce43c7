"""Uniform matter from a Skyrme force (Chabanat et al. 1998, NPA 635, 231)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from engine.core.units import Floats
from engine.eos.nuclear.fermi import ELECTRONS_AND_MUONS_MEV, fermi_gas
from engine.eos.nuclear.matter import Matter

_NEUTRON_MEV, _PROTON_MEV = 939.56533, 938.272
_HBAR2_OVER_2M_MEV_FM2 = 20.73553
# Im f(x + ih) / h is f'(x) to rounding, since nothing is subtracted.
_COMPLEX_STEP = 1e-30


@dataclass(frozen=True)
class Skyrme:
    """`t` is t0 to t3, in MeV times fm^3, fm^5, fm^5 and fm^(3 + 3 alpha); `x` is x0 to x3."""

    t: tuple[float, float, float, float]
    x: tuple[float, float, float, float]
    alpha: float

    def binding_mev(self, n_fm3: float, proton_fraction: float) -> float:
        return self._binding_mev(n_fm3, proton_fraction).real

    def beta_equilibrium(self, n_fm3: Floats) -> Matter:
        eps, p, protons = np.array([self._equilibrium(float(n)) for n in n_fm3]).T
        return Matter(n_fm3, eps, p, {"n": 1 - protons, "p": protons})

    def _binding_mev(self, n_fm3: complex, proton_fraction: complex) -> complex:
        (t0, t1, t2, t3), (x0, x1, x2, x3) = self.t, self.x
        f53, f2, f83 = (
            2 ** (m - 1) * (proton_fraction**m + (1 - proton_fraction) ** m)
            for m in (5 / 3, 2, 8 / 3)
        )
        k2 = (1.5 * np.pi**2 * n_fm3) ** (2 / 3)
        isoscalar = t1 * (x1 + 2) + t2 * (x2 + 2)
        isovector = t2 * (2 * x2 + 1) - t1 * (2 * x1 + 1)
        return (
            3 / 5 * _HBAR2_OVER_2M_MEV_FM2 * k2 * f53
            + t0 * n_fm3 / 8 * (2 * (x0 + 2) - (2 * x0 + 1) * f2)
            + t3 * n_fm3 ** (self.alpha + 1) / 48 * (2 * (x3 + 2) - (2 * x3 + 1) * f2)
            + 3 / 40 * n_fm3 * k2 * (isoscalar * f53 + isovector * f83 / 2)
        )

    def _equilibrium(self, n_fm3: float) -> tuple[float, float, float]:
        """(eps, p, proton fraction) where mu_e = mu_n - mu_p makes the matter neutral."""

        def electron_mu_mev(protons: float) -> float:
            slope = self._binding_mev(n_fm3, protons + 1j * _COMPLEX_STEP).imag / _COMPLEX_STEP
            return _NEUTRON_MEV - _PROTON_MEV - slope

        def charge_fm3(protons: float) -> float:
            leptons = fermi_gas(electron_mu_mev(protons), ELECTRONS_AND_MUONS_MEV)
            return protons * n_fm3 - leptons.n_fm3.sum()

        protons = brentq(charge_fm3, 0, 0.5, xtol=1e-14)
        mu_mev = electron_mu_mev(protons)
        lepton_p = fermi_gas(mu_mev, ELECTRONS_AND_MUONS_MEV).p_mev_fm3.sum()
        binding = self._binding_mev(n_fm3 + 1j * _COMPLEX_STEP, protons)
        rest_mev = _NEUTRON_MEV + protons * (_PROTON_MEV - _NEUTRON_MEV)
        eps = n_fm3 * (rest_mev + binding.real + protons * mu_mev) - lepton_p
        return eps, n_fm3**2 * binding.imag / _COMPLEX_STEP + lepton_p, protons
