"""Reads parameter sets from other people's files, by their content and whatever their suffix."""

import difflib
import re
import tomllib
from pathlib import Path

from orpheus.audit.readers.configurations import configurations
from orpheus.audit.readers.fields import field_of
from orpheus.audit.readers.interpret import Hints, interpret
from orpheus.audit.readers.own_file import is_own_file, read_own_file
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings
from orpheus.audit.readers.remarks import Remark, strictest, with_remarks
from orpheus.audit.readers.rust_source import looks_like_rust, read_rust
from orpheus.audit.readers.tables import read_table
from orpheus.audit.readers.tfhe_struct import read_part, read_tfhe_struct
from orpheus.audit.readers.trees import read_tree
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_names, shipped_parts, shipped_set
from orpheus.storage.documents import parse_json
from orpheus.storage.files import MIB, read_text
from orpheus.storage.places import bundled

__all__ = ["Hints", "read_file", "read_sets"]

LARGEST_FILE = 2 * MIB
MOST_SETS = 5000

_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_JSON_START = re.compile(r"(?:\s|(?://|#).*\n)*+(?:\{|\[\s*[{\]])")
_ASSIGNMENT = re.compile(r"""^[ \t]*["']?([\w.-]+)["']?[ \t]*=""", re.MULTILINE)


def read_sets(source: str | Path, hints: Hints) -> list[StatedSet]:
    """The sets in a file, or the set of that name in tfhe-rs or among the shipped AES sets.

    Refuses a file with a set or a key that cannot be read.
    """
    sets, left = read_file(source, hints)
    for each in left:
        raise InputError(each.reason)
    return sets


def read_file(source: str | Path, hints: Hints) -> tuple[list[StatedSet], list[Unjudged]]:
    """The sets that can be read, at least one, and what is left beside them."""
    path = Path(source)
    if isinstance(source, str) and re.fullmatch(r"[\w:]{1,200}", source) and not path.exists():
        return _of_tfhe_rs(source, hints)
    if isinstance(source, str) and re.fullmatch(r"[\w-]{1,200}", source) and not path.exists():
        shipped = (bundled("models", folder, f"{source}.json") for folder in ("aes", "stream"))
        path = next(filter(Path.is_file, shipped), path)
    # Text copied from a web page or a chat keeps its code fence and its no-break spaces.
    text = _FENCE.sub("", read_text(path, LARGEST_FILE)).replace("\N{NO-BREAK SPACE}", " ")
    try:
        if _JSON_START.match(text):
            tree = parse_json(text, path)
            if is_own_file(tree):
                return [read_own_file(tree, path, hints)], []
            found = read_tree(tree, str(path), path.stem)
        else:
            found = _findings(text, path, hints)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply, or defines a value by itself") from error
    if (count := len([*found.records, *found.parts, *found.own, *found.left])) > MOST_SETS:
        raise InputError(f"{path} holds {count} sets: split it into files of {MOST_SETS}")
    sets = _interpreted(found, hints)
    if not sets:
        raise InputError(
            found.left[0].reason
            if found.left
            else f"{path} holds no parameter set that ORPHEUS can find. It reads its own parameter "
            "files, tfhe-rs's JSON, Rust constants, and TOML, JSON or CSV with names such as "
            "n, k, N, sigma_lwe, sigma_glwe, pbs_base_log, pbs_level, ks_base_log, ks_level, p"
        )
    return sets, found.left


def _interpreted(found: Findings, hints: Hints) -> list[StatedSet]:
    if len(found.records) == 1 and not (found.left or found.parts):
        # Whatever the file says, it says of this set.
        found.records[0].remarks += found.remarks
        found.remarks = []
    shared, sets = strictest([remark.claim() for remark in found.remarks]), []
    for record in found.records:
        with found.reading(record.name):
            sets.append(with_remarks(interpret(record, hints), record.remarks, shared))
    found.left += filter(None, (remark.other_secret() for remark in found.remarks))
    whole = [with_remarks(each, [], shared) for each in configurations(found, sets, hints)]
    return [*sets, *whole, *(with_remarks(each, [], shared) for each in found.own)]


def _findings(text: str, path: Path, hints: Hints) -> Findings:
    if looks_like_rust(text):
        found = read_rust(text, path, hints)
        if found.records or found.parts or found.left:
            return found
    names = {field_of(name) for name in _ASSIGNMENT.findall(text)} - {None}
    if path.suffix.lower() == ".toml" or len(names) >= FIELDS_OF_A_SET:
        try:
            tree = tomllib.loads(text)
        except ValueError as error:
            raise InputError(
                f'{path} is not valid TOML: {error}. A power goes in quotes: "2^-40"'
            ) from error
        found = read_tree(tree, str(path), path.stem)
        found.remarks += [
            Remark(f"the comment at {path}, line {number}", line.partition("#")[2])
            for number, line in enumerate(text.split("\n"), 1)
            if "#" in line
        ]
        return found
    return read_table(text, str(path), hints)


def _of_tfhe_rs(source: str, hints: Hints) -> tuple[list[StatedSet], list[Unjudged]]:
    name, found = source.rpartition(":")[2].upper(), Findings()
    if struct := shipped_set(name):
        return [interpret(read_tfhe_struct(name, name, struct), hints)], []
    if name not in shipped_parts():
        near = difflib.get_close_matches(name, [*shipped_names(), *shipped_parts()], n=3)
        raise InputError(
            f"{source} is neither a file nor a set shipped in tfhe-rs"
            + (f": the nearest names are {', '.join(near)}" if near else "")
        )
    read_part(found, name, name, shipped_parts()[name])
    if not (sets := _interpreted(found, hints)):
        raise InputError(found.left[0].reason)
    return sets, found.left
