"""One star that two independent sets of data have measured."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.units import Floats
from engine.observations.data import Grid
from engine.observations.kinds import GaussianStar, GriddedStar
from engine.observations.likelihood import Likelihood

_REACH_SIGMAS = 6.0
_CELLS = (64, 96)


@dataclass(frozen=True)
class SeenTwice(GriddedStar):
    """L = integral of q_present q_new along the curve: both are of the same mass.

    The product is not normalised, so its ratio to the present L is the new data's likelihood.
    """

    present: Likelihood
    new: GaussianStar

    @cached_property
    def grid(self) -> Grid:
        (low, high), (new_low, new_high) = _box(self.present), _box(self.new)
        low = np.minimum(np.maximum(low, new_low), new_high - 1e-3)
        high = np.maximum(np.minimum(high, new_high), low + 1e-3)
        mass, radius = map(np.linspace, low, high, _CELLS)
        one, other = (density_at(x, mass[:, None], radius) for x in (self.present, self.new))
        return Grid(mass, radius, one * other)


def density_at(star: Likelihood, mass_msun: Floats, radius_km: Floats) -> Floats:
    """What the likelihood of one star integrates along a curve."""
    if isinstance(star, GriddedStar):
        return replace(star.grid, density=star.values).at(mass_msun, radius_km)
    median, sigma = star.heaviest_mass_msun
    density = _normal(pull := (mass_msun - median) / sigma) / sigma
    if isinstance(star, GaussianStar):
        sigma_km = star.sigma_radius_km * math.sqrt(1 - star.correlation**2)
        centre_km = star.radius_km + star.correlation * star.sigma_radius_km * pull
        density = density * _normal((radius_km - centre_km) / sigma_km) / sigma_km
    return density


def _normal(pull: Floats) -> Floats:
    return np.exp(-np.minimum(pull**2, 1000) / 2) / math.sqrt(2 * math.pi)


def _box(star: Likelihood) -> Floats:
    """The (M, R) of its lowest and highest corners."""
    if isinstance(star, GriddedStar):
        return np.column_stack([star.grid.mass_msun[[0, -1]], star.grid.radius_km[[0, -1]]])
    radius = (star.radius_km, star.sigma_radius_km) if isinstance(star, GaussianStar) else (12, 1.5)
    centre, sigma = np.transpose([star.heaviest_mass_msun, radius])
    return centre + _REACH_SIGMAS * np.outer([-1, 1], sigma)
