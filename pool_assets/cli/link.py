"""`pool-assets link`"""

from pathlib import Path

import click

from pool_assets.cli._options import address_options, output_option, project_option
from pool_assets.cli._running import show_progress
from pool_assets.project.folder import Project


@click.command("link")
@click.argument("pools")
@address_options
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    help="Least confidence of a link that is not marked doubtful.",
)
@click.option(
    "--gaps",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write polygons where address data is missing.",
)
@click.option(
    "--geocode",
    is_flag=True,
    help="Also ask the service chosen under [geocoder] in the project's settings.",
)
@project_option
@output_option
def command(
    pools: str,
    addresses: tuple[str, ...],
    columns: dict[str, str],
    parcel_columns: tuple[str, ...],
    min_confidence: float | None,
    gaps: Path | None,
    geocode: bool,
    project: Project,
    output: Path,
    **sources: str | None,
) -> None:
    """Give each pool its best address. Needs no project.

    POOLS holds points or polygons. The output has one row a pool, in the same order; mail the
    rows whose link_status is `linked` and whose property_type is `home`. Choose a layer of any
    file with FILE:LAYER.
    """
    if not (geocode or addresses or sources["parcels"] or sources["buildings"]):
        raise click.UsageError("Give --addresses, --parcels, or --buildings that hold addresses.")

    import shapely

    from pool_assets.addresses.geocoders import GeocoderStoppedError, geocode_links
    from pool_assets.addresses.linking import address_gaps, link_pools
    from pool_assets.addresses.local_files import load_files, local_files
    from pool_assets.project.settings.linking import LinkingSettings
    from pool_assets.vectors.outputs import check_no_overwrite
    from pool_assets.vectors.read import read_layer
    from pool_assets.vectors.write import check_output, write_layer

    for path in filter(None, (output, gaps)):
        check_output(path)
    check_no_overwrite([output, gaps], [pools, *addresses, *sources.values()])
    geocoder = project.settings().geocoder if geocode else None
    if geocoder and geocoder.provider == "local":
        raise click.UsageError(f"Choose a provider under [geocoder] in {project.settings_file}.")
    layer = read_layer(pools, role="pools")
    for reason, count in layer.left_out.items():
        click.echo(f"Left out {count:,} rows of {pools}: {reason}", err=True)
    given = {"addresses": addresses, **sources}
    area = shapely.box(*layer.frame.total_bounds).buffer(1e-5) if len(layer.frame) else None
    with show_progress():
        # With no pools there is no ground to download.
        bounds = (0, 0, 0, 0) if area is None else area.bounds
        files = local_files(given, bounds, project.extracts / "_link")
    layers = load_files(files, area, columns, parcel_columns)
    for line in layers.describe():
        click.echo(f"Read {line}", err=True)
    for example in layers.examples():
        click.echo(f"Mailed as: {example}", err=True)
    if layers.addresses.empty and layers.parcels is None and not geocode:
        raise click.UsageError("These layers have no address columns. Add --addresses.")
    settings = LinkingSettings()
    if min_confidence is not None:
        settings = LinkingSettings(
            min_confidence=min_confidence, min_confidence_points_alone=min_confidence
        )
    links = link_pools(layer.frame, layers, settings)
    if geocoder:
        try:
            with show_progress():
                links = geocode_links(links, layers, geocoder, project, linking=settings)
        except GeocoderStoppedError as stopped:
            write_layer(stopped.links, output)
            raise
    write_layer(links, output)
    if gaps:
        write_layer(address_gaps(links, layers), gaps)

    counts = links["link_status"].value_counts()
    click.echo(
        f"{len(links):,} pools: {counts.get('linked', 0):,} linked, "
        f"{counts.get('doubtful', 0):,} doubtful, {counts.get('no_address', 0):,} with no address. "
        f"Wrote {output}"
    )
    if "parcel_key" in links:
        click.echo(f"{(links['parcel_key'] != '').sum():,} have a parcel_key.")
    if counts.get("linked"):
        error = 1 - links.loc[links["link_status"] == "linked", "link_confidence"].mean()
        click.echo(f"Expect about {error:.1%} of the linked rows to name the wrong address.")
