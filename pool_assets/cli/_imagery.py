"""The IMAGERY argument, with its options, of the commands that need no project."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import shapely

    from pool_assets.imagery import Imagery

Box = tuple[float, float, float, float]
Colours = tuple[int, int, int]
_READING = ("crs", "bands", "check_colours", "year", "layer", "zoom")


class BoundingBox(click.ParamType):
    name = "W,S,E,N"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Box:
        try:
            west, south, east, north = map(float, value.split(","))
        except ValueError:
            self.fail("give four numbers with commas: west,south,east,north in degrees")
        if not (-180 <= west < east <= 180 and -90 < south < north < 90):
            self.fail("give west,south,east,north in degrees, with longitude before latitude")
        return west, south, east, north


class BandNumbers(click.ParamType):
    name = "R,G,B"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> Colours:
        if not re.fullmatch(r"[1-9]\d*(, *[1-9]\d*){2}", value.strip()):
            self.fail("give three band numbers, from 1, with commas: red,green,blue")
        red, green, blue = map(int, value.split(","))
        return red, green, blue


@dataclass(frozen=True)
class ImageryChoice:
    source: str
    boundary_file: str | None
    bbox: Box | None
    crs: str | None
    bands: Colours | None = None
    check_colours: bool = True
    year: int | None = None
    layer: str | None = None
    zoom: int | None = None

    def check_outputs(
        self, outputs: Iterable[Path | None], others: Iterable[str | Path | None] = ()
    ) -> None:
        """Refuse an output that would overwrite the imagery, the boundary or another input."""
        from pool_assets.imagery.files import list_inputs
        from pool_assets.vectors.outputs import check_no_overwrite

        check_no_overwrite(outputs, [*list_inputs(self.source), self.boundary_file, *others])

    def open(self, cache_dir: Path | None = None) -> tuple[Imagery, shapely.Geometry | None]:
        """The imagery, and the boundary in EPSG:4326 if one was given."""
        import shapely

        from pool_assets.imagery import open_imagery
        from pool_assets.project.settings.imagery import ImagerySettings

        boundary = shapely.box(*self.bbox) if self.bbox else None
        if self.boundary_file:
            from pool_assets.vectors.read import read_boundary

            boundary = read_boundary(self.boundary_file)
        bounds = None if boundary is None else boundary.bounds
        reading = ImagerySettings.model_validate({name: getattr(self, name) for name in _READING})
        imagery = open_imagery(self.source, reading, bounds=bounds, cache_dir=cache_dir)
        for note in imagery.notes:
            click.echo(note, err=True)
        return imagery, boundary


def imagery_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command an `ImageryChoice` as its first argument."""

    @click.argument("imagery")
    @click.option("--boundary", metavar="FILE", help="Polygons to stay inside.")
    @click.option("--bbox", type=BoundingBox(), help="A box to stay inside, in degrees.")
    @click.option("--crs", help="The CRS of imagery that names none, such as EPSG:26911.")
    @click.option("--bands", type=BandNumbers(), help="The colour bands.  [default: worked out]")
    @click.option(
        "--no-colour-check",
        "check_colours",
        flag_value=False,
        default=True,
        help="Use the bands however they look.",
    )
    @click.option("--layer", help="The layer of a WMS, WMTS or map service, or the STAC asset.")
    @click.option("--zoom", type=click.IntRange(0, 24), help="The XYZ zoom.")
    @click.option("--year", type=int, help="IMAGERY's year, if NAIP or STAC.  [default: newest]")
    @wraps(command)
    def with_choice(imagery: str, boundary: str | None, bbox: Box | None, **others: Any) -> None:
        if boundary and bbox:
            raise click.UsageError("Give --boundary or --bbox, not both.")
        reading = {name: others.pop(name) for name in _READING}
        command(ImageryChoice(imagery, boundary, bbox, **reading), **others)

    return with_choice
