"""The nuclear models against published properties and thermodynamic identities."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import minimize_scalar

from engine.core.units import HBAR_C_MEV_FM
from engine.eos.nuclear.couplings import DD2, MODELS, NL3
from engine.eos.nuclear.fermi import ELECTRONS_MEV, fermi_gas
from engine.eos.nuclear.mean_field import Baryon
from engine.eos.nuclear.skyrme import Skyrme
from engine.eos.nuclear.tabulate import CORE_FM3
from engine.eos.tables import consistent_density_fm3


@cache
def matter(name):
    return MODELS[name].beta_equilibrium(CORE_FM3)


@pytest.mark.parametrize("k", [30.0, 300.0, 3000.0])
def test_fermi_gas_against_its_integrals(k):
    m = 500.0
    integrands = (lambda q: 1, lambda q: m / np.hypot(q, m), lambda q: q**2 / np.hypot(q, m) / 3)
    integrals = [quad(lambda q, f=f: q**2 * f(q), 0, k)[0] for f in integrands]
    expected = np.array(integrals) / (np.pi**2 * HBAR_C_MEV_FM**3)
    assert np.ravel(fermi_gas(np.hypot(k, m), (m,))) == pytest.approx(expected, rel=1e-7)


def test_a_species_below_its_threshold_is_absent():
    assert not np.any(fermi_gas(np.array([499.0, -600.0]), (500.0, 500.0)))


# n0 in fm^-3, then E/A, K, J and L in MeV.
SATURATION = {
    "SLy4": (0.1595, -15.97, 229.9, 32.00, 45.9),
    "SLy9": (0.1512, -15.79, 229.8, 31.98, 54.9),
    "NL3": (0.1482, -16.24, 271.5, 37.40, 118.5),
    "TM1": (0.1452, -16.26, 281.2, 36.89, 110.8),
    "DD2": (0.1491, -16.02, 242.7, 31.67, 55.0),
    "SFHo": (0.1583, -16.19, 245.4, 31.57, 47.1),
}


def saturation_fm3(model):
    return minimize_scalar(model.binding_mev, bounds=(0.13, 0.18), args=(0.5,)).x


@pytest.mark.parametrize("name", SATURATION)
def test_saturation_properties(name):
    energy, h = MODELS[name].binding_mev, 0.005
    n0 = saturation_fm3(MODELS[name])

    def symmetry(n):
        return (energy(n, 0.5 + h) - 2 * energy(n, 0.5) + energy(n, 0.5 - h)) / (8 * h**2)

    below, at, above = (energy(n0 * x, 0.5) for x in (1 - h, 1, 1 + h))
    incompressibility = 9 * (above - 2 * at + below) / h**2
    slope = 3 * (symmetry(n0 * (1 + h)) - symmetry(n0 * (1 - h))) / (2 * h)
    found = (n0, at, incompressibility, symmetry(n0), slope)
    last_digit = (1e-4, 0.01, 0.1, 0.01, 0.1)
    for value, expected, tolerance in zip(found, SATURATION[name], last_digit, strict=True):
        assert value == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_thermodynamic_consistency(name):
    """d eps = mu dn holds only in equilibrium, and with the rearrangement term."""
    core = matter(name)
    mu_mev = (core.eps_mev_fm3[0] + core.p_mev_fm3[0]) / core.n_fm3[0]
    n_fm3 = consistent_density_fm3(core.eps_mev_fm3, core.p_mev_fm3, mu_mev)
    assert n_fm3 == pytest.approx(core.n_fm3, rel=3e-5)
    assert sum(core.fractions.values()) == pytest.approx(1)
    assert (np.diff(core.p_mev_fm3) > 0).all()


@pytest.mark.parametrize("name", ["DD2", "SFHo", "NL3", "TM1", "DD2Y", "SFHoY"])
def test_mean_fields_are_causal(name):
    assert (np.diff(matter(name).p_mev_fm3) < np.diff(matter(name).eps_mev_fm3)).all()


def test_without_forces_both_solvers_give_the_free_gas():
    n_fm3 = np.array([0.08])
    relativistic = replace(DD2, couplings=(0, 0, 0)).beta_equilibrium(n_fm3)
    newtonian = Skyrme((0, 0, 0, 0), (0, 0, 0, 0), 1).beta_equilibrium(n_fm3)
    k2 = (3 * np.pi**2 * 0.08) ** (2 / 3) * HBAR_C_MEV_FM**2
    # Relativity lowers the pressure by 5 k^2 / 14 m^2, which is 3% here.
    assert newtonian.p_mev_fm3 == pytest.approx(0.08 * k2 / (5 * 939), rel=0.005)
    ratio = relativistic.p_mev_fm3 / newtonian.p_mev_fm3
    assert ratio == pytest.approx(1 - 5 * k2 / (14 * 939**2), abs=0.003)


@pytest.mark.parametrize(
    ("name", "onsets_fm3"),
    [
        ("DD2Y", {"Lambda": 0.33, "Sigma-": 0.345, "Xi-": 0.38, "Xi0": 1.16}),
        ("SFHoY", {"Xi-": 0.555}),
    ],
)
def test_hyperon_onsets(name, onsets_fm3):
    shares = matter(name).fractions
    found = {b: CORE_FM3[(x > 0).argmax()] for b, x in shares.items() if x.any() and not x[0]}
    assert found == pytest.approx(onsets_fm3, rel=0.02)


@pytest.mark.parametrize(
    ("name", "potentials_mev"), [("DD2Y", (-30, 30, -18)), ("SFHoY", (-30, 30, -14))]
)
def test_hyperon_potentials_in_symmetric_matter(name, potentials_mev):
    """A hyperon made lighter first appears when its mass plus its potential falls to mu."""
    model = MODELS[name]
    n0 = saturation_fm3(model)
    nucleons = {b: model.baryons[b] for b in "np"}
    pure_mev = model.binding_mev(n0, 0.5)
    mu_mev = pure_mev + np.mean([b.mass_mev for b in nucleons.values()])
    for hyperon, potential in zip(("Lambda", "Sigma0", "Xi0"), potentials_mev, strict=True):
        for excess_mev, present in ((-0.7, True), (0.7, False)):
            probe = Baryon(mu_mev - potential + excess_mev, 0, 0, *model.baryons[hyperon][3:])
            mixed_mev = replace(model, baryons={**nucleons, "Y": probe}).binding_mev(n0, 0.5)
            assert (abs(mixed_mev - pure_mev) > 1e-6) == present, (hyperon, excess_mev)


def test_hyperons_soften_matter_only_above_their_onset():
    ratio = matter("SFHoY").p_mev_fm3 / matter("SFHo").p_mev_fm3
    assert ratio[CORE_FM3 < 0.55] == pytest.approx(1, abs=1e-7)
    assert (ratio[CORE_FM3 > 0.57] < 1).all()


def test_muons_add_protons_only_above_their_onset():
    without = replace(NL3, lepton_masses_mev=ELECTRONS_MEV).beta_equilibrium(CORE_FM3[:70])
    extra = matter("NL3").fractions["p"][:70] - without.fractions["p"]
    assert extra[without.n_fm3 < 0.105] == pytest.approx(0, abs=1e-9)
    assert (extra[without.n_fm3 > 0.13] > 1e-3).all()


def test_a_failed_solve_is_never_returned():
    with pytest.raises(ArithmeticError, match="no mean-field solution"):
        NL3.binding_mev(0.16, 2.0)
