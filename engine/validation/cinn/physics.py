"""How often raw draws break causality or stability, with and without the penalty."""

import numpy as np

from engine.core.units import Floats
from engine.inference.central.draws import is_physical
from engine.neural.cinn.model import Cinn
from engine.neural.cinn.network import CinnEnsemble
from engine.neural.cinn.train import ARCHITECTURE, RECIPES, fit_model
from engine.report.charts import Study, TextTable
from engine.validation.cinn.bench import STEPS_A_UNIT, TEST_SEED, ContourBench


def violation_study(bench: ContourBench) -> Study:
    steps = bench.sizes.twin_steps
    found = {
        "shipped": ("The ensemble, with PIR", _rates(bench.draws)),
        "with_pir": ("A twin with PIR", _rates(bench.draws_of(_twin(bench, "default")))),
        "without_pir": ("A twin without", _rates(bench.draws_of(_twin(bench, "no-pir")))),
    }
    rows = [[label, *(f"{x:.4%}" for x in rates)] for label, rates in found.values()]
    return Study(
        key="violations",
        title="Unphysical draws",
        caption="The share of raw draws that the filter removes, over the contours of the coverage "
        f"test; none reaches a result. The twins are single networks trained for {steps:,} steps "
        "from one seed on the same batches. Only the physics-informed penalty (PIR) differs.",
        tables=[
            TextTable(header=["", "cs² < 0", "cs² > 1", "p > ε", "Any", "Worst contour"], rows=rows)
        ],
        scores={key: rates[3] for key, (_, rates) in found.items()},
    )


def _rates(raw: Floats) -> list[float]:
    (log_eps, log_p, cs2), broken = np.moveaxis(raw, -1, 0), ~is_physical(raw)
    shares = [x.mean() for x in (cs2 < 0, cs2 > 1, log_p > log_eps, broken)]
    return [float(x) for x in (*shares, broken.mean(axis=1).max())]


def _twin(bench: ContourBench, configuration: str) -> CinnEnsemble:
    model = Cinn(**ARCHITECTURE | {"members": 1}).to(bench.network.device)
    held_out = bench.simulator.examples(256, 8, np.random.default_rng(TEST_SEED + 1))

    def count(step: int, steps: int) -> None:
        bench.tally.add(int(step % STEPS_A_UNIT == 0))

    recipe, steps = RECIPES[configuration], bench.sizes.twin_steps
    fit_model(model, bench.simulator, held_out, recipe, steps, 0, progress=count)
    return CinnEnsemble(model)
