from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely

from pool_assets.pipeline.areas import add_area
from pool_assets.pipeline.cycle_stages import Cycle
from pool_assets.project.errors import InputError
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.entries import Check, Mark
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training.label_set import cut_label_set
from pool_assets.training.labels import centres
from pool_assets.training.scenes import CONDITION, TYPE


@pytest.fixture
def gather(project, town, tmp_path):
    """Saves the layers, gives them to the town's area, and gathers the project's labels."""

    def gather(labels=None, checked=None, suffix=".gpkg", **settings):
        if checked is not None and not isinstance(checked, gpd.GeoDataFrame):
            checked = gpd.GeoDataFrame(geometry=[checked], crs=4326)
        files = {}
        for role, frame in (("labels", labels), ("checked", checked)):
            if frame is not None:
                files[role] = str(tmp_path / f"{role}{suffix}")
                frame.to_file(files[role])
        add_area(project, "town", AreaSettings(imagery=str(town.imagery), **files, **settings))
        return Cycle(project, 1, "run").build("labels")

    return gather


@pytest.fixture
def verdicts(project):
    return VerdictStore(project.verdicts_file)


@pytest.fixture
def west(town_imagery):
    left, bottom, right, top = town_imagery.footprint.bounds
    return shapely.box(left, bottom, (left + right) / 2, top)


def mark(truth, row, verdict):
    return Mark(*(float(axis[row]) for axis in centres(truth)), verdict)


def background(labels):
    return labels.read("ground").union_all()


@pytest.mark.parametrize(
    ("suffix", "crs", "draw"),
    [
        (".gpkg", 3857, lambda shapes: shapes.envelope),
        (".shp", 32610, lambda shapes: shapes.centroid),
        (".geojson", 4326, lambda shapes: shapes.map(lambda pool: shapely.MultiPolygon([pool]))),
    ],
)
def test_boxes_points_and_polygons_mark_the_same_water(
    gather, truth, town_imagery, suffix, crs, draw
):
    drawn = gpd.GeoDataFrame(geometry=draw(truth.to_crs(crs).geometry), crs=crs)
    labels = gather(drawn, town_imagery.footprint, suffix)
    scenes = cut_label_set(labels, lambda _area: town_imagery, 8, 0)

    for part, part_scenes in scenes.items():
        colours = np.array(
            [
                scene.pixels[int(y), int(x)]
                for scene in part_scenes
                for x, y in scene.pools[scene.is_checked(*scene.pools[:, :2].T), :2]
            ],
            int,
        )
        assert len(colours) == labels.metadata[f"{part}_pools"] > 0
        assert (colours[:, 2] > colours[:, 0] + 20).all()
    assert labels.metadata["pools"] == len(truth)


def test_neither_side_has_the_others_ground_or_takes_its_pools_for_background(
    gather, truth, town_imagery
):
    labels = gather(truth, town_imagery.footprint)
    marks, ground = labels.read("labels"), labels.read("ground").set_index("part").geometry
    assert (ground["training"] & ground["validation"]).area < 1e-15
    for part in ground.index:
        assert not marks[marks["part"] != part].intersects(ground[part]).any()


def test_validation_ground_stays_put_as_labels_grow(gather, truth, town_imagery, west):
    before = gather(truth[truth.intersects(west)], west).read("ground").set_index("part").geometry
    after = gather(truth, town_imagery.footprint).read("ground").set_index("part").geometry
    assert (before["training"] & after["validation"]).area < 1e-15
    assert (before["validation"] & after["training"]).area < 1e-15
    assert (before["validation"] & after["validation"]).area > 0.99 * before["validation"].area


def test_only_checked_ground_is_background(gather, truth, west, town_imagery):
    labels = gather(truth, west)
    assert west.buffer(1e-8).contains(background(labels))
    scenes = cut_label_set(labels, lambda _area: town_imagery, 8, 0)
    known_km2 = sum(scene.checked.sum() for part in scenes.values() for scene in part) * 0.09e-6
    assert known_km2 == pytest.approx(0.45**2 / 2, rel=0.06)
    assert background(gather(truth)).is_empty


def test_cells_that_a_file_says_are_unchecked_are_not_background(gather, truth, west, town_imagery):
    shapes = [west, town_imagery.footprint - west]
    cells = gpd.GeoDataFrame({"Status": ["Checked", "to_do"]}, geometry=shapes, crs=4326)
    assert west.buffer(1e-8).contains(background(gather(truth, cells)))


def test_verdicts_become_labels_and_rejections_hard_negatives(gather, verdicts, truth, west):
    first, second = np.flatnonzero(truth.within(west))[:2]
    roof = Mark(*west.centroid.coords[0], "not_pool", "blue_roof")
    entries = [mark(truth, first, "pool"), mark(truth, second, "unsure"), roof]
    verdicts.record("ana", [*entries, Check.of("cell", west)])
    labels = gather()

    marks = labels.read("labels")
    assert list(marks["label"]) == ["pool", "not_pool"]
    assert set(marks["reviewer"]) == {"ana"}
    assert labels.metadata["left_out"] == {"unsure or disputed": 1}
    assert not background(labels).intersects(truth.geometry[second].centroid)
    assert background(labels).area > 0.9 * west.area


def test_a_broken_area_with_no_labels_stops_nothing(gather, project, verdicts, truth):
    add_area(project, "broken", AreaSettings(imagery="lost.tif"))
    verdicts.record("ana", [mark(truth, 0, "pool")])
    assert gather().metadata["areas"] == ["town"]


def test_a_pool_in_file_and_verdicts_counts_once_and_a_dispute_not_at_all(gather, verdicts, truth):
    verdicts.record("ana", [mark(truth, 0, "pool"), mark(truth, 1, "not_pool")])
    labels = gather(truth).metadata
    assert (labels["pools"], labels["hard_negatives"]) == (len(truth) - 1, 0)


def test_a_models_marks_are_labels_only_on_checked_ground(gather, truth, west):
    labels = gather(truth.assign(score=0.9), west).metadata
    checked = int(shapely.intersects_xy(west, *centres(truth)).sum())
    assert labels["origins"] == {"file, from a model": checked}
    assert labels["left_out"] == {"a model's marks on unchecked ground": len(truth) - checked}


def test_a_check_on_other_imagery_is_not_background_unless_trusted(gather, project, verdicts, west):
    verdicts.record("ana", [Check.of("cell", west)], imagery="last year's")
    assert background(gather()).is_empty
    with project.settings_file.open("a") as file:
        file.write("\n[training]\ntrust_earlier_checks = true\n")
    assert background(gather()).area > 0.9 * west.area


def test_saving_a_file_again_gives_no_new_labels(gather, truth, west):
    first = gather(truth, west).metadata["content"]
    assert gather(truth[::-1], west, ".shp").metadata["content"] == first
    assert gather(truth[1:], west).metadata["content"] != first


def test_much_ground_is_sampled_and_validated_on_the_same_sample(gather, truth, town_imagery):
    labels = gather(truth, town_imagery.footprint)

    def known_px(most_km2, seed):
        scenes = cut_label_set(labels, lambda _area: town_imagery, most_km2, seed)
        return [sum(scene.checked.sum() for scene in part) for part in scenes.values()]

    whole, samples = known_px(8, 0), [known_px(0.05, seed) for seed in (1, 2, 3)]
    assert all(training < whole[0] for training, _ in samples)
    assert len({validation for _, validation in samples}) == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda truth: truth.set_geometry(truth.translate(1, 1)), "outside"),
        (lambda truth: truth.assign(verdict="maybe"), "verdict 'maybe'"),
        (
            lambda truth: truth[:1].set_geometry([shapely.box(*truth.total_bounds)], crs=4326),
            "too large",
        ),
    ],
)
def test_case_12_labels_that_cannot_be_meant_are_refused(gather, truth, spoil, cause):
    with pytest.raises(InputError, match=cause):
        gather(spoil(truth))


def test_labels_and_checked_ground_end_at_the_areas_boundary(gather, truth, town_imagery, west):
    labels = gather(truth, town_imagery.footprint, bbox=west.bounds)
    assert 0 < labels.metadata["pools"] == truth.intersects(west).sum() < len(truth)
    assert labels.read("ground").within(west.buffer(1e-7)).all()


def test_types_and_conditions_come_from_files_and_from_corrections(
    gather, truth, town_imagery, verdicts
):
    drawn = truth.assign(TYPE=["Above ground", *["kidney"] * (len(truth) - 1)])
    before = gather(drawn, town_imagery.footprint).metadata["content"]
    verdicts.record("ana", [replace(mark(truth, 1, "pool"), condition="green")])
    labels = gather(drawn, town_imagery.footprint)
    assert labels.metadata["content"] != before

    parts = cut_label_set(labels, lambda _area: town_imagery, 8, 0).values()
    pools = np.vstack([scene.pools[scene.counts] for scenes in parts for scene in scenes])
    classes = np.nan_to_num(pools[:, [TYPE, CONDITION]], nan=-1)
    assert sorted(row for row in classes.tolist() if row != [-1, -1]) == [[-1, 1], [1, -1]]
