"""Markov moves in a prior's latent space, shaped by the particles themselves.

Precise stars confine the latents to a thin, curved sheet. A triangular map straightens it: each
latent is regressed on the earlier ones and their products, and its scaled residual u is close to
a standard normal. The first latent's range is cut into regions with regressions of their own, if
those predict better. A move is a preconditioned Crank-Nicolson step in u (Cotter et al. 2013,
Stat. Sci. 28, 424), with a step size for each coordinate.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.threads import kernel
from engine.core.units import Floats, Ints

# A prior's leading latents set its overall shape, and with it the meaning of the others.
LEADING = 4
_REGIONS = 3
_CURVED = 20
_FEW = 10
_RIDGES = (1e-3, 0.1, 1e3)
_POOLING = 0.02
_JITTER = 1e-6
# u = sinh(a v) / a for a normal v: heavy tails, from which a particle can find its way back.
_TAILS = 0.3


@dataclass(frozen=True)
class Straightening:
    """u_k = sum_j rows[run, region, k, j] f_j, over the terms f = x[pairs[j, 0]] x[pairs[j, 1]].

    x is 1 followed by the latents `active`; term `own[k]` is the k-th of those alone. `cuts` part
    the regions. The other latents hardly affect the likelihood, and are their own u.
    """

    active: Ints
    cuts: Floats
    pairs: Ints
    own: Ints
    rows: Floats

    @classmethod
    def fit(cls, latents: Floats, active: Ints) -> "Straightening":
        """For `latents` (run, particle, latent). A run's map comes from the other runs alone:
        one fitted to the particles that it moves would hold them in, and bias the evidence."""
        terms, own = [(0, 0)], []
        factors = len(active) if latents.shape[2] <= _FEW else LEADING
        for k in range(1, len(active) + 1):
            own.append(len(terms))
            terms += [(k, j) for j in range(min(k, factors if k <= _CURVED else 0) + 1)]
        pairs = np.array(terms)
        x = np.concatenate([np.ones_like(latents[..., :1]), latents[..., active]], axis=2)
        f = x[..., pairs[:, 0]] * x[..., pairs[:, 1]]
        cuts = np.quantile(x[..., 1], np.arange(1, _REGIONS) / _REGIONS)
        region = np.searchsorted(cuts, x[..., 1])
        each = _second_moments(f, region, _REGIONS)
        others = each.sum(axis=0) - each
        pooled = others.sum(axis=1, keepdims=True)
        fits = [
            _calibrated(_regressions(moments, ridge * (pairs[:, 1] > 0), own), each, own)
            for moments in (pooled, others + _POOLING * pooled)
            for ridge in _RIDGES
        ]
        # Each latent takes the regression that best predicts the runs that it was not fitted to.
        rows, scores = map(np.array, zip(*fits, strict=True))
        # The first latent picks the region, so its own map must be the same in all.
        scores[len(_RIDGES) :, 0] = -np.inf
        best = np.stack([rows[fit, :, :, k] for k, fit in enumerate(scores.argmax(axis=0))], axis=2)
        return cls(active, cuts, pairs, np.array(own), best)

    def step(
        self, latents: Floats, run: Ints, sizes: Floats, noise: Floats
    ) -> tuple[Floats, Floats]:
        """Proposals for `latents` (particle, latent), and the ln of the factor by which the
        standard-normal prior and the proposal together change the acceptance ratio.

        `sizes` (particle, latent) run from 0, no change, to 1, a fresh draw.
        """
        shape = (self.active, self.cuts, self.pairs, self.own, self.rows)
        return _step(latents, run, sizes, noise, *shape)


def _regressions(moments: Floats, ridge: Floats, own: list[int]) -> Floats:
    """(run, region, latent, term). The terms are nested, so one Cholesky factor holds them all."""
    gram = moments / moments[..., :1, :1] + np.diag(ridge + _JITTER)
    roots = np.linalg.cholesky(gram).reshape(-1, len(ridge), len(ridge))
    rows = _inverse_rows(roots, np.array(own)).reshape(*moments.shape[:2], len(own), -1)
    return np.broadcast_to(rows, (len(moments), _REGIONS, *rows.shape[2:]))


def _calibrated(rows: Floats, moments: Floats, own: list[int]) -> tuple[Floats, Floats]:
    """`rows` scaled so that u has unit variance, and each latent's mean log density."""
    counts = moments[..., :1, 0] / moments[..., 0, 0].sum()
    squares = ((rows @ moments) * rows).sum(axis=(0, 1, 3)) / moments[..., 0, 0].sum()
    rows = rows / np.sqrt(squares.clip(_JITTER))[:, None]
    return rows, (counts * np.log(rows[..., range(len(own)), own])).sum(axis=(0, 1))


@kernel
def _inverse_rows(roots: Floats, own: Ints) -> Floats:
    """The rows `own` of the inverse of each lower triangle."""
    out = np.zeros((len(roots), len(own), roots.shape[1]))
    for i, root in enumerate(roots):
        for k, last in enumerate(own):
            row = out[i, k]
            row[last] = 1
            for j in range(last, -1, -1):
                value = row[j] = row[j] / root[j, j]
                for earlier in range(j):
                    row[earlier] -= value * root[j, earlier]
    return out


@kernel
def _second_moments(f: Floats, region: Ints, regions: int) -> Floats:
    """(run, region, term, term), summed over the particles."""
    runs, particles, terms = f.shape
    out = np.zeros((runs, regions, terms, terms))
    for run in range(runs):
        for i in range(particles):
            line, sums = f[run, i], out[run, region[run, i]]
            for j in range(terms):
                for k in range(terms):
                    sums[j, k] += line[j] * line[k]
    return out


@kernel
def _step(
    latents: Floats,
    run: Ints,
    sizes: Floats,
    noise: Floats,
    active: Ints,
    cuts: Floats,
    pairs: Ints,
    own: Ints,
    rows: Floats,
) -> tuple[Floats, Floats]:
    out, log_ratio = np.empty_like(latents), np.zeros(len(latents))
    x, new_x = np.ones(len(active) + 1), np.ones(len(active) + 1)
    f, new_f = np.ones(len(pairs)), np.ones(len(pairs))
    for i in range(len(latents)):
        for k in range(latents.shape[1]):
            out[i, k] = np.sqrt(1 - sizes[i, k] ** 2) * latents[i, k] + sizes[i, k] * noise[i, k]
        region = new_region = 0
        for k, latent in enumerate(active):
            row, new_row = rows[run[i], region, k], rows[run[i], new_region, k]
            size, z = sizes[i, latent], latents[i, latent]
            u, after = row[own[k]] * z, 0.0
            for j in range(own[k]):
                u += row[j] * f[j]
                after += new_row[j] * new_f[j]
            v = np.arcsinh(_TAILS * u) / _TAILS
            new_v = np.sqrt(1 - size * size) * v + size * noise[i, latent]
            new_u = np.sinh(_TAILS * new_v) / _TAILS
            new_z = (new_u - after) / new_row[own[k]]
            if not abs(new_z) < 8:  # the prior has no mass there, and products could overflow
                new_z, log_ratio[i] = z, -np.inf
            log_ratio[i] += (z * z - new_z * new_z + new_v * new_v - v * v) / 2
            stretch = (1 + (_TAILS * new_u) ** 2) / (1 + (_TAILS * u) ** 2)
            log_ratio[i] += np.log(row[own[k]] / new_row[own[k]] * np.sqrt(stretch))
            x[k + 1], new_x[k + 1], out[i, latent] = z, new_z, new_z
            if k == 0:
                region, new_region = np.searchsorted(cuts, z), np.searchsorted(cuts, new_z)
            for j in range(own[k], own[k + 1] if k + 1 < len(own) else len(pairs)):
                f[j] = x[pairs[j, 0]] * x[pairs[j, 1]]
                new_f[j] = new_x[pairs[j, 0]] * new_x[pairs[j, 1]]
    return out, log_ratio
