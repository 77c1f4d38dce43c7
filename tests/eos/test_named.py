"""The named models as users get them, against a fresh computation and other people's tables."""

import csv
import subprocess
import sys

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.eos.crust import crust
from engine.eos.named import NAMED, TABLES, named_eos
from engine.eos.nuclear.__main__ import main
from engine.eos.nuclear.couplings import MODELS
from engine.eos.tables import Eos
from engine.stars.single import solve_eos
from tests.shared_data import DATA, needs_data


def columns(path):
    lines = path.read_text().splitlines()
    assert lines[0] == "n_fm3,eps_mev_fm3,p_mev_fm3"
    return np.loadtxt(lines[1:], delimiter=",").T


def log_interp(x, xs, ys):
    return np.exp(np.interp(np.log(x), np.log(xs), np.log(ys)))


def test_shipped_tables_equal_a_fresh_computation(tmp_path):
    main([str(tmp_path)])
    assert {path.name for path in TABLES.iterdir()} == {f"{name}.csv" for name in MODELS}
    for path in TABLES.iterdir():
        np.testing.assert_allclose(columns(path), columns(tmp_path / path.name), rtol=1e-6)


def test_fits_are_labelled():
    assert {name for name, model in NAMED.items() if not model.is_fit} == set(MODELS)
    for name in ("APR4", "MPA1", "H4", "MS1"):
        assert NAMED[name].is_fit
        assert "fit" in NAMED[name].description
        assert "Read et al." in NAMED[name].citation
        assert "fit" in named_eos(name).notes[0]


@pytest.mark.parametrize("name", NAMED)
def test_every_model_passes_its_maximum_mass(name):
    solution = solve_eos(named_eos(name))
    assert solution.name == name
    assert solution.turns_over
    assert len(solution.branches) == 1
    assert (solution.acausal_from_mev_fm3 is None) or NAMED[name].is_fit


@pytest.mark.parametrize(
    ("name", "mmax_msun"),
    {"SLy4": 2.05, "SLy9": 2.16, "DD2": 2.42, "SFHo": 2.06, "NL3": 2.77, "TM1": 2.18}.items(),
)
def test_published_maximum_masses(name, mmax_msun):
    assert solve_eos(named_eos(name)).mmax_msun == pytest.approx(mmax_msun, abs=0.01)


@pytest.mark.parametrize("name", MODELS)
def test_computed_models_have_our_crust(name):
    eos, ours = named_eos(name), crust()
    eps = ours.eps_mev_fm3[ours.n_fm3 < 0.02]
    found = log_interp(eps, eos.eps_mev_fm3, eos.p_mev_fm3)
    assert found == pytest.approx(ours.p_mev_fm3[: len(eps)], rel=1e-6, abs=0)
    # Integrated from the surface through the join, the density must come out as the model's own.
    integrated = Eos.from_rows(name, eos.eps_mev_fm3, eos.p_mev_fm3)
    assert integrated.n_fm3 == pytest.approx(eos.n_fm3, rel=0.003)


def test_names_ignore_case_and_share_one_read_only_table():
    assert named_eos(" sfhoy") is named_eos("SFHoY")
    assert named_eos("sly-pp").name == "SLy-PP"
    with pytest.raises(ValueError, match="read-only"):
        named_eos("DD2").p_mev_fm3[0] = 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("SFH0", "unknown EoS 'SFH0'.*did you mean 'SFHo'"),
        ("", "expected one of SLy4, SLy9"),
        ("BMPF220", "no couplings.*load its table"),
        ("bmpf-275", "no couplings.*load its table"),
    ],
)
def test_unknown_names_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        named_eos(name)


def test_loading_a_model_needs_neither_scipy_nor_numba():
    script = "import sys, engine.eos.named as m; m.named_eos('DD2'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy", "numba"} & set(loaded)


@needs_data
@pytest.mark.parametrize("name", MODELS)
def test_against_the_reference_tables(name):
    reference, eos = {"SLy4": "SLy4_DH"}.get(name, name), named_eos(name)
    n, eps, p = columns(DATA / f"eos/tables/{reference}.csv")
    core = (n >= 0.1) & (n <= eos.n_fm3[-1])
    for theirs, ours in ((n, eos.n_fm3), (eps, eos.eps_mev_fm3)):
        assert log_interp(theirs[core], ours, eos.p_mev_fm3) == pytest.approx(p[core], rel=0.015)
    rows = csv.DictReader((DATA / "eos/computed.csv").read_text().splitlines())
    expected, solution = next(row for row in rows if row["name"] == reference), solve_eos(eos)
    assert solution.mmax_msun == pytest.approx(float(expected["mmax_msun"]), abs=0.01)
    assert solution.r14_km == pytest.approx(float(expected["r14_km"]), abs=0.15)
