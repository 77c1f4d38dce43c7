"""What every nuclear model computes."""

from dataclasses import dataclass
from typing import Protocol

from engine.core.units import Floats


@dataclass(frozen=True)
class Matter:
    """Neutral, beta-equilibrated matter. `fractions` are each baryon's share of `n_fm3`."""

    n_fm3: Floats
    eps_mev_fm3: Floats
    p_mev_fm3: Floats
    fractions: dict[str, Floats]


class NuclearModel(Protocol):
    def beta_equilibrium(self, n_fm3: Floats) -> Matter:
        """Uniform matter with leptons, at rising densities that start near saturation."""

    def binding_mev(self, n_fm3: float, proton_fraction: float) -> float:
        """Energy per baryon less the rest mass, without leptons, near saturation."""
