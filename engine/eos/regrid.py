"""Many tables of any length, as the solver's batches need them: equal rows, crust and all.

A table keeps its own rows where they are far enough apart, and both ends of every density jump.
Between rows it is a power law, as a single table is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.threads import kernel
from engine.core.units import IRON_MASS_PER_BARYON_MEV, Floats, Ints
from engine.eos import attach
from engine.eos.attach import Crust
from engine.eos.crust import crust
from engine.eos.tables import EosTables, consistent_density_fm3

ROWS = 240
USABLE, TOO_SHORT, FAR_ABOVE_CRUST, UNSTABLE = range(4)
"""What became of a table. An `UNSTABLE` one is usable up to where its pressure falls."""

_DENSEST_MEV_FM3 = 12_000.0  # tables end here, far beyond any stable star of 1.4 M_sun
_RAMP = 24  # rows that lead from a self-bound surface to the next row
_EPS, _P, _N = range(3)
# Rounding makes single rows look acausal, so sound is timed over at least this factor in eps.
_CAUSAL_SPAN, _CAUSAL_MARGIN = 1.05, 1.01
# An interval is a density jump if d ln p / d ln eps is under the first, and d ln eps over the
# second.
_JUMP_INDEX, _JUMP_WIDTH = 1e-3, 0.005


@dataclass(frozen=True)
class Ragged:
    """Tables of three `columns` (column, row), end to end: table t is `start[t]:start[t + 1]`."""

    start: Ints
    columns: Floats

    def __len__(self) -> int:
        return len(self.start) - 1

    @classmethod
    def of(cls, tables: Sequence[Floats]) -> "Ragged":
        start = np.cumsum([0, *(table.shape[1] for table in tables)])
        return cls(start, np.concatenate([np.empty((3, 0)), *tables], axis=1))

    @classmethod
    def of_matrices(cls, *matrices: Floats) -> "Ragged":
        """From one (table, row) matrix for each column."""
        columns = np.array(np.broadcast_arrays(*matrices), float)
        return cls(np.arange(columns.shape[1] + 1) * columns.shape[2], columns.reshape(3, -1))


def regridded(tables: Ragged, add_crust: Crust = "auto") -> tuple[EosTables, Ints, Floats]:
    """From columns of (eps, p, n), where n may be NaN; what became of each table; and the energy
    density from which its own rows are acausal.

    Rows are tidied by the rules for a single file. A table that is not usable becomes the crust.
    """
    ours = crust()
    limits = (
        attach.CORE_MEV_FM3,
        attach.CORE_NOISE,
        attach.CRUST_NOISE,
        {"auto": attach.CRUST_NEEDED_MEV_FM3, "add": 0, "none": np.inf}[add_crust],
        attach.MAX_BRIDGED_MEV_FM3 if add_crust == "auto" else np.inf,
        0 if add_crust == "add" else 1 / attach.SELF_BOUND_INDEX,
    )
    shell = np.array([ours.eps_mev_fm3, ours.p_mev_fm3, np.full(len(ours.n_fm3), np.nan)])
    start, tidy, status = _tidied(tables.start, tables.columns, shell, np.array(limits, float))
    log_eps, log_p, (row, own_fm3) = _even_rows(start, tidy, np.log(tidy[:2]))
    eps, p = np.exp(log_eps), np.exp(log_p)
    n = consistent_density_fm3(eps, p, IRON_MASS_PER_BARYON_MEV)
    # The table's own baryon density only sets the scale, so its rounding cannot reach the solver.
    scale = own_fm3 / n[np.arange(len(n)), row.astype(int)]
    return (
        EosTables(n * np.where(scale > 0, scale, 1)[:, None], eps, p),
        status,
        _acausal_from(start, tidy),
    )


@kernel
def _tidied(start: Ints, raw: Floats, shell: Floats, limits: Floats) -> tuple[Ints, Floats, Ints]:
    core, core_noise, crust_noise, crust_needed, most_bridged, steep = limits
    count, before = len(start) - 1, max(shell.shape[1], _RAMP)
    out = np.empty((3, start[-1] - start[0] + count * before))
    own = np.empty((3, np.diff(start).max() if count else 0))
    ends, status = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    for table in range(count):
        first, last, rows, surface = start[table], start[table + 1] - 1, 0, -1
        while first < last and not np.isfinite(raw[_EPS, first]):
            first += 1
        while first < last and not raw[_EPS, last] > 0:
            last -= 1
        falling = first < last and raw[_EPS, first] > raw[_EPS, last]
        for k in range(last - first + 1):
            i = last - k if falling else first + k
            eps, p = raw[_EPS, i], raw[_P, i]
            if not (np.isfinite(eps + p) and eps > 0):
                continue
            if p <= 0 and (rows == 0 or own[_EPS, rows - 1] < core):
                rows, surface = 0, i
                continue
            if rows:
                noise = 1 - (crust_noise if eps < core else core_noise)
                if p < own[_P, rows - 1] * noise or eps < own[_EPS, rows - 1] * noise:
                    status[table] = UNSTABLE
                    break
                if eps <= own[_EPS, rows - 1] * (1 + 1e-9):
                    continue
                p = max(p, own[_P, rows - 1])
                if eps > _DENSEST_MEV_FM3:
                    below, rise = own[_EPS, rows - 1], p / own[_P, rows - 1]
                    along = np.log(_DENSEST_MEV_FM3 / below) / np.log(eps / below)
                    own[_EPS, rows], own[_P, rows] = (
                        _DENSEST_MEV_FM3,
                        own[_P, rows - 1] * rise**along,
                    )
                    own[_N, rows], rows = np.nan, rows + (along > 1e-6)
                    break
            own[_EPS, rows], own[_P, rows], own[_N, rows] = eps, p, raw[_N, i]
            rows += 1
        at, shell_rows = ends[table], 0
        if rows < 3 or own[_EPS, rows - 1] < core:
            status[table], rows, shell_rows = TOO_SHORT, 0, shell.shape[1]
        else:
            eps, p = own[_EPS, 0], own[_P, 0]
            # Where a straight line through the first rows reaches p = 0.
            other = raw[:, surface] if surface >= 0 else own[:, 1]
            eps_zero = eps - p * (other[_EPS] - eps) / (other[_P] - p)
            bound = other[_EPS] > core if surface >= 0 else eps_zero > max(eps * (1 - steep), core)
            if steep and bound:
                for k in range(_RAMP):
                    share = 1e-7 ** (1 - k / _RAMP)
                    out[_EPS, at], out[_P, at] = eps_zero + share * (eps - eps_zero), share * p
                    out[_N, at], at = np.nan, at + 1
            elif eps > crust_needed:
                status[table] = FAR_ABOVE_CRUST if eps > most_bridged else status[table]
                shell_rows = int(np.count_nonzero((shell[_EPS] < eps) & (shell[_P] < p)))
        out[:, at : at + shell_rows] = shell[:, :shell_rows]
        out[:, at + shell_rows : at + shell_rows + rows] = own[:, :rows]
        ends[table + 1] = at + shell_rows + rows
    return ends, out[:, : ends[-1]], status


@kernel
def _even_rows(start: Ints, table: Floats, logs: Floats) -> tuple[Floats, Floats, Floats]:
    """ln eps and ln p (table, `ROWS`); and one row in the core, with the table's own n there."""
    out, own_density = np.empty((2, len(start) - 1, ROWS)), np.full((2, len(start) - 1), np.nan)
    place, taken, miss = np.empty(table.shape[1]), np.empty(ROWS, np.int64), np.empty(ROWS)
    jump = np.zeros(table.shape[1] + 1, np.bool_)  # between a row and the one before it
    for t in range(len(start) - 1):
        first, stop, jumps, length = start[t], start[t + 1], 0, 0.0
        for i in range(first + 1, stop):
            eps, d_eps, d_p = (
                table[_EPS, i],
                logs[0, i] - logs[0, i - 1],
                logs[1, i] - logs[1, i - 1],
            )
            flat = d_p < _JUMP_INDEX * d_eps and eps > 100
            jump[i] = flat and (d_eps > _JUMP_WIDTH or jump[i - 1]) and jumps < ROWS // 8
            jumps += jump[i] and not jump[i - 1]
            # Rows are closest in the cores of stable stars, and thin layers need few.
            weight = 1 / (1 + eps / 2500) if eps > 75 else 0.12 if eps > 0.05 else 0.02
            reach = min(1, 100 * table[_P, i] / eps + 0.1)
            place[i] = 0 if jump[i] else weight * (d_eps + d_p * reach / 2)
            length += place[i]
        place[first], taken[:], miss[:] = 0, -1, np.inf
        for i in range(first + 1, stop):
            across = jump[i] and not jump[i + 1]  # a jump is one row wide
            place[i] = place[i - 1] + place[i] * (ROWS - 1 - jumps) / max(length, 1e-9) + across
        for i in range(first, stop):
            row, edge = min(int(place[i] + 0.5), ROWS - 1), jump[i] != jump[i + 1]
            off = -2 if i == first or i == stop - 1 else -1 if edge else abs(place[i] - row)
            if off < miss[row] and not (jump[i] and jump[i + 1]):
                taken[row], miss[row] = i, off
        above = first + 1
        for row in range(ROWS):
            own = taken[row]
            if own >= 0:
                out[0, t, row], out[1, t, row] = logs[0, own], logs[1, own]
                if row and jump[own]:
                    out[1, t, row] = out[1, t, row - 1]
                if table[_EPS, own] < 500 or np.isnan(own_density[1, t]):
                    own_density[0, t], own_density[1, t] = row, table[_N, own]
                continue
            while above < stop - 1 and place[above] < row:
                above += 1
            along = (row - place[above - 1]) / max(place[above] - place[above - 1], 1e-9)
            for k in range(2):
                out[k, t, row] = logs[k, above - 1] + along * (logs[k, above] - logs[k, above - 1])
    return out[0], out[1], own_density


@kernel
def _acausal_from(start: Ints, table: Floats) -> Floats:
    out = np.full(len(start) - 1, np.inf)
    for t in range(len(out)):
        low = start[t]
        for high in range(low + 1, start[t + 1]):
            while table[_EPS, low + 1] * _CAUSAL_SPAN < table[_EPS, high]:
                low += 1
            d_eps = table[_EPS, high] - table[_EPS, low]
            if table[_P, high] - table[_P, low] > _CAUSAL_MARGIN * d_eps:
                out[t] = table[_EPS, low] + d_eps / 2
                break
    return out
