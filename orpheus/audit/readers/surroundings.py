"""What a file, or the project around it, says of a set without giving it a field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from orpheus.audit.readers.comments import without_comments
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.record import Cell, Record
from orpheus.audit.readers.remarks import OTHER_SECRET, Remark

_BITS = r"(16|32|64|128)"
_WORD = rf"\b(?:c_|__)?(?:u?int_?|uint_t|word|u|i){_BITS}(?:_t)?\b"
_ALIAS = r"\b\w{0,20}(?:torus|scalar)(?:_?t|_?type|_?element)?\b"
_POWER = rf"(?:2 ?(?:\^|\*\*) ?[{{(]?|1\w{{0,3}} ?<< ?){_BITS}\b"
_OF_A_WORD = r"(?:(?:word|bit|int|integer|coeff?|coefficient|element|ciphertext|ct)_?)"
_MODULO = rf"\bmod(?:ulo)? {_POWER}"
#: These say how wide the torus is.
_WIDTH = re.compile(
    "|".join(
        [
            rf"torus[ _]?{_BITS}(?!\d)",
            rf"torus\W{{1,4}}(?:(?:of|is|has|with|in|on|over) )?{_BITS}[- ]bit",
            rf"\b{_BITS}[- ]bits? (?:(?!plain|mess|secur)\w+ )?(?:tor[ui]|ciphert|coeff|modulus)",
            rf"torus[^\n;=]{{0,30}}[=:]\W{{0,3}}(?:\w+(?:::|\.))?{_WORD}",
            rf"{_ALIAS}(?: ?: ?&?str)?\W{{1,6}}(?:\w+(?:::|\.|<))*{_WORD}",
            rf"typedef [\w:]*?{_WORD} +{_ALIAS}",
            rf"lwe\w{{0,40}}(?:::)?[<\[](?:Vec<)?{_WORD}",
            rf"(?:\bq ?= ?|\b(?:the|ciphertext) modulus (?:is |of )?|\bZ_?[{{/(]){_POWER}",
            rf"\b(?:all|everything|ciphertexts?|torus|coefficients)\b[^\n.]{{0,30}}{_MODULO}",
            rf"\b(?:torus_?(?:bits|width|size)|log2?_?q|q_?bits)(?: ?: ?\w+)?\W{{1,4}}{_BITS}\b",
        ]
    ),
    re.IGNORECASE,
)
#: These may, or may be about the data.
_WORD_SIZE = re.compile(
    "|".join(
        [
            rf"\b{_BITS}[- ]bits? (?:\w+ )?(?:words?|integers?|arithmetic|values|samples?)\b",
            rf"\b(?:{_OF_A_WORD}?(?:bits|width)|{_OF_A_WORD}size)(?: ?: ?\w+)?[ =]{{1,3}}{_BITS}\b",
            rf"(?:\b{_OF_A_WORD}(?:t|type)?|dtype)(?: ?: ?&?str)?[ =:\"']{{2,4}}(?:\w+\.)?{_WORD}"
            r"(?! ?[,)=])",
            rf"dtype\W{{1,4}}(?:\w+\.)?{_WORD}",
            rf"{_WORD}[^\n;(]{{0,20}}\b(?:torus|mask|coef\w*|ciphertexts?)\b",
            rf"{_WORD};[ /*]+(?:\w+ ){{0,2}}torus\b",
            # A ciphertext's mask is named a.
            rf"{_WORD}[ *&>]+a\b|\ba:? (?:Vec<|\[\]?){_WORD}",
            _MODULO,
        ]
    ),
    re.IGNORECASE,
)
_SPLITS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_OF_A_KEY = re.compile(r"secret|\bkey|\bsk\b|lwe", re.IGNORECASE)
#: tfhe-rs's two APIs over shortint, by the names that their users cannot avoid.
_APIS = {
    "high-level": re.compile(
        r"\bFhe(?:Uint\d+|Int\d+|Uint|Int|Bool|AsciiString)\b|\bfhe_u?int\d+_\w+"
        r"|\b(?:Tfhe)?ConfigBuilder\b"
    ),
    "integer": re.compile(
        r"\btfhe::(?:\{[^;]{0,400}?)?\binteger\b|\bgen_keys_(?:radix|crt)\b"
        r"|\b(?:Signed)?(?:Radix|Crt)(?:ClientKey|Ciphertext)\b"
    ),
}
#: A file with none of these words is not searched.
SIGNS_AROUND_A_SET = re.compile(
    r"torus|lwe|fhe|ciphertext|secret|sparse|hamming|ternary|log2?_?q\b", re.IGNORECASE
)
_PROSE = (".md", ".markdown", ".tex", ".txt", ".rst")


@dataclass
class Surroundings:
    #: By log2 q, the place that says so, and those that only hint at it.
    widths: dict[int, str] = field(default_factory=dict)
    word_sizes: dict[int, str] = field(default_factory=dict)
    #: Lines that speak of a secret which is not uniform binary.
    secrets: list[Remark] = field(default_factory=list)
    #: By each of `_APIS` that the code uses, the name that shows it and its place.
    apis: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, text: str, path: Path) -> "Surroundings":
        hinted = {bits: at for bits, at in _widths(_WORD_SIZE, text, path) if bits == 32}
        found = cls(dict(_widths(_WIDTH, text, path)), hinted)
        for number, line in enumerate(_SPLITS.sub(" ", text).split("\n"), 1):
            if OTHER_SECRET.search(line) and _OF_A_KEY.search(line):
                found.secrets.append(Remark(f"{path}, line {number}", line))
        if path.suffix not in _PROSE and any(sign.search(text) for sign in _APIS.values()):
            code, _ = without_comments(text, path)
            for api, sign in _APIS.items():
                # A type says more to a reader than the builder does.
                if used := min(sign.finditer(code), key=lambda x: "Config" in x[0], default=None):
                    name = re.findall(r"\w+", used[0])[-1]
                    found.apis[api] = f"{name} ({_place(path, code, used.start())})"
        return found

    def add(self, other: "Surroundings") -> None:
        """Takes in another file of the project. Its word sizes are too far from any set."""
        self.widths, self.apis = other.widths | self.widths, other.apis | self.apis
        self.secrets += other.secrets


def take_modulus(record: Record, own: Surroundings, project: Surroundings, hints: Hints) -> None:
    """For a set that gives none. One width in its own file is taken, and any other is tried."""
    given = record.cells.get("log2_q")
    is_library_default = given is not None and given.label.endswith("'s log2_q")
    if record.gives("q") and not is_library_default:
        return
    if hints.log2_q is not None:
        record.cells["log2_q"] = Cell("log2_q", hints.log2_q)
        record.assumptions.append(f"q = 2^{hints.log2_q}, as asked")
    elif len(own.widths) == 1 and not is_library_default:
        ((bits, place),) = own.widths.items()
        record.cells["log2_q"] = Cell("log2_q", bits)
        record.assumptions.append(f"q = 2^{bits}, as {place} says")
    else:
        record.widths = [
            *(own.widths if is_library_default else own.widths | own.word_sizes | project.widths)
        ]


def _widths(sign: re.Pattern[str], text: str, path: Path) -> Iterator[tuple[int, str]]:
    first: dict[int, int] = {}
    # The bit mask 0xffffffff implies 32-bit words.
    text = re.sub(r"(?i)\b0xffff_?ffff(?:u|u32)?\b", "32-bit words", text)
    for match in sign.finditer(text):
        first.setdefault(int(next(filter(None, match.groups()))), match.start())
    return ((bits, _place(path, text, at)) for bits, at in first.items())


def _place(path: Path, text: str, position: int) -> str:
    line = text.count("\n", 0, position) + 1
    return f"{path}, line {line}"
