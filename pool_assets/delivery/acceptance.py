"""Lets the analyst accept, once, a fall or an emptied list that stopped a delivery."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pool_assets.delivery.gates import Gate
from pool_assets.delivery.store import analyst_folder
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint, read_versioned, write_json
from pool_assets.project.folder import Project

FORMAT_VERSION = 1
_ACCEPTABLE = ("collapse", "suppression")


def apply_acceptance(
    project: Project, area: str, previous: str | None, gates: Sequence[Gate]
) -> list[Gate]:
    """The gates, passed if the analyst accepted just these figures. If not, note them."""
    failed = [g for g in gates if g.name in _ACCEPTABLE and g.blocking and not g.passed]
    if not failed:
        return list(gates)
    token = fingerprint(previous, [(gate.name, gate.figures) for gate in failed])
    file = _file(project, area)
    noted = read_versioned(file, FORMAT_VERSION) if file.exists() else {}
    accepted = noted.get("token") == token and noted["accepted"]
    ending = " The analyst accepted this."
    if not accepted:
        messages = [gate.message for gate in failed]
        blocked = {"token": token, "messages": messages, "accepted": False}
        write_json(file, {"format_version": FORMAT_VERSION, **blocked})
        command = shlex.join(["pool-assets", "accept", area, "--project", str(project.root)])
        ending = f" If this is right, run `{command}`."
    return [
        replace(g, passed=accepted, message=g.message + ending) if g in failed else g for g in gates
    ]


def accept(project: Project, area: str) -> list[str]:
    """Accept what last stopped the area's delivery, and say what that was."""
    file = _file(project, area)
    if not file.exists():
        raise InputError(
            f"No fall or emptied list has stopped a delivery of '{area}', so there is nothing to "
            f"accept. Run: pool-assets run {area}"
        )
    noted = read_versioned(file, FORMAT_VERSION)
    write_json(file, {"format_version": FORMAT_VERSION, **noted, "accepted": True})
    return noted["messages"]


def clear_acceptance(project: Project, area: str) -> None:
    _file(project, area).unlink(missing_ok=True)


def _file(project: Project, area: str) -> Path:
    return analyst_folder(project, area) / "blocked.json"
