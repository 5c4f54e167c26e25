import shutil

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from pool_assets.review.area import open_review
from pool_assets.review.edits import Edit
from pool_assets.review.entries import Check

STEP_DEGREES = 0.0001


@pytest.fixture
def work(area, cli, tmp_path):
    cli("qgis", "export", "town", "-o", tmp_path / "work.gpkg")
    return tmp_path / "work.gpkg"


def change(path, layer, edit):
    """Save a layer again through GDAL, as QGIS does."""
    edit(gpd.read_file(path, layer=layer)).to_file(path, layer=layer)


def put(row, **values):
    def edit(frame):
        frame = frame.astype({name: object for name in values if name != "geometry"})
        for name, value in values.items():
            frame.loc[row, name] = value
        return frame

    return edit


def shifted(point, steps=1):
    return shapely.Point(point.x + steps * STEP_DEGREES, point.y)


def pools(area):
    marks = area.marks()
    return rounded(marks.geometry[marks["is_pool"]])


def rounded(points):
    return sorted((round(point.x, 7), round(point.y, 7)) for point in points)


def test_edits_come_back_once(area, work, cli, store):
    points = area.candidates.geometry
    assert "No new edits" in cli("qgis", "import", work).output and not store.path.exists()
    added, pasted = shifted(points[3], 1.2), shifted(points[4], 1.2)

    def edit(marks):
        marks = put(1, geometry=shifted(points[1]))(marks)
        marks = put(2, verdict=" Not a pool", reason="Blue Roof")(marks)
        drawn = gpd.GeoDataFrame(geometry=[added], crs=4326)
        copy = marks[4:5].set_geometry([pasted], crs=4326)
        return pd.concat([copy, marks.drop(0), drawn])

    change(work, "marks", edit)
    change(work, "cells", put(0, checked=True))
    output = cli("qgis", "import", work, "--reviewer", "Ana").output
    assert all(part in output for part in ("Added: 2", "deleted: 1", "moved: 1", "rejected: 1"))
    assert pools(area) == rounded([shifted(points[1]), *points[3:], added, pasted])
    verdicts = store.pool_verdicts()
    assert set(verdicts["reason"]) == {"", "other", "blue_roof"}
    assert set(verdicts["reviewer"]) == {"ana"}
    marks = area.marks()
    assert area.grid()["status"][0] == "checked"
    assert (marks["verdict"][marks.within(area.cells.geometry[0])] != "").all()

    # Nor is it new when another person imports it, in another CRS, case and shape type.
    revision = store.revision()
    assert "No new edits" in cli("qgis", "import", work, "--reviewer", "ana").output
    change(work, "marks", lambda marks: marks.to_crs(3857).rename(columns={"verdict": "VERDICT"}))
    change(
        work,
        "marks",
        lambda m: m.set_geometry([shapely.MultiPoint([p]) for p in m.geometry], crs=m.crs),
    )
    assert "No new edits" in cli("qgis", "import", work, "--reviewer", "ben").output
    assert store.revision() == revision


def test_an_old_export_does_not_undo_later_work(area, work, cli, store):
    ground = area.cells.geometry[0]
    kept, rejected = area.candidates.geometry[area.candidates.within(ground)][:2].items()
    for (_, point), verdict in ((kept, "pool"), (rejected, "not_pool")):
        store.record("ben", area.entries_for(Edit(place=(point.x, point.y), verdict=verdict)))
    cell, other_ground = area.cells["cell"][1], area.cells.geometry[1]
    store.record("ben", [Check.of(cell, other_ground), Check.of(cell, other_ground, checked=False)])
    before = pools(area)
    change(work, "marks", lambda marks: marks.drop(kept[0]))
    change(work, "cells", put([0, 1], checked=True))
    assert "later work says otherwise (3)" in cli("qgis", "import", work).output
    assert pools(area) == before
    assert area.grid()["status"].tolist().count("checked") == 1


def test_a_file_can_be_corrected_and_its_older_copy_is_refused(area, work, cli, tmp_path):
    points = area.candidates.geometry
    change(work, "marks", put(0, geometry=shifted(points[0], 1)))
    older = shutil.copy(work, tmp_path / "older.gpkg")
    cli("qgis", "import", work)
    for steps in (-1, 0, 1, -1):
        change(work, "marks", put(0, geometry=shifted(points[0], steps)))
        cli("qgis", "import", work)
        assert pools(area) == rounded([shifted(points[0], steps), *points[1:]])
    assert "older than a copy" in cli("qgis", "import", older).output
    assert pools(area) == rounded([shifted(points[0], -1), *points[1:]])


def test_edits_land_on_a_model_that_came_after_the_export(area, work, cli, propose):
    change(work, "marks", lambda marks: marks.drop(0))
    newer = propose(area.candidates.set_geometry(area.candidates.translate(1e-5, 0)))
    cli("qgis", "import", work)
    assert pools(newer) == rounded(newer.candidates.geometry[1:])


def test_a_reviewers_export_has_their_cells_and_their_name(area, cli, store, tmp_path, project):
    path = tmp_path / "ben.gpkg"
    assert "--share" in cli("qgis", "export", "town", "-o", path, "--reviewer", "ben").output
    cli("grid", "town", "--share", "ana,ben")
    cli("qgis", "export", "town", "-o", path, "--reviewer", "Ben")
    change(path, "cells", lambda cells: cells.assign(checked="Yes"))
    cli("qgis", "import", path)
    grid = open_review(project, "town").grid()
    assert (grid["status"] == "checked").tolist() == (grid["reviewer"] == "ben").tolist()
    assert set(store.checked_ground()["reviewer"]) == {"ben"}
    assert "may hold edits" in cli("qgis", "export", "town", "-o", path).output


@pytest.mark.parametrize(
    ("layer", "edit", "cause"),
    [
        ("marks", put(0, verdict="perhaps"), "'perhaps'"),
        ("marks", lambda marks: marks.drop(columns="mark_id"), "lost its `mark_id`"),
        ("marks", lambda marks: marks[:2], "--force"),
        ("marks", lambda marks: marks.set_geometry(marks.translate(2e-5, 0)), "--force"),
        ("cells", put(0, checked="?"), "`checked` is '?'"),
        ("cells", lambda cells: cells.assign(export_id="../x"), "not exported from"),
    ],
)
def test_an_unclear_file_is_refused_whole(work, cli, store, layer, edit, cause):
    change(work, "marks", put(1, verdict="pool"))
    change(work, layer, edit)
    assert cause in cli("qgis", "import", work).output
    assert store.revision() == 0


def test_a_sweeping_change_can_be_insisted_on(area, work, cli):
    change(work, "marks", lambda marks: marks[:0])
    cli("qgis", "import", work, "--force")
    assert pools(area) == []


def test_another_kind_of_file_is_refused(area, town, cli):
    assert "not a GeoPackage" in cli("qgis", "import", town.addresses).output
    assert "no layer 'cells'" in cli("qgis", "import", town.parcels).output


def test_only_a_changed_type_or_condition_is_a_correction(area, propose, cli, store, tmp_path):
    propose(area.candidates.assign(type="in_ground", condition="clear"))
    cli("qgis", "export", "town", "-o", work := tmp_path / "work.gpkg")
    change(work, "marks", put(0, type="Above-ground"))
    change(work, "marks", put(1, condition="GREEN"))
    assert "Corrected: 2" in cli("qgis", "import", work).output
    said = store.pool_verdicts()[["type", "condition"]].to_numpy().tolist()
    assert sorted(said) == [["", "green"], ["above_ground", ""]]
    change(work, "marks", put(2, type="pond"))
    assert "in_ground or above_ground or spa" in cli("qgis", "import", work).output
