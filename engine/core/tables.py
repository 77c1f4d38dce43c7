"""Plain tables of results, and how a result shows itself in a terminal or a notebook."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.core.units import Floats

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN_ROWS = 40

Cell = float | int | bool | str | None


@dataclass(frozen=True)
class DataTable:
    """The header's keys carry the units. A missing number is None."""

    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    @classmethod
    def of(cls, **columns: Any) -> "DataTable":
        """From arrays that broadcast together: one row an element."""
        arrays = [array.ravel() for array in np.broadcast_arrays(*columns.values())]
        lists = [plain(array) if array.dtype.kind == "f" else array.tolist() for array in arrays]
        return cls(tuple(columns), tuple(zip(*lists, strict=True)))

    @classmethod
    def of_records(cls, records: Iterable[dict[str, Cell]]) -> "DataTable":
        rows = list(records)
        header = tuple(dict.fromkeys(key for row in rows for key in row))
        return cls(header, tuple(tuple(map(row.get, header)) for row in rows))

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]


class Displayed:
    """A result with a one-line `repr`, a table in Jupyter, and `to_dataframe`."""

    def headline(self) -> str:
        raise NotImplementedError

    def table(self) -> DataTable:
        raise NotImplementedError

    def shown(self) -> tuple[DataTable, Sequence[str]]:
        """The table and the remarks that a notebook shows."""
        return self.table(), getattr(self, "notes", ())

    def to_dataframe(self) -> "pd.DataFrame":
        """The result's table, with units in the names of its columns."""
        import pandas as pd  # slow to import

        table = self.table()
        return pd.DataFrame(list(table.rows), columns=list(table.header)).fillna(np.nan)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.headline()}>"

    def _repr_html_(self) -> str:
        return html_of(type(self).__name__, self.headline(), *self.shown())


def html_of(title: str, headline: str, table: DataTable, remarks: Sequence[str]) -> str:
    def row(tag: str, cells: Iterable[Cell]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell_text(x))}</{tag}>" for x in cells) + "</tr>"

    if len(table.rows) > _MOST_SHOWN_ROWS:
        remarks = [*remarks, f"The first {_MOST_SHOWN_ROWS} of {len(table.rows):,} rows."]
    body = "".join(row("td", cells) for cells in table.rows[:_MOST_SHOWN_ROWS])
    return (
        f"<p><b>{title}</b>: {escape(headline)}</p>"
        f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"
        + "".join(f"<p><small>{escape(remark)}</small></p>" for remark in remarks)
    )


def cell_text(cell: Cell, figures: int = 4) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 10 ** (figures - 1) else f"{cell:.{figures}g}"
    return "–" if cell is None else str(cell)


@dataclass(frozen=True, repr=False)
class Listing(Displayed):
    """A table that iterates over its first column."""

    contents: DataTable

    def __iter__(self) -> Iterator[str]:
        return (str(row[0]) for row in self.contents.rows)

    def headline(self) -> str:
        return textwrap.shorten(", ".join(self), 360, placeholder=" …")

    def table(self) -> DataTable:
        return self.contents


def plain(values: Floats | float) -> Any:
    """Numbers or nested lists for JSON, with None for what is not finite."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
