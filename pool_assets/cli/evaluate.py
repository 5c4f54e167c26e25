"""`pool-assets evaluate`"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click


def _attributes(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> Any:
    attributes = {}
    for text in given:
        name, _, edges = text.partition("=")
        try:
            attributes[name] = [float(edge) for edge in edges.split(",")] if edges else None
        except ValueError:
            raise click.BadParameter("write edges as numbers: tree_cover=0.1,0.5") from None
    return attributes


@click.command()
@click.argument("found", nargs=-1, required=True)
@click.argument("truth")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--within", metavar="FILE", help="Score only the ground inside these polygons.")
@click.option("--threshold", type=float, help="Leave out what scores less than this.")
@click.option("--as-points", is_flag=True, help="Score found polygons by their centres.")
@click.option(
    "--min-iou",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.5,
    show_default=True,
    help="A polygon is right above this IoU.",
)
@click.option(
    "--min-area",
    type=click.FloatRange(0),
    help="Drop smaller polygons.  [default: 20 px² in SpaceNet's files, else 1.8 m²]",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the error analysis to this HTML file.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN[=EDGES]",
    callback=_attributes,
    help="Also split the truth by this attribute, such as tree_cover=0.1,0.5. Repeatable.",
)
def command(
    found: tuple[str, ...],
    truth: str,
    as_json: bool,
    report: Path | None,
    by: Mapping[str, Any],
    **options: Any,
) -> None:
    """Give the precision, recall and F1 of FOUND against TRUTH.

    Points are scored against true boxes. Polygons, and SpaceNet's CSV files, are scored by
    SpaceNet's rule. Give several FOUND files to see how far their models agree.
    """
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("end its name in .html", param_hint="--report")

    from pool_assets.evaluation.analysis import analyse
    from pool_assets.evaluation.files import compare_files
    from pool_assets.evaluation.report import describe, write_report
    from pool_assets.vectors.outputs import check_no_overwrite

    check_no_overwrite([report], [*found, truth, options["within"]])
    comparisons = compare_files(found, truth, warn=lambda m: click.echo(m, err=True), **options)
    analysis = analyse(comparisons, by)
    if report:
        write_report(analysis, Path(truth).name, report)
        click.echo(f"Wrote {report}", err=True)
    if not as_json:
        click.echo(describe(analysis, list(by)))
    elif len(found) == 1:
        click.echo(json.dumps({"rule": analysis["rule"], **analysis["models"][0]}))
    else:
        click.echo(json.dumps(analysis))
