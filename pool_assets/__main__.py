"""`python -m pool_assets` is the `pool-assets` command."""

from pool_assets.cli import main

main(prog_name="pool-assets")
