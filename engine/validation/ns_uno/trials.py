"""Runs the network and the exact method on mock campaigns, and keeps what the studies need."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.campaign.campaign import Campaign
from engine.core.errors import EoscopeError
from engine.core.marginals import Marginals
from engine.core.statistics import effective_size
from engine.core.threads import blocks
from engine.core.units import Bools, Floats, Ints
from engine.draws.grids import NS_UNO_N_FM3
from engine.inference.library import library
from engine.neural.ns_uno.examples import TEST_SEED, Truths
from engine.neural.ns_uno.network import Network
from engine.neural.ns_uno.nodes import PAPER_NODES, least_mmax_msun, log_p_at_nodes, solve_nodes
from engine.neural.ns_uno.posterior import BAND, PAPER_COLUMNS, network_posterior
from engine.priors.family import MIN_MMAX_MSUN
from engine.priors.prior import PRIORS
from engine.report.charts import Role
from engine.simulation import mocks
from engine.simulation.clouds import Clouds
from engine.simulation.mocks import Mocks
from engine.validation.calibration import joint_rank, rank
from engine.validation.ns_uno.entries import entry_of_parts
from engine.validation.referee import Star, exact_weights
from engine.validation.suite import Tally

PAPER_MIN_MMAX_MSUN = 2.0
_DRAWS_AT_ONCE = _MOST_DRAWS = 4000


@dataclass(frozen=True)
class Cases:
    """Mock campaigns with their true ln p (case, density), and the cut that both methods apply."""

    prior: str
    mocks: Mocks
    log_p: Floats
    min_mmax_msun: float = MIN_MMAX_MSUN

    def __len__(self) -> int:
        return len(self.mocks)

    def stars(self, case: int) -> list[Star]:
        clouds = self.mocks.clouds
        return [clouds.gaussians(star) for star in range(*clouds.first_star[case : case + 2])]

    def campaign(self, case: int, **settings: Any) -> Campaign:
        clouds = self.mocks.clouds
        stars = [
            entry_of_parts(clouds.gaussians(x)) for x in range(*clouds.first_star[case : case + 2])
        ]
        return Campaign(prior=self.prior, observation=stars, **settings)

    @property
    def probed(self) -> Bools:
        """(case, density): up to the highest central density observed."""
        return self.mocks.highest_n_fm3[:, None] >= NS_UNO_N_FM3


@dataclass(frozen=True)
class Scores:
    """One method's `band` (case, 3, density), `ranks` (case, density), TARP ranks and ESS."""

    cases: Cases
    band: Floats
    ranks: Floats
    joint_ranks: Floats
    ess: Floats

    def residuals(self, filtered: bool = False) -> Floats:
        """|median p / true p - 1| (case, density); if filtered, NaN where no star probes."""
        found = abs(np.expm1(self.band[:, 1] - self.cases.log_p))
        return np.where(self.cases.probed, found, np.nan) if filtered else found


Pair = tuple[Scores, Scores]
"""The network's outcomes and the exact method's, on the same cases."""
METHODS: tuple[tuple[str, Role], ...] = (("NS-UNO", "network"), ("exact", "exact"))


@dataclass
class Bench:
    """A network under test, the unseen EoS to test it on, and the count of cases done."""

    network: Network
    eos: int
    tally: Tally
    seed: int = TEST_SEED
    _truths: dict[str, Truths] = field(default_factory=dict)

    def truths(self, prior: str) -> Truths:
        if prior not in self._truths:
            self._truths[prior] = Truths.of(prior, self.eos, self.seed)
        return self._truths[prior]

    @property
    def priors(self) -> tuple[str, ...]:
        return self.network.architecture.priors

    def generator(self, *purpose: str) -> np.random.Generator:
        """Each study has its own stream, so none depends on which others ran."""
        return np.random.default_rng([self.seed, *" ".join(purpose).encode()])

    def blind(self, prior: str, clouds: Clouds, generator: np.random.Generator) -> Cases:
        """Cases for clouds at masses that were chosen without seeing the EoS."""
        seen = self.truths(prior).observe(clouds, generator)
        return Cases(prior, seen, self.truths(prior).log_p[seen.draw][:, PAPER_NODES])

    def heavy_draws(self, prior: str, count: int, generator: np.random.Generator) -> Ints:
        """Unseen EoS that pass the paper's cut on Mmax."""
        heavy = np.flatnonzero(self.truths(prior).mmax_msun >= PAPER_MIN_MMAX_MSUN)
        return generator.choice(heavy, count, replace=count > len(heavy))

    def chosen(
        self,
        prior: str,
        draws: Ints,
        clouds: Clouds,
        mass_msun: Floats,
        generator: np.random.Generator,
    ) -> Cases:
        """Cases for given EoS and true masses, under the paper's cut."""
        truths = self.truths(prior)
        seen = mocks.observe_at(clouds, truths.curves, draws, mass_msun, generator)
        return Cases(prior, seen, truths.log_p[seen.draw][:, PAPER_NODES], PAPER_MIN_MMAX_MSUN)

    def by_network(self, cases: Cases, draws: int) -> Scores:
        """From `draws` draws a case, solved and filtered as they are for a user."""
        return self._score(cases, self._network_draws(cases, draws))

    def by_exact(self, cases: Cases, ess: float) -> Scores:
        """From as much of the library as gives `ess` effective draws, or else all of it."""
        ensemble, generator = library(cases.prior).draws, self.generator("exact")

        def each(case: int) -> tuple[Floats, Floats]:
            stars = cases.stars(case)
            draws, weight = exact_weights(ensemble, stars, ess, generator, cases.min_mmax_msun)
            return ensemble.log_p_at_n[draws][:, PAPER_COLUMNS], weight

        return self._score(cases, map(each, range(len(cases))))

    def by_both(self, cases: Cases, draws: int, ess: float | None = None) -> Pair:
        return self.by_network(cases, draws), self.by_exact(cases, ess or draws)

    def as_for_users(self, cases: Cases, ess: float) -> tuple[Pair, Bools]:
        """With the network's corrections and refusals in force; and which cases it answers."""
        answered = np.ones(len(cases), bool)

        def each(case: int) -> tuple[Floats, Floats]:
            try:
                campaign = cases.campaign(case, pqcd=False)
                found = network_posterior(self.network, campaign, None, ess, _MOST_DRAWS)
            except EoscopeError:
                answered[case] = False
                return cases.log_p[case, None], np.ones(1)
            return found.draws.log_p_at_n[:, PAPER_COLUMNS], found.weights

        return (
            self._score(cases, map(each, range(len(cases)))),
            self.by_exact(cases, ess),
        ), answered

    def _network_draws(self, cases: Cases, count: int) -> Iterator[tuple[Floats, Floats]]:
        generator, families = self.generator("network"), PRIORS[cases.prior].families
        count = round(count / len(families) ** 0.5)
        for block in blocks(len(cases), max(_DRAWS_AT_ONCE // count, 1)):
            clouds = cases.mocks.clouds.take(np.arange(block.start, block.stop))
            least_msun = np.maximum(least_mmax_msun(clouds), cases.min_mmax_msun).repeat(count)
            shares: Floats = np.ones((len(clouds), 1))
            found = []
            if len(families) > 1:
                shares = self.network.family_shares(clouds, generator)
            for family in families:
                nodes = np.concatenate(self.network.draw(clouds, family, count, generator))
                solved, rows = solve_nodes(nodes, family, np.zeros(len(nodes)), least_msun)
                log_p = log_p_at_nodes(solved.tables)[:, PAPER_NODES]
                each = (log_p[rows // count == case] for case in range(len(clouds)))
                raw = nodes[:, PAPER_NODES].reshape(len(clouds), count, -1)
                # With no draw left, a case is scored on its raw draws, rather than excused.
                found.append([x if len(x) else y for x, y in zip(each, raw, strict=True)])
            for parts, share in zip(zip(*found, strict=True), shares, strict=True):
                sizes = [len(part) for part in parts]
                yield np.concatenate(parts), np.repeat(share / sizes, sizes)

    def _score(self, cases: Cases, posteriors: Iterable[tuple[Floats, Floats]]) -> Scores:
        generator, prior = self.generator("ranks"), self.truths(cases.prior).log_p[:, PAPER_NODES]
        # TARP's reference points are prior draws, and distances are in units of the prior's width.
        scale = prior.std(axis=0)
        points = generator.choice(prior, len(cases)) / scale
        rows = []
        for truth, point, (values, weight) in zip(cases.log_p, points, posteriors, strict=True):
            marginals = Marginals.of(values.astype(np.float32), weight.astype(np.float32))
            ranks = rank(values, weight, truth, generator)
            joint = joint_rank(values / scale, weight, truth / scale, point, generator)
            rows.append((marginals.quantiles(BAND), ranks, joint, effective_size(weight)))
            self.tally.add()
        return Scores(cases, *map(np.array, zip(*rows, strict=True)))


def blind_campaigns(count: int, realistic: bool, generator: np.random.Generator) -> Clouds:
    """1-8 realistic or 5-40 narrow stars, uniform in mass from 1 M_sun to a top of 1.6-2.3."""
    counts = generator.integers(1, 9, count) if realistic else generator.integers(5, 41, count)
    clouds = (mocks.realistic_clouds if realistic else mocks.narrow_clouds)(counts, generator)
    top_msun = np.repeat(generator.uniform(1.6, 2.3, count), counts)
    return mocks.at_masses(clouds, generator.uniform(1, top_msun))


def percent(share: float, digits: int = 1) -> str:
    return f"{100 * share:.{digits}f}%"
