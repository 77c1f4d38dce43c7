"""A set as it is read, and from there to solved draws."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.core.errors import InputError
from engine.core.tasks import Progress
from engine.core.threads import blocks, thread_map
from engine.core.units import Floats, Ints
from engine.draws.draws import Draws
from engine.draws.quantity import QUANTITIES, QUANTITY_KEY, SET_NUMBER
from engine.eos.attach import Crust
from engine.eos.regrid import Ragged
from engine.files.table import AmbiguityError
from engine.priors.solving import ACAUSAL, CRUST_ADVICE, ENDS_EARLY, NEEDS_CRUST, Solved

MOST_EOS = 250_000
MOST_BYTES = 4_000_000_000
BATCH = 1000
# Written beside exported tables: what the set holds.
ABOUT_FILE = "eoscope.json"


@dataclass(frozen=True)
class Members:
    """`read` gives some of the `count` EoS: as (eps, p, n), or as (M, R, Lambda) if `curves`.

    `numbers` are those that the set itself gives its EoS, and `holds` what it says that it holds.
    """

    layout: str
    count: int
    read: Callable[[slice], Ragged]
    curves: bool = False
    weight: Floats | None = None
    parameters: dict[str, Floats] = field(default_factory=dict)
    numbers: Ints | None = None
    holds: tuple[str, ...] = ()
    notes: Sequence[str] = ()


def solve_set(name: str, members: Members, crust: Crust, progress: Progress | None) -> Draws:
    """Every usable EoS, with notes on the others. Nothing is left out for being acausal."""
    count = members.count
    if not 0 < count <= MOST_EOS:
        raise InputError(f"{name}: {count:,} EoS: expected 1 to {MOST_EOS:,}")
    numbers = np.arange(count) if members.numbers is None else members.numbers
    weight = (
        np.ones(count) if members.weight is None else _checked_weights(name, members.weight, count)
    )
    own = {
        k: x
        for k, x in members.parameters.items()
        if QUANTITY_KEY.fullmatch(k) and k not in (*QUANTITIES, "weight")
    }
    parameters = {SET_NUMBER: numbers.astype(float), **own}
    columns: dict[str, Floats] = {
        "prior_weight": weight.astype(np.float32),
        "uniform": np.random.default_rng(0).random(count),
    }

    def work(part: slice) -> tuple[list[Draws], dict[str, Ints]]:
        raw = members.read(part)
        solved = Solved.of_curves(raw) if members.curves else Solved.of_tables(raw, crust)
        kept, counted = solved.kept([ACAUSAL, ENDS_EARLY])
        draws = solved.draws(
            kept,
            {k: x[part] for k, x in parameters.items()},
            **{k: x[part] for k, x in columns.items()},
        )
        return [draws.completed()] if len(kept) else [], {
            k: numbers[part][x] for k, x in counted.items()
        }

    parts: list[Draws] = []
    faults: dict[str, list[int]] = defaultdict(list)
    for done, (draws, counted) in enumerate(thread_map(work, blocks(count, BATCH)), 1):
        parts += draws
        for fault, found in counted.items():
            faults[fault] += found.tolist()
        if progress:
            progress(min(done * BATCH, count), count)
    if len(faults[NEEDS_CRUST]) > count / 100:
        raise AmbiguityError(
            f"{name}: its tables {NEEDS_CRUST}. {CRUST_ADVICE}", "crust", ("add", "none")
        )
    notes = [
        f"{'Kept' if fault in (ACAUSAL, ENDS_EARLY) else 'Left out'}: {len(found):,} of {count:,} "
        f"EoS that {fault}, such as number {found[0]}."
        for fault, found in faults.items()
        if found
    ]
    if not any(part.prior_weight.any() for part in parts):
        raise InputError(
            f"{name}: no EoS is usable. {' '.join(notes)} Check the columns and units."
        )
    return Draws.concatenate(parts, [*members.notes, *notes])


def _checked_weights(name: str, weight: Floats, count: int) -> Floats:
    if weight.shape != (count,):
        raise InputError(f"{name}: {weight.size:,} weights: expected one for each of {count:,} EoS")
    if (bad := np.flatnonzero(~((weight >= 0) & np.isfinite(weight)))).size:
        raise InputError(
            f"{name}: weight {bad[0] + 1} is {weight[bad[0]]:g}: expected finite weights of 0 or "
            "more, and not their logarithms"
        )
    if not weight.any():
        raise InputError(f"{name}: all weights are 0")
    return np.where(weight > 1e-30 * weight.max(), weight / weight.max(), 0)


def trailing_number(name: str) -> int | None:
    found = re.search(r"(\d{1,9})\D*$", name)
    return int(found[1]) if found else None
