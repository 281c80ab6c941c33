"""What the names and calls of one source file stand for."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from orpheus.audit.readers.fields import count_core, field_of
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.sections import Pairs, flattened
from orpheus.audit.readers.source import arithmetic, estimator, other_libraries, tfhe_rs
from orpheus.audit.readers.source.expressions import Arguments, evaluate
from orpheus.audit.readers.source.languages import Language
from orpheus.audit.readers.source.outline import Binding, Outline, Scope
from orpheus.audit.readers.source.structs import Struct, changed
from orpheus.audit.readers.source.syntax import SourceError
from orpheus.audit.readers.tfhe_release import Release
from orpheus.audit.readers.unknown import Symbol, Unknown
from orpheus.errors import InputError

#: The file of the same project that defines a name, if exactly one does.
Neighbours = Callable[[str], "Program | None"]

_WORDS = {"true": True, "false": False, "True": True, "False": False, "None": None, "nil": None}
_UNCHANGING = {"clone", "copy", "into", "unwrap", "expect", "validate", "Compile", "Literal"}
_UNCHANGING |= {"to_owned", "to_string", "normalize", "build"}
_COPYING = {"replace", "_replace", "updated", "dict"}
_SETTER = re.compile(r"(?:with_|set_|With|Set)(\w+)")
#: A type that wraps a number, and whose name gives it no unit.
_NEWTYPE = re.compile(
    r"(?:Lwe|Glwe|Ring|Poly|Polynomial|Noise|Sigma|Std|Dev|Stddev|Dim|Dimension|Degree|Rank|Levels?"
    r"|Count|Digits|BaseLog|RadixLog|Plaintext|Modulus|Decomposition|PolynomialSize|PolySize)+"
)
_CONSTRUCTORS = ("new", "try_new", "__init__")
#: A call of the project's own is read by its parameters' names if this many are a set's.
_FIELDS_OF_A_CONSTRUCTOR = 3
_MAX_ADDED_VALUES = 20_000


class Program:
    """`name`, `member`, `call`, `method` and `caret` raise LookupError for what is not known."""

    def __init__(
        self,
        text: str,
        path: Path,
        language: Language,
        release: Release,
        hints: Hints,
        neighbours: Neighbours | None = None,
    ) -> None:
        self.path, self.language, self.release = path, language, release
        self.outline = Outline(text, language)
        self.library = other_libraries.library_in(text)
        self.hints, self._neighbours = hints, neighbours
        self._is_sage = language is Language.PYTHON and estimator.is_for_sage(text, path)
        self.has_powers = self._is_sage
        self.imports = tfhe_rs.Imports(self.outline)
        self._known: dict[object, tuple[Any, frozenset[str]]] = {}
        self._assumed: set[str] = set()
        #: By `id`. The value is kept alive so that its `id` is not reused.
        self._sizes: dict[int, tuple[int, object]] = {}

    def assuming(self, find: Callable[[], Any]) -> tuple[Any, frozenset[str]]:
        """A value, and what was assumed on the way to it."""
        outer, self._assumed = self._assumed, set()
        try:
            return find(), frozenset(self._assumed)
        finally:
            self._assumed = outer

    def remembered(self, key: object, find: Callable[[], Any]) -> Any:
        if key not in self._known:
            if isinstance(key, Binding):
                line = self.outline.tokens[key.head].line
                circular = Unknown(f"cannot evaluate {key.name}, which needs itself", line)
                self._known[key] = circular, frozenset()
            self._known[key] = self.assuming(find)
            if self._size(self._known[key][0]) > _MAX_ADDED_VALUES + 4 * len(self.outline.words):
                raise SourceError(1, "its values are nested in one another too many times")
        value, assumed = self._known[key]
        self._assumed |= assumed
        return value

    def flattened(self, struct: Mapping[str, object]) -> Pairs:
        """With the usual names for those that the file's library uses in a sense of its own."""
        return flattened(struct, self.library.renamed if self.library else str)

    def value_of(self, binding: Binding) -> Any:
        return self.remembered(binding, lambda: self._evaluated(binding))

    def name(self, path: list[str], position: int) -> Any:
        *qualifiers, name = path
        for at, first in enumerate(path):
            if set(path[:at]) <= {"self", "super", "crate", "Self", "TFHEpp"}:
                found = self._local(first, position, is_owner=at < len(qualifiers))
                if found is not _MISSING:
                    for member in path[at + 1 :]:
                        found = self.member(found, member)
                    return found
        for words in (_WORDS, arithmetic.CONSTANTS, estimator.WORDS if self._is_sage else {}):
            if name in words:
                return words[name]
        if self.language is Language.RUST:
            if name in tfhe_rs.VARIANTS:
                return name
            other = self._neighbour(name) if self.imports.may_be_foreign(path) else None
            is_theirs = other is None and not self.imports.is_foreign(path)
            if is_theirs and (shipped := self.shipped(name, position)):
                return shipped
            if other and (found := other.exported(name)) is not None:
                self._assumed |= {*found[1], f"{name} is that of {other.path}"}
                return found[0]
        reason = f"cannot evaluate {'::'.join(path)}: write its value in its place"
        return Symbol(reason, self.outline.tokens[position].line, name)

    def shipped(self, name: str, position: int) -> Struct | Unknown | None:
        """The constant of this name in the file's release of tfhe-rs."""

        def find() -> Struct | None:
            fields, assumption = self.release.constant(name, self.hints.ignores(name))
            self._assumed |= {assumption} if assumption else set()
            struct = Struct(fields or {})
            struct.shipped = name
            return struct if fields else None

        try:
            return self.remembered(name, find)  # type: ignore[no-any-return]
        except InputError as error:
            return Symbol(str(error), self.outline.tokens[position].line, name)

    def defines(self, name: str) -> bool:
        """Whether this file or its project has a function or a type of this name."""
        return name in self.outline.definitions or self._neighbour(name) is not None

    def exported(self, name: str) -> tuple[Any, frozenset[str]] | None:
        found = [each for each in self.outline.bindings if each.name == name]
        return self.assuming(lambda: self.value_of(found[0])) if len(found) == 1 else None

    def member(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Scope):
            values = [
                b for s in self.outline.definitions[owner.name] for b in s.names.get(name, [])
            ]
            if len(values) == 1:
                return self.value_of(values[0])
            inner = [s for s in self.outline.definitions.get(name, []) if s.parent is owner]
            if inner and not values:
                return inner[0]
        elif isinstance(owner, dict) and name in owner:
            return owner[name]
        elif isinstance(owner, list) and name.isdecimal() and int(name) < len(owner):
            return owner[int(name)]
        elif name == "0" and isinstance(owner, int | float):
            return tfhe_rs.inner_number(owner)
        raise LookupError(f"the member {name}")

    def call(self, path: list[str], arguments: Arguments, position: int) -> Any:
        name, listed = path[-1], arguments.listed
        if name in _COPYING and listed[:1] and isinstance(listed[0], dict):
            return self.method(listed[0], name, arguments)
        if (
            self.language is Language.RUST
            and not listed
            and self.imports.is_default(path, position)
        ):
            return self.shipped(tfhe_rs.default_name(path), position)
        libraries = {
            Language.RUST: tfhe_rs.call,
            Language.PYTHON: estimator.call,
            Language.C: tfhe_rs.call if name in tfhe_rs.C_API else other_libraries.call,
        }
        with suppress(LookupError):
            return libraries[self.language](path, arguments)
        with suppress(LookupError):
            return arithmetic.function(name, listed, self.language)
        owner = path[-2] if name in _CONSTRUCTORS and path[1:] else name
        if built := self._constructed(owner, arguments):
            return built
        functions = self.outline.definitions.get(name, []) if not path[1:] else []
        if len(functions) == 1 and not functions[0].members and len(functions[0].results) == 1:
            return self.value_of(functions[0].results[0])
        if len(listed) == 1 and not (arguments.named or functions) and _NEWTYPE.fullmatch(name):
            return listed[0]
        if not arguments.named:
            raise LookupError("::".join(path) + "(…)")
        unnamed = {f"argument {number}": value for number, value in enumerate(listed, 1)}
        return Struct(unnamed | arguments.named, owner)

    def method(self, owner: Any, name: str, arguments: Arguments) -> Any:
        if name in _UNCHANGING or name.endswith("deterministic_execution"):
            return owner
        if isinstance(owner, Struct) and name in _COPYING:
            return estimator.updated(owner, arguments.named)
        if isinstance(owner, Struct) and (field := _SETTER.fullmatch(name)):
            (value,) = arguments.listed
            return owner.changed([field[1]], value)
        try:
            return arithmetic.function(name, [owner, *arguments.listed], self.language)
        except LookupError:
            raise LookupError(f"the method {name}") from None

    def literal(self, kind: str, generic: str, arguments: Arguments) -> Any:
        if built := self._constructed(kind, arguments):
            return built
        if arguments.listed:
            return [*arguments.listed, *arguments.named.values()]
        struct = Struct(arguments.named, kind)
        if kind.endswith("ParametersLiteral") and "n" in map(field_of, struct):
            struct |= other_libraries.of_tfhe_go(generic)
        return struct

    def caret(self, base: Any, exponent: Any, position: int) -> Any:
        """A power in Sage, and in the modulus that tfhe-rs prints. Elsewhere it is no power."""
        is_printed = self.outline.words[max(position - 4, 0)] == "CiphertextModulus"
        if not (self.has_powers or is_printed):
            raise LookupError("^, which is an exclusive or in this language")
        return arithmetic.operate("**", base, exponent, self.language)

    def _size(self, value: Any) -> int:
        """Its size once expanded, which shared references can make exponential."""
        if not isinstance(value, dict | list):
            return 1
        if id(value) not in self._sizes:
            members = value.values() if isinstance(value, dict) else value
            self._sizes[id(value)] = 1 + sum(map(self._size, members)), value
        return self._sizes[id(value)][0]

    def _neighbour(self, name: str) -> "Program | None":
        other = self._neighbours(name) if self._neighbours else None
        return None if other is self else other

    def _local(self, name: str, position: int, is_owner: bool) -> Any:
        found = self.outline.find(name, position)
        if isinstance(found, Binding):
            return self.value_of(found)
        if found:
            raise LookupError(found)
        types = [s for s in self.outline.definitions.get(name, []) if s.kind == "type" and s.names]
        return types[0] if types and (is_owner or self.language is Language.C) else _MISSING

    def _evaluated(self, binding: Binding) -> Any:
        target, start, end = binding.target, binding.start, binding.end
        line = self.outline.tokens[binding.head].line
        unknown = Unknown(f"cannot evaluate {binding.name}: write its value in its place", line)
        if not target.is_plain or start >= end:
            return unknown
        if target.names[1:]:
            items = self.outline.items(start, end)
            if len(items) != len(target.names):
                return unknown
            start, end = items[target.names.index(binding.name)]
        try:
            value = arithmetic.declared_as(target.type, evaluate(self, start, end, target.type))
            if binding.operator == "default" and not isinstance(value, Unknown):
                self._assumed.add(f"{binding.name} keeps its default value")
            if target.path or binding.operator not in ("=", "default", "return"):
                value = self._changed(binding, value)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            return unknown
        if isinstance(value, Struct) and not (value.name or value.shipped):
            value.name, value.place = binding.name, f"{self.path}, line {line}"
        return value

    def _changed(self, binding: Binding, value: Any) -> Any:
        """The name's value after `set.field = value` or `name += value`."""
        path = binding.target.path
        before = self._local(binding.name, binding.head, is_owner=False)
        if binding.operator != "=":
            old = before
            for step in path:
                old = self.member(old, step)
            value = arithmetic.operate(binding.operator[:-1], old, value, self.language)
        # Outside Rust, a struct is often made empty and then filled.
        is_blank = isinstance(before, Unknown) and self.language is not Language.RUST
        after = changed(None if is_blank else before, path, value)
        if isinstance(after, Struct) and path:
            after.origin = self.outline, binding.start, binding.end
        return after

    def _constructed(self, kind: str, arguments: Arguments) -> Struct | None:
        """By the names in the project's own definition of this type or function."""
        is_defined = kind in self.outline.definitions
        owner = self if is_defined or not arguments.listed else self._neighbour(kind)
        scopes = owner.outline.definitions.get(kind, []) if owner and kind else []
        if owner is None or not scopes or (self.language is Language.RUST and arguments.named):
            return None
        makers = [
            maker
            for name in _CONSTRUCTORS
            for maker in owner.outline.definitions.get(name, [])
            if maker.parent in scopes
        ]
        fitting = [s for s in makers or scopes if len(s.members) >= max(len(arguments.listed), 1)]
        fitting = [s for s in fitting if s.kind == "function"] or fitting
        is_array = any(isinstance(x, Struct) and x.kind == kind for x in arguments.listed)
        if len(fitting) != 1 or is_array:
            return None
        (maker,) = fitting
        if maker.kind == "function" and (
            count_core(map(field_of, maker.members)) < _FIELDS_OF_A_CONSTRUCTOR
        ):
            return None
        given = dict(zip(maker.members, arguments.listed, strict=False)) | arguments.named
        defaults = {
            name: owner.value_of(maker.names[name][0])
            for name in maker.members
            if name not in given and name in maker.names and maker.names[name][0].target.is_plain
        }
        return Struct(given | defaults, kind)


_MISSING = object()
