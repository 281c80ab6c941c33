"""Senders with a public key, the server's public inputs, and the sizes of what travels."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.errors import InputError
from orpheus.program import (
    Builder,
    Client,
    Compiled,
    Sender,
    Server,
    compile_program,
    retest,
    run_program,
    table,
    where,
)
from orpheus.program.ports import Port, element_name, located
from orpheus.program.runs import read_value
from orpheus.program.trial import throwaway_keys
from orpheus.search import Space

TOY = {"perr": "2^-30", "security": 80}
SAMPLES = Path(__file__).parent / "samples"
#: As in `test_noise.py`.
COUNT = 400
SCATTER, ALLOWANCE = math.exp(4 * math.sqrt(2 / COUNT)), 1.5


def compiled(declare, **options):
    declare(b := Builder())
    return compile_program(b.build(), proof_seconds=0, **options).compiled


def bidding(b):
    bids, reserve = b.integer("bids", 0, 15, 3, default=0), b.integer("reserve", 0, 15)
    b.output("winner", where(bids.max() >= reserve, bids.argmax(), -1))


@pytest.fixture(scope="module")
def auction(tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("auction"), compiled(bidding, **TOY)
    program.write(folder / "a.json")
    keys = folder / "program-client.key", folder / "program-server.key"
    client = Client.generate(program, *keys, public_key=folder / "public", insecure_seed=0, **TOY)
    client.encrypt({"reserve": 6}, folder / "reserve", insecure_seed=1)
    for place, bid in enumerate([5, 9, 7]):
        sender = Sender(program, folder / "public")
        sender.encrypt({f"bids[{place}]": bid}, folder / f"bid{place}", insecure_seed=place)
    return folder


@pytest.fixture
def at(auction, orpheus, tmp_path):
    shutil.copytree(auction, tmp_path, dirs_exist_ok=True)
    return lambda line: orpheus("program", *line.split())


@pytest.mark.parametrize(
    ("files", "winner"),
    [("bid2 reserve bid0 bid1", 1), ("reserve bid0 bid2", 2), ("bid0 reserve", -1)],
)
def test_each_sender_gives_a_part_and_the_rest_is_its_default(at, files, winner):
    assert at(f"evaluate a.json {files} --output out").status == 0
    assert at("decrypt a.json out").out == f"winner={winner}\n"


def test_a_sender_needs_no_secret_and_one_run_serves_all(at):
    Path("program-client.key").rename("secret")
    Path("runs.csv").write_text("bids[0];bids[2]\n1;2\n15;3\n3;10\n")
    run = at("encrypt a.json --public-key public --runs runs.csv --output both --format json")
    assert run.json["left_out"] == ["reserve"] and "reserve" in run.err
    at("evaluate a.json both bid1 reserve --output out")
    assert at("decrypt a.json out --client-key secret").out.split() == [
        f"winner={x}" for x in (1, 0, 2)
    ]
    Path("runs.csv").write_text("reserve\n1\n2\n")
    at("encrypt a.json --public-key public --runs runs.csv --output two")
    assert "unequal counts" in at("evaluate a.json both two --output out").err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate a.json bid0 bid1 --output new", "`reserve` is missing"),
        (
            "evaluate a.json reserve bid1 bid2 bid1 --output new",
            "`bids[1]` is doubled, in bid1 and",
        ),
        ("evaluate a.json reserve public --output new", "public: this is the program's public key"),
        ("encrypt a.json --input bids[3]=1 --output new", "outside input `bids`"),
        ("encrypt a.json --input bids[0]=16 --output new", "`bids[0]` goes from 0 to 15"),
        ("encrypt a.json --input bids=1 --input bids[0]=2 --output new", "given twice"),
        (
            "encrypt a.json --input bids=1 --public-key program-server.key --output new",
            "server key, where",
        ),
        ("encrypt a.json --input bids=1 --output public", "holds a public key"),
        ("decrypt a.json bid0 --client-key public", "public key, where"),
        ("keygen a.json --client-key c --server-key s --public-key public", "add --replace"),
        ("keygen a.json --client-key c --server-key s --public-key c", "another name"),
        ("keygen a.json --replace --client-key c --public-key program-client.key", "secrets"),
    ],
)
def test_a_mistake_is_refused_and_loses_nothing(at, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = at(line)
    assert (run.status, {path: path.read_bytes() for path in Path().iterdir()}) == (2, before)
    assert cause in run.err


def test_a_server_sees_which_place_a_request_fills(auction):
    server = Server(Compiled.read(auction / "a.json"), auction / "program-server.key")
    found = [server.inputs_of((auction / name).read_bytes()) for name in ("bid2", "reserve")]
    assert found == [["bids[2]"], ["reserve"]]


def test_a_request_under_another_public_key_is_refused(at):
    at("keygen a.json --client-key c --server-key s --public-key p --security 80 --perr 2^-30")
    at("encrypt a.json --public-key p --input bids[0]=1 --output other")
    run = at("evaluate a.json reserve other --output out")
    assert run.status == 2 and "other: this program's input file belongs to key set" in run.err


def test_a_program_of_the_first_release_has_no_public_key(tmp_path):
    with pytest.raises(InputError, match="compile it again"):
        keys = tmp_path / "c", tmp_path / "s"
        Client.generate(Compiled.read(SAMPLES / "and.json"), *keys, public_key=tmp_path / "p")


def test_the_public_key_is_judged_and_hides_a_request(auction):
    program = Compiled.read(auction / "a.json")
    (key,) = (key for key in program.keys if key.name == "public")
    assert key.security.bits >= 80
    sender = Sender(program, auction / "public")
    one, other = (np.frombuffer(sender.request({"reserve": 0}), np.uint8)[200:-80] for _ in "12")
    assert np.mean(one == other) < 0.02 and 120 < one.mean() < 135


def test_what_the_client_works_out_takes_one_sender(tmp_path):
    def prepared(b):
        x, y = b.integer("x", 0, 3, default=2), b.integer("y", 0, 3, default=3)
        b.output("z", b.by_client(x * y))

    with throwaway_keys(compiled(prepared, **TOY), seed=0) as (client, server, *_):
        assert client.decrypt(server.call(client.request({"x": 1, "y": 2})).data) == [{"z": 2}]
        assert client.decrypt(server.call().data) == [{"z": 6}]
        for requests in ([{"x": 1}], [{"x": 1}, {"y": 1}]):
            with pytest.raises(InputError, match="several senders"):
                server.call(*map(client.request, requests))


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.booleans(), st.data())
def test_a_part_of_an_array_is_where_numpy_has_it(shape, in_bits, data):
    port = Port(name="a", form="bits" if in_bits else "integers", shape=[*shape, *[5] * in_bits])
    index = [
        data.draw(st.integers(0, n - 1)) for n in shape[: data.draw(st.integers(1, len(shape)))]
    ]
    places = np.arange(port.size).reshape(port.shape)[*index]
    for name in (f"a{index}", "a" + "".join(f"[{at}]" for at in index)):
        part, start = located({"a": (port, 10)}, name)
        assert (part.shape, start) == (places.shape, 10 + places.flat[0])
    assert element_name([port], places.flat[-1]).startswith(name)


def public_forms(b):
    rows = b.integer("rows", -3, 60, (20, 2), public=True)
    rate, wide = b.integer("rate", 1, 9, public=True), b.integer("wide", 0, 2**70, public=True)
    i, j = b.integer("i", -20, 19), b.integer("j", 0, 1)
    b.output("row", rows[i])
    b.output("cell", rows[::-1][i % 20, j])
    b.output("known", rows[rate, 0] // rate + wide % 5)
    b.output("both", where(j, rate * rate, 0) + (wide >> 68))


def test_public_values_arrays_and_tables_are_as_numpy_has_them():
    program = compiled(public_forms, **TOY)
    assert "public" in str(program.mapping) and program.rotations < 70
    with throwaway_keys(program, seed=0) as (client, server, *_):
        for seed in range(4):
            given = program.program.random_inputs(seed)
            i, j = given.pop("i"), given.pop("j")
            rows, rate, wide = np.array(given["rows"]), given["rate"], given["wide"]
            reply = server.call(client.request({"i": i, "j": j}), public=given | {"rows": rows})
            assert client.decrypt(reply.data) == [
                {
                    "row": rows[i].tolist(),
                    "cell": rows[::-1][i % 20, j],
                    "known": rows[rate, 0] // rate + wide % 5,
                    "both": j * rate * rate + (wide >> 68),
                }
            ]


def test_a_public_table_is_proved_and_is_not_in_the_clients_file():
    b = Builder()
    b.output("y", table(b.integer("secret_prices", 0, 3, 12, public=True), b.integer("i", 0, 11)))
    result = compile_program(b.build(), **TOY)
    assert result.proof.proved_by == "abc" and result.compiled.rotations == 4
    assert [
        port.name for port in result.compiled.for_client().client_function().program.inputs
    ] == ["i"]


def test_what_is_public_alone_takes_no_rotation():
    def scaled(b):
        rate = b.integer("rate", 1, 1000, public=True, default=12)
        b.output("y", b.integer("x", 0, 9) + rate**3 // 7 % 10)

    program = compiled(scaled, **TOY)
    assert program.rotations == 0
    with throwaway_keys(program, seed=0) as (client, server, *_):
        assert client.decrypt(server.call(client.request({"x": 3})).data) == [
            {"y": 3 + 1728 // 7 % 10}
        ]


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n4,5,6\n",
        "\ufeff1;2,0;3;\r\n4;5;6;\r\n",
        "1\t2\t3\n4\t5\t6",
        "[[1, 2, 3], [4, 5, 6]]",
        "1\n2\n3\n4\n5\n6.0",
    ],
)
def test_a_value_in_a_file_reads_as_people_save_it(tmp_path, text):
    (tmp_path / "rows").write_text(text)
    port = Port(name="rows", form="integers", shape=(2, 3))
    assert port.elements(read_value(tmp_path / "rows", port)) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "text", ["1,2\n3,4\n5,6", "1,2,3\n4,,6", "1;2;3\n4;5;6.000", "", "1,2,3\n4,5"]
)
def test_a_value_that_may_be_misread_is_refused(tmp_path, text):
    (tmp_path / "rows").write_text(text)
    port = Port(name="rows", form="integers", shape=(2, 3))
    with pytest.raises(InputError):
        port.elements(read_value(tmp_path / "rows", port))


@pytest.mark.long
@pytest.mark.parametrize("count", [1, 64, 257, 600])
def test_a_reply_has_4_kb_for_64_bytes_and_16_for_each_further(count):
    rows = np.random.default_rng(0).integers(256, size=(64, count))
    program = compiled(lambda b: b.output("row", table(rows, b.integer("i", 0, 63))))
    with throwaway_keys(program, seed=0) as (client, server, *_):
        reply = server.call(client.request({"i": 41}, insecure_seed=1)).data
        assert client.decrypt(reply) == [{"row": rows[41].tolist()}]
    assert len(reply) == program.executable.reply_bytes <= 4000 + 16 * max(count - 64, 0)


@pytest.mark.long
def test_a_public_request_and_a_state_are_small(tmp_path):
    def mixing(b):
        b.update("s", b.state("s", 0, 2**32 - 1) ^ b.integer("x", 0, 2**64 - 1) >> 32)

    program = compiled(mixing)
    client = Client.generate(program, tmp_path / "c", tmp_path / "s", public_key=tmp_path / "p")
    request = Sender(program, tmp_path / "p").request({"x": 0xDEADBEEF << 32})
    state = Server(program, tmp_path / "s").call(request, state={"s": None}).state["s"]
    assert client.decrypt_state("s", state) == 0xDEADBEEF
    assert len(request) <= 20_000 and len(state) <= 4000


@pytest.mark.parametrize("high", [1, 2, 255, 1_000_003])
def test_a_wide_output_comes_whole_out_of_a_small_reply(high):
    program = compiled(
        lambda b: b.output("y", b.integer("x", 0, high, (8, 3)).sum(1)), methods=["integers"]
    )
    runs = [{"x": 0}, {"x": high}, *map(program.program.random_inputs, range(6))]
    with throwaway_keys(program, seed=0) as (client, server, *_):
        reply = server.call(client.request(runs, insecure_seed=1)).data
        assert client.decrypt(reply) == [*map(program.program.evaluate, runs)]
    assert program.executable.reply_bytes <= 4000


@pytest.mark.parametrize(("k", "degree"), [(3, 512), (5, 256), (1, 4096)])
def test_any_ring_has_a_public_key_and_packs_its_replies(k, degree):
    def negated(b):
        b.output("y", -b.integer("x", 0, 5, degree + 3))

    program = compiled(
        negated, methods=["integers"], space=Space({"k": (k, k), "N": (degree,) * 2}), **TOY
    )
    assert run_program(program, insecure_seed=0).is_correct
    assert retest(program, samples=8, seed=0).passed


def assert_from_both_sides(measured):
    assert 1 / (SCATTER * ALLOWANCE) < measured.variance / measured.declared < SCATTER


@pytest.mark.long
@pytest.mark.parametrize("terms", [1, 40])
def test_the_public_keys_noise_is_the_declared(terms):
    """Neighbours share a part of it, which is nearly all of a long sum's."""
    program = compiled(
        lambda b: b.output("y", b.bit("x", terms).sum()), methods=["integers"], **TOY
    )
    (node,) = retest(program, samples=COUNT, seed=1).nodes
    assert_from_both_sides(node.at_node)
    assert_from_both_sides(node.in_reply)


@pytest.mark.long
def test_the_packings_noise_is_the_declared():
    """A coarse gadget and a fine rounding leave the packing's own."""
    fixed = {"reply_bits": 16, "reply_base_log": 22, "reply_level": 1, "k": 3, "N": 512}
    space = Space({name: (value, value) for name, value in fixed.items()})
    program = compiled(
        lambda b: b.output("y", b.bit("x")), methods=["integers"], space=space, **TOY
    )
    values = dict(program.parameters.values, reply_base_log=12)
    program = replace(program, parameters=replace(program.parameters, values=values))
    assert program.points[0].term.startswith("packing")
    assert_from_both_sides(retest(program, samples=COUNT, seed=1).nodes[0].in_reply)


@pytest.mark.long
@pytest.mark.parametrize("method", ["selectors", "gadgets"])
def test_a_stored_bit_has_the_declared_noise_at_its_next_rotation(method):
    def toggling(b):
        b.update("s", b.state("s", 0, 1) & b.bit("x"))

    nodes = retest(compiled(toggling, methods=[method]), samples=COUNT, seed=1).nodes
    (node,) = (node for node in nodes if node.point.probe == "state")
    assert_from_both_sides(node.at_rotation)
