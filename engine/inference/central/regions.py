"""Credible regions of a cloud of draws in a plane."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from contourpy import contour_generator

from engine.core.threads import kernel
from engine.core.units import Floats

NODES = 96
# The grid reaches this many standard deviations; few draws lie further out.
_REACH = 6.0
_AXIS = np.linspace(-_REACH, _REACH, NODES)
_SPECK = 0.01


@dataclass(frozen=True)
class Density:
    """A Gaussian kernel estimate with Scott's bandwidth, on a grid aligned with the cloud.

    The node (i, j) of `values` lies at `mean` + `root` (u_i, u_j), with `root` lower triangular.
    `at_draws` is the estimate at each draw.
    """

    mean: Floats
    root: Floats
    values: Floats
    at_draws: Floats

    @classmethod
    def of(cls, points: Floats, like_count: int | None = None) -> "Density":
        """Of `points` (draw, 2); with the bandwidth that `like_count` draws would get."""
        bandwidth = (like_count or len(points)) ** (-1 / 6)
        offsets = np.arange(NODES) * (_AXIS[1] - _AXIS[0]) / bandwidth
        taps = np.exp(-(offsets[offsets < 4] ** 2) / 2).astype(np.float32)
        return cls(*_estimate(np.ascontiguousarray(points, np.float32), taps, _REACH, NODES))

    def rings(self, level: float) -> list[Floats]:
        """Closed lines (vertex, 2) around the densest region that holds `level` of the draws."""
        return rings_of([self], level)[0]

    def threshold(self, level: float) -> float:
        rank = int((1 - level) * len(self.at_draws))
        return max(np.partition(self.at_draws, rank)[rank], 1e-3)


def rings_of(densities: list[Density], level: float) -> list[list[Floats]]:
    """`Density.rings` of many, traced on one sheet, since starting the tracer costs the most.

    Specks, the islands and holes under 1% of the largest part's area, are left out.
    """
    sheet = np.concatenate([each.values / each.threshold(level) for each in densities])
    found: list[list[tuple[float, Floats]]] = [[] for _ in densities]
    for line in contour_generator(z=sheet).lines(1.0):
        j, i = np.asarray(line).T
        owner = int(i[0]) // NODES
        white = np.column_stack([i - owner * NODES, j]) * (_AXIS[1] - _AXIS[0]) - _REACH
        ring = densities[owner].mean + white @ densities[owner].root.T
        found[owner].append((abs(i[1:] @ j[:-1] - i[:-1] @ j[1:]), ring))
    return [
        [ring for area, ring in parts if area > _SPECK * max(size for size, _ in parts)]
        for parts in found
    ]


def region_of(rings: list[Floats]) -> shapely.Geometry:
    """The area that closed lines enclose; a ring inside another is a hole."""
    region = shapely.Polygon()
    for ring in rings:
        region = region.symmetric_difference(shapely.Polygon(ring).buffer(0))
    return region


def jaccard(one: shapely.Geometry, other: shapely.Geometry) -> float:
    """Intersection over union."""
    shared = one.intersection(other).area
    return shared / (one.area + other.area - shared)


@kernel
def _estimate(
    points: Floats, taps: Floats, reach: float, nodes: int
) -> tuple[Floats, Floats, Floats, Floats]:
    count = len(points)
    mean, root = np.zeros(2), np.zeros((2, 2))
    for k in range(count):
        mean[0] += points[k, 0] / count
        mean[1] += points[k, 1] / count
    xx, xy, yy = 1e-14, 0.0, 1e-14
    for k in range(count):
        x, y = points[k, 0] - mean[0], points[k, 1] - mean[1]
        xx, xy, yy = xx + x * x / count, xy + x * y / count, yy + y * y / count
    root[0, 0], root[1, 0] = math.sqrt(xx), xy / math.sqrt(xx)
    root[1, 1] = math.sqrt(max(yy - xy * xy / xx, 1e-14))
    per_sigma, pad = (nodes - 1) / (2 * reach), len(taps)
    places, grid = np.empty((count, 2)), np.zeros((nodes + 2 * pad, nodes + 2 * pad), np.float32)
    for k in range(count):
        u = (points[k, 0] - mean[0]) / root[0, 0]
        v = (points[k, 1] - mean[1] - root[1, 0] * u) / root[1, 1]
        x, y = (u + reach) * per_sigma, (v + reach) * per_sigma
        if not (0 <= x < nodes - 1 and 0 <= y < nodes - 1):
            places[k] = 0
            continue
        places[k, 0], places[k, 1] = x, y
        i, j, a, b = int(x) + pad, int(y) + pad, x - int(x), y - int(y)
        grid[i, j] += (1 - a) * (1 - b)
        grid[i, j + 1] += (1 - a) * b
        grid[i + 1, j] += a * (1 - b)
        grid[i + 1, j + 1] += a * b
    # The outermost nodes stay 0, which closes every contour.
    values, row = np.zeros((nodes, nodes), np.float32), np.empty(grid.shape[1], np.float32)
    for i in range(1, nodes - 1):
        row[:] = 0
        for shift in range(1 - pad, pad):
            source, tap = grid[i + pad + shift], taps[abs(shift)]
            for j in range(len(row)):
                row[j] += tap * source[j]
        inner = values[i, 1:-1]
        for shift in range(1 - pad, pad):
            source, tap = row[pad + shift + 1 :], taps[abs(shift)]
            for j in range(len(inner)):
                inner[j] += tap * source[j]
    at_draws = np.empty(count, np.float32)
    for k in range(count):
        i, j = int(places[k, 0]), int(places[k, 1])
        a, b = places[k, 0] - i, places[k, 1] - j
        low = values[i, j] + b * (values[i, j + 1] - values[i, j])
        high = values[i + 1, j] + b * (values[i + 1, j + 1] - values[i + 1, j])
        at_draws[k] = low + a * (high - low)
    return mean, root, values, at_draws
