"""A contour from a freehand stroke."""

import numpy as np
import shapely

from engine.core.errors import InputError
from engine.core.units import Floats
from engine.observations.contour import Frame, checked_vertices
from engine.observations.data import Outline

MAX_TIDY_VERTICES = 24
_TREMOR = 0.03  # of a stroke's radius


def tidy_outline(mass_msun: Floats, radius_km: Floats) -> Outline:
    """The region that a freehand stroke encloses, as a polygon of at most `MAX_TIDY_VERTICES`.

    A gap is closed with a straight line; overshoot, stray loops and tremor are dropped. A simple
    polygon with few enough vertices is left as it is.
    """
    points = checked_vertices(mass_msun, radius_km, "the stroke")
    few = len(points) <= MAX_TIDY_VERTICES
    if few and shapely.Polygon(points).is_valid:
        return Outline(*points.T)
    frame = Frame.of(shapely.MultiPoint(points).convex_hull)
    stroke = frame.whitened(shapely.LineString(points))
    ring = shapely.LinearRing(stroke.coords)
    if not few and ring.length > 1.35 * stroke.length:
        raise InputError("the stroke is not a loop: end it near where it began")
    faces = shapely.get_parts(shapely.polygonize([shapely.node(ring)]))
    # Shrinking cuts spurs and necks, and growing past the start fills nicks.
    region = shapely.union_all(faces).buffer(-_TREMOR)
    parts = sorted(shapely.get_parts(region), key=lambda part: -part.area)
    if region.area < 0.1:
        raise InputError("the stroke encloses no area: draw a loop")
    if len(parts) > 1 and parts[1].area > 0.2 * parts[0].area:
        raise InputError("the stroke crosses itself into separate regions: draw one loop")
    loop = shapely.Polygon(parts[0].buffer(2 * _TREMOR).exterior).buffer(-_TREMOR)
    loop = max(shapely.get_parts(loop), key=lambda part: part.area)
    for tolerance in np.geomspace(0.004, 1, 60):
        simple = loop.simplify(tolerance)
        if len(simple.exterior.coords) - 1 <= MAX_TIDY_VERTICES:
            return Outline(*frame.restore(shapely.get_coordinates(simple)[:-1]).T)
    raise InputError("the stroke is too tangled: draw one loop")
