"""Where the network has been trained and tested, and so where it may answer."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from engine.core.errors import NoAnswerError
from engine.core.units import Floats
from engine.neural.ns_uno import examples
from engine.neural.ns_uno.encoders import Waves
from engine.neural.threads import one_thread
from engine.observations.likelihood import Observation
from engine.simulation import mocks
from engine.simulation.clouds import Clouds

ADVICE = "The exact method has no such limit."
_SLACK = 1 + 1e-3  # for a value on a limit, after rounding


def check_range(stars: Sequence[Observation], clouds: Clouds) -> None:
    """Raise `NoAnswerError` unless every star is of a kind that training included."""
    if len(stars) > examples.MAX_STARS:
        raise NoAnswerError(
            f"NS-UNO is validated for up to {examples.MAX_STARS} stars with a radius, and this "
            f"campaign has {len(stars)}. {ADVICE}"
        )
    centre, root = clouds.moments()
    sigma_radius_km = np.hypot(root[:, 1], root[:, 2])
    for what, unit, values, (low, high) in [
        ("mass", " M☉", centre[:, 0], examples.MASS_MSUN),
        ("mass error", " M☉", root[:, 0], examples.SIGMA_MASS_MSUN),
        ("radius error", " km", sigma_radius_km, examples.SIGMA_RADIUS_KM),
        ("correlation size", "", abs(root[:, 1]) / sigma_radius_km, (0, examples.MAX_CORRELATION)),
    ]:
        for star, value in zip(stars, values, strict=True):
            if not low / _SLACK <= value <= high * _SLACK:
                raise NoAnswerError(
                    f"{star.name} has a {what} of {value:.3g}{unit}, and NS-UNO is validated from "
                    f"{low:g} to {high:g}{unit}. {ADVICE}",
                    (star.name,),
                )
    for star, irregularity in zip(stars, _irregularity(clouds), strict=True):
        if irregularity and irregularity > _most_irregular():
            raise NoAnswerError(
                f"{star.name} is further from a Gaussian in shape than the observations that "
                f"NS-UNO was trained on. {ADVICE}",
                (star.name,),
            )


@torch.inference_mode()
@one_thread()
def _irregularity(clouds: Clouds) -> Floats:
    """Each star's distance from a Gaussian, by its characteristic function."""
    return Waves()(clouds).norm(dim=1).numpy()


@cache
def _most_irregular() -> float:
    shapes = mocks.shapes(np.array([5000]), np.ones(5000, bool), np.random.default_rng(0))
    return float(np.quantile(_irregularity(shapes), 0.995))
