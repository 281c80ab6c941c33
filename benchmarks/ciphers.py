"""The papers' systems at 128 bits and 2^-128. Each part prints a Markdown table.

    python benchmarks/ciphers.py whole [NAME ...]   the bundled programs, run whole on all cores
    python benchmarks/ciphers.py kreyvium           ours against tfhe-rs's
    python benchmarks/ciphers.py tables [BITS ...]  4 to 12 bits, in each way, on one thread

Every result is decrypted and checked. A wrong one ends the benchmark.
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from orpheus import stream
from orpheus.errors import NegativeAnswer
from orpheus.generation import parameter_generation
from orpheus.libraries.build import require_tuned
from orpheus.machines.fingerprint import Fingerprint
from orpheus.program import (
    Builder,
    Compilation,
    Program,
    Trial,
    compile_program,
    run_program,
    table,
)
from orpheus.program.loader import bundled_programs

ROOT = Path(__file__).resolve().parent.parent
CARGO = ["env", "RUSTFLAGS=-C target-cpu=native", "cargo"]
BASELINE = [*CARGO, "run", "--quiet", "--profile=tuned", "--locked", "--bin", "fhe_uint"]
CORES = Fingerprint.of_this_machine().threads
#: Bootstraps by the papers' methods, for each program's default arguments (docs/benchmarks.md).
PAPERS = {
    "simon128": 68 * 64,
    "trivium": 3 * (1152 + 64),
    "kreyvium": 3 * (1152 + 64),
    "transistor": 5 * 16,
    "sha3_256": 24 * 3200,
    "ascon_hash256": 4 * 12 * 640,
    "aes_boolean": 23_120,
    "aes_gadget": 9_280,
    "aes_full_lut": 3_776,
}
KREYVIUM_BYTES = 8
TABLE_BITS = (4, 6, 8, 10, 12)


def checked(result: Compilation) -> Trial:
    trial = run_program(result.compiled, threads=result.threads)
    if not trial.is_correct:
        raise SystemExit(f"{result.compiled.program.name} by {result.method} is WRONG")
    return trial


def whole(names: list[str]) -> Iterator[list[str]]:
    yield [
        "Program",
        "Method",
        "Rotations",
        "The paper's",
        "Seconds",
        "Stock bootstraps",
        "Keys, MB",
    ]
    for name in names or bundled_programs():
        result = compile_program(name, threads=CORES)
        trial, compiled = checked(result), result.compiled
        counts = f"{compiled.rotations:,}", f"{PAPERS[name]:,}"
        times = f"{trial.seconds:.3g}", f"{trial.stock_bootstraps:,.0f}"
        yield [f"`{name}`", result.method, *counts, *times, f"{compiled.key_bytes / 1e6:.0f}"]


def kreyvium(_: list[str]) -> Iterator[list[str]]:
    yield [f"The warm-up and {KREYVIUM_BYTES} bytes", "Seconds", "Gain"]
    job = json.dumps({"kreyvium": {"bytes": KREYVIUM_BYTES}}).encode()
    done = subprocess.run(BASELINE, cwd=ROOT, input=job, stdout=subprocess.PIPE, check=True)
    theirs = json.loads(done.stdout)
    if theirs["outputs"] != [0]:
        raise SystemExit("tfhe-rs's Kreyvium is WRONG")
    engine = stream.trial("kreyvium-128", KREYVIUM_BYTES, threads=CORES)
    program = compile_program("kreyvium", arguments={"bits": 8 * KREYVIUM_BYTES}, threads=CORES)
    for name, seconds in {
        "`tfhe::transciphering`": theirs["seconds"],
        "The program `kreyvium`": checked(program).seconds,
        "`orpheus stream`": engine.warm_up_seconds + engine.seconds,
    }.items():
        yield [name, f"{seconds:.3g}", f"{theirs['seconds'] / seconds:.1f}"]


def random_table(bits: int) -> Program:
    b, entries = Builder("table"), np.random.default_rng(bits).integers(2**bits, size=2**bits)
    b.output("y", table(entries, b.integer("x", 0, 2**bits - 1)))
    return b.build()


def tables(widths: list[str]) -> Iterator[list[str]]:
    """A cell is milliseconds, and then rotations."""
    methods = ["trees", "fields", "selectors"]
    yield ["Bits", *(f"`{each}`" for each in methods), "`wop_pbs`, modelled", "Chosen"]
    for bits in map(int, widths or TABLE_BITS):
        program, cells = random_table(bits), dict.fromkeys([*methods, "wop_pbs"], "No set")
        for method in methods:
            with suppress(NegativeAnswer):
                result = compile_program(program, methods=[method])
                ms = 1e3 * checked(result).seconds
                cells[method] = f"{ms:,.0f} ({result.compiled.rotations})"
        with suppress(NegativeAnswer):
            request = "orpheus", "reference", "wop_pbs", "2^-128", 2**bits
            wop = parameter_generation(*request, runners_up=0, hints=False)
            cells["wop_pbs"] = f"{wop.predicted_ms:,.0f} ({2 * bits - 1})"
        yield [str(bits), *cells.values(), compile_program(program, methods=methods).method]


def main() -> None:
    parts = {each.__name__: each for each in (whole, kreyvium, tables)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    require_tuned()
    for number, cells in enumerate(parts[options.part](options.names)):
        print(f"| {' | '.join(cells)} |", flush=True)
        if number == 0:
            print("|---" * len(cells) + "|")


if __name__ == "__main__":
    main()
