"""Rewrites preprocessed Verilog so that Yosys reads in it what a simulator does.

Hints for synthesis and a simulator's messages go, and indices are spelled out in forms that Yosys
gets right. Every line keeps its number.
"""

import re
from operator import add
from typing import NamedTuple

from orpheus.errors import InputError

#: Stands for an index outside its array. It is 2^31 divided by the golden ratio, whose multiples
#: keep far from 0 modulo 2^32, so it stays outside when Yosys multiplies it by a row's length.
OUTSIDE = 0x4F1BBCDD
#: Yosys misreads an array whose indices start below 0. Asked for this dimension, it stops instead.
NO_DIMENSION = 999
#: A wire that is added to a module, for Yosys to stop at where it needs a constant.
NO_CONSTANT = "no$constant"
#: The attribute `init` has this name while it is the start value of one of Yosys's flip-flops.
CELL_START = "cell_init"

STRING, NAME = r'"(?:\\.|[^"\\\n])*"', r"[A-Za-z_][\w$]*+|\\\S++"
_STRING_OR_ESCAPED_NAME = rf"{STRING}|\\\S+"
#: Comments and attributes, which carry the hints. `@(*)` is no attribute.
_HINT = re.compile(
    rf"({_STRING_OR_ESCAPED_NAME})|//[^\n]*|/\*.*?\*/"
    rf"|\(\*(?!\s*\))(?>{_STRING_OR_ESCAPED_NAME}|[^\"\\])*?\*\)",
    re.DOTALL,
)
_START = re.compile(r"\(\*\s*init\s*=\s*([\w']+)\s*\*\)")
TOKEN = re.compile(rf"(\s*)({_STRING_OR_ESCAPED_NAME}|[\w$`']+|\+\+|--|::|[-+]:|\S)")
_NAME = re.compile(r"[A-Za-z_\\]")
_TYPES = {"reg", "wire", "integer", "input", "output", "inout", "tri", "wand", "wor", "signed"}
_SYSTEMVERILOG_TYPES = {"logic", "bit", "byte", "shortint", "int", "longint", "var", "unsigned"}
#: A name after one of these is not being declared.
_NO_TYPES = {
    *("begin", "end", "else", "initial", "always", "always_comb", "always_latch", "endcase"),
    *("assign", "return", "default", "or", "posedge", "negedge", "generate", "endgenerate"),
    *("endfunction", "endtask", "defparam", "inside"),
}
_AFTER_A_NAME, _BEFORE_A_LABEL = set("[,;=)"), set(":@#")
_BEFORE_A_DELAY = {*";:)=", "initial", "begin", "end", "else"}
_WORD_TYPES = {"integer", "int", "genvar"}
_MODULE = {"module", "endmodule"}
_ORDERS = {"unique", "unique0", "priority"}
_RESERVED = _ORDERS | _SYSTEMVERILOG_TYPES - {"unsigned"}
_BLOCKS = {"initial", "generate", "function", "task", "endmodule"}
_MESSAGE = re.compile(
    r"\$(f?(display|write|strobe|monitor)[bho]?|monitoro(n|ff)|fclose|fflush|dump\w+|info|warning"
    r"|timeformat|printtimescale|assert(on|off|kill))"
)
LOADS = {"$readmemh", "$readmemb"}
_STOP = {"$error", "$fatal", "$finish", "$stop"}
_AT_RUN_TIME = ("always", "function", "task")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class _Brackets(NamedTuple):
    """The places of `[`, of `:`, `+:` or `-:` if there is one, and of `]`."""

    opening: int
    colon: int | None
    closing: int


class _Array(NamedTuple):
    #: The place of its type.
    kind: int
    packed: list[_Brackets]
    #: How many indices select a word.
    unpacked: int
    #: Whether its declaration also names something that is no memory.
    is_mixed: bool


def without_hints(text: str) -> str:
    """Yosys's own flip-flops have no start value but the attribute `init`, so that stays."""
    has_cells = re.search(r"(?i)\\\$_?(a|s|al)?dff\w*\s", text)

    def replaced(found: re.Match[str]) -> str:
        start = _START.fullmatch(found[0]) if has_cells else None
        kept = f"(* {CELL_START} = {start[1]} *)" if start else ""
        return found[1] or f"{kept} " + "\n" * found[0].count("\n")

    return _HINT.sub(replaced, text)


def as_simulated(text: str, is_systemverilog: bool) -> tuple[str, bool]:
    """Of a text without hints. Also whether the new text is SystemVerilog."""
    rewriter = _Rewriter(text.rstrip(), is_systemverilog)
    return rewriter.rewritten(), rewriter.is_systemverilog


class _Rewriter:
    def __init__(self, text: str, is_systemverilog: bool) -> None:
        pairs = TOKEN.findall(text)
        if not is_systemverilog:
            # It may become SystemVerilog, which reserves more words.
            pairs = [(space, f"\\{x} " if x in _RESERVED else x) for space, x in pairs]
        #: Each token, the white space before it, and what takes its place.
        self.words: list[str] = [*(word for _, word in pairs), "", "", ""]
        self.spaces: list[str] = [space for space, _ in pairs]
        self.pieces = self.words[: len(pairs)]
        self.is_systemverilog = is_systemverilog
        self.hints = _ORDERS if is_systemverilog else set()
        self.types = _TYPES | _SYSTEMVERILOG_TYPES if is_systemverilog else _TYPES
        #: This module's arrays, and the places where a name is declared and not used.
        self.arrays: dict[str, _Array] = {}
        self.declared: set[int] = set()
        #: The names that are declared somewhere as something other than a 32-bit integer.
        self.sized: set[str] = set()
        #: The design's own types whose bits do not count down to 0.
        self.odd_types: set[str] = set()
        #: By an index's `[`: its array and dimension, or the range of the word whose bits it picks.
        self.dimensions: dict[int, tuple[str, int]] = {}
        self.word_ranges: dict[int, _Brackets] = {}

    def rewritten(self) -> str:
        block = ""
        for at, word in enumerate(self.words[: len(self.spaces)]):
            before = self.words[at - 1]
            if word.startswith("always") or word in _BLOCKS:
                block = word
            if word == "endmodule":
                self.arrays.clear()
            elif word == "#" and block == "initial" and before in _BEFORE_A_DELAY:
                raise InputError(
                    "an `initial` block has a delay, and a program has only clock cycles: give "
                    "start values with no delay"
                )
            elif word == "#" and block.startswith("always") and self._is_a_pause(at):
                raise InputError(
                    "an `always` block waits for a delay, and a program has only clock cycles: "
                    "remove it, or write `q <= #1 d`"
                )
            elif _MESSAGE.fullmatch(word) or (word in _STOP and block.startswith(_AT_RUN_TIME)):
                end = self._after(at + 1) if self.words[at + 1] == "(" else at + 1
                self.words[at:end] = self.pieces[at:end] = [""] * (end - at)
            elif word == "$fopen" and self.words[at + 1] == "(":
                # Only messages go to its file.
                end = self._after(at + 1)
                self.words[at:end] = self.pieces[at:end] = ["1", *[""] * (end - at - 1)]
            elif word == "string" and before.endswith(("parameter", "localparam")):
                # Yosys lacks this type, and a parameter without a type takes that of its value.
                self.pieces[at] = "" if self.is_systemverilog else word
            elif word in self.hints:
                self.pieces[at] = ""
            elif not self._declare(at) and word in self.arrays and before != ".":
                self._select(at)
        for at, word in enumerate(self.words):
            if word == "for" and self.words[at + 1] == "(":
                self._narrow_the_counter(at + 1)
        # From the end, so that an index within an index comes first.
        for at in reversed(range(len(self.spaces))):
            if self.words[at] == "[":
                self._rewrite(self._brackets(at - 1)[0])
        for declared in set(self.word_ranges.values()):
            left, right = self._ends(declared)
            top = f"({left} > {right} ? {left} - {right} : {right} - {left}) + 0"
            self._put(declared.opening, declared.closing, f"{top}:0")
        return "".join(map(add, self.spaces, self.pieces)) + "\n"

    def _is_a_pause(self, at: int) -> bool:
        return self.words[at - 1] in _BEFORE_A_DELAY and self.words[at - 2 : at] != ["<", "="]

    def _narrow_the_counter(self, opening: int) -> None:
        """Yosys gives a loop's counter 32 bits, whatever it has. A cast gives it its own."""
        header = self.words[opening : (end := self._after(opening) - 1)]
        stops = [at for at, word in enumerate(header, opening) if word == ";"]
        if len(stops) != 2 or "=" not in header[: stops[0] - opening]:
            return
        sign = opening + header.index("=")
        if (name := self.words[sign - 1]) not in self.sized or header[1] in _WORD_TYPES:
            return
        # Yosys counts one bit in a genvar, which may have the name of a register elsewhere.
        width = f"($bits({name} ) > 1 ? $bits({name} ) : 32)"
        self.pieces[sign], self.pieces[stops[0]] = f"= {width}'(", ");"
        step = self.words[stops[1] + 1 : end]
        if "=" in step:
            operator = "".join(step[1 : step.index("=")])
            operand = self._text(stops[1] + 1 + step.index("="), end)
        else:
            operator, operand = "+" if "++" in step else "-", "1"
        value = f"{name} {operator} ({operand})" if operator else operand
        if head := self._end_of_header(opening):
            # A counter that overflows may never end its loop, so its step stops being a constant.
            self.pieces[head] = f"; wire {NO_CONSTANT} = 0;"
            value = f"{width}'({value}) == ({value}) + 0 ? {value} : $signed({NO_CONSTANT})"
        self.pieces[stops[1] + 1 : end] = [""] * len(step)
        self.pieces[end] = f"{name} = {width}'({value}))"
        self.is_systemverilog = True

    def _end_of_header(self, inside: int) -> int | None:
        """The place of the `;` after the ports, if this place is in a module."""
        at = next((at for at in range(inside, -1, -1) if self.words[at] in _MODULE), inside)
        if self.words[at] != "module":
            return None
        while at < inside and (self.words[at] != ";" or self.words[at - 2] == "::"):
            at = self._after(at)
        return at

    def _declare(self, at: int) -> bool:
        """Whether a variable is declared here. At a declaration's first name, notes its arrays."""
        word, start = self.words[at], at
        if self.words[at + 1] not in _AFTER_A_NAME or word in self.types or not _NAME.match(word):
            return False
        while self.words[start - 1] == "]":
            start = self._before(start - 1)
        kind, earlier, packed = (
            self.words[start - 1],
            self.words[start - 2],
            self._brackets(start - 1),
        )
        # A name after a name is declared too, unless the first is a label or an event.
        is_named = _NAME.match(kind) and kind not in _NO_TYPES and earlier not in _BEFORE_A_LABEL
        if not (kind in self.types or kind == "}" or is_named):
            return at in self.declared
        first = start - 1
        while self.words[first - 1] in (*self.types, "typedef", "parameter", "localparam"):
            first -= 1
        if self.words[first] == "typedef" and not all(map(self._counts_down, packed)):
            self.odd_types.add(word)
        names = {}
        while self.words[at] not in self.types and self.words[at + 1] in _AFTER_A_NAME:
            self.declared.add(at)
            names[self.words[at]] = len(self._brackets(at))
            while self.words[at] not in ("", ",", ";", ")"):
                at = self._after(at)
            if self.words[at] != ",":
                break
            at += 1
        is_variable = self.words[first] not in ("typedef", "parameter", "localparam")
        self.sized.update(() if kind in _WORD_TYPES else names)
        for name, unpacked in names.items():
            if is_variable and (unpacked or packed[1:] or kind not in self.types):
                self.arrays[name] = _Array(first, packed, unpacked, not all(names.values()))
        return True

    def _select(self, at: int) -> None:
        name, brackets = self.words[at], self._brackets(at)
        kind, packed, unpacked, is_mixed = self.arrays[name]
        is_simple = len(packed) < 2 and self.words[kind] in self.types
        for dimension, each in enumerate(brackets[:unpacked] if is_simple else brackets, 1):
            self.dimensions[each.opening] = name, dimension
        if not 0 < unpacked < len(brackets):
            return
        # Yosys writes a part of a word right when it keeps the array in registers.
        if self.words[brackets[-1].closing + 1] in ("=", "<") and self.words[kind] != "}":
            self.pieces[kind] = f"(* mem2reg *) {self.words[kind]}"
        # It takes every word's bits to count down to 0, so they are numbered anew.
        if self.words[kind] in self.odd_types or not all(map(self._counts_down, packed)):
            if is_mixed or not is_simple:
                raise InputError(
                    f"the bits of a word of `{name}` are selected, and do not count down to 0: "
                    "declare it on its own, with words such as [7:0]"
                )
            self.word_ranges[brackets[unpacked].opening] = packed[0]

    def _rewrite(self, brackets: _Brackets) -> None:
        opening, colon, closing = brackets
        sign = self.words[colon] if colon else ""
        is_guarded = opening in self.dimensions and not colon
        if not (is_guarded or opening in self.word_ranges or sign in ("+:", "-:")):
            return
        if {"++", "--"} & set(self.words[opening:closing]):
            raise InputError("an index has ++ or --: make that a statement of its own")
        index = self._text(opening, colon or closing)
        rest = self._text(colon, closing) if colon else ""
        if is_guarded:
            # Yosys would drop the high bits and the sign, or run over into the next row.
            name, dimension = self.dimensions[opening]
            low, bits = f"$low({name} , {dimension})", f"{{{index}}}"
            high = f"$high({name} , {low} < 0 ? {NO_DIMENSION} : {dimension})"
            is_outside = f"({index}) < 1'sb0 || {bits} < {low} || {bits} >= {high} + 1"
            index = f"{is_outside} ? {OUTSIDE} : {bits}"
        elif opening in self.word_ranges:
            left, right = self._ends(self.word_ranges[opening])
            # In an ascending word, `+:` and `-:` start from the other end of the part.
            shift = f"{'-' if sign == '+:' else '+'} ({_signed(rest)} - 1)" * (len(sign) == 2)
            place = "({0} >= {1} ? {2} - {1} + 0 : {1} - {2} {3})"
            index = place.format(left, right, _signed(index), shift)
            rest = place.format(left, right, _signed(rest), "") if sign == ":" else rest
        else:
            # The part's other end may lie below 0.
            index = _signed(index)
        self._put(opening, closing, f"{index} {sign} {rest}")

    def _ends(self, declared: _Brackets) -> tuple[str, str]:
        opening, colon, closing = declared
        assert colon is not None
        return _signed(self._text(opening, colon)), _signed(self._text(colon, closing))

    def _counts_down(self, declared: _Brackets) -> bool:
        return not declared.colon or self.words[declared.colon + 1 : declared.closing] == ["0"]

    def _text(self, after: int, before: int) -> str:
        """On one line. The space at its end closes an escaped name."""
        inside = slice(after + 1, before)
        return "".join(map(add, self.spaces[inside], self.pieces[inside])).replace("\n", " ") + " "

    def _put(self, opening: int, closing: int, text: str) -> None:
        self.pieces[opening:closing] = [f"[{text}", *[""] * (closing - opening - 1)]

    def _brackets(self, at: int) -> list[_Brackets]:
        """The pairs of square brackets that follow this place."""
        found = []
        while self.words[opening := at + 1] == "[":
            at, colon, questions = opening + 1, None, 0
            closing = self._after(opening) - 1
            while at < closing:
                questions += (self.words[at] == "?") - (self.words[at] in (":", "+:", "-:"))
                colon = at if questions < 0 and not colon else colon
                at = self._after(at)
            found.append(_Brackets(opening, colon, at := closing))
        return found

    def _after(self, at: int) -> int:
        return after(self.words, at)

    def _before(self, at: int) -> int:
        """The place of the bracket that this one closes."""
        depth = 0
        for place in range(at, -1, -1):
            if (depth := depth + _DEPTH.get(self.words[place], 0)) >= 0:
                return place
        raise InputError(f"a `{self.words[at]}` is never opened: check that the file is complete")


def after(words: list[str], at: int) -> int:
    """The place after this token, or after the bracket that closes it."""
    depth = 0
    for place in range(at, len(words)):
        if (depth := depth + _DEPTH.get(words[place], 0)) <= 0:
            return place + 1
    raise InputError(f"a `{words[at]}` is never closed: check that the file is complete")


def _signed(expression: str) -> str:
    """Its value as a signed number. `1'sb0` and the braces leave it its own width and sign."""
    return f"$signed({{({expression}) < 1'sb0, {expression}}})"
