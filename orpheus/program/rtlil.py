"""Leaves Yosys no choice: rewrites its RTLIL so that every open value is 0.

Synthesis takes an unset register, an index out of range or a division by zero as "any value", and
optimises on that. The rewriting comes before any optimisation, while processes are still whole.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from orpheus.errors import InputError
from orpheus.program.netlist import DRIVEN_TWICE, ONE_CLOCK, REAL, TRI_STATE
from orpheus.program.verilog_text import CELL_START

#: A signal is its bits, lowest first. A bit is `name [place]`, or a constant such as `1'0`.
Signal = list[str]
_0, _1 = "1'0", "1'1"
_MODULE = re.compile(r"^module .*?^(?=end$)", re.MULTILINE | re.DOTALL)
_SOURCE = r"(?m:^)(?:  attribute \\src (.*)\n(?:  attribute .*\n)*)?"
_BODY = r"((?:    .*\n)*)  end\n"
_OPEN_CELL = re.compile(
    rf"{_SOURCE}  cell (\$(?:div|mod|shiftx|memrd|eqx?|nex?))(?:floor|_v2)? \S+\n{_BODY}"
)
_BEYOND_GATES = re.compile(
    r"\n  (?:process|memory|cell \$(?!(?:and|or|xor|xnor|not|pos|mux|lut|scopeinfo|_\w+_) ))"
)
_OPERATOR = re.compile(
    r"  attribute \\src (.*)\n  cell \$(?:add|sub|mul|div|mod|pow|[lg][te]|eq|ne|logic_\w+) "
)
_PROCESS = re.compile(rf"{_SOURCE}  process \S+\n{_BODY}")
_WIRE = re.compile(r"^((?:  attribute .*\n)*)  wire (?:width (\d+) )?(?:.* )?(\S+)$", re.MULTILINE)
_CHUNK = re.compile(r"([\\$]\S*)(?: \[(\d+)(?::(\d+))?\])?|(\d+)'s?([01xz-]*)|(-?\d+)")
#: Splits `update A B` or `connect A B` after A.
_PAIR = r"(\{ .*?\}|\S+(?: \[[\d:]+\])?) (.*)"
_ADDRESS = re.compile(
    r"^ +(?:assign|connect) (\S*\$mem2reg_\S*_ADDR\S*) ((\S+) \[(?:\d+:)?0\])$", re.M
)


class _Reset(NamedTuple):
    is_active: Signal
    #: What it gives to each bit of the process's registers.
    values: dict[str, str]


def is_of_gates(design: str) -> bool:
    """Whether it has bitwise logic and Yosys's single cells alone, and so nothing open."""
    return not _BEYOND_GATES.search(design)


def with_nothing_open(design: str) -> str:
    if is_of_gates(design):
        design = _with_the_cells_starts(design)
    else:
        design = _MODULE.sub(lambda found: _Module(_unshared(found[0])).rewritten(), design)
    if re.search(r"\n +(?:connect|assign|update|switch|case|memwr) .*(?<= )\d+'[01x-]*z", design):
        raise InputError(TRI_STATE)
    return design


def check_reals(log: str, design: str) -> None:
    """Yosys rounds a real operand before it computes, and a simulator rounds the result."""
    rounded = set(map(int, re.findall(r"design:(\d+): Warning: converting real value", log)))
    for source in _OPERATOR.findall(design) if rounded else ():
        first, last = map(int, re.findall(r"[:-](\d+)\.", source)[:2])
        if rounded.intersection(range(first, last + 1)):
            raise InputError(REAL.format(first))


def _with_the_cells_starts(text: str) -> str:
    """A register's start value moves to the flip-flop that is made for it."""
    text = re.sub(r"\n  attribute \\init .*", "", text)
    return text.replace(f"  attribute \\{CELL_START} ", "  attribute \\init ")


def _unshared(module: str) -> str:
    """Without the variables that several blocks write and none reads, such as a loop's counter."""
    writes = (re.findall(r"update (\\\S+)", body) for _, body in _PROCESS.findall(module))
    for name, blocks in Counter(name for names in writes for name in set(names)).items():
        if blocks > 1:
            # A block keeps its passing values of `\i` in wires such as `$1\i[31:0]`.
            own = rf"(?:\$\d+{re.escape(name)}\[\S+|{re.escape(name)})(?=\s)"
            rest = re.sub(rf"(?m)^(?: +assign| +update|  connect) {own}.*\n", "", module)
            if not re.search(rf"(?m)^(?!  wire (?!.*put \d)).*(?<!    connect) {own}", rest):
                module = rest
    return module


class _Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.widths: dict[str, int] = {}
        self.starts: dict[str, str] = {}
        self.new_wires: list[str] = []
        self.new_cells: list[str] = []
        self.registers: set[str] = set()
        for attributes, width, name in _WIRE.findall(text):
            self.widths[name] = int(width or 1)
            if start := re.search(r"attribute \\init (.*)", attributes):
                self.starts |= zip(self.bits(name), self.bits(start[1]), strict=False)
        #: Yosys cuts short the addresses of an array that it keeps in registers. These are whole.
        self.addresses = {
            short: whole for *shorts, whole in _ADDRESS.findall(text) for short in shorts
        }
        self._aliases: dict[str, str] | None = None

    def rewritten(self) -> str:
        self._tie_unwritten_words()
        text = _with_the_cells_starts(self.text)
        text = _PROCESS.sub(self._process, _OPEN_CELL.sub(self._cell, text))
        head, _, rest = text.partition("\n")
        return "".join((head, "\n", *self.new_wires, rest, *self.new_cells))

    def _cell(self, found: re.Match[str]) -> str:
        source, kind, body = found.groups()
        pins = dict(re.findall(r"(?:connect|parameter) \\(\w+) (.*)", body))
        if kind == "$shiftx":
            text = found[0].replace("cell $shiftx", "cell $shift")
            return text.replace("\\A_SIGNED 1", "\\A_SIGNED 0")
        if kind == "$memrd":
            name = re.escape(pins["MEMID"][1:-1].replace("\\\\", "\\"))
            memory = re.findall(
                rf"(?m)^  memory .*size (\d+) (?:offset (-?\d+) )?{name}$", self.text
            )
            size, first = (int(number or 0) for number in memory[0])
            address = self.bits(pins["ADDR"])
            from_first = self.compare("$ge", address, self.bits(str(first)))
            is_inside = self.mux(
                [_0], self.compare("$lt", address, self.bits(str(first + size))), from_first
            )
            # Its enable is an x that must not become 0.
            cell = found[0].replace("\\EN 1'x", "\\EN 1'1")
            return self._only_if(is_inside, cell, "DATA", pins["DATA"])
        if kind in ("$div", "$mod"):
            is_defined = self.compare("$ne", self.bits(pins["B"]), [_0])
            return self._only_if(is_defined, found[0], "Y", pins["Y"])
        if not {"1'x", "1'z"} & {*self.bits(pins["A"]), *self.bits(pins["B"])}:
            return found[0]
        if kind in ("$eq", "$ne"):
            raise InputError(f"{_line(source)}`==` and `!=` never match an x or a z: use `casez`")
        # No wire is ever x or z, so `===` with one is false.
        result = self.bits(pins["Y"])
        self.connect(result, [_1 if kind == "$nex" else _0, *[_0] * (len(result) - 1)])
        return ""

    def _only_if(self, condition: Signal, cell: str, pin: str, output: str) -> str:
        """The cell, with an output of 0 unless the condition holds."""
        result = self.bits(output)
        raw = self.wire(len(result))
        self.connect(result, self.mux([_0] * len(result), raw, condition))
        return cell.replace(f"connect \\{pin} {output}\n", f"connect \\{pin} {_spelled(raw)}\n")

    def _tie_unwritten_words(self) -> None:
        """An array that became registers may have words that nothing assigns."""
        arrays = set(re.findall(r"\$mem2reg_rd\$(\\\S+?)\$", self.text))
        words = [name for name in self.widths if name.rpartition("[")[0] in arrays]
        if not words:
            return
        targets = [
            left for left, _ in re.findall(rf"(?m)^(?: +update|  connect) {_PAIR}", self.text)
        ]
        for body in re.findall(rf"  cell (?:\\|\$paramod).*\n{_BODY}", self.text):
            targets += re.findall(r"connect \S+ (.*)", body)
        driven = {bit for target in targets for bit in self.bits(target)}
        unwritten = [bit for name in words for bit in self.bits(name) if bit not in driven]
        self.connect(unwritten, [_0] * len(unwritten))

    def _process(self, found: re.Match[str]) -> str:
        source, body = found.groups()
        cases, *rules = re.split(r"(?m)^(?=    sync )", body)
        if not any(rule.startswith(("    sync always", "    sync init")) for rule in rules):
            self._registers(rules, source)
            rules = [re.sub(r"(?m)^      update .*\n", "", rule) for rule in rules]
        head = found[0].removesuffix(f"{body}  end\n")
        return "".join((head, *self._cases(cases), *rules, "  end\n"))

    def _cases(self, text: str) -> list[str]:
        """With whole addresses, and without the items of a `case` that match only x or z."""
        lines: list[str] = []
        padding: dict[int, int] = {}
        dropped = None
        for line in text.splitlines():
            word, _, rest = line.strip().partition(" ")
            depth = line.index(word)
            if dropped is not None and depth > dropped:
                continue
            dropped = None
            if word == "switch":
                whole = self.addresses.get(rest, rest)
                padding[depth + 2] = len(self.bits(whole)) - len(self.bits(rest))
                rest = whole
            elif word == "case" and rest:
                items = [self.bits(item) + [_0] * padding[depth] for item in rest.split(" , ")]
                # A `?` beside a signal's bits has stayed a z, which leads to a refusal.
                items = [item for item in items if not _matches_nothing(item)]
                rest = " , ".join(map(_spelled, items))
                if not items:
                    dropped = depth
                    while lines[-1].startswith(" " * depth + "attribute"):
                        lines.pop()
                    continue
            lines.append(f"{' ' * depth}{word} {rest}\n")
        return lines

    def _registers(self, rules: Sequence[str], source: str | None) -> None:
        """Plain flip-flops, each with a start value, and multiplexers for asynchronous resets."""
        clocks, resets = [], []
        for rule in rules:
            _, event, *words = rule.partition("\n")[0].split()
            trigger = self.bits(" ".join(words))
            pairs = re.findall(rf"(?m)^      update {_PAIR}", rule)
            values = {q: d for pair in pairs for q, d in zip(*map(self.bits, pair), strict=True)}
            if event in ("high", "low"):
                resets.append(_Reset(trigger if event == "high" else self.inverse(trigger), values))
            else:
                clocks.append((event, trigger, values))
        if len(clocks) != 1 or clocks[0][0] not in ("posedge", "negedge"):
            raise InputError(_line(source) + ONE_CLOCK)
        ((edge, clock, following),) = clocks
        if not (outputs := list(following)):
            return
        for bit in sorted(self.registers.intersection(outputs)):
            raise InputError(_line(source) + DRIVEN_TWICE.format(bit[1:].rpartition(" ")[0]))
        self.registers.update(outputs)

        def flip_flops(data: Signal, stored: Signal) -> None:
            parameters = {"WIDTH": len(data), "CLK_POLARITY": _1 if edge == "posedge" else _0}
            self.cell("$dff", parameters, {"CLK": clock, "D": data, "Q": stored}, source)

        stored = self.wire(len(outputs), [_1 if self.starts.get(q) == _1 else _0 for q in outputs])
        own = dict(zip(outputs, stored, strict=True))
        loads = [[self._loaded(reset.values[q], own, source) for q in outputs] for reset in resets]

        def under_reset(data: Signal) -> Signal:
            for reset, load in zip(resets[::-1], loads[::-1], strict=True):
                data = self.mux(data, load, reset.is_active)
            return data

        flip_flops(under_reset(list(following.values())), stored)
        visible = under_reset(stored)
        is_steady = all(
            b == s or b[0] == "1" for load in loads for b, s in zip(load, stored, strict=True)
        )
        if len(resets) > 1 or not is_steady:
            # Between clock edges a simulator runs the block only when a reset begins.
            begins = [_0]
            for reset in resets:
                flip_flops(reset.is_active, was_active := self.wire(1, [_0]))
                begins = self.mux(self.mux(reset.is_active, [_0], was_active), [_1], begins)
            visible = self.mux(stored, visible, begins)
        self.connect(outputs, visible)

    def _loaded(self, bit: str, own: dict[str, str], source: str | None) -> str:
        """What a reset gives to a register: a constant, an input, or a value from before it."""
        if self._aliases is None:
            pairs = re.findall(rf"(?m)^  connect {_PAIR}", self.text)
            self._aliases = {a: b for p in pairs for a, b in zip(*map(self.bits, p), strict=True)}
            self._inputs = set(re.findall(r"(?m)^  wire .*input \d+ (?:signed )?(\S+)$", self.text))
        for _ in self._aliases:
            if bit not in self._aliases:
                break
            bit = self._aliases[bit]
        if bit in own or bit[0] == "1" or bit.rpartition(" ")[0] in self._inputs:
            return own.get(bit, bit)
        raise InputError(
            f"{_line(source)}an asynchronous reset loads a computed value, which races with the "
            "reset in a simulator: load a constant, or make the reset synchronous"
        )

    def bits(self, signal: str) -> Signal:
        bits: Signal = []
        for name, high, low, width, digits, integer in _CHUNK.findall(signal)[::-1]:
            if name:
                first, last = (int(low or high), int(high)) if high else (0, self.widths[name] - 1)
                bits += (f"{name} [{place}]" for place in range(first, last + 1))
            else:
                if integer:
                    digits = f"{int(integer) % 2**32:032b}"
                digits = digits.rjust(int(width or 32), digits[:1].replace("1", "0") or "0")
                bits += (f"1'{digit}" for digit in digits[::-1])
        return bits

    def wire(self, width: int, start: Signal | None = None) -> Signal:
        name = f"$defined${len(self.new_wires)}"
        attribute = f"  attribute \\init {_spelled(start)}\n" if start else ""
        self.new_wires.append(f"{attribute}  wire width {width} {name}\n")
        self.widths[name] = width
        return self.bits(name)

    def connect(self, target: Signal, value: Signal) -> None:
        self.new_cells.append(f"  connect {_spelled(target)} {_spelled(value)}\n")

    def cell(
        self,
        kind: str,
        parameters: dict[str, object],
        pins: dict[str, Signal],
        source: str | None = None,
    ) -> None:
        lines = [f"attribute \\src {source}"] if source else []
        lines.append(f"cell {kind} $defined$cell{len(self.new_cells)}")
        lines += (f"parameter \\{name} {value}" for name, value in parameters.items())
        lines += (f"connect \\{pin} {_spelled(signal)}" for pin, signal in pins.items())
        self.new_cells.append("\n".join((*lines, "end\n")))

    def mux(self, if_0: Signal, if_1: Signal, select: Signal) -> Signal:
        result = self.wire(len(if_0))
        self.cell("$mux", {"WIDTH": len(result)}, {"A": if_0, "B": if_1, "S": select, "Y": result})
        return result

    def inverse(self, bit: Signal) -> Signal:
        return self.mux([_1], [_0], bit)

    def compare(self, kind: str, left: Signal, right: Signal) -> Signal:
        widths = {"A_WIDTH": len(left), "B_WIDTH": len(right), "Y_WIDTH": 1}
        pins = {"A": left, "B": right, "Y": self.wire(1)}
        self.cell(kind, {"A_SIGNED": 0, "B_SIGNED": 0, **widths}, pins)
        return pins["Y"]


def _matches_nothing(item: Signal) -> bool:
    return "1'x" in item or ("1'z" in item and all(bit[0] == "1" for bit in item))


def _spelled(signal: Signal) -> str:
    if signal and all(bit[0] == "1" for bit in signal):
        return f"{len(signal)}'" + "".join(bit[2] for bit in signal[::-1])
    return f"{{ {' '.join(signal[::-1])} }}"


def _line(source: str | None) -> str:
    found = re.search(r":(\d+)\.", source or "")
    return f"line {found[1]}: " if found else ""
