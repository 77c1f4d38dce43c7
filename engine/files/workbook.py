"""xlsx workbooks. Each sheet is read as text, so titles and headers follow the same rules."""

import io
import zipfile
from contextlib import suppress

from engine.core.errors import InputError
from engine.files.table import NoTableError, Table
from engine.files.text import read_text
from engine.files.upload import Upload, check_size, parsing

_MAX_ROWS = 1 << 20


def read_workbook(name: str, parts: dict[str, bytes]) -> dict[str, Table]:
    """The table of each sheet that holds numbers, from the workbook's unpacked `parts`."""
    import openpyxl

    # Packed again as they are, so that openpyxl inflates nothing that has not been measured.
    stored = io.BytesIO()
    texts = {}
    size = 0
    with parsing(name, "xlsx"):
        with zipfile.ZipFile(stored, "w") as archive:
            for part, data in parts.items():
                archive.writestr(part, data)
        book = openpyxl.load_workbook(stored, read_only=True, data_only=True, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()
            lines = []
            for row in sheet.iter_rows(values_only=True):
                lines.append("\t".join(map(_text, row)))
                size += len(lines[-1]) + 1
                check_size(name, size)
                if len(lines) > _MAX_ROWS:
                    raise InputError(f"{name}: a sheet has more rows than xlsx allows")
            # A row ends at its last filled cell, which would hide a named but empty column.
            tabs = max((line.count("\t") for line in lines), default=0)
            size += tabs * len(lines)
            check_size(name, size)
            padded = (line + "\t" * (tabs - line.count("\t")) for line in lines)
            texts[sheet.title] = "\n".join(padded).encode(errors="replace")
    tables = {}
    for title, text in texts.items():
        with suppress(NoTableError):
            tables[title] = read_text(Upload(f"{name}, sheet {title}", text))
    return tables


def _text(value: object) -> str:
    return "" if value is None else " ".join(str(value).replace('"', "").split())
