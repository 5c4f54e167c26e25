"""Building F1 on Redlands north: the shipped model, and an ensemble beside its members.

    python benchmarks/outlines_buildings.py [ENSEMBLE_FOLDER]

`python -m pool_assets.outlines.shipped buildings --ensemble` trains the ensemble. Its member
`full` has the shipped model's recipe, so that row is the one to beat.
"""

from pathlib import Path

import click
import geopandas as gpd
from link_towns import DATA

from pool_assets.evaluation.comparison import SIZE_COLUMN, clip_to, compare_polygons
from pool_assets.imagery import open_imagery
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.sweep import sweep
from pool_assets.vectors.read import read_boundary

REDLANDS = DATA / "redlands"
HOUSE_M2 = 100


@click.command(help=__doc__)
@click.argument("folder", type=Path, required=False)
def main(folder: Path | None) -> None:
    shipped = Outliner.load("buildings")
    models = {"shipped": (shipped, shipped.info["validation"])}
    if folder:
        ensemble = Outliner.load("buildings", folder)
        models |= {name: (ensemble.only(name), m) for name, m in ensemble.info["members"].items()}
        models["ensemble"] = ensemble, ensemble.info["validation"]
    imagery = open_imagery(str(REDLANDS / "north.tif"))
    boundary = read_boundary(REDLANDS / "north_area.geojson")
    truth = clip_to(gpd.read_file(REDLANDS / "osm.gpkg", layer="buildings"), boundary)
    layers = {"streets": gpd.read_file(REDLANDS / "osm.gpkg", layer="streets")}
    print("| Model | Validation F1 | Precision | Recall | F1 | F1 at IoU 0.25 ", end="")
    print(f"| Recall over {HOUSE_M2} m² | Recall under |\n" + "|---" * 8 + "|")
    for name, (model, validation) in models.items():
        result = compare_polygons(clip_to(sweep(imagery, model, layers=layers), boundary), truth)
        score, large = result.score, result.truth[SIZE_COLUMN].to_numpy() > HOUSE_M2
        figures = (
            *(validation["f1"], score.precision, score.recall, score.f1),
            *(result.overlaps.claim(0.25).f1, *(score.claimed[k].mean() for k in (large, ~large))),
        )
        print(f"| {name} |", *(f"{figure:.3f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
