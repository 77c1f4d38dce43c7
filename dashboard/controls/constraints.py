"""Editing a constraint: its quantity, whether it is measured or bounded, and its numbers."""

import math
from typing import Any

from markupsafe import Markup

from dashboard.runtime import html
from dashboard.state.session import Session
from engine.campaign.campaign import Campaign
from engine.campaign.constraints import Constraint
from engine.core.errors import InputError
from engine.core.messages import checked
from engine.draws.quantities import USUAL_AT
from engine.draws.quantity import QUANTITIES, Quantity, described
from engine.priors.prior import find_prior

_KINDS = {"value": "Measured", "upper": "At most", "lower": "At least", "range": "Between"}
_NUMBERS = {"value": "Value", "lower": "Lower bound", "upper": "Upper bound"}


def first(**keys: Any) -> Constraint:
    """A mild one to start from."""
    return checked(Constraint, {"quantity": "mmax_msun", "upper": 2.3, "sigma": 0.1, **keys})


def menus(entry: Constraint, campaign: Campaign) -> list[Markup]:
    names = dict.fromkeys(
        [*QUANTITIES, *(find_prior(campaign.prior).origin.parameter_names or ()), entry.quantity]
    )
    labels = {key: _label(described(key)) for key in names}
    hook = Markup('data-action="field" data-name="{}" data-key="{}"')
    return [
        html.tag(
            "label",
            label + html.select(label, choices, chosen, hook.format(entry.name, key)),
            "wide",
        )
        for label, key, choices, chosen in [
            ("Quantity", "quantity", labels, entry.quantity),
            ("Kind", "kind", _KINDS, _kind(entry)),
        ]
    ]


def numbers(entry: Constraint) -> dict[str, str]:
    """The label of each number that it has."""
    argument = described(entry.quantity).argument
    own = {key: label for key, label in _NUMBERS.items() if getattr(entry, key) is not None}
    return ({"at": f"At ({argument.unit})"} if argument else {}) | own | {"sigma": "σ"}


def changes(entry: Constraint, key: str, text: str, session: Session) -> dict[str, Any]:
    """What an edit means. Another quantity starts at its present value, so that a band remains."""
    if key == "kind":
        centre = next(x for x in (entry.value, entry.upper, entry.lower) if x is not None)
        return _placed(text, centre, entry.sigma or abs(centre) / 20 or 0.1)
    if key == "quantity":
        argument = described(text).argument
        at = USUAL_AT[argument.key] if argument else None
        posterior = session.result and session.result.posterior
        low, median, high = (
            posterior.quantiles_of(text, at, (0.16, 0.5, 0.84)) if posterior else (0.9, 1, 1.1)
        )
        if not math.isfinite(median):
            raise InputError(f"The present EoS do not define {described(text).name}.")
        sigma = float(f"{(high - low) / 2:.1g}") or 0.1
        return {
            "quantity": text,
            "at": at,
            "checksum": None,
            **_placed(_kind(entry), float(f"{median:.3g}"), sigma),
        }
    try:
        return {key: None if key == "sigma" and not text else float(text)}
    except ValueError:
        raise InputError(f"{numbers(entry).get(key, key)}: expected a number") from None


def _placed(kind: str, centre: float, sigma: float) -> dict[str, Any]:
    between = {"lower": float(f"{centre - 2 * sigma:.6g}"), "upper": centre}
    return (
        dict.fromkeys(_NUMBERS)
        | (between if kind == "range" else {kind: centre})
        | {"sigma": sigma}
    )


def _kind(entry: Constraint) -> str:
    own = [key for key in _NUMBERS if getattr(entry, key) is not None]
    return "range" if len(own) > 1 else own[0]


def _label(quantity: Quantity) -> str:
    return quantity.label + (
        f" at a given {quantity.argument.name.split()[-1]}" if quantity.argument else ""
    )
