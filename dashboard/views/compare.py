"""What each observation contributes, which models fit, and how much the prior matters."""

import math
from functools import partial
from typing import Any

from markupsafe import Markup

import engine
from dashboard.controls.forms import heading
from dashboard.runtime import html
from dashboard.runtime.layout import column
from dashboard.state.session import Session
from dashboard.views.base import View
from engine.campaign import Campaign
from engine.eos.named import NAMED, named_eos
from engine.inference.exact import exact_posterior
from engine.inference.influence import Influence, influence_of
from engine.inference.ranking import PriorComparison, Verdict, compare_priors, percent

_RULED_OUT = 0.99
_INFLUENCE_HELP = (
    "What each observation contributes: the result without it, and with each of its other "
    "analyses. Its tension says how far it lies from what the prior and all the others predict."
)
_MODELS_HELP = (
    "Models in order of likelihood, acausal ones last. The best of several bad models is still "
    "bad, so look at ln B: "
    "under 0, the prior as a whole explains the data better. Under each source stand its own ln B "
    "and the credible level at which the curve first touches it; above 99% is marked."
)
_PRIORS_HELP = (
    "The same observations under each family of EoS. Where the intervals differ, the prior is "
    "deciding. A difference in ln Z under about 1 is no preference at all."
)


class CompareView(View):
    def __init__(self, session: Session, *shared: Any) -> None:
        super().__init__(session, *shared)
        self._ranker, self._comparer = session.runner(), session.runner()
        self._models, self._priors = html.Html(on_action=self._overlay), html.Html()
        self._leaver, self._influence = session.runner(long=True), html.Html()
        self.layout = column(
            heading("Observations", _INFLUENCE_HELP),
            column(self._leaver.status, self._influence, margin=(0, 6)),
            heading("Models", _MODELS_HELP),
            column(self._ranker.status, self._models, margin=(0, 6)),
            heading("Priors", _PRIORS_HELP),
            column(self._comparer.status, self._priors, margin=(0, 6)),
        )

    def refresh(self) -> None:
        campaign = self.session.settled
        self._influence.put("")
        self._leaver.submit(
            lambda job: _contributions(influence_of(campaign, job.progress, job.cancel)),
            self._influence.put,
            "Leaving out each observation",
        )
        others = [name for name in NAMED if name not in {model.name for model in campaign.model}]
        self._ranker.submit(
            lambda job: _ranking(campaign, engine.rank(campaign, [*map(named_eos, others)])),
            self._models.put,
        )
        self._comparer.submit(
            lambda job: _priors(
                compare_priors(campaign, infer=partial(exact_posterior, progress=job.progress))
            ),
            self._priors.put,
            "Solving 200,000 draws of each prior, once",
        )

    def _overlay(self, action: html.Action) -> None:
        kept = [model for model in self.session.settled.model if model.name != action["name"]]
        self.session.change(model=[*kept, {"name": action["name"]}] if action["value"] else kept)


def _signed(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:+.1f}".replace("-", "−").replace("inf", "∞")


def _ranking(campaign: Campaign, verdicts: list[Verdict]) -> Markup:
    shown, rows = {model.name for model in campaign.model}, []
    for verdict in verdicts:
        name, solution = verdict.name, verdict.solution
        label = Markup(
            '<label title="{}"><input type="checkbox" data-action="overlay" data-name="{}"{}> '
            "{}</label>"
        ).format(
            " ".join(solution.notes),
            name,
            " checked" * (name in shown),
            name + " (fit)" * (name in NAMED and NAMED[name].is_fit),
        )
        shares = [
            html.tag(
                "span",
                f"{_signed(s.log_bayes_factor)} ({percent(s.touches_at)})",
                "bad" * (s.touches_at > _RULED_OUT),
            )
            for s in verdict.shares
        ]
        checks = [
            {True: "pass", False: html.tag("span", "fail", "bad"), None: "–"}[passes]
            for passes in (verdict.causal, verdict.passes_chiral_eft, verdict.passes_pqcd)
        ]
        mmax = f"{'' if solution.mmax_msun else '> '}{solution.heaviest_msun:.2f}"
        radius = f"{solution.r14_km:.2f}" if solution.r14_km else "–"
        scores = [_signed(verdict.log_likelihood), html.tag("b", _signed(verdict.log_bayes_factor))]
        rows.append([label, mmax, radius, *scores, *shares, *checks])
    names = [observation.name for observation in campaign.observed]
    header = [
        "Overlay",
        "Mmax (M☉)",
        "R1.4 (km)",
        "ln L",
        "ln B",
        *names,
        "Causal",
        "Chiral EFT",
        "pQCD",
    ]
    warnings = (f"{v.name}: {warning}" for v in verdicts for warning in v.solution.warnings)
    return html.table(header, rows) + html.join(
        html.tag("p", html.tag("small", w)) for w in warnings
    )


def _contributions(found: Influence) -> Markup:
    header, *rows = found.text_rows()
    notes = (html.tag("p", html.tag("small", note)) for note in found.notes)
    return html.tag("p", found.headline()) + html.table(header, rows) + html.join(notes)


def _priors(verdicts: PriorComparison) -> Markup:
    header, *rows = verdicts.text_rows()
    problems = (html.tag("p", f"{v.prior}: {v.problem}", "muted") for v in verdicts if v.problem)
    return html.table(header, rows) + html.join(problems)
