"""A seeded `map` that gives the same results on this machine and on a Dask cluster."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from engine.core.errors import EoscopeError, InputError
from engine.core.tasks import Cancel, stop_if

T = TypeVar("T")
R = TypeVar("R")
Work = Callable[[T, np.random.Generator, Cancel], R]

_CONNECT_S = 5
_POLL_S = 0.02


def seeded_map(
    work: Work[T, R],
    items: Iterable[T],
    seed: int = 0,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    cancel: Cancel = None,
) -> list[R]:
    """`work(item, generator, cancel)` for each item, in order.

    An item's generator depends only on `seed` and its place in the list, so it does not matter
    where an item runs, or that it runs again because its worker died. Without a `scheduler`
    address the items run one after another in the caller's thread, so `work` may use
    `thread_map`. On a cluster `work` and the items must pickle, and `work` gets None for `cancel`.
    """
    listed = list(items)
    report = progress or (lambda done, total: None)
    if scheduler is not None:
        return _on_cluster(work, listed, seed, scheduler, report, cancel)
    results = []
    for index, item in enumerate(listed):
        stop_if(cancel)
        report(index, len(listed))
        results.append(_run(work, item, seed, index, cancel))
    report(len(listed), len(listed))
    return results


def _run(work: Work[T, R], item: T, seed: int, index: int, cancel: Cancel = None) -> R:
    sequence = np.random.SeedSequence(seed, spawn_key=(index,))
    return work(item, np.random.default_rng(sequence), cancel)


def _on_cluster(
    work: Work[T, R],
    items: list[T],
    seed: int,
    scheduler: str,
    report: Callable[[int, int], None],
    cancel: Cancel,
) -> list[R]:
    try:
        import distributed
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'eoscope[cluster]'") from None
    if not scheduler.strip():  # Dask would fall back on its configuration, or start a cluster
        raise InputError("scheduler '': expected an address such as tcp://host:8786")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"scheduler {scheduler!r}: expected a running Dask scheduler, at an address such as "
            f"tcp://host:8786 ({error})"
        ) from None
    with client:  # closing it withdraws whatever has not run
        futures = [
            client.submit(_run, work, item, seed, index, pure=False)
            for index, item in enumerate(items)
        ]
        waiting = futures
        try:
            while waiting:
                stop_if(cancel)
                report(len(items) - len(waiting), len(items))
                time.sleep(_POLL_S)
                # Raises the first error. A result lost with its worker is computed again.
                client.gather([each for each in futures if each.status in ("error", "cancelled")])
                waiting = [each for each in futures if each.status != "finished"]
            results: list[R] = client.gather(futures)
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise EoscopeError(f"the cluster at {scheduler} gave up: {error}") from None
    report(len(items), len(items))
    return results
