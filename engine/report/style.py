"""How results are drawn, on the page and in figures alike: axes and colours."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.campaign import Campaign
from engine.campaign.constraints import Constraint
from engine.campaign.entries import Own
from engine.core.units import Floats
from engine.draws.quantities import DENSITY, POINTS, RELATIONS, SOUND, Relation, find_relation
from engine.draws.quantity import Quantity
from engine.draws.weighted import Band
from engine.eos.named import NAMED
from engine.observations.catalogue import catalogue
from engine.priors.families import FAMILIES
from engine.priors.prior import PRIORS
from engine.report.charts import Series
from engine.stars.single import Solution

CONTOUR_LEVELS = (0.68, 0.95)

# From the colour-blind-safe schemes of Okabe & Ito and of Paul Tol; all show on light and dark.
POSTERIOR_COLOUR = "#2b7bd1"
PRIOR_COLOUR = "#8c939c"
_SOURCE_COLOURS = (
    *("#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
    *("#8f7bd8", "#999933", "#44aa99", "#aa4499", "#cc6677", "#b08150"),
)
_MODEL_COLOURS = (
    *("#cc6677", "#999933", "#aa4499", "#44aa99", "#ee7733", "#8f7bd8", "#33bbee"),
    *("#b08150", "#cc3311", "#5d9e3c", "#ee3377", "#d4b106", "#009988"),
)
OVERLAY_COLOURS = ("#33bbee", "#ee7733", "#009988", "#aa4499", "#999933", "#cc3311", "#8f7bd8")
PRIOR_COLOURS = dict(zip(FAMILIES | PRIORS, itertools.cycle(OVERLAY_COLOURS)))
OWN_COLOURS = ("#ee3377", "#8b6cf0", "#00a6a6", "#b59b00", "#b3593c", "#5d9e3c")


@dataclass(frozen=True)
class PlotFrame:
    """A relation as it is plotted. The M-R plane is `turned`: mass runs upwards."""

    relation: Relation
    x_range: tuple[float, float]
    y_range: tuple[float, float] | None
    turned: bool = False

    @property
    def x(self) -> Quantity:
        return self.relation.y if self.turned else self.relation.x

    @property
    def y(self) -> Quantity:
        return self.relation.x if self.turned else self.relation.y

    def place(self, argument: Floats, value: Floats) -> tuple[Floats, Floats]:
        """Plot coordinates of value(argument)."""
        return (value, argument) if self.turned else (argument, value)

    def outline(self, band: Band) -> tuple[Floats, Floats]:
        """The band as one polygon."""
        known = np.isfinite(band.median)
        x, low, high = band.x[known], band.low[known], band.high[known]
        return self.place(np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]]))


VIEWS = {
    "radius": PlotFrame(RELATIONS["radius"], (8, 16.2), (0.5, 2.9), turned=True),
    "lambda": PlotFrame(RELATIONS["lambda"], (0.9, 2.6), (2, 8000)),
    "pressure": PlotFrame(RELATIONS["pressure"], (0.1, 1.3), (0.5, 2500)),
    "pressure_energy": PlotFrame(RELATIONS["pressure_energy"], (100, 2000), (0.5, 2500)),
    "cs2": PlotFrame(RELATIONS["cs2"], (0.1, 1.3), (0, 1)),
}
_BY_ENERGY = RELATIONS["pressure_energy"]
CORE_VIEWS = {
    "pressure": PlotFrame(_BY_ENERGY, (240, 1600), (20, 700)),
    "cs2": PlotFrame(replace(_BY_ENERGY, y=SOUND), (240, 1600), (0, 1)),
}
INTERIOR_VIEW = PlotFrame(
    replace(
        _BY_ENERGY, x=Quantity("r_km", "Distance from centre", "km"), y=replace(DENSITY, name="n")
    ),
    (0, 15),
    (0, 1.5),
)
_ROLE_COLOURS = {
    "network": "#ee3377",
    "exact": POSTERIOR_COLOUR,
    "truth": "#e69f00",
    "reference": PRIOR_COLOUR,
}


def frame_of(relation: str) -> PlotFrame:
    """A function that has no frame of its own spans its grid, and whatever values it takes."""
    if relation in VIEWS:
        return VIEWS[relation]
    found = find_relation(relation)
    return PlotFrame(found, (found.x.grid[0], found.x.grid[-1]), None)


def constraint_lines(campaign: Campaign, relation: str) -> Iterator[tuple[str, Floats, Floats]]:
    """Each constraint that a plot can show, by name: as an error bar, or as a bound with a stem."""
    view = frame_of(relation)
    key = "p_at_eps_mev_fm3" if relation == "pressure_energy" else view.relation.y.key
    for entry in (each for each in campaign.active if isinstance(each, Constraint)):
        name, at = POINTS.get(entry.quantity, (entry.quantity, entry.at))
        edges = [x for x in (entry.value, entry.lower, entry.upper) if x is not None]
        if entry.quantity == "mmax_msun" and relation == "radius":
            yield from ((entry.name, np.array([0.0, 99]), np.full(2, x)) for x in edges)
        elif name == key and at is not None:
            if entry.value is not None and entry.sigma:
                edges = stem = [entry.value - entry.sigma, entry.value + entry.sigma]
            else:
                length = (1.6 if view.relation.y.log else 1.06) ** (
                    1 if entry.upper is None else -1
                )
                stem = edges if len(edges) == 2 else [edges[0], edges[0] * length]
            yield entry.name, *view.place(np.full(2, at), np.array(stem))
            for edge in edges:
                yield entry.name, *view.place(at * np.array([0.975, 1.025]), np.full(2, edge))


def series_colours(series: Sequence[Series]) -> list[str]:
    """By role; the other series take a colour for each label."""
    others = dict.fromkeys(each.label for each in series if each.role == "other")
    own = dict(zip(others, itertools.cycle((*OVERLAY_COLOURS[:4], *_MODEL_COLOURS))))
    return [_ROLE_COLOURS.get(each.role) or own[each.label] for each in series]


def colours(campaign: Campaign) -> dict[str, str]:
    """A colour for each catalogue source, and for each of the user's own entries, by name."""
    sources = (source.name for source in catalogue().source)
    out = dict(zip(sources, itertools.cycle(_SOURCE_COLOURS)))
    own = [entry for entry in campaign.observation if isinstance(entry, Own)]
    for entry, fallback in zip(own, itertools.cycle(OWN_COLOURS)):
        out[entry.name] = entry.colour or fallback
    return out


def model_colours(campaign: Campaign) -> dict[str, str]:
    """A named model keeps its colour, whichever others are shown."""
    names = dict.fromkeys([*NAMED, *(model.name for model in campaign.model)])
    return dict(zip(names, itertools.cycle(_MODEL_COLOURS)))


def model_lines(solution: Solution, relation: str) -> list[tuple[Floats, Floats]]:
    """One EoS in a view's coordinates: its stable branches, or its table as far as stars reach."""
    view, eos = frame_of(relation), solution.eos
    if relation in ("radius", "lambda"):
        return [
            view.place(b.mass_msun, b.radius_km if relation == "radius" else b.deformability)
            for b in solution.branches
        ]
    if eos is None or relation not in VIEWS:
        return []
    tables = eos.refined(log_step=0.05)
    n, eps, p = tables.n_fm3[0], tables.eps_mev_fm3[0], tables.p_mev_fm3[0]
    rows = np.flatnonzero((eps > 60) & (eps <= 1.01 * solution.curves.eps_mev_fm3.max()))
    if relation != "cs2":
        rows = np.union1d(rows[:: len(rows) // 400 + 1], rows[-1:])
        return [((n if relation == "pressure" else eps)[rows], p[rows])]
    # Secants over a few per cent in density, since rounded rows make single ones noisy.
    edges = np.geomspace(eps[rows[0]], eps[rows[-1]], 80)
    n, p = (np.exp(np.interp(np.log(edges), np.log(eps), np.log(x))) for x in (n, p))
    return [((n[1:] + n[:-1]) / 2, np.diff(p) / np.diff(edges))]
