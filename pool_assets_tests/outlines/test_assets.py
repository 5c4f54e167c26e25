from pool_assets.launch.runs import execute
from pool_assets.pipeline import stages
from pool_assets_tests.pipeline.towns import add_town, delivered


def turn_on(project, *names):
    with project.settings_file.open("a") as file:
        file.write("\n[outlines]\n" + "".join(f"{name} = true\n" for name in names))


def test_whole_outlines_are_idle_until_turned_on_and_then_reach_the_client(project, town):
    add_town(project, town, parcels=None)
    stages.run_area(project, "town")
    assert "area_m2" not in delivered(project)[0]
    assert not stages.building_outlines(project, "town").has("outlines")

    turn_on(project, "pools", "buildings", "plots")
    assert stages.out_of_date(project, "town") == "outline settings changed"
    execute(project, "deliver_area", "town")
    rows = delivered(project)
    sized = [row for row in rows if 8 < float(row["area_m2"] or 0) < 150]
    assert len(sized) > 0.9 * len(rows)
    assert {row["link_method"] for row in rows} == {"buildings"}
    assert len(project.artefacts.require("plot_outlines", "town").read("outlines")) > len(rows)

    with project.settings_file.open("a") as file:
        file.write("link_with_plots = true\n")
    links = stages.geocoded_addresses(project, "town").read("links")
    assert (links["link_method"] == "parcel_key").mean() > 0.8
    assert stages.building_outlines(project, "town").reused


def test_an_areas_own_maps_are_never_replaced(project, small_town):
    add_town(project, small_town, buildings=str(small_town.buildings))
    turn_on(project, "buildings", "plots")
    assert not stages.plot_outlines(project, "town").has("outlines")
    assert not stages.building_outlines(project, "town").has("outlines")
