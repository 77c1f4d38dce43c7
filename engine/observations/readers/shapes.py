"""The geometry that tells the vertices of a contour from a cloud of samples.

Points are (row, 2) and whitened, so that a thin, tilted contour is judged like a round one.
"""

from collections.abc import Iterator

import numpy as np
import shapely

from engine.core.units import Floats, Ints

MAX_OUTLINES = 20
_MAX_VERTICES = 200_000
# A ring's length over its convex hull's is 1.0 to 1.3; a path through 30 samples gives about 4.
_MAX_WINDING = 2.0
_MAX_REPAIRED_WINDING = 1.5
_MIN_KEPT_AREA = 0.98
_SAME_POINT = 1e-6


def whitened(points: Floats) -> Floats | None:
    """Uncorrelated coordinates of unit variance, or None for points on a straight line."""
    scaled = (points - points.mean(axis=0)) / points.std(axis=0)
    correlation = np.mean(scaled[:, 0] * scaled[:, 1])
    if not abs(correlation) < 1 - 1e-9:
        return None
    across = (scaled[:, 1] - correlation * scaled[:, 0]) / np.sqrt(1 - correlation**2)
    return np.column_stack([scaled[:, 0], across])


def steps(points: Floats) -> Floats:
    return np.hypot(*np.diff(points, axis=0).T)


def may_be_outlines(points: Floats) -> bool:
    """A cheap test that large clouds fail: a round outline is 9 long, and a step in a cloud 1.8."""
    return len(points) <= _MAX_VERTICES and steps(points).sum() < 50 * MAX_OUTLINES


def repeats_start(points: Floats) -> bool:
    return len(points) > 3 and bool(np.hypot(*(points[-1] - points[0])) < _SAME_POINT)


def is_closed(points: Floats) -> bool:
    """Whether the way back to the first vertex is no more than another step."""
    gap, step = np.hypot(*(points[-1] - points[0])), steps(points)
    return bool(gap <= 0.08 * step.sum() or gap <= min(1.5 * step.max(), 0.4 * step.sum()))


def winding(points: Floats) -> float:
    """The length of the closed path over that of its convex hull."""
    ring = shapely.LineString(np.vstack([points, points[:1]]))
    return float(np.divide(ring.length, ring.convex_hull.length))


def polygon(points: Floats) -> shapely.Polygon | None:
    """The simple polygon that `points` trace, without any tiny loops; None if they trace none."""
    even = whitened(points) if len(points) > 2 else None
    if even is None or (len(even) > 3 and not is_closed(even)):
        return None
    if (length := winding(even)) > _MAX_WINDING:
        return None
    ring = points[:-1] if repeats_start(even) else points
    traced = shapely.Polygon(ring)
    if traced.is_valid:
        return shapely.remove_repeated_points(traced)
    if length > _MAX_REPAIRED_WINDING or len(points) < 12:
        return None
    parts = shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.node(traced.exterior))))
    areas = shapely.area(parts)
    if not len(parts) or areas.max() < _MIN_KEPT_AREA * areas.sum():
        return None
    return shapely.Polygon(parts[areas.argmax()].exterior)


def is_deliberate(points: Floats) -> bool:
    """Whether a polygon is more than a few samples trace by chance."""
    even = whitened(points)
    if even is None:
        return False
    vertices = np.count_nonzero(steps(even)) + 1
    # Markov chains repeat rows.
    if vertices < 0.7 * len(even) and vertices < 30:
        return False
    limit = np.inf if vertices >= 30 else 1.1 if vertices >= 12 else 1 + 1e-9
    return repeats_start(even) or bool(vertices >= 5 and winding(even) < limit)


def after_closures(points: Floats) -> Ints:
    """The rows that follow a return to a ring's first vertex."""
    starts = [0]
    while len(starts) <= MAX_OUTLINES:
        rest = points[starts[-1] :]
        away = np.hypot(*(rest - rest[0]).T) > _SAME_POINT
        back = np.flatnonzero(away[:-1] & ~away[1:]) + 2
        if not len(back) or back[0] > len(rest) - 3:
            break
        starts.append(starts[-1] + int(back[0]))
    return np.array(starts[1:], int)


def at_jumps(points: Floats) -> Iterator[Ints]:
    """Ways to cut rings that run together without a mark between them."""
    step = steps(points)
    # A jump between rings is longer than the steps on both sides of it.
    jump = step[1:-1] / np.maximum(step[:-2], step[2:]).clip(_SAME_POINT)
    longest = [i + 2 for i in np.argsort(-jump)[:5] if jump[i] > 1.5]
    for count in range(len(longest), 0, -1):
        yield np.sort(longest[:count])


def is_open_curve(points: Floats) -> bool:
    """A path that runs smoothly, or round a convex bend, and does not come back."""
    moves = np.diff(points, axis=0)[steps(points) > 0]
    if len(moves) < 3 or is_closed(points):
        return False
    heading = moves[:, 0] + 1j * moves[:, 1]
    smooth = np.mean(abs(np.angle(heading[1:] / heading[:-1]))) < np.pi / 4
    return bool(smooth or (len(points) >= 20 and winding(points) < 1.2))


def lies_on_curves(points: Floats) -> bool:
    """Whether the points, in any order, form lines rather than fill an area."""
    from scipy.spatial import KDTree

    if len(points) > _MAX_VERTICES // 10:
        return False
    points = np.unique(points, axis=0)
    on_hull = shapely.get_num_coordinates(shapely.multipoints(points).convex_hull) - 1
    if len(points) >= 10 and on_hull > 0.85 * len(points):
        return True
    # Coarsely rounded samples also line up, along the rows of a lattice.
    if len(points) < 24 or len(np.unique(points[:, 0])) < len(points) / 4:
        return False
    _, near = KDTree(points).query(points, k=3)
    first, second = ((points[near[:, k]] - points) @ np.array([1, 1j]) for k in (1, 2))
    # In a cloud, a fifth of the points have their two nearest neighbours this well in line.
    return bool(np.mean(abs(np.cos(np.angle(first / second))) > 0.95) > 0.7)


def around_centre(points: Floats) -> Ints:
    """The order of the points by their angle about the centre."""
    return np.argsort(np.arctan2(points[:, 1], points[:, 0]))
