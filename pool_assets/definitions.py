"""The Dagster entry point. It loads with no project folder and without torch."""

import warnings

import dagster as dg

from pool_assets import defs as modules
from pool_assets.defs.partitions import catch_up_on_areas
from pool_assets.defs.resources import ProjectResource

catch_up_on_areas()

with warnings.catch_warnings():
    # Partitioned checks and module discovery are previews, which is nothing a user can act on.
    warnings.simplefilter("ignore", dg.PreviewWarning)
    defs = dg.load_definitions_from_package_module(
        modules,
        resources={"project": ProjectResource()},
        # A process for each step would cost more than most steps. Steps are parallel inside.
        executor=dg.in_process_executor,
    )
