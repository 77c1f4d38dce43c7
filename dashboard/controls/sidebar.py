"""The sidebar's settings, and its choice of models to overlay."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup

from dashboard.controls.forms import Field, Form, options
from dashboard.runtime import html
from dashboard.state.results import OVERLAYS
from dashboard.state.session import Session
from engine.eos.named import NAMED
from engine.priors.prior import PRIORS

_OUR_PRIORS = {f"{name}: {each.origin.description}": name for name, each in PRIORS.items()}
_MATCHED = {"Mmax centre": "centre"} | {f"{n0:g} n0": n0 for n0 in (5.0, 7.0, 10.0)}
_SETTINGS = {
    "prior": (
        Field("Prior", "", _OUR_PRIORS, wide=True),
        "The equations of state that are allowed before any star is seen: one of our families, "
        "their mixture, or a set of your own that you load.",
    ),
    "priors": (
        Field("Overlay", [], options(*OVERLAYS)),
        "Draw what the prior and the heavy pulsars' masses alone give, to see what the radii add; "
        "or the posterior under other priors, to see how much of the band the prior decides.",
    ),
    "method": (
        Field("Method", "", {"Exact": "exact", "NS-UNO": "ns-uno", "Both": "both"}),
        "Exact weights 200,000 draws by the likelihood. NS-UNO is a network trained to match it.",
    ),
    "level": (Field("Band level (%)", 90), "The probability inside the bands and intervals."),
    "mass_prior": (
        Field("Mass prior", "", options("flat", "population")),
        "Population takes the stars as a fair sample from 1 M☉, or from under the lightest, to "
        "Mmax. That favours a low Mmax.",
    ),
    "min_mmax_msun": (
        Field("Least Mmax (M☉)", 1.4, step=0.1),
        "Leave out equations of state that cannot hold up a star of this mass.",
    ),
    "sound_speed": (
        Field("Sound speed", "", options("any", "monotonic", "non-monotonic")),
        "Keep only the EoS whose sound speed rises all through their stars, or only the others.",
    ),
    "pqcd": (
        Field("pQCD", True),
        "Demand a causal connection to the known pressure of quark matter at very high density.",
    ),
    "pqcd_n0": (
        Field("pQCD matched at", "centre", _MATCHED),
        "The density from which that connection must start. Bands of pressure and sound speed "
        "leave out whatever fails it at their own density.",
    ),
}
_MODELS_HELP = (
    "Named nuclear models and your own tables or mass–radius curves, drawn on every plot. "
    "Compare ranks them by the "
    "active observations. Those marked as fits are piecewise polytropes, not the original tables."
)


def settings(session: Session) -> Form:
    def change(key: str, value: Any) -> None:
        if key in session.settled.settings:
            session.change(**{key: value})
        elif key != "level":
            session.param.update(**{key: value})
        elif 1 <= value <= 99.9:
            session.level = round(value / 100, 6)
        else:
            session.say(f"Band level = {value:g}%: expected 1 to 99.9")
        follow()

    def follow(*events: Any) -> None:
        shown = {"priors": session.priors, "method": session.method, "level": 100 * session.level}
        shown |= session.settled.settings | {"prior": session.settled.prior}
        menu = _OUR_PRIORS | {f"{each.name}: your own": each for each in session.own_priors}
        form.fields["prior"] = replace(form.fields["prior"], options=menu)
        n0 = session.settled.pqcd_n0
        own = {} if isinstance(n0, str) else {f"{n0:g} n0": n0}
        form.fields["pqcd_n0"] = replace(form.fields["pqcd_n0"], options=_MATCHED | own)
        if any(form[key] != value for key, value in shown.items()):
            form.set(**shown)

    def frame(controls: Markup) -> Markup:
        lines = (html.tag("b", f"{field.label}. ") + text for field, text in _SETTINGS.values())
        return html.explained("Settings", Markup("<br>").join(lines)) + html.tag(
            "div", controls, "fields"
        )

    form = Form(
        {key: field for key, (field, _) in _SETTINGS.items()},
        change,
        {"Load a set of EoS": lambda: session.param.update(task="set")},
        frame=frame,
        margin=(10, 0, 0, 0),
    )
    session.param.watch(follow, ["settled", "priors", "method", "level"])
    follow()
    return form


def models(session: Session) -> Form:
    named = {f"{name} (fit)" if model.is_fit else name: name for name, model in NAMED.items()}

    def change(key: str, names: list[str]) -> None:
        present = {model.name: model for model in session.settled.model}
        session.change(model=[present.get(name, {"name": name}) for name in names])
        follow()

    def follow(*events: Any) -> None:
        names = [model.name for model in session.settled.model]
        own = options(*(name for name in names if name not in NAMED))
        form.fields["models"] = replace(form.fields["models"], options=named | own)
        form.set(models=names)

    form = Form(
        {"models": Field("Overlay models", [], named)},
        change,
        {"Load EoS table": lambda: session.param.update(task="table")},
        lambda controls: html.explained("Models", _MODELS_HELP) + controls,
        margin=(10, 0, 0, 0),
    )
    session.param.watch(follow, "settled")
    follow()
    return form
