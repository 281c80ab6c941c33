"""The figures behind tfhe-rs's constants in its earlier releases.

`benchmarks/tfhe_releases.py` reads them from the crates' sources, and writes the table.
"""

import functools
import json
from importlib.resources import files
from typing import Any

TABLE = "releases.json"


@functools.cache
def _table() -> tuple[list[str], dict[str, list[tuple[str, str, dict[str, Any]]]]]:
    """The releases in order, and for each name its structs with their first and last release."""
    tree = json.loads(files(__package__).joinpath(TABLE).read_text("utf-8"))
    spans: dict[str, list[tuple[str, str, dict[str, Any]]]] = {}
    for layout in tree["structs"]:
        for names, first, last, *figures in layout["rows"]:
            struct = dict(zip(layout["fields"], figures, strict=True))
            for name in names.split():
                spans.setdefault(name, []).append((first, last, struct))
    return tree["releases"], spans


def known_releases() -> list[str]:
    """From the oldest to the newest."""
    return _table()[0]


def released_names() -> list[str]:
    return list(_table()[1])


def released_structs(name: str) -> dict[str, dict[str, Any]]:
    """For each release that has this constant, its struct as serde would give it.

    >>> released_structs("PARAM_MESSAGE_2_CARRY_2_KS_PBS")["0.5.4"]["lwe_dimension"]
    742
    """
    releases, spans = _table()
    return {
        release: struct
        for first, last, struct in spans.get(name, ())
        for release in releases[releases.index(first) : releases.index(last) + 1]
    }
