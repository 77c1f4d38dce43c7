"""The paper's studies of single stars, under its SoSI prior and with its 0.3 M☉ by 2 km ellipse."""

from scipy.optimize import brentq

from engine.campaign import Campaign
from engine.draws.quantities import MASS, RADIUS
from engine.inference.central.centres import PLANES, exact_centre
from engine.inference.central.outline import flat_inside, overlaps
from engine.neural.cinn.cores import network_centre
from engine.observations.kinds import GaussianStar
from engine.planning.presentation import text_table, tightening_chart
from engine.planning.search.paper import paper_search
from engine.planning.search.scanner import MASSES_MSUN, PAPER_ERRORS, RADII_KM
from engine.report.charts import Chart, Study, TextTable
from engine.validation.cinn.bench import SIZES, ContourBench, Drawn, region_chart, second_run
from engine.validation.cinn.measures import compare

_SYNTHETIC = [(1.4, 13.0), (1.4, 11.0), (2.0, 13.0), (2.0, 11.0)]
_OVERLAPS, _OVERLAP_MASS_MSUN = (0.99, 0.52, 0.15), 1.6
_MEASURES = {
    "jaccard": "Jaccard",
    "dice": "Dice",
    "mean_overlap": "Their mean",
    "area_ratio": "Area ratio",
    "boundary_dex": "Boundary (dex)",
    "w2_dex": "W2 (dex)",
}


def _ellipse(mass_msun: float, radius_km: float) -> GaussianStar:
    return GaussianStar(mass_msun, 0.061, radius_km, 0.41)


def synthetic_study(bench: ContourBench) -> Study:
    settings, rows, scores = Campaign(prior="sosi"), [], {}
    drawn: Drawn = []
    for mass_msun, radius_km in _SYNTHETIC:
        star, name = _ellipse(mass_msun, radius_km), f"{mass_msun} M☉, {radius_km:g} km"
        own, exact = network_centre(star, settings, bench.network), exact_centre(star, settings)
        drawn += [(name, "other", own), (f"{name}, exact", "exact", exact)]
        medians = [[x[0] for x in each.quantiles([0.5]).values()] for each in (own, exact)]
        pairs = [f"{a:.3g} ({b:.3g})" for a, b in zip(*medians, strict=True)]
        rows.append([name, *pairs, f"{own.violation_rate:.2%}"])
        scores[f"eps_mev_fm3_{mass_msun}_{radius_km:g}"] = float(medians[0][0])
        bench.tally.add()
    return Study(
        key="synthetic",
        title="Four synthetic stars",
        caption="The 50% regions of four ellipses of 0.3 M☉ by 2 km under the SoSI prior, with the "
        "exact ones dashed. Heavy, compact stars probe the highest densities. The table gives "
        "medians, with the exact ones in brackets.",
        charts=[region_chart("50% regions", plane, 0.5, drawn) for plane in PLANES],
        tables=[
            TextTable(header=["Star", "ε (MeV fm⁻³)", "p (MeV fm⁻³)", "cs²", "Removed"], rows=rows)
        ],
        scores=scores,
    )


def overlap_study(bench: ContourBench) -> Study:
    settings, charts, rows = Campaign(prior="sosi"), [], []
    scores: dict[str, float] = {}

    def excess(radius_km: float, wanted: float) -> float:
        (ring,) = _ellipse(_OVERLAP_MASS_MSUN, radius_km).rings(0.95)
        return float(overlaps(ring[:, ::-1], settings)) - wanted

    for wanted in _OVERLAPS:
        star = _ellipse(_OVERLAP_MASS_MSUN, brentq(excess, 12, 18, (wanted,)))
        own, exact = network_centre(star, settings, bench.network), exact_centre(star, settings)
        truth = exact_centre(flat_inside(star), settings, whole_density=True)
        case = f"{wanted:.0%}, at {star.radius_km:.1f} km"
        for key, label, one, other in [
            ("truth", "cINN, ground truth", own, truth),
            ("exact_truth", "Exact, ground truth", exact, truth),
            ("exact", "cINN, exact", own, exact),
            ("floor", "Two exact runs", second_run(star, settings), exact),
        ]:
            found = compare(one.draws[:, :2], other.draws[:, :2])
            rows.append([case, label, *(f"{found[measure]:.3f}" for measure in _MEASURES)])
            scores |= {f"{key}_{100 * wanted:.0f}_{k}": float(x) for k, x in found.items()}
        drawn: Drawn = [
            ("cINN", "network", own),
            ("Exact", "exact", exact),
            ("Ground truth", "truth", truth),
        ]
        charts.append(region_chart(f"Overlap {case}", "pressure", 0.9, drawn))
        bench.tally.add(2)
    return Study(
        key="overlap",
        title="At the edge of the prior",
        caption=f"An ellipse at {_OVERLAP_MASS_MSUN} M☉ slides out of the SoSI prior's range, and "
        "the 90% regions are compared. The paper's ground truth is every prior star inside the "
        "contour, weighted alike, so the exact posterior misses it too. The paper's best case has "
        "a boundary distance of 0.026 dex, a W2 of 0.097 dex and an area ratio of 1.28; its worst "
        "has a Jaccard index of 0.229.",
        charts=charts,
        tables=[TextTable(header=["Overlap", "Pair", *_MEASURES.values()], rows=rows)],
        scores=scores,
    )


def search_study(bench: ContourBench) -> Study:
    """With the shipped weights, which are those that the search uses."""
    ellipses = list(PAPER_ERRORS)[: 1 + (bench.sizes.contours > SIZES["quick"].contours)]
    found = [paper_search(each, lambda done, total: bench.tally.add(0)) for each in ellipses]
    charts, tables = [], []
    for ellipse, each in zip(ellipses, found, strict=True):
        charts += [
            Chart(
                title=f"Round 1, {ellipse}",
                kind="heatmap",
                x_label=RADIUS.label,
                y_label=MASS.label,
                columns=[f"{x:.1f}" for x in RADII_KM[::2]],
                rows=[f"{x:.1f}" for x in MASSES_MSUN[::10]],
                values=list(each.rounds[0].heatmap.shown_percent[::10, ::2]),
                value_label="Shrinkage (%)",
            ),
            tightening_chart(each),
        ]
        tables.append(text_table(each.table()).model_copy(update={"title": ellipse}))
    return Study(
        key="search",
        title="The paper's target search",
        caption=" ".join(found[0].notes),
        charts=charts,
        tables=tables,
        scores={"baseline_dex": found[0].baseline_dex},
    )
