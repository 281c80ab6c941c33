"""The example programs, each beside the same function written with tfhe-rs's `FheUint` types.

    python benchmarks/program_examples.py [MACHINE]

Both sides run on all cores, on the same inputs, at 2^-128 a bootstrap. Times are of the evaluation
alone. The records are not transciphered here, on either side. Exits with 1 if an answer is wrong.
"""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from orpheus.libraries.build import require_tuned
from orpheus.machines.fingerprint import Fingerprint
from orpheus.program import compile_program, run_program

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples" / "programs"
CARGO = ["env", "RUSTFLAGS=-C target-cpu=native", "cargo"]
BASELINE = [*CARGO, "run", "--quiet", "--profile=tuned", "--locked", "--bin", "fhe_uint"]


def jobs() -> dict[str, tuple[dict[str, Any], dict[str, Any]]]:
    """Each example's inputs, and the same as the baseline takes them."""
    digits, random = runpy.run_path(str(EXAMPLES / "digits.py")), np.random.default_rng(0)
    weights, biases = digits["model"]()
    images, labels = (part[digits["TRAINING_IMAGES"] :] for part in digits["images"]())
    right = np.mean(np.argmax(images @ weights.T + biases, axis=1) == labels)
    print(f"The classifier is right on {right:.1%} of {len(labels)} held-out images.\n")
    numbers, image = {"a": 0xDEADBEEF, "b": 0x12345678}, {"pixels": images[0].tolist()}
    records, query = random.integers(0, (100, 3), (16, 2)), {"least_age": 40, "region": 1}
    return {
        "compare.v": (numbers, numbers),
        "digits.py": (image, image | {"weights": weights.tolist(), "biases": biases.tolist()}),
        "records.py": (
            query | {"records": bytes(records.ravel().tolist())},
            query | {"records": records.tolist()},
        ),
    }


def main(machine: str = "reference") -> int:
    require_tuned()
    threads, every, are_right = Fingerprint.of_this_machine().threads, jobs(), True
    print("| Example | Method | Rotations | Seconds | `FheUint`, seconds | Gain |")
    print("|---" * 6 + "|")
    for name, (inputs, job) in every.items():
        text = json.dumps({Path(name).stem: job}).encode()
        done = subprocess.run(BASELINE, cwd=ROOT, input=text, stdout=subprocess.PIPE, check=True)
        theirs = json.loads(done.stdout)
        result = compile_program(EXAMPLES / name, machine=machine, threads=threads)
        ours = run_program(result.compiled, inputs)
        are_right &= ours.is_correct and list(ours.outputs.values()) == theirs["outputs"]
        print(
            f"| `{name}` | {result.method} | {result.compiled.rotations:,} | {ours.seconds:.2f} "
            f"| {theirs['seconds']:.2f} | {theirs['seconds'] / ours.seconds:.1f} |",
            flush=True,
        )
    print(f"\n{threads} threads. The answers {'agree' if are_right else 'DIFFER'}.")
    return int(not are_right)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
