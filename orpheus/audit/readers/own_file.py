"""ORPHEUS's own parameter files. Their targets are the claims; no stored figure is read."""

from dataclasses import replace
from pathlib import Path

from orpheus.audit.readers.interpret import Hints
from orpheus.audit.stated import StatedSet
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile


def is_own_file(tree: object) -> bool:
    return isinstance(tree, dict) and str(tree.get("format")).startswith("orpheus-")


def read_own_file(tree: object, path: Path, hints: Hints) -> StatedSet:
    file = ParameterFile.from_json(tree, str(path))
    asked = {name: value for name in ("p", "norm") if (value := getattr(hints, name)) is not None}
    switch = {"modulus_switch": hints.modulus_switch} if hints.modulus_switch else {}
    try:
        parameters = file.parameter_set(hints.pattern)
        parameters = replace(
            parameters,
            arguments={**parameters.arguments, **asked},
            values={**parameters.values, **switch},
        )
    except InputError as error:
        mend = " (--pattern FILE.py)" if "pattern's file" in str(error) else ""
        raise InputError(f"{path}: {error}{mend}") from error
    targets = file.targets
    return StatedSet(
        name=path.stem,
        place=str(path),
        parameters=parameters,
        claimed_log2_perr=targets.log2_perr if targets else None,
        claimed_security=targets.security if targets else None,
        assumptions=tuple(f"{name} = {v}, as asked" for name, v in (asked | switch).items()),
        per=targets.per if targets else "bootstrap",
        plain=False,
    )
