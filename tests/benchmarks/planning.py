"""Timings of the search, the gain map, real targets, forecasts and refinement.

python -m tests.benchmarks.planning
python -m tests.benchmarks.planning precise [PRIOR]     ten stars at 0.1 km
python -m tests.benchmarks.planning mergers             twenty mergers
python -m tests.benchmarks.planning coverage [PRIOR]    refinement on simulated precise campaigns
"""

import sys
import time
from contextlib import suppress
from importlib.resources import files

import numpy as np

from engine.campaign import Campaign
from engine.core.errors import NoAnswerError
from engine.inference.smc.refinement import Effort, refine, refined_posterior
from engine.planning.forecast.run import forecast
from engine.planning.forecast.trials import quantities, widths_and_coverage
from engine.planning.gain.expected import expected_gain
from engine.planning.objectives import BAND, Objective
from engine.planning.precision import at_precision
from engine.planning.search.rounds import ExactScanner, search
from engine.planning.search.scanner import DEFAULT_ERRORS
from engine.planning.shortlist import rank_targets, split_time
from engine.planning.starting import starting_posterior
from engine.priors.prior import find_prior
from engine.priors.sampling import sample_family
from engine.simulation.measuring import measured_radii_km, pick_truths

TODAY = Campaign.today()


def measured(curves, stars, sigma_km, seed, heaviest_msun=2.0):
    """A campaign of noisy measurements along one curve, whose Mmax is well above the stars."""
    generator = np.random.default_rng(seed)
    centres = generator.uniform(1.1, heaviest_msun, stars)
    masses = centres + 0.03 * generator.standard_normal(stars)
    radii = np.interp(masses, curves.mass_msun, curves.radius_km)
    radii += sigma_km * generator.standard_normal(stars)
    errors = {"sigma_mass_msun": 0.03, "sigma_radius_km": sigma_km}
    pairs = zip(centres.tolist(), radii.tolist(), strict=True)
    return Campaign(
        prior="gp", observation=[{"mass_msun": m, "radius_km": r, **errors} for m, r in pairs]
    )


def hundred_stars():
    from engine.api import solve

    return measured(solve("SFHo").curves, 100, 0.05, seed=1)


def timed(work, repeats=1):
    """The result, and the least wall and processor seconds."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return result, min(walls), min(cpus)


def report(what, work, repeats=1, extra=lambda found: ""):
    found, wall, cpu = timed(work, repeats)
    print(f"{what:42} {wall:6.2f} s ({cpu:5.2f} s CPU) {extra(found)}", flush=True)


def simulations(found):
    coverage = ", ".join(f"{value:.2f}" for value in found.coverage.values())
    return f"{found.refined.sum()} refined, {found.answered.sum()} answered; coverage {coverage}"


def refinement(found):
    return f"ESS {found.ess:.0f}, ln Z {found.log_evidence:.2f} ± {found.log_evidence_error:.2f}"


def example(name):
    return Campaign.loads((files("engine.assets") / f"campaigns/{name}.toml").read_text("utf-8"))


def targets():
    sample, ten = starting_posterior(TODAY), example("ten-stars")
    report("one heatmap", lambda: ExactScanner(DEFAULT_ERRORS).scan(sample, None, None), 4)
    report("62,400 candidates", lambda: search(TODAY), 3)
    report("expected-gain map", lambda: expected_gain(TODAY), 3)
    forecast(ten, truths=10)
    refine(Campaign(), effort=Effort(200, 32, 0.2))  # loads the kernels
    report("forecast: 10 targets at 2%, 200 truths", lambda: forecast(ten), 1, simulations)
    report("rank twelve real targets", lambda: rank_targets(TODAY))
    report("split 3 Ms among them", lambda: split_time(TODAY, 3000))
    hundred = hundred_stars()
    report("100 stars at 0.05 km, gp", lambda: refine(hundred), 1, refinement)


def precise(prior="mixture"):
    ten = at_precision(example("ten-stars"), "100m").replace(prior=prior)
    report(f"forecast: ten stars at 0.1 km, {prior}", lambda: forecast(ten), 1, simulations)


def mergers():
    campaign = Campaign.today(target=[{"detector": "et", "count": 20}])
    report("forecast: 20 mergers at et", lambda: forecast(campaign), 1, simulations)


def coverage(prior_name="mixture", truths=100):
    """Eight stars to 20 m each, refined to 250 effective draws. No truth is in the library."""
    settings, rows, seconds = Campaign(prior=prior_name, min_mmax_msun=2.1), [], []
    unseen = sample_family(find_prior(prior_name).origin.sampler, 4000, 77)
    picks = pick_truths(settings.cuts.weight(unseen), int(truths), np.random.default_rng(0))
    aims, flagged = [BAND, Objective("r14"), Objective("mmax")], 0
    for seed, row in enumerate(picks):
        truth, generator = np.array([row]), np.random.default_rng(seed)
        centres = generator.uniform(1.1, 2.0, 8)
        masses = np.minimum(generator.normal(centres, 0.03), unseen.mmax_msun[row])
        radii = measured_radii_km(unseen.curves, masses, 0.02, generator, truth.repeat(8))
        errors = {"sigma_mass_msun": 0.03, "sigma_radius_km": 0.02}
        pairs = zip(centres.tolist(), radii.tolist(), strict=True)
        stars = [{"mass_msun": m, "radius_km": r, **errors} for m, r in pairs]
        started = time.process_time()
        with suppress(NoAnswerError):
            found = refined_posterior(
                settings.replace(observation=stars), seed=seed, effort=Effort(250, 48)
            )
            values, true = (
                quantities(aims, found.ensemble, found.rows),
                quantities(aims, unseen, truth),
            )
            rows.append(widths_and_coverage(aims, values, found.weights, true[0])[1::2])
            flagged += bool(found.tension.culprits)
        seconds.append(time.process_time() - started)
    band, r14, mmax = np.mean(rows, axis=0)
    print(f"{prior_name}: {len(rows)} of {truths} are answered and {flagged} flagged,", end=" ")
    print(f"in {np.mean(seconds):.1f} CPU s each, and at most {max(seconds):.0f}.")
    error = 0.3 / len(rows) ** 0.5
    print(f"Coverage of 90%: band {band:.3f}, R1.4 {r14:.3f}, Mmax {mmax:.3f} (± {error:.3f})")


if __name__ == "__main__":
    word, *arguments = sys.argv[1:] or ["targets"]
    {"targets": targets, "precise": precise, "mergers": mergers, "coverage": coverage}[word](
        *arguments
    )
