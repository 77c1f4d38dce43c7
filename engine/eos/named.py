"""The EoS that users can ask for by name."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from engine.core.errors import InputError, one_of
from engine.eos.piecewise import FITS, piecewise_polytrope
from engine.eos.tables import Eos

TABLES = files("engine.assets") / "eos"

_FIT = "; fit by Read et al. 2009, PRD 79, 124032"
_COMPUTED = "Computed from the published couplings, on the SLy crust of Haensel & Potekhin 2004."


@dataclass(frozen=True)
class ModelInfo:
    """A model's label and the papers that it owes."""

    name: str
    description: str
    citation: str

    @property
    def is_fit(self) -> bool:
        """Whether this is a piecewise-polytrope fit rather than the model itself."""
        return self.name in FITS


NAMED: dict[str, ModelInfo] = {
    model.name: model
    for model in (
        ModelInfo("SLy4", "Skyrme force, soft", "Chabanat et al. 1998, NPA 635, 231"),
        ModelInfo("SLy9", "Skyrme force, stiffer than SLy4", "Chabanat 1995, PhD thesis, Lyon"),
        ModelInfo(
            "DD2",
            "Relativistic mean field with density-dependent couplings",
            "Typel et al. 2010, PRC 81, 015803",
        ),
        ModelInfo(
            "SFHo",
            "Relativistic mean field, soft, fitted to neutron-star radii",
            "Steiner, Hempel & Fischer 2013, ApJ 774, 17",
        ),
        ModelInfo(
            "NL3",
            "Relativistic mean field, very stiff",
            "Lalazissis, König & Ring 1997, PRC 55, 540",
        ),
        ModelInfo(
            "TM1",
            "Relativistic mean field, softened at high density",
            "Sugahara & Toki 1994, NPA 579, 557",
        ),
        ModelInfo("DD2Y", "DD2 with hyperons", "Marques et al. 2017, PRC 96, 045806"),
        ModelInfo(
            "SFHoY", "SFHo with hyperons", "Fortin, Oertel & Providência 2018, PASA 35, e044"
        ),
        ModelInfo(
            "APR4",
            "Polytrope fit to a variational calculation with three-body forces",
            "Akmal, Pandharipande & Ravenhall 1998, PRC 58, 1804" + _FIT,
        ),
        ModelInfo(
            "MPA1",
            "Polytrope fit to a Dirac-Brueckner-Hartree-Fock calculation",
            "Müther, Prakash & Ainsworth 1987, PLB 199, 469" + _FIT,
        ),
        ModelInfo(
            "H4",
            "Polytrope fit to a relativistic mean field with hyperons",
            "Lackey, Nayyar & Owen 2006, PRD 73, 024021" + _FIT,
        ),
        ModelInfo(
            "MS1",
            "Polytrope fit to a very stiff relativistic mean field",
            "Müller & Serot 1996, NPA 606, 508" + _FIT,
        ),
    )
}


def named_eos(name: str) -> Eos:
    """The model `name`, in any letter case: one of `NAMED`, or the fit "SLy-PP".

    Every caller gets the same object, so its arrays are read-only.
    """
    known, key = {choice.lower(): choice for choice in (*NAMED, *FITS)}, name.strip().lower()
    if key.startswith("bmpf"):
        raise InputError(
            f"{name}: we have no couplings for the BMPF models; load its table as your own EoS"
        )
    if key not in known:
        raise InputError(f"unknown EoS {name!r}: {one_of(name, known.values())}")
    return _load(known[key])


@cache
def _load(name: str) -> Eos:
    if name in FITS:
        eos = piecewise_polytrope(name)
    else:
        lines = (TABLES / f"{name}.csv").read_text().splitlines()
        n, eps, p = np.loadtxt(lines, delimiter=",", skiprows=1).T.copy()
        eos = Eos.from_rows(name, eps, p, n, (_COMPUTED,))
    for column in (eos.n_fm3, eos.eps_mev_fm3, eos.p_mev_fm3):
        column.setflags(write=False)
    return eos
