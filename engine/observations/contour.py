"""A smooth density from credible contours.

A contour fixes one iso-density line and the probability inside it. The rest is filled in so that
an ellipse gives exactly its Gaussian. In coordinates that whiten the outermost outline, a field
rho labels the iso-density lines, with rho^2 on each outline proportional to its area:

1. Inside the innermost outline, rho^2 solves Poisson's equation with a constant source. That is
   the Mahalanobis distance in an ellipse, and has a ridge along the spine of a banana.
2. Between two outlines, rho is linear in the share of the distance from one to the other.
3. Outside, rho grows with the distance from the outline, at the rate at which it grew just
   inside, so the tail is long where the shape is long and nested outlines pass on their skew.

With H = -ln(1 - enclosed probability), the density is q ∝ H'(rho^2) exp(-H). H is linear for a
Gaussian; here it is a rising cubic with a knot at each outline, and linear beyond the last. The
knots are adjusted until the probability inside each polygon itself equals its level.

One outline shows little of a posterior's skew, and two show most of it. Levels that put more
probability per area in a band than inside it are honoured, and give a ring.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import contourpy
import numpy as np
import shapely
from scipy import ndimage
from scipy.interpolate import CubicHermiteSpline
from scipy.linalg import solveh_banded
from scipy.spatial.distance import cdist

from engine.core.errors import InputError
from engine.core.units import Floats
from engine.observations.data import Grid, Outline

_BOUNDARY_POINTS = 192
_TAIL_E_FOLDS = 20.0  # 2e-9 of the peak, so that 1e-7 holds after the knots have moved
_USUAL_NODES, _MAX_NODES = 256, 2048
# Traced outlines that meet at the edge of a prior cross each other slightly.
_NESTING_SLACK = 0.002
_LOWEST_LEVEL = 0.001


def contour_density(outlines: Sequence[Outline], levels: Sequence[float]) -> Grid:
    """The density, per M☉ and km, that holds the fraction `levels[i]` inside `outlines[i]`.

    The outlines must be nested, and may come in any order. The grid reaches about 1e-9 of
    the peak, even where that takes it below zero mass or radius.
    """
    polygons, probability = _nested(outlines, levels)
    frame = Frame.of(polygons[-1])
    shapes = [frame.whitened(polygon) for polygon in polygons]
    knots = np.array([shape.area for shape in shapes]) / shapes[-1].area
    hazard = -np.log1p(-probability)
    tail_slope = np.diff(hazard, prepend=0)[-1] / np.diff(knots, prepend=0)[-1]
    reach = np.sqrt(1 + max(_TAIL_E_FOLDS - hazard[-1], 5) / tail_slope)

    field = _level_field(shapes, np.sqrt(knots), reach)
    # The narrowest feature is where the Gaussian radius, sqrt(2 H), climbs fastest.
    sigma = 1 / field.steepness(np.sqrt(knots), np.sqrt(2 * hazard))
    covered = ndimage.binary_dilation(field.rho <= reach)
    mass_msun, radius_km = _axes(frame, field.points()[covered], sigma)
    rho2 = field.squared_at(*frame.whiten(mass_msun[:, None], radius_km))

    rims = [_rim(polygon, mass_msun, radius_km) for polygon in polygons]
    fitted = hazard.copy()
    for _ in range(40):
        weight = _profile(rho2, knots, fitted)
        held = _held(weight, rims)
        if abs(held - probability).max() < 2e-4:
            break
        # Scaling each band's own rise keeps the knots in order.
        rise = np.diff(-np.log1p(-held.clip(max=1 - 1e-12)), prepend=0).clip(1e-12)
        scale = (np.diff(hazard, prepend=0) / rise).clip(0.5, 2)
        fitted = np.cumsum(np.diff(fitted, prepend=0) * scale)
    if not abs(held - probability).max() < 0.01:
        raise InputError(
            "no smooth density holds these levels: the contours are too thin, "
            "or they or their levels are too close together"
        )
    cell = (mass_msun[1] - mass_msun[0]) * (radius_km[1] - radius_km[0])
    return Grid(mass_msun, radius_km, weight / cell)


def checked_vertices(mass_msun: Floats, radius_km: Floats, what: str) -> Floats:
    """(vertex, 2), without consecutive repeats, and not all on one line."""
    if np.ndim(mass_msun) != 1 or np.shape(mass_msun) != np.shape(radius_km):
        raise InputError(f"{what}: expected one radius for each mass")
    points = np.column_stack([mass_msun, radius_km]).astype(float)
    if not np.isfinite(points).all():
        raise InputError(f"{what}: expected finite masses and radii")
    points = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    if len(points) < 3:
        raise InputError(f"{what} has no area: expected 3 different points or more")
    if shapely.LineString(points).convex_hull.area <= 1e-6 * np.ptp(points, axis=0).prod():
        raise InputError(f"{what} has no area: its points lie on one line")
    return points


def _nested(
    outlines: Sequence[Outline], levels: Sequence[float]
) -> tuple[list[shapely.Polygon], Floats]:
    """Checked polygons and their levels, from the inside out."""
    if not 0 < len(outlines) == len(levels):
        raise InputError(
            f"{len(outlines)} contours and {len(levels)} levels: expected one contour or more, "
            "with one level each"
        )
    pairs = []
    for outline, level in zip(outlines, levels, strict=True):
        if not 0 < level < 1:
            raise InputError(f"level {level:g}: expected a fraction between 0 and 1, such as 0.68")
        if level < _LOWEST_LEVEL:
            raise InputError(f"level {level:g} is too low to fix a density: expected 0.001 or more")
        what = f"the {100 * level:g}% contour"
        polygon = shapely.Polygon(checked_vertices(outline.mass_msun, outline.radius_km, what))
        if not polygon.is_valid:
            raise InputError(f"{what} crosses itself: expected one simple loop")
        pairs.append((polygon, level))
    pairs.sort(key=lambda pair: pair[0].area)
    for (inner, low), (outer, high) in pairwise(pairs):
        both = f"the {100 * low:g}% and {100 * high:g}% contours"
        if inner.difference(outer).area > _NESTING_SLACK * inner.area:
            raise InputError(f"{both} are not nested: expected one to lie inside the other")
        if outer.area < 1.01 * inner.area:
            raise InputError(f"{both} coincide: expected a gap between them")
        if low >= high:
            raise InputError(f"{both}: expected the levels to rise outwards")
    return [polygon for polygon, _ in pairs], np.array([level for _, level in pairs])


@dataclass(frozen=True)
class Frame:
    """Coordinates in which a polygon has the centroid and covariance of the unit disc."""

    centre: Floats
    matrix: Floats

    @classmethod
    def of(cls, polygon: shapely.Polygon) -> "Frame":
        centre = shapely.get_coordinates(polygon.centroid)[0]
        points = shapely.get_coordinates(polygon) - centre
        a, b = points[:-1], points[1:]
        # Each edge and the centroid span a triangle, whose second moments are known.
        area = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
        covariance = sum((area * v.T) @ v for v in (a, b, a + b)) / (12 * area.sum())
        return cls(centre, np.linalg.inv(np.linalg.cholesky(4 * covariance)))

    def whiten(self, mass_msun: Floats, radius_km: Floats) -> tuple[Floats, Floats]:
        """The matrix is triangular, so x keeps the shape of `mass_msun`."""
        mass, radius = mass_msun - self.centre[0], radius_km - self.centre[1]
        return self.matrix[0, 0] * mass, self.matrix[1, 0] * mass + self.matrix[1, 1] * radius

    def whitened(self, geometry: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(geometry, self.whiten, interleaved=False)

    def restore(self, points: Floats) -> Floats:
        return self.centre + points @ np.linalg.inv(self.matrix).T


@dataclass(frozen=True)
class _Field:
    """rho at the whitened nodes sinh(k step), which are close on the outlines and reach far."""

    x: Floats
    y: Floats
    step: float
    rho: Floats

    def points(self) -> Floats:
        return np.stack(np.meshgrid(self.x, self.y, indexing="ij"), axis=-1)

    def steepness(self, radii: Floats, values: Floats) -> float:
        """A high quantile, inside the outlines, of the gradient of `values` given at `radii`."""
        climb = np.interp(self.rho, [0, *radii, 2], [0, *values, 2 * values[-1]])
        return np.quantile(np.hypot(*np.gradient(climb, self.x, self.y))[self.rho < 1], 0.9)

    def squared_at(self, x: Floats, y: Floats) -> Floats:
        """Smoothed rho^2. Only the departure from a circle is smoothed, so ellipses stay exact."""
        departure = np.sqrt(1 + self.rho**2) - np.sqrt(1 + self.x[:, None] ** 2 + self.y**2)
        departure = ndimage.gaussian_filter(departure, 0.8, mode="nearest")
        index = np.broadcast_arrays(
            (np.arcsinh(x) - np.arcsinh(self.x[0])) / self.step,
            (np.arcsinh(y) - np.arcsinh(self.y[0])) / self.step,
        )
        departure = ndimage.map_coordinates(departure, index, order=1, mode="nearest")
        return (np.sqrt(1 + x**2 + y**2) + departure) ** 2 - 1


def _level_field(shapes: list[shapely.Polygon], radii: Floats, reach: float) -> _Field:
    """The field that equals `radii` on the whitened `shapes`, out to rho = `reach`."""
    step = float(np.clip(shapes[0].area / shapes[0].length / 4, 0.02, 0.05))
    edges = [_evenly_spaced(shape) for shape in shapes]
    x, y = _lattice(edges[-1].min(axis=0), edges[-1].max(axis=0), step)
    depths = []
    for shape, edge in zip(shapes, edges, strict=True):
        distance = np.sqrt(_squared_distances(edge, x, y).min(axis=0)).clip(1e-6)
        depths.append(np.where(shapely.contains_xy(shape, x[:, None], y), distance, -distance))
    rho = radii[0] * np.sqrt(1 - _bulge(x, y, depths[0]))
    for (low, high), (inner, outer) in zip(pairwise(radii), pairwise(depths), strict=True):
        share = inner / (inner - outer.clip(0) - 1e-12 * (inner < 0))
        rho = np.where(inner < 0, low + (high - low) * share, rho)

    edge = edges[-1]
    slope = _outward_slope(edge, _Field(x, y, step, rho))
    margin = (reach - 1) / slope.min()
    wide_x, wide_y = _lattice(edge.min(axis=0) - margin, edge.max(axis=0) + margin, step)
    squared = _squared_distances(edge, wide_x, wide_y)
    nearest = squared.min(axis=0)
    # A mean over the nearby outline, since the nearest point jumps inside a bend.
    weight = np.square(np.square(nearest / squared[::3]))
    mean_slope = np.einsum("k,kij->ij", slope[::3].astype(np.float32), weight) / weight.sum(axis=0)
    wide = 1 + np.sqrt(nearest, dtype=float) * mean_slope
    i, j = np.searchsorted(wide_x, x[0] - 1e-9), np.searchsorted(wide_y, y[0] - 1e-9)
    np.copyto(wide[i : i + len(x), j : j + len(y)], rho, where=depths[-1] > 0)
    return _Field(wide_x, wide_y, step, wide)


def _outward_slope(edge: Floats, field: _Field) -> Floats:
    """The gradient of rho at each point of the outermost outline, judged from a line inside it."""
    inner_rho = 0.6
    lines = contourpy.contour_generator(field.y, field.x, field.rho).lines(inner_rho)
    inner = np.vstack(cast("list[Floats]", lines))[:, ::-1]
    run = edge - inner[cdist(edge, inner).argmin(axis=1)]
    tangent = np.roll(edge, -1, axis=0) - np.roll(edge, 1, axis=0)
    # Only the part of the run across the outline counts, so that an arm grows long, not fat.
    across = abs(run[:, 0] * tangent[:, 1] - run[:, 1] * tangent[:, 0]) / np.hypot(*tangent.T)
    return (1 - inner_rho) / np.maximum(across, 0.3 * np.hypot(*run.T)).clip(field.step / 2)


def _evenly_spaced(shape: shapely.Polygon) -> Floats:
    """Points along the outline that do not depend on its first vertex or its direction."""
    points = shapely.get_coordinates(shapely.orient_polygons(shape))[:-1]
    # Any slanted direction will do, since drawn edges are often level or upright.
    points = np.roll(points, -(points @ [0.8776, 0.4794]).argmax(), axis=0)
    points = np.vstack([points, points[0]])
    arc = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    even = np.linspace(0, arc[-1], _BOUNDARY_POINTS, endpoint=False)
    return np.column_stack([np.interp(even, arc, column) for column in points.T])


def _lattice(low: Floats, high: Floats, step: float) -> list[Floats]:
    first, last = np.floor(np.arcsinh(low) / step), np.ceil(np.arcsinh(high) / step)
    return [np.sinh(step * np.arange(a - 2, b + 3)) for a, b in zip(first, last, strict=True)]


def _squared_distances(points: Floats, x: Floats, y: Floats) -> Floats:
    """(point, x, y), never zero. This is several times faster than a tree at these sizes."""
    along_x = np.square(x - points[:, :1], dtype=np.float32) + np.float32(1e-8)
    return along_x[:, :, None] + np.square(y - points[:, 1:], dtype=np.float32)[:, None, :]


def _bulge(x: Floats, y: Floats, depth: Floats) -> Floats:
    """The solution of -laplacian(f) = const with a peak of 1, and f = 0 where `depth` < 0.

    Finite volumes, with links that cross the outline cut short there (Gibou et al. 2002).
    """
    inside = depth > 0
    if not inside.any():
        raise InputError("the innermost contour is too thin or too small for a smooth density")
    width_x, width_y = np.gradient(x), np.gradient(y)
    number = np.cumsum(inside).reshape(inside.shape) - 1
    bands = np.zeros((inside.sum(axis=1).max() * 2, inside.sum()))
    for a, b, conductance in (
        (np.s_[:-1], np.s_[1:], width_y / np.diff(x)[:, None]),
        (np.s_[:, :-1], np.s_[:, 1:], width_x[:, None] / np.diff(y)),
    ):
        for near, far in ((a, b), (b, a)):
            shortening = 1 - depth[far].clip(max=0) / depth[near]
            bands[0, number[near][inside[near]]] += (conductance * shortening)[inside[near]]
        both = inside[a] & inside[b]
        bands[(number[b] - number[a])[both], number[a][both]] = -conductance[both]
    bands = bands[: np.flatnonzero(bands.any(axis=1))[-1] + 1]
    bulge = np.zeros(inside.shape)
    bulge[inside] = solveh_banded(bands, np.outer(width_x, width_y)[inside], lower=True)
    return bulge / bulge.max()


def _axes(frame: Frame, covered: Floats, sigma: float) -> list[Floats]:
    """Axes around the whitened points `covered`, with 4 to 8 nodes per conditional sigma."""
    points = frame.restore(covered)
    low, high = points.min(axis=0), points.max(axis=0)
    sigmas = (high - low) * np.linalg.norm(frame.matrix, axis=0) / sigma
    nodes = np.clip(_USUAL_NODES, 4 * sigmas, 8 * sigmas).clip(max=_MAX_NODES)
    return [np.linspace(a, b, int(n) + 1) for a, b, n in zip(low, high, nodes, strict=True)]


def _profile(rho2: Floats, knots: Floats, hazard: Floats) -> Floats:
    """H' exp(-H) at `rho2`, with a sum of 1, where H takes the values `hazard` at `knots`."""
    knots, hazard = np.append(0, knots), np.append(0, hazard)
    secants = np.diff(hazard) / np.diff(knots)
    # Harmonic means of the secants keep the cubic rising.
    slopes = 2 / (1 / np.append(secants[0], secants) + 1 / np.append(secants, secants[-1]))
    spline = CubicHermiteSpline(knots, hazard, slopes)
    table = np.linspace(0, 1, 257) ** 2
    log_density = np.log(spline(table, 1)) - spline(table)
    beyond = slopes[0] * rho2.clip(max=0) + slopes[-1] * (rho2 - 1).clip(0)
    weight = np.exp((np.interp(rho2, table, log_density) - beyond).clip(-600))
    return weight / weight.sum()


def _rim(polygon: shapely.Polygon, mass_msun: Floats, radius_km: Floats) -> Floats:
    """The outline in units of grid nodes, clockwise, in steps of at most half a node."""
    origin = np.array([mass_msun[0], radius_km[0]])
    cell = [mass_msun[1], radius_km[1]] - origin
    scaled = shapely.transform(polygon, lambda points: (points - origin) / cell)
    return shapely.get_coordinates(
        shapely.orient_polygons(scaled, exterior_cw=True).segmentize(0.5)
    )


def _held(weight: Floats, rims: list[Floats]) -> Floats:
    """The probability inside each rim, by Green's theorem, which cuts cells cleanly."""
    rows, columns = np.ceil(rims[-1].max(axis=0)).astype(int) + 3
    weight = weight[:rows, :columns]
    below = np.cumsum(weight, axis=1) - weight / 2
    # Linear interpolation and the trapezoid rule blur; this undoes both to second order.
    below = ndimage.correlate(below, np.array([[0, -1, 0], [-2, 18, -2], [0, -1, 0]]) / 12)
    middles = (ndimage.map_coordinates(below, (r[1:] + r[:-1]).T / 2, order=1) for r in rims)
    return np.array([m @ np.diff(r[:, 0]) for m, r in zip(middles, rims, strict=True)])
