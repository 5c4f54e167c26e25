"""The `pool-assets` command.

Each public module here holds one command, as `command`. Heavy imports go inside the commands, so
that `--help` answers at once.
"""

import atexit
import gc
import os
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from pool_assets import __version__
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.folder import HOME_VARIABLE


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except USER_ERRORS as error:
            raise click.ClickException(str(error)) from None


def _skip_last_collection() -> None:
    # PyTorch's Triton takes whatever is not collected for a leak, and prints pages about it.
    if "triton" not in sys.modules:
        gc.freeze()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@click.option("--project", metavar="DIR", help="Project folder, for whichever command follows.")
def main(project: str | None) -> None:
    """Turn aerial imagery into the addresses of households with open swimming pools.

    Start with `pool-assets demo`, then `pool-assets area add` and `pool-assets run`.
    """
    # The libraries import a million objects, which the collector would walk again and again.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(_skip_last_collection)
    # NumPy's matrices here are small, and its idle threads would spin on the scan's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if project:
        os.environ[HOME_VARIABLE] = project
