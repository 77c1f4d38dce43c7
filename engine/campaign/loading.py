"""From users' files to campaign entries: the one way in for the page, the command and Python."""

from pathlib import Path, PurePath
from typing import Any

import numpy as np

from engine.campaign.embedded import MAX_VERTICES, Contour, CurveModel, Fitted, OwnModel, Polygon
from engine.campaign.entries import Own
from engine.campaign.identity import source_like, source_named
from engine.core.errors import InputError
from engine.core.messages import checked
from engine.core.statistics import FRACTIONS, named_quantiles
from engine.eos.readers import EosOptions, EosReading, read_eos
from engine.files import AmbiguityError, Upload
from engine.files.archives import pick_member, unpack
from engine.files.contents import read_contents, table_of
from engine.files.table import Table
from engine.observations.catalogue import Fit
from engine.observations.data import Grid, MergerSamples, Samples
from engine.observations.from_samples import fit_grid, fit_merger, fit_star
from engine.observations.readers import Reading, ReadOptions, read_observation
from engine.observations.regions import marginal_quantiles
from engine.stars.given import curve_columns, curve_rows, curve_summary


def read(source: Path | Upload | Table, **options: Any) -> Reading:
    """`options` are the fields of `ReadOptions`."""
    if "level" in options:
        options["levels"] = options.pop("level")
    return read_observation(source, checked(ReadOptions, options))


def load_observation(source: Path | Upload | Table, /, **keys: Any) -> Fitted | Contour:
    """`keys` are those of an `[[observation]]` with a `file`: read options, `name`, `source`."""
    own = {key: keys.pop(key) for key in Own.model_fields if key in keys}
    return entry_of(source.name, read(source, **keys), **own)


def load_samples(samples: Any, /, **keys: Any) -> Fitted | Contour:
    """The same for arrays or a DataFrame."""
    return load_observation(table_of("samples", samples), **keys)


def entry_of(file_name: str, reading: Reading, **own: Any) -> Fitted | Contour:
    """The entry for what was read. `own` are its `name`, `source` and the like."""
    entry = _entry_of(file_name, reading, **own)
    if not (entry.source or entry.another_star):
        source = source_named(entry.name) or source_like(entry)
        return entry.model_copy(update={"source": source})
    return entry


def _entry_of(file_name: str, reading: Reading, **own: Any) -> Fitted | Contour:
    keys = {"name": _title(file_name), "origin": f"{file_name}: {reading.summary}"[:2000], **own}
    if not isinstance(reading.data, tuple):
        return checked(Fitted, {"fit": _fit(reading.data), **keys})
    if reading.levels is None:
        raise AmbiguityError(
            f"{file_name}: a contour needs its credible level; give `levels`, "
            f"{len(reading.data)} of them, as fractions such as 0.68",
            "levels",
            columns=reading.columns,
        )
    polygons = []
    for outline, level in zip(reading.data, reading.levels, strict=True):
        every = len(outline.mass_msun) // MAX_VERTICES + 1
        mass, radius = (
            x[::every].round(6).tolist() for x in (outline.mass_msun, outline.radius_km)
        )
        polygons.append(checked(Polygon, {"level": level, "mass_msun": mass, "radius_km": radius}))
    return checked(Contour, {"contour": polygons, **keys})


def load_model(source: Path | Upload, /, name: Any = None, **options: Any) -> OwnModel | CurveModel:
    """A table, or a mass-radius curve. `options` are the fields of `EosOptions`."""
    if not options and (curve := read_curve(source, name)):
        return curve
    return model_of(source.name, read_eos(source, checked(EosOptions, options)), name)


def read_curve(source: Path | Upload, name: Any = None) -> CurveModel | None:
    """None unless the file is one mass-radius curve."""
    try:
        upload = pick_member(source.name, unpack(source), None)[0]
        table = read_contents(upload).pick(None, ())[0]
    except InputError:
        return None
    if (columns := curve_columns(table)) is None:
        return None
    rows = curve_rows(table, columns)[: 2 if columns[2] is None else 3]
    filled = ~np.isnan(rows).all(axis=0)  # an empty row may part two branches
    for index, values in zip(columns, rows, strict=False):
        table.require(index or 0, np.isfinite(values) | ~filled, "a finite number")
    named = zip(
        ("mass_msun", "radius_km", "deformability"),
        rows[:, filled].tolist(),
        strict=False,
    )
    keys = {"name": _title(source.name) if name is None else name, **dict(named)}
    return checked(
        CurveModel, keys | {"origin": f"{source.name}: {curve_summary(table, columns)}"[:2000]}
    )


def model_of(file_name: str, reading: EosReading, name: Any = None) -> OwnModel:
    title = _title(reading.eos.name) if name is None else name
    return OwnModel.of(reading.eos, title, f"{file_name}: {reading.summary}")


def describe(file_name: str, reading: Reading) -> dict[str, Any]:
    """How a file was read, and each star's quantiles, as plain data.

    A contour has quantiles only once its level is known.
    """
    stars = [(star.mass_msun, star.radius_km) for star in reading.quantiles(FRACTIONS)]
    if reading.levels:
        (star,) = _entry_of(file_name, reading).likelihood().components
        stars = [marginal_quantiles(star.grid, FRACTIONS)]
    return {
        "file": file_name,
        "kind": reading.kind,
        "rows": reading.rows,
        "summary": reading.summary,
        "notes": list(reading.notes),
        "columns": list(reading.columns),
        "options": reading.options.model_dump(exclude_none=True),
        "stars": [
            {
                "mass_msun": named_quantiles(mass),
                "radius_km": None if radius is None else named_quantiles(radius),
            }
            for mass, radius in stars
        ],
    }


def _fit(data: Samples | MergerSamples | Grid) -> Fit:
    try:
        match data:
            case Samples():
                return fit_star(data)
            case Grid():
                return fit_grid(data)
        return fit_merger(data)
    except np.linalg.LinAlgError:
        raise InputError("the samples have no spread in some direction, so no density") from None


def _title(file_name: str) -> str:
    stem = PurePath(file_name).stem if "." in file_name[-6:] else file_name
    return "".join(c if c.isprintable() else " " for c in stem)[:40].strip() or "file"
