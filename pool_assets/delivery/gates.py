"""What a delivery must pass. Dagster's asset checks call these same functions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import pandas as pd
import shapely
from scipy.spatial import KDTree

from pool_assets.delivery.columns import OPTIONAL, PARTS, TABLES
from pool_assets.delivery.sources import public_name
from pool_assets.project.errors import GateError
from pool_assets.project.ground import area_km2, earth_centred_m
from pool_assets.project.settings.delivery import DeliverySettings

if TYPE_CHECKING:
    from pool_assets.imagery import Imagery

# Where two areas overlap, the first of these that either has is the ground's state.
GROUND_STATES = ("covered", "unreadable", "not_searched", "no_data")
WELL_COVERED_SHARE = 0.98
DUPLICATE_POINT_M = 1.0
# A few pools on a tiny raster make any density.
LEAST_DENSITY_KM2 = 0.1


@dataclass(frozen=True)
class Gate:
    """A failed gate stops the delivery if it is `blocking`, and is a warning if not."""

    name: str
    passed: bool
    blocking: bool
    message: str
    figures: dict[str, Any]


class FailedGatesError(GateError):
    """`gates` are all that were judged, so that Dagster can show each as a check."""

    def __init__(self, message: str, gates: Sequence[Gate] = ()) -> None:
        super().__init__(message)
        self.gates = list(gates)


def enforce(gates: Iterable[Gate]) -> None:
    gates = list(gates)
    failed = [gate for gate in gates if gate.blocking and not gate.passed]
    if failed:
        causes = " ".join(f"The {gate.name} check failed: {gate.message}" for gate in failed)
        message = f"{causes} Nothing was delivered, and any earlier delivery stays."
        raise FailedGatesError(message, gates)


def ground_km2(ground: gpd.GeoDataFrame) -> dict[str, float]:
    """The area in each state of a coverage table."""
    return {
        state: sum(map(area_km2, ground.geometry[ground["state"] == state]), 0.0)
        for state in GROUND_STATES
    }


def coverage(
    ground: gpd.GeoDataFrame,
    imagery: Imagery,
    settings: DeliverySettings,
    errors: Sequence[str] = (),
) -> Gate:
    """Ground that failed to read blocks. Ground that the imagery says it lacks only warns."""
    km2 = ground_km2(ground)
    total_km2 = sum(km2.values()) or 1.0
    share = km2["covered"] / (total_km2 - km2["not_searched"] or 1.0)
    unreadable_share = km2["unreadable"] / total_km2
    lacking = shapely.make_valid(ground.geometry[ground["state"] == "no_data"].to_numpy())
    outside_share = sum(map(area_km2, shapely.difference(lacking, imagery.footprint))) / total_km2
    figures = {f"{state}_km2": round(area, 4) for state, area in km2.items()}
    figures["covered_share"] = round(share, 4)

    if unreadable_share > settings.max_unreadable_share:
        cause = f" The first error: {errors[0].rstrip('.')}." if errors else ""
        message = (
            f"{km2['unreadable']:.3g} km² ({unreadable_share:.1%} of the area) could not be read "
            f"from {imagery.label}.{cause} Repair the source and run again, or accept the gap "
            "with max_unreadable_share under [delivery]."
        )
        return Gate("coverage", False, True, message, figures)
    if not share or 1 - outside_share < settings.min_imaged_share:
        message = (
            f"{imagery.label} covers only {share:.1%} of the area. Check that the boundary and the "
            "imagery belong together, or lower min_imaged_share under [delivery]."
        )
        return Gate("coverage", False, True, message, figures)
    message = f"{public_name(imagery.label)} covers {share:.1%} of the area."
    passed = share >= WELL_COVERED_SHARE and not unreadable_share
    if not passed:
        message += " The rest was not searched, and is shown as not covered."
    if km2["not_searched"]:
        message += (
            f" {km2['not_searched']:,.2f} km² far from any address, building or street were not "
            "searched."
        )
    return Gate("coverage", passed, passed, message, figures)


def pool_density(pools: pd.DataFrame, ground: gpd.GeoDataFrame, settings: DeliverySettings) -> Gate:
    covered_km2 = ground_km2(ground)["covered"]
    per_km2 = len(pools) / covered_km2 if covered_km2 else 0.0
    figures = {"pools": len(pools), "pools_per_km2": round(per_km2, 1)}
    if pools.empty:
        message = f"No pools were found on {covered_km2:.3g} km², so the lists are empty."
        return Gate("pool_density", False, False, message, figures)
    message = f"{len(pools):,} pools, or {per_km2:,.1f} a km²."
    passed = len(pools) <= settings.max_pools_per_km2 * max(covered_km2, LEAST_DENSITY_KM2)
    if not passed:
        message += (
            " That is implausible: look at the detections with `pool-assets review`. If they are "
            "right, raise max_pools_per_km2 under [delivery]."
        )
    return Gate("pool_density", passed, True, message, figures)


def no_duplicates(pools: gpd.GeoDataFrame) -> Gate:
    tree = KDTree(earth_centred_m(pools.geometry.x, pools.geometry.y))
    pairs = tree.query_pairs(DUPLICATE_POINT_M, output_type="ndarray")
    # A reviewer who confirms two close marks has seen two pools.
    confirmed = pools.reindex(columns=["verdict"])["verdict"].eq("pool").to_numpy(bool)
    repeated = pools["pool_id"].duplicated().to_numpy(copy=True)
    repeated[pairs[~confirmed[pairs].all(axis=1), 1]] = True
    count = int(repeated.sum())
    message = "No pool is counted twice."
    if count:
        message = (
            f"{count:,} pools repeat an ID or lie within {DUPLICATE_POINT_M:g} m of another, "
            f"such as {pools['pool_id'][repeated].iloc[0]}. "
            "Delete the extra marks in `pool-assets review`."
        )
    return Gate("no_duplicates", not count, True, message, {"duplicates": count})


def address_share(links: pd.DataFrame, settings: DeliverySettings) -> Gate:
    """A warning only: pools with no address are delivered for review."""
    statuses = ("linked", "doubtful", "no_address", "pending")
    counts = {status: int((links["link_status"] == status).sum()) for status in statuses}
    share = (counts["linked"] + counts["doubtful"]) / len(links) if len(links) else 1.0
    message = f"{counts['linked'] + counts['doubtful']:,} of {len(links):,} pools have an address."
    if counts["pending"]:
        message += f" {counts['pending']:,} still wait for the geocoder."
    elif not share and (keyed := int(links.filter(["parcel_key"]).ne("").to_numpy().sum())):
        message += f" {keyed:,} have a parcel key. Mailing needs addresses too."
    elif share < settings.min_address_share:
        message += " The address data is missing or thin on this ground."
    passed = share >= settings.min_address_share and not counts["pending"]
    return Gate("address_share", passed, False, message, counts | {"share": round(share, 4)})


def schema(tables: Mapping[str, pd.DataFrame]) -> Gate:
    problems = [
        f"{name} lacks the column {column}"
        for name, table in tables.items()
        for column in TABLES.get(name, ())
        if column not in table and column not in OPTIONAL
    ]
    homes = tables["homes"]
    if not problems:
        rules = {
            "an address part is not text": all(
                pd.api.types.is_string_dtype(homes[part]) and homes[part].notna().all()
                for part in PARTS
            ),
            "a household has no ID": (homes["household_id"] != "").all(),
            "a household appears twice": homes["household_id"].is_unique,
            "a position is not in degrees": (
                homes["lon"].between(-180, 180) & homes["lat"].between(-90, 90)
            ).all(),
            "a link confidence is not from 0 to 1": homes["link_confidence"].between(0, 1).all(),
        }
        problems = [problem for problem, holds in rules.items() if not holds]
    message = f"{'; '.join(problems)}." if problems else "The tables match the data dictionary."
    return Gate("schema", not problems, True, message, {"problems": len(problems)})


def mailable(homes: pd.DataFrame) -> Gate:
    """A warning only: a row that lacks a postcode is still a lead."""
    missing = homes["missing_parts"][~homes["mailable"]]
    lacking = {part: int(missing.str.contains(part).sum()) for part in PARTS}
    lacking = {part: count for part, count in lacking.items() if count}
    count = len(homes) - len(missing)
    message = f"{count:,} of {len(homes):,} addresses have every part that a letter needs."
    if lacking:
        message += f" {'; '.join(f'{n:,} lack the {part}' for part, n in lacking.items())}."
        message += " Those stay out of mail.csv." if count else " So mail.csv is empty."
    filled = {part: int(homes["filled_parts"].str.contains(part).sum()) for part in PARTS}
    if said := [f"the {part} of {n:,}" for part, n in filled.items() if n]:
        message += f" Neighbouring addresses or a postcode map gave {', and '.join(said)}."
    if lacking.keys() & {"city", "region", "postcode"}:
        message += (
            " A postcode polygon layer (`area add --postcodes`) can fill in postcode, city and "
            "region. If your mail house adds a part, drop it from mailable_parts under [delivery]."
        )
    figures = {"mailable": count} | {f"no_{part}": n for part, n in lacking.items()}
    figures["filled"] = int((homes["filled_parts"] != "").sum())
    return Gate("mailable", missing.empty, False, message, figures)


def accounting(
    pool_ids: pd.Series, tables: Mapping[str, pd.DataFrame], suppressed_ids: pd.Series
) -> Gate:
    """Every pool is at a listed household, in review, listed apart or suppressed, and only once."""
    pools, homes = tables["pools"], tables["homes"]
    places = {
        "at_homes": pools["pool_id"][pools["household_id"].isin(homes["household_id"])],
        "needs_review": tables["needs_review"]["pool_id"],
        "shared": pools["pool_id"][pools["property_id"].isin(tables["shared"]["property_id"])],
        "suppressed": suppressed_ids,
    }
    figures = {name: len(ids) for name, ids in places.items()}
    placed = sorted(pd.concat(places.values()).tolist())
    counted = [table["pool_count"].sum() for table in (homes, tables["shared"])]
    passed = placed == sorted(pool_ids.tolist())
    passed &= counted == [figures["at_homes"], figures["shared"]]
    message = f"Each of the {len(pool_ids):,} pools is in exactly one place."
    if not passed:
        message = f"{len(pool_ids):,} pools came in, but the lists hold {len(placed):,}: {figures}."
    return Gate("accounting", bool(passed), True, message, figures)
