"""Seeded random designs, each in two texts: as a user writes it, and for a simulator.

A simulator's text differs only in `«…»`, where it takes an unset register or an x as 0.
"""

import re
from random import Random

from icarus import Pin

MAX_WIDTH = 8
KNOWN = "".join(
    f"function {sign} [{width - 1}:0] known_{sign}{width}(input [{width - 1}:0] v); integer b;\n"
    f"  for (b = 0; b < {width}; b = b + 1) known_{sign}{width}[b] = v[b] === 1'b1;\nendfunction\n"
    for width in range(1, MAX_WIDTH + 1)
    for sign in ("", "signed")
)
IN_ROW = """function integer in_row(input integer index, low, high);
  in_row = index >= low && index <= high ? index : 1000;
endfunction
"""
BINARY = "+ - * & | ^ ~^ < <= > >= == != === !== && || + -".split()  # noqa: SIM905
HINTS = [
    *[("", "")] * 3,
    *((f"(* {hint} *)", "") for hint in ("parallel_case", "full_case", "full_case, parallel_case")),
    ("", "// synopsys parallel_case full_case"),
    ("", "/* synthesis parallel_case */"),
    *((word, "") for word in ("unique", "unique0", "priority")),
]


class Design:
    def __init__(self, seed, parts=6):
        self.random = random = Random(seed)
        self.inputs = [self.pin(f"in{n}") for n in range(4)]
        self.outputs, self.ports, self.lines, self.modules = [], ["input clk"], [], []
        #: What an expression may read: each signal with its range, and each memory with its ranges.
        self.signals, self.memories = [], []
        for pin in self.inputs:
            self.ports.append(f"input {self.declare(pin)}")
        self.inputs += [Pin("reset", 1), Pin("reset_n", 1)]
        self.ports.append("input reset, reset_n")
        self.idle_clock = int(random.random() < 0.2)
        self.edge = "negedge clk" if self.idle_clock else "posedge clk"
        #: Clocked blocks come last, so that they read everything.
        self.later = []
        self.register("r")
        kinds = [self.wire, self.quotient, self.block, self.register, self.memory, self.instance]
        for number in range(parts):
            random.choice([*kinds, self.memory, self.table])(f"s{number}")
        for write in self.later:
            self.lines.append(write())
        self.write()

    def write(self):
        body = "\n".join(self.lines)
        head = f"module top({', '.join(self.ports)});\n«{KNOWN}{IN_ROW}»"
        both = "\n".join((*self.modules, f"{head}{body}\nendmodule\n"))
        self.text, self.for_simulator = re.sub("(?s)«.*?»", "", both), re.sub("[«»]", "", both)

    def values(self, cycles):
        draw = self.random
        values = {pin.name: [pin.draw(draw) for _ in range(cycles)] for pin in self.inputs}
        values["reset"] = [int(draw.random() < 0.25) for _ in range(cycles)]
        values["reset_n"] = [int(draw.random() > 0.25) for _ in range(cycles)]
        return values

    def pin(self, name):
        return Pin(name, self.random.randint(1, MAX_WIDTH), self.random.random() < 0.4)

    def range(self, size):
        low = self.random.choice([0, 0, 0, 1, 3])
        ends = [low + size - 1, low]
        return ends[:: self.random.choice([1, 1, -1])]

    def declare(self, pin):
        left, right = ends = self.range(pin.width)
        self.signals.append((pin, ends))
        return f"{'signed' * pin.signed} [{left}:{right}] {pin.name}"

    def show(self, pin, value=None):
        self.outputs.append(pin._replace(name=f"out{len(self.outputs)}"))
        name = self.outputs[-1].name
        self.ports.append(f"output {'signed' * pin.signed} [{pin.width - 1}:0] {name}")
        self.lines.append(f"assign {name} = {value or pin.name};")

    def constant(self):
        width = self.random.randint(1, MAX_WIDTH)
        sized = f"{width}'{self.random.choice(['', 's'])}d{self.random.getrandbits(width)}"
        return self.random.choice([sized, sized, str(self.random.randint(0, 9))])

    def known(self, text, width, signed=False):
        return f"«known_{'signed' * signed}{width}(»{text}«)»"

    def index(self):
        """Mostly in range."""
        pin, (left, right) = self.random.choice(self.signals)
        step = min(self.random.randint(0, 2), pin.width - 1) * (1 if left > right else -1)
        few = f"«{{»{pin.name}[{right + step}:{right}]«}}»"
        return self.random.choice([few, few, few, pin.name, f"{few} + 1", f"$signed({few})"])

    def part(self, width, ends):
        """A selection of bits, and its width."""
        count = self.random.randint(1, width)
        first = min(ends) + self.random.randint(0, width - count)
        fixed = sorted([first, first + count - 1], reverse=ends[0] > ends[1])
        return self.random.choice(
            [
                (f"[{fixed[0]}:{fixed[1]}]", count),
                (f"[{self.index()}]", 1),
                (f"[{self.index()} {self.random.choice('+-')}: {count}]", count),
            ]
        )

    def word(self, memory):
        pin, _, ranges = memory
        indices = (
            self.index() if self.random.random() < 0.8 else self.random.randint(*sorted(ends))
            for ends in ranges
        )
        if ranges[1:]:
            # Icarus lets an index run over into the next row.
            pairs = zip(indices, ranges, strict=True)
            indices = (f"«in_row(»{i}«, {min(ends)}, {max(ends)})»" for i, ends in pairs)
        return pin.name + "".join(f"[{index}]" for index in indices)

    def leaf(self):
        choice = self.random.random()
        pin, ends = self.random.choice(self.signals)
        if choice < 0.15:
            return self.constant()
        if choice < 0.35:
            part, width = self.part(pin.width, ends)
            return self.known(pin.name + part, width)
        if choice < 0.5 and self.memories:
            pin, ends, _ = memory = self.random.choice(self.memories)
            if self.random.random() < 0.5:
                part, width = self.part(pin.width, ends)
                return self.known(self.word(memory) + part, width)
            return self.known(self.word(memory), pin.width, pin.signed)
        return pin.name

    def expression(self, depth=2):
        if not depth or self.random.random() < 0.2:
            return self.leaf()
        a, b, c = (self.expression(depth - 1) for _ in range(3))
        choose = self.random.choice
        name, amount = choose(self.signals)[0].name, self.index().replace(" + 1", "")
        return choose(
            [
                *[f"({a} {choose(BINARY)} {b})"] * 5,
                f"({a} {choose(['<<', '>>', '>>>', '<<<'])} «{{»{amount}«}}»)",
                f"({choose(['~', '-', '!', '&', '|', '^', '~|'])}{a})",
                f"({a} ? {b} : {c})",
                f"${choose(['signed', 'unsigned'])}({a})",
                f"{{{name}, {{2{{{choose(self.signals)[0].name}}}}}}}",
            ]
        )

    def statement(self, assignment, depth=2):
        choice = self.random.random()
        if not depth or choice < 0.3:
            return assignment()

        def inner():
            return self.statement(assignment, depth - 1)

        if choice < 0.45:
            return f"begin {inner()}\n{inner()} end"
        if choice < 0.7:
            otherwise = f" else {inner()}" * (choice < 0.6)
            return f"if ({self.expression(1)}) begin {inner()} end{otherwise}"
        kind, digits = self.random.choice([("case", "0101x"), ("casez", "01?"), ("casex", "01x?")])
        before, after = self.random.choice(HINTS)
        subject, width = self.random.choice(self.inputs[:4])[:2]

        def label():
            return f"{width}'b{''.join(self.random.choices(digits, k=width))}"

        labels = [self.random.choice([label(), f"{label()}, {label()}"]) for _ in range(3)]
        if choice > 0.93:
            kind, subject, labels = "case", "1'b1", [f"|{self.leaf()}" for _ in labels]
        labels += ["default"] * self.random.randint(0, 1)
        items = "\n".join(f"  {each}: {inner()}" for each in labels)
        return f"{before} {kind} ({subject}) {after}\n{items}\nendcase"

    def assignment(self, pin, ends, operator, target=None):
        part = self.part(pin.width, ends)[0] if self.random.random() < 0.3 else ""
        value = self.expression() if self.random.random() < 0.9 else self.known("8'bx", 8)
        text = f"{target or pin.name}{part} {operator} {value};"
        if target and part:
            # Icarus 11 aborts on a write beside a memory's word, so the part must lie inside it.
            return f"begin if ({self.lies_inside(part, ends)}) {text} end"
        return text

    def lies_inside(self, part, ends):
        index, sign, count = re.fullmatch(r"\[(.*?)(?: ([-+]): (\d+))?\]", part).groups("1")
        if index.replace(":", "").isdecimal():
            return 1
        reach = int(count) - 1
        low, high = min(ends) + reach * (sign == "-"), max(ends) - reach * (sign == "+")
        return f"({index}) >= {low} && ({index}) <= {high}"

    def wire(self, name):
        value = self.expression(3)
        self.lines.append(f"wire {self.declare(pin := self.pin(name))} = {value};")
        self.show(pin)

    def quotient(self, name):
        a, b = (self.random.choice(self.signals)[0] for _ in range(2))
        value = f"{a.name} {self.random.choice('/%')} {b.name}"
        self.lines.append(f"wire [7:0] {name}_open = {value};")
        value = self.known(f"{name}_open", 8)
        self.lines.append(f"wire {self.declare(pin := self.pin(name))} = {value};")
        self.show(pin)

    def block(self, name):
        declaration = self.declare(pin := self.pin(name))
        signal = self.signals.pop()
        body = self.statement(lambda: self.assignment(*signal, "="))
        self.lines.append(f"reg {declaration};\nalways @* begin {name} = in0;\n{body}\nend")
        self.signals.append(signal)
        self.show(pin)

    def instance(self, name):
        """Its ports are of other widths and signs than what they are tied to."""
        a, y, start = self.pin("a"), self.pin("y"), self.constant()
        self.modules.append(
            f"module {name}_delay #(parameter START = 0) (input clk, input {'signed' * a.signed} "
            f"[{a.width - 1}:0] a, output reg {'signed' * y.signed} [{y.width - 1}:0] y);\n"
            f"initial y <= START; always @({self.edge}) y <= a; endmodule"
        )
        given = self.random.choice(self.signals)[0].name
        self.lines.append(f"wire {self.declare(pin := self.pin(name))};")
        self.lines.append(f"{name}_delay #({start}) {name}_instance(clk, {given}, {name});")
        self.show(pin)

    def clocked(self, body, clear, preset=None):
        forms = [
            f"always @({self.edge}) {body}",
            f"always @({self.edge}) if (reset) {clear} else {body}",
            f"always @({self.edge} or posedge reset) if (reset) {clear} else {body}",
            f"always @({self.edge} or negedge reset_n) if (!reset_n) {clear} else {body}",
            f"always @({self.edge}, posedge reset, negedge reset_n)\n"
            f"if (reset) {clear} else if (~reset_n) {preset} else {body}",
        ]
        return self.random.choice(forms if preset else forms[:-1])

    def register(self, name):
        self.lines.append(f"reg {self.declare(pin := self.pin(name))};")
        ends = self.signals[-1][1]
        starts = [
            f"«initial {name} = 0;»",
            f"initial {name} = {self.constant()};",
            f"initial begin «{name} = 0;» {name}[{self.random.choice(ends)}] = 1; end",
            f"// synopsys translate_off\ninitial {name} = {self.constant()};\n"
            "// synopsys translate_on",
        ]
        self.lines.append(self.random.choice([starts[0], *starts]))
        self.show(pin)

        def write():
            whole = f"{name} <= {self.random.choice([self.expression(), 'in0', '1', name])};"
            body = self.statement(lambda: self.assignment(pin, ends, "<="))
            body = self.random.choice(
                [whole, f"begin {whole}\n{body} end", f"begin {name} <= {name}; {body} end"]
            )
            clears = [f"{name} <= {self.constant()};"] * 3
            clears += [f"{name}[{ends[0]}] <= 1;", f"{name} <= in1;", ";"]
            return self.clocked(body, self.random.choice(clears), f"{name} <= {self.constant()};")

        self.later.append(write)

    def table(self, name):
        """A memory that is only read. Some of its words have a value."""
        pin, choose = self.pin(name), self.random.choice
        sizes = choose([[self.random.randint(1, 12)]] * 3 + [[choose([2, 3]), choose([2, 3, 4])]])
        ends, ranges = self.range(pin.width), [self.range(size) for size in sizes]
        shape = "".join(f"[{left}:{right}]" for left, right in ranges)
        self.lines.append(f"reg {'signed' * pin.signed} [{ends[0]}:{ends[1]}] {name} {shape};")
        words = [name]
        for each in ranges:
            words = [f"{word}[{at}]" for word in words for at in range(min(each), max(each) + 1)]
        starts = (choose([f"{word} = {self.constant()};", f"«{word} = 0;»"]) for word in words)
        self.lines.append(f"initial begin {' '.join(starts)} end")
        self.memories.append(memory := (pin, ends, ranges))
        self.show(pin, self.known(self.word(memory), pin.width, pin.signed))
        part, width = self.part(pin.width, ends)
        self.show(Pin(name, width), self.known(self.word(memory) + part, width))
        return memory, words

    def memory(self, name):
        memory, words = self.table(name)
        pin, ends, _ = memory

        def write():
            body = self.statement(lambda: self.assignment(pin, ends, "<=", self.word(memory)))
            cleared = self.random.choice([words, words[:1], []])
            return self.clocked(body, f"begin {' '.join(f'{word} <= 1;' for word in cleared)} end")

        self.later.append(write)
