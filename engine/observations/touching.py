"""The credible level at which one EoS first touches a likelihood.

It is the probability inside the smallest credible region that the curve enters: 0 through the
peak, and near 1 for a clear miss. Unlike a rank, it says whether a fit is any good.
"""

import math

import numpy as np

from engine.core.statistics import credible_level
from engine.core.units import Floats
from engine.observations.kinds import GaussianStar, GriddedStar, PulsarMass
from engine.observations.likelihood import Likelihood
from engine.observations.merger import Merger
from engine.stars.curves import Curves


def touching_level(likelihood: Likelihood, curves: Curves) -> float:
    """`curves` hold one finely solved EoS. NaN for a likelihood that is no density of stars."""
    match likelihood:
        case PulsarMass(mass, sigma):
            return math.erf(max(mass - float(curves.mass_msun.max()), 0) / sigma / math.sqrt(2))
        case GaussianStar(mass, sigma_mass, radius, sigma_radius, rho):
            masses, radii = _dense(curves)
            x, y = (masses - mass) / sigma_mass, (radii - radius) / sigma_radius
            return -math.expm1(-(x * x + (y - rho * x) ** 2 / (1 - rho**2)).min() / 2)
        case GriddedStar():
            grid = likelihood.grid
            return float(credible_level(grid.at(*_dense(curves)).max(), grid.density))
        case Merger():
            return float(credible_level(likelihood.peak_along(curves), *likelihood.tabulated))
    return max((touching_level(star, curves) for star in likelihood.components), default=math.nan)


def _dense(curves: Curves) -> tuple[Floats, Floats]:
    along, joined = np.linspace(0, 1, 40)[:, None], curves.sharing[:-1] > 0
    mass, radius = (
        (x[:-1] + along * np.diff(x))[:, joined].ravel()
        for x in (curves.mass_msun, curves.radius_km)
    )
    return mass, radius
