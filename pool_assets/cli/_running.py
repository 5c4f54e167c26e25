"""Running areas from a command, with a few lines of progress in place of Dagster's log."""

import logging
import shlex
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager

import click

from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.folder import Project
from pool_assets.project.progress import PROGRESS_LOGGER, forwarding_logs

_NEARLY_FULL_BYTES = 2**20


def _echo(record: logging.LogRecord) -> None:
    if record.levelno >= logging.WARNING:
        click.secho(f"  Warning: {record.getMessage()}", fg="yellow")
    elif record.name != PROGRESS_LOGGER:  # A terminal has the bar itself.
        click.echo(f"  {record.getMessage()}")


def show_progress() -> AbstractContextManager[None]:
    """Print what the product's modules log."""
    return forwarding_logs(_echo)


def command_line(project: Project, arguments: str) -> str:
    """A command that the user can paste, naming the project unless it is the usual one."""
    usual = project == Project.locate() == Project.locate("data")
    return f"pool-assets {arguments}" + (
        "" if usual else f" --project {shlex.quote(str(project.root))}"
    )


def run_areas(project: Project, names: Sequence[str], until: str | None = None) -> None:
    """Run each area through Dagster. One that fails leaves the others running."""
    from pool_assets import lineage

    failed = []
    for name in names:
        click.secho(name, bold=True)
        try:
            _run_area(project, name, until)
        except Exception as error:
            failed.append(name)
            click.secho(f"  Failed: {_explain(error, project)}", fg="red", err=True)
    if failed:
        raise PoolAssetsError(
            f"{len(failed)} of {len(names)} areas failed: {', '.join(failed)}. Earlier deliveries "
            "are untouched, and the next run carries on from the work that was finished."
        )
    if lineage.flush(project):
        click.echo(f"{project.lineage_file} is in use. The next command will complete it.")


def _run_area(project: Project, name: str, until: str | None) -> None:
    import dagster as dg

    from pool_assets.launch.runs import execute

    with show_progress():
        assets = dg.AssetSelection.assets(until).upstream() if until else None
        execute(project, "deliver_area", name, assets=assets)
    if not until:
        click.echo(f"  Delivery: {project.deliveries / name / 'latest'}")


def _explain(error: Exception, project: Project) -> str:
    # A full disk surfaces as almost anything, from GDAL, SQLite, Arrow or Dagster.
    if "No space left" in str(error) or shutil.disk_usage(project.root).free < _NEARLY_FULL_BYTES:
        return f"the disk that holds {project.root} is full. Free some, or run `pool-assets clean`."
    if isinstance(error, PoolAssetsError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}. The run's page in `pool-assets ui` has the traceback."
