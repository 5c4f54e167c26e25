"""Running areas from a command, with a few lines of progress in place of Dagster's log."""

import logging
import shlex
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager

import click

from pool_assets.project.errors import USER_ERRORS, PoolAssetsError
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
    """Run each area that has work to do. One that fails leaves the others running."""
    from pool_assets import lineage

    failed = []
    for name in names:
        click.secho(name, bold=True)
        try:
            with show_progress():
                if until or not _say_if_unchanged(project, name):
                    from pool_assets.launch.runs import deliver

                    deliver(project, name, until)
        except Exception as error:
            failed.append(name)
            click.secho(f"  Failed: {_explain(error, project)}", fg="red", err=True)
        else:
            if not until:
                click.echo(f"  Delivery: {project.deliveries / name / 'latest'}")
    if failed:
        raise PoolAssetsError(
            f"{len(failed)} of {len(names)} areas failed: {', '.join(failed)}. Earlier deliveries "
            "are untouched, and the next run carries on from the work that was finished."
        )
    if lineage.flush(project):
        click.echo(f"{project.lineage_file} is in use. The next command will complete it.")


def _say_if_unchanged(project: Project, name: str) -> bool:
    """Whether a run would make nothing, and tell Dagster nothing new."""
    from pool_assets.launch.home import is_recorded
    from pool_assets.pipeline.runner import failure_file, log_result
    from pool_assets.pipeline.stages import area_stages, out_of_date

    try:
        # A run that is under way has a failure file too.
        if failure_file(project, name).exists() or not is_recorded(project, name):
            return False
        if not project.lineage_file.exists() or out_of_date(project, name):
            return False
    except USER_ERRORS:
        return False
    if project.geocoder_file.exists():
        from pool_assets.addresses.geocoders import forget_expired

        forget_expired(project)
    for result in (project.artefacts.require(stage.name, name) for stage in area_stages()):
        log_result(result)
        for gate in (each for each in result.metadata.get("gates", ()) if not each["passed"]):
            logging.getLogger(__name__).warning(gate["message"])
    return True


def _explain(error: Exception, project: Project) -> str:
    # A full disk surfaces as almost anything, from GDAL, SQLite, Arrow or Dagster.
    if "No space left" in str(error) or shutil.disk_usage(project.root).free < _NEARLY_FULL_BYTES:
        return f"the disk that holds {project.root} is full. Free some, or run `pool-assets clean`."
    if isinstance(error, USER_ERRORS):
        return str(error)
    return f"{type(error).__name__}: {error}. The run's page in `pool-assets ui` has the traceback."
