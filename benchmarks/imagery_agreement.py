"""Does one scene give the same pools however it is stored or served?

    python -m benchmarks.imagery_agreement [SCENE.tif]

The default scene is Redlands north, under `POOL_ASSETS_DATA`. Servers run on loopback.
"""

import os
import sys
import tempfile
from pathlib import Path

from pool_assets_tests.imagery.agreement import FORMS, measure_agreement


def main() -> None:
    data = Path(os.environ.get("POOL_ASSETS_DATA", "../shared/data"))
    scene = Path(sys.argv[1]) if sys.argv[1:] else data / "redlands" / "north.tif"
    print("| Form | Pools | Covered | F1 against the local file |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for row in measure_agreement(scene, Path(folder), FORMS):
            print(
                f"| {row.form} | {row.pools} | {row.covered_share:.1%} | {row.f1:.3f} |", flush=True
            )


if __name__ == "__main__":
    main()
