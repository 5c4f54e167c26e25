"""The journal's tables, as the steps that made each version of the format from the one before."""

# The declared key keeps row numbers, which name verdicts, the same through a VACUUM.
_ENTRY = "entry INTEGER PRIMARY KEY, revision INTEGER NOT NULL REFERENCES actions"
_PLACE = "lon REAL NOT NULL CHECK (abs(lon) <= 180), lat REAL NOT NULL CHECK (abs(lat) <= 90)"


def _append_only(**tables: str) -> list[str]:
    return [
        *(f"CREATE TABLE {name} ({columns})" for name, columns in tables.items()),
        *(
            f"CREATE TRIGGER {name}_no_{change} BEFORE {change} ON {name} "
            "BEGIN SELECT RAISE(ABORT, 'verdicts are append-only'); END"
            for name in tables
            for change in ("update", "delete")
        ),
    ]


def _add_text(table: str, *columns: str) -> list[str]:
    return [f"ALTER TABLE {table} ADD COLUMN {name} TEXT NOT NULL DEFAULT ''" for name in columns]


_VERSION_1 = [
    *_append_only(
        actions="""revision INTEGER PRIMARY KEY, action_id TEXT NOT NULL UNIQUE,
            reviewer TEXT NOT NULL, created_at TEXT NOT NULL, source TEXT NOT NULL,
            imagery TEXT NOT NULL, seen_revision INTEGER NOT NULL, undoes TEXT""",
        marks=f"""{_ENTRY}, {_PLACE},
            verdict TEXT NOT NULL CHECK (verdict IN ('pool', 'not_pool', 'unsure', 'removed')),
            reason TEXT NOT NULL, size_m REAL, reach_m REAL NOT NULL, was_found INTEGER""",
        checks=f"{_ENTRY}, cell TEXT NOT NULL, wkb BLOB NOT NULL, checked INTEGER NOT NULL",
        links=f"{_ENTRY}, pool_id TEXT NOT NULL, address_id TEXT NOT NULL, {_PLACE}",
        assignments=f"{_ENTRY}, area TEXT NOT NULL, cell TEXT NOT NULL, assignee TEXT NOT NULL",
        audits=f"""{_ENTRY}, audit_id TEXT NOT NULL, area TEXT NOT NULL, delivery TEXT NOT NULL,
            delivery_rows INTEGER NOT NULL, seed INTEGER NOT NULL, sample TEXT NOT NULL""",
        audit_answers=f"""{_ENTRY}, audit_id TEXT NOT NULL, position INTEGER NOT NULL,
            is_pool TEXT NOT NULL, right_house TEXT NOT NULL""",
    ),
    "CREATE INDEX marks_by_place ON marks (lat, lon)",
    "CREATE INDEX actions_by_undoes ON actions (undoes) WHERE undoes IS NOT NULL",
    """CREATE VIEW standing AS SELECT * FROM actions
        WHERE NOT EXISTS (SELECT 1 FROM actions undo WHERE undo.undoes = actions.action_id)""",
]
_VERSION_2 = [
    *_add_text("marks", "type", "condition", "move"),
    *_add_text("links", "typed_address"),
    *_add_text("audits", "basis"),
    *_add_text("audit_answers", "single_home"),
    *_append_only(
        properties=f"{_ENTRY}, pool_id TEXT NOT NULL, property_type TEXT NOT NULL, {_PLACE}"
    ),
]

MIGRATIONS = (_VERSION_1, _VERSION_2)
FORMAT_VERSION = len(MIGRATIONS)
