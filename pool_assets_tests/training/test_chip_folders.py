import json

import cv2
import numpy as np
import pytest

from pool_assets.demo.drawing import draw_scene
from pool_assets.project.errors import InputError
from pool_assets.project.settings.training import ChipFolder
from pool_assets.training.label_set import chip_folder_signature, read_chip_folders

BOX = "0 0.5 0.25 0.25 0.125\n"
COCO = {
    "images": [{"id": 1, "file_name": "C:\\chips\\a.jpg"}],
    "categories": [{"id": 1, "name": "not a pool"}, {"id": 2, "name": "Swimming Pool"}],
    "annotations": [
        {"image_id": 1, "category_id": 2, "bbox": [75, 37.5, 50, 25]},
        {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]},
    ],
}


@pytest.fixture
def read(tmp_path):
    """Reads a folder with one 0.15 m picture and the given label files."""
    (tmp_path / "images").mkdir()
    cv2.imwrite(tmp_path / "images/a.jpg", draw_scene(200, 200, [(100, 50)], pixel_m=0.15))

    def read(files, kind="yolo", **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        chips = ChipFolder(path=".", format=kind, pixel_m=0.15, **options)
        return read_chip_folders([chips], tmp_path)

    return read


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"labels/a.txt": BOX}, {}),
        ({"Labels/A.TXT": BOX}, {}),
        ({"images/a.txt": "\ufeff\r\n" + BOX.replace(" ", "\t")}, {}),
        ({"labels/a.txt": "0 .375 .1875 .625 .1875 .625 .3125 .375 .3125"}, {}),
        ({"labels/a.txt": BOX + "1 .1 .1 .1 .1"}, {"pool_class": 0}),
        ({"coco.json": json.dumps(COCO)}, {"kind": "coco"}),
    ],
)
def test_each_form_gives_the_same_box_at_the_networks_scale(read, files, options):
    (scene,) = read(files, **options)["training"]
    assert scene.checked.shape == (100, 100)
    np.testing.assert_allclose(scene.pools[:, :4], [[50, 25, 25, 12.5]])


def test_splits_that_repeat_a_name_keep_their_own_pictures(read, tmp_path):
    (tmp_path / "val").mkdir()
    cv2.imwrite(tmp_path / "val/a.jpg", np.zeros((400, 400, 3), np.uint8))
    (scene,) = read({"annotations/instances_val.json": json.dumps(COCO)}, "coco")["training"]
    assert scene.checked.shape == (200, 200)
    with pytest.raises(InputError, match="val has no YOLO labels"):
        read({"labels/a.txt": BOX})


def test_a_validation_folder_is_never_trained_on(read):
    scenes = read({"labels/a.txt": BOX}, validation=True)
    assert (len(scenes["training"]), len(scenes["validation"])) == (0, 1)


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({}, {}, "no YOLO labels"),
        ({"labels/a.txt": "0 100 50 50 25"}, {}, "Line 1"),
        ({"labels/a.txt": BOX + "1 .1 .1 .1 .1"}, {}, "pool_class"),
        ({"labels/a.txt": BOX}, {"pool_class": 3}, "no class 3"),
        ({"coco.json": json.dumps(COCO).replace("75", "null")}, {"kind": "coco"}, "not a whole"),
        ({"coco.json": json.dumps(COCO)[:80]}, {"kind": "coco"}, "not a whole COCO"),
        ({"coco.json": json.dumps(COCO).replace("a.jpg", "b.jpg")}, {"kind": "coco"}, "b.jpg"),
    ],
)
def test_faulty_labels_are_refused_with_their_cause(read, files, options, cause):
    with pytest.raises(InputError, match=cause):
        read(files, **options)


def test_the_signature_follows_the_labels_and_not_their_dates(read, tmp_path):
    def signature(text):
        read({"labels/a.txt": text})
        return chip_folder_signature(ChipFolder(path=".", format="yolo", pixel_m=0.15), tmp_path)

    assert signature(BOX) == signature(BOX) != signature(BOX.replace("0.5", "0.6"))
