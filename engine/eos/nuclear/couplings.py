"""The published parameter sets. `engine.eos.named` holds their citations.

NL3, TM1 and DD2 print g_rho for tau3 = ±1, so it is doubled here. SFHo and the hyperon models
have no muons, as in their authors' tables.
"""

from dataclasses import replace

import numpy as np

from engine.core.units import HBAR_C_MEV_FM, Floats
from engine.eos.nuclear.fermi import ELECTRONS_MEV
from engine.eos.nuclear.matter import NuclearModel
from engine.eos.nuclear.mean_field import Baryon, MeanField
from engine.eos.nuclear.skyrme import Skyrme

_ROOT2 = 2**0.5


def _nucleons(neutron_mev: float, proton_mev: float) -> dict[str, Baryon]:
    return {"n": Baryon(neutron_mev, 0, -0.5), "p": Baryon(proton_mev, 1, 0.5)}


SLY4 = Skyrme((-2488.913, 486.818, -546.395, 13777), (0.834, -0.3438, -1, 1.354), 1 / 6)
SLY9 = Skyrme((-2511.13, 510.6, -429.8, 13716), (0.7998, -0.6213, -1, 1.3727), 1 / 6)

# X = g2 s^3 / 3 - g3 s^4 / 4 + c3 w^4 / 4, with the printed g2 < 0 and our s > 0.
NL3 = MeanField(
    _nucleons(939, 939),
    meson_masses_mev=(508.194, 782.501, 763),
    couplings=(10.217, 12.868, 2 * 4.474),
    potential={(3, 0, 0): -10.431 / 3, (4, 0, 0): 28.885 / 4},
)
TM1 = MeanField(
    _nucleons(938, 938),
    meson_masses_mev=(511.198, 783, 770),
    couplings=(10.0289, 12.6139, 2 * 4.6322),
    potential={(3, 0, 0): -7.2325 / 3, (4, 0, 0): -0.6183 / 4, (0, 4, 0): 71.3075 / 4},
)


def _dd2_running(n_fm3: float) -> tuple[Floats, Floats]:
    """a (1 + b (x + d)^2) / (1 + c (x + d)^2) for sigma and omega, exp(-a (x - 1)) for rho."""
    saturation_fm3, a_rho = 0.149065, 0.518903
    a, b, c, d = np.array(
        [(1.357630, 0.634442, 1.005358, 0.575810), (1.369718, 0.496475, 0.817753, 0.638452)]
    ).T
    x = n_fm3 / saturation_fm3
    denominator, rho = 1 + c * (x + d) ** 2, np.exp(-a_rho * (x - 1))
    factors = np.array([*a * (1 + b * (x + d) ** 2) / denominator, rho])
    slopes = np.array([*2 * a * (b - c) * (x + d) / denominator**2, -a_rho * rho])
    return factors, slopes / saturation_fm3


DD2 = MeanField(
    _nucleons(939.56536, 938.27203),
    meson_masses_mev=(546.212459, 783, 763),
    couplings=(10.686681, 13.342362, 2 * 3.626940),
    running=_dd2_running,
)


def _sfho() -> MeanField:
    masses_per_fm = np.array([2.3689528914, 3.9655047020, 3.8666788766])
    g_s, g_w, g_r = masses_per_fm * [3.1791606374, 2.2752188529, 2.4062374629]
    b, c, zeta, xi = 7.3536466626e-3, -3.8202821956e-3, -1.6155896062e-3, 4.1286242877e-3
    a_i = (-0.19308602647, 0.56150318121, 0.28617603774, 2.7717729776, 1.2307286924, 0.61480060734)
    b_j = (5.5118461115, -1.8007283681, 426.10479708)
    potential = {
        (3, 0, 0): -b * 939 / HBAR_C_MEV_FM * g_s**3 / 3,
        (4, 0, 0): -c * g_s**4 / 4,
        (0, 4, 0): zeta * g_w**4 / 24,
        (0, 0, 4): xi * g_r**4 / 24,
        **{(i, 0, 2): g_r**2 * value for i, value in enumerate(a_i, start=1)},
        **{(0, 2 * j, 2): g_r**2 * value for j, value in enumerate(b_j, start=1)},
    }
    m_s, m_w, m_r = masses_per_fm * HBAR_C_MEV_FM
    return MeanField(
        _nucleons(939.565346, 938.272013),
        meson_masses_mev=(m_s, m_w, m_r),
        couplings=(g_s, g_w, g_r),
        potential=potential,
        lepton_masses_mev=ELECTRONS_MEV,
    )


SFHO = _sfho()

# Name, charge, I3, and the multiplet (Lambda, Sigma, Xi) whose couplings it has.
_HYPERONS = (
    ("Lambda", 0, 0, 0),
    ("Sigma+", 1, 1, 1),
    ("Sigma0", 0, 0, 1),
    ("Sigma-", -1, -1, 1),
    ("Xi0", 0, 0.5, 2),
    ("Xi-", -1, -0.5, 2),
)


def _with_hyperons(
    model: MeanField,
    masses_mev: tuple[float, ...],
    ratios: tuple[tuple[float, float, float], ...],
    phi_mass_mev: float,
) -> MeanField:
    """`ratios` are (sigma, omega, phi) for each multiplet; the rho couples to I3 alone."""
    hyperons = {
        name: Baryon(mass_mev, charge, isospin, *ratios[multiplet])
        for (name, charge, isospin, multiplet), mass_mev in zip(_HYPERONS, masses_mev, strict=True)
    }
    baryons = {**model.baryons, **hyperons}
    return replace(
        model, baryons=baryons, phi_mass_mev=phi_mass_mev, lepton_masses_mev=ELECTRONS_MEV
    )


# The sigma ratios of Sigma and Xi, printed as 0.48 and 0.32, have the digits that give the
# published potentials in symmetric matter, +30 and -18 MeV.
DD2Y = _with_hyperons(
    DD2,
    masses_mev=(1115.683, 1190, 1190, 1190, 1314.83, 1321.68),
    ratios=(
        (0.62, 2 / 3, -_ROOT2 / 3),
        (0.4741, 2 / 3, -_ROOT2 / 3),
        (0.3210, 1 / 3, -2 * _ROOT2 / 3),
    ),
    phi_mass_mev=1019.45,
)
SFHOY = _with_hyperons(
    SFHO,
    masses_mev=(1116, 1189, 1193, 1197, 1315, 1321),
    ratios=(
        (0.854315, 1, -_ROOT2 / 2),
        (0.586611, 1, -_ROOT2 / 2),
        (0.512754, 0.625, -1.25 * _ROOT2),
    ),
    phi_mass_mev=1020,
)

MODELS: dict[str, NuclearModel] = {
    "SLy4": SLY4,
    "SLy9": SLY9,
    "DD2": DD2,
    "SFHo": SFHO,
    "NL3": NL3,
    "TM1": TM1,
    "DD2Y": DD2Y,
    "SFHoY": SFHOY,
}
