"""ORPHEUS's own parameter files. Their targets are the claims; no stored figure is read."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from orpheus.audit.readers.claims import unread
from orpheus.audit.readers.fields import is_harmless
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.record import Cell
from orpheus.audit.stated import StatedSet
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile

#: What ORPHEUS writes beside a set. All of it follows from the set, or says how it was found.
_DERIVED = frozenset(
    """predicted_ms raced_ms key_bytes log2_perr log2_perr_block security_bits keys probes measured
    front goal runners_up hints warnings library library_version machine fingerprint command output
    estimator_commit tfhe_key engine sizes predicted_error security_table operations word_operations
    ciphertext_bytes security_bits_at_most build watched_s predicted_s
    predicted_s_error""".split()  # noqa: SIM905
)


def is_own_file(tree: object) -> bool:
    return isinstance(tree, dict) and str(tree.get("format")).startswith("orpheus-")


def read_own_file(tree: object, path: str | Path, hints: Hints) -> StatedSet:
    file = ParameterFile.from_json(tree, str(path))
    hinted = {name: getattr(hints, name) for name in ("p", "norm", "key_order")}
    asked = {name: value for name, value in hinted.items() if value is not None}
    switch = {"modulus_switch": hints.modulus_switch} if hints.modulus_switch else {}
    try:
        parameters = file.parameter_set(hints.pattern)
        parameters = replace(
            parameters,
            arguments={**parameters.arguments, **asked},
            values={**parameters.values, **switch},
        )
    except InputError as error:
        option = " (--pattern FILE.py)" if "pattern's file" in str(error) else ""
        raise InputError(f"{path}: {error}{option}") from error
    targets = file.targets
    return StatedSet(
        name=Path(path).stem,
        place=str(path),
        parameters=parameters,
        claimed_log2_perr=targets.log2_perr if targets else None,
        claimed_security=targets.security if targets else None,
        assumptions=tuple(f"{name} = {v}, as asked" for name, v in (asked | switch).items()),
        per=targets.per if targets else "bootstrap",
        plain=False,
        unjudged=tuple(unread(str(path), cell) for cell in _added(tree, file.to_json())),
    )


def _added(written: Any, read: Any, prefix: str = "") -> Iterator[Cell]:
    """What somebody has added to the file, at any depth."""
    for name, value in written.items() if isinstance(written, dict) else ():
        if name in read:
            yield from _added(value, read[name], f"{prefix}{name}.")
        elif (prefix or name not in _DERIVED) and not is_harmless(name):
            yield Cell(prefix + name, value)
