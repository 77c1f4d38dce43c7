"""Hierarchical DeepSets: samples to a star's features, and stars to a campaign's context."""

import numpy as np
import torch
from torch import Tensor, nn
from zuko.nn import MLP

from engine.core.runs import owners
from engine.core.units import Floats, Ints
from engine.simulation.clouds import Clouds

_KNOTS_MSUN = np.linspace(0.8, 2.8, 14)
_KNOT_WIDTH_MSUN = 0.15
_SHARPNESS_PER_MSUN = (4.0, 8.0, 14.0, 22.0)
_HEADS = len(_KNOTS_MSUN) + len(_SHARPNESS_PER_MSUN)
_NULL_WEIGHT = 0.15  # as if a star had a radius error of 2.6 km
_WAVES = 12
_SUMMED = 24


def _sum_by(owner: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, owner, values)


class Encoder(nn.Module):
    """A module that reads `Clouds`, and so moves numpy arrays to its own device."""

    def tensor(self, array: Floats | Ints) -> Tensor:
        dtype = torch.float32 if array.dtype.kind == "f" else torch.int64
        return torch.as_tensor(array, dtype=dtype, device=next(self.parameters()).device)


class Waves(Encoder):
    """The per-sample layer and its mean: sinusoids of learned frequency, on standardised clouds.

    Their mean over a Gaussian is known in closed form, so training needs no samples at all.
    """

    def __init__(self) -> None:
        super().__init__()
        turn = torch.arange(_WAVES) * torch.pi * 0.382
        size = torch.linspace(0.7, 2.0, _WAVES)
        self.frequencies = nn.Parameter(size * torch.stack([turn.cos(), turn.sin()]))

    def forward(self, clouds: Clouds) -> Tensor:
        """(star, feature): the mean of each wave over the cloud, less its mean over a Gaussian."""
        unit = clouds.standardised()
        sizes = np.diff(unit.first_part)
        # A lone Gaussian's features are zero, and most training stars are of that kind.
        used = np.repeat(sizes > 1, sizes)
        weight, mean, root = (self.tensor(x[used]) for x in (unit.weight, unit.mean, unit.root))
        phase = mean @ self.frequencies
        spread = (root[:, :2] @ self.frequencies) ** 2 + (root[:, 2:] * self.frequencies[1]) ** 2
        height, gaussian = torch.exp(-spread / 2), torch.exp(-self.frequencies.square().sum(0) / 2)
        waves = torch.cat([height * phase.cos() - gaussian, height * phase.sin()], dim=1)
        star = self.tensor(owners(unit.first_part)[used])
        return _sum_by(star, 8 * weight[:, None] * waves, len(sizes))


class MassResolvedEncoder(Encoder):
    """Attention heads that each look at one mass, and report how much precision they found."""

    features = 4 * _HEADS + _SUMMED + 1

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shape = Waves()
        outputs = 3 * _HEADS + _SUMMED
        self.star = MLP(8 + 2 * _WAVES, outputs, [width, width], activation=nn.SiLU)

    def forward(self, clouds: Clouds, generator: np.random.Generator) -> Tensor:
        centre, root = clouds.moments()
        mass_msun, radius = centre[:, :1], (centre[:, 1:] - 12) / 1.5
        sigma_mass, sigma_radius = root[:, :1], np.hypot(root[:, 1:2], root[:, 2:])
        moments = [(mass_msun - 1.6) / 0.4, radius, root[:, 1:2] / sigma_radius * 2]
        moments += [
            np.log(sigma_mass / 0.07),
            np.log(sigma_radius / 0.4),
            np.log(root[:, 2:] / 0.4),
        ]
        moments += [sigma_mass / 0.07 - 1, sigma_radius / 0.5 - 1]
        found = self.star(torch.cat([self.tensor(np.hstack(moments)), self.shape(clouds)], dim=1))
        logit, nudge, extra, summed = found.split([_HEADS, _HEADS, _HEADS, _SUMMED], dim=1)

        apart = (mass_msun - _KNOTS_MSUN) / _KNOT_WIDTH_MSUN
        heaviest = (mass_msun - 1) * _SHARPNESS_PER_MSUN  # a soft maximum of the masses
        fixed = np.hstack([-2 * np.log(sigma_radius) - apart**2 / 2, heaviest])
        weight = torch.exp((self.tensor(fixed) + logit).clamp(-25, 60))
        place = self.tensor(np.hstack([apart, np.tile(moments[0], len(_SHARPNESS_PER_MSUN))]))
        nudged = self.tensor(radius) + self.tensor(sigma_radius) * nudge
        terms = torch.cat([weight, weight * nudged, weight * place, weight * extra, summed], dim=1)
        pooled = _sum_by(self.tensor(owners(clouds.first_star)), terms, len(clouds))

        total, values, sums = pooled.split([_HEADS, 3 * _HEADS, _SUMMED], dim=1)
        total = total + _NULL_WEIGHT
        scale = self.tensor(np.r_[np.full(len(_KNOTS_MSUN), 3.0), 0.7 * np.r_[_SHARPNESS_PER_MSUN]])
        count = self.tensor(np.log1p(np.diff(clouds.first_star))[:, None] - 2)
        parts = [values / total.repeat(1, 3), total.log() / scale, sums.asinh() / 2, count]
        return torch.cat(parts, dim=1)


class PaperEncoder(Encoder):
    """The authors' encoder, at their sizes: raw samples, mean and variance, plain attention."""

    features = 256

    def __init__(self, samples: int) -> None:
        super().__init__()
        self.samples = samples
        self.sample = MLP(2, 128, [128])
        self.star = nn.Sequential(MLP(256, 128, [128]), MLP(128, 256, [128]))
        self.attention = MLP(256, 1, [128], activation=nn.Tanh)

    def forward(self, clouds: Clouds, generator: np.random.Generator) -> Tensor:
        each = self.sample(self.tensor(clouds.sample(self.samples, generator)))
        mean = each.mean(dim=1)
        stars = self.star(torch.cat([mean, (each - mean[:, None]).square().mean(dim=1)], dim=1))
        weight = self.attention(stars).clamp(-30, 30).exp()
        campaign = self.tensor(owners(clouds.first_star))
        total = _sum_by(campaign, weight, len(clouds)).clamp(min=1e-20)
        return _sum_by(campaign, weight * stars, len(clouds)) / total
