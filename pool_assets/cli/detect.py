"""`pool-assets detect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pool_assets.cli._imagery import ImageryChoice, imagery_options
from pool_assets.cli._options import model_option, output_option
from pool_assets.project.errors import GateError

if TYPE_CHECKING:
    from pool_assets.detector.model import Model


@click.command("detect")
@imagery_options
@output_option
@model_option
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Least score to keep.  [default: the model's own]",
)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
@click.option("--workers", type=click.IntRange(1, 512), help="Threads.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Scan on this Dask cluster.")
@click.option(
    "--resume",
    "shard_dir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep finished shards in this folder, and scan only those that it lacks.",
)
def command(
    choice: ImageryChoice,
    output: Path,
    model: Model,
    threshold: float | None,
    device: str,
    workers: int | None,
    scheduler: str | None,
    shard_dir: Path | None,
) -> None:
    """Find pools in imagery, with no project.

    IMAGERY is a file, a folder, a quoted glob or a URL. The output has one point for each pool, in
    EPSG:4326, with a score (the chance that it is a pool), a type and a condition.
    """
    from pool_assets.detector.scan import scan
    from pool_assets.project.ground import area_km2
    from pool_assets.project.settings.detector import DetectorSettings
    from pool_assets.vectors.write import check_output, write_points

    check_output(output)
    settings = DetectorSettings.model_validate(
        {"threshold": threshold, "device": device, "workers": workers}
        | {"scheduler_address": scheduler}
    )
    choice.check_outputs([output], [model.folder])
    imagery, boundary = choice.open(shard_dir)
    found = scan(imagery, model, boundary=boundary, settings=settings, shard_dir=shard_dir)
    pools, coverage = found.pools, found.coverage
    if coverage.covered.is_empty and coverage.unreadable.is_empty:
        raise GateError(f"{imagery.label} has no data in this area. Check the file and the area.")
    if not coverage.covered.is_empty:
        columns = {name: values for name, values in pools.columns.items() if "_score" not in name}
        write_points(output, pools.lon, pools.lat, columns)
        click.echo(
            f"{len(pools):,} pools in {area_km2(coverage.covered):,.2f} km² "
            f"({coverage.covered_share:.1%} of the area), {found.seconds:.1f} s: {output}"
        )
    if not coverage.unreadable.is_empty:
        raise GateError(
            f"{area_km2(coverage.unreadable):,.3f} km² could not be read, so its pools are "
            f"missing. Repair the source and run again. {'; '.join(coverage.errors[:3])}"
        )
