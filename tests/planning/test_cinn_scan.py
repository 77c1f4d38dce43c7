"""The cINN scan, against cutting the sample by one candidate at a time."""

import threading

import numpy as np
import pytest

from engine.campaign import Campaign
from engine.core.errors import Cancelled, InputError, NoAnswerError
from engine.inference.central.envelope import Tracks
from engine.neural.cinn.cores import central
from engine.planning.objectives import BAND
from engine.planning.precision import Errors
from engine.planning.search import cinn_scan
from engine.planning.search.rounds import search
from engine.planning.search.scanner import DEFAULT_ERRORS, MASSES_MSUN, RADII_KM
from engine.planning.starting import starting_posterior

CELLS = [(10, 35), (42, 40), (84, 25), (100, 45)]


@pytest.fixture(scope="module")
def sample():
    return starting_posterior(Campaign.today())


def test_the_scan_agrees_with_observing_each_candidate(sample, monkeypatch):
    scanner = cinn_scan.scanner(DEFAULT_ERRORS, 0)
    regions = cinn_scan._cached_regions(Campaign(), DEFAULT_ERRORS, 0)
    cells = np.ravel_multi_index(np.transpose(CELLS), (len(MASSES_MSUN), len(RADII_KM)))
    assert np.isin(cells, regions.cells).all()
    assert (len(MASSES_MSUN) - 1) * len(RADII_KM) not in regions.cells  # 2.49 M☉ at 8.5 km
    monkeypatch.setattr(regions, "cells", cells)
    scan = scanner.scan(sample, lambda done, total: None, None)
    assert np.isfinite(scan.width_dex).sum() == len(CELLS)
    for row, column in CELLS:
        after = scanner.observe(sample, MASSES_MSUN[row], RADII_KM[column], None)
        assert scan.width_dex[row, column] == pytest.approx(BAND.width(after), rel=0.02)
        assert scan.ess[row, column] == pytest.approx(after.ess, rel=0.05)


def test_a_candidate_keeps_the_eos_that_its_region_on_the_page_would(sample):
    place = {"mass_msun": 2.04, "radius_km": 11.0}
    (star,) = central(Campaign(observation=[place | vars(DEFAULT_ERRORS)])).stars
    expected = Tracks.of(sample.ensemble, sample.rows).cross(star.log_regions("pressure", 0.5))
    after = cinn_scan.scanner(DEFAULT_ERRORS, 0).observe(sample, **place, cancel=None)
    assert sample.weights @ (np.isin(sample.rows, after.rows) != expected) < 0.04


def test_a_picks_width_is_what_adding_it_gives(monkeypatch):
    regions = cinn_scan._cached_regions(Campaign(), DEFAULT_ERRORS, 0)
    monkeypatch.setattr(regions, "cells", regions.cells[::41])
    pick = search(Campaign.today(), rounds=1, method="cinn").rounds[0].pick
    star = {"mass_msun": pick.mass_msun, "radius_km": pick.radius_km, **vars(DEFAULT_ERRORS)}
    added = BAND.width(starting_posterior(Campaign.today().add(**star)))
    assert pick.width_dex == pytest.approx(added, rel=2e-3) and pick.envelope_dex != pick.width_dex


def test_it_stops_when_cancelled(sample):
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        cinn_scan.scanner(DEFAULT_ERRORS, 0).scan(sample, lambda *_: cancel.set(), cancel)


def test_untrained_errors_and_settings_point_to_exact():
    with pytest.raises(InputError, match=r"radius error.*exact"):
        cinn_scan.scanner(Errors(0.02, 4.0), 0)
    hybrid = starting_posterior(Campaign(prior="hybrid"))
    with pytest.raises(NoAnswerError, match=r"hybrid.*exact"):
        cinn_scan.scanner(DEFAULT_ERRORS, 0).scan(hybrid, lambda *_: None, None)
