import re
import shlex
from pathlib import Path

import click
import pytest

from pool_assets.cli import main
from pool_assets.project.settings import load_settings
from pool_assets.project.settings.reference import settings_page

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page_file", PAGES, ids=lambda page: page.name)


def blocks(page_file, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page_file.read_text(), re.DOTALL | re.MULTILINE
    )


def test_the_settings_page_is_current():
    assert (CHECKOUT / "docs/settings.md").read_text().strip() == settings_page()


@each_page
def test_links_lead_somewhere(page_file):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page_file.read_text())
    assert [target for target in targets if not (page_file.parent / target).exists()] == []


@each_page
def test_commands_and_their_options_exist(page_file):
    script = "".join(blocks(page_file, "sh")).replace("\\\n", " ")
    for line in re.findall(r"^pool-assets (.*)", script, re.MULTILINE):
        words, command = shlex.split(line, comments=True), main
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
            assert command, line
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known | {"--help"}, line


def test_settings_examples_load(tmp_path):
    examples = [example for page_file in PAGES for example in blocks(page_file, "toml")]
    assert examples
    for example in examples:
        (tmp_path / "example.toml").write_text(example)
        assert load_settings(tmp_path / "example.toml").model_fields_set, example
