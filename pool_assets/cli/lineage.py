"""`pool-assets lineage`: where a delivered row came from."""

import json
from collections.abc import Iterator
from typing import Any

import click

from pool_assets.cli._options import project_option
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project

_DESTINATIONS = {
    "homes": "in the list of homes",
    "needs_review": "sent to review",
    "shared": "listed as shared or non-residential",
    "suppressed": "left out by a suppression list",
}


@click.command()
@click.argument("words", metavar="ID_OR_ADDRESS", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every detail.")
@project_option
def command(words: tuple[str, ...], as_json: bool, project: Project) -> None:
    """Trace a row to its address source, verdict, detection, checkpoint, labels and imagery.

    Give a pool_id or a household_id from any delivered file, or an address such as 12 Main St.
    """
    origins = _trace(project, " ".join(words))
    _add_reviewers(project, [origin["verdict"] for origin in origins if origin["verdict"]])
    if as_json:
        click.echo(json.dumps(origins, indent=1, default=str))
        return
    blocks = ("\n".join(f"{name:<11} {text}" for name, text in _lines(one)) for one in origins)
    click.echo("\n\n".join(blocks))


def _trace(project: Project, text: str) -> list[dict[str, Any]]:
    from pool_assets import lineage

    if " " not in text.strip():
        return lineage.trace(project, text)

    from pool_assets.delivery.address_lookup import pools_at

    pool_ids = pools_at(project, text)
    if not pool_ids:
        raise InputError(
            f"No delivery in {project.root} has a pool or household with the ID or address "
            f"'{text}'. Give the house number and street, or a pool_id. Addresses from Google are "
            "not kept, so those rows are found only by ID."
        )
    return [origin for pool_id in pool_ids for origin in lineage.trace(project, pool_id)]


def _add_reviewers(project: Project, verdicts: list[dict[str, Any]]) -> None:
    if not verdicts:
        return
    from pool_assets.review.verdicts import VerdictStore

    in_force = VerdictStore(project.verdicts_file).pool_verdicts()
    for verdict in verdicts:
        found = in_force[in_force["verdict_id"].astype(str) == verdict["verdict_id"]]
        verdict["in_force"] = not found.empty
        for details in found[["reviewer", "created_at"]].to_dict("records"):
            verdict |= details


def _lines(origin: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Pool", f"{origin['pool_id']}, {_DESTINATIONS[origin['destination']]}"
    if origin["household_id"]:
        yield "Household", origin["household_id"]
    notes = [f"{origin['area']}/{origin['delivery']}"]
    if not origin["in_latest"]:
        notes.append("no longer in the latest")
    if origin["earlier_deliveries"]:
        notes.append(f"also in {len(origin['earlier_deliveries'])} earlier")
    yield "Delivery", ", ".join(notes)
    if origin["merged_from"]:
        yield "Merged from", ", ".join(map("/".join, origin["merged_from"].items()))
        return

    address, link, found = origin["address"], origin["link"], origin["detection"]
    yield "Address", address["address"] or ("not kept" if address["address_id"] else "none")
    if address["address_id"]:
        yield "Source", f"record {address['address_id']} of {address['address_source']}"
        yield "Link", f"{link['link_method']}, confidence {link['link_confidence']:.2f}"
    if link["review_reason"]:
        yield "Doubt", link["review_reason"]
    yield "Verdict", _verdict(origin["verdict"])
    by = "added by a reviewer" if found["score"] is None else f"score {found['score']:.3f}"
    yield "Detection", f"{by} at {found['lat']:.6f}, {found['lon']:.6f} (latitude, longitude)"
    for depth, model in enumerate(origin["checkpoints"]):
        threshold = "" if model["threshold"] is None else f", threshold {model['threshold']:g}"
        name = f"{model['name'] or 'not recorded'} ({model['hash']}){threshold}"
        yield "  built on" if depth else "Checkpoint", name
        yield "  labels", _plain(model["labels"]) or "not recorded"
    seen = {key: origin["imagery"].get(key) for key in ("date", "pixel_size_m", "signature")}
    yield "Imagery", f"{origin['imagery']['source']} ({_plain(seen)})"
    for role, source in origin["sources"].items():
        yield "Input", f"{role}: {source}"
    yield "Artefacts", _plain(origin["artefacts"]) or "not recorded"
    yield "Run", origin["run_id"] or "not recorded"


def _verdict(verdict: dict[str, Any] | None) -> str:
    if verdict is None:
        return "none: no reviewer had judged it"
    said = f"{verdict['verdict']} ({verdict['verdict_id']})"
    if not verdict["in_force"]:
        return f"{said}, since undone or replaced"
    return f"{said}, by {verdict['reviewer']} at {verdict['created_at']}"


def _plain(content: Any) -> str:
    """Nested JSON as one line of words."""
    if isinstance(content, dict):
        return ", ".join(f"{key} {_plain(item)}" for key, item in content.items() if _plain(item))
    if isinstance(content, list):
        return "; ".join(map(_plain, content))
    return "" if content is None else str(content)
