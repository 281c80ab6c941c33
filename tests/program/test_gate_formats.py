"""Seeded random circuits in the formats of gates, against their Verilog in Icarus."""

from random import Random

import pytest
from icarus import Pin, needs_icarus, simulate

from orpheus.program import load_program
from orpheus.program.verilog_gates import read_gates

pytestmark = needs_icarus
WIDTH, LATCHES, GATES, CYCLES = 4, 4, 24, 16
SEEDS = range(3)


def check(folder, name, content, verilog, ports=("a", "y")):
    draw = Random(0)
    values = [draw.getrandbits(WIDTH) for _ in range(CYCLES)]
    text = f"module top(input clk, input [3:0] a, output [7:0] y);\n{verilog}\nendmodule"
    expected = simulate(folder, text, [Pin("a", WIDTH)], [Pin("y", 8)], {"a": values}, 0)["y"]
    assert len(set(expected)) > 1
    (folder / name).write_bytes(content.encode("latin-1"))
    program = load_program(folder / name, {"cycles": CYCLES})
    assert program.evaluate({ports[0]: values}) == {ports[1]: expected}


@pytest.mark.parametrize("seed", SEEDS)
def test_blif(tmp_path, seed):
    draw = Random(seed)
    wires = [*(f"a[{i}]" for i in range(WIDTH)), *(f"q{i}" for i in range(LATCHES))]
    results = [f"y[{i}]" for i in range(8)]
    blif = [".model top", f".inputs {' '.join(wires[:WIDTH])} # a comment"]
    blif.append(f".outputs {' '.join(results[:4])} \\\n{' '.join(results[4:])}")
    starts = draw.sample(["", "0", "1", "1", "2", "3"], LATCHES)
    verilog = [f"reg q{i} = {int(start == '1')};" for i, start in enumerate(starts)]
    for gate in [*(f"n{i}" for i in range(GATES)), *results]:
        operands, value = draw.sample(wires, draw.choice([0, 1, 2, 2, 3, 3])), draw.choice("01")
        rows = [
            "".join(draw.choices("01-", k=len(operands))) for _ in range(draw.choice([0, 1, 2, 2]))
        ]
        blif += [f".names {' '.join(operands)} {gate} # one more", *(f"{r} {value}" for r in rows)]
        terms = [
            [f"{o} == {c}" for o, c in zip(operands, r, strict=True) if c != "-"] for r in rows
        ]
        matches = " || ".join(["0", *(" && ".join(["1", *term]) for term in terms)])
        kind = "assign" if gate in results else "wire"
        verilog.append(f"{kind} {gate} = {'!' * (bool(rows) and value == '0')}({matches});")
        wires += [gate] * (gate not in results)
    for i, start in enumerate(starts):
        blif.append(f".latch {(following := draw.choice(wires))} q{i} {start}")
        verilog.append(f"always @(posedge clk) q{i} <= {following};")
    # Where nobody cares, the network's own value stands.
    blif += [".exdc", f".inputs {wires[0]}", ".outputs y[0]", f".names {wires[0]} y[0]", "1 1"][
        : 5 * seed
    ]
    check(tmp_path, "top.blif", "\n".join([*blif, ".end"]), "\n".join(verilog))


@pytest.mark.parametrize("kind", ["aag", "aig"])
@pytest.mark.parametrize("seed", SEEDS)
def test_aiger(tmp_path, seed, kind):
    draw, is_text, gates = Random(seed), kind == "aag", 80
    first = 1 + WIDTH + LATCHES
    end = first + gates

    def named(literal):
        return f"{'!' * (literal % 2)}v[{literal // 2}]"

    verilog = [f"wire [{end}:0] v; assign v[{WIDTH}:0] = {{a, 1'b0}};"]
    # One constraint, one justice property of two literals, and one of fairness.
    text = f"{kind} {end - 1} {WIDTH} {LATCHES} 8 {gates} 0 1 1 1\n"
    text += "".join(f"{2 * i + 2}\n" for i in range(WIDTH)) * is_text
    for v, start in zip(
        range(1 + WIDTH, first), ["", " 0", " 1", f" {2 * first - 2}"], strict=True
    ):
        following = draw.randrange(2 * end)
        text += f"{f'{2 * v} ' * is_text}{following}{start}\n"
        verilog.append(f"reg q{v} = {int(start == ' 1')}; assign v[{v}] = q{v};")
        verilog.append(f"always @(posedge clk) q{v} <= {named(following)};")
    for i, literal in enumerate(
        [*draw.sample(range(2 * end), 5), 2 * first - 5, 2 * first - 4, 2 * first - 2]
    ):
        text += f"{literal}\n"
        verilog.append(f"assign y[{i}] = {named(literal)};")
    text += "3\n2\n4\n6\n5\n"
    for v in range(first, end):
        right, left = sorted(draw.choices(range(2 * v), k=2))
        deltas = (2 * v - left, left - right)
        packed = "".join(chr(d) if d < 128 else chr(d % 128 + 128) + chr(d >> 7) for d in deltas)
        text += f"{2 * v} {left} {right}\n" if is_text else packed
        verilog.append(f"assign v[{v}] = {named(left)} & {named(right)};")
    # A latch may share its name with an output that is something else.
    symbols = [
        *(f"i{i} a[{i}]" for i in range(WIDTH)),
        "l0 y[0]",
        *(f"o{i} y[{i}]" for i in range(8)),
    ]
    check(tmp_path, f"top.{kind}", text + "\n".join([*symbols, "c", "i0 b"]), "\n".join(verilog))


@pytest.mark.parametrize("ports", [f"1 {WIDTH}\n1 8", f"{WIDTH} 0   8"], ids=["fashion", "older"])
@pytest.mark.parametrize("seed", SEEDS)
def test_bristol(tmp_path, seed, ports):
    draw, lines, count = Random(seed), [], WIDTH
    verilog = [f"wire [99:0] w; assign w[{WIDTH - 1}:0] = a;"]
    for _ in range(GATES):
        p, q, r, s = draw.choices(range(count), k=4)
        kind, operands, values = draw.choice(
            [
                *[("XOR", [p, q], [f"w[{p}] ^ w[{q}]"])] * 3,
                ("AND", [p, q], [f"w[{p}] & w[{q}]"]),
                ("MAND", [p, q, r, s], [f"w[{p}] & w[{r}]", f"w[{q}] & w[{s}]"]),
                ("INV", [p], [f"!w[{p}]"]),
                ("EQW", [p], [f"w[{p}]"]),
                ("EQ", [p % 2], [p % 2]),
            ]
        )
        written = range(count, count := count + len(values))
        lines.append(" ".join(map(str, [len(operands), len(values), *operands, *written, kind])))
        verilog += [f"assign w[{at}] = {value};" for at, value in zip(written, values, strict=True)]
    verilog.append(f"assign y = w[{count - 1} -: 8];")
    text = "\n".join([f"{GATES} {count}", ports, "", *lines])
    check(tmp_path, "top.txt", text, "\n".join(verilog), ("in0", "out0"))


@pytest.mark.parametrize("seed", SEEDS)
def test_bench(tmp_path, seed):
    draw = Random(seed)
    wires = [*(f"a[{i}]" for i in range(WIDTH)), *(f"q{i}" for i in range(LATCHES)), "one"]
    results = [f"y[{i}]" for i in range(8)]
    lines = ["one = vdd", "zero = gnd"]
    verilog = ["wire one = 1, zero = 0;", *(f"reg q{i} = 0;" for i in range(LATCHES))]
    signs = {"AND": "&", "NAND": "~&", "OR": "|", "NOR": "~|", "XOR": "^", "XNOR": "~^"}
    for gate in [*(f"n{i}" for i in range(GATES)), *results]:
        operands = draw.sample([*wires, "zero"], draw.randint(1, 4))
        word, table = f"{{{', '.join(operands[::-1])}}}", draw.getrandbits(2 ** len(operands))
        kinds = [(kind, sign + word) for kind, sign in signs.items()]
        kinds += [(f"LUT {table:#x} ", f"16'd{table} >> {word}")] * 3
        kinds += [("NOT", f"!{word}"), ("buff", word)] * 4 * (len(operands) == 1)
        kind, value = draw.choice(kinds)
        lines.append(f"{gate} = {kind}({draw.choice([',', ' , ']).join(operands)}) # a comment")
        verilog.append(f"{'assign' if gate in results else 'wire'} {gate} = {value};")
        wires += [gate] * (gate not in results)
    for i in range(LATCHES):
        lines.append(f"q{i}=DFF({(following := draw.choice(wires))})")
        verilog.append(f"always @(posedge clk) q{i} <= {following};")
    lines += [*(f"INPUT({wire})" for wire in wires[:WIDTH]), *(f"output ( {y} )" for y in results)]
    draw.shuffle(lines)
    check(tmp_path, "top.bench", "\n".join(lines), "\n".join(verilog))


@pytest.mark.parametrize("seed", range(6))
def test_flat_verilog(tmp_path, seed):
    """With no brackets to spare, so that precedence matters."""
    draw, lines, ranges = Random(seed), [], {"a": [0, 1, 2, 3]}

    def operand(width):
        name, indices = draw.choice([each for each in ranges.items() if len(each[1]) >= width])
        low = draw.randint(0, len(indices) - width)
        part = f"{name}[{indices[low + width - 1]}:{indices[low]}]"
        joined = f"{{{operand(1)}, {operand(width - 1)}}}" if width > 1 else f"{name}[{indices[0]}]"
        return draw.choice(
            [part, part, f"~{part}", joined, f"{width}'h{draw.getrandbits(width):x}"]
        )

    def expression(width, depth=2):
        if not depth:
            return operand(width)
        a, b = expression(width, depth - 1), expression(width, depth - 1)
        sign = draw.choice(["&", "|", "^", "^", "~^", "^~"])
        return draw.choice(
            [
                f"{a} {sign} {b}",
                f"{a} {sign} {b}",
                f"~({a} {sign} {b})",
                f"({operand(1)} ? {a} : {b})",
            ]
        )

    for number in range(8):
        name, low = draw.choice([f"w{number}", f"\\w;{number} "]), draw.randrange(3)
        indices = list(range(low, low + 4))[:: draw.choice([1, -1])]
        lines.append(f"wire {'signed' * (number % 2)} [{indices[-1]}:{indices[0]}] {name};")
        kind = draw.choice(["and", "nand", "or", "nor", "xor", "xnor", "not", "buf"])
        inputs = [operand(1) for _ in range(1 if kind in ("not", "buf") else draw.randint(2, 4))]
        lines.append(
            f"{kind} {f'g{number}' * (number % 3 > 0)}({name}[{indices[0]}], {', '.join(inputs)});"
        )
        lines.append(f"assign {name}[{indices[3]}:{indices[1]}] = {expression(3)};")
        ranges[name] = indices
    chain = f"{expression(1, 1)} ? {expression(4)} : {operand(1)} ? a : {expression(4)}"
    lines.append(f"assign {{y[3:0], y[7]}} = {{{chain}, a[0]}}, y[6:4] = {expression(3)};")
    headers = ["(input [3:0] a, output wire [7:0] y);", "(y, a); input [3:0] a; output [7:0] y;"]
    text = "\n".join([f"module top{headers[seed % 2]}", *lines, "endmodule"])
    assert read_gates(text, None)
    check(tmp_path, "top.v", text, "\n".join(lines))


@pytest.mark.parametrize(
    "line",
    [
        "assign y = ~a;",
        "assign y = {a, a} & $signed(a);",
        "wire signed [3:0] s = a; assign y = s;",
        "assign y = {2{a}};",
        "assign y = a[1:0] ? {a, a} : 8'd3;",
        "assign y = {a, a[2:0], a[0] && a[1]};",
        "assign y = {a, a[2:0], a[0] & &a};",
        "assign y = {a, a[2:0], a[0] | ~|a};",
        "not (y[0], y[1], a[0]); assign y[7:2] = {a, a[1:0]};",
        "wor [7:0] w = {a, a}; assign w = 8'd3, y = w;",
    ],
)
def test_verilog_that_is_nearly_flat(tmp_path, line):
    check(tmp_path, "top.v", f"module top(input [3:0] a, output [7:0] y); {line} endmodule", line)
