"""A model's validation report, and the stored ones."""

from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from engine.core.errors import InputError, one_of
from engine.report.charts import PlainData, Study

MODELS = ("ns-uno", "cinn")
STORED = Path(str(files("engine.assets"))) / "validation"

Size = Literal["quick", "full"]


class Report(PlainData):
    """`weights_sha256` is the checksum of the weights that were tested."""

    model: str
    title: str
    size: Size
    command: str
    weights_sha256: str
    seconds: float
    studies: list[Study]

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self.model}.json"
        path.write_text(self.model_dump_json(exclude_defaults=True) + "\n", "utf-8")
        return path


def load_report(model: str, folder: Path | None = None) -> Report:
    """The stored results of "ns-uno" or "cinn"; by default, the shipped ones."""
    if model not in MODELS:
        raise InputError(f"model {model!r}: {one_of(model, MODELS)}")
    path = (folder or STORED) / f"{model}.json"
    try:
        return Report.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"{path}: expected results written by `eoscope validate`") from None
