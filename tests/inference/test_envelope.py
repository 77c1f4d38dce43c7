"""The envelope's cuts, against plain geometry."""

import json

import numpy as np
import pytest
import shapely

from engine.campaign import Campaign
from engine.core.errors import NoAnswerError
from engine.draws.grids import GRID_EPS_MEV_FM3
from engine.draws.weighted import Band
from engine.inference.central.envelope import Tracks, band_iou
from engine.inference.central.outline import flat_inside
from engine.inference.central.regions import region_of
from engine.inference.library import library
from engine.neural.cinn.cores import central, envelope
from engine.observations.kinds import GaussianStar

STAR = {"mass_msun": 2.0, "sigma_mass_msun": 0.05, "radius_km": 11.3, "sigma_radius_km": 0.3}
DRAWS = np.arange(1500)


def lines(x, y):
    curves = library("gp").draws.curves
    stars = [slice(*curves.start[draw : draw + 2]) for draw in DRAWS]
    return [shapely.LineString(np.column_stack([x(curves, s), y(curves, s)])) for s in stars]


def test_tracks_cross_a_region_as_the_stars_centres_do():
    (star,) = central(Campaign(observation=[STAR]), "exact").stars
    rings = star.log_regions("pressure", 0.5)
    tracks = lines(lambda c, s: np.log10(c.eps_mev_fm3[s]), lambda c, s: np.log10(c.p_mev_fm3[s]))
    expected = shapely.intersects(region_of(rings), tracks)
    assert 0.05 < expected.mean() < 0.5
    assert (Tracks.of(library("gp").draws, DRAWS).cross(rings) != expected).mean() < 0.005


def test_the_baseline_keeps_the_curves_that_cross_the_contour():
    star = GaussianStar(**STAR)
    curves = lines(lambda c, s: c.radius_km[s], lambda c, s: c.mass_msun[s])
    expected = shapely.intersects(region_of(star.rings(0.95)), curves)
    found = np.isfinite(library("gp").log_likelihood(flat_inside(star))[DRAWS])
    assert (found != expected).mean() < 0.005


def test_iou_of_known_bands():
    def band(low, high):
        return Band(GRID_EPS_MEV_FM3, *np.outer([low, low, high], np.ones(40)), 1.0)

    assert band_iou(band(1, 100), band(10, 1000)) == pytest.approx(1 / 3)
    assert band_iou(band(1, 10), band(100, 1000)) == 0


def test_the_network_gives_todays_exact_envelope():
    own, exact = (envelope(Campaign.today(), method) for method in ("cinn", "exact"))
    assert band_iou(own.band, exact.band) > 0.9
    assert own.iou <= own.area_retention < 1
    assert envelope(Campaign.today(), level=0.9).area_dex2 < own.area_dex2
    assert len(json.loads(json.dumps(own.to_dict(), allow_nan=False))["stars"]) == 6


def test_no_envelope_without_stars_or_for_stars_that_disagree():
    with pytest.raises(NoAnswerError, match="needs a star"):
        envelope(Campaign(), "exact")
    sharp = STAR | {"mass_msun": 1.5, "sigma_mass_msun": 0.02, "sigma_radius_km": 0.1}
    stars = [sharp | {"radius_km": 10.0}, sharp | {"radius_km": 13.0}]
    with pytest.raises(NoAnswerError, match="costs the most"):
        envelope(Campaign(observation=stars), "exact")
