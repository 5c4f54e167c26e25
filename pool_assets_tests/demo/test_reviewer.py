import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.demo.reviewer import Review, choose_first_cells, pools_in, review_cells
from pool_assets.evaluation.points import score_points
from pool_assets.review.grid import build_grid
from pool_assets.review.verdicts import VerdictStore


def centroids(path):
    return gpd.read_file(path).to_crs(32610).centroid.to_crs(4326)


def test_rounds_of_review_leave_exactly_the_truth(town, project):
    truth, pools = gpd.read_file(town.truth), centroids(town.truth)
    roofs = centroids(town.buildings)[:5]
    # Two pools have no mark, one has a faint one, and two of the five roofs are faint too.
    scores = [0.2] + [0.9] * (len(pools) - 3) + [0.8] * 3 + [0.3] * 2
    points = pd.concat([pools[2:], roofs], ignore_index=True)
    candidates = gpd.GeoDataFrame({"score": scores}, geometry=points)
    boundary = shapely.box(*gpd.read_file(town.parcels).total_bounds)
    grid = build_grid(boundary, candidates, 0.5, resolution=10)
    verdicts, rounds = VerdictStore(project.verdicts_file), []

    for share in (0.5, 1, 1):
        review, entries = review_cells(grid, candidates, 0.5, verdicts, truth, share)
        verdicts.record("simulated", entries)
        rounds.append(review)

    assert 0.3 < rounds[0].pools / len(truth) < 0.7
    assert rounds[2] == Review(0, 0, 0, 0)
    assert sum(review.false_marks for review in rounds) == 3
    assert sum(review.missed_pools for review in rounds) == 3
    judged = verdicts.pool_verdicts()
    assert score_points(judged[judged["verdict"] == "pool"], truth).f1 == 1
    assert (judged["verdict"] == "not_pool").sum() == 5
    assert 15 <= pools_in(choose_first_cells(grid, truth, 20), truth).sum() <= 20
