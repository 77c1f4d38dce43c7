"""The paper's studies of what to observe: which masses, how many stars, and how precisely."""

import numpy as np

from engine.core.units import Floats, Ints
from engine.neural.ns_uno.nodes import PAPER_NODES
from engine.report.charts import Chart, Series, Study, TextTable
from engine.simulation import mocks
from engine.validation.ns_uno.accuracy import band_series, pressure_chart
from engine.validation.ns_uno.trials import METHODS, Bench, Cases, Pair, percent

WINDOWS_MSUN = [(1.0, 1.4), (1.4, 1.8), (1.0, 1.8), (1.8, None), (1.4, None), (1.0, None)]
NUMBERS = (5, 10, 20, 40, 50, 100)
SCALES = (1.0, 1.5, 2.0, 2.5, 3.0)
SIX_MASSES_MSUN = {
    "near 1.1 M☉": np.linspace(1.05, 1.15, 6),
    "near 2.0 M☉": np.linspace(1.9, 2.0, 6),
    "spread out": np.linspace(1.1, 2.0, 6),
}
_BAND_DRAWS, _CELL_DRAWS = 2000, 120
_PAPER_PRIORS = ("gp", "polytrope")


def paper_priors(bench: Bench) -> list[str]:
    return [prior for prior in bench.priors if prior in _PAPER_PRIORS]


def _cases(bench: Bench, prior: str, truths: Ints, mass_msun: Floats, purpose: str) -> Cases:
    """Narrow observations of true masses (case, star)."""
    generator = bench.generator(purpose, prior)
    clouds = mocks.narrow_clouds(np.full(len(truths), mass_msun.shape[1]), generator)
    return bench.chosen(prior, truths, clouds, mass_msun.ravel(), generator)


def _against_truth(title: str, pair: Pair) -> Chart:
    """The first case's bands."""
    cases = pair[0].cases
    series = [
        band_series(label, each.band[0], role)
        for (label, role), each in zip(METHODS, pair, strict=True)
    ]
    truth, highest = np.exp(cases.log_p[0]), [cases.mocks.highest_n_fm3[0]] * 2
    series += [
        Series(label="truth", x=series[0].x, y=truth, role="truth"),
        Series(
            label="highest central density",
            x=highest,
            y=truth[[0, -1]],
            role="reference",
            style="dashed",
        ),
    ]
    return pressure_chart(title, series)


def reconstruction_study(bench: Bench) -> Study:
    charts = []
    for prior in bench.priors:
        truth = bench.heavy_draws(prior, 1, bench.generator("one", prior))
        cases = _cases(bench, prior, truth, SIX_MASSES_MSUN["spread out"][None], "one")
        charts.append(_against_truth(prior, bench.by_both(cases, _BAND_DRAWS)))
    return Study(
        key="reconstruction",
        title="One reconstruction",
        caption="A random unseen EoS of each prior, and the 90% bands from six narrow stars. Above "
        "the highest central density observed, the band is mostly prior.",
        charts=charts,
    )


def mass_range_study(bench: Bench, count: int) -> Study:
    prior = bench.priors[0]
    truths = bench.heavy_draws(prior, count, bench.generator("range"))
    charts, rows, widths = [], [], {}
    for name, masses in SIX_MASSES_MSUN.items():
        one = _cases(bench, prior, truths[:1], masses[None], "range")
        charts.append(_against_truth(f"Six stars {name}", bench.by_both(one, _BAND_DRAWS)))
        many = _cases(bench, prior, truths, np.tile(masses, (count, 1)), "range")
        pair = bench.by_both(many, _CELL_DRAWS)
        found = [float((each.band[:, 2] - each.band[:, 0]).mean() / np.log(10)) for each in pair]
        residuals = [percent(float(np.median(each.residuals()))) for each in pair]
        rows.append([name, *(f"{x:.3f}" for x in found), *residuals])
        widths[name] = found[0]
    header = ["Six stars", "90% width (dex)", "exact", "Residual", "exact"]
    return Study(
        key="mass_range",
        title="Mass range",
        caption=f"One unseen {prior} EoS observed in three ways, and the averages over {count} of "
        f"them. The narrowest band comes from stars {min(widths, key=widths.__getitem__)}.",
        charts=charts,
        tables=[TextTable(header=header, rows=rows)],
    )


def number_study(bench: Bench, count: int) -> Study:
    charts, tables = [], []
    names = [f"{low}–{high or 'Mmax'}" for low, high in WINDOWS_MSUN]
    for prior in paper_priors(bench):
        generator = bench.generator("number", prior)
        truths = bench.heavy_draws(prior, count, generator)
        mmax_msun = bench.truths(prior).mmax_msun[truths, None]
        values = np.empty((2, len(WINDOWS_MSUN), len(NUMBERS)))
        for row, column in np.ndindex(values.shape[1:]):
            low, high = WINDOWS_MSUN[row]
            masses = generator.uniform(low, high or mmax_msun, (count, NUMBERS[column]))
            found = bench.by_network(_cases(bench, prior, truths, masses, "number"), _CELL_DRAWS)
            values[:, row, column] = [np.nanmedian(found.residuals(f)) for f in (False, True)]
        for kind, grid in zip(("full", "filtered"), values, strict=True):
            title, columns = f"{prior}, {kind}", [str(number) for number in NUMBERS]
            charts.append(
                Chart(
                    title=title,
                    kind="heatmap",
                    x_label="Stars",
                    y_label="Masses (M☉)",
                    columns=columns,
                    rows=names,
                    values=list(100 * grid),
                    value_label="Residual (%)",
                )
            )
            rows = [[name, *map(percent, row)] for name, row in zip(names, grid, strict=True)]
            tables.append(TextTable(title=title, header=["Masses (M☉)", *columns], rows=rows))
    return Study(
        key="number_range",
        title="Number and range",
        caption=f"NS-UNO's median residual for the same {count} unseen EoS in every cell, with "
        "narrow stars spread evenly over each window of mass.",
        charts=charts,
        tables=tables,
    )


def wider_errors_study(bench: Bench, count: int) -> Study:
    series, rows = [], []
    for prior in bench.priors:
        truths = bench.truths(prior)
        densities = []
        for scale in SCALES:
            bench.tally.add()
            generator = bench.generator("wider", prior)  # the same mocks, but for their scale
            draws, counts = bench.heavy_draws(prior, count, generator), np.full(count, 10)
            masses = mocks.paper_masses_msun(counts, truths.mmax_msun[draws], generator)
            wider = np.tile([scale, 0, scale], (len(masses), 1))
            clouds = mocks.narrow_clouds(counts, generator).stretched(wider)
            seen = bench.chosen(prior, draws, clouds, masses, generator).mocks
            each = bench.network.log_density(seen.clouds, prior, truths.log_p[seen.draw])
            densities.append(each[:, : PAPER_NODES[-1] + 1].sum(axis=1))
        low, median, high = np.quantile(np.array(densities) - densities[0], [0.25, 0.5, 0.75], 1)
        series.append(Series(label=prior, x=SCALES, y=median, low=low, high=high))
        rows.append([prior, *(f"{x:.2f}" for x in median)])
    label = "Change in ln q of the truth"
    return Study(
        key="wider_errors",
        title="Wider errors",
        caption=f"The log posterior density of the true EoS as the errors of ten narrow stars "
        f"grow: median and quartiles of its change, over {count:,} unseen EoS of each prior.",
        charts=[Chart(title=label, x_label="Scale of the errors", y_label=label, series=series)],
        tables=[TextTable(header=["Prior", *(f"× {scale:g}" for scale in SCALES)], rows=rows)],
    )
