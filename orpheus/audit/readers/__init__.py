"""Reads parameter sets from other people's files and source trees.

forms, directory        which reader a file goes to, and which files of a tree are read
source, trees, tables   the readers, which find records: one set's labels and values
any_language            the reader for what has none of its own
names                   libraries' sets that such a file picks by name
mentions                numbers of a set that no reader took
surroundings            what the rest of a file or a project says of its sets
fields, values, noise   what a label and a value mean
interpret, keys_alone   from a record to a whole set, or to its keys
gaps                    the other sets that a record with missing fields may mean
"""

import difflib
import re
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from orpheus.audit.integers import with_integers
from orpheus.audit.readers import openfhe
from orpheus.audit.readers.ambiguous import take_order_from_text
from orpheus.audit.readers.configurations import configurations
from orpheus.audit.readers.directory import files_in
from orpheus.audit.readers.forms import SIGNS_OF_A_SET, findings_in, may_hold_a_set
from orpheus.audit.readers.gaps import with_readings
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.record import Findings
from orpheus.audit.readers.remarks import COMMENTS, strictest, with_remarks
from orpheus.audit.readers.source import Project
from orpheus.audit.readers.source.other_keys import LOADED
from orpheus.audit.readers.surroundings import SIGNS_AROUND_A_SET, Surroundings, take_modulus
from orpheus.audit.readers.tfhe_release import asked_release
from orpheus.audit.readers.trees import read_node
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.circuit import ParameterSet
from orpheus.errors import InputError
from orpheus.libraries.openfhe.shipped import NAMES as OPENFHE_NAMES
from orpheus.libraries.tfhe_formats import shipped_names, shipped_parts
from orpheus.security.levels import DEFAULT_BITS
from orpheus.storage.files import MIB, naming, read_text
from orpheus.storage.places import bundled

__all__ = ["Hints", "read_configuration", "read_file", "read_sets"]

MAX_FILE = 2 * MIB
MAX_SETS = 5000
#: How much of a source tree's file is searched for signs of a set, if it cannot be read as text.
_MAX_SEARCHED = 64 * MIB

Found = tuple[list[StatedSet], list[Unjudged]]


@dataclass
class _Tree:
    """What a source tree's other files bring to one file."""

    surroundings: Surroundings = field(default_factory=Surroundings)
    computes: list[StatedSet] = field(default_factory=list)


def read_sets(source: str | Path, hints: Hints) -> list[StatedSet]:
    """The sets in a file, or the set of that name in tfhe-rs, OpenFHE or the shipped AES sets.

    Refuses a file with a set or a key that cannot be read, or that has no failure formula.
    """
    sets, left = read_file(source, hints)
    for reason in filter(None, [*(x.reason for x in left), *(x.no_formula for x in sets)]):
        raise InputError(reason)
    return sets


def read_configuration(source: str | Path) -> ParameterSet:
    """The one tfhe-rs configuration in `source`: a compute set, with any side keys."""
    sets = read_sets(source, Hints())
    whole = [each for each in sets if each.parameters.pattern.name == "configuration"]
    found = whole or sets
    if len(found) > 1:
        names = ", ".join(each.name for each in found[:4])
        raise InputError(
            f"{source} holds {len(found)} sets ({names}): put the one to keep in its own file"
        )
    if any(each.parameters.pattern.name not in ("cjp", "configuration") for each in sets):
        raise InputError(f"{source} has keys that no search covers, such as noise squashing's")
    if len(found[0].readings) > 1:
        raise InputError(f"{source} leaves out some fields: `orpheus audit` lists them")
    return found[0].parameters


def read_file(source: str | Path, hints: Hints) -> Found:
    """The sets that can be read, at least one, and what is left beside them."""
    path = Path(source)
    is_name = isinstance(source, str) and len(source) <= 200 and not path.exists()
    # No file in the working directory stands in for a shipped set: ./NAME names a file.
    if isinstance(source, str) and re.fullmatch(r"[\w-]{1,200}", source):
        shipped = (bundled("models", folder, f"{source}.json") for folder in ("aes", "stream"))
        path = next(filter(Path.is_file, shipped), path)
    with naming("read", path):
        is_folder = path.is_dir()
    if is_name and re.fullmatch(r"[\w:]+", str(source)) and not path.exists():
        sets, left = _interpreted(_of_a_name(str(source), hints), hints)
    elif is_folder:
        sets, left = _of_a_tree(path, hints)
    else:
        text = read_text(path, MAX_FILE)
        found, around = findings_in(text, path, hints), Surroundings.of(text, path)
        _refuse_too_many(len(found), path)
        sets, left = _interpreted(found, hints, around)
        sets = with_integers(sets, around.apis)
    if not sets:
        raise InputError(
            left[0].reason
            if left
            else f"{path} holds no parameter set that ORPHEUS can find. It reads its own parameter "
            "files, source code, and TOML, JSON, YAML or tables with names such as "
            "n, k, N, sigma_lwe, sigma_glwe, pbs_base_log, pbs_level, ks_base_log, ks_level, p"
        )
    return sets, left


def _refuse_too_many(count: int, path: Path) -> None:
    if count > MAX_SETS:
        raise InputError(f"{path} holds {count} sets: audit at most {MAX_SETS} at a time")


def _interpreted(
    found: Findings, hints: Hints, own: Surroundings | None = None, project: _Tree | None = None
) -> Found:
    own, project = own or Surroundings(), project or _Tree()
    take_order_from_text(found)
    if len(found) == len(found.records) == 1:
        # Whatever the file says, it says of this set.
        found.records[0].remarks += found.remarks
        found.remarks = []
    shared, sets = strictest([remark.claim() for remark in found.remarks]), []
    for record in found.records:
        with found.reading(record.name):
            take_modulus(record, own, project.surroundings, hints)
            sets.append(with_remarks(with_readings(record, hints), record.remarks, shared))
    for each in sets:
        # tfhe-rs's structs have binary secrets, whatever else the code is about.
        said = [] if each.is_tfhe_struct else [*own.secrets, *project.surroundings.secrets]
        doubts = filter(None, (remark.other_secret(each) for remark in [*found.remarks, *said]))
        if not any(item.name == COMMENTS for item in each.unjudged):
            found.left += [doubt for doubt in islice(doubts, 1) if doubt not in found.left]
    others = [*configurations(found, sets or project.computes, hints), *found.own]
    return [*sets, *(with_remarks(each, [], shared) for each in others)], found.left


def _of_a_name(source: str, hints: Hints) -> Findings:
    name = source.rpartition(":")[2].upper()
    found = Findings(release=asked_release(hints.tfhe_version))
    struct, assumption = found.release.constant(name, hints.ignores(name))
    if struct:
        record = read_node(found, name, name, struct, [])
        if record and assumption and (hints.tfhe_version or name not in _linked_names()):
            record.assumptions.append(assumption)
    elif name in OPENFHE_NAMES:
        found.own.append(openfhe.named_set(name, name, hints))
    else:
        near = difflib.get_close_matches(name, [*_linked_names(), *OPENFHE_NAMES], n=3)
        raise InputError(
            f"{source} is neither a file nor a set shipped in tfhe-rs or OpenFHE"
            + (f": the nearest names are {', '.join(near)}" if near else "")
        )
    return found


def _linked_names() -> list[str]:
    return [*shipped_names(), *shipped_parts()]


def _of_a_tree(root: Path, hints: Hints) -> Found:
    """A file that cannot be read is left under its path, and the others are still judged."""
    texts, whole, tree = dict[Path, str](), Findings(), _Tree()
    for path in files_in(root, hints.exclude):
        with whole.reading(path.relative_to(root).as_posix()):
            text = _text_if_relevant(path)
            if (
                path.suffix == ".rs"
                or SIGNS_AROUND_A_SET.search(text)
                or may_hold_a_set(text, path)
            ):
                texts[path] = text
    project = Project({path: text for path, text in texts.items() if path.suffix == ".rs"}, hints)
    around = {path: Surroundings.of(text, path) for path, text in texts.items()}
    findings = dict[Path, Findings]()
    for path, text in texts.items():
        tree.surroundings.add(around[path])
        if may_hold_a_set(text, path):
            with whole.reading(path.relative_to(root).as_posix()):
                findings[path] = findings_in(text, path, hints, project)
            _refuse_too_many(len(findings.get(path, ())), root)
    sets: dict[object, StatedSet] = {}
    has_data = False
    # Side keys in a file of their own come last, to be judged beside the project's compute sets.
    for path in sorted(findings, key=lambda path: _has_only_side_keys(findings[path])):
        with whole.reading(path.relative_to(root).as_posix()):
            own, left = _interpreted(findings[path], hints, around[path], tree)
            whole.left += left
            for each in (each for each in own if sets.setdefault(_identity(each), each) is each):
                tree.computes += [each] * (each.parameters.pattern.name == "cjp")
            has_data |= bool(own) and path.suffix not in (".rs", ".md", ".tex")
        _refuse_too_many(len(sets), root)
    # The sets that a program loads are taken to be those of the project's other files.
    left = [each for each in dict.fromkeys(whole.left) if not (has_data and each.name == LOADED)]
    return with_integers(list(sets.values()), tree.surroundings.apis), left


def _has_only_side_keys(found: Findings) -> bool:
    return bool(found.parts) and not found.records


def _text_if_relevant(path: Path) -> str:
    """A file that is too large or no text is only refused if it has some sign of a set."""
    try:
        return read_text(path, MAX_FILE)
    except InputError:
        with naming("read", path), path.open("rb") as file:
            head = file.read(MAX_FILE)
            # A program, a key or an image.
            if b"\0" not in head:
                text = (head + file.read(_MAX_SEARCHED)).decode("latin-1")
                if SIGNS_OF_A_SET.search(text) and may_hold_a_set(text, path):
                    raise
        return ""


def _identity(stated: StatedSet) -> object:
    """A set that many files use in the same way is judged once."""
    numbers = stated.parameters
    claims = stated.claimed_log2_perr, stated.claimed_security or DEFAULT_BITS
    loose = tuple(replace(each, place="") for each in stated.loose_claims)
    secrets = tuple(key.target for key in numbers.circuit.keys.values())
    left = tuple(each.name for each in stated.unjudged)
    return (
        stated.name,
        repr(numbers.arguments),
        str(numbers),
        repr((numbers.noise, secrets)),
        claims,
        loose,
        left,
        repr([each.choices for each in stated.readings]),
    )
