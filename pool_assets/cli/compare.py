"""`pool-assets compare`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pool_assets.cli._imagery import ImageryChoice, imagery_options
from pool_assets.cli._options import model_option, output_option
from pool_assets.project.errors import GateError, InputError

if TYPE_CHECKING:
    import shapely

    from pool_assets.detector.model import Model
    from pool_assets.imagery import Imagery

_COLUMNS = [
    "change", "confidence", "condition_before", "condition", "type", "score_before", "score", "note"
]  # fmt: skip


def _open_both(
    earlier: ImageryChoice, later: ImageryChoice
) -> tuple[Imagery, Imagery, shapely.Geometry | None]:
    """With no boundary, a service is asked for the ground of the other flight."""
    is_swapped = later.source == "naip" or ("://" in later.source and earlier.source != "naip")
    first, second = (earlier, later) if is_swapped else (later, earlier)
    opened, boundary = first.open()
    if boundary is None and (second.source == "naip" or "://" in second.source):
        second = replace(second, bbox=opened.footprint.bounds)
    other, boundary = second.open()
    if second.source == "naip" and opened.identity == other.identity:
        raise InputError(
            "Both flights are the same year of NAIP. Give another with --earlier-year."
        )
    return (opened, other, boundary) if is_swapped else (other, opened, boundary)


@click.command("compare")
@click.argument("earlier")
@imagery_options
@output_option
@model_option
@click.option("--earlier-year", type=int, help="EARLIER's year, if it is `naip` or a STAC service.")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
def command(
    choice: ImageryChoice,
    earlier: str,
    output: Path,
    model: Model,
    earlier_year: int | None,
    device: str,
) -> None:
    """Find the pools that were built or removed between two flights, with no project.

    EARLIER and the later IMAGERY are each a file, a folder, a quoted glob or a URL. The output has
    one point for each pool, in EPSG:4326, with its change (built, removed, unchanged or unclear), a
    confidence, and its condition in both flights.
    """
    import numpy as np

    from pool_assets.detector.scan import scan, scan_device
    from pool_assets.project.ground import area_km2
    from pool_assets.project.settings.detector import DetectorSettings
    from pool_assets.seasons.comparison import CHANGES, compare_flights
    from pool_assets.seasons.flights import Flight, check_order
    from pool_assets.seasons.judge import PairJudge
    from pool_assets.vectors.write import check_output, write_points

    check_output(output)
    settings = DetectorSettings.model_validate({"device": device})
    choices = replace(choice, source=earlier, year=earlier_year), choice
    for each in choices:
        each.check_outputs([output], [model.folder])
    before, after, boundary = _open_both(*choices)
    check_order(before, after)

    judge = PairJudge(model, scan_device(settings))
    scans = [scan(each, model, boundary=boundary, settings=settings) for each in (before, after)]
    for found in scans:
        if not found.coverage.unreadable.is_empty:
            raise GateError(
                f"{area_km2(found.coverage.unreadable):,.3f} km² could not be read. Repair the "
                f"source and run again. {'; '.join(found.coverage.errors[:3])}"
            )
    shared = scans[0].coverage.covered.intersection(scans[1].coverage.covered)
    if not shared.area:
        raise InputError(f"{before.label} and {after.label} have data on none of the same ground.")
    flights = Flight.of_scan(scans[0], before), Flight.of_scan(scans[1], after)
    pools = compare_flights(*flights, judge).round({"confidence": 3})
    unseen = np.where(pools["earlier"] < 0, "earlier", "later")
    notes = [f"The {flight} imagery does not show this ground." for flight in unseen]
    pools["note"] = np.where(pools["compared"], "", notes)
    columns = {name: np.array(pools[name].tolist()) for name in _COLUMNS}
    lon, lat = pools[["lon", "lat"]].to_numpy(float).round(7).T
    write_points(output, lon, lat, columns)

    judged = pools["change"][pools["compared"]]
    counts = ", ".join(f"{(judged == change).sum():,} {change}" for change in CHANGES)
    click.echo(f"{counts} in the {area_km2(shared):,.2f} km² that both flights show: {output}")
    if outside := len(pools) - len(judged):
        click.echo(f"{outside:,} more pools are on ground that only one shows, and are unclear.")
