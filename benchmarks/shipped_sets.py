"""Searches every set that ships with ORPHEUS again, and writes it in its place.

python benchmarks/shipped_sets.py
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
#: Each file, with the words of `orpheus parameter_generation` that make it.
SETS = {
    "models/aes/aes-cbs-128.json": "orpheus reference aes_cbs 2^-128 2",
    "models/aes/aes-cbs-40.json": "orpheus reference aes_cbs 2^-40 2",
    "models/aes/hippogryph-128.json": "orpheus reference hippogryph 2^-128 17",
    "models/aes/hippogryph-40.json": "orpheus reference hippogryph 2^-40 17",
    "models/stream/kreyvium-128.json": "orpheus reference kreyvium 2^-128 2",
    "models/stream/transistor-128.json": "orpheus reference transistor_bits 2^-128 17",
    "examples/drop_in/src/parameters.rs": (
        "tfhe-rs reference cjp 2^-128 16 --message-modulus 4 --format rust"
    ),
}

if __name__ == "__main__":
    for path, words in SETS.items():
        command = ["parameter_generation", *words.split(), "--output", path]
        print("orpheus", *command, flush=True)
        subprocess.run(
            [sys.executable, "app.py", *command], cwd=ROOT, check=True, stdout=subprocess.DEVNULL
        )
