"""The card in the sidebar that leads a lesson or a game, on a borrowed dashboard."""

import secrets
from typing import Any

from markupsafe import Markup

from dashboard.controls.forms import Field
from dashboard.runtime import html
from dashboard.runtime.work import message_of
from dashboard.state.session import Session
from engine.inference.smc.refinement import best_posterior
from engine.teaching.facts import Scene
from engine.teaching.game import INSTRUMENTS, Game
from engine.teaching.lessons import ANSWERS, Lesson


class Coach:
    """While it lasts, the user's own campaign and settings are put aside."""

    def __init__(self, session: Session, title: str) -> None:
        self.session, self._title, self.runner = session, title, session.coaching
        self.runner.cancel()
        session.lend()
        session.card.on_action = self._act

    def put(self, *parts: str) -> None:
        head = html.tag(
            "div", html.tag("h3", self._title, "wraps") + html.button("Leave"), "heading"
        )
        self.session.card.put(html.tag("section", head + html.join(parts), "card"))

    def fail(self, error: Exception) -> None:
        self.put(html.tag("div", message_of(error), "alert"))

    def act(self, action: html.Action) -> None:
        raise NotImplementedError

    def _act(self, action: html.Action) -> None:
        if action["action"] in ("Leave", "Finish"):
            self.runner.cancel()
            self.session.card.put("")
            self.session.give_back()
        else:
            self.act(action)


class LessonCoach(Coach):
    def __init__(self, session: Session, lesson: Lesson) -> None:
        super().__init__(session, lesson.title)
        self._steps, self._number, self._question = lesson.steps, 0, ""
        self._ask()

    def act(self, action: html.Action) -> None:
        if action["action"] in ANSWERS:
            self._reveal(action["action"])
        else:
            step = self._number + (1 if action["action"] == "Next" else -1)
            self._number = min(max(step, 0), len(self._steps) - 1)
            self._ask()

    def _stage(self, scene: Scene) -> None:
        self.session.edit(scene.campaign)
        planner = "Expected gain" if scene.view == "Plan" else self.session.planner
        self.session.param.update(sandbox=scene.sandbox, planner=planner, view=scene.view, task="")

    def _text(self, *parts: str) -> None:
        self.put(html.tag("small", f"Step {self._number + 1} of {len(self._steps)}"), *parts)

    def _ask(self) -> None:
        def show(question: str) -> None:
            self._question = html.tag("p", question)
            self._text(self._question, _buttons(*ANSWERS))

        step = self._steps[self._number]
        self.session.pinned = None
        self._stage(step.before)
        self.session.before = None  # a change from some other scene would mislead
        self._text(html.tag("p", "…"))
        self.runner.submit(lambda job: step.question(), show, fail=self.fail)

    def _reveal(self, guess: str) -> None:
        def show(outcome: tuple[str, str]) -> None:
            answer, explanation = outcome
            verdict = "Right" if guess == answer else f"You said it {guess.lower()}"
            ways = ["Back"] * (self._number > 0) + [
                "Next" if step is not self._steps[-1] else "Finish"
            ]
            said = html.tag("b", f"{verdict}: it {answer.lower()}. ") + explanation
            self._text(self._question, html.tag("p", said), _buttons(*ways))

        step, session = self._steps[self._number], self.session
        if step.after.view == "Posterior" and session.result and session.result.posterior:
            session.pinned = session.result
        self._stage(step.after)
        self._text(self._question, html.tag("p", "…"))
        self.runner.submit(lambda job: step.outcome(), show, fail=self.fail)


class GameCoach(Coach):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "The mystery EoS")
        labels = {
            f"{name}: ±{i.sigma_radius_km} km, costs {i.cost}": name
            for name, i in INSTRUMENTS.items()
        }
        self._fields = {
            "instrument": Field("Instrument", next(iter(INSTRUMENTS)), labels, wide=True),
            "mass": Field("Mass to look for (M☉)", 1.4, step=0.1),
        }
        session.param.update(view="Posterior", task="", pinned=None)
        self._start()

    def act(self, action: html.Action) -> None:
        match action["action"]:
            case "set":
                field = self._fields[action["key"]]
                self._fields[action["key"]] = Field(
                    **vars(field) | {"value": field.parse(action["value"])}
                )
            case "Observe":
                self._observe(self._fields["mass"].value)
            case "Reveal the truth":
                game = self._game
                self.session.plane_click = None
                self.session.edit(game.revealed)
                self.runner.submit(
                    lambda job: game.scorecard(best_posterior(game.campaign, cancel=job.cancel)),
                    self._score,
                    fail=self.fail,
                )
            case "Play again":
                self._start()

    def _start(self) -> None:
        self.put(html.tag("p", "…"))
        self.runner.submit(
            lambda job: Game.new(secrets.randbelow(10**9)), self._show, fail=self.fail
        )

    def _observe(self, mass_msun: float, *radius: Any) -> None:
        with self.session.reporting_mistakes():
            self._show(self._game.observe(mass_msun, self._fields["instrument"].value))

    def _show(self, game: Game) -> None:
        self._game, self.session.plane_click = game, self._observe
        self.session.edit(game.campaign)
        rules = (
            "Nature has picked an EoS. Click the plane at a mass, or type one, to measure a "
            "star's radius."
        )
        fields = html.join(field.draw(key) for key, field in self._fields.items())
        self.put(
            html.tag("p", rules),
            html.tag("div", fields, "fields"),
            Markup('<p role="status"><b>{} left.</b> {}</p>').format(game.budget, game.news),
            _buttons("Observe", "Reveal the truth"),
        )

    def _score(self, rows: list[list[str]]) -> None:
        self.put(html.table(rows[0], rows[1:]), _buttons("Play again", "Finish"))


def _buttons(*labels: str) -> Markup:
    return html.tag("div", html.join(map(html.button, labels)), "buttons")
