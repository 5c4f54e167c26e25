import cv2
import geopandas as gpd
import numpy as np
import pytest
from shapely import Point

from pool_assets.imagery import open_imagery
from pool_assets.outlines.proposals import PIXEL_M, TILE_PX, propose
from pool_assets.pipeline.areas import add_area
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.area import open_review
from pool_assets_tests.outlines.scenes import placed, write_picture


class Brightness:
    """Boxes each bright patch twice, and the whole picture, as zero-shot detectors do."""

    def boxes(self, pixels):
        patches = cv2.connectedComponentsWithStats(np.uint8(pixels[..., 0] > 150))[2][:, :4]
        boxes = np.hstack([patches[:, :2], patches[:, :2] + patches[:, 2:]]).astype(float)
        return np.vstack([boxes, boxes + 1]), np.repeat([0.9, 0.4], len(boxes))

    def masks(self, pixels, boxes):
        blank = np.zeros(pixels.shape[:2], np.uint8)
        insides = (cv2.rectangle(blank.copy(), b[:2], b[2:], 1, -1) for b in boxes.astype(int))
        return [(inside > 0) & (pixels[..., 0] > 150) for inside in insides]


@pytest.fixture(scope="module")
def tiny_models(tmp_path_factory):
    """Grounding DINO and SAM with a few random weights, which need no download."""
    import torch
    import transformers as hf

    torch.manual_seed(0)
    detector, segmenter = tmp_path_factory.mktemp("dino"), tmp_path_factory.mktemp("sam")
    words = ["[PAD]", *map(str, range(99)), "[UNK]", "[CLS]", "[SEP]", "[MASK]", "pool", "."]
    swin = {"embed_dim": 32, "depths": [1] * 4, "num_heads": [1] * 4, "out_indices": [2, 3, 4]}
    bert = {"hidden_size": 16, "num_attention_heads": 1, "intermediate_size": 16}
    config = hf.GroundingDinoConfig(
        backbone_config=hf.SwinConfig(**swin),
        text_config=hf.BertConfig(vocab_size=len(words), num_hidden_layers=1, **bert),
        **{"d_model": 32, "num_queries": 8, "encoder_layers": 1, "decoder_layers": 2},
    )
    hf.GroundingDinoForObjectDetection(config).save_pretrained(detector)
    hf.GroundingDinoProcessor(
        hf.GroundingDinoImageProcessor(size={"shortest_edge": 128, "longest_edge": 128}),
        hf.BertTokenizer(vocab={word: number for number, word in enumerate(words)}),
    ).save_pretrained(detector)
    vision = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "mlp_dim": 16}
    hf.SamModel(hf.SamConfig(vision_config=vision)).save_pretrained(segmenter)
    hf.SamProcessor(hf.SamImageProcessor()).save_pretrained(segmenter)
    return "--detector", detector, "--segmenter", segmenter, "--text-prompt", "Pool"


def test_each_thing_is_proposed_once_even_on_the_corner_of_four_tiles(tmp_path):
    pixels, centres_px = np.full((700, 700, 3), 60, np.uint8), [(TILE_PX, TILE_PX), (99, 600)]
    for x, y in centres_px:
        pixels[y - 10 : y + 10, x - 16 : x + 16] = 220
    found = propose(open_imagery(write_picture(tmp_path / "a.tif", pixels, PIXEL_M)), Brightness())
    assert list(found["score"]) == [0.9, 0.9]
    assert list(found["area_m2"]) == pytest.approx([40, 40], rel=0.1)
    for centre in placed([Point(x * PIXEL_M, y * PIXEL_M) for x, y in centres_px]).geometry:
        assert found.contains(centre).sum() == 1


def test_proposals_reach_review_as_a_models_and_never_as_verdicts(
    cli, project, tiny_models, tmp_path
):
    pixels = np.random.default_rng(0).integers(1, 255, (380, 380, 3), np.uint8)
    image, output = write_picture(tmp_path / "a.tif", pixels, PIXEL_M), tmp_path / "found.gpkg"
    add_area(project, "new", AreaSettings(imagery=image))
    command = ("prompt", image, *tiny_models, "--box-threshold", 0, "-o", output)
    result = cli(*command, "--text-threshold", 0, "--review-in", "new")
    assert result.exit_code == 0, result.output
    found = gpd.read_file(output)
    assert len(found) and found["label_source"].str.startswith("model-labelled").all()
    assert len(open_review(project, "new").source.read("candidates")) == len(found)
    assert not project.verdicts_file.exists()
    assert cli(*command, "--text-threshold", 1).stdout.startswith("0 proposals")


def test_a_folder_with_no_model_is_named(cli, tmp_path):
    image = write_picture(tmp_path / "a.tif", np.full((80, 80, 3), 60, np.uint8), PIXEL_M)
    result = cli("prompt", image, "--detector", tmp_path, "-o", tmp_path / "found.gpkg")
    assert result.exit_code == 1 and f"{tmp_path} could not be loaded" in result.output
