"""Records a `needs_review.csv` that was completed in a spreadsheet as verdicts."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pool_assets.addresses.records import is_date
from pool_assets.addresses.text import PARTS, folded_words, split_lines, tidy, tidy_code
from pool_assets.delivery.households import REVIEWER_METHOD
from pool_assets.delivery.store import delivery_folders, open_delivery
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.review.area import ReviewArea
from pool_assets.review.edits import Edit
from pool_assets.review.entries import Entry, LinkChoice, Property, PropertyType
from pool_assets.review.journal import Action
from pool_assets.review.links import typed_choice
from pool_assets.vectors.names import find_column, plain_name
from pool_assets.vectors.read import read_table

SOURCE = "spreadsheet"
_NEEDED = ["pool_id", "number", "street"]
_FIELDS = [*PARTS, "property_type"]
_DECISIONS = {
    "": "",
    **dict.fromkeys(("ok", "yes", "y", "x", "true", "right", "correct"), "confirmed"),
    "runnerup": "runner-up chosen",
    **dict.fromkeys(("noaddress", "none"), "no address"),
    **dict.fromkeys(("notapool", "notpool", "nopool"), "not a pool"),
}
_PROPERTIES: dict[str, PropertyType | None] = {
    "": None,
    "unknown": None,
    "home": "home",
    "shared": "shared",
    "nonresidential": "non_residential",
}


@dataclass(frozen=True)
class Completed:
    """`counts` has the new verdicts by kind; `gone`, the rows whose pools are no longer listed."""

    counts: dict[str, int]
    gone: list[str]


def import_completed(area: ReviewArea, path: Path, reviewer: str) -> Completed:
    """All of a file's new answers are saved, or none. The same file may come back many times."""
    store, rows = area.store, _read(path)
    links = area.project.artefacts.require("geocoded_addresses", area.name).read("links")
    links = links.set_index("pool_id", drop=False)
    sent = _as_delivered(area)
    if unknown := sorted(set(rows["pool_id"]) - set(sent)):
        raise InputError(
            f"{path.name} has the pool_id '{unknown[0][:40]}', which was in no needs_review.csv "
            f"of '{area.name}'. Check the area's name, and leave that column as it was."
        )
    # An action's ID is `pool@answer@revision`, where `answer` is a fingerprint of what it said.
    earlier = store.query("SELECT * FROM standing WHERE source = ? ORDER BY revision", SOURCE)
    imported = dict(name.split("@")[:2] for name in earlier["action_id"])
    revision, actions, counts, gone = store.revision(), [], Counter[str](), []
    for row in rows.to_dict("records"):
        pool_id = row["pool_id"]
        kind, parts, stated = _answer(row, sent[pool_id], f"In {path.name}, pool {pool_id}")
        answer = fingerprint(kind, parts, stated)
        if not (kind or stated) or imported.get(pool_id) == answer:
            continue
        if pool_id not in links.index:
            gone.append(pool_id)
            continue
        entries = _entries(area, links.loc[pool_id], kind, parts, stated)
        action_id = f"{pool_id}@{answer}@{revision}"
        actions.append(Action(reviewer, entries, action_id, SOURCE, area.imagery.identity))
        counts.update(filter(None, (kind, stated and "kind of property")))
    if actions:
        store.append(*actions)
    return Completed(dict(counts), gone)


def _read(path: Path) -> pd.DataFrame:
    """The rows, under our own names. A column that the file lacks is absent."""
    names = ["pool_id", *_FIELDS, "decision"]
    frame = read_table(path, role="review", only=names).frame
    found = {name: find_column(list(frame.columns), [name]) for name in names}
    if missing := [name for name in _NEEDED if found[name] is None]:
        raise InputError(f"{path.name} has no `{missing[0]}` column, as needs_review.csv does.")
    cells = {
        name: frame[column].astype("str").fillna("") for name, column in found.items() if column
    }
    # A delivered cell that looks like a formula has a quote before it.
    rows = pd.DataFrame(cells).map(
        lambda text: tidy(unicodedata.normalize("NFC", text).removeprefix("'"))
    )
    # A totals line or a note under the table answers nothing.
    rows = rows[rows.filter(["pool_id", "street", "decision"]).ne("").any(axis=1)].drop_duplicates()
    rows["pool_id"] = rows["pool_id"].str.lower()
    if len(twice := rows["pool_id"][rows["pool_id"].duplicated()]):
        raise InputError(f"{path.name} has two different rows for pool '{twice.iloc[0][:40]}'.")
    return rows


def _as_delivered(area: ReviewArea) -> dict[str, list[dict[str, Any]]]:
    """Each pool's row in every delivery, the newest first, as the file may be from any of them."""
    versions: dict[str, list[dict[str, Any]]] = {}
    for delivery in map(open_delivery, delivery_folders(area.project, area.name)):
        rows = delivery.read("needs_review", ["pool_id", *_FIELDS, "runner_up_address"])
        for row in pd.DataFrame(rows).fillna("").to_dict("records"):
            versions.setdefault(row["pool_id"], []).append(row)
    return versions


def _answer(
    row: dict[str, Any], versions: list[dict[str, Any]], where: str
) -> tuple[str, dict[str, str], PropertyType | None]:
    """What a row says of its address, that address's parts, and any new kind of property."""

    def changed(version: dict[str, Any]) -> list[str]:
        return [name for name in _FIELDS if name in row and not _same(row[name], version[name])]

    sent = min(versions, key=lambda version: len(changed(version)))
    edits = {name: row[name] for name in changed(sent)}
    decision, stated = plain_name(row.get("decision", "")), edits.pop("property_type", "")
    if decision not in _DECISIONS or (row.get("decision") and not decision):
        raise InputError(
            f"{where} has the decision {row['decision'][:40]!r}. "
            "Make it ok, runner-up, no address or not a pool, or leave it empty."
        )
    if plain_name(stated) not in _PROPERTIES:
        raise InputError(
            f"{where} has the property_type {stated[:40]!r}. "
            "Make it home, shared or non-residential."
        )
    if is_date(pd.Series([edits.get("number", "")], dtype="str")).any():
        raise InputError(f"{where} has a date, {edits['number']}, for a house number. Retype it.")
    kind = _DECISIONS[decision]
    parts = {part: edits.get(part, sent[part]) for part in PARTS}
    if edits and kind in ("", "confirmed"):
        kind = "typed"
    if kind == "runner-up chosen":
        parts = _parts_of(sent["runner_up_address"])
    if kind in ("typed", "confirmed", "runner-up chosen") and not parts["street"]:
        raise InputError(f"{where} has no street. Type one, or make its decision 'no address'.")
    # Putting a spelling right does not turn flats into a home.
    if kind == "typed" and not stated and sent["property_type"] != "home":
        stated = sent["property_type"]
    return kind, parts, _PROPERTIES.get(plain_name(stated))


def _parts_of(line: str) -> dict[str, str]:
    return split_lines(pd.Series([line])).iloc[0].to_dict()


def _same(now: str, before: str) -> bool:
    """A spreadsheet drops leading zeros and adds decimals by itself."""
    first, second = (folded_words(tidy_code(text).lstrip("0")) for text in (now, before))
    return first == second


def _entries(
    area: ReviewArea, link: pd.Series, kind: str, parts: dict[str, str], stated: PropertyType | None
) -> list[Entry]:
    pool_id, place = link["pool_id"], (link["lon"], link["lat"])
    entries: list[Entry] = [Property(pool_id, stated, *place)] if stated else []
    if kind == "not a pool":
        entries += area.entries_for(Edit(place=place, verdict="not_pool"))
    elif kind == "no address":
        entries.append(LinkChoice(pool_id, "", *place))
    elif kind == "runner-up chosen" and parts == _parts_of(link["runner_up_address"]):
        entries.append(LinkChoice(pool_id, link["runner_up_id"], *place))
    elif kind:
        same = link["address_source"] != REVIEWER_METHOD and all(link[p] == parts[p] for p in PARTS)
        entries.append(
            LinkChoice(pool_id, link["address_id"], *place)
            if same
            else typed_choice(area.layers, pool_id, *place, parts)
        )
    return entries
