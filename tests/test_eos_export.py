"""Exported EoS, read back by plain NumPy; and by LALSimulation and bilby where they are
installed."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import engine
from engine import Campaign, InputError
from engine.cli import app
from tests import reference
from tests.priors.makers import PER_M2


@pytest.fixture(scope="module")
def posterior():
    """Nearly every draw has a density jump inside its stars."""
    return engine.infer(Campaign.today(prior="hybrid").add(quantity="onset_fm3", upper=0.5))


@pytest.fixture(scope="module")
def tables(posterior, tmp_path_factory):
    """Files for LALSuite, each with the same draw's M, R and Lambda for NMMA."""
    folder = tmp_path_factory.mktemp("eos")
    for code in ("lalsuite", "nmma"):
        posterior.export_eos(folder / code, code, 12)
    return [
        (folder / f"lalsuite/tables/{i}.dat", np.loadtxt(folder / f"nmma/macro/{i}.dat").T)
        for i in range(1, 13)
    ]


def test_tables_rise_strictly_from_the_crust_and_give_their_stars(tables):
    for path, (radius, mass, tides) in tables[:3]:
        p, eps = np.loadtxt(path).T / PER_M2
        assert (np.diff([p, eps]) > 0).all() and eps[0] < 1e-6 and (np.diff(mass) > 0).all()
        found = reference.star(eps, p, 150)
        assert found[1] == pytest.approx(np.interp(found[0], mass, radius), rel=3e-3)
        assert found[2] == pytest.approx(np.interp(found[0], mass, tides), rel=3e-2)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_exported_eos_follow_the_posterior(posterior, weighted, tmp_path):
    count = posterior.export_eos(tmp_path / "j.npz", "jester", 3000, weighted)
    arrays = np.load(tmp_path / "j.npz")
    assert (
        arrays["masses"].shape == arrays["radii"].shape == arrays["lambdas"].shape == (count, 200)
    )
    assert ("weights" in arrays) == weighted and np.isfinite(arrays["lambdas"]).all()
    radii = np.array(
        [np.interp(1.4, *x) for x in zip(arrays["masses"], arrays["radii"], strict=True)]
    )
    found = reference.weighted_quantiles(
        radii, arrays.get("weights", np.ones(count)), [0.05, 0.5, 0.95]
    )
    expected = posterior.intervals()["r14_km"]
    assert found == pytest.approx(expected, abs=0.07 * np.ptp(expected))


def test_the_command_writes_nmmas_layout_and_spoils_no_folder(tmp_path):
    words = [
        "draws",
        "--for",
        "nmma",
        "--draws",
        "50",
        "--weighted",
        "--out",
        str(tmp_path / "out"),
        "--json",
    ]
    count = json.loads(CliRunner().invoke(app, words).stdout)["draws"]
    weights = np.loadtxt(tmp_path / "out/weights.dat")
    assert len(weights) == count == len(list(tmp_path.glob("out/macro/*")))
    assert weights.sum() == pytest.approx(1) and (np.diff(weights) >= 0).all()
    n, p, eps = np.loadtxt(tmp_path / f"out/micro/{count}.dat").T
    assert np.interp(0.16, n, eps) == pytest.approx(153, abs=2) and (p < eps).all()
    assert "is in use" in CliRunner().invoke(app, words).stderr
    with pytest.raises(InputError, match="did you mean 'jester'"):
        engine.infer().export_eos(tmp_path / "x", "jest")


def test_lalsimulation_reads_them(tables):
    lalsimulation, lal = pytest.importorskip("lalsimulation"), pytest.importorskip("lal")
    for path, (radius, mass, tides) in tables:
        eos = lalsimulation.SimNeutronStarEOSFromFile(str(path))
        r_m, m_kg, k2 = lalsimulation.SimNeutronStarTOVODEIntegrate(150 * 1.60218e32, eos)
        found = m_kg / lal.MSUN_SI
        assert r_m / 1e3 == pytest.approx(np.interp(found, mass, radius), rel=5e-3)
        assert 2 / 3 * k2 * (r_m / found / lal.MRSUN_SI) ** 5 == pytest.approx(
            np.interp(found, mass, tides), rel=0.05
        )


@pytest.mark.filterwarnings("ignore")
def test_bilby_reads_them(tables):
    bilby = pytest.importorskip("bilby.gw.eos")
    for path, (radius, mass, tides) in tables:
        m_m, r_m, k2 = bilby.IntegrateTOV(bilby.TabularEOS(str(path)), 900 * PER_M2).integrate_TOV()
        found = m_m / 1476.625
        assert r_m / 1e3 == pytest.approx(np.interp(found, mass, radius), rel=1e-2)
        assert 2 / 3 * k2 * (r_m / m_m) ** 5 == pytest.approx(
            np.interp(found, mass, tides), rel=0.1
        )
