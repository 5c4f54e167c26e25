"""`pool-assets model`: see and change which model is in production."""

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._running import command_line
from pool_assets.project.folder import Project


@click.group()
def command() -> None:
    """List the project's models, or change the one in production."""


@command.command("list")
@project_option
def list_models(project: Project) -> None:
    """Each cycle's F1 on the validation ground. A star marks the production model."""
    from pool_assets.detector.model import OPEN, STARTER
    from pool_assets.training import store

    production = store.production_history(project)[-1]
    rows = [(STARTER, "shipped; not for commercial use"), (OPEN, "shipped; openly licensed")]
    for each in store.checkpoints(project):
        scores = f"F1 {each.validation['f1']:.3f} against {each.rival_validation['f1']:.3f}"
        labels = f"{each.labels['pools']:,} pools labelled"
        outcome = "promoted" if each.promoted else "not promoted"
        rows.append((each.name, f"{scores} for {each.rival}, {outcome}; {labels}"))
    for name, facts in rows:
        click.echo(f"{'*' if name == production else ' '} {name:<9} {facts}".rstrip())


@command.command()
@project_option
def rollback(project: Project) -> None:
    """Go back to the model that was in production before this one. Nothing is deleted."""
    from pool_assets.training import store

    _announce(project, store.roll_back(project).name)


@command.command()
@click.argument("name")
@project_option
def use(name: str, project: Project) -> None:
    """Put `starter`, `open` or `cycle_N` in production, whatever it scored."""
    from pool_assets.training import store

    _announce(project, store.use_model(project, name).name)


def _announce(project: Project, name: str) -> None:
    click.echo(f"{name} is in production. To deliver with it: {command_line(project, 'run')}")
