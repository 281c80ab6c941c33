"""Sets in JSON or TOML: one, a list or a table of them, flat or in sections."""

from collections.abc import Iterator, Mapping

from orpheus.audit.readers.fields import field_of
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Record, shown
from orpheus.audit.readers.tfhe_struct import is_tfhe_struct, read_tfhe_struct

Pairs = list[tuple[str, object]]

# Parts of tfhe-rs's MetaParameters that bring keys of their own.
_EXTRA_KEYS = (
    "dedicated_compact_public_key_parameters",
    "compression_parameters",
    "noise_squashing_parameters",
)


def read_tree(tree: object, source: str, name: str) -> list[Record]:
    """Every set in `tree`. Values beside a list or table of sets hold for each of them."""
    records = list(_walk(tree, source, name, [], []))
    extra = [key for key in _EXTRA_KEYS if isinstance(tree, dict) and tree.get(key)]
    if records and extra:
        raise records[0].refusal(
            f"the keys of {', '.join(extra)} are not modelled: audit compute_parameters alone"
        )
    return records


def _walk(node: object, source: str, name: str, path: list[str], outer: Pairs) -> Iterator[Record]:
    if isinstance(node, list):
        for number, item in enumerate(node, 1):
            yield from _walk(item, source, name, [*path, f"#{number}"], outer)
    if not isinstance(node, dict):
        return
    title = shown(" ".join(path))
    place = f"{source}, {title}" if path else source
    if is_tfhe_struct(node):
        yield read_tfhe_struct(place, title or name, node)
        return
    sets = {key: value for key, value in node.items() if _holds_sets(key, value)}
    own = list(_flattened({key: value for key, value in node.items() if key not in sets}))
    overridden = {field_of(label) for label, value in own if value is not None} | {"name"}
    pairs = [pair for pair in outer if field_of(pair[0]) not in overridden - {None}] + own
    for key, value in sets.items():
        yield from _walk(value, source, name, [*path, key], pairs)
    if not sets and _count_known(own) >= (1 if path else FIELDS_OF_A_SET):
        yield Record.from_labels(place, title or name, pairs)


def _holds_sets(key: str, node: object) -> bool:
    """Whether `node` is or holds a whole set, rather than a section of one such as [pbs]."""
    if isinstance(node, list):
        return any(_is_listed_set(item) for item in node)
    if not isinstance(node, dict):
        return False
    if is_tfhe_struct(node) or any(_holds_sets(*item) for item in node.items()):
        return True
    is_section = any(field_of(f"{key} {label}") for label in node)
    fields = {field_of(label) for label, _ in _flattened(node)}
    return "n" in fields and not is_section


def _is_listed_set(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    fields = {field_of(label) for label, _ in _flattened(item)} - {None, "name"}
    return bool(fields) or any(_holds_sets(*member) for member in item.items())


def _flattened(node: Mapping[str, object], section: str = "") -> Iterator[tuple[str, object]]:
    for key, value in node.items():
        full = f"{section}.{key}" if section else key
        if isinstance(value, dict):
            yield from _flattened(value, key)
        else:
            # In [glwe], N and k keep their own meaning; `dimension` and `std` take the section's.
            is_letter = key in ("n", "N", "k")
            yield (key if is_letter or (not field_of(full) and field_of(key)) else full), value


def _count_known(pairs: Pairs) -> int:
    return sum(field_of(label) is not None for label, _ in pairs)
