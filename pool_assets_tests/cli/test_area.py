import shutil
from pathlib import Path

import dagster as dg
import pytest

from pool_assets.addresses.layers import load_address_layers
from pool_assets.defs.partitions import catch_up_on_areas
from pool_assets.pipeline.sources import AreaSources
from pool_assets.project.settings.area import AreaSettings


def partitions(project):
    """As Dagster's own commands find them. `project_instance` would register any missing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAGSTER_HOME", str(project.dagster_home))
        catch_up_on_areas()
    with dg.DagsterInstance.from_config(str(project.dagster_home)) as instance:
        return instance.get_dynamic_partitions("study_areas")


def test_add_says_what_it_understood_and_registers_the_area(cli, project, town, monkeypatch):
    monkeypatch.chdir(town.imagery.parent)
    result = cli("area", "add", "north", "--imagery", "imagery.tif", "--addresses", "addresses.csv")

    assert result.exit_code == 0, result.output
    assert "EPSG:32610" in result.output
    assert "0.20 km²" in result.output
    assert project.area("north").addresses == str(town.addresses)
    assert partitions(project) == ["north"]
    second = cli("area", "add", "south", "--imagery", "imagery.tif")
    assert ["model use open" in each.output for each in (result, second)] == [True, False]


def test_changing_an_area_keeps_its_other_settings_and_the_comments(cli, project, town):
    project.root.mkdir()
    project.settings_file.write_text(
        f'# Spring campaign\n[areas.north]\nimagery = "gone.tif"\n'
        f'addresses = "{town.addresses}"  # from the county\nparcels = "gone.gpkg"\n'
    )
    newer = shutil.copy(town.imagery, project.root / "2027.tif")
    result = cli(
        "area", "add", "north", "--imagery", newer, "--unset", "parcels", "--bands", "1,2,3"
    )

    assert result.exit_code == 0, result.output
    text = project.settings_file.read_text()
    assert "# Spring campaign" in text
    assert "# from the county" in text
    area = project.settings().area("north")
    assert (area.imagery, area.addresses, area.parcels) == ("2027.tif", str(town.addresses), None)
    assert area.reading.bands == (1, 2, 3)
    assert "2027.tif" in cli("area", "list").output

    assert cli("area", "remove", "north").exit_code == 0
    assert partitions(project) == []


def test_addresses_given_twice_are_both_used(cli, project, town, tmp_path):
    header, *rows = town.addresses.read_text().splitlines()
    halves = {tmp_path / "a.csv": rows[::2], tmp_path / "b.csv": rows[1::2]}
    for file, half in halves.items():
        file.write_text("\n".join([header, *half, ""]))
    sources = [word for file in halves for word in ("--addresses", file)]
    result = cli("area", "add", "n", "--imagery", town.imagery, "--imagery-date", "2026", *sources)

    assert "mailed as" in result.output
    area = project.area("n")
    assert (area.addresses, area.reading.date) == (tuple(map(str, halves)), "2026")
    both = AreaSources(project, "n", area).address_layers().addresses
    whole = load_address_layers(addresses=town.addresses).addresses
    assert set(both["address_id"]) == set(whole["address_id"])

    newer = shutil.copy(town.imagery, tmp_path / "newer.tif")
    cli("area", "add", "n", "--imagery", newer, "--addresses", town.addresses)
    area = project.area("n")
    assert (area.addresses, area.reading.date) == (str(town.addresses), None)


def test_address_inputs_follow_content_and_not_times_or_folders(project, town, tmp_path):
    def inputs(file):
        area = AreaSettings(imagery=str(town.imagery), addresses=str(file))
        return AreaSources(project, "n", area).address_inputs()

    copy = Path(shutil.copy(town.addresses, tmp_path))
    copy.chmod(0o600)
    assert inputs(copy) == inputs(town.addresses)
    copy.write_bytes(copy.read_bytes().replace(b"1", b"2", 1))
    assert inputs(copy) != inputs(town.addresses)


@pytest.mark.parametrize("name", ["../x", "a|b", "a b", "", ".hidden", "x\n", "_training"])
def test_a_name_that_is_not_plain_is_refused(cli, project, town, name):
    result = cli("area", "add", name, "--imagery", town.imagery)
    assert result.exit_code == 1
    assert "cannot be an area name" in result.output
    assert not project.root.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--addresses", "missing.csv"], "missing.csv"),
        (["--bbox", "1,2,3"], "four numbers"),
        (["--bbox", "-117,34,-118,35"], "west,south,east,north"),
        (["--bbox", "10,50,10.1,50.1"], "outside"),
        (["--cron", "nightly"], "five cron fields"),
        (["--unset", "colour"], "no setting 'colour'"),
        (["--column", "street"], "street=RD_NAME"),
    ],
)
def test_bad_input_is_named_and_nothing_is_recorded(cli, project, town, options, cause):
    result = cli("area", "add", "north", "--imagery", town.imagery, *options)
    assert result.exit_code != 0
    assert cause in result.output
    assert not project.settings_file.exists()
    assert not project.dagster_home.exists()


def test_list_hides_tokens(cli, project):
    project.root.mkdir()
    url = "http://127.0.0.1:9/{z}/{x}/{y}.png?token=SECRET"
    project.settings_file.write_text(f'[areas.web]\nimagery = "{url}"\n')
    assert "SECRET" not in cli("area", "list").output
