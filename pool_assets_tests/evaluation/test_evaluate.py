import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import Point, box

from pool_assets.evaluation.overlaps import Overlaps
from pool_assets_tests.outlines.scenes import saved

HOUSES = [box(x, 0, x + 10, 10) for x in range(0, 80, 20)]
SQUARE = '"POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))"'


@pytest.fixture
def evaluate(cli):
    def run(*arguments):
        result = cli("evaluate", *arguments, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def truth(tmp_path):
    columns = {"look_angle": [25, -26, 40.2, 41], "<b>trees": [0.0, 0.2, 0.6, None]}
    return saved(tmp_path / "truth.gpkg", HOUSES, **columns)


@pytest.fixture
def found(tmp_path):
    """IoUs of 1, 0.6 and 0.3, a house missed, a false one, and a speck."""
    shapes = [
        HOUSES[0],
        box(20, 0, 26, 10),
        box(40, 0, 43, 10),
        box(0, 30, 9, 39),
        box(5, 20, 6, 21),
    ]
    return saved(tmp_path / "found.gpkg", shapes, score=[0.9, 0.8, 0.7, 0.2, 0.9])


def counts(result):
    return result["tp"], result["fp"], result["fn"]


def outcomes(result, attribute, iou):
    rows = (row for row in result["strata"][attribute] if row["iou"] == iou)
    return {row["class"]: (row["found"], row["low_overlap"], row["missed"]) for row in rows}


def test_the_published_counts_of_spacenets_scorer_are_reproduced(evaluate, real_data):
    folder = real_data / "spacenet" / "scorer"
    result = evaluate(
        folder / "SN2_sample_preds.csv", folder / "SN2_sample_truth.csv", "--by", "image"
    )
    assert counts(result["cities"]["Vegas"]) == (35, 2, 7)
    assert counts(result["cities"]["Khartoum"]) == (52, 55, 75)
    with (folder / "SN2_test_results_full.csv").open() as file:
        expected = {row["imageID"]: int(row["TruePos"]) for row in csv.DictReader(file)}
    for image, (right, _, _) in outcomes(result, "image", 0.5).items():
        assert right == expected[image]


def test_polygons_are_split_by_overlap_at_three_thresholds(evaluate, found, truth):
    result = evaluate(found, truth)
    assert (result["rule"], counts(result), result["f1"]) == ("polygons", (2, 2, 2), 0.5)
    splits = [outcomes(result, "all", iou)["all"] for iou in (0.25, 0.5, 0.75)]
    assert splits == [(3, 0, 1), (2, 1, 1), (1, 2, 1)]
    recalls = {point["iou"]: point["recall"] for point in result["recall_by_iou"]}
    assert (recalls[0], recalls[0.55], recalls[0.95]) == (0.75, 0.5, 0.25)


def test_truth_is_split_by_look_angle_and_by_any_attribute(evaluate, found, truth):
    result = evaluate(found, truth, "--by", "<b>trees=0.1,0.5")
    assert outcomes(result, "look_angle", 0.5) == {
        "up to 25°": (1, 0, 0),
        "26–40°": (1, 1, 0),
        "above 40°": (0, 0, 1),
    }
    assert outcomes(result, "<b>trees", 0.5) == {
        "up to 0.1": (1, 0, 0),
        "0.1–0.5": (1, 0, 0),
        "above 0.5": (0, 1, 0),
        "unknown": (0, 0, 1),
    }


def test_a_threshold_and_a_boundary_narrow_what_is_scored(evaluate, found, truth, tmp_path):
    assert counts(evaluate(found, truth, "--threshold", 0.5)) == (2, 1, 2)
    # Cut at the boundary, the third house is just what was found of it.
    west = saved(tmp_path / "west.gpkg", [box(-5, -5, 43, 15)])
    assert counts(evaluate(found, truth, "--within", west)) == (3, 0, 0)


def test_points_claim_boxes_once_each(evaluate, truth, tmp_path):
    marks = [Point(5, 5), Point(6, 6), Point(19.2, 5), Point(38, 5)]
    result = evaluate(saved(tmp_path / "marks.geojson", marks, score=[0.5, 0.9, 0.8, 0.7]), truth)
    assert (result["rule"], counts(result)) == ("points", (2, 2, 2))


def test_nothing_found_scores_zero(evaluate, truth, tmp_path):
    nothing = tmp_path / "nothing.geojson"
    nothing.write_text('{"type": "FeatureCollection", "features": []}')
    assert counts(evaluate(nothing, truth)) == (0, 0, 4)
    assert counts(evaluate(truth, nothing)) == (0, 4, 0)


def test_the_report_plots_each_model_and_keeps_text_as_text(evaluate, found, truth, tmp_path):
    other, report = saved(tmp_path / "other.gpkg", HOUSES[1:3]), tmp_path / "report.html"
    result = evaluate(found, other, truth, "--report", report, "--by", "<b>trees")
    assert result["agreement"]["found_by"] == [1, 2, 1]
    assert result["agreement"]["pairs"][0]["jaccard"] == pytest.approx(1 / 3)
    page = report.read_text(encoding="utf-8")
    plot = ElementTree.fromstring(page[page.index("<svg") : page.index("</svg>") + 6])
    starts = [line.get("points").split()[0] for line in plot.iter("polyline")]
    assert starts == ["0.0,75.0", "0.0,150.0"]
    assert "&lt;b&gt;trees" in page and "<b>" not in page


def test_spacenet_polygons_match_only_within_their_image(evaluate, tmp_path):
    ours, theirs = tmp_path / "ours.csv", tmp_path / "theirs.csv"
    ours.write_text(
        f"imageid;polygonwkt_pix;confidence\nAtlanta_nadir7_1;{SQUARE};0,9\nother;{SQUARE};0,8\n"
    )
    theirs.write_text(
        f"ImageId,PolygonWKT_Pix\nAtlanta_nadir7_1,{SQUARE}\nAtlanta_nadir53_1,{SQUARE}\n"
    )
    result = evaluate(ours, theirs)
    assert counts(result) == (1, 1, 1)
    assert outcomes(result, "look_angle", 0.5) == {"up to 25°": (1, 0, 0), "above 40°": (0, 0, 1)}


def test_files_that_cannot_be_compared_are_refused(cli, found, truth, tmp_path):
    far = saved(tmp_path / "far.gpkg", [box(9000, 0, 9010, 10)])
    pixels, broken = tmp_path / "pixels.csv", tmp_path / "broken.csv"
    pixels.write_text(f"ImageId,PolygonWKT_Pix\na,{SQUARE}\n")
    broken.write_text("ImageId,PolygonWKT_Pix\nb,POLYGON EMPTY\na,POLYGON")
    for arguments, cause in {
        (far, truth): "different ground",
        (pixels, truth): "SpaceNet's pixels",
        (broken, pixels): "Row 2",
        (found, truth, "--by", "roof"): "look_angle",
        (truth, truth, "--threshold", 0.5): "no 'score'",
    }.items():
        result = cli("evaluate", *arguments)
        assert result.exit_code == 1 and cause in result.output


_boxes = st.lists(
    st.tuples(*[st.integers(0, 6)] * 2, *[st.integers(3, 8)] * 2).map(
        lambda b: box(b[0], b[1], b[0] + b[2], b[1] + b[3])
    ),
    max_size=7,
)


@given(_boxes, _boxes, st.sampled_from([0.25, 0.5, 0.75]))
def test_matching_is_the_plain_greedy_rule(found, truth, min_iou):
    scores, claimed = np.random.default_rng(0).random(len(found)), set()
    for shape in (found[at] for at in np.argsort(-scores)):
        free = {
            at: shapely.intersection(shape, other).area / shapely.union(shape, other).area
            for at, other in enumerate(truth)
            if at not in claimed
        }
        if free and max(free.values()) > min_iou:
            claimed.add(max(free, key=free.get))
    score = Overlaps.between(np.array(found, object), np.array(truth, object), scores).claim(
        min_iou
    )
    assert set(np.flatnonzero(score.claimed)) == claimed and score.tp == len(claimed)
