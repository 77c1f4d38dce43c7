"""Text tables, parsed a block of lines at a time so that other threads keep running."""

import csv
import io
import re
import time
from collections.abc import Iterator

import numpy as np

from engine.core.errors import InputError
from engine.core.units import Floats, Ints
from engine.files.dialect import Dialect, sniff
from engine.files.header import column_names
from engine.files.table import NoTableError, Table
from engine.files.upload import Upload, check_numbers

_BLOCK_CHARACTERS = 1 << 18
_MAX_LINE_CHARACTERS = 100_000
_SNIFFED_LINES = 24
_MAX_FOOTER_LINES = 10
_BLANK_OR_COMMENT = re.compile(r'[\s,;|"\x1a]*+(?:$|#(?!N/A|[A-Z/0]+[!?])|[%!]|//|-{3}|={3})')


def read_text(upload: Upload, first_columns: int | None = None) -> Table:
    """The table in a text file. With `first_columns`, rows may go on with any further cells."""
    try:
        return _read(upload, first_columns)
    except csv.Error as error:
        raise InputError(f"{upload.name}: not a readable table ({error})") from error


def _read(upload: Upload, first_columns: int | None) -> Table:
    blocks = _blocks(upload)
    head = next(blocks, [])
    filled = [i for i, line in enumerate(head) if not _BLANK_OR_COMMENT.match(line)]
    spread = filled[:: len(filled) // _SNIFFED_LINES + 1]
    dialect, width, numbers = sniff([head[i] for i in spread], first_columns)
    if not numbers:
        raise NoTableError(f"{upload.name}: holds no table of numbers")
    start = _first_row(head, filled, dialect, width, numbers)
    parser = _Parser(upload.name, dialect, width, head[:start])
    parser.add(head[start:])
    for block in blocks:
        # NumPy takes the GIL back so quickly that a waiting thread would otherwise starve.
        time.sleep(1e-4)
        parser.add(block)
    return parser.table()


def _blocks(upload: Upload) -> Iterator[list[str]]:
    stream = io.TextIOWrapper(io.BytesIO(upload.data), encoding="utf-8-sig", errors="replace")
    while text := stream.read(_BLOCK_CHARACTERS):
        text += stream.readline(_MAX_LINE_CHARACTERS + 1)
        if "\0" in text:
            raise InputError(
                f"{upload.name}: expected UTF-8 text, xlsx, npy, npz, HDF5 or JSON, or one of them "
                "in a zip or gz. Save UTF-16 text and xls workbooks as 'CSV UTF-8'."
            )
        lines = text.removesuffix("\n").split("\n")
        if max(map(len, lines)) > _MAX_LINE_CHARACTERS:
            raise InputError(
                f"{upload.name}: a line is over {_MAX_LINE_CHARACTERS:,} characters long; "
                "expected one row a line"
            )
        yield lines


def _first_row(
    head: list[str], filled: list[int], dialect: Dialect, width: int, numbers: int
) -> int:
    shapes = (dialect.shape(head[i]) for i in filled)
    at = next(k for k, shape in enumerate(shapes) if shape[0] == width and shape[1] >= numbers)
    # pandas heads unnamed columns 0, 1, 2, …
    cells = [cell for cell in dialect.cells(head[filled[at]]) if cell]
    if at == 0 and len(filled) > 1 and numbers > 1 and cells == list(map(str, range(numbers))):
        return filled[1]
    # A damaged first row must be reported, not taken for a title.
    while at and dialect.first_columns is None and _holds_data(head[filled[at - 1]], dialect):
        at -= 1
    return filled[at]


def _holds_data(line: str, dialect: Dialect) -> bool:
    cells = [cell for cell in dialect.cells(line) if cell]
    numbers = [cell for cell in cells if dialect.number(cell) is not None]
    # A few whole numbers are a count or a date, and 0, 1, 2, … are column labels.
    is_title = all(cell.isdigit() for cell in numbers) and (len(numbers) < 4 or numbers[0] == "0")
    return 2 * len(numbers) >= len(cells) and not is_title


class _Parser:
    """Collects the rows of successive blocks."""

    def __init__(self, name: str, dialect: Dialect, width: int, preamble: list[str]) -> None:
        self.name, self.dialect, self.width, self.preamble = name, dialect, width, preamble
        self.repeated_header = {line.strip() for line in preamble[-3:]}
        self.next_line = len(preamble) + 1
        self.rows = 0
        self.values: list[Floats] = []
        self.lines: list[Ints] = []
        self.used = np.zeros(width, bool)
        self.unread: dict[int, tuple[int, str]] = {}
        # Columns of words or of nothing, which the fast path passes over.
        self.wordy: list[int] = []
        self.footer: list[tuple[int, str]] = []

    def add(self, lines: list[str]) -> None:
        numbers: Ints = np.arange(len(lines), dtype=np.int32) + self.next_line
        self.next_line += len(lines)
        check_numbers(self.name, self.next_line * self.width, self.width)
        # Most blocks hold nothing but rows, and need no search for comments.
        values = None if self.wordy else self._at_once(lines)
        if values is None:
            kept = [i for i, line in enumerate(lines) if not _BLANK_OR_COMMENT.match(line)]
            if not kept:
                return
            lines, numbers = [lines[i] for i in kept], numbers[kept]
            values = self._at_once(lines)
        if values is None:
            values, numbers = self._cell_by_cell(lines, numbers)
            self.wordy = [i for i in self.unread if len(values) and np.isnan(values[:, i]).all()]
        self.values.append(values)
        self.lines.append(numbers)
        self.rows += len(values)

    def table(self) -> Table:
        if not self.rows:
            raise NoTableError(f"{self.name}: holds no table of numbers")
        header = column_names(self.preamble, self.dialect, self.used.tolist())
        # An empty column stays if it is named, so that missing weights are not taken as equal.
        kept = [i for i in range(self.width) if self.used[i] or (header and header[i])]
        return Table(
            self.name,
            tuple(np.concatenate([block[:, i] for block in self.values]) for i in kept),
            tuple(header[i] for i in kept) if header else (),
            tuple(self.preamble),
            np.concatenate(self.lines),
            {new: self.unread[old] for new, old in enumerate(kept) if old in self.unread},
            tuple(f"Line {n}, below the table, was left out: {x[:60]!r}." for n, x in self.footer),
        )

    def _at_once(self, lines: list[str]) -> Floats | None:
        """The fast path, through NumPy's C parser."""
        dialect = self.dialect
        if dialect.decimal_comma and dialect.separator == ",":
            return None
        if self.footer or len(self.wordy) == self.width or _BLANK_OR_COMMENT.match(lines[0]):
            return None
        try:
            values = np.loadtxt(
                dialect.respell("\n".join(lines)).split("\n"),
                delimiter=dialect.separator,
                comments=None,
                quotechar='"',
                converters=dict.fromkeys(self.wordy, lambda _: np.nan),
                usecols=range(self.width) if dialect.first_columns else None,
                ndmin=2,
            )
        except ValueError:
            return None
        if values.shape != (len(lines), self.width):
            return None
        self.used[np.delete(np.arange(self.width), self.wordy)] = True
        return values

    def _cell_by_cell(self, lines: list[str], numbers: Ints) -> tuple[Floats, Ints]:
        rows: list[list[float | None]] = []
        kept = []
        used = self.used.tolist()
        for line, number in zip(lines, numbers.tolist(), strict=True):
            cells = self.dialect.cells(line)
            row = [self.dialect.number(cell) for cell in cells]
            if None in row and line.strip() in self.repeated_header:
                continue
            if self._is_footer(cells, row):
                self.footer.append((number, line.strip(" \t,;")))
                if len(self.footer) <= _MAX_FOOTER_LINES:
                    continue
            if self.footer:
                number, text = self.footer[0]
                raise InputError(f"{self.name}: line {number} is {text[:60]!r}; expected numbers")
            self._check_width(cells, number)
            missing = self.width - len(cells)
            cells, row = (
                (cells + [""] * missing)[: self.width],
                (row + [None] * missing)[: self.width],
            )
            for i, cell in enumerate(cells):
                used[i] = used[i] or bool(cell)
                if row[i] is None and i not in self.unread:
                    self.unread[i] = (self.rows + len(rows), cell)
            rows.append(row)
            kept.append(number)
        self.used[:] = used
        return np.array(rows, float).reshape(-1, self.width), np.array(kept, np.int32)

    def _is_footer(self, cells: list[str], row: list[float | None]) -> bool:
        """Words, in a line that has not the cells of a row."""
        filled = [value for cell, value in zip(cells, row, strict=True) if cell]
        if not filled or filled[0] is not None:
            return False
        numbers = len(filled) - filled.count(None)
        if numbers and 0 in self.unread:
            return False  # the rows themselves start with words
        return numbers == 0 or (len(filled) != self.width and 2 * numbers < len(filled))

    def _check_width(self, cells: list[str], line: int) -> None:
        # Without a separator, nothing tells which cell of a short row is the missing one.
        short = self.dialect.separator is None and len(cells) < self.width
        if short or any(cells[self.width :]):
            raise InputError(
                f"{self.name}: line {line} has {len(cells)} cells ({' '.join(cells)[:60]!r}); "
                f"expected {self.width}, like the other rows"
            )
