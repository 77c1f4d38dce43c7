"""Charts and tables as plain data, which a page or a figure draws without knowing any physics."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict

Role = Literal["network", "exact", "truth", "reference", "other"]


def _rounded(values: Any) -> list[float | None]:
    return [float(f"{x:.5g}") if np.isfinite(x) else None for x in np.asarray(values, float)]


Numbers = Annotated[Any, BeforeValidator(_rounded)]
"""Given as any sequence; kept as a list of floats of five digits, with None for a gap."""


class PlainData(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Series(PlainData):
    """y(x), with a shaded band from `low` to `high` if they are not empty.

    `role` picks the colour; each "other" series takes a colour of its own. A "line" joins its
    points in the order given, so it can be an outline; "steps" is a histogram at bin centres.
    """

    label: str
    x: Numbers
    y: Numbers
    low: Numbers = []
    high: Numbers = []
    role: Role = "other"
    style: Literal["line", "dashed", "points", "steps"] = "line"


class Chart(PlainData):
    """Either `series`, or a heatmap of `values[row][column]` with named rows and columns."""

    title: str
    x_label: str
    y_label: str
    kind: Literal["lines", "heatmap"] = "lines"
    log_x: bool = False
    log_y: bool = False
    series: list[Series] = []
    columns: list[str] = []
    rows: list[str] = []
    values: list[Numbers] = []
    value_label: str = ""

    @property
    def label_step(self) -> int:
        """A heatmap labels one column in so many."""
        return len(self.columns) // 8 + 1


class TextTable(PlainData):
    """Cells are text, ready to show."""

    title: str = ""
    header: list[str]
    rows: list[list[str]]


class Study(PlainData):
    """`scores` holds the headline numbers for scripts; the tables show them to people."""

    key: str
    title: str
    caption: str
    charts: list[Chart] = []
    tables: list[TextTable] = []
    scores: dict[str, float] = {}
