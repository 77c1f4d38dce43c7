"""Mock mass-radius observations of known EoS, many campaigns at a time.

The true star is a draw from its cloud, never its centre.
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.runs import gathered, offsets, owners
from engine.core.units import Bools, Floats, Ints
from engine.simulation.clouds import Clouds, cholesky
from engine.stars.branches import MIN_MASS_MSUN
from engine.stars.curves import Curves

NARROW_SIGMA_MASS_MSUN, NARROW_SIGMA_RADIUS_KM = (0.05, 0.10), (0.1, 0.3)
REALISTIC_SIGMA_MASS_MSUN, REALISTIC_SIGMA_RADIUS_KM = (0.015, 0.25), (0.1, 1.6)
IRREGULAR_SHARE = 0.7
_PARTS = 4


def shapes(counts: Ints, irregular: Bools, generator: np.random.Generator) -> Clouds:
    """Standardised clouds for campaigns of `counts` stars: Gaussian, unless `irregular` (star).

    An irregular one is a chain of Gaussians along a bent line, with uneven weights and widths.
    That gives skewed, curved, heavy-tailed, flat-topped and multimodal shapes.
    """
    first_part, size = offsets(np.where(irregular, _PARTS, 1)), (int(irregular.sum()), _PARTS)
    parts, chained = first_part[-1], irregular[owners(first_part)]
    weight, mean, root = np.ones(parts), np.zeros((parts, 2)), np.tile([1.0, 0, 1], (parts, 1))

    def each(low: float, high: float) -> Floats:
        return generator.uniform(low, high, (size[0], 1))

    def noise() -> Floats:
        return generator.standard_normal(size)

    place = np.linspace(-1.5, 1.5, _PARTS) + 0.25 * noise()
    along = place * (0.3 + 2.2 * each(0, 1) ** 2)
    across = each(-1, 1) * each(0, 1.2) * place**2 + each(0, 0.7) * noise()
    angle = each(0, 2 * math.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    shares = np.exp(each(-0.9, 0.9) * place - each(0, 0.7) * place**2 + each(0, 0.8) * noise())
    widths = [np.exp(each(-0.3, 0.3) * place + each(0, 0.35) * noise()).ravel() for _ in "MR"]
    weight[chained] = (shares / shares.sum(axis=1, keepdims=True)).ravel()
    mean[chained, 0] = (cos * along - sin * across).ravel()
    mean[chained, 1] = (sin * along + cos * across).ravel()
    root[chained] = cholesky(widths[0], widths[1], np.tanh(each(0, 0.5) * noise()).ravel())
    return Clouds(offsets(counts), first_part, weight, mean, root).standardised()


def narrow_errors(stars: int, generator: np.random.Generator) -> Floats:
    """The NS-UNO paper's errors, as Cholesky factors (star, 3)."""
    limits = (NARROW_SIGMA_MASS_MSUN, NARROW_SIGMA_RADIUS_KM, (-0.5, 0.5))
    return cholesky(*(generator.uniform(low, high, stars) for low, high in limits))


def realistic_errors(stars: int, generator: np.random.Generator) -> Floats:
    """Errors like those of X-ray analyses, as Cholesky factors (star, 3)."""
    low, high = np.sqrt(REALISTIC_SIGMA_RADIUS_KM)
    sigma_mass_msun = log_uniform(*REALISTIC_SIGMA_MASS_MSUN, stars, generator)
    sigma_radius_km = generator.uniform(low, high, stars) ** 2
    return cholesky(sigma_mass_msun, sigma_radius_km, generator.uniform(-0.9, 0.9, stars))


def log_uniform(low: float, high: float, count: int, generator: np.random.Generator) -> Floats:
    return low * (high / low) ** generator.random(count)


def narrow_clouds(counts: Ints, generator: np.random.Generator) -> Clouds:
    """Gaussians with `narrow_errors`, centred on the origin."""
    stars = int(counts.sum())
    errors = narrow_errors(stars, generator)
    return shapes(counts, np.zeros(stars, bool), generator).stretched(errors)


def realistic_clouds(counts: Ints, generator: np.random.Generator) -> Clouds:
    """Clouds with `realistic_errors`, centred on the origin; most are not Gaussian."""
    stars = int(counts.sum())
    errors = realistic_errors(stars, generator)
    return shapes(counts, generator.random(stars) < IRREGULAR_SHARE, generator).stretched(errors)


def at_masses(clouds: Clouds, mass_msun: Floats) -> Clouds:
    """Clouds at the origin, moved to these masses."""
    return clouds.shifted(np.column_stack([mass_msun, np.zeros_like(mass_msun)]))


@dataclass(frozen=True)
class Mocks:
    """Observed `clouds`, each campaign's true EoS `draw`, and true `stars` (M, R, central n)."""

    clouds: Clouds
    draw: Ints
    stars: Floats

    def __len__(self) -> int:
        return len(self.draw)

    def take(self, campaigns: Ints) -> "Mocks":
        stars = gathered(self.clouds.first_star, campaigns)[1]
        return Mocks(self.clouds.take(campaigns), self.draw[campaigns], self.stars[stars])

    @property
    def highest_n_fm3(self) -> Floats:
        """The highest central density among each campaign's stars; 0 without stars."""
        highest = np.zeros(len(self))
        np.maximum.at(highest, owners(self.clouds.first_star), self.stars[:, 2])
        return highest


def observe(
    clouds: Clouds, curves: Curves, mmax_msun: Floats, generator: np.random.Generator
) -> Mocks:
    """Mocks whose exact posterior is calibrated, for clouds whose masses are blind to the EoS.

    For each campaign an EoS is drawn from `curves` and each true mass from its cloud, all anew
    until every star exists. Each cloud then moves in radius, so that the true star is a draw from
    it. A campaign that next to no EoS can hold is left out.
    """
    draw, points = clouds.possible_points(MIN_MASS_MSUN, mmax_msun, generator)
    stars = _stars_at(curves, draw.clip(0)[owners(clouds.first_star)], points[:, 0], generator)
    shift_km = stars[:, 1] - points[:, 1]
    moved = clouds.shifted(np.column_stack([np.zeros_like(shift_km), shift_km]))
    return Mocks(moved, draw, stars).take(np.flatnonzero(draw >= 0))


def observe_at(
    clouds: Clouds, curves: Curves, draw: Ints, mass_msun: Floats, generator: np.random.Generator
) -> Mocks:
    """Mocks of chosen EoS (campaign) and true masses (star); clouds move in mass and radius.

    A campaign with a mass that its EoS cannot hold is left out.
    """
    campaign = owners(clouds.first_star)
    stars = _stars_at(curves, draw[campaign], mass_msun, generator)
    moved = clouds.shifted(stars[:, :2] - clouds.sample(1, generator)[:, 0])
    whole = np.setdiff1d(np.arange(len(draw)), campaign[np.isnan(stars[:, 1])])
    return Mocks(moved, draw, stars).take(whole)


def paper_masses_msun(counts: Ints, mmax_msun: Floats, generator: np.random.Generator) -> Floats:
    """The NS-UNO paper's bins, [1, 1.4], [1.4, 1.8] and [1.8, Mmax], which leak Mmax.

    Each bin gets one star, and the other stars pick a bin with equal odds.
    """
    first = offsets(counts)
    campaign = owners(first)
    place = np.arange(first[-1]) - first[campaign]
    chosen = np.where(place < 3, place, generator.integers(3, size=len(place)))
    low = 1 + 0.4 * chosen
    return generator.uniform(low, np.where(chosen == 2, mmax_msun[campaign], low + 0.4))


def _stars_at(
    curves: Curves, draws: Ints, mass_msun: Floats, generator: np.random.Generator
) -> Floats:
    """(star, 3) of M, R and the central n, on any branch that has the mass."""
    place = mass_msun[:, None], generator.random((len(draws), 1)), draws
    return np.column_stack(
        [mass_msun, *(curves.on_branch(x, *place) for x in (curves.radius_km, curves.n_fm3))]
    )
