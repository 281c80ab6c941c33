"""Finds the parameter sets of one source file, and what else in it may make a key."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import Any

from orpheus.audit.readers.conventions import record_of
from orpheus.audit.readers.fields import count_core, field_of, is_a_key, is_relevant, quantity_of
from orpheus.audit.readers.parts import kind_of
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Cell, Findings, Record, shown
from orpheus.audit.readers.remarks import Remark
from orpheus.audit.readers.sections import Pairs, flattened, is_section, part_of
from orpheus.audit.readers.source import openfhe, other_libraries, tfhepp
from orpheus.audit.readers.source.estimator import INSTANCE
from orpheus.audit.readers.source.expressions import Parser
from orpheus.audit.readers.source.languages import Language
from orpheus.audit.readers.source.other_keys import other_keys
from orpheus.audit.readers.source.outline import Binding
from orpheus.audit.readers.source.program import Program
from orpheus.audit.readers.source.structs import BASE, Struct
from orpheus.audit.readers.source.syntax import OPENERS
from orpheus.audit.readers.source.tfhe_rs import ENABLED, SET_TYPE
from orpheus.audit.readers.source.variables import beside_sets, groups_of
from orpheus.audit.readers.tfhe_struct import read_part
from orpheus.audit.readers.trees import read_node
from orpheus.audit.readers.unknown import Symbol, Unknown
from orpheus.audit.stated import Unjudged
from orpheus.errors import InputError

#: A struct with fewer known numbers is a type's definition, or is filled in by its caller.
_MIN_KNOWN = 2
_OF_A_COMPUTE_SET = {"lwe_dimension", "pbs_level"}
_NOT_LWE = re.compile("NTRU|SIS")


@dataclass(frozen=True)
class _Mention:
    """Where a value is met, and under which name."""

    name: str
    #: Its statement's first token, and the stretch of its expression.
    head: int
    start: int
    end: int
    assumed: frozenset[str]


def sets_in(program: Program) -> Findings:
    return _Search(program).findings()


class _Search:
    def __init__(self, program: Program) -> None:
        self._program, self._outline = program, program.outline
        self._found = Findings(release=program.release)
        self._comments = dict(self._outline.comments)
        #: Each visited struct by `id`, with its record. It is kept alive so the `id` is not reused.
        self._seen: dict[int, tuple[object, Record | None]] = {}
        #: Lone keys and partial sets wait, as a whole set may yet be built from them.
        self._waiting: list[tuple[Struct, _Mention, Pairs]] = []
        self._read = set(program.imports.positions)
        self._taken: set[Binding] = set()
        self._lines: dict[int, int] = {}

    def findings(self) -> Findings:
        if self._program.language is Language.C:
            self._read_levels()
        self._read_named_sets()
        self._scan()
        self._read_variables()
        for struct, mention, outer in self._waiting:
            if mention.start not in self._read:
                self._add(struct, mention, outer)
        found = self._found
        self._share_constants()
        found.records.sort(key=lambda record: self._lines[id(record)])
        named = {part.name for part in found.parts} | {item.name for item in found.left}
        found.left += other_keys(self._program, self._read, named)
        found.remarks = self._remarks(list(self._comments))
        return found

    def _scan(self) -> None:
        program, outline = self._program, self._outline
        starts = {
            b.start: b for b in outline.bindings if b.target.is_plain and not b.target.names[1:]
        }
        superseded, skipped = self._superseded(), 0
        # A definition's head looks like a call.
        heads = {
            at
            for scope in outline.scopes
            if scope.kind == "function"
            for at in range(scope.head, scope.start)
            if outline.words[at] == scope.name
        }
        for position, token in enumerate(outline.tokens):
            if binding := starts.get(position):
                # Taken in the file's order, no value has to go back far for the names it uses.
                value, assumed = program.assuming(lambda: program.value_of(binding))
                if binding in superseded and isinstance(value, Struct):
                    skipped = max(skipped, binding.end)
                elif position >= skipped:
                    mention = _Mention(binding.name, binding.head, position, binding.end, assumed)
                    self._visit_binding(binding, value, mention)
            before = outline.words[position - 1]
            is_start = token.kind == "word" or (
                token.text in OPENERS and before in (*OPENERS, *",:;")
            )
            is_free = position >= skipped and position not in self._read and position not in heads
            if is_start and is_free and before not in (".", "::", "..", "->", "**"):
                self._visit_expression(position)

    def _superseded(self) -> set[Binding]:
        """Values whose fields are set next. They only count where they are used before that."""
        return {
            earlier
            for scope in self._outline.scopes
            for values in scope.names.values()
            for earlier, later in pairwise(values)
            if later.target.path and later.scope is earlier.scope
        }

    def _visit_binding(self, binding: Binding, value: Any, mention: _Mention) -> None:
        is_declared_set = binding.target.is_declared and not binding.scope.function
        if (
            isinstance(value, Unknown)
            and is_declared_set
            and SET_TYPE.fullmatch(binding.target.type)
        ):
            if not self._is_read_elsewhere(binding):
                self._leave(value, mention, binding.target.type)
        else:
            self._visit(value, mention, [])

    def _is_read_elsewhere(self, binding: Binding) -> bool:
        """The items of an array of sets are reported one by one."""
        return "[" in self._outline.words[binding.head : binding.start]

    def _visit_expression(self, position: int) -> None:
        outline = self._outline
        parser = Parser(self._program, position, len(outline.words))
        value, assumed = self._program.assuming(parser.postfix)
        # The arguments of a method that is not known may be keys of their own.
        value, end = parser.receiver or (value, parser.position)
        if parser.peek() in ("=", "=>", ":", ":=") or not isinstance(value, Struct | list):
            return
        function = outline.scope_at[position].function
        name = getattr(value, "shipped", "") or (function.name if function else "")
        if isinstance(found := outline.find(outline.words[position], position), Binding):
            name = found.name
        self._visit(value, _Mention(name, position, position, end, assumed), [])

    def _visit(self, value: Any, mention: _Mention, outer: Pairs) -> None:
        if not isinstance(value, Struct | list):
            return
        if id(value) in self._seen:
            if record := self._seen[id(value)][1]:
                record.remarks += self._remarks(range(mention.head, mention.end))
                self._take(mention.start, mention.end, mention.head)
            return
        self._seen[id(value)] = value, None
        if isinstance(value, list):
            if row := other_libraries.openfhe_row(value):
                self._add(row, mention, [])
            for number, item in enumerate(() if row else value, 1):
                self._visit(item, self._inner(mention, f"#{number}", item), outer)
            return
        if value.origin and value.origin[0] is not self._outline and not self._is_whole(value):
            # It is judged with the file that builds it. A whole set may meet other keys here.
            self._read.update(range(mention.start, mention.end))
            return
        inner = {} if kind_of(value) else {k: v for k, v in value.items() if self._holds_sets(k, v)}
        if inner:
            beside = flattened({k: v for k, v in value.items() if k not in inner})
            outer = [*outer, *((k, v) for k, v in beside if _may_affect(k, v))]
            for label, item in inner.items():
                self._visit(item, self._inner(mention, label, item), outer)
            self._read.add(mention.start)
        elif self._is_whole(value):
            self._add(value, mention, outer)
        elif self._is_partial(value):
            # A lone key takes the claims and the modulus around it, and no other key's shape.
            shared = [pair for pair in outer if not count_core([field_of(pair[0])])]
            self._waiting.append((value, mention, shared if self._is_key(value) else outer))

    def _inner(self, mention: _Mention, label: str, item: Any) -> _Mention:
        own = item.shipped or item.name if isinstance(item, Struct) else ""
        name = own or f"{mention.name} {label}".strip()
        start, end = mention.start, mention.start
        if isinstance(item, Struct) and item.origin and item.origin[0] is self._outline:
            _, start, end = item.origin
        is_labelled = self._outline.words[start - 1] in (":", "=")
        return _Mention(name, start - 2 * is_labelled, start, end, mention.assumed)

    def _fields(self, struct: Struct) -> list[tuple[str | None, object]]:
        return [(field_of(k), v) for k, v in self._program.flattened(struct)]

    def _holds_sets(self, label: str, value: Any) -> bool:
        def find() -> bool:
            members = value.items() if isinstance(value, Struct) else (("", each) for each in value)
            is_set = isinstance(value, Struct) and self._is_whole(value)
            return is_set or any(self._holds_sets(*member) for member in members)

        if not isinstance(value, Struct | list):
            return False
        is_part = is_section(label) or part_of(label)
        if isinstance(value, Struct) and not is_part and self._is_key(value):
            return True
        return bool(self._program.remembered(("holds sets", id(value)), lambda: (find(), value))[0])

    def _is_key(self, struct: Struct) -> bool:
        fields = [field for field, _ in self._fields(struct)]
        # A fraction of q needs no modulus, but only the type tells that `alpha` is one.
        is_on_torus = "lwe" in struct.kind.lower() and "any_sigma_fraction" in fields
        return struct.kind == INSTANCE or is_a_key([*fields, *["q"] * is_on_torus])

    def _is_whole(self, struct: Struct) -> bool:
        if struct.shipped or SET_TYPE.fullmatch(struct.kind):
            return True
        fields = self._fields(struct)
        if (
            struct.kind == "Parameters"
            and self._program.language is Language.RUST
            and BASE in struct
        ):
            return any(field for field, _ in fields)
        given = {quantity_of(field) for field, _ in fields if field}
        is_set = bool(kind_of(struct)) or given >= {"n", "N", "lwe_sigma", "glwe_sigma"}
        return (
            is_set
            and _count_known(fields) >= _MIN_KNOWN * (not kind_of(struct))
            and any(not isinstance(v, Unknown) for _, v in fields)
        )

    def _is_partial(self, struct: Struct) -> bool:
        fields = self._fields(struct)
        is_enough = count_core(field for field, _ in fields) >= FIELDS_OF_A_SET
        is_enough = is_enough or self._is_key(struct) or "latticeParam" in struct
        is_known = struct.kind == INSTANCE or _count_known(fields) >= _MIN_KNOWN
        return is_enough and is_known and not _NOT_LWE.match(struct.kind)

    def _add(self, struct: Struct, mention: _Mention, outer: Pairs) -> None:
        line = self._outline.tokens[mention.start].line
        place, name = f"{self._program.path}, line {line}", shown(mention.name or f"line {line}")
        if struct.place and struct.origin and struct.origin[0] is not self._outline:
            place, name = struct.place, shown(struct.name)
        if struct.keys() >= {"latticeParam", "cyclOrder"}:
            # OpenFHE's own struct, which this file hands to no call.
            if mention.start not in self._read:
                with self._found.reading(name):
                    self._found.own.append(openfhe.struct_of(self._program, struct, place))
            return
        if isinstance(base := struct.get(BASE), Unknown) and not self._is_key(struct):
            self._leave(base, mention, struct.kind)
            return
        with self._found.reading(name, struct.kind):
            if SET_TYPE.fullmatch(struct.kind) and not struct.keys() & _OF_A_COMPUTE_SET:
                record = read_part(self._found, place, name, struct)
            else:
                record = read_node(self._found, place, name, struct, outer, self._program.library)
            self._seen[id(struct)] = struct, record
            if record is not None:
                self._annotate(record, line, mention.assumed, self._beside(mention))
        self._take(mention.start, mention.end, mention.head)

    def _leave(self, unknown: Unknown, mention: _Mention, kind: str) -> None:
        name = shown(mention.name or f"line {unknown.line}")
        aliases = kind, unknown.name if isinstance(unknown, Symbol) else ""
        self._found.left.append(Unjudged(name, f"{self._program.path}, {unknown}", aliases))
        self._take(mention.start, mention.end, mention.head)

    def _beside(self, mention: _Mention) -> list[int]:
        """Where the comments about a value stand. A function's are about what it returns."""
        scope = self._outline.scope_at[mention.start]
        is_result = any(each.start == mention.start for each in scope.results)
        around = [scope.head, scope.start, scope.start + 1] if is_result else []
        return [*around, *range(mention.head, mention.end + 1)]

    def _annotate(
        self, record: Record, line: int, assumed: Iterable[str], beside: Iterable[int]
    ) -> None:
        self._lines[id(record)] = line
        record.assumptions += sorted(assumed)
        record.remarks += self._remarks(beside)

    def _take(self, start: int, end: int, head: int) -> None:
        """Marks an expression as read, with the values that it is built from."""
        outline, pending = self._outline, [(head, start, end)]
        while pending:
            head, start, end = pending.pop()
            self._read.update(range(start, end))
            for at in (head, *range(start, end)):
                is_name = outline.tokens[at].kind == "word" and outline.words[at + 1] != ":"
                found = outline.find(outline.words[at], at) if is_name else None
                if isinstance(found, Binding) and found not in self._taken:
                    self._taken.add(found)
                    pending.append((found.head, found.start, found.end))

    def _read_named_sets(self) -> None:
        for position, end in openfhe.calls_in(self._program):
            place = f"{self._program.path}, line {self._outline.tokens[position].line}"
            with self._found.reading(self._outline.words[position]):
                self._found.own.append(openfhe.context_of(self._program, position, place))
            self._take(position, end, position)
        for at, word in enumerate(self._outline.words):
            if constant := ENABLED.get(word):
                find = partial(self._program.shipped, constant, at)
                value, assumed = self._program.assuming(find)
                self._visit(value, _Mention(constant, at, at, at + 1, assumed), [])

    def _read_levels(self) -> None:
        for name, scopes, fields in tfhepp.sets_of(self._program):
            spans = [range(each.head, self._outline.closers[each.start]) for each in scopes]
            self._taken.update(binding for each in scopes for binding in each.bindings)
            self._add_pairs(name, list(fields.items()), scopes[0].start, [], [s[0] for s in spans])

    def _read_variables(self) -> None:
        def is_free(binding: Binding) -> bool:
            is_level = (
                "basebit" in binding.scope.names
                and binding.scope.kind == "type"
                and bool(self._lines)
            )
            return binding not in self._taken and binding.start not in self._read and not is_level

        for name, variables in list(groups_of(self._program, is_free)):
            bindings = [each.binding for each in variables]
            first = max((b for b in bindings), key=lambda b: (len(b.scope.chain()), b.start))
            first = min((b for b in bindings if b.scope is first.scope), key=lambda b: b.start)
            _, assumed = self._program.assuming(lambda: [*map(self._program.value_of, bindings)])  # noqa: B023
            beside = [first.scope.head, first.scope.start + 1]
            beside += [at for b in bindings for at in range(b.head, b.end + 1)]
            pairs: Pairs = [(each.label, each.value) for each in variables]
            self._add_pairs(name, pairs, first.start, assumed, beside)
            for binding in bindings:
                self._take(binding.start, binding.end, binding.head)

    def _share_constants(self) -> None:
        """`LOG_Q = 32` beside a struct that has no modulus is that struct's."""
        shared = beside_sets(self._program, lambda binding: binding not in self._taken)
        for record, each in product(self._found.records, shared):
            quantity = quantity_of(each.field or "")
            is_open = not record.is_tfhe_struct or quantity in ("perr", "security")
            is_known = isinstance(each.value, int | float | str | Symbol)
            if is_open and not each.field:
                record.unread.append(Cell(each.label, each.value))
            elif is_open and is_known and not record.gives(quantity):
                record.cells[each.field or ""] = cell = Cell(each.label, each.value)
                record.assumptions.append(f"{cell}, as the file says beside it")

    def _add_pairs(
        self, name: str, pairs: Pairs, position: int, assumed: Iterable[str], beside: list[int]
    ) -> None:
        line = self._outline.tokens[position].line
        place, name = f"{self._program.path}, line {line}", shown(name or f"line {line}")
        try:
            record = record_of(place, name, pairs, self._program.library)
        except InputError as error:
            self._found.left.append(Unjudged(name, str(error)))
            return
        self._found.records.append(record)
        self._annotate(record, line, assumed, beside)

    def _remarks(self, positions: Iterable[int]) -> list[Remark]:
        runs = filter(None, (self._comments.pop(at, None) for at in positions))
        return [
            Remark(
                f"the comment at {self._program.path}, line {run[0].line}",
                " ".join(line.strip("/*!#\"' ") for each in run for line in each.text.splitlines()),
            )
            for run in runs
        ]


def _count_known(fields: list[tuple[str | None, object]]) -> int:
    return count_core(field for field, value in fields if not isinstance(value, Unknown))


def _may_affect(label: str, value: object) -> bool:
    """Whether a value beside a set, in a struct around it, may bear on the set."""
    return isinstance(value, int | float | str) and bool(field_of(label) or is_relevant(label))
