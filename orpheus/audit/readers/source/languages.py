"""The languages that have a grammar here, and how a file's language is told."""

import re
from enum import Enum


class Language(Enum):
    """Each value names a tree-sitter grammar. C is read as C++, and Sage as Python."""

    RUST = "rust"
    GO = "go"
    C = "cpp"
    PYTHON = "python"


#: By a file's suffix, or by the word after a Markdown fence.
BY_SUFFIX = {
    suffix: language
    for language, suffixes in {
        Language.RUST: "rs rust",
        Language.GO: "go golang",
        Language.C: "c h cc cpp cxx hh hpp hxx inc cu cuh c++",
        Language.PYTHON: "py sage python pycon",
    }.items()
    for suffix in suffixes.split()
}
#: For pasted text. The first that matches wins.
_SIGNS = {
    Language.GO: r"^package \w+$|ParametersLiteral\[",
    Language.RUST: (
        r"Parameters\s*(?:\{|::(?:try_)?new\b|=\s*\w+(?:::\w+)*\s*;)|Config(?:Builder)?::\w+\("
        r"|^[ \t]*(?:pub )?(?:const \w+: |let (?:mut )?\w+.{0,80}=.*;$|use \w+::)|LweDimension\(\d"
    ),
    Language.C: r"^[ \t]*(?:#include|#define|(?:static )?const(?:expr)? [\w:]+ .{1,99}=.*;)",
    Language.PYTHON: r"LWE\.?Parameters\(|^(?:import \w+$|from [\w.]+ import |def \w+\(|class \w+)",
}


def language_of(text: str) -> Language | None:
    return next((x for x, sign in _SIGNS.items() if re.search(sign, text, re.MULTILINE)), None)
