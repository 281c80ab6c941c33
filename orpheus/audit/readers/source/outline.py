"""A file's brackets, blocks and named values, found in one pass. Nothing is evaluated here."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Optional

from orpheus.audit.readers.source.languages import (
    CLOSERS,
    OPENERS,
    Language,
    SourceError,
    Token,
    tokens,
)
from orpheus.audit.readers.source.statements import Target, declared_names, owner_of, target_of

DEEPEST = 80
_ASSIGNING = {"=", ":=", "+=", "-=", "*=", "/=", "<<=", ">>=", "|=", "&=", "^=", "%="}
_CLOSER = dict(zip(OPENERS, CLOSERS, strict=True))
_NO_MEMBERS = {"static", "using", "typedef", "friend", "template", "define"}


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
    is_declaring: bool = False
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
            level.is_declaring = word == "," and any(b.target.is_declared for b in level.waiting)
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
        level, operator = self._levels[-1], self.words[position]
        head, level.head = level.head, position + 1
        target = target_of(self.words[head:position], self.language)
        is_group = level.opener >= 0 and self.words[level.opener] == "("
        is_new = level.is_declaring or is_group or operator == ":="
        for name in target.names if target else ():
            assert target is not None
            binding = Binding(name, target, level.scope, head, position + 1, 0, operator.strip(":"))
            self._register(binding, is_new or target.is_declared)
            level.waiting.append(binding)

    def _register(self, binding: Binding, is_declared: bool) -> None:
        # Python's blocks and the preprocessor's branches have no names of their own.
        open_kinds = ("branch", "block") if self.language is Language.PYTHON else ("branch",)
        chain = [scope for scope in binding.scope.chain() if scope.kind not in open_kinds]
        is_new = is_declared or (self.language is Language.PYTHON and not binding.target.path)
        homes = [] if is_new else [scope for scope in chain if binding.name in scope.names]
        (homes or chain)[0].names.setdefault(binding.name, []).append(binding)
        binding.scope.bindings.append(binding)
        self.bindings.append(binding)

    def _end_statement(self, position: int) -> None:
        level = self._levels[-1]
        if level.scope.kind == "type" and self.language is not Language.RUST:
            words = self.words[level.waiting[0].head if level.waiting else level.head : position]
            head = words[: words.index("=")] if "=" in words else words
            is_member = ":" in head if self.language is Language.PYTHON else "(" not in head
            if is_member and not _NO_MEMBERS & {*head}:
                level.scope.members += declared_names(head, self.language)
        for binding in level.waiting:
            binding.end = position
        level.waiting, level.head = [], position + 1

    def _open(self, position: int) -> None:
        level, word = self._levels[-1], self.words[position]
        if len(self._levels) > DEEPEST:
            raise SourceError(self.tokens[position].line, "this is nested too deeply")
        scope = level.scope
        is_group = word == "(" and self.words[position - 1] in ("var", "const")
        if word == "{":
            # A head is short. Looking no further back keeps a long list of literals linear.
            first = max(level.head, position - 400)
            head = self.words[first:position] if self.words[position - 1] != "," else []
            kind, name = owner_of(head, self.language)
            scope = Scope(kind, name, level.scope, first, position)
            self.scopes.append(scope)
            if kind != "literal":
                self.blocks[position] = scope
                self.definitions.setdefault(name, []).append(scope)
            if kind == "function" or head[:1] == ["for"]:
                self._declare_parameters(scope)
        has_statements = word == "{" or (is_group and self.language is Language.GO)
        self._levels.append(_Level(position, scope, has_statements, position + 1))

    def _declare_parameters(self, scope: Scope) -> None:
        """They hide the names outside. Only a default has a value."""
        span = range(scope.head, scope.start)
        if scope.kind == "function":
            lists = [at for at in span if self.words[at] == "(" and at in self.closers]
            named = [at for at in lists if self.words[at - 1] == scope.name] or lists[-1:]
            items = self.items(named[0] + 1, self.closers[named[0]]) if named else []
        else:
            last = next((at for at in span if self.words[at] in ("in", ":=", "=")), span[0])
            items = [(at, at + 1) for at in range(span[0] + 1, last)]
        for first, last in items:
            words = self.words[first:last]
            for name in declared_names(words, self.language)[:1]:
                start = first + words.index("=") + 1 if "=" in words else last
                target = Target((name,), is_plain="=" in words)
                self._register(Binding(name, target, scope, first, start, last, "default"), True)
                scope.members.append(name)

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
        if is_block and self.words[scope.head] == "typedef" and position + 1 < len(self.words):
            self.definitions.setdefault(self.words[position + 1], []).append(scope)

    def _branch(self, position: int, directive: str) -> None:
        level = self._levels[-1]
        if not level.waiting:
            level.head = position + 1
        if directive.startswith(("el", "endif")) and level.scope.kind == "branch":
            level.scope = level.scope.parent or self.root
        if directive.startswith(("if", "el")):
            if len(level.scope.chain()) > DEEPEST:
                raise SourceError(self.tokens[position].line, "this is nested too deeply")
            level.scope = Scope("branch", f"#{directive.strip()}", level.scope, position, position)
            self.scopes.append(level.scope)
