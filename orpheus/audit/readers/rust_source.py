"""Parameter sets in Rust source: constants, `let` bindings or a bare struct literal.

Whatever else in the file may make a key is reported as left, so that it cannot pass unseen.
"""

import re
from pathlib import Path
from typing import Any

from orpheus.audit.readers.interpret import Hints
from orpheus.audit.readers.parts import kind_of, unwrapped
from orpheus.audit.readers.record import Findings, Record
from orpheus.audit.readers.remarks import Remark
from orpheus.audit.readers.rust_constructors import WORDS, call
from orpheus.audit.readers.rust_syntax import Evaluator, RustError, Token, tokens
from orpheus.audit.readers.tfhe_release import other_release
from orpheus.audit.readers.tfhe_struct import read_part, read_tfhe_struct
from orpheus.audit.stated import Unjudged, lifting
from orpheus.errors import InputError
from orpheus.libraries import load_library
from orpheus.libraries.tfhe_formats import shipped_parts, shipped_set

_SET_TYPE = re.compile(
    r"(?:ClassicPBS|KeySwitch32PBS|MultiBitPBS|Boolean|Wopbs||Meta|CompactPublicKeyEncryption"
    r"|ShortintKeySwitching|(?:Classic|MultiBit|NoiseSquashing|)Compression"
    r"|NoiseSquashing(?:Classic|MultiBit|))Parameters"
)
_ASSIGNMENT = re.compile(r"\.\w+(?:\.0)?(?:[-+*/]|<<|>>)?=(?!=)")
#: Such a name has one meaning in every release that has it.
_VERSIONED = re.compile(r"V\d+_\d+_")
# The signs of a key. The types that only wrap a set are none.
_KEY_TYPE = re.compile(r"(?!PBSParameters|AtomicPatternParameters)\w*Param(?:eter)?s\w*")
_KEY_CONSTANT = re.compile(r"(?:[A-Z\d]+_)*PARAM(?:_|S|ETERS)[A-Z\d_]*")
_KEY_PART = re.compile(
    r"(?:Lwe|Glwe)Dimension|PolynomialSize|(?:Log)?StandardDev|new_t_uniform|new_gaussian\w*"
)
_KEY_METHOD = re.compile(
    r"enable_(?:compression|noise_squashing|ciphertext_re)\w*|use_dedicated\w+"
)
_RUST = r"Parameters\s*(?:\{|::(?:try_)?new\b|=\s*\w+(?:::\w+)*\s*;)|Config(?:Builder)?::\w+\("


def looks_like_rust(text: str) -> bool:
    return re.search(_RUST, text) is not None


def read_rust(text: str, path: Path, hints: Hints) -> Findings:
    try:
        return _File(text, path, hints).findings()
    except RustError as error:
        raise InputError(f"{path}, {error}") from error


def _shipped(name: str) -> Any:
    return shipped_set(name) or unwrapped(shipped_parts().get(name))


class _File:
    def __init__(self, text: str, path: Path, hints: Hints) -> None:
        self._path, self._hints = path, hints
        self._linked = load_library("tfhe-rs").version.partition("+")[0]
        self._other_release = other_release(text, path, self._linked)
        self._source: list[Token] = []
        # Each run of comments, by the position of the token that follows it.
        self._comments: dict[int, list[Token]] = {}
        for token in tokens(text):
            if token.kind == "remark":
                self._comments.setdefault(len(self._source), []).append(token)
            else:
                self._source.append(token)
        self._words = [token.text for token in self._source]
        # Where the value of each `const`, `static` or `let` starts, and the name it gets.
        self._bindings: dict[int, str] = {}
        self._starts: dict[str, list[int]] = {}
        self._values: dict[int, Any] = {}
        # The field that is assigned to, by the name of its owner.
        self._changes: dict[str, Token] = {}
        # Names that come from elsewhere than tfhe-rs, whatever they are called.
        self._foreign: set[str] = set()
        # The positions of imports and sets, and those of the constants that sets are built from.
        self._read: set[int] = set()
        self._parts: set[int] = set()
        self._looked_up: set[str] = set()
        self._index()

    def findings(self) -> Findings:
        found = Findings()
        for position in range(len(self._words) - 1):
            start = None if position in self._read else self._start_of_set(position)
            if start is not None:
                self._read.update(range(position, start))
                self._read_set(found, start, self._words[position])
        named = {part.name for part in found.parts} | {item.name for item in found.left}
        found.left += self._other_keys(named)
        found.remarks = [self._remark(position) for position in list(self._comments)]
        return found

    def _index(self) -> None:
        words, name = self._words, None
        for position, word in enumerate(words[:-2]):
            if word == "." and _ASSIGNMENT.match("".join(words[position : position + 8])):
                self._changes[words[position - 1]] = self._source[position + 1]
            if word == "use" and position not in self._read:
                span = range(position, self._end_of_item(position))
                self._read.update(span)
                is_tfhe = "tfhe" in words[position + 1 : position + 3]
                self._foreign |= {words[i] for i in span if not is_tfhe or words[i - 1] == "as"}
            if word in ("const", "static", "let"):
                name = words[position + 1 + (words[position + 1] == "mut")]
            elif word in ("=", ";", "{"):
                if name and word == "=":
                    self._bindings[position + 1] = name
                    self._starts.setdefault(name, []).append(position + 1)
                name = None

    def _read_set(self, found: Findings, start: int, sign: str) -> None:
        line, evaluator = self._source[start].line, self._evaluator(start)
        is_named = self._is_shipped(start)
        name = self._bindings.get(start, self._words[start] if is_named else f"line {line}")
        end, self._looked_up = self._end_of_item(start), set()
        with found.reading(name, sign):
            try:
                struct = evaluator.evaluate()
                end = evaluator.position
                record = self._record(found, name, line, struct)
            except RustError as error:
                raise InputError(f"{self._path}, {error}") from error
            beside = range(self._start_of_item(start), end)
            if record is not None:
                record.remarks = [self._remark(at) for at in beside if at in self._comments]
        self._read.update(range(start, end))

    def _record(self, found: Findings, name: str, line: int, struct: Any) -> Record | None:
        """Adds it to what is found. A side key has no record."""
        if not isinstance(struct, dict):
            raise RustError(line, "this is not a parameter set: paste the struct literal")
        if change := self._changes.get(name):
            raise RustError(
                change.line,
                f"{name}.{change.text} is changed after the set is built: "
                "move that value into the struct literal",
            )
        place, record = f"{self._path}, line {line}", None
        if kind_of(struct) or not struct.keys() & {"lwe_dimension", "pbs_level", "ks_level"}:
            record = read_part(found, place, name, struct)
        else:
            found.records.append(record := read_tfhe_struct(place, name, struct))
        if record is not None:
            record.assumptions += [
                f"{each} is as tfhe {self._linked} has it; other releases differ"
                for each in sorted(self._looked_up)
            ]
        return record

    def _other_keys(self, seen: set[str]) -> list[Unjudged]:
        """One for each statement that has a sign of a key, and has not gone into a set."""
        left: dict[str, Unjudged] = {}
        words, end = self._words, 0
        for position, word in enumerate(words[:-1]):
            is_read = position in self._read or position in self._parts
            if position < end or is_read or not self._is_sign(position):
                continue
            name, end = word, position + 1
            if _KEY_METHOD.fullmatch(word):
                if "_re_" not in word and self._are_accounted_for(position + 2, {*seen, *left}):
                    continue
            elif not _KEY_CONSTANT.fullmatch(word):
                item = range(self._start_of_item(position), self._end_of_item(position))
                name = next((self._bindings[at] for at in item if at in self._bindings), word)
                end = item.stop
            what = name if name == word else f"{name}, with its {word},"
            place = f"{self._path}, line {self._source[position].line}"
            reason = f"{place}: {what} may make keys that the audit does not model"
            left.setdefault(name, Unjudged(name, reason, (word,)))
        return list(left.values())

    def _are_accounted_for(self, start: int, seen: set[str]) -> bool:
        """Whether each of a call's arguments was read, or is reported under its own name."""
        return all(
            at in self._read
            or self._words[at] in (*seen, "true", "false")
            or _KEY_CONSTANT.fullmatch(self._words[at])
            for at in range(start, self._end_of_item(start))
            if self._source[at].kind == "word" and self._words[at + 1] not in ("::", "(")
        ) and not any(
            self._words[at].islower() and self._words[at + 1] == "(" and at not in self._read
            for at in range(start, self._end_of_item(start))
            if self._words[at] != "into"
        )

    def _is_sign(self, position: int) -> bool:
        word, after = self._words[position : position + 2]
        if _KEY_CONSTANT.fullmatch(word):
            return word not in self._starts
        if _KEY_TYPE.fullmatch(word):
            is_variant = self._words[position + 2 : position + 3] in (["Classic"], ["MultiBit"])
            return after in ("{", "::", "=") and not (is_variant or self._is_type(position))
        return after == "(" and bool(_KEY_PART.fullmatch(word) or _KEY_METHOD.fullmatch(word))

    def _start_of_set(self, position: int) -> int | None:
        words = self._words
        if self._is_shipped(position):
            return self._start_of_path(position)
        if not _SET_TYPE.fullmatch(words[position]):
            return None
        if words[position + 1] == "=" and position + 2 in self._bindings:
            return position + 2
        after = words[position + 1 : position + 3]
        is_literal = after[0] == "{" or after in (["::", "new"], ["::", "try_new"])
        return self._start_of_path(position) if is_literal and not self._is_type(position) else None

    def _is_shipped(self, position: int) -> bool:
        """Whether one of tfhe-rs's sets is used here whole, as in `gen_keys(PARAM_...)`."""
        word, after = self._words[position : position + 2]
        is_whole = after in (")", ",", ";") or self._words[position + 2 : position + 3] == ["into"]
        is_own = word in self._starts or not _KEY_CONSTANT.fullmatch(word)
        return is_whole and not is_own and _shipped(word) is not None

    def _is_type(self, position: int) -> bool:
        start = self._start_of_path(position)
        return start > 0 and self._words[start - 1] in ("->", "struct", "enum", "impl", "for")

    def _start_of_path(self, position: int) -> int:
        while position >= 2 and self._words[position - 1] == "::":
            position -= 2
        return position

    def _start_of_item(self, position: int) -> int:
        while position and self._words[position - 1] not in (";", "{", "}"):
            position -= 1
        return position

    def _end_of_item(self, position: int) -> int:
        """Its semicolon, or the bracket that closes around it."""
        depth = 0
        for end in range(position, len(self._words)):
            word = self._words[end]
            depth += (word in ("(", "{", "[")) - (word in (")", "}", "]"))
            if depth < 0 or (not depth and word in (";", "}")):
                return end
        return len(self._words) - 1

    def _remark(self, position: int) -> Remark:
        comments = self._comments.pop(position)
        text = " ".join(each.text.strip("/*! ") for each in comments)
        return Remark(f"the comment at {self._path}, line {comments[0].line}", text)

    def _evaluator(self, start: int) -> Evaluator:
        return Evaluator(self._source, start, lambda path: self._constant(path, start), call)

    def _constant(self, path: list[str], user: int) -> Any:
        name = path[-1]
        starts = [start for start in self._starts.get(name, []) if start != user]
        if len(starts) > 1:
            raise LookupError(f"{name}, which is defined {len(starts)} times")
        if name in self._changes:
            raise LookupError(f"{name}, which is changed after it is built")
        if starts:
            if starts[0] not in self._values:
                evaluator = self._evaluator(starts[0])
                self._values[starts[0]] = evaluator.evaluate()
                self._parts.update(range(starts[0], evaluator.position))
            return self._values[starts[0]]
        if name in WORDS:
            return WORDS[name]
        is_foreign = path[0] in ("crate", "super", "self") or path[0] in self._foreign
        if is_foreign or (shipped := _shipped(name)) is None:
            raise LookupError("::".join(path))
        if not _VERSIONED.match(name):
            if self._other_release and not self._hints.ignores(name):
                raise InputError(
                    f"{self._path}, line {self._source[user].line}: {self._other_release}, and "
                    f"{name} is only known as tfhe {self._linked} has it. Paste its value from "
                    f"that release; {lifting(name)} takes {self._linked}'s"
                )
            self._looked_up.add(name)
        return shipped
