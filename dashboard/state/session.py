"""The state of one browser tab."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import param
from bokeh.document import Document

from dashboard.runtime.html import Html
from dashboard.runtime.work import Job, Runner
from dashboard.state.results import Request, Result, compute
from engine.campaign.campaign import Campaign
from engine.campaign.entries import Own, Star
from engine.campaign.identity import Entry
from engine.core.errors import InputError, TooFewDrawsError
from engine.core.messages import checked
from engine.priors.prior import Prior, find_prior
from engine.report.style import OWN_COLOURS
from engine.teaching.sandbox import Sandbox

_UNDO_STEPS = 200
_LENT = ("level", "method", "priors", "pinned", "sandbox", "planner", "view")
_STICKY = {
    "position": "sticky",
    "top": "0",
    "z-index": "5",
    "background": "var(--paper)",
}
NEW_STAR = {"sigma_mass_msun": 0.06, "sigma_radius_km": 0.35}


class Session(param.Parameterized):
    """Views watch these parameters, and change the campaign only through the methods."""

    campaign: Campaign = param.Parameter(doc="On screen now, possibly in mid-drag.")
    settled: Campaign = param.Parameter(doc="As of the last finished edit.")
    kept: Campaign = param.Parameter(doc="The user's own work: `settled`, except in a lesson.")
    selected: str = param.String(doc="The name of the observation that is being edited.")

    level: float = param.Number(0.9, bounds=(0.01, 0.999))
    method: str = param.Selector(default="exact", objects=["exact", "ns-uno", "both"])
    priors: list[str] = param.List(doc="Other priors, whose posteriors are overlaid.")
    view: str = param.String("Posterior")
    task: str = param.String(doc='What is being loaded, or "export"; it covers the view.')
    planner: str = param.String("Target search")
    sandbox: Sandbox = param.Parameter(Sandbox())
    lessons: list[Any] = param.List(doc="Those that the user has loaded.")
    own_priors: list[Prior] = param.List(doc="The sets that the user has loaded.")
    large_type: bool = param.Boolean()
    dark: bool = param.Boolean()

    result: Result | None = param.Parameter()
    before: Result | None = param.Parameter(doc="The result before the last edit.")
    pinned: Result | None = param.Parameter()
    message: str = param.String(doc="A mistake to tell the user about.")

    def __init__(self, doc: Document) -> None:
        start = Campaign.today()
        super().__init__(campaign=start, settled=start, kept=start)
        self.doc = doc
        self._runners: list[Runner] = []
        self._past: deque[Campaign] = deque(maxlen=_UNDO_STEPS)
        self._future: list[Campaign] = []
        self._lent: tuple[deque[Campaign], list[Campaign], dict[str, Any]] | None = None
        # What a click on the M-R plane does in place of adding a star: the view's, or the game's.
        self.view_click: Callable[[float, float], None] | None = None
        self.plane_click: Callable[[float, float], None] | None = None
        self._computed: Result | None = None
        self.card, self.coaching = Html(styles=_STICKY), self.runner()
        self.live, self.refiner = self.runner(), self.runner(long=True)
        self.param.watch(self._update, ["campaign", "settled", "level", "method", "priors"])
        self._update()

    def runner(self, long: bool = False) -> Runner:
        """A runner that stops when this tab closes."""
        self._runners.append(Runner(self.doc, long))
        return self._runners[-1]

    def close(self) -> None:
        for runner in self._runners:
            runner.close()

    def edit(self, campaign: Campaign, settled: bool = True) -> None:
        """Show `campaign`. Unsettled steps, such as those of a drag, are one edit to undo."""
        if campaign == self.campaign and (campaign == self.settled or not settled):
            return
        if self.campaign is self.settled:
            self._mark_before()
        if settled and campaign != self.settled:
            self._past.append(self.settled)
            self._future.clear()
        self._show(campaign, settled)

    def undo(self) -> None:
        if self._past:
            self._future.append(self.settled)
            self._mark_before()
            self._show(self._past.pop())

    def redo(self) -> None:
        if self._future:
            self._past.append(self.settled)
            self._mark_before()
            self._show(self._future.pop())

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def lend(self) -> None:
        """Put the user's campaign, history and settings aside, for a lesson or a game."""
        self.plane_click = None
        if self._lent is None:
            self._lent = self._past, self._future, {name: getattr(self, name) for name in _LENT}
            self._past, self._future = deque(maxlen=_UNDO_STEPS), []
            self.param.update(level=0.9, method="exact", priors=[])

    def own(self, setting: str) -> Any:
        """The user's own value of a setting that a lesson may have borrowed."""
        return self._lent[2][setting] if self._lent else getattr(self, setting)

    def give_back(self) -> None:
        if self._lent is not None:
            self._past, self._future, settings = self._lent
            self._lent = self.before = self.plane_click = None
            self._show(self.kept)
            self.param.update(**settings)

    def end_task(self) -> None:
        self.task = ""

    def say(self, message: str) -> None:
        self.message = message

    @contextmanager
    def reporting_mistakes(self) -> Iterator[None]:
        """Bad input inside becomes a message, and the campaign stays as it was."""
        try:
            yield
        except InputError as error:
            self.say(str(error))

    def change(self, **settings: Any) -> None:
        with self.reporting_mistakes():
            self.edit(self.campaign.replace(**settings))

    def entry(self, name: str) -> Entry | None:
        return next((entry for entry in self.campaign.observation if entry.name == name), None)

    def add(self, make: Callable[..., Entry], **keys: Any) -> None:
        """Add and select an entry of the user's, in a colour that is not in use."""
        own = [entry for entry in self.campaign.observation if isinstance(entry, Own)]
        colour = min(OWN_COLOURS, key=[entry.colour for entry in own].count)
        with self.reporting_mistakes():
            self.edit(self.campaign.with_entry(make(colour=colour, **keys)))
            self.selected = self.campaign.observation[-1].name

    def add_star(self, mass_msun: float, radius_km: float, **keys: Any) -> None:
        place = {"mass_msun": round(mass_msun, 3), "radius_km": round(radius_km, 2)}
        self.add(
            lambda **all_keys: checked(Star, all_keys),
            **{"name": self.free_name("Star"), **NEW_STAR, **place, **keys},
        )

    def free_name(self, stem: str) -> str:
        names = {entry.name for entry in self.campaign.observation}
        return next(name for i in range(1, len(names) + 2) if (name := f"{stem} {i}") not in names)

    def revise(self, entry_name: str, settled: bool = True, /, **changes: Any) -> None:
        """Change keys of one entry."""
        entries, old = list(self.campaign.observation), self.entry(entry_name)
        if old is None:
            return
        with self.reporting_mistakes():
            place = entries.index(old)
            entries[place] = new = checked(type(old), dict(old) | changes)
            if new.name != old.name and self.entry(new.name):
                raise InputError(f"There is already an observation named {new.name}.")
            self.edit(self.campaign.replace(observation=entries), settled)
            if new.name != old.name:
                self.selected = self.campaign.observation[place].name

    def remove(self, name: str) -> None:
        if isinstance(self.entry(name), Own):
            self.edit(self.campaign.without(name))

    def _mark_before(self) -> None:
        if self.result and self.result.posterior:
            self.before = self.result

    def _show(self, campaign: Campaign, settled: bool = True) -> None:
        changes: dict[str, Any] = {"campaign": campaign, "message": ""}
        if isinstance(own := campaign.prior, Prior):  # it stays in the menu once it has been used
            changes["own_priors"] = [*(x for x in self.own_priors if x.name != own.name), own]
        if settled:
            changes["settled"] = campaign
            if self._lent is None:
                changes["kept"] = campaign
        self.param.update(**changes)

    def _update(self, *events: Any) -> None:
        request = Request(self.campaign, self.level, self.method, tuple(self.priors))
        self.refiner.cancel()
        label = "Solving 200,000 prior draws, once"

        def work(job: Job) -> Result:
            last = self._computed  # the end of a drag asks again for its last step
            found = last if last and last.request == request else compute(request, job.progress)
            self._computed = replace(found, request=request)
            return self._computed

        self.live.submit(work, self._publish, label)

    def _publish(self, result: Result) -> None:
        self.result = result
        request = result.request
        finished = request.campaign is self.settled is self.campaign
        too_few = isinstance(result.problem, TooFewDrawsError) and request.method != "ns-uno"
        if finished and too_few and find_prior(request.campaign.prior).origin.sampler:

            def refine(job: Job) -> Result:
                from engine.inference.smc.refinement import refined_posterior

                found = refined_posterior(request.campaign, job.progress, job.cancel)
                return compute(request, job.progress, found)

            self.refiner.submit(
                refine,
                lambda new: self.param.update(result=new),
                "Refining by sequential Monte Carlo",
            )
