"""Keeping torch to one thread, where our own threads split the work."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from engine.core.threads import thread_map

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def one_thread() -> Iterator[None]:
    """Torch's threads spin while they wait for a busy core, and their number alters its rounding.

    The setting belongs to the calling thread, and is also the default of new ones.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def inference_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`thread_map` for passes through a network."""
    return list(thread_map(torch.inference_mode()(one_thread()(function)), items))
