"""How often honest mock campaigns are flagged.

python -m tests.benchmarks.tension [CAMPAIGNS]
"""

import sys

import numpy as np

from engine import Campaign
from engine.core.errors import NoAnswerError
from engine.inference.smc.refinement import Effort, best_posterior
from engine.priors.families import MIXTURE
from engine.priors.sampling import sample_family
from engine.simulation.measuring import measured_radii_km, pick_truths


def honest_campaigns(count, most_stars, seed, least_km=0.1):
    """Unseen truths of the default prior, with numbers of stars and errors even in the
    logarithm."""
    generator, unseen = np.random.default_rng(seed), sample_family(MIXTURE, 4000, 78)
    for row in pick_truths(Campaign().cuts.weight(unseen), count, generator):
        stars = int(np.exp(generator.uniform(0, np.log(most_stars + 1))))
        masses = generator.uniform(1, unseen.mmax_msun[row], stars)
        scales = np.exp(generator.uniform(np.log([0.02, least_km]), np.log([0.15, 1.2])))
        sigma_msun, sigma_km = scales[:, None] * np.exp(generator.uniform(-0.3, 0.3, (2, stars)))
        radii = measured_radii_km(unseen.curves, masses, sigma_km, generator, np.full(stars, row))
        seen = generator.normal(masses, sigma_msun).clip(0.5)
        keys = ("mass_msun", "sigma_mass_msun", "radius_km", "sigma_radius_km")
        rows = np.column_stack([seen, sigma_msun, radii, sigma_km]).tolist()
        yield Campaign(observation=[dict(zip(keys, each, strict=True)) for each in rows])


def main(count=400):
    flagged = refused = refined = 0
    for campaign in honest_campaigns(int(count), 100, seed=1):
        try:
            found = best_posterior(campaign, effort=Effort(200, 24))
            flagged, refined = flagged + bool(found.tension.culprits), refined + found.refined
            said = found.tension.statement
        except NoAnswerError as error:
            refused, said = refused + 1, str(error)
        if said:
            print(f"{len(campaign.observation)} stars: {said}", flush=True)
    print(f"Of {count} campaigns ({refined} refined), {flagged} are flagged and {refused} refused.")


if __name__ == "__main__":
    main(*sys.argv[1:])
