"""Programs as services: the sizes of what travels, a resident server, and one run on a cluster.

The sides of each ratio take turns. Exits with 1 if an answer is wrong.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from distributed import LocalCluster
from numpy.typing import NDArray
from processes import ORPHEUS, measured

from orpheus import _native
from orpheus.program import Builder, Client, Compiled, Sender, Server, compile_program, table
from orpheus.program.trial import throwaway_keys

LEDGER = Path(__file__).resolve().parent.parent / "examples" / "ledger" / "ledger.py"
TURNS, CALLERS = 3, 8


def compiled(declare: Callable[[Builder], Any]) -> Compiled:
    b = Builder()
    b.output("y", declare(b))
    return compile_program(b.build(), proof_seconds=0).compiled


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"the answer is {found}, and should be {wanted}")


def row(rows: NDArray[np.int64], b: Builder) -> Any:
    return table(rows, b.integer("i", 0, len(rows) - 1))


def sizes() -> None:
    rows = np.random.default_rng(0).integers(256, size=(4096, 1024))
    for count in (64, 1024):
        program = compiled(partial(row, own := rows[:, :count]))
        with throwaway_keys(program) as (client, server, *_):
            reply = server.call(client.request({"i": 77})).data
            expect(client.decrypt(reply), [{"y": own[77].tolist()}])
        print(f"| The reply with a row of {count:,} bytes | {len(reply):,} bytes |")
    program = compiled(lambda b: b.integer("x", 0, 2**64 - 1) > 10**18)
    with throwaway_keys(program) as (*_, folder):
        keys = folder / "secret", folder / "evaluation"
        client = Client.generate(program, *keys, public_key=folder / "public")
        for name, key in (("secret", client), ("public", Sender(program, folder / "public"))):
            size = len(key.request({"x": 1}))
            print(f"| A request of 64 bits, under the {name} key | {size:,} bytes |")


def resident() -> None:
    program = compile_program(LEDGER, proof_seconds=0).compiled
    with throwaway_keys(program) as (client, first, *_):
        deposit = client.request({"amount": 5000}, function="deposit")
        reply = first.call(deposit, function="deposit", public={"fee": 3}, state={"balance": None})
        state = {"payer": reply.state["balance"], "payee": reply.state["balance"]}
        print(f"| A state of 32 bits | {len(state['payer']):,} bytes |")
        request = client.request({"amount": 4997}, function="transfer")

        def transfer(server: Server) -> bytes:
            return server.call(request, function="transfer", state=state).data

        expect(client.decrypt(transfer(first), function="transfer"), [{"is_done": 1}])
        added = added_ms(lambda: transfer(first))
        print(f"| What a transfer takes besides its graph | {added:.1f} ms |")
        batching("Transfers", program, first, transfer)
    program = compiled(lambda b: b.integer("x", 0, 255, 30) @ np.arange(30) >= 55_555)
    with throwaway_keys(program) as (client, first, *_):
        request = client.request({"x": [128] * 30})
        expect(client.decrypt(first.call(request).data), [{"y": 1}])
        batching("Signs of a sum", program, first, lambda server: server.call(request).data)


def batching(what: str, program: Compiled, first: Server, call: Callable[[Server], bytes]) -> None:
    for threads in sorted({1, first.threads}):
        server, gains = Server(program, first.path, threads=threads).load(), []
        for _ in range(TURNS):
            seconds = []
            for callers in (1, CALLERS):
                start = time.perf_counter()
                with ThreadPoolExecutor(callers) as pool:
                    list(pool.map(call, [server] * 3 * CALLERS))
                seconds.append(time.perf_counter() - start)
            gains.append(seconds[0] / seconds[1])
        print(
            f"| {what} a second from {CALLERS} callers, over one caller's, on {threads} "
            f"thread(s) | {spread(gains)} |"
        )


def added_ms(call: Callable[[], object]) -> float:
    """Reading the request and the state, the queue, and packing the reply and the new state."""
    advance, inside, added = _native.ProgramEvaluation.advance, [0.0], []

    def timed(*arguments: Any) -> None:
        start = time.perf_counter()
        advance(*arguments)
        inside[0] = time.perf_counter() - start

    with patch.object(_native.ProgramEvaluation, "advance", timed):
        for _ in range(15):
            start = time.perf_counter()
            call()
            added.append(time.perf_counter() - start - inside[0])
    return 1000 * statistics.median(added)


def start_up() -> None:
    """Whole processes of the ledger's client, against a Python that only imports NumPy."""
    program = compile_program(LEDGER, proof_seconds=0).compiled
    with throwaway_keys(program) as (client, server, _, folder):
        program.for_client().write(folder / "client.json")
        reply = server.call(function="balance", state={"balance": None})
        (folder / "reply").write_bytes(reply.data)
        key = "--client-key", client.path
        encrypt = "program encrypt client.json --function transfer --input amount=3 --output sent"
        decrypt = "program decrypt client.json reply --function balance"
        commands: dict[str, list[object]] = {
            "import numpy": [sys.executable, "-c", "import numpy"],
            "--version": [*ORPHEUS, "--version"],
            "encrypt": [*ORPHEUS, *encrypt.split(), *key],
            "decrypt": [*ORPHEUS, *decrypt.split(), *key],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _turn in range(TURNS):
            for name, words in commands.items():
                times[name].append(measured(*words, folder=folder).seconds)
    for name, own in times.items():
        print(f"| Seconds for `{name}` | {spread(own)} |")


def long_run() -> None:
    """Each half of the work needs results from the other."""

    def ranks(b: Builder) -> Any:
        x = b.integer("x", 0, 255, 600)
        return np.maximum(x, np.roll(x, 1)) > np.minimum(np.roll(x, 2), np.roll(x, 300))

    program, gains, estimates = compiled(ranks), [], []
    values = program.program.random_inputs(0)
    with throwaway_keys(program) as (client, server, _, folder):
        client.encrypt(values, folder / "in")

        def seconds(scheduler: str | None) -> float:
            marks: list[tuple[float, int]] = []
            start = time.perf_counter()
            server.evaluate(
                folder / "in",
                folder / "out",
                scheduler=scheduler,
                progress=lambda done, _: marks.append((time.perf_counter(), done)),
            )
            end = time.perf_counter()
            expect(client.decrypt(folder / "out"), [program.program.evaluate(values)])
            # As the command does, from the first two seconds.
            now, done = next(mark for mark in marks if mark[0] - marks[0][0] >= 2)
            left = (now - marks[0][0]) * (program.rotations - done) / (done - marks[0][1])
            estimates.append(left / (end - now))
            return end - start

        server.load()
        seconds(None)
        for _ in range(TURNS):
            times = []
            for workers in (1, 2):
                options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
                with LocalCluster(n_workers=workers, **options) as cluster:  # type: ignore[no-untyped-call]
                    times.append(seconds(cluster.scheduler_address))
            gains.append(times[0] / times[1])
    print(f"| A run of {program.rotations:,} rotations, two workers over one | {spread(gains)} |")
    print(f"| Its first estimate of the time left, over the real one | {spread(estimates)} |")


def spread(figures: list[float]) -> str:
    return f"{statistics.median(figures):.2f} ({min(figures):.2f} to {max(figures):.2f})"


def main() -> None:
    parts = {own.__name__: own for own in (sizes, resident, start_up, long_run)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="all, if none is given")
    chosen = parser.parse_args().part
    print("| What | Measured |\n|---|---|")
    for part in [parts[chosen]] if chosen else parts.values():
        part()


if __name__ == "__main__":
    main()
