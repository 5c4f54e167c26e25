"""Where every result came from, kept in `lineage.duckdb`."""

from pool_assets.lineage.database import batch, flush
from pool_assets.lineage.records import record_artefact, record_delivery, record_model, record_run
from pool_assets.lineage.tracing import trace

__all__ = [
    "batch",
    "flush",
    "record_artefact",
    "record_delivery",
    "record_model",
    "record_run",
    "trace",
]
