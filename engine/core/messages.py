"""Turn pydantic's findings into one sentence about the user's file."""

import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from engine.core.errors import InputError, one_of

M = TypeVar("M", bound=BaseModel)
_EXPECTED = {
    "float_type": "expected a number",
    "bool_type": "expected true or false",
    "string_type": "expected text in quotes",
    "tuple_type": "expected a list; tables need double brackets, as in [[observation]]",
    "model_type": "expected a table of keys",
}


def checked(model: type[M], keys: Mapping[str, Any]) -> M:
    """`model(**keys)`, raising `InputError`."""
    try:
        return model(**keys)
    except ValidationError as error:
        raise InputError(explain(error, {"": model})) from None


def explain(error: ValidationError, tables: Mapping[str, type[BaseModel]]) -> str:
    """Name the key, its value and what was expected, for the most telling problem.

    `tables` gives the model behind each label that can occur in an error's location, and under
    "" the outermost one.
    """
    # A misspelt key also shows up as a missing one; the spelling is the cause.
    problem = min(error.errors(), key=lambda p: p["type"] != "extra_forbidden")
    table, where, key = tables[""], "", ""
    for part in problem["loc"]:
        if isinstance(part, str) and not (part in tables and part[:1].isupper()):
            key = part
        elif isinstance(part, str):
            table = tables[part]
        elif key in ("observation", "target", "model", "contour"):
            table, where, key = tables.get(key, table), f"{where}{key} {part + 1}: ", ""
    if problem["type"] == "missing":
        return f"{where}{key} is missing"
    expected = _EXPECTED.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    expected = expected.replace("Input should be", "expected")
    if problem["type"] == "extra_forbidden":
        expected = f"unknown key; {one_of(key, table.model_fields)}"
    value = reprlib.Repr()
    value.maxstring = 90
    return f"{where}{key} = {value.repr(problem['input'])}: {expected}" if key else where + expected
