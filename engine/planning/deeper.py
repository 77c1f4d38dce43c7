"""A deeper look at a source that is already measured.

It brings new, independent data on the same star. A target's errors are those of the old and new
data together, so the new data have 1 / sigma^2 = 1 / sigma_target^2 - 1 / sigma_present^2.
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.campaign.targets import Target
from engine.core.errors import InputError
from engine.observations.kinds import GaussianStar, GriddedStar, PulsarMass
from engine.observations.likelihood import Likelihood
from engine.observations.twice import density_at
from engine.simulation.measuring import Measured
from engine.stars.curves import Curves

_MASS_SIGMAS = 3
_TRIED_MASSES = 256
_USELESS = 100.0


@dataclass(frozen=True)
class _Axis:
    mean: float
    sigma: float

    def new_sigma(self, together: float) -> float:
        """The error of the data that bring this one down to `together`."""
        return max(together**-2 - self.sigma**-2, (_USELESS * together) ** -2) ** -0.5


def deeper_look(
    target: Target,
    present: Likelihood,
    truths: Curves,
    floor_msun: float,
    generator: np.random.Generator,
) -> Measured:
    """The new measurement, for each true curve."""
    mass, radius = _moments(target, present)
    sigma_km, where = target.planned_sigma_radius_km, f"target {target.name!r}"
    if abs(target.mass_msun - mass.mean) > _MASS_SIGMAS * mass.sigma:
        raise InputError(
            f"{where}: mass_msun = {target.mass_msun:g}, but {target.source} is measured at "
            f"{mass.mean:.3f} ± {mass.sigma:.3f} M☉: expected a mass within 3σ of that"
        )
    if target.exposure_ks or not target.sigma_radius_km:  # too short an exposure adds nothing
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
    chance = (density_at(present, masses, np.nan_to_num(radii)) * exists).cumsum(axis=1)
    possible = chance[:, -1] > 0
    if not possible.any():
        raise InputError(f"{where}: the true EoS has no star that {target.source} could be")
    picked = (chance < chance[:, -1:] * generator.random((len(truths), 1))).sum(axis=1)
    # A truth that only grazes the present contour may miss every tried mass.
    rows = np.arange(len(truths))
    picked = np.where(possible, picked, _TRIED_MASSES - 1 - exists[:, ::-1].argmax(axis=1))
    sigma_msun, sigma_km = mass.new_sigma(target.sigma_mass_msun), radius.new_sigma(sigma_km)
    new_radius = radii[rows, picked] + sigma_km * generator.standard_normal(len(rows))
    new_mass = masses[rows, picked] + sigma_msun * generator.standard_normal(len(rows))
    if target.sigma_mass_msun >= 0.95 * mass.sigma:  # with one mass for all, weighting is quicker
        sigma_msun, new_mass = _USELESS * mass.sigma, np.full(len(truths), mass.mean)
    return Measured(target.name, new_mass, sigma_msun, new_radius, sigma_km, False, present)


def exposure_so_far_ks(target: Target, present: Likelihood) -> float:
    """The exposure at which the target's errors would be the present ones."""
    statistical_km2 = _moments(target, present)[1].sigma ** 2 - (target.floor_radius_km or 0) ** 2
    ratio = (target.sigma_radius_km or 0) ** 2 / max(statistical_km2, 1e-6)
    return (target.reference_exposure_ks or 0) * ratio


def _moments(target: Target, present: Likelihood) -> tuple[_Axis, _Axis]:
    if isinstance(present, PulsarMass):
        return _Axis(present.mass_msun, present.sigma_mass_msun), _Axis(0, math.inf)
    if isinstance(present, GaussianStar):
        mass = _Axis(present.mass_msun, present.sigma_mass_msun)
        return mass, _Axis(present.radius_km, present.sigma_radius_km)
    if not isinstance(present, GriddedStar):
        raise InputError(
            f"target {target.name!r}: source = {target.source!r} is a merger or no star: "
            "expected a star that can be observed again"
        )
    axes = []
    for other, x in [(1, present.grid.mass_msun), (0, present.grid.radius_km)]:
        weights = present.values.sum(axis=other)
        mean = float(np.average(x, weights=weights))
        axes.append(_Axis(mean, math.sqrt(np.average((x - mean) ** 2, weights=weights))))
    return axes[0], axes[1]
