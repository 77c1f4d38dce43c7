"""Users' own priors and constraints, from nothing to a posterior."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats

import engine
from engine import Campaign, Prior
from engine.inference.library import library
from engine.report.eos_export import table_arrays
from tests.benchmarks.inference import report
from tests.browser import EOSCOPE
from tests.priors import makers

TABLES, ROWS = 100_000, 200


def function_prior():
    spent = [0.0]

    def eos(p2, speed, gamma):
        started = time.perf_counter()
        table = makers.stiffening(p2, speed, gamma, ROWS)
        spent[0] += time.perf_counter() - started
        return table

    started = time.perf_counter()
    prior = Prior.from_function(
        eos, {"p2": (8, 30), "speed": (0.3, 1), "gamma": stats.norm(2.6, 0.1)}
    )
    engine.infer(Campaign.today(prior=prior)).bands()
    print(
        f"a function, 20,000 draws: {time.perf_counter() - started - spent[0]:.1f} s, and "
        f"{spent[0]:.1f} s of its own"
    )


def sets(folder):
    tables = table_arrays(library("gp").draws.take(np.arange(TABLES)), float)
    n, eps, p = (x[:, :ROWS] for x in tables.values())
    writers = {
        "ours.npz": lambda path: np.savez(path, n_fm3=n, eps_mev_fm3=eps, p_mev_fm3=p),
        "jester.h5": lambda path: makers.write_jester(path, n, eps, p),
        "legred.h5": lambda path: makers.write_legred(path, n, eps, p),
        "folder": lambda path: makers.write_columns(path, n, eps, p),
        "folder.zip": lambda path: shutil.make_archive(folder / "folder", "zip", folder / "folder"),
    }
    for name, write in writers.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            write(folder / name)
            command, times = [EOSCOPE, "infer", "--prior", folder / name], []
            for _ in range(2):
                started = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                times.append(time.perf_counter() - started)
            print(
                f"eoscope infer, {TABLES:,} tables as {name}: {times[0]:.1f} s, then "
                f"{times[1]:.1f} s",
                flush=True,
            )


def main():
    today = Campaign.today()
    for keys in [
        {"quantity": "mmax_msun", "upper": 2.16},
        {"quantity": "lambda", "at": 1.337, "value": 400},
        {"quantity": "p_mev_fm3", "at": 0.48, "value": 70},
    ]:
        sigma = list(keys.values())[-1] / 10
        report(
            f"{keys} to all bands",
            lambda i, k=keys, s=sigma: engine.infer(today.add(**k, sigma=s * (1 + i / 99))).bands(),
        )
    library("gp")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EOSCOPE_CACHE"] = folder
        function_prior()
        sets(Path(folder))


if __name__ == "__main__":
    main()
