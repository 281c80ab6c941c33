"""The Rust files of one source tree, whose constants may be built from one another's."""

import re
from collections.abc import Mapping
from pathlib import Path

from orpheus.audit.readers.cargo import Crates
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.source.languages import Language
from orpheus.audit.readers.source.program import Program
from orpheus.audit.readers.source.syntax import SourceError
from orpheus.audit.readers.tfhe_release import Release, release_of

_DEFINITION = re.compile(r"\b(?:(?:const|static(?: ref)?|struct) +(?=[A-Z])|fn +)(\w+)")


class Project:
    def __init__(self, texts: Mapping[Path, str], hints: Hints) -> None:
        self._texts, self._hints, self._crates = texts, hints, Crates()
        self._programs: dict[Path, Program] = {}
        self._homes: dict[str, set[Path]] = {}
        for path, text in texts.items():
            for name in _DEFINITION.findall(text):
                self._homes.setdefault(name, set()).add(path)

    def program(self, path: Path) -> Program:
        """A file is only parsed once something needs it."""
        if path not in self._programs:
            text, hints = self._texts[path], self._hints
            release = self.release_of(path)
            self._programs[path] = Program(text, path, Language.RUST, release, hints, self.home_of)
        return self._programs[path]

    def release_of(self, path: Path) -> Release:
        return release_of(self._texts.get(path, ""), path, self._hints.tfhe_version, self._crates)

    def __contains__(self, path: Path) -> bool:
        return path in self._texts

    def home_of(self, name: str) -> Program | None:
        """Modules are not resolved, so a name that two files define is not known."""
        homes = self._homes.get(name, set())
        try:
            return self.program(*homes) if len(homes) == 1 else None
        except SourceError:
            return None
