"""Where the network has been trained and tested, and so where it may answer."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from engine.core.errors import NoAnswerError
from engine.core.threads import blocks
from engine.core.units import Floats
from engine.draws.draws import Draws
from engine.neural.ns_uno import examples
from engine.neural.ns_uno.encoders import Waves
from engine.neural.threads import one_thread
from engine.observations.likelihood import FLAT, Observation
from engine.priors.families import FAMILIES
from engine.priors.sampling import sample_family
from engine.simulation import mocks
from engine.simulation.clouds import Clouds

ADVICE = "The exact method has no such limit."
_PRIOR_DRAWS, _ENOUGH_DRAWS = 4000, 250
_OUTSIDE_SIGMAS = 3.0
_SLACK = 1 + 1e-3  # for a value on a limit, after rounding


def check_range(stars: Sequence[Observation], clouds: Clouds, prior: str) -> None:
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
        if all(
            _shortfall(star, _prior_draws(prior), some).min() > _OUTSIDE_SIGMAS**2 / 2
            for some in blocks(_PRIOR_DRAWS, _ENOUGH_DRAWS)
        ):
            raise NoAnswerError(
                f"{star.name} lies beyond the stars that NS-UNO was trained on: {_PRIOR_DRAWS:,} "
                f"draws of the {prior} prior all miss it by more than {_OUTSIDE_SIGMAS:g}σ.",
                (star.name,),
            )


def check_fit(stars: Sequence[Observation], draws: Draws) -> None:
    """Raise `NoAnswerError` if the network's draws fit the stars worse than they fit mocks.

    All its training campaigns came from one EoS each, so it has never seen stars in conflict.
    """
    if not stars:
        return
    some = blocks(len(draws), _ENOUGH_DRAWS)[0]
    misses = np.quantile([_shortfall(star, draws, some) for star in stars], 0.5, 1, method="lower")
    # A star's median shortfall is about half a chi^2 of one degree of freedom, plus a little.
    if misses.max() > 10 or misses.sum() > len(stars) + 2.5 * math.sqrt(len(stars)) + 4:
        name = stars[int(misses.argmax())].name
        raise NoAnswerError(
            f"NS-UNO finds no EoS that fits these stars together, and misses {name} the most. "
            f"It is validated only for stars that agree with one another and with the prior.",
            (name,),
        )


def _shortfall(star: Observation, draws: Draws, some: slice) -> Floats:
    """How far each draw's ln L is below that of a curve through the star's middle."""
    return star.likelihood.ideal_log_likelihood - FLAT.log_likelihood(
        star.likelihood, draws.take(some)
    )


@cache
def _prior_draws(prior: str) -> Draws:
    return sample_family(FAMILIES[prior], _PRIOR_DRAWS, examples.TRAINING_SEED)


@torch.inference_mode()
@one_thread()
def _irregularity(clouds: Clouds) -> Floats:
    """Each star's distance from a Gaussian, by its characteristic function."""
    return Waves()(clouds).norm(dim=1).numpy()


@cache
def _most_irregular() -> float:
    shapes = mocks.shapes(np.array([5000]), np.ones(5000, bool), np.random.default_rng(0))
    return float(np.quantile(_irregularity(shapes), 0.995))
