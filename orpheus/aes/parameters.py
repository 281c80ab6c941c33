"""From a parameter file to the engine: only an audited set of one of its patterns gets through."""

import json
from pathlib import Path
from typing import NamedTuple

from orpheus import _native
from orpheus.aes.levels import KeyLevels
from orpheus.errors import InputError, NegativeAnswer
from orpheus.parameter_file import ParameterFile
from orpheus.runtime.files import PathLike
from orpheus.storage.places import bundled

#: What a file that states no targets is held to.
_DEFAULT_PERR = "2^-40"


class Family(NamedTuple):
    """The ciphers that one command runs."""

    #: The folders of `models` with their shipped sets.
    folders: tuple[str, ...]
    patterns: list[str]
    #: A pattern and its P, for advice.
    example: tuple[str, int]


AES = Family(("aes",), _native.AesParameters.PATTERNS, ("hippogryph", 17))
STREAMS = Family(("stream",), _native.AesParameters.STREAM_PATTERNS, ("kreyvium", 2))
#: Their outputs are alike.
ANY_CIPHER = Family(AES.folders + STREAMS.folders, AES.patterns + STREAMS.patterns, AES.example)


def parameter_path(parameters: PathLike, family: Family = AES) -> Path:
    """The shipped set of that name, or else the user's file. ./NAME is always a file."""
    folders = (bundled("models", folder) for folder in family.folders)
    shipped = {path.stem: path for folder in folders for path in sorted(folder.glob("*.json"))}
    if isinstance(parameters, str) and parameters in shipped:
        return shipped[parameters]
    try:
        Path(parameters).stat()
    except OSError as error:
        if str(parameters) in shipped:
            return shipped[str(parameters)]
        raise InputError(
            f"cannot read {parameters}: {error.strerror}. Give a file from parameter_generation, "
            f"or one of {', '.join(shipped)}"
        ) from error
    return Path(parameters)


def is_shipped(parameters: PathLike, family: Family) -> bool:
    """Whether this names a shipped set, and no file."""
    return parameter_path(parameters, family) != Path(parameters)


def engine_parameters(
    parameters: PathLike, unchecked: bool, family: Family = AES
) -> _native.AesParameters:
    """With `unchecked`, any file runs whose values suit one of the engine's methods."""
    return _native.AesParameters(engine_file(parameters, unchecked, family))


def engine_file(parameters: PathLike, unchecked: bool, family: Family = AES) -> str:
    """The parameter file as JSON, under the name of the method that runs it."""
    path, (example, p) = parameter_path(parameters, family), family.example
    file, patterns = ParameterFile.read(path), family.patterns
    advice = (
        f"emit a set with `orpheus parameter_generation orpheus reference {example} 2^-128 {p}`"
    )
    if file.pattern not in patterns and not unchecked:
        raise InputError(
            f"{path} is for the pattern {file.pattern!r}, and the engine runs "
            f"{' or '.join(patterns)}: {advice}, or add --unchecked for a copy under another name"
        )
    if not unchecked:
        _audit(path, file, advice)
    reasons = []
    for pattern in [file.pattern] if file.pattern in patterns else patterns:
        text = json.dumps(file.to_json() | {"pattern": pattern})
        try:
            _native.AesParameters(text)
        except _native.FileError as error:
            reasons.append(f"as {pattern}, {error}")
        else:
            return text
    raise InputError(f"{path} (pattern {file.pattern!r}): {'; '.join(reasons)}")


def _audit(path: Path, file: ParameterFile, advice: str) -> None:
    # Only key generation audits, so the server's commands need not load this.
    from orpheus.audit import audit

    try:
        found = audit(path, perr=None if file.targets else _DEFAULT_PERR, mend=False)
        found.refuse_if_partial()
    except InputError as error:
        raise InputError(f"{error}. It cannot be audited: {advice}, or add --unchecked") from error
    causes = found.sets[0].causes
    if causes:
        raise NegativeAnswer(
            f"{path} fails the audit: {'; '.join(causes)}. See `orpheus audit`, {advice}, "
            "or add --unchecked to run it all the same"
        )
    # A file's own target may be any number of bits.
    KeyLevels.of(file.parameter_set()).refuse_if_weak(str(path))
