"""Distances between two clouds of draws, and between their regions."""

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from engine.core.units import Floats
from engine.inference.central.regions import Density, jaccard, region_of

_PAIRS = 625


def region(points: Floats, level: float = 0.9) -> shapely.Geometry:
    return region_of(Density.of(points).rings(level))


def wasserstein2(one: Floats, other: Floats, pairs: int = _PAIRS) -> float:
    """The root-mean-square distance of the best one-to-one matching of two clouds (draw, 2).

    Matching 5,000 draws takes minutes. So each cloud is first cut into `pairs` cells of equal
    probability, which are matched by their means.
    """
    cost = cdist(_cell_means(one, pairs), _cell_means(other, pairs), "sqeuclidean")
    return float(np.sqrt(cost[linear_sum_assignment(cost)].mean()))


def _cell_means(points: Floats, cells: int) -> Floats:
    """Slices along the cloud's long axis, each cut across it; 25 times more along than across."""
    across = max(round((cells / 25) ** 0.5), 1)
    long, short = ((points - points.mean(axis=0)) @ np.linalg.eigh(np.cov(points.T))[1]).T[::-1]
    slices = np.argsort(np.argsort(long)) * (cells // across) // len(points)
    order = np.lexsort((short, slices))
    edges = -(-np.arange(cells // across * across) * len(points) // (cells // across * across))
    return np.add.reduceat(points[order], edges) / np.diff(edges, append=len(points))[:, None]


def compare(points: Floats, truth: Floats) -> dict[str, float]:
    """The paper's measures of two clouds in (log10 eps, log10 p), by their 90% regions."""
    one, other = region(points), region(truth)
    overlap = jaccard(one, other)
    dice = 2 * overlap / (1 + overlap)
    return {
        "jaccard": overlap,
        "dice": dice,
        "mean_overlap": (overlap + dice) / 2,
        "area_ratio": one.area / other.area,
        "boundary_dex": (_mean_distance(one, other) + _mean_distance(other, one)) / 2,
        "w2_dex": wasserstein2(points, truth),
    }


def _mean_distance(one: shapely.Geometry, other: shapely.Geometry) -> float:
    points = shapely.line_interpolate_point(one.boundary, np.arange(64) / 64, normalized=True)
    return float(shapely.distance(points, other.boundary).mean())
