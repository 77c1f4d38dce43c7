"""Is the posterior calibrated? Coverage, its error, rank histograms and a joint test."""

import numpy as np

from engine.core.units import Floats
from engine.draws.grids import NS_UNO_N_FM3
from engine.draws.quantities import DENSITY
from engine.report.charts import Chart, Series, Study, TextTable
from engine.simulation.clouds import Clouds
from engine.validation import calibration
from engine.validation.calibration import LEVELS
from engine.validation.ns_uno.trials import METHODS, Bench, Pair, blind_campaigns, percent

DRAWS = 48
_BINS = 16
_NINETY = np.array([0.9])


def blind_outcomes(bench: Bench, prior: str, count: int) -> Pair:
    generator = bench.generator("calibration", prior)
    halves = [blind_campaigns(count // 2, realistic, generator) for realistic in (True, False)]
    return bench.by_both(bench.blind(prior, Clouds.concatenate(halves), generator), DRAWS)


def calibration_studies(bench: Bench, count: int) -> list[Study]:
    pairs = {prior: blind_outcomes(bench, prior, count) for prior in bench.priors}
    table, scores = calibration_table(pairs)
    cases = min(len(network.cases) for network, _ in pairs.values())
    return [
        Study(
            key="coverage",
            title="Coverage",
            caption=f"How often the true pressure lies inside each credible interval, averaged "
            f"over the 20 densities, for {cases:,} mock campaigns of unseen EoS for each prior. "
            "Half have 1–8 realistic stars and half 5–40 narrow ones; masses are chosen blind to "
            "the EoS. The band is the 95% sampling range at one density.",
            charts=[coverage_chart(*item) for item in pairs.items()],
            tables=[table],
            scores=scores,
        ),
        Study(
            key="cce",
            title="Calibration error against density",
            caption="The mean over the levels 5–95% of |coverage − nominal| / nominal. A perfect "
            f"posterior shows {percent(calibration.chance_error(cases))} by chance. The paper "
            "reports mostly under 10%, and under about 20% everywhere.",
            charts=[error_chart(*item) for item in pairs.items()],
        ),
        Study(
            key="ranks",
            title="Rank histograms",
            caption="The posterior's share below the true pressure, at all densities together. "
            "Flat is right; a slope is a bias, a U too narrow a band, and a hump too wide a one.",
            charts=[rank_chart(*item) for item in pairs.items()],
        ),
        Study(
            key="tarp",
            title="Joint test (TARP)",
            caption="Coverage of all 20 pressures at once, by balls around random prior draws.",
            charts=[joint_chart(*item) for item in pairs.items()],
        ),
    ]


def calibration_table(pairs: dict[str, Pair]) -> tuple[TextTable, dict[str, float]]:
    rows = []
    scores: dict[str, float] = {}
    for prior, pair in pairs.items():
        for (label, role), outcomes in zip(METHODS, pair, strict=True):
            error = calibration.calibration_error(outcomes.ranks)
            found = {
                "cce_mean": error.mean(),
                "cce_worst": error.max(),
                "coverage90": calibration.coverage(outcomes.ranks, _NINETY).mean(),
                "tarp_gap": abs(calibration.joint_coverage(outcomes.joint_ranks) - LEVELS).max(),
            }
            rows.append([f"{prior}, {label}", *map(percent, found.values())])
            scores |= {f"{prior}.{role}.{key}": float(x) for key, x in found.items()}
    header = ["", "CCE, mean", "CCE, worst density", "Inside the 90% band", "TARP, largest gap"]
    return TextTable(header=header, rows=rows), scores


def _lines(x: Floats, values: list[Floats]) -> list[Series]:
    return [
        Series(label=label, x=x, y=y, role=role)
        for (label, role), y in zip(METHODS, values, strict=True)
    ]


def _perfect(x: Floats, share: Floats, cases: int) -> Series:
    low, high = calibration.sampling_band(share, cases)
    return Series(
        label="perfect", x=x, y=share, low=low, high=high, role="reference", style="dashed"
    )


def _against_nominal(title: str, cases: int, found: list[Floats]) -> Chart:
    series = [_perfect(LEVELS, LEVELS, cases), *_lines(LEVELS, found)]
    return Chart(title=title, x_label="Nominal coverage", y_label="Coverage", series=series)


def coverage_chart(title: str, pair: Pair) -> Chart:
    found = [calibration.coverage(each.ranks).mean(axis=1) for each in pair]
    return _against_nominal(title, len(pair[0].cases), found)


def joint_chart(title: str, pair: Pair) -> Chart:
    found = [calibration.joint_coverage(each.joint_ranks) for each in pair]
    return _against_nominal(title, len(pair[0].cases), found)


def error_chart(title: str, pair: Pair) -> Chart:
    level = np.full(len(NS_UNO_N_FM3), 100 * calibration.chance_error(len(pair[0].cases)))
    chance = Series(label="chance", x=NS_UNO_N_FM3, y=level, role="reference", style="dashed")
    found = _lines(NS_UNO_N_FM3, [100 * calibration.calibration_error(each.ranks) for each in pair])
    return Chart(title=title, x_label=DENSITY.label, y_label="CCE (%)", series=[chance, *found])


def rank_chart(title: str, pair: Pair) -> Chart:
    centres = (np.arange(_BINS) + 0.5) / _BINS
    found = _lines(centres, [calibration.rank_histogram(each.ranks, _BINS) for each in pair])
    series = [
        _perfect(centres, np.full(_BINS, 1 / _BINS), len(pair[0].cases)),
        *(line.model_copy(update={"style": "steps"}) for line in found),
    ]
    return Chart(title=title, x_label="Rank of the truth", y_label="Share", series=series)
