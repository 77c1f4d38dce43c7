"""Binary formats and archives: what they hold, their limits, and what they must never do."""

import gzip
import json
import pickle
import subprocess
import zipfile

import h5py
import numpy as np
import pytest

from engine.core.errors import InputError
from engine.files import AmbiguityError, Upload, read_contents, unpack, upload
from engine.files.archives import pick_member
from tests.files import writers

M, R = [1.25, 1.5, 1.75], [11.5, 12.25, 13.0]
CSV = writers.text(M, R, header="M,R", separator=",")
ROWS = list(zip(M, R, strict=True))


def contents(data, member=None):
    return read_contents(pick_member("f", unpack(Upload("f", data)), member)[0])


FILES = {
    "gz": gzip.compress(CSV),
    "zip": writers.zipped({"a/t.csv.gz": gzip.compress(CSV), "README": "", "__MACOSX/._t": ""}),
    "npy": writers.npy(np.array(ROWS)),
    "npy by rows": writers.npy(np.array([M, R], ">f4")),
    "npy records": writers.npy(writers.records(M=M, R=R)),
    "npz": writers.npz(M=M, R=R, seed=3, title="x"),
    "xlsx": writers.xlsx(notes=[["words"]], data=[["Run 7"], [], ["M", "R"], *ROWS]),
    "json": json.dumps({"a": {"M": M, "R": R, "name": ["x"]}}).encode(),
    "json records": json.dumps([{"M": m, "R": r} for m, r in ROWS]).encode(),
    "hdf5": writers.hdf5({"run/M": M, "run/R": R, "run/title": "x"}),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_container_gives_the_same_table(kind):
    table, dataset = contents(FILES[kind]).pick(None, [])
    assert np.array(table.columns).tolist() == [M, R]
    assert table.labels == (("0", "1") if kind in ("npy", "npy by rows") else ("M", "R"))
    assert dataset is None


def test_a_sheet_is_reported_by_its_own_row_numbers():
    table, _ = contents(writers.xlsx(a=[[], ["M", "R"], *ROWS, [1.5, "n/a"]])).pick(None, [])
    with pytest.raises(InputError, match="sheet a: line 6: column 'R' is 'n/a'"):
        table.finite(1)


def test_a_named_but_empty_column_of_a_sheet_stays():
    table, _ = contents(writers.xlsx(a=[["M", "R", "weight"], *ROWS])).pick(None, [])
    assert table.labels == ("M", "R", "weight")


def test_several_files_or_sheets_need_a_choice():
    archive = writers.zipped({"one.csv": CSV, "two.csv": b"1.5 2\n"})
    with pytest.raises(AmbiguityError, match="Set member") as error:
        contents(archive)
    assert (error.value.option, error.value.choices) == ("member", ("one.csv", "two.csv"))
    assert len(contents(archive, "two").pick(None, [])[0]) == 1
    book = contents(writers.xlsx(a=ROWS, b=ROWS[:2]))
    with pytest.raises(AmbiguityError, match="Set dataset"):
        book.pick(None, [])
    assert len(book.pick("b", [])[0]) == 2


ZEROS = np.zeros((20_000, 2))
TOO_BIG = {
    "plain": b"0 0\n" * 50_000,
    "gz": gzip.compress(b"0 0\n" * 50_000),
    "zip": writers.zipped({"a": b"0 0\n" * 15_000, "b": b"0 0\n" * 15_000}),
    "npz": writers.npz(a=ZEROS),
    "npy header": writers.npy(ZEROS)[:200],
    "xlsx": writers.xlsx(a=ZEROS[:3000].tolist()),
    "hdf5": writers.hdf5({}, lambda f: f.create_dataset("a", data=ZEROS, compression="gzip")),
}


@pytest.mark.parametrize("kind", TOO_BIG)
def test_the_limit_counts_the_unpacked_size(kind, monkeypatch):
    monkeypatch.setattr(upload, "MAX_BYTES", 100_000)
    assert kind == "plain" or len(TOO_BIG[kind]) < 100_000
    with pytest.raises(InputError, match=r"over the limit of 0\.1 MB"):
        contents(TOO_BIG[kind])


def test_a_large_file_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(InputError, match="over the limit of 500 MB"):
        unpack(tmp_path / "big")
    with pytest.raises(InputError, match="no such file"):
        unpack(tmp_path / "absent")


def test_compression_without_a_bound_is_refused():
    with pytest.raises(InputError, match="deflate"):
        contents(writers.zipped({"a": CSV}, zipfile.ZIP_BZIP2))


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


def test_nothing_is_unpickled():
    objects = np.array([Tripwire()])
    assert list(contents(writers.npz(M=M, R=R, metadata=objects)).arrays) == ["M", "R"]
    for data in (writers.npy(objects), pickle.dumps(Tripwire())):
        with pytest.raises(InputError, match="never loaded"):
            contents(data)


def test_hdf5_never_reads_another_file(tmp_path):
    other, raw = str(tmp_path / "other.h5"), tmp_path / "raw"
    with h5py.File(other, "w") as file:
        file["a"] = ROWS
    raw.write_bytes(np.array(ROWS).tobytes())
    links = {"out": h5py.ExternalLink(other, "/"), "via": h5py.SoftLink("/out/a"), "own": M}
    assert list(contents(writers.hdf5(links)).arrays) == ["own"]
    layout = h5py.VirtualLayout((3, 2), float)
    layout[:] = h5py.VirtualSource(other, "a", (3, 2))
    for add in (
        lambda file: file.create_virtual_dataset("a", layout),
        lambda file: file.create_dataset("a", (3, 2), float, external=[(str(raw), 0, 48)]),
    ):
        with h5py.File(tmp_path / "upload.h5", "w") as file:
            add(file)
        with pytest.raises(InputError, match="stored in another file"):
            contents((tmp_path / "upload.h5").read_bytes())


def test_a_hang_of_the_hdf5_library_is_an_input_error(monkeypatch):
    def hang(command, timeout, **_):
        raise subprocess.TimeoutExpired(command, timeout)

    monkeypatch.setattr(subprocess, "run", hang)
    with pytest.raises(InputError, match="not a readable HDF5"):
        contents(FILES["hdf5"])
