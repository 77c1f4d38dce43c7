"""Mock measurements of single stars: a true mass, the radius of that star, and noise."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from engine.core.units import Floats, Ints
from engine.observations.kinds import GaussianStar, PulsarMass, StarDensity
from engine.observations.likelihood import Likelihood
from engine.observations.twice import SeenTwice
from engine.stars.curves import Curves


def true_masses_msun(
    curves: Curves, mass: PulsarMass, floor_msun: float, generator: np.random.Generator
) -> Floats:
    """For each curve a draw from `mass`, given that such a star exists."""
    mmax_msun = curves.mass_msun[curves.heaviest()].astype(float)
    floors = np.maximum(curves.mass_msun[curves.start[:-1]], floor_msun)
    low, high = (
        ndtr(np.clip((limit - mass.mass_msun) / mass.sigma_mass_msun, -30, 30))
        for limit in (floors, mmax_msun)
    )
    drawn = mass.mass_msun + mass.sigma_mass_msun * ndtri(
        generator.uniform(low, np.maximum(high, low))
    )
    return np.minimum(np.maximum(drawn, floors), mmax_msun)


def measured_radii_km(
    curves: Curves,
    mass_msun: Floats,
    sigma_km: Floats | float,
    generator: np.random.Generator,
    draws: Ints | None = None,
) -> Floats:
    """With Gaussian noise, for one true mass on each of `draws`; NaN if there is no such star.

    Of twins, either is as likely to be the one observed.
    """
    masses = np.reshape(mass_msun, (-1, 1))
    radii = curves.on_branch(curves.radius_km, masses, generator.random(masses.shape), draws)[:, 0]
    return radii + sigma_km * generator.standard_normal(len(radii))


def measure(
    name: str,
    truths: Curves,
    mass: PulsarMass,
    sigma_km: float,
    floor_msun: float,
    generator: np.random.Generator,
) -> "Measured":
    """The radius of a pulsar of known mass, for each true curve."""
    true_msun = true_masses_msun(truths, mass, floor_msun, generator)
    radius_km = measured_radii_km(truths, true_msun, sigma_km, generator)
    return Measured(
        name, np.full(len(truths), mass.mass_msun), mass.sigma_mass_msun, radius_km, sigma_km
    )


@dataclass(frozen=True)
class Measured:
    """One target's simulated measurement for each truth: `mass_msun` and `radius_km` are (truth,).

    `mass_known` says that the sample which it will weight already holds the mass on its own. For
    a deeper look it holds the star's `present` measurement, and these are new, independent data.
    """

    name: str
    mass_msun: Floats
    sigma_mass_msun: float
    radius_km: Floats
    sigma_radius_km: float
    mass_known: bool = True
    present: Likelihood | None = None

    @property
    def known(self) -> Likelihood | None:
        """What the sample holds of this star already."""
        mass = PulsarMass(float(self.mass_msun[0]), self.sigma_mass_msun)
        return mass if self.mass_known else self.present

    @property
    def value(self) -> Floats:
        return self.radius_km

    @property
    def sigma(self) -> float:
        return self.sigma_radius_km

    def typical(self, widening: float) -> "Measured":
        """The mean outcome, with errors wide enough to take in the others."""
        return replace(
            self,
            mass_msun=self.mass_msun.mean(keepdims=True),
            sigma_mass_msun=math.hypot(self.sigma_mass_msun, 2 * self.mass_msun.std()),
            radius_km=self.radius_km.mean(keepdims=True),
            sigma_radius_km=widening * self.sigma_radius_km,
        )

    def take(self, truths: Ints | slice) -> "Measured":
        return replace(self, mass_msun=self.mass_msun[truths], radius_km=self.radius_km[truths])

    def likelihood(self, truth: int) -> StarDensity:
        """All that is then known of the star."""
        mass = (float(self.mass_msun[truth]), self.sigma_mass_msun)
        new = GaussianStar(*mass, float(self.radius_km[truth]), self.sigma_radius_km)
        return SeenTwice(self.present, new) if self.present else new


def pick_truths(weights: Floats, count: int, generator: np.random.Generator) -> Ints:
    """Places of `count` independent draws."""
    cumulative = np.cumsum(weights, dtype=float)
    return np.searchsorted(cumulative[:-1], generator.random(count) * cumulative[-1])
