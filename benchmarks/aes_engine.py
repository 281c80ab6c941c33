"""The AES engine against its targets: time, the model's prediction, two threads, and memory.

    python benchmarks/aes_engine.py [time] [threads] [ctr] [memory] [choices]

Without a name it runs all five, which takes about ten minutes. Each figure comes from a process
of its own, and times are given in stock bootstraps measured in the same run.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from orpheus import aes
from orpheus.aes.parameters import parameter_path
from orpheus.audit import audit
from orpheus.cost import load_cost_model
from orpheus.generation import parameter_generation
from orpheus.parameter_file import read_parameters
from orpheus.search import Space
from orpheus.storage.documents import write_json

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, str(ROOT / "app.py"), "aes"]
STOCK = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"
#: Each set's target, in stock bootstraps a block.
TARGETS = {"hippogryph-128": 1700, "hippogryph-40": 1450}
#: Insecure, and quick enough for long files: a block held back would cost 132 kB.
TINY = ROOT / "tests" / "aes" / "samples" / "tiny-insecure.json"


@cache
def bench(parameters: str, *options: str) -> Any:
    command = [*COMMAND, "bench", "--parameters", parameters, *options, "--format", "json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def time() -> None:
    model = load_cost_model("tfhe-rs", "reference", "hippogryph")
    # Predicting the unit too takes out whatever slows the whole machine during this run.
    unit_ms = model.predicted_ms(audit(STOCK, mend=False).sets[0].stated.parameters)
    for name, target in TARGETS.items():
        result = bench(name)
        seconds, units = result["seconds_per_block"], result["stock_bootstraps"]
        ms = model.predicted_ms(read_parameters(parameter_path(name)))
        print(
            f"{name}: {units:,.0f} stock bootstraps (target {target:,}), "
            f"{seconds:.1f} s over {result['stock_pbs_ms']:.1f} ms; "
            f"predicted {ms / unit_ms:,.0f} ({ms / unit_ms / units - 1:+.1%}), "
            f"{ms / 1000:.1f} s ({ms / 1000 / seconds - 1:+.1%}) over {unit_ms:.1f} ms; "
            f"keys in {result['key_generation_seconds']:.1f} s, "
            f"{result['server_key_bytes'] / 1e6:.0f} MB; "
            f"peak memory {result['peak_memory_bytes'] / 1e6:.0f} MB"
        )


def threads() -> None:
    one, two = bench("hippogryph-128"), bench("hippogryph-128", "--threads", "2")
    print(
        f"two threads: {one['stock_bootstraps'] / two['stock_bootstraps']:.2f} times faster "
        f"(target 1.85), {two['seconds_per_block']:.1f} s against "
        f"{one['seconds_per_block']:.1f} s; peak memory {two['peak_memory_bytes'] / 1e6:.0f} MB"
    )


def ctr() -> None:
    result = bench("hippogryph-128", "--mode", "ctr", "--blocks", "3", "--threads", "2")
    print(
        f"three CTR blocks on two threads: {result['stock_bootstraps']:,.0f} stock bootstraps and "
        f"{result['seconds_per_block']:.1f} s a block"
    )


def choices() -> None:
    """The best set at 2^-128 for each way to keyswitch and to pack."""
    for keyswitch, packing in product(("lwe", "ring"), ("keyswitch", "automorphisms")):
        space = Space(choices={"keyswitch": keyswitch, "packing": packing})
        request = "tfhe-rs", "reference", "hippogryph", "2^-128", 17
        found = parameter_generation(*request, space=space, runners_up=0, hints=False)
        with tempfile.TemporaryDirectory() as folder:
            write_json(path := Path(folder, "set.json"), found.to_json())
            result = bench(str(path))
        print(
            f"keyswitch={keyswitch} packing={packing}: {result['stock_bootstraps']:,.0f} stock "
            f"bootstraps of {result['stock_pbs_ms']:.1f} ms; "
            f"predicted {found.predicted_ms / 1e3:.1f} s; "
            f"server key {result['server_key_bytes'] / 1e6:.0f} MB, "
            f"{found.parameters.key_bytes / 1e6:.0f} MB in memory"
        )


def memory() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        keys = folder / "client.key", folder / "server.key"
        aes.Client.generate(TINY, *keys, unchecked=True).encrypt_key(bytes(16), folder / "key")
        for blocks in (8, 512):
            (folder / "input").write_bytes(os.urandom(16 * blocks))
            options = ["--encrypted-key", "key", "--iv", "0" * 32, "--output", os.devnull]
            command = [*COMMAND, "transcipher", "input", *options]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            print(f"{blocks} blocks, small keys: peak memory {usage.ru_maxrss * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (time, threads, ctr, memory, choices)}
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
