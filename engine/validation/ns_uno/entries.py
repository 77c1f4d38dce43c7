"""A mock star as an entry of a campaign."""

from typing import Any

from engine.observations.kinds import FittedStar, GaussianStar
from engine.observations.mixture import Mixture


def entry_of_parts(parts: list[tuple[float, GaussianStar]]) -> dict[str, Any]:
    if len(parts) == 1:
        return {key: float(x) for key, x in vars(parts[0][1]).items()}
    covariances = []
    for _, star in parts:
        a, b = float(star.sigma_mass_msun), float(star.sigma_radius_km)
        across = float(star.correlation) * a * b
        covariances.append(((a * a, across), (across, b * b)))
    means = tuple((float(star.mass_msun), float(star.radius_km)) for _, star in parts)
    weights = tuple(float(weight) for weight, _ in parts)
    return {"fit": FittedStar(Mixture(weights, means, tuple(covariances), (0, 0), (9, 40)))}
