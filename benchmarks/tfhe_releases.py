"""Writes the table of tfhe-rs's constants in its earlier releases, from those crates' sources.

    python benchmarks/tfhe_releases.py CRATES/tfhe-*

Each argument is an unpacked `tfhe` crate, such as Cargo keeps under `~/.cargo/registry/src`. The
table is replaced, so give every release that it should hold. Nothing is compiled or run.
"""

import argparse
import json
import re
import sys
import tomllib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.source import Project
from orpheus.audit.readers.tfhe_release import Release
from orpheus.audit.readers.unknown import unknowns_in
from orpheus.libraries.tfhe_formats import releases, shipped_names, shipped_parts

#: The long tail: sets with an odd failure probability, for WoP-PBS alone, or for the crate's tests.
RARE = re.compile(r"^(?:COVERAGE|ALL|TEST|BENCH)_|NORM2|PRIME|_2M80|CARRY_0_COMPACT|_WOPBS_|META")
_DEFINITION = re.compile(r"^pub const (\w+): *\w*Parameters\b", re.MULTILINE)
_VERSIONED = re.compile(r"V\d+_\d+_")


class _NoRelease(Release):
    def constant(self, name: str, is_vouched: bool = False) -> tuple[Any, str | None]:
        return None, None


class _Crate(Project):
    """Its names mean what its own files say, whatever the table holds so far."""

    def release_of(self, path: Path) -> Release:
        return _NoRelease()


def constants_of(crate: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """A versioned name that the linked release still has needs no entry."""
    paths = [
        x for kind in ("shortint", "boolean") for x in crate.glob(f"src/{kind}/parameters/**/*.rs")
    ]
    texts = {path: path.read_text("utf-8") for path in sorted(paths)}
    project, linked = _Crate(texts, Hints()), {*shipped_names(), *shipped_parts()}
    for name in sorted({name for text in texts.values() for name in _DEFINITION.findall(text)}):
        if RARE.search(name) or (_VERSIONED.match(name) and name in linked):
            continue
        home = project.home_of(name)
        struct, _ = (home and home.exported(name)) or (None, None)
        if isinstance(struct, dict) and not any(unknowns_in(struct)):
            yield name, struct
        else:
            print(f"{crate.name}: {name} is left out: {struct!r:.200}", file=sys.stderr)


def table_of(crates: list[Path]) -> str:
    """One line for each struct and run of releases, with all the names that it has there."""
    folders = {
        tomllib.loads((x / "Cargo.toml").read_text("utf-8"))["package"]["version"]: x
        for x in crates
    }
    versions = sorted(folders, key=lambda version: [*map(int, version.split("."))])
    structs: dict[str, dict[str, str]] = {}
    for version in versions:
        for name, struct in constants_of(folders[version]):
            structs.setdefault(name, {})[version] = json.dumps(struct, sort_keys=True)
    names: dict[tuple[str, str, str], list[str]] = {}
    for name, own in sorted(structs.items()):
        for text, run in groupby(versions, key=own.get):
            if text is not None:
                span = list(run)
                names.setdefault((text, span[0], span[-1]), []).append(name)
    layouts: dict[str, list[str]] = {}
    for (text, first, last), aliases in names.items():
        struct = json.loads(text)
        row = json.dumps([" ".join(aliases), first, last, *struct.values()], separators=(",", ":"))
        layouts.setdefault(json.dumps(list(struct)), []).append(row)
    parts = [
        f'{{"fields": {x}, "rows": [\n' + ",\n".join(rows) + "\n]}" for x, rows in layouts.items()
    ]
    source = "The tfhe crate by Zama (BSD-3-Clause-Clear), read by benchmarks/tfhe_releases.py"
    head = f'{{"source": "{source}",\n"releases": {json.dumps(versions)},\n"structs": [\n'
    return head + ",\n".join(parts) + "\n]}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("crates", nargs="+", type=Path, metavar="CRATE")
    parser.add_argument(
        "--output", type=Path, default=Path(releases.__file__).with_name(releases.TABLE)
    )
    arguments = parser.parse_args()
    for crate in arguments.crates:
        if not (crate / "src/shortint/parameters").is_dir():
            parser.error(f"{crate} is no unpacked tfhe crate")
    arguments.output.write_text(table_of(arguments.crates), "utf-8")


if __name__ == "__main__":
    main()
