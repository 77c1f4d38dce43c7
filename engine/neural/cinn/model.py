"""The ensemble of conditional invertible networks.

The members share nothing, but their weights are stacked, so that one batched product serves them
all. Every tensor therefore has the member as its first axis.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.distributions import Transform, constraints
from zuko.distributions import DiagNormal
from zuko.lazy import Flow, LazyTransform, UnconditionalDistribution
from zuko.transforms import ComposedTransform

from engine.neural.cinn.inputs import OUTLINE_POINTS, TRAINED_PRIORS

EMBEDDING = 32
BOUND = 2.0
# The z-score of (log10 eps, log10 p, cs^2).
_MEAN, _SPREAD = (2.75, 2.0, 0.45), (0.2, 0.4, 0.22)
# How many of the three numbers each coupling holds fixed. The others move, and go to the front.
_HELD = (2, 2, 1, 2, 2, 1, 2, 2)
_KERNEL, _STRIDE, _CHANNELS = 10, 5, 16
_SECOND_KERNEL, _SECOND_CHANNELS, _SHAPE_FEATURES = 4, 24, 24


class Dense(nn.Module):
    """One affine layer for each member: (member, ..., inputs) to (member, ..., outputs)."""

    def __init__(
        self, seeds: Sequence[torch.Generator], inputs: int, outputs: int, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.weight = _random(seeds, (inputs, outputs), gain / math.sqrt(inputs))
        self.bias = _random(seeds, (1, outputs), 0.2 * gain)

    def forward(self, x: Tensor) -> Tensor:
        flat = torch.baddbmm(self.bias, x.reshape(len(x), -1, x.shape[-1]), self.weight)
        return flat.view(*x.shape[:-1], -1)


def _random(seeds: Sequence[torch.Generator], shape: tuple[int, ...], size: float) -> nn.Parameter:
    return nn.Parameter(size * torch.stack([torch.randn(shape, generator=seed) for seed in seeds]))


class ContourEncoder(nn.Module):
    """A two-channel, circular 1-D CNN over the shape, joined by position, size and settings.

    The convolutions are products with unfolded windows, which is faster at this size.
    """

    def __init__(self, seeds: Sequence[torch.Generator], width: int, priors: int) -> None:
        super().__init__()
        self.numbers = 6 + priors  # each prior after the first has a switch of its own
        places = OUTLINE_POINTS // _STRIDE // _SECOND_KERNEL
        self.first = Dense(seeds, 2 * _KERNEL, _CHANNELS)
        self.second = Dense(seeds, _SECOND_KERNEL * _CHANNELS, _SECOND_CHANNELS)
        self.shape = Dense(seeds, places * _SECOND_CHANNELS, _SHAPE_FEATURES)
        self.entry = Dense(seeds, _SHAPE_FEATURES + self.numbers, width, 2.0)
        self.hidden = nn.ModuleList(Dense(seeds, width, width) for _ in range(3))
        self.exit = Dense(seeds, width, EMBEDDING, 0.5)

    def forward(self, shapes: Tensor, numbers: Tensor) -> Tensor:
        """From (member, contour, OUTLINE_POINTS, 2) and (member, contour, number)."""
        batch, silu = numbers.shape[:2], nn.functional.silu
        ring = torch.cat([shapes, shapes[:, :, : _KERNEL - _STRIDE]], dim=2).flatten(2)
        x = self.first(ring.unfold(2, 2 * _KERNEL, 2 * _STRIDE)).relu_()
        x = self.second(x.view(*batch, -1, _SECOND_KERNEL * _CHANNELS)).relu_()
        x = torch.cat([self.shape(x.flatten(2)), numbers[..., : self.numbers]], dim=-1)
        x = silu(self.entry(x))
        for layer in self.hidden:
            x = x + silu(layer(x))
        return self.exit(x)[:, :, None]


class _Step(Transform):
    """A bijection of (member, contour, draw, 3). In memory, each number's draws are contiguous."""

    domain = codomain = constraints.real_vector
    bijective = True

    def call_and_ladj(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y, log_scale = self.push(x.movedim(-1, 1))
        return y.movedim(1, -1), log_scale.sum(dim=1)

    def _call(self, x: Tensor) -> Tensor:
        return self.call_and_ladj(x)[0]

    def _inverse(self, y: Tensor) -> Tensor:
        return self.pull(y.movedim(-1, 1)).movedim(1, -1)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.call_and_ladj(x)[1]

    def push(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Towards the latents, on (member, 3, contour, draw); also the ln of each scale."""
        raise NotImplementedError

    def pull(self, y: Tensor) -> Tensor:
        raise NotImplementedError


class _Standardise(_Step):
    """The z-score, then the removal of the contour's own mean, scales and linear trends.

    A posterior is a ridge as little as 0.003 dex thick, which bounded couplings alone are slow
    to find. `values` is (member, contour, 1, 9).
    """

    def __init__(self, values: Tensor) -> None:
        super().__init__()
        shift, log_scale, self.slopes = values.movedim(-1, 1).split(3, dim=1)
        mean, spread = values.new_tensor([_MEAN, _SPREAD])[..., None, None]
        self.mean, self.log_scale = mean + spread * shift, log_scale + 1 - spread.log()

    def push(self, x: Tensor) -> tuple[Tensor, Tensor]:
        (a, b, c), (ab, ac, bc) = (x - self.mean).unbind(1), self.slopes.unbind(1)
        b = b - (ab + 1) * a
        return torch.stack([a, b, c - ac * a - bc * b], 1) * self.log_scale.exp(), self.log_scale

    def pull(self, y: Tensor) -> Tensor:
        (a, b, c), (ab, ac, bc) = (y / self.log_scale.exp()).unbind(1), self.slopes.unbind(1)
        return torch.stack([a, b + (ab + 1) * a, c + ac * a + bc * b], 1) + self.mean


class _Coupling(_Step):
    """y = x exp(s) + t for the moved numbers, with s and t bounded by 2 tanh."""

    def __init__(self, subnet: "Subnet", context: Tensor) -> None:
        super().__init__()
        self.subnet, self.context = subnet, context

    def push(self, x: Tensor) -> tuple[Tensor, Tensor]:
        held, moved = x.split([self.subnet.held, 3 - self.subnet.held], dim=1)
        log_scale, shift = self.subnet(held, self.context)
        return torch.cat([torch.addcmul(shift, moved, log_scale.exp()), held], dim=1), log_scale

    def pull(self, y: Tensor) -> Tensor:
        moved, held = y.split([3 - self.subnet.held, self.subnet.held], dim=1)
        log_scale, shift = self.subnet(held, self.context)
        return torch.cat([held, (moved - shift) / log_scale.exp()], dim=1)


class Subnet(nn.Module):
    """Two ReLU layers. The embedding enters as the first one's bias, computed once a contour."""

    def __init__(self, seeds: Sequence[torch.Generator], held: int, width: int) -> None:
        super().__init__()
        self.held = held
        self.entry = _random(seeds, (held, width), 0.5)
        self.hidden = Dense(seeds, width, width)
        self.exit = _random(seeds, (2 * (3 - held), width), 0.002)

    def forward(self, held: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        """(s, t) from (member, held, contour, draw) and (member, contour, 1, width)."""
        members, _, contours, draws = held.shape
        x = torch.bmm(held.flatten(2).mT, self.entry).view(members, contours, draws, -1)
        x = (x + context).relu_().flatten(1, 2)
        x = torch.baddbmm(self.hidden.bias, x, self.hidden.weight).relu_()
        bounded = BOUND * torch.tanh(torch.bmm(self.exit, x.mT) / BOUND)
        return bounded.view(members, -1, contours, draws).chunk(2, dim=1)


class Couplings(LazyTransform):
    """The map from a star's centre to standard-normal latents, given the embedding."""

    def __init__(self, seeds: Sequence[torch.Generator], width: int) -> None:
        super().__init__()
        self.standard = Dense(seeds, EMBEDDING, 9, 0.02)
        self.context = Dense(seeds, EMBEDDING, len(_HELD) * width)
        self.subnets = nn.ModuleList(Subnet(seeds, held, width) for held in _HELD)

    def forward(self, c: Tensor | None = None) -> Transform:
        contexts = self.context(c).chunk(len(_HELD), dim=-1)
        couplings = map(_Coupling, self.subnets, contexts)  # type: ignore[arg-type]
        return ComposedTransform(_Standardise(self.standard(c)), *couplings)


class Cinn(nn.Module):
    """Member k starts from the seed `seed` + k. It serves the first `priors` of
    `TRAINED_PRIORS`."""

    def __init__(
        self,
        members: int = 5,
        width: int = 48,
        encoder_width: int = 96,
        priors: int = 2,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.members, self.priors = members, TRAINED_PRIORS[:priors]
        seeds = [torch.Generator().manual_seed(seed + member) for member in range(members)]
        self.encoder = ContourEncoder(seeds, encoder_width, priors)
        base = UnconditionalDistribution(DiagNormal, torch.zeros(3), torch.ones(3), buffer=True)
        self.flow = Flow(Couplings(seeds, width), base)

    def log_prob(self, centres: Tensor, embedding: Tensor) -> Tensor:
        """ln density of (member, contour, draw, 3), given (member, contour, 1, EMBEDDING)."""
        return self.flow(embedding).log_prob(centres)

    def centres(self, latents: Tensor, embedding: Tensor) -> Tensor:
        """The inverse pass: (log10 eps, log10 p, cs^2) for latents (member, contour, draw, 3)."""
        return self.flow.transform(embedding).inv(latents)
