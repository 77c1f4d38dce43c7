"""The M-R densities of many campaigns' stars, in the form that NS-UNO reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from engine.core.runs import gathered, offsets, owners
from engine.core.threads import inline, kernel
from engine.core.units import Floats, Ints
from engine.observations.kinds import GaussianStar, MassRadius

_PATCHES = 20


@dataclass(frozen=True)
class Clouds:
    """The M-R densities of the stars of many campaigns, stored end to end.

    Campaign c owns the stars `first_star[c]:first_star[c + 1]`, and star s the parts
    `first_part[s]:first_part[s + 1]`. A part is a Gaussian with `mean` (M, R) and the Cholesky
    factor `root` = (L_MM, L_RM, L_RR), or a sample if that is zero. A star's weights sum to 1.
    """

    first_star: Ints
    first_part: Ints
    weight: Floats
    mean: Floats
    root: Floats

    def __len__(self) -> int:
        return len(self.first_star) - 1

    @classmethod
    def of_stars(cls, stars: Sequence[MassRadius]) -> "Clouds":
        """One campaign. A gridded star becomes a few hundred patches, which keep its moments."""
        parts = [np.empty((0, 6)), *map(_parts, stars)]
        rows = np.concatenate(parts)
        first_part = offsets([len(part) for part in parts[1:]])
        return cls(offsets([len(stars)]), first_part, rows[:, 0], rows[:, 1:3], rows[:, 3:])

    @classmethod
    def concatenate(cls, batches: Sequence["Clouds"]) -> "Clouds":
        first_star = offsets(np.concatenate([np.diff(each.first_star) for each in batches]))
        first_part = offsets(np.concatenate([np.diff(each.first_part) for each in batches]))
        parts = zip(*((each.weight, each.mean, each.root) for each in batches), strict=True)
        return cls(first_star, first_part, *map(np.concatenate, parts))

    def take(self, campaigns: Ints) -> "Clouds":
        first_star, stars = gathered(self.first_star, campaigns)
        first_part, parts = gathered(self.first_part, stars)
        return Clouds(first_star, first_part, *(x[parts] for x in self._columns))

    @property
    def _columns(self) -> tuple[Floats, Floats, Floats]:
        return self.weight, self.mean, self.root

    def moments(self) -> tuple[Floats, Floats]:
        """Each star's mean (star, 2), and the Cholesky factor of its covariance (star, 3)."""
        return _moments(self.first_part, *self._columns)

    def mass_quantile_msun(self, fraction: float) -> Floats:
        """For each star, by bisection."""
        star, sigma = owners(self.first_part), self.root[:, 0] + 1e-9
        found = np.zeros(len(self.first_part) - 1)
        for step in 4 * 0.5 ** np.arange(16):
            below = self.weight * ndtr((found[star] + step - self.mean[:, 0]) / sigma)
            found += step * (np.bincount(star, below, len(found)) < fraction)
        return found

    def standardised(self) -> "Clouds":
        """Each cloud with zero mean and unit covariance."""
        centre, root = self.moments()
        a, b, c = root.T
        inverse = np.column_stack([1 / a, -b / (a * c), 1 / c])
        return self.shifted(-centre).stretched(inverse)

    def shifted(self, by: Floats) -> "Clouds":
        """Moved by (star, 2)."""
        return replace(self, mean=self.mean + by[owners(self.first_part)])

    def stretched(self, by: Floats) -> "Clouds":
        """Mapped about the origin by lower-triangular matrices (star, 3)."""
        a, b, c = by[owners(self.first_part)].T
        (m, r), (mm, rm, rr) = self.mean.T, self.root.T
        mean, root = [a * m, b * m + c * r], [a * mm, b * mm + c * rm, c * rr]
        return replace(self, mean=np.column_stack(mean), root=np.column_stack(root))

    def sample(self, count: int, generator: np.random.Generator) -> Floats:
        """(star, count, 2) draws of (M, R)."""
        return _sample(self.first_part, *self._columns, count, generator)

    def possible_points(
        self, floor_msun: float, mmax_msun: Floats, generator: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """For each campaign one of the EoS, and a point (star, 2) of each cloud: all drawn anew
        until that EoS has stars of those masses. The EoS is -1 where that never happens."""
        return _possible(
            self.first_star, self.first_part, *self._columns, floor_msun, mmax_msun, generator
        )

    def gaussians(self, star: int) -> list[tuple[float, GaussianStar]]:
        """The weights and Gaussian parts of one star."""
        out = []
        for part in range(*self.first_part[star : star + 2]):
            (mass, radius), (a, b, c) = self.mean[part].tolist(), self.root[part].tolist()
            sigma = math.hypot(b, c)
            out.append((float(self.weight[part]), GaussianStar(mass, a, radius, sigma, b / sigma)))
        return out


def _parts(star: MassRadius) -> Floats:
    """Rows of (weight, M, R, L_MM, L_RM, L_RR)."""
    if isinstance(star, GaussianStar):
        root = cholesky(star.sigma_mass_msun, star.sigma_radius_km, star.correlation)
        return np.array([[1, star.mass_msun, star.radius_km, *root[0]]])
    density = star.values
    i, j = np.nonzero(density > 1e-5 * density.max())
    row, column = ((k - k.min()) * _PATCHES // (np.ptp(k) + 1) for k in (i, j))
    patch = row * _PATCHES + column
    i, j = (k[np.argsort(patch, kind="stable")] for k in (i, j))
    first, weight = offsets(np.unique(patch, return_counts=True)[1]), density[i, j].astype(float)
    totals = np.add.reduceat(weight, first[:-1])
    nodes = np.column_stack([star.grid.mass_msun[i], star.grid.radius_km[j]]).astype(float)
    moments = _moments(first, weight / totals[owners(first)], nodes, np.zeros((len(i), 3)))
    return np.column_stack([totals / totals.sum(), *moments])


def cholesky(
    sigma_mass_msun: Floats | float, sigma_radius_km: Floats | float, correlation: Floats | float
) -> Floats:
    """Rows of (L_MM, L_RM, L_RR)."""
    across = np.sqrt(1 - np.square(correlation))
    return np.column_stack(
        [sigma_mass_msun, sigma_radius_km * correlation, sigma_radius_km * across]
    )


@kernel
def _moments(first: Ints, weight: Floats, mean: Floats, root: Floats) -> tuple[Floats, Floats]:
    centre, factor = np.zeros((len(first) - 1, 2)), np.empty((len(first) - 1, 3))
    for star in range(len(centre)):
        for part in range(first[star], first[star + 1]):
            centre[star, 0] += weight[part] * mean[part, 0]
            centre[star, 1] += weight[part] * mean[part, 1]
        mm, rm, rr = 1e-12, 0.0, 1e-12  # so that a single sample has a factor too
        for part in range(first[star], first[star + 1]):
            m, r = mean[part, 0] - centre[star, 0], mean[part, 1] - centre[star, 1]
            a, b, c = root[part, 0], root[part, 1], root[part, 2]
            mm += weight[part] * (m * m + a * a)
            rm += weight[part] * (m * r + a * b)
            rr += weight[part] * (r * r + b * b + c * c)
        factor[star, 0], factor[star, 1] = math.sqrt(mm), rm / math.sqrt(mm)
        factor[star, 2] = math.sqrt(max(rr - rm * rm / mm, 1e-12))
    return centre, factor


@inline
def _point(
    star: int, first: Ints, weight: Floats, mean: Floats, root: Floats, rng: np.random.Generator
) -> tuple[float, float]:
    part, left = first[star], rng.random()
    while part + 1 < first[star + 1] and left >= weight[part]:
        left -= weight[part]
        part += 1
    x, y = rng.standard_normal(), rng.standard_normal()
    return mean[part, 0] + root[part, 0] * x, mean[part, 1] + root[part, 1] * x + root[part, 2] * y


@kernel
def _sample(
    first: Ints, weight: Floats, mean: Floats, root: Floats, count: int, rng: np.random.Generator
) -> Floats:
    out = np.empty((len(first) - 1, count, 2))
    for star in range(len(out)):
        for k in range(count):
            out[star, k, 0], out[star, k, 1] = _point(star, first, weight, mean, root, rng)
    return out


_TRIES = 20_000


@kernel
def _possible(
    first_star: Ints,
    first_part: Ints,
    weight: Floats,
    mean: Floats,
    root: Floats,
    floor: float,
    mmax: Floats,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    draws, points = np.full(len(first_star) - 1, -1), np.zeros((first_star[-1], 2))
    for campaign in range(len(draws)):
        low, high = first_star[campaign], first_star[campaign + 1]
        # Heaviest first, so that most rejections cost one star.
        order = low + np.argsort(-mean[first_part[low:high], 0])
        for _ in range(_TRIES):
            draw, exists = int(rng.random() * len(mmax)), True
            for i in order:
                points[i, 0], points[i, 1] = _point(i, first_part, weight, mean, root, rng)
                exists = floor <= points[i, 0] < mmax[draw]
                if not exists:
                    break
            if exists:
                draws[campaign] = draw
                break
    return draws, points
