"""How an area's imagery is read: the `[areas.NAME.reading]` settings."""

from pydantic import Field, PositiveInt

from pool_assets.project.settings.section import Date, Section


class ImagerySettings(Section):
    """Most imagery needs none of these."""

    crs: str | None = Field(
        default=None, description="The CRS of files that state none: `EPSG:2229`."
    )
    bands: tuple[PositiveInt, PositiveInt, PositiveInt] | None = Field(
        default=None,
        description="The red, green and blue bands, from 1. Unset: worked out for each file.",
    )
    check_colours: bool = Field(
        default=True,
        description="Correct or refuse bands that do not look like red, green and blue.",
    )
    value_range: tuple[float, float] | None = Field(
        default=None,
        description="The stored values of black and white. Unset: measured from a sample.",
    )
    date: Date = Field(
        default=None,
        description="When it was flown: a day, a month or a year. Unset: from its tags or names.",
    )
    max_pixel_m: float = Field(default=1.25, gt=0, description="Coarser imagery is refused.")
    layer: str | None = Field(
        default=None,
        description="The WMTS layer, the WMS or MapServer layers (`a,b`), or the STAC asset.",
    )
    zoom: int | None = Field(
        default=None,
        ge=0,
        le=24,
        description="The XYZ zoom. Unset: the one that suits 0.3 m pixels.",
    )
    year: int | None = Field(
        default=None, description="The year of STAC or NAIP imagery. Unset: the newest."
    )
    edition: str = Field(
        default="", description="Any text. Change it to fetch and scan remote imagery afresh."
    )
    requests_per_second: float = Field(
        default=50,
        gt=0,
        description="The most requests a second that one process sends to one host.",
    )
    connections: int = Field(default=8, ge=1, le=64, description="Requests in flight to one host.")
    retries: int = Field(
        default=4, ge=0, le=10, description="Further tries after a passing failure."
    )
    timeout_s: float = Field(
        default=30, gt=0, description="How long a silent server is waited for."
    )
    max_service_tiles: PositiveInt = Field(
        default=250_000,
        description="An area that needs more XYZ, WMTS, WMS or ArcGIS requests is refused.",
    )
