"""The command about the centres of observed stars."""

from typing import Annotated

import typer

from engine.cli.campaigns import BUILDING, CampaignFile, Loader, with_campaign
from engine.cli.output import JsonFlag, friendly, number, print_json, print_table, progress_bar


@friendly
@with_campaign
def central(
    load: Loader,
    campaign: CampaignFile = None,
    method: Annotated[str, typer.Option(help="cinn or exact.")] = "cinn",
    whole_density: Annotated[
        bool, typer.Option("--whole-density", help="For exact: not just the 95% outline.")
    ] = False,
    envelope: Annotated[
        bool, typer.Option("--envelope", help="Add the band of EoS that cross all 50% regions.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """The state at each star's centre, from that observation alone."""
    from engine.inference.central.centres import CENTRAL
    from engine.inference.central.envelope import envelope_of
    from engine.neural.cinn import cores

    chosen = load(campaign)
    with progress_bar(BUILDING) as progress:
        found = cores.central(chosen, method, progress, whole_density=whole_density)
    band = envelope_of(found) if envelope else None
    if as_json:
        print_json(found.to_dict() | ({"envelope": band.to_dict()} if band else {}))
        return
    rows = []
    for star in found.stars:
        cells = [
            "{1} ({0} to {2})".format(*(number(x, 2 if key == "cs2" else 0) for x in values))
            for key, values in star.quantiles([0.05, 0.5, 0.95]).items()
        ]
        rows.append([star.name, star.method, *(cells if star.answered else "–––")])
    if rows:
        typer.echo("At each star's centre: the median and the 90% interval.")
        print_table(["Star", "Method", *(quantity.label for quantity in CENTRAL)], rows, left=2)
    else:
        typer.echo("No observation has both a mass and a radius.")
    for line in [*(f"{s.name}: {s.message}" for s in found.stars if s.message), *found.notes]:
        typer.echo(line)
    if band:
        typer.echo(
            f"Envelope: {band.area_dex2:.3f} dex² against a baseline of "
            f"{band.baseline_area_dex2:.3f}; area retention {band.area_retention:.1%}, width "
            f"retention {band.width_retention:.1%}, IoU {band.iou:.1%}."
        )
