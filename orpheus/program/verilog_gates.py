"""A short cut for flat Verilog that is gates and wires alone, as tools write large netlists.

Every operand must have its result's width, so Verilog's rules of extension never apply. Anything
else, and any fault, is left to Yosys, which takes ten times as long.
"""

import re
from functools import reduce

from orpheus.errors import InputError
from orpheus.program.graph import MAX_NODES
from orpheus.program.netlist import AND, BUFFER, MUX, NOT, ONE, OR, XOR, ZERO, Gate, Netlist
from orpheus.program.yosys_cells import GATES, PINS

_TOKEN = re.compile(r"\\\S+|[\w$']+|~\^|\^~|\S")
_CONSTANT = re.compile(r"([1-9]\d{0,3})'([bdh])([0-9a-f]+)")
_XNOR = GATES["$_XNOR_"]
#: With their precedence.
_OPERATORS = {"|": (1, OR), "^": (2, XOR), "~^": (2, _XNOR), "^~": (2, _XNOR), "&": (3, AND)}
#: Each primitive's operation, and whether its result is inverted.
_PRIMITIVES = {"and": (AND, 0), "or": (OR, 0), "xor": (XOR, 0), "buf": (BUFFER, 0)}
_PRIMITIVES |= {"nand": (AND, 1), "nor": (OR, 1), "xnor": (XOR, 1), "not": (BUFFER, 1)}
_DIRECTIONS = ("input", "output")


def read_gates(text: str, top: str | None) -> Netlist | None:
    """Of a text without hints. None unless it is such a netlist, and has no fault."""
    try:
        return _Reader(text).module(top)
    except (ValueError, LookupError, RecursionError, InputError):
        return None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


class _Reader:
    """A signal is its wires, lowest first."""

    def __init__(self, text: str) -> None:
        #: The next one is last.
        self.words: list[str] = _TOKEN.findall(text)[::-1]
        self.netlist = Netlist(gates={0: Gate(ZERO), 1: Gate(ONE)})
        #: Each name's wires by their index, which is None for a single wire.
        self.signals: dict[str, dict[int | None, int]] = {}
        self.directions: dict[str, str] = {}

    def module(self, top: str | None) -> Netlist:
        self._expect("module")
        _require(top in (self._name(), None))
        self._expect("(")
        ports = []
        while self.words[-1] in _DIRECTIONS:
            ports += self._declaration(self.words.pop())
        while not self.directions and (not ports or self._takes(",")):
            ports.append(self._name())
        self._expect(")", ";")
        while (word := self.words.pop()) != "endmodule":
            if word in ("wire", *_DIRECTIONS):
                self._declaration(word)
            else:
                self._item(word)
                while self._takes(","):
                    self._item(word)
            self._expect(";")
        _require(not self.words and sorted(ports) == sorted(self.directions))
        for name in ports:
            is_input = self.directions[name] == "input"
            side = self.netlist.inputs if is_input else self.netlist.outputs
            side[name] = list(self.signals[name].values())
        self.netlist.ordered()
        return self.netlist

    def _declaration(self, kind: str) -> list[str]:
        self._takes("wire")
        is_signed, indices, names = self._takes("signed"), list[int | None]([None]), list[str]()
        if self._takes("["):
            indices = [*self._indices()]
        while not names or (self._takes(",") and self.words[-1] not in _DIRECTIONS):
            names.append(name := self._name())
            if name not in self.signals:
                self.signals[name] = own = {}
                for index in indices:
                    own[index] = wire = len(self.netlist.names) + 2
                    self.netlist.names[wire] = name if index is None else f"{name}[{index}]"
            _require(list(self.signals[name]) == indices and len(self.netlist.names) < MAX_NODES)
            _require(kind == "wire" or self.directions.setdefault(name, kind) == kind)
            self.netlist.signed.update([name] * is_signed)
            if kind == "wire" and self._takes("="):
                self._drive(list(self.signals[name].values()), self._expression())
        return names

    def _item(self, kind: str) -> None:
        if kind == "assign":
            target = self._operand()
            self._expect("=")
            self._drive(target, self._expression())
            return
        if not self._takes("("):
            self._name()
            self._expect("(")
        if kind in _PRIMITIVES:
            values, is_inverted = _PRIMITIVES[kind]
            (output,), *inputs = self._list(")")
            _require(inputs and (values != BUFFER or len(inputs) == 1))
            wire = reduce(lambda a, b: self.netlist.add(values, a, b), (bit for (bit,) in inputs))
            if is_inverted and inputs[1:]:
                inverse = tuple(1 - value for value in values)
                self.netlist.gates[wire] = Gate(inverse, self.netlist.gates[wire].operands)
            elif is_inverted:
                wire = self.netlist.add(NOT, wire)
        else:
            cell, pins = kind.removeprefix("\\"), dict[str, int]()
            while not pins or self._takes(","):
                self._expect(".")
                _require((pin := self.words.pop()) not in pins)
                self._expect("(")
                ((pins[pin],),) = self._list(")")
            self._expect(")")
            output = pins.pop("Y")
            _require(cell != kind and len(pins) == len(PINS[cell]))
            wire = self.netlist.add(GATES[cell], *(pins[pin] for pin in PINS[cell]))
        self._drive([output], [wire])

    def _drive(self, target: list[int], value: list[int]) -> None:
        gates = self.netlist.gates
        for wire, source in zip(target, value, strict=True):
            _require(wire not in gates)
            # A gate of an expression has no other reader, so it takes the target's name.
            gates[wire] = gates.pop(source) if source < 0 else Gate(BUFFER, (source,))

    def _expression(self, least: int = 0) -> list[int]:
        value = self._operand()
        while self.words[-1] in _OPERATORS and _OPERATORS[self.words[-1]][0] > least:
            level, values = _OPERATORS[self.words.pop()]
            pairs = zip(value, self._expression(level), strict=True)
            value = [self.netlist.add(values, a, b) for a, b in pairs]
        if not least and self._takes("?"):
            (select,), one = value, self._expression()
            self._expect(":")
            pairs = zip(self._expression(), one, strict=True)
            value = [self.netlist.add(MUX, a, b, select) for a, b in pairs]
        return value

    def _operand(self) -> list[int]:
        if (word := self.words.pop()) == "~":
            return [self.netlist.add(NOT, wire) for wire in self._operand()]
        if word == "(":
            (value,) = self._list(")")
            return value
        if word == "{":
            return [wire for part in self._list("}")[::-1] for wire in part]
        if word[0].isdecimal() and (found := _CONSTANT.fullmatch(word)):
            number = int(found[3], {"b": 2, "d": 10, "h": 16}[found[2]])
            return [number >> place & 1 for place in range(int(found[1]))]
        own = self.signals[word.removeprefix("\\")]
        if not self._takes("["):
            return list(own.values())
        wires = [own[index] for index in self._indices()]
        _require(wires[0] <= wires[-1])
        return wires

    def _indices(self) -> range:
        left = right = int(self.words.pop())
        if self._takes(":"):
            right = int(self.words.pop())
        self._expect("]")
        _require(abs(left - right) < MAX_NODES)
        return range(right, left + 1) if left >= right else range(right, left - 1, -1)

    def _list(self, closing: str) -> list[list[int]]:
        values = [self._expression()]
        while self._takes(","):
            values.append(self._expression())
        self._expect(closing)
        return values

    def _name(self) -> str:
        word = self.words.pop()
        _require(word[0].isalpha() or word[0] in "_\\")
        return word.removeprefix("\\")

    def _takes(self, word: str) -> bool:
        return self.words[-1] == word and bool(self.words.pop())

    def _expect(self, *words: str) -> None:
        for word in words:
            _require(self.words.pop() == word)
