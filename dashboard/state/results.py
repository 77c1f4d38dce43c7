"""Everything that one update of the page shows, gathered in a worker thread."""

from dataclasses import dataclass, field, replace
from functools import cache

from engine.campaign import Campaign
from engine.core.errors import EoscopeError, NoAnswerError
from engine.core.remembering import remembered
from engine.core.tasks import Progress
from engine.draws.weighted import BAND_DRAWS, Band, WeightedDraws
from engine.inference.exact import exact_posterior
from engine.inference.influence import HEAVY_PULSARS
from engine.inference.library import library
from engine.inference.posterior import Posterior, prior_draws
from engine.priors.prior import PRIORS
from engine.report.style import CONTOUR_LEVELS

NETWORK = "NS-UNO"
INNER_LEVEL = 0.5
OVERLAYS = (HEAVY_PULSARS, *PRIORS)


@dataclass(frozen=True)
class Request:
    """`method` is "exact", "ns-uno" or "both". `priors` are those of `OVERLAYS` to draw."""

    campaign: Campaign
    level: float
    method: str
    priors: tuple[str, ...]


class Shown:
    """A posterior that remembers what the page draws of it.

    Every call into a kernel gives up the GIL, and on a busy server the event loop would then wait
    to get it back. So the worker makes these calls, and the loop only finds their results.
    """

    def __init__(self, posterior: Posterior, level: float) -> None:
        self.posterior = posterior = posterior.thinned(BAND_DRAWS)  # all that a tab needs to keep
        self.status, self.reach, self.notes = (
            posterior.status_text,
            posterior.reach,
            posterior.notes,
        )
        self.shares = posterior.shares_text
        self.bands, self.intervals = cache(posterior.bands), cache(posterior.intervals)
        for each in (level, INNER_LEVEL):
            self.bands(each)
        self.intervals(level)


@dataclass(frozen=True)
class Result:
    """`shown` is None where there is no answer, and `problem` says why.

    `overlays` are the bands of other posteriors by label, and `notes` remarks for the status line.
    """

    request: Request
    prior: dict[str, Band] = field(default_factory=dict)
    shown: Shown | None = None
    problem: NoAnswerError | None = None
    overlays: dict[str, dict[str, Band]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def blamed(self) -> tuple[str, ...]:
        """The observations that are in tension, or that leave no answer."""
        if self.posterior:
            return self.posterior.tension.culprits
        return self.problem.responsible if self.problem else ()

    @property
    def posterior(self) -> Posterior | None:
        return self.shown.posterior if self.shown else None


def compute(request: Request, progress: Progress, refined: Posterior | None = None) -> Result:
    """`refined` stands in for the exact posterior, if the library alone was not enough."""
    campaign = request.campaign
    for observation in campaign.observed:
        for level in CONTOUR_LEVELS:
            observation.likelihood.rings(level)  # cached now, rather than with the page locked
    result = Result(request)
    try:
        library(campaign.prior, progress)
        result = replace(result, prior=_prior_bands(prior_draws(campaign), request.level))
        if request.method == "ns-uno":
            posterior = _network(campaign)
        else:
            posterior = refined or exact_posterior(campaign)
    except NoAnswerError as problem:
        return replace(result, problem=problem.with_traceback(None))
    overlays, notes = {}, []
    for name in (name for name in request.priors if name != campaign.prior):
        try:
            if name == HEAVY_PULSARS:
                overlays[name] = exact_posterior(campaign.heavy_pulsars_only())
                continue
            overlays[name] = other = exact_posterior(campaign.replace(prior=name), progress)
            notes.append(f"ln Z ({name}) = {other.log_evidence:.2f}")
        except EoscopeError:
            notes.append(f"no answer under {name}")
    if request.method == "both":
        from engine.neural.ns_uno import disagreement

        try:
            overlays[NETWORK] = network = _network(campaign)
            notes.append(
                f"NS-UNO differs by {disagreement(network, posterior):.3f} of the 90% width"
            )
        except NoAnswerError as problem:
            notes.append(f"NS-UNO has no answer: {problem}")
    bands = {label: other.bands(request.level) for label, other in overlays.items()}
    shown = Shown(posterior, request.level)
    return replace(result, shown=shown, overlays=bands, notes=tuple(notes))


@remembered(32)
def _prior_bands(prior: WeightedDraws, level: float) -> dict[str, Band]:
    return prior.bands(level)


def _network(campaign: Campaign) -> Posterior:
    from engine.neural.ns_uno import ns_uno_posterior  # torch is slow to import

    return ns_uno_posterior(campaign)
