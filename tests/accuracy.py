"""Errors of the library's coarse solutions, against the same tables solved finely."""

import numpy as np

from engine.eos.tables import Eos
from engine.stars.single import solve_eos


def draw_errors(draws):
    """(draw, 3): relative errors in Mmax, and the worst in R and Lambda from 1 M_sun to 0.98 Mmax.

    R(M) is vertical at the ends of twin branches, so their outer 0.5% in mass is left out.
    """
    errors = np.zeros((len(draws.uniform), 3))
    for draw, row in enumerate(errors):
        n, eps, p = (column[draw] for column in vars(draws.tables).values())
        fine = solve_eos(Eos.from_rows("", eps, p, n)).curves
        coarse, mmax = draws.curves.take(np.array([draw])), fine.mass_msun.max()
        row[0] = abs(coarse.mass_msun.max() / mmax - 1)
        for branch in fine.branches(0):
            mass = fine.mass_msun[branch]
            used = (mass > max(1, 1.005 * mass[0])) & (mass < min(0.98 * mmax, 0.995 * mass[-1]))
            radius = (
                coarse.at(coarse.radius_km, mass[used]).values / fine.radius_km[branch][used] - 1
            )
            tides = coarse.at(coarse.log_lambda, mass[used]).values - fine.log_lambda[branch][used]
            worst = [
                np.nan_to_num(abs(x), nan=1).min(axis=0).max(initial=0) for x in (radius, tides)
            ]
            row[1:] = np.maximum(row[1:], worst)
    return errors
