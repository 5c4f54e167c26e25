"""`pool-assets prompt`."""

from pathlib import Path
from typing import Any

import click

from pool_assets.cli._imagery import ImageryChoice, imagery_options
from pool_assets.cli._options import output_option, project_option
from pool_assets.cli._outlines import device_option
from pool_assets.project.folder import Project

_SHARE = click.FloatRange(0, 1)


@click.command("prompt")
@imagery_options
@output_option
@click.option("--text-prompt", help="What to look for.  [default: swimming pool]")
@click.option("--box-threshold", type=_SHARE, help="Least score of a box.  [default: 0.24]")
@click.option(
    "--text-threshold",
    type=_SHARE,
    help="Grounding DINO's least match of a box to a word.  [default: 0.24]",
)
@click.option(
    "--detector",
    metavar="NAME",
    help="A Hugging Face name or a folder.  [default: IDEA-Research/grounding-dino-tiny]",
)
@click.option("--segmenter", metavar="NAME", help="Likewise.  [default: facebook/sam-vit-base]")
@click.option("--review-in", "area", metavar="AREA", help="Also queue them for review in an area.")
@project_option
@device_option
def command(
    choice: ImageryChoice,
    output: Path,
    area: str | None,
    project: Project,
    device: str,
    **options: Any,
) -> None:
    """Propose first labels from a text prompt, where no trained model fits.

    A zero-shot detector draws boxes, and SAM outlines them. It downloads both models, and is slow
    without a GPU, so start with a small --bbox.
    """
    from pool_assets.outlines.proposals import offer_for_review, propose
    from pool_assets.outlines.zero_shot import Prompt, ZeroShot
    from pool_assets.vectors.write import check_output, write_layer

    check_output(output)
    choice.check_outputs([output])
    if area:
        project.area(area)
    prompt = Prompt(**{name: value for name, value in options.items() if value is not None})
    imagery, boundary = choice.open()
    found = propose(imagery, ZeroShot(prompt, device), boundary)
    source = f"model-labelled: '{prompt.text_prompt}' by {Path(prompt.detector).name}"
    write_layer(found.assign(label_source=source), output)
    click.echo(f"{len(found):,} proposals: {output}")
    if area and len(found):
        offer_for_review(project, area, found, source)
        click.echo("To judge them, run: pool-assets review")
