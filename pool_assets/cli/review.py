"""`pool-assets review`."""

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import Project


@click.command("review")
@project_option
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Port on 127.0.0.1.  [default: 8765, or any free]"
)
def command(project: Project, port: int | None) -> None:
    """Serve the review app: judge marks, check cells, settle links, audit a delivery.

    It listens on loopback only and needs no outside network. Each verdict is on disk before the
    page calls it saved, and reaches the next `pool-assets run` and `pool-assets train`.
    """
    from contextlib import suppress
    from threading import Thread

    from pool_assets.review.app.server import create_server, listen, read_ahead
    from pool_assets.review.verdicts import VerdictStore

    # Damaged settings or verdicts are refused here, where the message is seen.
    VerdictStore(project.verdicts_file).revision()
    if not project.settings().areas:
        click.echo(f"{project.root} has no areas yet. Run `pool-assets area add`, then `run`.")
    with listen(port) as listener, suppress(KeyboardInterrupt):
        host, port = listener.getsockname()
        click.echo(f"Review at http://{host}:{port}/ (Ctrl+C stops it)")
        Thread(target=read_ahead, args=[project]).start()
        create_server(project).run([listener])
