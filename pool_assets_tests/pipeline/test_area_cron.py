from datetime import UTC, datetime, timedelta

import pytest

from pool_assets.pipeline.area_cron import take_due_areas
from pool_assets.pipeline.areas import add_area
from pool_assets.project.errors import InputError
from pool_assets.project.settings.area import AreaSettings

MONDAY = datetime(2027, 1, 4, tzinfo=UTC)


def due_at(project, **offset):
    return take_due_areas(project, MONDAY + timedelta(**offset))


def test_each_area_is_due_once_when_its_cron_fires(project):
    add_area(project, "nightly", AreaSettings(imagery="a.tif", cron="0 2 * * *"))
    add_area(project, "weekly", AreaSettings(imagery="a.tif", cron="0 2 * * 2"))
    add_area(project, "never", AreaSettings(imagery="a.tif"))

    assert due_at(project, hours=1, minutes=59) == []
    assert due_at(project, hours=2) == ["nightly"]
    assert due_at(project, hours=2, minutes=1) == []
    # The host slept through 02:00 on Tuesday.
    assert due_at(project, days=1, hours=9) == ["nightly", "weekly"]


def test_the_project_cron_and_time_zone_apply(project):
    add_area(project, "north", AreaSettings(imagery="a.tif"))
    with project.settings_file.open("a") as file:
        file.write('[pipeline]\ncron = "0 2 * * *"\ntimezone = "America/Phoenix"\n')
    assert due_at(project, hours=2) == []
    assert due_at(project, hours=9) == ["north"]


@pytest.mark.parametrize("setting", ['cron = "nightly"', 'timezone = "Mars/Olympus"'])
def test_a_bad_cron_or_time_zone_is_named(project, setting):
    project.root.mkdir()
    project.settings_file.write_text(f"[pipeline]\n{setting}\n")
    with pytest.raises(InputError, match=f"pipeline.{setting.split()[0]}.*such as"):
        project.settings()
