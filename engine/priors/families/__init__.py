"""Our own families of EoS. Each module here, but `core`, defines one as `FAMILY`."""

from engine.core.errors import InputError, one_of
from engine.priors.families import gp, hybrid, polytrope, sosi
from engine.priors.family import Family
from engine.priors.mixture import FamilyMixture

FAMILIES = {module.FAMILY.name: module.FAMILY for module in (gp, polytrope, sosi, hybrid)}
MIXTURE = FamilyMixture(
    "mixture",
    "Four families in equal shares",
    tuple(FAMILIES[name] for name in ("gp", "polytrope", "sosi", "hybrid")),
)


def find_family(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"prior {name!r}: {one_of(name, FAMILIES)}")
    return FAMILIES[name]
