"""A script: HDF5 on standard input, and each dataset's name and values as npy on standard output.

It imports nothing of ours, so it runs wherever the interpreter does. Its first argument is the
limit on the unpacked size in bytes. Over that limit it writes that size alone, as the dataset "".
A third argument is a path to read in place of standard input.

If the second is "set", the file's text attributes come too, as "@name"; and a group "eos" or "ns"
of one record array for each EoS comes as a single array, with "<group>/rows" and "<group>/names".
"""

import io
import math
import sys
from typing import Any

import h5py
import numpy as np


def _is_plain(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fiuS"


def _own(name: str, dataset: h5py.Dataset) -> h5py.Dataset:
    if dataset.is_virtual or dataset.external:
        raise ValueError(f"dataset {name!r} is stored in another file")
    return dataset


def _datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Visiting follows hard links only, so no link to another file is ever resolved."""
    found = {}

    def add(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and _own(name, item).shape:
            found[str(name)] = item

    file.visititems(add)
    return found


def _unpacked_bytes(dataset: h5py.Dataset) -> int:
    """Chunks are inflated whole, however little of them the dataset uses."""
    chunks = dataset.chunks or (1,) * dataset.ndim
    cells = (
        -(-length // chunk) * chunk for length, chunk in zip(dataset.shape, chunks, strict=True)
    )
    return math.prod(cells) * dataset.id.get_type().get_size()


def _write(name: str, values: Any) -> None:
    for array in (np.array(name), values):
        np.save(sys.stdout.buffer, array, allow_pickle=False)


def _write_records(file: h5py.File, group_name: str, limit_bytes: int) -> bool:
    """Through h5py's low level, which opens a dataset several times faster."""
    link = file.get(group_name, getlink=True)
    if not (isinstance(link, h5py.HardLink) and isinstance(file[group_name], h5py.Group)):
        return False
    group, names, size_bytes = file[group_name].id, [], 0
    parts: list[Any] = []
    group.links.iterate(
        lambda name, link: names.append(name) if link.type == h5py.h5l.TYPE_HARD else None,
        info=True,
    )
    for name in names:
        dataset = h5py.h5d.open(group, name)
        if not parts:
            fields = [
                field for field in dataset.dtype.names or () if dataset.dtype[field].kind == "f"
            ]
            if not fields:
                return False
            dtype = np.dtype([(field, float) for field in fields])
            memory_type = h5py.h5t.py_create(dtype)
        rows = dataset.get_space().get_simple_extent_npoints()
        if dataset.get_offset() is None:  # not one plain run of this file
            size_bytes += _unpacked_bytes(_own(str(name), h5py.Dataset(dataset)))
        if (size_bytes := size_bytes + rows * dtype.itemsize) > limit_bytes:
            _write("", np.array(float(size_bytes)))
            return True
        parts.append(np.zeros(rows, dtype))
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, parts[-1], memory_type)
    if parts:
        _write(group_name, np.frombuffer(b"".join(parts), dtype))
        _write(f"{group_name}/rows", np.array([len(part) for part in parts]))
        _write(f"{group_name}/names", np.array(names))
    return bool(parts)


def main(limit_bytes: int, as_set: bool, path: str) -> None:
    file = h5py.File(path or io.BytesIO(sys.stdin.buffer.read()), "r")
    if as_set:
        for name, value in file.attrs.items():
            if isinstance(value, str):
                _write(f"@{name}", np.array(value))
        if any(_write_records(file, group, limit_bytes) for group in ("eos", "ns")):
            return
    datasets = _datasets(file)
    size_bytes = sum(map(_unpacked_bytes, datasets.values()))
    if size_bytes > limit_bytes:
        _write("", np.array(float(size_bytes)))
        return
    for name, dataset in datasets.items():
        fields = [field for field in dataset.dtype.names or () if _is_plain(dataset.dtype[field])]
        if fields:
            _write(name, dataset.fields(fields)[()])
        elif _is_plain(dataset.dtype):
            _write(name, dataset[()])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "set", sys.argv[3])
