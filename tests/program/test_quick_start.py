"""A client's commands import little, since imports are nearly all of their time."""

import importlib
import pickle
import subprocess
import sys

import pytest

#: Libraries that are slow to import, and the parts of ORPHEUS that a client has no use for.
SLOW = {"scipy", "pandas", "sklearn", "matplotlib", "rich", "filelock", "psutil", "tree_sitter"}
SLOW |= {f"orpheus.{name}" for name in ("audit", "search", "cost", "libraries", "measure", "trace")}
SLOW |= {f"orpheus.program.{name}" for name in ("compiler", "loader", "builder", "server")}


def imported_by(command):
    code = (
        "import sys; from orpheus.cli import main\n"
        "try: main()\n"
        "finally: print(*sys.modules, file=sys.stderr)"
    )
    line = [sys.executable, "-c", code, *command.split()]
    return set(subprocess.run(line, capture_output=True, text=True, check=True).stderr.split())


def test_the_version_needs_no_command():
    modules = imported_by("--version")
    assert not modules & {*SLOW, "numpy", "orpheus._native"}
    assert not any(name.startswith("orpheus.cli.commands.") for name in modules)


def test_encrypt_and_decrypt_import_nothing_slow(here, tmp_path):
    here("client", "add.json", "--output", "client.json")
    (tmp_path / "runs.csv").write_text("a,b\n1,2\n")
    for command in ("encrypt client.json --runs runs.csv --output in", "decrypt add.json results"):
        modules = imported_by(f"program {command}")
        assert "orpheus.program.client" in modules
        assert not modules & SLOW


@pytest.mark.parametrize("name", ["orpheus.program", "orpheus.aes", "orpheus.parameters.special"])
def test_a_lazy_module_has_its_names_and_no_others(name):
    module = importlib.import_module(name)
    assert set(module.__all__) <= set(dir(module))
    assert all(callable(getattr(module, each)) or each.isupper() for each in module.__all__)
    assert not hasattr(module, "missing")
    assert pickle.loads(pickle.dumps(module)) is module


def test_a_module_does_not_hide_the_function_of_its_name():
    code = "import orpheus.program.retest; from orpheus.program import retest; retest.__call__"
    subprocess.run([sys.executable, "-c", code], check=True)
