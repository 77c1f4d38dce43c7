"""A campaign: what is observed, planned and assumed. One TOML file, for every interface."""

import itertools
import re
import reprlib
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

import tomli_w
from pydantic import (
    Discriminator,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    Tag,
    ValidationError,
    model_validator,
)

from engine.campaign.constraints import Constraint, OwnLikelihood
from engine.campaign.embedded import (
    Contour,
    CurveModel,
    Fitted,
    Model,
    NamedModel,
    OwnModel,
    Polygon,
    solved,
)
from engine.campaign.entries import Number, Own, Source, Star, TomlTable, between
from engine.campaign.identity import (
    Entry,
    are_rivals,
    as_counted_then,
    check_each_datum_once,
    counting_notes,
    identified,
)
from engine.campaign.priors import Cuts, checked_prior, found_beside, names_a_file, opened
from engine.campaign.supplying import supplied_likelihood, supplied_prior
from engine.campaign.targets import AnyTarget, QuantityTarget, TaggedTarget
from engine.core.errors import InputError, one_of
from engine.core.messages import explain
from engine.core.tables import DataTable, html_of
from engine.core.tasks import Progress
from engine.core.units import N0_FM3
from engine.draws.quantity import QUANTITIES, described
from engine.eos.named import NAMED
from engine.files.table import listed
from engine.observations.catalogue import catalogue
from engine.observations.kinds import PulsarMass
from engine.observations.likelihood import FLAT, MassPrior, Observation
from engine.priors.prior import PQCD, PRIORS, Prior, find_prior
from engine.priors.sets.eos_set import EosSet
from engine.stars.single import Solution

MAX_OBSERVATIONS = 1000
MAX_MODELS = 50
MAX_CAMPAIGN_BYTES = 20_000_000
MMAX_CUT_LIMITS_MSUN = (1.4, 3.5)
PQCD_LIMITS_N0 = (3.0, 10.0)
HEAVY_PULSAR_MSUN = 1.8

Named = TypeVar("Named", Entry, Model)
_LISTS = {"observation": MAX_OBSERVATIONS, "target": MAX_OBSERVATIONS, "model": MAX_MODELS}


def _matching_density(value: Any) -> float | str:
    low, high = PQCD_LIMITS_N0
    if value == "centre" or (type(value) in (int, float) and low <= value <= high):
        return value if value == "centre" else float(value)
    raise InputError(f'expected "centre", or a density from {low:g} to {high:g} n0')


def _entry_kind(entry: Any) -> str:
    if not isinstance(entry, dict):
        return type(entry).__name__ if isinstance(entry, Entry) else "Star"
    for kind in (Contour, Fitted, Star, OwnLikelihood, Constraint):
        if entry.keys() & (kind.model_fields.keys() - {*Own.model_fields, "origin", "checksum"}):
            return kind.__name__
    return "Star" if "name" in entry and "analysis" not in entry else "Source"


def _model_kind(model: Any) -> str:
    if not isinstance(model, dict):
        return type(model).__name__ if isinstance(model, Model) else "NamedModel"
    return (
        "OwnModel"
        if "p_mev_fm3" in model
        else "CurveModel"
        if "radius_km" in model
        else "NamedModel"
    )


_AnyEntry = Annotated[
    Annotated[Source, Tag("Source")]
    | Annotated[Star, Tag("Star")]
    | Annotated[Fitted, Tag("Fitted")]
    | Annotated[Contour, Tag("Contour")]
    | Annotated[Constraint, Tag("Constraint")]
    | Annotated[OwnLikelihood, Tag("OwnLikelihood")],
    Discriminator(_entry_kind),
]
_AnyModel = Annotated[
    Annotated[NamedModel, Tag("NamedModel")]
    | Annotated[OwnModel, Tag("OwnModel")]
    | Annotated[CurveModel, Tag("CurveModel")],
    Discriminator(_model_kind),
]


class Campaign(TomlTable):
    """Immutable, and checked when made: a bad value raises `InputError`.

    The fields are the keys of the file. `base="today"` starts from the default sources. `prior` is
    a name, a `Prior`, or the path of a set of EoS. `loads` and `from_keys` never open a file, so a
    campaign from elsewhere cannot.
    """

    version: Literal[1] = 1
    prior: Annotated[str | Prior, PlainValidator(checked_prior), PlainSerializer(str)] = "mixture"
    pqcd: StrictBool = True
    pqcd_n0: Annotated[float | str, PlainValidator(_matching_density)] = "centre"
    min_mmax_msun: Annotated[Number, between(*MMAX_CUT_LIMITS_MSUN)] = 1.4
    mass_prior: Literal["flat", "population"] = "flat"
    sound_speed: Literal["any", "monotonic", "non-monotonic"] = "any"
    observation: tuple[_AnyEntry, ...] = ()
    target: tuple[TaggedTarget, ...] = ()
    model: tuple[_AnyModel, ...] = ()

    def __init__(self, /, **keys: Any) -> None:
        for key, tables in _lists(keys).items():
            if any(isinstance(table, dict) and "file" in table for table in tables):
                raise InputError(
                    f"an [[{key}]] names a file, which this campaign may not open. Load the file "
                    "itself, or embed it first with `eoscope embed`."
                )
        if "prior" in keys:
            keys["prior"] = opened(keys["prior"])
        try:
            super().__init__(**keys)
        except ValidationError as error:
            kinds = (*get_args(Entry), *get_args(Model), *get_args(AnyTarget))
            models: dict[str, Any] = {"": Campaign, "contour": Polygon}
            raise InputError(explain(error, models | {k.__name__: k for k in kinds})) from None

    @model_validator(mode="wrap")
    @classmethod
    def _assemble(cls, keys: Any, validate: Any) -> Self:
        keys = dict(keys)
        base = keys.pop("base", None)
        if base not in (None, "today"):
            raise InputError(f'base = {base!r}: expected "today"')
        campaign = validate(keys)
        entries, sources = tuple(map(identified, campaign.observation)), catalogue().source
        if base:
            named = {entry.source for entry in entries if isinstance(entry, Source)}
            defaults = [s.name for s in sources if s.default and s.name not in named]
            entries = (*(Source(source=name) for name in defaults), *entries)
            _lists({"observation": entries})
        check_each_datum_once(entries)
        _check_quantities((*entries, *campaign.target), find_prior(campaign.prior))
        models = tuple(dict.fromkeys(campaign.model))
        object.__setattr__(campaign, "observation", _apart(entries, (s.name for s in sources)))
        object.__setattr__(campaign, "model", _apart(models, NAMED))
        return campaign

    @classmethod
    def today(cls, **settings: Any) -> Self:
        """The default sources of the catalogue."""
        return cls(base="today", **settings)

    @classmethod
    def loads(cls, toml: str | bytes) -> Self:
        """From text that may come from anyone: it cannot name a file."""
        return cls.from_keys(parse_toml(toml))

    @classmethod
    def from_keys(cls, keys: dict[str, Any]) -> Self:
        """The same from the keys of such a text."""
        prior = keys.get("prior", cls.model_fields["prior"].default)
        try:
            if names_a_file(prior):
                raise InputError("this campaign may not open a file. Load the set itself.")
            prior = checked_prior(prior)
        except InputError as error:
            raise InputError(f"prior = {reprlib.repr(prior)}: {error}") from None
        return cls(**as_counted_then(keys) | {"prior": prior})

    @classmethod
    def load(cls, path: str | Path, progress: Progress | None = None) -> Self:
        """From a file. The files that it names are read from beside it, and embedded."""
        try:
            with Path(path).open("rb") as file:
                keys = parse_toml(file.read(MAX_CAMPAIGN_BYTES + 1))
            for key, tables in _lists(keys).items():
                keys[key] = [_embed(key, table, Path(path).parent) for table in tables]
            folder = Path(path).parent
            if "prior" in keys:
                keys["prior"] = opened(keys["prior"], folder, progress)
            campaign = cls.from_keys(keys)
            return campaign.model_copy(update={"prior": found_beside(campaign.prior, folder)})
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def dumps(self) -> str:
        """TOML that spells out every source and setting, and holds all that was read from files.

        Only a user's code and a set of EoS are left out: it names them, with their checksums.
        """
        keys = self.model_dump(exclude=set(_LISTS))
        parts = [tomli_w.dumps(keys | {"prior": find_prior(self.prior).reference() or self.prior})]
        for key in _LISTS:
            for table in (
                each.saved().model_dump(exclude_none=True) for each in getattr(self, key)
            ):
                if table.get("enabled"):
                    del table["enabled"]
                if table.get("another_star") is False:
                    del table["another_star"]
                # Dumped one level down, so that its own subtables are named after the list.
                text = tomli_w.dumps({key: table}, indent=0).replace(f"[{key}]", f"[[{key}]]", 1)
                parts.append(re.sub(r"(?<=[\[,])\n", " ", text))
        return "\n".join(parts)

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.dumps(), "utf-8")

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for these keys."""
        return type(self)(**(dict(self) | changes))

    def add(self, **keys: Any) -> Self:
        """A copy with one more `[[observation]]`. A catalogue source replaces its earlier entry.

        Beside the keys of the file, it takes `samples`, as arrays or a DataFrame, and
        `log_likelihood`, a function from `Draws` to ln L.
        """
        return self.with_entry(Campaign(observation=[_embed("observation", keys)]).observation[0])

    def with_entry(self, new: Entry) -> Self:
        """A copy in which `new` is what counts for its source, if it names one."""
        entries, new = [], identified(new)
        for entry in self.observation:
            if not are_rivals(entry, new):
                entries.append(entry)
            elif isinstance(entry, Own):
                entries.append(
                    entry.model_copy(update={"enabled": False}) if new.enabled else entry
                )
            elif isinstance(new, Own):
                entries.append(entry)
        return self.replace(observation=[*entries, new])

    def add_model(self, name: str | None = None, **keys: Any) -> Self:
        """A copy with one more `[[model]]`: a named EoS, or a table with `file`."""
        keys = keys if name is None else {"name": name, **keys}
        return self.replace(model=[*self.model, _embed("model", keys)])

    def using(self, *objects: Any, **named: Any) -> Self:
        """A copy with the priors and likelihood functions that a saved campaign only names."""
        supplied = [*(("", each) for each in objects), *named.items()]
        entries = [
            supplied_likelihood(entry, supplied) if isinstance(entry, OwnLikelihood) else entry
            for entry in self.observation
        ]
        return self.replace(prior=supplied_prior(self.prior, supplied), observation=entries)

    def without(self, *names: str) -> Self:
        """A copy without the observations of these names."""
        known = [entry.name for entry in self.observation]
        for name in names:
            if name not in known:
                raise InputError(f"observation {name!r}: {one_of(name, known)}")
        return self.replace(observation=[e for e in self.observation if e.name not in names])

    def without_observations(self) -> Self:
        """The prior alone."""
        return self.model_copy(update=dict.fromkeys(_LISTS, ()))

    def heavy_pulsars_only(self) -> Self:
        """What is known without any radius: J0740's mass, and its other heavy pulsars' masses."""
        entries: dict[str, Entry] = {"J0740": Source(source="J0740", analysis="mass")}
        for entry in self.active:
            seen, source = entry.observation().likelihood, entry.source
            if isinstance(seen, PulsarMass) and seen.mass_msun >= HEAVY_PULSAR_MSUN:
                entries[source or entry.name] = entry
            elif source and any(x.key == "mass" for x in catalogue().find(source).analysis):
                entries[source] = Source(source=source, analysis="mass")
        return self.replace(observation=list(entries.values()), target=(), model=())

    @property
    def population(self) -> bool:
        return self.mass_prior == "population"

    @property
    def masses(self) -> MassPrior:
        if not self.population:
            return FLAT
        seen = (entry.observation().likelihood for entry in self.active)
        return MassPrior.population_of(each.lightest_mass_msun for each in seen if each.stars)

    @property
    def cuts(self) -> Cuts:
        matched_fm3 = None if isinstance(self.pqcd_n0, str) else self.pqcd_n0 * N0_FM3
        held = PQCD in find_prior(self.prior).holds
        return Cuts(self.pqcd, self.min_mmax_msun, self.sound_speed, matched_fm3, held)

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude={"version", *_LISTS})

    @property
    def settings_text(self) -> str:
        return ", ".join(
            f"{key} = {str(value).lower() if isinstance(value, bool) else value}"
            for key, value in self.settings.items()
        )

    @property
    def provenance(self) -> dict[str, Any]:
        """The settings and observations behind a result, as plain data."""
        own = {f"prior_{key}": x for key, x in find_prior(self.prior).reference().items()}
        return {**self.settings, **own, "observations": [each.label for each in self.observed]}

    @property
    def replaced_sources(self) -> set[str]:
        """Catalogue sources for which the user's own analysis stands in."""
        return {e.source for e in self.observation if isinstance(e, Own) and e.enabled and e.source}

    @property
    def active(self) -> list[Entry]:
        """The entries that are switched on, and not replaced."""
        replaced = self.replaced_sources
        return [
            entry
            for entry in self.observation
            if entry.enabled and not (isinstance(entry, Source) and entry.source in replaced)
        ]

    @property
    def held(self) -> list[str]:
        """The names of the active entries that the prior holds already."""
        holds = find_prior(self.prior).holds
        own = {datum.rpartition("#")[2] for datum in holds if "#" in datum}
        return [
            entry.name
            for entry in (self.active if holds else ())
            if {entry.source, entry.datum} & {*holds} or entry.datum.rpartition("#")[2] in own
        ]

    @property
    def observed(self) -> list[Observation]:
        """What weights the prior."""
        held, holds = self.held, find_prior(self.prior).holds
        found = [entry.observation() for entry in self.active if entry.name not in held]
        return [
            replace(each, held=catalogue().find(each.source).observation("mass").likelihood)
            if each.source and f"{each.source}/mass" in holds
            else each
            for each in found
        ]

    @property
    def data_used(self) -> list[str]:
        """What its posterior holds, for whoever takes that as a prior."""
        own = [entry.datum for entry in self.active] + [PQCD] * self.pqcd
        return list(dict.fromkeys([*find_prior(self.prior).holds, *own]))

    @property
    def notes(self) -> list[str]:
        return [*counting_notes(self.observation), *self._prior_notes]

    @property
    def _prior_notes(self) -> list[str]:
        prior = find_prior(self.prior)
        masses = [f"the mass of {each.name}" for each in self.observed if each.held]
        if held := self.held + masses + ["pQCD"] * (self.pqcd and PQCD in prior.holds):
            return [f"Counted once, since the prior holds them: {', '.join(held)}."]
        if isinstance(prior.origin, EosSet) and not prior.holds and self.observed:
            return [
                f"{prior} is taken to hold no observation. If it is a posterior, say which it "
                "holds, or they count twice."
            ]
        return []

    def __repr__(self) -> str:
        counts = [f"{len(x)} {key}s" for key in ("target", "model") if (x := getattr(self, key))]
        names = listed([entry.name for entry in self.active]) or "no observations"
        return f"<Campaign: {'; '.join([names, *counts, self.settings_text])}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        rows = [
            (e.name, type(e).__name__, getattr(e, "analysis", getattr(e, "statement", "")))
            for e in self.active
        ]
        rows += [
            (x.name, key.title(), "") for key in ("target", "model") for x in getattr(self, key)
        ]
        return html_of(
            "Campaign", self.settings_text, DataTable(("name", "kind", ""), tuple(rows)), self.notes
        )

    @property
    def solutions(self) -> list[Solution]:
        """The solved `[[model]]` entries."""
        return [solved(model) for model in self.model]


def parse_toml(toml: str | bytes) -> dict[str, Any]:
    if len(toml) > MAX_CAMPAIGN_BYTES:
        raise InputError(f"over the limit of {MAX_CAMPAIGN_BYTES / 1e6:g} MB for a campaign")
    if not toml.strip():
        raise InputError("the file is empty")
    try:
        return tomllib.loads(toml if isinstance(toml, str) else toml.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("expected a TOML file saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None


def _lists(keys: dict[str, Any]) -> dict[str, Any]:
    """The lists of tables among `keys`, if they are within their limits."""
    lists = {key: keys[key] for key in _LISTS if isinstance(keys.get(key), list | tuple)}
    for key, tables in lists.items():
        if len(tables) > _LISTS[key]:
            raise InputError(f"{len(tables):,} {key}s: the limit is {_LISTS[key]:,}")
    return lists


def _embed(key: str, table: Any, folder: Path = Path()) -> Any:
    """A table with a `file` or `samples` becomes an entry that holds what was read."""
    given = {"file", "samples"} if key == "observation" else {"file"}
    if key == "target" or not (isinstance(table, dict) and table.keys() & given):
        return table
    from engine.campaign.loading import load_model, load_observation, load_samples  # slow to import

    keys = dict(table)
    if "file" not in keys:
        return load_samples(keys.pop("samples"), **keys)
    if not isinstance(file := keys.pop("file"), str | Path) or "\0" in str(file):
        raise InputError(f"file = {file!r}: expected a path in quotes")
    return (load_model if key == "model" else load_observation)(folder / file, **keys)


def _check_quantities(entries: tuple[Entry | AnyTarget, ...], prior: Prior) -> None:
    """A parameter of another of our priors may stay, so that the prior can be switched."""
    for entry in entries:
        if isinstance(entry, QuantityTarget) and entry.quantity in QUANTITIES:
            QUANTITIES[entry.quantity].check(entry.at)
        elif isinstance(entry, Constraint | QuantityTarget) and entry.quantity not in QUANTITIES:
            unchecked = isinstance(entry, Constraint) and (entry.checksum or not entry.enabled)
            if (own := prior.origin.parameter_names) is None or unchecked:
                continue
            ours = (name for each in PRIORS.values() for name in each.origin.parameter_names or ())
            if entry.quantity not in {*own, *ours}:
                known = one_of(entry.quantity, [*QUANTITIES, *own])
                raise InputError(f"{entry.name}: quantity = {entry.quantity!r}: {known}")
            described(entry.quantity).check(entry.at)


def _apart(entries: tuple[Named, ...], reserved: Iterable[str]) -> tuple[Named, ...]:
    """Number the user's entries whose name is taken, since results refer to them by name."""
    taken, wanted, out = set(reserved), {entry.name for entry in entries}, []
    for entry in entries:
        if isinstance(entry, Own | OwnModel | CurveModel) and entry.name in taken:
            numbered = (f"{entry.name[:75]} {i}" for i in itertools.count(2))
            entry = entry.model_copy(update={"name": next(n for n in numbered if n not in wanted)})
            wanted.add(entry.name)
        taken.add(entry.name)
        out.append(entry)
    return tuple(out)
