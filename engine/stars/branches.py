"""Stable branches of a sequence of stars.

A branch runs from a minimum of the mass to the next maximum. After a maximum, stability returns
only at a minimum that is passed with a falling radius (Bardeen, Thorne & Meltzer 1966, ApJ 145,
505); at any other, a second mode turns unstable and the sequence ends.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.threads import inline, kernel
from engine.core.units import Bools, Floats, Ints
from engine.stars.tov import JUMP_WIDTH, Sequences

MIN_MASS_MSUN = 0.5
_MAX_RADIUS_KM = 60.0  # beyond it lie the bloated, unstable stars under the minimum mass
_MAX_BRANCHES = 4
_MASS, _RADIUS, _Y, _ROW = range(4)
_SMOOTH_BELOW = JUMP_WIDTH / 2
# Straight segments may miss the curve by this much in R. Lambda goes as M^-6, which bounds dM / M.
_CHORD_ERROR = np.float32(2.5e-4)
_LONGEST_STEP = np.float32(0.06)
_MOST_PIECES = 3


@dataclass(frozen=True)
class Branches:
    """Stable stars of all draws, end to end. See `Curves` for `start` and `sharing`.

    `row` is the table row of a star's centre, with a fraction where the star is interpolated.
    `turns_over` is false for a draw whose heaviest star is the last of its table.
    """

    start: Ints
    sharing: Ints
    turns_over: Bools
    mass_msun: Floats
    radius_km: Floats
    y: Floats
    row: Floats


def stable_branches(stars: Sequences, mass_noise: float) -> Branches:
    """Keep the stable stars from 0.5 M_sun, and add each branch's refined end points."""
    start, sharing, turns_over, points = _find(
        stars.count, stars.place, stars.mass_msun, stars.radius_km, stars.y, stars.row, mass_noise
    )
    return Branches(start, sharing, turns_over, *np.ascontiguousarray(points.T))


@inline
def _subdivide(coarse: Floats, at: Floats, count: int, stars: Floats, place: Floats) -> int:
    """Copy the stars, and interpolate more where the curve bends. Returns their number."""
    f32, total = np.float32, 0
    for i in range(count):
        for k in range(4):
            stars[total, k] = coarse[i, k]
        place[total] = at[i]
        total += 1
        if i == 0 or i + 2 >= count:
            continue
        before, width, after = at[i] - at[i - 1], at[i + 1] - at[i], at[i + 2] - at[i + 1]
        d_mass = coarse[i + 1, _MASS] - coarse[i, _MASS]
        if d_mass <= 0 or width > _SMOOTH_BELOW or coarse[i + 1, _MASS] < f32(0.9):
            continue
        # The curvature is the mean of the two parabolas through this segment, or the smooth one.
        left = f32(before < _SMOOTH_BELOW)
        right = f32(after < _SMOOTH_BELOW)
        scale = width / max(left + right, f32(1))
        left, right = left * scale / (before + width), right * scale / (width + after)
        for k in range(3):
            rise = coarse[i + 1, k] - coarse[i, k]
            stars[-1, k] = left * (rise - (coarse[i, k] - coarse[i - 1, k]) * width / before)
            stars[-1, k] += right * ((coarse[i + 2, k] - coarse[i + 1, k]) * width / after - rise)
        stars[-1, _ROW] = 0
        slope = (coarse[i + 1, _RADIUS] - coarse[i, _RADIUS]) / d_mass
        miss = abs(stars[-1, _RADIUS] - slope * stars[-1, _MASS]) / (4 * coarse[i, _RADIUS])
        needed = max(np.sqrt(miss / _CHORD_ERROR), d_mass / coarse[i, _MASS] / _LONGEST_STEP)
        pieces = int(needed) + 1 if needed < _MOST_PIECES else _MOST_PIECES
        for piece in range(1, pieces):
            x = f32(piece) / f32(pieces)
            for k in range(4):
                rise = coarse[i + 1, k] - coarse[i, k]
                stars[total, k] = coarse[i, k] + x * (rise - (1 - x) * stars[-1, k])
            place[total] = at[i] + x * width
            total += 1
    return total


@inline
def _put_turning_point(
    out: Floats, at: int, stars: Floats, place: Floats, i: int, count: int
) -> None:
    """Write the extremum of the parabola in mass through star i and its neighbours."""
    w_before = w_after = 0.0
    if 0 < i < count - 1:
        before, after = place[i] - place[i - 1], place[i + 1] - place[i]
        rise = (stars[i, _MASS] - stars[i - 1, _MASS]) / before
        fall = (stars[i + 1, _MASS] - stars[i, _MASS]) / after
        if rise * fall < 0 and max(before, after) < _SMOOTH_BELOW:  # at a jump, it is a cusp
            x = (rise * after + fall * before) / (2 * (rise - fall))
            w_before = x * (x - after) / (before * (before + after))
            w_after = x * (x + before) / (after * (before + after))
    for k in range(4):
        here = stars[i, k]
        out[at, k] = here
        if w_before != 0:
            out[at, k] += w_before * (stars[i - 1, k] - here) + w_after * (stars[i + 1, k] - here)


@inline
def _put_between(out: Floats, at: int, points: Floats, i: int, mass: float) -> None:
    x = (mass - points[i, _MASS]) / (points[i + 1, _MASS] - points[i, _MASS])
    for k in range(4):
        out[at, k] = points[i, k] + x * (points[i + 1, k] - points[i, k])
    out[at, _MASS] = mass


@inline
def _trace(
    stars: Floats, place: Floats, count: int, noise: float, points: Floats, edges: Ints
) -> tuple[int, bool]:
    """Write branch b to points[edges[b]:edges[b + 1]]. Returns (branches, turns over)."""
    branches, low, heaviest, turns_over = 0, 0, 0.0, False
    while low < count - 1 and not 0 < stars[low, _RADIUS] < _MAX_RADIUS_KM:
        low += 1
    peaked = False
    while low < count - 1 and branches < _MAX_BRANCHES:
        i = low + 1
        while i < count and not stars[i, _MASS] > stars[low, _MASS] * (1 + noise):
            low = i if stars[i, _MASS] < stars[low, _MASS] else low
            i += 1
        if i == count or (peaked and stars[i, _RADIUS] > stars[max(low - 1, 0), _RADIUS]):
            break
        high = i
        while i < count and not stars[i, _MASS] < stars[high, _MASS] * (1 - noise):
            high = i if stars[i, _MASS] > stars[high, _MASS] else high
            i += 1
        first = at = edges[branches]
        _put_turning_point(points, at, stars, place, low, count)
        _put_turning_point(points, len(points) - 1, stars, place, high, count)
        for star in range(low, high + 2):
            source, j = (stars, star) if star <= high else (points, len(points) - 1)
            on_branch = points[at, _ROW] < source[j, _ROW] <= points[-1, _ROW]
            if on_branch and source[j, _MASS] > points[at, _MASS]:
                for k in range(4):
                    points[at + 1, k] = source[j, k]
                if points[at, _MASS] >= MIN_MASS_MSUN:
                    at += 1
                else:
                    mass = min(MIN_MASS_MSUN, points[at + 1, _MASS])
                    _put_between(points, at, points, at, mass)
                    at += points[at + 1, _MASS] > MIN_MASS_MSUN
        if at > first:
            branches += 1
            edges[branches] = at + 1
            peaked = True
            if points[at, _MASS] > heaviest:
                heaviest, turns_over = points[at, _MASS], high < count - 1
        low = i
    return branches, turns_over


@kernel
def _find(
    count: Ints, place: Floats, mass: Floats, radius: Floats, y: Floats, row: Ints, noise: float
) -> tuple[Ints, Ints, Bools, Floats]:
    draws, most = len(mass), _MOST_PIECES * mass.shape[1] + 1
    spare = 2 * _MAX_BRANCHES**2
    start = np.zeros(draws + 1, np.int64)
    turns_over = np.empty(draws, np.bool_)
    out = np.empty((draws * (most + spare), 4), np.float32)
    sharing = np.empty(len(out), np.uint8)
    coarse, stars = np.empty((most, 4), np.float32), np.empty((most, 4), np.float32)
    fine_place = np.empty(most, np.float32)
    points = np.empty((most + spare, 4), np.float32)
    edges = np.zeros(_MAX_BRANCHES + 1, np.int64)
    at = 0
    for draw in range(draws):
        for i in range(count[draw]):
            coarse[i, _MASS], coarse[i, _RADIUS] = mass[draw, i], radius[draw, i]
            coarse[i, _Y], coarse[i, _ROW] = y[draw, i], row[draw, i]
        total = _subdivide(coarse, place[draw], count[draw], stars, fine_place)
        branches, turns_over[draw] = _trace(stars, fine_place, total, noise, points, edges)
        for branch in range(branches):
            for i in range(edges[branch], edges[branch + 1]):
                for k in range(4):
                    out[at, k] = points[i, k]
                sharing[at] = i < edges[branch + 1] - 1
                at += 1
                # Split the segment wherever another branch begins or ends.
                while branches > 1 and sharing[at - 1]:
                    here, cut, covering = out[at - 1, _MASS], points[i + 1, _MASS], 0
                    for other in range(branches):
                        lightest = points[edges[other], _MASS]
                        heaviest = points[edges[other + 1] - 1, _MASS]
                        covering += lightest <= here < heaviest
                        cut = lightest if here < lightest < cut else cut
                        cut = heaviest if here < heaviest < cut else cut
                    sharing[at - 1] = covering
                    if cut == points[i + 1, _MASS]:
                        break
                    _put_between(out, at, points, i, cut)
                    sharing[at] = 1
                    at += 1
        start[draw + 1] = at
    return start, sharing[:at].copy(), turns_over, out[:at]
