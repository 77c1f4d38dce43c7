"""The solver against analytic solutions and an independent adaptive integration."""

import csv

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.eos.piecewise import piecewise_polytrope
from engine.eos.tables import Eos
from engine.stars.single import solve_eos
from engine.stars.solve import SINGLE
from engine.stars.tides import log_deformability
from engine.stars.tov import integrate
from tests import reference
from tests.reference import KM2_PER_MEV_FM3, KM_PER_MSUN
from tests.shared_data import DATA, needs_data

MASS_RADIUS = 2e-4
TIDES = 2e-3


def last_star(eps_per_km2, p_per_km2):
    """(mass in km, radius, k2) of the star centred on a table's last row, stable or not."""
    eos = Eos.from_rows("test", eps_per_km2 / KM2_PER_MEV_FM3, p_per_km2 / KM2_PER_MEV_FM3)
    stars = integrate(eos.refined(), SINGLE)
    last = np.s_[0, stars.count[0] - 1 : stars.count[0]]
    mass, radius = stars.mass_msun[last], stars.radius_km[last]
    deformability = np.exp(log_deformability(mass, radius, stars.y[last]))[0]
    mass_km = mass[0] * KM_PER_MSUN
    return mass_km, radius[0], 1.5 * deformability * (mass_km / radius[0]) ** 5


@pytest.mark.parametrize(("c", "k2"), [(0.1, 0.400305), (0.2, 0.183019)])
def test_incompressible_star(c, k2):
    eps, s = 5e-4, np.sqrt(1 - 2 * c)
    found = last_star(np.full(3, eps), np.array([0, 0.5, 1]) * eps * (1 - s) / (3 * s - 1))
    radius = np.sqrt(3 * c / (4 * np.pi * eps))
    assert found == pytest.approx((c * radius, radius, k2), rel=MASS_RADIUS)


def test_buchdahl_star():
    c, p_star = 0.1, 2e-4
    p = 36 * p_star * c**2 * np.geomspace(1e-14, 1, 3000)
    radius = (1 - c) * np.sqrt(np.pi / (288 * p_star * (1 - 2 * c)))
    found = last_star(12 * np.sqrt(p_star * p) - 5 * p, p)
    assert found == pytest.approx((c * radius, radius, 0.151473), rel=MASS_RADIUS)


@pytest.mark.parametrize("c", [0.1, 0.2])
def test_tolman_vii_star(c):
    radius, x = 12.0, 1 - np.geomspace(1e-5, 1, 4000)
    e = 1 - c * x * (5 - 3 * x)
    w_surface = np.log(1 / 6 + np.sqrt((1 - 2 * c) / (3 * c)))
    psi = (w_surface - np.log(x - 5 / 6 + np.sqrt(e / (3 * c)))) / 2
    psi += np.arctan(np.sqrt(c / (3 * (1 - 2 * c))))
    p = (np.sqrt(3 * c * e) * np.tan(psi) - c * (5 - 3 * x) / 2) / (4 * np.pi * radius**2)
    found = last_star(15 * c * (1 - x) / (8 * np.pi * radius**2), p)
    assert found[:2] == pytest.approx((c * radius, radius), rel=MASS_RADIUS)


def gamma_two_polytrope(central_rho):
    rho = np.geomspace(1e-10, central_rho, 2000)
    return (rho + 100 * rho**2) / KM_PER_MSUN**2, 100 * rho**2 / KM_PER_MSUN**2


def test_relativistic_polytrope():
    expected = (1.400160 * KM_PER_MSUN, 9.585624 * KM_PER_MSUN, 0.0738907)
    assert last_star(*gamma_two_polytrope(1.28e-3)) == pytest.approx(expected, rel=MASS_RADIUS)
    eps, p = np.array(gamma_two_polytrope(2e-2)) / KM2_PER_MEV_FM3
    assert solve_eos(Eos.from_rows("", eps, p)).mmax_msun == pytest.approx(1.637276, rel=2e-5)


def test_newtonian_limit_of_the_love_number():
    c = 1e-4
    mass, radius = np.float32([c * 10 / KM_PER_MSUN]), np.float32([10])
    k2 = 1.5 * c**5 * np.exp(float(log_deformability(mass, radius, np.float32([-1]))[0]))
    assert k2 == pytest.approx(0.75, rel=1e-3)


def test_density_jump_enters_the_tides():
    outer, inner = np.linspace(0, 1e-4, 300), np.linspace(1e-4, 4e-4, 300)
    eps = np.concatenate([4e-4 + 3 * outer, 7e-4 + 3 * inner])
    mass, radius, k2 = last_star(eps, np.concatenate([outer, inner]))
    assert (mass, radius) == pytest.approx((2.086847, 8.894544), rel=MASS_RADIUS)
    assert 2 * k2 / (3 * (mass / radius) ** 5) == pytest.approx(64.9170, rel=TIDES)


def test_sly_polytrope():
    solution = solve_eos(piecewise_polytrope("SLy-PP"))
    assert solution.mmax_msun == pytest.approx(2.048418, rel=MASS_RADIUS)
    assert solution.r14_km == pytest.approx(11.70596, rel=MASS_RADIUS)
    assert solution.lambda14 == pytest.approx(295.637, rel=TIDES)
    assert solution.branches[0].mass_msun[0] == 0.5


def test_twin_stars(twin_eos):
    solution = solve_eos(twin_eos)
    first, second = solution.branches
    ends = [first.mass_msun[-1], second.mass_msun[0], second.mass_msun[-1]]
    assert ends == pytest.approx([1.1250, 1.1043, 1.8544], rel=MASS_RADIUS)
    assert second.radius_km[-1] == pytest.approx(8.641, abs=0.005)
    assert solution.radii_km(1.11) == pytest.approx([11.835, 11.269], rel=3e-4)
    assert solution.deformabilities(1.11) == pytest.approx([1243, 800], rel=TIDES)
    assert solution.r14_km == pytest.approx(9.9575, rel=MASS_RADIUS)
    assert solution.lambda14 == pytest.approx(73.68, rel=TIDES)


def test_quark_star_has_no_crust():
    p = np.concatenate([[0], np.geomspace(0.1, 2000, 500)])
    solution = solve_eos(Eos.from_rows("bag", 3 * p + 240, p))
    assert solution.mmax_msun == pytest.approx(1.9637, rel=MASS_RADIUS)
    assert solution.branches[0].radius_km[-1] == pytest.approx(10.710, abs=0.005)


def test_the_spiral_past_the_maximum_is_not_a_branch():
    p = np.concatenate([[0], np.geomspace(0.1, 1e8, 500)])
    assert len(solve_eos(Eos.from_rows("bag", 3 * p + 240, p)).branches) == 1


def test_the_end_of_a_table_is_not_its_maximum_mass():
    whole = piecewise_polytrope("SLy-PP")
    rows = whole.eps_mev_fm3 < 900
    solution = solve_eos(Eos.from_rows("short", whole.eps_mev_fm3[rows], whole.p_mev_fm3[rows]))
    assert solution.mmax_msun is None
    assert "ends before its maximum mass" in solution.notes[0]
    assert solution.r14_km == pytest.approx(11.70596, rel=MASS_RADIUS)


def test_a_table_without_stars_is_refused():
    whole = piecewise_polytrope("SLy-PP")
    with pytest.raises(InputError, match="no stable star"):
        solve_eos(Eos.from_rows("crust", whole.eps_mev_fm3[:100], whole.p_mev_fm3[:100]))


def test_acausality_is_reported():
    assert "Acausal" in solve_eos(piecewise_polytrope("APR4")).notes[-1]
    assert solve_eos(piecewise_polytrope("H4")).acausal_from_mev_fm3 is None


def shared_table(name):
    n, eps, p = np.loadtxt(DATA / f"eos/tables/{name}.csv", delimiter=",", skiprows=1).T
    return Eos.from_rows(name, eps, p, n)


@needs_data
@pytest.mark.parametrize("name", ["SLy4_DH", "MPA1", "DD2_FRG2", "SFHoY_3digit", "QHC18"])
def test_real_tables_against_adaptive_integration(name):
    eos = shared_table(name)
    solution = solve_eos(eos)
    curves, top = solution.curves, solution.curves.heaviest()[0]
    peak = reference.maximum_mass(eos.eps_mev_fm3, eos.p_mev_fm3, curves.p_mev_fm3[top])
    assert solution.mmax_msun == pytest.approx(peak, rel=MASS_RADIUS)
    for central_p in np.interp([0.7, 1.4, 0.98 * peak], curves.mass_msun, curves.p_mev_fm3):
        mass, radius, deformability = reference.star(eos.eps_mev_fm3, eos.p_mev_fm3, central_p)
        assert solution.radii_km(mass) == pytest.approx([radius], rel=MASS_RADIUS)
        assert solution.deformabilities(mass) == pytest.approx([deformability], rel=TIDES)


@needs_data
def test_every_reference_table():
    for row in csv.DictReader((DATA / "eos/computed.csv").read_text().splitlines()):
        solution = solve_eos(shared_table(row["name"]))
        assert solution.turns_over == (row["maximum_inside_table"] == "yes"), row
        assert solution.heaviest_msun == pytest.approx(float(row["mmax_msun"]), abs=1e-3), row
        assert solution.r14_km == pytest.approx(float(row["r14_km"]), abs=0.01), row
        assert solution.lambda14 == pytest.approx(float(row["lambda14"]), rel=4e-3), row
        assert len(solution.branches) == 1, row
