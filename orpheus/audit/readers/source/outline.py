"""A file's brackets, scopes and bindings. Nothing is evaluated here.

The syntax tree says what a brace opens and what an `=` assigns to. Where each one ends is taken
from the brackets, so that the parser's recovery from an error cannot cut a value short.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import Optional

from orpheus.audit.readers.source import declarations
from orpheus.audit.readers.source.declarations import Target
from orpheus.audit.readers.source.languages import Language
from orpheus.audit.readers.source.syntax import CLOSERS, OPENERS, SourceError, Token, tokens

MAX_DEPTH = 80
_MAX_HEAD_TOKENS = 400
_ASSIGNING = {"=", ":=", "+=", "-=", "*=", "/=", "<<=", ">>=", "|=", "&=", "^=", "%="}
_CLOSER = dict(zip(OPENERS, CLOSERS, strict=True))


@dataclass(eq=False)
class Scope:
    #: "file", "type", "function", "block", "literal", or "branch" for one arm of an `#if`.
    kind: str
    name: str = ""
    parent: Optional["Scope"] = None
    #: Where its head begins, and its opening brace.
    head: int = 0
    start: int = 0
    #: The values that it gives to names, in order.
    bindings: list["Binding"] = field(default_factory=list)
    #: The names that live here, each with all its values. Some may be given in inner blocks.
    names: dict[str, list["Binding"]] = field(default_factory=dict)
    #: A function's parameters, or a struct's members.
    members: list[str] = field(default_factory=list)
    results: list["Binding"] = field(default_factory=list)

    def chain(self) -> list["Scope"]:
        """Itself, and those around it from the inside out."""
        scopes = [self]
        while scopes[-1].parent:
            scopes.append(scopes[-1].parent)
        return scopes

    @property
    def function(self) -> Optional["Scope"]:
        return next((scope for scope in self.chain() if scope.kind == "function"), None)


@dataclass(eq=False)
class Binding:
    """One value of a name. Setting a field gives the name a new value too."""

    name: str
    target: Target
    scope: Scope
    #: Where its statement begins, and where its value begins and ends.
    head: int
    start: int
    end: int
    #: "=", an operator such as "+=", "return", or "default" for a parameter.
    operator: str = "="


@dataclass
class _Level:
    """One open bracket."""

    opener: int
    scope: Scope
    has_statements: bool
    #: Where the current statement, or its part after the last `=`, begins.
    head: int
    waiting: list[Binding] = field(default_factory=list)


class Outline:
    def __init__(self, text: str, language: Language) -> None:
        self.language = language
        self.tokens: list[Token] = []
        #: By the position of the token that they stand before, or after on its line.
        self.comments: dict[int, list[Token]] = {}
        for token in tokens(text, language):
            if token.kind != "remark":
                self.tokens.append(token)
                continue
            is_after = bool(self.tokens) and self.tokens[-1].line == token.line
            self.comments.setdefault(len(self.tokens) - is_after, []).append(token)
        self.words = [token.text for token in self.tokens]
        self._offsets = [token.offset for token in self.tokens]
        #: For each opening bracket, the one that closes it.
        self.closers: dict[int, int] = {}
        self.root = Scope("file")
        self.scopes = [self.root]
        self.scope_at: list[Scope] = []
        #: Types and functions by name, and by the position of their brace with other blocks.
        self.definitions: dict[str, list[Scope]] = {}
        self.blocks: dict[int, Scope] = {}
        self.bindings: list[Binding] = []
        self._levels = [_Level(-1, self.root, True, 0)]
        for position, token in enumerate(self.tokens):
            self.scope_at.append(self._levels[-1].scope)
            self._take(position, token)
        while self._levels[1:]:
            opener = self._levels[-1].opener
            # The end of the text closes Python's blocks, and what an `#if` has opened twice.
            if language is not Language.C and not (
                language is Language.PYTHON and opener in self.blocks
            ):
                raise SourceError(self.tokens[opener].line, "this bracket is never closed")
            self._close(len(self.tokens) - 1)

    def find(self, name: str, position: int) -> Binding | str | None:
        """The value that a name has there, or why that depends on the run."""
        chain = self.scope_at[position].chain()
        function = self.scope_at[position].function
        for scope in chain:
            values = scope.names.get(name, [])
            earlier = bisect_right(values, position, key=lambda binding: binding.end)
            is_local = function is not None and scope.function is function
            if not values or (is_local and not earlier):
                continue
            last = values[earlier - 1]
            if len(values) == 1 or (
                earlier and last.scope in chain and last.scope.function is function
            ):
                return last
            return f"{name}, which is defined {len(values)} times"
        return None

    def items(self, start: int, end: int) -> list[tuple[int, int]]:
        """The stretches between the commas of a list."""
        stretches, position = [], start
        while position < end:
            if self.words[position] == "," or self.tokens[position].kind == "directive":
                stretches.append((start, position))
                start = position + 1
            position = self.closers.get(position, position) + 1
        return [(first, last) for first, last in [*stretches, (start, end)] if first < last]

    def _take(self, position: int, token: Token) -> None:
        level, word = self._levels[-1], token.text
        if token.kind == "directive":
            self._branch(position, word.lstrip("# \t"))
        elif word in OPENERS:
            self._open(position)
        elif word in CLOSERS:
            self._close_matching(position)
        elif not level.has_statements:
            return
        elif word == ";" or (word == "," and self.language is Language.C):
            self._end_statement(position)
        elif word in _ASSIGNING:
            self._assign(position)
        elif word == "return" and (function := level.scope.function):
            result = Binding(
                function.name, Target(()), level.scope, position, position + 1, 0, word
            )
            function.results.append(result)
            level.waiting.append(result)
            self.bindings.append(result)

    def _assign(self, position: int) -> None:
        level, sign = self._levels[-1], self.tokens[position]
        # A head is short. Looking no further back keeps a long statement linear.
        first = max(level.head, position - _MAX_HEAD_TOKENS)
        if not (target := declarations.target_of(sign, self.words[first:position])):
            return
        head, level.head = level.head, position + 1
        for name in target.names:
            binding = Binding(name, target, level.scope, head, level.head, 0, sign.text.strip(":"))
            self._register(binding)
            level.waiting.append(binding)

    def _register(self, binding: Binding) -> None:
        # Python's blocks and the preprocessor's branches have no names of their own.
        open_kinds = ("branch", "block") if self.language is Language.PYTHON else ("branch",)
        chain = [scope for scope in binding.scope.chain() if scope.kind not in open_kinds]
        target = binding.target
        is_new = target.is_declared or (self.language is Language.PYTHON and not target.path)
        homes = [] if is_new else [scope for scope in chain if binding.name in scope.names]
        (homes or chain)[0].names.setdefault(binding.name, []).append(binding)
        binding.scope.bindings.append(binding)
        self.bindings.append(binding)

    def _end_statement(self, position: int) -> None:
        level = self._levels[-1]
        for binding in level.waiting:
            binding.end = position
        level.waiting, level.head = [], position + 1

    def _open(self, position: int) -> None:
        level, word = self._levels[-1], self.words[position]
        if len(self._levels) > MAX_DEPTH:
            raise SourceError(self.tokens[position].line, "this is nested too deeply")
        scope = level.scope
        if word == "{":
            first = max(level.head, position - _MAX_HEAD_TOKENS)
            block = declarations.block_of(self.tokens[position])
            scope = Scope(block.kind, "".join(block.names[:1]), scope, first, position)
            scope.members = block.members
            self.scopes.append(scope)
            if block.kind != "literal":
                self.blocks[position] = scope
            for name in block.names:
                self.definitions.setdefault(name, []).append(scope)
            # A parameter hides the names outside. Only a default has a value.
            for name, offsets in block.parameters.items():
                head, start, end = (bisect_left(self._offsets, offset) for offset in offsets)
                target = Target((name,), is_declared=True, is_plain=start < end)
                self._register(Binding(name, target, scope, head, start, end, "default"))
        is_group = self.language is Language.GO and self.words[position - 1] in ("var", "const")
        self._levels.append(_Level(position, scope, word == "{" or is_group, position + 1))

    def _close_matching(self, position: int) -> None:
        wanted = [_CLOSER[self.words[level.opener]] for level in self._levels[1:]]
        # The arms of an `#if` may each open a bracket that one arm closes.
        if self.words[position] in wanted:
            while wanted.pop() != self.words[position]:
                self._close(position)
            self._close(position)

    def _close(self, position: int) -> None:
        level = self._levels[-1]
        scope, is_block = level.scope, level.opener in self.blocks
        has_tail = is_block and level.head < position and not level.waiting
        if has_tail and scope.kind == "function" and self.language is Language.RUST:
            start = level.head
            result = Binding(scope.name, Target(()), scope, start, start, position, "return")
            scope.results.append(result)
            self.bindings.append(result)
        self._end_statement(position)
        self.closers[self._levels.pop().opener] = position
        if is_block and not self._levels[-1].waiting:
            self._levels[-1].head = position + 1

    def _branch(self, position: int, directive: str) -> None:
        level = self._levels[-1]
        if not level.waiting:
            level.head = position + 1
        if directive.startswith(("el", "endif")) and level.scope.kind == "branch":
            level.scope = level.scope.parent or self.root
        if directive.startswith(("if", "el")):
            if len(level.scope.chain()) > MAX_DEPTH:
                raise SourceError(self.tokens[position].line, "this is nested too deeply")
            level.scope = Scope("branch", f"#{directive.strip()}", level.scope, position, position)
            self.scopes.append(level.scope)
