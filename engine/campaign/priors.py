"""The prior of a campaign: how it is given, saved and found again, and what it holds."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engine.campaign.entries import CHECKSUM, datum_name, one_line
from engine.core.errors import InputError, UndefinedError, one_of
from engine.core.tasks import Progress
from engine.core.units import Floats, Ints
from engine.draws.draws import Draws
from engine.draws.weighted import MIN_ESS
from engine.observations.catalogue import catalogue
from engine.priors.prior import PQCD, PRIORS, AbsentFunction, Prior, find_prior
from engine.priors.sets.eos_set import EosSet

_LEAST_PASSING = 0.001
_REFERENCE_KEYS = ("function", "set", "checksum", "holds")
_OWN_DATUM = re.compile(r".{1,80} #[0-9a-f]{8}")


class Cuts(NamedTuple):
    """The settings that weight a prior's draws.

    `pqcd_fm3` is where that constraint is matched, or None for the centre of the heaviest star.
    A prior that holds its weight already is `pqcd_held`.
    """

    pqcd: bool
    min_mmax_msun: float
    sound_speed: str
    pqcd_fm3: float | None = None
    pqcd_held: bool = False

    def weight(self, draws: Draws) -> Floats:
        """For draws of the prior. The families of a mixture then have equal shares."""
        weight, family = self.own_weight(draws), draws.gather("family")
        return weight * self.family_factors(weight, family)[family] if family.any() else weight

    @staticmethod
    def family_factors(weight: Floats, family: Ints) -> Floats:
        totals, squares = np.bincount(family, weight), np.bincount(family, weight**2)
        # A family that the settings all but rule out would be a few draws of enormous weight.
        least = min(MIN_ESS, _LEAST_PASSING * len(weight))
        counts = totals**2 > least * squares
        factors = np.where(counts, totals[counts].min(initial=np.inf), 0) / totals.clip(1e-30)
        return factors.astype(np.float32)

    def own_weight(self, draws: Draws) -> Floats:
        """That of each draw by itself."""
        weight = draws.prior_weight * (draws.mmax_msun >= self.min_mmax_msun)
        if self.pqcd and not self.pqcd_held:
            weight *= draws.pqcd_at(self.pqcd_fm3)[0]
        if self.sound_speed != "any":
            if not draws.has_pressures:
                raise UndefinedError(
                    f"sound_speed = {self.sound_speed} needs pressures, and this prior has none.",
                    ("settings",),
                )
            weight *= draws.monotonic == (self.sound_speed == "monotonic")
        return weight

    def limits(self, draws: Draws) -> Floats:
        """(draw, 2): the n and eps from which a draw is left out of bands."""
        return draws.pqcd_at(self.pqcd_fm3)[1] if self.pqcd else np.full((len(draws), 2), np.inf)


def names_a_file(prior: Any) -> bool:
    if isinstance(prior, str):
        return prior not in PRIORS and bool({".", "/", os.sep} & set(prior))
    return isinstance(prior, Path) or (isinstance(prior, dict) and "file" in prior)


def opened(prior: Any, folder: Path = Path(), progress: Progress | None = None) -> Any:
    """A prior that is a path, or a table with a `file`, as a `Prior`. Anything else as it is."""
    unknown_name = isinstance(prior, str) and prior and prior not in PRIORS
    if not (names_a_file(prior) or (unknown_name and os.path.isdir(folder / prior))):  # noqa: PTH112
        return prior
    keys = dict(prior) if isinstance(prior, dict) else {"file": prior}
    if not isinstance(file := keys.pop("file"), str | Path):
        raise InputError(f"file = {file!r}: expected a path in quotes")
    if ".py:" in f"{file}:":
        raise InputError(
            f"prior = {str(file)!r}: a campaign runs no code. Make the prior with "
            '`engine.Prior.from_function`; in a file, write prior = { function = "NAME" } and '
            "run the command with --code."
        )
    if isinstance(weights := keys.get("weights"), str) and os.path.isfile(folder / weights):  # noqa: PTH113
        keys["weights"] = folder / weights
    if unknown := keys.keys() & {"progress", "source"}:
        raise InputError(f"prior: unknown key {unknown.pop()}")
    return Prior.from_set(folder / Path(file).expanduser(), progress=progress, **keys)


def found_beside(prior: str | Prior, folder: Path) -> str | Prior:
    """A saved campaign's set, if that is missing from the cache, may lie beside the campaign."""
    origin = find_prior(prior).origin
    if isinstance(prior, Prior) and isinstance(origin, EosSet) and not origin.draws:
        return replace(prior, origin=replace(origin, path=folder / Path(origin.name).name))
    return prior


def checked_prior(prior: Any) -> str | Prior:
    """One of ours by its name; or the user's, which a saved campaign gives as a reference."""
    if isinstance(prior, dict):
        prior = _referred_to(prior)
    if isinstance(prior, Prior):
        ours = PRIORS.get(prior.name) == prior
        return (
            prior.name
            if ours
            else replace(prior, holds=tuple(dict.fromkeys(map(_held, prior.holds))))
        )
    if callable(prior):
        raise InputError("expected `engine.Prior.from_function(function, parameters)`")
    if not (isinstance(prior, str) and prior in PRIORS):
        raise InputError(f"{one_of(prior, PRIORS)}, or the path of a set of EoS")
    return prior


def _referred_to(keys: dict[str, Any]) -> Prior:
    for key in keys.keys() - {*_REFERENCE_KEYS}:
        raise InputError(f"unknown key {key}; {one_of(key, ('file', *_REFERENCE_KEYS))}")
    name, checksum, holds = (
        keys.get("function", keys.get("set")),
        keys.get("checksum", ""),
        keys.get("holds", []),
    )
    if not (isinstance(name, str) and isinstance(holds, list | tuple)):
        raise InputError('expected a table such as { file = "my_set.h5", holds = ["J0740"] }')
    if (checksum or "set" in keys) and not re.fullmatch(CHECKSUM, str(checksum)):
        raise InputError("expected the checksum as eoscope saved it, or a `file`")
    make = AbsentFunction if "function" in keys else EosSet.named
    return Prior(make(one_line(name), checksum), tuple(map(str, holds)))


def _held(text: str) -> str:
    """In the spelling of `Campaign.data_used`."""
    if text.lower() == PQCD or _OWN_DATUM.fullmatch(text):
        return PQCD if text.lower() == PQCD else text
    name, *analysis = re.split(r"[/:(]", text, maxsplit=1)
    try:
        source = catalogue().find(name)
        return datum_name(source.name, source.find(analysis[0]).key if analysis else None)
    except InputError as error:
        raise InputError(f'holds {text!r}: {error}; or "{PQCD}"') from None
