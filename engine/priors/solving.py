"""Users' tables and curves, solved in batches, with the reason for each that is left out."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.core.units import Bools, Floats, Ints
from engine.draws.draws import Draws
from engine.eos.attach import Crust
from engine.eos.regrid import FAR_ABOVE_CRUST, TOO_SHORT, UNSTABLE, Ragged, regridded
from engine.eos.tables import EosTables
from engine.priors.family import MIN_MMAX_MSUN, heavy_enough
from engine.stars.curves import Curves
from engine.stars.given import given_curves
from engine.stars.solve import DRAWS, solve_tables

# A user's EoS may be stiffer than any of ours, with lighter stars at low densities.
_RESOLUTION = replace(DRAWS, min_eps_mev_fm3=70.0, max_enthalpy=1.3, min_p_mev_fm3=1.5)
# A table ends too soon if d ln M / d ln eps is still above this, and sound is slower than light.
_STILL_RISING = 0.1

TOO_FEW_ROWS = "have under three rows of rising, positive values that reach nuclear density"
NEEDS_CRUST = "start far above the crust, with p > 0"
FALLS = "have a pressure that falls before the maximum mass"
TOO_LIGHT = f"have no star of {MIN_MMAX_MSUN} M☉"
ACAUSAL = "are acausal inside a stable star"
ENDS_EARLY = "end before their maximum mass"
CRUST_ADVICE = (
    "Set crust to 'add' to bridge the gap with a power law, or to 'none' to end the stars there."
)


@dataclass(frozen=True)
class Solved:
    """A batch, before any is left out. `faults` say, for each reason, which ones have it."""

    curves: Curves
    tables: EosTables | None
    faults: dict[str, Bools]

    @classmethod
    def of_tables(cls, raw: Ragged, add_crust: Crust) -> "Solved":
        tables, status, acausal_from = regridded(raw, add_crust)
        curves, turns_over = solve_tables(tables, _RESOLUTION)
        top = curves.heaviest()
        mass, centre, cs2 = (
            np.append(x, np.ones(2, np.float32))
            for x in (curves.mass_msun, curves.eps_mev_fm3, curves.cs2)
        )
        rising = np.log(mass[top] / mass[top - 1]) > _STILL_RISING * np.log(
            centre[top] / centre[top - 1]
        )
        faults = {
            TOO_FEW_ROWS: status == TOO_SHORT,
            NEEDS_CRUST: status == FAR_ABOVE_CRUST,
            FALLS: (status == UNSTABLE) & ~turns_over,
            TOO_LIGHT: ~heavy_enough(curves),
            ACAUSAL: acausal_from < centre[curves.start[1:] - 1],
            ENDS_EARLY: ~turns_over & rising & (cs2[top] < 0.95),
        }
        return cls(curves, tables, faults)

    @classmethod
    def of_curves(cls, raw: Ragged) -> "Solved":
        curves = given_curves(raw)[0]
        lightest = np.append(curves.mass_msun, 0)[curves.start[:-1]]
        return cls(curves, None, {TOO_LIGHT: ~heavy_enough(curves) | (lightest > MIN_MMAX_MSUN)})

    def kept(self, tolerated: Collection[str]) -> tuple[Ints, dict[str, Ints]]:
        """The rows that have only `tolerated` faults; and the rows counted under each fault."""
        left, counted = np.ones(len(self.curves), bool), dict[str, Ints]()
        for fault, found in sorted(self.faults.items(), key=lambda item: item[0] in tolerated):
            counted[fault] = np.flatnonzero(found & left)
            left &= ~found | (fault in tolerated)
        return np.flatnonzero(left), counted

    def draws(self, rows: Ints, parameters: dict[str, Floats], **columns: Any) -> Draws:
        """`parameters` and `columns` are those of the whole batch."""
        return Draws(
            self.curves.take(rows),
            self.tables.take(rows) if self.tables else None,
            {name: x[rows] for name, x in parameters.items()},
            **{name: x[rows] for name, x in columns.items()},
        )
