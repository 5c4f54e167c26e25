import pytest

from pool_assets.project.errors import FormatVersionError, InputError
from pool_assets.project.files import atomic_file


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
