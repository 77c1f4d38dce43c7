"""What the target search finds: a heatmap and a pick for each round."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from engine.campaign.campaign import Campaign
from engine.core.tables import DataTable, Displayed
from engine.core.units import Bools, Floats
from engine.draws.weighted import MIN_ESS, Band
from engine.files.table import listed
from engine.planning.precision import Errors
from engine.planning.search.scanner import MASSES_MSUN, RADII_KM

POSSIBLE_LEVEL, LIKELY_LEVEL, LIKELY_EXISTS = 0.99, 0.9, 0.9


@dataclass(frozen=True)
class Pick:
    """A round's winner, and the posterior with it and the earlier ones.

    `width_dex` is what adding them as observations gives, and `shrinkage_percent` is cumulative.
    `envelope_dex` is the cINN method's own score, which cuts EoS in place of weighting them; NaN
    for `exact`. `band` is p(eps) from the 10th to the 90th percentile.
    """

    mass_msun: float
    radius_km: float
    width_dex: float
    shrinkage_percent: float
    ess: float
    outcome_level: float
    exists: float
    envelope_dex: float
    band: Band = field(repr=False)


@dataclass(frozen=True)
class Heatmap:
    """Each array is (mass, radius), on `MASSES_MSUN` and `RADII_KM`.

    `width_dex` is NaN where hardly a draw fits. `outcome_density_per_km` is the chance that a
    star of that mass exists and is measured at that radius. `outcome_level` is the smallest
    credible region of that density that holds the cell, with masses equally likely beforehand.
    `star_level` is the same for the star's true radius. A candidate is `valid` in the 99% region of
    both: noise alone could put a measurement where no star can be. `exists` (mass,) is the chance
    that the EoS allows such a star, and `mass_alone_percent` what its mass alone would shrink.
    """

    baseline_dex: float
    width_dex: Floats = field(repr=False)
    ess: Floats = field(repr=False)
    outcome_density_per_km: Floats = field(repr=False)
    outcome_level: Floats = field(repr=False)
    star_level: Floats = field(repr=False)
    exists: Floats = field(repr=False)
    mass_alone_percent: Floats = field(repr=False)

    label: ClassVar[str] = "Shrinkage in this round (%)"

    @property
    def shrinkage_percent(self) -> Floats:
        """Against the start of this round."""
        return 100 * (1 - self.width_dex / self.baseline_dex)

    @property
    def plausible(self) -> Bools:
        return np.maximum(self.outcome_level, self.star_level) <= POSSIBLE_LEVEL

    @property
    def valid(self) -> Bools:
        return self.plausible & (self.ess >= MIN_ESS) & np.isfinite(self.width_dex)

    @property
    def discovery(self) -> Bools:
        """(mass,): whether finding so heavy a star at all would be news."""
        return self.exists < LIKELY_EXISTS

    @property
    def likely(self) -> Bools:
        inside = np.maximum(self.outcome_level, self.star_level) <= LIKELY_LEVEL
        return self.valid & inside & ~self.discovery[:, None]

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
            likely=self.likely,
            exists=self.exists[:, None],
            mass_alone_percent=self.mass_alone_percent[:, None],
        )


@dataclass(frozen=True)
class Round:
    heatmap: Heatmap
    pick: Pick


@dataclass(frozen=True, repr=False)
class Search(Displayed):
    """`notes` says so if the search ran out of valid candidates, or refined a posterior.

    `published` are the paper's picks and shrinkage, if this is its search.
    """

    campaign: Campaign
    method: str
    errors: Errors
    baseline_dex: float
    baseline_band: Band = field(repr=False)
    rounds: tuple[Round, ...]
    seconds: float
    notes: tuple[str, ...] = ()
    published: tuple[tuple[float, float, float], ...] = ()

    def headline(self) -> str:
        picks = [
            f"{each.pick.mass_msun:.2f} M☉ at {each.pick.radius_km:.1f} km" for each in self.rounds
        ]
        return f"{listed(picks)}; the band narrows by {self.rounds[-1].pick.shrinkage_percent:.1f}%"

    @property
    def best_discovery(self) -> dict[str, float] | None:
        """The first round's best star among those that may not exist."""
        first = self.rounds[0].heatmap
        shrinkage = np.where(first.discovery[:, None], first.shown_percent, np.nan)
        if np.isnan(shrinkage).all():
            return None
        row, column = np.unravel_index(np.nanargmax(shrinkage), shrinkage.shape)
        return {
            "mass_msun": float(MASSES_MSUN[row]),
            "radius_km": float(RADII_KM[column]),
            "exists": float(first.exists[row]),
            "shrinkage_percent": float(shrinkage[row, column]),
            "mass_alone_percent": float(first.mass_alone_percent[row]),
        }

    @property
    def remarks(self) -> list[str]:
        """How to read the picks."""
        if self.published:
            return list(self.notes)
        said = [
            f"The band is {self.baseline_dex:.3f} dex wide today. Each pick is a lucky outcome; "
            "the "
            "expected gain averages over what could come out."
        ]
        if self.method == "cinn":
            said.append(
                "The cINN picks by the envelope, which keeps the EoS that cross a region. The "
                "width is what the picks give as observations."
            )
        elif found := self.best_discovery:
            said.append(
                "A star of {mass_msun:.2f} M☉ would be a discovery: the EoS allows one with a "
                "chance of {exists:.0%}. At {radius_km:.1f} km it would narrow the band by "
                "{shrinkage_percent:.0f}%, and by its mass alone {mass_alone_percent:.0f}%.".format(
                    **found
                )
            )
        return [*said, *self.notes]

    def table(self) -> DataTable:
        """The shrinkage table."""
        left_out = {"band", "envelope_dex" * (self.method != "cinn" or bool(self.published))}
        keys = [key for key in Pick.__dataclass_fields__ if key not in left_out]
        columns = {key: [getattr(each.pick, key) for each in self.rounds] for key in keys}
        names = ("paper_mass_msun", "paper_radius_km", "paper_shrinkage_percent")
        theirs = np.transpose(self.published[: len(self.rounds)]).tolist()
        columns |= zip(names, theirs, strict=False)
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
            "best_discovery": self.best_discovery,
            "notes": list(self.notes),
        }
