"""Libraries' sets that a settings file, or a language with no reader, picks by their names."""

import re
from pathlib import Path

from orpheus.audit.readers import openfhe
from orpheus.audit.readers.comments import without_comments
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.record import Findings
from orpheus.audit.readers.tfhe_release import release_of
from orpheus.audit.readers.trees import read_node
from orpheus.libraries.openfhe.shipped import NAMES

_OF_TFHE_RS = re.compile(r"\b(?:V\d+_\d+_)?PARAM_[A-Z\d_]*MESSAGE_[A-Z\d_]+")
_OF_OPENFHE = re.compile(rf"\b(?:{'|'.join(NAMES)})\b")
_OPENFHE = re.compile("openfhe|binfhe", re.IGNORECASE)


def names_sets(text: str) -> bool:
    return bool(_OF_TFHE_RS.search(text) or (_OPENFHE.search(text) and _OF_OPENFHE.search(text)))


def read_names(text: str, path: Path, hints: Hints) -> Findings:
    code, _ = without_comments(text, path)
    found, release = Findings(), release_of(text, path, hints.tfhe_version)
    for name in dict.fromkeys(_OF_TFHE_RS.findall(code)):
        with found.reading(name):
            struct, assumption = release.constant(name, hints.ignores(name))
            record = struct and read_node(found, f"{path}, {name}", name, struct, [])
            if record and assumption:
                record.assumptions.append(assumption)
    for name in dict.fromkeys(_OF_OPENFHE.findall(code) if _OPENFHE.search(text) else ()):
        found.own.append(openfhe.named_set(name, f"{path}, {name}", hints))
    return found
