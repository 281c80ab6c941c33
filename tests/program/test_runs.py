"""A table of runs gives the same values however a spreadsheet saved it, or it is refused."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orpheus.errors import InputError
from orpheus.program.ports import Port
from orpheus.program.runs import read_runs

PORTS = [
    Port(name="x", form="bits", shape=(64,), signed=True),
    Port(name="least_age", form="integers", shape=()),
    Port(name="pair", form="integers", shape=(2,)),
    Port(name="key", form="bytes", shape=(1, 8)),
    *(Port(name=name, form="integers", shape=()) for name in ("y", "on", "ON")),
]


def read(folder, text):
    (path := folder / "runs").write_text(text, newline="")
    ports = {port.name: port for port in PORTS}
    return [
        {name: ports[name].value(ports[name].elements(value)) for name, value in run.items()}
        for run in read_runs(path, PORTS)
    ]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ('[{"x": 9007199254740993.0}, {"x": 1e3}]', [9007199254740993, 1000]),
        ("x\n9007199254740993\n\n", [9007199254740993]),
        ("x\n9007199254740993.0\n", [9007199254740993]),
        ("x,y\n1,2\n\n3,4\n,\n", [1, 3]),
        ("x,\n1,\n2\n,\n", [1, 2]),
        ("[Draft] 2024; by Ann, Bo\nX\n−5\nTRUE\n1234.000\n0.000\n", [-5, 1, 1234, 0]),
        ("X\n\ny;x\n1;2\n", [2]),
        ("\tx\ty\n\t1\t2\n", [1]),
        ("x\n3.4E+01\n-1.200000000000000000e+01\n", [34, -12]),
        ("x\n", []),
    ],
)
def test_a_file_of_runs_is_read_exactly(tmp_path, text, numbers):
    assert [run["x"] for run in read(tmp_path, text)] == numbers


def test_what_looks_like_a_number_stays_what_its_port_takes(tmp_path):
    text = 'ON, on, Pair, KEY\n1, 0, "7,0", 10\n'
    assert read(tmp_path, text) == [{"ON": 1, "on": 0, "pair": [7, 0], "key": b"\x10"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (text, "input `x`")
            for text in (
                "x\n1\n\n3\n",
                'x\n1\n""\n3\n',
                'x\n1\n""\n',
                "x,\n1,\n,\n3,\n",
                "x,y\n1,2\n,\n3,4\n",
                "y,x\n1,2\n3\n",
                "x\n9.00719925474099E+15\n",
                "x\n1.5\n",
                "x\n1.23E+03\n",
                "x\n1.25E+01\n",
                "x\n9.007199254740992000e+15\n",
                "x;y\n1,5;2\n",
                "x\n1 234\n",
                "x,y\n1,2\nTotal,2\n",
                "x,y\n1,2\nx,y\n3,4\n",
                '[{"x": 9007199254740992.5}]',
                '[{"x": null}]',
                '[{"x": 1e999999999}]',
            )
        ),
        ("x\n12.000\n", "run 1: input `x`: the mark in '12.000'"),
        ('x\n"1,000"\n', "decimals or for thousands"),
        ("x;pair\n1,0;5,0\n", "one value or two"),
        ("x\n1,000\n", "'000' is in a column with no name"),
        ("pair,\n1,2\n", "array in quotes"),
        (",x\n0,7\n", "column with no name"),
        ("1,2\nx,y\n3,4\n", "row 1: values come before"),
        ("1,2\n3,4\n", "is not one of the inputs"),
        ("x,z\n1,2\n", "'z' is not one of the inputs"),
        ("On\n1\n", "'On' is not one of the inputs"),
        ("x,X\n1,2\n", "twice"),
    ],
)
def test_no_run_is_dropped_or_rounded(tmp_path, text, cause):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, text)
    assert cause in str(refusal.value)


NUMBERS = st.integers(-(2**59), 2**59) | st.integers(-2000, 2000)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    spelling=st.sampled_from([str, str.upper, lambda name: name.replace("_", " ").title()]),
    titles=st.lists(st.sampled_from([[], ["Ages, by x; 2024"], ["Printed", "3", ""], ["", ""]])),
    margins=st.tuples(st.integers(0, 1), st.integers(0, 2)),
    decimals=st.sampled_from(["", ".0", ".00"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_however_it_is_saved(
    tmp_path_factory, rows, separator, spelling, titles, margins, decimals, quoting
):
    table = [[*map(spelling, ["x", "least_age", "pair"])]]
    table += [[f"{x}{decimals}", f"{age}{decimals}", f"{p},{x}"] for x, age, p in rows]
    table = [[""] * margins[0] + row + [""] * margins[1] for row in table]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        titles + table
    )
    expected = [{"x": x, "least_age": age, "pair": [p, x]} for x, age, p in rows]
    assert read(tmp_path_factory.getbasetemp(), text.getvalue()) == expected


def test_the_command_reads_a_spreadsheets_table(here):
    Path("runs.csv").write_text("Sums;;\r\nA;B;\r\n7,0;8,0;\r\n", encoding="utf-8-sig")
    here("encrypt", "add.json", "--runs", "runs.csv", "--output", "in")
    here("evaluate", "add.json", "in", "--output", "out")
    found = here("decrypt", "add.json", "out", "--format", "json").json["outputs"]
    assert (int(found["s"], 0), int(found["same"], 0)) == (15, 7)
