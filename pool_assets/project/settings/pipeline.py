"""The `[pipeline]` settings."""

from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from pool_assets.project.settings.section import Section


def _check_cron(text: str) -> str:
    try:
        CronSim(text, datetime.min)
    except CronSimError as error:
        raise ValueError(f"{error}. Give five cron fields, such as '0 2 * * 1'") from None
    return text


def _check_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, OSError):
        raise ValueError("give a time zone such as 'America/Phoenix'") from None
    return name


Cron = Annotated[str, AfterValidator(_check_cron)]


class PipelineSettings(Section):
    cron: Cron | None = Field(
        None, description="When to refresh changed areas that have no `cron`. Unset: never."
    )
    timezone: Annotated[str, AfterValidator(_check_timezone)] = Field(
        "UTC", description="The time zone of every `cron` setting."
    )
