"""What was read from an observation file, and how."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.core.statistics import weighted_quantiles
from engine.core.units import Floats
from engine.observations.data import Grid, MergerSamples, Outline, Samples
from engine.observations.readers.options import Kind, ReadOptions

Data = Samples | MergerSamples | Grid | tuple[Outline, ...]


@dataclass(frozen=True)
class StarQuantiles:
    """One value for each fraction asked for."""

    mass_msun: Floats
    radius_km: Floats | None


@dataclass(frozen=True)
class Reading:
    """`options` are those taken, and give the same `data` again. `columns` are all on offer.

    Outlines and their `levels` run from the innermost outwards. `notes` tell the user what was
    assumed or changed.
    """

    kind: Kind
    data: Data
    rows: int
    columns: tuple[str, ...]
    options: ReadOptions
    summary: str
    notes: tuple[str, ...] = ()

    @property
    def levels(self) -> tuple[float, ...] | None:
        """The probability inside each outline, or None while nobody has said."""
        return self.options.levels

    def quantiles(self, fractions: Sequence[float]) -> tuple[StarQuantiles, ...]:
        """For each star, the first sorted values whose cumulative weight reaches `fractions`.

        Empty for a contour, which has no quantiles until it is made a density.
        """

        def of(values: Floats, weight: Floats) -> Floats:
            return weighted_quantiles(values, weight, fractions)

        def star(mass: Floats, radius: Floats | None, weight: Floats) -> StarQuantiles:
            return StarQuantiles(of(mass, weight), None if radius is None else of(radius, weight))

        match data := self.data:
            case Samples():
                return (star(data.mass_msun, data.radius_km, data.weight),)
            case MergerSamples():
                return (
                    star(data.mass1_msun, data.radius1_km, data.weight),
                    star(data.mass2_msun, data.radius2_km, data.weight),
                )
            case Grid():
                mass = of(data.mass_msun, data.density.sum(axis=1))
                return (StarQuantiles(mass, of(data.radius_km, data.density.sum(axis=0))),)
        return ()
