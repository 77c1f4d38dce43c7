"""A deeper look at a source that is already measured.

The longer observation includes the present data, so its result is the present one, as a Gaussian,
combined with an independent measurement of the same true star. It therefore stays consistent with
the present result, and tends to it as the planned errors approach the present ones.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from engine.campaign.entries import Target
from engine.core.errors import InputError
from engine.core.units import Floats
from engine.observations.kinds import GaussianStar, GriddedStar, PulsarMass
from engine.observations.likelihood import Likelihood
from engine.simulation.measuring import Measured
from engine.stars.curves import Curves

_MASS_SIGMAS = 3
_TRIED_MASSES = 256


@dataclass(frozen=True)
class _Axis:
    mean: float
    sigma: float

    def improved(self, true: Floats, sigma: float, generator: np.random.Generator) -> Floats:
        """The mean once further data have brought the error down to `sigma`."""
        new = max(1 - (sigma / self.sigma) ** 2, 0)  # the new data's share of the precision
        noise = sigma * math.sqrt(new) * generator.standard_normal(len(true))
        return self.mean + new * (true - self.mean) + noise


def deeper_look(
    target: Target,
    present: Likelihood,
    truths: Curves,
    floor_msun: float,
    generator: np.random.Generator,
) -> Measured:
    """The measurement that replaces `present`, for each true curve."""
    mass, radius = _moments(target, present)
    sigma_km, where = target.planned_sigma_radius_km, f"target {target.name!r}"
    if abs(target.mass_msun - mass.mean) > _MASS_SIGMAS * mass.sigma:
        raise InputError(
            f"{where}: mass_msun = {target.mass_msun:g}, but {target.source} is measured at "
            f"{mass.mean:.3f} ± {mass.sigma:.3f} M☉: expected a mass within 3σ of that"
        )
    if target.exposure_ks:  # too short an exposure adds nothing
        sigma_km = min(sigma_km, radius.sigma)
    if sigma_km > radius.sigma:
        raise InputError(
            f"{where}: a radius error of {sigma_km:.3g} km is no deeper look at {target.source}: "
            f"expected at most its present {radius.sigma:.3g} km"
        )
    steps = np.arange(_TRIED_MASSES) + generator.random((len(truths), 1))
    masses = mass.mean + mass.sigma * 12 * (steps / _TRIED_MASSES - 0.5)
    radii = truths.on_branch(truths.radius_km, masses, generator.random(masses.shape))
    exists = np.isfinite(radii) & (masses >= floor_msun)
    chance = (_density(present, masses, np.nan_to_num(radii)) * exists).cumsum(axis=1)
    possible = chance[:, -1] > 0
    if not possible.any():
        raise InputError(f"{where}: the true EoS has no star that {target.source} could be")
    picked = (chance < chance[:, -1:] * generator.random((len(truths), 1))).sum(axis=1)
    # A truth that only grazes the present contour may miss every tried mass.
    rows = np.arange(len(truths))
    picked = np.where(possible, picked, _TRIED_MASSES - 1 - exists[:, ::-1].argmax(axis=1))
    sigma_msun = min(target.sigma_mass_msun, mass.sigma)
    new_mass = mass.improved(masses[rows, picked], sigma_msun, generator)
    new_radius = radius.improved(radii[rows, picked], sigma_km, generator)
    return Measured(target.name, new_mass, sigma_msun, new_radius, sigma_km, mass_known=False)


def _moments(target: Target, present: Likelihood) -> tuple[_Axis, _Axis]:
    if isinstance(present, PulsarMass):
        return _Axis(present.mass_msun, present.sigma_mass_msun), _Axis(0, math.inf)
    if isinstance(present, GaussianStar):
        mass = _Axis(present.mass_msun, present.sigma_mass_msun)
        return mass, _Axis(present.radius_km, present.sigma_radius_km)
    if not isinstance(present, GriddedStar):
        raise InputError(
            f"target {target.name!r}: source = {target.source!r} is a merger or no star: "
            "expected a star "
            "that can be observed again"
        )
    axes = []
    for other, x in [(1, present.grid.mass_msun), (0, present.grid.radius_km)]:
        weights = present.values.sum(axis=other)
        mean = float(np.average(x, weights=weights))
        axes.append(_Axis(mean, math.sqrt(np.average((x - mean) ** 2, weights=weights))))
    return axes[0], axes[1]


def _density(present: Likelihood, mass_msun: Floats, radius_km: Floats) -> Floats:
    """Up to a factor for each row."""
    if isinstance(present, GriddedStar):
        axes = (present.grid.mass_msun, present.grid.radius_km)
        table = RegularGridInterpolator(axes, present.values, bounds_error=False, fill_value=0)
        return table((mass_msun, radius_km))
    median, sigma = present.heaviest_mass_msun
    chi2 = (pull := (mass_msun - median) / sigma) ** 2
    if isinstance(present, GaussianStar):
        across = (radius_km - present.radius_km) / present.sigma_radius_km
        chi2 = chi2 + (across - present.correlation * pull) ** 2 / (1 - present.correlation**2)
    return np.exp(-np.minimum(chi2, 1000) / 2)
