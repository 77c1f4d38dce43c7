"""SOAP (Vyas et al. 2024, arXiv:2409.11321): Adam in the eigenbasis of each layer's gradients.

These small networks fit a smooth function to high precision, where curvature slows plain Adam.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _MEMORY = 0.95, 0.99
_GATHER_EVERY, _TURN_EVERY, _FIRST_TURNS = 4, 40, 10
_LONGEST_STEP = 3.0  # `square` lags behind a basis that has just turned


class Soap(torch.optim.Optimizer):
    """A parameter's last two axes are a matrix. Those of one shape are stepped as one batch.

    A bias gets plain Adam, and a side longer than `widest` is not turned.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], widest: int = 1024) -> None:
        self.widest = widest
        by_shape = defaultdict(list)
        for parameter in parameters:
            by_shape[parameter.shape].append(parameter)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": 1e-3})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            parameters = group["params"]
            gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in parameters]
            matrices = torch.cat(
                [x.reshape(-1, *torch.atleast_2d(x).shape[-2:]) for x in gradients]
            )
            update = _update(self.state[parameters[0]], matrices, self.widest)
            for parameter, part in zip(parameters, update.chunk(len(parameters)), strict=True):
                parameter.sub_(part.view_as(parameter), alpha=group["lr"])


def _update(state: dict[str, Tensor], gradient: Tensor, widest: int) -> Tensor:
    """Adam's step, for `gradient` (matrix, rows, columns)."""
    if not state:
        state.update(step=torch.zeros(()), mean=0 * gradient, square=0 * gradient)
    step = int(state["step"])
    state["step"] += 1
    sides = [
        side
        for side, size in zip(("rows", "columns"), gradient.shape[1:], strict=True)
        if 1 < size <= widest and gradient.shape[1] > 1
    ]

    def turned(x: Tensor, back: bool = False) -> Tensor:
        for side in sides:
            basis = state[f"{side}_basis"].mT if back else state[f"{side}_basis"]
            x = basis.mT @ x if side == "rows" else x @ basis
        return x

    if step % _GATHER_EVERY == 0 or step < _FIRST_TURNS:
        for side in sides:
            outer = gradient @ gradient.mT if side == "rows" else gradient.mT @ gradient
            state[side] = state[side].lerp_(outer, 0.03) if step else outer
    if step % _TURN_EVERY == 0 or step < _FIRST_TURNS:
        mean = turned(state["mean"], back=True) if step else state["mean"]
        for side in sides:
            size = state[side].diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-30
            # The ridge keeps the basis defined where units are dead.
            spread = state[side] / size + 1e-5 * torch.eye(state[side].shape[1], device=size.device)
            state[f"{side}_basis"] = (
                torch.linalg.qr(spread @ state[f"{side}_basis"]).Q
                if step
                else torch.linalg.eigh(spread).eigenvectors.flip(2)
            ).contiguous()
        state["mean"] = turned(mean)
    gradient = turned(gradient)
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].mul_(_MEMORY).addcmul_(gradient, gradient, value=1 - _MEMORY)
    ratio = state["mean"] / state["square"].sqrt().add_(1e-8)
    ratio *= (1 - _MEMORY ** (step + 1)) ** 0.5 / (1 - _MOMENTUM ** (step + 1))
    return turned(ratio.clamp_(-_LONGEST_STEP, _LONGEST_STEP), back=True)
