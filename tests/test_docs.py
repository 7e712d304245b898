"""The docs' tables match the code, their examples run, and their links lead somewhere."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest
import typer

import acttui
from acttui.cli.main import app
from acttui.protocol.findings import KINDS
from acttui.scenario.lessons import load_lesson
from acttui.scenario.result import LAYER_METRICS, METRICS
from docs.make_tables import PAGES, TABLES, refreshed

ROOT = Path(__file__).parents[1]
TEXTS = {
    page: page.read_text("utf-8") for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES]
}
EVERYTHING = "\n".join(TEXTS.values())


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", EVERYTHING, re.DOTALL)


def test_generated_tables_are_current():
    assert [page.name for page, text in TEXTS.items() if refreshed(text) != text] == []
    assert all(table in EVERYTHING for table in TABLES.values())


def test_every_metric_and_finding_is_documented():
    assert [
        name for name in (*METRICS, *LAYER_METRICS, *KINDS) if f"`{name}`" not in EVERYTHING
    ] == []


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text.split("\n")[0])
def test_example_scenarios_pass(text):
    Path("example.toml").write_text(text, "utf-8")
    assert acttui.replay("example.toml").passed
    if "[[page]]" in text:
        assert load_lesson("example.toml").pages[0].text


@pytest.mark.parametrize(
    "text", [it for it in blocks("python") if "def test_" in it], ids=lambda it: it.split("\n")[0]
)
def test_example_tests_pass(text, request):
    if "import torch" in text:
        request.getfixturevalue("torch")
    names = {}
    exec(text, names)
    (example,) = (value for name, value in names.items() if name.startswith("test_"))
    example()


def test_example_commands_use_real_options():
    lines = re.findall(r"^acttui( .*)?$", "".join(blocks("sh")), re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        if command.name in ("watch", "check"):  # the rest are the program's own
            words = list(takewhile(lambda word: word != "--" and not word.endswith(".py"), words))
        known = {flag for option in command.params for flag in option.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def test_links_and_images_exist():
    for page, text in TEXTS.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / target).exists(), (page.name, target)
    assert (ROOT / "docs/images/demo.gif").stat().st_size < 2_000_000


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest$", TEXTS[ROOT / "README.md"], re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text()
