"""Sets in one HDF5 or npz file: ours, and those of Legred et al. and of jester."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from engine.core.errors import InputError
from engine.core.runs import gathered, offsets
from engine.core.store import Arrays
from engine.core.units import ATOMIC_MASS_MEV, MEV_FM3_IN_G_CM3, MEV_FM3_IN_PER_KM2
from engine.eos.regrid import Ragged
from engine.files.table import listed
from engine.priors.sets.members import Members, trailing_number

_JESTER = "posterior/derived_eos/"
_OUR_TABLES = ("eps_mev_fm3", "p_mev_fm3", "n_fm3")
_PER_M2, _PER_M3 = MEV_FM3_IN_PER_KM2 / 1e6, 1e45
_G_CM3 = (MEV_FM3_IN_G_CM3, MEV_FM3_IN_G_CM3, MEV_FM3_IN_G_CM3 * ATOMIC_MASS_MEV)
_ONES = (1.0, 1.0, 1.0)
# (layout, whether they are curves, the arrays of the three columns, our units in theirs)
_MATRICES = [
    ("eoscope tables", False, _OUR_TABLES, _ONES),
    ("eoscope tables", False, tuple(f"tables/{key}" for key in _OUR_TABLES), _ONES),
    ("jester tables", False, tuple(_JESTER + key for key in "epn"), (_PER_M2, _PER_M2, _PER_M3)),
    (
        "jester curves",
        True,
        tuple(f"{_JESTER}{key}_EOS" for key in ("masses", "radii", "Lambdas")),
        _ONES,
    ),
    ("jester curves", True, ("masses", "radii", "lambdas"), _ONES),
    ("eoscope curves", True, ("mass_msun", "radius_km", "lambda"), _ONES),
    ("eoscope curves", True, ("stars/mass_msun", "stars/radius_km", "stars/lambda"), _ONES),
]
_RECORDS = [
    ("eos", False, ("energy_densityc2", "pressurec2", "baryon_density"), _G_CM3),
    ("ns", True, ("M", "R", "Lambda"), _ONES),
]
_WEIGHTS = ("weight", "weights", "posterior/sampler_specific/weights")
_PARAMETERS = ("parameters/", "parameter_", "posterior/parameters/")


def array_members(name: str, arrays: Arrays) -> Members:
    for layout, curves, keys, units in _MATRICES:
        if keys[0] in arrays and keys[1] in arrays:
            return _matrices(name, arrays, layout, curves, keys, units)
    for group, curves, keys, units in _RECORDS:
        if f"{group}/rows" in arrays and {*keys[:2]} <= {*(arrays[group].dtype.names or ())}:
            return _records(arrays, group, curves, keys, units)
    raise InputError(
        f"{name}: not a set of EoS. It holds {listed(list(arrays)) or 'no arrays'}; expected "
        "eps_mev_fm3 and p_mev_fm3 with a row for each EoS, or the layout of Legred et al. or "
        "jester"
    )


def _matrices(
    name: str,
    arrays: Arrays,
    layout: str,
    curves: bool,
    keys: Sequence[str],
    units: Sequence[float],
) -> Members:
    given = [arrays.get(key, np.array(np.nan)) for key in keys]
    try:
        matrices = np.broadcast_arrays(*given)
    except ValueError:
        matrices = ()
    if not matrices or matrices[0].ndim != 2 or any(x.dtype.kind not in "fiu" for x in given):
        shapes = ", ".join(f"{key} {x.shape}" for key, x in zip(keys, given, strict=True) if x.ndim)
        raise InputError(f"{name}: holds {shapes}: expected numbers of one shape, (EoS, row)")
    count = len(matrices[0])
    parameters = {
        key.removeprefix(prefix): x.astype(float)
        for key, x in arrays.items()
        for prefix in _PARAMETERS
        if key.startswith(prefix) and x.shape == (count,) and x.dtype.kind in "fiu"
    }
    weights = [arrays[key] for key in _WEIGHTS if key in arrays and arrays[key].dtype.kind in "fiu"]
    return Members(
        layout,
        count,
        lambda part: Ragged.of_matrices(
            *(x[part] / np.float64(u) for x, u in zip(matrices, units, strict=True))
        ),
        curves,
        weights[0].astype(float).squeeze() if weights else None,
        parameters,
        holds=_holds(arrays),
    )


def _records(
    arrays: Arrays, group: str, curves: bool, keys: Sequence[str], units: Sequence[float]
) -> Members:
    records, rows = arrays[group], arrays[f"{group}/rows"]
    names = [name.decode(errors="replace") for name in arrays[f"{group}/names"]]
    found = [trailing_number(name) for name in names]
    numbers = np.arange(len(rows)) if None in found else np.array(found)
    order, first = np.argsort(numbers, kind="stable"), offsets(rows)

    def read(part: slice) -> Ragged:
        start, members_rows = gathered(first, order[part])
        taken = records[members_rows]
        nothing = np.full(len(taken), np.nan)
        columns = [
            taken[key] / unit if key in (taken.dtype.names or ()) else nothing
            for key, unit in zip(keys, units, strict=True)
        ]
        return Ragged(start, np.array(columns))

    kind = "curves" if curves else "tables"
    return Members(f"Legred et al. {kind}", len(rows), read, curves, numbers=numbers[order])


def _holds(arrays: Arrays) -> tuple[str, ...]:
    """Our first HDF5 exports list only the labels of their observations, and their settings."""
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        if "holds" in arrays or "@holds" in arrays:
            return tuple(map(str, json.loads(str(arrays.get("holds", arrays.get("@holds"))))))
        labels = (
            re.fullmatch(r"(\w+) \(([\w-]+)\)", x) for x in json.loads(str(arrays["@observations"]))
        )
        sources = [found[1] + "/mass" * (found[2] == "mass") for found in labels if found]
        return *sources, *["pqcd"] * json.loads(str(arrays["@settings"]))["pqcd"]
    return ()
