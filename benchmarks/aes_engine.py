"""The AES engine: time, the model's prediction, two threads, the keyswitch's share, and memory.

    python benchmarks/aes_engine.py [time] [threads] [ctr] [memory] [choices] [SET.json ...]

Without a name it runs all five, which takes about ten minutes. A parameter file is timed like the
shipped sets. Each figure comes from a process of its own, and times are given in stock bootstraps
measured in the same run.
"""

import json
import os
import sys
import tempfile
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from processes import ORPHEUS, measured

from orpheus import aes
from orpheus.aes.parameters import parameter_path
from orpheus.circuit import ParameterSet
from orpheus.cost import load_cost_model
from orpheus.generation import parameter_generation
from orpheus.libraries import load_library
from orpheus.libraries.build import require_tuned
from orpheus.operators.keyswitch import Keyswitch
from orpheus.operators.ring_keyswitch import RingKeyswitch
from orpheus.parameter_file import read_parameters
from orpheus.search import Space
from orpheus.storage.documents import write_json

ROOT = Path(__file__).resolve().parent.parent
#: Hippogryph is timed on an encrypted block, and circuit bootstrapping on one CTR block.
MODES = {"hippogryph": "block", "aes_cbs": "ctr"}
SHIPPED = ("aes-cbs-128", "aes-cbs-40", "hippogryph-128", "hippogryph-40")
#: Insecure, and quick enough for long files: a block held back would cost 132 kB.
TINY = ROOT / "tests" / "aes" / "samples" / "tiny-insecure.json"


@cache
def bench(parameters: str, *options: str) -> Any:
    require_tuned()
    words = "aes", "bench", "--parameters", parameters, *options, "--format", "json"
    return json.loads(measured(*ORPHEUS, *words).output)


def one_block(name: str, *options: str) -> Any:
    return bench(
        name, "--mode", MODES[read_parameters(parameter_path(name)).pattern.name], *options
    )


def report(name: str) -> None:
    parameters, result = read_parameters(parameter_path(name)).on("orpheus"), one_block(name)
    model = load_cost_model("orpheus", "reference", parameters.pattern.name)
    # The set-up is work that the pattern counts, and the block no longer does.
    seconds, predicted = result["seconds_per_block"], model.predicted_ms(parameters) / 1000
    print(
        f"{name}: {result['stock_bootstraps']:,.0f} stock bootstraps a block and "
        f"{result['set_up_stock_bootstraps']:,.0f} once a key; {seconds:.1f} s over "
        f"{result['stock_pbs_ms']:.1f} ms; predicted {predicted:.1f} s with the set-up; "
        f"keyswitches {keyswitch_share(parameters):.1%}; "
        f"keys in {result['key_generation_seconds']:.1f} s, "
        f"{result['server_key_bytes'] / 1e6:.0f} MB; "
        f"peak memory {result['peak_memory_bytes'] / 1e6:.0f} MB",
        flush=True,
    )


def keyswitch_share(parameters: ParameterSet) -> float:
    """Of a block's time, with each step timed in the batches that the engine gives it."""
    measured, nodes = load_library("orpheus").measure(parameters, 4, 0), parameters.circuit.nodes
    switches = (
        node for node in nodes.values() if isinstance(node.operator, Keyswitch | RingKeyswitch)
    )
    return sum(float(node.repeat) * measured.node_ms[node.name] for node in switches) / measured.ms


def time() -> None:
    for name in SHIPPED:
        report(name)


def threads() -> None:
    for name in SHIPPED[::2]:
        one, two = one_block(name), one_block(name, "--threads", "2")
        print(
            f"{name}, two threads: {one['stock_bootstraps'] / two['stock_bootstraps']:.2f} times "
            f"as fast, {two['seconds_per_block']:.1f} s against {one['seconds_per_block']:.1f} s",
            flush=True,
        )


def ctr() -> None:
    result = bench("aes-cbs-128", "--mode", "ctr", "--blocks", "4")
    print(f"aes-cbs-128, four CTR blocks: {result['stock_bootstraps']:,.0f} stock bootstraps each")


def choices() -> None:
    """The best set at 2^-128 for each way to keyswitch and to pack."""
    for keyswitch, packing in product(("lwe", "ring"), ("keyswitch", "automorphisms")):
        space = Space(choices={"keyswitch": keyswitch, "packing": packing})
        request = "orpheus", "reference", "hippogryph", "2^-128", 17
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
            usage = measured(*ORPHEUS, "aes", "transcipher", "input", *options, folder=folder)
            print(f"{blocks} blocks, small keys: peak memory {usage.peak_mb:.0f} MB")


if __name__ == "__main__":
    # A child's peak memory starts at its parent's, so that part comes while this process is small.
    parts = {part.__name__: part for part in (memory, time, threads, ctr, choices)}
    if not all(word in parts or word.endswith(".json") for word in sys.argv[1:]):
        sys.exit(__doc__)
    for chosen in sys.argv[1:] or parts:
        parts.get(chosen, partial(report, chosen))()
