"""From a delivered row back to its address, verdict, detection, checkpoint, labels and imagery."""

import json
from typing import TYPE_CHECKING, Any

from pool_assets.lineage.database import reading
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Row = dict[str, Any]


def trace(project: Project, row_id: str) -> list[Row]:
    """The origin of a pool, or of each pool of a household, in each area that delivered it.

    A trace describes the newest delivery that holds the ID, and names the earlier ones.
    """
    row_id = row_id.strip()
    with reading(project) as connection:
        rows = _select(
            connection,
            """
            SELECT r.*, created_at, run_id, provenance,
                   max(created_at) OVER (PARTITION BY area) = created_at AS newest,
                   delivery = (SELECT arg_max(delivery, created_at) FROM deliveries
                               WHERE area = r.area) AS in_latest
            FROM delivered_rows r JOIN deliveries USING (area, delivery)
            WHERE lower($1) IN (lower(pool_id), lower(household_id)) AND $1 <> ''
            ORDER BY model_hash IS NULL, area, created_at, pool_id
            """,
            row_id,
        )
        if not rows:
            raise InputError(
                f"No delivery in {project.root} has a pool or household with the ID '{row_id}'. "
                "Copy one from the pool_id or household_id column of a delivered file."
            )
        return [_origin(connection, row, rows) for row in rows if row["newest"]]


def _origin(connection: DuckDBPyConnection, row: Row, rows: list[Row]) -> Row:
    def pick(*names: str) -> Row:
        return {name: row[name] for name in names}

    provenance = json.loads(row["provenance"])
    earlier = (r["delivery"] for r in rows if r["area"] == row["area"] and not r["newest"])
    return {
        **pick("pool_id", "household_id", "area", "delivery", "in_latest", "destination", "run_id"),
        "earlier_deliveries": list(dict.fromkeys(earlier)),
        "address": pick("address", "address_id", "address_source"),
        "link": pick("link_method", "link_confidence", "review_reason"),
        "verdict": pick("verdict", "verdict_id") if row["verdict"] else None,
        "detection": pick("lon", "lat", "score", "origin"),
        "checkpoints": _checkpoints(connection, provenance.get("model", {})),
        "imagery": provenance.get("imagery"),
        "sources": provenance.get("sources", {}),
        "artefacts": provenance.get("artefacts", {}),
        "merged_from": provenance.get("merged_from"),
    }


def _checkpoints(connection: DuckDBPyConnection, model: Row) -> list[Row]:
    """The model that scanned, then each that it descends from, with their labels."""
    chain: dict[str, Row] = {}
    model_hash = model.get("hash")
    while model_hash and model_hash not in chain:
        [known] = _select(connection, "FROM models WHERE model_hash = $1", model_hash) or [{}]
        if known:
            known["labels"] = json.loads(known["labels"])
        stated = {} if chain else model
        details = {
            key: stated.get(key) or known.get(key) for key in ("name", "threshold", "labels")
        }
        chain[model_hash] = {"hash": model_hash, **details}
        model_hash = known.get("parent_hash")
    return list(chain.values())


def _select(connection: DuckDBPyConnection, query: str, *parameters: str) -> list[Row]:
    result = connection.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]
