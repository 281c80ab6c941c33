"""The commands, from a source to decrypted outputs, and the care that they take of files."""

import json
import re
import runpy
import stat
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from machines.test_cluster import dask  # noqa: F401
from manual import ROOT

from orpheus import aes
from orpheus.errors import InputError
from orpheus.program import (
    METHODS,
    Builder,
    Client,
    ClientProgram,
    Compiled,
    Server,
    compile_program,
    load_program,
    run_program,
)
from orpheus.program.compiled import read_program
from orpheus.report import program as report

SAMPLES, EXAMPLES = Path(__file__).parent / "samples", ROOT / "examples/programs"
TOY = "--security", 80, "--perr", "2^-30"


@pytest.mark.parametrize("method", ["integers", "gadgets", "selectors"])
def test_compile_and_run(here, method):
    options = "--method", method, "--threads", 2, "--format", "json"
    result = here("compile", "add.v", "--output", "new.json", *options).json
    assert result["log2_perr"] <= min(result["log2_perr_block"], -128)
    assert (result["security_bits"] >= 128, result["is_proved"]) == (True, True)
    assert result["rotations"] >= 2 and result["predicted_ms"] > 0
    trial = here("run", "new.json", "--input", "a=0xf", "--input", "b=3", "--format", "json").json
    assert trial["outputs"] == {"s": "0x12", "zero": "0x0", "same": "0xf"}
    assert trial["seconds"] > 0 < trial["stock_pbs_ms"]


@pytest.mark.parametrize("method", ["gadgets", "selectors"])
def test_a_program_takes_the_keyswitch_that_aes_has(here, method):
    options = "--method", method, "--choice", "keyswitch=ring", "--retest", "--format", "json"
    result = here("compile", "add.v", "--output", "new.json", *options, *TOY).json
    assert result["parameters"]["values"]["lwe_N"] == 256 and result["measured"]["passed"]
    for node in filter(None, (each["at_rotation"] for each in result["measured"]["nodes"])):
        assert node["log2_sigma"] == pytest.approx(node["declared_log2_sigma"], abs=0.6)
    assert here("run", "new.json", "--format", "json").json["correct"]


def test_a_run_cuts_a_long_input_short_unless_it_is_wrong(here, monkeypatch):
    b = Builder()
    b.output("y", b.integer("rows", 0, 9, 500, public=True) + b.bit("x"))
    compile_program(b.build(), perr="2^-30", security=80).write("long.json")
    words = "run", "long.json", "--input", "rows=7", "--input", "x=1"
    inputs, outputs, _ = here(*words).out.splitlines()
    assert inputs == f"Inputs:  rows={'7,' * 200}… x=1"
    assert outputs == f"Outputs: y={'8,' * 499}8"
    assert here(*words, "--format", "json").json["inputs"]["rows"].count("7") == 500
    monkeypatch.setattr("orpheus.program.trial.Trial.is_correct", False)
    assert f"rows={'7,' * 499}7 x=1" in here(*words).out


def test_the_graph_prints(here):
    lines = here("graph", "add.json").out.splitlines()
    assert lines == here("graph", "add.json", "--format", "json").json["lines"]
    rotating = [line for line in lines if re.search("= (lookup|blind_rotate|circuit_boot)", line)]
    assert len(rotating) == Compiled.read("add.json").rotations


def test_the_report_describes_every_method():
    assert set(report._METHODS) == set(METHODS)


def test_more_cores_shorten_only_a_wide_program():
    def predicted(source, method, threads):
        return compile_program(source, methods=[method], threads=threads).predicted_ms

    source = load_program(EXAMPLES / "compare.v")
    assert predicted(source, "selectors", 4) < 0.6 * predicted(source, "selectors", 1)
    assert predicted(source, "gadgets", 16) > 0.25 * predicted(source, "gadgets", 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("runs.csv", "a\n1\n0xf\n"),
        ("runs.csv", "\ufeffa\r\n 1\r\n15\r\n\r\n"),
        ("runs.json", '[{"a": 1}, {"a": "0xf"}]'),
    ],
)
def test_a_client_and_a_server(here, name, text):
    Path(name).write_text(text)
    assert here("keygen", "add.json", "--replace", *TOY).status == 0
    assert stat.S_IMODE(Path("program-client.key").stat().st_mode) == 0o600
    assert (
        here("encrypt", "add.json", "--runs", name, "--input", "b=2", "--output", "in").status == 0
    )
    Path("program-client.key").rename("secret")
    assert (
        here("evaluate", "add.json", "in", "--output", "out", "--format", "json").json["runs"] == 2
    )
    run = here("decrypt", "add.json", "out", "--client-key", "secret")
    assert run.out == "s=3 zero=0 same=1\ns=17 zero=0 same=15\n"


def test_the_count_of_threads_changes_no_ciphertext(here):
    assert here("evaluate", "add.json", "inputs", "--output", "out", "--threads", 3).status == 0
    assert Path("out").read_bytes() == Path("results").read_bytes()


def test_runs_spread_over_a_cluster(here, dask):  # noqa: F811
    run = here("evaluate", "add.json", "inputs", "--output", "out", "--scheduler", dask[0])
    assert run.status == 0, run.err
    assert Path("out").read_bytes() == Path("results").read_bytes()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("keygen add.json", "add --replace"),
        ("keygen add.json --replace --server-key add.json", "needed as an input"),
        ("compile add.v --output program-client.key", "holds a client's secrets"),
        ("compile add.v --output add.v", "needed as an input"),
        ("compile add.v --output new --arg width=3", "no parameter `width`"),
        ("compile add.v --output new --machine nowhere", "orpheus calibrate nowhere"),
        ("compile inputs --output new", "is not a program"),
        ("encrypt add.json --output new", "add --input a=VALUE"),
        ("encrypt add.json --function other --input a=1 --output new", "no function `other`"),
        ("evaluate add.json inputs --state state --output new", "has no state"),
        ("evaluate add.json inputs inputs --output new", "`a` is doubled"),
        ("encrypt add.json --input a=16 --input b=1 --output new", "has 4 bits"),
        ("evaluate add.json inputs --output program-server.key", "holds a server key"),
        ("evaluate add.json results --output new", "result file, where the program's input"),
        ("evaluate add.json --output new", "takes inputs"),
        (
            "evaluate add.json inputs --output new --server-key program-client.key",
            "client key, where",
        ),
        ("evaluate add.json inputs --output new --transciphered inputs", "leave out"),
        ("decrypt add.json add.v", "no program's result file of `orpheus program`"),
        ("run add.v", "not valid JSON"),
        ("run add.json --input c=1", "The inputs are: a, b"),
    ],
)
def test_a_mistake_is_refused_and_loses_nothing(here, words, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = here(*words.split())
    assert run.status == 2
    assert cause in run.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["inputs", "program-server.key"])
@pytest.mark.parametrize("fault", ["cut short", "damaged"])
def test_a_harmed_file_is_refused(here, name, fault):
    data = bytearray(Path(name).read_bytes())
    data[-100] ^= 1
    Path(name).write_bytes(data[:-100] if fault == "cut short" else data)
    run = here("evaluate", "add.json", "inputs", "--output", "new")
    assert (run.status, Path("new").exists()) == (2, False)
    assert name in run.err and fault in run.err


def test_files_of_other_keys_or_another_program_are_refused(here):
    Path("other.v").write_text(Path("add.v").read_text().replace("zero = 0", "zero = 1"))
    here("compile", "other.v", "--output", "other.json", *TOY)
    assert "another program" in here("decrypt", "other.json", "results").err
    here("keygen", "add.json", "--replace", *TOY)
    assert "one key generation" in here("evaluate", "add.json", "inputs", "--output", "new").err


@pytest.mark.parametrize(
    ("edit", "status", "cause"),
    [
        (
            lambda file: file["parameters"]["noise"]["ks"].update(log2_sigma=3),
            1,
            "bits of security",
        ),
        (lambda file: file["parameters"]["values"].update(ks_level=1), 1, "fails at"),
        (lambda file: file.update(graph=file["graph"][:-8]), 2, "damaged"),
        (lambda file: file["inputs"].pop(), 2, "damaged"),
        (lambda file: file.update(version=4), 2, "upgrade"),
    ],
)
def test_an_edited_program_gets_no_keys(here, edit, status, cause):
    edit(file := json.loads(Path("add.json").read_text()))
    Path("add.json").write_text(json.dumps(file))
    run = here("keygen", "add.json", "--client-key", "c", "--server-key", "s", *TOY)
    assert (run.status, Path("c").exists(), Path("s").exists()) == (status, False, False)
    assert cause in run.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "keys are made for 128"),
        (["--perr", "2^-30"], "keys are made for 128"),
        (["--security", 80], "keys are made for 2^-128"),
    ],
)
@pytest.mark.parametrize("file", ["add.json", "client.json"])
def test_the_client_and_not_the_server_chooses_the_targets(here, file, options, cause):
    here("client", "add.json", "--output", "client.json")
    run = here("keygen", file, "--client-key", "c", "--server-key", "s", *options)
    assert (run.status, Path("c").exists(), Path("s").exists()) == (1, False, False)
    assert cause in run.err


def test_version_1_of_each_file_opens():
    compiled = Compiled.read(SAMPLES / "and.json")
    assert Client(compiled, SAMPLES / "client.key").decrypt(SAMPLES / "results") == [{"y": 1}]


def test_version_1_of_the_servers_files_runs(tmp_path):
    compiled = Compiled.read(SAMPLES / "and.json")
    Server(compiled, SAMPLES / "server.key").evaluate(SAMPLES / "inputs", tmp_path / "results")
    assert Client(compiled, SAMPLES / "client.key").decrypt(tmp_path / "results") == [{"y": 1}]


@pytest.mark.parametrize("file", ["and.json", "and-client.json"])
def test_version_2_of_each_file_opens_and_runs(tmp_path, file):
    folder = SAMPLES / "version_2"
    client = Client(read_program(folder / file), SAMPLES / "client.key")
    server = Server(Compiled.read(folder / "and.json"), SAMPLES / "server.key")
    server.evaluate(folder / "inputs", tmp_path / "results")
    for results in (folder / "results", tmp_path / "results"):
        assert client.decrypt(results) == [{"y": 1}, {"y": 0}]


@pytest.mark.long
def test_the_classifier_equals_its_clear_model():
    example = runpy.run_path(str(EXAMPLES / "digits.py"))
    (weights, biases), program = example["model"](), example["digits"]()
    images, labels = (part[example["TRAINING_IMAGES"] :] for part in example["images"]())
    clear = np.argmax(images @ weights.T + biases, axis=1)
    assert [program.evaluate({"pixels": image})["digit"] for image in images] == clear.tolist()
    assert np.mean(clear == labels) > 0.85
    compiled = compile_program(program, perr="2^-30", security=80, methods=["selectors"]).compiled
    assert run_program(compiled, {"pixels": images[0]}).outputs == {"digit": clear[0]}


@pytest.mark.long
def test_transcipher_and_then_compute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records, key, iv = bytes([41, 1, 39, 1, 40, 1, 99, 1, 80, 2, 7, 0]), bytes(range(16)), bytes(16)
    Path("data.aes").write_bytes(
        Cipher(algorithms.AES(key), modes.CTR(iv)).encryptor().update(records)
    )
    engine = aes.Client.generate("aes-cbs-40", "aes-client.key", "aes-server.key", insecure_seed=0)
    engine.encrypt_key(key, "key.tfhe")
    aes.Server("aes-server.key", "key.tfhe").transcipher(iv, "data.aes", "data.tfhe")
    options = {"arguments": {"count": 2}, "perr": "2^-30", "aes_parameters": "aes-cbs-40"}
    query = {"least_age": 40, "region": 1}
    for method in ("selectors", "gadgets"):
        compiled = compile_program(EXAMPLES / "records.py", methods=[method], **options).compiled
        compiled.for_client().write("client.json")
        keys = {"aes_client_key": "aes-client.key", "replace": True, "perr": "2^-30"}
        client = Client.generate(ClientProgram.read("client.json"), "c", "s", **keys)
        server = Server(compiled, "s")
        for queries, counts in (
            (query, [1, 2, 0]),
            ([query, query, query | {"region": 2}], [1, 2, 1]),
        ):
            client.encrypt(queries, "query")
            assert server.evaluate("query", "out", transciphered="data.tfhe") == 3
            assert client.decrypt("out") == [{"matches": count} for count in counts]
    client.encrypt([query] * 2, "query")
    with pytest.raises(InputError, match="or one for each"):
        server.evaluate("query", "out", transciphered="data.tfhe")
    Path("odd").write_bytes(bytes(5))
    engine.encrypt("odd", "odd.tfhe")
    with pytest.raises(InputError, match="1 bytes past its last whole record of 4"):
        server.evaluate("query", "out", transciphered="odd.tfhe")
    with pytest.raises(InputError, match="add --aes-client-key"):
        Client.generate(compiled, "c", "s", replace=True)
