"""Densities from contours, against known densities and real posteriors."""

import numpy as np
import pytest
import shapely
from scipy.interpolate import RectBivariateSpline

from engine.core.errors import InputError
from engine.observations.contour import contour_density
from engine.observations.data import Outline
from engine.observations.stroke import MAX_TIDY_VERTICES, tidy_outline
from tests.shared_data import DATA, needs_data

LEVEL = 0.003
ANGLE = np.linspace(0, 2 * np.pi, 200, endpoint=False)


class Banana:
    """A sheared Gaussian. The shear keeps areas, so its credible contours are known."""

    def __init__(self, correlation=0.0, bend=0.0, sigmas=(0.1, 0.5)):
        self.correlation, self.bend, self.sigmas = correlation, bend, sigmas
        self.width = np.sqrt(1 - correlation**2)

    def outline(self, level, angle=ANGLE):
        x, y = np.sqrt(-2 * np.log1p(-level)) * np.array([np.cos(angle), np.sin(angle)])
        y = self.correlation * x + self.bend * x**2 + self.width * y
        return Outline(1.4 + self.sigmas[0] * x, 12 + self.sigmas[1] * y)

    def rebuilt(self, *levels):
        return contour_density([self.outline(level) for level in levels], levels)

    def total_variation(self, grid):
        x, y = (grid.mass_msun[:, None] - 1.4) / self.sigmas[0], grid.radius_km - 12
        y = (y / self.sigmas[1] - self.correlation * x - self.bend * x**2) / self.width
        exact = np.exp(-(x**2 + y**2) / 2) / (2 * np.pi * np.prod(self.sigmas) * self.width)
        return 1 - np.minimum(exact, grid.density).sum() * cell(grid)


def cell(grid):
    return np.diff(grid.mass_msun)[0] * np.diff(grid.radius_km)[0]


def vertices(*points):
    return Outline(*np.array(points, float).T)


def polygon(outline):
    return shapely.Polygon(np.column_stack([outline.mass_msun, outline.radius_km]))


def spline(grid):
    return RectBivariateSpline(grid.mass_msun, grid.radius_km, grid.density)


def held(grid, outline):
    """The probability inside, by brute force on a fine raster."""
    shape = polygon(outline)
    m0, r0, m1, r1 = shape.bounds
    middles = (np.arange(600) + 0.5) / 600
    mass, radius = m0 + (m1 - m0) * middles, r0 + (r1 - r0) * middles
    inside = shapely.contains_xy(shape, mass[:, None], radius)
    return spline(grid)(mass, radius)[inside].mean() * shape.area


def log_scatter(grid, outline):
    along = shapely.line_interpolate_point(
        polygon(outline).exterior, ANGLE / (2 * np.pi), normalized=True
    )
    return np.log(spline(grid).ev(*shapely.get_coordinates(along).T)).std()


def quantiles(axis, weight, fractions=(0.16, 0.5, 0.84)):
    return np.interp(fractions, (weight.cumsum() - weight / 2) / weight.sum(), axis)


def rim_over_peak(grid):
    return max(grid.density[[0, -1]].max(), grid.density[:, [0, -1]].max()) / grid.density.max()


@pytest.mark.parametrize("levels", [(0.01,), (0.39,), (0.68,), (0.999,), (0.1, 0.68, 0.997)])
@pytest.mark.parametrize(
    "gaussian", [Banana(), Banana(-0.7, sigmas=(0.002, 1.5)), Banana(0.99, sigmas=(0.3, 0.02))]
)
def test_ellipses_give_their_gaussian(gaussian, levels):
    grid = gaussian.rebuilt(*levels)
    assert gaussian.total_variation(grid) < 0.005
    assert grid.density.sum() * cell(grid) == pytest.approx(1)
    assert rim_over_peak(grid) < 1e-7
    for axis, sigma in zip((grid.mass_msun, grid.radius_km), gaussian.sigmas, strict=True):
        assert np.diff(axis) == pytest.approx(axis[1] - axis[0])
        assert 0 < axis[1] - axis[0] < sigma * gaussian.width / 3.9
    assert max(grid.density.shape) <= (257 if gaussian.correlation < 0.9 else 400)


def test_the_tails_of_an_ellipse_are_gaussian():
    gaussian = Banana(0.5)
    density = spline(gaussian.rebuilt(0.68))
    far = gaussian.outline(1 - 1e-6)
    assert density.ev(far.mass_msun, far.radius_km) / density.ev(1.4, 12) == pytest.approx(
        1e-6, rel=0.1
    )


def test_a_needle():
    needle = Banana(0.9995)
    assert needle.total_variation(needle.rebuilt(0.9)) < 0.005


# A Gaussian with the banana's own moments is 0.10, 0.23 and 0.36 away, for the three bends.
@pytest.mark.parametrize(
    ("bend", "levels", "limit"),
    [
        (0.25, (0.68,), 0.06),
        (0.25, (0.68, 0.95), 0.025),
        (0.6, (0.68,), 0.11),
        (0.6, (0.95,), 0.16),
        (0.6, (0.68, 0.95), 0.05),
        (1.0, (0.68,), 0.15),
        (1.0, (0.5, 0.9, 0.99), 0.07),
    ],
)
def test_bananas(bend, levels, limit):
    banana = Banana(bend=bend)
    grid = banana.rebuilt(*levels)
    assert banana.total_variation(grid) < limit
    assert rim_over_peak(grid) < 1e-7
    for level in levels:
        assert held(grid, banana.outline(level)) == pytest.approx(level, abs=LEVEL)
        assert log_scatter(grid, banana.outline(level)) < 0.15


def horseshoe():
    angle = np.linspace(-2.4, 2.4, 40)
    radius, angle = np.repeat([1, 0.6], 40), np.concatenate([angle, angle[::-1]])
    return Outline(1.5 + 0.3 * radius * np.sin(angle), 12 + 1.5 * radius * np.cos(angle))


PETALS = 1 + 0.6 * np.cos(5 * ANGLE)
SHAPES = {
    "triangle": vertices((1, 10), (2, 11), (1.3, 14)),
    "box": vertices((1.2, 11), (1.6, 11), (1.6, 13), (1.2, 13)),
    "corner": vertices((1, 10), (2, 10), (2, 11), (1.25, 11), (1.25, 14), (1, 14)),
    "flower": Outline(1.4 + 0.2 * PETALS * np.cos(ANGLE), 12 + PETALS * np.sin(ANGLE)),
    "horseshoe": horseshoe(),
}


@pytest.mark.parametrize("level", [0.2, 0.68, 0.95])
@pytest.mark.parametrize("name", SHAPES)
def test_any_shape_holds_its_level(name, level):
    grid = contour_density([SHAPES[name]], [level])
    assert held(grid, SHAPES[name]) == pytest.approx(level, abs=LEVEL)
    assert log_scatter(grid, SHAPES[name]) < 0.25
    assert (grid.density >= 0).all()
    assert rim_over_peak(grid) < 1e-7


def test_a_horseshoe_is_hollow():
    density = spline(contour_density([horseshoe()], [0.9]))
    assert density.ev(1.5, 12) < 1e-3 * density.ev(1.5, 13.2)


def test_random_nested_polygons_hold_their_levels():
    rng = np.random.default_rng(1)
    for _ in range(10):
        count = rng.integers(6, 20)
        angle = (np.arange(count) + rng.uniform(0, 0.8, count)) * 2 * np.pi / count
        inner = rng.uniform(0.5, 1, count)
        outlines = [
            Outline(1.4 + 0.1 * r * np.cos(angle), 12 + r * np.sin(angle + 0.7))
            for r in (inner, inner * rng.uniform(1.3, 2.2, count))
        ]
        levels = rng.uniform(0.3, 0.7), rng.uniform(0.85, 0.99)
        grid = contour_density(outlines, levels)
        assert [held(grid, outline) for outline in outlines] == pytest.approx(levels, abs=LEVEL)


def test_levels_are_honoured_even_if_they_make_a_ring():
    outlines = [Banana().outline(0.68), Banana().outline(0.8)]
    grid = contour_density(outlines, [0.3, 0.95])
    assert [held(grid, outline) for outline in outlines] == pytest.approx([0.3, 0.95], abs=0.01)


@pytest.mark.parametrize("name", SHAPES)
def test_only_the_shape_matters(name):
    expected = contour_density([SHAPES[name]], [0.68])
    points = shapely.get_coordinates(polygon(SHAPES[name]))[:-1]
    uneven = np.insert(points, 1, np.linspace(points[0], points[1], 50)[1:-1], axis=0)
    for variant in (np.roll(points, 2, axis=0), points[::-1], uneven, [*points, points[0]]):
        grid = contour_density([vertices(*variant)], [0.68])
        np.testing.assert_allclose(grid.radius_km, expected.radius_km, rtol=1e-6)
        np.testing.assert_allclose(grid.density, expected.density, rtol=1e-3, atol=1e-9)


def test_dragging_moves_the_density_and_nothing_else():
    outline = Banana(bend=0.4).outline(0.9)
    before = contour_density([outline], [0.9])
    after = contour_density([Outline(outline.mass_msun + 0.31, outline.radius_km - 1.7)], [0.9])
    np.testing.assert_allclose(after.mass_msun, before.mass_msun + 0.31)
    np.testing.assert_allclose(after.density, before.density, rtol=1e-3, atol=1e-9)


def test_outlines_come_in_any_order():
    banana = Banana(bend=0.4)
    assert np.array_equal(banana.rebuilt(0.95, 0.68).density, banana.rebuilt(0.68, 0.95).density)


def test_outlines_may_share_an_edge():
    outlines = [SHAPES["box"], vertices((1, 10), (1.8, 10), (1.8, 13), (1, 13))]
    grid = contour_density(outlines, [0.6, 0.95])
    assert [held(grid, outline) for outline in outlines] == pytest.approx([0.6, 0.95], abs=LEVEL)


SMALL, LARGE = Banana().outline(0.5), Banana().outline(0.9)


@pytest.mark.parametrize(
    ("outlines", "levels", "cause"),
    [
        ([], [], "one contour or more"),
        ([SMALL, LARGE], [0.5], "2 contours and 1 levels"),
        ([SMALL], [68], "between 0 and 1"),
        ([SMALL], [0], "between 0 and 1"),
        ([SMALL], [1e-30], "too low"),
        ([Banana().outline(0.68), Banana().outline(0.69)], [0.1, 0.99], "too close together"),
        ([SMALL], [np.nan], "between 0 and 1"),
        ([SMALL, LARGE], [0.9, 0.5], "rise outwards"),
        ([SMALL, LARGE], [0.5, 0.5], "rise outwards"),
        ([SMALL, SMALL], [0.5, 0.9], "coincide"),
        ([Outline(SMALL.mass_msun, SMALL.radius_km + 1), LARGE], [0.5, 0.9], "not nested"),
        ([vertices((1, 10), (2, 12), (2, 10), (1, 12))], [0.5], "crosses itself"),
        ([vertices((1, 10), (1.1, 11), (1.3, 13))], [0.5], "no area"),
        ([vertices((1, 10), (1, 11), (1, 13))], [0.5], "no area"),
        ([vertices((1, 10), (2, 11), (1, 10))], [0.5], "no area"),
        ([vertices((1, 10), (2, np.nan), (1, 12))], [0.5], "finite"),
        ([Outline(np.ones(4), np.ones(3))], [0.5], "one radius for each mass"),
        ([vertices((1.41, 12.1), (1.4101, 12.1), (1.41, 12.101)), LARGE], [0.5, 0.9], "too small"),
    ],
)
def test_bad_contours_are_refused(outlines, levels, cause):
    with pytest.raises(InputError, match=cause):
        contour_density(outlines, levels)


def real_outline(name, **options):
    path = DATA / "observations/formats" / name
    columns = (np.load(path) if path.suffix == ".npy" else np.loadtxt(path, **options)).T
    return Outline(*sorted(columns, key=np.mean))


def real_samples(name):
    return np.loadtxt(DATA / f"observations/samples/{name}.csv", delimiter=",", skiprows=1).T


@needs_data
@pytest.mark.parametrize(
    ("levels", "options"),
    [
        ({"J0740_Riley21_68.txt": 0.68, "J0740_Riley21_95.txt": 0.95}, {}),
        ({"J0740_Salmi22_3C50-3X_68.txt": 0.68, "J0740_Salmi22_3C50-3X_95.txt": 0.95}, {}),
        ({"J0740_Miller21_1sigma.txt": 0.68, "J0740_Miller21_2sigma.txt": 0.95}, {}),
        ({"J0030_Amstd_ST_PST_90_R[km]_m[Msun].dat": 0.993}, {}),
        ({"Riley_68_3_J0030_0451.csv": 0.68}, {"delimiter": ","}),
        ({"GW170817_EoS_insensitive_mr90conf_1.csv": 0.9}, {"delimiter": ",", "skiprows": 1}),
    ],
)
def test_real_contours(levels, options):
    outlines = [real_outline(name, **options) for name in levels]
    grid = contour_density(outlines, list(levels.values()))
    assert max(grid.density.shape) <= 257
    for outline, level in zip(outlines, levels.values(), strict=True):
        assert held(grid, outline) == pytest.approx(level, abs=LEVEL)
        assert log_scatter(grid, outline) < 0.15


@needs_data
def test_the_j0437_contour_stands_in_for_its_samples():
    name = "J0437_CST_PDT_3C50_BKG_AGN_smooth_hiMN_lowXPSI_res_3sigma_68_contours.npy"
    grid = contour_density([real_outline(name)], [0.68])
    mass, radius = real_samples("J0437_choudhury2024")
    expected = np.quantile(mass, [0.16, 0.5, 0.84])
    assert quantiles(grid.mass_msun, grid.density.sum(axis=1)) == pytest.approx(expected, abs=0.01)
    marginal, radius = grid.density.sum(axis=0), np.sort(radius)
    # The median radius that each gives, under a flat prior and under priors like an EoS family's.
    for centre, sigma in ((12, 100), (12.2, 0.8), (11.8, 1.2)):
        on_grid, on_samples = (
            np.exp(-(((r - centre) / sigma) ** 2) / 2) for r in (grid.radius_km, radius)
        )
        found = quantiles(grid.radius_km, marginal * on_grid, 0.5)
        assert found == pytest.approx(quantiles(radius, on_samples, 0.5), abs=0.05)


@needs_data
def test_two_contours_recover_the_published_skew_of_j0740():
    outlines = [real_outline(f"J0740_Riley21_{percent}.txt") for percent in (68, 95)]
    grid = contour_density(outlines, [0.68, 0.95])
    published = 12.39 + np.array([-0.98, 0, 1.30])
    assert quantiles(grid.radius_km, grid.density.sum(axis=0)) == pytest.approx(published, abs=0.15)


def overlap(a, b):
    return a.intersection(b).area / a.union(b).area


@pytest.mark.parametrize("turns", [0.92, 1, 1.15, 2.1])
@pytest.mark.parametrize("shape", [Banana(), Banana(0.9), Banana(bend=0.6)])
def test_freehand_strokes(shape, turns):
    rng = np.random.default_rng(2)
    stroke = shape.outline(0.9, 1 + np.linspace(0, 2 * np.pi * turns, 600))
    # A mouse trembles, and reports whole pixels.
    mass = np.round((stroke.mass_msun + rng.normal(0, 0.002, 600)) / 0.002) * 0.002
    radius = np.round((stroke.radius_km + rng.normal(0, 0.01, 600)) / 0.01) * 0.01
    assert not polygon(Outline(mass, radius)).is_valid
    outline = tidy_outline(mass, radius)
    assert len(outline.mass_msun) <= MAX_TIDY_VERTICES
    assert overlap(polygon(outline), polygon(shape.outline(0.9))) > 0.9
    assert held(contour_density([outline], [0.9]), outline) == pytest.approx(0.9, abs=LEVEL)
    assert np.array_equal(
        tidy_outline(outline.mass_msun, outline.radius_km).radius_km, outline.radius_km
    )


def test_a_tail_and_a_stray_loop_are_dropped():
    circle = np.column_stack([LARGE.mass_msun, LARGE.radius_km])
    curl = circle[0] + [0.03, 0] + np.column_stack([-0.03 * np.cos(ANGLE), 0.1 * np.sin(ANGLE)])
    tail = np.linspace(circle[0], circle[0] + [0.1, 0.5], 30)
    outline = tidy_outline(*np.vstack([circle, curl, tail]).T)
    assert overlap(polygon(outline), polygon(LARGE)) > 0.95


@pytest.mark.parametrize(
    ("mass", "radius", "cause"),
    [
        ([], [], "no area"),
        (np.full(50, 1.4), np.full(50, 12), "no area"),
        (1 + ANGLE / 10, 10 + ANGLE, "no area"),
        (1.4 + 0.2 * np.cos(ANGLE), 12 + np.cos(ANGLE) ** 2, "no area"),
        (1.4 + 0.2 * np.cos(ANGLE / 2), 12 + np.sin(ANGLE / 2), "not a loop"),
        (1.4 + 0.2 * np.cos(ANGLE), 12 + np.sin(2 * ANGLE), "separate regions"),
        ([1, 2, np.inf], [10, 11, 12], "finite"),
    ],
)
def test_bad_strokes_are_refused(mass, radius, cause):
    with pytest.raises(InputError, match=cause):
        tidy_outline(np.array(mass), np.array(radius))
