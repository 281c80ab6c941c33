"""Imports point down the table in docs/architecture.md, and never go round in a circle."""

import ast
import re
import tomllib
from graphlib import TopologicalSorter
from importlib import import_module

import pytest
from manual import ROOT
from orpheus.released import MOVED

TABLE = (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2].partition("## ")[0]
PLACES = {
    place.rstrip("/"): row
    for row, line in enumerate(TABLE.splitlines())
    for place in re.findall(r"`([\w/.]+)`", line.rpartition(" | ")[0])
}
#: Each place as a module's name, with its row.
ROWS = {re.sub(r"\.pyi?$", "", place).replace("/", "."): row for place, row in PLACES.items()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("orpheus", "patterns", "programs")
    for path in (ROOT / folder).rglob("*.py")
    if "bundled" not in path.parts and path != ROOT / "orpheus/__init__.py"
}
NATIVE = "orpheus._native"
CRATES = sorted(place for place in PLACES if (ROOT / place / "Cargo.toml").is_file())


def imports_of(module):
    """Also those inside functions, and those for the type checker alone."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            for inner in (f"{node.module}.{alias.name}" for alias in node.names):
                names.add(inner if inner in MODULES or inner == NATIVE else node.module)
    return {name for name in names if name.startswith("orpheus.")}


IMPORTS = {module: imports_of(module) for module in MODULES}


def place_of(module):
    places = [place for place in ROWS if f"{module}.".startswith(f"{place}.")]
    assert places, f"docs/architecture.md does not list {module}"
    return max(places, key=len)


def test_imports_point_down():
    for module, imported in IMPORTS.items():
        for name in imported:
            own, other = place_of(module), place_of(name)
            assert other == own or ROWS[other] > ROWS[own], f"{module} imports {name}"


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) >= len(MODULES)


def test_only_back_ends_call_the_native_module():
    callers = {place_of(module) for module, imported in IMPORTS.items() if NATIVE in imported}
    assert callers == {f"orpheus.{x}" for x in ("libraries", "aes", "stream", "program", "search")}


@pytest.mark.parametrize("old", MOVED)
def test_a_released_path_gives_todays_module_and_nothing_here_uses_it(old):
    assert import_module(old) is import_module(MOVED[old])
    assert not any(old in imported for imported in IMPORTS.values())


def manifest(crate):
    return tomllib.loads((ROOT / crate / "Cargo.toml").read_text())


def test_crates_depend_downwards():
    rows = {manifest(crate)["package"]["name"]: PLACES[crate] for crate in CRATES}
    assert len(rows) >= 6
    for crate in CRATES:
        for name in manifest(crate).get("dependencies", {}).keys() & rows.keys():
            assert rows[name] > PLACES[crate], f"{crate} depends on {name}"


@pytest.mark.parametrize("crate", CRATES)
def test_no_rust_modules_use_each_other_in_a_circle(crate):
    uses = {}
    for path in (ROOT / crate / "src").rglob("*.rs"):
        top = path.relative_to(ROOT / crate / "src").parts[0].removesuffix(".rs")
        code = path.read_text().partition("#[cfg(test)]")[0]
        found = set(re.findall(r"^(?:pub )?use crate::(\w+)", code, re.MULTILINE))
        uses.setdefault(top, set()).update(found - {top})
    assert list(TopologicalSorter(uses).static_order())
