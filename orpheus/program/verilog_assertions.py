"""Takes out what only checks a design: assertions, and the declarations that serve them.

Yosys reads few of their forms. Every line keeps its number.
"""

import re
from operator import add

from orpheus.errors import InputError
from orpheus.program.verilog_text import NAME, TOKEN, after

_ASSERTIONS = {"assert", "assume", "cover", "restrict"}
_DECLARATIONS = {
    "property": "endproperty",
    "sequence": "endsequence",
    "covergroup": "endgroup",
    "clocking": "endclocking",
}
_CASES = {"case", "casex", "casez"}
_BEFORE_A_STATEMENT = {*";:)*", "begin", "else", "initial", "always", "generate"}
_ANY = re.compile(rf"\b({'|'.join([*_ASSERTIONS, *_DECLARATIONS.values(), 'final', 'iff'])})\b")


def without_assertions(text: str, is_systemverilog: bool) -> str:
    return _Remover(text, is_systemverilog).removed() if _ANY.search(text) else text


class _Remover:
    def __init__(self, text: str, is_systemverilog: bool) -> None:
        pairs = TOKEN.findall(text.rstrip())
        self.spaces, self.pieces = [space for space, _ in pairs], [word for _, word in pairs]
        self.words: list[str] = [*self.pieces, "", "", ""]
        self.is_systemverilog = is_systemverilog
        #: Verilog reserves none of these words, so a design may have a task `cover`.
        declared = (
            self.words[at + 1 + (self.words[at + 1] == "automatic")]
            for at, word in enumerate(self.pieces)
            if word in ("module", "task")
        )
        self.assertions = _ASSERTIONS.difference(declared)

    def removed(self) -> str:
        at, blocks, words, present = 0, [""], self.words, set(self.words)
        while word := words[at]:
            end = at + 1
            if word == "begin" or word in _CASES:
                blocks.append(word)
            elif word in ("end", "endcase") and blocks[1:]:
                blocks.pop()
            elif word in self.assertions and self._starts_an_assertion(at):
                end = self._assertion(at, blocks[-1] in _CASES)
            elif _DECLARATIONS.get(word) in present:
                end = self._past(_DECLARATIONS[word], at)
                end = self._drop(at - (words[at - 1] in ("default", "global")), self._label(end))
            elif words[at : at + 3] == ["default", "disable", "iff"]:
                end = self._drop(at, self._past(";", at))
            elif word == "final" and self.is_systemverilog:
                end = self._drop(at, self._statement(at + 1)[0])
            at = end
        return "".join(map(add, self.spaces, self.pieces)) + "\n"

    def _starts_an_assertion(self, at: int) -> bool:
        before = self.words[at - 1]
        return self.words[at + 1] in ("(", "#", "property", "sequence", "final") and (
            self.is_systemverilog or before in _BEFORE_A_STATEMENT or before.startswith("end")
        )

    def _assertion(self, at: int, is_in_a_case: bool) -> int:
        """Returns the place to go on from."""
        words = self.words
        # In a `case`, a name before a colon is an item, unless another colon comes before it.
        is_labelled = words[at - 1] == ":" and (not is_in_a_case or words[at - 3] in (":", "else"))
        start, actions = at - 2 * is_labelled, after(words, self._past("(", at) - 1)
        end, is_idle = (actions, True) if words[actions] == "else" else self._statement(actions)
        if words[end] == "else" and words[actions] != ";":
            end, is_also_idle = self._statement(end + 1)
            is_idle &= is_also_idle
        if is_idle:
            self._drop(start, end)
            self.pieces[at] = ";"
            return end
        if words[at + 1] != "(":
            line = "".join(self.spaces[: at + 1]).count("\n") + 1
            raise InputError(
                f"line {line}: this assertion acts on the design when it holds or fails: do that "
                "with an `if` in an `always` block"
            )
        # Its actions are a part of the circuit.
        self._drop(start, at)
        self.pieces[at] = "if"
        self.pieces[actions - 1] = ");" if words[actions] == "else" else ")"
        return actions

    def _statement(self, at: int) -> tuple[int, bool]:
        """The place after it, and whether it does no more than call system tasks."""
        word = self.words[at]
        if word == "begin":
            at, is_idle = self._label(at + 1), True
            while self.words[at] != "end":
                at, is_also_idle = self._statement(at)
                is_idle &= is_also_idle
            return self._label(at + 1), is_idle
        if word in ("if", "for"):
            at, is_idle = self._statement(after(self.words, at + 1))
            if word == "if" and self.words[at] == "else":
                at, is_also_idle = self._statement(at + 1)
                is_idle &= is_also_idle
            return at, is_idle
        if word in _CASES:
            return self._past("endcase", at), False
        return self._past(";", at), word == ";" or (word[:1] == "$" and "readmem" not in word)

    def _label(self, at: int) -> int:
        return at + 2 if self.words[at] == ":" and re.match(NAME, self.words[at + 1]) else at

    def _past(self, word: str, at: int) -> int:
        try:
            return self.words.index(word, at) + 1
        except ValueError:
            raise InputError(f"a `{word}` is missing: check that the file is complete") from None

    def _drop(self, start: int, end: int) -> int:
        self.pieces[start:end] = [""] * (end - start)
        return end
