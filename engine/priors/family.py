"""A family of EoS: a map from standard-normal latents to parameters and causal, stable tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from engine.core.units import Bools, Floats, Ints
from engine.draws.draws import Draws
from engine.eos.tables import EosTables
from engine.stars.curves import Curves
from engine.stars.solve import solve_tables

MIN_MMAX_MSUN = 1.4
# Where our own families cap the sound speed. No stable star may need the cap.
CAPPED_CS2 = 0.9999


@dataclass(frozen=True)
class Chart:
    """Coordinates in which the EoS that look alike lie along straight lines, for refinement.

    `points` takes the uniforms (draw, latent) of the latents, with the `unordered` ones sorted,
    and `uniforms` is its inverse. `log_density` is the prior's at points, up to a constant.
    """

    unordered: range
    points: Callable[[Floats], Floats]
    uniforms: Callable[[Floats], Floats]
    log_density: Callable[[Floats], Floats]


class Sampler(Protocol):
    """What drawing and refinement ask of a family, ours or a user's."""

    @property
    def name(self) -> str: ...

    @property
    def latents(self) -> int: ...

    @property
    def batch(self) -> int: ...

    @property
    def chart(self) -> Chart | None: ...

    def solve(self, latents: Floats, uniform: Floats) -> tuple[Draws, Ints]:
        """The draws that it accepts, and their rows in `latents` (draw, latent)."""


@dataclass(frozen=True, eq=False)
class Family:
    """`tables` and `parameters` take latents of shape (draw, `latents`).

    `screen` is false for latents that are rejected before they are solved, and `batch` is how
    many to try at a time. `papers` are keys of the catalogue's.
    """

    name: str
    description: str
    latents: int
    tables: Callable[[Floats], EosTables]
    parameters: Callable[[Floats], dict[str, Floats]]
    papers: tuple[str, ...] = ()
    screen: Callable[[Floats], Bools] = lambda latents: np.ones(len(latents), bool)
    batch: int = 1024
    chart: Chart | None = None

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(self.parameters(np.zeros((1, self.latents))))

    def solve(self, latents: Floats, uniform: Floats) -> tuple[Draws, Ints]:
        """It accepts a draw whose mass turns over at 1.4 M_sun or more, and is never capped."""
        latents = latents.astype(np.float32).astype(
            float
        )  # as stored, so tables come back the same
        screened = np.flatnonzero(self.screen(latents))
        tables = self.tables(latents[screened])
        curves, accepted = solve_tables(tables)
        accepted &= heavy_enough(curves)
        capped = np.flatnonzero(curves.cs2 > CAPPED_CS2 - 1e-5)
        accepted[np.searchsorted(curves.start, capped, side="right") - 1] = False
        kept = np.flatnonzero(accepted)
        rows = screened[kept]
        own = {"latents": latents[rows], "uniform": uniform[rows]}
        return Draws(curves.take(kept), tables.take(kept), None, self, (), **own), rows


def heavy_enough(curves: Curves) -> Bools:
    return np.append(curves.mass_msun, 0)[curves.heaviest()] >= MIN_MMAX_MSUN
