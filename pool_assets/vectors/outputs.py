"""Keeping a command's outputs off its inputs, their side files and each other."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

from pool_assets.project.errors import InputError

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx")


def check_no_overwrite(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]
) -> None:
    """Refuse, before any work. An input is a file, FILE:LAYER, a folder, a glob, a URL or None."""
    read = [path for source in inputs if source for path in _input_paths(str(source))]
    written: list[Path] = []
    for output in (Path(path).expanduser() for path in outputs if path):
        if any(_same(output, path) for path in read):
            raise InputError(f"{output} is also an input. Choose another file to write.")
        if any(_same(output, path) for path in written):
            raise InputError(f"{output} is given for two outputs. Choose a file for each.")
        if output.suffix.lower() == ".shp":
            _check_side_files(output, read)
        written.append(output)


def _check_side_files(shapefile: Path, read: list[Path]) -> None:
    """A Shapefile's `.prj` would also be taken for that of an image or table of the same name."""
    namesakes = [
        path
        for path in shapefile.parent.glob(f"{glob.escape(shapefile.stem)}.*")
        if path.stem == shapefile.stem
    ]
    for path in namesakes:
        own = path.suffix.lower() in _SHAPEFILE_PARTS
        in_input_folder = not own and any(_same(path.parent, folder) for folder in read)
        anothers = own and not shapefile.exists()
        if anothers or in_input_folder or any(_same(path, source) for source in read):
            raise InputError(
                f"{shapefile} would write side files such as {shapefile.stem}.prj, which "
                f"{'already exist' if anothers else f'belong to {path.name}'}. "
                "Choose another name to write."
            )


def _input_paths(source: str) -> Iterator[Path]:
    if "://" in source:
        return
    source = str(Path(source).expanduser())
    for cut in (len(source), *(i for i, c in enumerate(source) if c == ":")):
        if cut and Path(source[:cut]).exists():
            yield Path(source[:cut])
            return
    yield from map(Path, glob.iglob(source, recursive=True))  # noqa: PTH207


def _same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
