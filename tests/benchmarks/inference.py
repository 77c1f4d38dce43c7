"""From an edit to all bands, through Python and the command, beside plain NumPy."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import engine
from engine import Campaign
from engine.draws.quantities import RELATIONS
from engine.observations.regions import ellipse_ring
from tests.benchmarks.timing import median_seconds
from tests.browser import EOSCOPE


def report(label, function, repeats=15):
    print(f"{label}: {1e3 * median_seconds(function, repeats):,.1f} ms", flush=True)


def plain_numpy(posterior):
    """Weighted quantiles of the whole library, by sorting."""
    weights = np.random.default_rng(0).random(len(posterior.ensemble))
    for relation in RELATIONS.values():
        values = getattr(posterior.ensemble, relation.tabulated)
        np.quantile(values, [0.05, 0.5, 0.95], axis=0, weights=weights, method="inverted_cdf")


def main():
    today, folder = Campaign.today(), Path(tempfile.mkdtemp())
    names = [entry.name for entry in today.observation]
    errors = {"sigma_mass_msun": 0.06, "sigma_radius_km": 0.35}

    def with_star(i):
        return today.add(mass_msun=1.2 + 0.05 * i, radius_km=12.0, **errors)

    def with_contour(i):
        radius, mass = ellipse_ring(1.3 + 0.04 * i, 0.08, 12, 0.5, 0.4, 0.68)[:-1:4].T.tolist()
        return today.add(contour=[{"level": 0.68, "mass_msun": mass, "radius_km": radius}])

    def hundred(i):
        masses = np.random.default_rng(i).uniform(1, 2, 100).tolist()
        stars = [
            errors | {"mass_msun": m, "radius_km": 12.0, "sigma_radius_km": 1.0} for m in masses
        ]
        return Campaign(observation=stars)

    report("toggle to all bands", lambda i: engine.infer(today.without(names[i % 5])).bands())
    report("new star to all bands", lambda i: engine.infer(with_star(i)).bands())
    report("new contour to all bands", lambda i: engine.infer(with_contour(i)).bands())
    report("100 new stars to all bands", lambda i: engine.infer(hundred(i)).bands(), 2)
    report("baseline: the bands alone by numpy.quantile", lambda i: plain_numpy(engine.infer()), 1)
    report("rank twelve models", lambda i: engine.rank(), 5)
    for name in ("bands.csv", "draws.h5", "figure.pdf"):
        report(f"export {name}", lambda i, name=name: engine.infer().export(folder / name), 3)

    for rows in (100_000, 1_000_000):
        normal = np.random.default_rng(rows).standard_normal((rows, 4))
        table = [1.4, 11.5, 0, 0] + np.c_[
            0.1 * normal[:, 0], np.exp(normal[:, 1] / 3), normal[:, 2:]
        ]
        np.savetxt(folder / "samples.dat", table, header="mass radius a b")
        size = f"{(folder / 'samples.dat').stat().st_size / 1e6:.0f} MB"
        report(
            f"read and fit {rows:,} rows, {size}",
            lambda i: today.add(file=folder / "samples.dat"),
            1,
        )
    # In a fresh process, since a child's own rusage starts from its parent's peak.
    script = (
        "import engine; engine.Campaign().add(file='samples.dat'); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak_kb = subprocess.check_output([sys.executable, "-c", script], cwd=folder)
    print(f"its peak memory: {int(peak_kb) / 1e3:.0f} MB")

    for line in (
        "--help",
        "infer",
        "solve SLy4",
        "rank",
        "inspect samples.dat",
        "central",
        "search",
    ):
        command = [EOSCOPE, *line.split()]
        report(
            f"eoscope {line}",
            lambda i, c=command: subprocess.run(c, cwd=folder, check=True, capture_output=True),
            1,
        )


if __name__ == "__main__":
    main()
