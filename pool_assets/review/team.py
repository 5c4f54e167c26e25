"""Reviewers' names, and who may settle a dispute."""

import getpass
import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta

from pool_assets.project.errors import InputError
from pool_assets.review.verdicts import VerdictStore

MAX_NAME_LENGTH = 60
ACTIVE_FOR = timedelta(days=7)


def reviewer_name(text: str) -> str:
    """One spelling for each person, so that "Ana " and "ana" share their cells."""
    name = " ".join(text.lower().split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable() or "," in name:
        raise InputError(f"A reviewer's name has 1 to {MAX_NAME_LENGTH} characters, and no comma.")
    return name


def login_name() -> str:
    """Who is credited with what is done from the command line."""
    try:
        return reviewer_name(getpass.getuser())
    except KeyError, OSError:  # a container's user may have no name
        return "unknown"


def read_team(text: str, known: Collection[str]) -> list[str]:
    """The names in a list as someone typed it. A name that may be several people is refused."""
    pieces = re.split(r"[,;\n]", text)
    team = list(dict.fromkeys(reviewer_name(name) for name in pieces if name.strip()))
    if not team:
        raise InputError("Name at least one reviewer.")
    for name in set(team) - set(known):
        words = re.split(r"\s*[&+/]\s*| and | ", name)
        if len(words) > 1 and (len(pieces) == 1 or set(words) <= set(known)):
            raise InputError(
                f"Is '{name}' one reviewer or several? Put commas between names. "
                "For one new reviewer alone, put a comma after the name."
            )
    return team


def active_team(store: VerdictStore, area: str) -> set[str]:
    """Those who have cells of the area, or who have reviewed in the past week."""
    since = (datetime.now(UTC) - ACTIVE_FOR).isoformat(timespec="seconds")
    recent = store.query(
        """SELECT DISTINCT reviewer FROM actions
        WHERE created_at >= ? AND (source = 'app' OR source LIKE 'qgis:%')""",
        since,
    )
    return {*recent["reviewer"], *store.assignments(area).values()}


def arbiters(disputants: str, reviewer: str, team: Iterable[str]) -> list[str]:
    """Those to whom this reviewer must leave a dispute. With no third person, they settle it."""
    parties = disputants.split(",")
    return sorted(set(team) - set(parties)) if reviewer in parties else []
