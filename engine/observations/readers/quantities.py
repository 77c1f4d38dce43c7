"""What masses and radii look like: to find their columns, and to refuse wrong ones."""

from dataclasses import dataclass

import numpy as np

from engine.core.errors import InputError
from engine.core.units import Floats, Ints
from engine.files import Table

_SAMPLED_ROWS = 5000


@dataclass(frozen=True)
class StarColumn:
    """A column is taken for it if its median is `usual`, and accepted if that is `possible`.

    No single value may be outside `limits`. `other_units` give the size of our unit in each.
    """

    name: str
    unit: str
    usual: tuple[float, float]
    possible: tuple[float, float]
    limits: tuple[float, float]
    other_units: tuple[tuple[str, float], ...]

    def resembles(self, values: Floats) -> bool:
        low, median, high = percentiles(values, (2, 50, 98))
        return self.usual[0] < median < self.usual[1] and low > median / 8 and high < 3 * median

    def other_unit(self, values: Floats) -> str | None:
        return next(
            (unit for unit, size in self.other_units if self.resembles(values / size)), None
        )

    def check_unit(self, table: Table, index: int) -> None:
        """Refuse a column that as a whole is something else."""
        values = table.columns[index]
        (median,) = percentiles(values, (50,))
        if np.isnan(median):
            table.finite(index)
        if not self.possible[0] < median < self.possible[1]:
            unit = self.other_unit(values)
            hint = f"It seems to be in {unit}: convert it." if unit else "Is it the right column?"
            raise InputError(
                f"{table.name}: the {self.name} in {table.describe(index)} is about {median:.5g}; "
                f"expected {self.possible[0]:g} to {self.possible[1]:g} {self.unit}. {hint}"
            )

    def column(self, table: Table, index: int, rows: Ints | slice = np.s_[:]) -> Floats:
        """The column, whose `rows` must all be within the limits."""
        self.check_unit(table, index)
        values, (low, high) = table.columns[index], self.limits
        good = np.ones(len(values), bool)
        good[rows] = (values[rows] > low) & (values[rows] < high)
        expected = f"a {self.name} between {low:g} and {high:g} {self.unit}"
        table.require(index, good, expected)
        return values


MASS_COLUMN = StarColumn(
    "mass", "M☉", (0.45, 3.2), (0.1, 4), (0, 10), (("kg", 1.988e30), ("g", 1.988e33))
)
RADIUS_COLUMN = StarColumn(
    "radius", "km", (7, 22), (4, 40), (0, 100), (("metres", 1e3), ("cm", 1e5))
)


def percentiles(values: Floats, percents: tuple[float, ...]) -> list[float]:
    """Rough ones, from finite values spread over the column; NaN if it has none."""
    some = values[:: len(values) // _SAMPLED_ROWS + 1]
    some = some[np.isfinite(some)]
    return np.percentile(some, percents).tolist() if len(some) else [np.nan] * len(percents)


def is_whole(values: Floats) -> bool:
    return not (values > np.floor(values)).any()


def has_few_values(values: Floats) -> bool:
    return len(np.unique(values[:: len(values) // _SAMPLED_ROWS + 1])) <= min(5, len(values) // 4)


def is_counter(values: Floats) -> bool:
    """Row numbers, perhaps of a thinned or shuffled table."""
    if not is_whole(values) or len(values) < 3:
        return False
    return bool((np.diff(values) > 0).all() or len(np.unique(values)) == len(values) >= 10)


def check_spread(name: str, what: str, values: Floats, weight: Floats) -> None:
    mean = np.average(values, weights=weight)
    if not np.average((values - mean) ** 2, weights=weight) > (1e-7 * mean) ** 2:
        raise InputError(
            f"{name}: the {what} has no spread: all the weight is at {mean:.6g}. "
            "Expected a posterior, or enter the value with its error by hand."
        )
