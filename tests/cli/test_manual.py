"""Every page of the manual is followed from top to bottom, on small sizes."""

import os
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import traces
import typer
from distributed import LocalCluster
from executables import rust_program
from manual import PAGES, ROOT, all_blocks, blocks, follow, run_shell
from openfhe_rig import needs_openfhe

from orpheus import cli, operators
from orpheus.audit.readers import read_configuration
from orpheus.circuit import Operator
from orpheus.libraries.openfhe.process import interpreter
from orpheus.parameter_file.words import to_words

COMMANDS = [each.name for each in pkgutil.iter_modules(cli.commands.__path__)]


def recipe(found):
    """What `make` would run, once ORPHEUS is installed."""
    command = ["make", "-s", "-n", "-o", "install", "-o", ".venv/dev", found[1]]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).replace(".venv/bin/", "")
    # `make test` is what runs this file.
    return lines if found[1] == "run" else ""


TINY_KREYVIUM = ROOT / "tests/aes/samples/tiny-insecure-kreyvium.json"
#: What makes an example take seconds.
SMALLER = {
    r"(?m)^make (run|test) ?.*": recipe,
    r"cargo run --release --(?:example|bin) (\w+)(?: --)?": lambda found: rust_program(found[1]),
    r"failure_probability$": r"\g<0> 32",
    r"(data_generation) --max_n_sets \d+": r"\1",
    r"data_generation tfhe-rs \S+ cjp .*": r"\g<0> --max_n_sets 8 --range N=1024:4096 --range k=1",
    r"data_generation .* one_lookup.py .*": r"\g<0> --max_n_sets 5 --range N=1024 --range k=2",
    r"orpheus calibrate \S+": r"\g<0> --minutes 0.01",
    r"data_generation \./tally .*": r"\g<0> --max_n_sets 8",
    r"data_generation openfhe .*": r"\g<0> --max_n_sets 6 --n_tests 1 --range N=1024",
    r'"cjp", 16, scheduler': '"cjp", 16, max_n_sets=1, scheduler',
    r"--retest (tfhe-rs|openfhe)": r"\1",
    r"--format openfhe": r"\g<0> --max-key-mb 600",
    r"python gate.py": lambda _: f"{interpreter()} gate.py",
    r"--measure": "",
    r"reference (hippogryph|tree_lut) .*": r"\g<0> --range N=2048 --range k=1 --runners-up 0",
    r"reference hippogryph .*": r"\g<0> --choice keyswitch=lwe",
    r"reference (circuit_bootstrap|aes_cbs) .*": r"\g<0> --range N=512 --range k=4",
    r"reference (circuit_bootstrap|aes_cbs) ": r"\g<0>--choice keyswitch=lwe --runners-up 0 ",
    r"--run --plot": "--method transistor --run --plot",
    r"compile simon128": r"\g<0> --arg rounds=1 --security 80",
    r"--parameters kreyvium-128": f"--parameters {TINY_KREYVIUM} --unchecked",
    # tests/tfhe_formats/test_bank.py takes the tour.
    r"(?m)^cd examples/bank.*": "",
    # tests/program/test_state.py takes this one.
    r"python examples/ledger/tour.*": "",
    r"rounds=15": "rounds=1",
}
#: Sections that need more than their pages do, and so are followed apart from them.
ESTIMATOR, CLUSTERS = APART = "Ask the lattice-estimator", "Clusters"
#: What a page says that its commands print.
ANSWERS = {
    "programs": ["matches=2", "matches=4"],
    "services": ["balance=497", "winner=7 price=7402", "row=184,185,188,193"],
}
MARKS = {"openfhe": needs_openfhe}
#: What the pages take their reader to have: files of their own, and parts of a clone.
USERS_FILES = {
    "my_constant.rs": "examples/drop_in/src/parameters.rs",
    "my_project/src/parameters.rs": "examples/drop_in/src/parameters.rs",
    "table.csv": "tests/audit/samples/holds.csv",
    **{name: name for name in ("examples/published_sets.csv", "probes/include/orpheus_probe.hpp")},
    "examples/ntru.py": "examples/ntru.py",
    **{f"examples/cpp_library/tally.{s}": f"examples/cpp_library/tally.{s}" for s in ("cpp", "py")},
    # With the estimator's answers at hand, a table is rebuilt at once.
    **{
        f"datasets/security/{n}": f"datasets/security/{n}"
        for n in ("points.csv", "points-ternary.csv")
    },
}
#: One worker in the reader's own process takes the place of Slurm's jobs.
ON_LOOPBACK = {
    "n_workers": 1,
    "processes": False,
    "host": "tcp://127.0.0.1",
    "dashboard_address": None,
}
NO_SLURM = f"""
from distributed import LocalCluster

class SLURMCluster(LocalCluster):
    def __init__(self, cores, processes, memory, job_extra_directives):
        super().__init__(protocol="tcp://", **{ON_LOOPBACK})

    def scale(self, n=None, jobs=None):
        return super().scale(n or 1)

    def wait_for_workers(self, n_workers):
        return super().wait_for_workers(1)
"""
ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
BY_NAME = {page.stem: page for page in PAGES}
ON_THEIR_OWN = [
    pytest.param(name, marks=MARKS.get(name, ()))
    for name, page in BY_NAME.items()
    if blocks(page, "sh", "python") and name != "README"
]


@pytest.fixture
def users_folder(tmp_path):
    for name, source in USERS_FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / source, tmp_path / name)
    watched = [traces.bootstrap(start=at, error=(at - 20) / 20_000) for at in range(40)]
    notes = traces.notes(to_words(read_configuration("PARAM_MESSAGE_2_CARRY_2_KS_PBS")))
    traces.write(tmp_path / "run.trace", notes, traces.watch(), *watched)
    return tmp_path


@pytest.mark.long
@pytest.mark.parametrize("name", ON_THEIR_OWN)
def test_a_page_from_top_to_bottom(users_folder, name):
    page = BY_NAME[name]
    output = follow(page, users_folder, SMALLER, ENVIRONMENT, lambda heading: heading not in APART)
    for answer in ANSWERS.get(name, ()):
        assert answer in page.read_text() and re.search(rf"{answer}\b", output)
    if name == "aes":
        assert (users_folder / "data").read_text() == "Hello, Eurydice."
    if name in ("parameters", "auditing"):
        # They quote lines that no machine changes.
        for line in "".join(blocks(page, "text")).splitlines():
            assert line in output


@pytest.mark.long
@pytest.mark.skipif(
    "ORPHEUS_ESTIMATOR" not in os.environ, reason="needs a checkout of the lattice-estimator"
)
def test_the_section_on_the_estimator(users_folder):
    assert follow(BY_NAME["security"], users_folder, SMALLER, ENVIRONMENT, ESTIMATOR.__eq__)


@pytest.mark.long
def test_make_run(tmp_path):
    """tests/check_install.py follows the rest of the README, from a wheel."""
    run_shell(blocks(BY_NAME["README"], "sh")[0], tmp_path, SMALLER, ENVIRONMENT)
    assert {path.name for path in tmp_path.glob("run/*.json")} == {"cjp-40.json", "cjp-128.json"}


@pytest.mark.long
def test_the_section_on_clusters(users_folder):
    (users_folder / "dask_jobqueue.py").write_text(NO_SLURM)
    with LocalCluster(protocol="tcp://", **ON_LOOPBACK) as cluster:
        edits = SMALLER | {"tcp://127.0.0.1:8786": cluster.scheduler_address}
        follow(BY_NAME["commands"], users_folder, edits, ENVIRONMENT, CLUSTERS.__eq__)
    assert (users_folder / "datasets/tfhe-rs/fleet/cjp.csv").stat().st_size


@pytest.mark.parametrize(
    "block", ["false", "true  # exits with 1", "sh -c 'exit 2'  # exits with 1\ntrue"]
)
def test_a_wrong_exit_status_would_be_noticed(tmp_path, block):
    run_shell("false  # exits with 1\ntrue", tmp_path, {}, ENVIRONMENT)
    with pytest.raises(AssertionError):
        run_shell(block, tmp_path, {}, ENVIRONMENT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_hides_in_a_block_that_is_not_run(page):
    for language, text in all_blocks(page):
        assert language == "sh" or not re.search(r"^(\$ |orpheus |make |cargo )", text, re.M)


def test_each_command_takes_the_options_that_the_manual_gives_it(orpheus):
    """Before SMALLER changes them. Every option is looked up before the help is shown."""
    assert orpheus("security", "--colour", "--help").status == 2
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    for line in set(re.findall(r"^orpheus (.*)", text, re.MULTILINE)):
        words = shlex.split(re.split(r" [|>] | -- ", line)[0], comments=True)
        assert orpheus(*words, "--help").status == 0, line


def test_the_calls_that_the_api_page_names_exist():
    for name in re.findall(r"`(orpheus(?:\.\w+)+)", BY_NAME["commands"].read_text()):
        assert pkgutil.resolve_name(name)


def test_the_noise_page_has_every_operator():
    modules = [
        f"{operators.__name__}.{each.name}" for each in pkgutil.iter_modules(operators.__path__)
    ]
    found = {
        x
        for name in modules
        for x in vars(pkgutil.resolve_name(name)).values()
        if isinstance(x, type)
    }
    names = {x.__name__ for x in found if issubclass(x, Operator)}
    bases = {"Operator", "Rotation", "PackedTables", "OpenFheStep", "GlweStep", "MultipliesNoise"}
    assert len(names) > 25
    rows = re.findall(r"^\| ((?:`\w+`(?:, )?)+)", BY_NAME["noise"].read_text(), re.M)
    assert names - bases <= set(re.findall(r"\w+", " ".join(rows)))


def test_the_patterns_page_has_every_pattern():
    for path in ROOT.glob("patterns/*.py"):
        assert f"`{path.stem}`" in BY_NAME["patterns"].read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
    for script in re.findall(r"benchmarks/\w+\.py", text):
        assert (ROOT / script).is_file()
    assert page.parent == ROOT or f"(docs/{page.name})" in PAGES[0].read_text()


def test_one_command_runs_each_benchmark_that_the_manual_names():
    steps = runpy.run_path(str(ROOT / "benchmarks/everything.py"))["STEPS"]
    scripts = set(re.findall(r"\w+\.py", " ".join(steps.values())))
    text = "".join(page.read_text() for page in PAGES)
    # These write what ships, and measure nothing.
    others = {"shipped_sets.py", "short_column.py", "tfhe_releases.py", "everything.py"}
    assert set(re.findall(r"benchmarks/(\w+\.py)", text)) == scripts | others
    assert all((ROOT / "benchmarks" / script).is_file() for script in scripts)


def test_the_pages_that_the_code_names_exist():
    folders = "aes", "benchmarks", "examples", "native", "orpheus", "patterns", "probes"
    sources = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    texts = (path.read_text() for path in sources if path.suffix in (".py", ".rs", ".hpp"))
    named = {name for text in texts for name in re.findall(r"docs/([\w-]+)\.md", text)}
    assert len(named) > 5 and named <= set(BY_NAME)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example(orpheus, name):
    example = orpheus(name, "--help").out.partition("Example")[2]
    assert f"orpheus {name}" in " ".join(example.split())


def test_each_option_says_what_it_is():
    commands, silent = [typer.main.get_command(cli._application(COMMANDS))], []
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        silent += [
            (command.name, each.name)
            for each in command.params
            if "." not in (each.help or "").partition("[default")[0]
        ]
    assert len(commands) > 40 and not silent
