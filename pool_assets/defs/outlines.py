"""The optional outline assets. Each is idle until it is turned on under `[outlines]`."""

from pool_assets.defs.materializing import area_asset

pool_outlines = area_asset(
    "pool_outlines",
    "Optional. One row for each pool, with its water's polygon and area.",
    deps=["pool_points"],
)

building_outlines = area_asset(
    "building_outlines",
    "Optional. One row for each footprint found in the imagery of an area with no building layer.",
    deps=["imagery_tiles", "address_layers"],
)

plot_outlines = area_asset(
    "plot_outlines",
    "Optional. One row for each lot, estimated or learned, of an area with no parcels.",
    deps=["building_outlines"],
)
