"""The job that delivers a study area."""

import dagster as dg

from pool_assets.defs.materializing import AREA_GROUP

deliver_area = dg.define_asset_job(
    "deliver_area",
    dg.AssetSelection.groups(AREA_GROUP),
    description="Takes one study area from imagery to delivery, reusing what has not changed.",
)
