"""Which areas' own cron has come round."""

from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from cronsim import CronSim

from pool_assets.project.files import read_json, write_json
from pool_assets.project.folder import Project
from pool_assets.project.settings import Settings


def area_crons(settings: Settings) -> dict[str, str]:
    """Each area's cron: its own, else the project's. Areas with neither are left out."""
    crons = {name: area.cron or settings.pipeline.cron for name, area in settings.areas.items()}
    return {name: cron for name, cron in crons.items() if cron}


def postpone(project: Project, area: str) -> None:
    """Make an area due again at the next call of `take_due_areas`."""
    write_json(_postponed(project) / area, True)


def _postponed(project: Project) -> Path:
    return project.cache / "postponed"


def take_due_areas(project: Project, now: datetime) -> list[str]:
    """The areas that were postponed, or whose cron has fired since the last call."""
    settings = project.settings()
    waiting = [name for name in settings.areas if (_postponed(project) / name).exists()]
    for name in waiting:
        (_postponed(project) / name).unlink()
    return list(dict.fromkeys(waiting + _fired(project, settings, now)))


def _fired(project: Project, settings: Settings, now: datetime) -> list[str]:
    clock = project.cache / "last_tick.json"
    if not (crons := area_crons(settings)):
        clock.unlink(missing_ok=True)
        return []
    last = datetime.fromisoformat(read_json(clock)) if clock.exists() else now
    since = min(last, now - timedelta(minutes=1)).astimezone(ZoneInfo(settings.pipeline.timezone))
    write_json(clock, now.isoformat())
    return [name for name, cron in crons.items() if next(CronSim(cron, since)) <= now]
