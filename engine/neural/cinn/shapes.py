"""The outlines that users bring, each with the density that the product rebuilds from it.

That density follows its outline through any affine map, since it is built in whitened
coordinates. So one rebuilt shape serves every position, size and tilt.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import shapely

from engine.core.errors import InputError
from engine.core.statistics import evenly_chosen
from engine.core.units import Floats, Ints
from engine.inference.central.outline import rebuilt_star, star_outline
from engine.neural.cinn.inputs import CIRCLE, Contours
from engine.observations.catalogue import catalogue
from engine.observations.data import Outline
from engine.observations.kinds import MassRadius

SHAPE_KINDS = ("ellipse", "banana", "drawn", "real")
_NODES = 1024


@dataclass(frozen=True)
class Shapes:
    """`homes` holds each shape; for a real one, at the place and size of its source.

    The complex `nodes` (shape, node) and their `weight` are a quadrature of the rebuilt density in
    the shape's own frame. `family` indexes `SHAPE_KINDS`.
    """

    homes: Contours
    family: Ints
    nodes: np.ndarray
    weight: Floats


@cache
def real_stars() -> dict[str, MassRadius]:
    """Every M-R star of the catalogue."""
    found = {}
    for source in catalogue().source:
        for analysis in source.analysis:
            observation = source.observation(analysis.key)
            stars = observation.likelihood.components
            for number, star in enumerate(stars, 1):
                found[observation.label + (f", star {number}" if len(stars) > 1 else "")] = star
    return found


def make_shapes(count: int, generator: np.random.Generator) -> Shapes:
    """One ellipse, then the other families in turn."""
    makers = (_ellipse, _banana, _drawn, _real)
    rows: list[tuple[np.ndarray | int, ...]] = []
    while len(rows) < count:
        family = 1 + len(rows) % 3 if rows else 0
        outline = makers[family](generator)
        try:
            grid = rebuilt_star(outline).grid
        except InputError:  # the random curve crosses itself
            continue
        home = Contours.of(outline)
        # Nodes follow the density's square root, to reach stars at the edge of the prior.
        root = np.sqrt(grid.density.ravel())
        cells = evenly_chosen(root, _NODES, generator)[0]
        points = np.column_stack(
            [
                axis[index] + (axis[1] - axis[0]) * generator.uniform(-0.5, 0.5, _NODES)
                for axis, index in zip(
                    (grid.mass_msun, grid.radius_km),
                    np.unravel_index(cells, grid.density.shape),
                    strict=True,
                )
            ]
        )
        nodes = [1, 1j] @ np.linalg.solve(home.root[0], (points - home.centre).T)
        weight = root[cells] / root[cells].sum()
        rows.append((home.centre[0], home.root[0], home.wobble[0], family, nodes, weight))
    centre, roots, wobble, families, nodes, weight = map(np.array, zip(*rows, strict=True))
    homes = Contours(centre, roots, wobble.astype(np.complex64))
    return Shapes(homes, families, nodes.astype(np.complex64), weight.astype(np.float32))


def _outline(z: np.ndarray) -> Outline:
    return Outline(z.real, z.imag)


def _ellipse(generator: np.random.Generator) -> Outline:
    return _outline(CIRCLE)


def _ripple(z: np.ndarray, size: float, generator: np.random.Generator) -> np.ndarray:
    """Move a closed curve by a few random harmonics."""
    order = np.array([-4, -3, -2, 2, 3, 4, 5])
    amplitude = generator.standard_normal((len(order), 2)) @ [1, 1j] * size / abs(order)
    return z + np.exp(2j * np.pi * np.outer(np.arange(len(z)) / len(z), order)) @ amplitude


def _banana(generator: np.random.Generator) -> Outline:
    """Bent and tapered, and one in three cut off by the edge of an analysis's prior."""
    x, y = CIRCLE.real, CIRCLE.imag
    bend, twist, taper = generator.normal(0, [0.9, 0.3, 0.3])
    z = x + 1j * (y * np.exp(taper * x) + bend * x**2 + twist * x**3)
    z *= np.exp(2j * np.pi * generator.random())
    if generator.random() < 2 / 3:
        return _outline(z)
    kept = shapely.Polygon(np.column_stack([z.real, z.imag])).intersection(
        shapely.box(np.quantile(z.real, generator.uniform(0.15, 0.5)), -99, 99, 99)
    )
    largest = max(shapely.get_parts(kept), key=lambda part: part.area)
    return Outline(*shapely.get_coordinates(largest)[:-1].T)


def _drawn(generator: np.random.Generator) -> Outline:
    """A freehand blob, or a polygon with few corners."""
    z = _ripple(CIRCLE, generator.uniform(0.03, 0.25), generator)
    if generator.random() < 0.5:
        return _outline(z)
    corners = int(np.exp(generator.uniform(np.log(3), np.log(25))))
    places = (np.arange(corners) + generator.uniform(0, 0.7, corners)) / corners
    return _outline(z[(places * len(z)).astype(int)])


def _real(generator: np.random.Generator) -> Outline:
    """A catalogue star's outline, slightly deformed so that no two are the same."""
    outlines = [found for star in real_stars().values() if (found := star_outline(star))]
    home = Contours.of(outlines[generator.integers(len(outlines))])
    z = _ripple((home.wobble[0] + 1) * CIRCLE, generator.uniform(0, 0.06), generator)
    return Outline(*home.place(0, z).T)
