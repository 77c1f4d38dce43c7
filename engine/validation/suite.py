"""Running a model's studies, here or on a cluster."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from engine.core.cluster import seeded_map
from engine.core.errors import InputError, one_of
from engine.core.tasks import Progress, watched
from engine.neural.weights import load_card
from engine.report.charts import Study
from engine.validation.results import Report, Size


class Tally:
    """Counts work towards `total` for a progress callback, and stops it when cancelled."""

    def __init__(
        self, total: int, progress: Progress | None = None, cancel: threading.Event | None = None
    ) -> None:
        self.done, self.total, self._report = 0, total, watched(progress, cancel)

    def add(self, units: int = 1) -> None:
        """Raises `Cancelled` once the event is set."""
        self.done += units
        self._report(min(self.done, self.total), self.total)

    def each(self, count: int) -> Iterable[int]:
        """`range(count)`, counting one unit an item."""
        for index in range(count):
            yield index
            self.add()


Studies = Callable[[Iterable[int], Tally], list[Study]]


@dataclass(frozen=True)
class Suite:
    """A model's studies. `studies(size, weights, parts, tally)` runs some of its `parts`."""

    model: str
    title: str
    studies: Callable[[Size, Path | None, Iterable[int], Tally], list[Study]]
    parts: int

    def run(
        self,
        size: Size = "quick",
        progress: Progress | None = None,
        cancel: threading.Event | None = None,
        weights: Path | None = None,
        scheduler: str | None = None,
    ) -> Report:
        """Test the weights in a folder, by default the shipped ones. May raise `Cancelled`."""
        if size not in get_args(Size):
            raise InputError(f"size {size!r}: {one_of(size, get_args(Size))}")
        started, card = time.perf_counter(), load_card(self.model, weights)
        studies = partial(self.studies, size, weights)
        found = run_parts(studies, range(self.parts), scheduler, progress, cancel)
        return Report(
            model=self.model,
            title=self.title,
            size=size,
            command=f"eoscope validate {self.model}" + (" --quick" if size == "quick" else ""),
            weights_sha256=card.sha256,
            seconds=round(time.perf_counter() - started, 1),
            studies=found,
        )


def run_parts(
    studies: Studies,
    parts: Iterable[int],
    scheduler: str | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> list[Study]:
    """The studies of `parts`: here in one go, or on a Dask cluster with one task a part."""
    if scheduler is not None:
        found = seeded_map(partial(_run_part, studies), parts, 0, scheduler, progress, cancel)
        return [study for part in found for study in part]
    tally = Tally(0, progress, cancel)
    done = _on_one_thread(studies, parts, tally)
    tally.add(tally.total)  # some cases are skipped, so the count can fall short
    return done


def _run_part(studies: Studies, part: int, *unused: object) -> list[Study]:
    return _on_one_thread(studies, [part], Tally(0))


def _on_one_thread(studies: Studies, parts: Iterable[int], tally: Tally) -> list[Study]:
    from engine.neural.threads import one_thread  # torch is slow to import

    with one_thread():
        return studies(parts, tally)
