"""Time the cINN and its referee: python -m tests.benchmarks.cinn [--no-search]"""

import sys
import time

import numpy as np

from engine.campaign import Campaign
from engine.neural.cinn.cores import central, envelope
from engine.neural.cinn.network import load_network
from engine.planning.search.rounds import search


def dragged(step):
    star = {"mass_msun": 1.5, "sigma_mass_msun": 0.08, "sigma_radius_km": 0.6}
    return Campaign.today().add(**star, radius_km=11.5 + 0.01 * step)


def regions(campaign, method):
    star = central(campaign, method).stars[-1]
    return [star.regions(plane, level) for plane in ("pressure", "cs2") for level in (0.5, 0.9)]


def report(label, action, target):
    """The median over 30 places of one star, after a first call that loads everything."""
    times = []
    for campaign in map(dragged, range(31)):
        start = np.array([time.perf_counter(), time.process_time()])
        action(campaign)
        times.append([time.perf_counter(), time.process_time()] - start)
    wall, cpu = 1000 * np.median(times[1:], axis=0)
    print(f"{label}: {wall:.1f} ms ({cpu:.1f} ms of CPU); {target}")


def main():
    print(f"Device: {load_network().device}")
    report(
        "cinn, one contour to 5,000 draws and four regions",
        lambda campaign: regions(campaign, "cinn"),
        "must 60, aim 25",
    )
    report("exact, the same", lambda campaign: regions(campaign, "exact"), "no target")
    report("envelope of seven stars, one of which moved", envelope, "no target")
    if "--no-search" not in sys.argv:
        start = time.process_time()
        found = search(Campaign.today(), method="cinn")
        print(
            f"cinn search, {10_400 * len(found.rounds):,} candidates: {found.seconds:.1f} s "
            f"({time.process_time() - start:.1f} s of CPU); must 90, aim 30"
        )


if __name__ == "__main__":
    main()
