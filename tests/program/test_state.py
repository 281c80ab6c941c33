"""Several functions under one key, their state, and later versions of them."""

import json
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from manual import ROOT

from orpheus.errors import InputError, NegativeAnswer
from orpheus.program import (
    Builder,
    Client,
    ClientProgram,
    Compiled,
    Sender,
    Server,
    compile_program,
    minimum,
    program,
    run_program,
    table,
    where,
)
from orpheus.program.batching import Batcher

TOY = {"perr": "2^-30", "security": 80}
QUICK = {"proof_seconds": 0}
SAMPLES = Path(__file__).parent / "samples"
PURSE = """
from orpheus.program import minimum, program, where

@program
def deposit(b, bonus: int = 0):
    balance = b.state("balance", 0, 255, start=7)
    fee, amount = b.integer("fee", 0, 3, public=True), b.integer("amount", 3, 40)
    b.update("balance", minimum(balance + amount - fee + bonus, 255))

@program
def transfer(b):
    payer, payee = b.state("payer", 0, 255), b.state("payee", 0, 255)
    amount = b.integer("amount", 0, 255)
    is_done = (amount <= payer) & (payee + amount <= 255)
    b.update("payer", where(is_done, payer - amount, payer))
    b.update("payee", where(is_done, payee + amount, payee))
    b.output("is_done", is_done)

@program
def show(b):
    b.output("balance", b.state("balance", 0, 255, start=7))
"""


@pytest.fixture(scope="module")
def purse(tmp_path_factory):
    folder = tmp_path_factory.mktemp("purse")
    (folder / "purse.py").write_text(PURSE)
    result = compile_program(folder / "purse.py", **TOY, **QUICK)
    result.write(folder / "purse.json")
    result.compiled.for_client().write(folder / "client.json")
    keys = folder / "program-client.key", folder / "program-server.key"
    client = Client.generate(
        ClientProgram.read(folder / "client.json"), *keys, insecure_seed=0, **TOY
    )
    client.encrypt({"amount": 20}, folder / "twenty", function="deposit", insecure_seed=1)
    return folder


@pytest.fixture
def at(purse, orpheus, tmp_path):
    shutil.copytree(purse, tmp_path, dirs_exist_ok=True)
    return lambda line: orpheus("program", *line.split())


@pytest.fixture(scope="module")
def parties(purse):
    client = Client(ClientProgram.read(purse / "client.json"), purse / "program-client.key")
    return client, Server(Compiled.read(purse / "purse.json"), purse / "program-server.key")


DEPOSIT = "evaluate purse.json twenty --function deposit --state state --input fee=2 --output out"


def shown(at, file="purse.json"):
    assert at(f"evaluate {file} --function show --state state --output shown").status == 0
    return at("decrypt client.json shown --function show").out.strip()


def read(parties, data):
    reply = parties[1].call(function="show", state={"balance": data})
    assert reply.state == {}
    return parties[0].decrypt(reply.data, function="show")[0]["balance"]


def test_a_file_keeps_the_state_between_calls_and_runs(at):
    assert shown(at) == "balance=7" and not Path("state").exists()
    assert at(DEPOSIT).status == 0 and shown(at) == "balance=25"
    Path("runs.csv").write_text("amount\n" + "40\n" * 5 + "3\n")
    at("encrypt client.json --function deposit --runs runs.csv --output twenty")
    assert at(DEPOSIT).status == 0 and shown(at) == "balance=216"
    assert at(DEPOSIT).status == 0 and shown(at) == "balance=255"


def test_a_function_leaves_the_other_values_alone(at):
    at(DEPOSIT)
    at("encrypt client.json --function transfer --input amount=0 --output none")
    assert at("evaluate purse.json none --function transfer --state state --output o").status == 0
    assert set(json.loads(Path("state").read_text())["values"]) == {"balance", "payer", "payee"}
    assert shown(at) == "balance=25"


def test_bytes_of_one_range_go_by_any_name(parties):
    (client, server), draw = parties, random.Random(0)
    clear, stored = [0, 0, 0], [None] * 3
    request = client.request({"amount": 40}, function="deposit")
    for name in (0, 0, 0, 1):
        state = {"balance": stored[name]}
        reply = server.call(request, function="deposit", public={"fee": 0}, state=state)
        clear[name], stored[name] = (clear[name] or 7) + 40, reply.state["balance"]
    for _ in range(8):
        (a, b), amount = draw.sample(range(3), 2), draw.randrange(90)
        request = client.request({"amount": amount}, function="transfer")
        reply = server.call(
            request, function="transfer", state={"payer": stored[a], "payee": stored[b]}
        )
        is_done = amount <= clear[a]
        assert client.decrypt(reply.data, function="transfer") == [{"is_done": is_done}]
        stored[a], stored[b] = reply.state["payer"], reply.state["payee"]
        clear[a], clear[b] = clear[a] - amount * is_done, clear[b] + amount * is_done
    assert [read(parties, data) for data in stored] == clear


def test_calls_from_several_threads_get_their_own_answers(parties):
    client, server = parties

    def deposit(amount):
        request = client.request({"amount": amount}, function="deposit")
        options = {"public": {"fee": amount % 4}, "state": {"balance": None}}
        return read(parties, server.call(request, function="deposit", **options).state["balance"])

    with ThreadPoolExecutor(6) as threads:
        assert [*threads.map(deposit, range(3, 15))] == [7 + x - x % 4 for x in range(3, 15)]


def test_waiting_calls_of_one_kind_share_a_batch():
    batches, all_wait = [], threading.Event()

    def work(kind, items):
        all_wait.wait(60)
        batches.append((kind, sorted(items)))
        return [1 / item for item in items]

    batcher = Batcher(work, 3)
    with ThreadPoolExecutor(7) as threads:
        calls = []
        for kind, item in [("a", 1), ("a", 2), ("b", 0), ("a", 4), ("a", 8), ("a", 16)]:
            calls.append(threads.submit(batcher.submit, kind, [item]))
            while len(batcher._waiting) < len(calls) or not batcher._is_busy:
                threading.Event().wait(0.001)
        all_wait.set()
    assert batches == [("a", [1]), ("a", [2, 4, 8]), ("b", [0]), ("a", [16])]
    assert isinstance(calls.pop(2).exception(), ZeroDivisionError)
    assert [call.result() for call in calls] == [[1], [1 / 2], [1 / 4], [1 / 8], [1 / 16]]


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({}, "None if it is new"),
        ({"balanse": None}, "is given balanse"),
        ({"balance": b""}, "cut short"),
    ],
)
def test_a_forgotten_state_is_not_taken_for_a_new_one(parties, state, cause):
    with pytest.raises(InputError, match=cause):
        parties[1].call(function="show", state=state)


@pytest.mark.long
def test_two_calls_at_once_lose_no_update(at):
    command = [sys.executable, ROOT / "app.py", "program", *DEPOSIT.split()[:-1]]
    processes = [subprocess.Popen([*command, f"out{number}"]) for number in range(3)]
    assert [process.wait() for process in processes] == [0] * 3
    assert shown(at) == f"balance={7 + 3 * 18}"


@pytest.mark.long
@pytest.mark.parametrize(("victim", "balance"), [("state", 25), ("out", 43)])
def test_a_kill_leaves_the_old_state_or_the_new(at, victim, balance):
    at(DEPOSIT)
    Path("out").unlink()
    code = (
        "import os, pathlib; from orpheus.cli import main; old = pathlib.Path.replace\n"
        f"pathlib.Path.replace = lambda a, b: os.kill(os.getpid(), 9) if b.name == {victim!r} "
        "else old(a, b)\nmain()"
    )
    killed = subprocess.run([sys.executable, "-c", code, "program", *DEPOSIT.split()], check=False)
    assert (killed.returncode, Path("out").exists()) == (-9, False)
    assert shown(at) == f"balance={balance}"
    assert at(DEPOSIT).status == 0 and shown(at) == f"balance={balance + 18}"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("fee=2", "fee=4", "goes from 0 to 3, not 4"),
        ("--input fee=2", "", "add --input fee=VALUE"),
        ("fee=2", "fee=2 --input amount=5", "no input `amount` to give here"),
        ("--function deposit", "", "several functions: give --function one of deposit, transfer"),
        (
            "deposit --state state --input fee=2",
            "transfer --state state",
            "another program or function",
        ),
        ("--state state", "", "add --state FILE"),
        ("twenty", "", "takes inputs"),
        ("twenty", "twenty twenty", "`amount` is doubled"),
        ("--output out", "--output state", "holds a program's state"),
        ("--output out", "--output other", "holds a program's state"),
        ("--output out", "--output purse.py/out", "cannot write"),
        ("--state state", "--state purse.json", "not an orpheus-program-state file"),
        ("--state state", "--state program-client.key", "not UTF-8 text"),
        ("--state state", "--state other", "one key generation"),
        ("--state state", "--state harmed", "`balance`: this program's state is damaged"),
    ],
)
def test_a_mistake_leaves_the_state_as_it_was(at, monkeypatch, old, new, cause):
    at(DEPOSIT)
    file = json.loads(Path("state").read_text())
    Path("other").write_text(json.dumps(file | {"key_set": "0"}))
    text = file["values"]["balance"]
    harmed = text[:400] + "AB"[text[400] == "A"] + text[401:]
    Path("harmed").write_text(json.dumps(file | {"values": {"balance": harmed}}))

    def files():
        return {path: path.read_bytes() for path in Path().glob("[!.]*")}

    before = files()
    monkeypatch.setattr(Server, "native", property(lambda _: pytest.fail("the work has begun")))
    run = at(DEPOSIT.replace(old, new))
    assert (run.status, files()) == (2, before)
    assert cause in run.err


def test_a_new_version_keeps_keys_state_and_requests(at):
    at(DEPOSIT)
    tripled = "b.state('balance', 0, 255, start=7) * 3 % 256"
    extra = f"@program\ndef triple(b):\n b.update('balance', {tripled})"
    Path("purse.py").write_text(PURSE + extra)
    run = at(
        "compile purse.py --arg bonus=5 --keep purse.json --output purse.json --proof-seconds 0"
    )
    assert run.status == 0 and "client" not in run.err
    assert at(DEPOSIT).status == 0 and shown(at) == "balance=48"
    assert at("evaluate purse.json --function triple --state state --output out").status == 0
    assert shown(at) == "balance=144"


@pytest.mark.parametrize(
    ("old", "new", "options", "status", "cause"),
    [
        (
            '"balance", 0, 255',
            '"balance", 0, 511',
            "",
            1,
            "stored values of `balance` go from 0 to 255",
        ),
        ("", "", "--perr 2^-40", 1, "are for 2^-30"),
        ("", "", "--method gadgets", 1, "cannot be kept"),
        ("", "", "--choice keyswitch=ring", 2, "fixes every parameter"),
        ("3, 40", "3, 50", "", 0, "deposit has other inputs"),
        ('output("balance"', 'output("left"', "", 0, "show has other outputs"),
    ],
)
def test_keep_says_what_it_cannot_hold(at, old, new, options, status, cause):
    Path("purse.py").write_text(PURSE.replace(old, new))
    run = at(f"compile purse.py --keep purse.json --output new.json --proof-seconds 0 {options}")
    assert (run.status, Path("new.json").exists()) == (status, not status)
    assert cause in run.err


def of_two(function):
    b = Builder()
    b.output("y", function(b.integer("x", 0, 7), b.integer("z", -2, 1)))
    return b.build()


@pytest.mark.parametrize("method", ["integers", "gadgets", "selectors"])
def test_an_old_client_reads_an_edited_table_and_a_fixed_bug(tmp_path, method):
    """The old version has other outputs' ranges, and ignores an input."""
    old = compile_program(
        of_two(lambda x, _: table([3, 1, 4, 1, 5, 2, 6, 5], x)), methods=[method], **TOY
    )
    keys = tmp_path / "c", tmp_path / "s"
    client = Client.generate(old.compiled.for_client(), *keys, insecure_seed=0, **TOY)
    runs = [{"x": x, "z": x % 4 - 2} for x in range(8)]
    request = client.request(runs, insecure_seed=1)
    for function in (
        lambda x, _: table([2, 7, 1, 8, 2, 8, 1, -8], x),
        lambda x, z: x % 2 ^ (z < 0),
    ):
        new = compile_program(of_two(function), keep=old.compiled).compiled
        reply = Server(new, keys[1]).call(request)
        assert client.decrypt(reply.data) == [*map(new.program.evaluate, runs)]


def test_keep_refuses_what_would_fail_too_often():
    old = compile_program(of_two(lambda x, z: x % 2 ^ z % 2), methods=["gadgets"], **TOY).compiled
    with pytest.raises(NegativeAnswer, match=r"would fail at 2\^-?\d"):
        compile_program(of_two(lambda x, z: x * z), methods=["integers"], keep=old)


def test_keys_of_the_first_release_are_kept(tmp_path):
    b = Builder()
    b.output("y", b.bit("p") ^ b.bit("q"))
    result = compile_program(b.build(), keep=SAMPLES / "and.json")
    assert any("Their keys stay" in each for each in result.warnings)
    client = Client(result.compiled.for_client(), SAMPLES / "client.key")
    reply = Server(result.compiled, SAMPLES / "server.key").call(client.request({"p": 0, "q": 1}))
    assert client.decrypt(reply.data) == [{"y": 1}]


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda b: b.update("s", b.state("s", 0, 9) + 1), "could leave its range.* 1 to 10"),
        (lambda b: b.update("s", b.state("s", 0, 9) - b.bit("x")), "could leave its range"),
        (lambda b: b.update("s", b.state("s", 0, 9, 2)[[0, 1, 1]]), "has the shape"),
        (lambda b: b.update("x", b.bit("x")), "no state `x`"),
        (lambda b: [b.update("s", x) for x in (b.state("s", 0, 9), 0)], "updated twice"),
        (lambda b: b.state("s", 1, 9), "start="),
        (lambda b: b.state("s", 0, 9, start=10), "from 0 to 9, not 10"),
        (lambda b: b.update("s", b.by_client(b.state("s", 0, 1))), "by_client"),
    ],
)
def test_a_state_that_could_go_wrong_is_refused(declare, cause):
    with pytest.raises(InputError, match=cause):
        declare(b := Builder())
        b.build()


def test_functions_must_agree_on_a_state():
    def counter(name, high):
        b = Builder(name)
        b.output("y", b.state("count", 0, high))
        return b.build()

    with pytest.raises(InputError, match="one and other give the state `count` different"):
        compile_program([counter("one", 5), counter("other", 6)])


@pytest.mark.parametrize("method", ["selectors", "mixed", "gadgets", "integers"])
def test_each_method_writes_a_state_that_the_next_call_reads(method):
    @program
    def step(b):
        cells, total = b.state("cells", -2, 1, 2, start=[-2, 1]), b.state("total", 0, 7)
        x = b.integer("x", 0, 1, 8 if method == "mixed" else 1)
        b.update("cells", [where(x[0], cells[1], cells[0]), -1])
        b.update("total", minimum(total + x.sum(), 7))
        b.output("y", cells.sum())

    compiled = compile_program(step, methods=[method], **TOY).compiled
    assert run_program(compiled, insecure_seed=0).is_correct
    text = str(compiled.mapping)
    reads = [line.split()[0] for line in text.splitlines() if " = state " in line]
    for line in (line for line in text.splitlines() if set(reads) & set(line.split()[1:])):
        assert line.split()[2] in ("circuit_bootstrap", "lookup", "blind_rotate")
    assert reads and "update" in text


def test_functions_without_a_state_race_in_both_families():
    def own(name, function):
        b = Builder(name)
        b.output("y", function(b.integer("x", 0, 15)))
        return b.build()

    result = compile_program(
        [own("square", lambda x: x * x % 7), own("next", lambda x: x + 1)], **TOY
    )
    assert result.methods == ["integers"] * 2
    for function in result.compiled.functions:
        assert run_program(result.compiled, function=function, insecure_seed=0).is_correct


def test_version_3_of_each_file_opens_and_runs(tmp_path):
    folder = SAMPLES / "version_3"
    shutil.copy(folder / "state", tmp_path)
    client = Client(ClientProgram.read(folder / "count-client.json"), folder / "client.key")
    assert client.decrypt(folder / "results") == [{"before": 1}]
    server = Server(Compiled.read(folder / "count.json"), folder / "server.key")
    files, options = [folder / "inputs", folder / "public-inputs"], {"state": tmp_path / "state"}
    for before in (3, 1):
        server.evaluate(files, tmp_path / "results", public={"step": 1}, **options)
        assert client.decrypt(tmp_path / "results") == [{"before": before}]
    request = Sender(client.compiled, folder / "public.key").request(
        {"a": 0, "b": 0}, insecure_seed=0
    )
    reply = server.call(request, public={"step": 0}, state={"count": None})
    assert client.decrypt(reply.data) == [{"before": 1}]


@pytest.mark.long
def test_the_ledger_over_a_socket():
    command = [sys.executable, ROOT / "examples/ledger/tour.py", "--calls", "24"]
    assert "24 calls" in subprocess.check_output(command, text=True)
