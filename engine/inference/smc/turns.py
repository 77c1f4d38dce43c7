"""Refinements take turns, since each one uses every core."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from engine.core.tasks import Cancel, stop_if

_queue: deque[object] = deque()
_changed = threading.Condition()


@contextmanager
def turn(cancel: Cancel) -> Iterator[None]:
    """Wait until the refinements that were asked for earlier are done."""
    place = object()
    try:
        with _changed:
            _queue.append(place)
            while _queue[0] is not place:
                stop_if(cancel)
                _changed.wait(0.05)
        yield
    finally:
        with _changed:
            _queue.remove(place)
            _changed.notify_all()
