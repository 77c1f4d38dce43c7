"""The files of a set, whichever way they are packed, and their checksum."""

import hashlib
import io
import os
import re
import reprlib
import tarfile
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from engine.core.errors import InputError
from engine.core.messages import checked
from engine.core.store import Arrays
from engine.core.units import Floats
from engine.eos.readers import EosOptions
from engine.files import upload as limits
from engine.files.archives import ZIP_MAGIC, Readers, check_count, tar_readers, zip_readers
from engine.files.arrays import read_hdf5, read_npy
from engine.files.table import choose
from engine.files.upload import Upload, check_size, load, parsing, reading
from engine.priors.sets.arrays import array_members
from engine.priors.sets.folders import file_members, is_data, read_set_weights, with_weights
from engine.priors.sets.members import ABOUT_FILE, MOST_BYTES, MOST_EOS, Members

_MOST_FILES = 3 * MOST_EOS
# Of an npz that has tables, the stars are not needed.
_STARS = ("mass_msun.npy", "radius_km.npy", "lambda.npy", "central_p_mev_fm3.npy")


class SetSource:
    """An `Upload` never opens a path: its `weights` can only name a file inside it."""

    def __init__(self, source: str | Path | Upload, options: dict[str, Any]) -> None:
        if not isinstance(source, str | Path | Upload) or "\0" in str(source):
            raise InputError(f"{reprlib.repr(source)}: expected the path of a set of EoS")
        self.options = checked(EosOptions, {k: x for k, x in options.items() if k != "weights"})
        self._upload = source if isinstance(source, Upload) else None
        self.path = None if isinstance(source, Upload) else Path(source).expanduser().resolve()
        self.name = (self._upload or self.path or Path()).name
        self._most_bytes = MOST_BYTES if self.path else limits.MAX_BYTES
        self._weights = options.get("weights")
        if self.path and not os.path.exists(self.path):  # noqa: PTH110 - it never raises
            raise InputError(f"{source}: no such file or folder")
        with reading(self.name, "set"):
            self._stats = self._listed() if self.path else {}
        sizes = (stats.st_size for stats in self._stats.values())
        check_size(
            self.name, len(self._upload.data) if self._upload else sum(sizes), self._most_bytes
        )

    def stamp(self) -> str | None:
        """Changes whenever the files do, and costs no reading of them."""
        if self.path is None:
            return None
        times = [
            (k, x.st_size, x.st_mtime_ns, x.st_ctime_ns, x.st_ino) for k, x in self._stats.items()
        ]
        return hashlib.sha256(repr((self.path, times)).encode() + self._settings).hexdigest()[:32]

    def checksum(self) -> str:
        digest = hashlib.sha256(self._settings)
        with reading(self.name, "set"):
            if self._is_folder:
                for path, read in self._folder().items():
                    digest.update(os.fsencode(path) + hashlib.sha256(read()).digest())
            else:
                with self._open() as file:
                    digest.update(hashlib.file_digest(cast(Any, file), "sha256").digest())
        return digest.hexdigest()[:16]

    def members(self) -> Members:
        files, arrays = self._contents()
        weights = self._weights
        if files is None:
            members = array_members(self.name, arrays)
        else:
            members = file_members(self.name, files, self.options, weights is not None)
        if isinstance(weights, str) and weights == "none":
            return replace(members, weight=None)
        if self._own_weights is not None:
            origin = Path(weights).name if isinstance(weights, str | Path) else "an array"
            return with_weights(members, self._own_weights, origin)
        if weights is not None:
            path = choose(self.name, "weights", list(files or ["none"]), str(weights))
            return with_weights(
                members, read_set_weights(Upload(path, (files or {})[path]())), path
            )
        return members

    @cached_property
    def _own_weights(self) -> Floats | None:
        """Those that the user gives from outside the set."""
        weights = self._weights
        if isinstance(weights, str | Path):
            outside = self.path and weights != "none" and os.path.isfile(weights)  # noqa: PTH113
            return read_set_weights(load(Path(weights))) if outside else None
        try:
            return None if weights is None else np.asarray(weights, float)
        except (TypeError, ValueError):
            raise InputError("weights: expected a file, an array of numbers, or 'none'") from None

    @cached_property
    def _settings(self) -> bytes:
        own = self._own_weights
        weights = (
            repr(self._weights and str(self._weights)).encode() if own is None else own.tobytes()
        )
        return self.options.model_dump_json(exclude_defaults=True).encode() + weights

    @property
    def _is_folder(self) -> bool:
        return bool(self.path and self.path.is_dir())

    def _listed(self) -> dict[str, os.stat_result]:
        """By path from the folder. NMMA keeps the weights beside it, and so do our exports."""
        assert self.path
        if not self._is_folder:
            return {"": self.path.stat()}
        found, waiting = {}, [""]
        while waiting:
            for entry in os.scandir(self.path / (folder := waiting.pop())):
                if not is_data(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{folder}{entry.name}/")
                elif entry.is_file():
                    found[folder + entry.name] = entry.stat()
            check_count(self.name, len(found) + len(waiting), _MOST_FILES)
        beside = [f"{self.name}_weighting.dat", f"{self.name}_weights.dat"]
        beside += ["weights.dat", ABOUT_FILE] * (self.path.parent / ABOUT_FILE).exists()
        found |= {
            f"../{x}": (self.path.parent / x).stat()
            for x in beside
            if (self.path.parent / x).is_file()
        }
        return dict(sorted(found.items()))

    def _folder(self) -> Readers:
        def read(path: str) -> bytes:
            with reading(path, "text"), open(f"{self.path}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 - Path is slow
                return file.readall()

        return {path.removeprefix("../"): partial(read, path) for path in self._stats}

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self._upload.data) if self._upload else cast(Path, self.path).open("rb")

    def _contents(self) -> tuple[Readers | None, Arrays]:
        """Its files, or else its arrays."""
        if self._is_folder:
            return self._folder(), {}
        with parsing(self.name, "set"), self._open() as file:
            magic = file.read(4)
            file.seek(0)
            if magic == b"\x89HDF":
                return None, read_hdf5(
                    self._upload or cast(Path, self.path), self._most_bytes, True
                )
            if magic == ZIP_MAGIC:
                files = zip_readers(
                    self.name, io.BytesIO(file.read()), _MOST_FILES, self._most_bytes
                )
                if not all(path.endswith(".npy") for path in files) or not _is_npz(files):
                    return files, {}
                unused = _STARS if "p_mev_fm3.npy" in files else ()
                data = {path: read() for path, read in files.items() if path not in unused}
                return None, read_npy(self.name, data, self._most_bytes)
            if tarfile.is_tarfile(file):
                return tar_readers(self.name, file, _MOST_FILES, self._most_bytes), {}
        raise InputError(
            f"{self.name}: not a set of EoS: expected a folder, zip or tar of tables, or an HDF5 "
            "or npz file. A single table can be overlaid as a model."
        )


def _is_npz(files: Readers) -> bool:
    """Rather than a zip with an array for each EoS."""
    return len(files) < 2 or len({re.sub(r"\d", "", path) for path in files}) > 1
