"""A checksum of a user's function, and of everything of theirs that it reaches.

It follows globals, closures, defaults, helper functions, classes and modules. Installed packages
count by name alone. Comments and line numbers do not count.
"""

import hashlib
import io
import logging
import os
import site
import stat
import sys
import sysconfig
import types
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

Parts = dict[str, bytes]
"""A digest of each value that is reached, by the path that leads to it."""

_INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    site.getusersitepackages(),
    str(Path(__file__).parents[1]) + os.sep,
)
_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic, range, type(...))
_UNSTEADY = (np.random.Generator, np.random.RandomState, logging.Logger, io.IOBase)
_FILES = "file "
_DEEPEST = 40


def parts_of(function: object) -> Parts:
    parts: Parts = {}
    _Walk(parts).visit(function, "", (), 0)
    return parts


def changed(before: Parts, after: Parts) -> set[str]:
    """The paths whose values differ, such as a counter that the function itself keeps."""
    return {path for path, digest in before.items() if after.get(path) != digest}


def checksum(parts: Parts, ignored: Collection[str] = (), files: bool = False) -> str:
    """With `files`, it includes when each file that is named was last written."""
    digest, skipped = hashlib.sha256(), tuple(f"{path}/" for path in ignored)
    for path, value in parts.items():
        if not f"{path}/".startswith(skipped) and (files or not path.startswith(_FILES)):
            digest.update(value)
    return digest.hexdigest()[:16]


def function_name(function: object) -> str:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return name.strip("<>")


class _Walk:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self._seen: dict[tuple[int, tuple[str, ...]], object] = {}  # holds them, so no id returns

    def visit(self, value: Any, path: str, used: tuple[str, ...], depth: int) -> None:
        """`used` are the names in the code that reached `value`: of a module, only those count."""
        own, children = b"", dict[Any, Any]()
        key = id(value), used if isinstance(value, types.ModuleType) else ()
        if isinstance(value, _PLAIN):
            own = repr(value).encode(errors="replace")
        elif key not in self._seen and depth < _DEEPEST:
            self._seen[key] = value
            own, children, used = self._opened(value, used)
        self.parts[path] = hashlib.sha256(own).digest()
        if isinstance(value, str | Path) and len(str(value)) < 1000:
            with suppress(OSError, ValueError):
                if stat.S_ISREG((found := Path(value).stat()).st_mode):
                    self.parts[f"{_FILES}{value}"] = repr(
                        (found.st_size, found.st_mtime_ns)
                    ).encode()
        for name, child in children.items():
            self.visit(child, f"{path}/{name}", used, depth + 1)

    def _opened(
        self, value: Any, used: tuple[str, ...]
    ) -> tuple[bytes, dict[Any, Any], tuple[str, ...]]:
        """What a value is in itself, what it holds, and the names that its code uses."""
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return repr((value.shape, value.dtype)).encode() + value.tobytes(), {}, used
        if isinstance(value, types.CodeType):
            return (
                value.co_code + repr(value.co_names).encode(),
                dict(enumerate(value.co_consts)),
                used,
            )
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.ModuleType):
            theirs = {} if _is_installed(value.__name__) else vars(value)
            return (
                b"" if theirs else value.__name__.encode(),
                {n: theirs[n] for n in used if n in theirs},
                used,
            )
        if isinstance(value, type):
            members = (
                {} if _is_installed(value.__module__) else {**vars(value), "bases": value.__bases__}
            )
            code = {k: x for k, x in members.items() if callable(x) or not k.startswith("__")}
            return value.__name__.encode(), code, used
        if isinstance(value, Mapping):
            plain_keys = [key if isinstance(key, _PLAIN) else i for i, key in enumerate(value)]
            return (
                repr(plain_keys).encode(),
                dict(zip(plain_keys, value.values(), strict=True)),
                used,
            )
        if isinstance(value, list | tuple | set | frozenset):
            items = value if isinstance(value, list | tuple) else sorted(value, key=repr)
            if len(items) > 50 and all(isinstance(item, int | float) for item in items):
                return repr(items).encode(), {}, used
            return repr(len(items)).encode(), dict(enumerate(items)), used
        return b"", {"type": type(value), **_state(value)}, used

    def _function(
        self, function: types.FunctionType
    ) -> tuple[bytes, dict[Any, Any], tuple[str, ...]]:
        held: dict[Any, Any] = {}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # not assigned yet
                held[f"cell {name}"] = cell.cell_contents
        if function.__code__.co_filename.startswith((*_INSTALLED, "<frozen")):
            return function.__qualname__.encode(), held, ()
        used = tuple(dict.fromkeys(_names(function.__code__)))
        held |= {name: function.__globals__[name] for name in used if name in function.__globals__}
        held |= {
            f"import {n}": sys.modules[n] for n in used if n not in held and not _is_installed(n)
        }
        own = function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
        return b"", {"code of": own, **held}, used


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return module != "__main__" and (file is None or file.startswith(_INSTALLED))


def _state(value: Any) -> dict[str, Any]:
    """What an object holds: the function that it wraps, or else what a copy would be made from."""
    for names in (["__wrapped__"], ["__func__", "__self__"], ["__func__"], ["fget"], ["pyfunc"]):
        if all(
            hasattr(type(value), name) or name in getattr(value, "__dict__", ()) for name in names
        ):
            return {name: getattr(value, name) for name in names}
    if not isinstance(value, _UNSTEADY):
        with suppress(Exception):  # whatever cannot be copied counts by its type
            made = value.__reduce_ex__(4)
            return {"state": made if isinstance(made, str) else made[1:3]}
    return {}
