"""Records the edits in a GeoPackage as verdicts, each of them once."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree

from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.project.ground import earth_centred_m
from pool_assets.review.edits import Edit, entries_for, reopen_entries
from pool_assets.review.entries import DEFAULT_REACH_M, Check, Entry, Mark
from pool_assets.review.journal import Action
from pool_assets.review.qgis.edited import EditedFile, read_edited
from pool_assets.review.team import active_team, arbiters
from pool_assets.review.verdicts import VerdictStore
from pool_assets.seasons.places import in_metres

# Past both, a layer saved with a filter or a wrong CRS is likelier than so many wrong marks.
SWEEPING_COUNT, SWEEPING_SHARE = 20, 0.5
# Names the action that records which save of a file was imported.
_SAVE = "save"


@dataclass(frozen=True)
class Imported:
    """`counts` has the changes by kind; `overtaken`, the edits that later work stands against."""

    area: str
    counts: dict[str, int]
    overtaken: list[str]


def import_work(project: Project, path: Path, reviewer: str, *, force: bool = False) -> Imported:
    """All of a file's new edits are saved, or none. The same file may come back many times.

    Edits are credited to the reviewer that the file was exported for, else to `reviewer`.
    """
    edited = read_edited(project, path)
    export, store = edited.export, VerdictStore(project.verdicts_file)
    reviewer = export.reviewer or reviewer
    if not force:
        _refuse_sweeping_change(edited)

    # An action's ID is `edit@time saved`, where `edit` is a fingerprint of what it did.
    source = f"qgis:{export.export_id}"
    earlier = store.query("SELECT * FROM standing WHERE source = ? AND undoes IS NULL", source)
    earlier["edit"] = [name.partition("@")[0] for name in earlier["action_id"]]
    own = earlier[earlier["reviewer"] == reviewer]
    if any(name.split("@")[1] > edited.saved_at for name in own["action_id"]):
        raise InputError(f"{path} is older than a copy of it already imported. Nothing changed.")

    changes = _mark_changes(edited, store, source, reviewer)
    changes += _cell_changes(edited, store, source)
    held, revision = set(earlier["edit"]), store.revision()
    new = [change for change in changes if change.key not in held]
    wanted = [change for change in new if change.entries]
    lapsed = own[~own["edit"].isin([_SAVE, *(change.key for change in changes)])]["action_id"]

    def action(name: str, entries: list[Entry]) -> Action:
        action_id = f"{name}@{edited.saved_at}@{revision}"
        return Action(reviewer, entries, action_id, source, export.imagery, export.revision)

    if wanted or len(lapsed):
        store.append(
            *(Action(reviewer, (), f"undo-{name}", source, undoes=name) for name in lapsed),
            *(action(change.key, change.entries) for change in wanted),
            action(_SAVE, []),
        )
    counts = Counter(change.kind for change in wanted) + Counter({"taken back": len(lapsed)})
    overtaken = [change.conflict for change in new if change.conflict]
    return Imported(export.area, dict(counts), overtaken)


@dataclass(frozen=True)
class _Change:
    """It has no entries where someone has had a say since the export."""

    key: str
    kind: str
    entries: list[Entry]
    conflict: str = ""


def _mark_changes(
    edited: EditedFile, store: VerdictStore, source: str, reviewer: str
) -> list[_Change]:
    export = edited.export
    later = store.spots()
    team = active_team(store, export.area)
    # Nor may one side settle a dispute from QGIS.
    barred = np.array([bool(arbiters(by, reviewer, team)) for by in later["disputants"]], bool)
    later = later[((later["revision"] > export.revision) | barred) & (later["source"] != source)]
    later_m, said = KDTree(in_metres(later)), later["verdict"].tolist()
    disputed = later["disputants"].ne("").tolist()
    known = set(zip(export.marks["lon"], export.marks["lat"], strict=True))

    def contrary(mark: Mark) -> list[bool]:
        place_m = earth_centred_m([mark.lon], [mark.lat])[0]
        rows = later_m.query_ball_point(place_m, min(mark.reach_m, DEFAULT_REACH_M))
        return [disputed[row] or (said[row] == "pool") != (mark.verdict == "pool") for row in rows]

    changes = []
    groups = entries_for(edited.edits, export.marks, export.threshold)
    for edit, marks in zip(edited.edits, groups, strict=True):
        # Rounded, so that saving the layer in another CRS makes no new edits.
        places = np.round([edit.place, edit.end], 6).tolist()
        traits = filter(None, (edit.type, edit.condition))
        key = fingerprint(export.export_id, places, edit.verdict, edit.reason, *traits)
        kind = _kind(edit, edit.place in known)
        since = [differs for mark in marks for differs in contrary(mark)] if said else []
        conflict = f"{kind} at {edit.end[1]:.6f}, {edit.end[0]:.6f}" if any(since) else ""
        changes.append(_Change(key, kind, [] if since else [*marks], conflict))
    return changes


def _cell_changes(edited: EditedFile, store: VerdictStore, source: str) -> list[_Change]:
    export, checked_ground = edited.export, store.checked_ground()
    later = store.standing("checks", "revision > ? AND source != ?", export.revision, source)
    said = dict(zip(later["cell"], later["checked"], strict=True))
    grounds: dict[str, shapely.Geometry] = export.cells.set_index("cell").geometry.to_dict()
    changes = []
    for cell, checked in edited.checks.items():
        key = fingerprint(export.export_id, cell, checked)
        kind = "cells checked" if checked else "cells reopened"
        if cell in said:
            changes.append(_Change(key, kind, [], f"cell {cell}" if said[cell] != checked else ""))
        elif checked:
            changes.append(_Change(key, kind, [Check.of(cell, grounds[cell])]))
        else:
            changes.append(_Change(key, kind, reopen_entries(grounds[cell], checked_ground)))
    return changes


def _kind(edit: Edit, was_exported: bool) -> str:
    if edit.moved_to:
        return "moved"
    if edit.verdict == "pool" and was_exported and (edit.type or edit.condition):
        return "corrected"
    if edit.verdict == "pool":
        return "confirmed" if was_exported else "added"
    return {"delete": "deleted", "not_pool": "rejected", "unsure": "unsure"}[edit.verdict]


def _refuse_sweeping_change(edited: EditedFile) -> None:
    lost = sum(edit.verdict == "delete" or edit.moved_to is not None for edit in edited.edits)
    total = len(edited.export.marks)
    if lost > max(SWEEPING_COUNT, SWEEPING_SHARE * total):
        raise InputError(
            f"{lost:,} of the {total:,} exported marks are gone or moved. If the layer was saved "
            "with a filter, a selection or a wrong CRS, save it again. If you meant it, "
            "add --force."
        )
