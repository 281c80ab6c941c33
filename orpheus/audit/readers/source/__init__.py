"""One reader of names and values for Rust, Go, C, C++ and Python. It runs nothing.

syntax       tree-sitter's leaves, with braces and semicolons in every language
declarations what the tree says of an assignment and of a block
outline      brackets, blocks, and where each name gets a value
expressions  constant expressions, over `arithmetic` and `structs`
program      what names and calls stand for, with the libraries' own constructors
             (`tfhe_rs`, `estimator`, `other_libraries`)
sets         which values are sets: structs, runs of `variables`, and `tfhepp`'s levels
openfhe      the contexts that OpenFHE is asked for
other_keys   what else may make a key
"""

from pathlib import Path

from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.record import Findings
from orpheus.audit.readers.source.languages import BY_SUFFIX, Language, language_of
from orpheus.audit.readers.source.other_libraries import library_in
from orpheus.audit.readers.source.program import Program
from orpheus.audit.readers.source.project import Project
from orpheus.audit.readers.source.sets import sets_in
from orpheus.audit.readers.source.syntax import SourceError
from orpheus.audit.readers.tfhe_release import Release, release_of
from orpheus.errors import InputError

__all__ = ["BY_SUFFIX", "Language", "Project", "language_of", "read_constants", "read_source"]


def read_constants(constants: str, text: str, path: Path, hints: Hints) -> Findings:
    """`constants` is `text` written again as C++, with `^` for a power."""
    try:
        program = Program(constants, path, Language.C, Release(), hints)
        program.library, program.has_powers = library_in(text), True
        return sets_in(program)
    except SourceError as error:
        raise InputError(f"{path}, {error}") from error


def read_source(
    text: str, path: Path, language: Language, hints: Hints, project: Project | None = None
) -> Findings:
    try:
        if project and path in project:
            return sets_in(project.program(path))
        release = Release()
        if language is Language.RUST:
            release = release_of(text, path, hints.tfhe_version)
        return sets_in(Program(text, path, language, release, hints))
    except SourceError as error:
        raise InputError(f"{path}, {error}") from error
