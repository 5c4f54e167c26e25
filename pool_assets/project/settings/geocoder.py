"""The `[geocoder]` settings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pool_assets.project.settings.section import Section

_URL = r"^https?://[^\s?#]+(\?\S*)?$"


class GeocoderSettings(Section):
    provider: Literal["local", "google", "nominatim"] = Field(
        "local",
        description="`local` uses the area's files and calls no service. "
        "`google` takes its key from `GOOGLE_MAPS_API_KEY`.",
    )
    ask_about: Literal["gaps", "all"] = Field(
        "gaps", description="`gaps`: only pools that the area's files leave with no address."
    )
    max_requests: int | None = Field(
        None,
        ge=0,
        description="Most requests in any 30 days, over all areas and runs, retries included. "
        "Unset: none to Google (the run stops at the estimate), and no cap for Nominatim.",
    )
    requests_per_second: float | None = Field(
        None,
        gt=0,
        le=1000,
        description="Unset: 25 to Google, 1 to Nominatim. "
        "The public Nominatim server never gets more than 4 a minute.",
    )
    max_distance_m: float = Field(
        40, gt=0, le=500, description="Answers further from the point asked about are ignored."
    )
    timeout_s: float = Field(10, gt=0, description="How long a silent server is waited for.")
    retries: int = Field(3, ge=0, le=10, description="Further tries after a passing failure.")
    keep_days: float = Field(
        29, gt=0, description="How long answers are kept. Google's never last more than 29 days."
    )
    usd_per_thousand: float = Field(5, ge=0, description="Google's price, for the estimate.")
    nominatim_url: str | None = Field(
        None,
        pattern=_URL,
        description="Your server, such as `http://localhost:8080`. `${NAME}` in it is read from "
        "the environment.",
    )
    google_url: str | None = Field(
        None, pattern=_URL, description="A proxy to use in place of Google's own server."
    )

    @model_validator(mode="after")
    def _nominatim_has_no_default_server(self) -> Self:
        if self.provider == "nominatim" and not self.nominatim_url:
            raise ValueError("the provider nominatim needs nominatim_url, the URL of your server")
        return self
