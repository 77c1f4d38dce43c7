"""The units that tables come in, and how headers spell them."""

import re

from engine.core.units import (
    ATOMIC_MASS_MEV,
    HBAR_C_MEV_FM,
    MEV_FM3_IN_DYN_CM2,
    MEV_FM3_IN_G_CM3,
    MEV_FM3_IN_PER_KM2,
    MSUN_IN_KM,
)

# One MeV fm^-3 in each unit of energy density or pressure.
MEV_FM3_IN = {
    "MeV/fm^3": 1.0,
    "GeV/fm^3": 1e-3,
    "fm^-4": 1 / HBAR_C_MEV_FM,
    "MeV^4": HBAR_C_MEV_FM**3,
    "g/cm^3": MEV_FM3_IN_G_CM3,
    "dyn/cm^2": MEV_FM3_IN_DYN_CM2,
    "kg/m^3": MEV_FM3_IN_G_CM3 * 1e3,
    "Pa": MEV_FM3_IN_DYN_CM2 / 10,
    "km^-2": MEV_FM3_IN_PER_KM2,
    "m^-2": MEV_FM3_IN_PER_KM2 * 1e-6,
    "cm^-2": MEV_FM3_IN_PER_KM2 * 1e-10,
    "Msun^-2": MEV_FM3_IN_PER_KM2 * MSUN_IN_KM**2,
}
NUMBER_UNITS = {"fm^-3": 1.0, "cm^-3": 1e39, "m^-3": 1e45}
# One fm^-3 in each unit of baryon density. The other units are those of rest-mass density.
PER_FM3_IN = NUMBER_UNITS | {unit: ATOMIC_MASS_MEV * value for unit, value in MEV_FM3_IN.items()}

# The (eps, p) units that are tried when a file names none.
SYSTEMS = {
    "nuclear": [("MeV/fm^3", "MeV/fm^3")],
    "natural": [(unit, unit) for unit in ("GeV/fm^3", "fm^-4", "MeV^4")],
    "cgs": [("g/cm^3", "dyn/cm^2"), ("g/cm^3", "g/cm^3"), ("dyn/cm^2", "dyn/cm^2")],
    "si": [("kg/m^3", "Pa")],
    "geometric": [(unit, unit) for unit in ("km^-2", "m^-2", "cm^-2", "Msun^-2")],
}

# Matched at the end of a label without its punctuation, so longer spellings come first.
_SPELLINGS = {
    "mevfm3": "MeV/fm^3",
    "gevfm3": "GeV/fm^3",
    "mev4": "MeV^4",
    "fm4": "fm^-4",
    "fm3": "fm^-3",
    "ergs?cm3|dyn(es?)?cm2": "dyn/cm^2",
    "g(r|ram)?cm3|gcc": "g/cm^3",
    "kgm3": "kg/m^3",
    "pa|jm3|nm2": "Pa",
    "msun2": "Msun^-2",
    "km2": "km^-2",
    "cm2": "cm^-2",
    "cm3": "cm^-3",
    "m2": "m^-2",
    "m3": "m^-3",
}


def unit_in(label: str) -> str | None:
    """The unit that `label` ends with, however spelled: 'P [MeV fm$^{-3}$]', 'p_mev_fm3'."""
    plain = label[-200:].lower().translate(str.maketrans("²³⁴", "234"))
    words = [
        word for word in re.findall(r"[a-z]+|\d+", plain) if word not in ("per", "rm", "mathrm")
    ]
    endings = ["".join(words[start:]) for start in range(len(words))]
    for spelling, unit in _SPELLINGS.items():
        if any(re.fullmatch(spelling, ending) for ending in endings):
            return unit
    return None
