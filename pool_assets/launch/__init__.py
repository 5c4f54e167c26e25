"""Starting runs, and Dagster's webserver and daemon, on a project's own instance."""
