"""EoS tables, read from real files and solved."""

import csv
import gzip

import numpy as np
import pytest
from hypothesis import example, given
from pydantic import ValidationError

from engine.core.errors import InputError
from engine.eos.attach import with_crust
from engine.eos.piecewise import piecewise_polytrope
from engine.eos.readers import EosOptions, read_eos
from engine.eos.tables import Eos
from engine.files import AmbiguityError, Upload
from engine.stars.single import solve_eos
from tests.files import writers
from tests.files.fuzzing import any_bytes, mutations, seeded
from tests.files.writers import text
from tests.shared_data import DATA, needs_data

SLY = piecewise_polytrope("SLy-PP")
N, EPS, P = SLY.n_fm3, SLY.eps_mev_fm3, SLY.p_mev_fm3
CORE = N > 0.1
MMAX, R14, LAMBDA14 = 2.048418, 11.70596, 295.637
# One MeV/fm³, written out so that the reader's own factors are checked.
G_CM3, DYN_CM2, PER_M2, PER_MSUN2 = 1.78266192e12, 1.60217663e33, 1.3238333e-12, 2.886521e-6
BAG_P = np.concatenate([[0], np.geomspace(0.1, 2000, 500)])


def read(data, **options):
    reading = read_eos(Upload("table.dat", data), EosOptions(**options))
    again = read_eos(Upload("table.dat", data), reading.options)
    assert np.array_equal(again.eos.p_mev_fm3, reading.eos.p_mev_fm3)
    assert again.options == reading.options
    return reading


@pytest.fixture
def solve(tmp_path):
    def from_file(data):
        (tmp_path / "table.dat").write_bytes(data)
        return solve_eos(read_eos(tmp_path / "table.dat").eos)

    return from_file


def assert_is_sly(solution):
    assert solution.mmax_msun == pytest.approx(MMAX, rel=2e-4)
    assert solution.r14_km == pytest.approx(R14, rel=2e-4)
    assert solution.lambda14 == pytest.approx(LAMBDA14, rel=3e-3)


@pytest.mark.parametrize(
    ("eps_factor", "p_factor", "unit"),
    [
        (1, 1, "MeV/fm^3"),
        (1e-3, 1e-3, "GeV/fm^3"),
        (1 / 197.32698, 1 / 197.32698, "fm^-4"),
        (G_CM3, DYN_CM2, "dyn/cm^2"),
        (G_CM3, G_CM3, "g/cm^3"),
        (G_CM3 * 1e3, DYN_CM2 / 10, "Pa"),
        (PER_M2, PER_M2, "m^-2"),
        (PER_M2 * 1e6, PER_M2 * 1e6, "km^-2"),
        (PER_MSUN2, PER_MSUN2, "Msun^-2"),
    ],
)
def test_units_and_column_orders_give_one_answer(eps_factor, p_factor, unit, solve):
    eps, p = EPS * eps_factor, P * p_factor
    assert_is_sly(solve(text(eps, p)))
    rest_mass = N * 931.494 * eps_factor
    for columns in ((p, eps), (N, eps, p), (p[::-1], N[::-1], eps[::-1]), (eps, rest_mass, p)):
        reading = read(text(*columns))
        assert reading.options.p_unit == unit
        assert reading.eos.eps_mev_fm3 == pytest.approx(EPS, rel=1e-5)
        assert reading.eos.p_mev_fm3 == pytest.approx(P, rel=1e-5)
        assert reading.eos.n_fm3 == pytest.approx(N, rel=2e-3)
        assert reading.eos.notes == ()


@pytest.mark.parametrize(("digits", "core_rows"), [(4, 400), (4, 2000), (3, 400), (3, 2000)])
def test_rounding_does_not_cut_the_curve_short(digits, core_rows, solve):
    eos = piecewise_polytrope("SLy-PP", core_rows=core_rows)
    solution = solve(text(eos.eps_mev_fm3, eos.p_mev_fm3, number=f"%.{digits - 1}e"))
    assert solution.mmax_msun == pytest.approx(MMAX, abs=0.005)
    assert solution.r14_km == pytest.approx(R14, abs=0.01)
    assert len(solution.branches) == 1


@pytest.mark.parametrize("crust_rows", [30, 300])
def test_few_and_many_crust_rows(crust_rows, solve):
    eos = piecewise_polytrope("SLy-PP", crust_rows)
    assert solve(text(eos.eps_mev_fm3, eos.p_mev_fm3)).r14_km == pytest.approx(R14, abs=0.01)


@pytest.mark.parametrize("dip", [0, 1e-6])
def test_twin_stars_keep_their_jump(dip, twin_eos, solve):
    p = twin_eos.p_mev_fm3.copy()
    p[np.flatnonzero(p == 50)[-1]] -= dip
    solution = solve(text(twin_eos.eps_mev_fm3, p))
    first, second = solution.branches
    ends = [first.mass_msun[-1], second.mass_msun[0], second.mass_msun[-1]]
    assert ends == pytest.approx([1.1250, 1.1043, 1.8544], rel=2e-4)
    assert solution.radii_km(1.11) == pytest.approx([11.835, 11.269], rel=3e-4)
    assert solution.deformabilities(1.11) == pytest.approx([1243, 800], rel=2e-3)
    assert solution.r14_km == pytest.approx(9.9575, rel=2e-4)
    assert solution.lambda14 == pytest.approx(73.68, rel=2e-3)


@pytest.mark.parametrize(
    "p",
    [BAG_P, BAG_P[1:], np.linspace(-31, 2000, 500), np.linspace(4, 2000, 500)],
    ids=["from 0", "just above", "negative", "well above"],
)
def test_quark_star_gets_no_crust(p, solve):
    solution = solve(text(3 * p + 240, p))
    assert solution.eos.self_bound
    assert "Self-bound" in solution.notes[-1]
    assert solution.mmax_msun == pytest.approx(1.9637, rel=2e-4)
    assert solution.branches[0].radius_km[-1] == pytest.approx(10.710, abs=0.005)


def test_a_core_gets_our_crust_visibly():
    data = text(N[CORE], EPS[CORE], P[CORE])
    reading = read(data)
    assert reading.options.crust == "add"
    assert "crust" in reading.eos.notes[0] and "crust added" in reading.summary
    assert solve_eos(reading.eos).r14_km == pytest.approx(R14, abs=0.05)
    bare = read(data, crust="none").eos
    assert len(bare.n_fm3) == CORE.sum()
    assert "end at the first row" in bare.notes[0]


def test_with_crust_changes_no_row_and_spares_a_self_bound_eos():
    whole = with_crust(Eos.from_rows("core", EPS[CORE], P[CORE], N[CORE]))
    assert np.array_equal(whole.p_mev_fm3[-CORE.sum() :], P[CORE])
    assert (np.diff(whole.n_fm3) > 0).all()
    bag = Eos.from_rows("bag", 3 * BAG_P + 240, BAG_P)
    assert with_crust(bag) is bag


def test_an_unstable_start_gives_way_to_our_crust():
    eos = read(text(np.r_[0, 5, 20, EPS[CORE]], np.r_[0, 0.01, -0.02, P[CORE]])).eos
    assert "dropped: 2" in eos.notes[0] and "crust" in eos.notes[1]


@pytest.mark.parametrize(
    "header",
    [
        "P (MeV/fm^3),Energy density (MeV/fm^3),n_B (1/fm^3)",
        "PRESSURE,EPSILON,NB",
        "p_mev_fm3,eps_mev_fm3,n_fm3",
        "p,e,rho\nMeV fm⁻³,MeV fm⁻³,fm⁻³",
    ],
)
def test_named_columns(header):
    reading = read(text(P, EPS, N, header=header, separator=","))
    assert reading.layout == "named columns"
    taken = reading.options
    assert (taken.p_column, taken.eps_column, taken.n_column) == reading.columns
    assert reading.eos.n_fm3 == pytest.approx(N)


def compose_files(temperatures=0):
    rows = text(
        temperatures + 0 * N,
        np.arange(len(N)) + 1,
        1 + 0 * N,
        P / N,
        *[0 * N] * 5,
        EPS / N / 939.5 - 1,
        0 * N,
    )
    return {"eos.nb": text(np.r_[1, len(N), N]), "eos.thermo": b"939.5 938.3 1\n" + rows}


INDEX = np.arange(len(N))
LAYOUTS = {
    "RNS": b"524\n" + text(EPS * G_CM3, P * DYN_CM2, 1e15 * (1 + INDEX), N * 1e39),
    "LORENE": b"#\n" * 5
    + b"524 <-- lines\n#\n# n_B rho p\n#\n"
    + text(INDEX, N, EPS * G_CM3, P * DYN_CM2),
    "LALSuite": gzip.compress(text(np.r_[0, P * PER_M2], np.r_[0, EPS * PER_M2])),
    "CompOSE": writers.zipped(
        {f"sly/{k}": v for k, v in compose_files().items()} | {"eos.pdf": ""}
    ),
    "named columns": writers.xlsx(eos=[["SLy"], ["eps", "p"], *zip(EPS, P, strict=True)]),
    "plain columns": writers.npy(np.c_[EPS, P]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    reading = read(LAYOUTS[layout])
    assert reading.layout == layout
    assert_is_sly(solve_eos(reading.eos))


def test_compose_folder_is_read_from_a_path_but_never_for_an_upload(tmp_path):
    for name, data in compose_files().items():
        (tmp_path / name).write_bytes(data)
    for path in (tmp_path, tmp_path / "eos.thermo"):
        assert read_eos(path).eos.eps_mev_fm3 == pytest.approx(EPS)
    with pytest.raises(InputError, match="Zip them together"):
        read_eos(Upload(str(tmp_path / "eos.thermo"), compose_files()["eos.thermo"]))


@pytest.mark.parametrize(
    ("data", "option", "answer"),
    [
        (text(EPS[CORE] * PER_M2 * 1e6, P[CORE] * PER_M2 * 1e6), "units", {"units": "km-2"}),
        (text(EPS, 1.5 * EPS, P), "eps_column", {"eps_column": 0, "p_column": 2}),
        (text(EPS * 1e-14, P * 1e-14 / 30), "eps_column", None),
        (text(N, P), "eps_column", None),
        (text(N, P, header="n p"), "eps_column", None),
        (text(EPS, P, header="eps[g/cm^3] p[dyn/cm^2]"), "eps_column", {"units": "nuclear"}),
        (text(EPS[N > 0.3], P[N > 0.3]), "crust", {"crust": "add"}),
    ],
    ids=[
        "geometric core",
        "two densities",
        "odd units",
        "n and p",
        "no eps",
        "wrong header",
        "high start",
    ],
)
def test_ambiguity_names_the_override(data, option, answer):
    with pytest.raises(AmbiguityError, match=f"Set {option}") as error:
        read(data)
    assert error.value.option == option and len(error.value.columns) > 1
    if answer:
        assert read(data, **answer).eos.eps_mev_fm3[-1] == pytest.approx(EPS[-1], rel=1e-5)


def with_row(values, row, value):
    return np.where(row == INDEX, value, values)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (text(EPS, with_row(P, 300, np.nan)), "line 301: column 1 is NaN"),
        (text(EPS, with_row(P, 300, P[300] / 2)), "line 301: the pressure falls"),
        (text(EPS, with_row(P, 400, -1)), "line 401: the pressure falls"),
        (text(with_row(EPS, 9, -1), P), "line 10: column 0 is -1"),
        (text(EPS[:2], P[:2]), "3 rows or more"),
        (writers.zipped(compose_files(INDEX % 2)), "several temperatures"),
    ],
    ids=range(6),
)
def test_faults_are_named(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_wrong_baryon_density_is_left_out_visibly():
    data = text(3 * N, EPS, P, header="n eps p")
    assert "Not used: column 'n'" in read(data).eos.notes[0]
    with pytest.raises(InputError, match="n_column to 'none'"):
        read(data, n_column="n")


@pytest.mark.parametrize("options", [{"units": "furlongs"}, {"p_unit": "1e34 Pa"}, {"colour": 1}])
def test_unknown_options_are_refused(options):
    with pytest.raises(ValidationError):
        EosOptions(**options)


@needs_data
def test_real_layouts():
    for row in csv.DictReader((DATA / "eos/formats/expected.csv").read_text().splitlines()):
        solution = solve_eos(read_eos(DATA / "eos/formats" / row["file"].split("/")[0]).eos)
        assert solution.mmax_msun == pytest.approx(float(row["mmax_msun"]), abs=1e-3), row
        assert solution.r14_km == pytest.approx(float(row["r14_km"]), abs=0.01), row
        assert solution.lambda14 == pytest.approx(float(row["lambda14"]), rel=4e-3), row


@needs_data
def test_real_tables_with_and_without_their_header():
    for row in csv.DictReader((DATA / "eos/computed.csv").read_text().splitlines()):
        path = DATA / f"eos/tables/{row['name']}.csv"
        solution = solve_eos(read_eos(path).eos)
        assert solution.heaviest_msun == pytest.approx(float(row["mmax_msun"]), abs=1e-3), row
        assert solution.r14_km == pytest.approx(float(row["r14_km"]), abs=0.01), row
        _, eps, p = np.loadtxt(path, delimiter=",", skiprows=1).T
        for unit, factor in (("MeV/fm^3", 1), ("km^-2", PER_M2 * 1e6), ("Msun^-2", PER_MSUN2)):
            assert read(text(p * factor, eps * factor)).options.eps_unit == unit, row


SMALL = np.s_[::16]
VALID = [
    text(EPS[SMALL], P[SMALL], number="%.3e"),
    text(N[SMALL], EPS[SMALL], P[SMALL], header="n,eps,p", separator=",", number="%.3e"),
    text(3 * BAG_P[::40] + 240, BAG_P[::40], number="%.4g"),
    writers.npy(np.c_[EPS, P][SMALL]),
    *LAYOUTS.values(),
]


@pytest.mark.filterwarnings("error")
@seeded(400)
@given(any_bytes | mutations(VALID))
@example(b"0 200\n1e-50 200\n200 200\n")
def test_any_bytes_give_an_eos_or_our_error(data):
    try:
        eos = read_eos(Upload("f", data)).eos
    except InputError as error:
        assert str(error).startswith("f")
    else:
        assert (eos.n_fm3 > 0).all() and np.isfinite(eos.refined().n_fm3).all()
