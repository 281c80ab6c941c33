"""A design's files as one text, and the files that it names: includes, and words for memories."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from orpheus.errors import InputError
from orpheus.program.verilog_text import STRING
from orpheus.program.yosys import Yosys, failure
from orpheus.storage.files import MIB, read_text

SIZE_LIMIT = 128 * MIB
_EXPANDED = re.compile(r"-- Verilog code after preprocessor --\n(.*)-- END OF DUMP --", re.DOTALL)
#: Yosys's preprocessor marks where a file starts and ends, on a line of its own.
_MARK = re.compile(r'`file_(?:push "(.*)"|pop)\n')
_PLAIN = rf'{STRING}|[^"(){{}}]'
#: Up to the end of the file's name, which is an expression.
_LOAD = re.compile(rf"\$readmem([hb])\s*\(((?:{_PLAIN}|[({{](?:{_PLAIN})*+[)}}])+?)(?=,)")
#: A copy of a file of words lies this deep, so that a name with `..` stays in Yosys's folder.
_DEPTH = 16
_COPY = rf"words-([hb])-(\d+)/(?:_/){{{_DEPTH}}}"
_WORDS = {"h": ("hexadecimal", "0-9a-f"), "b": ("binary", "01")}


class Files:
    """`text` has its macros and includes expanded. Like a simulator, it defines no SYNTHESIS."""

    def __init__(self, yosys: Yosys, sources: Mapping[Path, str], include: Sequence[Path]) -> None:
        self._yosys, self._sources = yosys, list(sources)
        #: Where a file is looked for, if it is not beside the one that names it.
        self._folders = [*dict.fromkeys([*include, *(path.parent for path in sources), Path()])]
        # Yosys knows each folder by a link, so that no name of the user's is in a command.
        for number, folder in enumerate(self._folders):
            (yosys.folder / f"folder{number}").symlink_to(folder.absolute())
        self._paths = {
            f"folder{self._folders.index(path.parent)}/source{number}": path
            for number, path in enumerate(sources)
        }
        #: From each of these lines of the text on, the file and its own line.
        self._starts: list[int] = []
        self._origins: list[tuple[Path, int]] = []
        text = "".join(
            f'`file_push "{name}"\n{sources[path]}\n`file_pop\n'
            for name, path in self._paths.items()
        )
        has_macros = any("`" in each for each in sources.values())
        self.text = self._unmarked(self._expanded(text) if has_macros else text)
        for found in re.finditer(rf"{STRING}|`file_notfound (.*)", self.text * has_macros):
            if found[1]:
                line = self.text.count("\n", 0, found.start()) + 1
                raise InputError(f"{self.place(line)}: {_not_found(found[1].split()[0])}")

    def origin(self, line: int) -> tuple[Path, int]:
        at = max(bisect_right(self._starts, line) - 1, 0)
        path, first = self._origins[at]
        return path, first + line - self._starts[at]

    def place(self, line: int) -> str:
        """With its file, unless that is the only source, which every error names anyway."""
        path, own = self.origin(line)
        return f"line {own}" if [path] == self._sources else f"{path}, line {own}"

    def run(self, stage: str, text: str, *options: str) -> str:
        """As `Yosys.run`, with a checked copy of each file that `$readmemh` loads."""

        def redirected(found: re.Match[str]) -> str:
            line = text.count("\n", 0, found.start()) + 1
            prefix = f"words-{found[1]}-{line}/{'_/' * _DEPTH}"
            if name := re.fullmatch(r'\s*"([^"\\]*)"\s*', found[2]):
                # It is no fault if Yosys never comes to ask for it.
                with suppress(InputError):
                    self._copy(prefix + name[1])
            return f'{found[0].removesuffix(found[2])}{{"{prefix}", {found[2]}}}'

        design, copied = _LOAD.sub(redirected, text), set()
        while True:
            log, status = self._yosys.start(stage, design, *options)
            # A name may be a parameter, whose value only Yosys knows.
            wanted = re.search(rf"ERROR: ?Can not open file `({_COPY}.*)` for", log)
            if wanted is None or wanted[1] in copied:
                return self._yosys.checked(log, status)
            self._copy(wanted[1])
            copied.add(wanted[1])

    def _copy(self, wanted: str) -> None:
        found = re.match(_COPY, wanted)
        assert found is not None
        base, line, name = found[1], int(found[2]), wanted[found.end() :].strip()
        folders = self.origin(line)[0].parent, *self._folders
        paths = [folder / name for folder in folders if name.count("..") <= _DEPTH]
        try:
            path = next((each for each in paths if each.is_file()), None)
        except (OSError, ValueError):
            path = None
        if path is None:
            raise InputError(f"line {line}: {_not_found(name)}")
        copy = self._yosys.folder / wanted
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_words(path, base))

    def _expanded(self, text: str) -> str:
        # The parser stops at the bracket. The text is judged later, once its hints are gone.
        log, _ = self._yosys.start("preprocess", f") `undef YOSYS\n{text}")
        if (expanded := _EXPANDED.search(log)) is None:
            raise failure(log)
        text = expanded[1]
        return text[text.index(f'`file_push "{next(iter(self._paths))}"') :].replace("\ufeff", "")

    def _unmarked(self, text: str) -> str:
        parts = _MARK.split(re.sub(r"(?m)^[ \t]*`line\b.*", "", text))[1:]
        line, pieces, open_files = 1, [], list[tuple[Path, int]]()
        for name, piece in zip(parts[::2], parts[1::2], strict=True):
            open_files = [*open_files, (self._path(name), 1)] if name else open_files[:-1]
            if open_files:
                self._starts.append(line)
                self._origins.append(open_files[-1])
                pieces.append(piece)
                line += (lines := piece.count("\n"))
                open_files[-1] = open_files[-1][0], open_files[-1][1] + lines
        return "".join(pieces)

    def _path(self, name: str) -> Path:
        if name not in self._paths and (found := re.fullmatch(r"folder(\d+)/(.*)", name)):
            return self._folders[int(found[1])] / found[2]
        return self._paths.get(name, Path(name))


def _not_found(name: str) -> str:
    return f"there is no file {name!r:.200}: put it beside the design, or add --include FOLDER"


def _words(path: Path, base: str) -> str:
    """A word a line. Yosys passes over what is no digit, and would read `1,2` as 12."""
    text = read_text(path, SIZE_LIMIT)
    text = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", lambda found: " " + "\n" * found[0].count("\n"), text)
    kind, digits = _WORDS[base]
    if wrong := re.search(
        rf"(?i)(?<!\S)(?!(?:@[0-9a-f]+|[{digits}x][{digits}x_]*)(?!\S))\S+", text
    ):
        line = text.count("\n", 0, wrong.start()) + 1
        raise InputError(
            f"{path}, line {line}: {wrong[0]!r:.40} is no {kind} word: write digits, with spaces "
            "or lines between the words"
        )
    return "\n".join([*text.split(), ""])
