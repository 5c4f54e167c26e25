"""Scores the shipped models, and the peer, on real ground that none of them was trained on.

.venv-peer/bin/python benchmarks/detector_accuracy.py --model starter --model open --model peer
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scanning.contenders import PEER_CONFIDENCE, OneNetwork, peer_network

from pool_assets.detector.model import SHIPPED_NAMES, Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.project.ground import WGS84, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.training.open_sources import read_open_chips
from pool_assets.training.scenes import PIXEL_M, Scene
from pool_assets.training.sources import SOURCES
from pool_assets.training.validation import run_model, validate

_PAIRING_M = 6
_SCORE_BINS = (0.3, 0.5, 0.7, 0.9, 1.01)
Figures = Iterator[tuple[str, str]]


def pair(marks_m: np.ndarray, truth_m: np.ndarray, truth: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """Each mark's row in `truth` or -1, which marks count, and which pools do."""
    counts = ~(truth["state"].isin(["hidden", "unsure"]) | (truth["type"] == "spa")).to_numpy()
    rows = np.full(len(marks_m), -1)
    for wanted in (np.flatnonzero(counts), np.flatnonzero(~counts)):
        free = np.flatnonzero(rows < 0)
        paired = pair_nearest(marks_m[free], truth_m[wanted], _PAIRING_M)
        rows[free[paired >= 0]] = wanted[paired[paired >= 0]]
    return rows, np.append(counts, True)[rows], counts


def on_points(
    model: Model, source: Path, truth: pd.DataFrame, ground: shapely.Geometry | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The marks, each with `hit`, and the true pools, each with the classes that it was given."""
    truth = truth[truth["state"].notna() & (truth["state"] != "none")].reset_index(drop=True)
    marks = scan(open_imagery(str(source)), model).candidates.to_frame()
    marks_m = earth_centred_m(marks.geometry.x, marks.geometry.y)
    truth_m, kept = earth_centred_m(truth["lon"], truth["lat"]), marks["score"] >= model.threshold
    rows, counted, counts = pair(marks_m[kept], truth_m, truth)
    called = marks[kept].set_index(rows).drop(-1, errors="ignore")[["type", "condition"]]
    # Fainter marks may take only the pools that are left.
    left = ~truth.index.isin(rows)
    faint_rows, faint_counted, _ = pair(marks_m[~kept], truth_m[left], truth[left])
    marks["hit"] = np.concatenate([rows, faint_rows]) >= 0
    marks = marks[np.concatenate([counted, faint_counted])]
    if ground:
        marks = marks[marks["hit"] | marks.intersects(ground)]
    return marks, truth.join(called.add_prefix("called_"))[counts]


def f1(marks: pd.DataFrame, pools: pd.DataFrame, threshold: float) -> str:
    hit = marks["hit"][marks["score"] >= threshold]
    return f"{2 * hit.sum() / (len(hit) + len(pools)):.3f}"


def point_scenes(model: Model, data: Path) -> Figures:
    listed = pd.read_csv(data / "naip_years/pools.csv").query("city == 'claremont'")
    years = [
        on_points(
            model,
            data / f"naip_years/claremont_{year}",
            listed.assign(state=listed[f"state_{year}"]),
        )
        for year in (2016, 2018, 2020)
    ]
    claremont = [pd.concat(tables) for tables in zip(*years, strict=True)]
    yield "Claremont, three NAIP years: F1", f1(*claremont, model.threshold)
    dated = gpd.read_file(data / "redlands/north_two_dates.geojson").to_crs(WGS84)
    lon, lat = (dated.bounds.to_numpy().reshape(-1, 2, 2).mean(axis=1)).T
    truth = pd.DataFrame(
        {"lon": lon, "lat": lat, "type": dated["type"], "state": dated["state_earlier"]}
    )
    earlier = on_points(model, data / "redlands/north_earlier.tif", truth)
    yield "`north_earlier.tif`: F1", f1(*earlier, model.threshold)
    shared = scan(open_imagery(str(data / "redlands/north_earlier.tif")), model).coverage.covered
    truth = truth.assign(state=dated["state_later"])
    later = on_points(model, data / "redlands/north.tif", truth, shared)
    yield "That part of `north.tif`, by the same labels: F1", f1(*later, model.threshold)

    marks, pools = (pd.concat(tables) for tables in zip(claremont, earlier, strict=True))
    found, clear = pools["called_condition"].notna(), pools["state"] == "clear"
    yield (
        f"Their {(~clear).sum()} green, empty and covered pools: found",
        f"{found[~clear].mean():.0%}",
    )
    if isinstance(model, OneNetwork):
        return
    right = pools["called_condition"] == pools["state"]
    yield "The same: found and named rightly", f"{right[~clear].mean():.0%}"
    yield "Clear pools that were found: called clear", f"{right[clear & found].mean():.1%}"
    for name, group in pools[found].groupby("type"):
        share = (group["called_type"] == name).mean()
        yield f"`{name}` pools that were found: called so", f"{share:.0%} of {len(group)}"
    for scores, hit in marks["hit"].groupby(pd.cut(marks["score"], _SCORE_BINS, right=False)):
        label = f"Marks scored {scores.left} to {min(scores.right, 1)}: share that are pools"
        yield label, f"{hit.mean():.0%} of {len(hit)}"


def box_scenes(model: Model, data: Path, chips: dict[str, list[Scene]]) -> Figures:
    found = scan(open_imagery(str(data / "redlands/north.tif")), model).pools.to_frame()
    score = score_points(found, gpd.read_file(data / "redlands/north_pools.geojson"))
    yield "Redlands north: F1", f"{score.f1:.3f}"
    for name, scenes in chips.items():
        yield f"{name}: F1", f"{validate(model, scenes).f1:.3f}"


def mixed_land(model: Model, scenes: list[Scene]) -> Figures:
    outcomes = run_model(model, scenes)
    km2 = sum(scene.checked.size for scene in scenes) * PIXEL_M**2 / 1e6
    false = sum((o.marks["score"][~o.hit] >= model.threshold).sum() for o in outcomes)
    found = np.concatenate([o.pools["score"] >= model.threshold for o in outcomes])
    yield f"UC Merced 55 to 69, {km2:.1f} km²: false marks a km²", f"{false / km2:.1f}"
    yield f"Its {len(found)} pools: found", f"{found.mean():.0%}"


@click.command(help=__doc__)
@click.option("--data", type=Path, default="../shared/data", envvar="POOL_ASSETS_DATA")
@click.option("--peer-weights", type=Path, default="../shared/peer/yolo11n_pools.safetensors")
@click.option("--model", "names", multiple=True, default=SHIPPED_NAMES, help="Or a folder.")
def main(data: Path, peer_weights: Path, names: tuple[str, ...]) -> None:
    table: dict[str, dict[str, str]] = defaultdict(dict)
    merced = read_open_chips(data / "open_chips", "ucmerced", lambda number: number >= 55)
    for name in names:
        # The starter and the peer were trained on Cannes and Belo Horizonte.
        unseen = ("cannes", "belo_horizonte") * (name not in ("starter", "peer"))
        chips = {key: [s for part in SOURCES[key].read(data) for s in part] for key in unseen}
        with tempfile.TemporaryDirectory() as work:
            if name == "peer":
                model = OneNetwork.of(
                    peer_network(peer_weights, Path(work), "cpu"), PEER_CONFIDENCE
                )
            else:
                model = (Model.shipped if name in SHIPPED_NAMES else Model.load)(name)
            for label, figure in (
                *box_scenes(model, data, chips),
                *mixed_land(model, list(merced.values())),
                *point_scenes(model, data),
            ):
                table[label][name] = figure
    click.echo(f"| Scene | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for label, figures in table.items():
        click.echo(f"| {label} | {' | '.join(figures.get(name, '') for name in names)} |")


if __name__ == "__main__":
    main()
