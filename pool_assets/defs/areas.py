"""The assets of a study area, from its boundary to its delivery."""

import dagster as dg

from pool_assets.defs.materializing import AREA_GROUP, area_asset
from pool_assets.defs.resources import ProjectResource, plain_failures

study_area = area_asset("study_area", "The ground to search: one row, its boundary.", heavy=False)

imagery_tiles = area_asset(
    "imagery_tiles",
    "An index of the imagery: one row for each tile that touches the area. No pixel is copied.",
    deps=["study_area"],
    heavy=False,
)

detections = area_asset(
    "detections",
    "One row for each place that the model takes for a possible pool, and the ground it saw.",
    deps=["imagery_tiles", "production_model"],
    checks={"coverage": "Enough of the area had imagery that could be read."},
)

pool_points = area_asset(
    "pool_points",
    "One row for each pool, with a lasting ID: sure detections, corrected by reviewers' verdicts.",
    deps=["detections", "verdicts"],
    checks={
        "pool_density": "The number of pools to a km² is plausible.",
        "no_duplicates": "No two points mark the same pool.",
    },
)

address_layers = area_asset(
    "address_layers",
    "The area's addresses, parcels, buildings, streets and postcodes, in standard columns.",
    deps=["study_area"],
)

geocoded_addresses = area_asset(
    "geocoded_addresses",
    "One row for each pool, with its best address, the runner-up and a confidence.",
    deps=["pool_points", "address_layers", "plot_outlines"],
    checks={"address_share": "Enough of the pools have an address."},
)

client_delivery = area_asset(
    "client_delivery",
    "The dated folder for the client, with one row for each household that has a pool.",
    deps=["geocoded_addresses", "pool_outlines"],
    checks={
        "schema": "The list has its documented columns and types.",
        "mailable": "Each row has every part of a postal address.",
        "accounting": "Every pool is in exactly one list.",
    },
)


@dg.asset(group_name=AREA_GROUP)
def verdicts(project: ProjectResource) -> dg.MaterializeResult:
    """What reviewers have decided. They write it in the review app; this step only counts it."""
    from pool_assets.review.verdicts import VerdictStore

    with plain_failures():
        store = VerdictStore(project.locate().verdicts_file)
        counts = store.pool_verdicts()["verdict"].value_counts()
        return dg.MaterializeResult(
            metadata={
                **{name: int(counts.get(name, 0)) for name in ("pool", "not_pool", "unsure")},
                "checked_cells": len(store.checked_ground()),
                "chosen_addresses": len(store.link_choices()),
            },
            data_version=dg.DataVersion(store.signature()),
        )
