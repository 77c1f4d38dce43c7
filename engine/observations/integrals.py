"""Integrals of an observation's density along stellar curves.

Each kernel takes a run of draws as `start` (their offsets into the star arrays, one more than
there are draws; none is empty), uses only masses from `floor`, and averages over branches that
share a mass.
"""

import math

import numpy as np

from engine.core.threads import inline, kernel
from engine.core.units import Floats, Ints

f32 = np.float32
_FAR = f32(1e30)
# Segments further than this in chi^2 beyond a curve's nearest add under 1e-5 of its integral.
_CHI2_REACH = f32(24)
_BATCH = 32
_CELLS_A_STEP = f32(4)


def _fit_tail_polynomial() -> tuple[f32, ...]:
    """P with exp(s^2 / 2) Phi(-s) = t P(t), t = 1 / (1 + s / 3), to 1e-6."""
    t = np.linspace(0.08, 1, 200)
    scaled = [math.exp(s * s / 2) * math.erfc(s / math.sqrt(2)) / 2 for s in 3 / t - 3]
    return tuple(f32(c) for c in np.polyfit(t, scaled / t, 8))


_TAIL = _fit_tail_polynomial()


@inline
def _gaussian(chi2: f32) -> f32:
    """exp(-chi2 / 2) to 1e-5, as a polynomial squared five times: libm would not vectorise."""
    x = min(max(chi2, f32(0)), f32(80)) * f32(-1 / 64)
    y = f32(1 / 24) + x * (f32(1 / 120) + x * f32(1 / 720))
    y = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * y)))
    for _ in range(5):
        y *= y
    return y


@inline
def _tail(s: f32, across2: f32) -> f32:
    """exp(-across2 / 2) Phi(-|s|)."""
    t, total = f32(3) / (f32(3) + abs(s)), f32(0)
    for i in range(len(_TAIL)):
        total = total * t + _TAIL[i]
    return t * total * _gaussian(across2 + s * s)


@inline
def _most_stars(start: Ints) -> int:
    """In any batch of draws. Batches keep the work arrays in the processor's cache."""
    most = 0
    for first in range(0, len(start) - 1, _BATCH):
        most = max(most, start[min(first + _BATCH, len(start) - 1)] - start[first])
    return most


@kernel
def along_gaussian(
    start: Ints, sharing: Ints, mass: Floats, radius: Floats, gaussian: Floats, floor: f32
) -> Floats:
    """ln of the integral of N(M, R(M)) dM, in closed form on each straight segment.

    `gaussian` is (M, sigma_M, R, sigma_R, correlation). It stays finite far into the tails.
    """
    m0, sigma_m, r0, sigma_r, rho = gaussian
    spread = math.sqrt(f32(1) - rho * rho)
    per_m, per_r, tilt = f32(1) / sigma_m, f32(1) / (sigma_r * spread), rho / spread
    scale = f32(1 / math.sqrt(2 * math.pi)) * per_m * per_r
    draws, most = len(start) - 1, _most_stars(start)
    # Each segment in whitened coordinates: where it begins along its own line, its length, and
    # the line's squared distance from the centre.
    begin, length, across2 = np.empty(most, f32), np.empty(most, f32), np.empty(most, f32)
    weight, chi2, near = np.empty(most, f32), np.empty(most, f32), np.empty(most + 1, np.uint32)
    s0s, lengths, excess = np.empty(most, f32), np.empty(most, f32), np.empty(most, f32)
    ends, nearest = np.zeros(_BATCH + 1, np.int64), np.empty(_BATCH, f32)
    out = np.empty(draws, f32)
    for first in range(0, draws, _BATCH):
        count = min(_BATCH, draws - first)
        offset, stop = start[first], start[first + count]
        m, r, shared = mass[offset:stop], radius[offset:stop], sharing[offset:stop]
        for i in range(stop - offset - 1):
            light = max(m[i], floor)
            d_m, slope = m[i + 1] - light, (r[i + 1] - r[i]) / (m[i + 1] - m[i])
            x = (light - m0) * per_m
            y = (r[i] + slope * (light - m[i]) - r0) * per_r - tilt * x
            rate_y = slope * per_r - tilt * per_m
            rate = math.sqrt(per_m * per_m + rate_y * rate_y)
            per_rate = f32(1) / rate
            begin[i], length[i] = (x * per_m + y * rate_y) * per_rate, d_m * rate
            across2[i] = ((x * rate_y - y * per_m) * per_rate) ** 2
            closest = min(max(begin[i], f32(0)), begin[i] + length[i])
            chi2[i] = across2[i] + closest * closest if (shared[i] > 0) & (d_m > 0) else _FAR
            weight[i] = per_rate / f32(shared[i])
        kept = np.uint32(0)
        for draw in range(count):
            low = np.uint32(start[first + draw] - offset)
            high = np.uint32(start[first + draw + 1] - offset - 1)
            best = _FAR
            for j in range(low, high):
                best = chi2[j] if chi2[j] < best else best
            limit = min(best + _CHI2_REACH, _FAR / f32(2))
            for j in range(low, high):
                near[kept] = j
                kept += np.uint32(chi2[j] <= limit)
            nearest[draw], ends[draw + 1] = best, kept
            for k in range(np.uint32(ends[draw]), kept):
                s0s[k], lengths[k] = begin[near[k]], length[near[k]]
                excess[k] = across2[near[k]] - best
        for i in range(np.int64(kept)):
            s0, s1, short = s0s[i], s0s[i] + lengths[i], lengths[i] < f32(0.05)
            tail0, tail1 = _tail(s0, excess[i]), _tail(s1, excess[i])
            peak = _gaussian(excess[i] + (f32(0.25) * (s0 + s1) ** 2 if short else f32(0)))
            exact = peak - tail0 - tail1 if (s0 < 0) & (s1 > 0) else abs(tail0 - tail1)
            chi2[i] = peak * lengths[i] * f32(1 / math.sqrt(2 * math.pi)) if short else exact
        for draw in range(count):
            total = f32(0)
            for k in range(np.uint32(ends[draw]), np.uint32(ends[draw + 1])):
                total += chi2[k] * weight[near[k]]
            out[first + draw] = math.log(total * scale) - nearest[draw] / f32(2)
    return out


@inline
def _bilinear(table: Floats, x: f32, y: f32) -> f32:
    """`table` at a fractional index that lies inside it."""
    i = np.uint32(min(np.int32(x), np.int32(table.shape[0] - 2)))
    j = np.uint32(min(np.int32(y), np.int32(table.shape[1] - 2)))
    a, b, one = x - f32(i), y - f32(j), np.uint32(1)
    left = table[i, j] + a * (table[i + one, j] - table[i, j])
    right = table[i, j + one] + a * (table[i + one, j + one] - table[i, j + one])
    return left + b * (right - left)


@kernel
def along_grid(
    start: Ints, sharing: Ints, mass: Floats, radius: Floats, grid: Floats, box: Floats, floor: f32
) -> Floats:
    """ln of the integral of grid(M, R(M)) dM; `box` is (M_low, M_high, R_low, R_high).

    Steps are measured in the grid's own cells, so a narrow source cannot fall between them.
    """
    m_low, m_high, r_low, r_high = box
    per_m = f32(grid.shape[0] - 1) / (m_high - m_low)
    per_r, top = f32(grid.shape[1] - 1) / (r_high - r_low), f32(grid.shape[1] - 1)
    floor = max(floor, m_low)
    draws, most = len(start) - 1, _most_stars(start)
    x, y, dx, dy = (
        np.empty(most, f32),
        np.empty(most, f32),
        np.empty(most, f32),
        np.empty(most, f32),
    )
    weight, part = np.empty(most, f32), np.empty(most, f32)
    steps, busy = np.empty(most, np.int32), np.empty(most + 1, np.uint32)
    out = np.empty(draws, f32)
    for first in range(0, draws, _BATCH):
        count = min(_BATCH, draws - first)
        offset, stop = start[first], start[first + count]
        m, r, shared = mass[offset:stop], radius[offset:stop], sharing[offset:stop]
        for i in range(stop - offset - 1):
            light, heavy = max(m[i], floor), min(m[i + 1], m_high)
            used = (shared[i] > 0) & (heavy > light)
            slope = (r[i + 1] - r[i]) / (m[i + 1] - m[i]) * per_r
            cells = (heavy - light) * max(per_m, abs(slope))
            steps[i] = np.int32(cells / _CELLS_A_STEP + f32(1) if used else f32(0))
            step = (heavy - light) / f32(steps[i])
            middle = light + step / f32(2)
            x[i], dx[i] = (middle - m_low) * per_m, step * per_m
            y[i], dy[i] = (r[i] - r_low) * per_r + slope * (middle - m[i]), step * slope
            weight[i], part[i] = step / f32(shared[i]) if used else f32(0), 0
        left = np.uint32(0)
        for i in range(stop - offset - 1):
            busy[left] = i
            left += np.uint32(steps[i] > 0)
        # Step k of every segment that has one, so that no branch depends on a segment's length.
        k = 0
        while left:
            waiting, left = left, np.uint32(0)
            for place in range(waiting):
                j = busy[place]
                at = y[j] + f32(k) * dy[j]
                inside = min(max(at, f32(0)), top)
                part[j] += _bilinear(grid, x[j] + f32(k) * dx[j], inside) * f32(inside == at)
                busy[left] = j
                left += np.uint32(steps[j] > k + 1)
            k += 1
        for draw in range(first, first + count):
            total = f32(0)
            for j in range(
                np.uint32(start[draw] - offset), np.uint32(start[draw + 1] - offset - 1)
            ):
                total += part[j] * weight[j]
            out[draw] = math.log(total)
    return out


@kernel
def over_mass_ratio(
    first: Ints, log_lambda: Floats, share: Floats, grids: Floats, low: f32, high: f32
) -> Floats:
    """ln of the sum over q of grids[q](ln Lambda1, ln Lambda2), on axes from `low` to `high`.

    The arguments are those of `AtMasses`, at the lighter stars' masses and then the heavier
    stars', all rising. Column k therefore pairs with column -1 - k.
    """
    ratios, top = len(grids), f32(grids.shape[1] - 1)
    per_log = top / (high - low)
    out = np.empty(len(first) - 1, f32)
    for draw in range(len(out)):
        total = f32(0)
        for one in range(first[draw], first[draw + 1]):
            for two in range(first[draw], first[draw + 1]):
                for k in range(ratios):
                    both = share[one, 2 * ratios - 1 - k] * share[two, k]
                    x = (log_lambda[one, 2 * ratios - 1 - k] - low) * per_log
                    y = (log_lambda[two, k] - low) * per_log
                    if both > 0 and x <= top and y <= top:
                        total += both * _bilinear(grids[k], max(x, f32(0)), max(y, f32(0)))
        out[draw] = math.log(total)
    return out
