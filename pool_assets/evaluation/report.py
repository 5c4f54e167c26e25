"""The error analysis as lines of text, and as one HTML page that needs no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from pool_assets.evaluation.overlaps import MIN_IOU
from pool_assets.project.files import atomic_file


def write_report(analysis: Mapping[str, Any], truth_name: str, path: Path) -> None:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("report.html").render(truth_name=truth_name, **analysis)
    with atomic_file(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def describe(analysis: Mapping[str, Any], attributes: Sequence[str]) -> str:
    """Each model's figures, with its recall in each class of the given attributes."""
    lines = []
    for model in analysis["models"]:
        lines.append(_figures(model["name"], model))
        lines += [_figures(f"  {city}", row) for city, row in model.get("cities", {}).items()]
        for name in attributes:
            for row in model["strata"][name]:
                if row["iou"] in (None, MIN_IOU):
                    total = row["found"] + row["low_overlap"] + row["missed"]
                    at = f" at IoU {MIN_IOU}" if row["iou"] else ""
                    lines.append(
                        f"  {name} {row['class']}: {row['found']:,} of {total:,} found{at}"
                    )
    if agreement := analysis["agreement"]:
        nobody, *some, everybody = agreement["found_by"]
        lines.append(f"Found by all: {everybody:,}; by some: {sum(some):,}; by none: {nobody:,}")
    return "\n".join(lines)


def _figures(name: str, row: Mapping[str, Any]) -> str:
    return (
        "{0}: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f} "
        "({tp:,} right, {fp:,} false, {fn:,} missed)"
    ).format(name, **row)
