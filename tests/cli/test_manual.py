"""The manual's examples. Those that need a user's files or minutes of work are only parsed."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from orpheus.cli import commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SELF_CONTAINED = re.compile(
    r"parameter_generation tfhe-rs reference (cjp|gate|linear) |security |audit \w+$|patterns$"
)


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


EXAMPLES = sorted(
    {
        shlex.join(shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:]).replace("'", "")
        for page in PAGES
        for block in blocks(page, "sh", "")
        for line in block.replace("\\\n", " ").splitlines()
        if line.startswith("orpheus ")
    }
)


@pytest.mark.parametrize("example", EXAMPLES)
def test_commands(orpheus, example):
    words = example.split()
    if SELF_CONTAINED.match(example) and not {"--retest", "--exact"} & set(words):
        run = orpheus(*words)
        assert run.out
    else:
        # Every option is looked up before the help is shown.
        run = orpheus(*words[: words.index("--") if "--" in words else None], "--help")
    assert run.status == 0, run.err


def test_an_unknown_option_would_be_noticed(orpheus):
    assert orpheus("security", "--colour", "--help").status == 2


@pytest.mark.parametrize("code", blocks(ROOT / "docs/python-api.md", "python"), ids=lambda _: "")
def test_python(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


def test_the_calls_that_the_api_page_names_exist():
    for name in re.findall(r"`(orpheus(?:\.\w+)+)", (ROOT / "docs/python-api.md").read_text()):
        assert pkgutil.resolve_name(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(commands.__path__)])
def test_each_help_has_an_example(orpheus, name):
    example = orpheus(name, "--help").out.partition("Example")[2]
    assert f"orpheus {name}" in " ".join(example.split())
