"""What a user can say about an EoS table."""

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from engine.core.errors import one_of
from engine.eos.attach import Crust
from engine.eos.readers.unit_names import MEV_FM3_IN, PER_FM3_IN, SYSTEMS, unit_in
from engine.files import Column


class EosOptions(BaseModel):
    """Overrides; whatever is left out is read from the file.

    Columns are 0-based indices or header names, and `n_column` may be "none". `units` is a
    system (nuclear, natural, cgs, si, geometric) or one unit for both eps and p; a column's own
    unit overrides it. `member` is a file in a zip, and `dataset` a sheet or an HDF5 path.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    eps_column: Column | None = None
    p_column: Column | None = None
    n_column: Column | None = None
    units: str | None = None
    eps_unit: str | None = None
    p_unit: str | None = None
    n_unit: str | None = None
    crust: Crust = "auto"
    member: str | None = None
    dataset: str | None = None

    @field_validator("units", "eps_unit", "p_unit", "n_unit")
    @classmethod
    def _known_unit(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        by_field = {"units": [*SYSTEMS, *MEV_FM3_IN], "n_unit": list(PER_FM3_IN)}
        known = by_field.get(info.field_name or "", list(MEV_FM3_IN))
        # A leading factor, as in "1e14 g/cm^3", must not be lost.
        spelled = None if value.strip()[:1].isdigit() and value[:2] != "1/" else unit_in(value)
        for unit in (value.lower(), spelled):
            if unit in known:
                return unit
        raise ValueError(f"{value!r}: {one_of(value, known)}")
