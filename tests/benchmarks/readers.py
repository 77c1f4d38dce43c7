"""Time the file readers: python -m tests.benchmarks.readers"""

import gzip
import resource
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from engine.core.errors import InputError
from engine.eos.piecewise import piecewise_polytrope
from engine.eos.readers import read_eos
from engine.files import Upload
from engine.observations.readers import read_observation
from engine.stars.single import solve_eos


def timed(action):
    """Seconds taken in a worker thread, and the longest that this thread was kept waiting."""
    worker = threading.Thread(target=action)
    start = last = time.perf_counter()
    pause = 0.0
    worker.start()
    while worker.is_alive():
        worker.join(0.002)
        pause, last = max(pause, time.perf_counter() - last), time.perf_counter()
    return last - start, pause


def samples(folder):
    rng = np.random.default_rng(0)
    for rows in (100_000, 1_000_000):
        path = folder / "samples.txt"
        with path.open("w") as file:
            for _ in range(rows // 100_000):
                block = rng.normal([0, 7e4, 1.4, 12], [1e-3, 3, 0.1, 0.7], (100_000, 4))
                np.savetxt(file, abs(block))
        seconds, pause = timed(lambda path=path: read_observation(path))
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(
            f"{rows:,} samples, {path.stat().st_size / 1e6:.0f} MB: {seconds:.2f} s, "
            f"longest pause {1e3 * pause:.0f} ms, peak memory {peak_mb:.0f} MB"
        )


def table(folder):
    eos, path = piecewise_polytrope("SLy-PP", 400, 1600), folder / "eos.txt"
    np.savetxt(path, np.c_[eos.n_fm3, eos.eps_mev_fm3, eos.p_mev_fm3])
    seconds = min(timed(lambda: solve_eos(read_eos(path).eos))[0] for _ in range(5))
    print(f"2,000-row EoS without a header, read and solved: {1e3 * seconds:.0f} ms")


def refusal():
    bomb, start = Upload("big.gz", gzip.compress(b"0 0\n" * 2_500_000) * 500), time.perf_counter()
    with suppress(InputError):
        read_observation(bomb)
    print(f"5 GB in a gz, refused: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        samples(Path(name))
        table(Path(name))
    refusal()
