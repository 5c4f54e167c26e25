"""Which areas' own cron has come round."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim

from pool_assets.project.files import read_json, write_json
from pool_assets.project.folder import Project
from pool_assets.project.settings import Settings


def area_crons(settings: Settings) -> dict[str, str]:
    """Each area's cron: its own, else the project's. Areas with neither are left out."""
    crons = {name: area.cron or settings.pipeline.cron for name, area in settings.areas.items()}
    return {name: cron for name, cron in crons.items() if cron}


def take_due_areas(project: Project, now: datetime) -> list[str]:
    """The areas whose cron has fired since the last call, so a busy host misses none."""
    settings = project.settings()
    clock = project.cache / "last_tick.json"
    if not (crons := area_crons(settings)):
        clock.unlink(missing_ok=True)
        return []
    last = datetime.fromisoformat(read_json(clock)) if clock.exists() else now
    since = min(last, now - timedelta(minutes=1)).astimezone(ZoneInfo(settings.pipeline.timezone))
    write_json(clock, now.isoformat())
    return [name for name, cron in crons.items() if next(CronSim(cron, since)) <= now]
