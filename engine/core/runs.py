"""Runs of unequal length, stored end to end."""

from collections.abc import Sequence

import numpy as np

from engine.core.units import Ints


def offsets(counts: Ints | Sequence[int]) -> Ints:
    """Where each of several runs begins, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def owners(first: Ints) -> Ints:
    """For each item of the runs that begin at `first`, the number of its run."""
    return np.repeat(np.arange(len(first) - 1), np.diff(first))


def gathered(first: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The offsets of these runs once gathered, and their items."""
    counts = first[runs + 1] - first[runs]
    start = offsets(counts)
    return start, np.repeat(first[runs] - start[:-1], counts) + np.arange(start[-1])
