"""Imports point down the table in docs/architecture.md."""

import ast
import re

import pytest
from manual import ROOT

TABLE = (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2].partition("## ")[0]
#: Each place as a module's name, with its row.
ROWS = {
    place.removesuffix(".py").replace("/", "."): row
    for row, line in enumerate(TABLE.splitlines())
    for place in re.findall(r"`(orpheus/[\w/.]+|patterns)/?`", line.rpartition(" | ")[0])
}
FILES = sorted(
    path.relative_to(ROOT)
    for folder in ("orpheus", "patterns")
    for path in (ROOT / folder).rglob("*.py")
    if "bundled" not in path.parts and path != ROOT / "orpheus/__init__.py"
)


def place_of(module):
    places = [place for place in ROWS if f"{module}.".startswith(f"{place}.")]
    assert places, f"docs/architecture.md does not list {module}"
    return max(places, key=len)


@pytest.mark.parametrize("top", sorted({path.parts[:2] for path in FILES}), ids="/".join)
def test_imports_point_down(top):
    for path in (path for path in FILES if path.parts[:2] == top):
        own = place_of(".".join(path.with_suffix("").parts))
        for node in ast.walk(ast.parse((ROOT / path).read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("orpheus."):
                other = place_of(node.module)
                assert other == own or ROWS[other] > ROWS[own], f"{path} imports {node.module}"
