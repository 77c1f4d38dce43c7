"""Credible regions and marginals of a density in the M-R plane."""

import math
from collections.abc import Sequence

import numpy as np
from contourpy import contour_generator

from engine.core.statistics import densest_first, grid_quantiles
from engine.core.units import Floats
from engine.observations.data import Grid

Ring = Floats
"""A closed line (vertex, 2) of (radius in km, mass in M_sun), ready to draw."""


def sigmas_for(level: float) -> float:
    """The Mahalanobis radius that holds `level` of a two-dimensional Gaussian."""
    return math.sqrt(-2 * math.log(1 - level))


def ellipse_ring(
    mass: float, sigma_mass: float, radius: float, sigma_radius: float, rho: float, level: float
) -> Ring:
    angle = np.linspace(0, 2 * np.pi, 73)
    x, y = sigmas_for(level) * np.cos(angle), sigmas_for(level) * np.sin(angle)
    return np.column_stack(
        [radius + sigma_radius * x, mass + sigma_mass * (rho * x + math.sqrt(1 - rho**2) * y)]
    )


def credible_rings(grid: Grid, level: float) -> list[Ring]:
    """The outlines of the smallest region that holds `level`."""
    values, share = densest_first(grid.density)
    threshold = values[np.searchsorted(share, level)]
    return level_rings(grid.mass_msun, grid.radius_km, grid.density, threshold * (1 - 1e-6))


def level_rings(mass_msun: Floats, radius_km: Floats, values: Floats, level: float) -> list[Ring]:
    """The outlines of where `values` (mass, radius) exceed `level`."""
    # A low border closes the outlines that meet a hard edge.
    radius, mass = np.pad(radius_km, 1, "edge"), np.pad(mass_msun, 1, "edge")
    bordered = np.pad(values, 1, constant_values=min(values.min(), level) - abs(level))
    lines = contour_generator(radius, mass, bordered).lines(level)
    return [np.asarray(line)[:: len(line) // 100 + 1] for line in lines if line is not None]


def marginal_quantiles(grid: Grid, fractions: Sequence[float]) -> tuple[Floats, Floats]:
    """Quantiles of the mass and of the radius."""
    mass, radius = (np.trapezoid(grid.density.astype(float), axis=other) for other in (1, 0))
    return grid_quantiles(grid.mass_msun, mass, fractions), grid_quantiles(
        grid.radius_km, radius, fractions
    )
