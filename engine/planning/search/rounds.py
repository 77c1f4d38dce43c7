"""The cINN paper's search: which measured star would narrow the pressure band most?"""

import math
import time
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from engine.campaign import Campaign
from engine.core.errors import InputError, NoAnswerError, one_of
from engine.core.statistics import credible_level
from engine.core.tables import DataTable, Displayed
from engine.core.tasks import Cancel, Progress, progress_within, stop_if, watched
from engine.core.units import Bools, Floats
from engine.draws.weighted import MIN_ESS, Band
from engine.files.table import listed
from engine.inference.library import Library
from engine.inference.posterior import Posterior
from engine.observations.kinds import GaussianStar
from engine.planning.objectives import BAND
from engine.planning.outcomes.grid import Outcomes
from engine.planning.precision import Errors
from engine.planning.search.scanner import DEFAULT_ERRORS, MASSES_MSUN, RADII_KM, Scan, Scanner
from engine.planning.starting import starting_posterior, with_spare_draws

METHODS = ("exact", "cinn")
MOST_ROUNDS = 40
PREDICTIVE_LEVEL = 0.99
_SCANNED_DRAWS = 30_000
_LEAST_SHOWN_ESS = 20
_LEAST_SHOWN_PER_KM = 1e-5
_STAR_BLUR_KM = 0.05  # half a cell


@dataclass(frozen=True)
class Pick:
    """A round's winner, and the posterior with it and the earlier ones.

    `shrinkage_percent` is cumulative. `band` is p(eps) from the 10th to the 90th percentile.
    """

    mass_msun: float
    radius_km: float
    width_dex: float
    shrinkage_percent: float
    ess: float
    outcome_level: float
    band: Band = field(repr=False)


@dataclass(frozen=True)
class Heatmap:
    """Each array is (mass, radius), on `MASSES_MSUN` and `RADII_KM`.

    `width_dex` is NaN where hardly a draw fits. `outcome_density_per_km` is the chance that a
    star of that mass exists and is measured at that radius. `outcome_level` is the smallest
    credible region of that density that holds the cell, with masses equally likely beforehand.
    `star_level` is the same for the star's true radius. A candidate must lie in the 99% region of
    both: noise alone could put a measurement where no star can be.
    """

    baseline_dex: float
    width_dex: Floats = field(repr=False)
    ess: Floats = field(repr=False)
    outcome_density_per_km: Floats = field(repr=False)
    outcome_level: Floats = field(repr=False)
    star_level: Floats = field(repr=False)

    label: ClassVar[str] = "Shrinkage (%)"

    @property
    def shrinkage_percent(self) -> Floats:
        """Against the start of this round."""
        return 100 * (1 - self.width_dex / self.baseline_dex)

    @property
    def plausible(self) -> Bools:
        return np.maximum(self.outcome_level, self.star_level) <= PREDICTIVE_LEVEL

    @property
    def valid(self) -> Bools:
        return self.plausible & (self.ess >= MIN_ESS) & np.isfinite(self.width_dex)

    @property
    def shown_percent(self) -> Floats:
        """The shrinkage as it is drawn: NaN where a candidate is not valid."""
        return np.where(self.valid, self.shrinkage_percent, np.nan)

    def table(self) -> DataTable:
        return DataTable.of(
            mass_msun=MASSES_MSUN[:, None],
            radius_km=RADII_KM,
            width_dex=self.width_dex,
            shrinkage_percent=self.shrinkage_percent,
            ess=self.ess,
            outcome_density_per_km=self.outcome_density_per_km,
            outcome_level=self.outcome_level,
            star_level=self.star_level,
            valid=self.valid,
        )


@dataclass(frozen=True)
class Round:
    heatmap: Heatmap
    pick: Pick


@dataclass(frozen=True, repr=False)
class Search(Displayed):
    """`notes` says so if the search ran out of valid candidates, or refined a posterior."""

    campaign: Campaign
    method: str
    errors: Errors
    baseline_dex: float
    baseline_band: Band = field(repr=False)
    rounds: tuple[Round, ...]
    seconds: float
    notes: tuple[str, ...] = ()

    def headline(self) -> str:
        picks = [
            f"{each.pick.mass_msun:.2f} M☉ at {each.pick.radius_km:.1f} km" for each in self.rounds
        ]
        return f"{listed(picks)}; the band narrows by {self.rounds[-1].pick.shrinkage_percent:.1f}%"

    def table(self) -> DataTable:
        """The shrinkage table."""
        keys = [key for key in Pick.__dataclass_fields__ if key != "band"]
        columns = {key: [getattr(each.pick, key) for each in self.rounds] for key in keys}
        return DataTable.of(round=np.arange(len(self.rounds)) + 1, **columns)

    def tables(self) -> dict[str, DataTable]:
        bands = [self.baseline_band, *(each.pick.band for each in self.rounds)]
        tightening = DataTable.of(
            round=np.arange(len(bands))[:, None],
            eps_mev_fm3=bands[0].x,
            p_q10_mev_fm3=[band.low for band in bands],
            p_q50_mev_fm3=[band.median for band in bands],
            p_q90_mev_fm3=[band.high for band in bands],
        )
        maps = {f"heatmap_{i}": each.heatmap.table() for i, each in enumerate(self.rounds, 1)}
        return {"targets": self.table(), "bands": tightening, **maps}

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            **self.campaign.provenance,
            **vars(self.errors),
            "baseline_dex": self.baseline_dex,
            "candidates": len(MASSES_MSUN) * len(RADII_KM),
            "seconds": self.seconds,
            "targets": self.table().records(),
            "notes": list(self.notes),
        }


class ExactScanner:
    """Weights the draws by each candidate's Gaussian likelihood."""

    def __init__(self, errors: Errors) -> None:
        self.errors = errors
        self._last: tuple[Posterior, Outcomes] | None = None

    def outcomes(self, sample: Posterior) -> Outcomes:
        if self._last is None or self._last[0] is not sample:
            sigmas_km = np.full(len(RADII_KM), self.errors.sigma_radius_km)
            grid = (MASSES_MSUN, self.errors.sigma_mass_msun, RADII_KM, sigmas_km)
            self._last = sample, Outcomes(sample, _SCANNED_DRAWS, *grid)
        return self._last[1]

    def scan(self, sample: Posterior, progress: Progress, cancel: Cancel) -> Scan:
        outcomes = self.outcomes(sample)
        wanted = (outcomes.ess >= _LEAST_SHOWN_ESS) & (outcomes.density > _LEAST_SHOWN_PER_KM)
        return Scan(outcomes.widths(BAND, wanted, progress, cancel), outcomes.ess)

    def observe(
        self, sample: Posterior, mass_msun: float, radius_km: float, cancel: Cancel
    ) -> Posterior:
        star = {"mass_msun": mass_msun, "radius_km": radius_km, **vars(self.errors)}
        found = Library(sample.ensemble).log_likelihood(
            GaussianStar(**star), sample.campaign.masses
        )
        return replace(
            sample.reweighted(found[sample.rows]), campaign=sample.campaign.add(name="pick", **star)
        )


def search(
    campaign: Campaign,
    errors: Errors = DEFAULT_ERRORS,
    rounds: int = 6,
    method: str = "exact",
    seed: int = 0,
    progress: Progress | None = None,
    cancel: Cancel = None,
    max_mass_msun: float = math.inf,
) -> Search:
    """Greedy rounds over the paper's 10,400 candidates, none of which may win above
    `max_mass_msun`. Only `cinn` uses the `seed`."""
    if not max_mass_msun >= MASSES_MSUN[0]:
        raise InputError(f"max_mass_msun = {max_mass_msun!r}: expected {MASSES_MSUN[0]} or more")
    if method not in METHODS:
        raise InputError(f"method {method!r}: {one_of(method, METHODS)}")
    if not 1 <= rounds <= MOST_ROUNDS:
        raise InputError(f"rounds = {rounds!r}: expected 1 to {MOST_ROUNDS}")
    started, report = time.perf_counter(), watched(progress, cancel)
    exact = ExactScanner(errors)
    scanner: Scanner = exact
    if method == "cinn":  # imports torch
        scanner = import_module("engine.planning.search.cinn_scan").scanner(errors, seed)
    sample = starting_posterior(campaign, progress, cancel)
    baseline_dex, baseline_band = BAND.width(sample), _band(sample)
    done: list[Round] = []
    notes = []

    while len(done) < rounds:
        within_round = progress_within(report, len(done) / rounds, (len(done) + 1) / rounds)
        heatmap = _heatmap(sample, scanner, exact, within_round, cancel)
        # Only ordinary observations can be refined, and the cINN's cuts are none.
        if _starved(heatmap) and (method == "exact" or not done):
            refined = with_spare_draws(sample.campaign, within_round, cancel)
            if refined.ess > sample.ess:
                sample, heatmap = refined, _heatmap(refined, scanner, exact, within_round, cancel)
        winner = _winner(heatmap, sample, scanner, max_mass_msun, cancel)
        if winner is None:
            problem = (
                f"no candidate in the {PREDICTIVE_LEVEL:.0%} predictive region leaves {MIN_ESS} "
                "effective draws. Wider errors leave more."
            )
            if not done:
                raise NoAnswerError(f"The search has no winner: {problem}")
            notes.append(f"The search stops after round {len(done)}: {problem}")
            break
        (row, column), sample = winner
        place, width_dex = (float(MASSES_MSUN[row]), float(RADII_KM[column])), BAND.width(sample)
        shrinkage, level = 100 * (1 - width_dex / baseline_dex), heatmap.outcome_level[row, column]
        pick = Pick(*place, width_dex, shrinkage, sample.ess, float(level), _band(sample))
        done.append(Round(heatmap, pick))
    report(1, 1)
    if sample.refined:
        notes.append("The library ran short of draws, so the search used a refined posterior.")
    found = (baseline_dex, baseline_band, tuple(done), time.perf_counter() - started, tuple(notes))
    return Search(campaign, method, errors, *found)


def _heatmap(
    sample: Posterior, scanner: Scanner, exact: ExactScanner, progress: Progress, cancel: Cancel
) -> Heatmap:
    scan, outcomes = scanner.scan(sample, progress, cancel), exact.outcomes(sample)
    levels = _levels(outcomes.density), _levels(outcomes.star_density(_STAR_BLUR_KM))
    return Heatmap(BAND.width(sample), scan.width_dex, scan.ess.copy(), outcomes.density, *levels)


def _starved(heatmap: Heatmap) -> bool:
    """Whether most of the probable outcomes are lost for want of draws."""
    density = heatmap.outcome_density_per_km
    return bool(density[heatmap.valid].sum() < density[heatmap.plausible].sum() / 2)


def _winner(
    heatmap: Heatmap, sample: Posterior, scanner: Scanner, max_mass_msun: float, cancel: Cancel
) -> tuple[tuple[int, int], Posterior] | None:
    """The best valid cell. The scan's effective size is an estimate, so it is checked, and
    corrected in the heatmap."""
    while (valid := heatmap.valid & (max_mass_msun >= MASSES_MSUN)[:, None]).any():
        stop_if(cancel)
        row, column = divmod(
            int(np.where(valid, heatmap.width_dex, np.inf).argmin()), len(RADII_KM)
        )
        after = scanner.observe(sample, float(MASSES_MSUN[row]), float(RADII_KM[column]), cancel)
        heatmap.ess[row, column] = after.ess
        if after.ess >= MIN_ESS:
            return (row, column), after
    return None


def _band(sample: Posterior) -> Band:
    return sample.band("pressure_energy", 0.8)


def _levels(density: Floats) -> Floats:
    return np.where(density > 0, credible_level(density, density), 1.0)
