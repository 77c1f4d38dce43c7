"""Timings of the search, the gain map, a forecast and refinement, against their targets.

python -m tests.benchmarks.planning              one line a target
python -m tests.benchmarks.planning moves        refinement with its moves doubled
python -m tests.benchmarks.planning coverage [PRIOR [TRUTHS]]   refinement on simulated precise
campaigns
"""

import sys
import time
from contextlib import suppress
from importlib.resources import files

import numpy as np

from engine.campaign import Campaign
from engine.core.errors import NoAnswerError
from engine.draws.grids import GRID_N_FM3
from engine.inference.smc.refinement import Effort, refine, refined_posterior
from engine.planning.forecast.run import forecast
from engine.planning.forecast.trials import QUICK, quantities, widths_and_coverage
from engine.planning.gain.expected import expected_gain
from engine.planning.objectives import BAND, Objective
from engine.planning.search.rounds import ExactScanner, search
from engine.planning.search.scanner import DEFAULT_ERRORS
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


def report(what, must_s, aim_s, wall, cpu, extra=""):
    verdict = "aim met" if wall <= aim_s else "must met" if wall <= must_s else "MISSED"
    times = f"{wall:6.2f} s ({cpu:5.2f} s CPU; must {must_s:g}, aim {aim_s:g}: {verdict})"
    print(f"{what:38} {times} {extra}", flush=True)


def disagreement(one, two):
    """The largest distance between the 5, 50 or 95% points, in units of the 90% width."""
    pairs = [(one.intervals()[k], two.intervals()[k]) for k in ("r14_km", "mmax_msun")]
    within = GRID_N_FM3 <= 1.28
    pressures = (np.log(p.quantiles("pressure", [0.05, 0.5, 0.95])[:, within]) for p in (one, two))
    return max(float((abs(a - b) / (a[2] - a[0])).max()) for a, b in [*pairs, tuple(pressures)])


def targets():
    sample = starting_posterior(TODAY)

    def heatmap():
        return ExactScanner(DEFAULT_ERRORS).scan(sample, lambda done, total: None, None)

    report("exact: one heatmap", 0.4, 0.15, *timed(heatmap, 4)[1:])
    report("exact: 62,400 candidates", 3, 1, *timed(lambda: search(TODAY), 3)[1:])
    report("expected-gain map", 2, 0.5, *timed(lambda: expected_gain(TODAY), 3)[1:])
    ten = Campaign.loads((files("engine.assets") / "campaigns/ten-stars.toml").read_text("utf-8"))
    forecast(ten, truths=10)
    refine(Campaign(), effort=Effort(200, 32, 0.2))  # loads the kernels
    found, *times = timed(lambda: forecast(ten))
    report(
        "forecast: 10 targets at 2%, 200 truths", 15, 5, *times, f"{found.refined.sum()} refined"
    )
    coverage = ", ".join(f"{key} {value:.3f}" for key, value in found.coverage.items())
    print(f"{'forecast: coverage':38} {coverage} (± {found.coverage_error:.3f})")
    campaign, posteriors = hundred_stars(), []
    for seed in (0, 1):
        posterior, *times = timed(lambda seed=seed: refine(campaign, seed=seed))
        evidence = f"ln Z {posterior.log_evidence:.2f} ± {posterior.log_evidence_error:.2f}"
        report(f"100 stars, seed {seed}", 60, 15, *times, f"ESS {posterior.ess:.0f}, {evidence}")
        posteriors.append(posterior)
    print(f"{'100 stars: the seeds differ by':38} {disagreement(*posteriors):.3f} (must 0.1)")


def moves():
    campaign = hundred_stars()
    usual, doubled = (refine(campaign, seed=k, effort=Effort(moves=k)) for k in (1, 2))
    for name, p in {"usual": usual, "doubled": doubled}.items():
        evidence = f"ln Z {p.log_evidence:.2f} ± {p.log_evidence_error:.2f}"
        print(f"{name}: {p.diagnostics['moves']} moves, ESS {p.ess:.0f}, {evidence}")
    print(f"The bands differ by {disagreement(usual, doubled):.3f} of the 90% width.")


def coverage(prior_name="mixture", truths=100):
    """Eight stars to 20 m each, at the effort that a forecast uses. No truth is in the library."""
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
            found = refined_posterior(settings.replace(observation=stars), seed=seed, effort=QUICK)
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
    {"targets": targets, "moves": moves, "coverage": coverage}[word](*arguments)
