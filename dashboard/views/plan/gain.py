"""The expected gain of one star, and the best plan of several."""

from collections.abc import Callable
from functools import partial

from dashboard.controls.forms import Field, Form
from dashboard.runtime.work import Job
from dashboard.state.session import Session
from dashboard.views.plan.tool import Tool
from engine.campaign import Campaign
from engine.planning.comparisons import PlanTrial, try_plan
from engine.planning.gain.expected import DEFAULT_SIGMA_MASS_MSUN, KNOWN_MASSES_MSUN, expected_gain
from engine.planning.next_star import Pulsar
from engine.planning.objectives import OBJECTIVES, PAPER_EPS_MEV_FM3, Objective
from engine.planning.plan import PLAN_ERRORS, Plan, best_plan
from engine.planning.precision import Errors

_OBJECTIVES = [*OBJECTIVES, "r20_km", "lambda14", "p_2n0_mev_fm3"]
_OBJECTIVE = {
    "objective": Field(
        "Objective", "band", {Objective(key).label: key for key in _OBJECTIVES}, wide=True
    ),
    "low": Field("Band from ε (MeV fm⁻³)", PAPER_EPS_MEV_FM3[0]),
    "high": Field("to ε (MeV fm⁻³)", PAPER_EPS_MEV_FM3[1]),
    "sigma_mass": Field("σ mass (M☉)", DEFAULT_SIGMA_MASS_MSUN, step=0.01),
}


def _objective(form: Form) -> Callable[[], Objective]:
    """Made inside the job, where a bad value becomes a message."""
    return partial(Objective, form["objective"], (form["low"], form["high"]))


class GainTool(Tool):
    def __init__(self, session: Session) -> None:
        super().__init__(session, dict(_OBJECTIVE), {})

    def automatic(self) -> Callable[[], None]:
        return self._map

    def _map(self) -> None:
        objective, sigma = _objective(self.form), self.form["sigma_mass"]
        self.run(
            lambda campaign, job: expected_gain(
                campaign, objective(), sigma, progress=job.progress, cancel=job.cancel
            ),
            "Averaging over outcomes",
        )


class PlanTool(Tool):
    def __init__(self, session: Session) -> None:
        fields = _OBJECTIVE | {
            "sigma_radius": Field("σ radius (km)", PLAN_ERRORS.sigma_radius_km, step=0.05),
            "stars": Field("Stars", 6, step=1),
            "lightest": Field("Masses from (M☉)", KNOWN_MASSES_MSUN[0], step=0.1),
            "heaviest": Field("to (M☉)", KNOWN_MASSES_MSUN[1], step=0.1),
            "listed": Field(
                "Choose from",
                False,
                {"that range of mass": False, "the forecast's targets": True},
                wide=True,
            ),
        }
        buttons = {
            "Build the plan": partial(self._build, False),
            "Build it and try it against others": partial(self._build, True),
            "Forecast this plan": self._adopt,
        }
        super().__init__(session, fields, buttons)

    def _build(self, rivals: bool) -> None:
        objective, values = _objective(self.form), {key: self.form[key] for key in self.form.fields}

        def work(campaign: Campaign, job: Job) -> Plan | PlanTrial:
            errors = Errors(values["sigma_mass"], values["sigma_radius"])
            pulsars = Pulsar.from_targets(campaign) if values["listed"] else None
            plan = best_plan(
                campaign,
                int(values["stars"]),
                errors,
                objective(),
                pulsars,
                0,
                job.progress,
                job.cancel,
                (values["lightest"], values["heaviest"]),
            )
            return try_plan(plan, progress=job.progress, cancel=job.cancel) if rivals else plan

        self.run(work, "Planning")

    def _adopt(self) -> None:
        plan = self.result.plan if isinstance(self.result, PlanTrial) else self.result
        if not isinstance(plan, Plan):
            self.session.say("Build a plan first.")
            return
        self.session.change(target=plan.targets)
        self.session.planner = "Forecast"
