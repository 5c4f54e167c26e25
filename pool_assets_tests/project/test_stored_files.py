import shutil

import pytest

from pool_assets.project.errors import FormatVersionError, InputError
from pool_assets.project.files import atomic_file, read_json, read_versioned, write_json


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    (tmp_path / "list.csv").write_text("old")
    with pytest.raises(OSError, match="disk"), atomic_file(tmp_path / "list.csv") as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"list.csv": "old"}


def test_a_result_is_made_once_for_its_inputs_and_parents(project):
    made = []

    def build(asset, **options):
        return project.artefacts.build(asset, "town", lambda _: made.append(asset) or {}, **options)

    one, two = build("a", inputs={"n": 1}), build("a", inputs={"n": 2})
    assert build("b", parents=[one]).fingerprint != build("b", parents=[two]).fingerprint
    assert build("a", inputs={"n": 1}).reused
    assert made == ["a", "a", "b", "b"]
    assert project.artefacts.current("a", "town").fingerprint == one.fingerprint


def test_a_result_from_a_later_release_is_refused(project):
    record = project.artefacts.build("a", "town", lambda _: {}).folder / "artefact.json"
    assert read_json(record)["format_version"] == 1
    write_json(record, read_json(record) | {"format_version": 99, "novelty": 1})
    with pytest.raises(FormatVersionError, match="Upgrade"):
        project.artefacts.current("a", "town")


def test_a_result_that_was_deleted_is_no_longer_current(project):
    shutil.rmtree(project.artefacts.build("a", "town", lambda _: {}).folder)
    assert project.artefacts.current("a", "town") is None


@pytest.mark.parametrize("text", ["", "{}", "[]", "7", '{"format_version": "one"}'])
def test_a_damaged_record_is_named(tmp_path, text):
    (tmp_path / "record.json").write_text(text)
    with pytest.raises(InputError, match=r"record\.json is damaged"):
        read_versioned(tmp_path / "record.json", 1)


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("[detector]\ntreshold = 0.5", InputError, "detector.treshold"),
        ("[detector\n", InputError, "line 1"),
        ("format_version = 99\nnovelty = 1", FormatVersionError, "Upgrade"),
    ],
)
def test_bad_settings_are_named(project, text, error, cause):
    project.root.mkdir()
    project.settings_file.write_text(text)
    with pytest.raises(error, match=cause):
        project.settings()
