"""Contours, and telling them from samples."""

import numpy as np
import pytest
import shapely
from pydantic import ValidationError
from scipy.signal import lfilter

from engine.core.errors import InputError
from engine.files import AmbiguityError, Upload
from engine.observations.readers import ReadOptions, read_observation
from tests.files.writers import npy, text


def read(data, **options):
    return read_observation(Upload("star_68.dat", data), ReadOptions(**options))


def ring(count=60, size=1.0, bend=0.0, closed=False, turns=1.0, start=0.0):
    angle = start + np.linspace(0, 2 * np.pi * turns, count, endpoint=closed)
    x, y = size * np.cos(angle), size * np.sin(angle)
    return np.c_[1.4 + 0.06 * (0.8 * x + 0.6 * y + bend * x**2), 12 + x]


def area(points):
    return shapely.Polygon(points).area


def areas(reading):
    return [area(np.c_[outline.mass_msun, outline.radius_km]) for outline in reading.data]


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize(("count", "bend"), [(6, 0), (8, 0), (14, 1), (40, 3), (3000, 3)])
def test_one_polygon_in_either_column_order(count, bend, closed):
    points = ring(count, bend=bend, closed=closed)
    for columns in (points.T, points.T[::-1]):
        reading = read(text(*columns))
        (outline,) = reading.data
        assert np.c_[outline.mass_msun, outline.radius_km] == pytest.approx(
            points[: count - closed]
        )
        assert reading.levels is None and reading.quantiles([0.5]) == ()


@pytest.mark.parametrize("seed", range(5))
def test_a_shaky_digitised_outline_that_overshoots(seed):
    points = ring(90, turns=1.03) + np.random.default_rng(seed).normal(0, [0.001, 0.01], (90, 2))
    assert areas(read(text(*points.T))) == pytest.approx([area(ring())], rel=0.03)


INNER, OUTER = ring(), ring(80, 1.6)
BOTH = np.vstack([OUTER, INNER])
LEVEL = np.repeat([0.95, 0.68], [80, 60])
NESTED = {
    "blank line": (text(*OUTER.T) + b"\n" + text(*INNER.T), None),
    "comment": (b"# 95%\n" + text(*OUTER.T) + b"# 68%\n" + text(*INNER.T), None),
    "NaN row": (npy(np.vstack([INNER, [np.nan] * 2, OUTER])), None),
    "closed": (text(*np.vstack([OUTER, OUTER[:1], INNER, INNER[:1]]).T), None),
    "run together": (text(*BOTH.T), None),
    "opposite senses": (text(*np.vstack([OUTER, INNER[::-1]]).T), None),
    "numbered": (text(*BOTH.T, np.repeat([2, 1], [80, 60])), None),
    "fractions": (text(LEVEL, *BOTH.T), (0.68, 0.95)),
    "percent": (text(*BOTH.T, 100 * LEVEL, header="M,R,Level (%)", separator=","), (0.68, 0.95)),
}


@pytest.mark.parametrize("layout", NESTED)
def test_nested_polygons_come_innermost_first(layout):
    data, levels = NESTED[layout]
    reading = read(data)
    assert areas(reading) == pytest.approx([area(INNER), area(OUTER)])
    assert reading.levels == levels
    assert read_observation(Upload("", data), reading.options).options == reading.options
    assert read(data, levels=[0.9, 0.5]).levels == (0.5, 0.9)


def test_blank_rows_do_not_divide_one_polygon():
    for data in (
        text(*INNER.T).replace(b"\n", b"\n\n"),
        text(*INNER[:30].T) + b"\n" + text(*INNER[30:].T),
    ):
        assert areas(read(data)) == pytest.approx([area(INNER)])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (text(*ring(8, turns=0.5).T), {}, "half a contour"),
        (text(*ring(200, turns=0.75).T), {"kind": "contour"}, "half a contour"),
        (text(*(INNER * [1, 1e3]).T), {}, "in metres"),
        (text(*BOTH.T), {"levels": 0.68}, r"2 contour\(s\), but levels has 1"),
        (text(*BOTH.T, 1 - LEVEL), {}, "expected the probability inside to rise"),
        (text(*INNER.T) + b"\n" + text(*(INNER + 1).T), {}, "not inside"),
        (
            text(1.4 + 0.1 * np.sin(2 * (t := np.arange(60) / 9.55)), 12 + np.sin(t + 0.05)),
            {},
            "curves",
        ),
        (
            npy(np.random.default_rng(0).normal([1.4, 12], 0.1, (99, 2))),
            {"kind": "contour"},
            "no closed",
        ),
    ],
    ids=range(8),
)
def test_what_is_no_contour_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


@pytest.mark.parametrize("levels", [[68], [0.5, 0.5], [0]])
def test_levels_are_distinct_fractions(levels):
    with pytest.raises(ValidationError, match="fractions"):
        ReadOptions(levels=levels)


@pytest.mark.parametrize("count", [12, 200])
def test_vertices_sorted_by_a_digitiser_are_not_samples(count):
    points = ring(count, start=0.1)
    data = text(*points[points[:, 1].argsort()].T)
    with pytest.raises(AmbiguityError, match="Set kind"):
        read(data)
    assert areas(read(data, kind="contour")) == pytest.approx([area(points)])


def clouds(count, rng):
    noise = rng.normal(size=(count, 2))
    chain = lfilter([0.3], [1, -0.95], noise, axis=0)
    for unit in (noise, chain, np.repeat(chain, 3, axis=0)):
        points = [1.4, 12] + unit @ np.array([[0.1, 0.6], [0, 0.3]])
        yield from (points, points[points[:, 0].argsort()], points[points[:, 1].argsort()])
        yield points.round(2)
    yield [1.4, 12] + 0.1 * np.vstack([noise, noise[:1]])


@pytest.mark.parametrize("count", [12, 20, 50, 300, 3000])
def test_samples_are_never_a_contour(count):
    rng = np.random.default_rng(count)
    for points in (cloud for _ in range(max(1, 120 // count)) for cloud in clouds(count, rng)):
        try:
            assert read(npy(points)).kind == "samples"
        except AmbiguityError:
            assert count < 50
            assert read(npy(points), kind="samples").rows == len(points)
