import geopandas as gpd
import pandas as pd

from pool_assets.pipeline.stages import out_of_date, run_area


def test_an_area_of_parcels_and_a_roll_answers_the_assessor(cli, project, town, tmp_path):
    parcels = gpd.read_file(town.parcels)[["geometry"]]
    parcels["APN"] = [f"0171-{n:03}" for n in range(len(parcels))]
    parcels.to_file(tmp_path / "parcels.gpkg")
    roll = tmp_path / "roll.csv"
    keys = parcels["APN"].str.replace("-", "").astype(float)
    pd.DataFrame({"Parcel": keys, "Pool": keys % 2}).to_csv(roll, index=False)
    adding = ("area", "add", "town", "--imagery", town.imagery, "--roll", roll)

    assert "Give --parcels" in cli(*adding).output
    added = cli(*adding, "--parcels", tmp_path / "parcels.gpkg")
    assert f"{len(parcels) // 2} parcels with a pool in roll.csv" in added.output
    run_area(project, "town")

    rows = pd.read_csv(project.deliveries / "town" / "latest" / "roll_comparison.csv", dtype=str)
    is_odd = rows["parcel_key"].str[-1].astype(int) % 2 == 1
    assert set(rows["parcel_key"][is_odd]) == set(parcels["APN"][1::2])
    assert set(rows["roll_status"][~is_odd]) == {"not_on_roll"}
    assert {"on_roll", "not_seen"} <= set(rows["roll_status"][is_odd])
    assert not out_of_date(project, "town")
    roll.write_text("Parcel\n171001\n")
    assert out_of_date(project, "town")
