"""A fixed set of EoS as the origin of a prior. It is known by the checksum of its files."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine.core import store
from engine.core.errors import InputError, NoAnswerError
from engine.core.statistics import effective_size
from engine.core.tasks import Progress
from engine.draws.draws import Draws
from engine.files.upload import Upload
from engine.priors import cache
from engine.priors.sets.members import solve_set


@dataclass(frozen=True, eq=False)
class EosSet:
    """Without `draws` it is only named, and is looked up in the cache, or read from `path`
    again."""

    name: str
    checksum: str
    draws: Draws | None = None
    layout: str = ""
    holds: tuple[str, ...] = ()
    path: Path | None = None
    options: dict[str, Any] = field(default_factory=dict)
    sampler = None

    @classmethod
    def read(
        cls,
        source: str | Path | Upload,
        name: str | None,
        options: dict[str, Any],
        progress: Progress | None = None,
    ) -> "EosSet":
        from engine.priors.sets.source import SetSource  # the readers are slow to import

        files = SetSource(source, options)
        recipe, stamp = cache.recipe_digest(users=True), files.stamp()
        key = store.name_for(stamp, recipe) if stamp else None
        key = key or f"set_{files.checksum()}"
        if found := cache.cached(key):
            draws, about = found
        else:
            members = files.members()
            draws = solve_set(files.name, members, files.options.crust, progress)
            about = {"layout": members.layout, "holds": members.holds}
            draws = cache.keep(key, draws, None, title=f"{files.name}, {len(draws):,} EoS", **about)
        if stamp:
            store.add_alias(key, recipe, stamp)
        title = " ".join(str(name or files.name).split())[:80]
        checksum = key.removeprefix("set_")
        return cls(
            title, checksum, draws, about["layout"], tuple(about["holds"]), files.path, options
        )

    @classmethod
    def named(cls, name: str, checksum: str) -> "EosSet":
        found = cache.cached(f"set_{checksum}")
        return cls(name, checksum, found[0], found[1]["layout"]) if found else cls(name, checksum)

    @property
    def description(self) -> str:
        if self.draws is None:
            return "A set of EoS that is not at hand"
        size = effective_size(self.draws.prior_weight)
        effective = f", {size:,.0f} effective" if size < 0.999 * len(self.draws) else ""
        return f"{len(self.draws):,} EoS{effective}, as {self.layout}"

    @property
    def parameter_names(self) -> tuple[str, ...] | None:
        return None if self.draws is None else self.draws.parameter_names

    def key(self) -> str:
        return f"set_{self.checksum}"

    def reference(self) -> dict[str, str]:
        return {"set": self.name, "checksum": self.checksum}

    def library(self, progress: Progress | None) -> Draws:
        found = self if self.draws else EosSet.named(self.name, self.checksum)
        if not found.draws and self.path:
            with suppress(InputError):
                found = EosSet.read(self.path, self.name, self.options, progress)
        if found.draws is None or found.checksum != self.checksum:
            raise NoAnswerError(
                f"This campaign needs the set of EoS {self.name!r} (checksum {self.checksum}), "
                "which is too large to be saved with it. Load that set as the prior.",
                ("settings",),
            )
        return found.draws

    def __hash__(self) -> int:
        return hash(self.checksum)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EosSet) and self.checksum == other.checksum

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers get its name, and find the draws for themselves."""
        return EosSet, (
            self.name,
            self.checksum,
            None,
            self.layout,
            self.holds,
            self.path,
            self.options,
        )
