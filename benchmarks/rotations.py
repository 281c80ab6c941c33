"""What the multi-bit and extended rotations gain over another checkout, whose extension is built.

    python benchmarks/rotations.py FOLDER [4-bit] [6-bit] [aes]
    python benchmarks/rotations.py [multi-bit] [threads]

Each checkout searches its own set for 128 bits and 2^-128, and times it with its own commands. The
two take turns, and a gain is the median ratio of their times. Give both the same build. The last
two parts need no other checkout, and `multi-bit` takes the tuned build.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from orpheus.aes import Client, Server
from orpheus.libraries.build import require_tuned

ROOT = Path(__file__).resolve().parent.parent
TURNS = 5
MULTI_BIT = "PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS"
AES = "aes", "bench", "--parameters", "aes-cbs-128", "--mode", "ctr"


def orpheus(checkout: Path, *words: object) -> Any:
    command = [sys.executable, str(checkout / "app.py"), *map(str, words), "--format", "json"]
    env = os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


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


def table(bits: int) -> Callable[[Path], None]:
    def race(other: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            files = {other: Path(folder, "before.json"), ROOT: Path(folder, "after.json")}
            search = "parameter_generation", "orpheus", "reference", "cjp", "2^-128", 2**bits
            found = [orpheus(each, *search, "--output", file) for each, file in files.items()]
            turns = [
                [orpheus(each, "kernel", "bench", "--parameters", f) for each, f in files.items()]
                for _ in range(TURNS)
            ]
        print(f"{bits} bits: {found[1]['values']}")
        print("  keys from", " to ".join(f"{each['key_bytes'] / 1e6:.0f} MB" for each in found))
        print("  in batches", gain(turns, "batch_ms"))
        print("  alone", gain(turns, "single_ms"))
        print(" ", distances([after for _, after in turns]), flush=True)

    return race


def aes(other: Path) -> None:
    turns = [[orpheus(each, *AES) for each in (other, ROOT)] for _ in range(TURNS)]
    print("An AES-CTR block", gain(turns, "seconds_per_block"), flush=True)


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
    require_tuned()
    run = orpheus(ROOT, "kernel", "bench", "--parameters", MULTI_BIT)
    gains = f"{run['single_speedup']:.2f} alone, {run['batch_speedup']:.2f} in batches"
    print(f"{MULTI_BIT}, against tfhe-rs's {run['tfhe_rs_ms']:.1f} ms: {gains}")
    print(" ", distances([run]), flush=True)


if __name__ == "__main__":
    races = {"4-bit": table(4), "6-bit": table(6), "aes": aes}
    own = {"multi-bit": multi_bit, "threads": threads}
    match sys.argv[1:]:
        case [folder, *parts] if folder not in own and set(parts) <= races.keys():
            for part in parts or races:
                races[part](Path(folder).resolve())
        case [*parts] if set(parts) <= own.keys():
            for part in parts or own:
                own[part]()
        case _:
            sys.exit(__doc__)
