"""The manual's examples: every command is parsed, and the pages are followed on small sizes."""

import os
import pkgutil
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import traces
from manual import ROOT, blocks, run_shell
from orpheus.parameter_words import to_words
from toy_sets import cjp_set

from orpheus.cli import commands

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SELF_CONTAINED = re.compile(
    r"parameter_generation tfhe-rs reference (cjp|gate|linear) |security |audit \w+$|patterns$"
)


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


UNCHECKED = f"--parameters {ROOT}/tests/aes/samples/tiny-insecure{{}}.json --unchecked"
#: What makes an example take seconds. tests/check_install.py runs a retest and full-size keys.
SMALLER = {
    r"data_generation tfhe-rs .*": r"\g<0> --max_n_sets 5 --n_tests 1 --range N=1024 --range k=2",
    r"--retest (tfhe-rs)": r"\1",
    r"--measure": "",
    r"reference (hippogryph|tree_lut) .*": r"\g<0> --range N=2048 --range k=1 --runners-up 0",
    r"reference hippogryph .*": r"\g<0> --choice keyswitch=lwe",
    r"reference (circuit_bootstrap|aes_cbs) .*": r"\g<0> --range N=512 --range k=4",
    r"reference (circuit_bootstrap|aes_cbs) ": r"\g<0>--choice keyswitch=lwe --runners-up 0 ",
    r"reference chain .*": r"\g<0> --range N_2=512 --range k_2=4",
    r"records.py --arg count=8": "records.py --arg count=1 --method gadgets",
    r"--parameters (hippogryph|aes-cbs)-128(?!\norpheus program)": UNCHECKED.format(""),
    r"aes tfhe-key ": r"\g<0>--replace ",
    r"--run --plot": "--method transistor --run --plot",
    r"compile simon128": r"\g<0> --arg rounds=1 --security 80",
    r"--parameters kreyvium-128": UNCHECKED.format("-kreyvium"),
}
#: Pages that are followed in one folder, and a file that they leave there.
WALKS = {
    ("aes", "conversion"): "data.uint8",
    ("auditing",): None,
    ("circuit-bootstrapping",): "server.key",
    ("configuration",): "keys.rs",
    ("reports",): "sets.pdf",
    ("ciphers",): "simon.json",
    ("stream-ciphers",): "back",
    ("comparison",): "methods.png",
    ("programs",): "query.tfhe",
    ("writing-a-pattern",): "models/tfhe-rs/my-machine/one_lookup.json",
}
USERS_FILES = {
    "one_lookup.py": "examples/one_lookup.py",
    "my_constant.rs": "examples/drop_in/src/parameters.rs",
    "examples/programs/compare.v": "examples/programs/compare.v",
    "examples/programs/records.py": "examples/programs/records.py",
    "table.csv": "tests/audit/samples/holds.csv",
    "tfhe.key": "tests/aes/samples/version-1/tfhe.key",
}


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    for name, source in USERS_FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / source, tmp_path / name)
    notes = [traces.record(4, traces.named(k) + v.encode()) for k, v in to_words(cjp_set()).items()]
    traces.write(tmp_path / "run.trace", *notes, traces.noisy("sum", [0.001, -0.002, 0.003]))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.long
@pytest.mark.parametrize("pages", WALKS, ids="+".join)
def test_a_page_from_top_to_bottom(users_folder, pages):
    command = f'orpheus() {{ "{sys.executable}" "{ROOT}/app.py" "$@"; }}\n'
    for page in pages:
        for block in blocks(ROOT / f"docs/{page}.md", "sh"):
            run_shell(command + block, users_folder, SMALLER, os.environ)
    assert WALKS[pages] is None or Path(WALKS[pages]).stat().st_size
    if "aes" in pages:
        assert Path("data").read_text() == "Hello, Eurydice."


def test_an_unknown_option_would_be_noticed(orpheus):
    assert orpheus("security", "--colour", "--help").status == 2


@pytest.mark.parametrize("page", ["python-api", "auditing", "probing", "programs"])
def test_python(users_folder, capsys, page):
    for code in blocks(ROOT / f"docs/{page}.md", "python"):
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
