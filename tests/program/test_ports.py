"""Values and files are tied to the ports that they are for."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manual import ROOT

from orpheus.errors import InputError
from orpheus.program import Builder, Client, Server, compile_program
from orpheus.program.ports import Port


def greater(first, second, output="y"):
    b = Builder()
    x, y = b.integer(first, 0, 1), b.integer(second, 0, 1)
    b.output(output, x > y)
    return compile_program(b.build(), perr="2^-30", security=80, methods=["integers"]).compiled


@pytest.mark.parametrize("side", [lambda own: own, lambda own: own.for_client()])
def test_files_for_other_names_are_refused(tmp_path, monkeypatch, side):
    monkeypatch.chdir(tmp_path)
    old, swapped, renamed = greater("a", "b"), greater("b", "a"), greater("a", "b", "z")
    assert old.mapping.to_bytes(3) == swapped.mapping.to_bytes(3)
    client = Client.generate(side(old), "c", "s", security=80, perr="2^-30")
    client.encrypt({"a": 1, "b": 0}, "inputs")
    Server(old, "s").evaluate("inputs", "results")
    assert client.decrypt("results") == [{"y": 1}]
    Server(renamed, "s").evaluate("inputs", "new")
    assert Client(side(renamed), "c").decrypt("new") == [{"z": 1}]
    with pytest.raises(InputError, match="other ports"):
        Server(swapped, "s").evaluate("inputs", "new")
    with pytest.raises(InputError, match="other ports"):
        Client(side(renamed), "c").decrypt("results")


@pytest.mark.parametrize("form", ["integers", "bits"])
def test_a_nested_value_must_have_its_ports_shape(form):
    port = Port(name="m", form=form, shape=(2, 3) if form == "integers" else (2, 3, 4))
    rows = np.arange(6).reshape(2, 3)
    for value in (rows, rows.tolist(), rows.ravel(), "0,1,2,3,4,5"):
        assert port.value(port.elements(value)) == rows.tolist()
    for value in (rows.T, rows.T.tolist(), [[0, 1], [2, 3, 4, 5]]):
        with pytest.raises(InputError, match="input `m`"):
            port.elements(value)


@given(st.integers(1, 130), st.data())
def test_a_signed_port_holds_just_its_range(width, data):
    port, top = Port(name="x", form="bits", shape=(width,), signed=True), 2 ** (width - 1)
    number = data.draw(st.integers(-top, top - 1))
    assert port.value(port.elements(number)) == number
    for outside in (top, -top - 1):
        with pytest.raises(InputError, match="signed bits"):
            port.elements(outside)


def test_secret_inputs_come_from_standard_input(here):
    command = ["program", "encrypt", "add.json", "--runs", "-", "--output", "in"]
    text = json.dumps({"a": 7, "b": 9})
    subprocess.run([sys.executable, ROOT / "app.py", *command], input=text, text=True, check=True)
    assert not Path("-").exists()
    here("evaluate", "add.json", "in", "--output", "out")
    assert here("decrypt", "add.json", "out").out == "s=16 zero=0 same=7\n"
