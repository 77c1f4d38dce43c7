"""Stars that another code has solved: mass-radius curves without an EoS."""

import numpy as np

from engine.core.errors import InputError
from engine.core.runs import owners
from engine.core.units import Bools, Floats
from engine.eos.regrid import Ragged
from engine.files.table import Table
from engine.stars.branches import MIN_MASS_MSUN, stable_branches
from engine.stars.curves import Curves
from engine.stars.single import Solution
from engine.stars.tides import radius_from_tides_km
from engine.stars.tov import JUMP_WIDTH, Sequences

_MASS_NAME = (
    r"m|mass|m g|mg|m grav|(gravitational )?mass(es)?( msun| sun)?|m (m ?)?(sun|solar|odot)"
)
_RADIUS_NAME = r"(r|radius|radii)( km)?"
_TIDES_NAME = r"lambdas?|λ|lam|tidal( deformability)?"
# Stars are kept this far apart along a curve, where 6 km count as 1 M_sun.
_SPACING_MSUN, _KM_A_MSUN = 0.02, 6.0
_MASS_NOISE = 1e-3


def given_curves(raw: Ragged) -> tuple[Curves, Bools]:
    """From columns of (M, R, Lambda) in order of central density, either way; Lambda may be NaN.

    Unstable stars are dropped. Also returns whether each curve passes its maximum mass.
    """
    mass, radius, tides = raw.columns[:, raw.start[0] : raw.start[-1]]
    owner = owners(raw.start)
    usable = np.flatnonzero((mass > 0.3) & (mass < 10) & (radius > 0) & (radius < 60))
    mass, radius, tides, owner = (x[usable] for x in (mass, radius, tides, owner))
    rise = np.diff(mass, prepend=0)
    step = np.hypot(rise, np.diff(radius, prepend=0) / _KM_A_MSUN).cumsum() // _SPACING_MSUN
    kept = np.diff(step, prepend=-1) > 0
    kept[:-1] |= (rise[1:] * rise[:-1] <= 0) | (np.diff(owner) > 0)
    kept[1:] |= np.diff(owner) > 0
    kept[-1:] = True
    mass, radius, tides, owner = (x[kept] for x in (mass, radius, tides, owner))
    count = np.bincount(owner, minlength=len(raw))
    last = (count.cumsum() - 1)[owner]
    first, index = last + 1 - count[owner], np.arange(len(owner))
    column = np.where(mass[first] > mass[last], last - index, index - first)
    stars = np.zeros((3, len(raw), count.max(initial=0) + 1), np.float32)
    stars[:, owner, column] = mass, radius, np.log(tides.clip(1e-3))
    row = np.tile(np.arange(stars.shape[2], dtype=np.int32), (len(raw), 1))
    # Places a jump apart keep the stars as they are, with no parabola between them.
    sequences = Sequences(
        count.astype(np.int32), row, (row * JUMP_WIDTH).astype(np.float32), *stars
    )
    found = stable_branches(sequences, _MASS_NOISE)
    unknown = [np.full(len(found.y), np.nan, np.float32)] * 4
    curves = Curves(found.start, found.sharing, found.mass_msun, found.radius_km, found.y, *unknown)
    return curves, found.turns_over


def curve_columns(table: Table) -> tuple[int, int, int | None] | None:
    """The columns of M, R and Lambda, if the table is one curve in M_sun and km."""
    named = table.named(_MASS_NAME), table.named(_RADIUS_NAME)
    if table.header and any(table.header) and not all(named):
        return None
    every = range(min(table.width, 12))
    pairs = [
        (mass, radius)
        for mass in named[0] or every
        for radius in named[1] or every
        if mass != radius and _is_curve(table.columns[mass], table.columns[radius], all(named))
    ]
    if not pairs:
        return None
    if len(pairs) > 1:
        raise InputError(
            f"{table.name}: several columns could be the mass and the radius: expected a header "
            "that names them M and R"
        )
    mass, radius = (table.columns[index] for index in pairs[0])
    top = int(np.nanargmax(mass))
    light = slice(top + 1) if mass[0] < mass[-1] else slice(top, None)  # and so stable
    row = (light.start or 0) + int(np.nanargmin(abs(mass[light] - min(1.4, 0.85 * mass[top]))))
    tides = [i for i in table.named(_TIDES_NAME) if np.isfinite(table.columns[i]).any()] or [
        index
        for index in every
        if index not in pairs[0]
        and (column := table.columns[index])[row] > 1
        and column[row] > 2 * column[top]
        and abs(radius_from_tides_km(mass[row], np.log(column[row])) / radius[row] - 1) < 0.2
    ]
    return *pairs[0], tides[0] if len(tides) == 1 else None


def _is_curve(mass: Floats, radius: Floats, named: bool) -> bool:
    known = np.isfinite(mass + radius)
    mass, radius = mass[known], radius[known]
    if len(mass) < 5 or not (0.9 < mass.max() < 6 and mass.min() >= 0):
        return False
    heavy = radius[mass > mass.max() / 2]
    turns = np.count_nonzero(np.diff(np.sign(np.diff(mass)[np.diff(mass) != 0])))
    # Unlike any column of an EoS, the radius is past its peak at the largest mass.
    shrinks = named or radius[mass.argmax()] < heavy.max()
    return bool(
        shrinks and turns < 6 + len(mass) / 10 and heavy.min() > 4 and np.median(heavy) < 30
    )


def curve_rows(table: Table, columns: tuple[int, int, int | None]) -> Floats:
    """(3, star) of M, R and Lambda."""
    return np.array(
        [np.full(len(table), np.nan) if i is None else table.columns[i] for i in columns]
    )


def solve_curve(name: str, rows: Floats) -> Solution:
    curves, turns_over = given_curves(Ragged.of([rows]))
    if not len(curves.mass_msun):
        raise InputError(f"{name}: no stable star of {MIN_MASS_MSUN} M☉ or more")
    return Solution(name, None, curves, bool(turns_over[0]))


def curve_summary(table: Table, columns: tuple[int, int, int | None]) -> str:
    found = zip("MRΛ", columns, strict=True)
    return ", ".join(f"{symbol} from {table.describe(i)}" for symbol, i in found if i is not None)
