"""The rules of docs/architecture.md that import-linter cannot check. `make lint` runs that."""

import re
import tomllib
from graphlib import TopologicalSorter

import grimp
import pytest
from manual import ROOT

TABLE = (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2].partition("## ")[0]
PLACES = {
    place.rstrip("/"): row
    for row, line in enumerate(TABLE.splitlines())
    for place in re.findall(r"`([\w/.]+)`", line.rpartition(" | ")[0])
}
CRATES = sorted(place for place in PLACES if (ROOT / place / "Cargo.toml").is_file())


def packages_with(pattern):
    """The top-level packages and modules whose source has this regular expression."""
    paths = (ROOT / "orpheus").rglob("*.py")
    found = (path for path in paths if re.search(pattern, path.read_text(), re.MULTILINE))
    return {path.relative_to(ROOT / "orpheus").parts[0] for path in found} - {"bundled"}


def test_the_table_has_the_layers_that_import_linter_checks():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    listed = [x[1] for place in PLACES if (x := re.fullmatch(r"orpheus/(\w+)(\.py)?", place))]
    assert listed == [name for layer in layers for name in layer.split(" | ")]


def test_no_modules_import_each_other_in_a_circle():
    """A layer's contract says nothing of the modules inside it."""
    graph = grimp.build_graph("orpheus", cache_dir=None)
    # The binding has no source, so an import of it counts as one of `orpheus`, which is empty.
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100


def test_no_module_of_ours_is_imported_by_a_string():
    assert not packages_with(r"""["']orpheus(\.[a-z_]+){2,}["']|import_module\(\W*orpheus""")


def test_who_calls_the_binding():
    callers = packages_with(r"^\s*(from|import) orpheus(\._native| import .*\b_native)")
    runners = {"libraries", "runtime", "aes", "stream", "program"}
    assert callers == runners | {"search", "ciphers", "storage"}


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
