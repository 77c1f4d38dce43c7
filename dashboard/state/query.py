"""How the page is set, as the query of its address. The campaign itself follows the `#`."""

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import urlencode

from dashboard.state.results import OVERLAYS
from dashboard.state.session import Session

_LOOKS = {"dark": ("theme", "dark"), "large_type": ("type", "large")}
_SETTINGS = ("view", "level", "method", "priors")
WATCHED = [*_SETTINGS, *_LOOKS]


def write(session: Session) -> str:
    """Only what differs from a new page; in a lesson, what the user will get back."""
    own = {name: session.own(name) for name in _SETTINGS}
    changed = [(name, x) for name, x in own.items() if x != Session.param[name].default]
    looks = [pair for name, pair in _LOOKS.items() if getattr(session, name)]
    return urlencode(changed + looks, doseq=True)


def read(session: Session, arguments: Mapping[str, list[bytes]], views: Collection[str]) -> None:
    """A setting that is not understood keeps its default, and the user is told."""
    given = {key: [x.decode(errors="replace") for x in each] for key, each in arguments.items()}
    session.param.update({name: x in given.get(key, ()) for name, (key, x) in _LOOKS.items()})
    for name in (name for name in _SETTINGS if name in given):
        try:
            setattr(session, name, _parsed(name, given[name], views))
        except ValueError:
            session.say(f"The link's {name} = {', '.join(given[name])} is not understood.")


def _parsed(name: str, texts: list[str], views: Collection[str]) -> Any:
    if name == "level":
        return float(texts[-1])
    known = {"view": views, "method": Session.param.method.objects, "priors": OVERLAYS}[name]
    if not set(texts) <= set(known):
        raise ValueError
    return list(dict.fromkeys(texts)) if name == "priors" else texts[-1]
