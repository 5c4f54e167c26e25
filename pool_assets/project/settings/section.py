"""The base of every table in the settings file."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from pool_assets.project.dates import parse_date


def _as_iso_date(given: object) -> str | None:
    return None if given in (None, "") else parse_date(str(given))


Date = Annotated[str | None, BeforeValidator(_as_iso_date)]


class Section(BaseModel):
    """Frozen, and strict about names so that a typo is an error rather than a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def problems_in(error: ValidationError) -> str:
    """Each faulty setting and why. The values stay out, as a URL may hold a token."""
    named = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    return "; ".join(named).replace("Value error, ", "").lstrip(": ")
