"""The coverage test for a campaign like the user's own."""

import threading
from dataclasses import dataclass, replace

import numpy as np

from engine.campaign import Campaign
from engine.core.errors import InputError, NoAnswerError
from engine.core.tasks import Progress
from engine.neural.ns_uno import limits
from engine.neural.ns_uno.posterior import clouds_of, shipped_network, split_observations
from engine.observations.data import Grid
from engine.observations.kinds import GaussianStar, MassRadius, TabulatedStar
from engine.report.charts import Study
from engine.validation import calibration
from engine.validation.ns_uno import coverage
from engine.validation.ns_uno.trials import Bench, Cases, percent
from engine.validation.referee import Star
from engine.validation.suite import Tally

MOCKS = (20, 5000)


@dataclass(frozen=True)
class _Lookalikes(Cases):
    """Cases whose stars are `originals` moved in radius from `radius_km`.

    The exact method reads those, and not the patches that the network reads.
    """

    originals: tuple[MassRadius, ...] = ()
    radius_km: tuple[float, ...] = ()

    def stars(self, case: int) -> list[Star]:
        shifts = self.mocks.clouds.take(np.array([case])).moments()[0][:, 1] - self.radius_km
        return [[(1.0, _moved(*each))] for each in zip(self.originals, shifts, strict=True)]


def _moved(star: MassRadius, by_km: float) -> MassRadius:
    if isinstance(star, GaussianStar):
        return replace(star, radius_km=star.radius_km + by_km)
    return TabulatedStar(Grid(star.grid.mass_msun, star.grid.radius_km + by_km, star.values))


def campaign_coverage(
    campaign: Campaign,
    mocks: int = 400,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Study:
    """Calibration on mocks with the masses, errors and shapes of the campaign's stars.

    Raises `NoAnswerError` if NS-UNO would refuse these stars, and `Cancelled` on request.
    """
    if not MOCKS[0] <= mocks <= MOCKS[1]:
        raise InputError(f"mocks = {mocks!r}: expected {MOCKS[0]} to {MOCKS[1]:,}")
    stars, prior = split_observations(campaign)[0], str(campaign.prior)
    if prior not in shipped_network().priors:
        raise NoAnswerError(f"NS-UNO is not trained for the {prior} prior.", ("settings",))
    clouds = clouds_of(stars)
    limits.check_range(stars, clouds)
    bench = Bench(shipped_network(), 20_000, Tally(2 * mocks, progress, cancel))
    seen = bench.blind(prior, clouds.take(np.zeros(mocks, int)), bench.generator("screen"))
    if len(seen) < mocks:
        raise NoAnswerError(f"Too few EoS of the {prior} prior hold stars this heavy to test on.")
    originals = tuple(star.likelihood.components[0] for star in stars)
    radius_km = tuple(clouds.moments()[0][:, 1])
    cases = _Lookalikes(prior, seen.mocks, seen.log_p, originals=originals, radius_km=radius_km)
    pair = bench.by_both(cases, coverage.DRAWS)
    table, scores = coverage.calibration_table({prior: pair})
    names = ", ".join(dict.fromkeys(star.name for star in stars))
    return Study(
        key="campaign",
        title="Coverage for this campaign",
        caption=f"{mocks:,} unseen {prior} EoS, observed "
        + (f"with the masses, errors and shapes of {names}. " if stars else "with no stars. ")
        + "Mergers, masses alone and settings are left out, since they weight both methods alike. "
        f"A perfect posterior shows a CCE of {percent(calibration.chance_error(mocks))} by chance.",
        charts=[
            coverage.coverage_chart("Coverage", pair),
            coverage.error_chart("Calibration error", pair),
            coverage.rank_chart("Ranks", pair),
            coverage.joint_chart("Joint test (TARP)", pair),
        ],
        tables=[table],
        scores=scores,
    )
