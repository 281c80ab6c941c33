"""`program client`: all that a client needs, and nothing of what the server computes."""

import json
from pathlib import Path

import numpy as np
import pytest

from orpheus.program import Builder, Client, ClientProgram, Server, compile_program, table

TOY = {"perr": "2^-30", "security": 80}


def test_a_client_works_from_its_own_file_alone(here):
    assert here("client", "add.json", "--output", "client.json").status == 0
    Path("add.json").rename("private.json")
    Path("runs.csv").write_text("a,b\n7,9\n0,0\n")
    keygen = here("keygen", "client.json", "--replace", "--security", 80, "--perr", "2^-30")
    assert keygen.status == 0
    assert here("encrypt", "client.json", "--runs", "runs.csv", "--output", "in").status == 0
    assert here("evaluate", "private.json", "in", "--output", "out").status == 0
    lines = here("decrypt", "client.json", "out").out
    assert lines == "s=16 zero=0 same=7\ns=0 zero=0 same=0\n"
    for words in (["evaluate", "client.json", "in", "--output", "new"], ["run", "client.json"]):
        run = here(*words)
        assert run.status == 2 and "has no graph" in run.err


def secret_table(seed, method):
    b = Builder()
    b.output("y", table(np.random.default_rng(seed).permutation(8), b.integer("x", 0, 7)))
    return compile_program(b.build(), methods=[method], **TOY).compiled


def test_two_secret_tables_give_the_client_the_same_bytes(tmp_path, monkeypatch):
    """Its file, and all of a reply but the ciphertext, so it cannot even test a guess."""
    monkeypatch.chdir(tmp_path)
    programs = [secret_table(seed, "integers") for seed in (0, 2)]
    assert programs[0].mapping.to_bytes(3) != programs[1].mapping.to_bytes(3)
    for number, compiled in enumerate(programs):
        compiled.for_client().write(f"client{number}")
    assert Path("client0").read_bytes() == Path("client1").read_bytes()
    client = Client.generate(ClientProgram.read("client0"), "c", "s", **TOY)
    client.encrypt({"x": 3}, "inputs")
    for number, compiled in enumerate(programs):
        Server(compiled, "s").evaluate("inputs", f"results{number}")
        assert client.decrypt(f"results{number}") == [compiled.program.evaluate({"x": 3})]
    # The header, and then the section with the layout.
    start = 12 + 8 + 16 + 4 + 32 + 32
    header = start + 4 + int.from_bytes(Path("results0").read_bytes()[start:][:4], "little") + 32
    assert Path("results0").read_bytes()[:header] == Path("results1").read_bytes()[:header]


def tree(b):
    return table(np.random.default_rng(1).integers(5, size=(5, 5)), *b.integer("x", 0, 4, 2))


def prepared(b):
    x = b.integer("x", 0, 4, 2)
    return (b.by_client(x[0] * x[1]) + x[0]) % 3


@pytest.mark.parametrize(
    ("declare", "method"),
    [(tree, "trees"), (tree, "selectors"), (prepared, "gadgets"), (prepared, "integers")],
)
def test_the_client_judges_and_runs_every_kind_of_mapping(tmp_path, monkeypatch, declare, method):
    monkeypatch.chdir(tmp_path)
    b = Builder()
    b.output("y", declare(b))
    compiled = compile_program(b.build(), methods=[method], **TOY).compiled
    compiled.for_client().write("client.json")
    own = ClientProgram.read("client.json")
    assert own.security_bits == compiled.security_bits
    assert compiled.log2_perr - 1e-6 <= own.log2_perr <= -30
    client, runs = Client.generate(own, "c", "s", **TOY), [{"x": [4, 2]}, {"x": [1, 3]}]
    client.encrypt(runs, "inputs")
    Server(compiled, "s").evaluate("inputs", "results")
    assert client.decrypt("results") == [compiled.program.evaluate(run) for run in runs]


@pytest.mark.parametrize(
    ("edit", "status", "cause"),
    [
        (lambda file: file["parameters"]["noise"]["ks"].update(log2_sigma=3), 1, "bits of"),
        (lambda file: file["parameters"]["values"].update(ks_level=1), 1, "fails at"),
        (lambda file: file.update(encoding=file["encoding"][:-8]), 2, "damaged"),
        (lambda file: file["inputs"].pop(), 2, "damaged"),
        (lambda file: file.update(version=3), 2, "upgrade"),
    ],
)
def test_an_edited_file_gets_no_keys(here, edit, status, cause):
    here("client", "add.json", "--output", "client.json")
    edit(file := json.loads(Path("client.json").read_text()))
    Path("client.json").write_text(json.dumps(file))
    keys = "--client-key", "c", "--server-key", "s"
    run = here("keygen", "client.json", *keys, "--security", 80, "--perr", "2^-30")
    assert (run.status, Path("c").exists()) == (status, False)
    assert cause in run.err
