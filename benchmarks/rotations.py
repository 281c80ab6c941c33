"""What the unrolled, extended and multi-bit rotations gain, and what a second thread does.

    python benchmarks/rotations.py [4-bit] [6-bit] [aes] [multi-bit] [threads]

The first three race the fastest set for 128 bits and 2^-128 against the fastest with classic keys.
The two take turns, and a gain is the median ratio of their times.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from processes import ORPHEUS, measured

from orpheus.aes import Client, Server
from orpheus.libraries.build import require_tuned

TURNS = 5
MULTI_BIT = "PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS"


def orpheus(*words: object) -> Any:
    return json.loads(measured(*ORPHEUS, *words, "--format", "json").output)


def gain(turns: Sequence[Sequence[Any]], figure: str) -> str:
    ratios = [before[figure] / after[figure] for before, after in turns]
    times = " to ".join(f"{median(turn[side][figure] for turn in turns):.2f}" for side in (0, 1))
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}; {figure} from {times})"


def distances(runs: Sequence[Any]) -> str:
    batch = median(run["batch_ms"] / run["multiply_add_limit_ms"] for run in runs)
    alone = median(run["single_ms"] / run["memory_limit_ms"] for run in runs)
    return (
        f"{runs[0]['instruction_set']}: a batch takes {batch:.2f} times the multiply-add limit, "
        f"and one alone {alone:.2f} times the memory limit"
    )


def against_classic(pattern: str, p: int, *bench: str) -> list[list[Any]]:
    """Each turn's two results of the command `bench`, the classic set's first."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "classic.json"), Path(folder, "free.json")
        search = "parameter_generation", "orpheus", "reference", pattern, "2^-128", p, "--output"
        found = orpheus(*search, files[0], "--choice", "unrolling=1"), orpheus(*search, files[1])
        print(f"{pattern}, p = {p}: {found[1]['values']}")
        print("  keys from", " to ".join(f"{each['key_bytes'] / 1e6:.0f} MB" for each in found))
        return [[orpheus(*bench, "--parameters", file) for file in files] for _ in range(TURNS)]


def table(bits: int) -> None:
    turns = against_classic("cjp", 2**bits, "kernel", "bench")
    print("  in batches", gain(turns, "batch_ms"))
    print("  alone", gain(turns, "single_ms"))
    print(" ", distances([after for _, after in turns]), flush=True)


def aes() -> None:
    turns = against_classic("aes_cbs", 2, "aes", "bench", "--mode", "ctr")
    print("  an AES-CTR block", gain(turns, "seconds_per_block"), flush=True)


def threads() -> None:
    """Two blocks on two servers, which never wait for each other, show what the host allows."""
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        client, server, key, data = (Path(name, each) for each in ("client", "server", "key", "in"))
        Client.generate("aes-cbs-128", client, server).encrypt_key(bytes(16), key)
        data.write_bytes(bytes(16))
        one, other, two = (Server(server, key, threads=count) for count in (1, 1, 2))

        def seconds(*servers: Server) -> float:
            start = time.perf_counter()
            list(pool.map(lambda own: own.transcipher(bytes(16), data, os.devnull), servers))
            return (time.perf_counter() - start) / len(servers)

        # A server's first block does what is done once for each key.
        seconds(one, other, two)
        turns = [[{"s": seconds(*own)} for own in ([two], [one], [one, other])] for _ in range(11)]
    print("Two threads against one", gain([(alone, both) for both, alone, _ in turns], "s"))
    print("  two servers side by side", gain([turn[1:] for turn in turns], "s"), flush=True)


def multi_bit() -> None:
    run = orpheus("kernel", "bench", "--parameters", MULTI_BIT)
    gains = f"{run['single_speedup']:.2f} alone, {run['batch_speedup']:.2f} in batches"
    print(f"{MULTI_BIT}, against tfhe-rs's {run['tfhe_rs_ms']:.1f} ms: {gains}")
    print(" ", distances([run]), flush=True)


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {f"{b}-bit": partial(table, b) for b in (4, 6)}
    parts |= {"aes": aes, "multi-bit": multi_bit, "threads": threads}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    require_tuned()
    for part in sys.argv[1:] or parts:
        parts[part]()
