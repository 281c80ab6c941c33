"""Picks a design's top module, sets its parameters, and drops the modules that it does not use."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.program.verilog_text import NAME, STRING, TOKEN, after

#: A module with one instance of the top one, which takes its parameters as any instance does.
WRAPPER = "orpheus$wrapper"
_EDGE = re.compile(
    rf"{STRING}|\\\S+|(?<![\w$])(?:(?:macro)?module\s+(?:automatic\s+|static\s+)?({NAME})"
    rf"|(endmodule)(?![\w$])(?:\s*:\s*(?:{NAME}))?)"
)
_INSTANCE = re.compile(
    rf"{STRING}|(?:begin|end)\s*:\s*(?:{NAME})"
    rf"|({NAME})(?=\s*(?:#|(?!or\b)(?:{NAME})\s*[\[(]))|{NAME}"
)
_NO_PORTS = re.compile(r"\s*(\(\s*\))?\s*;")
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f_]+|0b[01_]+|[0-9][0-9_]*)", re.IGNORECASE)
_LITERAL = re.compile(
    r"-?(\d*'s?(b[01_]+|o[0-7_]+|d[0-9_]+|h[0-9a-f_]+)|\d+\.\d+(e[-+]?\d+)?|\d+e[-+]?\d+)",
    re.IGNORECASE | re.ASCII,
)
_MAX_DIGITS = 4000


class _Module(NamedTuple):
    start: int
    #: The place after its name.
    header: int
    end: int


class Top(NamedTuple):
    #: The design, with the wrapper at its end. Every line keeps its number.
    text: str
    #: The line where the top module starts.
    line: int
    #: The parameters that were given an integer.
    integers: dict[str, int]


def under_the_top(text: str, top: str | None, parameters: Mapping[str, Argument]) -> Top:
    modules = _modules(text)
    uses = {
        name: {_plain(each) for each in set(_INSTANCE.findall(text, start, end))} - {name}
        for name, (_, start, end) in modules.items()
        if len(modules) > 1
    }
    if top is None:
        # A module without ports is a test bench.
        designs = [n for n, each in modules.items() if not _NO_PORTS.match(text, each.header)]
        used = {each for name in designs for each in uses.get(name, ())}
        choices = [name for name in designs or modules if name not in used]
        top = choices[0] if len(choices) == 1 else None
    if top not in modules:
        listed = ", ".join(list(modules)[:20])
        raise InputError(f"name its top module with --arg top=NAME. Its modules are: {listed}")
    kept, waiting = set(), {top}
    while waiting:
        kept |= waiting
        waiting = {each for name in waiting for each in uses.get(name, ())} & modules.keys() - kept
    pieces, at = list[str](), 0
    for start, _, end in (each for name, each in modules.items() if name not in kept):
        pieces += text[at:start], "\n" * text.count("\n", start, at := end)
    declared = _parameters(text[modules[top].header : modules[top].end]) if parameters else {}
    for name in sorted(parameters.keys() - declared.keys()):
        takes = ", ".join(["cycles", "top", *list(declared)[:40]])
        raise InputError(f"module `{top}` has no parameter `{name}`; --arg takes {takes}")
    values = {name: _value(name, value, declared[name]) for name, value in parameters.items()}
    settings = ", ".join(f".\\{name} ({_spelled(value)})" for name, value in values.items())
    instance = f"\\{top} {f'#({settings})' * bool(values)} top();"
    return Top(
        "".join([*pieces, text[at:], f"\nmodule {WRAPPER}; {instance} endmodule\n"]),
        text.count("\n", 0, modules[top].start) + 1,
        {name: value for name, value in values.items() if isinstance(value, int)},
    )


def check_parameters(design: str, integers: Mapping[str, int]) -> None:
    """Verilog cuts a value down to its parameter's width, and says nothing. This reads RTLIL."""
    head = design.partition("\nattribute \\top 1\n")[2].partition("\n  wire ")[0]
    for name, width, digits in re.findall(r"(?m)^  parameter \\(\S+) (\d+)'s?([01]+)$", head):
        _check_width(name, integers.get(name, 0), max(int(width), len(digits)))
    for name in re.findall(r"(?m)^  parameter \\(\S+) -?\d+$", head):
        _check_width(name, integers.get(name, 0), 32)


def _check_width(name: str, value: int, width: int) -> None:
    if not -(2 ** (width - 1)) <= value < 2**width:
        raise InputError(f"parameter `{name}` has {width} bits, and {value} does not fit")


def _modules(text: str) -> dict[str, _Module]:
    modules, opening = {}, None
    for found in _EDGE.finditer(text):
        if found[1] and opening:
            break
        if found[1]:
            opening = found
        elif found[2] and opening:
            if (name := _plain(opening[1])) in modules:
                line = text.count("\n", 0, opening.start()) + 1
                raise InputError(f"line {line}: module `{name}` is defined twice: keep one")
            modules[name], opening = _Module(*opening.span(), found.end()), None
    if opening:
        raise InputError(f"`{_plain(opening[1])}` has no `endmodule`: check that it is complete")
    if not modules:
        raise InputError("it holds no module")
    return modules


def _plain(name: str) -> str:
    return name.removeprefix("\\")


def _parameters(module: str) -> dict[str, bool]:
    """Those that an instance can set, and whether each is a string."""
    words = [word for _, word in TOKEN.findall(module)]
    opening = words.index("#") + 1 if "#" in words else 0
    # Before the header's list, there can only be imports.
    is_header = opening == 1 or (opening > 0 and words[0] == "import")
    header = range(opening + 1, after(words, opening)) if is_header else range(0)
    found, at, is_open, name, is_string = {}, 0, False, "", False
    while at < len(words):
        word = words[at]
        if word in ("parameter", "localparam") or (header and at == header[0]):
            is_open = word != "localparam"
        is_string |= word == "string"
        if is_open and word in ("=", ",", ";", ")"):
            if name:
                found[name] = is_string or words[at + 1].startswith('"')
            while at < len(words) and words[at] not in (",", ";", ")"):
                at = after(words, at)
            is_open, name, is_string = words[at : at + 1] == [","], "", False
        elif is_open and re.match(NAME, word):
            name = _plain(word)
        at = at + 1 if at >= len(words) or (header and at == opening) else after(words, at)
    return found


def _value(name: str, value: Argument, is_string: bool) -> int | str:
    """An integer, or Verilog's spelling of anything else."""
    if isinstance(value, int):
        return int(value)
    text = str(value).strip()
    if is_string or re.fullmatch('".*"', text):
        if not re.fullmatch(r'"?[^"\\\x00-\x1f]*"?', text):
            raise InputError(f"the value of `{name}` has a quote or a backslash: leave it out")
        return '"{}"'.format(text.strip('"'))
    if _INTEGER.fullmatch(text) and len(text) <= _MAX_DIGITS:
        digits = text.replace("_", "").lower()
        if digits[-1] not in "xb" or digits.lstrip("+-")[2:]:
            return int(digits, 0 if re.match("[-+]?0[xb]", digits) else 10)
    if not _LITERAL.fullmatch(text):
        raise InputError(
            f"parameter `{name}` takes a number, such as 12, 0xff, 8'hff or 0.5, not {text!r:.40}"
        )
    return text


def _spelled(value: int | str) -> str:
    """An integer is signed and has at least 32 bits, as if it stood in the design."""
    if isinstance(value, str):
        return value
    width = max(32, (~value if value < 0 else value).bit_length() + 1)
    return f"{width}'sh{value % 2**width:x}"
