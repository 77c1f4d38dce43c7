"""Giving a saved campaign the priors and functions that it names."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from engine.campaign.constraints import OwnLikelihood, code_checksum
from engine.core.errors import InputError
from engine.core.fingerprint import function_name
from engine.priors.prior import AbsentFunction, Prior
from engine.priors.sets.eos_set import EosSet

Supplied = list[tuple[str, Any]]
"""Objects, each with a name by which it may be known."""


def supplied_prior(prior: str | Prior, supplied: Supplied) -> str | Prior:
    if isinstance(prior, str):
        return prior
    origin, offered = prior.origin, [(name, x) for name, x in supplied if isinstance(x, Prior)]
    if not isinstance(origin, AbsentFunction | EosSet):
        return prior
    offered += [(x.origin.name, x) for _, x in offered]
    found = _match(
        origin.name, origin.checksum, offered, lambda x: x.reference().get("checksum", "")
    )
    return replace(found, holds=tuple(dict.fromkeys(prior.holds + found.holds))) if found else prior


def supplied_likelihood(entry: OwnLikelihood, supplied: Supplied) -> OwnLikelihood:
    if entry.log_likelihood:
        return entry
    offered = [(name, x) for name, x in supplied if callable(x) and not isinstance(x, type)]
    offered += [(function_name(x), x) for _, x in offered]
    found = _match(str(entry.function), entry.checksum or "", offered, code_checksum)
    return entry.model_copy(update={"log_likelihood": found}) if found else entry


def _match(name: str, checksum: str, offered: Supplied, checksum_of: Callable[[Any], str]) -> Any:
    """By the checksum; or by the name, where the file gives none."""
    named = [x for own, x in offered if own == name]
    if not checksum:
        return next(iter(named), None)
    found = next(
        (x for x in [*named, *(x for _, x in offered)] if checksum_of(x) == checksum), None
    )
    if found is None and named and name != "lambda":
        raise InputError(
            f"{name} has changed since this campaign was saved: its checksum was {checksum}, and "
            "is "
            f"{checksum_of(named[0])}. Another version of Python also changes it. To use it as it "
            "is now, delete the checksum from the campaign file."
        )
    return found
