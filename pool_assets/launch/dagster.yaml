# Dagster's instance settings. Each project starts with a copy, which is yours to edit.
telemetry:
  enabled: false
nux:
  enabled: false

concurrency:
  pools:
    # How many queued runs may scan, link or train at once. One run already uses every core.
    default_limit: 2
    granularity: run
  runs:
    # Dagster applies a pool's default limit only after its first pass over the queue.
    max_concurrent_runs: 2

# Ends runs that never manage to start or to stop, which would hold their place in the pool.
run_monitoring:
  enabled: true
  start_timeout_seconds: 600

# Steps log through Dagster's events. Capturing their output as well would hide progress bars.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# What runs print to the terminal. The UI shows every event all the same.
python_logs:
  python_log_level: INFO

retention:
  schedule:
    purge_after_days:
      skipped: 1
  sensor:
    purge_after_days:
      skipped: 1
