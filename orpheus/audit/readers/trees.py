"""Sets in JSON, TOML or their like: one, a list or a table of them, flat or in sections."""

from collections.abc import Mapping

from orpheus.audit.readers import concrete, hpu
from orpheus.audit.readers.conventions import Library, record_of
from orpheus.audit.readers.fields import count_core, field_of, is_a_key, is_harmless
from orpheus.audit.readers.parts import kind_of
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings, Record, shown
from orpheus.audit.readers.sections import Pairs, flattened, is_side_key
from orpheus.audit.readers.tfhe_struct import is_tfhe_struct, read_part, read_tfhe_struct
from orpheus.audit.stated import Unjudged

#: Three dimensions, two noises and two gadgets.
_WHOLE = 9


def read_tree(tree: object, source: str, name: str) -> Findings:
    """Every set in `tree`. Values beside a list or table of sets hold for each of them."""
    found = Findings()
    _walk(found, tree, source, name, [], [])
    return found


def read_node(
    found: Findings,
    place: str,
    name: str,
    node: Mapping[str, object],
    outer: Pairs,
    library: Library | None = None,
) -> Record | None:
    """Adds one set or side key. Returns its record, which a side key lacks."""
    if kind_of(node):
        return read_part(found, place, name, node)
    if is_tfhe_struct(node):
        record = read_tfhe_struct(place, name, node, outer, getattr(node, "kind", ""))
    else:
        own = flattened(node, library.renamed if library else str)
        record = record_of(place, name, _overridden(outer, own), library)
    found.records.append(record)
    return record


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
    if _is_whole(node):
        with found.reading(title or name):
            if hpu.is_configuration(node):
                found.records.append(hpu.read_configuration(place, title or name, node))
            elif concrete.is_keyset(node):
                found.add(concrete.read_keyset(place, node))
            else:
                read_node(found, place, title or name, node, outer)
        return
    sets = {key: value for key, value in node.items() if _holds_sets(key, value)}
    rest = {key: value for key, value in node.items() if key not in sets}
    for key in [key for key, value in rest.items() if _holds_side_keys(key, value)]:
        del rest[key]
        found.left.append(
            Unjudged(shown(key), f"{place}: the keys of {shown(key)} are not modelled")
        )
    own = flattened(rest)
    for key, value in sets.items():
        _walk(found, value, source, name, [*path, key], _overridden(outer, own))
    # Among sets, whatever is not plainly something else is meant as one.
    is_listed = path and not all(is_harmless(label) for label, _ in own)
    known = [field for label, _ in own if (field := field_of(label))]
    # A whole set is one too where named profiles vary it.
    is_base = count_core(known) >= _WHOLE and all(isinstance(x, dict) for x in sets.values())
    if is_base or (not sets and (is_listed or len(known) >= FIELDS_OF_A_SET or is_a_key(known))):
        with found.reading(title or name):
            read_node(found, place, title or name, rest, outer)


def _overridden(outer: Pairs, own: Pairs) -> Pairs:
    replaced = {field_of(label) for label, value in own if value is not None} | {"name"}
    return [*(pair for pair in outer if field_of(pair[0]) not in replaced - {None}), *own]


def _is_whole(node: Mapping[str, object]) -> bool:
    """Whether it has the shape that one program gives its sets."""
    tests = kind_of, is_tfhe_struct, hpu.is_configuration, concrete.is_keyset
    return any(test(node) for test in tests)


def _holds_side_keys(key: str, value: object) -> bool:
    return bool(value) and isinstance(value, dict | list) and is_side_key(key)


def _holds_sets(key: str, node: object) -> bool:
    """Whether `node` is or holds a whole set, rather than a section of one such as [pbs]."""
    if isinstance(node, list):
        return any(_is_listed_set(item) for item in node)
    if not isinstance(node, dict):
        return False
    if _is_whole(node) or any(_holds_sets(*item) for item in node.items()):
        return True
    is_section = any(field_of(f"{key} {label}") not in (None, field_of(label)) for label in node)
    fields = {field_of(label) for label, _ in flattened(node)}
    return "n" in fields and not (is_section or field_of(f"{key} sigma") == "lwe_sigma")


def _is_listed_set(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    fields = {field_of(label) for label, _ in flattened(item)} - {None, "name"}
    return bool(fields or kind_of(item)) or any(_holds_sets(*member) for member in item.items())
