"""Constants and unit conversions.

=========  ===================  ==========
Name       Quantity             Unit
=========  ===================  ==========
n          baryon density       fm^-3
eps, p     energy density,      MeV fm^-3
           pressure
mu         chemical potential   MeV
mass       gravitational mass   M_sun
radius     circumferential      km
=========  ===================  ==========

A name with `log_` is a natural logarithm, and one with `log10_` a decimal one.
Values are CODATA 2018 and the IAU 2015 nominal solar mass parameter.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

N0_FM3 = 0.16
HBAR_C_MEV_FM = 197.3269804
ATOMIC_MASS_MEV = 931.49410242
IRON_MASS_PER_BARYON_MEV = 930.4

_C_M_S = 299_792_458.0
_G_SI = 6.67430e-11
_MEV_FM3_IN_PA = 1.602176634e32

MSUN_IN_KM = 1.3271244e20 / _C_M_S**2 / 1e3
MEV_FM3_IN_DYN_CM2 = 10 * _MEV_FM3_IN_PA
MEV_FM3_IN_G_CM3 = _MEV_FM3_IN_PA / _C_M_S**2 / 1e3
MEV_FM3_IN_PER_KM2 = _MEV_FM3_IN_PA * _G_SI / _C_M_S**4 * 1e6
