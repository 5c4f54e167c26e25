"""From a study area's settings to its delivery, with no knowledge of Dagster."""
