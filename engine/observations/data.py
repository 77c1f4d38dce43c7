"""What an observation file holds, before it becomes a density."""

from dataclasses import dataclass

from engine.core.units import Floats


@dataclass(frozen=True)
class Samples:
    """Posterior samples of one star. Weights are non-negative, with a positive sum."""

    mass_msun: Floats
    radius_km: Floats
    weight: Floats


@dataclass(frozen=True)
class MergerSamples:
    """Posterior samples of a binary, in the source frame; star 1 is the heavier."""

    mass1_msun: Floats
    mass2_msun: Floats
    lambda1: Floats
    lambda2: Floats
    weight: Floats
    radius1_km: Floats | None = None
    radius2_km: Floats | None = None


@dataclass(frozen=True)
class Outline:
    """A closed, simple polygon in the M-R plane. The first vertex is not repeated at the end."""

    mass_msun: Floats
    radius_km: Floats


@dataclass(frozen=True)
class Grid:
    """A non-negative `density` (mass, radius) at the nodes of two evenly spaced, rising axes."""

    mass_msun: Floats
    radius_km: Floats
    density: Floats

    def at(self, mass_msun: Floats, radius_km: Floats) -> Floats:
        """Linear between the nodes, and 0 outside them."""
        from scipy.interpolate import RegularGridInterpolator  # slow to import

        axes = self.mass_msun, self.radius_km
        table = RegularGridInterpolator(axes, self.density, bounds_error=False, fill_value=0)
        return table((mass_msun, radius_km))
