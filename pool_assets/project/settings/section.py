"""The base of every table in the settings file."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Frozen, and strict about names so that a typo is an error rather than a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")
