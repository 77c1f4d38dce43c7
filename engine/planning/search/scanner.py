"""What the target search asks of a method, and the grid that it searches.

Each round, the search calls `scan` for the band width and effective size that every candidate would
leave. It masks the unlikely candidates and those with an effective size under 200, takes the
narrowest of the rest, and calls `observe` for the next round's posterior.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from engine.core.tasks import Cancel, Progress
from engine.core.units import Floats
from engine.inference.posterior import Posterior
from engine.planning.precision import Errors

MASSES_MSUN = np.arange(120, 250) / 100
RADII_KM = np.arange(85, 165) / 10


# The paper's ellipses, read as the full extents of a 95% contour.
PAPER_ERRORS = {"0.1 M☉ by 3 km": Errors(0.020, 0.61), "0.3 M☉ by 2 km": Errors(0.061, 0.41)}
DEFAULT_ERRORS = PAPER_ERRORS["0.1 M☉ by 3 km"]


@dataclass(frozen=True)
class Scan:
    """Each is (mass, radius), on `MASSES_MSUN` and `RADII_KM`. A width may be NaN.

    `mass_alone_dex` (mass,) is the width that a mass alone would leave.
    """

    width_dex: Floats
    ess: Floats
    mass_alone_dex: Floats


class Scanner(Protocol):
    def scan(self, sample: Posterior, progress: Progress, cancel: Cancel) -> Scan:
        """What each candidate would leave. `progress(done, total)` may count in any unit."""

    def observe(
        self, sample: Posterior, mass_msun: float, radius_km: float, cancel: Cancel
    ) -> Posterior:
        """The sample once this candidate has been measured."""
