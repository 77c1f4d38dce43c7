"""The fixed layouts of other codes, each given a header that names its columns and units."""

import dataclasses
from pathlib import Path, PurePosixPath

import numpy as np

from engine.core.errors import InputError
from engine.core.units import ATOMIC_MASS_MEV, MEV_FM3_IN_G_CM3, Floats
from engine.files import Table, Upload
from engine.files.table import choose
from engine.files.text import read_text
from engine.files.upload import load

_COMPOSE_FILES = ("eos.nb", "eos.thermo")
_INDEXED = ("index", "n [fm^-3]", "eps [g/cm^3]", "p [dyn/cm^2]")
_LALSUITE = (*_INDEXED, "mu_B [MeV]", "mu_e [MeV]", "log enthalpy", "lepton fraction", "cs2")
_RNS = ("eps [g/cm^3]", "p [dyn/cm^2]", "enthalpy", "n [cm^-3]")


def recognise(table: Table) -> tuple[Table, str | None]:
    """`table` under the header of the code that wrote it, and that code's name."""
    columns = table.columns
    header, layout = table.header, None
    counted = not header and any(line.strip().isdigit() for line in table.preamble)
    if (
        table.width in (4, 9)
        and (columns[0] % 1 == 0).all()
        and _is_rest_mass(columns[2], columns[1])
    ):
        # Their own header lines leave out the index.
        if not header or table.named(r"n b|nb") == [0]:
            header, layout = (_INDEXED, "LORENE") if table.width == 4 else (_LALSUITE, "LALSuite")
    elif table.width == 4 and counted and _is_rest_mass(columns[0], columns[3] / 1e39):
        header, layout = _RNS, "RNS"
    return dataclasses.replace(table, header=header), layout


def _is_rest_mass(eps_g_cm3: Floats, n_fm3: Floats) -> bool:
    return bool(0.8 < np.median(eps_g_cm3 / MEV_FM3_IN_G_CM3 / n_fm3 / ATOMIC_MASS_MEV) < 2)


def compose_folder(source: Path | Upload) -> Path | None:
    """The folder of a CompOSE table given as that folder or as one of its files."""
    if isinstance(source, Upload):
        return None
    if source.name in _COMPOSE_FILES:
        return source.parent
    return source if source.is_dir() else None


def compose_files(folder: Path) -> dict[str, Upload]:
    return {name: load(folder / name) for name in _COMPOSE_FILES}


def read_compose(name: str, members: dict[str, Upload], wanted: str | None) -> Table | None:
    """The CompOSE table among `members`: p = n Q1 and eps = n m_n (1 + Q7)."""
    paths = {path: PurePosixPath(path) for path in members if (wanted or "") in path}
    folders = sorted({path.parent for path in paths.values() if path.name in _COMPOSE_FILES})
    if not folders:
        return None
    folder = PurePosixPath(choose(name, "member", list(map(str, folders)), None))
    by_path = {PurePosixPath(path): upload for path, upload in members.items()}
    if not all(folder / file in by_path for file in _COMPOSE_FILES):
        raise InputError(f"{name}: a CompOSE table needs eos.nb and eos.thermo. Zip them together.")
    grid = read_text(by_path[folder / "eos.nb"])
    thermo = read_text(by_path[folder / "eos.thermo"], first_columns=10)
    try:
        neutron_mass_mev = float(thermo.preamble[0].split()[0].lower().replace("d", "e"))
    except (IndexError, ValueError):
        neutron_mass_mev = np.nan
    if thermo.width < 10 or len(grid) < 3 or not 900 < neutron_mass_mev < 1000:
        raise InputError(
            f"{name}: expected eos.thermo to hold the neutron mass in MeV and then rows of 10 "
            "numbers or more, and eos.nb two indices and then the densities"
        )
    if np.ptp(thermo.finite(0)) or np.ptp(thermo.finite(2)):
        raise InputError(
            f"{name}: has several temperatures or charge fractions; expected a cold table in "
            "beta equilibrium"
        )
    first_index, densities_fm3 = grid.finite(0)[0], grid.columns[0][2:]
    at = thermo.finite(1) - first_index
    thermo.require(1, (at >= 0) & (at < len(densities_fm3)), "the index of a density in eos.nb")
    n_fm3 = densities_fm3[at.astype(int)]
    return Table(
        thermo.name,
        (n_fm3, n_fm3 * neutron_mass_mev * (1 + thermo.finite(9)), n_fm3 * thermo.finite(3)),
        ("n [fm^-3]", "eps [MeV/fm^3]", "p [MeV/fm^3]"),
        lines=thermo.lines,
    )
