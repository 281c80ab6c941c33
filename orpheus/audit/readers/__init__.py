"""Reads parameter sets from other people's files, by their content and whatever their suffix."""

import difflib
import re
import tomllib
from pathlib import Path

from orpheus.audit.readers.fields import field_of
from orpheus.audit.readers.interpret import Hints, interpret
from orpheus.audit.readers.own_file import is_own_file, read_own_file
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Record
from orpheus.audit.readers.rust_source import looks_like_rust, read_rust
from orpheus.audit.readers.tables import read_table
from orpheus.audit.readers.tfhe_struct import read_tfhe_struct
from orpheus.audit.readers.trees import read_tree
from orpheus.audit.stated import StatedSet
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_names, shipped_set
from orpheus.storage.documents import parse_json
from orpheus.storage.files import MIB, read_text
from orpheus.storage.places import bundled

__all__ = ["Hints", "read_sets"]

LARGEST_FILE = 2 * MIB
MOST_SETS = 5000

_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_JSON_START = re.compile(r"(?:\s|(?://|#).*\n)*+(?:\{|\[\s*[{\]])")
_ASSIGNMENT = re.compile(r"""^[ \t]*["']?([\w.-]+)["']?[ \t]*=""", re.MULTILINE)


def read_sets(source: str | Path, hints: Hints) -> list[StatedSet]:
    """The sets in a file, or the set of that name in tfhe-rs or among the shipped AES sets."""
    path = Path(source)
    if isinstance(source, str) and re.fullmatch(r"[\w:]{1,200}", source) and not path.exists():
        return [interpret(_shipped(source), hints)]
    if isinstance(source, str) and re.fullmatch(r"[\w-]{1,200}", source) and not path.exists():
        shipped = bundled("models", "aes", f"{source}.json")
        path = shipped if shipped.is_file() else path
    # Text copied from a web page or a chat keeps its code fence and its no-break spaces.
    text = _FENCE.sub("", read_text(path, LARGEST_FILE)).replace("\N{NO-BREAK SPACE}", " ")
    try:
        if _JSON_START.match(text):
            tree = parse_json(text, path)
            if is_own_file(tree):
                return [read_own_file(tree, path, hints)]
            records = read_tree(tree, str(path), path.stem)
        else:
            records = _records(text, path)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply, or defines a value by itself") from error
    if not records:
        raise InputError(
            f"{path} holds no parameter set that ORPHEUS can find. It reads its own parameter "
            "files, tfhe-rs's JSON, Rust constants, and TOML, JSON or CSV with names such as "
            "n, k, N, sigma_lwe, sigma_glwe, pbs_base_log, pbs_level, ks_base_log, ks_level, p"
        )
    if len(records) > MOST_SETS:
        raise InputError(f"{path} holds {len(records)} sets: split it into files of {MOST_SETS}")
    return [interpret(record, hints) for record in records]


def _records(text: str, path: Path) -> list[Record]:
    if looks_like_rust(text) and (records := read_rust(text, str(path))):
        return records
    names = {field_of(name) for name in _ASSIGNMENT.findall(text)} - {None}
    if path.suffix.lower() == ".toml" or len(names) >= FIELDS_OF_A_SET:
        try:
            tree = tomllib.loads(text)
        except ValueError as error:
            raise InputError(
                f'{path} is not valid TOML: {error}. A power goes in quotes: "2^-40"'
            ) from error
        return read_tree(tree, str(path), path.stem)
    return read_table(text, str(path))


def _shipped(source: str) -> Record:
    name = source.rpartition(":")[2].upper()
    struct = shipped_set(name)
    if struct is None:
        near = difflib.get_close_matches(name, shipped_names(), n=3)
        raise InputError(
            f"{source} is neither a file nor a set shipped in tfhe-rs"
            + (f": the nearest names are {', '.join(near)}" if near else "")
        )
    return read_tfhe_struct(name, name, struct)
