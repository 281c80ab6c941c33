"""The code that people write gives Python's and NumPy's values, or an error that helps."""

import copy
import csv
import functools
import math
import operator
import random
import re
from pathlib import Path

import numpy as np
import pytest

from orpheus import program as front
from orpheus.errors import InputError

HERE = Path(__file__).parent
LINES = [x for x in (HERE / "everyday.txt").read_text().splitlines() if x and x[0] != "#"]
INPUTS = {
    "p": (0, 1, ()),
    "i": (0, 3, ()),
    "x": (0, 15, ()),
    "y": (1, 7, ()),
    "s": (-20, 20, ()),
    "u": (0, 255, ()),
    "v": (0, 255, ()),
    "t": (-30_000, 50_000, ()),
    "w": (0, 2**64 - 1, ()),
    "z": (-(2**255), 2**255 - 1, ()),
    "a": (-8, 7, (4,)),
    "c": (0, 15, (4,)),
    "m": (0, 9, (2, 3)),
}
SHARED = {"np": np, "math": math, "functools": functools, "operator": operator, "copy": copy}
SHARED["W"] = np.array([[300, -200, 0, 7], [-90, 41, 500, -3]])
CLEAR = {
    "where": lambda c, a, b: a if c else b,
    "maximum": max,
    "minimum": min,
    "array": np.array,
    "table": lambda f, *at: f(*at) if callable(f) else np.array(f, dtype=object)[at],
}


def written(line):
    """A program whose third line is this one. Its outputs are the parts of the last value."""
    *steps, last = line.split("; ")
    last = last if " = " not in last and "+=" not in last else f"{last}; k = 0"
    body = "; ".join([*steps, last if "; " in last else f"k = {last}"])
    names = ", ".join(name for name in INPUTS if re.search(rf"\b{name}\b", line))
    return f"def line({names}):\n\n    {body}\n    return k if isinstance(k, tuple) else (k,)\n"


def declared(line):
    space = SHARED | {name: getattr(front, name) for name in front.__all__}
    used = {name: ends for name, ends in INPUTS.items() if re.search(rf"\b{name}\b", line)}
    main = (
        "def main(b):\n"
        f"    given = [b.integer(name, *ends) for name, ends in {used}.items()]\n"
        "    for at, part in enumerate(line(*given)): b.output(str(at), part)\n"
    )
    exec(compile(written(line) + main, "mine.py", "exec"), space)
    return front.program(space["main"]), used


def drawn(draw, low, high, shape):
    def one():
        short = draw.randint(low, high) >> draw.randrange((high - low).bit_length())
        return draw.choice([low, high, max(short, low), *[draw.randint(low, high)] * 3])

    return np.reshape([one() for _ in range(math.prod(shape))], shape) if shape else one()


@pytest.mark.parametrize("line", [x for x in LINES if " ! " not in x])
def test_a_line_has_its_clear_value(line):
    declaration, used = declared(line)
    program, space, draw = declaration(), SHARED | CLEAR, random.Random(0)
    exec(written(line), space)
    for _ in range(30):
        values = {name: drawn(draw, *ends) for name, ends in used.items()}
        expected = [np.array(part, dtype=object).tolist() for part in space["line"](**values)]
        assert list(program.evaluate(values).values()) == expected, values


@pytest.mark.parametrize("line", [x for x in LINES if " ! " in x])
def test_a_refusal_has_the_line_and_a_remedy(line):
    code, remedy = line.split(" ! ")
    with pytest.raises(InputError, match=r"mine\.py, line 3") as refusal:
        declared(code)[0]()
    assert remedy in str(refusal.value)
    assert "Error: " not in str(refusal.value)


def test_a_plain_mistake_stays_pythons_own():
    with pytest.raises(IndexError):
        declared("a[9]")[0]()


ROWS = list(csv.DictReader((HERE / "functions/expected.csv").read_text().splitlines()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_users_file_gives_its_answer(row):
    path = HERE / "functions" / row["file"]
    if row["outputs"] == "refused":
        with pytest.raises(InputError, match=r"line \d+: .*table"):
            front.load_program(path)
        return
    program = front.load_program(path)
    outputs = program.evaluate(dict(pair.split("=") for pair in row["inputs"].split()))
    listed = (f"{name}={','.join(map(str, np.ravel(x)))}" for name, x in outputs.items())
    assert " ".join(listed) == row["outputs"]
    assert program.graph.map("selectors")


def test_wide_integers_go_through_the_commands_in_decimal(orpheus, tmp_path):
    (tmp_path / "f.py").write_text(
        "from orpheus.program import program\n@program\ndef f(b):\n"
        "    x = b.integer('x', -(10**20), 10**20, shape=2)\n"
        "    b.output('y', x[0] - 4 * (x[1] < 0))\n"
    )
    toy = "--perr", "2^-30", "--security", "80"
    quick = "--method", "gadgets", "--proof-seconds", "0"
    orpheus("program", "compile", "f.py", "--output", "f.json", *toy, *quick)
    orpheus("program", "client", "f.json", "--output", "c.json")
    orpheus("program", "keygen", "c.json", *toy)
    orpheus("program", "encrypt", "c.json", "--input", f"x={-(10**20)},-1", "--output", "in")
    orpheus("program", "evaluate", "f.json", "in", "--output", "out")
    assert orpheus("program", "decrypt", "c.json", "out").out == f"y={-(10**20) - 4}\n"
    with pytest.raises(InputError, match=f"to {10**20}, not {10**20 + 1}"):
        front.ClientProgram.read("c.json").client_function().program.elements(
            {"x": [0, 10**20 + 1]}
        )
    program = front.Compiled.read("f.json").program
    assert all(abs(x) <= 10**20 for seed in range(20) for x in program.random_inputs(seed)["x"])
