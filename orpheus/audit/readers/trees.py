"""Sets in JSON or TOML: one, a list or a table of them, flat or in sections."""

import re
from collections.abc import Iterator, Mapping

from orpheus.audit.readers.fields import field_of, is_harmless, squeezed
from orpheus.audit.readers.parts import kind_of
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings, Record, shown
from orpheus.audit.readers.tfhe_struct import is_tfhe_struct, read_part, read_tfhe_struct
from orpheus.audit.stated import Unjudged

Pairs = list[tuple[str, object]]

# Sections that bring keys of their own, in another shape than tfhe-rs's structs.
_SIDE_KEYS = re.compile("compress|public|pke|cpk|cast|squash|rerand|oprf|packing|transcipher")


def read_tree(tree: object, source: str, name: str) -> Findings:
    """Every set in `tree`. Values beside a list or table of sets hold for each of them."""
    found = Findings()
    _walk(found, tree, source, name, [], [])
    return found


def _walk(
    found: Findings, node: object, source: str, name: str, path: list[str], outer: Pairs
) -> None:
    if isinstance(node, list):
        for number, item in enumerate(node, 1):
            _walk(found, item, source, name, [*path, f"#{number}"], outer)
    if not isinstance(node, dict):
        return
    title = shown(" ".join(path))
    place = f"{source}, {title}" if path else source
    if kind_of(node):
        with found.reading(title or name):
            read_part(found, place, title or name, node)
        return
    if is_tfhe_struct(node):
        with found.reading(title or name):
            found.records.append(_struct(place, title or name, node, outer))
        return
    sets = {key: value for key, value in node.items() if _holds_sets(key, value)}
    rest = {key: value for key, value in node.items() if key not in sets}
    for key in [key for key, value in rest.items() if _holds_side_keys(key, value)]:
        del rest[key]
        found.left.append(
            Unjudged(shown(key), f"{place}: the keys of {shown(key)} are not modelled")
        )
    own = list(_flattened(rest))
    overridden = {field_of(label) for label, value in own if value is not None} | {"name"}
    pairs = [pair for pair in outer if field_of(pair[0]) not in overridden - {None}] + own
    for key, value in sets.items():
        _walk(found, value, source, name, [*path, key], pairs)
    # Among sets, whatever is not plainly something else is meant as one.
    is_listed = path and not all(is_harmless(label) for label, _ in own)
    if not sets and (is_listed or _count_known(own) >= FIELDS_OF_A_SET):
        with found.reading(title or name):
            found.records.append(Record.from_labels(place, title or name, pairs))


def _struct(place: str, name: str, struct: Mapping[str, object], outer: Pairs) -> Record:
    """tfhe-rs's struct is whole, so of the values beside it only the claims are read."""
    record, beside = read_tfhe_struct(place, name, struct), Record.from_labels(place, name, outer)
    for field, cell in beside.cells.items():
        if field in ("perr", "log2_perr", "security"):
            # The struct's own label is `log2_perr`, and the stricter of the two is checked.
            record.cells["security" if field == "security" else "perr"] = cell
        else:
            record.unread.append(cell)
    record.unread += beside.unread
    record.remarks += beside.remarks
    return record


def _holds_side_keys(key: str, value: object) -> bool:
    return bool(value) and isinstance(value, dict | list) and bool(_SIDE_KEYS.search(squeezed(key)))


def _holds_sets(key: str, node: object) -> bool:
    """Whether `node` is or holds a whole set, rather than a section of one such as [pbs]."""
    if isinstance(node, list):
        return any(_is_listed_set(item) for item in node)
    if not isinstance(node, dict):
        return False
    if is_tfhe_struct(node) or kind_of(node) or any(_holds_sets(*item) for item in node.items()):
        return True
    is_section = any(field_of(f"{key} {label}") for label in node)
    fields = {field_of(label) for label, _ in _flattened(node)}
    return "n" in fields and not is_section


def _is_listed_set(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    fields = {field_of(label) for label, _ in _flattened(item)} - {None, "name"}
    return bool(fields or kind_of(item)) or any(_holds_sets(*member) for member in item.items())


def _flattened(node: Mapping[str, object], section: str = "") -> Iterator[tuple[str, object]]:
    for key, value in node.items():
        full = f"{section}.{key}" if section else key
        if isinstance(value, dict):
            yield from _flattened(value, full if _SIDE_KEYS.search(squeezed(section)) else key)
        else:
            # In [glwe], N and k keep their own meaning; `dimension` and `std` take the section's.
            is_bare = key in ("n", "N", "k") or (not field_of(full) and field_of(key))
            yield (key if is_bare and not _SIDE_KEYS.search(squeezed(section)) else full), value


def _count_known(pairs: Pairs) -> int:
    return sum(field_of(label) is not None for label, _ in pairs)
